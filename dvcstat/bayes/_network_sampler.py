"""The network's Markov chain: HMC, Gibbs updates, Metropolis moves of widths, and the warm-up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch

from dvcstat.bayes._gradient import Likelihood
from dvcstat.bayes._hmc import Dynamics
from dvcstat.bayes._network_prior import (
    NetworkPrior,
    NetworkState,
    initial_state,
    update_precisions,
)

_TARGET_ACCEPTANCE = 0.88
_N_STEPS = 32
_REDRAW_TRIES = 6
_STRETCH_TRIES, _STRETCH_STEP = 6, 0.6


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
        redraw_relevances(state, dynamics, rng)
        log_likelihood = stretch_outputs(state, dynamics, rng)
        if not np.isfinite(log_likelihood).all():
            raise FloatingPointError("The network's log likelihood is not finite.")
        if index < n_warmup:
            gain = 1 / (1 + 20 * index / n_warmup)
            step = np.minimum(1, step * np.exp(gain * (acceptance - _TARGET_ACCEPTANCE)))
        yield Sweep(state, log_likelihood, acceptance, step)


def redraw_relevances(state: NetworkState, dynamics: Dynamics, rng: np.random.Generator) -> None:
    """Propose widths from their prior for a few inputs at a time, scaling their weights along.

    This is how an ignored input gets its chance.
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


def stretch_outputs(
    state: NetworkState, dynamics: Dynamics, rng: np.random.Generator
) -> np.ndarray:
    """Scale the last layer's weights with their width, and return the log likelihood afterwards.

    Where the classes barely overlap, the data hardly limit that width, and HMC is slow to roam it.
    """
    weights, precisions = state.weights[-1], state.precisions[-1]
    is_first = len(state.weights) == 1
    shape, mean = dynamics.prior.shapes[-1], dynamics.prior.means[-1]
    rate = shape / 2 * (state.top if is_first else precisions[:, 0]) / mean
    current = dynamics.log_likelihood(dynamics.first_sums(state.weights[0]), state.weights[1:])
    bias = weights[:, :, -1:]
    sums = dynamics.network.values[-1].numpy() - bias

    def log_prior(log_factor: np.ndarray) -> np.ndarray:
        return -shape * log_factor - rate * np.exp(-2 * log_factor)

    log_factor = np.zeros(len(weights))
    for _ in range(_STRETCH_TRIES):
        moved = log_factor + rng.normal(0, _STRETCH_STEP, len(weights))
        outputs = torch.from_numpy(bias + sums * np.exp(moved)[:, None, None])
        proposed = dynamics.likelihood.log_likelihood(outputs)
        loss = current + log_prior(log_factor) - proposed - log_prior(moved)
        accepted = loss < rng.standard_exponential(len(weights))
        log_factor[accepted], current[accepted] = moved[accepted], proposed[accepted]
    weights[:, :, :-1] *= np.exp(log_factor)[:, None, None]
    precisions[:, :-1] *= np.exp(-2 * log_factor)[:, None]
    if is_first:
        state.top *= np.exp(-2 * log_factor)
    return current
