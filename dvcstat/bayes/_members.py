"""The members of a recipe: a reduction of the variables, and a Bayesian model of what is left."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input import Labels, Table
from dvcstat._scaling import Scaling, fit_scaling
from dvcstat.bayes._components import Components, Projection, network_components, tree_components
from dvcstat.bayes._diffusion import DiffusionTreeClassifier
from dvcstat.bayes._mlp import BayesianMLPClassifier
from dvcstat.bayes._stand_ins import Trial, make_trial
from dvcstat.bayes._tree_sampler import TreePrior
from dvcstat.bayes._units import Conversion, Units, choose_units
from dvcstat.screening import screen
from dvcstat.screening._screen import best_first, describe_columns

# Screening for the small network is loose and unadjusted, since ARD can ignore an input but cannot
# recover one. The tree takes only discoveries.
_P_VALUE, _FALSE_DISCOVERY_RATE = 0.05, 0.2
_MIN_SCREENED, _MAX_SCREENED, _MAX_SCREENED_CELLS = 20, 1000, 400_000
_MIN_FOR_TREE = 5
# A variable stands beside the components if it passes Bonferroni's test, since a network overrates
# one that was chosen by luck, and if the leading components carry less than this share of it.
_N_BESIDE_COMPONENTS, _N_LEADING, _MAX_CARRIED = 40, 10, 0.5
_LARGE_ARD_SHAPE = 8.0  # a signal is spread over many components, so their prior is less sparse
_MIN_NONZERO = 4
_KERNEL_ROWS, _NEIGHBOUR_ROWS = 500, 2000


@saveable
@dataclass(frozen=True, eq=False)
class Extras:
    """What stands beside the components: ``selected`` columns, and a count of ``rare`` ones."""

    selected: np.ndarray
    rare: np.ndarray
    scaling: Scaling

    def apply(self, table: Table) -> np.ndarray:
        return self.scaling.apply(_extra_values(table, self.selected, self.rare))


@saveable
@dataclass(frozen=True, eq=False)
class Member:
    """A fitted model, the training ``columns`` that it reads, and the way from those to it."""

    columns: np.ndarray
    model: Any
    components: Projection | Components | None = None  # a saved model may have no conversion
    extras: Extras | None = None

    def predict_proba(self, table: Table) -> np.ndarray:
        """Predict from a table of exactly the member's ``columns``."""
        parts = [part.apply(table) for part in (self.components, self.extras) if part]
        return self.model.predict_proba(np.hstack(parts) if parts else table)


