"""Calibration intercept and slope, by Firth's logistic regression on the logit of the risk.

Firth's penalty keeps both finite when the risks separate the classes, as good ones do.
"""

import numpy as np
from scipy import special

from dvcstat._losses import standard_error
from dvcstat.evaluation._intervals import VARIANCE_FACTOR, effective_subjects

_EXTREME_RISK = 1e-12


def calibration(
    risks: np.ndarray, events: np.ndarray, weights: np.ndarray, subjects: np.ndarray, level: float
) -> dict[str, tuple[float, float, float]]:
    """The estimate and interval of the intercept (at slope 1) and of the slope.

    They are 0 and 1 for calibrated risks. Equal risks have no slope.
    """
    logits = special.logit(np.clip(risks, _EXTREME_RISK, 1 - _EXTREME_RISK))
    shares = weights / weights.sum()
    count = effective_subjects(shares, subjects)
    ones, spread = np.ones((len(risks), 1)), logits.std()

    def last_coefficient(design: np.ndarray, offset: np.ndarray) -> np.ndarray:
        coefficients = _firth(design, offset, events, shares * count)
        fitted = special.expit(offset + design @ coefficients)
        variances = fitted * (1 - fitted)
        influence = np.linalg.solve((design.T * shares * variances) @ design, design.T * shares)[-1]
        # The sandwich counts subjects, but collapses when hardly any case was surprising.
        error = max(
            standard_error(influence * (events - fitted), subjects),
            np.sqrt(np.square(influence) @ variances),
        )
        half = special.stdtrit(max(count - 1, 1), (1 + level) / 2) * np.sqrt(VARIANCE_FACTOR)
        return coefficients[-1] + half * error * np.array([0, -1, 1])

    slope = np.full(3, np.nan)
    if spread > 1e-9:
        design = np.c_[ones, (logits - logits.mean()) / spread]
        slope = last_coefficient(design, np.zeros(len(risks))) / spread
    return {
        "calibration_intercept": tuple(last_coefficient(ones, logits)),
        "calibration_slope": tuple(slope),
    }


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
            best, highest, inverse = best + step, height, np.linalg.inv(information)
            leverage = curvature * ((design @ inverse) * design).sum(axis=1)
            step = inverse @ (design.T @ (weights * (events - fitted) + leverage * (0.5 - fitted)))
            step /= max(np.abs(step).max() / 5, 1)
        else:
            step /= 2
        if np.abs(step).max() < 1e-6:
            break
    return best
