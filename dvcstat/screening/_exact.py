"""Exact null distributions, and what each would cost.

Every solver takes the same arguments: column j of ``ordered`` stands for one pattern, whose
columns have the increasing statistics ``observed[spans[j, 0]:spans[j, 1]]``. It adds their
p-values to the same places in ``p_values``.
"""

import math

import numpy as np

from dvcstat.screening._design import Design
from dvcstat.screening._relabelling import N_LANES, log_relabellings, next_labels, sorted_labels
from dvcstat.screening._sorting import SortedColumns
from dvcstat.screening._statistics import (
    RANK,
    RUNS,
    Pattern,
    add_to_tail,
    kernel,
    lane_statistics,
    read_pattern,
    sum_tail,
    table_statistic,
    total,
)

_MAX_CELLS = 2**24


@kernel
def exact_costs(
    kind: int, pattern: Pattern, design: Design, log_factorial: np.ndarray, costs: np.ndarray
) -> None:
    """Rough nanoseconds for each of SOLVERS; infinite where it does not apply."""
    sizes, totals = pattern.sizes, pattern.totals
    n_ties, n_classes, n_rows = len(sizes), len(totals), total(sizes)
    log_count = log_relabellings(pattern.counts)
    costs[0] = costs[1] = costs[2] = np.inf
    costs[3] = math.exp(min(log_count, 99)) * (20 + n_rows * (1 + n_classes / 8))
    if len(pattern.counts) > 1 or design.largest > 1:
        return
    # Two bounds on the number of tables: fill in all tie groups but one, or all classes but one.
    by_tie = by_class = tie_most = class_most = 0.0
    for size in sizes:
        ways = _log_choose(log_factorial, size + n_classes - 1, size)
        by_tie, tie_most = by_tie + ways, max(tie_most, ways)
    smallest, largest = n_rows, 0
    for k in range(n_classes):
        size = int(totals[k])
        ways = _log_choose(log_factorial, size + n_ties - 1, size)
        by_class, class_most = by_class + ways, max(class_most, ways)
        smallest, largest = min(smallest, size), max(largest, size)
    log_tables = min(log_count, by_tie - tie_most, by_class - class_most, 99)
    costs[0] = math.exp(log_tables) * (20 + 4 * n_ties * n_classes)
    if kind == RANK and n_classes == 2:
        steps = _rank_steps(sizes)[0]
        depth, width = min(smallest, len(steps)), _widest(steps, smallest)
        if depth * width <= _MAX_CELLS and _log_choose(log_factorial, len(steps), depth) < 600:
            costs[1] = depth * width * (2 + len(steps) / 16)
    if kind == RUNS and n_ties == n_rows:
        squares = second = 0.0
        for size in totals:
            squares += size * size
            second = max(second, size if size < largest else 0.0)
        rest = squares - largest**2 - second**2 if n_classes > 2 else 0.0
        costs[2] = 50 * n_rows + 2 * n_rows * rest


@kernel
def _log_choose(log_factorial: np.ndarray, n: int, k: int) -> float:
    return log_factorial[n] - log_factorial[k] - log_factorial[n - k]


