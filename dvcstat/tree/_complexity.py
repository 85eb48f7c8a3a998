"""The cp table: the nested subtrees, their errors, and their cross-validated errors."""

from typing import Any

import numpy as np
from numba import njit

from dvcstat._input import Table
from dvcstat._progress import Advance
from dvcstat._threads import thread_map
from dvcstat.tree._columns import SortedColumns, coded_values
from dvcstat.tree._descent import columns_read, descend
from dvcstat.tree._growth import grow
from dvcstat.tree._records import LEFT, RIGHT, UNROUTED, Control, parent_positions


def nested_subtrees(nodes: np.ndarray, alpha: float) -> np.ndarray:
    """One row per subtree, smallest first: its complexity, number of splits and deviance."""
    if len(nodes) == 1:
        return np.array([[nodes["complexity"][0], 0.0, nodes["deviance"][0]]])
    negated, first_rows = np.unique(-np.maximum(nodes["complexity"], alpha), return_inverse=True)
    # A node is a leaf from the first row in which its parent is split, until it is split itself.
    starts = first_rows[parent_positions(nodes)] + 1
    starts[0] = 0
    n_leaves, risks = np.zeros(len(negated)), np.zeros(len(negated))
    for start, last, deviance in zip(starts, first_rows, nodes["deviance"], strict=True):
        n_leaves[start : last + 1] += 1
        risks[start : last + 1] += deviance
    return np.column_stack([-negated, n_leaves - 1, risks])


def cross_validate(
    table: Table,
    columns: SortedColumns,
    y: np.ndarray,
    w: np.ndarray,
    folds: np.ndarray,
    control: Control,
    complexities: np.ndarray,
    n_jobs: Any,
    advance: Advance,
) -> np.ndarray:
    """The held-out error of each subtree, and its standard error, in units of deviance.

    ``folds`` counts from 0. The last of the subtrees' ``complexities`` is the limit of growth.
    """
    # Only a negative cp can make a product negative.
    products = np.maximum(complexities[:-1] * complexities[1:], 0)
    limits = np.concatenate([[10 * complexities[0]], np.sqrt(products), complexities[-1:]])
    tasks, total_weight = [], w.cumsum()[-1]
    previous = total_weight
    for fold in range(folds.max() + 1):
        weight = (w * (folds != fold)).cumsum()[-1]
        if weight == 0:
            raise ValueError("xval puts every row of positive weight in one fold; it needs two.")
        limits, previous = limits * (weight / previous), weight
        tasks.append((fold, limits))

    # A fold's tree is never shown, so it needs no competitors, and surrogates only where used.
    control = control._replace(maxcompete=0)
    filled = np.diff(columns.starts[:-2]) > 0
    incomplete = filled & np.isnan(columns.values[columns.starts[1:-2] - 1])

    def held_out_sums(task: tuple[int, np.ndarray]) -> np.ndarray:
        fold, limits = task
        held_out = folds == fold
        nodes, splits, level_sides, _ = grow(
            columns, ~held_out, y, w, control, limits[-1], incomplete
        )
        last_resorts = np.where(nodes["majority"] == LEFT, LEFT, RIGHT)
        if control.usesurrogate < 2:
            last_resorts[:] = UNROUTED
        read = columns_read(nodes, splits, control.usesurrogate)
        values = coded_values(table, read, held_out)
        positions = descend(
            nodes, splits, level_sides, control.usesurrogate, last_resorts, read, values
        ).positions
        sums = np.zeros((2, len(complexities)))
        _add_errors(nodes, positions, y[held_out], w[held_out], limits[:-1], sums)
        return sums

    errors, squares = np.sum(thread_map(held_out_sums, tasks, n_jobs, advance), axis=0)
    spread = np.sqrt(np.maximum(squares - errors * errors / total_weight, 0))
    return np.column_stack([errors, spread])


@njit(cache=True, nogil=True)
def _add_errors(
    nodes: np.ndarray,
    positions: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    thresholds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's squared error, and its square, in the subtree at each threshold."""
    for row in range(len(y)):
        at, end = 0, positions[row]
        for k in range(len(thresholds)):
            while at != end and nodes[at]["complexity"] > thresholds[k]:
                at = at + 1 if end < nodes[at]["right"] else nodes[at]["right"]
            residual = y[row] - nodes[at]["mean"]
            error = residual * residual
            sums[0, k] += error * w[row]
            sums[1, k] += error * error * w[row]


def choose_cp(cptable: np.ndarray, rule: str) -> float:
    """The CP of the least cross-validated error, or of the smallest tree within one SE of it."""
    if cptable.shape[1] < 5:
        raise ValueError(f"Choosing cp by {rule!r} needs cross-validation; fit with xval above 0.")
    cp, _, _, error, spread = cptable.T
    best = error.argmin()
    return float(cp[best if rule == "min" else (error <= error[best] + spread[best]).argmax()])


def prune_cptable(cptable: np.ndarray, cp: float) -> np.ndarray:
    """The table of a tree pruned at ``cp``."""
    raised = np.column_stack([np.maximum(cptable[:, 0], cp), cptable[:, 1:]])
    return raised[np.unique(-raised[:, 0], return_index=True)[1]]
