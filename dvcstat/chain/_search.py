"""The default search: which blocks one lane's chain has, and in what order."""

from dataclasses import dataclass, field

import numpy as np

from dvcstat._folds import shuffle_within_classes
from dvcstat.chain._blocks import partition
from dvcstat.chain._encoding import BlockEncoding
from dvcstat.chain._evidence import LIKELY, STRONG, WEAK, Evidence, grade
from dvcstat.chain._linear import ridge_penalty
from dvcstat.chain._pool import Pool
from dvcstat.chain._problem import Problem, block_name
from dvcstat.chain._settings import Settings

_POOL_SIZE = 2000
_SEARCH_ROWS = 5000
# The chain grows to about these totals, so that few cells span a wide range of sizes.
_TOTALS = (6, 15, 40, 100, 250, 640)
_COMPANION_CORRELATION = 0.9
_MAX_COMPANIONS = 20
_CANDIDATE_BLOCKS = 40
_MAX_LENGTH = 15


@dataclass(eq=False)
class Plan:
    """One lane's chain, with an entry per position in ``names``, ``stages`` and ``weak``.

    Lanes differ in their blocks, so lengths are compared by stage: the step of the
    search at which a block was added. ``encodings`` starts with the covariates, if
    any, and ``blocks`` also holds those that did not enter the chain. ``grown`` says
    that the search formed the blocks as it went.
    """

    encodings: list[BlockEncoding]
    blocks: dict[str, np.ndarray] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    stages: list[int] = field(default_factory=list)
    weak: list[bool] = field(default_factory=list)
    grown: bool = False

    def append(self, name: str, encoding: BlockEncoding, stage: int, weak: bool) -> None:
        self.encodings.append(encoding)
        self.blocks.setdefault(name, encoding.columns)
        self.names.append(name)
        self.stages.append(stage)
        self.weak.append(weak)

    def lengths_at(self, stages: list[int]) -> np.ndarray:
        """This chain's lengths that answer to lengths 0, 1, ... of a chain with ``stages``."""
        reached = np.searchsorted(self.stages, stages, side="right")
        return np.r_[0, np.maximum(reached, min(len(self.stages), 1))].astype(int)


