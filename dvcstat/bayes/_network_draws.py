"""Run the network's chains and collect what an estimator keeps of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from dvcstat.bayes._chains import kept_draws, run_sweeps
from dvcstat.bayes._network_prior import NetworkPrior

_N_KEPT = 200
_N_PROBES = 40


@dataclass(frozen=True)
class NetworkDraws:
    """``layers`` holds the kept networks; the traces are (chains, draws, series)."""

    layers: list[np.ndarray]
    predictions: np.ndarray
    log_likelihood: np.ndarray
    widths: np.ndarray  # the prior standard deviation of each input's weights
    acceptance: np.ndarray


def network_proba(layers: Sequence[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Run networks (networks, units, sources) in float64, giving (networks, classes, cases)."""
    first = layers[0].astype(np.float64, copy=False)
    sums = first.reshape(-1, first.shape[2]) @ np.vstack([inputs.T, np.ones(len(inputs))])
    sums = sums.reshape(len(first), -1, len(inputs))
    for layer in layers[1:]:
        sums = layer[:, :, :-1] @ np.tanh(sums) + layer[:, :, -1:]
    return expit(np.hstack([-sums, sums])) if sums.shape[1] == 1 else softmax(sums, axis=1)


def batch_size(inputs: np.ndarray, n_chains: int) -> int:
    """All chains share one batch while a torch call costs more than its arithmetic.

    Larger problems run on threads, in at least two batches.
    """
    is_small = inputs.size + 25 * len(inputs) < 30_000
    return n_chains if is_small else int(np.clip(n_chains // 2, 2, 4))


def sample_networks(
    inputs: np.ndarray,
    codes: np.ndarray,
    hidden: Sequence[int],
    prior: NetworkPrior,
    *,
    n_chains: int,
    n_warmup: int,
    n_draws: int,
    seed: int,
    n_jobs: Any = None,
    verbose: Any = False,
    probes: np.ndarray | None = None,
) -> NetworkDraws:
    """Sample the posterior, tracing the predictions at ``probes``.

    By default those are midpoints of random pairs of cases. They stand in for new cases, which the
    training cases cannot: every chain fits them.
    """
    # Imported here so that a saved model predicts without torch.
    from dvcstat.bayes._gradient import ClassLikelihood
    from dvcstat.bayes._network_sampler import run_chains

    indicators = np.arange(codes.max() + 1)[:, None] == codes
    targets = indicators[1:] if len(indicators) == 2 else indicators
    rng = np.random.default_rng(seed)
    pairs = rng.integers(len(inputs), size=(2, _N_PROBES))
    traced_inputs = inputs[pairs].mean(axis=0) if probes is None else probes
    traced_classes = codes[pairs[0]] if probes is None else 1
    predictions, log_likelihood, widths, acceptance = (
        np.empty((n_chains, n_draws, size), dtype=np.float32)
        for size in (len(traced_inputs), 1, inputs.shape[1], 1)
    )
    kept = kept_draws(n_draws, -(-_N_KEPT // n_chains))

    def sampler(chains: slice, networks: list, rng: np.random.Generator) -> Iterator[None]:
        sweeps = run_chains(
            inputs,
            ClassLikelihood(targets),
            (*hidden, len(targets)),
            prior,
            n_chains=len(widths[chains]),
            n_warmup=n_warmup,
            rng=rng,
        )
        for draw, sweep in enumerate(sweeps, start=-n_warmup):
            if draw >= 0:
                proba = network_proba(sweep.state.weights, traced_inputs)
                predictions[chains, draw] = proba[:, traced_classes, np.arange(proba.shape[2])]
                log_likelihood[chains, draw, 0] = sweep.log_likelihood
                widths[chains, draw] = sweep.state.precisions[0][:, :-1] ** -0.5
                acceptance[chains, draw, 0] = sweep.acceptance
            if draw in kept:
                networks.append([layer.astype(np.float32) for layer in sweep.state.weights])
            yield

    size = batch_size(inputs, n_chains)
    batches = [slice(start, start + size) for start in range(0, n_chains, size)]
    saved: list[list] = [[] for _ in batches]
    samplers = list(map(sampler, batches, saved, rng.spawn(len(batches))))
    run_sweeps(samplers, n_warmup + n_draws, n_jobs, "Sampling networks", verbose)
    networks = [network for batch in saved for network in batch]
    layers = [np.concatenate(layer) for layer in zip(*networks, strict=True)]
    return NetworkDraws(layers, predictions, log_likelihood, widths, acceptance)
