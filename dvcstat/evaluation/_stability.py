"""How often each variable is selected when the study is repeated on half of its subjects."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from dvcstat._folds import fold_ids
from dvcstat._input import Schema, Table, check_count, check_number, draw_seed, find_columns
from dvcstat._input._predictors import as_matrix_or_frame, column_names
from dvcstat.evaluation._resampling import Study, draw_seeds, read_study, run_tasks
from dvcstat.evaluation._support import selected_columns


def stability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    n_resamples: int = 100,
    level: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
) -> pd.DataFrame:
    """Refit a selector on stratified halves of the subjects, and count what it selects.

    Parameters
    ----------
    estimator : scikit-learn estimator or pipeline
        It, or one of its steps, has ``get_support`` or a sparse ``coef_``.
    X, y : predictors (n, p) and class labels (n,)
    groups : shape (n,), optional
        A subject's rows stay together, and groups reach the estimator if it takes them.
    n_resamples : int, default 100
        The number of fits, at least 3. They come in pairs of complementary halves.
    level : float, default 0.95
    random_state : int, optional
        Fixes the halves, and seeds an estimator that has no seed of its own.
    n_jobs : int, optional
        joblib's workers. The result does not depend on them.
    verbose : "auto" or bool

    Returns
    -------
    DataFrame with a row per column of X
        ``frequency`` is the share of fits that selected the ``variable``. ``false_bound`` bounds
        the expected number of false selections among all variables at least that frequent; it
        exists only above one half. ``stability``, ``stability_lower`` and ``stability_upper``
        are the same in every row: 0 is the agreement of random selections, and 1 is complete
        agreement. Covariates given as ``always`` count towards neither figure.

    References
    ----------
    Meinshausen and Buehlmann (2010) and Shah and Samworth (2013) for the bound, which assumes
    that no noise variable is selected more often than the average variable. Nogueira, Sechidis
    and Brown (2018) for the index.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from dvcstat import datasets, stability
    >>> X, y, _ = datasets.make_mixture(200, 400, random_state=0)
    >>> table = stability(SelectKBest(k=20), X, y, n_resamples=10, random_state=0)
    >>> int((table.frequency == 1).sum()), float(table.stability[0])
    (20, 1.0)
    """
    n_resamples = check_count("n_resamples", n_resamples, 3, 100_000)
    level = check_number("level", level, 0, 1, strict=True)
    study = read_study([estimator], X, y, groups)
    schema = _schema(X if study.table is None else study.table)
    free = _free_columns(estimator, schema)

    rng, codes = np.random.default_rng(draw_seed(random_state)), study.subject_codes
    sides = [fold_ids(2, codes, None, rng) for _ in range((n_resamples + 1) // 2)]
    halves = [np.flatnonzero(side[study.subjects] == half) for side in sides for half in (0, 1)]
    study.check_training(halves)
    tasks = list(zip(halves, draw_seeds(rng, n_resamples), strict=False))
    select = partial(_select, study, estimator, len(free))
    chosen = run_tasks(select, tasks, n_jobs, "Refitting on halves", verbose)

    starts = np.cumsum([0, *map(len, chosen)])
    selections = sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(chosen), starts), shape=(n_resamples, len(free))
    )
    frequency = selections.sum(axis=0) / n_resamples
    index, lower, upper = stability_index(selections[:, free], level)
    margin = np.where(free & (frequency > 0.5), 2 * frequency - 1, np.nan)
    return pd.DataFrame(
        {
            "variable": schema.names,
            "frequency": frequency,
            "false_bound": frequency[free].sum() ** 2 / (free.sum() * margin),
            "stability": index,
            "stability_lower": lower,
            "stability_upper": upper,
        }
    )


def stability_index(selections: sparse.csr_array, level: float) -> tuple[float, float, float]:
    """Nogueira's index of (fits, p) selections, and its interval by the jackknife over pairs.

    It is undefined if no variable was ever selected, or if all always were.
    """
    n_fits, n_columns = selections.shape
    counts, pairs = selections.sum(axis=0), np.arange(n_fits) // 2
    if counts.sum() in (0, n_fits * n_columns):
        return np.nan, np.nan, np.nan

    def index(fits: Any, total: Any, squares: Any) -> Any:
        share = total / (fits * n_columns)
        variance = (total * fits - squares) / (fits * (fits - 1) * n_columns)
        return 1 - variance / (share * (1 - share))

    estimate = float(index(n_fits, counts.sum(), counts @ counts))
    by_pair = sparse.csr_array((np.ones(n_fits), (pairs, np.arange(n_fits)))) @ selections
    with np.errstate(all="ignore"):
        without = index(
            n_fits - np.bincount(pairs),
            counts.sum() - by_pair.sum(axis=1),
            counts @ counts - 2 * (by_pair @ counts) + by_pair.power(2).sum(axis=1),
        )
        error = np.sqrt((len(without) - 1) * without.var())
    # With no spread to go by, the interval is the index's whole range.
    half = np.nan_to_num(special.stdtrit(len(without) - 1, (1 + level) / 2) * error, nan=np.inf)
    least = min(-1 / (n_fits - 1), estimate)
    return estimate, max(estimate - half, least), min(estimate + half, 1.0)


def _select(
    study: Study, estimator: Any, n_columns: int, rows: np.ndarray, seed: int
) -> np.ndarray:
    return selected_columns(study.fit(estimator, rows, seed), n_columns)


def _schema(X: Any) -> Schema:
    if isinstance(X, Table):
        return X.schema
    source = as_matrix_or_frame(X)
    names = column_names(source) if isinstance(source, pd.DataFrame) else None
    return Schema.unnamed(source.shape[1]) if names is None else Schema(names)


def _free_columns(estimator: Any, schema: Schema) -> np.ndarray:
    """A mask of the columns that are not forced in, since those would agree by construction."""
    free = np.ones(len(schema.names), dtype=bool)
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "always" and value is not None:
            free[find_columns("always", value, schema)] = False
    return free
