"""Classification with many variables and few samples.

Each public name loads its module on first use, so that importing the package
costs none of torch, numba, statsmodels or matplotlib.
"""

from importlib import import_module
from typing import Any

from dvcstat._version import __version__ as __version__

_HOMES = {
    "DVCClassifier": "chain",
    "AVSClassifier": "adaptive",
    "SequentialClassifier": "adaptive",
    "avs_tree": "adaptive",
    "select_by_cost": "adaptive",
    "RegressionTree": "tree",
    "PowerPCA": "screening",
    "Screener": "screening",
    "SpanRotation": "screening",
    "screen": "screening",
    "BayesianMLPClassifier": "bayes",
    "DiffusionTreeClassifier": "bayes",
    "NealZhangClassifier": "bayes",
    "compare": "evaluation",
    "selection_scores": "evaluation",
    "stability": "evaluation",
    "load": "_persistence",
    "save": "_persistence",
}
_MODULES = ("datasets", "plots")

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"dvcstat.{name}")
    if name in _HOMES:
        return getattr(import_module(f"dvcstat.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'dvcstat' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