@kernel
def by_tables(
    kinds: np.ndarray,
    ordered: SortedColumns,
    design: Design,
    log_factorial: np.ndarray,
    spans: np.ndarray,
    observed: np.ndarray,
    p_values: np.ndarray,
) -> None:
    """List every table of tie groups by classes, with its hypergeometric probability."""
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        sizes, n_classes = pattern.sizes, len(pattern.totals)
        table = np.zeros((len(sizes), n_classes), np.int64)
        in_tie, in_class = np.empty(len(sizes), np.int64), pattern.counts[0].copy()
        log_weight = np.empty(table.size + 1)
        log_weight[0] = -log_relabellings(pattern.counts)
        for tie in range(len(sizes)):
            in_tie[tie] = sizes[tie]
            log_weight[0] += log_factorial[sizes[tie]]
        cell = tie = k = 0
        while cell >= 0:
            # Give each later cell the least that the classes after it cannot take.
            while cell < table.size:
                least = in_tie[tie]
                for later in range(k + 1, n_classes):
                    least -= in_class[later]
                table[tie, k] = least = max(least, 0)
                in_tie[tie] -= least
                in_class[k] -= least
                log_weight[cell + 1] = log_weight[cell] - log_factorial[least]
                cell += 1
                tie, k = (tie, k + 1) if k + 1 < n_classes else (tie + 1, 0)
            value, weight = table_statistic(kinds[j], pattern, table), math.exp(log_weight[cell])
            add_to_tail(observed, p_values, spans[j, 0], spans[j, 1], value, weight)
            # Go back to the last cell that can grow.
            while cell > 0:
                cell -= 1
                tie, k = (tie, k - 1) if k else (tie - 1, n_classes - 1)
                grows = in_tie[tie] > 0 and in_class[k] > 0
                change = 1 if grows else -table[tie, k]
                table[tie, k] += change
                in_tie[tie] -= change
                in_class[k] -= change
                if grows:
                    log_weight[cell + 1] = log_weight[cell] - log_factorial[table[tie, k]]
                    cell += 1
                    tie, k = (tie, k + 1) if k + 1 < n_classes else (tie + 1, 0)
                    break
            else:
                cell = -1
        sum_tail(p_values, spans[j, 0], spans[j, 1])


