"""Which input columns a fitted estimator or pipeline selected."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline


def selected_columns(model: Any, n_columns: int) -> np.ndarray:
    """Positions of the columns that pass every step with ``get_support`` or zeros in ``coef_``.

    Columns are followed through a pipeline until a step mixes them, as PCA does.
    """
    columns, selects = np.arange(n_columns), False
    for step in _steps(model):
        if getattr(step, "n_features_in_", len(columns)) != len(columns):
            raise _untraceable("the step before " + type(step).__name__)
        if hasattr(step, "get_support"):
            columns, selects = columns[step.get_support()], True
        elif hasattr(step, "coef_"):
            used = np.atleast_2d(
                step.coef_.toarray() if sparse.issparse(step.coef_) else step.coef_
            )
            columns, selects = columns[used.any(axis=0)], True
        elif hasattr(step, "get_feature_names_out"):
            sources = _sources(step, len(columns))
            if sources is None and selects:
                break
            if sources is None:
                raise _untraceable(type(step).__name__)
            columns = columns[sources]
    if not selects:
        raise TypeError(
            f"{type(model).__name__} selects no variables: it needs get_support() or coef_, "
            "itself or in a pipeline step. SelectFromModel makes a selector of a forest."
        )
    return np.unique(columns)


def _steps(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from _steps(step)
    elif hasattr(model, "best_estimator_"):
        yield from _steps(model.best_estimator_)
    else:
        yield model


def _sources(step: Any, n_inputs: int) -> list[int] | None:
    """The input behind each output of a transformer, if its names tell."""
    inputs = getattr(step, "feature_names_in_", [f"x{j}" for j in range(n_inputs)])
    known = {name: position for position, name in enumerate(inputs)}
    # ColumnTransformer puts "part__" before each name.
    sources = [
        known.get(name, known.get(name.partition("__")[2], -1))
        for name in step.get_feature_names_out()
    ]
    return None if -1 in sources else sources


def _untraceable(step: str) -> ValueError:
    return ValueError(
        f"The selection cannot be traced to the columns of X, because {step} makes new columns "
        "of them. Select before that step, or apply it to X first if it does not read the labels."
    )
