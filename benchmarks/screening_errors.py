"""Error rates of ``screen`` on simulated data whose rows are sorted by class.

Run as ``python -m benchmarks.screening_errors``.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks._timing import markdown
from dvcstat import screen

LEVELS = (0.05, 1e-3, 1e-4)
CLASS_SIZES = {"dense": ((40, 20), (30, 20, 10)), "1% sparse": ((540, 60), (400, 150, 50))}
CLASS_SIZES["tied"] = CLASS_SIZES["dense"]


def simulate(rng, kind, y, n_columns, n_signals=0):
    shift = np.outer(y == y.max(), np.ones(n_signals))
    if kind == "1% sparse":
        X = sparse.random_array((len(y), n_columns - n_signals), density=0.01, rng=rng)
        X.data = rng.geometric(0.5, X.nnz).astype(float)
        return sparse.hstack([rng.poisson(0.01 + 0.15 * shift), X])
    X = rng.normal(size=(len(y), n_columns))
    X[:, :n_signals] += 1.3 * shift
    return np.round(X) if kind == "tied" else X


def rejection_rates(rng, kind, y):
    table = screen(simulate(rng, kind, y, 100_000), y)
    made = [
        table[f"p_{t}"][table[f"method_{t}"] != "untested"] for t in ("rank", "nonzero", "runs")
    ]
    return {f"p <= {u}": max((p <= u).mean() for p in made if len(p)) / u for u in LEVELS}


def selection_rates(rng, kind, y, n_sets=100):
    any_null = [screen(simulate(rng, kind, y, 200), y)["selected"].any() for _ in range(n_sets)]
    chosen = np.array(
        [screen(simulate(rng, kind, y, 200, 20), y)["selected"] for _ in range(n_sets)]
    )
    false_share = chosen[:, 20:].sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)
    return {
        "any null": np.mean(any_null),
        "FDR": false_share.mean(),
        "power": chosen[:, :20].mean(),
    }


if __name__ == "__main__":
    generator, rows = np.random.default_rng(0), []
    for name, designs in CLASS_SIZES.items():
        for sizes in designs:
            case = (generator, name, np.repeat(np.arange(len(sizes)), sizes))
            row = {"columns": name, "classes": " + ".join(map(str, sizes))}
            rows.append(row | rejection_rates(*case) | selection_rates(*case))
    print("Rejection rates are multiples of the level, for the test that rejects most.\n")
    print(markdown(pd.DataFrame(rows)))
