"""Send rows down a finished tree."""

from typing import NamedTuple

import numpy as np
from numba import njit

from dvcstat.tree._records import LEFT, UNROUTED, side_of

# What a split met among some rows: the values nearest its cut, and any row that it could not send.
ENCOUNTER = np.dtype([("below", np.float64), ("above", np.float64), ("unrouted", np.bool_)])


class Descent(NamedTuple):
    """Where rows ended, and what happened on the way."""

    positions: np.ndarray  # per row, of the node that it reached
    consulted: np.ndarray  # (rows, columns read)
    encounters: np.ndarray  # per split


def routing_splits(nodes: np.ndarray, usesurrogate: int) -> np.ndarray:
    """The splits that can send a row: primaries, and surrogates if they are in use."""
    inner = nodes[nodes["right"] > 0]
    counts = inner["n_surrogates"] * (usesurrogate > 0)
    firsts = inner["first_split"] + 1 + inner["n_competitors"]
    surrogates = np.repeat(firsts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    return np.concatenate([inner["first_split"], surrogates])


def columns_read(nodes: np.ndarray, splits: np.ndarray, usesurrogate: int) -> np.ndarray:
    """The columns that a descent may read, in ascending order."""
    return np.unique(splits["column"][routing_splits(nodes, usesurrogate)])


def descend(
    nodes: np.ndarray,
    splits: np.ndarray,
    level_sides: np.ndarray,
    usesurrogate: int,
    last_resorts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> Descent:
    """Send down the rows of ``values``, which holds the ``columns`` of ``columns_read``.

    ``last_resorts`` gives each node's side for a row that no split can send; UNROUTED stops it.
    """
    encounters = np.zeros(len(splits), ENCOUNTER)
    encounters["below"], encounters["above"] = -np.inf, np.inf
    descent = Descent(np.zeros(len(values), np.int64), np.zeros(values.shape, bool), encounters)
    slots = np.searchsorted(columns, splits["column"])
    _descend(nodes, splits, level_sides, usesurrogate > 0, last_resorts, slots, values, *descent)
    return descent


@njit(cache=True, nogil=True)
def _descend(
    nodes: np.ndarray,
    splits: np.ndarray,
    level_sides: np.ndarray,
    use_surrogates: bool,
    last_resorts: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    consulted: np.ndarray,
    encounters: np.ndarray,
) -> None:
    for row in range(len(values)):
        at = 0
        while nodes[at]["right"]:
            node, side = nodes[at], UNROUTED
            for attempt in range(1 + node["n_surrogates"] * use_surrogates):
                index = node["first_split"] + (node["n_competitors"] + attempt if attempt else 0)
                value, met = values[row, slots[index]], encounters[index]
                consulted[row, slots[index]] = True
                if met["below"] < value < splits[index]["cut"]:
                    met["below"] = value
                if splits[index]["cut"] <= value < met["above"]:
                    met["above"] = value
                side = side_of(value, splits, level_sides, index)
                if side != UNROUTED:
                    break
                met["unrouted"] = True
            if side == UNROUTED:
                side = last_resorts[at]
            if side == UNROUTED:
                break
            at = at + 1 if side == LEFT else node["right"]
        positions[row] = at
