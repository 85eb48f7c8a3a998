"""A regression tree that gives the same answers as R's rpart."""

from dvcstat.tree._estimator import RegressionTree

__all__ = ["RegressionTree"]
