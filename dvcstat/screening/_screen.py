"""Neal and Zhang's three screening tests, as a table with one row per variable."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._input import (
    Table,
    check_choice,
    check_count,
    check_number,
    draw_seed,
    listed,
    read_labels,
    read_table,
)
from dvcstat._progress import progress
from dvcstat._threads import thread_map
from dvcstat.screening._design import Source, read_design
from dvcstat.screening._max_t import max_t, row_keys
from dvcstat.screening._p_values import METHODS, UNTESTED, permutation_test
from dvcstat.screening._scores import nominal_columns
from dvcstat.screening._sorting import column_chunks, sort_columns
from dvcstat.screening._statistics import LEVELS, RANK, RUNS

TESTS = ("rank", "nonzero", "runs")

_ADJUSTMENTS = ("auto", "fdr_bh", "fdr_by", "holm", "bonferroni", "max_t", "none")
# R's p.adjust has these names.
_ALIASES = {None: "none", "BH": "fdr_bh", "fdr": "fdr_bh", "BY": "fdr_by", "maxT": "max_t"}


def screen(
    X: Any,
    y: Any,
    *,
    tests: Any = TESTS,
    alpha: Any = 0.05,
    k: int | None = None,
    adjust: str | None = "auto",
    strata: Any = None,
    groups: Any = None,
    min_nonzero: int = 4,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: Any = "auto",
) -> pd.DataFrame:
    """Test each variable for association with the class, by permuting the labels.

    By default a variable's p-value is its least one times its number of distinct tests, and
    Benjamini and Hochberg's procedure selects at a false discovery rate of 5%.

    Parameters
    ----------
    X : array, sparse matrix or data frame, shape (n, p)
        Each column is tested on the rows where it is present.
    y : array, shape (n,)
        Two or more classes.
    tests : str or sequence of str, default ("rank", "nonzero", "runs")
        "rank" is the Wilcoxon or Kruskal-Wallis test, and Pearson's chi-squared for an unordered
        factor. "nonzero" tests zero against non-zero. "runs" counts the neighbours in sorted order
        that share a class, and finds relations that are not monotonic.
    alpha : float, or one for each test as a sequence or dict, default 0.05
        One number is the level for ``p_adjusted``. One for each test selects the union of the
        variables that pass any test, which controls no error rate.
    k : int, optional
        Select the k tested variables with the least ``p_value``, whatever ``alpha`` is.
    adjust : {"auto", "fdr_bh", "fdr_by", "holm", "bonferroni", "max_t", "none"}
        Adjustment for the number of tested variables; "max_t" is Westfall and Young's step-down.
        "auto" is "fdr_bh", except that thresholds for each test apply to unadjusted p-values.
    strata : array, shape (n,), optional
        Batches or matched sets. Labels are permuted within each.
    groups : array, shape (n,), optional
        Subjects with several rows and one class. Whole subjects are permuted.
    min_nonzero : int, default 4
        Numeric columns that are non-zero in fewer rows are not tested.
    random_state : int, Generator or None, default 0
        Seeds the permutations, where no exact p-value is available.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    verbose : "auto" or bool
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        One row per column of ``X``: ``variable``, ``selected``, ``p_value``, ``p_adjusted``,
        ``n_tests``, ``n_present`` and ``n_nonzero``; then for each test, as for the first,
        ``statistic_rank``, ``p_rank``, ``p_rank_adjusted`` and ``method_rank``. A test that was
        not made has the p-value 1 and the method "untested".

    References
    ----------
    Neal and Zhang (2003), Classification for high dimensional problems using Bayesian neural
    networks and Dirichlet diffusion trees. NIPS feature selection workshop.

    Examples
    --------
    >>> X = np.random.default_rng(1).normal(size=(60, 200))
    >>> y = np.repeat([0, 1], 30)
    >>> X[:, 7] += 2 * y
    >>> screen(X, y).query("selected")["variable"].tolist()
    ['x7']
    """
    tests = _read_tests(tests)
    thresholds = _read_alpha(alpha, tests)
    k = None if k is None else check_count("k", k)
    if adjust is None or isinstance(adjust, str):
        adjust = _ALIASES.get(adjust, adjust)
    adjust = check_choice("adjust", adjust, _ADJUSTMENTS)
    min_nonzero = check_count("min_nonzero", min_nonzero, 0)
    seed = draw_seed(random_state)
    table, labels = read_table(X), read_labels(y, X)
    design = read_design(X, labels, strata, groups, row_keys(table) if adjust == "max_t" else None)

    n_present, n_nonzero, n_values = describe_columns(table, n_jobs)
    is_nominal, is_factor = nominal_columns(table), table.schema.n_levels > 0
    is_tested = (n_values > 1) & (is_factor | (n_nonzero >= min_nonzero))
    applies = {
        "rank": is_tested,
        "nonzero": is_tested & ~is_nominal & (n_nonzero < n_present),
        "runs": is_tested & ~is_nominal,
    }
    results: dict[str, Any] = {}
    least, least_adjusted = np.ones(len(is_tested)), np.ones(len(is_tested))
    n_tests, n_families = np.zeros(len(is_tested), dtype=np.int64), 0
    with progress(len(tests), "Screening", verbose) as advance:
        for test in TESTS:
            columns = np.flatnonzero(applies[test] & (test in tests))
            kinds = np.where(is_nominal[columns], LEVELS, RUNS if test == "runs" else RANK)
            source = Source(table, design, binary=test == "nonzero")
            statistic, method = np.full(len(least), np.nan), np.full(len(least), UNTESTED)
            p_value, adjusted = np.ones(len(least)), np.ones(len(least))
            # A column with two values is a single table, which each test would only read again.
            is_repeat = (n_values[columns] == 2) & (n_tests[columns] > 0)
            is_new = ~is_repeat | (test != "nonzero")
            if (new := columns[is_new]).size:
                found = permutation_test(source, new, kinds[is_new], seed, n_jobs)
                statistic[new], p_value[new], method[new] = found
                statistic **= 1 if test == "runs" else 2
            method_names = np.array(METHODS, dtype=object)[method]
            if (same := columns[~is_new]).size:
                statistic[same], p_value[same] = (
                    results[f"{c}_rank"][same] for c in ("statistic", "p")
                )
                method_names[same] = results["method_rank"][same]
            if columns.size and adjust == "max_t":
                adjusted[columns] = max_t(source, columns, kinds, seed, n_jobs)
                adjusted = np.maximum(adjusted, p_value)
            elif columns.size:
                adjusted[columns] = _adjust(p_value[columns], adjust)
            counted = columns[~is_repeat]
            n_tests[counted] += 1
            n_families += counted.size > 0
            least[counted] = np.minimum(least, p_value)[counted]
            least_adjusted[counted] = np.minimum(least_adjusted, adjusted)[counted]
            results[f"statistic_{test}"], results[f"p_{test}"] = statistic, p_value
            results[f"p_{test}_adjusted"], results[f"method_{test}"] = adjusted, method_names
            advance(test in tests)

    p_value, adjusted = np.minimum(least * np.maximum(n_tests, 1), 1.0), np.ones(len(least))
    if adjust == "max_t":
        adjusted = np.minimum(least_adjusted * max(n_families, 1), 1.0)
    elif n_tests.any():
        adjusted[n_tests > 0] = _adjust(p_value[n_tests > 0], adjust)
    overall = {"variable": table.schema.names, "selected": False, "p_value": p_value}
    overall |= {"p_adjusted": adjusted, "n_tests": n_tests}
    frame = pd.DataFrame(overall | {"n_present": n_present, "n_nonzero": n_nonzero} | results)
    frame["selected"] = _select(frame, thresholds, k, "" if adjust == "auto" else "_adjusted")
    return frame


def best_first(frame: pd.DataFrame) -> np.ndarray:
    """Row positions of a screening table by increasing p-value, with the untested last."""
    # Equal p-values are mostly those at a floor, which the statistics still tell apart.
    statistics = [-frame[f"statistic_{test}"].fillna(0) for test in reversed(TESTS)]
    return np.lexsort((*statistics, frame["p_value"], frame["n_tests"] == 0))


def describe_columns(table: Table, n_jobs: Any) -> np.ndarray:
    """Each column's numbers of present rows, non-zero rows and different values, shape (3, p)."""

    def describe(columns: np.ndarray) -> np.ndarray:
        ordered = sort_columns(table, columns)
        n_nonzero = np.diff(ordered.row_start) - ordered.n_missing
        return np.array([len(table) - ordered.n_missing, n_nonzero, np.diff(ordered.tie_start)])

    chunks = column_chunks(table, np.arange(table.shape[1]))
    return np.concatenate(thread_map(describe, chunks, n_jobs), axis=1)


