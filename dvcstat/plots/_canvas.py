"""What the figures share: colours, new axes, and users' names shown as plain text."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#767676"


def axes_for(ax: Axes | None, width: float = 6.0, height: float = 4.0) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(name: Any, limit: int = 28) -> str:
    """A name on one line. A long one loses its middle, since names often differ at the end."""
    text = " ".join(str(name).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def name_ticks(axis: Axis, positions: Any, labels: Iterable[str], **style: Any) -> None:
    """Label ticks with text that is never read as mathematics."""
    axis.set_ticks(positions, list(labels), parse_math=False, **style)


def legend(ax: Axes, **options: Any) -> None:
    """Add a legend whose text is never read as mathematics."""
    for text in ax.legend(frameon=False, fontsize="small", **options).get_texts():
        text.set_parse_math(False)


def slanted() -> dict[str, Any]:
    """The style of long labels on a horizontal axis."""
    return {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
