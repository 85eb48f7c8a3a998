import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from dvcstat._folds import fold_ids, make_splits
from dvcstat._scaling import fit_scaling


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.integers(2, 10))
def test_folds_share_out_every_class_evenly(codes, n_folds):
    codes = np.array(codes)
    ids = fold_ids(n_folds, codes, None, np.random.default_rng(0))
    assert np.ptp(np.bincount(ids)) <= 1
    for code in set(codes):
        assert np.ptp(np.bincount(ids[codes == code], minlength=n_folds)) <= 1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=2, max_size=60))
def test_a_group_stays_in_one_fold(rows):
    codes, groups = np.array(rows).T
    ids = fold_ids(4, codes, groups, np.random.default_rng(0))
    assert all(len(set(ids[groups == group])) == 1 for group in groups)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (KFold(3), "rows of one group"),
        ([([0, 1], [1, 2])], "in both"),
        ([([0], [99])], "among 6 rows"),
        (iter([]), "no splits"),
        (1, "at least 2"),
    ],
)
def test_leaky_or_broken_splits_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        make_splits(cv, np.arange(6) % 2, np.arange(6) // 3, np.random.default_rng(0))


def test_scaling_equals_scikit_learns():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(3, 2, (50, 4)), rng.random(50)
    X[rng.random(X.shape) < 0.1] = np.nan
    scores = StandardScaler().fit(X, sample_weight=weights).transform(X)
    expected = SimpleImputer(strategy="constant", fill_value=0).fit_transform(scores)
    np.testing.assert_allclose(fit_scaling(X, np.zeros(4, int), weights).apply(X), expected)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_taming_roots_skewed_columns_in_any_unit(unit):
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=200), rng.random(200), np.full(200, 0.1), np.full(200, np.nan)]
    scaling = fit_scaling(X * unit, np.zeros(4, int), tame=True)
    z = StandardScaler().fit_transform(np.c_[np.sqrt(X[:, 0]), X[:, 1]])
    expected = np.c_[z / np.sqrt(1 + z**2 / 9), np.zeros((200, 2))]
    np.testing.assert_allclose(scaling.apply(X * unit), expected, atol=1e-9)


def test_a_selection_keeps_each_factors_indicators():
    X = np.array([[1.0, 2, 0], [3, 0, 1], [4, 1, 0], [0, 2, 1]])
    scaling = fit_scaling(X, np.array([0, 3, 2]))
    assert scaling.source.tolist() == [0, 1, 1, 1, 2]
    np.testing.assert_array_equal(scaling.select([1, 2]).apply(X[:, 1:]), scaling.apply(X)[:, 1:])
