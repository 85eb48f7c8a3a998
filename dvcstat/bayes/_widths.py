"""A layer's prior widths as coordinates of a trajectory.

A weight is a standard normal ``z`` times its source's width. The log width of a source is its own
term plus the layer's; the bias, which is the last source, has only its own. A layer's coordinates
are (chains, sources + 1), with the layer's term last.

Masses must not depend on coordinates that move. They are computed from *anchors* instead: auxiliary
normal draws around the current log widths, whose density tethers the widths during the trajectory.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

# Standard deviations of the anchors. Looser ones let widths travel further, with worse masses.
_OWN_TETHER, _LAYER_TETHER = 0.7, 0.35


@dataclass
class Widths:
    """Each coordinate ``x`` has the prior ``exp(-2 x) ~ G(shape, mean)``; a shape of 0 holds it."""

    position: np.ndarray
    anchor: np.ndarray
    shape: np.ndarray
    mean: float  # of the layer's term; a source's own has mean 1

    def launch(self, curvature: np.ndarray, limit: np.ndarray, step: np.ndarray) -> None:
        """Set the masses, given the likelihood's curvature (chains, sources) in each own term.

        Units saturate, so however wide the weights the curvature has a ``limit`` (chains,).
        """
        curvature = np.column_stack([curvature, curvature[:, :-1].sum(axis=1)])
        bounded = curvature / (1 + curvature / limit[:, None])
        stiffness = _tether(self.shape) ** -2
        rate = self.shape.copy()
        rate[-1] /= self.mean
        self.terms = np.array([self.shape, rate, stiffness])
        self.mass = (bounded + 2 * self.shape + stiffness) / step[:, None] ** 2

    def draw_velocity(self, rng: np.random.Generator) -> None:
        self.velocity = rng.standard_normal(self.mass.shape) * (self.shape > 0) / np.sqrt(self.mass)

    def energy(self) -> np.ndarray:
        shape, rate, stiffness = self.terms
        prior = 2 * shape * self.position + rate * np.exp(-2 * self.position)
        tether = stiffness * (self.position - self.anchor) ** 2
        return (prior + tether + self.mass * self.velocity**2).sum(axis=1) / 2


def anchor_widths(
    precisions: np.ndarray,
    top: np.ndarray,
    shapes: tuple[float, float],
    mean: float,
    rng: np.random.Generator,
) -> Widths:
    """Draw anchors. ``shapes`` are of the sources' terms and of the layer's; inf holds one."""
    position = -0.5 * np.log(np.column_stack([precisions, top]))
    position[:, :-2] -= position[:, -1:]
    shape = np.zeros(position.shape[1])
    shape[:-2], shape[-1] = (value if value < math.inf else 0 for value in shapes)
    jitter = rng.standard_normal(position.shape) * _tether(shape) * (shape > 0)
    return Widths(position, position + jitter, shape, mean)


def source_widths(coordinates: np.ndarray) -> np.ndarray:
    """Return the width of each source (chains, sources)."""
    logs = coordinates[:, :-1].copy()
    logs[:, :-1] += coordinates[:, -1:]
    return np.exp(logs)


def _tether(shape: np.ndarray) -> np.ndarray:
    tether = np.full(len(shape), _OWN_TETHER)
    tether[-1] = _LAYER_TETHER
    return tether


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def advance_widths(
    gradient: np.ndarray,
    standard: np.ndarray,
    width: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    anchor: np.ndarray,
    mass: np.ndarray,
    terms: np.ndarray,
    kick: float,
    drift: float,
) -> None:
    """Take one layer's widths through a leapfrog step.

    ``gradient`` comes as the likelihood's in the weights, and leaves as the whole potential's in
    their ``standard`` values. ``width`` is updated. All three are (chains, units, sources).
    """
    n_chains, n_units, n_sources = gradient.shape
    force, row = np.empty(n_sources + 1, np.float32), np.empty(n_sources, np.float32)
    for chain in range(n_chains):
        force[:] = 0
        for unit in range(n_units):
            for i in range(n_sources):
                slope = gradient[chain, unit, i] * width[chain, unit, i]
                force[i] += slope * standard[chain, unit, i]
                gradient[chain, unit, i] = slope + standard[chain, unit, i]
        for i in range(n_sources - 1):
            force[n_sources] += force[i]
        for i in range(n_sources + 1):
            if terms[0, i] > 0:
                x = position[chain, i]
                prior = terms[0, i] - terms[1, i] * math.exp(-2 * x)
                total = force[i] + prior + terms[2, i] * (x - anchor[chain, i])
                velocity[chain, i] -= kick * total / mass[chain, i]
                position[chain, i] += drift * velocity[chain, i]
        common = math.exp(position[chain, n_sources])
        for i in range(n_sources - 1):
            row[i] = common * math.exp(position[chain, i]) if position[chain, i] else common
        row[n_sources - 1] = width[chain, 0, n_sources - 1]
        for unit in range(n_units):
            for i in range(n_sources):
                width[chain, unit, i] = row[i]
