"""The one ``max_loss`` calibration: how bold a rule may be, and what it then loses.

A rule has settings that run from the full chain to the boldest. Every outer fold builds the
rule on its own chain and training rows, and tries each setting on its test rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from dvcstat._codec import saveable
from dvcstat.adaptive._difficulty import regrets, tilt
from dvcstat.chain._validation import Validation

_Z = 1.6448536269514722  # one-sided 95%
_N_PARTS = 5
# Using all of max_loss must save this share of the chain's cost, or the loss is not worth it.
_LEAST_SAVING = 0.2


@saveable
@dataclass(frozen=True, eq=False)
class Calibration:
    """The outcome of trying a rule on the outer folds.

    Attributes
    ----------
    chosen : int
        The setting that all held-out rows support.
    errors, losses, bounds : arrays with an entry per setting
        The held-out error, its excess over the full chain's, and an upper bound on that.
    lengths : int array
        For each held-out case, its length under the setting that the other folds support.
    """

    chosen: int
    errors: np.ndarray
    losses: np.ndarray
    bounds: np.ndarray
    lengths: np.ndarray


def calibrate(
    validation: Validation,
    lengths: np.ndarray,
    max_loss: float | None,
    boldest: int,
    spent: np.ndarray | None = None,
    stakes: np.ndarray | float = 0.0,
) -> Calibration:
    """Choose a row of ``lengths`` (settings, held-out cases), up to the ``boldest`` allowed.

    With no ``max_loss``, that one is taken. Otherwise both the counted loss and the loss that the
    probabilities expect must be within it, there and at every safer setting: in a small sample
    the count alone is often zero by luck. ``spent``, shaped like ``lengths``, is the share of the
    chain's cost; with it, a safer setting wins if it costs little more. ``stakes`` is the most
    that each setting can expect to lose on a case. One unseen subject is charged that much, so
    that a setting cannot hug the few cases that could have shown a loss.
    """
    cases = validation.held_out()
    weights = cases.weights * validation.class_weights[cases.codes]
    wrong, expected = _outcomes(validation, lengths)
    excess, telling = wrong - wrong[0], np.ptp(lengths, axis=0) > 0

    def choose(among: np.ndarray) -> int:
        if max_loss is None or not among.any():
            return boldest if max_loss is None else 0
        shares = weights * among / weights[among].sum()
        loss = np.maximum(excess @ shares, expected @ shares)
        loss += stakes / (len(np.unique(cases.subjects[among & telling])) + 1)
        over = loss > max_loss + 1e-12
        n_allowed = int(np.append(over[: boldest + 1], True).argmax())
        if spent is None:
            return n_allowed - 1
        merit = spent @ shares + _LEAST_SAVING * loss / max(max_loss, 1e-6)
        return int(merit[:n_allowed].argmin())

    parts = _parts(cases.subjects, cases.folds)
    settings = np.array([choose(parts != part) for part in range(parts.max() + 1)])[parts]
    return Calibration(
        chosen=choose(np.ones(len(parts), dtype=bool)),
        errors=validation.mean(wrong)[0],
        losses=validation.mean(excess)[0],
        bounds=np.array([upper_bound(validation, row) for row in excess]),
        lengths=lengths[settings, np.arange(len(parts))],
    )


def full_lengths(validation: Validation) -> np.ndarray:
    """For each held-out case, the length of its fold's chain."""
    return np.concatenate([np.full(len(fold.test), fold.length) for fold in validation.folds])


def errors_at(validation: Validation, lengths: np.ndarray) -> np.ndarray:
    """Whether each held-out case is misclassified (2, m): by the full chain, and at ``lengths``."""
    return _outcomes(validation, np.array([full_lengths(validation), lengths]))[0]


def loss_columns(validation: Validation, lengths: np.ndarray) -> dict[str, float]:
    """The held-out accuracy at ``lengths``, the full chain's, the loss and its upper bound."""
    wrong = errors_at(validation, lengths)
    full, adaptive = validation.mean(wrong)[0]
    return {
        "accuracy": 1 - adaptive,
        "accuracy_dvc": 1 - full,
        "loss": adaptive - full,
        "loss_upper": upper_bound(validation, wrong[1] - wrong[0]),
    }


def frontier_table(calibration: Calibration, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row per distinct ``cost`` among the settings, cheapest first."""
    table = pd.DataFrame(
        {
            **columns,
            "error": calibration.errors,
            "loss": calibration.losses,
            "loss_upper": calibration.bounds,
            "selected": np.arange(len(calibration.errors)) == calibration.chosen,
        }
    )
    first = table.sort_values("selected", ascending=False, kind="stable").drop_duplicates("cost")
    return first.sort_values("cost", ignore_index=True)


def upper_bound(validation: Validation, excess: np.ndarray) -> float:
    """A one-sided 95% bound on the mean of held-out values of -1, 0 and 1.

    It is Tango's (1998) score bound for paired proportions, which stays above zero when no
    case differs. Weights and groups enter through the effective number of cases.
    """
    (harmed, helped, loss), (_, _, error) = validation.mean(
        np.array([excess > 0, excess < 0, excess], dtype=float)
    )
    cases = validation.held_out()
    weights = cases.weights * validation.class_weights[cases.codes]
    units = cases.rows if error > 0 else cases.subjects
    size = 1 / np.square(np.bincount(units, weights / weights.sum())).sum()
    if error > 0:
        size = min(size, 1 + (harmed + helped - loss**2) / error**2)
    return score_bound(harmed, helped, size)


def score_bound(harmed: float, helped: float, size: float) -> float:
    """Tango's upper bound on ``harmed - helped``, two shares of ``size`` paired cases."""
    loss = harmed - helped

    def statistic(bound: float) -> float:
        linear = bound * (2 - loss) - harmed - helped
        root = np.sqrt(max(linear**2 + 8 * helped * bound * (1 - bound), 0.0))
        variance = (root - linear) / 2 + bound * (1 - bound)
        return bound - loss - _Z * np.sqrt(max(variance, 0.0) / size)

    return 1.0 if loss > 1 - 1e-6 else float(brentq(statistic, loss + 1e-12, 1.0))


def _outcomes(validation: Validation, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Errors and expected regrets of the held-out cases, shaped like ``lengths``."""
    wrong, expected, start = [], [], 0
    for fold in validation.folds:
        probabilities = tilt(fold.probabilities[: fold.length + 1], validation.class_weights)
        at = lengths[:, start : start + len(fold.test)], np.arange(len(fold.test))
        wrong.append(probabilities.argmax(axis=-1)[at] != validation.codes[fold.test])
        expected.append(regrets(probabilities)[at])
        start += len(fold.test)
    return np.hstack(wrong).astype(float), np.hstack(expected)


def _parts(subjects: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Parts that keep subjects whole: the fold that first held each out, if there are several."""
    _, first, inverse = np.unique(subjects, return_index=True, return_inverse=True)
    return folds[first][inverse] if folds[first].any() else inverse % _N_PARTS
