"""Neal and Zhang's challenge entries as one classifier."""

import math
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import saveable
from dvcstat._folds import Split, make_splits
from dvcstat._input import (
    Labels,
    Table,
    check_choice,
    check_count,
    draw_seed,
    read_groups,
    read_matching,
)
from dvcstat._progress import progress
from dvcstat._report import Report
from dvcstat._threads import single_threaded, thread_map
from dvcstat.bayes._diagnostics import as_text, verdict, warn_of_disagreement
from dvcstat.bayes._diffusion import MAX_CASES
from dvcstat.bayes._inputs import BayesianClassifier, tilt
from dvcstat.bayes._members import Member, Training
from dvcstat.bayes._stand_ins import near_best

_LEAST_PROBABILITY = 1e-3  # in the held-out log loss; the tree can give exactly 0


@saveable
class NealZhangClassifier(BayesianClassifier):
    """Reduce the variables by simple means, then fit Bayesian models to what is left.

    This follows the entries that won the NIPS 2003 feature selection challenge. Their thresholds
    were set by hand for each data set; the fixed rules here are this package's own.

    Parameters
    ----------
    recipe : "combo", "small" or "large", default "combo"
        "small" is ``screen`` followed by a ``BayesianMLPClassifier``. "large" gives the network
        ``PowerPCA`` components, strong variables that those miss and a count of rare ones. "combo"
        cross-validates those two and a ``DiffusionTreeClassifier`` on components of screened
        variables. It averages as many of the three as it can within a standard error of the least
        held-out log loss. Each recipe chooses its own transform, scale and number of components.
    class_weight : None, "balanced" or dict
        Tilts the predictions and the held-out loss. "balanced" minimises balanced error.
    n_relevant : int, optional
        Refit the small network on this many of its most relevant variables.
    cv : int, splitter or list of splits, default 5
        For "combo". Each fold has its own screening, units and components, and shorter chains.
    n_chains, n_draws, n_warmup : int, default 4, 1000 and 250
        For each final model.
    random_state, n_jobs, verbose
        The result does not depend on ``n_jobs``.

    Attributes
    ----------
    members_ : DataFrame
        A row per candidate: ``member``, ``n_inputs``, ``cv_log_loss``, ``cv_error``, its
        ``weight`` in the prediction and the ``units`` of its variables. The losses are for "combo"
        only. They chose the weights, so the best of them is optimistic.
    variables_ : DataFrame
        A row per column: ``variable``, whether it was ``screened`` in, its ``relevance`` in the
        small network, and whether it is ``selected``, that is, read by prediction.
    diagnostics_ : DataFrame
        Each final model's diagnostics, after its ``member``.
    models_ : dict
        From the name of each member in use to its fitted classifier.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(size=(60, 300)), np.repeat([0, 1], 30)
    >>> X[:, 7] += 3 * y
    >>> model = NealZhangClassifier("small", n_relevant=1, random_state=0).fit(X, y)
    >>> model.get_support(indices=True).tolist()
    [7]
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        recipe: str = "combo",
        *,
        class_weight: Any = None,
        n_relevant: int | None = None,
        cv: Any = 5,
        n_chains: int = 4,
        n_draws: int = 1000,
        n_warmup: int = 250,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: Any = "auto",
    ) -> None:
        self.recipe = recipe
        self.class_weight = class_weight
        self.n_relevant = n_relevant
        self.cv = cv
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.n_warmup = n_warmup
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @single_threaded(load_torch=True)
    def fit(self, X: Any, y: Any, X_unlabelled: Any = None, groups: Any = None) -> Self:
        """Fit to predictors (n, p) and class labels (n,).

        ``X_unlabelled`` joins the components and the tree. Rows that share a value of ``groups``
        stay in one fold.
        """
        table, labels = self._read_training(X, y)
        subjects, weights = read_groups(groups, X), self._class_weights(labels)
        recipe = check_choice("recipe", self.recipe, ("combo", "small", "large"))
        sampling = {
            "n_chains": check_count("n_chains", self.n_chains),
            "n_draws": check_count("n_draws", self.n_draws, 8),
            "n_warmup": check_count("n_warmup", self.n_warmup),
            "verbose": self.verbose,
        }
        training = self._training(table, labels, subjects, X_unlabelled)
        members = pd.DataFrame(
            {"member": [recipe], "cv_log_loss": math.nan, "cv_error": math.nan, "weight": 1.0}
        )
        if recipe == "combo":
            splits = make_splits(
                self.cv, labels.codes, subjects, np.random.default_rng(training.seed)
            )
            members = _compare_members(training, splits, sampling, weights)
        names = members["member"][members["weight"] > 0]
        fitted = {name: training.fit(name, sampling, diagnose=True) for name in names}

        sizes = {name: member.model.n_features_in_ for name, member in fitted.items()}
        members.insert(1, "n_inputs", members["member"].map(sizes).fillna(0).astype(int))
        members["units"] = [str(training.units_of(name)) for name in members["member"]]
        diagnostics = {name: member.model.diagnostics_ for name, member in fitted.items()}
        self.diagnostics_ = pd.concat(diagnostics, names=["member"]).reset_index(0)
        self.diagnostics_.index = pd.RangeIndex(len(self.diagnostics_))
        self.variables_ = _variable_table(training, fitted)
        self.members_, self.fitted_, self.class_weight_ = members, fitted, weights
        self.schema_, self.classes_ = table.schema, labels.classes
        warn_of_disagreement(self.diagnostics_)
        return self

    @property
    def models_(self) -> dict[str, Any]:
        return {name: member.model for name, member in self.fitted_.items()}

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return the columns that prediction reads, as a mask or as positions.

        Principal components read every column that is not constant.
        """
        check_is_fitted(self)
        mask = self.variables_["selected"].to_numpy(copy=True)
        return np.flatnonzero(mask) if indices else mask

    def summary(self) -> Report:
        """Report the members, their weights, and whether their chains agree."""
        check_is_fitted(self)
        counts = self.variables_[["screened", "selected"]].sum()
        heading = (
            f"Screening kept {counts['screened']:,} of {self.n_features_in_:,} variables, and "
            f"prediction reads {counts['selected']:,}."
        )
        return Report(
            "\n\n".join(
                [
                    heading,
                    as_text(self.members_),
                    verdict(self.diagnostics_),
                    as_text(self.diagnostics_),
                ]
            )
        )

    def _training(
        self, table: Table, labels: Labels, subjects: np.ndarray | None, X_unlabelled: Any
    ) -> Training:
        unlabelled = None
        if X_unlabelled is not None:
            unlabelled = read_matching(X_unlabelled, table.schema, owner=type(self).__name__)
        n_relevant = None if self.n_relevant is None else check_count("n_relevant", self.n_relevant)
        seed = draw_seed(self.random_state)
        return Training(table, labels, subjects, unlabelled, n_relevant, seed, self.n_jobs)

    def _needed_columns(self) -> np.ndarray:
        check_is_fitted(self)
        return np.unique(np.concatenate([member.columns for member in self.fitted_.values()]))

    def _posterior_proba(self, table: Table) -> np.ndarray:
        support = self._needed_columns()
        parts = [
            member.predict_proba(table.select(np.searchsorted(support, member.columns)))
            for member in self.fitted_.values()
        ]
        return np.mean(parts, axis=0)


