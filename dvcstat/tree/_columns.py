"""Sort each column once; every node and fold inherits that order."""

from typing import Any, NamedTuple

import numpy as np

from dvcstat._input import Schema, Table
from dvcstat._threads import thread_map

# Dense columns are sorted in batches of about this many values, which fit in a core's cache.
_BATCH = 2**16


class SortedColumns(NamedTuple):
    """The entries of all columns, end to end: column j owns ``starts[j]:starts[j + 1]``.

    Numbers ascend, with equal values in row order; an unordered factor keeps row order; missing
    values come last. Levels count from 1. A sparse table's zeros are left out. Two further
    columns list all rows: in the order in which a node's statistics are summed, and in row order.
    """

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    n_levels: np.ndarray  # per column; 0 unless it is an unordered factor


def unordered_levels(schema: Schema) -> np.ndarray:
    """Each column's number of levels, and 0 for numbers and ordered factors."""
    n_levels = schema.n_levels
    n_levels[list(schema.ordered)] = 0
    return n_levels


def coded_values(table: Table, columns: Any, rows: Any = slice(None)) -> np.ndarray:
    """Part of a table as float64, with levels counted from 1 as in R."""
    values = table.dense(columns, rows)
    if table.schema.levels:
        values[:, table.schema.n_levels[columns] > 0] += 1
    return values


def sort_columns(table: Table, n_jobs: Any) -> SortedColumns:
    """Sort a table's columns, without writing out a sparse table's zeros."""
    n_rows, n_columns = table.shape
    n_levels = unordered_levels(table.schema)
    starts = table.values.indptr if table.is_sparse else n_rows * np.arange(n_columns + 1)
    end = int(starts[-1])
    rows, values = np.empty(end + 2 * n_rows, np.uint32), np.zeros(end + 2 * n_rows)
    width = _BATCH // n_rows + 1

    def sort_batch(first: int) -> None:
        columns = slice(first, min(first + width, n_columns))
        batch = np.ascontiguousarray(coded_values(table, columns).T)
        keys = np.where(np.isnan(batch), np.inf, np.where(n_levels[columns, None], 0.0, batch))
        order = _stable_order(keys)
        entries = slice(starts[columns.start], starts[columns.stop])
        rows[entries], values[entries] = order.ravel(), np.take_along_axis(batch, order, 1).ravel()

    if table.is_sparse:
        matrix = table.values
        order = np.lexsort((matrix.data, np.repeat(np.arange(n_columns), np.diff(starts))))
        rows[:end], values[:end] = matrix.indices[order], matrix.data[order]
    else:
        thread_map(sort_batch, range(0, n_columns, width), n_jobs)

    # rpart sums a node's rows in the order of the first column, taking missing values as 0.
    first = np.zeros(n_rows) if n_levels[0] else np.nan_to_num(coded_values(table, [0])[:, 0])
    rows[end:] = np.concatenate([np.argsort(first, kind="stable"), np.arange(n_rows)])
    starts = np.append(starts, [end + n_rows, end + 2 * n_rows]).astype(np.int64)
    return SortedColumns(starts, rows, values, n_levels)


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """The stable argsort of each row, from NumPy's vectorised sorts, which are not stable."""
    order = np.argsort(keys, axis=1)
    ascending = np.take_along_axis(keys, order, 1)
    steps = ascending[:, 1:] != ascending[:, :-1]
    tied = ~steps.all(axis=1)
    ranked = order[tied]
    ranked[:, 1:] += steps[tied].cumsum(axis=1) << 32
    order[tied] = np.sort(ranked, axis=1) & 0xFFFFFFFF
    return order
