"""Find a fitted model's columns in new data, or in a list that the user typed."""

import difflib
import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._input._columns import level_codes, read_numbers
from dvcstat._input._options import listed
from dvcstat._input._predictors import (
    as_matrix_or_frame,
    canonical_matrix,
    column_names,
    plain_numbers,
    refuse_duplicates,
    refuse_infinite,
)
from dvcstat._input._table import Schema, Table


def read_matching(
    X: Any,
    schema: Schema,
    columns: np.ndarray | None = None,
    *,
    owner: str = "the model",
    optional: bool = False,
) -> Table:
    """Read only the needed columns of new data, coded as they were in training.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Table
        Named columns are matched by name; others need the training width.
    schema : Schema
        Of the training data.
    columns : int array, optional
        Positions in ``schema`` of the columns to return, in that order. All by default.
    owner : str
        The estimator's name, for messages.
    optional : bool
        Treat an absent named column as wholly missing, not as an error.
    """
    wanted = np.arange(len(schema.names)) if columns is None else np.asarray(columns, dtype=np.intp)
    target = schema.select(wanted)
    needed = target.names.tolist() if schema.named else None
    source = X if isinstance(X, Table) else as_matrix_or_frame(X, needed)
    positions = _locate(source, schema, wanted, owner)
    found = np.flatnonzero(positions >= 0)
    if len(found) == len(wanted):
        return _read_columns(source, positions, target)
    if not optional:
        raise _absent("X lacks the needed column", target.names[positions < 0], _names(source))
    values = np.full((source.shape[0], len(wanted)), np.nan)
    values[:, found] = _read_columns(source, positions[found], target.select(found)).dense()
    return Table(values, target)


def find_columns(argument: str, items: Any, schema: Schema) -> np.ndarray:
    """Positions of the columns that ``argument`` gives as names, indices or a mask."""
    if isinstance(items, pd.Series) and items.dtype.kind == "b" and items.index.dtype.kind == "O":
        items = items.index[items]
    entries = [items] if isinstance(items, str) or not np.iterable(items) else list(items)
    n_columns = len(schema.names)
    if len(entries) == n_columns and all(isinstance(item, bool | np.bool_) for item in entries):
        return np.flatnonzero(entries)
    names = [item for item in entries if isinstance(item, str)]
    known = {name: position for position, name in enumerate(schema.names)} if names else {}
    if unknown := [name for name in names if name not in known]:
        raise _absent(f"{argument} names a column that X lacks:", unknown, schema.names)
    for item in entries:
        index = isinstance(item, Integral) and not isinstance(item, bool)
        if not isinstance(item, str) and not (index and 0 <= item < n_columns):
            raise ValueError(
                f"{argument} takes column names, or indices from 0 to {n_columns - 1}; "
                f"got {item!r}."
            )
    return np.array([known.get(item, item) for item in entries], dtype=np.intp)


def _names(source: Any) -> np.ndarray | None:
    if isinstance(source, Table):
        return source.schema.names if source.schema.named else None
    return column_names(source) if isinstance(source, pd.DataFrame) else None


def _locate(source: Any, schema: Schema, wanted: np.ndarray, owner: str) -> np.ndarray:
    """Where each wanted column is in ``source``; -1 if absent."""
    names, keys = _names(source), schema.names[wanted] if schema.named else None
    if isinstance(source, pd.DataFrame) and source.columns.dtype.kind in "iu":
        # Columns labelled by integers keep their labels when they are reordered or dropped.
        if keys is None and names is not None:
            keys = wanted.astype(str)
        elif names is None and schema.named and all(map(str.isdigit, schema.names)):
            names = np.arange(source.shape[1]).astype(str)
    if names is not None and keys is not None:
        index = pd.Index(names, dtype=object)
        if index.has_duplicates:
            refuse_duplicates(index[index.isin(keys)])
        return index.get_indexer_for(pd.Index(keys, dtype=object))
    if source.shape[1] != len(schema.names):
        raise ValueError(
            f"X has {source.shape[1]} features, but {owner} is expecting {len(schema.names)} "
            "features as input. Columns are matched by position unless both tables have names."
        )
    return wanted


def _read_columns(source: Any, positions: np.ndarray, target: Schema) -> Table:
    if isinstance(source, Table):
        part = source.select(positions)
        if part.schema.levels == target.levels:
            return Table(part.values, target)
        frame = part.to_frame()
    elif isinstance(source, pd.DataFrame):
        frame = source.iloc[:, positions]
    else:
        matrix = source if isinstance(source, np.ndarray) else canonical_matrix(source)
        whole = np.array_equal(positions, np.arange(matrix.shape[1]))
        part = Table(canonical_matrix(matrix if whole else matrix[:, positions]), target)
        if not target.levels:
            return refuse_infinite(part)
        frame = pd.DataFrame(part.dense())
    values, others = plain_numbers(frame)
    if target.levels:
        values = Table(values, target).dense()
    for position in sorted({*others.tolist(), *target.levels}):
        name, levels = target.names[position], target.levels.get(position)
        values[:, position] = _recode(name, frame.iloc[:, position], levels)
    return refuse_infinite(Table(values, target))


def _recode(name: str, column: pd.Series, levels: tuple[str, ...] | None) -> np.ndarray:
    if levels is None:
        numbers = read_numbers(name, column.astype(object))
        if numbers is not None:
            return numbers
        blank, text = level_codes(column, ())
        if not text:
            return blank
        unreadable = np.isnan(pd.to_numeric(text, errors="coerce"))
        raise ValueError(
            f"Column {name!r} held numbers in training but is now text or a factor (for example "
            f"{text[unreadable.argmax()]!r}). Convert it to numbers."
        )
    codes, unknown = level_codes(column, levels)
    if unknown:
        warnings.warn(
            f"Column {name!r} has the level {listed(unknown)}, not among the training levels "
            f"{listed(levels)}; it is treated as missing.",
            stacklevel=2,
        )
    return codes


def _absent(message: str, names: Any, present: Any) -> ValueError:
    close = difflib.get_close_matches(names[0], list(present), n=1, cutoff=0.8)
    hint = f" The nearest name there is {close[0]!r}." if close else ""
    return ValueError(f"{message} {listed(names)}.{hint}")
