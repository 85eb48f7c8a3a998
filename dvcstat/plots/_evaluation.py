"""Figures of held-out performance, effect sizes, stability and comparisons."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from dvcstat._input import check_choice, check_count
from dvcstat.evaluation._curves import calibration_data, roc_data
from dvcstat.plots._canvas import (
    BLUE,
    GREY,
    VERMILION,
    axes_for,
    legend,
    name_ticks,
    shortened,
    slanted,
)

if TYPE_CHECKING:
    from dvcstat.chain import DVCClassifier

_NAMED_CURVES = 8
_LARGEST_EFFECT = 100.0


def plot_roc(fit: "DVCClassifier", positive: Any = None, *, ax: Axes | None = None) -> Axes:
    """Held-out ROC curves, with those of the covariates alone dashed.

    Of many classes, the eight with the least AUC are named and the rest are grey.
    """
    data = roc_data(fit, positive)
    curves = data.groupby(["model", "positive"], sort=False)
    areas = curves.auc.first()["model"]
    named = areas.index[areas.rank(method="first") <= _NAMED_CURVES].tolist()
    ax = _unit_square(fit, ax)
    for (model, label), curve in curves:
        alone = model == "covariates"
        style: dict[str, Any] = {"color": "0.8", "lw": 0.8, "zorder": 1}
        if label in named:
            style = {"color": BLUE if len(areas) == 1 else f"C{named.index(label)}"}
            if len(areas) == 1 or not alone:
                name = "Covariates alone" if alone else "Chain" if len(areas) == 1 else label
                style["label"] = f" {shortened(name)}: AUC {curve.auc.iloc[0]:.3f}"
        ax.plot(curve.false_positive_rate, curve.sensitivity, ls="--" if alone else "-", **style)
    subject = f"class {shortened(named[0])}" if len(areas) == 1 else "each class against the rest"
    ax.set_xlabel("1 - specificity")
    ax.set_ylabel(f"Sensitivity for {subject}", parse_math=False)
    legend(ax, loc="lower right")
    return ax


def plot_calibration(
    fit: "DVCClassifier",
    positive: Any = None,
    n_bins: int = 5,
    level: float = 0.95,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Observed against predicted held-out risk, with intervals and each bin's subject count."""
    data = calibration_data(fit, positive, n_bins, level)
    ax = _unit_square(fit, ax)
    ax.vlines(data.predicted, data.lower, data.upper, color=BLUE, lw=1)
    ax.plot(data.predicted, data.observed, "o-", color=BLUE)
    for row in data.itertuples():
        place = np.clip(row.predicted, 0.06, 0.94)
        ax.text(place, 1.03, f"n = {row.n}", ha="center", size="x-small", color=GREY)
    label = data.positive[0]
    subject = "the likeliest class" if pd.isna(label) else f"class {shortened(label)}"
    ax.set_xlabel(f"Predicted risk of {subject}", parse_math=False)
    ax.set(ylabel=f"Observed share, with {100 * level:g}% interval", ylim=(-0.02, 1.08))
    return ax


def effects_data(fit: "DVCClassifier", max_variables: int = 30) -> pd.DataFrame:
    """The selected variables with the largest effects: ``variable``, ``class`` and ``effect``.

    Variables come in order of the class in which they are highest, the largest effect first.
    """
    table = fit.variables_
    effects = table.loc[table.selected & table.direction.notna()].filter(regex="^effect_")
    sizes = effects.abs().max(axis=1).nlargest(check_count("max_variables", max_variables))
    rows = table.direction[sizes.index].sort_values(kind="stable").index
    return pd.DataFrame(
        {
            "variable": np.repeat(table.variable[rows].to_numpy(), len(fit.classes_)),
            "class": np.tile(fit.classes_, len(rows)),
            "effect": effects.loc[rows].to_numpy().ravel(),
        }
    )


