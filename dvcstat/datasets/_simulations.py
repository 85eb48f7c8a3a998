"""The two simulations of Zhang, Lin and Li (section 4.1)."""

from typing import Any, NamedTuple

import numpy as np

from dvcstat._input import check_count, check_number, draw_seed

_WIDTH = 10
_SPREAD = 0.5


class Data(NamedTuple):
    """Predictors (n, p), labels (n,), and the indices of the relevant columns."""

    X: np.ndarray
    y: np.ndarray
    relevant: np.ndarray


def make_mixture(
    n_samples: int = 1000, n_features: int = 100, *, shuffle: bool = False, random_state: Any = None
) -> Data:
    """The first simulation: four equally likely classes, told apart by two blocks of ten.

    The first block has means 5, 10, 0, 0 in the four classes and the second 0, 0, 5, 10,
    with variance 0.25. The other columns are standard normal noise. ``shuffle`` puts the
    columns in random order.

    >>> X, y, relevant = make_mixture(200, 30, random_state=0)
    >>> X.shape, len(relevant)
    ((200, 30), 20)
    """
    rng, X, y = _noise(n_samples, n_features, random_state)
    means = np.repeat([[5, 0], [10, 0], [0, 5], [0, 10]], _WIDTH, axis=1)
    X[:, : 2 * _WIDTH] = means[y] + _SPREAD * X[:, : 2 * _WIDTH]
    return _arrange(X, y, 2 * _WIDTH, rng if shuffle else None)


def make_correlated_mixture(
    n_samples: int = 1000,
    n_features: int = 100,
    *,
    correlation: float = 0.9,
    copy_noise: float | None = None,
    shuffle: bool = False,
    random_state: Any = None,
) -> Data:
    """The second simulation: one relevant block of ten, and a second that is tied to it.

    The first block has means 5, 10, -5, -10 and variance 0.25. Variable i + 10 has mean 0
    and the given ``correlation`` with variable i within each class. (The paper asks for a
    covariance of 1, which these variances rule out.) Over all classes that leaves them
    nearly uncorrelated, so ``copy_noise`` offers a harder variant: the second block is the
    first plus normal noise of that standard deviation.
    """
    rng, X, y = _noise(n_samples, n_features, random_state)
    correlation = check_number("correlation", correlation, -1, 1)
    first, second = X[:, :_WIDTH], X[:, _WIDTH : 2 * _WIDTH]
    relevant = np.array([5, 10, -5, -10])[y, None] + _SPREAD * first
    if copy_noise is None:
        second[:] = _SPREAD * (correlation * first + np.sqrt(1 - correlation**2) * second)
    else:
        second[:] = relevant + check_number("copy_noise", copy_noise) * second
    first[:] = relevant
    return _arrange(X, y, _WIDTH, rng if shuffle else None)


def _noise(
    n_samples: int, n_features: int, random_state: Any
) -> tuple[np.random.Generator, np.ndarray, np.ndarray]:
    shape = check_count("n_samples", n_samples), check_count("n_features", n_features, 2 * _WIDTH)
    rng = np.random.default_rng(draw_seed(random_state))
    return rng, rng.standard_normal(shape), rng.integers(4, size=shape[0])


def _arrange(
    X: np.ndarray, y: np.ndarray, n_relevant: int, rng: np.random.Generator | None
) -> Data:
    order = np.arange(X.shape[1]) if rng is None else rng.permutation(X.shape[1])
    return Data(X[:, order], y, np.flatnonzero(order < n_relevant))
