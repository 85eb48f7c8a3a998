"""The diffusion tree's Markov chain: its start, its hyper-parameter updates and its sweeps."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage

from dvcstat._codec import saveable
from dvcstat.bayes._precisions import draw_precisions, draw_top_precision, slice_step
from dvcstat.bayes._tree_moves import draw_squares, regraft_moves, slide_moves
from dvcstat.bayes._tree_state import Tree, build_tree, log_prior, refresh, top_down

#: The starting ``(c0, c1, c2)`` of each divergence function. Those at 0 stay there.
DIVERGENCES = {"inverse": (0.0, 1.0, 0.0), "inverse_square": (1.0, 0.0, 0.1)}


@dataclass(frozen=True)
class TreePrior:
    """Two-level priors of the diffusion and noise precisions, and a Gamma prior of each rate."""

    shape: float = 2.0
    top_shape: float = 1.0
    top_means: tuple[float, float] = (1.0, 25.0)
    rate_shape: float = 1.0
    rate_mean: float = 2.0


@saveable
@dataclass(frozen=True, eq=False)
class TreeDraw:
    """One sampled tree, as ``build_tree`` takes it."""

    forks: np.ndarray
    depths: np.ndarray
    diffusion: np.ndarray
    noise: np.ndarray
    rates: np.ndarray

    def build(self, values: np.ndarray) -> Tree:
        return build_tree(values, self.forks, self.depths, self.diffusion, self.noise, self.rates)


class TreeChain:
    """One chain, with each of its updates on its own."""

    def __init__(self, tree: Tree, prior: TreePrior, rng: np.random.Generator) -> None:
        self.tree, self.prior, self.rng = tree, prior, rng
        self.n_cases = len(tree.parent) // 2
        self.tops = [1 / np.median(tree.diffusion), 1 / np.median(tree.below[0, 1])]

    def sweep(self) -> None:
        self.slide_forks()
        self.move_leaves()
        self.move_subtrees()
        self.update_variances()
        self.update_rates()

    def slide_forks(self) -> None:
        slide_moves(self.tree, self.rng.permutation(self.n_cases), self.rng)

    def move_leaves(self) -> None:
        regraft_moves(self.tree, self.rng.permutation(self.n_cases), self.rng)

    def move_subtrees(self) -> None:
        forks = self.rng.integers(self.n_cases, 2 * self.n_cases - 1, self.n_cases // 4 + 1)
        regraft_moves(self.tree, forks, self.rng)

    def update_variances(self) -> None:
        """Draw the nodes' locations, then all precisions given those, and forget the locations."""
        tree, prior, n_cases = self.tree, self.prior, self.n_cases
        order = top_down(tree.children)
        squares = draw_squares(tree, order, self.rng.standard_normal(tree.below[:, 0].shape))
        variances = []
        for kind, count in enumerate([2 * n_cases - 1, n_cases]):
            top = self.tops[kind]
            precisions = draw_precisions(squares[kind], count, prior.shape, top, self.rng)
            self.tops[kind] = draw_top_precision(
                top, precisions, prior.shape, prior.top_shape, prior.top_means[kind], self.rng
            )
            variances.append(1 / precisions)
        tree.diffusion[:], tree.below[:n_cases, 1] = variances
        refresh(tree, order)

    def update_rates(self) -> None:
        """Slice-sample each coefficient of the divergence function, on the log scale."""
        rates, prior = self.tree.rates, self.prior
        for index in np.flatnonzero(rates).tolist():

            def log_density(log_value: float, index: int = index) -> float:
                rates[index] = math.exp(log_value)
                own = prior.rate_shape * (log_value - rates[index] / prior.rate_mean)
                return own + log_prior(self.tree, rates)

            rates[index] = math.exp(slice_step(log_density, math.log(rates[index]), 1, self.rng))

    def draw(self) -> TreeDraw:
        tree, forks = self.tree, slice(self.n_cases, -1)
        return TreeDraw(
            tree.children[forks].astype(np.int32),
            tree.depth[forks].copy(),
            tree.diffusion.copy(),
            tree.below[0, 1].copy(),
            tree.rates.copy(),
        )


def starting_tree(
    values: np.ndarray, divergence: str, start: str, rng: np.random.Generator
) -> Tree:
    """Cluster the cases, jittered so that chains differ, or pure noise for a random start."""
    variances = values.var(axis=0) + 1e-6
    noise = rng.standard_normal(values.shape) * np.sqrt(variances)
    points = noise if start == "random" else values + 0.15 * noise
    merges = linkage(points, "ward")
    # Ward's heights grow with the clusters' sizes, so only their order is used.
    rest = np.arange(1, len(values)) / len(values)
    depths = -np.log(rest)
    rates = np.array(DIVERGENCES[divergence])
    return build_tree(values, merges[:, :2].astype(int), depths, variances, variances / 10, rates)
