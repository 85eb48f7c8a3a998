"""What a fitted chain keeps of its cross-validation. It holds no predictor values."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dvcstat._codec import saveable
from dvcstat._input import Table
from dvcstat._losses import case_losses, mean_and_error
from dvcstat.chain._model import log_frequencies
from dvcstat.chain._outcome import Fold


class HeldOut(NamedTuple):
    """One entry for each time that a row was held out, fold after fold."""

    rows: np.ndarray
    folds: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray


@saveable
@dataclass(frozen=True, eq=False)
class Validation:
    """The outer folds, with classes in the order of ``classes_`` and probabilities as risks.

    Attributes
    ----------
    codes, weights, subjects : arrays with an entry per training row
        Class, sample weight, and group (or row number). Rows of weight 0 are in no fold.
    class_weights : (K,) array
        The predicted class is the one with the greatest risk times class weight.
    folds : list of Fold
    fingerprint : str
        A hash of the values of ``columns``, to recognise the training rows.
    """

    codes: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray
    class_weights: np.ndarray
    folds: list[Fold]
    columns: np.ndarray
    fingerprint: str

    def held_out(self) -> HeldOut:
        rows = np.concatenate([fold.test for fold in self.folds])
        folds = np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])
        return HeldOut(rows, folds, self.codes[rows], self.weights[rows], self.subjects[rows])

    def probabilities(self) -> np.ndarray:
        """Held-out risks (m, K) of the whole procedure: each fold at the length it chose."""
        return np.vstack([fold.probabilities[fold.length] for fold in self.folds])

    def by_length(self) -> np.ndarray:
        """Held-out risks (lengths, m, K) at each length of the final chain, from 0."""
        return np.concatenate([fold.probabilities[fold.lengths] for fold in self.folds], axis=1)

    def baseline(self) -> np.ndarray:
        """Held-out risks (m, K) of the model with no variables: each fold's class frequencies."""
        n_classes = len(self.class_weights)
        priors = [
            log_frequencies(self.codes[fold.train], self.weights[fold.train], n_classes)
            for fold in self.folds
        ]
        return np.exp(priors)[self.held_out().folds]

    def losses(self, loss: str, risks: np.ndarray) -> np.ndarray:
        """Each held-out case's loss, from (..., m, K) risks tilted by the class weights."""
        cases = self.held_out()
        tilted = risks * self.class_weights
        tilted /= tilted.sum(axis=-1, keepdims=True)
        return case_losses(
            loss, tilted, cases.codes, cases.weights * self.class_weights[cases.codes]
        )

    def mean(self, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard errors of (..., m) losses, under sample and class weights."""
        cases = self.held_out()
        weights = cases.weights * self.class_weights[cases.codes]
        return mean_and_error(losses, weights, cases.subjects)


def fingerprint(table: Table) -> str:
    """A hash of a table's values that ignores how they were stored."""
    digest = hashlib.sha256(str(table.shape).encode())
    for start in range(0, table.shape[1], 64):
        values = table.dense(slice(start, start + 64)) + 0.0
        digest.update(np.where(np.isnan(values), np.inf, values).astype("<f8").tobytes())
    return digest.hexdigest()
