"""The network's Markov chain: HMC, Gibbs updates, redrawn relevances, and the warm-up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from dvcstat.bayes._gradient import Likelihood
from dvcstat.bayes._hmc import Dynamics
from dvcstat.bayes._network_prior import (
    NetworkPrior,
    NetworkState,
    initial_state,
    update_precisions,
)

_TARGET_ACCEPTANCE = 0.8
_N_STEPS = 32
_REDRAW_TRIES = 6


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
    rng: np.random.Generator,
) -> Iterator[Sweep]:
    """Yield sweeps without end. The first ``n_warmup`` tune the sampler, and are not draws."""
    dynamics = Dynamics(inputs, likelihood, widths, prior, n_chains)
    state = initial_state(inputs.shape[1], widths, n_chains, rng)
    step = np.full(n_chains, 0.2)
    for index in count():
        # The occasional short step frees a chain from a region where the usual one fails.
        jittered = step * rng.beta(3, 1, n_chains)
        acceptance = dynamics.transition(state, jittered, _N_STEPS, rng)
        update_precisions(state, prior, rng)
        log_likelihood = redraw_relevances(state, dynamics, rng)
        if not np.isfinite(log_likelihood).all():
            raise FloatingPointError("The network's log likelihood is not finite.")
        if index < n_warmup:
            gain = 1 / (1 + 20 * index / n_warmup)
            step = np.minimum(1, step * np.exp(gain * (acceptance - _TARGET_ACCEPTANCE)))
        yield Sweep(state, log_likelihood, acceptance, step)


def redraw_relevances(
    state: NetworkState, dynamics: Dynamics, rng: np.random.Generator
) -> np.ndarray:
    """Propose widths from their prior for a few inputs at a time, scaling their weights along.

    This is how an ignored input gets its chance. Returns the log likelihood afterwards.
    """
    weights, precisions = state.weights[0], state.precisions[0]
    n_chains, n_inputs = len(weights), precisions.shape[1] - 1
    inputs, half_shape = dynamics.inputs.numpy(), dynamics.prior.ard_shape / 2
    sums = dynamics.first_sums(weights)
    current = dynamics.log_likelihood(sums, state.weights[1:])
    for _ in range(_REDRAW_TRIES if np.isfinite(half_shape) else 0):
        size = 1 + int(n_inputs / 12 * rng.random())
        block = rng.choice(n_inputs, size, replace=False)
        drawn = rng.gamma(half_shape, state.top[:, None] / half_shape, (n_chains, size))
        change = weights[:, :, block] * (np.sqrt(precisions[:, block] / drawn) - 1)[:, None, :]
        moved = sums + change.astype(np.float32) @ inputs[block].astype(np.float32)
        proposed = dynamics.log_likelihood(moved)
        for chain in np.flatnonzero(current - proposed < rng.standard_exponential(n_chains)):
            weights[chain][:, block] += change[chain]
            precisions[chain, block] = drawn[chain]
            sums[chain], current[chain] = moved[chain], proposed[chain]
    return current
