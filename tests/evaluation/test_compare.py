import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.multitest import multipletests

from dvcstat import DVCClassifier, compare, stability
from dvcstat._input import read_labels, read_table

MODELS = {"bayes": GaussianNB(), "near": KNeighborsClassifier(), "guess": DummyClassifier()}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    y = np.repeat(["case", "control"], [30, 70])
    return rng.normal(size=(100, 4)) + 1.2 * (y == "case")[:, None], y


@pytest.mark.parametrize(
    "scoring", ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss", "f1_macro"]
)
def test_scores_and_intervals_follow_the_corrected_t_test(data, scoring):
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    models = {"linear": LinearDiscriminantAnalysis(), "guess": DummyClassifier()}
    first, second = (cross_val_score(m, *data, cv=cv, scoring=scoring) for m in models.values())
    row = compare(models, *data, cv=cv, scoring=scoring, level=0.9).iloc[0]
    assert (row.score_first, row.score_second) == pytest.approx((first.mean(), second.mean()))
    error = np.sqrt((1 / 5 + 1 / 4) * np.var(first - second, ddof=1))
    half = row.upper - row.difference
    assert half >= stats.t.ppf(0.95, 9) * error - 1e-12
    if scoring == "f1_macro":
        assert half == pytest.approx(stats.t.ppf(0.95, 9) * error)
        assert row.p_value == pytest.approx(2 * stats.t.sf(row.difference / error, 9))
    assert row.better == "linear"


def test_losses_and_scores_name_the_same_winner(data):
    scoring = ["accuracy", "error", "brier", "neg_brier_score", "auc"]
    table = compare(MODELS, *data, scoring=scoring, n_repeats=2, random_state=0)
    np.testing.assert_allclose(table.p_adjusted, multipletests(table.p_value, method="holm")[1])
    pair = table.query("first == 'bayes' and second == 'guess'")
    assert np.sign(pair.difference).tolist() == [1, -1, -1, 1, 1]
    assert set(pair.better.dropna()) == {"bayes"}
    assert pair.better.notna().sum() >= 3
    against = compare(MODELS, *data, reference="near", n_repeats=1)
    assert against[["first", "second"]].values.tolist() == [["bayes", "near"], ["guess", "near"]]


def test_an_estimator_does_not_differ_from_itself(data):
    models = {"a": DummyClassifier(strategy="uniform"), "b": DummyClassifier(strategy="uniform")}
    row = compare(models, *data, n_repeats=1).iloc[0]
    assert (row.difference, row.p_value, pd.isna(row.better)) == (0, 1, True)


def test_folds_that_agree_exactly_still_leave_an_interval():
    y = np.arange(10) % 2
    X = (y + np.arange(10) / 99)[:, None]
    row = compare({"a": GaussianNB(), "b": DummyClassifier()}, X, y, random_state=0)
    assert row.difference[0] == pytest.approx(0.5)
    assert row.lower[0] < 0.2


class Centroid(ClassifierMixin, BaseEstimator):
    def __init__(self, start=0):
        self.start = start

    def fit(self, X, y):
        part = X[:, self.start : self.start + 10]
        self.centres_ = np.array([part[y == k].mean(axis=0) for k in (0, 1)])
        return self

    def predict(self, X):
        part = X[:, None, self.start : self.start + 10]
        return np.square(part - self.centres_).sum(axis=2).argmin(axis=1)


def test_equally_good_estimators_are_seldom_called_different():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    models = {"left": Centroid(0), "right": Centroid(10)}
    tables = [
        compare(models, rng.normal(0.4 * y[:, None], size=(60, 20)), y, random_state=seed)
        for seed in range(80)
    ]
    assert pd.concat(tables).better.notna().mean() <= 0.07


def test_groups_keep_replicates_from_flattering_a_memoriser():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), np.arange(40) % 4 + 2)
    X, y = rng.normal(size=(40, 5))[groups], groups // 4 % 2
    models = {"memory": KNeighborsClassifier(1), "guess": DummyClassifier()}
    assert compare(models, X, y, n_repeats=1, random_state=0).better[0] == "memory"
    assert compare(models, X, y, groups=groups, n_repeats=1, random_state=0).better.isna().all()
    with pytest.raises(ValueError, match="rows of one group"):
        compare(
            models, X, y, groups=groups, cv=list(KFold(5, shuffle=True, random_state=0).split(X))
        )


class NeedsGroups(DummyClassifier):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(self, X, y, groups=None):
        assert set(np.bincount(groups)) <= {0, 2}
        self.coef_ = np.ones(X.shape[1])
        return super().fit(X, y)


def test_groups_reach_whatever_takes_them(data):
    groups = np.arange(100) // 2
    models = {
        "bare": NeedsGroups(),
        "piped": make_pipeline(StandardScaler(), NeedsGroups()),
        "tuned": GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2)),
        "unrouted": AdaBoostClassifier(n_estimators=2),
    }
    assert len(compare(models, *data, groups=groups, cv=2, n_repeats=1)) == 6
    assert stability(models["piped"], *data, groups=groups, n_resamples=3).frequency.min() == 1


def test_a_chain_scores_as_it_does_in_scikit_learn(data):
    X, y = pd.DataFrame(data[0]).add_prefix("g"), data[1]
    models = {"chain": DVCClassifier(random_state=0), "ridge": RidgeClassifier()}
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0)
    row = compare(models, read_table(X), read_labels(y, X), cv=cv, scoring="auc").iloc[0]
    expected = [cross_val_score(m, X, y, cv=cv, scoring="roc_auc").mean() for m in models.values()]
    assert [row.score_first, row.score_second] == pytest.approx(expected)


def test_classes_rarer_than_the_folds_are_scored(data):
    X, y = data[0], np.r_[["rare"], data[1][1:]]
    scoring = ["balanced_error", "auc", "log_loss"]
    models = {"near": KNeighborsClassifier(), "guess": DummyClassifier()}
    table = compare(models, X, y, scoring=scoring, n_repeats=1, random_state=0)
    assert table.select_dtypes(float).notna().all(axis=None)
    assert table.score_second[:2].tolist() == pytest.approx([2 / 3, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": [GaussianNB()] * 2}, "dict of two or more"),
        ({"scoring": "acuracy"}, "'acuracy'"),
        ({"reference": "forest"}, "'forest'"),
        ({"cv": KFold(), "n_repeats": 2}, "n_repeats needs"),
        ({"cv": [(range(0, 100, 2), range(1, 100, 2))]}, "one split"),
        ({"cv": list(LeaveOneOut().split(range(100)))[:3], "scoring": "auc"}, "0 of 3 test sets"),
        ({"estimators": MODELS | {"ridge": RidgeClassifier()}, "scoring": "brier"}, "'ridge'"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises((ValueError, AttributeError), match=message):
        compare(**{"estimators": MODELS, "X": data[0], "y": data[1]} | options)
