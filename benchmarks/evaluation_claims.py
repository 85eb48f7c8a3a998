"""Simulations of what covariates, ``compare``, ``stability`` and ``groups`` promise.

python -m benchmarks.evaluation_claims covariates
python -m benchmarks.evaluation_claims compare [--data-sets 500]
python -m benchmarks.evaluation_claims bound [--data-sets 100]
python -m benchmarks.evaluation_claims mice --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectKBest

from benchmarks._data import read
from benchmarks._timing import markdown
from dvcstat import DVCClassifier, compare, stability


def case_control(seed: int, n_genes: int, signal: float) -> tuple[pd.DataFrame, np.ndarray]:
    """150 patients, a fifth of them cases. Genes 0-49 mirror age, and 50-99 the batch.

    Age and batch drive the class. Genes 100-109 are shifted in the cases by ``signal``.
    """
    rng = np.random.default_rng(seed)
    age, batch = rng.standard_normal(150), rng.integers(3, size=150)
    y = rng.random(150) < expit(2 * age + (batch == 2) - 2.6)
    genes = rng.standard_normal((150, n_genes))
    genes[:, :50] += 2 * age[:, None]
    genes[:, 50:100] += rng.normal(0, 1.5, (3, 50))[batch]
    genes[:, 100:110] += signal * y[:, None]
    X = pd.DataFrame(genes).add_prefix("g")
    covariates = pd.DataFrame({"age": 60 + 10 * age, "batch": pd.Categorical(batch)})
    return pd.concat([X, covariates], axis=1), np.where(y, "case", "control")


def covariates(arguments: argparse.Namespace) -> pd.DataFrame:
    rows = []
    for signal in (0.0, 1.2):
        for seed in range(arguments.data_sets or 10):
            X, y = case_control(seed, arguments.genes, signal)
            fit = DVCClassifier(always=["age", "batch"], random_state=seed).fit(X, y)
            genes = fit.get_support()[:-2]
            auc = fit.performance().set_index("metric").loc["auc"]
            rows.append(
                {
                    "shift of the 10 true genes": signal,
                    "% with no gene": 100 * (not genes.any()),
                    "true genes selected": genes[100:110].sum(),
                    "mirror genes selected": genes[:100].sum(),
                    "other genes selected": genes[110:].sum(),
                    "% with a gain in AUC by its interval": 100 * (auc.difference_lower > 0),
                }
            )
    return pd.DataFrame(rows).groupby("shift of the 10 true genes", as_index=False).mean()


class Half(ClassifierMixin, BaseEstimator):
    """A diagonal discriminant on the ``k`` best of the even columns, or of the odd ones."""

    def __init__(self, parity: int, k: int) -> None:
        self.parity = parity
        self.k = k

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Half":
        low, high = (X[y == k, self.parity :: 2].mean(axis=0) for k in (0, 1))
        kept = np.abs(high - low) >= np.sort(np.abs(high - low))[-self.k]
        self.slopes_ = (high - low) * kept
        self.intercept_ = np.log(y.mean() / (1 - y.mean())) - self.slopes_ @ (low + high) / 2
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        risks = expit(X[:, self.parity :: 2] @ self.slopes_ + self.intercept_)
        return np.c_[1 - risks, risks]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


def comparisons(arguments: argparse.Namespace) -> pd.DataFrame:
    """By symmetry, the two halves are equally good if they have the same shift."""
    studies = {
        "equal: no signal, 1 variable each": (100, 0.5, 1, 1, 0.0, 0.0),
        "equal: no signal, best 10 of 200": (100, 0.5, 200, 10, 0.0, 0.0),
        "equal: 5 variables, 20% cases": (150, 0.2, 5, 5, 0.8, 0.8),
        "equal: best 10 of 200, 20% cases": (150, 0.2, 200, 10, 0.8, 0.8),
        "equal: best 5 of 200, 40 subjects": (40, 0.5, 200, 5, 1.0, 1.0),
        "unequal: shifts 1.0 and 0.5": (150, 0.5, 5, 5, 1.0, 0.5),
    }
    rows = []
    for name, (n, cases, width, k, *shifts) in studies.items():
        models, tables = {"even": Half(0, k), "odd": Half(1, k)}, []
        for seed in range(arguments.data_sets or 500):
            y = (np.arange(n) < cases * n).astype(int)
            X = np.random.default_rng(seed).standard_normal((n, 2 * width))
            X[:, :10] += np.outer(y, np.tile(shifts, 5)[: 2 * width])
            scoring = ["accuracy", "auc", "log_loss"]
            tables.append(compare(models, X, y, scoring=scoring, random_state=seed))
        table = pd.concat(tables)
        rates = (100 * (table.p_value < 0.05)).groupby(table.metric).mean()
        rows.append({"study": name, **rates.add_prefix("% different: ")})
    return pd.DataFrame(rows)


def bound(arguments: argparse.Namespace) -> pd.DataFrame:
    """The 20 best of 1,000 variables, of which 10 are real."""
    rows, y = [], np.arange(100) % 2
    for seed in range(arguments.data_sets or 100):
        X = np.random.default_rng(seed).standard_normal((100, 1000))
        X[:, :10] += y[:, None]
        frequency = stability(SelectKBest(k=20), X, y, random_state=seed).frequency
        for cut in (0.6, 0.75, 0.9):
            kept = frequency >= cut
            rows.append((cut, kept[:10].sum(), kept[10:].sum(), 20**2 / 1000 / (2 * cut - 1)))
    table = pd.DataFrame(rows, columns=["frequency", "true", "false", "bound"])
    return table.groupby("frequency", as_index=False).mean()


def mice(arguments: argparse.Namespace) -> pd.DataFrame:
    """Train on 70% of the mice, with and without ``groups``, and test on the others."""
    data, rows = read(arguments.data, "mice_protein"), []
    for seed in range(arguments.data_sets or 10):
        (X, y, groups), (new_X, new_y, _) = map(data.rows, data.split(seed))
        for grouped in (True, False):
            fit = DVCClassifier(random_state=seed).fit(X, y, groups=groups if grouped else None)
            accuracy, error = fit.performance().iloc[0], 1 - fit.score(new_X, new_y)
            rows.append(
                {
                    "groups": grouped,
                    "cv_error_": fit.cv_error_,
                    "error on unseen mice": error,
                    "n": accuracy.n,
                    "interval's width": accuracy.upper - accuracy.lower,
                    "% inside it": 100 * (accuracy.lower <= 1 - error <= accuracy.upper),
                }
            )
    return pd.DataFrame(rows).groupby("groups", as_index=False, sort=False).mean()


def main() -> None:
    claims = {"covariates": covariates, "compare": comparisons, "bound": bound, "mice": mice}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claim", choices=claims)
    parser.add_argument("--data-sets", type=int)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    print(markdown(claims[arguments.claim](arguments)))


if __name__ == "__main__":
    main()
