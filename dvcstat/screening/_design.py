"""Which relabellings of the rows are equally likely when a column has no bearing on the class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dvcstat._input import Labels, Table, listed, read_groups
from dvcstat.screening._sorting import SortedColumns, column_chunks, sort_columns


class Design(NamedTuple):
    """The units that labels are permuted over: subjects, or else rows.

    Units are numbered by stratum, in an order that does not depend on the order of the rows.

    Attributes
    ----------
    unit : int32 array, shape (n,)
        The unit of each row.
    label, stratum : int32 arrays, shape (n_units,)
    counts : int64 array, shape (n_strata, n_classes)
        Units of each class in each stratum.
    largest : int
        Rows in the largest unit.
    """

    unit: np.ndarray
    label: np.ndarray
    stratum: np.ndarray
    counts: np.ndarray
    largest: int


@dataclass(frozen=True)
class Source:
    """A table as one test reads it: ``binary`` tells only zero from non-zero."""

    table: Table
    design: Design
    binary: bool = False
    list_zeros: bool = False

    def chunks(self, columns: np.ndarray, n_entries: int) -> list[np.ndarray]:
        """Split the positions in ``columns`` into runs of about so many listed values."""
        if self._lists_zeros:
            n_chunks = min(len(columns), -(-len(columns) * len(self.table) // n_entries))
            return np.array_split(np.arange(len(columns)), n_chunks) if n_chunks else []
        ends = np.cumsum([len(part) for part in column_chunks(self.table, columns, n_entries)])
        return np.split(np.arange(len(columns)), ends[:-1]) if len(columns) else []

    def sort(self, columns: np.ndarray) -> SortedColumns:
        """Sort some columns, with units in place of rows."""
        ordered = sort_columns(
            self.table, columns, binary=self.binary, list_zeros=self._lists_zeros
        )
        units = self.design.unit[ordered.rows]
        if len(self.design.counts) > 1 or self.design.largest > 1:
            # Tied rows of different strata or subjects are not alike, so they need a fixed order.
            lengths = ordered.sizes.copy()
            lengths[(ordered.tie_start[:-1] + ordered.zero_tie)[ordered.zero_tie >= 0]] = 0
            lengths = np.insert(lengths, ordered.tie_start[1:], ordered.n_missing)
            keys = np.repeat(np.arange(len(lengths)), lengths) << 32 | units
            units = (np.sort(keys) & 0xFFFFFFFF).astype(np.int32)
        return ordered._replace(rows=units)

    @property
    def _lists_zeros(self) -> bool:
        # Subjects differ in size, so the classes of the zero rows do not follow by subtraction.
        return self.list_zeros or self.design.largest > 1


def read_design(
    X: Any, labels: Labels, strata: Any, groups: Any, row_keys: np.ndarray | None = None
) -> Design:
    """Check ``strata`` and ``groups`` against the labels. ``row_keys`` orders alike rows."""
    n_rows = len(labels)
    stratum = np.zeros(n_rows, np.intp) if strata is None else _codes("strata", strata, X)
    subject = np.arange(n_rows) if groups is None else _codes("groups", groups, X)
    first = np.unique(subject, return_index=True)[1]
    if (mixed := labels.codes != labels.codes[first][subject]).any():
        raise ValueError(
            "groups permutes whole subjects, so each must have one class, but "
            f"{_named(groups, mixed)} have several. To compare the classes within each "
            "subject, pass the subjects as strata."
        )
    if (mixed := stratum != stratum[first][subject]).any():
        raise ValueError(
            f"Each subject in groups must lie in one of the strata, but {_named(groups, mixed)} "
            "lie in several."
        )
    if len(first) < n_rows:
        order = np.argsort(stratum[first], kind="stable")
    else:
        keys = np.zeros(n_rows) if row_keys is None else row_keys
        order = np.lexsort((keys[first], labels.codes[first], stratum[first]))
    unit = np.argsort(order)[subject]
    label, stratum = labels.codes[first][order], stratum[first][order]
    counts = np.zeros((stratum.max() + 1, len(labels.classes)), dtype=np.int64)
    np.add.at(counts, (stratum, label), 1)
    if np.count_nonzero(counts, axis=1).max() < 2:
        raise ValueError(
            "None of the strata holds more than one class, so the class cannot be told from the "
            "stratum. If these are subjects with one class each, pass them as groups."
        )
    largest = int(np.bincount(unit).max())
    unit, label, stratum = (part.astype(np.int32) for part in (unit, label, stratum))
    return Design(unit, label, stratum, counts, largest)


def _codes(name: str, values: Any, X: Any) -> np.ndarray:
    """Codes in the order of the values' names, where the door gives the order of appearance."""
    codes = np.asarray(read_groups(values, X, name))
    names = np.asarray(values).ravel()[np.unique(codes, return_index=True)[1]]
    return np.argsort(np.argsort([str(value).strip() for value in names]))[codes]


def _named(groups: Any, rows: np.ndarray) -> str:
    return "the subject(s) " + listed(dict.fromkeys(np.asarray(groups).ravel()[rows].tolist()))
