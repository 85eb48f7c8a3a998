"""Error rates, invariances and options of the screening table."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse, stats

from dvcstat import plots, screen
from dvcstat.screening import _p_values

TESTS = ("rank", "nonzero", "runs")


def null_columns(rng, n, p):
    """Dense, tied and sparse columns, in turn."""
    X = rng.normal(size=(n, p))
    X[:, 1::3] = rng.poisson(1.5, X[:, 1::3].shape)
    X[:, 2::3] *= rng.random(X[:, 2::3].shape) < 6 / n
    return X


@pytest.mark.parametrize("sizes", [(50, 14), (30, 20, 5)])
def test_no_test_rejects_above_its_level(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    table = screen(null_columns(np.random.default_rng(0), len(y), 9000), y)
    for test in TESTS:
        made = table[table[f"method_{test}"] != "untested"]
        for level in (0.05, 0.005, 0.0005):
            assert (made[f"p_{test}"] <= level).sum() <= stats.binom.isf(1e-4, len(made), level)
    assert (table["p_rank"][::3] <= 0.05).mean() > 0.035


def test_the_default_controls_the_false_discovery_rate():
    rng, y = np.random.default_rng(1), np.repeat([0, 1], 15)
    any_null, false_shares, found = [], [], []
    for _ in range(40):
        X = null_columns(rng, 30, 60)
        any_null.append(screen(X, y)["selected"].any())
        X[:, :10] += 2 * y[:, None]
        selected = screen(X, y)["selected"]
        false_shares.append(selected[10:].sum() / max(selected.sum(), 1))
        found.append(selected[:10].mean())
    assert sum(any_null) <= 5
    assert np.mean(false_shares) <= 0.05
    assert np.mean(found) > 0.8


def test_only_the_runs_test_finds_a_u_shape():
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(200, 50)), 2)
    y = np.abs(X[:, 0] + rng.normal(scale=0.15, size=200)) > 0.7
    table = screen(X, y)
    assert table["p_rank"][0] > 0.05
    assert table["p_runs"][0] < 1e-8
    assert table["selected"][0]


@pytest.mark.parametrize("density", [1.0, 0.3])
def test_the_saddlepoint_is_never_far_below_the_exact_p_value(density, monkeypatch):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [55, 25])
    shift = y[:, None] * np.linspace(1, 3.5, 12)
    X = np.round(rng.normal(size=(80, 12)) + shift, 1)
    X = np.maximum(X - np.quantile(X, 1 - density, axis=0), 0)
    exact = screen(X, y, tests="rank")
    monkeypatch.setattr(_p_values._Nulls, "solve_exactly", lambda self: None)
    approximate = screen(X, y, tests="rank")
    assert set(exact["method_rank"]) == {"exact"}
    assert exact["p_rank"].min() < 1e-12
    used = approximate["method_rank"] == "saddlepoint"
    assert used.sum() >= 10
    assert (approximate["p_rank"] / exact["p_rank"])[used].between(0.75, 10).all()


def test_the_saddlepoint_in_matched_pairs_is_the_sign_test():
    y, pairs = np.tile([0, 1], 60), np.arange(120) // 2
    wins = np.array([40, 48, 55, 59, 60])
    X = (y[:, None] == (pairs[:, None] < wins)).astype(int)
    expected = [stats.binomtest(count, 60).pvalue for count in wins]
    np.testing.assert_allclose(screen(X, y, strata=pairs)["p_rank"], expected, rtol=0.2)


def test_tail_bounds_lie_above_the_exact_p_values(monkeypatch):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [70, 40, 10])
    rates = 0.03 + (y[:, None] == np.arange(24) % 3) * np.linspace(0.3, 0.9, 24)
    X = rng.random((120, 24)) < rates
    exact = screen(X, y)
    monkeypatch.setattr(_p_values._Nulls, "solve_exactly", lambda self: None)
    approximate = screen(X, y)
    for test in ("rank", "runs"):
        bounded = approximate[f"method_{test}"] == "tail bound"
        assert set(exact[f"method_{test}"]) == {"exact"}
        assert bounded.sum() > 5
        assert (approximate[f"p_{test}"] >= exact[f"p_{test}"])[bounded].all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("design", [(), ("strata",), ("groups",), ("strata", "groups")])
@pytest.mark.parametrize("adjust", ["auto", "max_t"])
def test_row_order_storage_and_threads_change_nothing(n_classes, design, adjust):
    rng = np.random.default_rng(0)
    X, subject = null_columns(rng, 90, 12), np.sort(rng.integers(45, size=90))
    X[rng.random(X.shape) < 0.004] = np.nan
    y, ids = subject % n_classes, {"strata": subject // 15, "groups": subject.astype(str)}
    expected = screen(X, y, adjust=adjust, n_jobs=1, **{name: ids[name] for name in design})
    rows = rng.permutation(90)
    options = {name: ids[name][rows] for name in design}
    table = screen(sparse.csr_array(X[rows]), y[rows], adjust=adjust, n_jobs=2, **options)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.parametrize("name", ["strata", "groups"])
def test_batch_and_subject_effects_are_not_discoveries(name):
    rng, ids = np.random.default_rng(0), np.arange(120) // (30 if name == "strata" else 4)
    y = rng.random(120) < 0.15 + 0.23 * ids if name == "strata" else ids % 2
    X = np.round(rng.normal(size=(120, 400)) + 2 * rng.normal(size=(30, 400))[ids], 1)
    X[:, 0] += 6 * y
    assert (screen(X, y)[["p_rank", "p_runs"]] <= 0.05).mean().max() > 0.15
    table = screen(X, y, **{name: ids})
    assert table["selected"][0]
    assert table["selected"].sum() <= 2
    assert (table[["p_rank", "p_runs"]] <= 0.05).mean().max() < 0.085


def test_max_t_gains_from_correlated_columns():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 20)
    X = (rng.normal(size=40) + 0.7 * y)[:, None] + rng.normal(scale=0.01, size=(40, 300))
    table = screen(X, y, tests="rank", adjust="max_t")
    assert table["p_adjusted"].min() < 5 * table["p_rank"].min() + 0.002
    assert table["p_adjusted"].min() < 300 * table["p_rank"].min() / 5


@pytest.fixture
def data():
    rng, y = np.random.default_rng(0), np.repeat(["case", "control"], 20)
    X = null_columns(rng, 40, 30)
    X[:20, :5] += 2
    X[:, 5], X[:, 6], X[:, 7] = 3, np.nan, np.arange(40) < 3
    return pd.DataFrame(X).add_prefix("HLA-"), y


def test_the_default_combines_the_tests_and_adjusts_over_tested_columns(data):
    table = screen(*data)
    tested = table[table["n_tests"] > 0]
    least = tested[[f"p_{test}" for test in TESTS]].min(axis=1)
    np.testing.assert_allclose(tested["p_value"], np.minimum(least * tested["n_tests"], 1))
    np.testing.assert_allclose(
        tested["p_adjusted"], stats.false_discovery_control(tested["p_value"])
    )
    assert table["selected"].equals(table["p_adjusted"] <= 0.05)
    assert table["variable"].tolist() == list(data[0])


def test_constant_missing_and_rare_columns_are_not_tested(data):
    for options in ({"k": 30}, {"alpha": 1}, {"alpha": [1, 1, 1]}):
        table = screen(*data, **options)[5:8]
        assert not table["selected"].any()
        assert (table[["p_value", "p_rank", "p_nonzero", "p_runs"]] == 1).all(axis=None)
    assert screen(*data, min_nonzero=3)["method_rank"][7] == "exact"


def test_thresholds_for_each_test_select_the_union(data):
    table = screen(*data, alpha={"runs": 0.2, "rank": 0.001, "nonzero": 0.3})
    union = (table["p_rank"] <= 0.001) | (table["p_nonzero"] <= 0.3) | (table["p_runs"] <= 0.2)
    assert table["selected"].equals(union)
    table = screen(*data, tests=["runs", "rank"], alpha=[0.5, 0], adjust="holm")
    assert table["selected"].equals(table["p_runs_adjusted"] <= 0.5)


def test_k_selects_the_least_p_values(data):
    table = screen(*data, k=9)
    assert set(table.index[table["selected"]]) == set(table["p_value"].nsmallest(9).index)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": "t"}, "tests must be one of"),
        ({"tests": []}, "tests must name"),
        ({"alpha": 5}, "alpha must be a number"),
        ({"alpha": [0.1, 0.1]}, "one for each"),
        ({"alpha": {"rank": 0.1}}, "each of the tests"),
        ({"k": 0}, "k must be"),
        ({"adjust": "q"}, "adjust must be"),
        ({"groups": np.arange(40) % 20}, "pass the subjects as strata"),
        ({"strata": np.arange(40) // 2}, "pass them as groups"),
        ({"strata": np.arange(40) % 2, "groups": np.arange(40) // 2}, "lie in several"),
        ({"strata": [1, 2]}, "inconsistent numbers"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        screen(*data, **options)


def test_the_plot_shows_every_test_that_was_made(data):
    table = screen(*data)
    points = plots.screening_data(table)
    for test in TESTS:
        made = table.loc[table[f"method_{test}"] != "untested", f"p_{test}"]
        shown = points.loc[points["test"] == test, "observed"]
        np.testing.assert_allclose(10**-shown, np.sort(made))
    ax = plots.plot_screening(table, ax=Figure().subplots())
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(points)


@pytest.mark.parametrize("n_strata", [1, 4])
def test_max_t_is_the_step_down_over_shared_relabellings(n_strata):
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    strata = np.arange(48) * n_strata // 48
    X = np.round(rng.normal(size=(48, 8)) + y[:, None] * np.linspace(0, 1, 8) + strata[:, None], 1)
    labels = rng.permuted(np.tile(y, (20000, 1)).reshape(20000, n_strata, -1), axis=2)
    sums = np.vstack([y, labels.reshape(-1, 48)]) @ stats.rankdata(X, axis=0)
    z = stats.zscore(np.abs(sums - sums.mean(axis=0)))
    order = np.argsort(z[0])
    steps = (np.maximum.accumulate(z[:, order], axis=1) >= z[0, order] - 1e-9).mean(axis=0)
    expected = np.maximum.accumulate(steps[::-1])[::-1][np.argsort(order)]
    table = screen(X, y, tests="rank", adjust="max_t", strata=strata)
    np.testing.assert_allclose(table["p_adjusted"], expected, atol=0.06)
