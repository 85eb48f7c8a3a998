"""The members of a recipe: a reduction of the variables, and a Bayesian model of what is left."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dvcstat._codec import saveable
from dvcstat._input import Labels, Table
from dvcstat._scaling import Scaling, fit_scaling
from dvcstat.bayes._diffusion import DiffusionTreeClassifier
from dvcstat.bayes._mlp import BayesianMLPClassifier
from dvcstat.screening import PowerPCA, screen
from dvcstat.screening._screen import best_first, describe_columns

# Screening is loose and unadjusted, since ARD can ignore an input but cannot recover one. Only the
# variables that stand beside the components must be discoveries.
_P_VALUE, _FALSE_DISCOVERY_RATE = 0.05, 0.2
_MIN_SCREENED, _MAX_SCREENED, _MAX_SCREENED_CELLS = 20, 1000, 400_000
_N_COMPONENTS, _MIN_COMPONENTS = 50, 3
_N_BESIDE_COMPONENTS = 60
_MIN_NONZERO = 4


@saveable
@dataclass(frozen=True, eq=False)
class Components:
    """Principal components, in a ``unit`` that gives them a mean variance of 1."""

    pca: PowerPCA
    unit: float

    def apply(self, table: Table) -> np.ndarray:
        return np.asarray(self.pca.transform(table)) / self.unit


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
    components: Components | None = None
    extras: Extras | None = None

    def predict_proba(self, table: Table) -> np.ndarray:
        """Predict from a table of exactly the member's ``columns``."""
        parts = [part.apply(table) for part in (self.components, self.extras) if part]
        return self.model.predict_proba(np.hstack(parts) if parts else table)


@dataclass(frozen=True, eq=False)
class Training:
    """Some training rows. The members fitted to them share one screening and one PCA."""

    table: Table
    labels: Labels
    unlabelled: Table | None
    n_relevant: int | None
    seed: int
    n_jobs: Any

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
    def components(self) -> Components:
        """Principal components, without the flat tail of the spectrum, which is noise."""
        table = self.table.select(self.varying)
        unlabelled = self.unlabelled and self.unlabelled.select(self.varying)
        # Scaling each column, or giving each its own power, would lift the noise into the lead.
        pca = PowerPCA(_N_COMPONENTS, power=False, scale=False, min_nonzero=2)
        variances = pca.fit(table, X_unlabelled=unlabelled).explained_variance_
        if len(variances) == _N_COMPONENTS:
            count = max(int((variances > 2 * variances[-1]).sum()), _MIN_COMPONENTS)
            pca.set_params(n_components=count).fit(table, X_unlabelled=unlabelled)
        return Components(pca, float(np.sqrt(pca.explained_variance_.mean())) or 1.0)

    def fit(self, name: str, sampling: dict[str, Any], *, diagnose: bool) -> Member:
        """Fit the member "small", "large" or "tree", with these options for its sampler."""
        options = sampling | {"random_state": self.seed, "n_jobs": self.n_jobs}
        fit = {"small": self._fit_small, "large": self._fit_large, "tree": self._fit_tree}[name]
        return fit(options, diagnose)

    def _fit_small(self, options: dict[str, Any], diagnose: bool) -> Member:
        def network(columns: np.ndarray, diagnose: bool) -> BayesianMLPClassifier:
            model = BayesianMLPClassifier(**options)
            return model._fit(self.table.select(columns), self.labels, diagnose=diagnose)

        columns = np.sort(self.screened)
        if self.n_relevant is not None and self.n_relevant < len(columns):
            relevance = network(columns, False).relevance_["relevance"].to_numpy()
            columns = np.sort(columns[np.argsort(-relevance)[: self.n_relevant]])
        return Member(columns, network(columns, diagnose))

    def _fit_large(self, options: dict[str, Any], diagnose: bool) -> Member:
        table = self.table.select(self.varying)
        count = min(self.tests["selected"].sum(), _N_BESIDE_COMPONENTS)
        selected = np.searchsorted(self.varying, best_first(self.tests)[:count])
        n_nonzero = describe_columns(table, self.n_jobs)[1]
        # A column is rare for a case when 1 to 3 *other* cases have it. Counting the case itself
        # would give training cases and new ones different distributions.
        rare_for_new = np.flatnonzero(n_nonzero < _MIN_NONZERO)
        rare_for_own = np.flatnonzero((n_nonzero > 1) & (n_nonzero <= _MIN_NONZERO))
        values = _extra_values(table, selected, rare_for_own)
        scaling = fit_scaling(values, np.append(table.schema.n_levels[selected], 0))
        inputs = np.hstack([self.components.apply(table), scaling.apply(values)])
        model = BayesianMLPClassifier(scale=False, **options)
        model._fit(inputs, self.labels, diagnose=diagnose)
        return Member(self.varying, model, self.components, Extras(selected, rare_for_new, scaling))

    def _fit_tree(self, options: dict[str, Any], diagnose: bool) -> Member:
        inputs, unlabelled = (
            table and self.components.apply(table.select(self.varying))
            for table in (self.table, self.unlabelled)
        )
        model = DiffusionTreeClassifier(scale=False, **options)
        model._fit(inputs, self.labels, unlabelled, None, diagnose=diagnose)
        return Member(self.varying, model, self.components)


def _extra_values(table: Table, selected: np.ndarray, rare: np.ndarray) -> np.ndarray:
    entries = sparse.coo_array(table.values[:, rare].astype(np.float64))
    counts = np.bincount(entries.row[~np.isnan(entries.data)], minlength=len(table))
    return np.column_stack([table.dense(selected), np.log1p(counts)])
