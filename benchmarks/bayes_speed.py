"""The samplers' speed: the cost of a step, and effective samples against NumPyro's NUTS.

    taskset -c 0 python -m benchmarks.bayes_speed [--seeds N]

The comparison needs numpyro, and --seeds 0 skips it. Each seed has its own data. Times are CPU
seconds, with warm-up and without compilation.
"""

import argparse
import time
from itertools import product

import numpy as np
import pandas as pd

from benchmarks._timing import best_time, markdown
from dvcstat import BayesianMLPClassifier
from dvcstat._threads import single_threaded
from dvcstat.bayes._diagnostics import rhat_and_ess
from dvcstat.bayes._gradient import ClassLikelihood
from dvcstat.bayes._hmc import Dynamics
from dvcstat.bayes._network_draws import batch_size, sample_networks
from dvcstat.bayes._network_prior import default_prior, initial_state
from dvcstat.bayes._tree_sampler import TreeChain, TreePrior, starting_tree

DEFAULTS = BayesianMLPClassifier().get_params()
HIDDEN = DEFAULTS["hidden"]
#: Both samplers run this many chains, of this length.
EFFORT = {name: DEFAULTS[name] for name in ("n_chains", "n_warmup", "n_draws")}
N_NEW = 40


def simulate(n_cases, n_inputs, seed=0):
    """Correlated inputs, of which three decide the class, and some new cases."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n_cases + N_NEW, 5))[:, np.arange(n_inputs) % 5]
    inputs = 0.6 * factors + 0.8 * rng.normal(size=factors.shape)
    signal = inputs[:, 0] + inputs[:, 1] * inputs[:, 2] + 0.5 * rng.normal(size=len(inputs))
    return inputs[:n_cases], (signal[:n_cases] > 0).astype(int), inputs[n_cases:]


def leapfrog_seconds(n_cases, n_inputs):
    """One chain's share of a step, with the set-up of a 32-step trajectory included."""
    inputs, codes, _ = simulate(n_cases, n_inputs)
    rng, widths, n_chains = np.random.default_rng(0), (*HIDDEN, 1), batch_size(inputs, 8)
    prior = default_prior(n_inputs, HIDDEN, 2.0)
    dynamics = Dynamics(inputs, ClassLikelihood(codes[None]), widths, prior, n_chains)
    state = initial_state(n_inputs, widths, n_chains, rng)

    def trajectory():
        dynamics.transition(state, np.full(n_chains, 0.1), 32, rng)

    return best_time(trajectory, 20) / 32 / n_chains


def sweep_seconds(n_cases, n_inputs):
    rng = np.random.default_rng(0)
    tree = starting_tree(simulate(n_cases, n_inputs)[0], "inverse", "clustering", rng)
    chain = TreeChain(tree, TreePrior(), rng)
    return best_time(lambda: [chain.sweep() for _ in range(20)], 3) / 20


def step_table():
    rows = [
        ("leapfrog step", f"{n} x {p}", 1000 * leapfrog_seconds(n, p))
        for n, p in [(100, 50), (100, 1070), (2000, 17)]
    ]
    rows.append(("tree sweep", "900 x 50", 1000 * sweep_seconds(900, 50)))
    return pd.DataFrame(rows, columns=["step", "size", "ms per chain"])


def run_ours(inputs, codes, new, prior, seed, **effort):
    start = time.process_time()
    draws = sample_networks(inputs, codes, HIDDEN, prior, seed=seed, probes=new, **effort)
    return draws.predictions, time.process_time() - start


def run_numpyro(inputs, codes, new, prior, seed, *, n_chains, n_warmup, n_draws):
    """NUTS on the same model, non-centred as NumPyro's guide advises for hierarchical priors."""
    import jax
    import numpyro
    from numpyro import distributions
    from numpyro.infer import NUTS

    def precision(name, shape, mean, size=()):
        return mean * numpyro.sample(name, distributions.Gamma(shape / 2, shape / 2).expand(size))

    def normal(name, *size):
        return numpyro.sample(name, distributions.Normal().expand(size))

    def model():
        sums = np.vstack([inputs, new])
        for index, width in enumerate((*HIDDEN, 1)):
            n_sources = sums.shape[1]
            layer = precision(f"top{index}", prior.shapes[index], prior.means[index])
            if index == 0:
                layer = precision("inputs", prior.ard_shape, layer, (n_sources, 1))
            bias = precision(f"bias_precision{index}", prior.bias_shape, prior.bias_mean)
            weights = normal(f"weights{index}", n_sources, width) * layer**-0.5
            below = jax.numpy.tanh(sums) if index else sums
            sums = below @ weights + normal(f"bias{index}", width) * bias**-0.5
        numpyro.sample("y", distributions.Bernoulli(logits=sums[: len(codes), 0]), obs=codes)
        numpyro.deterministic("new", jax.nn.sigmoid(sums[len(codes) :, 0]))

    kernel = NUTS(model, init_strategy=numpyro.infer.init_to_sample)
    keys = jax.random.split(jax.random.key(seed), n_chains)
    states = [kernel.init(key, n_warmup, model_args=(), model_kwargs={}) for key in keys]

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, kernel.postprocess_fn((), {})(state.z)["new"]

    def chain(state):
        return jax.lax.scan(step, state, length=n_warmup + n_draws)[1][n_warmup:]

    compiled = jax.jit(chain).lower(states[0]).compile()
    start = time.process_time()
    predictions = np.array([compiled(state) for state in states])
    return predictions, time.process_time() - start


def comparison_table(n_seeds):
    rows = []
    for (n_cases, n_inputs), seed in product([(100, 50), (100, 200), (400, 17)], range(n_seeds)):
        data = (*simulate(n_cases, n_inputs, seed), default_prior(n_inputs, HIDDEN, 2.0))
        row, means = {"size": f"{n_cases} x {n_inputs}", "seed": seed}, []
        for name, run in [("dvcstat", run_ours), ("NumPyro", run_numpyro)]:
            predictions, seconds = run(*data, seed, **EFFORT)
            rhat, ess = (float(np.median(values)) for values in rhat_and_ess(predictions))
            row |= {f"{name} s": seconds, f"{name} R-hat": rhat, f"{name} ESS/s": ess / seconds}
            means.append(predictions.mean(axis=(0, 1)))
        row["ratio"] = row["dvcstat ESS/s"] / row["NumPyro ESS/s"]
        rows.append(row | {"mean gap in probability": float(np.abs(means[0] - means[1]).mean())})
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    n_seeds = parser.parse_args().seeds
    with single_threaded():
        print(markdown(step_table()), end="\n\n", flush=True)
        if n_seeds:
            table = comparison_table(n_seeds)
            medians = table.drop(columns="seed").groupby("size", sort=False).median().reset_index()
            print(markdown(table), "Medians:", markdown(medians), sep="\n\n")


if __name__ == "__main__":
    main()
