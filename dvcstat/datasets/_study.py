"""A data set with what is known about its rows and columns, and its ``.npz`` file."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dvcstat._input import listed

_SPARSE_KEYS = {"data", "indices", "indptr", "shape"}


@dataclass(frozen=True, eq=False)
class Study:
    """Predictors and labels. The other fields are None where the source does not give them.

    Attributes
    ----------
    X : shape (n, p)
        A float64 array or CSR array, or a data frame where there are factors.
    y : shape (n,)
    feature_names : shape (p,)
    groups : shape (n,)
        Rows of one subject share a value.
    is_train : mask, shape (n,)
        The published split.
    relevant : indices of the columns that are known to matter
    """

    X: Any
    y: np.ndarray
    feature_names: np.ndarray | None = None
    groups: np.ndarray | None = None
    is_train: np.ndarray | None = None
    relevant: np.ndarray | None = None


def read_npz(path: str | PathLike[str]) -> Study:
    """Read a data set in the layout of docs/data.md. No pickle in the file is ever loaded."""
    with np.load(path, allow_pickle=False) as archive:
        file = dict(archive)
    if "y" not in file or not ("X" in file or file.keys() >= _SPARSE_KEYS):
        raise ValueError(
            f"{path} must hold 'y', and either 'X' or 'data', 'indices', 'indptr' and 'shape'; "
            f"it has {listed(file, 20) or 'nothing'}."
        )
    if "X" in file:
        X = file["X"].astype(np.float64)
    else:
        parts = (file["data"].astype(np.float64), file["indices"], file["indptr"])
        X = sparse.csr_array(parts, shape=tuple(file["shape"]))
    for key in ("y", "groups", "is_train"):
        if key in file and file[key].shape != X.shape[:1]:
            raise ValueError(
                f"{path} has {X.shape[0]} rows of predictors, but {key!r} has the shape "
                f"{file[key].shape}. Rows are samples."
            )
    if "categorical" in file:
        X = pd.DataFrame(X, columns=file.get("feature_names"))
        for column, levels in zip(file["categorical"], file["levels"], strict=True):
            codes = X.iloc[:, column].fillna(-1).astype(int)
            X.isetitem(column, pd.Categorical.from_codes(codes, str(levels).split("|")))
    # A split saved as 0 and 1 would otherwise index rows 0 and 1.
    is_train = file["is_train"].astype(bool) if "is_train" in file else None
    return Study(
        X, file["y"], file.get("feature_names"), file.get("groups"), is_train, file.get("relevant")
    )
