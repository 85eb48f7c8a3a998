"""A fitted tree as the tables of an rpart object."""

import numpy as np
import pandas as pd

from dvcstat._input import Schema
from dvcstat.tree._records import LEFT, RIGHT, UNROUTED
from dvcstat.tree._structure import TreeStructure

_CSPLIT_CODES = np.zeros(3, np.int64)
_CSPLIT_CODES[[LEFT, UNROUTED, RIGHT]] = 1, 2, 3


def frame_table(tree: TreeStructure, schema: Schema) -> pd.DataFrame:
    """One row per node, in preorder."""
    nodes = tree.nodes
    inner = nodes["right"] > 0
    names = np.full(len(nodes), "<leaf>", dtype=object)
    names[inner] = schema.names[tree.splits["column"][nodes["first_split"][inner]]]
    return pd.DataFrame(
        {
            "node": nodes["id"],
            "var": names,
            "n": nodes["n"],
            "wt": nodes["weight"],
            "dev": nodes["deviance"],
            "yval": nodes["mean"],
            "complexity": nodes["complexity"],
            "ncompete": nodes["n_competitors"],
            "nsurrogate": nodes["n_surrogates"],
        }
    )


def splits_table(tree: TreeStructure, schema: Schema) -> pd.DataFrame:
    """One row per split. A factor's ``index`` is a row of ``csplit_table``, counted from 1."""
    splits, on_factors = tree.splits, _factor_splits(tree, schema)
    ncat, index = np.where(splits["low_side"] == LEFT, -1, 1), splits["cut"].copy()
    ncat[on_factors] = schema.n_levels[splits["column"][on_factors]]
    index[on_factors] = 1 + np.arange(len(on_factors))
    return pd.DataFrame(
        {
            "node": tree.nodes["id"][tree.owners],
            "role": _roles(tree),
            "var": schema.names[splits["column"]],
            "count": splits["count"],
            "ncat": ncat,
            "improve": splits["score"],
            "index": index,
            "adj": splits["adjusted"],
        }
    )


def csplit_table(tree: TreeStructure, schema: Schema) -> np.ndarray:
    """Where each split on a factor sends each level: 1 left, 3 right, 2 neither."""
    on_factors = _factor_splits(tree, schema)
    table = np.full((len(on_factors), schema.n_levels.max()), _CSPLIT_CODES[UNROUTED])
    for row, index in zip(table, on_factors, strict=True):
        sides = sides_of_levels(tree, schema, index)
        row[: len(sides)] = _CSPLIT_CODES[sides]
    return table


def importance_table(tree: TreeStructure, schema: Schema) -> pd.Series:
    """The deviance that each variable explains, as a primary split and as a surrogate."""
    owners, roles = tree.nodes[tree.owners], _roles(tree)
    explained = tree.splits["score"][owners["first_split"]] * owners["deviance"]
    earned = explained * np.where(roles == "primary", 1, tree.splits["adjusted"])
    counted = roles != "competitor"
    names, slots = np.unique(schema.names[tree.splits["column"][counted]], return_inverse=True)
    totals = np.bincount(slots, earned[counted]).astype(float)
    order = np.argsort(-totals, kind="stable")
    return pd.Series(totals[order], pd.Index(names[order], name="variable"), name="importance")


def sides_of_levels(tree: TreeStructure, schema: Schema, index: int) -> np.ndarray:
    """The side of each level under a split on a factor, ordered or not."""
    split = tree.splits[index]
    n_levels = len(schema.levels[split["column"]])
    if np.isnan(split["cut"]):
        return tree.level_sides[index, :n_levels]
    low = np.arange(1, n_levels + 1) < split["cut"]
    return np.where(low, split["low_side"], 1 - split["low_side"])


def _factor_splits(tree: TreeStructure, schema: Schema) -> np.ndarray:
    """The splits on factors, with those on ordered factors last, as in rpart."""
    found = np.flatnonzero(schema.n_levels[tree.splits["column"]])
    return found[np.argsort(np.isfinite(tree.splits["cut"][found]), kind="stable")]


def _roles(tree: TreeStructure) -> np.ndarray:
    owners = tree.nodes[tree.owners]
    rank = np.arange(len(owners)) - owners["first_split"]
    roles = np.array(["primary", "competitor", "surrogate"], dtype=object)
    return roles[(rank > 0).astype(int) + (rank > owners["n_competitors"])]
