"""Permutation p-values of one test: exact where that is cheap, and otherwise approximated.

Columns with the same pattern of ties share one null distribution, which is worked out once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from dvcstat._threads import thread_map
from dvcstat.screening._design import Design, Source
from dvcstat.screening._exact import SOLVERS, exact_costs
from dvcstat.screening._relabelling import mix, random_bank
from dvcstat.screening._saddlepoint import deviance_bounds, two_class_tails
from dvcstat.screening._simulation import simulate
from dvcstat.screening._sorting import CHUNK_ENTRIES, SortedColumns
from dvcstat.screening._statistics import (
    RANK,
    kernel,
    observed_table,
    read_pattern,
    table_statistic,
)

METHODS = ("untested", "exact", "saddlepoint", "permutation", "tail bound")
UNTESTED, EXACT, SADDLEPOINT, PERMUTATION, TAIL_BOUND = range(5)

# With k columns unresolved out of p, each gets 1000 p / k draws. Benjamini-Hochberg at 5% over
# three tests then has about 15 draws beyond its threshold, whatever k and p are.
_DRAWS_PER_COLUMN = 1000
_FIRST_DRAWS = 1024
# Below these, an approximation is used without drawing.
_SADDLEPOINT_BELOW = 0.01
_BOUND_BELOW = 1e-10


def permutation_test(
    source: Source, columns: np.ndarray, kinds: np.ndarray, seed: int, n_jobs: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The statistic, the p-value and its place in METHODS, for each of some varying columns."""
    nulls = _Nulls(source, columns, kinds, n_jobs)
    nulls.solve_exactly()
    nulls.approximate()
    nulls.simulate(seed)
    p_values = np.clip(nulls.p_values, np.finfo(float).tiny, 1.0)
    p_values[p_values > 1 - 1e-9] = 1.0
    back = np.argsort(nulls.order)
    return nulls.observed[back], p_values[back], nulls.methods[back]


