"""Screen every variable in every lane, and grade the evidence that it matters."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dvcstat.chain._linear import GrowingRidge, centred
from dvcstat.chain._problem import Problem
from dvcstat.screening._scores import rank_scores

# Grades of evidence: past Bonferroni at 5%, past Benjamini-Hochberg at 10%, or neither.
STRONG, LIKELY, WEAK = range(3)
FAMILY_ERROR = 0.05
_FALSE_DISCOVERY_RATE = 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    """One lane's screening, with one entry per column.

    Attributes
    ----------
    chi2 : float array
        The Kruskal-Wallis statistic, on ``df`` degrees of freedom.
    grade : int array
    ranking : int array
        The columns that vary and are not covariates, best first.
    n_hidden : int
        An estimate of how many weak columns carry signal.
    """

    chi2: np.ndarray
    df: int
    grade: np.ndarray
    ranking: np.ndarray
    n_hidden: int


def screen_lanes(problem: Problem, lanes: list[np.ndarray], n_jobs: int | None) -> np.ndarray:
    """Rank scores (lanes, targets, p) against the classes, or what covariates leave of them."""
    n_rows = len(problem.codes)
    n_targets = 1 if problem.n_classes == 2 else problem.n_classes
    masks = np.zeros((len(lanes), n_rows), dtype=bool)
    targets = np.zeros((len(lanes), n_rows, n_targets), dtype=np.float32)
    for lane, rows in enumerate(lanes):
        shares = problem.shares(rows)
        ridge = GrowingRidge(centred(problem.onehot(rows)[:, :n_targets], shares))
        if len(problem.always):
            ridge.add(centred(problem.encode(problem.always, rows, True)[1].astype(float), shares))
        masks[lane, rows] = True
        targets[lane, rows] = ridge.residuals(1e-4) * np.sqrt(shares)[:, None]
    return rank_scores(problem.table, targets, masks, n_jobs)


def grade(problem: Problem, rows: np.ndarray, scores: np.ndarray, n_best: int) -> Evidence:
    """Grade one lane's (targets, p) scores. The ranking holds only the best ``n_best``."""
    frequencies = np.bincount(problem.codes[rows], minlength=problem.n_classes) / len(rows)
    df = max(int(np.count_nonzero(frequencies)) - 1, 1)
    squares = np.square(scores)
    chi2 = squares[0] if len(scores) == 1 else (1 - frequencies).astype(np.float32) @ squares
    tested = np.ones(len(chi2), dtype=bool)
    tested[problem.always] = False
    if problem.blocks is not None:
        tested &= np.isin(
            np.arange(len(chi2)), np.concatenate([problem.always, *problem.blocks.values()])
        )
    columns = np.flatnonzero(tested)
    strength = chi2[columns]
    if len(scores) > 1:
        # A marker of one class among many is diluted in the sum; put it on the same scale.
        strength = np.maximum(strength, squares.max(axis=0)[columns] + df - 2 * np.log(df + 1))
    best = (
        np.argpartition(-strength, min(n_best, len(columns)) - 1)[:n_best]
        if len(columns)
        else columns
    )
    best = best[np.lexsort((best, -strength[best]))]

    n_tests = max(int(np.count_nonzero(chi2[columns])), 1)
    grades = np.where(chi2 >= special.chdtri(df, FAMILY_ERROR / n_tests), STRONG, WEAK)
    descending = np.sort(chi2[columns])[::-1]
    # Evaluating the tail at a few hundred ranks is enough, and far quicker than at all.
    ranks = np.unique(np.geomspace(1, max(len(descending), 1), 200).round().astype(int))
    ranks = ranks[: len(descending)]
    expected = n_tests * special.chdtrc(df, descending[ranks - 1].astype(float))
    passed = (expected <= _FALSE_DISCOVERY_RATE * ranks) & (descending[ranks - 1] > 0)
    n_likely = ranks[passed].max(initial=0)
    if n_likely:
        grades[(grades == WEAK) & (chi2 >= descending[n_likely - 1])] = LIKELY
    excess = (ranks - n_likely - expected - np.sqrt(expected)) * (descending[ranks - 1] > 0)
    return Evidence(chi2, df, grades, columns[best], int(excess[ranks > n_likely].max(initial=0)))
