"""Keep each node's rows together, and in order, within every sorted column."""

from typing import NamedTuple

import numpy as np

from dvcstat.tree._records import LEFT, RIGHT, kernel


class Partition(NamedTuple):
    """One tree's working copy of the sorted columns.

    ``rows`` and ``values`` end in ``n + 1`` spare entries. A node at depth d that is its parent's
    child on side s owns the entries from ``edges[d, s, column]`` to ``edges[d, s + 1, column]``.
    """

    rows: np.ndarray
    values: np.ndarray
    edges: np.ndarray
    sides: np.ndarray  # per row, where the latest split sent it
    stored: np.ndarray  # per row; all False between calls


@kernel
def copy_rows(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, keep: np.ndarray, root: Partition
) -> None:
    """Give the root the entries of the rows marked in ``keep``."""
    new_rows, new_values, edges = root.rows, root.values, root.edges
    end = np.uint64(0)
    for column in range(len(starts) - 1):
        edges[0, 0, column] = end
        for i in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            row = rows[i]
            new_rows[end], new_values[end] = row, values[i]
            end += np.uint64(keep[row])
        edges[0, 1, column] = end


@kernel
def divide(partition: Partition, depth: int, side: int, first: int, last: int) -> None:
    """Share a node's entries of a range of columns between its children, by ``sides``."""
    rows, values, edges, sides, _ = partition
    spare = np.uint64(len(rows) - len(sides) - 1)
    for column in range(first, last):
        start = np.uint64(edges[depth, side, column])
        left, right = start, spare
        # Writing to both places and advancing one avoids a branch that cannot be predicted.
        for i in range(start, np.uint64(edges[depth, side + 1, column])):
            row, value = rows[i], values[i]
            goes = sides[row]
            rows[left], values[left] = row, value
            rows[right], values[right] = row, value
            left += np.uint64(goes == LEFT)
            right += np.uint64(goes == RIGHT)
        for i in range(right - spare):
            rows[left + i], values[left + i] = rows[spare + i], values[spare + i]
        edges[depth + 1, 0, column] = start
        edges[depth + 1, 1, column] = left
        edges[depth + 1, 2, column] = left + right - spare


@kernel
def present_entries(partition: Partition, depth: int, side: int, column: int) -> tuple[int, int]:
    """Return the range of entries that holds a node's non-missing values of a column, in order.

    A sparse column is written out, zeros included, in the spare entries. Its sums then take the
    same terms in the same order as a dense column's, and so give the same tree.
    """
    rows, values, edges, _, stored = partition
    start, end = edges[depth, side, column], edges[depth, side + 1, column]
    node_start, node_end = edges[depth, side, -1], edges[depth, side + 1, -1]
    if end - start < node_end - node_start:
        spare = len(rows) - len(stored) - 1
        n_zeros = (node_end - node_start) - (end - start)
        zero = spare
        for i in range(start, end):
            stored[rows[i]] = True
            negative = values[i] < 0
            place = spare + i - start + (0 if negative else n_zeros)
            rows[place], values[place] = rows[i], values[i]
            zero += negative
        for i in range(node_start, node_end):
            row = rows[i]
            if not stored[row]:
                rows[zero], values[zero] = row, 0.0
                zero += 1
            stored[row] = False
        start, end = spare, spare + node_end - node_start
    while end > start and np.isnan(values[end - 1]):
        end -= 1
    return start, end