class _Nulls:
    """The state of one test. Columns are held in ``order``: by pattern, and then by statistic."""

    def __init__(self, source: Source, columns: np.ndarray, kinds: np.ndarray, n_jobs: Any):
        self.source, self.n_jobs = source, n_jobs
        self.n_classes = source.design.counts.shape[1]
        self.log_factorial = special.gammaln(np.arange(2 * len(source.table) + self.n_classes) + 1)

        def observe(part: np.ndarray) -> tuple[np.ndarray, ...]:
            ordered = source.sort(columns[part])
            return _observe(kinds[part], ordered, source.design, self.log_factorial)

        parts = thread_map(observe, source.chunks(columns, CHUNK_ENTRIES), n_jobs)
        observed, keys, n_listed, costs = map(np.concatenate, zip(*parts, strict=True))
        self.order = np.lexsort((observed, keys))
        self.observed = observed[self.order]
        self.keys, first, self.pattern, self.n_columns = np.unique(
            keys[self.order], return_index=True, return_inverse=True, return_counts=True
        )
        self.spans = np.column_stack([first, first + self.n_columns])
        example = self.order[first]
        self.examples, self.kinds = columns[example], kinds[example]
        self.n_listed, self.costs = n_listed[example], costs[example]
        self.p_values = np.zeros(len(columns))
        self.methods = np.full(len(columns), UNTESTED)
        self.bounds = np.ones(len(columns))

    def solve_exactly(self) -> None:
        """Use the cheapest exact method, unless it takes several times what drawing would."""
        drawing = 100.0 * self.n_columns * self.n_listed * self.n_classes
        allowance = np.minimum(5e4 + 5e8 / len(self.keys) + 3 * drawing, 2e9)
        cheapest = np.where(self.costs.min(axis=1) <= allowance, self.costs.argmin(axis=1), -1)
        for number, solver in enumerate(SOLVERS):

            def solve(patterns: np.ndarray, ordered: SortedColumns, solver: Any = solver) -> None:
                known = (self.kinds[patterns], ordered, self.source.design, self.log_factorial)
                solver(*known, self.spans[patterns], self.observed, self.p_values)

            self._for_patterns(cheapest == number, solve)
        self.methods[(cheapest >= 0)[self.pattern]] = EXACT

    def approximate(self) -> None:
        """Settle the rank tests that a formula describes well enough."""
        design = self.source.design
        chosen = (self.methods[self.spans[:, 0]] == UNTESTED) & (self.kinds == RANK)
        is_chosen = chosen[self.pattern]

        def apply(formula: Any, *results: np.ndarray) -> None:
            def run(patterns: np.ndarray, ordered: SortedColumns) -> None:
                formula(ordered, design, self.spans[patterns], self.observed, *results)

            self._for_patterns(chosen, run)

        if self.n_classes == 2:
            tails, is_smooth = np.ones_like(self.bounds), np.zeros_like(is_chosen)
            apply(two_class_tails, tails, is_smooth)
            self._settle(is_smooth | (tails < _SADDLEPOINT_BELOW), tails, SADDLEPOINT)
        elif len(design.counts) == 1:
            deviances, degrees = np.zeros_like(self.bounds), np.ones_like(self.bounds)
            apply(deviance_bounds, deviances, degrees)
            self.bounds = special.chdtrc(degrees, deviances)
            self._settle(self.bounds < _BOUND_BELOW, self.bounds, TAIL_BOUND)

    def simulate(self, seed: int) -> None:
        """Draw in rounds of growing length, for the columns that too few draws have reached."""
        is_open = self.methods == UNTESTED
        if not is_open.any():
            return
        design, n_columns = self.source.design, len(is_open)
        # Settled columns are the largest of their pattern, so the open ones are still one span.
        spans = self.spans.copy()
        spans[:, 1] = spans[:, 0] + np.bincount(self.pattern[is_open], minlength=len(spans))
        top = spans[:, 1] - 1
        # Small tables can afford more precision, and a deeper tail.
        enough = int(np.clip(2e5 / n_columns, 100, 2000))
        work = len(self.source.table) * self.n_classes
        budget = max(_DRAWS_PER_COLUMN * n_columns, min(2**20, 10**9 // work))
        rng = np.random.default_rng(seed)
        bank = random_bank(design.counts, rng.integers(2**63, dtype=np.uint64))
        hits, tails = np.zeros(n_columns), np.ones(n_columns)
        n_draws = np.zeros(len(spans), dtype=np.int64)
        unresolved, done, limit = is_open, 0, _FIRST_DRAWS
        while unresolved.any() and limit >= 1.5 * done:
            streams = self.keys ^ rng.integers(2**63, dtype=np.uint64)
            new_hits = np.zeros(n_columns)
            state = (streams, enough - hits[top], limit - done, new_hits)

            def draw(patterns: np.ndarray, ordered: SortedColumns, state: Any = state) -> None:
                streams, wanted, most, new_hits = state
                n_draws[patterns] += simulate(
                    *(self.kinds[patterns], ordered, design, bank, streams[patterns]),
                    *(spans[patterns], self.observed, wanted[patterns], most, new_hits, tails),
                )

            active = np.bincount(self.pattern[unresolved], minlength=len(spans)) > 0
            self._for_patterns(active, draw, CHUNK_ENTRIES * _FIRST_DRAWS // (4 * limit))
            hits += new_hits
            unresolved = is_open & (hits < enough)
            done, limit = limit, min(4 * limit, budget // max(int(unresolved.sum()), 1))
        estimates = (1 + hits) / (1 + n_draws[self.pattern])
        tails = np.minimum(tails, self.bounds)
        self._settle(is_open, estimates, PERMUTATION)
        self._settle(is_open & (hits == 0) & (tails < estimates), tails, TAIL_BOUND)

    def _settle(self, mask: np.ndarray, p_values: np.ndarray, method: int) -> None:
        self.p_values[mask], self.methods[mask] = p_values[mask], method

    def _for_patterns(
        self,
        mask: np.ndarray,
        function: Callable[[np.ndarray, SortedColumns], None],
        n_entries: int = CHUNK_ENTRIES // 4,
    ) -> None:
        """Call ``function`` on chunks of the marked patterns, with a sorted column for each."""
        patterns = np.flatnonzero(mask)
        patterns = patterns[np.argsort(self.examples[patterns])]
        columns = self.examples[patterns]

        def run(part: np.ndarray) -> None:
            function(patterns[part], self.source.sort(columns[part]))

        thread_map(run, self.source.chunks(columns, max(n_entries, 1)), self.n_jobs)


@kernel
def _observe(
    kinds: np.ndarray, ordered: SortedColumns, design: Design, log_factorial: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each column's statistic, pattern hash, listed rows and exact costs."""
    observed, keys = np.empty(len(kinds)), np.empty(len(kinds), np.uint64)
    n_listed, costs = np.empty(len(kinds)), np.empty((len(kinds), 4))
    for j in range(len(kinds)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        observed[j] = table_statistic(kinds[j], pattern, observed_table(pattern, design))
        exact_costs(kinds[j], pattern, design, log_factorial, costs[j])
        n_listed[j] = len(pattern.member)
        key = mix(mix(np.uint64(kinds[j]), pattern.zero_tie), len(pattern.sizes))
        for size in pattern.sizes:
            key = mix(key, np.int64(size))
        for stratum in range(len(pattern.counts)):
            for count in pattern.counts[stratum]:
                key = mix(key, count)
        if len(pattern.counts) > 1 or design.largest > 1:
            for member in pattern.member:
                key = mix(key, np.int64(member) << 32 | pattern.stratum[member])
        keys[j] = key
    return observed, keys, n_listed, costs
