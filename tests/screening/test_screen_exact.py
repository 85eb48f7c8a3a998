"""p-values against enumeration written from the definitions, and against SciPy."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from dvcstat import screen
from dvcstat.screening import _p_values

TESTS = ("rank", "nonzero", "runs")


def relabellings(y, strata):
    """Every distinct relabelling within strata, the observed one first."""
    blocks = [np.flatnonzero(strata == s) for s in np.unique(strata)]
    choices = [sorted(set(itertools.permutations(y[block].tolist()))) for block in blocks]
    labels = np.array([sum(choice, ()) for choice in itertools.product(*choices)])
    labels = labels[:, np.argsort(np.concatenate(blocks))]
    return labels[np.argsort((labels != y).any(axis=1), kind="stable")]


def enumerated(x, y, strata=None, groups=None):
    present = ~np.isnan(x)
    strata = np.zeros(len(x)) if strata is None else strata
    groups = np.arange(len(x)) if groups is None else groups
    x, y, strata, groups = x[present], y[present], strata[present], groups[present]
    _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
    members = relabellings(y[first], strata[first])[:, :, None] == np.unique(y)
    rows = members[:, subject].astype(float)

    def class_sums(values):
        ranks = stats.rankdata(values)
        sums = np.einsum("i,bik->bk", ranks - ranks.mean(), rows)
        return ((sums - sums.mean(axis=0)) ** 2 / members.sum(axis=1)).sum(axis=1)

    ties = np.stack([rows[:, x == value].sum(axis=1) for value in np.unique(x)], axis=1)
    shares = ties / ties.sum(axis=2, keepdims=True)
    runs = (shares * (ties - 1)).sum(axis=(1, 2)) + (shares[:, 1:] * shares[:, :-1]).sum(
        axis=(1, 2)
    )
    return [np.mean(s >= s[0] - 1e-9) for s in (class_sums(x), class_sums(x != 0), runs)]


def p_values(table):
    return table[[f"p_{test}" for test in TESTS]].to_numpy()


def small_case(design, n_classes, seed):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(8), rng.integers(1, 4, 8) if "groups" in design else 1)
    y = np.array([0, 1, 0, n_classes - 1, 0, 1, n_classes - 1, 0])[subject]
    X = rng.integers(-1, rng.integers(2, 30, 12), (len(y), 12)) * (rng.random((len(y), 12)) < 0.8)
    X = X.astype(float)
    X[:, 0] = rng.normal(size=len(y))
    X[rng.integers(len(y), size=4), [8, 9, 10, 11]] = np.nan
    options = {"strata": subject // 4, "groups": subject}
    return X, y, {name: options[name] for name in design}


DESIGNS = [(), ("strata",), ("groups",), ("strata", "groups")]


def test_the_worked_example():
    row = screen(np.array([[0, 0, 0, 1, 2, 2, 3]]).T, [0, 0, 0, 1, 1, 0, 1]).iloc[0]
    assert row["statistic_runs"] == pytest.approx(3)
    assert row["p_runs"] == pytest.approx(11 / 35)


def test_the_runs_statistic_is_the_mean_over_tie_orders():
    x, y = np.array([-1, 0, 0, 0, 2, 2, 5]), np.array([0, 0, 1, 2, 2, 1, 1])
    orders = [list(o) for o in itertools.permutations(range(7)) if (np.diff(x[list(o)]) >= 0).all()]
    expected = np.mean([(np.diff(y[order]) == 0).sum() for order in orders])
    assert screen(x[:, None], y)["statistic_runs"][0] == pytest.approx(expected)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_small_cases_equal_full_enumeration(design, n_classes):
    X, y, options = small_case(design, n_classes, 0)
    table = screen(X, y, min_nonzero=0, **options)
    np.testing.assert_allclose(p_values(table), [enumerated(x, y, **options) for x in X.T])
    assert set(table["method_runs"]) == {"exact"}


@pytest.mark.parametrize("solver", range(4))
@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_exact_method_equals_enumeration(solver, n_classes, monkeypatch):
    observe = _p_values._observe

    def favour(*arguments):
        *rest, costs = observe(*arguments)
        costs[np.isfinite(costs[:, solver]), solver] = 0
        return *rest, costs

    monkeypatch.setattr(_p_values, "_observe", favour)
    X, y, _ = small_case((), n_classes, 1)
    expected = [enumerated(x, y) for x in X.T]
    np.testing.assert_allclose(p_values(screen(X, y, min_nonzero=0)), expected)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_drawn_p_values_estimate_the_enumerated_ones(design, n_classes, monkeypatch):
    monkeypatch.setattr(_p_values._Nulls, "solve_exactly", lambda self: None)
    X, y, options = small_case(design, n_classes, 2)
    table = screen(X, y, min_nonzero=0, **options)
    np.testing.assert_allclose(
        p_values(table), [enumerated(x, y, **options) for x in X.T], rtol=0.1
    )
    assert set(table["method_runs"]) == {"permutation"}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([np.nan, -2, 0, 0, 1, 1, 3]), min_size=7, max_size=7), st.data())
def test_any_tied_column_equals_enumeration(values, data):
    x = np.array(values, dtype=float)
    y = np.array([0, 1, *data.draw(st.lists(st.integers(0, 2), min_size=5, max_size=5))])
    expected = [1, 1, 1] if np.isnan(x).all() else enumerated(x, y)
    np.testing.assert_allclose(
        p_values(screen(sparse.csc_array(x[:, None]), y, min_nonzero=0))[0], expected
    )


@pytest.mark.parametrize("sizes", [(12, 17), (40, 60)])
def test_untied_columns_equal_scipy_and_wald_wolfowitz(sizes):
    y = np.repeat([0, 1], sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 12)) + y[:, None] * np.linspace(0, 6, 12)
    table = screen(X, y)
    expected = stats.mannwhitneyu(X[y == 0], X[y == 1], method="exact").pvalue
    np.testing.assert_allclose(table["p_rank"], expected, rtol=1e-8)

    def ways(runs):
        a, b = runs // 2 - 1, (runs - 1) // 2
        return sum(math.comb(m - 1, a) * math.comb(n - 1, b) for m, n in (sizes, sizes[::-1]))

    n_runs = 1 + (np.diff(y[X.argsort(axis=0)], axis=0) != 0).sum(axis=0)
    expected = [sum(map(ways, range(2, r + 1))) / math.comb(len(y), sizes[0]) for r in n_runs]
    np.testing.assert_allclose(table["p_runs"], expected, rtol=1e-8)
    assert (table["n_tests"] == 2).all()


def test_binary_columns_equal_fishers_test_and_count_once():
    y = np.repeat([0, 1], 300)
    X = np.random.default_rng(0).random((600, 10)) < 0.1 + y[:, None] * np.linspace(0, 0.6, 10)
    table = screen(X, y)
    expected = [stats.fisher_exact(pd.crosstab(x, y)).pvalue for x in X.T]
    for column in ("p_rank", "p_nonzero", "p_value"):
        np.testing.assert_allclose(table[column], expected, rtol=1e-8)


def test_the_rank_statistic_is_kruskal_and_wallis_h():
    rng = np.random.default_rng(0)
    X, y = rng.poisson(1.0, (60, 5)).astype(float), np.arange(60) % 4
    X[:7, 0] = np.nan
    expected = stats.kruskal(*(X[y == k] for k in range(4)), nan_policy="omit").statistic
    np.testing.assert_allclose(screen(X, y)["statistic_rank"], expected)


@pytest.mark.parametrize("exact", [True, False])
def test_an_unordered_factor_gets_the_permutation_chi_squared_test(exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(_p_values._Nulls, "solve_exactly", lambda self: None)
    levels, y = np.array(list("aabbbccc")), np.array([0, 0, 1, 1, 0, 0, 0, 1])
    chi2 = np.array(
        [
            stats.chi2_contingency(stats.contingency.crosstab(levels, labels).count).statistic
            for labels in relabellings(y, np.zeros(8))
        ]
    )
    row = screen(pd.DataFrame({"f": pd.Categorical(levels)}), y).iloc[0]
    assert row["statistic_rank"] == pytest.approx(chi2[0])
    assert row["p_value"] == pytest.approx(
        np.mean(chi2 >= chi2[0] - 1e-9), rel=1e-9 if exact else 0.1
    )
