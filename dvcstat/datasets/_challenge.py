"""The five data sets of the NIPS 2003 feature selection challenge."""

import gzip
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_openml

from dvcstat._input import check_choice
from dvcstat.datasets._study import Study, read_npz


class _Source(NamedTuple):
    n_features: int
    is_sparse: bool
    uci_id: int
    openml_id: int


_SOURCES = {
    "arcene": _Source(10_000, False, 167, 1458),
    "dexter": _Source(20_000, True, 168, 4136),
    "dorothea": _Source(100_000, True, 169, 4137),
    "gisette": _Source(5_000, False, 170, 41026),
    "madelon": _Source(500, False, 171, 1485),
}


def load_challenge(name: str, folder: str | PathLike[str] | None = None) -> Study:
    """The labelled rows of a NIPS 2003 challenge set: training, then validation.

    The sets were prepared by I. Guyon, S. Gunn, A. Ben-Hur and G. Dror; docs/data.md says
    where they are published and whom else to credit.

    Parameters
    ----------
    name : "arcene", "dexter", "dorothea", "gisette" or "madelon"
    folder : path, optional
        Holds ``NAME.npz``, or at any depth the published ``NAME_train.data``,
        ``NAME_train.labels``, ``NAME_valid.data`` and ``NAME_valid.labels``, which may be
        gzipped. Without a folder the set is downloaded from OpenML, in that copy's row order
        and class codes, and with no ``is_train``.
    """
    source = _SOURCES[check_choice("name", name, _SOURCES)]
    if folder is None:
        X, y = fetch_openml(data_id=source.openml_id, return_X_y=True, as_frame=False)
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        return Study(X.astype(np.float64), np.asarray(y, dtype=np.float64).astype(int))
    root = Path(folder).expanduser()
    if (root / f"{name}.npz").is_file():
        return read_npz(root / f"{name}.npz")
    (X_train, y_train), (X_valid, y_valid) = (_read_part(root, name, p) for p in ("train", "valid"))
    X = (sparse.vstack if source.is_sparse else np.vstack)([X_train, X_valid])
    y = np.concatenate([y_train, y_valid])
    return Study(X, y, is_train=np.arange(len(y)) < len(y_train))


def _read_part(folder: Path, name: str, part: str) -> tuple[Any, np.ndarray]:
    source, stem = _SOURCES[name], f"{name}_{part}"
    rows = _lines(folder, name, f"{stem}.data")
    y = np.loadtxt(_lines(folder, name, f"{stem}.labels"), ndmin=1).astype(int)
    X: Any
    try:
        X = _sparse_rows(rows, source.n_features) if source.is_sparse else np.loadtxt(rows, ndmin=2)
    except ValueError as error:
        raise ValueError(f"{stem}.data is not in the challenge's format: {error}") from error
    # A sparse row with no entries is a blank line, so only the labels can tell where rows end.
    if source.is_sparse and X[len(y) :].nnz == 0:
        X = X[: len(y)]
    if X.shape != (len(y), source.n_features):
        raise ValueError(
            f"{stem}.data should have {len(y)} rows, one per label, and {source.n_features} "
            f"columns; it has the shape {X.shape}. Is a file cut short?"
        )
    return X, y


def _lines(folder: Path, name: str, file_name: str) -> list[str]:
    paths = [*sorted(folder.rglob(file_name)), *sorted(folder.rglob(f"{file_name}.gz"))]
    if not paths:
        raise FileNotFoundError(
            f"{folder} has neither {name}.npz nor {file_name}. Unpack the archive from "
            f"https://archive.ics.uci.edu/dataset/{_SOURCES[name].uci_id}/{name} there."
        )
    content = paths[0].read_bytes()
    return (gzip.decompress(content) if paths[0].suffix == ".gz" else content).decode().splitlines()


def _sparse_rows(rows: list[str], n_features: int) -> sparse.csr_array:
    """Each entry is ``column:value``, or a bare column for a 1. Columns count from 1."""
    entries = [
        (row, *entry.partition(":")) for row, line in enumerate(rows) for entry in line.split()
    ]
    values = [float(value or 1) for *_, value in entries]
    places = [entry[0] for entry in entries], [int(entry[1]) - 1 for entry in entries]
    return sparse.csr_array((values, places), shape=(len(rows), n_features))
