"""Give the leaves of a variable selection tree their lengths."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from dvcstat._codec import saveable
from dvcstat.adaptive._difficulty import percentile_lengths

# Accuracy given up for saving the whole chain's cost.
_PRICES = np.geomspace(1e-6, 100, 240)
# As shares of the chain's cost: what one more leaf must save, and what all of max_loss must.
_LEAF_CHARGE, _LEAST_SAVING = 0.02, 0.1


class Layout(NamedTuple):
    """Per setting and node: its length, and the position of the leaf that it was merged into.

    An inner node is its own home, and has its longest leaf's length: missing values can stop
    a case there.
    """

    lengths: np.ndarray
    homes: np.ndarray


@saveable
@dataclass(frozen=True, eq=False)
class NodeTotals:
    """One tree's nodes in preorder, with sums over the training rows that pass through each.

    Attributes
    ----------
    ids, complexity
        As in the tree.
    floors : int array
        The least length that the node may have.
    nu_weights : (nodes, S + 2) array
        Weight by nu.
    regrets, costs, sizes : (nodes, S + 1) arrays
        If the node were a leaf of each length: its part of the expected loss of accuracy, of the
        mean cost, and of the mean number of variables, with those that the splits read.
    """

    ids: np.ndarray
    complexity: np.ndarray
    floors: np.ndarray
    nu_weights: np.ndarray
    regrets: np.ndarray
    costs: np.ndarray
    sizes: np.ndarray

    def keep(self, kept: np.ndarray) -> "NodeTotals":
        return NodeTotals(*(getattr(self, field.name)[kept] for field in fields(self)))

    def prune(self, cp: float) -> "NodeTotals":
        kept = np.ones(len(self.ids), dtype=bool)
        for at, children in self.families():
            kept[children] = kept[at] and self.complexity[at] > cp
        return self.keep(kept)

    def families(self) -> list[tuple[int, list[int]]]:
        """The position of each inner node and of its two children, from the root down."""
        places = {node: at for at, node in enumerate(self.ids.tolist())}
        return [
            (at, [places[2 * node], places[2 * node + 1]])
            for node, at in places.items()
            if 2 * node in places
        ]

    def locate(self, nodes: np.ndarray) -> np.ndarray:
        """The position of each node id, or of its nearest ancestor if it was pruned away."""
        while (gone := ~np.isin(nodes, self.ids)).any():
            nodes = nodes >> gone
        order = np.argsort(self.ids)
        return order[np.searchsorted(self.ids[order], nodes)]

    def leaves(self, layout: Layout) -> np.ndarray:
        """A (settings, nodes) mask of the leaves."""
        leaves = layout.homes == np.arange(len(self.ids))
        for at, (left, _) in self.families():
            leaves[:, at] &= layout.homes[:, left] != left
        return leaves

    def total(self, values: np.ndarray, layout: Layout) -> np.ndarray:
        """For each setting, the sum over its leaves of ``regrets``, ``costs`` or ``sizes``."""
        at_length = values[np.arange(len(self.ids)), layout.lengths]
        return (at_length * self.leaves(layout)).sum(axis=1)


def by_budget(nodes: NodeTotals, budgets: np.ndarray, max_loss: float) -> Layout:
    """For each budget, the cheapest layout whose expected loss is within it.

    The candidates minimise loss plus a price times cost, over lengths and subtrees at once.
    So siblings of one length merge, and a split stays only if it saves enough. Budgets up to
    ``max_loss`` are not spent on trifling savings. A negative one gives the full chain.
    """
    n_nodes, n_lengths = nodes.costs.shape
    scores = nodes.regrets + _PRICES[:, None, None] * (
        nodes.costs / (nodes.costs[0, -1] or 1.0) + _LEAF_CHARGE
    )
    scores[:, np.arange(n_lengths) < nodes.floors[:, None]] = np.inf
    least, merged = scores.min(axis=-1), np.zeros((len(_PRICES), n_nodes), dtype=bool)
    for at, children in reversed(nodes.families()):
        apart = least[:, children].sum(axis=1)
        merged[:, at] = least[:, at] <= apart * (1 + 1e-9)
        least[:, at] = np.minimum(least[:, at], apart)
    layout = _lay_out(
        nodes,
        np.vstack([np.full(n_nodes, n_lengths - 1), scores.argmin(axis=-1)]),
        np.vstack([np.ones(n_nodes, dtype=bool), merged]),
    )
    losses = np.maximum.accumulate(nodes.total(nodes.regrets, layout))
    chosen = np.maximum(np.searchsorted(losses, budgets, side="right") - 1, 0)
    fair = np.count_nonzero(max_loss + 1e-6 >= _PRICES * _LEAST_SAVING)
    chosen = np.where(budgets <= max_loss, np.minimum(chosen, fair), chosen)
    return Layout(layout.lengths[chosen], layout.homes[chosen])


def by_coverage(nodes: NodeTotals, coverages: np.ndarray, merge: bool) -> Layout:
    """For each coverage, the layout of the percentile rule. Infinity gives the full chain."""
    whole, longest = np.isinf(coverages), nodes.costs.shape[1] - 1
    lengths = np.array([percentile_lengths(nodes.nu_weights, min(share, 1)) for share in coverages])
    lengths = np.where(whole[:, None], longest, np.maximum(lengths, nodes.floors))
    merged = np.ones(lengths.shape, dtype=bool)
    for at, (left, right) in reversed(nodes.families()):
        alike = merged[:, left] & merged[:, right] & (lengths[:, left] == lengths[:, right])
        merged[:, at] = whole | (alike & merge)
    return _lay_out(nodes, lengths, merged)


def _lay_out(nodes: NodeTotals, lengths: np.ndarray, merged: np.ndarray) -> Layout:
    homes = np.tile(np.arange(len(nodes.ids)), (len(lengths), 1))
    families, lengths = nodes.families(), lengths.copy()
    for at, children in reversed(families):
        lengths[:, at] = np.where(merged[:, at], lengths[:, at], lengths[:, children].max(axis=1))
    for at, children in families:
        absorbed = merged[:, at] | (homes[:, at] != at)
        homes[:, children] = np.where(absorbed[:, None], homes[:, [at]], children)
    return Layout(np.take_along_axis(lengths, homes, axis=1), homes)
