"""Confidence intervals for cross-validated figures, with subjects as the independent units."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dvcstat._losses import standard_error

# Each subject is tested once but also trains the other folds, which correlates the losses.
# That multiplies the usual variance by 1 for a stable procedure, and by about 2 for one that
# fits noise. No unbiased estimate of the factor exists (Bengio and Grandvalet, 2004).
VARIANCE_FACTOR = 1.5
_PSEUDO_SUBJECT = 0.5


class Estimate(NamedTuple):
    """A figure, and for each held-out case its part in the figure's error and its weight."""

    value: float
    deviations: np.ndarray
    shares: np.ndarray

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired difference from another model's figure on the same cases."""
        return Estimate(self.value - other.value, self.deviations - other.deviations, self.shares)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> Estimate:
    shares = weights / weights.sum()
    mean = float(np.clip(values @ shares, values.min(), values.max()))
    return Estimate(mean, (values - mean) * shares, shares)


def average(estimates: list[Estimate]) -> Estimate:
    value, deviations, shares = (np.mean(parts, axis=0) for parts in zip(*estimates, strict=True))
    return Estimate(float(value), deviations, shares)


def effective_subjects(shares: np.ndarray, subjects: np.ndarray) -> float:
    """Kish's count of equally weighted subjects, for case weights that sum to 1."""
    return 1 / np.square(np.bincount(subjects, shares)).sum()


def bounded_interval(
    estimate: Estimate,
    subjects: np.ndarray,
    level: float,
    factor: float = VARIANCE_FACTOR,
    low: float = 0.0,
) -> tuple[float, float]:
    """An interval for a mean of values from ``low`` to 1, with its variance times ``factor``.

    Each end is a quantile of the Bayesian bootstrap over subjects, by its beta approximation,
    after adding part of a subject at that extreme. So the interval stays in range, and keeps a
    width when no error was seen. With a whole added subject and values of 0 or 1, it would be
    Clopper and Pearson's.
    """
    span, count = 1 - low, effective_subjects(estimate.shares, subjects)
    mean = np.clip((estimate.value - low) / span, 0.0, 1.0)
    error = standard_error(estimate.deviations, subjects) / span
    spread = min(error**2 * (count - 1), mean * (1 - mean))
    count /= factor
    tail = (1 - level) / 2
    # Over a wider range, less of a subject adds the same variance.
    added = _PSEUDO_SUBJECT / span**2
    lower = _lower_end(mean, spread, count, added, tail)
    upper = 1 - _lower_end(1 - mean, spread, count, added, tail)
    return low + span * lower, low + span * upper


def _lower_end(mean: float, spread: float, count: float, added: float, tail: float) -> float:
    if mean < 1e-12:
        return 0.0
    kept = count / (count + added)
    centre = kept * mean
    variance = kept * (spread + (1 - kept) * mean**2) / (count + added + 1)
    size = centre * (1 - centre) / variance - 1
    return min(float(special.betaincinv(centre * size, (1 - centre) * size, tail)), mean)
