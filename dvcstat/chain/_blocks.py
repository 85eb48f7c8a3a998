"""Partition variables into blocks around seeds, by correlation or mutual information."""

from collections.abc import Callable

import numpy as np
from scipy import special, stats

from dvcstat.chain._settings import Settings


def partition(
    inputs: np.ndarray,
    owner: np.ndarray,
    seeds: np.ndarray,
    settings: Settings,
    n_variables: int,
    limit: int,
) -> list[np.ndarray]:
    """Group each remaining seed with the remaining variables most like it (section 3.1).

    Parameters
    ----------
    inputs : (n, d) array
        Centred; column j belongs to variable ``owner[j]``.
    seeds : int array
        The variables to partition, in the order in which they are tried as seeds.
    n_variables : int
        How many variables ``settings.n_blocks`` divides, which may be more than are here.
    limit : int
        The most blocks to form.
    """
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    similarity = (_correlation if settings.similarity == "correlation" else _information)(inputs)
    free = np.zeros(len(starts), dtype=bool)
    free[seeds] = True
    blocks: list[np.ndarray] = []
    for seed in seeds:
        if not free[seed]:
            continue
        own = np.flatnonzero(owner == seed).tolist()
        by_input = np.max([similarity(j) for j in own], axis=0)
        likeness: np.ndarray = np.maximum.reduceat(by_input, starts)
        likeness[seed] = np.inf
        size = settings.block_size or len(seeds)
        if settings.n_blocks:
            size = -(-n_variables // max(settings.n_blocks - len(blocks), 1))
        near = np.flatnonzero(free & (likeness >= (settings.block_threshold or 0.0)))
        blocks.append(np.sort(near[np.argsort(-likeness[near], kind="stable")[:size]]))
        free[blocks[-1]] = False
        n_variables -= len(blocks[-1])
        if len(blocks) == limit:
            break
    return blocks


def _correlation(inputs: np.ndarray) -> Callable[[int], np.ndarray]:
    lengths = np.linalg.norm(inputs, axis=0) + 1e-12
    return lambda column: np.abs(inputs[:, column] @ inputs) / (lengths * lengths[column])


def _information(inputs: np.ndarray) -> Callable[[int], np.ndarray]:
    """Mutual information I of equal-count bins, as sqrt(1 - exp(-2 I)): |r| for normal data."""
    n_rows, width = inputs.shape
    n_bins = int(np.clip(np.sqrt(n_rows / 5), 2, 16))
    bins = ((stats.rankdata(inputs, axis=0) - 0.5) * n_bins / n_rows).astype(np.intp)
    cells = bins + n_bins**2 * np.arange(width)

    def similarity(column: int) -> np.ndarray:
        counts = np.bincount(
            (cells + n_bins * bins[:, [column]]).ravel(), minlength=width * n_bins**2
        )
        joint = counts.reshape(width, n_bins, n_bins) / n_rows
        apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
        information = special.rel_entr(joint, apart).sum(axis=(1, 2))
        return np.sqrt(-np.expm1(-2 * np.maximum(information, 0)))

    return similarity
