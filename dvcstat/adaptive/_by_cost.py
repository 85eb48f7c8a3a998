"""Choose variables by what they cost and what errors cost, given any fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._costs import read_costs
from dvcstat._input import Table, check_choice, check_number, listed, read_table, read_vector
from dvcstat._progress import progress
from dvcstat._report import Report
from dvcstat._scaling import fit_scaling
from dvcstat._threads import single_threaded
from dvcstat.adaptive._imitation import build_imitator, marginal_strength
from dvcstat.adaptive._subsets import MAX_TRIALS, Search, expected_errors
from dvcstat.chain._problem import read_blocks

_MIN_CASES, _MAX_CASES = 20, 10_000
_MAX_COLUMNS = 1000
_AUTO_EXHAUSTIVE, _MAX_EXHAUSTIVE = 10, 16


@dataclass(frozen=True, eq=False, repr=False)
class CostSelection:
    """What ``select_by_cost`` found. Error costs and rates are per case, as the model expects them.

    Attributes
    ----------
    frontier : DataFrame
        A row for each subset that beats every cheaper one: ``n_variables``, ``cost``, ``error``,
        ``error_cost``, ``total_cost``, ``selected``, and the names of its ``variables``, and of
        its ``blocks`` if blocks were given.
    support : bool array of shape (p,)
        The subset of least total cost.
    model_error_cost : float
        The error cost of the model itself, which no subset can beat.
    """

    frontier: pd.DataFrame
    support: np.ndarray
    model_error_cost: float

    @property
    def best(self) -> pd.Series:
        """The frontier's row of least total cost."""
        return self.frontier[self.frontier["selected"]].iloc[0]

    @property
    def variables(self) -> list[str]:
        """The names of the best subset's variables."""
        return list(self.best["variables"])

    def summary(self) -> Report:
        """A text report: the best subset, and the frontier."""
        best, units = self.best, self.frontier.columns[-1]
        shown = self.frontier.iloc[:, :6].assign(
            **{units: [listed(names, 3) for names in self.frontier[units]]}
        )
        lines = [
            f"Best subset of {units}: {listed(best[units], 20) or 'none'}",
            f"Expected cost per case: {best.total_cost:.4g} ({best.cost:.4g} to measure, "
            f"{best.error_cost:.4g} for errors)",
            f"The model itself expects errors to cost {self.model_error_cost:.4g}",
            "",
            shown.to_string(index=False, float_format="{:.4g}".format, max_rows=30),
        ]
        return Report("\n".join(lines))

    def __repr__(self) -> str:
        return self.summary()


def select_by_cost(
    model: Any,
    X: Any,
    costs: Any,
    error_cost: Any,
    *,
    blocks: Any = None,
    search: str = "auto",
    learner: Any = None,
    verbose: bool | str = "auto",
) -> CostSelection:
    """Find the variables or blocks that minimise expected error cost plus measurement cost.

    The model's probabilities stand in for the labels. For each subset a smaller model is fitted
    to them, and its decisions on left-out cases are charged what the full model expects them to
    cost. So the answer is only as good as the model's calibration.

    Parameters
    ----------
    model : fitted classifier with ``predict_proba``, or its probabilities of shape (n, K)
    X : array, sparse matrix or data frame, shape (n, p)
        Unlabelled cases like those to come; at least 20, and the more the better. Beyond
        10,000 a sample is used, and beyond 1,000 columns the most promising.
    costs : number, sequence, dict or Series
        The cost of measuring each variable, or each of ``blocks``, in one case.
    error_cost : number, or array or data frame of shape (K, K)
        The cost of any error, or of each decision (columns) for each true class (rows). An array
        follows the order of ``model.classes_``; a data frame is matched by class name.
    blocks : list of lists, or dict from block name to list, optional
        Select whole blocks. Columns in none are not used.
    search : "auto", "exhaustive" or "stepwise"
        "auto" tries every subset of up to 10 variables or blocks; "exhaustive" goes up to 16.
    learner : scikit-learn regressor with several outputs, optional
        The smaller model. By default it is a ridge regression of the log probabilities, with
        the bends and pairwise products that the data support.
    verbose : "auto" or bool
        Whether to show a progress bar.

    References
    ----------
    Neal and Zhang, talk at the NIPS 2003 workshop on feature extraction.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"biopsy": rng.normal(size=500), "age": rng.normal(size=500)})
    >>> X["blood"] = X["biopsy"] + rng.normal(0, 0.4, 500)
    >>> model = LogisticRegression().fit(X, X["biopsy"] + rng.normal(0, 0.2, 500) > 0)
    >>> costs = {"biopsy": 20, "blood": 1, "age": 1}
    >>> select_by_cost(model, X, costs, error_cost=100).variables
    ['blood']
    >>> select_by_cost(model, X, costs, error_cost=1000).best["variables"][0]
    'biopsy'
    """
    check_choice("search", search, ("auto", "exhaustive", "stepwise"))
    table = read_table(X)
    if len(table) < _MIN_CASES:
        raise ValueError(f"select_by_cost needs at least {_MIN_CASES} cases; X has {len(table)}.")
    names, given = table.schema.names, read_blocks(blocks, table.schema, np.arange(0))
    pricing = read_costs(costs, table.schema, given)
    probabilities, classes = _read_probabilities(model, X)
    penalties = _read_error_cost(error_cost, classes)

    # Shuffled, because a learner's folds are runs of rows.
    rows = np.random.default_rng(0).permutation(len(table))[:_MAX_CASES]
    probabilities = np.ascontiguousarray(probabilities[rows].T)
    groups = np.arange(len(names))[:, None] if given is None else list(given.values())
    prices = np.array([pricing.of(columns) for columns in groups])
    with single_threaded():
        inputs, owners = _read_inputs(table.take(rows), groups, prices, probabilities)
        usable, units = np.unique(owners, return_inverse=True)
        if search == "exhaustive" and len(usable) > _MAX_EXHAUSTIVE:
            raise ValueError(
                f"search='exhaustive' takes at most {_MAX_EXHAUSTIVE} variables or blocks; got "
                f"{len(usable)}. Use search='stepwise'."
            )
        whole = search == "exhaustive" or (search == "auto" and len(usable) <= _AUTO_EXHAUSTIVE)
        imitator = build_imitator(inputs, units, probabilities, learner)
        with progress(2 ** len(usable) if whole else MAX_TRIALS, "Trying subsets", verbose) as step:
            found = Search(imitator, prices[usable], penalties, step)
            (found.exhaust if whole else found.explore)()

    subsets = found.frontier()
    cost, errors_cost, error = np.array([found.tried[subset] for subset in subsets]).T
    chosen = [usable[sorted(subset)] for subset in subsets]
    columns = [np.sort([j for unit in units for j in groups[unit]]).astype(int) for units in chosen]
    best = int(np.argmin(cost + errors_cost))
    frontier = pd.DataFrame(
        {
            "n_variables": [len(subset) for subset in columns],
            "cost": cost,
            "error": error,
            "error_cost": errors_cost,
            "total_cost": cost + errors_cost,
            "selected": np.arange(len(subsets)) == best,
            "variables": [names[subset].tolist() for subset in columns],
        }
    )
    if given is not None:
        frontier["blocks"] = [np.array(list(given))[units].tolist() for units in chosen]
    support = np.isin(np.arange(len(names)), columns[best])
    return CostSelection(
        frontier, support, expected_errors(probabilities, probabilities, penalties)[0]
    )


