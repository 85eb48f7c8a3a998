"""The network's hierarchical prior, and the Gibbs updates of its precisions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dvcstat.bayes._precisions import draw_precisions, draw_top_precision


@dataclass(frozen=True)
class NetworkPrior:
    """Each layer's weights have a precision ``G(shapes[layer], means[layer])``.

    With a finite ``ard_shape``, the first layer's is the mean of one precision per input.
    Each layer's biases have a precision ``G(bias_shape, bias_mean)``.
    """

    shapes: tuple[float, ...]
    means: tuple[float, ...]
    ard_shape: float
    bias_shape: float = 4.0
    bias_mean: float = 2.0


@dataclass
class NetworkState:
    """The state of all chains. In each layer the last source is the bias."""

    weights: list[np.ndarray]  # per layer: (chains, units, sources)
    precisions: list[np.ndarray]  # per layer: (chains, sources)
    top: np.ndarray  # (chains,): the mean of the inputs' precisions


def default_prior(n_inputs: int, hidden: Sequence[int], ard_shape: float) -> NetworkPrior:
    """Return the prior for inputs of unit scale, with each width scaled by the layer's fan-in."""
    fan_ins = np.array([_fan_in(n_inputs, ard_shape), *hidden])
    widths = np.array([1.0, *[1.5] * len(hidden)])
    # The output's width is left vaguer than the others, since it decides how noisy the labels are.
    shapes = (*[6.0] * len(hidden), 2.0)
    return NetworkPrior(shapes, tuple(fan_ins / widths**2), ard_shape)


def _fan_in(n_sources: int, shape: float) -> float:
    """Return the growth in precision that keeps a unit's summed input of order 1."""
    if shape > 2:
        return n_sources / (1 - 2 / shape)
    if shape == 2:
        return n_sources * max(1, math.log(n_sources))
    return n_sources ** (2 / shape)


def initial_state(
    n_inputs: int, widths: Sequence[int], n_chains: int, rng: np.random.Generator
) -> NetworkState:
    """Start each chain from its own random network, with every input equally relevant."""
    weights, precisions = [], []
    for n_sources, n_units in zip([n_inputs, *widths[:-1]], widths, strict=True):
        precision = np.full((n_chains, n_sources + 1), 4.0)
        precision[:, :-1] = n_sources * np.exp(rng.uniform(-1, 1, (n_chains, 1)))
        noise = rng.standard_normal((n_chains, n_units, n_sources + 1))
        weights.append(noise / np.sqrt(precision[:, None, :]))
        precisions.append(precision)
    return NetworkState(weights, precisions, precisions[0][:, 0].copy())


def update_precisions(state: NetworkState, prior: NetworkPrior, rng: np.random.Generator) -> None:
    """Draw every precision given the weights."""
    for index, (weights, precision) in enumerate(zip(state.weights, state.precisions, strict=True)):
        shape, mean, n_units = prior.shapes[index], prior.means[index], weights.shape[1]
        squares = np.square(weights).sum(1)
        precision[:, -1] = draw_precisions(
            squares[:, -1], n_units, prior.bias_shape, prior.bias_mean, rng
        )
        squares = squares[:, :-1]
        if index == 0 and math.isfinite(prior.ard_shape):
            lower = draw_precisions(squares, n_units, prior.ard_shape, state.top[:, None], rng)
            state.top[:] = [
                draw_top_precision(top, row, prior.ard_shape, shape, mean, rng)
                for top, row in zip(state.top, lower, strict=True)
            ]
        else:
            total = squares.sum(1, keepdims=True)
            lower = draw_precisions(total, n_units * squares.shape[1], shape, mean, rng)
            if index == 0:
                state.top[:] = lower[:, 0]
        precision[:, :-1] = lower
