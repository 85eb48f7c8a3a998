"""Matplotlib figures. Each takes ``ax=`` and returns the axes that it drew on."""

from importlib import import_module
from typing import Any

_HOMES: dict[str, str] = {
    "plot_chain": "_chain",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"dvcstat.plots.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'dvcstat.plots' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
