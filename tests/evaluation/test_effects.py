import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from dvcstat import DVCClassifier
from dvcstat._input import read_table
from dvcstat.chain._effects import class_effects


def effects(X, codes, weights=None, always=()):
    weights = np.ones(len(codes)) if weights is None else weights
    return class_effects(read_table(X), codes, codes.max() + 1, weights, np.array(always, int))


def test_without_covariates_it_is_cohens_d():
    rng = np.random.default_rng(0)
    X, codes = rng.normal(1e6, 1, (400, 700)), (np.arange(400) < 90).astype(int)
    t = stats.ttest_ind(X[codes == 1], X[codes == 0]).statistic
    d = t * np.sqrt(1 / 90 + 1 / 310)
    np.testing.assert_allclose(effects(X, codes), np.c_[-d, d], rtol=1e-5, atol=1e-8)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([1e-250, 1, 1e250]))
def test_adjusted_effects_agree_with_weighted_regression(seed, n_classes, unit):
    rng = np.random.default_rng(seed)
    codes, weights = np.arange(60) % n_classes, rng.uniform(0.2, 3, 60) * (np.arange(60) > 2)
    age, batch = rng.normal(50, 9, 60) + 5 * codes, rng.choice(list("abc"), 60)
    genes = rng.normal(size=(60, 3)) + 0.1 * age[:, None] + (batch == "b")[:, None]
    genes[rng.random(60) < 0.2, 1] = np.nan
    genes[batch == "c", 2] = np.nan
    X = pd.DataFrame(genes * unit).assign(age=age, batch=batch, months=12 * age)
    found = effects(X, codes, weights, always=[3, 4, 5])
    for j in range(3):
        rows = (weights > 0) & ~np.isnan(genes[:, j])
        for k in range(n_classes):
            design = np.c_[codes == k, np.ones(60), age, batch == "a", batch == "b"][rows]
            shares = weights[rows] / weights[rows].mean()
            fit = sm.WLS(genes[rows, j], design[:, : 4 if j == 2 else 5], shares).fit()
            assert found[j, k] == pytest.approx(fit.params[0] / np.sqrt(fit.scale), abs=1e-5)
    np.testing.assert_allclose(found[3], effects(age[:, None], codes, weights)[0], rtol=1e-6)
    assert np.isnan(found[4]).all()


def test_sparse_and_unsigned_input_give_the_dense_answer():
    rng = np.random.default_rng(1)
    counts, codes = rng.poisson(0.4, (50, 30)).astype(np.uint8), np.arange(50) % 3
    X = counts.astype(float)
    np.testing.assert_array_equal(effects(counts, codes), effects(X, codes))
    X[:, 0], X[:, 1], X[:5, 2] = 0, 7, np.nan
    dense = effects(X, codes, always=[9])
    np.testing.assert_allclose(effects(sparse.csr_array(X), codes, always=[9]), dense, atol=1e-6)
    assert np.isnan(dense).any(axis=1).tolist() == [True, True] + [False] * 28


def test_what_has_no_effect_size_is_missing():
    codes = np.arange(40) % 2
    noise = np.random.default_rng(2).normal(size=40)
    X = np.c_[noise, 2 * noise + 1, np.full(40, np.nan), np.where(codes, noise, np.nan), codes]
    found = effects(X, codes, always=[0])
    assert np.isnan(found[1:4]).all()
    assert found[4].tolist() == [-np.inf, np.inf]
    assert np.isnan(effects(X, codes, always=[4])[0]).all()


def test_variables_table_names_the_class_in_which_a_variable_is_higher():
    rng = np.random.default_rng(3)
    y = np.repeat(["case", "control"], 40)
    X = pd.DataFrame(
        {"up": rng.normal(2.0 * (y == "case")), "down": rng.normal(-1.0 * (y == "case"))}
    )
    table = DVCClassifier(random_state=0).fit(X.assign(flat=1), y).variables_
    assert table.direction[:2].tolist() == ["case", "control"]
    assert table.effect_case[:2].tolist() == pytest.approx([2, -1], abs=0.6)
    assert table.loc[2, ["direction", "effect_case", "effect_control"]].isna().all()
