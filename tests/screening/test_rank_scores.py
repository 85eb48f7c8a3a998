import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from dvcstat._input import read_table
from dvcstat.screening._scores import rank_scores


def mixed_columns(rng, n):
    X = rng.normal(size=(n, 12))
    X[:, 2:5] = np.round(X[:, 2:5])
    X[:, 5:8] *= rng.random((n, 3)) < 0.2
    X[:, 8] = -np.abs(X[:, 5])
    X[:, 9], X[:, 10] = 3.0, np.nan
    X[:, [1, 3, 6]] = np.where(rng.random((n, 3)) < 0.3, np.nan, X[:, [1, 3, 6]])
    return X


def reference(x, target):
    x, target = x[~np.isnan(x)], target[~np.isnan(x)]
    if len(set(x)) < 2 or len(set(target)) < 2:
        return 0.0
    return np.corrcoef(stats.rankdata(x), target)[0, 1] * np.sqrt(len(x) - 1)


@pytest.mark.parametrize("n_lanes", [1, 19])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_scores_are_scaled_rank_correlations(n_lanes, container):
    rng = np.random.default_rng(0)
    X = mixed_columns(rng, 40)
    masks = rng.random((n_lanes, 40)) < 0.7
    targets = rng.normal(1e6, size=(n_lanes, 40, 3))
    targets[:, :, 1] = 0.1
    targets[:, :, 2] = np.isnan(X[:, 1]) * 0.3
    expected = [
        [[reference(x[mask], t[mask]) for x in X.T] for t in lane.T]
        for lane, mask in zip(targets, masks, strict=True)
    ]
    scores = rank_scores(read_table(container(X)), targets, masks)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_rows_outside_a_lane_have_no_influence():
    rng = np.random.default_rng(1)
    X, targets = mixed_columns(rng, 50), rng.normal(size=(1, 50, 2))
    masks = np.arange(50)[None] < 35
    before = rank_scores(read_table(X), targets, masks)
    X[35:], targets[:, 35:] = mixed_columns(rng, 15), np.nan
    np.testing.assert_allclose(rank_scores(read_table(X), targets, masks), before, atol=1e-6)


def test_a_factor_scores_its_chi_squared():
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=90)
    levels = np.where(rng.random(90) < 0.3 * y, "b", rng.choice(list("abcd"), 90))
    masks = np.arange(90)[None] < 70
    frame = pd.DataFrame({"f": pd.Categorical(levels)})
    score = rank_scores(read_table(frame), y[None, :, None] * 1.0, masks)[0, 0, 0]
    chi2 = stats.chi2_contingency(pd.crosstab(levels[:70], y[:70])).statistic * 69 / 70
    assert 2 * stats.norm.sf(score) == pytest.approx(stats.chi2.sf(chi2, 3), rel=1e-4)
