"""Turn a table into the numbers that are rotated: transformed, filled in, centred and scaled.

Zeros stay zeros throughout, so one code path serves dense and sparse matrices.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input import Labels, Table
from dvcstat._scaling import Scaling, fit_scaling
from dvcstat.screening._sorting import column_chunks

# Unscaled values are squared and summed, which must not overflow.
_LARGEST = 1e100


@saveable
@dataclass(frozen=True, eq=False)
class Encoding:
    """Outputs are the numeric columns in their order, and then the factors' indicators.

    Attributes
    ----------
    indicators : Scaling or None
        Of the factors.
    power, unit : float arrays, one entry per output
        A value x becomes ``sign(x) * unit * abs(x / unit) ** power``.
    mean, centre, scale : float arrays
        Of the transformed values. ``mean`` replaces a missing value. An infinite scale drops it.
    """

    indicators: Scaling | None
    power: np.ndarray
    unit: np.ndarray
    mean: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def apply(self, table: Table) -> tuple[Any, np.ndarray]:
        """A matrix, and a row that is still to be subtracted from it, since it is sparse."""
        matrix = _numbers(table, self.indicators).values
        if (self.power != 1).any():
            matrix = _transformed(matrix, self.unit, self.power)
            entries = _entries(matrix)
            entries *= _per_entry(matrix, self.unit)
        else:
            matrix = matrix.astype(np.float64)
            entries = _entries(matrix)
        if (absent := np.isnan(entries)).any():
            np.copyto(entries, _per_entry(matrix, self.mean), where=absent)
        # Centring a column with no zeros now keeps a large mean from swamping its variation.
        shift = np.where(_n_unstored(matrix) == 0, self.centre, 0.0)
        entries -= _per_entry(matrix, shift)
        entries /= _per_entry(matrix, self.scale)
        return matrix, (self.centre - shift) / self.scale

    def sources(self, n_levels: np.ndarray) -> np.ndarray:
        """The input column that each output reads, given each column's level count."""
        factors = np.flatnonzero(n_levels)[self.indicators.source] if self.indicators else []
        return np.concatenate([np.flatnonzero(n_levels == 0), factors]).astype(np.intp)


def fit_encoding(
    table: Table,
    labels: Labels | None = None,
    powers: tuple[float, ...] = (1.0,),
    *,
    center: bool = False,
    scale: bool = False,
    min_nonzero: int = 0,
) -> Encoding:
    """Learn an Encoding from all rows. ``labels``, of the first rows, chooses among ``powers``."""
    factors = np.flatnonzero(table.schema.n_levels)
    indicators = None
    if factors.size:
        indicators = fit_scaling(table.dense(factors), table.schema.n_levels[factors])
    numbers = _numbers(table, indicators)
    width = numbers.shape[1]
    power, unit, mean, deviation, n_nonzero = np.ones((5, width))
    for columns in column_chunks(numbers, np.arange(width), 2**16):
        part = numbers.values[:, columns[0] : columns[-1] + 1].astype(np.float64)
        sizes = _like(part, np.fmax(np.abs(_entries(part)), 0.0))
        largest = sizes.max(axis=0)
        largest = largest.toarray() if table.is_sparse else largest
        unit[columns] = np.where(largest > 0, largest, 1.0)
        n_nonzero[columns] = (sizes > 0).sum(axis=0)
        chosen = np.full(len(columns), powers[0])
        if labels is not None and len(powers) > 1:
            chosen = _best_powers(part[: len(labels)], unit[columns], powers, labels)
        power[columns] = np.where(columns < table.shape[1] - len(factors), chosen, 1.0)
        transformed = _transformed(part, unit[columns], power[columns])
        mean[columns], squares, _ = _moments(transformed, np.ones((len(table), 1)))
        deviation[columns] = np.sqrt(squares / len(table))
    if not scale and unit.max() > _LARGEST:
        name = table.schema.names[table.schema.n_levels == 0][unit.argmax()]
        raise ValueError(
            f"Column {name!r} reaches {unit.max():.3g}; without scaling the limit is {_LARGEST:g}. "
            "Rescale it, or mark such values as missing if they are codes."
        )
    divisor = np.where(deviation > 1e-13, deviation * unit, np.inf) if scale else np.ones(width)
    is_rare = (n_nonzero < min_nonzero) | (center & (deviation <= 1e-13))
    mean *= unit
    return Encoding(
        indicators, power, unit, mean, mean * center, np.where(is_rare, np.inf, divisor)
    )


