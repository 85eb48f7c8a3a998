"""Wall time of a whole default fit, cross-validation included, beside its peers in one run.

python -m benchmarks.speed FOLDER [--sets colon ...] [--peers forest plain lassonet]
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import _data
from benchmarks._peers import METHODS
from benchmarks._plain import plain
from benchmarks._timing import best_time, markdown

FITS = {**METHODS, "plain": plain}


def compare(folder: Path, sets: list[str], peers: list[str]) -> pd.DataFrame:
    # The first fit in a process loads torch and numba.
    METHODS["dvc"](*_data.read(folder, "wisconsin").rows(np.arange(100)), 0)
    rows = []
    for name in sets:
        data = _data.read(folder, name)
        train = data.rows(data.split(0)[0])
        repeats = 2 if len(data.y) < 1000 else 1
        ours = best_time(partial(FITS["dvc"], *train, 0), repeats)
        row = {"set": name, "n": len(train[1]), "p": data.X.shape[1], "dvc s": ours}
        for peer in peers:
            theirs = best_time(partial(FITS[peer], *train, 0), repeats if peer == "forest" else 1)
            row |= {f"{peer} s": theirs, f"{peer} / dvc": theirs / ours}
        rows.append(row)
    table = pd.DataFrame(rows, dtype=object)
    means = np.exp(np.log(table.filter(like="/").astype(float)).mean())
    return pd.DataFrame([*rows, {"set": "geometric mean", **means}], dtype=object)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--peers", nargs="+", choices=FITS, default=["forest"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = options.sets or _data.names(options.folder)
    print(markdown(compare(options.folder, sets, options.peers)))
