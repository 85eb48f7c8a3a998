"""What the network and the recipes conclude from data whose truth is known."""

import warnings

import numpy as np
import pytest
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from dvcstat import BayesianMLPClassifier, NealZhangClassifier
from dvcstat._input import read_labels, read_table
from dvcstat.bayes import _recipes
from dvcstat.bayes._diagnostics import diagnostics_table, rhat_and_ess, verdict
from dvcstat.bayes._members import Training

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SHORT = {"n_chains": 2, "n_draws": 30, "n_warmup": 30, "random_state": 0}


def test_ard_finds_an_interaction_that_has_no_marginal_effect():
    X = np.random.default_rng(0).normal(size=(500, 6))
    y = X[:, 1] * X[:, 4] > 0
    model = BayesianMLPClassifier(**SHORT).fit(X[:250], y[:250])
    table = model.relevance_
    assert table["lower"][[1, 4]].min() > table["upper"].drop([1, 4]).max()
    assert model.score(X[250:], y[250:]) > 0.9


def test_logistic_predictions_match_importance_sampling_from_the_prior():
    rng, size = np.random.default_rng(1), 400_000
    X = rng.normal(size=(12, 2))
    X = (X - X.mean(0)) / X.std(0)
    y = X[:, 0] + rng.normal(size=12) > 0
    precisions = rng.gamma(1, rng.gamma(1, 2, (size, 1)), (size, 2))
    precisions = np.hstack([precisions, rng.gamma(2, 1, (size, 1))])
    logits = (rng.normal(size=(size, 3)) / np.sqrt(precisions)) @ np.vstack([X.T, np.ones(12)])
    weights = special.softmax(special.log_expit(np.where(y, logits, -logits)).sum(1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = BayesianMLPClassifier(None, random_state=0).fit(X, y)
    expected = weights @ special.expit(logits)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=0.035)
    assert model.summary().startswith("The chains agree.")
    assert 0.6 < model.acceptance_rate_ < 0.95


def test_constant_columns_have_no_relevance_and_without_ard_all_have_the_same():
    X = np.random.default_rng(2).normal(size=(20, 3)) * [1, 0, 100]
    model = BayesianMLPClassifier((3,), ard=False, **SHORT).fit(X, X[:, 0] > 0)
    first, constant, last = model.relevance_["relevance"]
    assert constant == 0
    assert first == last > 0


def test_relevance_is_per_standard_deviation_even_without_scaling():
    rng = np.random.default_rng(9)
    X = rng.normal(size=(600, 2))
    y = X.sum(axis=1) + rng.logistic(size=600) > 0
    model = BayesianMLPClassifier((), scale=False, ard=False, **SHORT).fit(X * [1, 4], y)
    narrow, wide = model.relevance_["relevance"]
    assert wide / narrow == pytest.approx(4 * X[:, 1].std() / X[:, 0].std())


def test_chains_that_disagree_are_reported_plainly():
    draws = np.random.default_rng(3).normal(size=(4, 200, 5))
    apart = draws + np.arange(4)[:, None, None]
    table = diagnostics_table({"good": rhat_and_ess(draws), "bad": rhat_and_ess(apart)})
    assert table["agree"].tolist() == [True, False]
    assert table["ess"][0] == pytest.approx(800, rel=0.2)
    assert verdict(table).startswith("The chains disagree on bad (R-hat up to")
    X = np.random.default_rng(3).normal(size=(300, 10))
    with pytest.warns(ConvergenceWarning, match="The chains disagree"):
        BayesianMLPClassifier(n_draws=8, n_warmup=1, random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)


def test_small_recipe_reads_only_the_most_relevant_variables():
    rng, y = np.random.default_rng(4), np.resize([0, 1], 80)
    X = rng.normal(size=(80, 400))
    X[:, [7, 300]] += 2 * y[:, None]
    model = NealZhangClassifier("small", n_relevant=2, **SHORT).fit(X, y)
    assert model.get_support(indices=True).tolist() == [7, 300]
    assert model.variables_["screened"].sum() >= 20
    blanked = np.where(model.get_support(), X, np.nan)
    np.testing.assert_array_equal(model.predict_proba(blanked), model.predict_proba(X))


def test_held_out_error_is_not_fooled_by_screening_noise():
    X, y = np.random.default_rng(5).normal(size=(60, 3000)), np.resize([0, 1], 60)
    model = NealZhangClassifier(cv=3, **SHORT).fit(X, y)
    assert model.members_["cv_error"].min() > 0.3


@pytest.mark.parametrize(
    ("skills", "weights"),
    [
        ({"small": [0.9, 0.9], "large": [0.6, 0.6], "tree": [0.5, 0.5]}, [1, 0, 0]),
        ({"small": [0.95, 0.1], "large": [0.3, 0.3], "tree": [0.1, 0.95]}, [0.5, 0, 0.5]),
        ({"small": [0.7, 0.7], "large": [0.9, 0.45], "tree": [0.7, 0.7]}, [1 / 3] * 3),
    ],
)
def test_combo_chooses_or_averages_by_held_out_loss(monkeypatch, skills, weights):
    """Each stand-in member gives the true class a set probability, in two kinds of row."""

    class Oracle:
        columns = np.arange(2)

        def __init__(self, training, name, *_, **__):
            self.skill = np.array(skills[name])

        def predict_proba(self, table):
            label, kind = table.dense().astype(int).T
            right = self.skill[kind][:, None]
            return np.where(np.eye(2)[label], right, 1 - right)

    monkeypatch.setattr(Training, "fit", lambda *given, **options: Oracle(*given, **options))
    X = np.column_stack([np.resize([0, 1], 16), np.resize([0, 0, 1, 1], 16)])
    training = Training(read_table(X), read_labels(X[:, 0], X), None, None, None, 0, 1)
    halves = np.arange(16).reshape(2, 8)
    splits, sampling = [tuple(halves), tuple(halves[::-1])], SHORT | {"verbose": False}
    table = _recipes._compare_members(training, splits, sampling, np.ones(2))
    assert table["weight"].tolist() == weights
    np.testing.assert_allclose(table["cv_log_loss"], -np.log(list(skills.values())).mean(axis=1))


def test_groups_stay_in_one_fold():
    """Each subject's rows are near copies with a random class, which only a leak can predict."""
    rng = np.random.default_rng(6)
    groups = np.repeat(np.arange(24), 4)
    X, y = rng.normal(size=(24, 8))[groups] + 0.01 * rng.normal(size=(96, 8)), groups % 2
    model = NealZhangClassifier(cv=3, **SHORT)
    assert model.fit(X, y).members_["cv_error"].min() < 0.15
    assert model.fit(X, y, groups=groups).members_["cv_error"].min() > 0.25


def test_large_recipe_uses_the_count_of_rare_features():
    rng, y = np.random.default_rng(7), np.resize([0, 1], 160)
    X = rng.random((160, 4000)) < np.where(y, 0.012, 0.003)[:, None]
    model = NealZhangClassifier("large", **SHORT).fit(X[:80], y[:80])
    assert model.models_["large"].relevance_["relevance"].idxmax() == model.members_.n_inputs[0] - 1
    assert model.score(X[80:], y[80:]) > 0.85
    np.testing.assert_array_equal(model.get_support(), X[:80].any(axis=0))


def test_combo_leaves_out_the_tree_past_its_limit(monkeypatch):
    monkeypatch.setattr(_recipes, "MAX_CASES", 25)
    X = np.random.default_rng(8).normal(size=(30, 3))
    model = NealZhangClassifier(cv=2, n_chains=1, n_draws=8, n_warmup=2, random_state=0)
    model.fit(X[:20], X[:20, 0] > 0, X_unlabelled=X[20:])
    assert model.members_["member"].tolist() == ["small", "large"]