@kernel
def _rank_steps(sizes: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """Doubled mid-ranks outside the largest tie group, as ``lowest + unit * steps``.

    Returns the steps, ``lowest``, ``unit`` and the place of that group.
    """
    mode = 0
    for tie in range(len(sizes)):
        mode = tie if sizes[tie] > sizes[mode] else mode
    steps = np.empty(total(sizes) - sizes[mode], np.int64)
    below = place = lowest = unit = 0
    for tie in range(len(sizes)):
        rank = 2 * below + sizes[tie]
        below += sizes[tie]
        if tie != mode:
            lowest = lowest if place else rank
            unit = unit if unit == 1 else math.gcd(unit, rank - lowest)
            for _ in range(sizes[tie]):
                steps[place] = rank - lowest
                place += 1
    for place in range(len(steps) if unit > 1 else 0):
        steps[place] //= unit
    return steps, lowest, unit, mode


@kernel
def _widest(steps: np.ndarray, depth: int) -> int:
    """How many values the sum of at most ``depth`` steps can span, for any one count."""
    width = 1
    for i in range(min(depth, len(steps) // 2)):
        width += steps[len(steps) - 1 - i] - steps[i]
    return width


@kernel
def by_rank_sums(
    kinds: np.ndarray,
    ordered: SortedColumns,
    design: Design,
    log_factorial: np.ndarray,
    spans: np.ndarray,
    observed: np.ndarray,
    p_values: np.ndarray,
) -> None:
    """Count the subsets of rows by size and rank sum: Wilcoxon's null, with ties."""
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        sizes, counts = pattern.sizes, pattern.counts
        n_rows, chosen = total(sizes), min(counts[0, 0], counts[0, 1])
        steps, lowest, unit, mode = _rank_steps(sizes)
        n_steps, depth = len(steps), min(chosen, len(steps))
        fewest = max(chosen - sizes[mode], 0)
        prefix = np.zeros(n_steps + 1, np.int64)
        for i in range(n_steps):
            prefix[i + 1] = prefix[i] + steps[i]
        # ways[a, s] counts the subsets of a steps that add up to prefix[a] + s.
        ways = np.zeros((depth + 1, _widest(steps, depth)))
        ways[0, 0] = 1.0
        for i in range(n_steps):
            for a in range(min(i, depth - 1), max(fewest - (n_steps - i), 0) - 1, -1):
                source, target = ways[a], ways[a + 1, steps[i] - steps[a] :]
                for s in range(prefix[i] - prefix[i - a] - prefix[a] + 1):
                    target[s] += source[s]

        cubes = 0.0
        for size in sizes:
            cubes += float(size) * size * size
        spread = (float(n_rows) * n_rows * n_rows - cubes) / (3 * n_rows * (n_rows - 1))
        deviation = np.sqrt(spread * chosen * (n_rows - chosen))
        mode_rank = 2 * total(sizes[:mode]) + sizes[mode]
        for a in range(fewest, depth + 1):
            log_share = _log_choose(log_factorial, np.int64(sizes[mode]), chosen - a)
            log_share -= _log_choose(log_factorial, n_rows, chosen)
            share = math.exp(log_share)
            base = a * lowest + unit * prefix[a] + (chosen - a) * mode_rank - chosen * n_rows
            for s in range(ways.shape[1]):
                if ways[a, s] > 0:
                    value, weight = abs(base + unit * s) / deviation, ways[a, s] * share
                    add_to_tail(observed, p_values, spans[j, 0], spans[j, 1], value, weight)
        sum_tail(p_values, spans[j, 0], spans[j, 1])


@kernel
def by_runs(
    kinds: np.ndarray,
    ordered: SortedColumns,
    design: Design,
    log_factorial: np.ndarray,
    spans: np.ndarray,
    observed: np.ndarray,
    p_values: np.ndarray,
) -> None:
    """The runs of an untied column: Wald and Wolfowitz's null, for any number of classes.

    Classes join the sequence one at a time, largest first. A class of ``size`` rows falls into
    ``runs`` gaps, ``splits`` of which lie between two rows with the same label.
    """
    for j in range(len(spans)):
        left = read_pattern(ordered, design, j, np.bool_(True)).counts[0]
        n_rows, length = total(left), 0
        pairs = np.zeros(n_rows + 1)
        pairs[0] = 1.0
        while length < n_rows:
            k = 0
            for other in range(len(left)):
                k = other if left[other] > left[k] else k
            size, left[k] = left[k], 0
            joined = np.zeros(n_rows + 1)
            for same in range(length + 1):
                free = length + 1 - same
                for runs in range(1, size + 1 if pairs[same] > 0 else 0):
                    log_share = _log_choose(log_factorial, size - 1, runs - 1)
                    log_share -= _log_choose(log_factorial, length + size, size)
                    for splits in range(max(runs - free, 0), min(runs, same) + 1):
                        log_ways = _log_choose(log_factorial, same, splits)
                        log_ways += _log_choose(log_factorial, free, runs - splits)
                        weight = pairs[same] * math.exp(log_share + log_ways)
                        joined[same - splits + size - runs] += weight
            pairs, length = joined, length + size
        for same in range(n_rows):
            add_to_tail(observed, p_values, spans[j, 0], spans[j, 1], float(same), pairs[same])
        sum_tail(p_values, spans[j, 0], spans[j, 1])


@kernel
def by_relabellings(
    kinds: np.ndarray,
    ordered: SortedColumns,
    design: Design,
    log_factorial: np.ndarray,
    spans: np.ndarray,
    observed: np.ndarray,
    p_values: np.ndarray,
) -> None:
    """List every relabelling of the units within their strata."""
    values = np.empty(N_LANES)
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        labels, start = sorted_labels(pattern.counts)
        bank = np.zeros((len(labels), N_LANES), np.uint8)
        slots, taken = np.empty(len(pattern.unit), np.int32), start.copy()
        for i in range(len(slots)):
            slots[i] = taken[pattern.stratum[i]]
            taken[pattern.stratum[i]] += 1
        more, n_listed = True, 0
        while more:
            n_lanes = 0
            while more and n_lanes < N_LANES:
                for slot in range(len(labels)):
                    bank[slot, n_lanes] = labels[slot]
                n_lanes += 1
                more = next_labels(labels, start)
            lane_statistics(kinds[j], pattern, bank, slots, values)
            for lane in range(n_lanes):
                add_to_tail(observed, p_values, spans[j, 0], spans[j, 1], values[lane], 1.0)
            n_listed += n_lanes
        sum_tail(p_values, spans[j, 0], spans[j, 1])
        for i in range(spans[j, 0], spans[j, 1]):
            p_values[i] /= n_listed


SOLVERS = (by_tables, by_rank_sums, by_runs, by_relabellings)
