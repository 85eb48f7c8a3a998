"""Search subsets of units (variables or blocks) for the frontier of error cost against cost."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from dvcstat._progress import Advance
from dvcstat.adaptive._imitation import Imitator

MAX_TRIALS = 2000
_MAX_STEPS = 60
_SHORTLIST = 5
# With so few units, every addition is tried, and chance finds little among them.
_FEW = 16

Subset = frozenset[int]


@dataclass
class Search:
    """The subsets tried so far, each with its cost, expected error cost and expected error rate.

    ``penalties`` (K, K) is the cost of each decision (column) for each true class (row).
    """

    imitator: Imitator
    prices: np.ndarray
    penalties: np.ndarray
    advance: Advance
    tried: dict[Subset, tuple[float, float, float]] = field(default_factory=dict)

    def error_cost(self, subset: Subset) -> float:
        if subset not in self.tried:
            imitated, believed = self.imitator.predict(subset), self.imitator.probabilities
            cost = float(self.prices[sorted(subset)].sum())
            self.tried[subset] = cost, *expected_errors(believed, imitated, self.penalties)
            self.advance(1)
        return self.tried[subset][1]

    def frontier(self) -> list[Subset]:
        """The subsets that beat every cheaper one, cheapest first."""
        best: list[Subset] = []
        ranking = {s: (float(f"{c:.12g}"), e, len(s)) for s, (c, e, _) in self.tried.items()}
        for subset in sorted(ranking, key=ranking.__getitem__):
            if not best or self.tried[subset][1] < self.tried[best[-1]][1] * (1 - 1e-9):
                best.append(subset)
        return best

    def exhaust(self) -> None:
        for size in range(len(self.prices) + 1):
            for units in combinations(range(len(self.prices)), size):
                self.error_cost(frozenset(units))

    def explore(self) -> None:
        """Climb greedily, then add, drop and swap around the frontier, best total first."""
        self.error_cost(frozenset())
        for thrifty in (True, False):
            self._climb(thrifty)
        explored: set[Subset] = set()
        while len(self.tried) < MAX_TRIALS and (
            waiting := [subset for subset in self.frontier() if subset not in explored]
        ):
            subset = min(waiting, key=lambda subset: sum(self.tried[subset][:2]))
            explored.add(subset)
            for base in [subset, *(subset - {unit} for unit in subset)]:
                self._try([base, *self._extensions(base)])

    def _try(self, subsets: Iterable[Subset]) -> None:
        for subset in subsets:
            if len(self.tried) < MAX_TRIALS:
                self.error_cost(subset)

    def _climb(self, thrifty: bool) -> None:
        """Add what lowers the error cost most, or most for its price."""
        subset: Subset = frozenset()
        floor = 1e-6 * (self.prices.max(initial=0) or 1.0)
        while len(subset) < _MAX_STEPS and (options := self._extensions(subset)):
            gains = np.array([self.error_cost(subset) - self.error_cost(o) for o in options])
            prices = np.array([self.prices[list(option - subset)].sum() for option in options])
            # With a rare class, no decision may change until several units are in.
            if gains.max() <= 0:
                subset = options[0]
            else:
                subset = options[np.argmax(gains / np.maximum(prices, floor) if thrifty else gains)]

    def _extensions(self, subset: Subset) -> list[Subset]:
        """The subset with each promising unit or pair added, the most promising first."""
        scores, significant = self.imitator.promise(subset)
        few = len(self.prices) <= _FEW
        promise: dict[Subset, float] = {}
        terms = np.flatnonzero(significant | few)
        for term in terms[np.argsort(-scores[terms], kind="stable")]:
            promise.setdefault(
                frozenset(self.imitator.needs[:, term].tolist()) - subset, scores[term]
            )
        promise.pop(frozenset(), None)
        additions = list(promise)
        if not few:
            cheapest = sorted(additions, key=lambda a: self.prices[list(a)].sum() / promise[a])
            additions = list(dict.fromkeys(additions[:_SHORTLIST] + cheapest[:_SHORTLIST]))
        return [subset | addition for addition in additions]


def expected_errors(
    believed: np.ndarray, imitated: np.ndarray, penalties: np.ndarray
) -> tuple[float, float]:
    """The mean error cost and error rate of deciding by one (K, n) set of probabilities.

    The other, ``believed``, stands in for the labels.
    """
    decisions = (penalties.T @ imitated).argmin(axis=0)
    confusion = believed @ np.eye(len(penalties))[decisions] / len(decisions)
    return float(np.vdot(confusion, penalties)), float(confusion.sum() - np.trace(confusion))
