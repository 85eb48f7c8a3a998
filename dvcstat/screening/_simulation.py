"""Random relabellings, drawn until a p-value is resolved.

Drawing a permutation costs far more than scoring it. So one bank of relabellings serves all
columns, and each batch only deals the column's rows to new places in it. Any two of the resulting
relabellings are independent and uniform, so a count of exceedances has the binomial's mean and
variance.
"""

import numpy as np

from dvcstat.screening._design import Design
from dvcstat.screening._relabelling import N_LANES, mix, random_bank, random_below, sorted_labels
from dvcstat.screening._sorting import SortedColumns
from dvcstat.screening._statistics import (
    RANK,
    RUNS,
    Pattern,
    add_to_tail,
    kernel,
    lane_statistics,
    reach,
    read_pattern,
    sum_tail,
)

_N_BLOCKS = 16


@kernel
def simulate(
    kinds: np.ndarray,
    ordered: SortedColumns,
    design: Design,
    shared_bank: np.ndarray,
    streams: np.ndarray,
    spans: np.ndarray,
    observed: np.ndarray,
    wanted: np.ndarray,
    limit: int,
    hits: np.ndarray,
    tail: np.ndarray,
) -> np.ndarray:
    """Draw for each pattern until its largest statistic is reached ``wanted[j]`` times.

    The spans are as in ``_exact``. Counts the draws that reach each statistic in ``hits``,
    extrapolates its p-value into ``tail``, and returns the numbers of draws, at most ``limit``.
    """
    n_draws = np.zeros(len(spans), np.int64)
    values, maxima, sums = np.empty(N_LANES), np.empty(N_LANES), np.empty(N_LANES)
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        first, last = spans[j, 0], spans[j, 1]
        complete = ordered.n_missing[j] == 0
        bank = shared_bank if complete else random_bank(pattern.counts, mix(streams[j], 0))
        start = sorted_labels(pattern.counts)[1]
        pool, dealt = np.empty(start[-1], np.int32), start.copy()
        slots = np.empty(len(pattern.unit), np.int32)
        for slot in range(len(pool)):
            pool[slot] = slot
        for lane in range(N_LANES):
            maxima[lane] = sums[lane] = 0.0
        while n_draws[j] < limit and hits[last - 1] < wanted[j]:
            n_draws[j] += N_LANES
            stream = mix(streams[j], n_draws[j])
            for stratum in range(len(start)):
                dealt[stratum] = start[stratum]
            for i in range(len(slots)):
                stratum = pattern.stratum[i]
                here = dealt[stratum]
                other = here + random_below(stream, i, start[stratum + 1] - here)
                slots[i] = pool[other]
                pool[other], pool[here] = pool[here], slots[i]
                dealt[stratum] += 1
            lane_statistics(kinds[j], pattern, bank, slots, values)
            least, n_reaching = observed[first], 0
            for lane in range(N_LANES):
                n_reaching += reach(values[lane]) >= least
                maxima[lane] = max(maxima[lane], values[lane])
                sums[lane] += values[lane]
            if last - first == 1:
                hits[first] += n_reaching
            elif n_reaching:
                for value in values:
                    add_to_tail(observed, hits, first, last, value, 1.0)
        sum_tail(hits, first, last)
        jump = _largest_jump(kinds[j], pattern, design.largest)
        _extrapolate(
            observed[first:last], maxima, sums, n_draws[j], jump, len(pool), tail[first:last]
        )
    return n_draws


@kernel
def _largest_jump(kind: int, pattern: Pattern, largest_unit: int) -> float:
    """About the most that the statistic gains when one unit changes class."""
    if kind == RUNS:
        return 2.0 * largest_unit
    fewest = np.inf
    for count in pattern.totals:
        fewest = min(fewest, count) if count else fewest
    if kind == RANK:
        low = high = 0.0
        for score in pattern.score:
            low, high = min(low, score), max(high, score)
        return (high - low) / np.sqrt(fewest)
    rarest, n_rows = np.inf, 0
    for size in pattern.sizes:
        rarest, n_rows = min(rarest, size), n_rows + size
    return np.sqrt(largest_unit * n_rows / (rarest * fewest))


@kernel
def _extrapolate(
    observed: np.ndarray,
    maxima: np.ndarray,
    sums: np.ndarray,
    n_draws: int,
    jump: float,
    n_units: int,
    tail: np.ndarray,
) -> None:
    """Continue the log tail probability along its chord from the mean to the largest draws.

    A log-concave tail lies below that line. A discrete one is a staircase, so the line is moved
    out by one jump, and may fall by no more than a factor of ``n_units`` with each further one.
    """
    mean = far = 0.0
    for block in range(_N_BLOCKS):
        top = 0.0
        for lane in range(block, N_LANES, _N_BLOCKS):
            top, mean = max(top, maxima[lane]), mean + sums[lane] / n_draws
        far += top / _N_BLOCKS
    # Under an exponential tail these are the log tail probabilities at ``far`` and at the mean.
    log_far, log_mean = np.log(_N_BLOCKS / n_draws) - np.euler_gamma, -1.0
    slope = min((log_mean - log_far) / max(far - mean, 1e-9), np.log(n_units) / max(jump, 1e-9))
    for i in range(len(observed)):
        tail[i] = np.exp(log_far - slope * max(observed[i] - jump - far, 0.0))
