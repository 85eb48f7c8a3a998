"""Principal components for a recipe's members, and the choice of how many to keep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dvcstat._codec import saveable
from dvcstat._input import Table
from dvcstat.bayes._stand_ins import Trial, near_best
from dvcstat.bayes._units import Conversion
from dvcstat.screening import PowerPCA

_COUNTS = (256, 128, 64, 45, 32, 23, 16, 11, 8, 6, 5, 4, 3, 2)
_MAX_FOR_TREE = 45
_MAX_AXIS_VALUES = 5_000_000  # components times columns, which a model must store


@saveable
@dataclass(frozen=True, eq=False)
class Components:
    """Principal components, in a ``unit`` that gives them a mean variance of 1."""

    pca: PowerPCA
    unit: float

    def apply(self, values: Any) -> np.ndarray:
        return np.asarray(self.pca.transform(values)) / self.unit


@saveable
@dataclass(frozen=True, eq=False)
class Projection:
    """A table's ``conversion``, and the ``components`` of some ``outputs`` of that."""

    conversion: Conversion
    outputs: np.ndarray
    components: Components

    def apply(self, table: Table) -> np.ndarray:
        return self.components.apply(self.conversion.apply(table)[:, self.outputs])


def network_components(matrix: Any, trial: Trial) -> Components:
    """Keep every component unless fewer are clearly better, since a network bears noise well."""
    most = int(np.clip(_MAX_AXIS_VALUES // matrix.shape[1], _MAX_FOR_TREE, _COUNTS[0]))
    return _choose(matrix, most, (False,), trial.rows, trial.kernel_losses, 2)


def tree_components(matrix: Any, trial: Trial) -> Components:
    """Keep the most that cost the stand-in little; standardise them if only that achieves it."""
    # With nearly as many components as cases, the tree finds all cases equally far apart.
    most = int(np.clip(matrix.shape[0] // 3, 2, _MAX_FOR_TREE))
    return _choose(matrix, most, (False, True), trial.rows, trial.neighbour_losses, 1)


def _choose(
    matrix: Any,
    most: int,
    whitening: tuple[bool, ...],
    rows: np.ndarray,
    stand_in: Callable[[np.ndarray], np.ndarray],
    n_errors: float,
) -> Components:
    pca = PowerPCA(most, power=False, scale=False).fit(matrix)
    scores = pca.transform(matrix[rows])
    deviations = np.where(pca.explained_variance_ > 0, np.sqrt(pca.explained_variance_), 1)
    counts = dict.fromkeys(min(count, pca.n_components_) for count in _COUNTS)
    candidates = [(count, whiten) for count in counts for whiten in whitening]

    def losses(count: int, whiten: bool) -> np.ndarray:
        points = (scores / deviations if whiten else scores)[:, :count]
        return stand_in(points @ points.T)

    count, whiten = candidates[near_best(np.array([losses(*c) for c in candidates]), n_errors)[0]]
    if count < pca.n_components_:
        pca.set_params(n_components=count).fit(matrix)
    unit = 1.0 if whiten else float(np.sqrt(np.mean(deviations[:count] ** 2)))
    return Components(pca.set_params(whiten=whiten), unit)
