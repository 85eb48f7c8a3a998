"""Matplotlib figures. Each takes ``ax=`` and returns the axes that it drew on."""

from importlib import import_module
from typing import Any

_HOMES: dict[str, str] = {
    "plot_chain": "_chain",
    "plot_screening": "_screening",
    "screening_data": "_screening",
    "chain_data": "_chain",
    "plot_consensus_tree": "_bayes",
    "consensus_tree_data": "_bayes",
    "plot_block_correlation": "_chain",
    "block_correlation_data": "_chain",
    "plot_roc": "_evaluation",
    "roc_data": "_evaluation",
    "plot_calibration": "_evaluation",
    "calibration_data": "_evaluation",
    "plot_effects": "_evaluation",
    "effects_data": "_evaluation",
    "plot_stability": "_evaluation",
    "stability_data": "_evaluation",
    "plot_comparison": "_evaluation",
    "plot_avs_tree": "_adaptive",
    "avs_tree_data": "_adaptive",
    "nu_distribution_data": "_adaptive",
    "plot_subgroup_blocks": "_adaptive",
    "subgroup_blocks_data": "_adaptive",
    "plot_error_cost": "_adaptive_cost",
    "error_cost_data": "_adaptive_cost",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"dvcstat.plots.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'dvcstat.plots' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
