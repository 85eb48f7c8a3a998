"""Checks of single options, and the wording that all input errors share."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def listed(items: Iterable[Any], limit: int = 5) -> str:
    """Quote the first few items for a message, and count the rest."""
    values = [item.item() if isinstance(item, np.generic) else item for item in items]
    shown = ", ".join(map(repr, values[:limit]))
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit} more"


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> Any:
    """Return ``value`` if it is one of ``choices``."""
    allowed = tuple(choices)
    if np.ndim(value) != 0 or value not in allowed:
        raise ValueError(f"{name} must be one of {listed(allowed, 20)}; got {value!r}.")
    return value


def check_count(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return a whole number in [low, high]. Whole floats pass, since R sends 10 as 10.0."""
    whole = isinstance(value, Integral) or (_is_number(value) and float(value).is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number {_span(low, high)}; got {value!r}.")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return a finite number in [low, high], or in (low, high) if ``strict``."""
    if not _is_number(value) or not low <= value <= high or (strict and value in (low, high)):
        span = _span(low, high)
        if strict:
            span = f"above {low}" if high == math.inf else f"{span}, ends excluded"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")
    return float(value)


def draw_seed(random_state: Any) -> int:
    """Turn ``random_state`` into one integer seed, leaving NumPy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return check_count("random_state", random_state, 0, 2**32 - 1)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"
