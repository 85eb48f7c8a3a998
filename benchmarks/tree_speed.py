"""Time RegressionTree against rpart, with the defaults and so with ten-fold cross-validation.

python -m benchmarks.tree_speed
"""

from functools import partial

import numpy as np
import pandas as pd
from rpy2 import robjects

from benchmarks._timing import best_time, markdown
from benchmarks.tree_problems import to_r
from dvcstat import RegressionTree

CASES = [
    (200, 30, "complete"),
    (200, 30, "10% missing"),
    (1000, 200, "complete"),
    (1000, 200, "10% missing"),
    (1000, 200, "factors"),
    (1000, 200, "counts"),
    (100, 2000, "complete"),
    (50_000, 10, "complete"),
    (5000, 1000, "complete"),
]


def make_data(n_rows, n_columns, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + X[:, 1] * (X[:, 2] > 0) + rng.normal(size=n_rows)
    if kind == "10% missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    frame = pd.DataFrame(np.floor(np.exp(X)) if kind == "counts" else X).add_prefix("x")
    if kind == "factors":
        for name in frame.columns[::2]:
            frame[name] = pd.qcut(frame[name], 6, labels=list("abcdef")).cat.as_unordered()
    return frame.copy(), y


def fit_with_tables(X, y, n_jobs):
    tree = RegressionTree(random_state=0, n_jobs=n_jobs, verbose=False).fit(X, y)
    return tree.frame_, tree.splits_, tree.cptable_, tree.variable_importance_


def main():
    # The data are put in R beforehand, and no result is converted, so only rpart is timed.
    prepare = robjects.r("""function(x) {
      data <- as.data.frame(x)
      function() { rpart::rpart(y ~ ., data); NULL }
    }""")
    fit_with_tables(*make_data(*CASES[0]), 1)
    rows = []
    for n_rows, n_columns, kind in CASES:
        X, y = make_data(n_rows, n_columns, kind)
        repeats = int(np.clip(6e5 / X.size, 1, 30))
        fits = [prepare(to_r(X.assign(y=y))), *(partial(fit_with_tables, X, y, n) for n in (1, 2))]
        # Taking turns spreads any change in the machine's load over all three.
        times = [[best_time(fit, 1) for fit in fits] for _ in range(repeats)]
        theirs, one, two = np.min(times, axis=0)
        size = f"{n_rows:,} x {n_columns:,}"
        rows.append((size, kind, 1000 * theirs, 1000 * two, theirs / two, theirs / one))
    names = ["size", "predictors", "rpart (ms)", "ours (ms)", "speed-up", "on one core"]
    print(markdown(pd.DataFrame(rows, columns=names)))


if __name__ == "__main__":
    main()
