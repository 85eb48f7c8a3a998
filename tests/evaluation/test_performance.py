import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics

from dvcstat import DVCClassifier
from dvcstat.chain._outcome import Fold
from dvcstat.chain._validation import Validation
from dvcstat.evaluation import _intervals
from dvcstat.evaluation._calibration import calibration
from dvcstat.evaluation._held_out import held_out_models
from dvcstat.evaluation._metrics import metrics as estimates
from dvcstat.evaluation._performance import performance_table


def validation(y, risks, weights=None, subjects=None, class_weights=None, n_folds=5, length=1):
    """Folds whose chains of one block gave these risks."""
    risks = np.c_[1 - risks, risks] if risks.ndim == 1 else risks
    n, n_classes = risks.shape
    subjects = np.arange(n) if subjects is None else subjects
    weights = np.ones(n) if weights is None else weights
    folds = []
    for k in range(n_folds):
        train, test = (np.flatnonzero((subjects % n_folds == k) == held) for held in (False, True))
        prior = np.bincount(y[train], weights[train], n_classes) / weights[train].sum()
        paths = np.array([np.tile(prior, (len(test), 1)), risks[test]])
        blocks = [np.arange(0), np.arange(1)]
        folds.append(Fold(train, test, blocks, np.zeros(0), length, np.arange(2), paths))
    class_weights = np.ones(n_classes) if class_weights is None else class_weights
    return Validation(y, weights, subjects, class_weights, folds, np.arange(1), "")


def table(*arguments, positive=None, level=0.95, **options):
    found = validation(*arguments, **options)
    classes = np.array(list("abcd"))[: len(found.class_weights)]
    return performance_table(found, classes, level, positive, found.folds[0].length).set_index(
        "metric"
    )


def calibrated(seed, n=150):
    rng = np.random.default_rng(seed)
    risks = special.expit(rng.normal(-2, 2, n))
    return (rng.random(n) < risks).astype(int), risks


def test_estimates_agree_with_scikit_learn_and_statsmodels():
    y, risks = calibrated(0, 3000)
    w, predicted = np.random.default_rng(1).uniform(0.5, 2, 3000), risks > 0.2
    logits, binomial = special.logit(risks), {"family": sm.families.Binomial(), "var_weights": w}
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, sample_weight=w),
        "balanced_error": 1 - metrics.balanced_accuracy_score(y, predicted, sample_weight=w),
        "weighted_error": np.average(predicted != y, weights=w * (1 + 3 * y)),
        "auc": metrics.roc_auc_score(y, risks, sample_weight=w),
        "brier": metrics.brier_score_loss(y, risks, sample_weight=w),
        "sensitivity": metrics.recall_score(y, predicted, sample_weight=w),
        "specificity": metrics.recall_score(y, predicted, sample_weight=w, pos_label=0),
    }
    found = table(y, risks, weights=w, class_weights=np.array([1.0, 4.0]))
    assert found.estimate[:-2].to_dict() == pytest.approx(expected)
    intercept = sm.GLM(y, np.ones(3000), offset=logits, **binomial).fit().params[0]
    slope = sm.GLM(y, sm.add_constant(logits), **binomial).fit().params[1]
    assert found.estimate[-2:].tolist() == pytest.approx([intercept, slope], abs=0.005)
    share = np.average(y, weights=w)
    assert found.no_variables[["auc", "brier"]].tolist() == pytest.approx(
        [0.5, share * (1 - share)]
    )


def test_the_table_names_the_positive_class():
    default, first = table(*calibrated(0)), table(*calibrated(0), positive="a")
    assert (default.positive["sensitivity"], first.positive["sensitivity"]) == ("b", "a")
    columns = ["estimate", "lower", "upper", "n"]
    assert default.loc["sensitivity", columns].equals(first.loc["specificity", columns])
    with pytest.raises(ValueError, match="classes 'a', 'b'; got 'case'"):
        table(*calibrated(0), positive="case")


def test_each_of_several_classes_gets_its_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=90)
    risks = special.softmax(rng.normal(size=(90, 3)) + np.eye(3)[y], axis=1)
    found = table(y, risks).estimate
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y, risks, multi_class="ovr"))
    recalls = metrics.recall_score(y, risks.argmax(axis=1), average=None)
    np.testing.assert_allclose(found["sensitivity"], recalls)
    assert found["class_auc"].iloc[2] == pytest.approx(metrics.roc_auc_score(y == 2, risks[:, 2]))


def test_the_variance_of_the_auc_is_delongs():
    y, risks = calibrated(2)
    risks = risks.round(1)
    wins = (1 + np.sign(risks[y == 1, None] - risks[y == 0])) / 2
    variance = wins.mean(axis=1).var() / len(wins) + wins.mean(axis=0).var() / wins.shape[1]
    area = estimates(held_out_models(validation(y, risks))["model"], 1)["auc", None]
    assert (area.value, np.square(area.deviations).sum()) == pytest.approx((wins.mean(), variance))


@pytest.mark.parametrize("hits", [0, 1, 12, 30])
def test_a_whole_added_subject_gives_clopper_and_pearsons_interval(monkeypatch, hits):
    monkeypatch.setattr(_intervals, "_PSEUDO_SUBJECT", 1.0)
    share = _intervals.weighted_mean(1.0 * (np.arange(30) < hits), np.ones(30))
    found = _intervals.bounded_interval(share, np.arange(30), 0.9, factor=1)
    assert found == pytest.approx(tuple(stats.binomtest(hits, 30).proportion_ci(0.9)))


