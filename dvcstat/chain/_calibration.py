"""Weigh the network and the linear paths, so that held-out probabilities are calibrated."""

import numpy as np
from numba import njit


def fit_mix(
    evidence: np.ndarray, log_prior: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The non-negative factors on held-out evidence (n, K, paths) that minimise log loss.

    ``log_prior`` is (n, K). As in Platt's scaling, one case's worth of the labels is spread
    over all classes, so that a perfect separation still has a finite answer.
    """
    prior = np.exp(log_prior)
    evidence = evidence - prior[:, None] @ evidence
    mass = (weights[:, None] / weights.sum() * prior).ravel()
    spread = np.sqrt(mass @ np.square(evidence).reshape(len(mass), -1))
    if spread.max() < 1e-9:
        return np.zeros(len(spread))
    spread = np.where(spread > 1e-9, spread, np.inf)
    doubt = 1 / (len(codes) + 2)
    targets = doubt * prior
    targets[np.arange(len(codes)), codes] += 1 - doubt
    # The paths agree closely, so a small penalty on unequal factors steadies them.
    tie = 0.6 * (np.eye(len(spread)) - 1 / len(spread)) + 1e-6 * np.eye(len(spread))
    return _newton(evidence / spread, log_prior, targets, weights / weights.mean(), tie) / spread


@njit(cache=True, nogil=True, error_model="numpy")
def _newton(
    evidence: np.ndarray,
    log_prior: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
) -> np.ndarray:
    """Newton steps from zero within the non-negative orthant, halved if the loss rises."""
    n_rows, n_classes = targets.shape
    mix, best, slope, mean = np.zeros(3), np.zeros(3), np.zeros(3), np.zeros(3)
    curvature, logits, odds = np.zeros((3, 3)), np.zeros(n_classes), np.zeros(n_classes)
    least = np.inf
    for _ in range(40):
        loss = 0.0
        for a in range(3):
            slope[a] = 0.0
            for b in range(3):
                curvature[a, b] = penalty[a, b]
                slope[a] += penalty[a, b] * mix[b]
            loss += 0.5 * mix[a] * slope[a]
        for i in range(n_rows):
            top, total = -np.inf, 0.0
            for k in range(n_classes):
                logits[k] = log_prior[i, k]
                for a in range(3):
                    logits[k] += mix[a] * evidence[i, k, a]
                top = max(top, logits[k])
            for k in range(n_classes):
                odds[k] = np.exp(logits[k] - top)
                total += odds[k]
                loss -= weights[i] * targets[i, k] * logits[k]
            loss += weights[i] * (top + np.log(total))
            for a in range(3):
                mean[a] = 0.0
                for k in range(n_classes):
                    mean[a] += odds[k] * evidence[i, k, a] / total
                    slope[a] -= weights[i] * targets[i, k] * evidence[i, k, a]
                slope[a] += weights[i] * mean[a]
                for b in range(a + 1):
                    moment = 0.0
                    for k in range(n_classes):
                        moment += odds[k] * evidence[i, k, a] * evidence[i, k, b]
                    curvature[a, b] += weights[i] * (moment / total - mean[a] * mean[b])
                    curvature[b, a] = curvature[a, b]
        if loss > least:
            for a in range(3):
                mix[a] = (mix[a] + best[a]) / 2
            continue
        for a in range(3):
            best[a] = mix[a]
        if least - loss < 1e-2:
            break
        least = loss
        # Coordinate descent finds the least of the quadratic model within the bounds.
        for _ in range(500):
            for a in range(3):
                pull = slope[a]
                for b in range(3):
                    pull += curvature[a, b] * (mix[b] - best[b])
                mix[a] = max(mix[a] - pull / curvature[a, a], 0.0)
    return best
