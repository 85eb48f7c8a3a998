"""Each variable's standardised mean difference between a class and the rest.

For class k the effect is the coefficient of its indicator in a weighted regression of the
variable on that indicator and the covariates, over the residual standard deviation. With no
covariates this is Cohen's d.
"""

import numpy as np

from dvcstat._input import Table
from dvcstat._scaling import fit_scaling

_CELLS_AT_ONCE = 2**17
_TOLERANCE = 1e-9


def class_effects(
    table: Table, codes: np.ndarray, n_classes: int, weights: np.ndarray, always: np.ndarray
) -> np.ndarray:
    """Effects (p, K) in float32, each from the rows where its variable was measured.

    The covariates' own effects are not adjusted. An effect is NaN for a constant, an unordered
    factor of three or more levels, or a variable or class that the covariates determine. It is
    infinite if the class leaves the variable no variance.
    """
    kept = np.flatnonzero(weights)
    if len(kept) < len(weights):
        table, codes, weights = table.take(kept), codes[kept], weights[kept]
    weights, indicators = weights / weights.mean(), np.eye(n_classes)[codes]
    effects = _effects(table, _basis(table, always, weights), indicators, weights)
    if len(always):
        intercept = np.ones((len(table), 1))
        effects[always] = _effects(table.select(always), intercept, indicators, weights)
    schema = table.schema
    effects[np.setdiff1d(np.flatnonzero(schema.n_levels > 2), schema.ordered).astype(int)] = np.nan
    return effects.astype(np.float32)


def _basis(table: Table, always: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An intercept and well-conditioned columns that span the covariates."""
    intercept = np.ones((len(table), 1))
    if not len(always):
        return intercept
    values = table.dense(always)
    scores = fit_scaling(values, table.schema.n_levels[always], weights).apply(values)
    directions, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    return np.hstack([intercept, directions[:, sizes > 1e-7] * np.sqrt(len(table))])


def _effects(
    table: Table, basis: np.ndarray, indicators: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    design = np.hstack([basis, indicators])
    weighted = design * weights[:, None]
    with np.errstate(all="ignore"):
        sums, squares = _moments(table, weighted, weights)
        effects = _standardised((basis.T @ weighted)[None], weighted.sum(axis=0), sums, squares)
    # Columns with gaps, or whose squares are out of range, each need their own sums.
    awkward = np.flatnonzero(~(squares < 1e200) | ((squares < 1e-200) & sums.any(axis=1)))
    if len(awkward):
        pairs = (basis[:, :, None] * weighted[:, None, :]).reshape(len(table), -1)
        width = max(4 * _CELLS_AT_ONCE // max(pairs.shape), 16)
        for part in np.split(awkward, range(width, len(awkward), width)):
            effects[part] = _incomplete(table.dense(part), weighted, pairs, weights)
    return effects


def _moments(
    table: Table, weighted: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's products with the design (p, m), and its weighted sum of squares (p,)."""
    values = table.values
    if table.is_sparse:
        return values.T @ weighted, values.power(2).T @ weights
    sums, squares = np.empty((table.shape[1], weighted.shape[1])), np.empty(table.shape[1])
    width = max(_CELLS_AT_ONCE // len(table), 16)
    for start in range(0, table.shape[1], width):
        part = slice(start, start + width)
        shifted = np.subtract(values[:, part], values[0, part], dtype=np.float64)
        sums[part] = shifted.T @ weighted
        squares[part] = weights @ np.square(shifted, out=shifted)
    return sums, squares


def _incomplete(
    values: np.ndarray, weighted: np.ndarray, pairs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Effects of (n, c) values with gaps. ``pairs`` holds the products of basis and design."""
    present = ~np.isnan(values)
    values = np.where(present, values - np.fmin.reduce(values, axis=0), 0.0)
    values /= np.maximum(values.max(axis=0), np.finfo(float).tiny)
    gram = (present.T @ pairs).reshape(values.shape[1], -1, weighted.shape[1])
    squares, counts = weights @ np.square(values), present.sum(axis=0)
    with np.errstate(all="ignore"):
        # Weights are scaled to a mean of 1 over each column's own rows.
        scale = (counts / np.maximum(gram[:, 0, 0], 1e-300))[:, None]
        sums = values.T @ weighted * scale
        return _standardised(
            gram * scale[..., None], gram[:, 0] * scale, sums, squares * scale.T[0]
        )


def _standardised(
    gram: np.ndarray, totals: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    """Effects (c, K) from weighted sums over a design of q basis columns and K indicators.

    ``gram`` (c or 1, q, q + K) is the basis against the design, ``totals`` the design's sums,
    ``sums`` (c, q + K) the variables against the design, and ``squares`` their own (c,).
    """
    q = gram.shape[1]
    count = totals[..., :1]
    # A trace of ridge serves covariates that are collinear on the rows where a variable is known.
    ridge = 1e-12 * np.eye(q) * (count[..., None] + 1)
    whiten = np.linalg.inv(np.linalg.cholesky(gram[..., :q] + ridge))
    whitened = whiten @ gram
    rank = np.round((whitened[..., :q] * whiten).sum(axis=(1, 2)))[:, None]
    known = _times(sums[:, :q], whiten.mT)
    class_squares = totals[..., q:] - np.square(whitened[..., q:]).sum(axis=1)
    products = sums[:, q:] - _times(known, whitened[..., q:])
    variation = (squares - np.einsum("cq,cq->c", known, known))[:, None]
    difference = products / class_squares
    residual, noise = variation - difference * products, _TOLERANCE * squares[:, None]
    freedom = np.round(count) - rank - 1
    effects = difference / np.sqrt(np.where(residual > noise, residual, 0.0) / freedom)
    defined = (variation > noise) & (class_squares > _TOLERANCE * count) & (freedom > 0)
    return np.where(defined, effects, np.nan)


def _times(rows: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each row times its own matrix, or times the only one."""
    return rows @ matrices[0] if len(matrices) == 1 else (rows[:, None] @ matrices)[:, 0]
