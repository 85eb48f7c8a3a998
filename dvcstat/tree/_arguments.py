"""Check what only the tree takes: rpart's controls, a numeric response and fold ids."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._folds import fold_ids
from dvcstat._input import (
    Schema,
    Table,
    check_count,
    check_number,
    draw_seed,
    find_columns,
    listed,
    read_groups,
    read_vector,
)
from dvcstat.tree._records import MAX_DEPTH, Control

_MAX_COUNT = 2**31 - 1
# The standard error of xerror sums fourth powers of the response, which must stay within range.
_MAX_RESPONSE = 1e60


def read_control(options: Mapping[str, Any], costs: np.ndarray) -> Control:
    """Check the controls, and derive whichever of ``minsplit`` and ``minbucket`` is not given."""

    def count(name: str, low: int, high: int = _MAX_COUNT) -> int:
        return check_count(name, options[name], low, high)

    minbucket = None if options["minbucket"] is None else count("minbucket", 1)
    if options["minsplit"] is None:
        minsplit = 20 if minbucket is None else 3 * minbucket
    else:
        minsplit = count("minsplit", 0)
    if minbucket is None and minsplit < 2:
        raise ValueError(
            f"minbucket must be at least 1, but minsplit={minsplit} makes it 0. "
            "Use minsplit=2 for the fullest tree."
        )
    return Control(
        minsplit=minsplit,
        minbucket=minbucket or round(minsplit / 3),
        maxcompete=count("maxcompete", 0),
        maxsurrogate=count("maxsurrogate", 0),
        usesurrogate=count("usesurrogate", 0, 2),
        surrogatestyle=count("surrogatestyle", 0, 1),
        maxdepth=count("maxdepth", 1, MAX_DEPTH),
        costs=costs,
    )


def read_cost(cost: Any, schema: Schema) -> np.ndarray:
    """Each column's cost, given in column order or by name; 1 for those that are not named."""
    costs = np.ones(len(schema.names))
    if cost is None:
        return costs
    if isinstance(cost, Mapping | pd.Series):
        columns, given = find_columns("cost", cost.keys(), schema), list(dict(cost).values())
    elif np.shape(cost) == costs.shape:
        columns, given = np.arange(len(costs)), list(cost)
    else:
        raise ValueError(
            f"cost needs one number for each of the {len(costs)} columns; got {np.size(cost)}."
        )
    costs[columns] = [check_number("cost", value, strict=True) for value in given]
    return costs


def read_response(y: Any, X: Any) -> np.ndarray:
    """The response as float64, with NaN where it is missing."""
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    given = read_vector("y", y, X)
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported: y is complex.")
    if given.dtype.kind in "biuf":
        response = given.astype(np.float64)
    else:
        numbers = pd.to_numeric(pd.Series(given, dtype=object), errors="coerce")
        response = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
        if (unreadable := np.isnan(response) & ~pd.isna(given)).any():
            raise ValueError(
                f"y must hold numbers, since this is a regression tree; got "
                f"{listed(pd.unique(given[unreadable]))}."
            )
    if (huge := np.abs(response) > _MAX_RESPONSE).any():
        raise ValueError(
            f"Input y contains infinity or a value beyond {_MAX_RESPONSE:g}: "
            f"{listed(response[huge])}. Replace it by a finite or missing value, or rescale y."
        )
    return response


def usable_rows(table: Table, response: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mark the rows that have a response and at least one predictor."""
    if table.is_sparse:
        rows = table.values.indices[np.isnan(table.values.data)]
        empty = np.bincount(rows, minlength=len(table)) == table.shape[1]
    else:
        empty = np.isnan(table.values).all(axis=1)
    usable = ~empty & ~np.isnan(response)
    if not weights[usable].any():
        raise ValueError(
            f"No row of positive weight is left: of {len(table)} rows, y is NaN in "
            f"{np.isnan(response).sum()}, and every predictor is missing in {empty.sum()}."
        )
    return usable


def read_folds(
    xval: Any, X: Any, usable: np.ndarray, weights: np.ndarray, random_state: Any
) -> np.ndarray | None:
    """The fold of each usable row, counted from 0; None for no cross-validation."""
    if np.ndim(xval) > 0:
        read_groups(xval, X, "xval")
        # Folds are taken in the order of their ids, which affects rounding.
        return pd.factorize(np.asarray(xval).ravel()[usable], sort=True)[0]
    n_folds = check_count("xval", xval, 0)
    if n_folds == 1:
        raise ValueError("xval must be 0, at least 2, or a fold id for each row; got 1.")
    if n_folds == 0:
        return None
    rng = np.random.default_rng(draw_seed(random_state))
    return fold_ids(n_folds, weights[usable] > 0, None, rng)
