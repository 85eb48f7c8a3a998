"""``select_by_cost`` for R, which cannot keep the result's object to ask it for more later."""

from typing import Any

from dvcstat import adaptive, plots


def select_by_cost(*arguments: Any, **options: Any) -> dict[str, Any]:
    found = adaptive.select_by_cost(*arguments, **options)
    return {
        "frontier": found.frontier,
        "variables": found.variables,
        "model_error_cost": found.model_error_cost,
        "report": found.summary(),
        "figure": plots.error_cost_data(found),
    }
