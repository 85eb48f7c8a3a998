"""Metropolis moves that scale weights together with their prior widths.

Gibbs updates move a width by about ``1 / sqrt(number of weights)`` a sweep, because the
weights pin it down. These moves hold the ratio of weights to width, so only the data limit them.
"""

import math

import numpy as np

from dvcstat.bayes._hmc import Dynamics
from dvcstat.bayes._network_prior import NetworkPrior, NetworkState

_INPUT_TRIES = 6


def rescale_layers(
    state: NetworkState, prior: NetworkPrior, dynamics: Dynamics, rng: np.random.Generator
) -> None:
    """Rescale each layer alone, and each against the next, in place.

    Under ARD the strongest inputs stay as they are, since the data fix their weights. A proposal
    that would change which inputs those are is rejected, which keeps the move reversible.
    """
    n_layers, (n_chains, n_sources) = len(state.weights), state.precisions[0].shape
    n_held = _draw_held_count(n_sources - 1, rng) if math.isfinite(prior.ard_shape) else 0
    order = np.argsort(state.precisions[0][:, :-1], axis=1)[:, : n_held + 1]
    strongest = np.take_along_axis(state.precisions[0], order, 1)
    moves = [np.ones(precisions.shape) for precisions in state.precisions]
    for mask in moves:
        mask[:, -1] = 0
    np.put_along_axis(moves[0], order[:, :n_held], 0, 1)
    moving = dynamics.first_sums(state.weights[0] * moves[0][:, None, :])
    fixed = dynamics.first_sums(state.weights[0]) - moving
    tops = np.array([state.top, *[precisions[:, 0] for precisions in state.precisions[1:]]])
    shapes, means = np.array(prior.shapes)[:, None], np.array(prior.means)[:, None]

    def log_density(log_factors: np.ndarray) -> np.ndarray:
        factors = np.exp(log_factors)
        scaled = tops / factors**2
        density = (shapes / 2 * (np.log(scaled) - scaled / means)).sum(0)
        if n_held:
            held_sum = strongest[:, :-1].sum(1)
            density -= prior.ard_shape / 2 * (n_held * np.log(scaled[0]) + held_sum / scaled[0])
            density[strongest[:, -1] / factors[0] ** 2 <= strongest[:, -2]] = -np.inf
        upper = [
            weights * (factor[:, None] ** mask)[:, None, :]
            for weights, factor, mask in zip(state.weights[1:], factors[1:], moves[1:], strict=True)
        ]
        sums = fixed + moving * factors[0, :, None, None].astype(np.float32)
        return density + dynamics.log_likelihood(sums, upper)

    alone = np.eye(n_layers)
    log_factors = np.zeros((n_layers, n_chains))
    current = log_density(log_factors)
    for direction in [*alone, *(alone[:-1] - alone[1:])]:
        jump = 0.5 * 0.1 ** rng.random(n_chains) * rng.standard_normal(n_chains)
        proposal = log_factors + direction[:, None] * jump
        proposed = log_density(proposal)
        accepted = current - proposed < rng.standard_exponential(n_chains)
        log_factors[:, accepted], current[accepted] = proposal[:, accepted], proposed[accepted]

    for index, mask in enumerate(moves):
        factors = np.exp(log_factors[index, :, None] * mask)
        state.weights[index] *= factors[:, None, :]
        state.precisions[index] /= factors**2
    state.top /= np.exp(2 * log_factors[0])


def rescale_inputs(
    state: NetworkState, prior: NetworkPrior, dynamics: Dynamics, rng: np.random.Generator
) -> None:
    """Propose relevances from their prior, for a few random inputs at a time, in place."""
    weights, precisions = state.weights[0], state.precisions[0]
    n_chains, n_inputs = len(weights), precisions.shape[1] - 1
    inputs, half_shape = dynamics.inputs.numpy(), prior.ard_shape / 2
    sums = dynamics.first_sums(weights)
    current = dynamics.log_likelihood(sums, state.weights[1:])
    for _ in range(_INPUT_TRIES):
        size = 1 + int(n_inputs / 12 * rng.random())
        block = rng.choice(n_inputs, size, replace=False)
        drawn = rng.gamma(half_shape, state.top[:, None] / half_shape, (n_chains, size))
        change = weights[:, :, block] * (np.sqrt(precisions[:, block] / drawn) - 1)[:, None, :]
        moved = sums + np.float32(change) @ np.float32(inputs[block])
        proposed = dynamics.log_likelihood(moved)
        for chain in np.flatnonzero(current - proposed < rng.standard_exponential(n_chains)):
            weights[chain][:, block] += change[chain]
            precisions[chain, block] = drawn[chain]
            sums[chain], current[chain] = moved[chain], proposed[chain]


def _draw_held_count(n_inputs: int, rng: np.random.Generator) -> int:
    """Draw a count from 0 to about a quarter of the inputs, roughly uniform in its logarithm."""
    return min(int((2 + n_inputs / 4) ** rng.random()) - 1, n_inputs - 1)
