"""A model written in R, as a classifier that ``compare`` can refit."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from dvcstat._base import Classifier
from dvcstat._bridge._to_r import to_r


class RClassifier(Classifier):
    """``train(table, codes, classes, seed)`` gives a function from a table to probabilities.

    Both run in R, so only on the main thread of its process.
    """

    def __init__(self, train: Callable[..., Any], random_state: int | None = None) -> None:
        self.train = train
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        table, labels = self._read_training(X, y)
        parts = table, labels.codes + 1, labels.classes
        self.risks_ = self.train(*map(to_r, parts), self.random_state)
        self.schema_, self.classes_ = table.schema, labels.classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.array(self.risks_(to_r(self._read_new(X))))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
