"""What holds for both AVSClassifier and SequentialClassifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from dvcstat import AVSClassifier, DVCClassifier, SequentialClassifier, datasets, load, save

both = pytest.mark.parametrize("kind", [AVSClassifier, SequentialClassifier])
SMALL = DVCClassifier(cv=2, epochs=3, max_length=2, random_state=0)


@parametrize_with_checks(
    [AVSClassifier(SMALL), SequentialClassifier(SMALL)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Folds and batches count rows."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_each_case_gets_the_chains_model_of_its_length(study, rule):
    lengths, risks = rule.predict_length(study.X_new), rule.predict_proba(study.X_new)
    assert set(lengths) == {1, 2, 3}
    for length in (1, 2, 3):
        expected = study.dvc.predict_proba(study.X_new[lengths == length], length)
        assert risks[lengths == length] == pytest.approx(expected)


@pytest.mark.parametrize("share_missing", [0, 0.3])
@pytest.mark.parametrize("filler", [np.nan, 1e6])
def test_values_that_a_case_does_not_need_never_matter(study, rule, share_missing, filler):
    X = study.X_new.mask(np.random.default_rng(0).random(study.X_new.shape) < share_missing)
    needed = rule.required_variables(X)
    blanked = X.where(needed, filler)
    assert np.array_equal(rule.predict_proba(blanked), rule.predict_proba(X))
    assert np.array_equal(rule.required_variables(blanked), needed)
    assert not needed[:, ~rule.get_support()].any()


def test_a_column_may_be_absent_only_if_no_case_needs_it(study, rule):
    easy = study.X_new[rule.predict_length(study.X_new) == 1]
    assert np.array_equal(rule.predict(easy.iloc[:, 4::-1]), rule.predict(easy))
    with pytest.raises(ValueError, match="gène 12"):
        rule.predict(study.X_new.drop(columns="gène 12 $x$"))


def test_savings_and_loss_hold_on_new_cases(study, rule):
    report, paid = rule.savings_.iloc[0], rule.predict_cost(study.X_new)
    assert np.array_equal(paid, np.array([0, 10, 30, 60])[rule.predict_length(study.X_new)])
    assert paid.mean() == pytest.approx(report["cost"], rel=0.1)
    assert report["saving"] > 0.3
    assert report["accuracy_dvc"] == pytest.approx(1 - study.dvc.cv_error_)
    loss = study.dvc.score(study.X_new, study.y_new) - rule.score(study.X_new, study.y_new)
    assert max(loss, report["loss"]) < report["loss_upper"] < 0.03
    assert rule.frontier_.query("selected")["cost"].tolist() == pytest.approx(
        [report["cost"]], rel=0.1
    )


def test_allowing_more_loss_costs_less(study, rule):
    fits = (clone(rule).set_params(max_loss=m).fit(study.X, study.y) for m in (0, 0.02, 1))
    costs = [fit.predict_cost(study.X_new).mean() for fit in fits]
    assert costs[0] > costs[1] > costs[2] == 10


def test_round_trips(study, rule, tmp_path):
    save(rule, tmp_path / "rule.dvc")
    for copy in (load(tmp_path / "rule.dvc"), pickle.loads(pickle.dumps(rule))):
        assert np.array_equal(copy.predict_proba(study.X_new), rule.predict_proba(study.X_new))
        assert copy.summary() == rule.summary()


def test_a_frozen_chain_takes_only_its_own_training_data(study, rule):
    with pytest.raises(ValueError, match="not the rows"):
        clone(rule).fit(study.X[::-1], study.y[::-1])
    with pytest.raises(ValueError, match="sample_weight is not"):
        clone(rule).fit(study.X, study.y, sample_weight=np.arange(900))
    with pytest.raises(ValueError, match="groups is not"):
        clone(rule).fit(study.X, study.y, groups=np.arange(900) // 2)


@both
def test_freezing_equals_fitting_and_survives_a_refit(kind):
    X, y, _ = datasets.make_mixture(200, 30, random_state=0)
    dvc = DVCClassifier(random_state=1).fit(X, y)
    frozen = kind(FrozenEstimator(dvc)).fit(X, y)
    dvc.fit(X[:, ::-1], y)
    whole = kind(random_state=1).fit(sparse.csr_array(X), y)
    assert whole.predict_proba(sparse.csr_array(X)) == pytest.approx(frozen.predict_proba(X))


@both
def test_zero_weight_is_a_dropped_row(kind):
    X, y, _ = datasets.make_mixture(240, 30, random_state=0)
    kept = np.arange(240) % 4 > 0
    weighted, dropped = kind(random_state=0).fit(X, y, kept), kind(random_state=0)
    dropped.fit(X[kept], y[kept])
    assert weighted.predict_proba(X) == pytest.approx(dropped.predict_proba(X))
    pd.testing.assert_frame_equal(weighted.savings_, dropped.savings_)


@both
def test_covariates_alone_can_settle_a_case(kind):
    X, y, _ = datasets.make_mixture(300, 30, random_state=0)
    model = kind(DVCClassifier(always=range(10)), random_state=0).fit(X, y)
    assert np.array_equal(model.predict_length(X) == 0, y < 2)
    assert model.required_variables(X)[:, :10].all()


@both
def test_a_wholly_missing_covariate_does_no_harm(kind):
    y = np.arange(60) % 2
    X = np.c_[np.full(60, np.nan), y + np.random.default_rng(0).normal(0, 0.1, 60)]
    assert kind(DVCClassifier(always=[0]), random_state=0).fit(X, y).score(X, y) == 1


@both
def test_a_frozen_chain_must_be_fitted(kind):
    with pytest.raises(NotFittedError):
        kind(FrozenEstimator(DVCClassifier())).fit(np.eye(4), [0, 1, 0, 1])


@both
def test_an_empty_chain_predicts_the_class_frequencies(kind):
    X, y = np.ones((40, 3)), np.arange(40) % 4 == 0
    model = kind(random_state=0).fit(X, y)
    assert model.predict_proba(X[:1])[0] == pytest.approx([0.75, 0.25])
    assert not model.required_variables(X).any()
    assert "saving of 0%" in model.summary()


@both
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    n=st.integers(12, 120),
    cv=st.sampled_from(
        [
            2,
            ShuffleSplit(1, test_size=0.4, random_state=0),
            RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ]
    ),
    method=st.sampled_from(["auto", "paper"]),
    class_weight=st.sampled_from([None, "balanced"]),
)
def test_untidy_frames_give_valid_results(kind, seed, n, cv, method, class_weight):
    rng = np.random.default_rng(seed)
    y = np.r_[2, 1, 0, rng.integers(2, size=n - 3)]
    X = pd.DataFrame(rng.normal(size=(n, 4)) + 2 * y[:, None], columns=list("abcd"))
    X["site"] = np.where(rng.random(n) < 0.2 + 0.6 * y, "arm", "leg")
    X = X.mask(rng.random(X.shape) < 0.15)
    X.iloc[4] = np.nan
    before, groups = X.copy(), np.arange(n) // 3 if cv == 2 else None
    chain = DVCClassifier(block_size=1, epochs=5, cv=cv, method=method, class_weight=class_weight)
    model = kind(chain, random_state=seed).fit(X, y, rng.integers(1, 4, n), groups)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert np.array_equal(model.predict(X.where(model.required_variables(X))), model.predict(X))
    assert np.isfinite(model.savings_.to_numpy()).all()
    assert np.isfinite(model.frontier_.to_numpy(dtype=float)).all()
    assert ("selection-biased" in model.summary()) == (method == "paper")
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AVSClassifier(coverage=90), "coverage.*90"),
        (AVSClassifier(coverage=0), "coverage"),
        (AVSClassifier(cp="best"), "cp.*best"),
        (AVSClassifier(epsilon=-1), "epsilon"),
        (AVSClassifier(max_loss=5), "max_loss"),
        (SequentialClassifier(threshold=95), "threshold.*95"),
        (SequentialClassifier(LogisticRegression()), "DVCClassifier.*LogisticRegression"),
    ],
)
def test_bad_options_are_named(study, model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(study.X, study.y)
