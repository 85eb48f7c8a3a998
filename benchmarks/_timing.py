"""Timing and tables for the benchmark scripts."""

import timeit
from collections.abc import Callable
from typing import Any

import pandas as pd


def best_time(function: Callable[[], Any], repeats: int = 3) -> float:
    """The least wall time in seconds. Call the function once first if it compiles or imports."""
    return min(timeit.repeat(function, number=1, repeat=repeats))


def markdown(table: pd.DataFrame) -> str:
    """A table as Markdown, with three significant digits."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(_cell, row)) + " |" for row in rows)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
