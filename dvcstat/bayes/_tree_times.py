"""Divergence times: between fitted cases, and from a new case to the fitted ones."""

import math
from collections.abc import Iterator

import numpy as np

from dvcstat.bayes._tree_state import (
    Tree,
    depth_at_hazard,
    hazard,
    kernel,
    locate,
    pass_down,
    top_down,
)

_N_POINTS = 8_000  # quadrature points in a whole tree, within the bounds per edge below
_N_MOMENTS = 2_000_000  # points times features, which bounds the memory
_POINTS_PER_EDGE = (2, 12)
_CASES_PER_BATCH = 16
_NEGLIGIBLE = 14.0  # points whose log weight is this far below the best are skipped


@kernel
def add_divergence_times(tree: Tree, order: np.ndarray, total: np.ndarray) -> None:
    """Add the time at which each pair of cases parts to ``total`` (cases, cases)."""
    first = np.zeros(len(tree.parent), np.int64)
    for node in order:
        left, right = tree.children[node, 0], tree.children[node, 1]
        if left >= 0:
            first[left], first[right] = first[node], first[node] + tree.n_leaves[left]
    # With the cases in the tree's own order, those that leave at one fork are a single run.
    row = np.empty(len(total))
    for case in range(len(total)):
        row[first[case]], node = 1.0, case
        while node != order[0]:
            fork = tree.parent[node]
            other = tree.children[fork, 0] + tree.children[fork, 1] - node
            for place in range(first[other], first[other] + tree.n_leaves[other]):
                row[place] = 1 - tree.rest[fork]
            node = fork
        for partner in range(len(total)):
            total[case, partner] += row[first[partner]]


@kernel
def _edge_points(
    tree: Tree, order: np.ndarray, quantiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Place points on each edge, at quantiles of the time at which a new case leaves that edge.

    Returns their log prior masses and times (edges, points), and the mean and variance of the case
    that each would produce (edges, points, 2, features).
    """
    shape = (len(order), len(quantiles))
    log_mass, times = np.empty(shape), np.empty(shape)
    moments = np.empty((len(order), len(quantiles), 2, len(tree.diffusion)))
    log_stay = np.zeros(len(tree.parent))
    for node in order:
        pass_down(tree, node)
        fork, count = tree.parent[node], tree.n_leaves[node]
        start = hazard(tree.rates, tree.depth[fork])
        exposure = max(hazard(tree.rates, tree.depth[node]) - start, 0.0) / count
        log_stay[node] = log_stay[fork] - exposure
        leaving = -math.expm1(-exposure)
        for index in range(len(quantiles)):
            value = start - count * math.log1p(-quantiles[index] * leaving)
            rest = math.exp(-depth_at_hazard(tree.rates, value))
            log_mass[node, index] = log_stay[fork] + math.log(count * leaving)
            times[node, index] = 1 - rest
            locate(tree, node, rest, moments[node, index])
            for f in range(len(tree.diffusion)):
                moments[node, index, 1, f] += tree.diffusion[f] * rest + tree.below[0, 1, f]
    return log_mass, times, moments


def attachments(
    tree: Tree, values: np.ndarray, offset: float
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Find where new cases would join the tree, a batch of cases at a time.

    Yields the batch's rows, the probability of leaving from each edge (edges, cases), and that
    probability times the mean time of leaving. ``offset`` in (0, 1) shifts the quadrature points;
    varying it between trees averages their error out.
    """
    n_edges = len(tree.parent) - 1
    budget = min(_N_POINTS, _N_MOMENTS // values.shape[1])
    n_points = int(np.clip(budget // n_edges, *_POINTS_PER_EDGE))
    quantiles = (np.arange(n_points) + offset) / n_points
    log_mass, times, moments = _edge_points(tree, top_down(tree.children), quantiles)
    mean, variance = (moments[:, :, k].reshape(log_mass.size, -1) for k in range(2))
    constant = log_mass.ravel() - (np.log(variance) + mean**2 / variance).sum(1) / 2
    coefficients = np.column_stack([mean / variance, -0.5 / variance, constant.clip(-1e300)])
    for start in range(0, len(values), _CASES_PER_BATCH):
        rows = slice(start, start + _CASES_PER_BATCH)
        batch = values[rows]
        log_weights = np.column_stack([batch, batch**2, np.ones(len(batch))]) @ coefficients.T
        yield rows, *_sum_by_edge(log_weights, log_weights.max(axis=1), times)


@kernel
def _sum_by_edge(
    log_weights: np.ndarray, largest: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n_edges, n_points = times.shape
    chance, timed = np.zeros((n_edges, len(largest))), np.zeros((n_edges, len(largest)))
    for case in range(len(largest)):
        near = np.flatnonzero(log_weights[case] >= largest[case] - _NEGLIGIBLE)
        weights = np.exp(log_weights[case][near] - largest[case])
        total = weights.sum()
        for index, point in enumerate(near):
            edge, weight = point // n_points, weights[index] / total
            chance[edge, case] += weight
            timed[edge, case] += weight * times[edge, point - edge * n_points]
    return chance, timed


@kernel
def expected_times(
    tree: Tree, order: np.ndarray, chance: np.ndarray, timed: np.ndarray
) -> np.ndarray:
    """Turn a batch of ``attachments`` into mean divergence times (fitted cases, new cases)."""
    passing = np.zeros((len(tree.parent), chance.shape[1]))
    for node in order[::-1]:
        for case in range(chance.shape[1]):
            passing[tree.parent[node], case] += passing[node, case] + chance[node, case]
    # A shared time is the sum, over the edges on the way to a leaf, of the time spent on each.
    shared = np.zeros(passing.shape)
    for node in order:
        fork = tree.parent[node]
        start, length = 1 - tree.rest[fork], tree.rest[fork] - tree.rest[node]
        for case in range(chance.shape[1]):
            spent = passing[node, case] * length + timed[node, case] - chance[node, case] * start
            shared[node, case] = shared[fork, case] + spent
    return shared[: len(tree.parent) // 2]
