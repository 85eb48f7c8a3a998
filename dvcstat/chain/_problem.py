"""The data of one fit, as the algorithms see it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._costs import Costs
from dvcstat._input import Schema, Table, find_columns, listed
from dvcstat._scaling import fit_scaling
from dvcstat.chain._encoding import BlockEncoding

COVARIATES = "always"


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked data. Classes, groups and the columns of covariates and blocks are numbers."""

    table: Table
    codes: np.ndarray
    n_classes: int
    weights: np.ndarray
    groups: np.ndarray | None
    always: np.ndarray
    blocks: dict[str, np.ndarray] | None
    costs: Costs | None

    @property
    def subjects(self) -> np.ndarray:
        """The independent units: groups, or rows where there are none."""
        return np.arange(len(self.codes)) if self.groups is None else self.groups

    def onehot(self, rows: np.ndarray) -> np.ndarray:
        return np.eye(self.n_classes)[self.codes[rows]]

    def shares(self, rows: np.ndarray) -> np.ndarray:
        return self.weights[rows] / self.weights[rows].sum()

    def encode(
        self, columns: np.ndarray, rows: np.ndarray, tame: bool
    ) -> tuple[BlockEncoding, np.ndarray]:
        """Learn the encoding of some columns on some rows, and apply it to them in float32."""
        values = self.table.dense(columns, rows)
        n_levels = self.table.schema.n_levels[columns]
        scaling = fit_scaling(values, n_levels, self.weights[rows], tame)
        return BlockEncoding(columns, scaling), scaling.apply(values, np.float32)

    def inputs(self, encoding: BlockEncoding, rows: np.ndarray) -> np.ndarray:
        """Apply an encoding in float32, in chunks that bound the float64 copy."""
        step = 1 + 2**23 // len(encoding.columns)
        chunks = (rows[start : start + step] for start in range(0, len(rows), step))
        values = (self.table.dense(encoding.columns, chunk) for chunk in chunks)
        return np.vstack([encoding.scaling.apply(chunk, np.float32) for chunk in values])


def read_always(always: Any, schema: Schema) -> np.ndarray:
    return np.unique(find_columns("always", [] if always is None else always, schema))


def read_blocks(blocks: Any, schema: Schema, always: np.ndarray) -> dict[str, np.ndarray] | None:
    """The user's blocks by name, without the covariates, which have a block of their own."""
    if blocks is None:
        return None
    if isinstance(blocks, Iterator):
        blocks = list(blocks)
    if isinstance(blocks, pd.Series) and not any(map(np.isscalar, blocks)):
        blocks = blocks.to_dict()
    if not isinstance(blocks, Mapping):
        if isinstance(blocks, str) or not np.iterable(blocks) or any(map(np.isscalar, blocks)):
            raise ValueError(
                "blocks must be a list of lists of columns, or a dict from block name to columns; "
                f"got {blocks!r:.80}."
            )
        blocks = {block_name(number): block for number, block in enumerate(blocks)}
    found = {
        str(name): np.unique(find_columns("blocks", block, schema))
        for name, block in blocks.items()
    }
    if not found or (empty := [name for name, columns in found.items() if not len(columns)]):
        raise ValueError(f"Block {listed(empty)} is empty." if found else "blocks is empty.")
    columns, counts = np.unique(np.concatenate(list(found.values())), return_counts=True)
    if (counts > 1).any():
        raise ValueError(
            f"Blocks must not overlap, but {listed(schema.names[columns[counts > 1]])} is in "
            "more than one."
        )
    rest = {name: np.setdiff1d(columns, always) for name, columns in found.items()}
    rest = {name: columns for name, columns in rest.items() if len(columns)}
    if len(always) and COVARIATES in rest:
        raise ValueError(f"The block name {COVARIATES!r} is taken by the covariates; rename it.")
    return rest


def block_name(number: int) -> str:
    return f"B{number + 1}"