def _compare_members(
    training: Training, splits: list[Split], sampling: dict[str, Any], class_weights: np.ndarray
) -> pd.DataFrame:
    """Cross-validate the members, and weight equally the largest subset that is near the best."""
    n_cases = len(training.table) + len(training.unlabelled or ())
    names = ["small", "large", "tree"] if n_cases <= MAX_CASES else ["small", "large"]
    short = {
        "n_chains": min(2, sampling["n_chains"]),
        "n_draws": max(8, sampling["n_draws"] // 10),
        "n_warmup": max(1, sampling["n_warmup"] // 3),
        "verbose": False,
    }

    def held_out(split: Split) -> np.ndarray:
        fold = training.take(split[0])
        test, classes = training.table.take(split[1]), fold.labels.classes
        proba = np.zeros((len(names), len(test), len(class_weights)))
        proba[:, :, classes] = 1
        for index, name in enumerate(names if len(classes) > 1 else ()):
            member = fold.fit(name, short, diagnose=False)
            proba[index][:, classes] = member.predict_proba(test.select(member.columns))
        return proba

    with progress(len(splits), "Comparing models", sampling["verbose"]) as advance:
        proba = np.concatenate(thread_map(held_out, splits, training.n_jobs, advance), axis=1)
    truth = training.labels.codes[np.concatenate([test for _, test in splits])]

    shares = class_weights[truth] / class_weights[truth].sum()

    def losses(subset: tuple[int, ...]) -> np.ndarray:
        """Each case's log loss and error."""
        mean = tilt(proba[list(subset)].mean(axis=0), class_weights)
        right = mean[np.arange(len(truth)), truth].clip(_LEAST_PROBABILITY)
        return np.array([-np.log(right), mean.argmax(axis=1) != truth])

    indices = range(len(names))
    subsets = [subset for size in indices for subset in combinations(indices, size + 1)]
    by_case = np.array([losses(subset)[0] for subset in subsets])
    # Held-out losses are a noisy guide, so a member is dropped only on evidence.
    close = near_best(by_case, 1, shares)
    best = subsets[max(close, key=lambda k: (len(subsets[k]), -by_case[k] @ shares))]
    log_loss, error = np.transpose([losses((index,)) @ shares for index in indices])
    weight = np.isin(indices, best) / len(best)
    return pd.DataFrame(
        {"member": names, "cv_log_loss": log_loss, "cv_error": error, "weight": weight}
    )


def _variable_table(training: Training, fitted: dict[str, Member]) -> pd.DataFrame:
    positions = np.arange(training.table.shape[1])
    relevance = np.full(len(positions), np.nan)
    if small := fitted.get("small"):
        relevance[small.columns] = small.model.relevance_["relevance"]
    read = np.concatenate([member.columns for member in fitted.values()])
    return pd.DataFrame(
        {
            "variable": training.table.schema.names,
            "screened": np.isin(positions, training.screened) & training.is_varying,
            "relevance": relevance,
            "selected": np.isin(positions, read) & training.is_varying,
        }
    )