def _read_probabilities(model: Any, X: Any) -> tuple[np.ndarray, list[str]]:
    """The probabilities (n, K), and the names of their classes."""
    given = model.predict_proba(X) if hasattr(model, "predict_proba") else model
    if np.ndim(given) != 2:
        raise TypeError(
            "model must be a fitted classifier with predict_proba, or its probabilities with a "
            f"column for each class; got {type(model).__name__}."
        )
    frame = pd.DataFrame(given)
    read_vector("model", frame.iloc[:, 0] if isinstance(given, pd.DataFrame) else frame.index, X)
    values = frame.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    # Probabilities saved to a file are often rounded.
    valid = (values >= 0).all(axis=1) & (np.abs(values.sum(axis=1) - 1) <= 0.02)
    if values.shape[1] < 2 or not valid.all():
        raise ValueError(
            "The probabilities need a column for each of two or more classes, and must sum to 1; "
            f"row {valid.argmin() + 1} (counting from 1) has {listed(values[valid.argmin()])}."
        )
    classes = frame.columns if given is model else getattr(model, "classes_", frame.columns)
    return values / values.sum(axis=1, keepdims=True), [str(label) for label in classes]


def _read_error_cost(error_cost: Any, classes: list[str]) -> np.ndarray:
    if isinstance(error_cost, pd.DataFrame):
        named = error_cost.rename(index=str, columns=str)
        if all(sorted(axis) == sorted(classes) for axis in named.axes):
            error_cost = named.loc[classes, classes]
        elif not all(isinstance(axis, pd.RangeIndex) for axis in error_cost.axes):
            raise ValueError(
                f"error_cost has the rows {listed(named.index)} and the columns "
                f"{listed(named.columns)}, but the classes are {listed(classes)}."
            )
    given = np.asarray(error_cost, dtype=object)
    if given.ndim == 0:
        return check_number("error_cost", given.item()) * (1 - np.eye(len(classes)))
    if given.shape != (len(classes),) * 2:
        raise ValueError(
            f"error_cost must be a number, or a {len(classes)} x {len(classes)} matrix of true "
            f"classes by decisions; got shape {given.shape}."
        )
    return np.reshape([check_number("error_cost", cost) for cost in given.flat], given.shape)


def _read_inputs(
    table: Table, groups: Any, prices: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Standardised inputs (d, n) from the most promising columns, and the group of each."""
    columns, n_levels = np.concatenate(groups), table.schema.n_levels
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])

    def encode(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = table.dense(columns[places])
        scaling = fit_scaling(values, n_levels[columns[places]])
        varying = np.isfinite(scaling.scale)
        return scaling.apply(values).T[varying], places[scaling.source[varying]]

    kept = np.arange(len(columns))
    if len(kept) > _MAX_COLUMNS:
        strength = np.zeros(len(kept))
        for part in np.array_split(kept, len(kept) // _MAX_COLUMNS + 1):
            inputs, places = encode(part)
            np.maximum.at(strength, places, marginal_strength(inputs, probabilities))
        value = strength / np.maximum(prices[owners], 1e-6 * (prices.max() or 1.0))
        ranks = np.argsort(np.argsort([-strength, -value], kind="stable")).min(axis=0)
        kept = np.sort(np.argsort(ranks, kind="stable")[:_MAX_COLUMNS])
    inputs, places = encode(kept)
    return inputs, owners[places]
