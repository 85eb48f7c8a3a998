"""The p-values of the screening tests, against what chance would give."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

_COLOURS = {"rank": "#0072B2", "nonzero": "#D55E00", "runs": "#009E73"}


def screening_data(table: Any) -> pd.DataFrame:
    """The points of ``plot_screening``, from the result of ``screen`` or a fitted ``Screener``.

    One row per test that was made: ``test``, ``variable``, ``p_value``, ``selected``, and the
    ``observed`` and ``expected`` values of -log10(p), where the latter is a uniform quantile.
    """
    table = getattr(table, "table_", table)
    if not isinstance(table, pd.DataFrame) or "method_rank" not in table:
        raise ValueError(
            "Pass the whole table that screen returns, or a fitted Screener; "
            f"got a {type(table).__name__} with no column 'method_rank'."
        )
    parts = []
    for test in _COLOURS:
        made = table[table[f"method_{test}"] != "untested"].sort_values(f"p_{test}", kind="stable")
        part = {
            "test": test,
            "variable": made["variable"],
            "p_value": made[f"p_{test}"],
            "selected": made["selected"],
            "observed": np.abs(np.log10(made[f"p_{test}"])),
            "expected": -np.log10(np.arange(1, len(made) + 1) / (len(made) + 1)),
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def plot_screening(table: Any, ax: Axes | None = None) -> Axes:
    """Draw a quantile plot of each test's p-values. Selected variables are solid.

    Variables with no bearing on the class fall on the diagonal, or below it if they have ties.
    """
    points = screening_data(table)
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    ax.axline((0, 0), slope=1, color="0.5", linewidth=1, linestyle="--", label="chance")
    for test, part in points.groupby("test", sort=False):
        colour = _COLOURS[str(test)]
        # Of points that cover each other, one is enough, and keeps a vector file small.
        pixels = (part[["expected", "observed"]] * 200).round().assign(selected=part["selected"])
        part = part[~pixels.duplicated()]
        faces = np.where(part["selected"], colour, "#FFFFFF")
        style: dict[str, Any] = {"s": 12, "edgecolors": colour, "linewidths": 0.6}
        ax.scatter(part["expected"], part["observed"], c=faces, **style)
        ax.scatter([], [], c=colour, label=f"{test} test", **style)
    ax.scatter([], [], s=12, c="white", edgecolors="0.3", linewidths=0.6, label="not selected")
    ax.set(xlabel="Expected -log₁₀ p", ylabel="Observed -log₁₀ p", xlim=(0, None), ylim=(0, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper left")
    return ax
