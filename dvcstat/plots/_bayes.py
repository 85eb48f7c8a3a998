"""The consensus tree of a fitted diffusion tree."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import leaves_list
from sklearn.utils.validation import check_is_fitted

from dvcstat.plots._canvas import BLUE, GREY, VERMILION, axes_for, legend, shortened

if TYPE_CHECKING:
    from dvcstat.bayes import DiffusionTreeClassifier

_MARKERS = "os^Dv"


def consensus_tree_data(fit: "DiffusionTreeClassifier") -> pd.DataFrame:
    """The consensus tree as line segments, with time as ``x`` and the cases in order as ``y``.

    The columns are ``x``, ``y``, ``xend`` and ``yend``; then, on the segment that ends at a case,
    its position ``case`` and its ``label``, which is missing if it is unlabelled.
    """
    check_is_fitted(fit)
    merges, labels = fit.consensus_, fit.cases_["label"]
    n_cases, pairs = len(labels), merges[:, :2].astype(int)
    time = np.concatenate([np.ones(n_cases), 1 - merges[:, 2]])
    place, start = np.zeros((2, len(time)))
    place[leaves_list(merges)] = np.arange(n_cases)
    for fork, pair in enumerate(pairs, start=n_cases):
        place[fork], start[pair] = place[pair].mean(), time[fork]
    segments = pd.DataFrame(
        {
            "x": np.concatenate([start, time[n_cases:]]),
            "y": np.concatenate([place, place[pairs[:, 0]]]),
            "xend": np.concatenate([time, time[n_cases:]]),
            "yend": np.concatenate([place, place[pairs[:, 1]]]),
        }
    )
    return segments.assign(case=pd.Series(range(n_cases), dtype="Int64"), label=labels)


def plot_consensus_tree(fit: "DiffusionTreeClassifier", *, ax: Axes | None = None) -> Axes:
    """The cases clustered by their mean divergence times, each marked with its class.

    Every class has its own column of marks, so that even a rare one shows in a large tree.
    """
    data = consensus_tree_data(fit)
    cases = data.dropna(subset="case")
    ax = axes_for(ax, 7.0, 5.5)
    lines = data[["x", "y", "xend", "yend"]].to_numpy().reshape(-1, 2, 2)
    width = float(np.clip(120 / len(cases), 0.25, 1))
    ax.add_collection(LineCollection(list(lines), colors="0.25", linewidths=width))
    palette = [BLUE, VERMILION] if len(fit.classes_) == 2 else colormaps["Dark2"](range(7))
    columns = [
        (shortened(label), cases.y[cases.label == label], palette[k % len(palette)])
        for k, label in enumerate(fit.classes_)
    ]
    if cases.label.isna().any():
        columns.append(("unlabelled", cases.y[cases.label.isna()], GREY))
    gap, size = min(0.025, 0.45 / len(columns)), float(np.clip(300 / len(cases), 1.5, 4))
    marks = [
        ax.plot(
            np.full(len(places), 1 + gap * (k + 1)),
            places,
            _MARKERS[k % len(_MARKERS)],
            color=colour,
            markersize=size,
            markeredgewidth=0,
        )[0]
        for k, (_, places, colour) in enumerate(columns)
    ]
    ax.set(xlabel="Divergence time", xticks=np.linspace(0, 1, 6), yticks=[])
    ax.set(ylabel=f"{len(cases):,} cases", xlim=(0, 1 + gap * (len(columns) + 1)))
    ax.margins(y=0.01)
    legend(
        ax,
        handles=marks,
        labels=[name for name, _, _ in columns],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        markerscale=6 / size,
        ncols=1 + len(columns) // 30,
    )
    return ax
