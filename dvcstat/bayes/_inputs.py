"""What the Bayesian classifiers share at their edges: scaled inputs in, weighted classes out."""

from dataclasses import replace
from typing import Any

import numpy as np

from dvcstat._base import Classifier
from dvcstat._input import Labels, Table, check_choice, class_weights
from dvcstat._scaling import Scaling, fit_scaling

_ROWS_PER_BATCH = 1000


class BayesianClassifier(Classifier):
    """A classifier whose class weights tilt the predictive probabilities, not the fit."""

    class_weight: Any
    class_weight_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class in ``classes_``, shape (n, n_classes).

        With ``class_weight`` they are multiplied by the weights and scaled to sum to 1, so
        "balanced" gives the probabilities in a population where the classes are equally common.
        """
        table = self._read_new(X, self._needed_columns())
        parts = [np.empty((0, len(self.classes_)))]
        for start in range(0, len(table), _ROWS_PER_BATCH):
            rows = np.arange(start, min(start + _ROWS_PER_BATCH, len(table)))
            parts.append(self._posterior_proba(table.take(rows)))
        return tilt(np.vstack(parts), self.class_weight_)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the largest ``predict_proba``."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _class_weights(self, labels: Labels) -> np.ndarray:
        return class_weights(self.class_weight, labels, np.ones(len(labels)))

    def _needed_columns(self) -> np.ndarray | None:
        return None

    def _posterior_proba(self, table: Table) -> np.ndarray:
        raise NotImplementedError


def tilt(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = probabilities * weights
    return weighted / weighted.sum(axis=-1, keepdims=True)


def fit_inputs(values: np.ndarray, n_levels: np.ndarray, scale: Any) -> Scaling:
    """Centre the columns, and give each a variance of 1; without ``scale``, only on average."""
    scaling = fit_scaling(values, n_levels)
    numbers = np.isfinite(scaling.scale) & (scaling.level < 0)
    if check_choice("scale", scale, (True, False)) or not numbers.any():
        return scaling
    deviations = scaling.scale[numbers]
    common = deviations.max() * np.sqrt(np.mean((deviations / deviations.max()) ** 2))
    return replace(scaling, scale=np.where(numbers, common, scaling.scale))


def varying(scaling: Scaling) -> np.ndarray:
    """Return the inputs that a model reads: all but the constant ones, and at least one."""
    kept = np.flatnonzero(np.isfinite(scaling.scale))
    return kept if len(kept) else np.array([0])


def scaled_inputs(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        # The bound keeps an absurd new value from overflowing into a NaN probability.
        return scaling.apply(values)[:, varying(scaling)].clip(-1e6, 1e6)
