"""Grow one tree depth first, with rpart's running estimate of each split's complexity."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from dvcstat.tree._columns import SortedColumns
from dvcstat.tree._partition import Partition, copy_rows, divide, present_entries
from dvcstat.tree._primary import Candidates, score_splits
from dvcstat.tree._records import (
    LEFT,
    NODE,
    RIGHT,
    SPLIT,
    STOPPED,
    UNROUTED,
    Control,
    kernel,
    side_of,
)
from dvcstat.tree._surrogates import score_surrogates

# What growth needs to know of a node beyond its place in the finished tree.
_LEDGER = np.dtype(
    [
        ("parent", np.int64),
        ("budget", np.float64),  # an upper bound on the node's complexity
        ("risk", np.float64),  # deviance of the leaves that the complexity is measured against
        ("n_splits", np.int64),  # splits above those leaves
    ]
)


class Grown(NamedTuple):
    """A tree in preorder, and the id of the deepest node that each of its rows ever entered."""

    nodes: np.ndarray
    splits: np.ndarray
    level_sides: np.ndarray
    row_nodes: np.ndarray


@kernel
def _describe_node(
    partition: Partition, depth: int, side: int, y: np.ndarray, w: np.ndarray, tree: Grown, at: int
) -> None:
    """Record a node's size, mean and deviance."""
    rows, node = partition.rows, tree.nodes[at]
    order = -2 if depth else -1
    start, end = partition.edges[depth, side, order], partition.edges[depth, side + 1, order]
    total, weight, deviance = 0.0, 0.0, 0.0
    for i in range(start, end):
        total += y[rows[i]] * w[rows[i]]
        weight += w[rows[i]]
        tree.row_nodes[rows[i]] = node["id"]
    mean = total / weight
    for i in range(start, end):
        residual = y[rows[i]] - mean
        deviance += residual * residual * w[rows[i]]
    node["n"], node["weight"], node["mean"], node["deviance"] = end - start, weight, mean, deviance


@kernel
def _drop_overtaken(splits: np.ndarray) -> None:
    """Follow rpart, which loses both entries of a full list of two when a column beats them."""
    best, n_listed = 0.0, 0
    for column in range(len(splits)):
        score = splits[column]["score"]
        if score > best and n_listed >= 2:
            for earlier in range(column):
                splits[earlier]["score"] = 0.0
            n_listed = 0
        best, n_listed = max(best, score), n_listed + (score > 0)


@kernel
def _keep_best(candidates: Candidates, limit: int, tree: Grown, first: int) -> int:
    """Move the best candidates to the tree's splits from ``first`` on, and return their number."""
    splits = candidates.splits
    if limit == 2:
        _drop_overtaken(splits)
    for kept in range(limit):
        best = 0
        for column in range(len(splits)):
            if splits[column]["score"] > splits[best]["score"]:
                best = column
        if splits[best]["score"] == 0:
            return kept
        tree.splits[first + kept] = splits[best]
        for level in range(candidates.n_levels[best]):
            tree.level_sides[first + kept, level] = candidates.level_sides[best, level]
        splits[best]["score"] = 0.0
    return limit


@kernel
def _route(partition: Partition, depth: int, side: int, tree: Grown, index: int) -> int:
    """Send a node's unrouted rows by one split, and return how many it took."""
    rows, values, _, sides, _ = partition
    split = tree.splits[index]
    start, end = present_entries(partition, depth, side, split["column"])
    count = 0
    for i in range(start, end):
        if sides[rows[i]] == UNROUTED:
            goes = side_of(values[i], tree.splits, tree.level_sides, index)
            # Only rows of zero weight can hold a level that the primary split has not seen.
            is_primary = split["adjusted"] == 0
            sides[rows[i]] = STOPPED if goes == UNROUTED and is_primary else goes
            count += goes != UNROUTED
    return count