def _numbers(table: Table, indicators: Scaling | None) -> Table:
    if indicators is None:
        return table
    is_factor = table.schema.n_levels > 0
    parts = [table.values[:, ~is_factor], indicators.apply(table.dense(is_factor))]
    matrix = sparse.hstack(parts, format="csc") if table.is_sparse else np.hstack(parts)
    return Table(matrix, table.schema.unnamed(matrix.shape[1]))


def _best_powers(
    matrix: Any, unit: np.ndarray, powers: tuple[float, ...], labels: Labels
) -> np.ndarray:
    """The power with the largest correlation ratio; of equally good ones, the nearest to 1."""
    members = np.eye(len(labels.classes))[labels.codes]
    chosen, best = np.ones(len(unit)), np.full(len(unit), -1.0)
    for power in sorted(powers, key=lambda power: abs(np.log(power))):
        _, squares, between = _moments(_transformed(matrix, unit, np.array([power])), members)
        ratio = between / np.where(squares > 1e-26 * len(members), squares, np.inf)
        better = ratio > best + 1e-9
        chosen[better], best[better] = power, ratio[better]
    return chosen


def _transformed(matrix: Any, unit: np.ndarray, power: np.ndarray) -> Any:
    """Signed powers of ``matrix / unit``, which cannot overflow on training rows."""
    entries = _entries(matrix) / _per_entry(matrix, unit)
    if (power != 1).any():
        sizes = np.abs(entries)
        # NumPy has quick paths for a scalar exponent, and a slow one for the power of 0.
        if (power == power[0]).all() and power[0] in (0.25, 0.5, 2):
            sizes = np.sqrt(np.sqrt(sizes)) if power[0] == 0.25 else sizes ** float(power[0])
        else:
            is_zero = sizes == 0
            sizes += is_zero
            sizes **= _per_entry(matrix, np.broadcast_to(power, unit.shape))
            sizes -= is_zero
        np.copysign(sizes, entries, out=entries)
    return _like(matrix, entries)


def _moments(matrix: Any, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means, and sums of squares in all and between classes, of the present values.

    ``members`` holds the (n, n_classes) indicators. The matrix is overwritten.
    """
    entries, ones = _entries(matrix), np.ones(len(members))
    counts = members.sum(axis=0)[None]
    if (absent := np.isnan(entries)).any():
        counts = counts - _like(matrix, absent.astype(np.float64)).T @ members
        entries[absent] = 0.0
    mean = ones @ matrix / np.maximum(counts.sum(axis=1), 1)
    class_means = matrix.T @ members / np.maximum(counts, 1)
    between = (counts * (class_means - mean[:, None]) ** 2).sum(axis=1)
    entries -= _per_entry(matrix, mean)
    entries[absent] = 0.0
    entries *= entries
    return mean, ones @ matrix + _n_unstored(matrix) * mean**2, between


def _entries(matrix: Any) -> np.ndarray:
    return matrix.data if sparse.issparse(matrix) else matrix


def _per_entry(matrix: Any, per_column: np.ndarray) -> np.ndarray:
    return np.repeat(per_column, np.diff(matrix.indptr)) if sparse.issparse(matrix) else per_column


def _n_unstored(matrix: Any) -> Any:
    return matrix.shape[0] - np.diff(matrix.indptr) if sparse.issparse(matrix) else 0


def _like(matrix: Any, entries: np.ndarray) -> Any:
    if sparse.issparse(matrix):
        return sparse.csc_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
    return entries