def plot_effects(fit: "DVCClassifier", max_variables: int = 30, *, ax: Axes | None = None) -> Axes:
    """Effect sizes of the selected variables: bars for two classes, and a heat map for more."""
    data = effects_data(fit, max_variables)
    if data.empty:
        raise ValueError("No selected variable has an effect size, so there is nothing to draw.")
    n_classes, names = len(fit.classes_), [shortened(label) for label in fit.classes_]
    effects = data.effect.to_numpy().reshape(-1, n_classes).clip(-_LARGEST_EFFECT, _LARGEST_EFFECT)
    ax = _rows(ax, [shortened(name) for name in data.variable[::n_classes]])
    title = "Adjusted Cohen's d" if fit.model_.has_covariates else "Cohen's d"
    if n_classes == 2:
        higher = effects.argmax(axis=1)
        for k in np.unique(higher):
            rows = np.flatnonzero(higher == k)
            ax.barh(
                rows, effects[rows, 1], color=(BLUE, VERMILION)[k], label=f"Higher in {names[k]}"
            )
        ax.axvline(0, color="black", lw=0.8)
        ax.set_xlabel(title)
        legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1))
    else:
        reach = np.nanmax(np.abs(effects))
        image = ax.imshow(effects, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label=f"{title} against the other classes")
        long = max(map(len, names)) * n_classes > 40
        name_ticks(ax.xaxis, range(n_classes), names, size="small", **(slanted() if long else {}))
    return ax


def stability_data(table: pd.DataFrame, max_variables: int = 30) -> pd.DataFrame:
    """The most frequent rows of a ``stability`` table, without those never selected."""
    count = check_count("max_variables", max_variables)
    return table[table.frequency > 0].nlargest(count, "frequency").reset_index(drop=True)


def plot_stability(table: pd.DataFrame, max_variables: int = 30, *, ax: Axes | None = None) -> Axes:
    """Selection frequencies from ``stability``, with the index and its interval as the title."""
    data = stability_data(table, max_variables)
    ax = _rows(ax, [shortened(name) for name in data.variable])
    ax.barh(data.index, data.frequency, color=BLUE)
    ax.axvline(0.5, color=GREY, ls=":")
    ax.set(xlabel="Selection frequency over half-samples", xlim=(0, 1))
    index, lower, upper = table[["stability", "stability_lower", "stability_upper"]].iloc[0]
    if data.empty:
        ax.set_title("No variable was ever selected", size="medium")
    elif np.isfinite(index):
        ax.set_title(f"Stability {index:.2f} ({lower:.2f} to {upper:.2f})", size="medium")
    return ax


def plot_comparison(table: pd.DataFrame, metric: Any = None, *, ax: Axes | None = None) -> Axes:
    """Paired differences from ``compare`` with their intervals, for one metric (the first)."""
    metrics = table.metric.unique()
    metric = metrics[0] if metric is None else check_choice("metric", metric, metrics)
    data = table[table.metric == metric].reset_index(drop=True)
    pairs = zip(data["first"], data["second"], strict=True)
    ax = _rows(ax, [f"{shortened(a, 20)} \N{MINUS SIGN} {shortened(b, 20)}" for a, b in pairs], 0.4)
    ax.axvline(0, color=GREY, ls=":")
    ax.hlines(data.index, data.lower, data.upper, color=BLUE)
    for clear, rows in data.groupby(data.better.notna()):
        label = "Significant after Holm's correction" if clear else "Not significant"
        ax.plot(rows.difference, rows.index, "o", c=BLUE, mfc=BLUE if clear else "w", label=label)
    ax.set_xlabel(f"Difference in {metric}", parse_math=False)
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def _unit_square(fit: "DVCClassifier", ax: Axes | None) -> Axes:
    ax = axes_for(ax, 4.8, 4.8)
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    if fit.settings_.paper:
        ax.set_title("Selection-biased cross-validation", size="medium")
    return ax


def _rows(ax: Axes | None, labels: list[str], height: float = 0.18) -> Axes:
    """Axes with a labelled row for each entry, from the top down."""
    ax = axes_for(ax, 6.5, 1.6 + height * max(len(labels), 4))
    name_ticks(ax.yaxis, range(len(labels)), labels, size="small")
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    return ax
