"""A Dirichlet diffusion tree as arrays: its prior, and the Gaussian messages of its likelihood.

Nodes ``0 .. n - 1`` are the cases and the rest are forks. Times crowd near 1, so a node holds its
``depth``, ``-log(1 - t)``, and its ``rest``, ``1 - t``. The divergence function is
``a(t) = c0 + c1 / (1 - t) + c2 / (1 - t)**2`` with ``rates = (c0, c1, c2)``, where either ``c1`` is
the only one above 0 or it is 0. Its integral is the ``hazard``.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import gammaln

_jit = partial(njit, cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
kernel = _jit()
# For functions that allocate nothing. Counting references to a Tree's arrays at every call would
# take most of a sweep's time.
inner_kernel = _jit(_nrt=False)


class Tree(NamedTuple):
    """One chain's state. The last node is the origin, at time 0, and its only child is the root.

    ``below`` holds, for each node and feature, the mean and variance that the cases under the node
    give its location. ``above`` holds what all other cases give the location of its parent; it is
    scratch space, valid along the path last descended.
    """

    parent: np.ndarray  # (2n,)
    children: np.ndarray  # (2n, 2)
    n_leaves: np.ndarray  # (2n,): cases under the node
    depth: np.ndarray  # (2n,)
    rest: np.ndarray  # (2n,)
    below: np.ndarray  # (2n, 2, features)
    above: np.ndarray  # (2n, 2, features)
    diffusion: np.ndarray  # (features,): variance per unit of time
    rates: np.ndarray  # (3,)
    sizes: np.ndarray  # (n + 1, 2): for a count m, log (m - 1)! and the harmonic number H(m - 1)


def build_tree(
    values: np.ndarray,
    forks: np.ndarray,
    depths: np.ndarray,
    diffusion: np.ndarray,
    noise: np.ndarray,
    rates: np.ndarray,
) -> Tree:
    """Build the state from the children, ``forks`` (n - 1, 2), and ``depths`` of nodes n on."""
    n_cases, n_features = values.shape
    origin = 2 * n_cases - 1
    parent = np.full(origin + 1, origin)
    parent[forks] = np.arange(n_cases, origin)[:, None]
    children = np.full((origin + 1, 2), -1)
    children[n_cases:origin], children[origin, 0] = forks, np.argmax(parent == origin)
    depth = np.concatenate([np.full(n_cases, np.inf), depths, [0.0]])
    below = np.zeros((origin + 1, 2, n_features))
    below[:n_cases, 0], below[:n_cases, 1] = values, noise
    counts = np.arange(1, n_cases + 1)
    sizes = np.zeros((n_cases + 1, 2))
    sizes[1:, 0], sizes[2:, 1] = gammaln(counts), np.cumsum(1 / counts[:-1])
    tree = Tree(
        parent,
        children,
        np.ones_like(parent),
        depth,
        np.exp(-depth),
        below,
        np.zeros_like(below),
        np.array(diffusion, dtype=np.float64),
        np.array(rates, dtype=np.float64),
        sizes,
    )
    refresh(tree, top_down(children))
    return tree


@kernel
def top_down(children: np.ndarray) -> np.ndarray:
    """Order all nodes but the origin so that parents come first."""
    order = np.empty(len(children) - 1, np.int64)
    order[0], filled = children[-1, 0], 1
    for index in range(len(order)):
        if children[order[index], 0] >= 0:
            order[filled] = children[order[index], 0]
            order[filled + 1] = children[order[index], 1]
            filled += 2
    return order


@inner_kernel
def hazard(rates: np.ndarray, depth: float) -> float:
    if rates[1] > 0:
        return rates[1] * depth
    odds = math.expm1(depth)
    return rates[0] / (1 + 1 / odds) + rates[2] * odds


@inner_kernel
def depth_at_hazard(rates: np.ndarray, value: float) -> float:
    if rates[1] > 0:
        return value / rates[1]
    # The odds t / (1 - t) solve a quadratic. Each branch avoids cancellation.
    linear = rates[0] + rates[2] - value
    root = math.sqrt(linear**2 + 4 * rates[2] * value)
    return math.log1p(2 * value / (root + linear) if linear > 0 else (root - linear) / rates[2] / 2)


@inner_kernel
def log_rate(rates: np.ndarray, depth: float) -> float:
    """The log of the hazard's slope in depth. All densities of times here are per unit of depth."""
    if rates[1] > 0:
        return math.log(rates[1])
    return depth + math.log(rates[0] * math.exp(-2 * depth) + rates[2])


