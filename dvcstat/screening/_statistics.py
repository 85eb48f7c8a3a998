"""The test statistics, of one table of counts or of many relabellings at once.

Each depends on the labels only through the class counts of the tie groups, and is large when the
column is associated with the class.

RANK    the root of Kruskal and Wallis's H, with the class sums centred within strata
RUNS    neighbouring pairs with the same label, averaged over all orders of the tied rows
LEVELS  the root of Pearson's chi-squared, for a factor whose levels have no order
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from dvcstat.screening._design import Design
from dvcstat.screening._sorting import SortedColumns

RANK, RUNS, LEVELS = range(3)

# numba converts between NumPy's scalars and Python's, which a type checker would not allow.
kernel: Callable[[Any], Callable[..., Any]] = njit(cache=True, nogil=True, error_model="numpy")


class Pattern(NamedTuple):
    """All that the null distribution of a column depends on. Its members are its listed units.

    Attributes
    ----------
    sizes, zero_tie
        As in SortedColumns.
    member : int array
        The member that each listed row belongs to.
    unit, stratum, score : arrays, one entry per member
        The score is the sum of standardised mid-ranks. A unit that is not listed scores 0.
    counts : int array, shape (n_strata, n_classes)
        The units that labels are permuted over.
    tie_score : float array
        The score of one row of each tie group.
    totals, expected : float arrays, shape (n_classes,)
        The units of each class, and the null mean of their summed score.
    """

    sizes: np.ndarray
    zero_tie: int
    member: np.ndarray
    unit: np.ndarray
    stratum: np.ndarray
    score: np.ndarray
    counts: np.ndarray
    tie_score: np.ndarray
    totals: np.ndarray
    expected: np.ndarray


@kernel
def read_pattern(ordered: SortedColumns, design: Design, j: int, drop_missing: bool) -> Pattern:
    """The pattern of column j. With ``drop_missing``, units with no value keep their labels."""
    sizes = ordered.sizes[ordered.tie_start[j] : ordered.tie_start[j + 1]]
    zero_tie = ordered.zero_tie[j]
    first, end = ordered.row_start[j], ordered.row_start[j + 1]
    n_listed = end - first - ordered.n_missing[j]
    tie_score = np.empty(len(sizes))
    n_present = 0
    for tie in range(len(sizes)):
        tie_score[tie] = n_present + sizes[tie] / 2
        n_present += sizes[tie]
    origin = tie_score[zero_tie] if zero_tie >= 0 else n_present / 2

    member, unit = np.empty(n_listed, np.int32), np.empty(n_listed, np.int32)
    stratum, score = np.empty(n_listed, np.int32), np.zeros(n_listed)
    grouped = design.largest > 1
    seen = np.zeros(len(design.label) if grouped else 0, np.int32)
    place = n_members = 0
    for tie in range(len(sizes)):
        tie_score[tie] -= origin
        for _ in range(0 if tie == zero_tie else sizes[tie]):
            owner = ordered.rows[first + place]
            if grouped and seen[owner]:
                member[place] = seen[owner] - 1
            else:
                member[place], unit[n_members] = n_members, owner
                stratum[n_members] = design.stratum[owner]
                n_members += 1
                if grouped:
                    seen[owner] = n_members
            score[member[place]] += tie_score[tie]
            place += 1

    counts = design.counts.copy()
    for place in range(first + n_listed, end if drop_missing else 0):
        owner = ordered.rows[place]
        if not (grouped and seen[owner]):
            counts[design.stratum[owner], design.label[owner]] -= 1
            if grouped:
                seen[owner] = -1

    unit, stratum, score = unit[:n_members], stratum[:n_members], score[:n_members]
    totals, expected = np.zeros(counts.shape[1]), np.zeros(counts.shape[1])
    pattern = Pattern(
        sizes, zero_tie, member, unit, stratum, score, counts, tie_score, totals, expected
    )
    _standardise(pattern)
    return pattern


@kernel
def _standardise(pattern: Pattern) -> None:
    """Divide the scores by their deviation within strata, and fill in the class figures."""
    counts, score = pattern.counts, pattern.score
    sums, squares = np.zeros(len(counts)), np.zeros(len(counts))
    for i in range(len(score)):
        sums[pattern.stratum[i]] += score[i]
        squares[pattern.stratum[i]] += score[i] * score[i]
    spread, n_units = 0.0, 0
    for stratum in range(len(counts)):
        size = total(counts[stratum])
        n_units += size
        for k in range(counts.shape[1] if size else 0):
            pattern.totals[k] += counts[stratum, k]
            pattern.expected[k] += sums[stratum] * counts[stratum, k] / size
        variation = size * squares[stratum] - sums[stratum] * sums[stratum]
        if variation > 1e-12 * size * squares[stratum]:
            spread += variation / (size - 1)
    scale = np.sqrt(n_units / spread) if spread > 0 else 0.0
    for values in (score, pattern.tie_score, pattern.expected):
        for i in range(len(values)):
            values[i] *= scale


@kernel
def total(counts: np.ndarray) -> int:
    result = 0
    for count in counts:
        result += count
    return result


@kernel
def observed_table(pattern: Pattern, design: Design) -> np.ndarray:
    """Rows of each class in each tie group, shape (n_ties, n_classes)."""
    table = np.zeros((len(pattern.sizes), len(pattern.totals)), np.int64)
    zero_tie, place = pattern.zero_tie, 0
    for k in range(table.shape[1] if zero_tie >= 0 else 0):
        table[zero_tie, k] = pattern.totals[k]
    for tie in range(len(table)):
        for _ in range(0 if tie == zero_tie else pattern.sizes[tie]):
            label = design.label[pattern.unit[pattern.member[place]]]
            table[tie, label] += 1
            if zero_tie >= 0:
                table[zero_tie, label] -= 1
            place += 1
    return table


@kernel
def table_statistic(kind: int, pattern: Pattern, table: np.ndarray) -> float:
    sizes, result, n_rows = pattern.sizes, 0.0, 0
    for k in range(table.shape[1]):
        if pattern.totals[k] == 0:
            continue
        if kind == RANK:
            deviation = -pattern.expected[k]
            for tie in range(len(sizes)):
                deviation += table[tie, k] * pattern.tie_score[tie]
            result += deviation * deviation / pattern.totals[k]
        elif kind == RUNS:
            previous = 0.0
            for tie in range(len(sizes)):
                share = table[tie, k] / sizes[tie]
                result += share * (table[tie, k] - 1 + previous)
                previous = share
        else:
            squares, in_class = 0.0, 0
            for tie in range(len(sizes)):
                squares += table[tie, k] * table[tie, k] / sizes[tie]
                in_class += table[tie, k]
            result += squares / in_class
            n_rows += in_class
    return _finish(kind, result, n_rows)


@kernel
def _finish(kind: int, result: float, n_rows: int) -> float:
    if kind == LEVELS:
        # Rounding in the subtraction must not turn into a root that counts as evidence.
        result = n_rows * (result - 1) if result - 1 > 1e-13 else 0.0
    return result if kind == RUNS else np.sqrt(result)


@kernel
def lane_statistics(
    kind: int, pattern: Pattern, bank: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    """The statistic of each lane, where member i has the label ``bank[slots[i], lane]``."""
    for lane in range(len(out)):
        out[lane] = 0.0
    if kind == RANK:
        _add_class_sums(pattern, bank, slots, out)
    else:
        _add_class_counts(kind, pattern, bank, slots, out)
    n_rows = total(pattern.sizes) if kind == LEVELS else 0
    for lane in range(len(out)):
        out[lane] = _finish(kind, out[lane], n_rows)


@kernel
def _add_class_sums(pattern: Pattern, bank: np.ndarray, slots: np.ndarray, out: np.ndarray) -> None:
    score, totals = pattern.score, pattern.totals
    n_lanes, last = len(out), len(totals) - 1
    sums, rest = np.empty(n_lanes), np.zeros(n_lanes)
    for k in range(last):
        if totals[k] == 0:
            continue
        label, expected, weight = np.uint8(k), pattern.expected[k], 1 / totals[k]
        for lane in range(n_lanes):
            sums[lane] = -expected
        # Four members a pass, since the loads and stores of the sums are the cost.
        for i in range(0, len(slots) - 3, 4):
            a, b, c, d = slots[i], slots[i + 1], slots[i + 2], slots[i + 3]
            w, x, y, z = score[i], score[i + 1], score[i + 2], score[i + 3]
            for lane in range(n_lanes):
                near = (w if bank[a, lane] == label else 0.0) + (
                    x if bank[b, lane] == label else 0.0
                )
                far = (y if bank[c, lane] == label else 0.0) + (
                    z if bank[d, lane] == label else 0.0
                )
                sums[lane] += near + far
        for i in range(len(slots) // 4 * 4, len(slots)):
            a, w = slots[i], score[i]
            for lane in range(n_lanes):
                sums[lane] += w if bank[a, lane] == label else 0.0
        for lane in range(n_lanes):
            out[lane] += sums[lane] * sums[lane] * weight
            rest[lane] += sums[lane]
    # The deviations of all classes add up to zero, which gives the last.
    weight = 1 / totals[last] if totals[last] else 0.0
    for lane in range(n_lanes):
        out[lane] += rest[lane] * rest[lane] * weight


@kernel
def _add_class_counts(
    kind: int, pattern: Pattern, bank: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    sizes, member, zero_tie = pattern.sizes, pattern.member, pattern.zero_tie
    n_lanes = len(out)
    # single[tie + 1] marks a listed row with no tie. Two such neighbours need no class counts.
    single = np.ones(len(sizes) + 2, np.bool_)
    place = 0
    for tie in range(len(sizes)):
        single[tie + 1] = kind == RUNS and sizes[tie] == 1 and tie != zero_tie
        if tie and single[tie] and single[tie + 1]:
            a, b = slots[member[place - 1]], slots[member[place]]
            for lane in range(n_lanes):
                out[lane] += 1.0 if bank[a, lane] == bank[b, lane] else 0.0
        place += 0 if tie == zero_tie else sizes[tie]

    count, previous = np.zeros(n_lanes, np.int32), np.zeros(n_lanes, np.int32)
    in_class, squares = np.empty(n_lanes), np.empty(n_lanes)
    for k in range(len(pattern.totals)):
        label, place, class_size = np.uint8(k), 0, np.int32(pattern.totals[k])
        for lane in range(n_lanes):
            in_class[lane] = squares[lane] = 0.0
        for tie in range(len(sizes)):
            first, last = (0, len(member)) if tie == zero_tie else (place, place + sizes[tie])
            place = place if tie == zero_tie else last
            if single[tie] and single[tie + 1] and single[tie + 2]:
                continue
            for i in range(first, last):
                a = slots[member[i]]
                for lane in range(n_lanes):
                    count[lane] += np.int32(bank[a, lane] == label)
            for lane in range(n_lanes if tie == zero_tie else 0):
                count[lane] = class_size - count[lane]
            weight = 1 / sizes[tie]
            if kind == RUNS:
                linked = tie > 0 and not (single[tie] and single[tie + 1])
                link = 1 / sizes[tie - 1] if linked else 0.0
                for lane in range(n_lanes):
                    here = np.float64(count[lane])
                    out[lane] += here * weight * (here - 1 + link * previous[lane])
                    previous[lane], count[lane] = count[lane], 0
            else:
                for lane in range(n_lanes):
                    squares[lane] += weight * count[lane] * count[lane]
                    in_class[lane] += count[lane]
                    count[lane] = 0
        for lane in range(n_lanes if kind == LEVELS else 0):
            out[lane] += squares[lane] / max(in_class[lane], 1.0)


@kernel
def add_to_tail(
    observed: np.ndarray, tail: np.ndarray, first: int, last: int, value: float, weight: float
) -> None:
    """Add ``weight`` at the last of the sorted ``observed[first:last]`` that ``value`` reaches.

    ``sum_tail`` then passes it on to the smaller ones.
    """
    value = reach(value)
    if value < observed[first]:
        return
    while last - first > 1:
        middle = (first + last) >> 1
        first, last = (middle, last) if observed[middle] <= value else (first, middle)
    tail[first] += weight


@kernel
def sum_tail(tail: np.ndarray, first: int, last: int) -> None:
    for i in range(last - 1, first, -1):
        tail[i - 1] += tail[i]


@kernel
def reach(value: float) -> float:
    """The largest statistic that equals ``value`` but for rounding."""
    return value * (1 + 1e-12) + 1e-9
