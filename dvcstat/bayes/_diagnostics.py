"""Whether chains agree: rank-normalised split R-hat and bulk effective sample size."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

MAX_RHAT = 1.1


def rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Diagnose each series of ``draws`` (chains, draws, series). A constant series gets NaN."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        half = draws.shape[1] // 2
        draws = np.stack([draws[0, :half], draws[0, -half:]])
    rhat, ess = np.full((2, draws.shape[2]), np.nan)
    moving = np.ptp(draws, axis=(0, 1)) > 0
    if moving.any():
        series = np.moveaxis(draws[:, :, moving], 2, 0).astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            rhat[moving], ess[moving] = array_stats.rhat(series), array_stats.ess(series)
    return rhat, ess


def diagnostics_table(quantities: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """Summarise each quantity. Chains agree when 9 in 10 of its series have a low R-hat."""
    rows = []
    for name, (rhat, ess) in quantities.items():
        values, sizes = pd.Series(rhat).dropna(), pd.Series(ess).dropna()
        rows.append(
            {
                "quantity": name,
                "n_series": len(values),
                "rhat": values.median(),
                "rhat_max": values.max(),
                "ess": sizes.median(),
                "ess_min": sizes.min(),
                "agree": bool((values > MAX_RHAT).sum() <= len(values) / 10),
            }
        )
    return pd.DataFrame(rows)


def verdict(diagnostics: pd.DataFrame) -> str:
    """Say in a sentence or two whether the chains agree."""
    failed = diagnostics[~diagnostics["agree"]]
    if failed.empty:
        return "The chains agree."
    names = failed["quantity"]
    if "member" in failed:
        names = "the " + failed["member"] + " model's " + names
    parts = ", ".join(
        f"{name} (R-hat up to {rhat:.2f})"
        for name, rhat in zip(names, failed["rhat_max"], strict=True)
    )
    return (
        f"The chains disagree on {parts}; R-hat should be at most {MAX_RHAT}. Results are an "
        "average over chains that have not mixed, and may change with random_state. Raise n_draws "
        "and n_chains, or use fewer variables."
    )


def as_text(table: pd.DataFrame) -> str:
    return table.to_string(
        index=False, float_format=lambda v: f"{v:.3g}" if v < 100 else f"{v:.0f}"
    )


def warn_of_disagreement(diagnostics: pd.DataFrame) -> None:
    if not diagnostics["agree"].all():
        warnings.warn(verdict(diagnostics), ConvergenceWarning, stacklevel=3)
