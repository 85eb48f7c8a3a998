"""Measure less: rules that give each case only as much of the chain as it needs."""

from dvcstat.adaptive._avs import AVSClassifier, avs_tree

__all__ = ["AVSClassifier", "avs_tree"]
