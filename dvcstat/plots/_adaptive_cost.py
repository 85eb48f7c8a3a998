"""Error against the cost of measurement."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from dvcstat.adaptive import AVSClassifier, CostSelection, SequentialClassifier
from dvcstat.adaptive._base import chain_costs
from dvcstat.chain import DVCClassifier
from dvcstat.plots._canvas import BLUE, GREY, VERMILION, axes_for, legend

Priced = DVCClassifier | AVSClassifier | SequentialClassifier | CostSelection
_FIXED = "One length for all"


def error_cost_data(result: Priced) -> pd.DataFrame:
    """The points of ``plot_error_cost``: ``rule``, ``cost``, ``error`` and ``selected``.

    The cost is a number of variables if the chain has no costs. For ``select_by_cost`` the
    error is the expected error cost, and otherwise the held-out error rate.
    """
    if not isinstance(result, Priced):
        raise TypeError(
            "This needs a fitted DVCClassifier, AVSClassifier or SequentialClassifier, or the "
            f"result of select_by_cost; got {type(result).__name__}."
        )
    columns = ["rule", "cost", "error", "selected"]
    if isinstance(result, CostSelection):
        frontier = result.frontier
        return frontier.assign(rule="Best subset for its cost", error=frontier.error_cost)[columns]
    if isinstance(result, DVCClassifier):
        return _along_chain(result)[columns]
    name = "By subgroup" if isinstance(result, AVSClassifier) else "Stop when confident"
    adaptive, chain = result.frontier_.assign(rule=name), result.estimator_
    fixed = _along_chain(chain).loc[: chain.length_].assign(selected=False)
    return pd.concat([fixed[columns], adaptive[columns]], ignore_index=True)


def plot_error_cost(result: Priced, *, ax: Axes | None = None) -> Axes:
    """Error against cost for a chain, an adaptive rule beside its chain, or ``select_by_cost``."""
    data, ax = error_cost_data(result), axes_for(ax)
    for rule, points in data.groupby("rule", sort=False):
        colour = GREY if rule == _FIXED and data.rule.nunique() > 1 else BLUE
        steps = "steps-post" if isinstance(result, CostSelection) else "default"
        size = 4 if len(points) < 30 else 2
        ax.plot(points.cost, points.error, "o-", ms=size, c=colour, ds=steps, label=rule)
    chosen = data[data.selected]
    ax.plot(chosen.cost, chosen.error, "o", ms=12, mfc="none", c=VERMILION, label="Selected")
    if isinstance(result, CostSelection):
        ax.axhline(result.model_error_cost, color=GREY, ls=":", label="The full model")
        ax.set(xlabel="Cost of measurement per case", ylabel="Expected error cost per case")
    else:
        chain = result if isinstance(result, DVCClassifier) else result.estimator_
        weighted = "weighted " if np.ptp(chain.validation_.class_weights) else ""
        biased = "\n(selection-biased)" if chain.settings_.paper else ""
        ax.set_ylabel(f"Cross-validated {weighted}error{biased}")
        ax.set_xlabel(f"Mean {'number of variables' if chain.costs_ is None else 'cost'} per case")
    ax.set_ylim(bottom=-0.03 * (data.error.max() or 1.0))
    legend(ax)
    return ax


def _along_chain(chain: DVCClassifier) -> pd.DataFrame:
    """A row for each length from 0."""
    check_is_fitted(chain)
    validation, costs = chain.validation_, chain_costs(chain).along(chain.model_.blocks)
    errors = validation.mean(validation.losses("error", validation.by_length()))[0]
    selected = np.arange(len(costs)) == chain.length_
    return pd.DataFrame({"rule": _FIXED, "cost": costs, "error": errors, "selected": selected})
