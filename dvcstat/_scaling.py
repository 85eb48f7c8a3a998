"""Turn predictors into standardised numbers, with everything learnt from training rows."""

from dataclasses import dataclass

import numpy as np

from dvcstat._codec import saveable


@saveable
@dataclass(frozen=True, eq=False)
class Scaling:
    """One entry per output column: a numeric variable, or one level of a factor.

    Attributes
    ----------
    source : int array
        The input column that it reads; never decreasing.
    level : int array
        The level code that it indicates, or -1 for a number.
    centre, scale : float arrays
        The training mean and standard deviation. A constant column has infinite scale.
    """

    source: np.ndarray
    level: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Standardise (n, p) values to (n, len(source)). A missing value becomes the mean, 0."""
        scores = (_expand(values, self.source, self.level) - self.centre) / self.scale
        scores[np.isnan(scores)] = 0.0
        return scores

    def select(self, chosen: np.ndarray) -> "Scaling":
        """The scaling of some input columns, given by increasing position."""
        source = np.searchsorted(chosen, self.source)
        kept = np.append(chosen, -1)[source] == self.source
        return Scaling(source[kept], self.level[kept], self.centre[kept], self.scale[kept])


def fit_scaling(
    values: np.ndarray, n_levels: np.ndarray, weights: np.ndarray | None = None
) -> Scaling:
    """Learn a Scaling from (n, p) float64 training values and each column's level count.

    Indicators follow the order in which levels first appear, so that renaming or
    reordering levels changes no fit. They are centred but not stretched, which would
    give a rare level great leverage: each is divided by 1/2, a balanced one's deviation.
    """
    source, level = _outputs(values, n_levels)
    columns = _expand(values, source, level)
    weights = np.ones(len(values)) if weights is None else weights
    absent = np.isnan(columns)
    total = np.maximum(weights @ ~absent if absent.any() else weights.sum(), np.finfo(float).tiny)
    # Working in units of the largest value keeps squares of huge or tiny numbers finite.
    columns = np.where(absent, 0.0, columns)
    unit = np.maximum(np.abs(columns).max(axis=0, initial=0.0), np.finfo(float).tiny)
    columns /= unit
    mean = weights @ columns / total
    columns -= mean
    columns[absent] = 0.0
    deviation = np.sqrt(weights @ np.square(columns, out=columns) / total)
    scale = np.where(level < 0, deviation * unit, 0.5)
    return Scaling(source, level, mean * unit, np.where(deviation > 1e-13, scale, np.inf))


def _outputs(values: np.ndarray, n_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen = {}
    for column in np.flatnonzero(n_levels):
        codes = values[:, column]
        levels = list(dict.fromkeys(codes[~np.isnan(codes)].tolist())) or [0]
        # Of two levels, the second indicator would only mirror the first.
        seen[column] = levels[:1] if len(levels) == 2 else levels
    widths = np.ones(values.shape[1], dtype=np.intp)
    widths[list(seen)] = [len(levels) for levels in seen.values()]
    source = np.repeat(np.arange(values.shape[1]), widths)
    level = np.full(len(source), -1)
    level[n_levels[source] > 0] = [code for levels in seen.values() for code in levels]
    return source, level


def _expand(values: np.ndarray, source: np.ndarray, level: np.ndarray) -> np.ndarray:
    indicators = np.flatnonzero(level >= 0)
    if not len(indicators):
        return values
    columns = values[:, source]
    codes = columns[:, indicators]
    columns[:, indicators] = np.where(np.isnan(codes), np.nan, codes == level[indicators])
    return columns