def plan_chain(problem: Problem, rows: np.ndarray, scores: np.ndarray, settings: Settings) -> Plan:
    """Screen, form blocks and order them, reading nothing outside ``rows``."""
    n_variables = problem.table.shape[1] - len(problem.always)
    size = settings.block_size or (-(-n_variables // settings.n_blocks) if settings.n_blocks else 0)
    n_best = (
        n_variables if problem.blocks is not None else max(_POOL_SIZE, _CANDIDATE_BLOCKS * size)
    )
    evidence = grade(problem, rows, scores, n_best)
    if len(rows) > _SEARCH_ROWS:
        rows = _subsample(problem, rows, settings.seed)
    if not len(evidence.ranking):
        return Plan([problem.encode(problem.always, rows, True)[0]] if len(problem.always) else [])
    columns = evidence.ranking
    if problem.blocks is not None:
        given = _shortlist(problem.blocks, evidence, settings)
        columns = columns[np.isin(columns, np.concatenate(list(given.values())))]
    pool = Pool(problem, rows, columns, evidence)
    plan = Plan([pool.covariates] if pool.covariates else [], dict(problem.blocks or {}))
    if problem.blocks is not None:
        blocks = {name: np.searchsorted(pool.columns, block) for name, block in given.items()}
    elif settings.partitions:
        seeds = np.searchsorted(pool.columns, columns)
        seeds = seeds[np.argsort(pool.grade[seeds], kind="stable")]
        n_variables -= np.sum(~pool.free)
        limit = max(_CANDIDATE_BLOCKS, settings.max_length or 0, min(settings.n_blocks or 0, 200))
        formed = partition(
            pool.inputs, pool.owner, seeds[pool.free[seeds]], settings, n_variables, limit
        )
        blocks = {block_name(number): block for number, block in enumerate(formed)}
        plan.blocks = {name: pool.columns[block] for name, block in blocks.items()}
    else:
        plan.grown = True
        _grow_blocks(plan, pool, problem, evidence, settings)
        return plan
    varying = {
        name: block[pool.free[block]] for name, block in blocks.items() if pool.free[block].any()
    }
    _order_blocks(plan, pool, varying, problem, settings)
    return plan


def _subsample(problem: Problem, rows: np.ndarray, seed: int) -> np.ndarray:
    """An evenly spaced sample from each class, which is enough to rank candidates."""
    by_class = rows[shuffle_within_classes(problem.codes[rows], seed)]
    return np.sort(by_class[np.linspace(0, len(rows) - 1, _SEARCH_ROWS).astype(int)])


def _shortlist(
    blocks: dict[str, np.ndarray], evidence: Evidence, settings: Settings
) -> dict[str, np.ndarray]:
    """The user's blocks, less the least promising where there are very many."""
    if settings.fixed_order:
        return dict(list(blocks.items())[: settings.max_length])
    sizes = np.array([len(block) for block in blocks.values()])
    excess = [np.sum(evidence.chi2[block] - evidence.df) for block in blocks.values()]
    ranking = np.argsort(-np.array(excess) / np.sqrt(sizes), kind="stable")
    fitting = int(np.searchsorted(np.cumsum(sizes[ranking]), _POOL_SIZE, side="right"))
    kept = set(ranking[: max(fitting, _CANDIDATE_BLOCKS, settings.max_length or 0)].tolist())
    return {name: block for number, (name, block) in enumerate(blocks.items()) if number in kept}


def _order_blocks(
    plan: Plan, pool: Pool, blocks: dict[str, np.ndarray], problem: Problem, settings: Settings
) -> None:
    """Append, each time, the block that most raises the penalised likelihood per unit of cost."""
    if not blocks:
        return
    names, bases, penalties = list(blocks), [], []
    home = np.zeros(len(pool.columns), dtype=int)
    for number, block in enumerate(blocks.values()):
        home[block] = number
        inputs = pool.inputs_of(block)
        wide = inputs.shape[1] > len(inputs)
        variances, axes = np.linalg.eigh(inputs @ inputs.T if wide else inputs.T @ inputs)
        variances, ridge = variances.clip(0), ridge_penalty(inputs.shape[1], pool.n_rows, 4.0)
        bases.append(
            (axes * np.sqrt(variances) if wide else inputs @ axes) / np.sqrt(variances + ridge)
        )
        penalties.append(np.log1p(variances / ridge).sum())
    starts = np.cumsum([0] + [basis.shape[1] for basis in bases[:-1]])
    directions = np.hstack(bases)
    prices = _prices(problem, [pool.columns[block] for block in blocks.values()])
    left, n_idle = np.ones(len(names), dtype=bool), 0
    limit = settings.max_length or (len(names) if settings.fixed_order else _MAX_LENGTH)
    for stage in range(min(limit, len(names))):
        # Twice the log Bayes factor of a ridge model of the residuals.
        gains = np.add.reduceat(pool.statistic(directions).sum(axis=1), starts)
        gains -= pool.df * np.array(penalties) + 2 * np.log(len(names))
        joint = np.zeros(len(names))
        np.maximum.at(joint, home[pool.pairs], pool.pair_gains()[None].repeat(2, axis=0))
        gains += joint
        merit = np.where(gains > 0, gains / prices, gains)
        best = stage if settings.fixed_order else int(np.where(left, merit, -np.inf).argmax())
        left[best], n_idle = False, 0 if gains[best] > 0 else n_idle + 1
        block = blocks[names[best]]
        plan.append(names[best], pool.take(block), stage, pool.grade[block].min() > STRONG)
        if n_idle >= 3 and len(names) > 8 and not (settings.fixed_order or settings.max_length):
            break


def _grow_blocks(
    plan: Plan, pool: Pool, problem: Problem, evidence: Evidence, settings: Settings
) -> None:
    """Form blocks of growing size from the variables that add most, one grade at a time.

    Grades never share a block, so the length can cut noise off cleanly.
    """
    totals = [total for total in _TOTALS if total <= max(100, 8 * pool.n_rows)]
    prices = _prices(problem, list(pool.columns[:, None]) if problem.costs else None)
    size, largest = 0, totals[-1]
    for stage, (level, total) in enumerate((g, t) for g in (STRONG, LIKELY, WEAK) for t in totals):
        if level == WEAK and total == totals[0]:
            # Weak variables are worth trying only so far as they outnumber what chance gives.
            largest = size + max(10, 2 * evidence.n_hidden, 30 - size)
        if size >= min(0.7 * total, largest) or len(plan.names) == settings.max_length:
            continue
        gains = pool.single_gains()
        if level == STRONG:
            pool.grade[gains > pool.threshold(10 * len(evidence.grade))] = STRONG
        eligible = pool.free & (pool.grade <= level)
        if not eligible.any():
            continue
        np.maximum.at(gains, pool.pairs, pool.pair_gains()[None].repeat(2, axis=0))
        merit = gains / prices
        if problem.costs:
            # A block holds variables of like cost, so that a dear one cannot ride along.
            price = prices[np.where(eligible, merit, -np.inf).argmax()]
            eligible &= (prices <= 2 * price) & (prices >= price / 2)
        ranked = np.flatnonzero(eligible)
        ranked = ranked[np.argsort(-merit[ranked], kind="stable")]
        block = _next_block(pool, ranked, min(total, largest) - size)
        size += len(block)
        encoding = pool.take(block, last=size >= min(0.7 * totals[-1], largest))
        plan.append(block_name(len(plan.names)), encoding, stage, level == WEAK)


def _next_block(pool: Pool, ranked: np.ndarray, room: int) -> np.ndarray:
    """The best ``room`` or so of the ranked candidates, each with its companions."""
    if room > 30:
        return ranked if len(ranked) <= 1.4 * room else ranked[:room]
    seeds = ranked[:room]
    alike = pool.correlations(seeds)[:, ranked] >= _COMPANION_CORRELATION
    partners = pool.pairs[:, np.argsort(-pool.pair_gains(), kind="stable")]
    chosen = np.zeros(len(ranked), dtype=bool)
    for number, seed in enumerate(seeds):
        if chosen.sum() >= room:
            break
        chosen[number] = True
        chosen[np.flatnonzero(alike[number])[:_MAX_COMPANIONS]] = True
        for pair in partners.T[(partners == seed).any(axis=0)][:1]:
            chosen |= (ranked == pair[0]) | (ranked == pair[1])
    # A few stragglers join rather than take a cell of their own, unless they are so much
    # weaker that they are probably screening's false alarms.
    strength = pool.chi2[ranked]
    comparable = 5 * strength[~chosen].min(initial=np.inf) >= strength[chosen].min()
    return ranked if comparable and np.sum(~chosen) <= 0.4 * room else ranked[chosen]


def _prices(problem: Problem, blocks: list[np.ndarray] | None) -> np.ndarray:
    """What each block costs, with free ones made very cheap so that ratios stay finite."""
    if problem.costs is None or blocks is None:
        return np.ones(1)
    prices = np.array([problem.costs.of(block) for block in blocks])
    return np.maximum(prices, 1e-6 * (prices.max() or 1.0))
