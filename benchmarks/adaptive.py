"""What the sequential rule and AVS measure and lose on test rows, beside the full chain.

Run as ``python -m benchmarks.adaptive FOLDER``. Only chains of at least three blocks count.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.frozen import FrozenEstimator

from benchmarks import _data
from benchmarks._timing import markdown
from dvcstat import DVCClassifier, SequentialClassifier, avs_tree


def measure(data: _data.DataSet, seed: int) -> dict[str, Any] | None:
    train, test = data.split(seed)
    (X, y, groups), (X_test, y_test, _) = data.rows(train), data.rows(test)
    dvc = DVCClassifier(random_state=seed).fit(X, y, groups=groups)
    if dvc.length_ < 3:
        return None
    size, accuracy = dvc.get_support().sum(), dvc.score(X_test, y_test)
    rules = {
        "sequential": SequentialClassifier(FrozenEstimator(dvc)).fit(X, y),
        "AVS": avs_tree(dvc, X, y),
    }
    row = {"set": data.name, "variables": size}
    for name, rule in rules.items():
        row[f"{name}: % measured"] = 100 * rule.predict_cost(X_test).mean() / size
        row[f"{name}: points lost"] = 100 * (accuracy - rule.score(X_test, y_test))
        row[f"{name}: points reported"] = 100 * rule.savings_["loss"].item()
    return row | {"leaves": len(rules["AVS"].subgroups_)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=2)
    options = parser.parse_args()
    sets = (_data.read(options.folder, name) for name in _data.names(options.folder))
    rows = [measure(data, seed) for data in sets for seed in range(options.splits)]
    by_set = pd.DataFrame(filter(None, rows)).groupby("set")
    table = by_set.mean().assign(splits=by_set.size())
    table.loc["mean"] = table.mean()
    print(markdown(table.round(2).reset_index()))


if __name__ == "__main__":
    main()
