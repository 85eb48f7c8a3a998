"""Moves on a diffusion tree's structure and times.

Each move cuts a subtree off with its parent, and grafts it back somewhere. The pruned tree's
messages give the posterior of any graft point in one pass over the features, so a rejected proposal
needs no undoing. A graft point is an edge, named by the node below it, and a depth.
"""

import math

import numpy as np
from numpy.random import Generator

from dvcstat.bayes._tree_state import (
    Tree,
    depth_at_hazard,
    fork_log_prior,
    gather,
    hazard,
    inner_kernel,
    kernel,
    locate,
    log_overlap,
    log_rate,
    pass_down,
    sibling,
)

_MAX_ATTEMPTS = 20


@inner_kernel
def _put(tree: Tree, new: int, old: int) -> None:
    """Hang ``new`` where ``old`` hangs."""
    fork = tree.parent[old]
    tree.children[fork, 0 if tree.children[fork, 0] == old else 1] = new
    tree.parent[new] = fork


@inner_kernel
def _gather_up(tree: Tree, node: int) -> None:
    while node != len(tree.parent) - 1:
        gather(tree, node)
        node = tree.parent[node]


@inner_kernel
def _cut(tree: Tree, subtree: int) -> int:
    """Take out a subtree and its parent, and return the edge that they were on."""
    edge = sibling(tree, subtree)
    _put(tree, edge, tree.parent[subtree])
    _gather_up(tree, tree.parent[edge])
    return edge


@inner_kernel
def _graft(tree: Tree, subtree: int, edge: int, depth: float) -> None:
    fork = tree.parent[subtree]
    _put(tree, fork, edge)
    tree.children[fork, 0], tree.children[fork, 1], tree.parent[edge] = edge, subtree, fork
    tree.depth[fork], tree.rest[fork] = depth, math.exp(-depth)
    _gather_up(tree, fork)


@inner_kernel
def _descend(tree: Tree, edge: int, size: int, path: np.ndarray, gains: np.ndarray) -> int:
    """Pass messages from the root to ``edge``, and return the length of that path.

    ``path`` gets its nodes from ``edge`` upwards. ``gains[node]`` gets the change in the log prior
    of the forks above each, when ``size`` more cases pass through them.
    """
    length, node = 0, edge
    while node != len(tree.parent) - 1:
        path[length], node = node, tree.parent[node]
        length += 1
    gain = 0.0
    for index in range(length - 1, -1, -1):
        node = path[index]
        pass_down(tree, node)
        if index < length - 1:
            near, far = tree.n_leaves[node], tree.n_leaves[sibling(tree, node)]
            at_fork = hazard(tree.rates, tree.depth[tree.parent[node]])
            gain += fork_log_prior(tree.sizes, near + size, far, at_fork)
            gain -= fork_log_prior(tree.sizes, near, far, at_fork)
        gains[node] = gain
    return length


@inner_kernel
def _log_posterior(tree: Tree, subtree: int, edge: int, depth: float, gains: np.ndarray) -> float:
    """The log posterior density of a graft point on the path last descended, up to a constant."""
    rest, location = math.exp(-depth), tree.above[-1]
    locate(tree, edge, rest, location)
    fit = log_overlap(location, tree.below[subtree], rest - tree.rest[subtree], tree.diffusion)
    at_fork = hazard(tree.rates, depth)
    prior = fork_log_prior(tree.sizes, tree.n_leaves[edge], tree.n_leaves[subtree], at_fork)
    return fit + prior + gains[edge] + log_rate(tree.rates, depth)


@kernel
def simulate_path(tree: Tree, rng: Generator) -> tuple[int, float]:
    """Draw the point at which a new case would leave the tree, under the prior."""
    node, start = tree.children[-1, 0], 0.0
    while True:
        leaves_at = start + tree.n_leaves[node] * rng.standard_exponential()
        start = hazard(tree.rates, tree.depth[node])
        if leaves_at < start:
            return node, depth_at_hazard(tree.rates, leaves_at)
        left = tree.children[node, 0]
        goes_left = rng.random() * tree.n_leaves[node] < tree.n_leaves[left]
        node = left if goes_left else tree.children[node, 1]


