"""Rotation to the span of the training cases."""

from typing import Any

import numpy as np
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input import read_table
from dvcstat.screening._axes import gram_eigenvectors, is_wide, orientation, right_vectors
from dvcstat.screening._encoding import fit_encoding
from dvcstat.screening._transformer import Rotation

# A squared distance below this share of the squared length is rounding.
_IN_SPAN = 1e-11


@saveable
class SpanRotation(Rotation):
    """Replace p features by at most n coordinates, and the distance from the training cases' span.

    Inner products and distances between any case and the training cases are unchanged. So a method
    that is invariant to rotations, such as ridge regression or a radial kernel, gives the same
    predictions from far fewer columns. Nothing is centred or scaled, and no label is read.
    A missing value becomes the column's mean, and a factor becomes indicators.

    Attributes
    ----------
    n_components_ : int
        The rank of the training data. The output has one more column, the distance, which is 0
        for the training cases.
    basis_, mixing_
        The axes are the rows of ``basis_``, and ``mixing_`` is None. For wide sparse input, where
        they would be as large as the dense table, ``basis_`` holds the training rows, and the axes
        are ``mixing_.T @ basis_``.

    References
    ----------
    Neal and Zhang (2003), Classification for high dimensional problems using Bayesian neural
    networks and Dirichlet diffusion trees. NIPS feature selection workshop.

    Examples
    --------
    >>> rotation = SpanRotation().fit([[1.0, 0, 0, 0], [0, 2.0, 0, 0]])
    >>> rotation.transform([[1.0, 2.0, 3.0, 4.0]])
    array([[2., 1., 5.]])
    """

    mixing_: np.ndarray | None

    def fit(self, X: Any, y: Any = None) -> "SpanRotation":
        """Find the principal axes of the rows of ``X``, about the origin."""
        table = read_table(X)
        encoding = fit_encoding(table)
        matrix, offset = encoding.apply(table)
        values, vectors = gram_eigenvectors(matrix, offset, len(table), 1e-14)
        vectors *= orientation(vectors)
        if table.is_sparse and is_wide(matrix) and (values > 1e-8 * values[:1]).all():
            self.basis_, self.mixing_ = matrix.tocsr(), vectors / np.sqrt(values)
        else:
            self.basis_, self.mixing_ = right_vectors(matrix, offset, values, vectors), None
        self.encoding_, self.schema_ = encoding, table.schema
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Coordinates in the span, and then the distance from it: shape (n, n_components_ + 1)."""
        table = self._read_new(X)
        matrix, _ = self.encoding_.apply(table)
        inside = matrix @ self.basis_.T
        inside = inside.toarray() if sparse.issparse(inside) else inside
        inside = inside if self.mixing_ is None else inside @ self.mixing_
        length = (matrix * matrix).sum(axis=1)
        outside = length - np.square(inside).sum(axis=1)
        return np.column_stack([inside, np.sqrt(outside * (outside > _IN_SPAN * length))])

    @property
    def n_components_(self) -> int:
        return self.basis_.shape[0] if self.mixing_ is None else self.mixing_.shape[1]

    def _output_names(self) -> list[str]:
        return [*(f"axis{number + 1}" for number in range(self.n_components_)), "distance"]
