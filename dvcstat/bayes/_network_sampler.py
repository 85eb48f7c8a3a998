"""The network's Markov chain: HMC, Gibbs updates, rescaling moves, and the warm-up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from dvcstat.bayes._gradient import Likelihood
from dvcstat.bayes._hmc import Dynamics, curvature_per_case
from dvcstat.bayes._network_prior import (
    NetworkPrior,
    NetworkState,
    initial_state,
    update_precisions,
)
from dvcstat.bayes._rescaling import rescale_inputs, rescale_layers

_TARGET_ACCEPTANCE = 0.8


@dataclass(frozen=True)
class Sweep:
    """What one sweep leaves. Its arrays are valid until the next sweep."""

    state: NetworkState
    log_likelihood: np.ndarray
    acceptance: np.ndarray
    step: np.ndarray


def run_chains(
    inputs: np.ndarray,
    likelihood: Likelihood,
    widths: Sequence[int],
    prior: NetworkPrior,
    *,
    n_chains: int,
    n_warmup: int,
    n_steps: int,
    rng: np.random.Generator,
) -> Iterator[Sweep]:
    """Yield sweeps without end. The first ``n_warmup`` tune the sampler, and are not draws."""
    dynamics = Dynamics(inputs, likelihood, widths, n_chains)
    state = initial_state(inputs.shape[1], widths, n_chains, rng)
    step = np.full(n_chains, 0.1)
    for index in count():
        curvature = curvature_per_case(state.precisions, widths)
        jittered = step * rng.uniform(0.6, 1.2, n_chains)
        acceptance = dynamics.transition(
            state.weights, state.precisions, curvature, jittered, n_steps, rng
        )
        # Weights that have not yet met the data would shrink, and their precisions keep them there.
        if index >= n_warmup // 10:
            update_precisions(state, prior, rng)
            rescale_layers(state, prior, dynamics, rng)
            if np.isfinite(prior.ard_shape):
                rescale_inputs(state, prior, dynamics, rng)
        log_likelihood = dynamics.log_likelihood(
            dynamics.first_sums(state.weights[0]), state.weights[1:]
        )
        if not np.isfinite(log_likelihood).all():
            raise FloatingPointError("The network's log likelihood is not finite.")
        if index < n_warmup:
            gain = 1 / (1 + 20 * index / n_warmup)
            step = np.minimum(1, step * np.exp(gain * (acceptance - _TARGET_ACCEPTANCE)))
        yield Sweep(state, log_likelihood, acceptance, step)