@inner_kernel
def fork_log_prior(sizes: np.ndarray, left: int, right: int, fork_hazard: float) -> float:
    """A fork's term in the log prior, but for ``log_rate``, given the cases on its two sides."""
    both = left + right
    orders = sizes[left, 0] + sizes[right, 0] - sizes[both, 0]
    return orders - fork_hazard * (sizes[both, 1] - sizes[left, 1] - sizes[right, 1])


@inner_kernel
def log_prior(tree: Tree, rates: np.ndarray) -> float:
    total = 0.0
    for node in range(len(tree.parent) // 2, len(tree.parent) - 1):
        left, right = tree.n_leaves[tree.children[node, 0]], tree.n_leaves[tree.children[node, 1]]
        total += fork_log_prior(tree.sizes, left, right, hazard(rates, tree.depth[node]))
        total += log_rate(rates, tree.depth[node])
    return total


@inner_kernel
def _merge(
    out: np.ndarray,
    one: np.ndarray,
    one_time: float,
    other: np.ndarray,
    other_time: float,
    diffusion: np.ndarray,
) -> None:
    """Diffuse two messages for the given times, and multiply them."""
    for f in range(len(diffusion)):
        first = one[1, f] + diffusion[f] * one_time
        second = other[1, f] + diffusion[f] * other_time
        share = first / (first + second)
        out[0, f] = one[0, f] + share * (other[0, f] - one[0, f])
        out[1, f] = share * second


@inner_kernel
def gather(tree: Tree, node: int) -> None:
    """Recompute a fork's count and message from its children's."""
    left, right = tree.children[node, 0], tree.children[node, 1]
    below, rest = tree.below, tree.rest
    tree.n_leaves[node] = tree.n_leaves[left] + tree.n_leaves[right]
    left_time, right_time = rest[node] - rest[left], rest[node] - rest[right]
    _merge(below[node], below[left], left_time, below[right], right_time, tree.diffusion)


@inner_kernel
def sibling(tree: Tree, node: int) -> int:
    fork = tree.parent[node]
    return tree.children[fork, 0] + tree.children[fork, 1] - node


@inner_kernel
def pass_down(tree: Tree, node: int) -> None:
    """Compute ``above`` for a node from its parent's."""
    fork, above, rest = tree.parent[node], tree.above, tree.rest
    if fork == len(tree.parent) - 1:
        for f in range(len(tree.diffusion)):
            above[node, 0, f] = above[node, 1, f] = 0.0
        return
    other = sibling(tree, node)
    upper_time, other_time = rest[tree.parent[fork]] - rest[fork], rest[fork] - rest[other]
    _merge(above[node], above[fork], upper_time, tree.below[other], other_time, tree.diffusion)


@inner_kernel
def locate(tree: Tree, node: int, rest: float, out: np.ndarray) -> None:
    """Write the mean and variance of the location at a point on the edge above ``node``."""
    upper_time, lower_time = tree.rest[tree.parent[node]] - rest, rest - tree.rest[node]
    _merge(out, tree.above[node], upper_time, tree.below[node], lower_time, tree.diffusion)


@inner_kernel
def log_overlap(one: np.ndarray, other: np.ndarray, time: float, diffusion: np.ndarray) -> float:
    """The log density of the gap between two messages that are ``time`` of diffusion apart."""
    total = 0.0
    # One logarithm serves 16 features, whose product is still far from overflow.
    for start in range(0, len(diffusion), 16):
        product = 1.0
        for f in range(start, min(start + 16, len(diffusion))):
            variance = one[1, f] + other[1, f] + diffusion[f] * time
            total += (one[0, f] - other[0, f]) ** 2 / variance
            product *= variance
        total += math.log(product)
    return -0.5 * (total + len(diffusion) * math.log(2 * math.pi))


@inner_kernel
def refresh(tree: Tree, order: np.ndarray) -> None:
    """Recompute every count and ``below`` message."""
    for index in range(len(order) - 1, -1, -1):
        if tree.children[order[index], 0] >= 0:
            gather(tree, order[index])


@kernel
def log_likelihoods(tree: Tree) -> np.ndarray:
    """Return each feature's log likelihood."""
    below, rest, root = tree.below, tree.rest, tree.children[-1, 0]
    total = np.zeros(len(tree.diffusion))
    for node in range(len(rest) // 2, len(rest)):
        # The origin is a known location at 0, across the root's edge.
        left, right, time = root, node, 1 - rest[root]
        if node < len(rest) - 1:
            left, right = tree.children[node, 0], tree.children[node, 1]
            time = 2 * rest[node] - rest[left] - rest[right]
        for f in range(len(total)):
            variance = below[left, 1, f] + below[right, 1, f] + tree.diffusion[f] * time
            total[f] += (below[left, 0, f] - below[right, 0, f]) ** 2 / variance
            total[f] += math.log(2 * math.pi * variance)
    return -total / 2
