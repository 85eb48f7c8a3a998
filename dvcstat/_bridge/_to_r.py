"""Turn results into forms that reticulate converts exactly: tagged dicts of plain arrays."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from dvcstat._bridge._wording import report_in_r, rule_in_r
from dvcstat._codec import dumps
from dvcstat._input import Table
from dvcstat._report import Report

# Columns of result tables that count from 0 in Python.
_INDEX_COLUMNS = ("row", "column", "case", "fold", "repeat")
_RULE_COLUMNS = ("rule", "branch")
_MAX_INTEGER = 2**31 - 1
_MODES = {"boolean": "logical", "integer": "integer"}


def to_r(value: Any) -> Any:
    if isinstance(value, Report):
        return report_in_r(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > _MAX_INTEGER:
        return float(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, BaseEstimator):
        content = bytearray(dumps(value))
        return {"kind": "state", "type": type(value).__name__, "bytes": content, "live": value}
    if isinstance(value, Table):
        return _table(value)
    if isinstance(value, pd.DataFrame):
        return _frame(value)
    if isinstance(value, pd.Series):
        return _vector(value) | {"names": [str(name) for name in value.index]}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = np.array(value, dtype=object)
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray | pd.Index):
        flat = _vector(pd.Series(np.ravel(value, order="F"), copy=False))
        return flat | {"dim": list(value.shape) if value.ndim > 1 else None}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        names = [str(name) for name in value]
        return {"kind": "list", "names": names, "values": [to_r(item) for item in value.values()]}
    return {"kind": "list", "values": [to_r(item) for item in value]}


def _table(table: Table) -> dict[str, Any]:
    schema = table.schema
    factors = [
        {"column": column + 1, "levels": list(levels), "ordered": column in schema.ordered}
        for column, levels in schema.levels.items()
    ]
    names = schema.names.tolist()
    return {"kind": "table", "names": names, "values": table.dense(), "factors": factors}


def _frame(frame: pd.DataFrame) -> dict[str, Any]:
    if any(frame.index.names):
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        if name in _INDEX_COLUMNS and column.dtype.kind in "iuf":
            column = column + 1
        elif name in _RULE_COLUMNS and "node" in frame:
            column = column.map(rule_in_r)
        columns.append(_vector(column))
    return {
        "kind": "frame",
        "names": [str(name) for name in frame.columns],
        "values": columns,
        "n_rows": len(frame),
        "attributes": to_r(frame.attrs),
    }


def _vector(column: pd.Series) -> dict[str, Any]:
    """Numbers with their R mode, or codes from 1 into ``levels``; NaN marks a missing value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _coded("factor", column.cat.codes.to_numpy(), column.cat.categories)
    if len(column) and isinstance(column.iloc[0], list):
        return {"kind": "list", "values": [to_r(item) for item in column]}
    content = pd.api.types.infer_dtype(column, skipna=True)
    if column.dtype.kind not in "biuf" and content not in (*_MODES, "floating"):
        return _coded("character", *pd.factorize(column))
    if column.dtype == bool:
        return {"kind": "vector", "mode": "logical", "values": column.to_numpy()}
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    mode = "double" if (np.abs(values) > _MAX_INTEGER).any() else _MODES.get(content, "double")
    return {"kind": "vector", "mode": mode, "values": values}


def _coded(mode: str, codes: np.ndarray, levels: pd.Index) -> dict[str, Any]:
    return {
        "kind": "vector",
        "mode": mode,
        "values": np.where(codes < 0, np.nan, codes + 1.0),
        "levels": [str(level) for level in levels.tolist()],
    }
