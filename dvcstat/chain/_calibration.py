"""Weigh the network against the skip path, so that held-out probabilities are calibrated."""

import numpy as np
from numba import njit

from dvcstat.chain._settings import T


def fit_mix(
    evidence: np.ndarray, log_prior: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The two non-negative factors on held-out evidence (n, K, 2) that minimise log loss.

    ``log_prior`` is (n, K). As in Platt's scaling, a little of each label is spread over
    the other classes, so that a perfect separation still has a finite answer.
    """
    prior = np.exp(log_prior)
    evidence = evidence - np.einsum("nk,nkp->np", prior, evidence)[:, None]
    spread = np.sqrt(np.einsum("n,nk,nkp->p", weights / weights.sum(), prior, evidence**2))
    spread = np.where(spread > 1e-9, spread, np.inf)
    doubt = T.get("doubt", 1) / (len(codes) + 2)
    targets = doubt * prior
    targets[np.arange(len(codes)), codes] += 1 - doubt
    mix = _newton(
        evidence / spread, log_prior, targets, weights / weights.mean(), T.get("tie", 0.3)
    )
    return mix / spread


@njit(cache=True, nogil=True, error_model="numpy")
def _newton(
    evidence: np.ndarray,
    log_prior: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    tie: float,
) -> np.ndarray:
    """Projected Newton steps from zero. ``tie`` penalises the difference of the two factors."""
    n_rows, n_classes = targets.shape
    a = b = old_a = old_b = 0.0
    least = np.inf
    odds = np.empty(n_classes)
    for _ in range(40):
        loss = 0.5 * tie * (a - b) ** 2
        slope_a, slope_b = tie * (a - b), tie * (b - a)
        aa, ab, bb = tie + 1e-6, -tie, tie + 1e-6
        for i in range(n_rows):
            top = -np.inf
            for k in range(n_classes):
                odds[k] = log_prior[i, k] + a * evidence[i, k, 0] + b * evidence[i, k, 1]
                top = max(top, odds[k])
            total = u = v = uu = uv = vv = seen_u = seen_v = seen = 0.0
            for k in range(n_classes):
                p, x, y = np.exp(odds[k] - top), evidence[i, k, 0], evidence[i, k, 1]
                total, u, v = total + p, u + p * x, v + p * y
                uu, uv, vv = uu + p * x * x, uv + p * x * y, vv + p * y * y
                share = targets[i, k]
                seen, seen_u, seen_v = (
                    seen + share * odds[k],
                    seen_u + share * x,
                    seen_v + share * y,
                )
            u, v, w = u / total, v / total, weights[i]
            loss += w * (top + np.log(total) - seen)
            slope_a, slope_b = slope_a + w * (u - seen_u), slope_b + w * (v - seen_v)
            aa += w * (uu / total - u * u)
            ab += w * (uv / total - u * v)
            bb += w * (vv / total - v * v)
        if loss > least:
            a, b = (a + old_a) / 2, (b + old_b) / 2
            continue
        settled = least - loss < 1e-3
        least, old_a, old_b = loss, a, b
        if settled:
            break
        determinant = aa * bb - ab * ab
        new_a = a - (bb * slope_a - ab * slope_b) / determinant
        new_b = b - (aa * slope_b - ab * slope_a) / determinant
        if min(new_a, new_b) < 0:
            # The quadratic model is then least on one of the two axes.
            pull_a, pull_b = aa * a + ab * b - slope_a, ab * a + bb * b - slope_b
            new_a, new_b = max(pull_a, 0.0) / aa, max(pull_b, 0.0) / bb
            new_a, new_b = (new_a, 0.0) if new_a * pull_a > new_b * pull_b else (0.0, new_b)
        a, b = new_a, new_b
    return np.array([old_a, old_b])
