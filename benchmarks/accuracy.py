"""Test error of the default DVC and its peers on the same splits of a folder of data sets.

    python -m benchmarks.accuracy FOLDER [--methods dvc ridge ...] [--sets colon ...]

Peers' results are kept in benchmarks/cache; delete it to run them again. DVC always runs.
"""

import argparse
import ctypes
import json
import re
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import _data
from benchmarks._peers import METHODS
from benchmarks._timing import markdown

CACHE = Path(__file__).parent / "cache"
# The defaults were settled without looking at DVC's results on these.
SET_ASIDE = ("arrhythmia", "breast_gravier", "gisette_valid", "mice_protein", "pcmac", "srbct")


def n_splits(method: str, data: _data.DataSet) -> int:
    if method == "lassonet":
        return int(data.name in ("wisconsin", "colon"))
    if method == "group_lasso" and len(np.unique(data.y)) > 2:
        return 0
    return 10 if len(data.y) < 250 else 5 if len(data.y) < 1100 else 2


def peak_megabytes(reset: bool = False) -> float:
    """The process's peak resident memory since the last reset, from Linux's /proc."""
    if reset:
        # Memory that the allocator kept from earlier fits would hide this one's.
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(method: str, data: _data.DataSet, seed: int) -> dict[str, float]:
    train, test = (data.rows(rows) for rows in data.split(seed))
    before, start = peak_megabytes(reset=True), time.process_time()
    fitted = METHODS[method](*train, seed)
    seconds, memory = time.process_time() - start, peak_megabytes() - before
    classes, probabilities = np.unique(train[1]), fitted.predict(test[0])
    wrong = pd.Series(classes[probabilities.argmax(axis=1)] != test[1])
    true = (probabilities * (test[1][:, None] == classes)).sum(axis=1)
    return {
        "error": 100 * wrong.mean(),
        "balanced_error": 100 * wrong.groupby(test[1]).mean().mean(),
        "log_loss": -np.log(true.clip(1e-6)).mean() if fitted.has_probabilities else np.nan,
        "cv_error": 100 * fitted.cv_error,
        "variables": float(fitted.n_variables),
        "cpu_seconds": seconds,
        "megabytes": memory,
    }


def results(folder: Path, sets: list[str], methods: list[str]) -> pd.DataFrame:
    CACHE.mkdir(exist_ok=True)
    rows = []
    for name in sets:
        data = _data.read(folder, name)
        for method in methods:
            for seed in range(n_splits(method, data)):
                path = CACHE / f"{name}-{method}-{seed}.json"
                if method == "dvc" or not path.exists():
                    path.write_text(json.dumps(measure(method, data, seed), default=float))
                figures = json.loads(path.read_text())
                rows.append({"set": name, "p": data.X.shape[1], "method": method, **figures})
    splits = pd.DataFrame(rows).groupby(["set", "p", "method"], sort=False)
    return splits.mean().assign(megabytes=splits.megabytes.max()).reset_index()


def report(table: pd.DataFrame) -> None:
    errors = table.pivot_table("error", ["set", "p"], "method", sort=False).round(1)
    if "dvc" in errors:
        ours = table[table.method == "dvc"].set_index(["set", "p"])
        errors[["dvc cv_error_", "dvc variables"]] = ours[["cv_error", "variables"]].round(1)
    print(markdown(errors.reset_index()), end="\n\n")
    table["percent_of_variables"] = (100 * table.variables / table.p).where(table.p > 500)
    # Files of one study, such as pollen and pollen_counts, count once.
    table["study"] = table.set.str.removesuffix("_counts")
    studies = table.drop(columns=["set", "p"]).groupby(["study", "method"], sort=False).mean()
    aside = studies.index.get_level_values("study").isin(SET_ASIDE)
    medians = ("variables", "percent_of_variables", "cpu_seconds", "megabytes")
    rule = {column: "median" if column in medians else "mean" for column in studies}
    for title, part in (("All", studies), ("Set aside", studies[aside])):
        by_method = part.groupby("method", sort=False)
        summary = by_method.agg(rule).assign(studies=by_method.size())
        print(f"{title}:\n\n{markdown(summary.reset_index())}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sets", nargs="+")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    report(results(options.folder, options.sets or _data.names(options.folder), options.methods))
