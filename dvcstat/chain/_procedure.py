"""Run a fitting procedure on the user's rows and classes, and translate its results back."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._folds import Split, make_splits
from dvcstat.chain._nested import fit_nested
from dvcstat.chain._outcome import Outcome
from dvcstat.chain._paper import fit_paper
from dvcstat.chain._problem import Problem
from dvcstat.chain._settings import Settings

MAX_FOLDS = 1000
# Held-out risks and screening scores are kept for every class, at every length or in every lane.
MAX_HELD_OUT_RISKS = 10**7
MAX_SCORES = 5 * 10**7


def run(
    given: Problem, class_weights: np.ndarray, cv: Any, settings: Settings, verbose: Any
) -> Outcome:
    """Fit on the rows of positive weight, with classes renumbered by first appearance.

    So a weight of zero acts as a dropped row, and renaming classes changes nothing.
    """
    kept = np.flatnonzero(given.weights)
    seen = pd.unique(given.codes[kept])
    if len(seen) < 2:
        raise ValueError("Two classes are needed, but only one class has positive sample_weight.")
    order = np.argsort(np.r_[seen, np.setdiff1d(np.arange(given.n_classes), seen)])
    problem = replace(
        given,
        table=given.table if len(kept) == len(given.codes) else given.table.take(kept),
        codes=order[given.codes[kept]],
        weights=(given.weights / given.weights.max() * class_weights[given.codes])[kept],
        groups=None if given.groups is None else given.groups[kept],
    )
    splits = _splits(given, kept, cv, settings.seed)
    _refuse_large(problem, splits)
    outcome = (fit_paper if settings.paper else fit_nested)(problem, splits, settings, verbose)
    folds = []
    for fold in outcome.folds:
        risks = fold.probabilities[..., order] / class_weights
        risks /= risks.sum(axis=-1, keepdims=True)
        folds.append(
            replace(fold, train=kept[fold.train], test=kept[fold.test], probabilities=risks)
        )
    return replace(outcome, chain=outcome.chain.relabel(order, class_weights), folds=folds)


def _refuse_large(problem: Problem, splits: list[Split]) -> None:
    sizes = [
        (sum(len(test) for _, test in splits), "held-out rows", MAX_HELD_OUT_RISKS),
        (problem.table.shape[1], "columns", MAX_SCORES),
    ]
    for size, unit, limit in sizes:
        if size * problem.n_classes > limit:
            raise ValueError(
                f"{size:,} {unit} times {problem.n_classes} classes is too much for memory; the "
                f"limit is {limit:,}. Use fewer {unit}, or merge classes."
            )


def _splits(given: Problem, kept: np.ndarray, cv: Any, seed: int) -> list[Split]:
    """Splits as positions among the ``kept`` rows. A list of splits numbers all rows."""
    rng = np.random.default_rng(seed)
    groups = given.groups
    if np.iterable(cv):
        found = [
            tuple(np.flatnonzero(np.isin(kept, rows)) for rows in split)
            for split in make_splits(cv, given.codes, groups, rng)
        ]
        splits = [(train, test) for train, test in found if len(train) and len(test)]
    else:
        splits = make_splits(cv, given.codes[kept], None if groups is None else groups[kept], rng)
    if not 0 < len(splits) <= MAX_FOLDS:
        raise ValueError(f"cv gives {len(splits)} usable splits; 1 to {MAX_FOLDS} are allowed.")
    return splits