@kernel
def _replace_sides(partition: Partition, depth: int, side: int, old: int, new: int) -> None:
    """Give a node's rows on side ``old``, or all of them if that is negative, the side ``new``."""
    rows, _, edges, sides, _ = partition
    for i in range(edges[depth, side, -1], edges[depth, side + 1, -1]):
        if old < 0 or sides[rows[i]] == old:
            sides[rows[i]] = new


@kernel
def _settle(nodes: np.ndarray, ledger: np.ndarray, at: int) -> None:
    """Set the complexity of a node whose children are finished."""
    left, right = at + 1, nodes[at]["right"]
    weaker = left if nodes[left]["complexity"] < nodes[right]["complexity"] else right
    for examined in range(3):
        risk = ledger[left]["risk"] + ledger[right]["risk"]
        n_splits = ledger[left]["n_splits"] + ledger[right]["n_splits"] + 1
        complexity = (nodes[at]["deviance"] - risk) / n_splits
        child = weaker if examined == 0 else left + right - weaker
        if examined == 2 or complexity <= nodes[child]["complexity"]:
            break
        ledger[child]["risk"], ledger[child]["n_splits"] = nodes[child]["deviance"], 0
    nodes[at]["complexity"], ledger[at]["risk"], ledger[at]["n_splits"] = complexity, risk, n_splits


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    columns: SortedColumns,
    keep: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    control: Control,
    alpha: float,
    wants_surrogates: np.ndarray,
    partition: Partition,
    candidates: Candidates,
    ledger: np.ndarray,
    tree: Grown,
) -> tuple[int, int]:
    """Fill ``tree`` and return its numbers of nodes and splits."""
    copy_rows(columns.starts, columns.rows, columns.values, keep, partition)
    nodes, n_columns = tree.nodes, len(columns.n_levels)
    # np.int64 keeps numba from compiling each callee again for a literal argument.
    zero: Any = np.int64(0)
    unrouted, any_side = zero + UNROUTED, zero - 1
    n_nodes, n_splits, depth, side, parent, budget = zero, zero, zero, zero, zero, np.inf
    undivided = False  # whether the parent's columns have yet to be shared between its children
    while True:
        at, node = n_nodes, nodes[n_nodes]
        n_nodes += 1
        node["id"] = 2 * nodes[parent]["id"] + side if depth else 1
        node["right"], node["first_split"], node["majority"] = 0, n_splits, UNROUTED
        node["complexity"], node["n_competitors"], node["n_surrogates"] = alpha, 0, 0
        _describe_node(partition, depth, side, y, w, tree, at)
        deviance = node["deviance"]
        entry = ledger[at]
        entry["parent"], entry["budget"] = parent, budget if depth else deviance
        entry["risk"], entry["n_splits"] = deviance, 0
        bound = min(deviance, budget)

        n_found = zero
        if node["n"] >= control.minsplit and bound > alpha and depth < control.maxdepth:
            if undivided:
                divide(partition, depth - 1, nodes[parent]["id"] % 2 * (depth > 1), zero, n_columns)
                undivided = False
            score_splits(partition, depth, side, y, w, deviance, control, candidates)
            n_found = _keep_best(candidates, 1 + control.maxcompete, tree, n_splits)

        if n_found:
            # Split the node, and go down to its left child.
            node["n_competitors"] = n_found - 1
            primary = tree.splits[n_splits]["column"]
            _replace_sides(partition, depth, side, any_side, unrouted)
            _route(partition, depth, side, tree, n_splits)
            wanted = wants_surrogates[primary]
            for level in range(columns.n_levels[primary]):
                wanted |= tree.level_sides[n_splits, level] == UNROUTED
            n_splits += n_found
            if control.maxsurrogate and wanted:
                node["majority"] = score_surrogates(
                    partition, depth, side, w, primary, control, candidates
                )
                node["n_surrogates"] = _keep_best(candidates, control.maxsurrogate, tree, n_splits)
            for index in range(n_splits, n_splits + node["n_surrogates"]):
                if control.usesurrogate:
                    tree.splits[index]["count"] = _route(partition, depth, side, tree, index)
            n_splits += node["n_surrogates"]
            if control.usesurrogate == 2:
                _replace_sides(partition, depth, side, unrouted, node["majority"])
            # The predictors wait until a child needs them, which two leaves never do.
            divide(partition, depth, side, n_columns, n_columns + 2)
            undivided = True
            parent, depth, side, budget = at, depth + 1, zero + LEFT, bound - alpha
            continue

        # This is a leaf: finish the ancestors that it completes, and go to the next right child.
        while depth and nodes[at]["id"] % 2 == RIGHT:
            at, depth, undivided = ledger[at]["parent"], depth - 1, False
            _settle(nodes, ledger, at)
            node = nodes[at]
            if node["complexity"] <= alpha:
                n_nodes, n_splits = at + 1, node["first_split"]
                node["right"], node["n_competitors"], node["n_surrogates"] = 0, 0, 0
                ledger[at]["risk"], ledger[at]["n_splits"] = node["deviance"], 0
        if depth == 0:
            break
        parent, side = ledger[at]["parent"], zero + RIGHT
        nodes[parent]["right"] = n_nodes
        deviance = nodes[parent]["deviance"]
        per_split = (deviance - ledger[at]["risk"]) / (ledger[at]["n_splits"] + 1)
        bound = max(per_split, deviance - nodes[at]["deviance"])
        budget = min(ledger[parent]["budget"], bound) - alpha

    for at in range(1, n_nodes):
        cap = nodes[ledger[at]["parent"]]["complexity"]
        nodes[at]["complexity"] = min(nodes[at]["complexity"], cap)
    return n_nodes, n_splits


