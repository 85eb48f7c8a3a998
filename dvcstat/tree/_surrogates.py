"""Find the splits on other columns that best mimic a node's primary split."""

import numpy as np

from dvcstat.tree._partition import Partition, present_entries
from dvcstat.tree._primary import Candidates
from dvcstat.tree._records import LEFT, MIN_SCORE, RIGHT, UNROUTED, Control, kernel, midpoint

# A surrogate must be supported by this many rows on each side, or for and against.
_MIN_ROWS = 2


@kernel
def _mimic_with_cut(
    rows: np.ndarray, values: np.ndarray, start: int, end: int, labelled: np.ndarray
) -> tuple[float, float, float, float, int]:
    """Return the agreeing weight (0 if none), both labels' weights, the cut and its low side."""
    left, right, count = 0.0, 0.0, 0
    for i in range(end - 1, start - 1, -1):
        row = rows[np.uint64(i)]
        left += labelled[LEFT, row]
        right += labelled[RIGHT, row]
        count += labelled[LEFT, row] + labelled[RIGHT, row] > 0

    best, best_at, low_side = left if left > right else right, -1, UNROUTED
    left_low, right_low, left_high, right_high, low_count = 0.0, 0.0, left, right, 0
    for i in range(start, end - 1):
        at = np.uint64(i)
        row_left, row_right = labelled[LEFT, rows[at]], labelled[RIGHT, rows[at]]
        left_low += row_left
        right_low += row_right
        left_high -= row_left
        right_high -= row_right
        low_count += row_left + row_right > 0
        reverse, forward = left_high + right_low, left_low + right_high
        better = (reverse > best) | (forward > best)
        if better and values[at] != values[i + 1] and _MIN_ROWS <= low_count <= count - _MIN_ROWS:
            best, low_side = (reverse, RIGHT) if reverse >= forward else (forward, LEFT)
            best_at = i
    if best_at < 0:
        return 0.0, left, right, 0.0, low_side
    return best, left, right, midpoint(values[best_at], values[best_at + 1]), low_side


@kernel
def _mimic_with_levels(
    rows: np.ndarray, values: np.ndarray, start: int, end: int, candidates: Candidates, column: int
) -> tuple[float, float, float]:
    """Return the agreeing weight (0 if none) and both labels' weights; record the levels' sides."""
    _, level_sides, n_levels, labelled, per_level, _ = candidates
    counts = 2  # per_level holds the weights of both labels, and then their counts
    for level in range(n_levels[column]):
        for field in range(4):
            per_level[field, level] = 0.0
    for i in range(start, end):
        level = int(values[i]) - 1
        for label in range(2):
            per_level[label, level] += labelled[label, rows[i]]
            per_level[counts + label, level] += labelled[label, rows[i]] > 0
    left, right = 0.0, 0.0
    for level in range(n_levels[column]):
        left += per_level[LEFT, level]
        right += per_level[RIGHT, level]

    agreement, n_agree, n_disagree = 0.0, 0.0, 0.0
    for level in range(n_levels[column]):
        lead = per_level[LEFT, level] - per_level[RIGHT, level]
        goes = LEFT if lead > 0 or (lead == 0 and left > right) else RIGHT
        level_sides[column, level] = goes if per_level[goes, level] > 0 else UNROUTED
        agreement += per_level[goes, level]
        n_agree += per_level[counts + goes, level]
        n_disagree += per_level[counts + 1 - goes, level]
    return agreement if n_agree >= _MIN_ROWS and n_disagree >= _MIN_ROWS else 0.0, left, right


@kernel
def score_surrogates(
    partition: Partition,
    depth: int,
    side: int,
    w: np.ndarray,
    primary: int,
    control: Control,
    candidates: Candidates,
) -> int:
    """Fill ``candidates`` with each column's surrogate, and return the primary's majority side.

    ``partition.sides`` must hold the sides that the split on column ``primary`` gave.
    """
    rows, values, edges, sides, _ = partition
    labelled, n_levels = candidates.per_row, candidates.n_levels
    for i in range(edges[depth, side, -1], edges[depth, side + 1, -1]):
        row = rows[i]
        labelled[LEFT, row] = w[row] * (sides[row] == LEFT)
        labelled[RIGHT, row] = w[row] * (sides[row] == RIGHT)
    all_left, all_right = 0.0, 0.0
    start, end = present_entries(partition, depth, side, primary)
    for i in range(start, end):
        all_left += labelled[LEFT, rows[i]]
        all_right += labelled[RIGHT, rows[i]]

    for column in range(len(n_levels)):
        split = candidates.splits[column]
        split["score"] = 0.0
        n_stored = edges[depth, side + 1, column] - edges[depth, side, column]
        if column == primary or n_stored < _MIN_ROWS:
            continue
        start, end = present_entries(partition, depth, side, column)
        if n_levels[column]:
            agreement, left, right = _mimic_with_levels(
                rows, values, start, end, candidates, column
            )
            split["cut"], split["low_side"] = np.nan, UNROUTED
        else:
            agreement, left, right, split["cut"], split["low_side"] = _mimic_with_cut(
                rows, values, start, end, labelled
            )
        if control.surrogatestyle == 0:
            left, right = all_left, all_right
        agreement /= left + right
        majority = (left if left > right else right) / (left + right)
        adjusted = (agreement - majority) / (1 - majority)
        if adjusted > MIN_SCORE and majority < 1:
            split["column"], split["count"] = column, 0
            split["score"], split["adjusted"] = agreement, adjusted
    if all_left == all_right:
        return UNROUTED
    return LEFT if all_left > all_right else RIGHT
