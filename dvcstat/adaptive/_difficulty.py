"""How much of the chain each case needs, from its probabilities (lengths, n, K) along it."""

import numpy as np


def tilt(risks: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """Probabilities under the class weights, whose greatest is the predicted class."""
    tilted = risks * class_weights
    return tilted / tilted.sum(axis=-1, keepdims=True)


def shortest_length(blocks: list[np.ndarray]) -> int:
    """Every case gets the first block, unless there are covariates to go on, or no block."""
    return int(len(blocks) > 1 and not len(blocks[0]))


def nu_numbers(
    probabilities: np.ndarray, codes: np.ndarray, epsilon: float, shortest: int
) -> np.ndarray:
    """The least length from which the true class stays ahead by ``epsilon``; S + 1 if none."""
    truth = codes[:, None] == np.arange(probabilities.shape[-1])
    margin = probabilities[:, truth] - np.where(truth, 0.0, probabilities).max(axis=-1)
    settled = (margin >= epsilon) & (margin > 0)
    n_settled = np.logical_and.accumulate(settled[::-1]).sum(axis=0)
    return np.maximum(len(probabilities) - n_settled, shortest)


def regrets(probabilities: np.ndarray) -> np.ndarray:
    """The accuracy (lengths, n) that the full chain expects to lose by each length's decision.

    It reads no labels, and so varies far less from sample to sample than a count of errors.
    """
    full = probabilities[-1]
    return full.max(axis=-1) - full[np.arange(len(full)), probabilities.argmax(axis=-1)]


def percentile_lengths(nu_weights: np.ndarray, coverage: float) -> np.ndarray:
    """The paper's rule: from weights (..., S + 2) by nu, the least length that covers a share."""
    totals = nu_weights.cumsum(axis=-1)
    covered = totals >= (coverage - 1e-12) * totals[..., -1:]
    return np.minimum(covered.argmax(axis=-1), nu_weights.shape[-1] - 2)


def stopping_lengths(confidence: np.ndarray, thresholds: np.ndarray, shortest: int) -> np.ndarray:
    """For each threshold and case, the first length whose confidence (lengths, n) passes it."""
    best_so_far = np.maximum.accumulate(confidence[shortest:-1])
    return shortest + (best_so_far <= thresholds[:, None, None]).sum(axis=1)
