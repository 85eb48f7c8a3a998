"""The public data sets of Zhang, Lin and Li's paper."""

from os import PathLike
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer

from dvcstat._input import listed
from dvcstat.datasets._study import read_npz


def load_wisconsin() -> tuple[pd.DataFrame, pd.Series]:
    """The Wisconsin diagnostic breast cancer data, from scikit-learn's copy.

    Returns 30 measurements of 569 tumours, and each diagnosis, "benign" or "malignant".
    The data are the work of W. H. Wolberg, W. N. Street and O. L. Mangasarian.
    """
    data = load_breast_cancer(as_frame=True)
    return data.data, pd.Series(data.target_names[data.target], name="diagnosis")


def load_pollen(folder: str | PathLike[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Gene expression of single cells, and each cell's population, from Pollen et al. (2014).

    ``folder`` holds ``pollen.npz``, or ``pollen.csv`` with a row per cell, a column per gene
    and a ``population`` column. docs/data.md says where the data are published.
    """
    stem = Path(folder).expanduser() / "pollen"
    if (path := stem.with_suffix(".npz")).is_file():
        study = read_npz(path)
        genes = pd.DataFrame(study.X, columns=study.feature_names)
        return genes, pd.Series(study.y, name="population")
    if not (path := stem.with_suffix(".csv")).is_file():
        raise FileNotFoundError(
            f"{folder} has neither pollen.npz nor pollen.csv. Export data/Pollen.rda of "
            "https://github.com/ChenMengjie/Citrus as docs/data.md describes."
        )
    cells = pd.read_csv(path, dtype={"population": str})
    if "population" not in cells:
        raise ValueError(f"{path} needs a 'population' column; it has {listed(cells.columns)}.")
    # R and pandas write row names as a first column with no heading. They are not a gene.
    if cells.columns[0] == "Unnamed: 0":
        cells = cells.set_index(cells.columns[0]).rename_axis(None)
    return cells.drop(columns="population"), cells["population"]
