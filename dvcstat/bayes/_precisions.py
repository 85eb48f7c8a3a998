"""Updates of the two-level Gamma prior that the network and the diffusion tree share.

``G(shape, mean)`` is the Gamma law with shape ``shape / 2`` and the given mean. The prior is
``top ~ G(top_shape, top_mean)``, ``precision_i ~ G(shape, top)``, ``z_ij ~ N(0, 1 / precision_i)``.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def draw_precisions(
    squares: np.ndarray, count: float, shape: float, mean: ArrayLike, rng: np.random.Generator
) -> np.ndarray:
    """Draw each precision given the sum of ``squares`` of the ``count`` values that it governs."""
    rate = (shape / np.asarray(mean) + squares) / 2
    return rng.standard_gamma((shape + count) / 2, size=rate.shape) / rate


def draw_top_precision(
    top: float,
    precisions: np.ndarray,
    shape: float,
    top_shape: float,
    top_mean: float,
    rng: np.random.Generator,
) -> float:
    """Update the common mean of ``precisions``.

    Its conditional law is generalised inverse Gaussian. That is log-concave in ``log(top)``, where
    a slice step is nearly an independent draw and far cheaper than SciPy's exact one.
    """
    power = (top_shape - precisions.size * shape) / 2
    rate = top_shape / top_mean / 2
    inverse_rate = shape * float(precisions.sum()) / 2

    def log_density(log_top: float) -> float:
        return power * log_top - rate * math.exp(log_top) - inverse_rate * math.exp(-log_top)

    width = 4 / math.sqrt(top_shape + precisions.size * shape)
    return math.exp(slice_step(log_density, math.log(top), width, rng))


def slice_step(
    log_density: Callable[[float], float], start: float, width: float, rng: np.random.Generator
) -> float:
    """Take one slice-sampling step, by stepping out and shrinking."""
    level = log_density(start) - rng.standard_exponential()
    if not math.isfinite(level):
        raise FloatingPointError(f"The sampler reached a state whose log density is {level}.")
    low = start - width * rng.random()
    high = low + width
    while log_density(low) > level:
        low -= width
    while log_density(high) > level:
        high += width
    while True:
        point = low + (high - low) * rng.random()
        if log_density(point) >= level:
            return point
        low, high = (point, high) if point < start else (low, point)
