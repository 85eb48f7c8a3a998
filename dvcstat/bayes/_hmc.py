"""Hamiltonian Monte Carlo on the weights and their prior widths together.

With the widths held, as in Neal's sampler, they could change only by Gibbs updates, which move a
width by about ``1 / sqrt(2 * its number of weights)`` each. Here a trajectory moves standard normal
weights and log widths, so only the data limit the widths. The masses depend on the inputs and the
widths' anchors, and never on what moves, which would change the stationary distribution.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from dvcstat.bayes._gradient import BatchedNetwork, Likelihood
from dvcstat.bayes._network_prior import NetworkPrior, NetworkState
from dvcstat.bayes._span import CaseSpan
from dvcstat.bayes._widths import Widths, advance_widths, anchor_widths, source_widths

# With more inputs per case than this, trajectories are cheaper in the span of the cases.
_WIDE = 1.5
_N_LEADING = 24
# These shape only the masses. The logistic curve's curvature is at most 1/4, but few cases of a
# fitted model are near that. The other two limit a case's curvature in a log width.
_OUTPUT_CURVATURE = 0.05
_SATURATION, _OUTPUT_LIMIT = 0.03, 0.3


class Dynamics:
    """Leapfrog trajectories for one data set. Velocities are kept in units of one step.

    ``sizes`` are the numbers of units in the hidden layers and the output.
    """

    def __init__(
        self,
        inputs: np.ndarray,
        likelihood: Likelihood,
        sizes: Sequence[int],
        prior: NetworkPrior,
        n_chains: int,
    ) -> None:
        n_cases, n_inputs = inputs.shape
        self.likelihood, self.sizes, self.prior, self.n_cases = likelihood, sizes, prior, n_cases
        self.inputs = torch.from_numpy(np.vstack([inputs.T, np.ones(n_cases)]).copy(order="C"))
        self._mean_squares = self.inputs.square().mean(1).numpy()
        self.wide = n_inputs > _WIDE * n_cases
        self._n_leading = min(_N_LEADING, n_cases // 3) if prior.ard_shape < math.inf else 0
        n_sources = 1 + (self._n_leading + n_cases if self.wide else n_inputs)
        self.network = BatchedNetwork(n_chains, n_sources, sizes, n_cases)
        if not self.wide:
            self.network.set_design(self.inputs.float())
            self._gram = self.inputs @ self.inputs.T
        self.standard, self.velocity, self._width, self._mass, self._kick = (
            self.network.new_buffer() for _ in range(5)
        )

    def transition(
        self, state: NetworkState, step: np.ndarray, n_steps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Update ``state`` in place, and return each chain's probability of acceptance."""
        full, standard, span = self.launch(state, step, rng)
        starts = [layer.position.copy() for layer in self.widths]
        with np.errstate(invalid="ignore", over="ignore"):
            change = np.nan_to_num(self.leapfrog(n_steps), nan=np.inf, neginf=np.inf)
        acceptance = np.exp(-np.maximum(change, 0))
        accepted = rng.random(len(step)) < acceptance

        for index, moved in enumerate(self.standard.arrays):
            standard[index][accepted] = moved[accepted]
            self.widths[index].position[~accepted] = starts[index][~accepted]
        if span:
            standard[0] = span.expand(standard[0], rng)
        for index, layer in enumerate(full):
            width = source_widths(layer.position)
            state.weights[index] = standard[index] * width[:, None, :]
            state.precisions[index] = width**-2
        state.top = np.exp(-2 * full[0].position[:, -1])
        return acceptance

    def _anchor_widths(self, state: NetworkState, rng: np.random.Generator) -> list[Widths]:
        prior = self.prior
        return [
            anchor_widths(
                precisions,
                precisions[:, 0] if index else state.top,
                (math.inf if index else prior.ard_shape, prior.shapes[index]),
                prior.means[index],
                rng,
            )
            for index, precisions in enumerate(state.precisions)
        ]

    def launch(
        self, state: NetworkState, step: np.ndarray, rng: np.random.Generator
    ) -> tuple[list[Widths], list[np.ndarray], CaseSpan | None]:
        """Set up a trajectory from ``state``. Return its widths, standard weights and span."""
        full = self._anchor_widths(state, rng)
        standard = [
            weights * np.sqrt(precisions)[:, None, :]
            for weights, precisions in zip(state.weights, state.precisions, strict=True)
        ]
        span = CaseSpan(self.inputs, full[0], self._n_leading) if self.wide else None
        if span:
            standard[0] = span.reduce(standard[0], rng)
        self.widths = [span.widths if span else full[0], *full[1:]]
        self.standard.load(standard)
        self._width.load([source_widths(layer.position)[:, None, :] for layer in self.widths])
        self._set_masses([source_widths(layer.anchor) ** 2 for layer in full], span, step)
        self._draw_velocity(rng)
        return full, standard, span

    def _set_masses(
        self, variances: list[np.ndarray], span: CaseSpan | None, step: np.ndarray
    ) -> None:
        """Use Neal's estimates of curvature, at the anchors' prior ``variances`` of the weights."""
        # First a case's curvature in each unit's summed input, then each source's mean square.
        curvatures = [np.full(len(step), _OUTPUT_CURVATURE)]
        for variance, size in zip(variances[:0:-1], self.sizes[:0:-1], strict=True):
            curvatures.insert(0, curvatures[0] * size * variance[:, 0])
        of_sources = [self._set_first_mass(curvatures[0], span, step)]
        mean_squares = self._mean_squares
        for index in range(1, len(self.sizes)):
            unit = np.minimum(1, (mean_squares * variances[index - 1]).sum(1))
            mean_squares = np.ones_like(variances[index])
            mean_squares[:, :-1] = unit[:, None]
            of_sources.append(
                self.n_cases * mean_squares * curvatures[index][:, None] * variances[index]
            )
            self._mass.arrays[index][...] = ((1 + of_sources[-1]) / step[:, None] ** 2)[:, None, :]
            self._kick.arrays[index][...] = 1 / self._mass.arrays[index]
        for index, (layer, size) in enumerate(zip(self.widths, self.sizes, strict=True)):
            saturation = _SATURATION * size * curvatures[index]
            limit = np.maximum(saturation, _OUTPUT_LIMIT)
            layer.launch(size * of_sources[index], self.n_cases * limit, step)

    def _set_first_mass(
        self, curvature: np.ndarray, span: CaseSpan | None, step: np.ndarray
    ) -> np.ndarray:
        """Use a full matrix, lest correlated inputs shrink the step. Return the data's diagonal."""
        if span:
            self.network.set_design(span.design.float())
        gram = span.design @ span.design.mT if span else self._gram
        scale = torch.from_numpy(source_widths(self.widths[0].anchor) * curvature[:, None] ** 0.5)
        mass = (gram * scale[:, None, :]).mul_(scale[:, :, None])
        diagonal = mass.diagonal(dim1=1, dim2=2)
        of_sources = diagonal.numpy().copy()
        # The factor above 1 bounds the condition number, for the inverse in float32.
        diagonal.mul_(1 + 1e-4).add_(1)
        self._root = torch.linalg.cholesky(mass).float() / torch.tensor(step).float()[:, None, None]
        # The inverse is symmetric, and its transpose is in the row order that multiplies faster.
        self._inverse = torch.cholesky_inverse(self._root).mT
        return of_sources

    def _draw_velocity(self, rng: np.random.Generator) -> None:
        self.velocity.load(
            [rng.standard_normal(array.shape, dtype=np.float32) for array in self.velocity.arrays]
        )
        self.velocity.upper.mul_(self._kick.upper.sqrt())
        for layer in self.widths:
            layer.draw_velocity(rng)
        first = self.velocity.layers[0]
        first.copy_(torch.linalg.solve_triangular(self._root, first, upper=False, left=False))

    def leapfrog(self, n_steps: int) -> np.ndarray:
        """Advance ``standard``, ``widths`` and their velocities. Return the change in energy."""
        network, velocity, gradient = self.network, self.velocity, self.network.gradient
        buffers = zip(gradient.layers, self.standard.layers, self._width.layers, strict=True)
        layers = [
            (*(part.numpy() for part in parts), w.position, w.velocity, w.anchor, w.mass, w.terms)
            for parts, w in zip(buffers, self.widths, strict=True)
        ]
        self._forward()
        before = self._energy()
        for index in range(n_steps + 1):
            share, goes_on = 1.0 if 0 < index < n_steps else 0.5, index < n_steps
            network.backward(self.likelihood)
            for arrays in layers:
                advance_widths(*arrays, share, float(goes_on))  # type: ignore[call-arg]
            velocity.layers[0].baddbmm_(gradient.layers[0], self._inverse, alpha=-share)
            velocity.upper.addcmul_(gradient.upper, self._kick.upper, value=-share)
            if goes_on:
                self.standard.flat.add_(velocity.flat)
                self._forward()
        return self._energy() - before

    def _forward(self) -> None:
        torch.mul(self.standard.flat, self._width.flat, out=self.network.weights.flat)
        self.network.forward()

    def _energy(self) -> np.ndarray:
        kinetic = [(self.velocity.layers[0] @ self._root).square_().numpy()]
        kinetic += [
            mass * velocity**2
            for mass, velocity in zip(self._mass.arrays[1:], self.velocity.arrays[1:], strict=True)
        ]
        prior = [np.square(array) for array in self.standard.arrays]
        squares = sum(part.sum((1, 2), dtype=np.float64) for part in kinetic + prior)
        widths = sum(layer.energy() for layer in self.widths)
        return squares / 2 + widths - self.likelihood.log_likelihood(self.network.values[-1])

    def first_sums(self, first: np.ndarray) -> np.ndarray:
        """Return the summed inputs (chains, units, cases) under the first layer's weights."""
        return (torch.from_numpy(first) @ self.inputs).float().numpy()

    def log_likelihood(self, sums: np.ndarray, upper: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Run the network from the first layer's ``sums``, with new ``upper`` weights if given."""
        for array, layer in zip(self.network.weights.arrays[1:], upper, strict=False):
            array[...] = layer
        self.network.set_sums(sums)
        return self.likelihood.log_likelihood(self.network.forward_from_sums())
