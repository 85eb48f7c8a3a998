"""The result tables of a fitted chain."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dvcstat.chain._problem import COVARIATES

if TYPE_CHECKING:
    from dvcstat.chain._classifier import DVCClassifier


def chain_table(fit: "DVCClassifier") -> pd.DataFrame:
    validation, blocks = fit.validation_, fit.model_.blocks
    risks = np.concatenate([validation.baseline()[None], validation.by_length()])
    error, error_se = validation.mean(validation.losses("error", risks[1:]))
    log_losses = validation.losses("log_loss", risks)
    gain, gain_se = validation.mean(log_losses[:-1] - log_losses[1:])
    positions = np.arange(len(blocks))
    table = pd.DataFrame(
        {
            "position": positions,
            "block": [COVARIATES, *fit.order_],
            "n_variables": [len(block) for block in blocks],
            "cv_error": error,
            "cv_error_se": error_se,
            "cv_log_loss": validation.mean(log_losses[1:])[0],
            "gain": gain,
            "gain_se": gain_se,
            "selected": positions <= fit.length_,
        }
    )
    if fit.costs_ is not None:
        totals = [fit.costs_.of(fit.model_.columns(length)) for length in range(len(blocks))]
        table["cost"] = np.diff(totals, prepend=0.0)
    return table.iloc[0 if fit.model_.has_covariates else 1 :].reset_index(drop=True)


def variables_table(fit: "DVCClassifier") -> pd.DataFrame:
    n_columns, folds = fit.n_features_in_, fit.validation_.folds
    block, position = np.full(n_columns, None), np.full(n_columns, np.nan)
    for name, columns in {COVARIATES: fit.model_.blocks[0], **fit.blocks_}.items():
        block[columns] = name
    for number, columns in enumerate(fit.model_.blocks):
        position[columns] = number
    chosen = np.concatenate(
        [columns for fold in folds for columns in fold.blocks[: fold.length + 1]]
    )
    table = {
        "variable": fit.schema_.names,
        "block": block,
        "position": position,
        "selected": fit.get_support(),
        # The paper's folds share one selection, so their agreement would mean nothing.
        "fold_frequency": np.nan
        if fit.settings_.paper
        else np.bincount(chosen, minlength=n_columns) / len(folds),
        "direction": _highest_class(fit.effects_, fit.classes_),
        **{
            f"effect_{k}": d
            for k, d in zip(fit.classes_, fit.effects_.T.astype(float), strict=True)
        },
    }
    return pd.DataFrame(table)


def _highest_class(effects: np.ndarray, classes: np.ndarray) -> pd.Categorical:
    """The class in which each variable stands highest against the rest, if it does in any."""
    raised = np.fmax(effects, 0)
    codes = np.where(raised.any(axis=1), raised.argmax(axis=1), -1)
    return pd.Categorical.from_codes(codes, classes)


def oof_table(fit: "DVCClassifier") -> pd.DataFrame:
    validation = fit.validation_
    cases, risks = validation.held_out(), validation.probabilities()
    table = pd.DataFrame(
        {
            "row": cases.rows,
            "fold": cases.folds,
            "truth": fit.classes_[cases.codes],
            "predicted": fit.decide(risks),
            **{f"prob_{label}": risks[:, k] for k, label in enumerate(fit.classes_)},
        }
    )
    return table.sort_values(["row", "fold"], ignore_index=True)
