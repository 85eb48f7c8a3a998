"""Principal components of power-transformed features."""

from typing import Any

import numpy as np

from dvcstat._codec import saveable
from dvcstat._input import (
    check_choice,
    check_count,
    check_number,
    read_labels,
    read_matching,
    read_table,
)
from dvcstat.screening._axes import gram_eigenvectors, orientation, right_vectors
from dvcstat.screening._encoding import fit_encoding
from dvcstat.screening._transformer import Rotation

POWERS = (0.25, 0.5, 1.0, 2.0)


@saveable
class PowerPCA(Rotation):
    """Principal components, after the power transform of each feature that best fits the class.

    A value x becomes ``sign(x) * m * abs(x / m) ** power``, where m is the column's largest size
    in training. So zeros stay zeros, and a column keeps its range. A missing value becomes the
    column's mean, and a factor becomes indicators. Choosing powers reads the labels, so put this
    in a pipeline whenever an error rate is to be estimated.

    Parameters
    ----------
    n_components : int or None, default 50
        At most so many, and no more than the rank of the data. None keeps all.
    power : bool, float or sequence of float, default True
        The positive powers to choose from, by the largest correlation with the class (for several
        classes, the correlation ratio). True is (1/4, 1/2, 1, 2), or 1 if there is no ``y``.
        False is 1.
    center, scale : bool, default True
        Whether to subtract each feature's mean, and to divide by its standard deviation.
    whiten : bool, default False
        Whether to give each component unit variance (without ``center``, unit mean square).
    min_nonzero : int, default 1
        Features that are non-zero in fewer rows are ignored.

    Attributes
    ----------
    powers_ : array, shape (p,)
        The power of each input column; 1 for a factor.
    components_ : array, shape (n_components_, n_encoded)
        Orthonormal axes over the numeric columns, followed by the factors' indicators.
    explained_variance_, explained_variance_ratio_ : arrays, shape (n_components_,)

    References
    ----------
    Neal and Zhang (2003), Classification for high dimensional problems using Bayesian neural
    networks and Dirichlet diffusion trees. NIPS feature selection workshop.

    Examples
    --------
    >>> X = np.random.default_rng(0).poisson(2.0, size=(40, 300))
    >>> PowerPCA(5).fit_transform(X, np.repeat([0, 1], 20)).shape
    (40, 5)
    """

    def __init__(
        self,
        n_components: int | None = 50,
        *,
        power: Any = True,
        center: bool = True,
        scale: bool = True,
        whiten: bool = False,
        min_nonzero: int = 1,
    ) -> None:
        self.n_components = n_components
        self.power = power
        self.center = center
        self.scale = scale
        self.whiten = whiten
        self.min_nonzero = min_nonzero

    def fit(self, X: Any, y: Any = None, X_unlabelled: Any = None) -> "PowerPCA":
        """Choose powers on ``X`` and ``y``; learn the rest from ``X`` and ``X_unlabelled``."""
        wanted = self.n_components
        wanted = 2**31 if wanted is None else check_count("n_components", wanted)
        for name in ("center", "scale", "whiten"):
            check_choice(name, getattr(self, name), (True, False))
        min_nonzero = check_count("min_nonzero", self.min_nonzero, 0)
        powers = _read_powers(self.power, y is not None)
        table = read_table(X)
        labels = read_labels(y, X) if len(powers) > 1 else None
        if X_unlabelled is not None:
            table = table.stack(read_matching(X_unlabelled, table.schema, owner="PowerPCA"))
        center, scale = bool(self.center), bool(self.scale)
        encoding = fit_encoding(
            table, labels, powers, center=center, scale=scale, min_nonzero=min_nonzero
        )
        matrix, offset = encoding.apply(table)
        values, vectors = gram_eigenvectors(matrix, offset, wanted, 1e-12)
        components = right_vectors(matrix, offset, values, vectors)
        components *= orientation(components.T)[:, None]
        entries = matrix.data if table.is_sparse else matrix
        # A non-zero offset is the column's mean.
        total = np.linalg.norm(entries) ** 2 - len(table) * offset @ offset
        if not len(values):
            # With nothing that varies, one column of zeros lets later steps run.
            values, components, total = np.zeros(1), np.zeros((1, matrix.shape[1])), 1.0
        self.encoding_, self.components_ = encoding, components
        self.explained_variance_ = values / max(len(table) - center, 1)
        self.explained_variance_ratio_ = values / total
        self.schema_ = table.schema
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The components of new rows, shape (n, n_components_)."""
        table = self._read_new(X)
        matrix, offset = self.encoding_.apply(table)
        scores = matrix @ self.components_.T - self.components_ @ offset
        if self.whiten and self.explained_variance_.all():
            scores /= np.sqrt(self.explained_variance_)
        return scores

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def powers_(self) -> np.ndarray:
        is_number = self.schema_.n_levels == 0
        powers = np.ones(len(is_number))
        powers[is_number] = self.encoding_.power[: is_number.sum()]
        return powers

    def _output_names(self) -> list[str]:
        return [f"pc{number + 1}" for number in range(self.n_components_)]


def _read_powers(power: Any, has_labels: bool) -> tuple[float, ...]:
    if power is None or isinstance(power, bool | np.bool_):
        return POWERS if power and has_labels else (1.0,)
    given = list(power) if np.iterable(power) and not isinstance(power, str) else [power]
    powers = tuple(check_number("power", value, 0, 8, strict=True) for value in given or [power])
    if len(powers) > 1 and not has_labels:
        raise ValueError(f"Choosing among the powers {powers} needs the classes, but y is None.")
    return powers
