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
    rooted : bool array
        Whether the square root is taken first.
    centre, scale : float arrays
        The training mean and standard deviation. A constant column has infinite scale.
    limit : float
        Scores are squeezed smoothly into (-limit, limit); infinite for no squeeze.
    """

    source: np.ndarray
    level: np.ndarray
    rooted: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    limit: float

    def apply(self, values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """Standardise (n, p) values to (n, len(source)). A missing value becomes the mean, 0."""
        from dvcstat._moments import fill_scores

        columns = _expand(values, self.source, self.level)
        scores: np.ndarray = np.empty(columns.shape, dtype)
        fill_scores(columns, self.rooted, self.centre, self.scale, self.limit, scores)
        return scores

    def select(self, chosen: np.ndarray) -> "Scaling":
        """The scaling of some input columns, given by increasing position."""
        first, last = self.source.searchsorted(chosen), self.source.searchsorted(chosen, "right")
        source = np.repeat(np.arange(len(chosen)), last - first)
        kept = np.arange(len(source)) + (last - np.cumsum(last - first))[source]
        parts = (self.level, self.rooted, self.centre, self.scale)
        level, rooted, centre, scale = (part[kept] for part in parts)
        return Scaling(source, level, rooted, centre, scale, self.limit)


def fit_scaling(
    values: np.ndarray, n_levels: np.ndarray, weights: np.ndarray | None = None, tame: bool = False
) -> Scaling:
    """Learn a Scaling from (n, p) float64 training values and each column's level count.

    Indicators follow the order in which levels first appear, so that renaming or
    reordering levels changes no fit. They are centred but not stretched, which would
    give a rare level great leverage: each is divided by 1/2, a balanced one's deviation.

    ``tame`` draws long tails in: columns that are never negative and have a skewness above
    1, such as counts and intensities, enter as square roots, and scores stay within 3.
    """
    from dvcstat._moments import column_moments

    source, level = _outputs(values, n_levels)
    weights = np.ones(len(values)) if weights is None else np.array(weights, dtype=np.float64)
    moments = column_moments(_expand(values, source, level), weights)
    lowest, skewness, mean, deviation, root_mean, root_deviation = moments
    # Where the spread is tiny beside the mean, a root would change nothing but lose digits.
    rooted = tame & (level < 0) & (lowest >= 0) & (skewness > 1) & (deviation > 1e-3 * mean)
    scale = np.where(level >= 0, 0.5, np.where(rooted, root_deviation, deviation))
    centre, scale = np.where(rooted, root_mean, mean), np.where(deviation > 0, scale, np.inf)
    return Scaling(source, level, rooted, centre, scale, 3.0 if tame else np.inf)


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
        return np.require(values, np.float64, ["C", "W"])
    columns = np.take(values, source, axis=1).astype(np.float64, copy=False)
    codes = columns[:, indicators]
    columns[:, indicators] = np.where(np.isnan(codes), np.nan, codes == level[indicators])
    return columns
