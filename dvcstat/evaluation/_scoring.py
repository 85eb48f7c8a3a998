"""Score a fitted classifier on test rows, case by case where the metric allows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from dvcstat._input import Labels, listed
from dvcstat._losses import case_losses
from dvcstat.chain._settings import SCORINGS


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted model and its test rows, with each kind of prediction made once."""

    model: Any
    X: Any
    labels: Labels

    @property
    def truth(self) -> np.ndarray:
        return self.labels.classes[self.labels.codes]

    @cached_property
    def wrong(self) -> np.ndarray:
        return np.ravel(self.model.predict(self.X)) != self.truth

    @cached_property
    def risks(self) -> np.ndarray:
        return self._by_class(self.model.predict_proba(self.X))

    @property
    def scores(self) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            return self.risks
        margins = self.model.decision_function(self.X)
        return self._by_class(np.c_[-margins, margins] if margins.ndim == 1 else margins)

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        """Columns for all the study's classes, with 0 for any that the model never saw."""
        classes = self.labels.classes.tolist()
        full = np.zeros((len(values), len(classes)))
        full[:, [classes.index(label) for label in self.model.classes_]] = values
        return full


@dataclass(frozen=True, eq=False)
class Metric:
    """One of our losses, in the orientation that its name implies, or else a ``scorer``."""

    name: str
    loss: str | None = None
    scorer: Any = None

    @property
    def higher_is_better(self) -> bool:
        return self.name == "auc" or self.name != self.loss

    def values(self, trial: Trial) -> np.ndarray:
        """A value per test row, whose mean is the score; NaN if the rows cannot be scored."""
        codes = trial.labels.codes
        if self.loss is None:
            return np.full(len(codes), self.scorer(trial.model, trial.X, trial.truth), dtype=float)
        if self.loss in ("error", "balanced_error"):
            losses = trial.wrong.astype(float)
        elif self.loss == "auc" and np.ptp(codes) == 0:
            return np.full(len(codes), np.nan)
        else:
            outputs = trial.scores if self.loss == "auc" else trial.risks
            losses = case_losses(self.loss, outputs, codes, np.ones(len(codes)))
        if not self.higher_is_better:
            return losses
        return -losses if self.name.startswith("neg_") else 1 - losses

    def weights(self, codes: np.ndarray) -> np.ndarray:
        """The weights of all held-out cases. Classes are balanced over all folds at once."""
        balanced = self.loss == "balanced_error"
        return 1 / np.bincount(codes)[codes] if balanced else np.ones(len(codes))


def read_metrics(scoring: Any) -> list[Metric]:
    """Metrics from a name, a scorer, a list of those, or a dict from label to scorer."""
    if isinstance(scoring, Mapping) and scoring:
        return [Metric(str(name), scorer=get_scorer(scorer)) for name, scorer in scoring.items()]
    several = np.iterable(scoring) and not isinstance(scoring, str)
    return [_read_metric(item) for item in (several and dict.fromkeys(scoring)) or [scoring]]


def _read_metric(item: Any) -> Metric:
    if callable(item):
        return Metric(getattr(item, "__name__", "score"), scorer=get_scorer(item))
    if isinstance(item, str) and item in SCORINGS:
        return Metric(str(item), SCORINGS[item])
    if item in get_scorer_names():
        return Metric(item, scorer=get_scorer(item))
    raise ValueError(
        f"scoring takes {listed(SCORINGS, 10)}, or a scikit-learn scorer or its name; got {item!r}."
    )
