"""The report that ``DVCClassifier.summary`` gives."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from dvcstat._report import Report
from dvcstat.chain._validation import Validation

if TYPE_CHECKING:
    from dvcstat.chain._classifier import DVCClassifier

_N_NAMES = 6
_Z = 1.96
SELECTION_BIAS = (
    "This cross-validation is selection-biased: blocks, order and length were chosen on all "
    "rows, so the error is too low, and beats chance even on pure noise. Use method='auto' for "
    "an error that you can report."
)


def summarise(fit: "DVCClassifier") -> Report:
    validation, chain = fit.validation_, fit.chain_
    used = validation.weights > 0
    n_subjects = len(np.unique(validation.subjects[used]))
    grouped = f" from {n_subjects} groups" if n_subjects < used.sum() else ""
    chance = validation.mean(validation.losses("error", validation.baseline()))[0]
    weighted = np.ptp(validation.class_weights) > 0 or np.ptp(validation.weights[used]) > 0
    lines = [
        f"Deep Variable-Block Chain{', as published' if fit.settings_.paper else ''}",
        f"{used.sum()} cases{grouped}, {fit.n_features_in_} variables, {len(fit.classes_)} classes",
        f"Selected: {fit.length_} of {len(fit.order_)} blocks, {fit.get_support().sum()} variables",
        f"Cross-validated {'weighted ' if weighted else ''}error: {fit.cv_error_:.3f} "
        f"({_interval(fit)}{len(validation.folds)} folds); {chance:.3f} with no variables",
    ]
    if len(chain):
        shown = chain.drop(columns=["gain_se"])
        lines += ["", shown.to_string(index=False, float_format="{:.3f}".format), ""]
    for row in chain[chain.selected].itertuples():
        names = fit.schema_.names[fit.model_.blocks[row.position]]
        rest = f" and {len(names) - _N_NAMES} more" if len(names) > _N_NAMES else ""
        lines.append(f"{row.block}: {', '.join(names[:_N_NAMES])}{rest}")
    for note in _notes(fit):
        lines += ["", textwrap.fill(note, 88)]
    return Report("\n".join(lines).replace("\n\n\n", "\n\n"))


def _interval(fit: "DVCClassifier") -> str:
    """The interval of ``performance()``, where its accuracy is one minus ``cv_error_``."""
    if fit.settings_.paper or np.ptp(fit.validation_.class_weights) > 0:
        return ""
    accuracy = fit.performance().set_index("metric").loc["accuracy"]
    return f"95% interval {1 - accuracy.upper:.3f} to {1 - accuracy.lower:.3f}, "


def _notes(fit: "DVCClassifier") -> list[str]:
    validation, notes = fit.validation_, []
    risks = validation.probabilities()
    empty = not fit.get_support().any()
    if fit.settings_.paper:
        notes.append(SELECTION_BIAS)
    elif empty or not _beats(validation, risks, validation.baseline()):
        notes.append(
            "On held-out cases nothing beats chance: the predictions are not reliably better than "
            "the class frequencies." + ("" if empty else " Treat the selection as unproven.")
        )
    elif fit.model_.has_covariates and not (
        fit.length_ and _beats(validation, risks, validation.by_length()[0])
    ):
        notes.append(
            "On held-out cases the other variables add nothing reliable to the covariates."
        )
    if np.ptp(validation.class_weights) > 0:
        notes.append(
            "Class weights steer the training, the predicted class and the figures above. They are "
            "divided out of the probabilities, which remain risks, so the predicted class need not "
            "be the most probable one."
        )
    counts = np.bincount(validation.codes[validation.weights > 0], minlength=len(fit.classes_))
    if (rare := fit.classes_[counts < 5]).size:
        notes.append(
            f"Fewer than 5 cases in class {', '.join(map(str, rare))}: little can be learnt about "
            "such a class, or said about its error."
        )
    return notes


def _beats(validation: Validation, risks: np.ndarray, rival: np.ndarray) -> bool:
    """Whether the held-out log loss is significantly below the rival's."""
    losses = validation.losses("log_loss", np.array([rival, risks]))
    gain, error = validation.mean(losses[0] - losses[1])
    return bool(gain > max(_Z * error, 1e-9))
