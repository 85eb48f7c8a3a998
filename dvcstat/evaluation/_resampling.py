"""Refit any estimator on parts of the rows, on one machine or a cluster, through joblib."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn import clone, config_context
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from dvcstat._base import Classifier, Estimator
from dvcstat._input import Labels, Table, check_count, listed, read_groups, read_labels, read_table
from dvcstat._input._predictors import as_matrix_or_frame
from dvcstat._progress import progress
from dvcstat._threads import single_threaded
from dvcstat.chain import DVCClassifier

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Study:
    """The data of a resampling run.

    Attributes
    ----------
    table : Table or None
        The predictors for our own estimators, read once so that every part has all levels.
    plain : array, sparse matrix, data frame or None
        The predictors for other estimators, which may take what our door would refuse.
    """

    table: Table | None
    plain: Any
    labels: Labels
    groups: np.ndarray | None

    @property
    def subjects(self) -> np.ndarray:
        return np.arange(len(self.labels)) if self.groups is None else self.groups

    @property
    def subject_codes(self) -> np.ndarray:
        """The class of each subject's first row, by which subjects are stratified."""
        return self.labels.codes[np.unique(self.subjects, return_index=True)[1]]

    def rows_of(self, subjects: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.subjects, subjects))

    def predictors(self, estimator: Any, rows: np.ndarray) -> Any:
        if self.table is not None and isinstance(estimator, Estimator):
            return self.table.take(rows)
        framed = hasattr(self.plain, "columns")
        return _safe_indexing(self.plain, rows) if framed else self.plain[rows]

    def classes(self, rows: np.ndarray) -> np.ndarray:
        return self.labels.classes[self.labels.codes[rows]]

    def check_training(self, parts: Sequence[np.ndarray]) -> None:
        """Refuse, before any fit, a part of the rows that holds one class only."""
        for rows in parts:
            if len(seen := np.unique(self.labels.codes[rows])) < 2:
                raise ValueError(
                    f"Class {listed(np.delete(self.labels.classes, seen))} has too few subjects "
                    "to resample: one training set holds no such case, and so only one class."
                )

    def fit(self, estimator: Any, rows: np.ndarray, seed: int) -> Any:
        """Fit a quiet, seeded copy on some rows, passing groups to whatever in it takes them."""
        model = _prepared(estimator, seed)
        X = self.predictors(model, rows)
        y = self.labels.take(rows) if isinstance(model, Classifier) else self.classes(rows)
        # A chain can leave out the nested folds, which serve only its own error estimate.
        fit = model._fit_final if type(model) is DVCClassifier else model.fit
        if self.groups is not None and has_fit_parameter(model, "groups"):
            fit(X, y, groups=self.groups[rows])
        elif self.groups is not None and _routes_groups(model):
            with config_context(enable_metadata_routing=True):
                fit(X, y, groups=self.groups[rows])
        else:
            fit(X, y)
        return model


def read_study(estimators: Sequence[Any], X: Any, y: Any, groups: Any) -> Study:
    for estimator in estimators:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise TypeError(
                f"Expected a scikit-learn estimator such as DVCClassifier(); got {estimator!r:.80}."
            )
        parts = (estimator, *estimator.get_params().values())
        if any(isinstance(part, FrozenEstimator) for part in parts):
            raise ValueError(
                "A FrozenEstimator is never refitted, so it would be judged on rows that it may "
                "have been trained on. Pass the estimator itself."
            )
    ours = [isinstance(estimator, Estimator) for estimator in estimators]
    table = read_table(X) if any(ours) else None
    plain = None if all(ours) else _plain(X)
    return Study(table, plain, read_labels(y, X), read_groups(groups, X))


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: Any,
    description: str,
    verbose: Any,
) -> list[Result]:
    """``function(*task)`` for each task, in order, on joblib's active backend."""
    if n_jobs is not None and (n_jobs := check_count("n_jobs", n_jobs, -1024)) == 0:
        raise ValueError("n_jobs must be positive, or -1 for every core; got 0.")
    # Dask's backend moves large arguments to one worker, and cannot recover them if it dies.
    # Bound to the function they travel with each task, which any other worker can rerun.
    calls = (delayed(partial(_on_one_thread, function, task))() for task in tasks)
    results = []
    with progress(len(tasks), description, verbose) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        for result in Parallel(n_jobs, return_as="generator")(calls):
            results.append(result)
            advance(1)
    return results


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return rng.integers(2**31 - 1, size=count).tolist()


def _on_one_thread(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    # BLAS rounds differently on different numbers of threads, which vary with the backend.
    with single_threaded():
        return function(*task)


def _plain(X: Any) -> Any:
    if isinstance(X, Table):
        framed = X.schema.levels or (X.schema.named and not X.is_sparse)
        X = X.to_frame() if framed else X.values
    if sparse.issparse(X):
        return X.tocsr()
    return X if hasattr(X, "columns") else as_matrix_or_frame(X)


def _prepared(estimator: Any, seed: int) -> Any:
    model, changes = clone(estimator), {}
    for name, value in model.get_params().items():
        option = name.rpartition("__")[2]
        if option == "random_state" and value is None:
            changes[name] = seed
        elif option == "verbose" and value == "auto":
            changes[name] = False
    return model.set_params(**changes) if changes else model


def _routes_groups(model: Any) -> bool:
    try:
        return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:
        # AdaBoost and a few other wrappers have no routing.
        return False
