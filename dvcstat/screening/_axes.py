"""Principal axes from the smaller of the two Gram matrices, in time min(p n^2, n p^2)."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import aslinearoperator, eigsh

from dvcstat._input._limits import refuse_large_copy


def gram_eigenvectors(
    matrix: Any, offset: np.ndarray, n_wanted: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The leading squared singular values of ``matrix - offset``, and their vectors as columns.

    The vectors are the left ones if the matrix is wide, and otherwise the right ones. Values
    below ``tolerance`` times the largest are left out.
    """
    size, ones = min(matrix.shape), np.ones(matrix.shape[0])
    n_wanted = min(n_wanted, size)
    # Either way, the matrix to decompose is short - outer(left, right).
    short, left, right = (matrix, ones, offset) if is_wide(matrix) else (matrix.T, offset, ones)
    if sparse.issparse(short) and size > max(2000, 20 * n_wanted) and short.data.any():
        # The Gram matrix of a large sparse table can be far larger than the table.
        centred = aslinearoperator(short) - aslinearoperator(left[:, None]) @ aslinearoperator(
            right[None]
        )
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(centred @ centred.T, n_wanted, v0=start)
    else:
        refuse_large_copy(size, size)
        gram = gram_matrix(short)
        if offset.any():
            cross = np.outer(short @ right - left * (right @ right) / 2, left)
            gram -= cross + cross.T
        subset = (size - n_wanted, size - 1) if 5 * n_wanted < size else None
        values, vectors = linalg.eigh(
            gram, subset_by_index=subset, driver="evr" if subset else "evd"
        )
    order = np.argsort(-values)[:n_wanted]
    order = order[values[order] > tolerance * max(values.max(), 0.0)]
    return values[order], vectors[:, order]


def is_wide(matrix: Any) -> bool:
    return matrix.shape[0] < matrix.shape[1]


def right_vectors(
    matrix: Any, offset: np.ndarray, values: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """The axes, as rows, that go with the result of ``gram_eigenvectors``."""
    if not is_wide(matrix):
        return np.ascontiguousarray(vectors.T)
    refuse_large_copy(len(values), matrix.shape[1])
    weights = (vectors / np.sqrt(values)).T
    axes = np.ascontiguousarray(weights @ matrix)
    if offset.any():
        axes -= np.outer(weights.sum(axis=1), offset)
    if len(values) and values[-1] < 1e-6 * values[0]:
        # Squaring the matrix has cost the weak axes their orthogonality.
        axes = linalg.solve_triangular(np.linalg.cholesky(axes @ axes.T), axes, lower=True)
    return axes


def orientation(scores: np.ndarray) -> np.ndarray:
    """Signs that make the entry of largest size positive in each column."""
    sizes = np.abs(scores)
    # Taking the first of nearly equal entries keeps rounding from choosing the sign.
    first = (sizes >= (1 - 1e-8) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(scores[first, np.arange(scores.shape[1])] < 0, -1.0, 1.0)


def gram_matrix(matrix: Any) -> np.ndarray:
    """The dot products of the rows of a dense or sparse matrix."""
    if not sparse.issparse(matrix):
        return matrix @ matrix.T
    matrix = matrix.tocsc()
    n_rows = matrix.shape[0]
    # A sparse product costs the square of a column's entries, at a hundred times BLAS's price.
    is_full = np.diff(matrix.indptr) > n_rows / 12
    thin, full = matrix[:, ~is_full], matrix[:, is_full]
    gram = (thin @ thin.T).toarray()
    for first in range(0, full.shape[1], 2048):
        block = full[:, first : first + 2048].toarray()
        gram += block @ block.T
    return gram
