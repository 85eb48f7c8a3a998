"""Turn what R sends into the objects that a Python user would pass, for the same door to check.

reticulate's own conversions lose missing values, factor levels and duplicate names, so
anything but a scalar or a list arrives as a dict with a ``kind``.
"""

import difflib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator

import dvcstat
from dvcstat._bridge._learner import RClassifier
from dvcstat._input import Labels, Schema, Table, read_labels
from dvcstat._input._predictors import canonical_matrix, refuse_duplicates, refuse_infinite


def from_r(value: Any) -> Any:
    if isinstance(value, list):
        return [from_r(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = dict(value)
    return _READERS[fields.pop("kind")](**fields)


def refuse_unknown(names: Iterable[str], function: Callable[..., Any]) -> None:
    """Name the arguments that ``function`` does not take, without Python's own wording."""
    known = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        return
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise TypeError(f"Unknown argument {name!r}.{hint}")


def _mapping(keys: list[str], values: list[Any]) -> dict[str, Any]:
    return dict(zip(keys, from_r(values), strict=True))


def _estimator(name: str, options: dict[str, Any]) -> Any:
    kind, given = getattr(dvcstat, name), from_r(options)
    refuse_unknown(given, kind)
    return kind(**given)


def _numbers(values: np.ndarray, whole: bool = False) -> np.ndarray:
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    missing = np.isnan(values)
    if missing.any():
        return np.where(missing, np.nan, values)
    return values.astype(np.int64) if whole else values


def _factor(codes: np.ndarray, levels: list[str], ordered: bool) -> pd.Categorical:
    return pd.Categorical.from_codes(codes - 1, pd.Index(levels, dtype=object), ordered)


def _text(codes: np.ndarray, levels: list[str]) -> np.ndarray:
    return np.array([None, *levels], dtype=object)[codes]


def _times(seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.to_datetime(_numbers(seconds), unit="s", errors="coerce")


def _opaque(description: str, n_rows: int) -> np.ndarray:
    return np.full(n_rows, _Opaque(description), dtype=object)


class _Opaque:
    """An R value with no meaning as a predictor. The door refuses it if the column is needed."""

    def __init__(self, description: str) -> None:
        self.description = description

    def __repr__(self) -> str:
        return self.description


def _dense(
    values: np.ndarray, names: list[str] | None, others: list[Any], positions: np.ndarray
) -> Any:
    """``values`` has the numeric columns; the ``others`` go at ``positions``, counted from 1."""
    values = _numbers(values)
    if names is None and not others:
        return values
    frame = pd.DataFrame(values, copy=False)
    if others:
        rest = pd.DataFrame(dict(enumerate(from_r(others))))
        is_other = np.zeros(values.shape[1] + len(others), dtype=bool)
        is_other[positions - 1] = True
        order = np.argsort(np.argsort(is_other, kind="stable"))
        frame = pd.concat([frame, rest], axis=1, ignore_index=True).iloc[:, order]
    frame.columns = range(frame.shape[1]) if names is None else pd.Index(names, dtype=object)
    return frame


def _sparse(
    values: np.ndarray,
    rows: np.ndarray,
    pointers: np.ndarray,
    shape: list[int],
    names: list[str] | None,
) -> Any:
    matrix = sparse.csc_array((_numbers(values), rows, pointers), tuple(shape))
    if names is None or 0 in shape:
        return matrix
    refuse_duplicates(names)
    return refuse_infinite(Table(canonical_matrix(matrix), Schema(np.array(names, dtype=object))))


def _labels(values: dict[str, Any], codes: np.ndarray, levels: list[str]) -> Labels:
    """Classes in the order of R's levels, after the door has seen the raw ``values``."""
    raw = from_r(values)
    read_labels(raw, raw)
    used, positions = np.unique(codes - 1, return_inverse=True)
    return Labels(np.array(levels, dtype=object)[used], positions)


_READERS: dict[str, Callable[..., Any]] = {
    "mapping": _mapping,
    "estimator": _estimator,
    "learner": RClassifier,
    "frozen": lambda model: FrozenEstimator(model),
    "series": lambda values: pd.Series(from_r(values)),
    "labelled": lambda values, rows, columns: pd.DataFrame(values, rows, columns),
    "numbers": _numbers,
    "positions": lambda values: values.astype(np.int64) - 1,
    "factor": _factor,
    "text": _text,
    "times": _times,
    "opaque": _opaque,
    "dense": _dense,
    "sparse": _sparse,
    "labels": _labels,
}
