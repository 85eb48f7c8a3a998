"""Run the diffusion tree's chains and collect what an estimator keeps of them."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from dvcstat.bayes._chains import kept_draws, run_sweeps
from dvcstat.bayes._tree_sampler import TreeChain, TreeDraw, TreePrior, starting_tree
from dvcstat.bayes._tree_state import log_likelihoods

_KEPT_PER_CHAIN = 16


def sample_trees(
    values: np.ndarray,
    divergence: str,
    start: str,
    prior: TreePrior,
    *,
    n_chains: int,
    n_warmup: int,
    n_draws: int,
    seed: int,
    n_jobs: Any,
    verbose: Any,
) -> tuple[list[TreeDraw], dict[str, np.ndarray]]:
    """Return the kept trees, and traces (chains, draws, series) by name."""
    traces = {
        name: np.empty((n_chains, n_draws, 1))
        for name in ("log likelihood", "root time", "divergence rate")
    }
    kept = kept_draws(n_draws, _KEPT_PER_CHAIN)
    saved: list[list[TreeDraw]] = [[] for _ in range(n_chains)]

    def sampler(index: int, rng: np.random.Generator) -> Iterator[None]:
        chain = TreeChain(starting_tree(values, divergence, start, rng), prior, rng)
        tree = chain.tree
        for draw in count(-n_warmup):
            chain.sweep()
            if draw >= 0:
                traces["log likelihood"][index, draw] = log_likelihoods(tree).sum()
                traces["root time"][index, draw] = 1 - tree.rest[tree.children[-1, 0]]
                traces["divergence rate"][index, draw] = tree.rates.sum()
            if draw in kept:
                saved[index].append(chain.draw())
            yield

    samplers = list(map(sampler, range(n_chains), np.random.default_rng(seed).spawn(n_chains)))
    run_sweeps(samplers, n_warmup + n_draws, n_jobs, "Sampling trees", verbose)
    return [tree for trees in saved for tree in trees], traces