def grow(
    columns: SortedColumns,
    keep: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    control: Control,
    alpha: float,
    wants_surrogates: np.ndarray,
) -> Grown:
    """Grow a tree on the rows marked in ``keep``, down to splits of complexity ``alpha``.

    Surrogates are sought only for primary splits on the columns marked in ``wants_surrogates``,
    and for those that give some level of a factor no side.
    """
    n_rows, n_columns = len(y), len(columns.n_levels)
    n_levels = int(columns.n_levels.max())
    n_entries = len(columns.rows) + n_rows + 1
    max_leaves = min(n_rows // control.minbucket + 1, 2**control.maxdepth)
    max_splits = max_leaves * (1 + control.maxcompete + control.maxsurrogate)
    partition = Partition(
        rows=np.empty(n_entries, np.uint32),
        values=np.empty(n_entries),
        edges=np.empty((control.maxdepth + 1, 3, n_columns + 2), np.int64),
        sides=np.empty(n_rows, np.uint8),
        stored=np.zeros(n_rows, bool),
    )
    candidates = Candidates(
        splits=np.empty(n_columns, SPLIT),
        level_sides=np.empty((n_columns, n_levels), np.uint8),
        n_levels=columns.n_levels,
        per_row=np.empty((3, n_rows + 1)),
        per_level=np.empty((4, n_levels)),
        level_order=np.empty(n_levels, np.int64),
    )
    tree = Grown(
        nodes=np.empty(2 * max_leaves, NODE),
        splits=np.empty(max_splits, SPLIT),
        level_sides=np.zeros((max_splits, n_levels), np.uint8),
        row_nodes=np.zeros(n_rows, np.int64),
    )
    ledger = np.empty(2 * max_leaves, _LEDGER)
    n_nodes, n_splits = _grow(
        columns, keep, y, w, control, alpha, wants_surrogates, partition, candidates, ledger, tree
    )
    return Grown(
        tree.nodes[:n_nodes].copy(),
        tree.splits[:n_splits].copy(),
        tree.level_sides[:n_splits].copy(),
        tree.row_nodes,
    )
