"""Held-out metrics of a chain, with confidence intervals and reference models."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dvcstat._input import check_number
from dvcstat._losses import case_losses, share_below
from dvcstat.evaluation._calibration import calibration
from dvcstat.evaluation._held_out import Predictions, held_out_models, read_positive
from dvcstat.evaluation._intervals import Estimate, average, bounded_interval, weighted_mean

if TYPE_CHECKING:
    from dvcstat.chain._validation import Validation

# A metric's name, and the class that it takes as positive, if any.
Key = tuple[str, int | None]


def performance_table(
    validation: "Validation", classes: np.ndarray, level: float, positive: Any = None
) -> pd.DataFrame:
    """A row per metric; docs/evaluation.md explains the rows and columns."""
    level = check_number("level", level, 0, 1, strict=True)
    target = read_positive(positive, classes)
    models = held_out_models(validation)
    subjects = models["model"].subjects
    estimates = {name: metrics(model, target) for name, model in models.items()}

    def with_intervals(name: str) -> dict[Key, tuple[float, ...]]:
        model = models[name]
        found = calibration(*model.forecasts(target), model.weights, subjects, level)
        rows = {key: _bounded(value, subjects, level) for key, value in estimates[name].items()}
        return rows | {(metric, target): ends for metric, ends in found.items()}

    main = with_intervals("model")
    table = pd.DataFrame(main.values(), columns=["estimate", "lower", "upper"])
    table.insert(0, "metric", [metric for metric, _ in main])
    codes = [-1 if code is None else code for _, code in main]
    table.insert(1, "positive", pd.Categorical.from_codes(codes, classes))
    counted = {key: subjects[value.shares > 0] for key, value in estimates["model"].items()}
    table["n"] = [np.count_nonzero(np.bincount(counted.get(key, subjects))) for key in main]
    chance = {key: value.value for key, value in estimates["no_variables"].items()}
    chance["calibration_intercept", target] = 0.0
    table["no_variables"] = [chance.get(key, np.nan) for key in main]
    if "covariates" in models:
        differences = {
            key: _bounded(value.minus(estimates["covariates"][key]), subjects, level, low=-1.0)
            for key, value in estimates["model"].items()
        }
        for name, rows in ("covariates", with_intervals("covariates")), ("difference", differences):
            ends = [rows.get(key, (np.nan,) * 3) for key in main]
            table[[name, f"{name}_lower", f"{name}_upper"]] = ends
    return table


def metrics(model: Predictions, positive: int | None) -> dict[Key, Estimate]:
    """The metrics that lie from 0 to 1. With no ``positive`` class, each class has its own."""
    codes, weights, predicted, present = model.codes, model.weights, model.predicted, model.present
    right = (predicted == codes).astype(float)
    misses = [weighted_mean(1 - right, weights * (codes == k)) for k in present]
    found: dict[Key, Estimate] = {
        ("accuracy", None): weighted_mean(right, weights),
        ("balanced_error", None): average(misses),
    }
    if np.ptp(model.class_weights) > 0:
        tilted = weights * model.class_weights[codes]
        found["weighted_error", None] = weighted_mean(1 - right, tilted)
    # Test rows of one class leave nothing to tell apart.
    areas = {k: _area(model.scores[:, k], codes == k, weights) for k in present if len(present) > 1}
    if areas:
        found["auc", None] = average(list(areas.values()))
    found["brier", None] = weighted_mean(case_losses("brier", model.risks, codes, weights), weights)
    for k, area in areas.items():
        if positive in (None, k):
            found["sensitivity", k] = weighted_mean(right, weights * (codes == k))
            found["specificity", k] = weighted_mean(1.0 * (predicted != k), weights * (codes != k))
            if len(model.class_weights) > 2:
                found["class_auc", k] = area
    return found


def _area(scores: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Estimate:
    """The AUC of one class against the rest, with DeLong's placements as its deviations."""
    placements = np.empty(len(scores))
    placements[members] = share_below(scores[members], scores[~members], weights[~members])
    placements[~members] = 1 - share_below(scores[~members], scores[members], weights[members])
    both = average([weighted_mean(placements, weights * side) for side in (members, ~members)])
    return both._replace(deviations=2 * both.deviations)


def _bounded(
    estimate: Estimate, subjects: np.ndarray, level: float, low: float = 0.0
) -> tuple[float, ...]:
    return estimate.value, *bounded_interval(estimate, subjects, level, low)
