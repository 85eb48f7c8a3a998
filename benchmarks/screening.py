"""Time the screening tests and the rotations against SciPy and scikit-learn.

Run as ``python -m benchmarks.screening DATA_FOLDER``. SciPy's permutation test is timed on a
sample of the columns and scaled up, since its time is proportional to their number.
"""

import argparse
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks._data import read
from benchmarks._timing import best_time, markdown
from dvcstat import PowerPCA, SpanRotation, screen

N_SAMPLED = 100


def scipy_seconds(X, y):
    """The rank test alone, with the ranks computed once beforehand."""
    columns = np.random.default_rng(0).choice(X.shape[1], N_SAMPLED, replace=False)
    ranks = stats.rankdata(X[:, columns], axis=0).T
    samples = [np.ascontiguousarray(ranks[:, y == label]) for label in np.unique(y)]

    def statistic(*samples, axis):
        return sum(sample.sum(axis=axis) ** 2 / sample.shape[axis] for sample in samples)

    options = {"vectorized": True, "n_resamples": 9999, "batch": 50, "axis": -1}
    test = partial(stats.permutation_test, samples, statistic, alternative="greater", **options)
    return best_time(test, 1) * X.shape[1] / N_SAMPLED


def seconds(function):
    function()
    return best_time(function, 2)


def against_peers(folder):
    arcene, pollen, dorothea = (
        read(folder, name) for name in ("arcene", "pollen_counts", "dorothea")
    )
    for data in (arcene, pollen):
        ours = seconds(partial(screen, data.X, data.y))
        yield "screen", data.name, ours, "permutation_test", scipy_seconds(data.X, data.y)
    X, y, _ = dorothea.rows(np.flatnonzero(dorothea.is_train))
    ours, peer = (seconds(partial(function, X, y)) for function in (screen, f_classif))
    yield "screen", "dorothea", ours, "f_classif", peer
    tracemalloc.start()
    screen(X, y)
    print(f"Peak allocation on dorothea: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB\n")
    tracemalloc.stop()
    for name, table, labels in (("arcene", arcene.X, arcene.y), ("dorothea", X, y)):
        scaler = StandardScaler(with_mean=not sparse.issparse(table))
        peer = seconds(partial(make_pipeline(scaler, PCA(50)).fit_transform, table))
        ours = seconds(partial(PowerPCA(50).fit_transform, table, labels))
        yield "PowerPCA", name, ours, "StandardScaler, PCA", peer
    ours = seconds(partial(SpanRotation().fit_transform, arcene.X))
    yield "SpanRotation", "arcene", ours, "PCA", seconds(partial(PCA().fit_transform, arcene.X))


def growth():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    for n_columns, density in ((5000, 0.1), (20000, 0.1), (80000, 0.1), (20000, 0.2), (20000, 0.4)):
        X = sparse.random_array((400, n_columns), density=density, rng=rng, format="csc")
        X.data = rng.geometric(0.2, X.nnz).astype(float)
        yield n_columns, X.nnz, best_time(partial(screen, X, y), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    # f_classif warns of every constant column.
    warnings.simplefilter("ignore")
    names = ["function", "data", "seconds", "peer", "peer seconds"]
    table = pd.DataFrame(against_peers(parser.parse_args().folder), columns=names)
    print(markdown(table.assign(ratio=table["peer seconds"] / table["seconds"])), end="\n\n")
    print(markdown(pd.DataFrame(growth(), columns=["columns", "non-zeros", "seconds"])))
