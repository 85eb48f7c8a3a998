import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from dvcstat import DVCClassifier, stability
from dvcstat._input import read_labels, read_table
from dvcstat.evaluation._stability import stability_index


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    y = np.repeat(["case", "control"], [24, 56])
    X = pd.DataFrame(rng.normal(size=(80, 30))).add_prefix("g")
    X.loc[y == "case", ["g7", "g20"]] += 4
    return X, y


def stable(table):
    return table.variable[table.frequency == 1].tolist()


def nogueira(selections):
    return 1 - selections.var(axis=0, ddof=1).mean() / (selections.mean() * (1 - selections.mean()))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.integers(21, 40))
def test_index_and_jackknife_match_their_definitions(seed, n_fits):
    rng = np.random.default_rng(seed)
    selections = rng.random((n_fits, 60)) < rng.beta(0.3, 1, 60)
    pairs = np.arange(n_fits) // 2
    without = np.array([nogueira(selections[pairs != pair]) for pair in np.unique(pairs)])
    half = stats.t.ppf(0.95, pairs[-1]) * np.sqrt(pairs[-1] * without.var())
    found = stability_index(sparse.csr_array(selections.astype(float)), 0.9)
    assert found == pytest.approx(nogueira(selections) + half * np.array([0, -1, 1]))


class Coin(BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.mask_ = np.random.default_rng(self.random_state).random(X.shape[1]) < 0.7
        return self

    def get_support(self):
        return self.mask_


def test_random_selections_have_no_stability_however_much_they_overlap(data):
    table = stability(Coin(), *data, random_state=0)
    assert table.frequency.mean() == pytest.approx(0.7, abs=0.03)
    assert table.stability_lower[0] < 0 < table.stability_upper[0] < 0.02


def test_false_selections_on_noise_stay_within_the_bound():
    rng, counts = np.random.default_rng(1), []
    for seed in range(10):
        X, y = rng.normal(size=(60, 200)), np.arange(60) % 2
        table = stability(SelectKBest(k=10), X, y, n_resamples=20, random_state=seed)
        often = table[table.frequency > 0.5]
        np.testing.assert_allclose(often.false_bound, 10**2 / 200 / (2 * often.frequency - 1))
        assert table.false_bound.notna().sum() == len(often)
        counts.append((table.frequency >= 0.75).sum())
    assert np.mean(counts) <= 10**2 / 200 / 0.5


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    "steps",
    [
        [Lasso(alpha=0.3)],
        [SelectKBest(k=9), StandardScaler(), SelectKBest(k=2), LogisticRegression()],
        [FunctionTransformer(np.arcsinh), SelectKBest(k=2), PCA(1), LogisticRegression()],
        [GridSearchCV(make_pipeline(SelectKBest(), GaussianNB()), {"selectkbest__k": [2]}, cv=2)],
    ],
)
def test_selections_are_followed_through_pipelines(data, steps):
    X, y = data[0].assign(g0=np.nan), data[1] == "case"
    model = make_pipeline(SimpleImputer(), *steps)
    assert stable(stability(model, X, y, n_resamples=4, random_state=0)) == ["g7", "g20"]


def test_columns_are_followed_when_a_step_reorders_them(data):
    X, y = data
    reorder = make_column_transformer((StandardScaler(), ["g20", "g3"]), remainder="passthrough")
    model = make_pipeline(reorder, SelectKBest(k=2))
    assert stable(stability(model, X, y, n_resamples=3, random_state=0)) == ["g7", "g20"]


def test_every_form_of_input_gives_the_same_frequencies(data):
    X, y = data
    forms = [
        (X, y),
        (X.to_numpy().tolist(), list(y)),
        (sparse.coo_matrix(X), pd.Series(y)),
        (read_table(X), read_labels(y, X)),
    ]
    tables = [stability(SelectKBest(k=6), *form, n_resamples=5, random_state=0) for form in forms]
    for table in tables:
        assert table.frequency.equals(tables[0].frequency)
    assert tables[-1].variable.tolist() == list(X)


def test_covariates_do_not_count_as_agreement(data):
    X = data[0].drop(columns=["g7", "g20"]).assign(batch=np.tile(list("abcd"), 20))
    model = DVCClassifier(always=["batch", "g0"])
    table = stability(model, X, data[1], n_resamples=4, random_state=0)
    assert stable(table) == ["g0", "batch"]
    assert table.false_bound[table.frequency == 1].isna().all()
    assert not table.stability[0] > 0.3


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (GaussianNB(), "selects no variables"),
        (make_pipeline(PCA(3), SelectKBest(k=1)), "PCA makes new columns"),
        (make_pipeline(FrozenEstimator(SelectKBest()), GaussianNB()), "never refitted"),
        (SelectKBest, "Expected a scikit-learn estimator"),
    ],
)
def test_an_estimator_with_no_selection_is_refused(data, estimator, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stability(estimator, *data, n_resamples=3)


def test_a_class_of_one_subject_is_named(data):
    with pytest.raises(ValueError, match="'case' has too few subjects"):
        stability(SelectKBest(), *data, groups=np.r_[np.zeros(24), 1:57])
