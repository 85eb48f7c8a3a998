"""Standardised rank scores of every column, for many subsets of the rows at once."""

from typing import Any

import numpy as np
from numba import njit
from scipy import special

from dvcstat._input import Table
from dvcstat._threads import thread_map
from dvcstat.screening._lanes import N_LANES, broadcast, load, store
from dvcstat.screening._sorting import SortedColumns, column_chunks, sort_columns

# A target counts as constant when less than this share of its sum of squares is variation.
_CONSTANT = 1e-10


def rank_scores(
    table: Table, targets: np.ndarray, masks: np.ndarray, n_jobs: Any = None
) -> np.ndarray:
    """Score the association of each column with each target, within each lane's rows.

    The score is the sum of mid-rank times target over the lane's rows where the column is
    present, less its permutation mean and divided by its permutation standard deviation.
    Ranks are taken among those rows, so no other row has any influence. An unordered factor
    with three or more levels gets the non-negative z whose two-sided normal p-value is that of
    the chi-squared of the target over the levels.

    Parameters
    ----------
    table : Table, shape (n, p)
    targets : float array, shape (n_lanes, n, n_targets)
    masks : bool array, shape (n_lanes, n)
    n_jobs : int or None

    Returns
    -------
    float32 array, shape (n_lanes, n_targets, p)
        0 where the column or the target is constant.
    """
    masks = np.asarray(masks, dtype=bool)
    scores = np.zeros((len(masks), targets.shape[2], table.shape[1]), dtype=np.float32)
    is_nominal = nominal_columns(table)
    lanes = [slice(first, first + N_LANES) for first in range(0, len(masks), N_LANES)]
    packs = [_pack(targets[part], masks[part]) for part in lanes]

    def score(columns: np.ndarray) -> None:
        ordered = sort_columns(table, columns)
        for part, pack in zip(lanes, packs, strict=True):
            _score_columns(ordered, *pack, columns, scores[part])

    thread_map(score, column_chunks(table, np.flatnonzero(~is_nominal)), n_jobs)
    for column in np.flatnonzero(is_nominal):
        codes = table.dense([column])[:, 0]
        for part, (mask, values, _) in zip(lanes, packs, strict=True):
            scores[part, :, column] = _score_factor(codes, mask, values)[: len(masks[part])]
    return scores


def nominal_columns(table: Table) -> np.ndarray:
    """Mark the factors whose level codes cannot be read as ranks."""
    is_nominal = table.schema.n_levels > 2
    is_nominal[list(table.schema.ordered)] = False
    return is_nominal


