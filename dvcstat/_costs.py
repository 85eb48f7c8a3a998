"""What measurements cost, for the chain's order and for every report of savings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._codec import saveable
from dvcstat._input import Schema, check_number, listed


@saveable
@dataclass(frozen=True, eq=False)
class Costs:
    """Variable j comes with purchase ``purchase[j]``, which costs ``price[purchase[j]]`` once.

    A purchase is one variable, or a whole block where the block has a price.
    """

    purchase: np.ndarray
    price: np.ndarray

    def of(self, columns: np.ndarray) -> float:
        """The cost of measuring some columns, given as positions or a mask."""
        return float(self.price[np.unique(self.purchase[columns])].sum())

    def along(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """The cost of the first block, of the first two, and so on."""
        return np.array([self.of(np.concatenate(blocks[: k + 1])) for k in range(len(blocks))])

    def of_each(self, masks: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The cost of each row of an (n, len(columns)) mask over some columns."""
        purchases, owner = np.unique(self.purchase[columns], return_inverse=True)
        bought = np.zeros((len(masks), len(purchases)), dtype=bool)
        rows, places = np.nonzero(masks)
        bought[rows, owner[places]] = True
        return bought @ self.price[purchases]

    def beyond(self, columns: np.ndarray) -> "Costs":
        """The costs for a case that already has some columns."""
        price = self.price.copy()
        price[self.purchase[columns]] = 0.0
        return Costs(self.purchase, price)

    @classmethod
    def counting(cls, n_columns: int) -> "Costs":
        """Every variable costs 1."""
        return cls(np.arange(n_columns), np.ones(n_columns))


def read_costs(
    costs: Any,
    schema: Schema,
    blocks: Mapping[str, np.ndarray] | None = None,
    free: np.ndarray | None = None,
) -> Costs:
    """Read one cost for all variables, one per variable, or one per block of ``blocks``.

    A mapping or Series may name variables, blocks or both. The ``free`` columns, and those
    in no block when there are blocks, cost nothing unless they are given a cost.
    """
    n_columns, blocks = len(schema.names), blocks or {}
    if isinstance(costs, pd.Series) and not isinstance(costs.index, pd.RangeIndex):
        if costs.index.has_duplicates:
            raise ValueError(f"costs repeats {listed(costs.index[costs.index.duplicated()])}.")
        costs = costs.to_dict()
    if not isinstance(costs, Mapping):
        given = list(costs) if np.ndim(costs) else [1.0 if costs is None else costs] * n_columns
        if len(given) == n_columns:
            return Costs(np.arange(n_columns), np.array([check_number("costs", c) for c in given]))
        if len(given) != len(blocks):
            per_block = f" or per block ({len(blocks)})" if blocks else ""
            raise ValueError(
                f"costs needs one value per variable ({n_columns}){per_block}; got {len(given)}."
            )
        costs = dict(zip(blocks, given, strict=True))

    positions = {name: np.array([j]) for j, name in enumerate(schema.names)} | dict(blocks)
    if unknown := [name for name in costs if str(name) not in positions]:
        raise ValueError(f"costs names {listed(unknown)}, which is neither a variable nor a block.")
    purchase = np.full(n_columns, -1)
    for number, name in enumerate(costs):
        columns = positions[str(name)]
        if (twice := columns[purchase[columns] >= 0]).size:
            raise ValueError(f"costs prices {listed(schema.names[twice])} both alone and by block.")
        purchase[columns] = number
    needed = np.concatenate(list(blocks.values())) if blocks else np.arange(n_columns)
    unpriced = np.setdiff1d(needed[purchase[needed] < 0], [] if free is None else free).astype(int)
    if len(unpriced):
        raise ValueError(f"costs has no value for {listed(schema.names[unpriced])}.")
    prices = [check_number(f"The cost of {name!r}", cost) for name, cost in costs.items()]
    return Costs(np.where(purchase < 0, len(prices), purchase), np.array([*prices, 0.0]))
