"""Measure less: rules that give each case only as much of the chain as it needs."""

from dvcstat.adaptive._avs import AVSClassifier, avs_tree
from dvcstat.adaptive._by_cost import CostSelection, select_by_cost
from dvcstat.adaptive._sequential import SequentialClassifier

__all__ = ["AVSClassifier", "CostSelection", "SequentialClassifier", "avs_tree", "select_by_cost"]
