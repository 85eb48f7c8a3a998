"""Grow the variable selection tree of one chain: the final one, or an outer fold's."""

from dataclasses import dataclass, replace

import numpy as np

from dvcstat._costs import Costs
from dvcstat._folds import fold_ids
from dvcstat._input import Schema, Table
from dvcstat.adaptive._difficulty import nu_numbers, regrets, shortest_length, tilt
from dvcstat.adaptive._leaves import NodeTotals
from dvcstat.chain._validation import Validation
from dvcstat.tree import RegressionTree

_N_FOLDS = 10
_GROWTH_CP = 0.01


@dataclass(frozen=True, eq=False)
class Grown:
    """A tree on the input's own columns, and nu and the node reached for every row."""

    tree: RegressionTree
    totals: NodeTotals
    nu: np.ndarray
    row_nodes: np.ndarray


@dataclass(frozen=True, eq=False)
class Grower:
    """What all the trees of one fit share. ``table`` holds ``validation.columns``."""

    table: Table
    schema: Schema
    validation: Validation
    costs: Costs
    paper: bool
    epsilon: float
    cp: float | str
    seed: int

    def grow(self, blocks: list[np.ndarray], rows: np.ndarray, risks: np.ndarray) -> Grown:
        """Regress nu on the variables of ``blocks``, from the training ``rows``' ``risks``."""
        # A leaf covers its splits, so a split on the last block could save nothing.
        open_blocks = blocks if self.paper else blocks[: max(len(blocks) - 1, 1)]
        validation, columns = self.validation, np.concatenate(open_blocks)
        part = self.table.select(np.searchsorted(validation.columns, columns))
        probabilities = tilt(risks, validation.class_weights)
        codes, shortest = validation.codes[rows], shortest_length(blocks)
        nu = np.full(len(part), np.nan)
        nu[rows] = nu_numbers(probabilities, codes, self.epsilon, shortest)
        weights = validation.weights * validation.class_weights[validation.codes]
        positions = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[: len(columns)]
        if np.isnan(part.dense(slice(1), rows)).all() and np.isnan(part.dense(rows=rows)).all():
            # With no values to split on, a constant column gives a lone root.
            part, columns = Table(np.zeros((len(part), 1)), Schema.unnamed(1)), columns[:0]
        # Splitting on a block means measuring up to it, so a later one must explain more.
        reluctance = None if self.paper or not len(columns) else 1.0 + positions
        tree = self._regress(part, nu, weights, reluctance)
        row_nodes, nodes = tree.apply(part), tree.structure_.nodes

        # The rare row that stops above a leaf is left out, so that children sum to their parent.
        ends = np.where(np.isin(row_nodes, nodes["id"][nodes["right"] == 0]), row_nodes, 0)[rows]
        below = np.maximum(np.frexp(ends)[1] - np.frexp(nodes["id"])[1][:, None], 0)
        members = ends >> below == nodes["id"][:, None]
        shares = members * weights[rows] / weights[rows].sum()
        floors = np.full(len(nodes), shortest)
        if not self.paper:
            paths = tree.path_columns().values()
            floors = np.array([positions[path].max(initial=shortest) for path in paths])
        totals = NodeTotals(
            nodes["id"].copy(),
            nodes["complexity"].copy(),
            floors,
            shares @ (nu[rows, None] == np.arange(len(blocks) + 1)),
            shares @ regrets(probabilities).T,
            *self._spending(tree, part.take(rows), blocks, members * validation.weights[rows]),
        )
        return Grown(_widen(tree, columns, self.schema), totals, nu, row_nodes)

    def _regress(
        self, part: Table, nu: np.ndarray, weights: np.ndarray, reluctance: np.ndarray | None
    ) -> RegressionTree:
        rows = np.flatnonzero(~np.isnan(nu))
        folds = np.zeros(len(nu), dtype=int)
        subjects, rng = self.validation.subjects[rows], np.random.default_rng(self.seed)
        folds[rows] = fold_ids(_N_FOLDS, self.validation.codes[rows], subjects, rng)
        tree = RegressionTree(
            cp=_GROWTH_CP if isinstance(self.cp, str) else self.cp,
            xval=folds if folds.any() else 0,
            n_jobs=1,
            verbose=False,
        )
        tree.fit(part, nu, weights, reluctance)
        # With a single subject, nothing can show that a split holds.
        return tree.prune(1.0 if isinstance(self.cp, str) and not folds.any() else self.cp)

    def _spending(
        self, tree: RegressionTree, part: Table, blocks: list[np.ndarray], weights: np.ndarray
    ) -> np.ndarray:
        """The ``costs`` and ``sizes`` of NodeTotals, from each node's (nodes, rows) weights."""
        ids, columns = tree.structure_.nodes["id"], np.concatenate(blocks)
        shares, depths = weights / weights[0].sum(), np.frexp(ids)[1]
        read = tree.used_columns_
        totals = np.zeros((2, len(ids), len(blocks)))
        for depth in np.unique(depths):
            level = depths == depth
            consulted = tree.collapse(ids[level]).required_variables(part)[:, read]
            patterns, inverse = np.unique(consulted, axis=0, return_inverse=True)
            by_pattern = np.array([np.bincount(inverse.ravel(), row) for row in shares[level]])
            for kind, costs in enumerate([self.costs, Costs.counting(len(self.schema.names))]):
                for length in range(len(blocks)):
                    held = np.concatenate(blocks[: length + 1])
                    extra = costs.beyond(held).of_each(patterns, columns[read])
                    totals[kind, level, length] = by_pattern @ (costs.of(held) + extra)
        return totals


def _widen(tree: RegressionTree, columns: np.ndarray, schema: Schema) -> RegressionTree:
    """Renumber a tree's columns, so that it takes the same input as the chain."""
    splits = tree.structure_.splits.copy()
    splits["column"] = columns[splits["column"]]
    tree.structure_, tree.schema_ = replace(tree.structure_, splits=splits), schema
    return tree
