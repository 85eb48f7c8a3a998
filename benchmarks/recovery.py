"""What the default finds where the truth is known, over 10 seeds.

python -m benchmarks.recovery FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import _data
from benchmarks._timing import markdown
from dvcstat import DVCClassifier, selection_scores
from dvcstat.datasets import make_correlated_mixture, make_mixture


def cases(folder: Path, seed: int) -> Iterator[tuple[str, dict[str, Any], list[Any], Any]]:
    """Each case's name, options, (X_train, X_test, y_train, y_test) and relevant columns."""

    def split(X: Any, y: np.ndarray) -> list[Any]:
        return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)

    tens: dict[str, Any] = {"block_size": 10}
    for p, options in ((100, tens), (200, tens), (400, tens), (400, {}), (4000, {})):
        X, y, relevant = make_mixture(1000, p, shuffle=True, random_state=seed)
        yield f"mixture, p = {p}", options, split(X, y), relevant
    for name, noise in (("correlated mixture", None), ("mixture with a noisy copy", 1.0)):
        X, y, relevant = make_correlated_mixture(
            1000, 400, copy_noise=noise, shuffle=True, random_state=seed
        )
        yield name, tens, split(X, y), relevant
    rng = np.random.default_rng(seed)
    yield (
        "noise, 100 x 5000",
        {},
        [*rng.normal(size=(2, 100, 5000)), *[np.arange(100) % 2] * 2],
        None,
    )
    X = rng.normal(size=(400, 500))
    yield "exclusive or, 400 x 500", {}, split(X, X[:, 0] * X[:, 1] > 0), [0, 1]
    for name in ("wisconsin", "pollen"):
        data = _data.read(folder, name)
        yield name, {}, split(data.X, data.y), None
    data = _data.read(folder, "madelon")
    parts = [array[rows] for array in (data.X, data.y) for rows in (data.is_train, ~data.is_train)]
    yield "madelon, official split", {}, parts, data.relevant


def measure(options: dict[str, Any], parts: list[Any], relevant: Any, seed: int) -> dict[str, Any]:
    X, X_test, y, y_test = parts
    fit = DVCClassifier(random_state=seed, **options).fit(X, y)
    row = {"accuracy": fit.score(X_test, y_test), "cv_error_": fit.cv_error_}
    row |= {"length": fit.length_, "variables": fit.get_support().sum()}
    if len(fit.classes_) == 2:
        row["AUC"] = roc_auc_score(y_test, fit.predict_proba(X_test)[:, 1])
    if relevant is not None:
        scores = selection_scores(fit.get_support(indices=True), np.asarray(relevant))
        row |= {"precision": scores.precision, "F1": scores.f1}
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    rows = [
        {"data": name, "blocks": "of 10" if options else "default"} | measure(options, *rest, seed)
        for seed in range(10)
        for name, options, *rest in cases(folder, seed)
    ]
    groups = pd.DataFrame(rows).groupby(["data", "blocks"], sort=False)
    worst = groups[["accuracy", "F1"]].min().add_prefix("least ")
    print(markdown(groups.mean().join(worst).reset_index()))