@inner_kernel
def _log_path_density(tree: Tree, edge: int, depth: float) -> float:
    """The log density of ``simulate_path``. The forks' odds leave only a constant."""
    total, end = log_rate(tree.rates, depth), hazard(tree.rates, depth)
    while edge != len(tree.parent) - 1:
        start = hazard(tree.rates, tree.depth[tree.parent[edge]])
        total -= (end - start) / tree.n_leaves[edge]
        edge, end = tree.parent[edge], start
    return total


@kernel
def regraft_moves(tree: Tree, subtrees: np.ndarray, rng: Generator) -> None:
    """Propose a new place for each of ``subtrees``, by simulating a path that ends before it.

    For a single case the proposal is the prior, and the ratio reduces to that of the likelihoods.
    """
    path, gains = np.empty(len(tree.parent), np.int64), np.empty(len(tree.parent))
    for subtree in subtrees:
        if subtree == tree.children[-1, 0]:
            continue
        size, depth = tree.n_leaves[subtree], tree.depth[tree.parent[subtree]]
        edge = _cut(tree, subtree)
        for _ in range(_MAX_ATTEMPTS):
            new_edge, new_depth = simulate_path(tree, rng)
            if new_depth < tree.depth[subtree]:
                _descend(tree, edge, size, path, gains)
                old = _log_posterior(tree, subtree, edge, depth, gains)
                old -= _log_path_density(tree, edge, depth)
                _descend(tree, new_edge, size, path, gains)
                new = _log_posterior(tree, subtree, new_edge, new_depth, gains)
                new -= _log_path_density(tree, new_edge, new_depth)
                if old - new < rng.standard_exponential():
                    edge, depth = new_edge, new_depth
                break
        _graft(tree, subtree, edge, depth)


@kernel
def slide_moves(tree: Tree, leaves: np.ndarray, rng: Generator) -> None:
    """For each leaf, slide one of its ancestors along the path to it, by slice sampling.

    The slice is taken in ``1 / (1 + depth)``, which is bounded and resolves times near 1.
    """
    path, gains = np.empty(len(tree.parent), np.int64), np.empty(len(tree.parent))
    for leaf in leaves:
        length, node = 0, leaf
        while node != tree.children[-1, 0]:
            path[length], node = node, tree.parent[node]
            length += 1
        subtree = sibling(tree, path[int(rng.random() * length)])
        depth = tree.depth[tree.parent[subtree]]
        edge = _cut(tree, subtree)
        _descend(tree, leaf, tree.n_leaves[subtree], path, gains)
        level = _log_posterior(tree, subtree, edge, depth, gains) + 2 * math.log1p(depth)
        level -= rng.standard_exponential()
        low, start, high = 1 / (1 + tree.depth[subtree]), 1 / (1 + depth), 1.0
        while high - low > 1e-14:
            point = high - (high - low) * rng.random()
            new_edge, new_depth = leaf, 1 / point - 1
            while tree.depth[tree.parent[new_edge]] > new_depth:
                new_edge = tree.parent[new_edge]
            density = _log_posterior(tree, subtree, new_edge, new_depth, gains)
            if density + 2 * math.log1p(new_depth) >= level:
                edge, depth = new_edge, new_depth
                break
            low, high = (point, high) if point < start else (low, point)
        _graft(tree, subtree, edge, depth)


@kernel
def draw_squares(tree: Tree, order: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Draw all locations, given standard normal ``noise`` (nodes, features), which it overwrites.

    Returns two sums per feature: of squared increments per unit of time, and of squared residuals.
    """
    below, diffusion, location = tree.below, tree.diffusion, noise
    squares = np.zeros((2, len(diffusion)))
    location[-1] = 0.0
    for node in order:
        fork = tree.parent[node]
        time = tree.rest[fork] - tree.rest[node]
        root_time, is_leaf = math.sqrt(time), tree.children[node, 0] < 0
        for f in range(len(diffusion)):
            gain = diffusion[f] / (below[node, 1, f] + diffusion[f] * time)
            # The increment over the root of its time, which stays finite on an edge of length 0.
            speed = (below[node, 0, f] - location[fork, f]) * gain * root_time
            speed += math.sqrt(below[node, 1, f] * gain) * noise[node, f]
            location[node, f] = location[fork, f] + speed * root_time
            squares[0, f] += speed**2
            squares[1, f] += is_leaf * (below[node, 0, f] - location[node, f]) ** 2
    return squares