@dataclass(frozen=True, eq=False)
class Training:
    """Some training rows. Members fitted to them share one screening and one choice of units."""

    table: Table
    labels: Labels
    subjects: np.ndarray | None
    unlabelled: Table | None
    n_relevant: int | None
    seed: int
    n_jobs: Any

    def take(self, rows: np.ndarray) -> "Training":
        """Start afresh on some rows, whose classes are the present codes."""
        labels = Labels(np.arange(len(self.labels.classes)), self.labels.codes).take(rows)
        subjects = None if self.subjects is None else self.subjects[rows]
        return replace(self, table=self.table.take(rows), labels=labels, subjects=subjects)

    @cached_property
    def tests(self) -> pd.DataFrame:
        return screen(
            self.table,
            self.labels,
            alpha=_FALSE_DISCOVERY_RATE,
            min_nonzero=_MIN_NONZERO,
            random_state=self.seed,
            n_jobs=self.n_jobs,
            verbose=False,
        )

    @cached_property
    def screened(self) -> np.ndarray:
        """The columns that screening keeps, best first."""
        frame = self.tests
        ranked = best_first(frame)
        if self.is_varying.any():
            ranked = ranked[self.is_varying[ranked]]
        most = np.clip(_MAX_SCREENED_CELLS // len(self.table), 100, _MAX_SCREENED)
        least = np.clip((frame["n_tests"] > 0).sum(), 1, _MIN_SCREENED)
        return ranked[: np.clip((frame["p_value"] <= _P_VALUE).sum(), least, most)]

    @cached_property
    def is_varying(self) -> np.ndarray:
        return describe_columns(self.table, self.n_jobs)[2] > 1

    @cached_property
    def varying(self) -> np.ndarray:
        """The columns that are not constant. If all are, one stands in, to no effect."""
        return np.flatnonzero(self.is_varying) if self.is_varying.any() else self.screened

    @cached_property
    def units(self) -> Units:
        return choose_units(self.table.select(self.varying), self._trial(_KERNEL_ROWS))

    @cached_property
    def converted(self) -> tuple[Conversion, Any]:
        """The varying columns in the chosen units, with the unlabelled rows last."""
        table = self.table.stack(self.unlabelled) if self.unlabelled else self.table
        table = table.select(self.varying)
        conversion = self.units.fit_conversion(table)
        return conversion, conversion.apply(table)

    def units_of(self, name: str) -> Units:
        """The small network reads no other columns than its own, so it has no row lengths."""
        return replace(self.units, by_row=False) if name == "small" else self.units

    def _trial(self, max_rows: int) -> Trial:
        return make_trial(self.labels.codes, self.subjects, max_rows, self.seed)

    def fit(self, name: str, sampling: dict[str, Any], *, diagnose: bool) -> Member:
        """Fit the member "small", "large" or "tree", with these options for its sampler."""
        options = sampling | {"random_state": self.seed, "n_jobs": self.n_jobs}
        fit = {"small": self._fit_small, "large": self._fit_large, "tree": self._fit_tree}[name]
        return fit(options, diagnose)

    def _fit_small(self, options: dict[str, Any], diagnose: bool) -> Member:
        def network(columns: np.ndarray, diagnose: bool) -> BayesianMLPClassifier:
            table, model = self.table.select(columns), BayesianMLPClassifier(**options)
            return model._fit(table, self.labels, self.units.fit_scaling(table), diagnose=diagnose)

        columns = np.sort(self.screened)
        if self.n_relevant is not None and self.n_relevant < len(columns):
            relevance = network(columns, False).relevance_["relevance"].to_numpy()
            columns = np.sort(columns[np.argsort(-relevance)[: self.n_relevant]])
        return Member(columns, network(columns, diagnose))

    def _fit_large(self, options: dict[str, Any], diagnose: bool) -> Member:
        table, (conversion, matrix) = self.table.select(self.varying), self.converted
        components = network_components(matrix, self._trial(_KERNEL_ROWS))
        scores = components.apply(matrix[: len(table)])
        p_values = self.tests["p_value"][self.tests["n_tests"] > 0]
        count = min((p_values * len(p_values) <= _P_VALUE).sum(), _N_BESIDE_COMPONENTS)
        candidates = np.searchsorted(self.varying, self.screened[:count])
        selected = candidates[_carried_share(table.dense(candidates), scores) < _MAX_CARRIED]
        n_nonzero = describe_columns(table, self.n_jobs)[1]
        # A column is rare for a case when 1 to 3 *other* cases have it. Counting the case itself
        # would give training cases and new ones different distributions.
        rare_for_new = np.flatnonzero(n_nonzero < _MIN_NONZERO)
        rare_for_own = np.flatnonzero((n_nonzero > 1) & (n_nonzero <= _MIN_NONZERO))
        values = _extra_values(table, selected, rare_for_own)
        scaling = fit_scaling(values, np.append(table.schema.n_levels[selected], 0))
        model = BayesianMLPClassifier(ard_shape=_LARGE_ARD_SHAPE, scale=False, **options)
        model._fit(np.hstack([scores, scaling.apply(values)]), self.labels, diagnose=diagnose)
        projection = Projection(conversion, np.arange(matrix.shape[1]), components)
        return Member(self.varying, model, projection, Extras(selected, rare_for_new, scaling))

    def _fit_tree(self, options: dict[str, Any], diagnose: bool) -> Member:
        """The tree never sees the classes, so its components are of columns that bear on them."""
        columns = self.screened[: max(self.tests["selected"].sum(), _MIN_FOR_TREE)]
        conversion, matrix = self.converted
        sources = self.varying[
            conversion.encoding.sources(self.table.schema.n_levels[self.varying])
        ]
        outputs = np.flatnonzero(np.isin(sources, columns))
        chosen = matrix[:, outputs]
        components = tree_components(chosen, self._trial(_NEIGHBOUR_ROWS))
        scores, others = np.split(components.apply(chosen), [len(self.table)])
        unlabelled = others if self.unlabelled else None
        model = DiffusionTreeClassifier(scale=False, **options)
        # These components are few and chosen, so their variances are left free.
        model._fit(scores, self.labels, unlabelled, None, TreePrior(), diagnose=diagnose)
        return Member(self.varying, model, Projection(conversion, outputs, components))


def _carried_share(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the share of each column's variance that the leading components explain."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    centred /= np.abs(centred).max(axis=0)
    basis = np.linalg.qr(scores[:, :_N_LEADING] - scores[:, :_N_LEADING].mean(axis=0))[0]
    return np.square(basis.T @ centred).sum(axis=0) / np.square(centred).sum(axis=0)


def _extra_values(table: Table, selected: np.ndarray, rare: np.ndarray) -> np.ndarray:
    entries = sparse.coo_array(table.values[:, rare].astype(np.float64))
    counts = np.bincount(entries.row[~np.isnan(entries.data)], minlength=len(table))
    return np.column_stack([table.dense(selected), np.log1p(counts)])
