"""Read a folder of data sets, one ``NAME.npz`` each; docs/data.md gives the layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from dvcstat._folds import fold_ids
from dvcstat.datasets import read_npz


@dataclass(frozen=True)
class DataSet:
    """``X`` is a CSR array, an array, or a data frame where there are factors."""

    name: str
    X: Any
    y: np.ndarray
    groups: np.ndarray | None = None
    is_train: np.ndarray | None = None
    relevant: np.ndarray | None = None

    def rows(self, rows: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """Predictors, labels and groups of some rows."""
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return X, self.y[rows], None if self.groups is None else self.groups[rows]

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Shuffled training and test rows of a stratified 70/30 split that keeps groups whole."""
        rng = np.random.default_rng(seed)
        tenth = fold_ids(10, np.unique(self.y, return_inverse=True)[1], self.groups, rng)
        held_out = np.isin(tenth, (2, 5, 8))
        return rng.permutation(np.flatnonzero(~held_out)), np.flatnonzero(held_out)


def names(folder: Path) -> list[str]:
    return ["wisconsin", *sorted(path.stem for path in folder.glob("*.npz"))]


def read(folder: Path, name: str) -> DataSet:
    if name == "wisconsin":
        return DataSet(name, *load_breast_cancer(return_X_y=True))
    study = read_npz(folder / f"{name}.npz")
    return DataSet(name, study.X, study.y, study.groups, study.is_train, study.relevant)