def test_separated_classes_have_firths_finite_slope():
    risks = np.random.default_rng(0).random(40)
    y, design = (risks > 0.6).astype(int), sm.add_constant(special.logit(risks))

    def penalised(coefficients):
        fitted = special.expit(design @ coefficients)
        information = (design.T * fitted * (1 - fitted)) @ design
        return -stats.bernoulli.logpmf(y, fitted).sum() - np.linalg.slogdet(information)[1] / 2

    expected = optimize.minimize(penalised, [0, 1], method="Nelder-Mead").x[1]
    slope = calibration(held_out_models(validation(y, risks))["model"], 1)[1]
    assert slope.value == pytest.approx(expected, rel=1e-3)


def test_intervals_cover_a_fixed_models_true_figures():
    truth = table(*calibrated(0, 50_000)).estimate
    found = pd.concat([table(*calibrated(seed)).assign(truth=truth) for seed in range(1, 101)])
    covered = ((found.lower <= found.truth) & (found.truth <= found.upper)).groupby("metric").mean()
    assert covered.min() >= 0.94
    textbook = 2 * 1.96 * np.sqrt(truth["accuracy"] * (1 - truth["accuracy"]) / 150)
    assert (found.upper - found.lower)["accuracy"].mean() < 1.5 * textbook


def test_copies_of_a_subject_do_not_narrow_the_intervals():
    y, risks = calibrated(3, 60)
    copies = np.repeat(np.arange(60), 8)
    pd.testing.assert_frame_equal(table(y[copies], risks[copies], subjects=copies), table(y, risks))


def test_leaving_one_out_does_not_make_the_empty_chain_rank_backwards():
    y, risks = calibrated(4, 40)
    found = table(y, risks, n_folds=40, length=0).estimate
    assert found["auc"] == pytest.approx(0.5)
    assert np.isnan(found["calibration_slope"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(0, 10_000), st.integers(5, 40), st.integers(2, 4), st.sampled_from([0, 1, 30, 3000])
)
def test_any_risks_give_ordered_intervals_in_range(seed, n, n_classes, sharpness):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, rng.integers(n_classes, size=n)]
    logits = rng.normal(size=(n + 2, n_classes)) + rng.choice([-9, 0, 9]) * np.eye(n_classes)[y]
    risks, weights = special.softmax(sharpness * logits, axis=1), rng.lognormal(size=n + 2)
    found = table(y, risks, weights=weights, n_folds=3)
    assert found.estimate.drop("calibration_slope").notna().all()
    found = found.dropna(subset="estimate")
    assert ((found.lower <= found.estimate + 1e-12) & (found.estimate <= found.upper + 1e-12)).all()
    bounded = found[~found.index.str.startswith("calibration")]
    assert ((bounded.lower >= 0) & (bounded.lower < bounded.upper) & (bounded.upper <= 1)).all()


def patients(seed, signal):
    """Age drives the class, and genes 0-9 mirror age. Genes 10-14 add ``signal``."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=150)
    y = rng.random(150) < special.expit(1.5 * age - 1.8)
    genes = rng.normal(size=(150, 200)) + 2 * np.outer(age, np.arange(200) < 10)
    genes[:, 10:15] += signal * y[:, None]
    return pd.DataFrame(genes).add_prefix("g").assign(age=age), y


def test_genes_that_mirror_a_covariate_are_left_out():
    fits = [DVCClassifier(always=["age"], random_state=0).fit(*patients(s, 0)) for s in range(4)]
    assert sum(fit.length_ == 0 for fit in fits) >= 3
    assert all(fit.performance().set_index("metric").difference_lower["auc"] < 0 for fit in fits)


def test_genes_beyond_a_covariate_are_found_and_their_gain_is_shown():
    fit = DVCClassifier(always=["age"], random_state=0).fit(*patients(0, 2))
    assert fit.get_support()[10:15].sum() >= 3
    found = fit.performance().set_index("metric")
    assert found.estimate["auc"] == pytest.approx(
        metrics.roc_auc_score(fit.oof_.truth, fit.oof_.prob_True)
    )
    assert found.covariates["accuracy"] == pytest.approx(1 - fit.chain_.cv_error[0])
    assert 0.5 < found.covariates_lower["auc"] < found.covariates["auc"] < found.estimate["auc"]
    assert found.difference_lower["auc"] > 0
    np.testing.assert_allclose(found.difference[:6], (found.estimate - found.covariates)[:6])


def test_class_weights_move_the_decision_and_leave_the_risks_calibrated():
    fit = DVCClassifier(class_weight={True: 6.0}, random_state=0).fit(*patients(1, 0.5))
    found = fit.performance().set_index("metric").estimate
    assert found["weighted_error"] == pytest.approx(fit.cv_error_)
    assert abs(found["calibration_intercept"]) < np.log(6) / 2


def test_scoring_chooses_the_length():
    """This variable ranks the rare cases well, but hardly ever makes one the likelier class."""
    y = np.arange(1000) < 60
    X = np.random.default_rng(0).normal(0.8 * y)[:, None]
    fits = [DVCClassifier(scoring=s, random_state=0).fit(X, y) for s in ("accuracy", "roc_auc")]
    assert [fit.length_ for fit in fits] == [0, 1]
