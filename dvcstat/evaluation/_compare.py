"""Repeated paired cross-validation of several classifiers."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dvcstat._folds import Split, make_splits
from dvcstat._input import Labels, check_choice, check_count, check_number, draw_seed
from dvcstat._losses import standard_error
from dvcstat.evaluation._intervals import VARIANCE_FACTOR, weighted_mean
from dvcstat.evaluation._resampling import Study, draw_seeds, read_study, run_tasks
from dvcstat.evaluation._scoring import Metric, Trial, read_metrics


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = 5,
    n_repeats: int | None = None,
    scoring: Any = "accuracy",
    reference: str | None = None,
    level: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
) -> pd.DataFrame:
    """Cross-validate classifiers on the same folds, and test their differences.

    Parameters
    ----------
    estimators : dict from name to scikit-learn classifier or pipeline
    X, y : predictors (n, p) and class labels (n,)
    groups : shape (n,), optional
        A subject's rows stay together, and groups reach the estimators that take them.
    cv : int, splitter or list of splits, default 5
        A count gives stratified folds, dealt afresh for each repeat.
    n_repeats : int, optional
        For a count of folds only; 5 by default.
    scoring : name, scorer, or a list or dict of them, default "accuracy"
        "accuracy", "error", "balanced_accuracy", "balanced_error", "auc", "log_loss", "brier",
        or any of scikit-learn's.
    reference : str, optional
        Compare each other estimator with this one, in place of all pairs.
    level : float, default 0.95
    random_state : int, optional
        Fixes the folds, and seeds estimators that have no seed of their own.
    n_jobs : int, optional
        joblib's workers. The result does not depend on them.
    verbose : "auto" or bool

    Returns
    -------
    DataFrame with a row per metric and pair
        ``first`` and ``second`` have the scores ``score_first`` and ``score_second``. Their
        ``difference`` has the interval ``lower`` to ``upper``, and a ``p_value``. ``p_adjusted``
        is Holm's over the whole table. ``better`` names the winner if that is below 1 - level.

    References
    ----------
    Nadeau and Bengio (2003), "Inference for the Generalization Error".

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dvcstat import compare, datasets
    >>> X, y, _ = datasets.make_mixture(100, 20, random_state=0)
    >>> models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    >>> compare(models, X, y, random_state=0).better[0]
    'bayes'
    """
    pairs = _pairs(estimators, reference)
    metrics, level = read_metrics(scoring), check_number("level", level, 0, 1, strict=True)
    study = read_study(list(estimators.values()), X, y, groups)
    rng = np.random.default_rng(draw_seed(random_state))
    splits = _splits(study, cv, n_repeats, rng)
    study.check_training([train for train, _ in splits])
    tasks = [
        (name, estimator, split, seed)
        for split, seed in zip(splits, draw_seeds(rng, len(splits)), strict=True)
        for name, estimator in estimators.items()
    ]
    scored = run_tasks(partial(_score, study, metrics), tasks, n_jobs, "Comparing", verbose)
    values = {name: np.hstack(scored[k :: len(estimators)]) for k, name in enumerate(estimators)}
    table = pd.DataFrame(
        {"metric": metric.name, "first": first, "second": second}
        | _paired(metric, values[first][m], values[second][m], study, splits, level)
        for m, metric in enumerate(metrics)
        for first, second in pairs
    )
    table["p_adjusted"] = _holm(table.p_value.to_numpy())
    higher = np.repeat([metric.higher_is_better for metric in metrics], len(pairs))
    winner = table["first"].where((table.difference > 0) == higher, table["second"])
    table["better"] = winner.where(table.p_adjusted < 1 - level)
    return table


def _pairs(estimators: Any, reference: Any) -> list[tuple[str, str]]:
    if not isinstance(estimators, Mapping) or len(estimators) < 2:
        raise ValueError(
            f"estimators must be a dict of two or more estimators by name; got {estimators!r:.80}."
        )
    if reference is None:
        return list(combinations(estimators, 2))
    check_choice("reference", reference, estimators)
    return [(name, reference) for name in estimators if name != reference]


def _splits(study: Study, cv: Any, n_repeats: Any, rng: np.random.Generator) -> list[Split]:
    if isinstance(cv, Number | str):
        # Dealing subjects as single rows keeps their sizes from fixing the folds of every repeat.
        return [
            (study.rows_of(train), study.rows_of(test))
            for _ in range(5 if n_repeats is None else check_count("n_repeats", n_repeats, 1, 1000))
            for train, test in make_splits(cv, study.subject_codes, None, rng)
        ]
    if n_repeats is not None:
        raise ValueError("n_repeats needs cv to be a count of folds; a splitter sets its own.")
    splits = make_splits(cv, study.labels.codes, study.groups, rng)
    if len(splits) < 2:
        raise ValueError("cv gives one split, but an interval needs at least two.")
    return splits


def _score(
    study: Study, metrics: list[Metric], name: str, estimator: Any, split: Split, seed: int
) -> np.ndarray:
    """Each metric's value for each test row, (metrics, rows)."""
    train, test = split
    try:
        model = study.fit(estimator, train, seed)
        labels = Labels(study.labels.classes, study.labels.codes[test])
        trial = Trial(model, study.predictors(model, test), labels)
        return np.array([metric.values(trial) for metric in metrics])
    except Exception as error:
        error.add_note(f"This came from the estimator {name!r}.")
        raise


def _paired(
    metric: Metric,
    first: np.ndarray,
    second: np.ndarray,
    study: Study,
    splits: list[Split],
    level: float,
) -> dict[str, float]:
    """The corrected resampled t test, from two estimators' values for all held-out cases."""
    scored = np.isfinite(first - second)
    rows = np.concatenate([test for _, test in splits])[scored]
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[scored]
    subjects, n_folds = study.subjects[rows], len(np.unique(folds))
    if n_folds < 2:
        raise ValueError(
            f"{metric.name} could be computed in {n_folds} of {len(splits)} test sets. Use fewer "
            "folds, so that they hold every class, or another scoring."
        )
    weights = metric.weights(study.labels.codes[rows])
    difference = weighted_mean((first - second)[scored], weights)
    overlap = np.mean([len(test) / len(train) for train, test in splits])
    # Nadeau and Bengio's factor is 1 / n_folds + overlap. Repeats test the same subjects again,
    # and counting their folds as new ones doubles the false alarms for unstable estimators.
    factor = max(1 / n_folds, overlap / (1 + overlap)) + overlap
    error = max(
        standard_error(difference.deviations, folds) * np.sqrt(n_folds * factor),
        # Stratified folds can agree exactly, although the subjects in them do not.
        standard_error(difference.deviations, subjects) * np.sqrt(VARIANCE_FACTOR),
        1e-12,
    )
    freedom = min(n_folds, len(np.unique(subjects))) - 1
    half = special.stdtrit(freedom, (1 + level) / 2) * error
    return {
        "score_first": weighted_mean(first[scored], weights).value,
        "score_second": weighted_mean(second[scored], weights).value,
        "difference": difference.value,
        "lower": difference.value - half,
        "upper": difference.value + half,
        "p_value": 2 * special.stdtr(freedom, -abs(difference.value) / error),
    }


def _holm(p_values: np.ndarray) -> np.ndarray:
    # statsmodels' version runs the garbage collector, which outlasts a small comparison.
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1.0)[np.argsort(order)]
