"""Read arrays, sparse matrices and data frames into a Table."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dvcstat._input._columns import read_factor, read_numbers, refuse_numbered_cases
from dvcstat._input._limits import refuse_large, refuse_large_copy
from dvcstat._input._options import listed
from dvcstat._input._table import Schema, Table


def read_table(X: Any) -> Table:
    """Check the predictors of a fit. A Table passes unchanged."""
    if isinstance(X, Table):
        return X
    source = as_matrix_or_frame(X)
    refuse_large(source.shape)
    if source.shape[1] == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={source.shape}) while a minimum of 1 is required."
        )
    if source.shape[0] == 0:
        raise ValueError(f"X has 0 samples (shape={source.shape}); at least one row is needed.")
    if isinstance(source, pd.DataFrame):
        table = _read_frame(source)
    else:
        table = Table(canonical_matrix(source), Schema.unnamed(source.shape[1]))
    return refuse_infinite(table)


def as_matrix_or_frame(X: Any, needed: list[str] | None = None) -> Any:
    """A two-dimensional numeric array, sparse array or pandas frame, without reading its values.

    A polars frame must be converted, so it is first cut down to the ``needed`` columns.
    """
    polars = sys.modules.get("polars")
    if polars and isinstance(X, polars.DataFrame):
        narrow = needed and len(needed) < X.width and set(needed).issubset(X.columns)
        return _from_polars(X[needed] if narrow else X)
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    matrix = X if sparse.issparse(X) else np.asarray(X)
    if matrix.ndim != 2:
        raise ValueError(
            f"Expected a 2D table of rows and columns, got {type(X).__name__} with shape "
            f"{matrix.shape}. Reshape your data: one row per case and one column per variable."
        )
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is complex.")
    if matrix.dtype.kind in "biuf":
        return matrix
    # Rows that mix numbers and text must keep each value's type, which np.asarray does not.
    return pd.DataFrame(X if isinstance(X, list) else matrix).infer_objects()


def canonical_matrix(matrix: Any) -> Any:
    """A numeric matrix in the form that ``Table.values`` promises."""
    if sparse.issparse(matrix):
        values = sparse.csc_array(matrix.astype(np.float64))
        values.sum_duplicates()
        values.eliminate_zeros()
        return values
    if matrix.dtype.kind == "b":
        return matrix.view(np.uint8)
    usable = matrix.dtype.isnative and matrix.dtype not in (np.float16, np.longdouble)
    return matrix if usable else matrix.astype(np.float64)


def column_names(frame: pd.DataFrame) -> np.ndarray | None:
    """The frame's names as text, or None if its columns are merely numbered from 0."""
    labels = frame.columns
    if labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels))):
        return None
    if labels.inferred_type == "string" and not labels.hasnans:
        return labels.to_numpy(dtype=object, copy=True)
    return np.array([str(label) for label in labels], dtype=object)


def refuse_duplicates(names: Any) -> None:
    index = pd.Index(names, dtype=object)
    if index.has_duplicates:
        repeated = index[index.duplicated()].unique()
        raise ValueError(f"X has duplicate column names: {listed(repeated)}. Make them unique.")


def refuse_infinite(table: Table) -> Table:
    values = table.values
    if values.dtype.kind != "f" or 0 in table.shape:
        return table
    if table.is_sparse:
        entries = np.flatnonzero(np.isinf(values.data))
        infinite = np.unique(np.searchsorted(values.indptr, entries, side="right") - 1)
    else:
        infinite = np.flatnonzero(np.isinf(values).any(axis=0))
    if len(infinite):
        raise ValueError(
            f"X contains infinity in column {listed(table.schema.names[infinite])}. Replace it by "
            "a finite or missing value; the logarithm of zero is the usual cause."
        )
    return table


def plain_numbers(frame: pd.DataFrame) -> tuple[Any, np.ndarray]:
    """A matrix filled with the frame's numeric columns, and the positions of those left to read."""
    dtypes = frame.dtypes.to_numpy()
    distinct = set(dtypes)
    if distinct and all(map(_is_sparse, distinct)):
        return canonical_matrix(frame.sparse.to_coo()), np.arange(0)
    if len(distinct) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf":
        return canonical_matrix(frame.to_numpy()), np.arange(0)
    numeric = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    refuse_large_copy(*frame.shape)
    values = np.empty(frame.shape, order="F")
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    return values, np.flatnonzero(~numeric)


def _is_sparse(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def _read_frame(frame: pd.DataFrame) -> Table:
    given = column_names(frame)
    schema = Schema.unnamed(frame.shape[1]) if given is None else Schema(given)
    refuse_duplicates(schema.names)
    dtypes = frame.dtypes.tolist()
    if {_is_sparse(dtype) for dtype in set(dtypes)} != {True, False}:
        return _read_columns(frame, schema)
    # Sparse counts stay sparse beside a few covariates.
    is_sparse = np.array([_is_sparse(dtype) for dtype in dtypes])
    thin, full = np.flatnonzero(is_sparse), np.flatnonzero(~is_sparse)
    counts, rest = (_read_columns(frame.iloc[:, at], schema.select(at)) for at in (thin, full))
    values = sparse.hstack([counts.values, sparse.csc_array(rest.dense())], format="csc")
    levels = {int(full[position]): found for position, found in rest.schema.levels.items()}
    ordered = tuple(int(full[position]) for position in rest.schema.ordered)
    return Table(
        canonical_matrix(values[:, np.argsort(np.r_[thin, full])]),
        replace(schema, levels=levels, ordered=ordered),
    )


def _read_columns(frame: pd.DataFrame, schema: Schema) -> Table:
    names = schema.names
    values, others = plain_numbers(frame)
    levels, ordered = {}, []
    for position in others.tolist():
        column = frame.iloc[:, position]
        numbers = read_numbers(names[position], column)
        if numbers is None:
            numbers, found = read_factor(names[position], column)
            if found:
                levels[position] = found
            if found and getattr(column.dtype, "ordered", False):
                ordered.append(position)
        values[:, position] = numbers
    if not sparse.issparse(values):
        refuse_numbered_cases(values, names, levels)
    return Table(values, replace(schema, levels=levels, ordered=tuple(ordered)))


def _from_polars(frame: Any) -> pd.DataFrame:
    # polars' own to_pandas needs pyarrow.
    names, kinds = frame.columns, [type(dtype) for dtype in frame.dtypes]
    numeric = {kind for kind in set(kinds) if kind.is_float() or kind.is_integer()}
    others = [name for name, kind in zip(names, kinds, strict=True) if kind not in numeric]
    numbers = frame.drop(others) if others else frame
    matrix = numbers.to_numpy() if numbers.width else np.empty((len(frame), 0))
    result = pd.DataFrame(matrix, columns=pd.Index(numbers.columns, dtype=object), copy=False)
    if not others:
        return result
    rest = pd.DataFrame({name: _polars_column(frame[name]) for name in others})
    return pd.concat([result, rest], axis=1)[frame.columns]


def _polars_column(column: Any) -> Any:
    polars = sys.modules["polars"]
    if column.dtype == polars.Enum:
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list())
    if column.dtype == polars.Categorical:
        return pd.Categorical(column.to_list())
    return pd.Series(column.to_list(), dtype=object)
