"""Hamiltonian Monte Carlo on the weights, given their precisions.

Weights are a list with one array (chains, units, sources) per layer, and precisions a list of
(chains, sources). The last source is the bias. The masses depend on the inputs and the precisions
and never on the weights, which would change the stationary distribution.
"""

from collections.abc import Sequence

import numpy as np
import torch

from dvcstat.bayes._gradient import BatchedNetwork, Likelihood

Layers = list[np.ndarray]

# With more inputs per case than this, trajectories are cheaper in the span of the cases.
_WIDE = 1.5
# Half the logistic curve's bound of 1/4, which few cases of a fitted model are near.
_OUTPUT_CURVATURE = 0.125


def curvature_per_case(precisions: Layers, widths: Sequence[int]) -> np.ndarray:
    """Neal's estimate of one case's curvature in a unit's summed input, as (layers, chains)."""
    curvature = np.full((len(widths), len(precisions[0])), _OUTPUT_CURVATURE)
    for index in range(len(widths) - 1, 0, -1):
        curvature[index - 1] = curvature[index] * widths[index] / precisions[index][:, 0]
    return curvature


class CaseSpan:
    """Coordinates for the part of the first layer that the training cases can see.

    The likelihood reads a unit's ``p`` weights only through ``n`` sums, which are ``design' u``
    with ``u`` standard normal under the prior. The rest of the weights keeps its prior.
    """

    def __init__(self, inputs: torch.Tensor, precisions: np.ndarray) -> None:
        self._inputs = inputs
        self._scale = torch.from_numpy(precisions**-0.5)[:, None, :]
        scaled = (inputs * scale.T for scale in self._scale)
        covariance = torch.stack([part.T @ part for part in scaled])
        # Repeated cases make the covariance singular. The ridge is below float32 rounding.
        covariance.diagonal(dim1=1, dim2=2).mul_(1 + 1e-10)
        self.design = torch.linalg.cholesky(covariance).mT

    def project(self, weights: torch.Tensor) -> torch.Tensor:
        sums = weights @ self._inputs
        return torch.linalg.solve_triangular(self.design, sums, upper=True, left=False)

    def draw_weights(self, position: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        """Draw weights from their prior, given that they project to ``position``."""
        noise = rng.standard_normal((*position.shape[:2], len(self._inputs)), dtype=np.float32)
        weights = torch.from_numpy(noise) * self._scale
        gap = position - self.project(weights)
        dual = torch.linalg.solve_triangular(self.design.mT, gap, upper=False, left=False)
        return weights.addcmul_(dual @ self._inputs.T, self._scale**2)


class Dynamics:
    """Leapfrog trajectories for one data set.

    Upper layers have Neal's diagonal masses. The first layer has his rule as a full matrix,
    ``curvature * X'X + diag(precisions)``, so correlated inputs do not shrink the step.
    ``velocity`` is kept in units of one step.
    """

    def __init__(
        self, inputs: np.ndarray, likelihood: Likelihood, widths: Sequence[int], n_chains: int
    ) -> None:
        n_cases, n_inputs = inputs.shape
        self.likelihood, self.widths, self.n_cases = likelihood, widths, n_cases
        self.inputs = torch.from_numpy(np.vstack([inputs.T, np.ones(n_cases)]).copy(order="C"))
        self.mean_squares = self.inputs.square().mean(1).numpy()
        self.wide = n_inputs > _WIDE * n_cases
        self.network = BatchedNetwork(
            n_chains, n_cases if self.wide else n_inputs + 1, widths, n_cases
        )
        if not self.wide:
            self.network.set_design(self.inputs.float())
            self._gram = self.inputs @ self.inputs.T
        self.velocity, self._precision, self._mass, self._kick = (
            self.network.new_buffer() for _ in range(4)
        )

    def transition(
        self,
        weights: Layers,
        precisions: Layers,
        curvature: np.ndarray,
        step: np.ndarray,
        n_steps: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Update ``weights`` in place, and return each chain's probability of acceptance."""
        span = CaseSpan(self.inputs, precisions[0]) if self.wide else None
        first = span.project(torch.from_numpy(weights[0])).numpy() if span else weights[0]
        position = [first, *weights[1:]]
        self.network.weights.load(position)
        self.set_masses(precisions, curvature, step, span)
        self.draw_velocity(rng)
        with np.errstate(invalid="ignore", over="ignore"):
            change = np.nan_to_num(self.leapfrog(n_steps), nan=np.inf)
        acceptance = np.exp(-np.maximum(change, 0))
        accepted = rng.random(len(step)) < acceptance
        for old, new in zip(position, self.network.weights.arrays, strict=True):
            old[accepted] = new[accepted]
        if span:
            weights[0] = span.draw_weights(torch.from_numpy(first), rng).numpy()
        return acceptance

    def set_masses(
        self, precisions: Layers, curvature: np.ndarray, step: np.ndarray, span: CaseSpan | None
    ) -> None:
        first = np.ones((len(step), self.n_cases)) if span else precisions[0]
        self._precision.load([layer[:, None, :] for layer in [first, *precisions[1:]]])
        if span:
            self.network.set_design(span.design.float().contiguous())
        gram = span.design @ span.design.mT if span else self._gram
        mass = gram * torch.from_numpy(curvature[0])[:, None, None]
        # The factor above 1 bounds the condition number, for the inverse in float32.
        mass.diagonal(dim1=1, dim2=2).mul_(1 + 1e-4).add_(torch.from_numpy(first))
        self._root = torch.linalg.cholesky(mass).float() / torch.tensor(step).float()[:, None, None]
        self._inverse = torch.cholesky_inverse(self._root)

        mean_squares = self.mean_squares
        for index in range(1, len(self.widths)):
            unit = np.minimum(1, (mean_squares / precisions[index - 1]).sum(1))
            mean_squares = np.ones_like(precisions[index])
            mean_squares[:, :-1] = unit[:, None]
            diagonal = self.n_cases * mean_squares * curvature[index, :, None] + precisions[index]
            self._mass.arrays[index][...] = (diagonal / step[:, None] ** 2)[:, None, :]
            self._kick.arrays[index][...] = 1 / self._mass.arrays[index]

    def draw_velocity(self, rng: np.random.Generator) -> None:
        self.velocity.load(
            [rng.standard_normal(array.shape, dtype=np.float32) for array in self.velocity.arrays]
        )
        self.velocity.upper.mul_(self._kick.upper.sqrt())
        first = self.velocity.layers[0]
        first.copy_(torch.linalg.solve_triangular(self._root, first, upper=False, left=False))

    def leapfrog(self, n_steps: int) -> np.ndarray:
        """Advance the network's weights and ``velocity``, and return the change in energy."""
        network, velocity = self.network, self.velocity
        position, gradient = network.weights.flat, network.gradient
        network.forward()
        before = self._energy()
        for index in range(n_steps + 1):
            share = -1.0 if 0 < index < n_steps else -0.5
            network.backward(self.likelihood)
            gradient.flat.addcmul_(self._precision.flat, position)
            velocity.layers[0].baddbmm_(gradient.layers[0], self._inverse, alpha=share)
            velocity.upper.addcmul_(gradient.upper, self._kick.upper, value=share)
            if index < n_steps:
                position.add_(velocity.flat)
                network.forward()
        return self._energy() - before

    def _energy(self) -> np.ndarray:
        kinetic = [(self.velocity.layers[0] @ self._root).square_().numpy()]
        kinetic += [
            mass * velocity**2
            for mass, velocity in zip(self._mass.arrays[1:], self.velocity.arrays[1:], strict=True)
        ]
        prior = [
            precision * weights**2
            for precision, weights in zip(
                self._precision.arrays, self.network.weights.arrays, strict=True
            )
        ]
        squares = sum(part.sum((1, 2), dtype=np.float64) for part in kinetic + prior)
        return squares / 2 - self.likelihood.log_likelihood(self.network.values[-1])

    def first_sums(self, first: np.ndarray) -> np.ndarray:
        """Return the summed inputs (chains, units, cases) under the first layer's weights."""
        return (torch.from_numpy(first) @ self.inputs).float().numpy()

    def log_likelihood(self, sums: np.ndarray, upper: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Run the network from the first layer's ``sums``, with new ``upper`` weights if given."""
        for array, layer in zip(self.network.weights.arrays[1:], upper, strict=False):
            array[...] = layer
        self.network.set_sums(sums)
        return self.likelihood.log_likelihood(self.network.forward_from_sums())