def _pack(targets: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put the lane innermost, and centre and scale each target within its lane.

    Returns the mask (n, 16), the targets (n_targets, n, 16), which are 0 outside the mask, and
    the totals (1 + 2 n_targets, 16): the row count, then each target's sum and sum of squares.
    """
    n_lanes, n_rows, n_targets = targets.shape
    mask = np.zeros((n_rows, N_LANES), dtype=np.float32)
    mask[:, :n_lanes] = masks.T
    values = np.zeros((n_targets, n_rows, N_LANES), dtype=np.float32)
    totals = [mask.sum(axis=0, dtype=np.float64)]
    for target in range(n_targets):
        inside = np.where(masks, targets[:, :, target], 0).astype(np.float64, copy=False)
        scale = np.abs(inside).max(axis=1, keepdims=True)
        inside /= np.where(scale > 0, scale, 1)
        inside -= inside.sum(axis=1, keepdims=True) / np.maximum(totals[0][:n_lanes, None], 1)
        values[target, :, :n_lanes] = (inside * masks).T
        rounded = values[target].astype(np.float64)
        totals += [rounded.sum(axis=0), np.square(rounded).sum(axis=0)]
    return mask, values, np.array(totals)


@njit(cache=True, nogil=True, error_model="numpy")
def _score_columns(
    ordered: SortedColumns,
    mask: np.ndarray,
    targets: np.ndarray,
    totals: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    ranks = np.empty((len(mask), N_LANES))
    result = np.empty((4, N_LANES))
    z = np.empty(N_LANES, np.float32)
    zero, half = broadcast(0.0), broadcast(0.5)
    for j in range(len(columns)):
        end = ordered.row_start[j + 1]
        rows = ordered.rows[ordered.row_start[j] : end - ordered.n_missing[j]]
        missing = ordered.rows[end - ordered.n_missing[j] : end]
        sizes = ordered.sizes[ordered.tie_start[j] : ordered.tie_start[j + 1]]
        zero_tie = ordered.zero_tie[j]
        n_present = load(totals, 0)
        for row in missing:
            n_present = n_present - load(mask, row)

        # Rank the non-zero rows among themselves, from 1/2.
        below = n_below_zero = cubes = zero
        place = n_negative = 0
        for tie in range(len(sizes)):
            if tie == zero_tie:
                n_below_zero, n_negative = below, place
                continue
            count = load(mask, rows[np.uint64(place)])
            for other in range(place + 1, place + sizes[tie]):
                count = count + load(mask, rows[np.uint64(other)])
            rank = below + half * count
            store(ranks, place, rank)
            for other in range(place + 1, place + sizes[tie]):
                store(ranks, other, rank)
            place += sizes[tie]
            below = below + count
            cubes = cubes + count * count * count
        n_zeros = n_present - below
        zero_rank = n_below_zero + half * n_zeros
        store(result, 0, n_present)
        store(result, 1, n_present * n_present * n_present - cubes - n_zeros * n_zeros * n_zeros)

        for target in range(len(targets)):
            values = targets[target]
            total, squares = load(totals, 1 + 2 * target), load(totals, 2 + 2 * target)
            for row in missing:
                value = load(values, row)
                total, squares = total - value, squares - value * value
            # Measured from the rank of zero, the zero rows add nothing.
            product = (zero_rank - half * n_present) * total
            offset = zero - zero_rank
            for place in range(len(rows)):
                if place == n_negative:
                    offset = offset + n_zeros
                product = product + (load(ranks, place) + offset) * load(values, rows[place])
            store(result, 2, product)
            store(result, 3, squares * n_present - total * total)
            for lane in range(N_LANES):
                n, rank_spread, spread = result[0, lane], result[1, lane], result[3, lane]
                varies = (rank_spread > 0) & (spread > _CONSTANT * n * totals[2 + 2 * target, lane])
                variance = rank_spread * spread / (12 * n * (n - 1))
                z[lane] = result[2, lane] / np.sqrt(variance) if varies else 0.0
            for lane in range(len(scores)):
                scores[lane, target, columns[j]] = z[lane]


def _score_factor(codes: np.ndarray, mask: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The z of one factor, shape (16, n_targets)."""
    rows = np.argsort(codes, kind="stable")[: np.count_nonzero(~np.isnan(codes))]
    if len(rows) == 0:
        return np.zeros((N_LANES, len(targets)))
    first = np.flatnonzero(np.diff(codes[rows], prepend=-1))
    values = targets[:, rows]
    counts = np.add.reduceat(mask[rows], first, axis=0, dtype=np.float64)
    sums = np.add.reduceat(values, first, axis=1, dtype=np.float64)
    squares = np.einsum("tij,tij->tj", values, values, dtype=np.float64)
    n, df = counts.sum(axis=0), np.count_nonzero(counts, axis=0) - 1
    centre = sums.sum(axis=1) ** 2 / np.maximum(n, 1)
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=1) - centre
    varies = (df > 0) & (squares - centre > _CONSTANT * squares)
    chi2 = np.maximum((n - 1) * between / np.where(varies, squares - centre, np.inf), 0)
    p_value = special.chdtrc(np.maximum(df, 1), chi2)
    # Where the p-value underflows, its leading term gives the z.
    far = np.sqrt(np.maximum(chi2 - df - df * np.log(np.maximum(chi2, 1) / np.maximum(df, 1)), 0))
    return np.where(p_value > 0, np.abs(special.ndtri(p_value / 2)), far).T
