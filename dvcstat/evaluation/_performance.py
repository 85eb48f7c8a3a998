"""Held-out metrics of a chain, with confidence intervals and reference models.

The estimates come from the outer folds as they are. The intervals must cover the final model,
which is none of the folds' models. It may have another length, and its calibration is off by
about a standard error. So each interval is stretched to hold those of the folds' predictions at
the final length, made that much sharper and blunter; and the variance grows with the folds'
disagreement on the variables.
"""

from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from dvcstat._input import check_number
from dvcstat.evaluation._calibration import Coefficient, calibration
from dvcstat.evaluation._held_out import Predictions, held_out_models, read_positive
from dvcstat.evaluation._intervals import VARIANCE_FACTOR, Estimate, bounded_interval
from dvcstat.evaluation._metrics import Key, metrics

if TYPE_CHECKING:
    from dvcstat.chain._validation import Validation

_MOST_SHARPENING = 0.5
_FOLDS_COMPARED = 20

# An estimate and its interval, by metric.
Rows = dict[Key, tuple[float, float, float]]


class _Variants(NamedTuple):
    """The figures of a model's predictions, then of those that its final fit might resemble."""

    metrics: list[dict[Key, Estimate]]
    calibrations: list[tuple[Coefficient, Coefficient]]


def performance_table(
    validation: "Validation",
    classes: np.ndarray,
    level: float,
    positive: Any,
    length: int,
) -> pd.DataFrame:
    """A row per metric, for a chain of this final length; see docs/evaluation.md."""
    level = check_number("level", level, 0, 1, strict=True)
    target, models = read_positive(positive, classes), held_out_models(validation, length)
    subjects, frequencies = models["model"].subjects, models["no_variables"].risks
    factor = VARIANCE_FACTOR * (1 + max(_disagreement(validation, at) for at in (None, length)))
    chain = _variants(models["model"], models["at_length"], frequencies, target)
    rows = _rows(chain, subjects, level, factor, target)
    counted = {key: subjects[value.shares > 0] for key, value in chain.metrics[0].items()}
    chance = {key: value.value for key, value in metrics(models["no_variables"], target).items()}
    chance["calibration_intercept", target] = 0.0
    table = {
        "metric": [metric for metric, _ in rows],
        "positive": pd.Categorical.from_codes([-1 if k is None else k for _, k in rows], classes),
        **dict(zip(("estimate", "lower", "upper"), np.transpose([*rows.values()]), strict=True)),
        "n": [np.count_nonzero(np.bincount(counted.get(key, subjects))) for key in rows],
        "no_variables": [chance.get(key, np.nan) for key in rows],
    }
    if "covariates" in models:
        alone = _variants(models["covariates"], models["covariates"], frequencies, target)
        gains = [
            {key: value.minus(theirs[key]) for key, value in ours.items()}
            for ours, theirs in zip(chain.metrics, alone.metrics, strict=True)
        ]
        extra = {
            "covariates": _rows(alone, subjects, level, VARIANCE_FACTOR, target),
            "difference": _bounded(gains, subjects, level, factor, low=-1.0),
        }
        for name, found in extra.items():
            columns = np.transpose([found.get(key, (np.nan,) * 3) for key in rows])
            table.update(zip((name, f"{name}_lower", f"{name}_upper"), columns, strict=True))
    return pd.DataFrame(table)


def _disagreement(validation: "Validation", length: int | None) -> float:
    """The mean Jaccard distance between the folds' variables; 1 for a single fold.

    Each fold stops at the given length, or at its own if that is None.
    """
    chosen = []
    for fold in validation.folds[:_FOLDS_COMPARED]:
        stop = fold.length if length is None else fold.lengths[length]
        chosen.append({column for block in fold.blocks[1 : stop + 1] for column in block.tolist()})
    distances = [len(a ^ b) / max(len(a | b), 1) for a, b in combinations(chosen, 2)]
    return float(np.mean(distances or 1))


def _variants(
    model: Predictions, final: Predictions, frequencies: np.ndarray, target: int | None
) -> _Variants:
    distinct = [model] if np.array_equal(model.scores, final.scores) else [model, final]
    calibrations = [calibration(predictions, target) for predictions in distinct]
    power = 1 + np.fmin(calibrations[-1][1].error, _MOST_SHARPENING)
    plausible = [
        model,
        final.sharpened(frequencies, power),
        final.sharpened(frequencies, 1 / power),
    ]
    return _Variants([metrics(variant, target) for variant in plausible], calibrations)


def _rows(
    variants: _Variants, subjects: np.ndarray, level: float, factor: float, target: int | None
) -> Rows:
    rows = _bounded(variants.metrics, subjects, level, factor)
    intercepts, slopes = zip(*variants.calibrations, strict=True)
    # The final model's slope was itself fitted to these cases, which adds one more variance.
    for name, found, times in ("intercept", intercepts, factor), ("slope", slopes, factor + 1):
        intervals = [coefficient.interval(level, times) for coefficient in found]
        rows[f"calibration_{name}", target] = _hull(found[0].value, intervals)
    return rows


def _bounded(
    variants: list[dict[Key, Estimate]],
    subjects: np.ndarray,
    level: float,
    factor: float,
    low: float = 0.0,
) -> Rows:
    return {
        key: _hull(
            estimate.value,
            [bounded_interval(variant[key], subjects, level, factor, low) for variant in variants],
        )
        for key, estimate in variants[0].items()
    }


def _hull(value: float, intervals: list[tuple[float, float]]) -> tuple[float, float, float]:
    if np.isnan(value):
        return value, value, value
    return value, np.nanmin(intervals), np.nanmax(intervals)
