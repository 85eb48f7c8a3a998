"""Time and memory of a default fit on large inputs, beside the forest.

    python -m benchmarks.scale FOLDER

A forest's time is linear in its trees, so on the largest inputs it is timed with 10 trees
and multiplied up to 500.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from benchmarks import _data
from benchmarks._timing import best_time, markdown
from benchmarks.accuracy import peak_megabytes
from dvcstat import DVCClassifier

SHAPES = [(10_000, 1000), (100_000, 1000), (500, 20_000), (500, 200_000)]


def simulate(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal noise, with the class mean shifted in 200 columns."""
    X, y = np.random.default_rng(0).standard_normal((n_rows, n_columns)), np.arange(n_rows) % 2
    X[:, :200] += np.linspace(0.05, 0.4, 200) * y[:, None]
    return X, y


def measure(name: str, X: Any, y: np.ndarray) -> dict[str, Any]:
    size = sum(a.nbytes for a in (X.data, X.indices)) if sparse.issparse(X) else X.nbytes
    before = peak_megabytes(reset=True)
    ours = best_time(lambda: DVCClassifier(random_state=0).fit(X, y), 1)
    added = peak_megabytes() - before
    n_trees = 10 if len(y) >= 10_000 else 500
    forest = RandomForestClassifier(n_trees, n_jobs=-1, random_state=0)
    theirs = best_time(lambda: forest.fit(X, y), 1) * 500 / n_trees
    return {
        "input": name,
        "input MB": size / 2**20,
        "added MB": added,
        "dvc s": ours,
        "forest s": theirs,
        "forest / dvc": theirs / ours,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    dorothea = _data.read(parser.parse_args().folder, "dorothea")
    DVCClassifier(random_state=0).fit(*simulate(100, 300))
    rows = [measure("dorothea", *dorothea.rows(np.flatnonzero(dorothea.is_train))[:2])]
    rows += [measure(f"{n:,} x {p:,}", *simulate(n, p)) for n, p in SHAPES]
    print(markdown(pd.DataFrame(rows)))
