"""Fit chains whose blocks and order are settled, several lanes to a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dvcstat._progress import Advance
from dvcstat._threads import thread_map
from dvcstat.chain._batching import Task
from dvcstat.chain._encoding import BlockEncoding
from dvcstat.chain._linear import fit_discriminants
from dvcstat.chain._model import Chain, log_frequencies
from dvcstat.chain._problem import Problem
from dvcstat.chain._settings import Settings, Training
from dvcstat.chain._training import train_networks

_BATCH_INPUTS = 2**25


@dataclass(frozen=True, eq=False)
class Lane:
    """A chain to be trained on some rows."""

    rows: np.ndarray
    encodings: list[BlockEncoding]

    @property
    def width(self) -> int:
        return sum(len(encoding.scaling.source) for encoding in self.encodings)


def fit_chains(
    problem: Problem,
    batches: Sequence[Sequence[Lane]],
    settings: Settings,
    advance: Advance = lambda steps: None,
) -> list[Chain]:
    """One chain per lane, with the network alone in its mix. ``advance`` counts lanes.

    Each of ``batches`` is one batched model on one thread, and is split if it is very large.
    """
    parts: list[tuple[list[Lane], Training]] = []
    n_rows = len(problem.codes)
    for batch in batches:
        share = max(len(lane.rows) for lane in batch) / n_rows
        trainings = [settings.training.for_chain(n_rows, lane.width, share) for lane in batch]
        for training in dict.fromkeys(trainings):
            alike = [lane for lane, own in zip(batch, trainings, strict=True) if own == training]
            step = max(_BATCH_INPUTS // max(1 + len(lane.rows) * lane.width for lane in alike), 1)
            parts += [
                (alike[start : start + step], training) for start in range(0, len(alike), step)
            ]
    counts = (len(lanes) for lanes, _ in parts)
    fitted = thread_map(
        lambda part: _fit_batch(problem, part[0], replace(settings, training=part[1])),
        parts,
        settings.n_jobs,
        lambda _: advance(next(counts)),
    )
    chains = {
        lane: chain
        for (lanes, _), part in zip(parts, fitted, strict=True)
        for lane, chain in zip(lanes, part, strict=True)
    }
    return [chains[lane] for batch in batches for lane in batch]


def _fit_batch(problem: Problem, lanes: Sequence[Lane], settings: Settings) -> list[Chain]:
    tasks = [
        Task(
            [problem.inputs(encoding, lane.rows) for encoding in lane.encodings],
            problem.codes[lane.rows],
            problem.shares(lane.rows),
        )
        for lane in lanes
    ]
    trainable = [task for task in tasks if task.blocks]
    arguments = (problem.n_classes, settings.training, settings.seed, settings.device)
    networks = iter(train_networks(trainable, *arguments) if trainable else [])
    chains, has_covariates = [], bool(len(problem.always))
    n_cases = len(np.unique(problem.subjects))
    for lane, task in zip(lanes, tasks, strict=True):
        skips = []
        if not settings.paper:
            onehot = problem.onehot(lane.rows)
            skips = fit_discriminants(task.blocks, onehot, task.weights, n_cases, has_covariates)
        chains.append(
            Chain(
                encodings=lane.encodings,
                has_covariates=has_covariates,
                networks=[next(networks)] if task.blocks else [],
                skips=skips,
                mix=np.tile([1.0, 0.0, 0.0], (len(task.blocks) + 1, 1)),
                log_prior=log_frequencies(task.codes, task.weights, problem.n_classes),
                shift=np.zeros(problem.n_classes),
            )
        )
    return chains
