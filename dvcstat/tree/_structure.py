"""A fitted tree as plain arrays: fitting it, sending rows down it, and cutting it back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dvcstat._codec import saveable
from dvcstat._input import Table
from dvcstat._progress import progress
from dvcstat.tree._columns import coded_values, sort_columns
from dvcstat.tree._complexity import cross_validate, nested_subtrees, prune_cptable
from dvcstat.tree._descent import ENCOUNTER, Descent, columns_read, descend
from dvcstat.tree._growth import grow
from dvcstat.tree._records import LEFT, RIGHT, UNROUTED, Control, parent_positions

# With fewer values than this, starting threads takes longer than they save.
_THREADED_SIZE = 30_000


@saveable
@dataclass(frozen=True, eq=False)
class TreeStructure:
    """The fitted state of a RegressionTree.

    Attributes
    ----------
    nodes : NODE array
        In preorder, with complexities as fractions of the root's deviance.
    splits : SPLIT array
        Each inner node's primary split, competitors and surrogates.
    level_sides : array, shape (splits, levels)
        Where a split on an unordered factor sends each level.
    encounters : ENCOUNTER array
        What each split met when the training rows were predicted; it makes rules exact.
    row_nodes : int array
        The id of the node in which each training row ended; 0 if it was dropped.
    cptable : array, shape (subtrees, 3 or 5)
    usesurrogate : int
    """

    nodes: np.ndarray
    splits: np.ndarray
    level_sides: np.ndarray
    encounters: np.ndarray
    row_nodes: np.ndarray
    cptable: np.ndarray
    usesurrogate: int

    @property
    def columns(self) -> np.ndarray:
        """The columns that prediction may read."""
        return columns_read(self.nodes, self.splits, self.usesurrogate)

    @property
    def last_resorts(self) -> np.ndarray:
        """Each node's side for a new row that no split can send: its larger child, if any."""
        left, right = np.roll(self.nodes["n"], -1), self.nodes["n"][self.nodes["right"]]
        stops = (left == right) | (self.usesurrogate < 2)
        return np.where(stops, UNROUTED, np.where(left > right, LEFT, RIGHT))

    @property
    def owners(self) -> np.ndarray:
        """The position of each split's node."""
        return np.repeat(np.arange(len(self.nodes)), _split_counts(self.nodes))

    def paths(self) -> list[list[tuple[int, int]]]:
        """For each node, the positions of its ancestors from the root, and the side taken."""
        paths: list[list[tuple[int, int]]] = [[]]
        for at, parent in enumerate(parent_positions(self.nodes).tolist()[1:], 1):
            paths.append([*paths[parent], (parent, LEFT if at == parent + 1 else RIGHT)])
        return paths

    def descend(self, table: Table) -> Descent:
        """Send down the rows of a table that holds just ``columns``."""
        tree = self.nodes, self.splits, self.level_sides, self.usesurrogate, self.last_resorts
        return descend(*tree, self.columns, coded_values(table, slice(None)))

    def prune(self, cp: float) -> "TreeStructure":
        """Collapse the nodes of complexity at most ``cp``, and shorten the cp table to match."""
        weak = (self.nodes["right"] > 0) & (self.nodes["complexity"] <= cp)
        if not weak.any():
            return self
        return replace(self.collapse(weak), cptable=prune_cptable(self.cptable, cp))

    def collapse(self, marked: np.ndarray) -> "TreeStructure":
        """Make leaves of the marked nodes."""
        parents = parent_positions(self.nodes)
        inner = (self.nodes["right"] > 0) & ~marked
        for at, parent in enumerate(parents):
            inner[at] &= inner[parent]
        kept = inner[parents]
        kept[0] = True
        nodes = self.nodes.copy()
        nodes["right"] = (kept.cumsum() - 1)[nodes["right"]]
        for field in ("right", "n_competitors", "n_surrogates"):
            nodes[field] *= inner
        counts = _split_counts(nodes)
        nodes["first_split"] = counts.cumsum() - counts
        kept_splits = inner[self.owners]
        return replace(
            self,
            nodes=nodes[kept],
            splits=self.splits[kept_splits],
            level_sides=self.level_sides[kept_splits],
            encounters=self.encounters[kept_splits],
            row_nodes=_move_up(self.row_nodes, nodes["id"][kept]),
        )


def fit_structure(
    table: Table,
    y: np.ndarray,
    w: np.ndarray,
    usable: np.ndarray,
    folds: np.ndarray | None,
    control: Control,
    cp: float,
    n_jobs: Any,
    verbose: Any,
) -> TreeStructure:
    """Grow and cross-validate a tree on the ``usable`` rows, whose ``folds`` count from 0."""
    training, y, w = table if usable.all() else table.take(usable), y[usable], w[usable]
    n_jobs = n_jobs if np.prod(training.shape) >= _THREADED_SIZE else 1
    others = table.shape[1] - 1
    control = control._replace(
        maxcompete=min(control.maxcompete, others),
        # One surrogate is kept as a limit, since 0 also means that there is no majority side.
        maxsurrogate=min(control.maxsurrogate, max(others, 1)),
    )
    mean = (y * w).cumsum()[-1] / w.cumsum()[-1]
    # Rounding in the mean would otherwise give a constant response something to explain.
    constant = np.ptp(y[w > 0]) == 0
    deviance = np.float64(0) if constant else ((y - mean) ** 2 * w).cumsum()[-1]
    alpha = float(cp * deviance)

    with progress(1 if folds is None else folds.max() + 2, "Growing trees", verbose) as advance:
        columns = sort_columns(training, n_jobs)
        all_rows, all_columns = np.ones(len(y), bool), np.ones(table.shape[1], bool)
        control = control._replace(maxdepth=0) if constant else control
        nodes, splits, level_sides, deepest = grow(
            columns, all_rows, y, w, control, alpha, all_columns
        )
        advance(1)
        nodes["deviance"][0] = deviance
        cptable = nested_subtrees(nodes, alpha)
        if folds is not None:
            errors = np.zeros((1, 2))
            if len(nodes) > 1:
                errors = cross_validate(
                    training, columns, y, w, folds, control, cptable[:, 0], n_jobs, advance
                )
            cptable = np.hstack([cptable, errors])

    # Growth sends an ordered level that lies exactly on a cut high; rpart's finished tree, low.
    ordered = np.isin(splits["column"], table.schema.ordered)
    splits["cut"][ordered] = np.floor(splits["cut"][ordered]) + 0.5
    scale = 1 / deviance if deviance else np.nan
    nodes["complexity"] *= scale
    cptable[:, 0] *= scale
    cptable[:, 2:] *= scale
    row_nodes = np.zeros(len(table), np.int64)
    row_nodes[usable] = _move_up(deepest, nodes["id"])
    tree = TreeStructure(
        nodes, splits, level_sides, np.zeros(0, ENCOUNTER), row_nodes, cptable, control.usesurrogate
    )
    return replace(tree, encounters=tree.descend(table.select(tree.columns)).encounters)


def _split_counts(nodes: np.ndarray) -> np.ndarray:
    return (nodes["right"] > 0) + nodes["n_competitors"] + nodes["n_surrogates"]


def _move_up(row_nodes: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Replace each node that is not among ``ids`` by its nearest ancestor that is."""
    distinct, inverse = np.unique(row_nodes, return_inverse=True)
    known = {0, *ids.tolist()}
    for place, node in enumerate(distinct.tolist()):
        while node not in known:
            node //= 2
        distinct[place] = node
    return distinct[inverse]
