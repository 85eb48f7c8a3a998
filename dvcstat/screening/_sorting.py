"""Columns as sequences of tie groups, which is all that a rank statistic reads."""

from typing import NamedTuple

import numpy as np
from numba import njit

from dvcstat._input import Table

# Entries sorted at a time: enough to hide Python's overhead, few enough to stay in cache.
CHUNK_ENTRIES = 2**17


class SortedColumns(NamedTuple):
    """Some columns in increasing order. Rows that hold zero are counted, but not listed.

    Column j owns ``rows[row_start[j]:row_start[j + 1]]``: its non-zero rows by value, and then
    its ``n_missing[j]`` missing rows. It owns ``sizes[tie_start[j]:tie_start[j + 1]]``: the sizes
    of its tie groups by value. ``zero_tie[j]`` is the place of the zeros among these, or -1.
    """

    rows: np.ndarray
    row_start: np.ndarray
    n_missing: np.ndarray
    sizes: np.ndarray
    tie_start: np.ndarray
    zero_tie: np.ndarray


def column_chunks(
    table: Table, columns: np.ndarray, n_entries: int = CHUNK_ENTRIES
) -> list[np.ndarray]:
    """Split ``columns`` into runs that store about ``n_entries`` values each."""
    if table.is_sparse:
        stored = np.diff(table.values.indptr)[columns] + 1
    else:
        stored = np.full(len(columns), len(table))
    # Gathering fewer than 16 columns from a tall C-order array wastes most of each cache line.
    n_entries = max(n_entries, 16 * int(stored.max(initial=0)))
    chunk = (np.cumsum(stored, dtype=np.int64) - 1) // n_entries
    return np.split(columns, np.flatnonzero(np.diff(chunk)) + 1) if len(columns) else []


def sort_columns(
    table: Table, columns: np.ndarray, *, binary: bool = False, list_zeros: bool = False
) -> SortedColumns:
    """Sort the given columns. The order of the rows within a tie group is arbitrary.

    ``binary`` reads every non-zero value as 1, and ``list_zeros`` treats 0 as any other value.
    """
    part = table.values[:, _as_slice(columns)]
    if table.is_sparse and not list_zeros:
        values = _sort_keys(part.data, binary)
        start = part.indptr.astype(np.int64)
        by_value = np.argsort(values)
        owner = np.repeat(np.arange(len(columns)), np.diff(start))
        by_owner = np.sort(owner[by_value] << 32 | np.arange(len(values))) & 0xFFFFFFFF
        order = by_value[by_owner] - start[owner]
        indices = part.indices.astype(np.int32, copy=False)
    else:
        values = _sort_keys(part.T.toarray() if table.is_sparse else part.T, binary)
        start = np.arange(len(columns) + 1) * len(table)
        order = np.argsort(values, axis=1)
        indices = np.empty(0, dtype=np.int32)
    zero = np.nan if list_zeros else 0.0
    ties = _group_ties(values.ravel(), order.ravel(), indices, start, len(table), zero)
    return SortedColumns(*ties)


def _as_slice(columns: np.ndarray) -> np.ndarray | slice:
    consecutive = len(columns) and (np.diff(columns) == 1).all()
    return slice(columns[0], columns[-1] + 1) if consecutive else columns


def _sort_keys(given: np.ndarray, binary: bool) -> np.ndarray:
    values = np.array(np.abs(np.sign(given * 1.0)) if binary else given, np.float64, order="C")
    # NumPy's vectorised sort gives up on NaN, and a table holds no infinity.
    return np.fmin(values, np.inf, out=values)


@njit(cache=True, nogil=True)
def _group_ties(
    values: np.ndarray,
    order: np.ndarray,
    indices: np.ndarray,
    start: np.ndarray,
    n_rows: int,
    zero: float,
) -> tuple[np.ndarray, ...]:
    n_columns = len(start) - 1
    rows = np.empty(len(values), np.int32)
    sizes = np.empty(len(values) + n_columns, np.int32)
    row_start = np.empty(n_columns + 1, np.int64)
    tie_start = np.empty(n_columns + 1, np.int64)
    n_missing = np.empty(n_columns, np.int64)
    zero_tie = np.empty(n_columns, np.int64)
    n_listed = n_ties = 0
    for j in range(n_columns):
        row_start[j], tie_start[j] = n_listed, n_ties
        column = values[start[j] : start[j + 1]]
        n_negative_ties = missing = size = 0
        previous = np.nan
        for place in order[start[j] : start[j + 1]]:
            value = column[np.uint64(place)]
            if value == zero:
                continue
            rows[np.uint64(n_listed)] = indices[start[j] + place] if len(indices) else place
            n_listed += 1
            if value == np.inf:
                missing += 1
                continue
            is_new = value != previous
            size = 1 if is_new else size + 1
            n_ties += is_new
            n_negative_ties += is_new & (value < 0)
            sizes[np.uint64(n_ties - 1)] = size
            previous = value
        n_missing[j] = missing
        n_zeros = n_rows - (n_listed - row_start[j])
        zero_tie[j] = n_negative_ties if n_zeros else -1
        if n_zeros:
            for tie in range(n_ties, tie_start[j] + n_negative_ties, -1):
                sizes[tie] = sizes[tie - 1]
            sizes[tie_start[j] + n_negative_ties] = n_zeros
            n_ties += 1
    row_start[n_columns], tie_start[n_columns] = n_listed, n_ties
    return rows[:n_listed], row_start, n_missing, sizes[:n_ties], tie_start, zero_tie
