"""One model's held-out risks, in the forms that the metrics and their plots read."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from dvcstat._input import listed

if TYPE_CHECKING:
    from dvcstat.chain._validation import Validation


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each time that a row was held out.

    Attributes
    ----------
    risks : (m, K) array
    scores : (m, K) array
        The risks as used for ranking. A fold that chose no variable ties with every other such
        fold: their class frequencies differ only by what was held out, and rank it backwards.
    codes, weights, subjects : (m,) arrays
    class_weights : (K,) array
    """

    risks: np.ndarray
    scores: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray
    class_weights: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        return (self.risks * self.class_weights).argmax(axis=1)

    @property
    def present(self) -> np.ndarray:
        """The classes that were held out at all."""
        return np.unique(self.codes)

    def forecasts(self, positive: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Risks of one class, or else of each case's likeliest, and whether they came true."""
        target = self.scores.argmax(axis=1) if positive is None else positive
        return self.scores[np.arange(len(self.codes)), target], self.codes == target

    def sharpened(self, frequencies: np.ndarray, power: float) -> "Predictions":
        """The predictions with their evidence beyond the class frequencies raised to a power."""
        prior, logs = (np.log(np.maximum(p, 1e-300)) for p in (frequencies, self.scores))
        risks = softmax(np.where(frequencies > 0, prior + power * (logs - prior), -np.inf), axis=1)
        return replace(self, risks=risks, scores=risks)


def held_out_models(validation: "Validation", length: int | None = None) -> dict[str, Predictions]:
    """Held-out predictions by name.

    "model" is the whole procedure, and "no_variables" the class frequencies. There may also be
    "covariates" alone, and "at_length", where every fold stops at the given length.
    """
    cases, baseline = validation.held_out(), validation.baseline()
    totals = np.bincount(validation.codes, validation.weights, baseline.shape[1])
    frequencies = np.broadcast_to(totals / totals.sum(), baseline.shape)
    risks = {"model": validation.probabilities(), "no_variables": frequencies}
    if len(validation.folds[0].blocks[0]):
        risks["covariates"] = validation.by_length()[0]
    if length is not None:
        risks["at_length"] = validation.by_length()[length]
    models = {}
    for name, values in risks.items():
        uninformed = (np.abs(values - baseline) < 1e-9).all(axis=1, keepdims=True)
        scores = np.where(uninformed, frequencies, values)
        models[name] = Predictions(
            values, scores, cases.codes, cases.weights, cases.subjects, validation.class_weights
        )
    return models


def read_positive(positive: Any, classes: np.ndarray) -> int | None:
    """The position of the class to single out: by default the second of two, or none of more."""
    if positive is None:
        return 1 if len(classes) == 2 else None
    for names in (classes.tolist(), [str(label) for label in classes]):
        if np.ndim(positive) == 0 and positive in names:
            return names.index(positive)
    raise ValueError(f"positive must be one of the classes {listed(classes)}; got {positive!r}.")
