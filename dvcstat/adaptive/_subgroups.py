"""The group-wise comparison of DVC and DVC-AVS."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dvcstat._input import listed
from dvcstat.adaptive._calibration import errors_at

if TYPE_CHECKING:
    from dvcstat.adaptive._avs import AVSClassifier


def held_out_subgroups(avs: "AVSClassifier") -> pd.DataFrame:
    """The leaves' training rows, each with the predictions of the outer fold that held it out."""
    validation = avs.estimator_.validation_
    cases, used = validation.held_out(), validation.weights > 0
    table = _describe(avs, avs.row_nodes_[used], validation.codes[used], validation.weights[used])
    weights = cases.weights * validation.class_weights[cases.codes]
    correct = 1 - errors_at(validation, avs.calibration_.lengths)
    full, adaptive = _means(table, avs.row_nodes_[cases.rows], correct.T, weights).T
    # A fold's own tree may shorten these cases, but in a leaf of full length AVS is the chain.
    adaptive = np.where(table["length"] == avs.estimator_.length_, full, adaptive)
    return table.assign(accuracy_avs=adaptive, accuracy_dvc=full)


def new_case_subgroups(avs: "AVSClassifier", X: Any, y: np.ndarray) -> pd.DataFrame:
    nodes, codes = avs.apply(X), pd.Index(avs.classes_).get_indexer(pd.Index(y))
    if (codes < 0).any():
        raise ValueError(
            f"y has the label {listed(pd.unique(y[codes < 0]))}, but the classes are "
            f"{listed(avs.classes_)}."
        )
    table = _describe(avs, nodes, codes, np.ones(len(y)))
    correct = np.array([avs.predict(X), avs.estimator_.predict(X)]) == avs.classes_[codes]
    weights = avs.estimator_.validation_.class_weights[codes]
    adaptive, full = _means(table, nodes, correct.T, weights).T
    return table.assign(accuracy_avs=adaptive, accuracy_dvc=full)


def leaf_columns(avs: "AVSClassifier") -> dict[int, np.ndarray]:
    """For each leaf, the columns that a complete case needs: its blocks' and its splits'."""
    model, paths = avs.estimator_.model_, avs.tree_.path_columns()
    return {
        node: np.union1d(model.columns(length), paths[node]).astype(int)
        for node, length in avs.node_lengths_.items()
        if 2 * node not in paths
    }


def _describe(
    avs: "AVSClassifier", nodes: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    table, costs = avs.tree_.rules()[["node", "rule"]], avs.estimator_.costs_
    needed = leaf_columns(avs).values()
    table = table.assign(
        n=[np.count_nonzero(nodes == node) for node in table["node"]],
        length=table["node"].map(avs.node_lengths_),
        n_variables=[len(columns) for columns in needed],
        **({} if costs is None else {"cost": [costs.of(columns) for columns in needed]}),
        accuracy_avs=np.nan,
        accuracy_dvc=np.nan,
    )
    mix = _means(table, nodes, np.eye(len(avs.classes_))[codes], weights)
    return table.join(pd.DataFrame(mix, columns=[f"share_{label}" for label in avs.classes_]))


def _means(
    table: pd.DataFrame, nodes: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Weighted means of (cases, k) values in each leaf of ``table``; NaN in an empty one."""
    members = (table["node"].to_numpy()[:, None] == nodes) * weights
    totals = members.sum(axis=1, keepdims=True)
    return members @ values / np.where(totals > 0, totals, np.nan)
