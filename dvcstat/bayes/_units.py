"""The units in which a recipe measures its variables, and the choice among them.

Standardising suits columns of different kinds. In a spectrum or a table of counts it lifts the
faint, noisy columns to the level of the informative ones, so the data decide.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input import Table
from dvcstat._scaling import Scaling, fit_scaling
from dvcstat.bayes._stand_ins import Trial, near_best
from dvcstat.screening._axes import gram_matrix
from dvcstat.screening._encoding import Encoding, fit_encoding

_LARGEST = 1e50  # an absurd value is cut to this, so that its square can be summed
# Unless a typical column's deviation is this share of its mean, a root is nearly a straight line.
_LEAST_VARIATION = 0.2
# A network's inputs differ from the typical one by at most this factor, lest a column in large
# units hide the others.
_MAX_RATIO = 5.0


@dataclass(frozen=True)
class Units:
    """Whether to take square roots, to standardise each column, and to give each row length 1."""

    rooted: bool
    standardised: bool
    by_row: bool

    def __str__(self) -> str:
        steps = ["square roots"] * self.rooted
        steps += ["standardised" if self.standardised else "common scale"]
        return ", ".join(steps + ["unit rows"] * self.by_row)

    def fit_conversion(self, table: Table) -> "Conversion":
        """Learn the conversion of a whole table, which keeps a sparse one sparse."""
        encoding = _fit_encoding(table, self.rooted)
        if not self.standardised:
            # An encoding's root keeps the column's range; this leaves the plain root.
            common = encoding.unit ** (1 - encoding.power)
            encoding = replace(encoding, scale=np.where(np.isinf(encoding.scale), np.inf, common))
        return Conversion(encoding, self.by_row)

    def fit_scaling(self, table: Table) -> Scaling:
        """Learn the scaling of a few columns for a network. Rows keep their lengths."""
        values, n_levels = table.dense(), table.schema.n_levels
        if self.rooted:
            values[:, n_levels == 0] **= 0.5
        scaling = fit_scaling(values, n_levels)
        numbers = np.isfinite(scaling.scale) & (scaling.level < 0)
        scale = scaling.scale.copy()
        if numbers.any() and not self.standardised:
            sizes = (scale[numbers] / np.median(scale[numbers])).clip(1 / _MAX_RATIO, _MAX_RATIO)
            scale[numbers] *= np.sqrt(np.mean(sizes**2)) / sizes
        return replace(scaling, rooted=numbers & self.rooted, scale=scale)


@saveable
@dataclass(frozen=True, eq=False)
class Conversion:
    """From a table to a matrix in some ``Units``, with the columns of its ``encoding``."""

    encoding: Encoding
    by_row: bool

    def apply(self, table: Table) -> Any:
        with np.errstate(over="ignore"):
            matrix = self.encoding.apply(table)[0]
        entries = matrix.data if sparse.issparse(matrix) else matrix
        entries.clip(-_LARGEST, _LARGEST, out=entries)
        if self.by_row:
            lengths = np.sqrt((matrix * matrix).sum(axis=1))
            lengths[lengths == 0] = 1
            entries /= lengths[matrix.indices] if sparse.issparse(matrix) else lengths[:, None]
        return matrix


def choose_units(table: Table, trial: Trial) -> Units:
    """Choose by the stand-in's loss on all columns: after screening, the loss would be biased."""
    roots = (False, True) if _may_take_roots(table) else (False,)
    # A row's length means something only where its columns share their units.
    scales = [(True, False), (False, False), (False, True)]
    candidates = [Units(rooted, *flags) for rooted, flags in product(roots, scales)]
    sample = table.take(trial.rows)

    def losses(units: Units) -> np.ndarray:
        matrix = units.fit_conversion(sample).apply(sample)
        if not sparse.issparse(matrix):
            matrix -= matrix.mean(axis=0)
        return trial.kernel_losses(gram_matrix(matrix))

    return candidates[near_best(np.array([losses(units) for units in candidates]), 0)[0]]


def _fit_encoding(table: Table, rooted: bool) -> Encoding:
    return fit_encoding(table, powers=(0.5 if rooted else 1.0,), scale=True, min_nonzero=2)


def _may_take_roots(table: Table) -> bool:
    if (table.values < 0).sum():
        return False
    encoding = _fit_encoding(table, False)
    numbers = slice((table.schema.n_levels == 0).sum())
    mean, deviation = encoding.mean[numbers], encoding.scale[numbers]
    is_wide = (deviation > _LEAST_VARIATION * mean)[np.isfinite(deviation)]
    return bool(2 * is_wide.sum() > len(is_wide))
