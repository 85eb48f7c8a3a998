"""Predictors after the door: a matrix of numbers, and what its columns mean."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input._limits import refuse_large_copy


@saveable
@dataclass(frozen=True, eq=False)
class Schema:
    """Names and kinds of the columns.

    Attributes
    ----------
    names : object array of str, shape (p,)
        ``x0, x1, ...`` when the input had none.
    named : bool
        Whether the names came with the input.
    levels : dict
        From the position of each factor to its level names.
    ordered : tuple of int
        Positions of the ordered factors.
    """

    names: np.ndarray
    named: bool = True
    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    ordered: tuple[int, ...] = ()

    @classmethod
    def unnamed(cls, n_columns: int) -> "Schema":
        return cls(np.array([f"x{j}" for j in range(n_columns)], dtype=object), named=False)

    @property
    def n_levels(self) -> np.ndarray:
        """The level count of each column, and 0 for numbers."""
        counts = np.zeros(len(self.names), dtype=np.int64)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    def select(self, columns: np.ndarray) -> "Schema":
        positions = np.asarray(columns).tolist() if self.levels else []
        levels = {new: self.levels[old] for new, old in enumerate(positions) if old in self.levels}
        ordered = tuple(new for new in levels if positions[new] in self.ordered)
        return Schema(self.names[columns], self.named, levels, ordered)


@dataclass(frozen=True, eq=False)
class Table:
    """Checked predictors. ``values`` may share memory with the user's data: never write to it.

    Attributes
    ----------
    values : array of any real dtype, or float64 CSC array, shape (n, p)
        Finite or NaN. Factors hold level codes from 0. A sparse array has sorted
        indices and stores no zeros.
    schema : Schema
    """

    values: Any
    schema: Schema

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.values)

    def __len__(self) -> int:
        return self.shape[0]

    def dense(self, columns: Any = slice(None), rows: Any = slice(None)) -> np.ndarray:
        """Copy some columns and rows (positions, masks or slices) into a C-order float64 array."""
        if self.is_sparse:
            part = self.values[:, columns][rows]
            refuse_large_copy(*part.shape)
            return part.toarray(order="C")
        part = self.values
        if isinstance(columns, slice) or isinstance(rows, slice):
            return np.array(part[rows, columns], dtype=np.float64, order="C")
        # Cut first along the axis that leaves less.
        if len(rows) * self.shape[1] < len(columns) * self.shape[0]:
            part, rows = part[rows], slice(None)
        # take is the quickest gather, but first copies an array that is not in C order.
        quick = part.flags.c_contiguous and np.asarray(columns).dtype.kind == "i"
        part = part.take(columns, axis=1) if quick else part[:, columns]
        return np.asarray(part[rows], dtype=np.float64, order="C")

    def take(self, rows: np.ndarray) -> "Table":
        """The table of some rows, with every factor level kept."""
        values = self.values[rows]
        return Table(values.sorted_indices() if self.is_sparse else values, self.schema)

    def select(self, columns: np.ndarray) -> "Table":
        """The table of some columns, given by position."""
        return Table(self.values[:, columns], self.schema.select(columns))

    def stack(self, more: "Table") -> "Table":
        """The table of these rows, followed by ``more`` with the same columns."""
        if self.is_sparse or more.is_sparse:
            parts = [sparse.csr_array(part.values, dtype=np.float64) for part in (self, more)]
            return Table(sparse.vstack(parts).tocsc(), self.schema)
        return Table(np.vstack([self.values, more.values]), self.schema)

    def to_frame(self) -> pd.DataFrame:
        """A dense data frame, with the factors as categories."""
        frame = pd.DataFrame(self.dense(), columns=pd.Index(self.schema.names, dtype=object))
        for column, levels in self.schema.levels.items():
            codes = frame.iloc[:, column].fillna(-1).astype(int)
            ordered = column in self.schema.ordered
            frame.isetitem(column, pd.Categorical.from_codes(codes, list(levels), ordered))
        return frame
