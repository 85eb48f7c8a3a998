"""Losses of class probabilities, case by case, and their means with standard errors."""

import numpy as np

# Without a floor, one case of a class that its fold never saw would decide the log loss.
_LEAST_PROBABILITY = 1e-6


def case_losses(
    loss: str, probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Values (..., n) whose weighted mean is the loss of (..., n, K) probabilities.

    ``loss`` is "error", "balanced_error", "log_loss", "brier" or "auc". The last is one minus
    the mean one-versus-rest AUC, through each case's placement among the other classes.
    """
    truth = codes[:, None] == np.arange(probabilities.shape[-1])
    if loss == "log_loss":
        return -np.log(np.maximum(probabilities[..., truth], _LEAST_PROBABILITY))
    if loss == "brier":
        return np.square(probabilities - truth).sum(axis=-1) / 2
    totals = weights @ truth
    balance = weights.sum() / (np.count_nonzero(totals) * totals[codes])
    if loss == "auc":
        flat = probabilities.reshape(-1, *truth.shape)
        misplaced = np.array([_misplaced(scores, truth, weights) for scores in flat])
        return misplaced.reshape(probabilities.shape[:-1]) * balance
    wrong = probabilities.argmax(axis=-1) != codes
    return wrong * (balance if loss == "balanced_error" else 1.0)


def mean_and_error(
    values: np.ndarray, weights: np.ndarray, subjects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted means over the last axis, with standard errors that count subjects, not rows."""
    shares = weights / weights.sum()
    means = values @ shares
    return means, standard_error((values - means[..., None]) * shares, subjects)


def standard_error(deviations: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """The standard error of an estimate whose error is the sum of (..., n) deviations."""
    order = np.argsort(subjects, kind="stable")
    starts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
    sums = np.add.reduceat(deviations[..., order], starts, axis=-1)
    return np.sqrt(np.square(sums).sum(axis=-1) * len(starts) / max(len(starts) - 1, 1))


def share_below(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each score, the weighted share of ``others`` that lie below it, with ties as halves."""
    order = np.argsort(others)
    ranked, below = others[order], np.r_[0, np.cumsum(weights[order])]
    first, last = np.searchsorted(ranked, scores), np.searchsorted(ranked, scores, "right")
    return (below[first] + below[last]) / (2 * below[-1])


def _misplaced(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each case, the share of other classes' cases that score higher for its class."""
    result = np.full(len(scores), 0.5)
    for column, members in zip(scores.T, truth.T, strict=True):
        if not members.all():
            result[members] = 1 - share_below(column[members], column[~members], weights[~members])
    return result
