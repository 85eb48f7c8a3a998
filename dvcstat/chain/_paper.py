"""The algorithm as Zhang, Lin and Li published it (section 3.1)."""

from dataclasses import replace

import numpy as np

from dvcstat._folds import Split
from dvcstat._losses import case_losses
from dvcstat._progress import progress
from dvcstat.chain._blocks import partition
from dvcstat.chain._encoding import BlockEncoding
from dvcstat.chain._fitting import Lane, fit_chains
from dvcstat.chain._model import Chain
from dvcstat.chain._outcome import Fold, Outcome
from dvcstat.chain._problem import Problem, block_name
from dvcstat.chain._settings import Settings, with_state_size

MAX_VALUES = 10**8
MAX_BLOCKS = 200
_CANDIDATES_AT_ONCE = 24


def fit_paper(
    problem: Problem, splits: list[Split], settings: Settings, verbose: object
) -> Outcome:
    """Order blocks by training error on all rows, then cross-validate that one order."""
    if problem.costs is not None:
        raise ValueError("The published algorithm has no costs; use method='auto' with costs.")
    if np.prod(problem.table.shape) > MAX_VALUES:
        raise ValueError(
            f"method='paper' trains on every variable, and is limited to {MAX_VALUES:,} values; "
            f"X is {problem.table.shape}. Use method='auto', which screens."
        )
    rows = np.arange(len(problem.codes))
    blocks = _form_blocks(problem, rows, settings)
    encodings = {name: problem.encode(block, rows, False)[0] for name, block in blocks.items()}
    left = {name: e.select(e.varying) for name, e in encodings.items() if len(e.varying)}
    settings = with_state_size(settings, [encoding.columns for encoding in left.values()])
    order = [problem.encode(problem.always, rows, False)[0]] if len(problem.always) else []
    models = fit_chains(problem, [[Lane(rows, order)]], settings)
    held_out = [_predict_folds(problem, splits, order, settings)]
    names: list[str] = []
    tested = np.concatenate([test for _, test in splits])
    losses = [_loss(settings.scoring, problem, np.vstack(held_out[0]), tested)]
    n_positions = min(len(left), settings.max_length or len(left))
    with progress(n_positions, "Ordering the blocks", verbose) as advance:
        # No later length can beat a loss of zero.
        while len(names) < n_positions and losses[-1] > 0:
            name, model = _best_candidate(problem, order, left, settings)
            order = [*order, left.pop(name)]
            names.append(name)
            models.append(model)
            held_out.append(_predict_folds(problem, splits, order, settings))
            losses.append(_loss(settings.scoring, problem, np.vstack(held_out[-1]), tested))
            advance(1)
    chain = replace(models[-1], networks=[net for model in models for net in model.networks])
    length, lengths = int(np.argmin(losses)), np.arange(len(losses))
    folds = [
        Fold(
            train,
            test,
            chain.blocks,
            chain.mix,
            length,
            lengths,
            np.array([at[k] for at in held_out]),
        )
        for k, (train, test) in enumerate(splits)
    ]
    return Outcome(chain, length, names, blocks, folds)


def _predict_folds(
    problem: Problem, splits: list[Split], order: list[BlockEncoding], settings: Settings
) -> list[np.ndarray]:
    """Each fold's held-out probabilities from a chain trained afresh on this order."""
    lanes = [
        Lane(train, [problem.encode(encoding.columns, train, False)[0] for encoding in order])
        for train, _ in splits
    ]
    chains = fit_chains(problem, [lanes], settings)
    return [
        chain.probabilities(problem.table, test)[-1]
        for chain, (_, test) in zip(chains, splits, strict=True)
    ]


def _form_blocks(problem: Problem, rows: np.ndarray, settings: Settings) -> dict[str, np.ndarray]:
    blocks = problem.blocks
    if blocks is None:
        columns = np.setdiff1d(np.arange(problem.table.shape[1]), problem.always)
        encoding, inputs = problem.encode(columns, rows, False)
        seeds = np.random.default_rng(settings.seed).permutation(encoding.varying)
        owner = encoding.scaling.source
        formed = partition(inputs, owner, seeds, settings, len(seeds), MAX_BLOCKS + 1)
        blocks = {block_name(number): columns[block] for number, block in enumerate(formed)}
    if len(blocks) > MAX_BLOCKS:
        raise ValueError(
            f"method='paper' trains a chain for every block at every position, and is limited to "
            f"{MAX_BLOCKS} blocks. Use fewer and larger blocks, or method='auto'."
        )
    return blocks


def _best_candidate(
    problem: Problem, order: list[BlockEncoding], left: dict[str, BlockEncoding], settings: Settings
) -> tuple[str, Chain]:
    """Train a chain from scratch for each remaining block; the least training error wins."""
    rows = np.arange(len(problem.codes))
    names = list(left)[: 1 if settings.fixed_order else None]
    lanes = [Lane(rows, [*order, left[name]]) for name in names]
    n_batches = -(-len(lanes) // _CANDIDATES_AT_ONCE)
    size = -(-len(lanes) // n_batches)
    chains = fit_chains(
        problem, [lanes[k : k + size] for k in range(0, len(lanes), size)], settings
    )
    fitted = (chain.probabilities(problem.table, rows)[-1] for chain in chains)
    # The paper does not say how to break ties; the lower training log loss does.
    scores = [[_loss(loss, problem, p, rows) for loss in ("error", "log_loss")] for p in fitted]
    best = scores.index(min(scores))
    return names[best], chains[best]


def _loss(loss: str, problem: Problem, probabilities: np.ndarray, rows: np.ndarray) -> float:
    weights = problem.weights[rows]
    return float(case_losses(loss, probabilities, problem.codes[rows], weights) @ weights)
