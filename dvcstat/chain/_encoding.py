"""How variables enter the chain: standardised, with long tails drawn in."""

from dataclasses import dataclass

import numpy as np

from dvcstat._codec import saveable
from dvcstat._scaling import Scaling, fit_scaling


@saveable
@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns some columns of the table into network inputs.

    Attributes
    ----------
    columns : int array
        Positions in the training table.
    rooted : bool array
        Which of them enter as square roots.
    scaling : Scaling
    limit : float
        Standard scores are squeezed smoothly into (-limit, limit); infinite for no squeeze.
    """

    columns: np.ndarray
    rooted: np.ndarray
    scaling: Scaling
    limit: float

    def apply(self, values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """Inputs (n, width) from the float64 values (n, len(columns))."""
        scores = self.scaling.apply(_roots(values, self.rooted))
        scores = scores.clip(-1e6, 1e6, out=scores).astype(dtype, copy=False)
        divisor = np.square(scores / self.limit)
        divisor += 1
        scores /= np.sqrt(divisor, out=divisor)
        return scores

    def select(self, chosen: np.ndarray) -> "Encoding":
        """The encoding of some of the columns, given by increasing position in ``columns``."""
        return Encoding(
            self.columns[chosen], self.rooted[chosen], self.scaling.select(chosen), self.limit
        )


def fit_encoding(
    columns: np.ndarray, values: np.ndarray, n_levels: np.ndarray, weights: np.ndarray, tame: bool
) -> Encoding:
    """Learn from the training ``values`` of ``columns``. Without ``tame``, only standardise."""
    rooted = np.zeros(len(columns), dtype=bool)
    if tame:
        # Counts and intensities: never negative, with a skewness above 1.
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        candidates = np.flatnonzero((lowest >= 0) & (highest > lowest) & (n_levels == 0))
        shares = (values[:, candidates] / highest[candidates]).astype(np.float32)
        absent = np.isnan(shares)
        counts = len(shares) - absent.sum(axis=0) if absent.any() else len(shares)
        shares[absent] = 0
        shares -= shares.sum(axis=0) / counts
        shares[absent] = 0
        squares = shares * shares
        skewed = (
            np.einsum("ij,ij->j", squares, shares) / counts > (squares.sum(axis=0) / counts) ** 1.5
        )
        rooted[candidates[skewed]] = True
    scaling = fit_scaling(_roots(values, rooted), n_levels, weights)
    return Encoding(columns, rooted, scaling, 3.0 if tame else np.inf)


def _roots(values: np.ndarray, rooted: np.ndarray) -> np.ndarray:
    if not rooted.any():
        return values
    return np.where(rooted, np.sqrt(np.maximum(values, 0.0)), values)
