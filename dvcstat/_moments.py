"""The loops behind ``_scaling``, fused because every lane runs them over thousands of columns."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def column_moments(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted statistics (6, p) of (n, p) values, over those that are not NaN.

    Rows: the least value, the skewness, the mean and standard deviation, and the mean and
    standard deviation of the square root. A deviation is 0 if its column is constant.
    """
    n_rows, width = values.shape
    lowest, highest = np.full(width, np.inf), np.full(width, -np.inf)
    for i in range(n_rows):
        if weights[i] > 0:
            for j in range(width):
                x = values[i, j]
                lowest[j] = x if x < lowest[j] else lowest[j]
                highest[j] = x if x > highest[j] else highest[j]
    # Working in units of the largest value keeps powers of huge or tiny numbers finite.
    shrink = np.empty(width)
    for j in range(width):
        shrink[j] = 1 / max(abs(lowest[j]), abs(highest[j]), 1e-300)
    total, mean, root = np.full(width, 1e-300), np.zeros(width), np.zeros(width)
    for i in range(n_rows):
        for j in range(width):
            x = values[i, j] * shrink[j]
            weight, x = (weights[i], x) if x == x else (0.0, 0.0)
            total[j] += weight
            mean[j] += weight * x
            root[j] += weight * np.sqrt(abs(x))
    for j in range(width):
        mean[j] /= total[j]
        root[j] /= total[j]
    second, third = np.zeros(width), np.zeros(width)
    for i in range(n_rows):
        for j in range(width):
            x = values[i, j] * shrink[j] - mean[j]
            x = x if x == x else 0.0
            second[j] += weights[i] * x * x
            third[j] += weights[i] * x * x * x
    result = np.zeros((6, width))
    for j in range(width):
        if lowest[j] <= highest[j]:
            variance = second[j] / total[j]
            result[0, j], result[2, j] = lowest[j], mean[j] / shrink[j]
            if variance > 1e-26:
                result[1, j] = third[j] / total[j] / (variance * np.sqrt(variance))
                result[3, j] = np.sqrt(variance) / shrink[j]
                result[4, j] = root[j] / np.sqrt(shrink[j])
                result[5, j] = np.sqrt(max(mean[j] - root[j] ** 2, 0.0) / shrink[j])
    return result


@njit(cache=True, nogil=True, error_model="numpy")
def fill_scores(
    values: np.ndarray,
    rooted: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    limit: float,
    scores: np.ndarray,
) -> None:
    """Write standard scores, squeezed smoothly into (-limit, limit), with 0 for NaN."""
    squeeze = 1 / limit**2
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            x = values[i, j]
            x = np.sqrt(0.0 if x < 0 else x) if rooted[j] else x
            z = (x - centre[j]) / scale[j]
            z = z if z == z else 0.0
            z = 1e12 if z > 1e12 else -1e12 if z < -1e12 else z
            scores[i, j] = z / np.sqrt(1 + z * z * squeeze)
