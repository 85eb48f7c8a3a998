"""What a fitting procedure returns."""

from dataclasses import dataclass

import numpy as np

from dvcstat._codec import saveable
from dvcstat.chain._model import Chain


@saveable
@dataclass(frozen=True, eq=False)
class Fold:
    """One outer fold: its own chain, and that chain's predictions for rows that it never saw.

    Attributes
    ----------
    train, test : int arrays
        Rows of the training table.
    blocks : list of int arrays
        The columns at positions 0, 1, ... of its chain; position 0 is the covariates.
    mix : array
        Its chain's calibration.
    length : int
        The length that it chose.
    lengths : int array
        Its lengths that answer to lengths 0, 1, ... of the final chain.
    probabilities : (len(blocks), len(test), K) array
        At each of its own lengths.
    """

    train: np.ndarray
    test: np.ndarray
    blocks: list[np.ndarray]
    mix: np.ndarray
    length: int
    lengths: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcome:
    """The final chain, its blocks' ``names`` by position from 1, all ``blocks``, and the folds."""

    chain: Chain
    length: int
    names: list[str]
    blocks: dict[str, np.ndarray]
    folds: list[Fold]
