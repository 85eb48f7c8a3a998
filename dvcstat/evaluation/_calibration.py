"""Calibration intercept and slope, by Firth's logistic regression on the logit of the risk.

Firth's penalty keeps both finite when the risks separate the classes, as good ones do.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from dvcstat._losses import standard_error
from dvcstat.evaluation._held_out import Predictions
from dvcstat.evaluation._intervals import effective_subjects

_EXTREME_RISK = 1e-12


class Coefficient(NamedTuple):
    """An estimate, its standard error for independent subjects, and their effective count."""

    value: float
    error: float
    n_subjects: float

    def interval(self, level: float, factor: float) -> tuple[float, float]:
        """Student's interval, with the variance times ``factor``."""
        quantile = special.stdtrit(max(self.n_subjects - 1, 1), (1 + level) / 2)
        half = quantile * self.error * np.sqrt(factor)
        return self.value - half, self.value + half


def calibration(model: Predictions, positive: int | None) -> tuple[Coefficient, Coefficient]:
    """The intercept (at slope 1) and the slope, which are 0 and 1 for calibrated risks.

    Equal risks have no slope.
    """
    risks, events = model.forecasts(positive)
    logits = special.logit(np.clip(risks, _EXTREME_RISK, 1 - _EXTREME_RISK))
    shares = model.weights / model.weights.sum()
    count = effective_subjects(shares, model.subjects)

    def last_coefficient(design: np.ndarray, offset: np.ndarray, unit: float) -> Coefficient:
        coefficients = _firth(design, offset, events, shares * count)
        fitted = special.expit(offset + design @ coefficients)
        variances = fitted * (1 - fitted)
        influence = np.linalg.pinv((design.T * shares * variances) @ design)[-1] @ design.T * shares
        # The sandwich collapses when hardly any case was surprising. The model's own variance
        # does not; it takes a subject's rows with the same outcome as one draw.
        error = max(
            standard_error(influence * (events - fitted), model.subjects),
            standard_error(influence * np.sqrt(variances), 2 * model.subjects + events),
        )
        return Coefficient(coefficients[-1] / unit, float(error) / unit, count)

    ones, spread = np.ones((len(risks), 1)), logits.std()
    intercept = last_coefficient(ones, logits, 1.0)
    if spread < 1e-9:
        return intercept, Coefficient(np.nan, np.nan, count)
    design = np.c_[ones, (logits - logits.mean()) / spread]
    return intercept, last_coefficient(design, np.zeros(len(risks)), spread)


def _firth(
    design: np.ndarray, offset: np.ndarray, events: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Maximise the likelihood times Jeffreys' prior, by scoring steps that halve on a fall."""
    best, step, highest = np.zeros(design.shape[1]), np.zeros(design.shape[1]), -np.inf
    for _ in range(200):
        logits = offset + design @ (best + step)
        fitted = special.expit(logits)
        curvature = weights * fitted * special.expit(-logits)
        information = (design.T * curvature) @ design
        height = weights @ special.log_expit(np.where(events, logits, -logits))
        height += np.linalg.slogdet(information)[1] / 2
        if height > highest:
            best, highest, inverse = best + step, height, np.linalg.pinv(information)
            leverage = curvature * ((design @ inverse) * design).sum(axis=1)
            step = inverse @ (design.T @ (weights * (events - fitted) + leverage * (0.5 - fitted)))
            step /= max(np.abs(step).max() / 5, 1)
        else:
            step /= 2
        if np.abs(step).max() < 1e-6:
            break
    return best
