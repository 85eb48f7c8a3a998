"""Whether AVS finds known subgroups, and select_by_cost the known best subset.

Run as ``python -m benchmarks.adaptive_simulations``.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks._timing import markdown
from dvcstat import AVSClassifier, DVCClassifier, datasets, select_by_cost

BLOCKS = np.arange(30).reshape(6, 5).tolist()
SEEDS = range(10)


def subgroup_data(kind: str, seed: int, n: int = 1500) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predictors in six blocks of five, labels, and the number of blocks that each case needs."""
    rng = np.random.default_rng(seed)
    X, region, bits = (
        rng.normal(size=(n, 30)),
        rng.integers(3, size=n),
        rng.integers(2, size=(n, 3)),
    )
    y, signs, own = bits[np.arange(n), region], 2.0 * bits - 1, np.eye(3)[region]
    if kind == "six classes":
        X[:, :15] += np.repeat(own * (10 + 10 * bits), 5, axis=1)
        return X, 2 * region + y, region + 1
    if kind in ("silent blocks", "misleading blocks"):
        X[:, :15] += 1.5 * np.repeat(signs * own if kind == "silent blocks" else signs, 5, axis=1)
        X[:, 0] = region + rng.random(n)
        return X, y, region + 1
    if kind == "eight classes":
        X[:, :15] += 1.5 * np.repeat(signs, 5, axis=1)
        return X, bits @ [1, 2, 4], np.full(n, 3)
    if kind == "parity":
        X[:, :10] += 1.5 * np.repeat(signs[:, :2], 5, axis=1)
        return X, bits[:, 0] ^ bits[:, 1], np.full(n, 2)
    assert kind == "sum"
    return X, (X[:, :15].sum(axis=1) > 0).astype(int), np.full(n, 3)


def recovers(avs: AVSClassifier, X: np.ndarray, needs: np.ndarray) -> bool:
    """A leaf for each region, with its length, and at least 90% of new cases in the right one."""
    lengths = sorted(avs.subgroups_["length"])
    return lengths == np.unique(needs).tolist() and np.mean(avs.predict_length(X) == needs) >= 0.9


class ProbitProblem(NamedTuple):
    """Correlated normal variables, and a class that is the sign of a noisy sum of some."""

    X: np.ndarray
    probabilities: np.ndarray
    costs: np.ndarray
    covariance: np.ndarray
    weights: np.ndarray

    def error(self, subset: Any) -> float:
        """The least error rate that a subset allows, in closed form."""
        subset, shared = list(subset), self.covariance @ self.weights
        known = shared[subset] @ np.linalg.solve(self.covariance[subset][:, subset], shared[subset])
        return float(np.arccos(np.sqrt(known / (self.weights @ shared + 1))) / np.pi)

    def total(self, subset: Any, error_cost: float) -> float:
        return error_cost * self.error(subset) + self.costs[list(subset)].sum()

    def best(self, error_cost: float) -> tuple[int, ...]:
        subsets = (s for size in range(11) for s in combinations(range(10), size))
        return min(subsets, key=lambda subset: self.total(subset, error_cost))


def probit_problem(seed: int, n: int = 5000) -> ProbitProblem:
    rng = np.random.default_rng(seed)
    loadings = np.hstack([rng.normal(size=(10, 3)), np.eye(10)])
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    X, weights = rng.normal(size=(n, 13)) @ loadings.T, rng.normal(0, 1.5, 10)
    weights[rng.permutation(10)[:4]] = 0
    risk, costs = ndtr(X @ weights), rng.lognormal(0.5, 1, 10)
    return ProbitProblem(X, np.c_[1 - risk, risk], costs, loadings @ loadings.T, weights)


def _mixture(p: int, seed: int) -> bool:
    X, y, _ = datasets.make_mixture(1000, p, shuffle=True, random_state=seed)
    avs = AVSClassifier(DVCClassifier(block_size=10), random_state=seed).fit(X[:700], y[:700])
    return sorted(avs.subgroups_["length"]) == [1, 2] and avs.score(X[700:], y[700:]) >= 0.995


def _subgroups(kind: str, seed: int) -> bool:
    X, y, needs = subgroup_data(kind, seed)
    order = "given" if kind.endswith("blocks") else "search"
    avs = AVSClassifier(DVCClassifier(blocks=BLOCKS, order=order), random_state=seed)
    avs.fit(X[:1000], y[:1000])
    if kind == "six classes":
        # Its three blocks are equally good first choices.
        needs = avs.estimator_.variables_["position"].to_numpy()[5 * (needs - 1)]
    return recovers(avs, X[1000:], needs[1000:])


def _by_cost(seed: int) -> dict[str, float]:
    problem = probit_problem(seed)
    whole, stepwise = (
        select_by_cost(problem.probabilities, problem.X, problem.costs, 100, search=search)
        for search in ("exhaustive", "stepwise")
    )
    found, best = tuple(np.flatnonzero(whole.support)), problem.best(100)
    return {
        "stepwise is exhaustive": stepwise.variables == whole.variables,
        "true best subset": found == best,
        "excess total cost, %": 100 * (problem.total(found, 100) / problem.total(best, 100) - 1),
    }


def main() -> None:
    rows = [(f"mixture, p = {p}", sum(_mixture(p, s) for s in SEEDS)) for p in (100, 200, 400)]
    kinds = "six classes", "silent blocks", "misleading blocks", "eight classes", "parity", "sum"
    rows += [(kind, sum(_subgroups(kind, seed) for seed in SEEDS)) for kind in kinds]
    print(markdown(pd.DataFrame(rows, columns=["simulation", "seeds recovered"])), end="\n\n")
    results = pd.DataFrame([_by_cost(seed) for seed in range(20)]).astype(float)
    print(markdown(results.agg(["mean", "max"]).reset_index(names="over 20 problems")))


if __name__ == "__main__":
    main()
