"""Time every public feature through Python and through R, on a small and a large input.

Run ``python -m benchmarks.languages`` with the R package installed. Both languages make the same
data and use the same seeds, so they do the same statistical work; languages.R is R's half.
"""

import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

import dvcstat as dv
from benchmarks._timing import best_time, markdown

# Rows and columns of the wide table, and of the narrow one for models that need few columns.
SIZES = {"small": ((100, 30), (40, 20)), "large": ((200, 20_000), (400, 50))}
DRAWS = {"n_chains": 2, "n_draws": 20, "n_warmup": 20, "random_state": 1}
_IMPORTS = {
    "import dvcstat": "import dvcstat",
    "import a model from dvcstat": "from dvcstat import DVCClassifier",
    "import scikit-learn and pandas": "import sklearn, pandas",
}
_R_STARTS = {
    "library(dvcstat)": "library(dvcstat)",
    "library(dvcstat) and start Python": "invisible(dvcstat::selection_scores(1, 1))",
}


def features(size: str, path: Path) -> dict[str, Callable[[], Any]]:
    wide, narrow = SIZES[size]
    X, y, relevant = dv.datasets.make_mixture(*wide, random_state=1)
    few, few_y, _ = dv.datasets.make_mixture(*narrow, random_state=1)
    frame = pd.DataFrame(X).add_prefix("V")
    weak = np.hstack([0.1 * X[:, :10] + X[:, 20:30], X[:, 30:]])
    row, frame_row = X[:1], frame[:1]
    chain, screener = dv.DVCClassifier(random_state=1), dv.Screener(k=20, random_state=1)
    fit = dv.DVCClassifier(random_state=1).fit(X, y)
    named = cache(lambda: dv.DVCClassifier(random_state=1).fit(frame, y))
    avs, rule = dv.avs_tree(fit, X, y), dv.SequentialClassifier(FrozenEstimator(fit)).fit(X, y)
    rivals = {"free": chain, "short": dv.DVCClassifier(max_length=1, random_state=1)}
    risks, support = fit.predict_proba(X), fit.get_support()
    return {
        "fit the chain": lambda: chain.fit(X, y),
        "fit the chain and get its tables": lambda: _tables(chain.fit(X, y)),
        "fit the chain to a weak signal": lambda: chain.fit(weak, y),
        "fit the chain to a data frame": lambda: chain.fit(frame, y),
        "predict all rows": lambda: fit.predict_proba(X),
        "predict one row": lambda: fit.predict_proba(row),
        "predict one row of a data frame": lambda: named().predict_proba(frame_row),
        "performance": fit.performance,
        "AVS tree": lambda: dv.avs_tree(fit, X, y),
        "predict one row by AVS": lambda: avs.predict_proba(row),
        "sequential rule": lambda: dv.SequentialClassifier(FrozenEstimator(fit)).fit(X, y),
        "next block": lambda: rule.next_block(X),
        "select by cost": lambda: dv.select_by_cost(risks, X[:, 5:15], 1, 100),
        "selection scores": lambda: dv.selection_scores(support, relevant),
        "regression tree": lambda: dv.RegressionTree(random_state=1).fit(X, y),
        "screen": lambda: dv.screen(X, y, random_state=1),
        "screener": lambda: screener.fit(X, y),
        "power PCA": lambda: dv.PowerPCA(5).fit(X, y).transform(X),
        "span rotation": lambda: dv.SpanRotation().fit(X).transform(X),
        "stability": lambda: dv.stability(chain, X, y, n_resamples=4, random_state=1),
        "compare": lambda: dv.compare(rivals, X, y, cv=2, n_repeats=1, random_state=1),
        "Bayesian network": lambda: dv.BayesianMLPClassifier(**DRAWS).fit(few, few_y),
        "diffusion tree": lambda: dv.DiffusionTreeClassifier(**DRAWS).fit(few, few_y),
        "recipe": lambda: dv.NealZhangClassifier(recipe="small", **DRAWS).fit(few, few_y),
        "save and load": lambda: (dv.save(fit, path), dv.load(path)),
    }


def _tables(fit: Any) -> tuple[Any, ...]:
    """What R always computes with a fit, and Python only on request."""
    return fit.chain_, fit.variables_, fit.oof_, fit.summary()


def milliseconds(function: Callable[[], Any]) -> float:
    """The best of several runs, and of more for a quick feature. The first may compile."""
    first = best_time(function, 1)
    return 1000 * min(first, best_time(function, 10 if first < 0.1 else 2))


def python_times() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        rows = [
            (feature, size, milliseconds(function))
            for size in SIZES
            for feature, function in features(size, Path(folder) / "model.dvc").items()
        ]
    return pd.DataFrame(rows, columns=["feature", "size", "Python"])


def r_times() -> pd.DataFrame:
    command = ["Rscript", str(Path(__file__).with_suffix(".R"))]
    return pd.read_csv(io.StringIO(subprocess.check_output(command, text=True)))


def start_times() -> pd.DataFrame:
    commands = {name: [sys.executable, "-c", code] for name, code in _IMPORTS.items()}
    commands |= {name: ["Rscript", "-e", code] for name, code in _R_STARTS.items()}
    seconds = [best_time(lambda c=c: subprocess.check_call(c), 2) for c in commands.values()]
    return pd.DataFrame({"new process": list(commands), "seconds": seconds})


def main() -> None:
    in_python, in_r = python_times(), r_times()
    times = in_python.merge(in_r)
    if not len(times) == len(in_python) == len(in_r):
        raise RuntimeError("languages.py and languages.R list different features.")
    sizes = [times[times["size"] == size].set_index("feature") for size in SIZES]
    table = pd.concat([part[["Python", "R"]] for part in sizes], axis=1)
    table.columns = [f"{size}, {side} (ms)" for size in SIZES for side in ("Python", "R")]
    table["large, R / Python"] = sizes[1]["R"] / sizes[1]["Python"]
    print(markdown(table.reset_index()), markdown(start_times()), sep="\n\n")


if __name__ == "__main__":
    main()
