"""Out-of-fold probabilities along a settled order, the training target of adaptive rules."""

from dataclasses import replace

import numpy as np

from dvcstat._folds import make_splits
from dvcstat._input import Table
from dvcstat.chain._fitting import Lane, fit_chains
from dvcstat.chain._outcome import Fold
from dvcstat.chain._problem import Problem
from dvcstat.chain._settings import Settings
from dvcstat.chain._validation import Validation

_N_FOLDS = 4


def cross_fit(
    table: Table, validation: Validation, orders: list[Fold], settings: Settings
) -> list[np.ndarray]:
    """For each order, risks (length + 1, len(train), K) from weights that never saw the row.

    The blocks and their order did see it, so these flatter the chain, the more so the
    fewer the cases. They rank cases by difficulty; only the outer folds measure loss.
    The paper's method takes its risks in sample, so there the weights see every row.

    Parameters
    ----------
    table : Table
        The training rows of ``validation.columns``.
    orders : list of Fold
        Only ``train``, ``blocks``, ``mix`` and ``length`` are read.
    """
    weights = validation.weights * validation.class_weights[validation.codes]
    n_classes, always = len(validation.class_weights), orders[0].blocks[0]
    # Renumbering by first appearance keeps the result free of the classes' names.
    first_seen = [np.argmax(validation.codes[weights > 0] == code) for code in range(n_classes)]
    renumbered = np.argsort(np.argsort(first_seen, kind="stable"))
    codes = renumbered[validation.codes]
    problem = Problem(table, codes, n_classes, weights, validation.subjects, always, None, None)
    lanes, tests = [], []
    for number, order in enumerate(orders):
        rows, subjects = order.train, validation.subjects[order.train]
        blocks = [np.searchsorted(validation.columns, b) for b in order.blocks[: order.length + 1]]
        splits = [(np.arange(len(rows)),) * 2]
        if len(np.unique(subjects)) > 1 and not settings.paper:
            splits = make_splits(
                _N_FOLDS, codes[rows], subjects, np.random.default_rng(settings.seed)
            )
        for train, test in splits:
            encodings = [
                problem.encode(b, rows[train], not settings.paper)[0] for b in blocks if len(b)
            ]
            lanes.append(Lane(rows[train], encodings))
            tests.append((number, test))
    # One network with a head at every length stands in for the paper's separate ones.
    training = replace(settings.training, every_length=True)
    half = (len(lanes) + 1) // 2
    batches = [batch for batch in (lanes[:half], lanes[half:]) if batch]
    chains = fit_chains(problem, batches, replace(settings, training=training))
    results = [np.empty((order.length + 1, len(order.train), n_classes)) for order in orders]
    for chain, (number, test) in zip(chains, tests, strict=True):
        calibrated = replace(
            chain.relabel(renumbered, validation.class_weights), mix=orders[number].mix
        )
        results[number][:, test] = calibrated.probabilities(table, orders[number].train[test])
    return results
