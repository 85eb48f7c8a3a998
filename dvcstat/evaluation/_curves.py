"""The data behind the ROC and calibration plots, from a chain's outer folds."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve
from sklearn.utils.validation import check_is_fitted

from dvcstat._input import check_count, check_number
from dvcstat.evaluation._held_out import held_out_models, read_positive
from dvcstat.evaluation._intervals import bounded_interval, weighted_mean

if TYPE_CHECKING:
    from dvcstat.chain import DVCClassifier


def roc_data(fit: "DVCClassifier", positive: Any = None) -> pd.DataFrame:
    """The corners of the held-out ROC curves, of each class against the rest.

    The columns are ``model`` ("model", and "covariates" with ``always``), ``positive``,
    ``threshold``, ``false_positive_rate``, ``sensitivity`` and the curve's ``auc``. By default
    the positive class is the second of two, or each in turn of more.
    """
    check_is_fitted(fit)
    target, models = read_positive(positive, fit.classes_), held_out_models(fit.validation_)
    del models["no_variables"]
    present = models["model"].present
    if len(present) < 2 or target not in (None, *present):
        raise ValueError("A ROC curve needs held-out cases of the positive class and of another.")
    curves = []
    for name, model in models.items():
        for k in present if target is None else [target]:
            false, true, cuts = roc_curve(
                model.codes == k, model.scores[:, k], sample_weight=model.weights
            )
            curve = {
                "model": name,
                "positive": fit.classes_[k],
                "threshold": cuts,
                "false_positive_rate": false,
                "sensitivity": true,
                "auc": auc(false, true),
            }
            curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


def calibration_data(
    fit: "DVCClassifier", positive: Any = None, n_bins: int = 5, level: float = 0.95
) -> pd.DataFrame:
    """Held-out risks against what happened, in bins of equal width.

    A row per bin that has cases: ``positive``, the mean ``predicted`` risk, the ``observed``
    share with its interval ``lower`` to ``upper``, and ``n`` subjects. By default the risk is
    that of the second of two classes. With more it is that of each case's likeliest class, and
    ``positive`` is missing.
    """
    check_is_fitted(fit)
    n_bins = check_count("n_bins", n_bins, 1, 1000)
    level = check_number("level", level, 0, 1, strict=True)
    target, model = read_positive(positive, fit.classes_), held_out_models(fit.validation_)["model"]
    risks, events = model.forecasts(target)
    bins = np.minimum(risks * n_bins, n_bins - 1).astype(int)
    rows = []
    for inside in bins == np.unique(bins)[:, None]:
        weights, subjects = model.weights[inside], model.subjects[inside]
        observed = weighted_mean(events[inside].astype(float), weights)
        predicted = np.average(risks[inside], weights=weights)
        ends = bounded_interval(observed, subjects, level)
        rows.append((predicted, observed.value, *ends, len(np.unique(subjects))))
    table = pd.DataFrame(rows, columns=["predicted", "observed", "lower", "upper", "n"])
    table.insert(0, "positive", None if target is None else fit.classes_[target])
    return table
