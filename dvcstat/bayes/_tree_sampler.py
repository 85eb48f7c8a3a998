"""The diffusion tree's Markov chain: its start, its hyper-parameter updates and its sweeps."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage

from dvcstat._codec import saveable
from dvcstat.bayes._precisions import draw_precisions, draw_top_precision, slice_step
from dvcstat.bayes._tree_moves import draw_squares, regraft_moves, slide_moves
from dvcstat.bayes._tree_state import (
    Tree,
    build_tree,
    log_likelihoods,
    log_prior,
    refresh,
    top_down,
)

#: The starting ``(c0, c1, c2)`` of each divergence function. Those at 0 stay there.
DIVERGENCES = {"inverse": (0.0, 1.0, 0.0), "inverse_square": (1.0, 0.0, 0.1)}

# Directions along which the posterior is nearly flat, in the logs of five things: every fork's odds
# t / (1 - t), its depth, the diffusion variances, the noise variances and the divergence rates.
# The first two do not commute, so a direction with both could not be retraced.
_WARPS = np.array(
    [
        (1, 0, 1, 0, 0),
        (1, 0, 0.5, 0, -0.3),
        (0, 1, 1, 0, -1),
        (0, 1, 0, 1, -1),
        (0, 0, 0, 1, 0),
    ]
)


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
        self.tops = 1 / np.median(self._variances(), axis=1)

    def sweep(self) -> None:
        self.slide_forks()
        self.move_leaves()
        self.move_subtrees()
        self.update_variances()
        self.move_variances()
        self.warp()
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
        self._set_variances(np.array(variances), order)

    def move_variances(self) -> None:
        """Propose new variances for each feature, with the locations integrated out.

        Given the locations, a variance is pinned to a few per cent even where the data say little.
        """
        order, shape = top_down(self.tree.children), self.prior.shape

        def log_densities(variances: np.ndarray) -> np.ndarray:
            prior = -shape / 2 * (np.log(variances) + 1 / (variances * self.tops[:, None]))
            return prior.sum(axis=0) + log_likelihoods(self.tree)

        variances = self._variances()
        current = log_densities(variances)
        moved = variances * np.exp(self._steps(variances.shape))
        self._set_variances(moved, order)
        accepted = current - log_densities(moved) < self.rng.standard_exponential(len(current))
        self._set_variances(np.where(accepted, moved, variances), order)

    def warp(self) -> None:
        """Propose to move all the times at once, along with the scales that they trade off against.

        One fork at a time, such a change takes hundreds of sweeps.
        """
        tree, prior, forks = self.tree, self.prior, slice(self.n_cases, -1)
        order = top_down(tree.children)

        def install(depths: np.ndarray, scales: np.ndarray) -> None:
            """Set the forks' depths, and multiply the starting variances and rates."""
            tree.depth[forks], tree.rest[forks] = depths, np.exp(-depths)
            tree.rates[:], self.tops = rates * scales[2], tops / scales[:2]
            self._set_variances(variances * scales[:2, None], order)

        def log_density() -> float:
            of_tops = prior.top_shape / 2 * (np.log(self.tops) - self.tops / prior.top_means)
            return of_tops.sum() + self._log_rate_prior() + log_likelihoods(tree).sum()

        variances, tops, rates = self._variances(), self.tops, tree.rates.copy()
        depths, scales, current = tree.depth[forks].copy(), np.ones(3), log_density()
        for step in _WARPS * self._steps((len(_WARPS), 1)):
            factors = np.exp(step)
            shifted = depths + np.log1p((1 - factors[0]) * np.expm1(-depths))
            log_jacobian = (step[0] + step[1] + depths - shifted).sum()
            moved = shifted * factors[1], scales * factors[2:]
            install(*moved)
            proposed = log_density()
            if current - proposed - log_jacobian < self.rng.standard_exponential():
                (depths, scales), current = moved, proposed
        install(depths, scales)

    def update_rates(self) -> None:
        """Slice-sample each coefficient of the divergence function, on the log scale."""
        rates = self.tree.rates
        for index in np.flatnonzero(rates).tolist():

            def log_density(log_value: float, index: int = index) -> float:
                rates[index] = math.exp(log_value)
                return self._log_rate_prior()

            rates[index] = math.exp(slice_step(log_density, math.log(rates[index]), 1, self.rng))

    def draw(self) -> TreeDraw:
        tree, forks = self.tree, slice(self.n_cases, -1)
        diffusion, noise = self._variances()
        children, depths = tree.children[forks].astype(np.int32), tree.depth[forks].copy()
        return TreeDraw(children, depths, diffusion, noise, tree.rates.copy())

    def _log_rate_prior(self) -> float:
        """The log prior density of the log coefficients, and of the tree given them."""
        rates, prior = self.tree.rates, self.prior
        own = sum(math.log(rate) - rate / prior.rate_mean for rate in rates.tolist() if rate)
        return prior.rate_shape * own + log_prior(self.tree, rates)

    def _steps(self, size: tuple[int, ...]) -> np.ndarray:
        """Normal steps, whose widths range from what all the cases can resolve up to 1."""
        return self.rng.standard_normal(size) * self.n_cases ** (-self.rng.random(size) / 2)

    def _variances(self) -> np.ndarray:
        return np.array([self.tree.diffusion, self.tree.below[0, 1]])

    def _set_variances(self, variances: np.ndarray, order: np.ndarray) -> None:
        self.tree.diffusion[:], self.tree.below[: self.n_cases, 1] = variances
        refresh(self.tree, order)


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
