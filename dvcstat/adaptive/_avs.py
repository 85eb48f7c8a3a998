"""Adaptive variable selection: a tree that says how much of the chain each subgroup needs."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import saveable
from dvcstat._input import Table, check_choice, check_number, draw_seed, read_vector
from dvcstat._report import Report
from dvcstat._threads import thread_map
from dvcstat.adaptive._base import AdaptiveClassifier, chain_costs, running_totals
from dvcstat.adaptive._calibration import calibrate, frontier_table
from dvcstat.adaptive._growing import Grower, Grown
from dvcstat.adaptive._leaves import Layout, NodeTotals, by_budget, by_coverage
from dvcstat.adaptive._subgroups import held_out_subgroups, new_case_subgroups
from dvcstat.adaptive._summary import summarise_avs
from dvcstat.chain import DVCClassifier
from dvcstat.tree import RegressionTree

_PAPER_COVERAGE = 0.9
_EPSILON = 0.5
_BUDGETS = np.r_[-1.0, 0.0, np.geomspace(5e-4, 0.5, 46)]
_COVERAGES = np.r_[np.inf, 1.0, 0.99, 0.98, np.arange(95, 45, -5) / 100]


@saveable
class AVSClassifier(AdaptiveClassifier):
    """DVC with adaptive variable selection: each subgroup gets as many blocks as it needs.

    A case's nu-number is the least length from which the chain classifies it correctly and
    clearly. A regression tree of nu on the selected variables finds the subgroups.

    Parameters
    ----------
    estimator : DVCClassifier, optional
        Cloned and fitted, with our ``random_state`` if it has none. A fitted chain in a
        ``FrozenEstimator`` is used as it is, and ``fit`` must then get its training rows.
    coverage : "auto" or float
        The paper's alpha: a leaf's length is the least that settles this share of its cases.
        "auto" sets the lengths for ``max_loss`` instead, or is 0.9 for ``method="paper"``.
    max_loss : float, default 0.01
        The held-out accuracy that ``coverage="auto"`` may give up. A target, not a guarantee.
    epsilon : float, optional
        The lead over the runner-up that settles a case; by default 0.5, or the paper's
        0.2 / K for its method. A small lead is often luck, which blurs the subgroups.
    cp : "1se", "min" or float
        How the tree is pruned: by its cross-validation, or at this complexity.
    random_state : int, optional
        By default the tree's folds follow the chain's seed.

    Attributes
    ----------
    estimator_ : DVCClassifier
    tree_ : RegressionTree
    nu_ : array of shape (n,)
        Out of fold, or in sample for the paper's method. S + 1 means never settled. If some
        rows have zero weight, it holds floats and theirs is NaN.
    node_lengths_ : dict
        The length of each node of ``tree_``.
    subgroups_, savings_, frontier_ : DataFrame

    References
    ----------
    Zhang, Lin and Li, "Deep Variable-Block Chain with Adaptive Variable Selection", section 3.2.

    Examples
    --------
    >>> from dvcstat import AVSClassifier, datasets
    >>> X, y, _ = datasets.make_mixture(400, 60, random_state=0)
    >>> avs = AVSClassifier(random_state=0).fit(X, y)
    >>> avs.subgroups_[["node", "length", "n_variables"]]
       node  length  n_variables
    0     2       1           10
    1     3       2           20
    """

    tree_: RegressionTree
    nu_: np.ndarray
    node_lengths_: dict[int, int]
    coverage_: float | None
    max_loss_: float
    row_nodes_: np.ndarray
    totals_: NodeTotals
    fold_totals_: list[NodeTotals]
    fold_nodes_: list[np.ndarray]
    spending_: np.ndarray
    fold_spending_: np.ndarray

    def __init__(
        self,
        estimator: Any = None,
        *,
        coverage: float | str = "auto",
        max_loss: float = 0.01,
        epsilon: float | None = None,
        cp: float | str = "1se",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.max_loss = max_loss
        self.epsilon = epsilon
        self.cp = cp
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the chain unless it is frozen, then a tree for it and one for each outer fold."""
        coverage, cp = _read_coverage(self.coverage), _read_cp(self.cp)
        max_loss = check_number("max_loss", self.max_loss, 0, 1)
        epsilon = None if self.epsilon is None else check_number("epsilon", self.epsilon, 0, 1)
        seed = None if self.random_state is None else draw_seed(self.random_state)
        chain, table = self._fit_chain(X, y, sample_weight, groups)
        final, *folds = _grow_trees(chain, table, epsilon, cp, seed)
        tests = [fold.test for fold in chain.validation_.folds]
        fitted = copy.copy(self)
        fitted.__dict__.update(
            schema_=chain.schema_,
            classes_=chain.classes_,
            estimator_=chain,
            coverage_=coverage or (_PAPER_COVERAGE if chain.settings_.paper else None),
            max_loss_=max_loss,
            nu_=final.nu if np.isnan(final.nu).any() else final.nu.astype(int),
            row_nodes_=final.row_nodes,
            fold_nodes_=[fold.row_nodes[test] for fold, test in zip(folds, tests, strict=True)],
        )
        fitted._settle(final.tree, final.totals, [fold.totals for fold in folds])
        self.__dict__.update(vars(fitted))
        return self

    def apply(self, X: Any) -> np.ndarray:
        """The id of each case's node in ``tree_``, numbered as in rpart."""
        check_is_fitted(self)
        table = self._read_new(X, self._columns, optional=True)
        positions, consulted = self._descend(table)
        self._refuse_absent(X, table, consulted)
        return self.totals_.ids[positions]

    def prune(self, cp: float | str) -> Self:
        """A copy without the splits of complexity at most ``cp``: a number, "min" or "1se".

        The leaves' lengths and the held-out loss are worked out afresh.
        """
        check_is_fitted(self)
        limit = _read_cp(cp)
        limit = self.tree_.select_cp(limit) if isinstance(limit, str) else limit
        pruned, totals = copy.copy(self), self.totals_.prune(limit)
        if len(totals.ids) < len(self.totals_.ids):
            pruned.cp = limit
            folds = [fold.prune(limit) for fold in self.fold_totals_]
            pruned._settle(self.tree_.prune(limit), totals, folds)
        return pruned

    def summary(self) -> Report:
        """A text report: the subgroups, the savings and the loss."""
        check_is_fitted(self)
        return summarise_avs(self)

    def compare_subgroups(self, X: Any, y: Any) -> pd.DataFrame:
        """The table of ``subgroups_`` for labelled test cases."""
        return new_case_subgroups(self, X, read_vector("y", y, X))

    @property
    def subgroups_(self) -> pd.DataFrame:
        """A row per leaf, with its training rows' held-out accuracy and ``share_<class>``.

        The accuracies are descriptive: the same rows chose the leaves.
        """
        check_is_fitted(self)
        return held_out_subgroups(self)

    @property
    def frontier_(self) -> pd.DataFrame:
        """Held-out error against mean cost of the outer folds' trees, as their leaves lengthen."""
        check_is_fitted(self)
        n_variables, cost = self.fold_spending_
        return frontier_table(self.calibration_, {"n_variables": n_variables, "cost": cost})

    def _settle(self, tree: RegressionTree, totals: NodeTotals, folds: list[NodeTotals]) -> None:
        """Set the leaves' lengths, and merge the leaves that then need no split."""
        chain = self.estimator_
        if self.coverage_ is None:
            max_loss, settings = self.max_loss_, np.union1d(_BUDGETS, self.max_loss_)
            boldest = settings.tolist().index(max_loss)
            lay_out = partial(by_budget, budgets=settings, max_loss=max_loss)
        else:
            max_loss, settings = None, np.union1d(_COVERAGES, self.coverage_)[::-1]
            boldest = settings.tolist().index(self.coverage_)
            lay_out = partial(by_coverage, coverages=settings, merge=not chain.settings_.paper)
        layouts = [lay_out(fold) for fold in folds]
        tried = [
            layout.lengths[:, fold.locate(nodes)]
            for fold, layout, nodes in zip(folds, layouts, self.fold_nodes_, strict=True)
        ]
        calibration = calibrate(chain.validation_, np.hstack(tried), max_loss, boldest)
        layout, chosen = lay_out(totals), calibration.chosen
        kept = layout.homes[chosen] == np.arange(len(totals.ids))
        self.calibration_, self.fold_totals_, self.totals_ = calibration, folds, totals.keep(kept)
        self.tree_ = tree.collapse(totals.ids[totals.leaves(layout)[chosen]])
        self.node_lengths_ = dict(
            zip(self.totals_.ids.tolist(), layout.lengths[chosen, kept].tolist(), strict=True)
        )
        self.row_nodes_ = self.totals_.ids[self.totals_.locate(self.row_nodes_)]
        self.spending_ = np.array(
            [totals.total(values, layout)[chosen] for values in (totals.sizes, totals.costs)]
        )
        self.fold_spending_ = _fold_spending(chain, folds, layouts)

    def _descend(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The position of each case's node, and a mask of the ``_columns`` read on the way."""
        order = np.argsort(self._columns)
        places = order[np.searchsorted(self._columns[order], self.tree_.used_columns_)]
        descent = self.tree_.structure_.descend(table.select(places))
        consulted = np.zeros(table.shape, dtype=bool)
        consulted[:, places] = descent.consulted
        return descent.positions, consulted

    def _route(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        positions, consulted = self._descend(table)
        lengths = np.array(list(self.node_lengths_.values()))[positions]
        return lengths, consulted | (self._positions <= lengths[:, None]), None

    def _spending(self) -> tuple[float, float]:
        return tuple(self.spending_)

    def _reads_everything(self) -> bool:
        return min(self.node_lengths_.values()) == self.estimator_.length_

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[self.estimator_.model_.columns(self.node_lengths_[1])] = True
        mask[self.tree_.used_columns_] = True
        return mask


def avs_tree(dvc: DVCClassifier, X: Any, y: Any, **options: Any) -> AVSClassifier:
    """The AVSClassifier of a fitted chain, with no refit.

    ``X`` and ``y`` must be the chain's training rows, in their order; its weights and groups
    carry over. ``options`` are those of AVSClassifier.
    """
    frozen = dvc if isinstance(dvc, FrozenEstimator) else FrozenEstimator(dvc)
    return AVSClassifier(frozen, **options).fit(X, y)


def _grow_trees(
    chain: DVCClassifier, table: Table, epsilon: float | None, cp: float | str, seed: int | None
) -> list[Grown]:
    """The final chain's tree, then each outer fold's."""
    validation, settings = chain.validation_, chain.settings_
    grower = Grower(
        table,
        chain.schema_,
        validation,
        chain_costs(chain),
        settings.paper,
        (0.2 / len(chain.classes_) if settings.paper else _EPSILON) if epsilon is None else epsilon,
        cp,
        settings.seed if seed is None else seed,
    )
    # Imported here because it loads torch, which prediction does not need.
    from dvcstat.chain._crossfit import cross_fit

    lanes = cross_fit(chain, table)
    return thread_map(lambda lane: grower.grow(*lane), lanes, chain.n_jobs)


def _fold_spending(
    chain: DVCClassifier, folds: list[NodeTotals], layouts: list[Layout]
) -> np.ndarray:
    """The mean number of variables and mean cost (2, settings) of the outer folds' trees.

    As in ``chain_``, a fold's blocks count as the final chain's blocks that answer to them.
    """
    final, spending = running_totals(chain, chain.model_.blocks[: chain.length_ + 1]), []
    for fold, nodes, layout in zip(chain.validation_.folds, folds, layouts, strict=True):
        answering = np.searchsorted(fold.lengths[: chain.length_], np.arange(fold.length + 1))
        answering[-1] = chain.length_
        shifts = final[:, answering] - running_totals(chain, fold.blocks[: fold.length + 1])
        shares = nodes.sizes[:, -1:] / nodes.sizes[0, -1] if nodes.sizes[0, -1] else 1.0
        values = np.array([nodes.sizes, nodes.costs]) + shares * shifts[:, None]
        spending.append([nodes.total(part, layout) for part in values])
    return np.mean(spending, axis=0).round(9)


def _read_coverage(coverage: Any) -> float | None:
    if isinstance(coverage, str):
        check_choice("coverage", coverage, ("auto",))
        return None
    if check_number("coverage", coverage, 0, 1) == 0:
        raise ValueError("coverage must be 'auto', or above 0 and at most 1; got 0.")
    return float(coverage)


def _read_cp(cp: Any) -> float | str:
    return check_choice("cp", cp, ("1se", "min")) if isinstance(cp, str) else check_number("cp", cp)
