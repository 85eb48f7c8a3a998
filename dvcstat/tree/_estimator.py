"""The regression tree that users see."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from dvcstat._base import Estimator
from dvcstat._codec import saveable
from dvcstat._input import (
    check_choice,
    check_number,
    listed,
    read_table,
    read_weights,
    refuse_misaligned,
)
from dvcstat.tree import _tables, _text
from dvcstat.tree._arguments import read_control, read_cost, read_folds, read_response, usable_rows
from dvcstat.tree._complexity import choose_cp
from dvcstat.tree._descent import Descent
from dvcstat.tree._rules import RuleWriter
from dvcstat.tree._structure import TreeStructure, fit_structure


@saveable
class RegressionTree(RegressorMixin, Estimator):
    """A regression tree that gives the answers of R's ``rpart(method = "anova")``.

    Predictors may be numbers or factors, dense or sparse, with missing values. Rows that lack
    the response, or every predictor, are dropped. ``print(tree)`` shows the tree as R does.

    Parameters
    ----------
    minsplit : int, optional
        The fewest rows in a node that is split. 20, or three times ``minbucket`` if that is given.
    minbucket : int, optional
        The fewest rows on either side of a split. A third of ``minsplit``, rounded.
    cp : float, default 0.01
        A split is kept only if it removes more than this fraction of the root's deviance.
    maxcompete : int, default 4
        How many runners-up to record at each node.
    maxsurrogate : int, default 5
        How many surrogate splits to keep at each node.
    usesurrogate : {0, 1, 2}, default 2
        A row that lacks a split's variable stops (0), follows surrogates (1), or follows
        surrogates and then the majority (2).
    surrogatestyle : {0, 1}, default 0
        Whether a surrogate's agreement is a share of all rows (0) or of those that have it (1).
    maxdepth : int, default 30
        At most 30; the root has depth 0.
    xval : int or array of shape (n,), default 10
        The number of cross-validation folds (0 for none), or each row's fold.
    random_state : int, optional
        Draws the folds. The tree itself is not random.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    verbose : "auto" or bool
        Whether to show a progress bar.

    Attributes
    ----------
    frame_, splits_, csplit_, cptable_, variable_importance_
        The tables of an rpart object.
    training_nodes_ : int array of shape (n,)
        The node in which each training row ended, and 0 for a dropped row.
    used_columns_ : int array
        Positions of the columns that prediction may read; others may be left out of a data frame.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"dose": range(40), "site": ["arm", "leg"] * 20})
    >>> y = 2.0 * (X["dose"] >= 20) + (X["dose"] >= 20) * (X["site"] == "leg")
    >>> tree = RegressionTree(random_state=0).fit(X, y)
    >>> tree.rules()
       node                            rule   n  yval
    0     2                     dose < 19.5  20   0.0
    1     6  dose >= 19.5 and site == 'arm'  10   2.0
    2     7  dose >= 19.5 and site == 'leg'  10   3.0
    >>> tree.prune(0.1).predict(X.tail(1))
    array([2.5])
    """

    structure_: TreeStructure

    def __init__(
        self,
        *,
        minsplit: int | None = None,
        minbucket: int | None = None,
        cp: float = 0.01,
        maxcompete: int = 4,
        maxsurrogate: int = 5,
        usesurrogate: int = 2,
        surrogatestyle: int = 0,
        maxdepth: int = 30,
        xval: Any = 10,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: Any = "auto",
    ) -> None:
        self.minsplit = minsplit
        self.minbucket = minbucket
        self.cp = cp
        self.maxcompete = maxcompete
        self.maxsurrogate = maxsurrogate
        self.usesurrogate = usesurrogate
        self.surrogatestyle = surrogatestyle
        self.maxdepth = maxdepth
        self.xval = xval
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, cost: Any = None) -> Self:
        """Grow and cross-validate the tree.

        Rows of zero ``sample_weight`` still count in ``minsplit``. ``cost`` holds a positive
        number for each column, in order or by name, which divides the improvement of its splits.
        """
        table, cp = read_table(X), check_number("cp", self.cp, -np.inf)
        control = read_control(vars(self), read_cost(cost, table.schema))
        response, weights = read_response(y, X), read_weights(sample_weight, X)
        usable = usable_rows(table, response, weights)
        folds = read_folds(self.xval, X, usable, weights, self.random_state)
        structure = fit_structure(
            table, response, weights, usable, folds, control, cp, self.n_jobs, self.verbose
        )
        self.schema_, self.structure_ = table.schema, structure
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean response of the node that each row reaches."""
        return self._fitted.nodes["mean"][self._descend(X).positions]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the variance of ``y`` that the predictions explain."""
        refuse_misaligned("y", y, X)
        return super().score(X, y, sample_weight)

    def apply(self, X: Any) -> np.ndarray:
        """The id of the node that each row reaches. Missing values can stop it above a leaf."""
        return self._fitted.nodes["id"][self._descend(X).positions]

    def required_variables(self, X: Any) -> np.ndarray:
        """An (n, p) mask of the variables that each row's descent reads, surrogates included.

        A variable that is asked for and found missing counts as read.
        """
        consulted = self._descend(X).consulted
        mask = np.zeros((len(consulted), self.n_features_in_), bool)
        mask[:, self.used_columns_] = consulted
        return mask

    def select_cp(self, rule: str = "1se") -> float:
        """The ``CP`` with the least ``xerror`` ("min"), or of the smallest tree near it ("1se")."""
        return choose_cp(self._fitted.cptable, check_choice("rule", rule, ("min", "1se")))

    def prune(self, cp: float | str) -> Self:
        """A new tree without the splits of complexity at most ``cp``: a number, "min" or "1se"."""
        limit = self.select_cp(cp) if isinstance(cp, str) else check_number("cp", cp, -np.inf)
        return self._with(self._fitted.prune(limit))

    def collapse(self, nodes: Iterable[int]) -> Self:
        """A new tree in which these nodes are leaves.

        As after R's ``snip.rpart``, ``cptable_`` still describes the tree as it was.
        """
        ids, wanted = self._fitted.nodes["id"], list(nodes)
        if unknown := sorted(set(wanted) - set(ids.tolist()), key=str):
            raise ValueError(f"The tree has no node {listed(unknown)}; it has {listed(ids)}.")
        return self._with(self._fitted.collapse(np.isin(ids, wanted)))

    def rules(self, *, surrogates: bool = True, leaves_only: bool = True) -> pd.DataFrame:
        """Each leaf's ``node``, ``rule``, ``n`` and ``yval``.

        A rule has one condition per variable on the path, and ``X.query(rule)`` gives exactly the
        training rows that ``apply`` sends there. Where some of those lacked a variable, the rule
        spells out the surrogates that sent them; ``surrogates=False`` leaves that out, and is
        then exact for the rows that have every variable on the path.
        """
        tree = self._fitted
        writer, paths = RuleWriter(tree, self.schema_, surrogates), tree.paths()
        shown = np.flatnonzero((tree.nodes["right"] == 0) | (not leaves_only))
        nodes, rules = tree.nodes[shown], [writer.write(paths[at]) for at in shown]
        return pd.DataFrame(
            {"node": nodes["id"], "rule": rules, "n": nodes["n"], "yval": nodes["mean"]}
        )

    def branch_labels(self) -> dict[int, str]:
        """For each node but the root, the one condition that leads to it from its parent."""
        writer = RuleWriter(self._fitted, self.schema_, surrogates=False)
        return {node: writer.write(path[-1:]) for node, path in self._paths().items() if path}

    def path_columns(self) -> dict[int, np.ndarray]:
        """For each node, the positions of the columns of the primary splits above it."""
        columns, firsts = self._fitted.splits["column"], self._fitted.nodes["first_split"]
        return {
            node: pd.unique(columns[firsts[[at for at, _ in path]]])
            for node, path in self._paths().items()
        }

    def format_cptable(self) -> str:
        """The text of R's ``printcp``."""
        return _text.format_cptable(self._fitted, self.schema_)

    def __str__(self) -> str:
        fitted = hasattr(self, "structure_")
        return _text.format_tree(self.structure_, self.schema_) if fitted else repr(self)

    @property
    def frame_(self) -> pd.DataFrame:
        """One row per node, in preorder: ``node`` and the columns of rpart's frame."""
        return _tables.frame_table(self._fitted, self.schema_)

    @property
    def splits_(self) -> pd.DataFrame:
        """Each node's primary split, competitors and surrogates, with rpart's columns."""
        return _tables.splits_table(self._fitted, self.schema_)

    @property
    def csplit_(self) -> np.ndarray:
        """The side of each level (1 left, 3 right, 2 neither), in row ``index - 1`` of a split."""
        return _tables.csplit_table(self._fitted, self.schema_)

    @property
    def cptable_(self) -> pd.DataFrame:
        """One row per subtree. ``xerror`` and ``xstd`` are absent if ``xval`` is 0."""
        names = ("CP", "nsplit", "rel_error", "xerror", "xstd")
        columns = dict(zip(names, self._fitted.cptable.T, strict=False))
        return pd.DataFrame(columns | {"nsplit": columns["nsplit"].astype(np.int64)})

    @property
    def variable_importance_(self) -> pd.Series:
        """The deviance that each variable explains, in descending order."""
        return _tables.importance_table(self._fitted, self.schema_)

    @property
    def training_nodes_(self) -> np.ndarray:
        return self._fitted.row_nodes.copy()

    @property
    def used_columns_(self) -> np.ndarray:
        return self._fitted.columns

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "structure_")

    @property
    def _fitted(self) -> TreeStructure:
        check_is_fitted(self)
        return self.structure_

    def _descend(self, X: Any) -> Descent:
        return self._fitted.descend(self._read_new(X, self.used_columns_))

    def _paths(self) -> dict[int, list[tuple[int, int]]]:
        return dict(zip(self._fitted.nodes["id"].tolist(), self._fitted.paths(), strict=True))

    def _with(self, structure: TreeStructure) -> Self:
        tree = copy.copy(self)
        tree.structure_ = structure
        return tree
