"""Out-of-fold probabilities along a settled order, the training target of adaptive rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvcstat._folds import Split, make_splits
from dvcstat._input import Table
from dvcstat._progress import progress
from dvcstat.chain._classifier import DVCClassifier
from dvcstat.chain._fitting import Lane, fit_chains
from dvcstat.chain._problem import Problem

_N_FOLDS = 4


class CrossFit(NamedTuple):
    """A chain's selected blocks, its training rows, and their risks (len(blocks), len(rows), K)."""

    blocks: list[np.ndarray]
    rows: np.ndarray
    risks: np.ndarray


def cross_fit(fit: DVCClassifier, table: Table) -> list[CrossFit]:
    """For the final chain and then each outer fold's, risks from weights that never saw the row.

    The blocks and their order did see it, so these flatter the chain, the more so the
    fewer the cases. They rank cases by difficulty; only the outer folds measure loss.
    The paper's method takes its risks in sample, so there the weights see every row.

    ``table`` holds the training rows of ``fit.validation_.columns``.
    """
    validation, model, n_classes = fit.validation_, fit.model_, len(fit.classes_)
    orders = [(model.blocks[: fit.length_ + 1], np.flatnonzero(validation.weights), model.mix)]
    orders += [(fold.blocks[: fold.length + 1], fold.train, fold.mix) for fold in validation.folds]
    results = [
        CrossFit(blocks, rows, np.empty((len(blocks), len(rows), n_classes)))
        for blocks, rows, _ in orders
    ]
    # One network with a head at every length stands in for the paper's separate ones.
    training = replace(fit.settings_.training, every_length=True)
    settings = replace(fit.settings_, training=training, device=fit.device, n_jobs=fit.n_jobs)
    if settings.paper:
        values = table.dense(
            np.searchsorted(validation.columns, model.columns(fit.length_)), results[0].rows
        )
        results[0].risks[:] = model.combine(model.evidence(values, fit.length_))

    problem, renumbered = _problem(fit, table)
    lanes, tests = [], []
    for number, (blocks, rows, _) in list(enumerate(orders))[int(settings.paper) :]:
        places = [np.searchsorted(validation.columns, block) for block in blocks if len(block)]
        for train, test in _splits(problem, rows, settings.paper, settings.seed):
            encodings = [problem.encode(p, rows[train], not settings.paper)[0] for p in places]
            lanes.append(Lane(rows[train], encodings))
            tests.append((number, test))
    half = (len(lanes) + 1) // 2
    batches = [batch for batch in (lanes[:half], lanes[half:]) if batch]
    with progress(len(lanes), "Finding what each case needs", fit.verbose) as advance:
        chains = fit_chains(problem, batches, settings, advance)
    for chain, (number, test) in zip(chains, tests, strict=True):
        _, rows, mix = orders[number]
        calibrated = replace(chain.relabel(renumbered, validation.class_weights), mix=mix)
        results[number].risks[:, test] = calibrated.probabilities(table, rows[test])
    return results


def _problem(fit: DVCClassifier, table: Table) -> tuple[Problem, np.ndarray]:
    """The training problem, and each class's number in it."""
    validation, n_classes = fit.validation_, len(fit.classes_)
    weights = validation.weights * validation.class_weights[validation.codes]
    # Renumbering by first appearance keeps the result free of the classes' names.
    first_seen = [np.argmax(validation.codes[weights > 0] == code) for code in range(n_classes)]
    renumbered = np.argsort(np.argsort(first_seen, kind="stable"))
    codes, always = renumbered[validation.codes], fit.model_.blocks[0]
    problem = Problem(table, codes, n_classes, weights, validation.subjects, always, None, None)
    return problem, renumbered


def _splits(problem: Problem, rows: np.ndarray, in_sample: bool, seed: int) -> list[Split]:
    subjects = problem.subjects[rows]
    if in_sample or np.ptp(subjects) == 0:
        return [(np.arange(len(rows)), np.arange(len(rows)))]
    return make_splits(_N_FOLDS, problem.codes[rows], subjects, np.random.default_rng(seed))
