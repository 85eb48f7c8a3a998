"""The records and codes that the tree's kernels share.

Ties between splits are settled by rounding, as in rpart, so every kernel adds its terms one at a
time in a fixed order. Reordering a sum, or allowing fast-math, changes trees.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

# Where a split sends a row. A row is UNROUTED while another split may still take it.
LEFT, RIGHT, UNROUTED, STOPPED = 0, 1, 2, 3

MAX_DEPTH = 30
MIN_SCORE = 1e-10

NODE = np.dtype(
    [
        ("id", np.int64),  # the root is 1, and node k has children 2k and 2k + 1
        ("n", np.int64),
        ("weight", np.float64),
        ("deviance", np.float64),
        ("mean", np.float64),
        ("complexity", np.float64),  # in units of deviance
        ("right", np.int64),  # position of the right child, 0 at a leaf; the left one comes next
        ("first_split", np.int64),  # the primary; competitors and then surrogates follow it
        ("n_competitors", np.int64),
        ("n_surrogates", np.int64),
        ("majority", np.int64),  # the side with more weight, or UNROUTED
    ]
)

SPLIT = np.dtype(
    [
        ("column", np.int64),
        ("count", np.int64),
        ("score", np.float64),  # improvement, or a surrogate's agreement
        ("adjusted", np.float64),  # a surrogate's agreement beyond the majority rule
        ("cut", np.float64),  # NaN for an unordered factor, whose levels each have a side
        ("low_side", np.int64),  # where values below the cut go
    ]
)


class Control(NamedTuple):
    """The options of rpart that shape a tree, apart from ``cp``."""

    minsplit: int
    minbucket: int
    maxcompete: int
    maxsurrogate: int
    usesurrogate: int
    surrogatestyle: int
    maxdepth: int
    costs: np.ndarray  # per column; a split's improvement is divided by its column's


def parent_positions(nodes: np.ndarray) -> np.ndarray:
    """The position of each node's parent; the root's is its own."""
    inner = np.flatnonzero(nodes["right"])
    parents = np.zeros(len(nodes), np.int64)
    parents[inner + 1] = parents[nodes["right"][inner]] = inner
    return parents


# Compiled into whichever cached kernel calls it, without the cost of a Python entry point.
kernel = register_jitable(error_model="numpy")


@kernel
def midpoint(low: float, high: float) -> float:
    """Return a cut with ``low < cut <= high``, even for neighbouring or huge doubles."""
    cut = (low + high) / 2
    return cut if low < cut <= high else high


@kernel
def side_of(value: float, splits: np.ndarray, level_sides: np.ndarray, index: int) -> int:
    """Return the side to which split ``index`` sends a value. Levels count from 1."""
    if np.isnan(value):
        return UNROUTED
    cut, low_side = splits[index]["cut"], splits[index]["low_side"]
    if np.isnan(cut):
        return int(level_sides[index, int(value) - 1])
    return int(low_side if value < cut else 1 - low_side)