def _select(frame: pd.DataFrame, thresholds: Any, k: int | None, suffix: str) -> np.ndarray:
    if k is not None:
        passes = np.isin(np.arange(len(frame)), best_first(frame)[:k])
    elif isinstance(thresholds, dict):
        by_test = [
            (frame[f"p_{test}{suffix}"] <= level) & (frame[f"method_{test}"] != "untested")
            for test, level in thresholds.items()
        ]
        passes = np.any(by_test, axis=0)
    else:
        passes = frame["p_adjusted"].to_numpy() <= thresholds
    return passes & (frame["n_tests"].to_numpy() > 0)


def _adjust(p_values: np.ndarray, adjust: str) -> np.ndarray:
    if adjust == "none":
        return p_values
    from statsmodels.stats.multitest import multipletests

    return multipletests(p_values, method="fdr_bh" if adjust == "auto" else adjust)[1]


def _read_tests(tests: Any) -> list[str]:
    given = [tests] if isinstance(tests, str) or not np.iterable(tests) else list(tests)
    names = [check_choice("Each of tests", test, TESTS) for test in given]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"tests must name some of {listed(TESTS)}, each once; got {tests!r}.")
    return names


def _read_alpha(alpha: Any, tests: list[str]) -> float | dict[str, float]:
    if isinstance(alpha, Mapping | pd.Series):
        levels = dict(alpha)
        if set(levels) != set(tests):
            raise ValueError(
                f"alpha needs one threshold for each of the tests {listed(tests)}; got "
                f"{listed(levels)}. Leave a test out with the tests argument."
            )
    elif np.iterable(alpha) and not isinstance(alpha, str):
        alpha = list(alpha)
        if len(alpha) != len(tests):
            raise ValueError(
                f"alpha must be one number, or one for each of the tests {listed(tests)}; "
                f"got {len(alpha)} in a sequence."
            )
        levels = dict(zip(tests, alpha, strict=True))
    else:
        return check_number("alpha", alpha, 0, 1)
    return {test: check_number(f"alpha for {test}", levels[test], 0, 1) for test in tests}
