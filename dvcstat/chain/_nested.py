"""The default procedure: nested cross-validation, with every lane fitted at once.

A lane is a set of training rows. The lane of all rows takes its length and calibration
from the outer folds. Each outer fold takes its own from lanes that leave out one more
fold, and the lane without folds i and j serves both: 5 folds need at most 1 + 5 + 10 lanes.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from dvcstat._folds import Split, make_splits
from dvcstat._losses import case_losses, mean_and_error
from dvcstat._progress import progress
from dvcstat._threads import thread_map
from dvcstat.chain._calibration import fit_mix
from dvcstat.chain._evidence import screen_lanes
from dvcstat.chain._fitting import Lane, fit_chains
from dvcstat.chain._model import Chain
from dvcstat.chain._outcome import Fold, Outcome
from dvcstat.chain._problem import Problem
from dvcstat.chain._search import Plan, plan_chain
from dvcstat.chain._settings import Settings

_LANES_AT_ONCE = 16
_LEAST_GAIN = 0.003


@dataclass(frozen=True, eq=False)
class _Check:
    """Rows on which a lane is tested."""

    lane: int
    rows: np.ndarray


def fit_nested(
    problem: Problem, splits: list[Split], settings: Settings, verbose: object
) -> Outcome:
    lanes, checks = _lay_lanes(problem, splits, settings.seed)
    n_outer = 1 + len(splits)
    if not settings.validate:
        lanes, checks = lanes[:n_outer], checks[:1]
    # On small arrays threads only queue for Python's lock.
    n_rows, n_columns = problem.table.shape
    n_planners = settings.n_jobs if n_rows * min(n_columns, 2000) > 200_000 else 1
    n_tuners = settings.n_jobs if n_rows * problem.n_classes > 10_000 else 1
    with progress(2 * len(lanes), "Fitting the chain", verbose) as advance:
        plans: list[Plan] = []
        for start in range(0, len(lanes), _LANES_AT_ONCE):
            part = lanes[start : start + _LANES_AT_ONCE]
            screened = list(zip(part, screen_lanes(problem, part, settings.n_jobs), strict=True))
            plans += thread_map(
                lambda lane: plan_chain(problem, *lane, settings),
                screened,
                n_planners,
                advance,
            )
        planned = [Lane(rows, plan.encodings) for rows, plan in zip(lanes, plans, strict=True)]
        batches = [planned[:n_outer], planned[n_outer:]]
        chains = fit_chains(problem, [batch for batch in batches if batch], settings, advance)

    def tune(lane: int) -> tuple[Chain, int]:
        held_out = [(chains[check.lane], plans[check.lane], check.rows) for check in checks[lane]]
        return _tune(problem, chains[lane], plans[lane], held_out, settings.scoring)

    tuned = thread_map(tune, range(len(checks)), n_tuners)
    folds = [
        Fold(
            train,
            test,
            chain.blocks,
            chain.mix,
            length,
            plan.lengths_at(plans[0].stages),
            chain.probabilities(problem.table, test),
        )
        for (train, test), (chain, length), plan in zip(splits, tuned[1:], plans[1:], strict=False)
    ]
    return Outcome(*tuned[0], plans[0].names, plans[0].blocks, folds)


def _lay_lanes(
    problem: Problem, splits: list[Split], seed: int
) -> tuple[list[np.ndarray], list[list[_Check]]]:
    """Each lane's rows, and the checks that tune the lane of all rows and each outer one."""
    everything = np.arange(len(problem.codes))
    lanes = [everything, *(train for train, _ in splits)]
    checks = [[_Check(1 + fold, test) for fold, (_, test) in enumerate(splits)]]
    tested = np.sort(np.concatenate([test for _, test in splits]))
    shareable = 4 <= len(splits) <= 7 and np.array_equal(tested, everything)
    shareable &= all(len(train) + len(test) == len(everything) for train, test in splits)
    # With many subjects, one or two inner folds hold out enough of them to tune on.
    fold_size = len(np.unique(problem.subjects)) / 5
    n_inner = 1 if fold_size >= 200 else 2 if fold_size >= 70 else None
    known: dict[bytes, int] = {}
    for fold, (train, _) in enumerate(splits):
        inner = []
        if shareable:
            # Neighbours come first, in an order that lets two folds pick each other.
            side = -1 if fold % 2 else 1
            others = [splits[(fold + side * step) % len(splits)] for step in (1, -1, 2, -2, 3, -3)]
            others = others[: len(splits) - 1]
            inner = [(np.intersect1d(train, a), np.intersect1d(train, b)) for a, b in others]
        elif len(np.unique(problem.subjects[train])) > 1:
            rng = np.random.default_rng(seed)
            found = make_splits(4, problem.codes[train], problem.subjects[train], rng)
            inner = [(train[a], train[b]) for a, b in found]
        checks.append([])
        for rows, held_out in inner[:n_inner]:
            if known.setdefault(rows.tobytes(), len(lanes)) == len(lanes):
                lanes.append(rows)
            checks[-1].append(_Check(known[rows.tobytes()], held_out))
    return lanes, checks


def _tune(
    problem: Problem,
    chain: Chain,
    plan: Plan,
    held_out: list[tuple[Chain, Plan, np.ndarray]],
    scoring: str,
) -> tuple[Chain, int]:
    """Calibrate a chain and choose its length, from its sub-lanes' held-out rows."""
    if not held_out:
        return replace(chain, mix=np.zeros_like(chain.mix)), 0
    evidence = np.concatenate(
        [
            other.evidence(problem.table.dense(other.columns(), rows))[
                steps.lengths_at(plan.stages)
            ]
            for other, steps, rows in held_out
        ],
        axis=1,
    )
    log_prior = np.vstack([np.tile(other.log_prior, (len(rows), 1)) for other, _, rows in held_out])
    rows = np.concatenate([rows for *_, rows in held_out])
    codes, weights = problem.codes[rows], problem.weights[rows]
    mix = np.array([fit_mix(paths, log_prior, codes, weights) for paths in evidence])
    probabilities = softmax(log_prior + (evidence @ mix[:, None, :, None])[..., 0], axis=-1)
    losses = case_losses(scoring, probabilities, codes, weights)
    length = _choose_length(losses, weights, problem.subjects[rows], plan)
    mix = np.vstack([np.zeros((int(chain.has_covariates), mix.shape[1])), mix])
    return replace(chain, mix=mix), length


def _choose_length(
    losses: np.ndarray, weights: np.ndarray, subjects: np.ndarray, plan: Plan
) -> int:
    """The shortest length whose held-out loss is within a tolerance of the least.

    Beyond a fixed minimum, the tolerance is a multiple of the paired standard error. It is
    widest where going on would take in variables that screening could not tell from noise,
    and nil for grown blocks of significant variables, which were chosen not to be redundant.
    """
    best = int((losses @ weights).argmin())
    excess, error = mean_and_error(losses[:best] - losses[best], weights, subjects)
    for length in range(best):
        if length == 0:
            multiple = 1.5 if plan.weak[0] else 1.0
        elif all(plan.weak[length:best]) and not plan.weak[length - 1]:
            multiple = 1.0
        else:
            multiple = 0.0 if plan.grown else 0.5
        if excess[length] <= max(_LEAST_GAIN, multiple * error[length]):
            return length
    return best
