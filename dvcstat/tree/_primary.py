"""Find each column's best split of a node."""

from typing import NamedTuple

import numpy as np

from dvcstat.tree._partition import Partition, present_entries
from dvcstat.tree._records import LEFT, MIN_SCORE, RIGHT, UNROUTED, Control, kernel, midpoint

# A cut is scored exactly only if a test without divisions puts it this close to the best so far.
_NEARLY = 1 - 1e-9


class Candidates(NamedTuple):
    """One split per column, with a score of 0 where there is none, and room to find them."""

    splits: np.ndarray
    level_sides: np.ndarray  # (columns, levels)
    n_levels: np.ndarray  # per column; 0 unless it is an unordered factor
    per_row: np.ndarray  # (3, rows + 1)
    per_level: np.ndarray  # (4, levels)
    level_order: np.ndarray


@kernel
def _scan_cuts(
    per_row: np.ndarray, count: int, mean: float, weight: float, minbucket: int, floor: float
) -> tuple[float, float, int]:
    """Return the greatest gain above ``floor`` (else 0), its cut and the side of the low values."""
    best, best_at, best_sum = floor, -1, 0.0
    low_sum, low_weight, high_weight = 0.0, 0.0, weight
    for i in range(count - minbucket):
        low_sum += (per_row[1, i] - mean) * per_row[2, i]
        low_weight += per_row[2, i]
        high_weight -= per_row[2, i]
        square = low_sum * low_sum
        close = square * (low_weight + high_weight) >= (best * _NEARLY) * low_weight * high_weight
        if close & (per_row[0, i] != per_row[0, i + 1]) & (i + 1 >= minbucket):
            gain = square / low_weight + square / high_weight
            if gain > best and high_weight > 0:
                best, best_at, best_sum = gain, i, low_sum
    if best_at < 0:
        return 0.0, 0.0, LEFT
    cut = midpoint(per_row[0, best_at], per_row[0, best_at + 1])
    return best, cut, LEFT if best_sum < 0 else RIGHT


@kernel
def _scan_levels(
    candidates: Candidates, column: int, count: int, mean: float, weight: float, minbucket: int
) -> float:
    """Return the greatest gain over divisions of a factor's levels, and record their sides."""
    _, level_sides, n_levels, per_row, per_level, order = candidates
    sums, weights, counts, means = 0, 1, 2, 3
    for level in range(n_levels[column]):
        per_level[sums, level] = per_level[weights, level] = per_level[counts, level] = 0.0
        level_sides[column, level] = UNROUTED
    for i in range(count):
        level = int(per_row[0, i]) - 1
        per_level[sums, level] += (per_row[1, i] - mean) * per_row[2, i]
        per_level[weights, level] += per_row[2, i]
        per_level[counts, level] += 1

    n_present = 0
    for level in range(n_levels[column]):
        if per_level[counts, level] > 0:
            per_level[means, level] = per_level[sums, level] / per_level[weights, level]
            place = n_present
            while place > 0 and per_level[means, order[place - 1]] > per_level[means, level]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = level
            n_present += 1

    best, best_at, best_sum = 0.0, -1, 0.0
    low_sum, low_weight, high_weight, low_count = 0.0, 0.0, weight, 0.0
    for place in range(n_present - 1):
        low_sum += per_level[sums, order[place]]
        low_weight += per_level[weights, order[place]]
        high_weight -= per_level[weights, order[place]]
        low_count += per_level[counts, order[place]]
        if minbucket <= low_count <= count - minbucket and high_weight > 0:
            gain = low_sum * low_sum / low_weight + low_sum * low_sum / high_weight
            if gain > best:
                best, best_at, best_sum = gain, place, low_sum
    low_side = RIGHT if best_sum > 0 else LEFT
    for place in range(n_present):
        level_sides[column, order[place]] = low_side if place <= best_at else 1 - low_side
    return best


@kernel
def score_splits(
    partition: Partition,
    depth: int,
    side: int,
    y: np.ndarray,
    w: np.ndarray,
    deviance: float,
    control: Control,
    candidates: Candidates,
) -> None:
    """Fill ``candidates`` with each column's best split of a node, scored by its improvement."""
    rows, values, edges = partition.rows, partition.values, partition.edges
    per_row, n_levels = candidates.per_row, candidates.n_levels
    floor = 0.0  # without competitors, a column matters only if it beats those before it
    for column in range(len(n_levels)):
        split = candidates.splits[column]
        split["score"] = 0.0
        # One side of any cut of a sparse column consists of stored entries.
        if edges[depth, side + 1, column] - edges[depth, side, column] < control.minbucket:
            continue
        start, end = present_entries(partition, depth, side, column)
        kept, total, weight = np.uint64(0), 0.0, 0.0
        for i in range(np.uint64(start), np.uint64(end)):
            response, row_weight = y[rows[i]], w[rows[i]]
            per_row[0, kept], per_row[1, kept], per_row[2, kept] = values[i], response, row_weight
            kept += np.uint64(row_weight > 0)
            total += response * row_weight
            weight += row_weight
        cost = control.costs[column]
        count, mean = int(np.int64(kept)), total / weight
        if n_levels[column]:
            gain = _scan_levels(candidates, column, count, mean, weight, control.minbucket)
            split["cut"], split["low_side"] = np.nan, UNROUTED
        else:
            gain, split["cut"], split["low_side"] = _scan_cuts(
                per_row, count, mean, weight, control.minbucket, floor * cost * _NEARLY
            )
        if gain / deviance > MIN_SCORE:
            split["column"], split["count"] = column, count
            split["score"], split["adjusted"] = gain / cost / deviance, 0.0
            if control.maxcompete == 0 and gain / cost > floor:
                floor = gain / cost
