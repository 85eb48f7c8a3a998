"""Score a selection of variables against the ones known to be relevant."""

from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dvcstat._input import listed


class SelectionScores(NamedTuple):
    """The relevant share of a selection, the selected share of the relevant, and their F1."""

    precision: float
    recall: float
    f1: float


class _Variables(NamedTuple):
    """A set of variables, by each of the means that its input offers."""

    positions: set[int] | None = None
    names: set[str] | None = None
    width: int | None = None


def selection_scores(selected: Any, relevant: Any) -> SelectionScores:
    """Precision, recall and F1 of a selection of variables.

    Parameters
    ----------
    selected, relevant : masks, indices from 0, or names
        A mask goes with either of the others if it is a Series indexed by name, and
        otherwise with indices. Three or more numbers that are all 0 or 1 are a mask.

    Notes
    -----
    If one set is empty every score is 0, and if both are, every score is 1.

    Examples
    --------
    >>> selection_scores([True, True, False, False], [0, 2])
    SelectionScores(precision=0.5, recall=0.5, f1=0.5)
    >>> selection_scores(["TP53"], ["TP53", "BRCA1"]).recall
    0.5
    """
    chosen, true = _comparable(_read("selected", selected), _read("relevant", relevant))
    if not chosen or not true:
        return SelectionScores(*[float(chosen == true)] * 3)
    hits = len(chosen & true)
    return SelectionScores(
        hits / len(chosen), hits / len(true), 2 * hits / (len(chosen) + len(true))
    )


def _read(argument: str, given: Any) -> _Variables:
    if isinstance(given, Mapping):
        given = pd.Series(given)
    # As objects, a list that mixes names and numbers is not all turned into text.
    dtype = None if hasattr(given, "dtype") else object
    values = np.atleast_1d(np.asarray(list(given) if isinstance(given, Set) else given, dtype))
    if values.ndim != 1:
        raise ValueError(f"{argument} must be one mask or list of variables; got {values.shape}.")
    if not len(values):
        return _Variables(set(), set())
    if pd.isna(values).any():
        raise ValueError(f"{argument} has a missing value; it takes a mask, indices or names.")
    kind = pd.api.types.infer_dtype(values)
    if kind == "string":
        return _Variables(names=set(values))
    if kind not in ("boolean", "integer", "floating", "mixed-integer-float"):
        raise ValueError(
            f"{argument} must be a mask, all indices or all names; got {listed(values)}."
        )
    numbers = values.astype(np.float64)
    if kind == "boolean" or (len(values) > 2 and np.isin(numbers, (0, 1)).all()):
        positions = np.flatnonzero(numbers)
        named = isinstance(given, pd.Series) and given.index.inferred_type == "string"
        names = set(given.index[positions]) if named else None
        return _Variables(set(positions.tolist()), names, len(values))
    invalid = (numbers > 2**53) | (numbers < 0) | (numbers != np.round(numbers))
    if invalid.any():
        raise ValueError(f"{argument} has {listed(values[invalid])}, which cannot be an index.")
    return _Variables(set(numbers.astype(int).tolist()))


def _comparable(selected: _Variables, relevant: _Variables) -> tuple[set[Any], set[Any]]:
    if selected.names is not None and relevant.names is not None:
        return selected.names, relevant.names
    if selected.positions is None or relevant.positions is None:
        raise ValueError(
            "One of selected and relevant has names and the other has none. Give both as names, "
            "or both as masks or indices."
        )
    widths = [width for width in (selected.width, relevant.width) if width is not None]
    if len(set(widths)) > 1:
        raise ValueError(f"The masks differ in length: {widths[0]} and {widths[1]} variables.")
    if widths and max(selected.positions | relevant.positions, default=0) >= widths[0]:
        raise ValueError(f"An index lies beyond the mask, which has {widths[0]} variables.")
    return selected.positions, relevant.positions
