"""Figures of a fitted chain: its held-out loss by length, and the correlations of its blocks."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.utils.validation import check_is_fitted

from dvcstat._input import check_choice, check_count
from dvcstat._scaling import fit_scaling
from dvcstat.chain._problem import COVARIATES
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

_LOSSES = {
    "error": "error",
    "balanced_error": "balanced error",
    "log_loss": "log loss",
    "brier": "Brier score",
}
_MAX_LABELS = 40


def chain_data(fit: "DVCClassifier", loss: str = "error") -> pd.DataFrame:
    """The held-out loss at each length from 0, with its standard error.

    ``loss`` is "error", "balanced_error", "log_loss" or "brier". The columns are ``length``,
    ``block`` (the one added there), ``n_variables`` (in all up to there), ``loss``, ``se``,
    ``chosen`` and ``no_variables``, the loss of the class frequencies.
    """
    check_is_fitted(fit)
    validation, blocks = fit.validation_, fit.model_.blocks
    risks = np.concatenate([validation.baseline()[None], validation.by_length()])
    means, errors = validation.mean(validation.losses(check_choice("loss", loss, _LOSSES), risks))
    lengths = np.arange(len(blocks))
    return pd.DataFrame(
        {
            "length": lengths,
            "block": [COVARIATES if len(blocks[0]) else "none", *fit.order_],
            "n_variables": np.cumsum([len(block) for block in blocks]),
            "loss": means[1:],
            "se": errors[1:],
            "chosen": lengths == fit.length_,
            "no_variables": means[0],
        }
    )


def plot_chain(fit: "DVCClassifier", loss: str = "error", *, ax: Axes | None = None) -> Axes:
    """The cross-validated loss along the chain, with one standard error and the chosen length.

    By default log loss chooses the length, so the error need not be least there.
    """
    data = chain_data(fit, loss)
    step = -(-len(data) // 20)
    shown = data[data.length % step == fit.length_ % step]
    names = [shortened(name) for name in shown.block]
    long = max(map(len, names)) * len(names) > 60
    ax = axes_for(ax, 6.0, 4.8 if long else 4.0)
    ax.axhline(data.no_variables[0], color=GREY, ls=":", label="No variables")
    ax.errorbar(
        data.length, data.loss, data.se, fmt="o-", ms=4, capsize=2, color=BLUE, label="± 1 SE"
    )
    chosen = f"Chosen length: {fit.length_}"
    ax.plot(fit.length_, data.loss[fit.length_], "o", ms=12, mfc="none", c=VERMILION, label=chosen)
    name_ticks(ax.xaxis, shown.length, names, **(slanted() if long else {}))
    counts = ax.secondary_xaxis("top")
    name_ticks(counts.xaxis, shown.length, map(str, shown.n_variables), size="small")
    counts.set_xlabel("Variables in the chain")
    weighted = "weighted " if np.ptp(fit.validation_.class_weights) else ""
    biased = "\n(selection-biased)" if fit.settings_.paper else ""
    ax.set_ylabel(f"Cross-validated {weighted}{_LOSSES[loss]}{biased}")
    ax.set(xlabel="Block added", xlim=(-0.5, len(data) - 0.5), ylim=(0, None))
    # Just under the no-variable line is clear of a curve that falls; a flat one leaves the floor.
    falls = data.loss.iloc[-1] < 0.6 * data.no_variables[0]
    legend(ax, **({"loc": "upper right", "bbox_to_anchor": (1, 0.88)} if falls else {}))
    return ax


def block_correlation_data(fit: "DVCClassifier", X: Any, max_variables: int = 200) -> pd.DataFrame:
    """Correlations in ``X`` between the chain's variables, block by block in the chain's order.

    A row per pair: ``row`` and ``column`` (places on the map, from 0), ``correlation``, and the
    row's ``variable``, ``block`` and ``selected``. A factor has a place for each indicator.
    Past ``max_variables``, the widest blocks are thinned evenly. Missing values are left out
    pair by pair.
    """
    check_is_fitted(fit)
    blocks = _thinned(fit.model_.blocks, check_count("max_variables", max_variables, 1, 2000))
    table = fit._read_new(X, np.concatenate(blocks))
    values, schema = table.dense(), table.schema
    scaling = fit_scaling(values, schema.n_levels)
    scores = np.where(np.isnan(values[:, scaling.source]), np.nan, scaling.apply(values))
    names = [
        schema.names[j] if level < 0 else f"{schema.names[j]} = {schema.levels[j][level]}"
        for j, level in zip(scaling.source, scaling.level, strict=True)
    ]
    positions = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])[scaling.source]
    rows, columns = np.indices((len(names), len(names))).reshape(2, -1)
    return pd.DataFrame(
        {
            "row": rows,
            "column": columns,
            "correlation": pd.DataFrame(scores).corr().to_numpy().ravel(),
            "variable": np.array(names, dtype=object)[rows],
            "block": np.array([COVARIATES, *fit.order_], dtype=object)[positions[rows]],
            "selected": positions[rows] <= fit.length_,
        }
    )


def plot_block_correlation(
    fit: "DVCClassifier", X: Any, max_variables: int = 200, *, ax: Axes | None = None
) -> Axes:
    """A map of the correlations within and between blocks. Selected blocks have a solid frame."""
    data = block_correlation_data(fit, X, max_variables)
    if data.empty:
        raise ValueError("The chain has no blocks, so there are no correlations to draw.")
    places = data[data.column == 0].reset_index()
    size = len(places)
    ax = axes_for(ax, 7.0, 6.0)
    matrix = data.correlation.to_numpy().reshape(size, size)
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Correlation", shrink=0.7)
    ax.set_facecolor("0.8")
    spans = places.groupby("block", sort=False).agg(
        start=("row", "min"), width=("row", "size"), selected=("selected", "first")
    )
    for start, width, selected in spans.itertuples(index=False):
        style: dict[str, Any] = {"lw": 1.5} if selected else {"lw": 0.8, "ls": "--"}
        corner = (start - 0.5, start - 0.5)
        ax.add_patch(Rectangle(corner, width, width, fill=False, clip_on=False, **style))
    centres = _apart(spans.start + (spans.width - 1) / 2, size / 25)
    names = [shortened(name) for name in centres.index]
    name_ticks(ax.xaxis, centres, names, size="small", **slanted())
    if size <= _MAX_LABELS:
        name_ticks(ax.yaxis, places.row, map(shortened, places.variable), size="x-small")
    else:
        name_ticks(ax.yaxis, centres, names, size="small")
    ax.set_xlabel("Blocks in the order of the chain (solid frame: selected)")
    return ax


def _thinned(blocks: list[np.ndarray], budget: int) -> list[np.ndarray]:
    """The blocks, cut to the greatest common width that fits the budget, and at least 1."""
    widths = np.array([len(block) for block in blocks])
    limits = np.arange(1, budget + 1)
    limit = max(np.sum(np.minimum(widths, limits[:, None]).sum(axis=1) <= budget), 1)
    return [
        block[np.linspace(0, len(block) - 1, min(len(block), limit), dtype=int)] for block in blocks
    ]


def _apart(centres: pd.Series, gap: float) -> pd.Series:
    """The earliest of some increasing positions that lie at least ``gap`` apart."""
    kept = [0]
    for number, centre in enumerate(centres):
        if centre - centres.iloc[kept[-1]] >= gap:
            kept.append(number)
    return centres.iloc[kept]
