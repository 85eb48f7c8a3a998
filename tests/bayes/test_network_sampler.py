"""The network's sampler against exact answers. Each check is also shown to catch a planted bug."""

import numpy as np
import pytest
import torch
from bayes_checks import SCALE, independent_z_scores, plant, with_bug, z_scores
from scipy import integrate, special

from dvcstat._threads import single_threaded
from dvcstat.bayes import _hmc, _network_prior, _network_sampler
from dvcstat.bayes._gradient import BatchedNetwork, ClassLikelihood
from dvcstat.bayes._hmc import Dynamics
from dvcstat.bayes._network_draws import network_proba
from dvcstat.bayes._network_prior import NetworkPrior, NetworkState, default_prior, initial_state
from dvcstat.bayes._precisions import draw_top_precision
from dvcstat.bayes._span import CaseSpan
from dvcstat.bayes._widths import Widths


@pytest.fixture(autouse=True)
def one_thread():
    with single_threaded():
        yield


def problem(widths, n_inputs=4, n_cases=12):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(n_cases, n_inputs))
    codes = rng.integers(max(widths[-1], 2), size=n_cases)
    targets = codes[None] if widths[-1] == 1 else np.eye(widths[-1])[codes].T
    prior = default_prior(n_inputs, widths[:-1], 2.0)
    dynamics = Dynamics(inputs, ClassLikelihood(targets), widths, prior, 3)
    return inputs, codes, dynamics, initial_state(n_inputs, widths, 3, rng)


def gradient_error(widths):
    inputs, codes, dynamics, state = problem(widths)
    network = dynamics.network
    network.weights.load(state.weights)
    log_likelihood = dynamics.likelihood.log_likelihood(network.forward())
    network.backward(dynamics.likelihood)

    layers = [torch.tensor(layer, requires_grad=True) for layer in state.weights]
    sums = torch.tensor(inputs.T)
    for index, layer in enumerate(layers):
        sums = layer[:, :, :-1] @ (sums.tanh() if index else sums) + layer[:, :, -1:]
    logits = torch.cat([0 * sums, sums], 1) if widths[-1] == 1 else sums
    losses = torch.nn.functional.cross_entropy(
        logits, torch.tensor(codes).expand(3, -1), reduction="none"
    ).sum(1)
    losses.sum().backward()
    np.testing.assert_allclose(log_likelihood, -losses.detach(), rtol=1e-5)
    np.testing.assert_allclose(network_proba(state.weights, inputs), logits.detach().softmax(1))
    pairs = zip(network.gradient.arrays, layers, strict=True)
    return max(np.abs(ours - layer.grad.numpy()).max() for ours, layer in pairs)


@pytest.mark.parametrize("widths", [(1,), (3,), (5, 1), (5, 3, 1), (5, 1, 4), (4, 3, 2, 3)])
def test_gradient_matches_automatic_differentiation(widths):
    assert gradient_error(widths) < 1e-4


def test_gradient_check_catches_a_missing_slope(monkeypatch):
    plant(monkeypatch, BatchedNetwork, "backward", "_tanh_backward(", "dict() and print(")
    assert gradient_error((5, 3, 1)) > 0.01


def launch(step, n_inputs):
    _, _, dynamics, state = problem((5, 3, 1), n_inputs)
    dynamics.launch(state, np.full(3, step), np.random.default_rng(1))
    return dynamics


def retracing_error(n_inputs):
    dynamics = launch(0.1, n_inputs)
    position = dynamics.standard.flat
    start = position.clone()
    dynamics.leapfrog(10)
    assert (position - start).abs().max() > 0.5
    dynamics.velocity.flat.neg_()
    for layer in dynamics.widths:
        layer.velocity *= -1
    dynamics.leapfrog(10)
    return (position - start).abs().max()


def energy_error_ratio(n_inputs):
    coarse, fine = launch(0.06, n_inputs).leapfrog(10), launch(0.03, n_inputs).leapfrog(20)
    return np.abs(coarse).sum() / np.abs(fine).sum()


@pytest.mark.parametrize("n_inputs", [4, 40])
def test_leapfrog_is_reversible_and_of_second_order(n_inputs):
    assert retracing_error(n_inputs) < 1e-4
    assert 3.5 < energy_error_ratio(n_inputs) < 4.5


def test_leapfrog_checks_catch_a_full_last_step(monkeypatch):
    plant(monkeypatch, Dynamics, "leapfrog", "0 < index < n_steps", "0 < index")
    assert retracing_error(4) > 0.01
    assert energy_error_ratio(4) < 3


def test_a_divergent_trajectory_is_rejected_and_leaves_no_trace():
    _, _, dynamics, state = problem((5, 3, 1))
    rng, before = np.random.default_rng(0), state.weights[0].copy()
    assert not dynamics.transition(state, np.full(3, 50.0), 30, rng).any()
    np.testing.assert_allclose(state.weights[0], before)
    assert dynamics.transition(state, np.full(3, 0.01), 5, rng).min() > 0.9


def top_precision_z(draw, n_lower):
    rng = np.random.default_rng(2)
    lower, shape, top_shape, top_mean = rng.gamma(1, 5, n_lower), 2.0, 1.0, 3.0
    grid = np.linspace(-8, 12, 20001)
    top = np.exp(grid)
    log_density = top_shape / 2 * (grid - top / top_mean)
    log_density += n_lower * shape / 2 * np.log(shape / 2 / top) - shape / 2 * lower.sum() / top
    density = special.softmax(log_density)
    mean = integrate.trapezoid(density * grid)
    draws = [np.exp(mean)]
    for _ in range(20_000 * SCALE):
        draws.append(draw(draws[-1], lower, shape, top_shape, top_mean, rng))
    gaps = np.log(draws) - mean
    variance = integrate.trapezoid(density * (grid - mean) ** 2)
    return z_scores(np.column_stack([gaps, gaps**2]), [0, variance]).max()


@pytest.mark.parametrize("n_lower", [3, 1200])
def test_top_precision_matches_quadrature(n_lower):
    assert top_precision_z(draw_top_precision, n_lower) < 4
    no_jacobian = with_bug(draw_top_precision, "power * log_top", "(power - 2) * log_top")
    assert top_precision_z(no_jacobian, n_lower) > 4


def prior_state(prior, n_inputs, widths, n_chains, rng):
    def precision(mean, size):
        return rng.gamma(5, mean / 5, (n_chains, size))

    top = precision(1, 1)
    lower = precision(top, n_inputs) if np.isfinite(prior.ard_shape) else top.repeat(n_inputs, 1)
    sources = [lower, *(precision(1, 1).repeat(width, 1) for width in widths[:-1])]
    precisions = [np.hstack([part, precision(1, 1)]) for part in sources]
    weights = [
        rng.normal(size=(n_chains, width, part.shape[1])) / np.sqrt(part[:, None])
        for part, width in zip(precisions, widths, strict=True)
    ]
    return NetworkState(weights, precisions, top[:, 0])


def geweke_z(moves, n_inputs=3, widths=(2, 1), ard_shape=10.0, n_sweeps=30):
    """Alternate drawing labels with the moves. The parameters must keep their prior.

    The last summary, the log likelihood's change across a sweep, tests the link to the labels.
    """
    rng, n_chains = np.random.default_rng(3), 1000
    prior = NetworkPrior((10.0,) * len(widths), (1.0,) * len(widths), ard_shape, 10.0, 1.0)
    inputs = rng.normal(size=(6, n_inputs))
    inputs[1] = inputs[0]
    state = prior_state(prior, n_inputs, widths, n_chains, rng)
    dynamics = Dynamics(inputs, ClassLikelihood(np.zeros((1, 6))), widths, prior, n_chains)

    def log_likelihood():
        return dynamics.log_likelihood(dynamics.first_sums(state.weights[0]), state.weights[1:])

    summaries = []
    for _ in range(n_sweeps * SCALE):
        labels = rng.random((n_chains, 1, 6)) < network_proba(state.weights, inputs)[:, 1:]
        dynamics.likelihood = ClassLikelihood(labels)
        before = log_likelihood()
        if "hmc" in moves:
            dynamics.transition(state, np.full(n_chains, 0.45), 4, rng)
        if "gibbs" in moves:
            _network_prior.update_precisions(state, prior, rng)
        if "redraw" in moves:
            _network_sampler.redraw_relevances(state, dynamics, rng)
        if "stretch" in moves:
            _network_sampler.stretch_outputs(state, dynamics, rng)
        first, last = state.precisions[0], state.precisions[-1]
        summaries.append(
            [
                np.log(state.top),
                np.log(first[:, :-1]).mean(1),
                np.log(last[:, 0]),
                np.log(first[:, -1]),
                (first[:, None] * state.weights[0] ** 2).mean((1, 2)),
                (last[:, None] * state.weights[-1] ** 2).mean((1, 2)),
                (first[:, :-1] / state.top[:, None]).mean(1),
                log_likelihood() - before,
            ]
        )
    mean_log = special.digamma(5) - np.log(5)
    lower = mean_log * (2 if np.isfinite(ard_shape) else 1)
    expected = [mean_log, lower, mean_log if widths[1:] else lower, mean_log, 1, 1, 1, 0]
    return independent_z_scores(np.mean(summaries, axis=0).T, expected)


ALL_MOVES = ("hmc", "gibbs", "redraw", "stretch")


@pytest.mark.parametrize(
    ("moves", "options"),
    [
        *[((move,), {}) for move in ALL_MOVES],
        (("hmc",), {"n_inputs": 12}),
        (ALL_MOVES, {}),
        (ALL_MOVES, {"widths": (1,)}),
        (ALL_MOVES, {"n_inputs": 12, "widths": (2, 2, 1)}),
        (ALL_MOVES, {"ard_shape": np.inf}),
        (ALL_MOVES, {"ard_shape": np.inf, "n_inputs": 12}),
    ],
)
def test_moves_keep_the_joint_distribution(moves, options):
    assert geweke_z(moves, **options).max() < 4


def test_geweke_catches_a_wrong_gibbs_shape(monkeypatch):
    old = "draw_precisions(squares, n_units,"
    plant(monkeypatch, _network_prior, "update_precisions", old, old.replace("n_units", "1"))
    assert geweke_z(("hmc", "gibbs"))[:2].min() > 10


@pytest.mark.parametrize(
    ("move", "owner", "name", "old", "new"),
    [
        ("hmc", Dynamics, "transition", "< acceptance", "< 1"),
        ("hmc", CaseSpan, "expand", ".double()", ".double() * 0.9"),
        ("hmc", CaseSpan, "__init__", "-widths.anchor[", "-widths.position["),
        ("hmc", _hmc, "anchor_widths", "position + jitter", "position + 0 * jitter"),
        ("hmc", Widths, "energy", "2 * shape * self", "1.5 * shape * self"),
        ("redraw", _network_sampler, "redraw_relevances", "current - proposed", "0"),
        ("stretch", _network_sampler, "stretch_outputs", "-shape * log", "-(shape - 1) * log"),
    ],
)
def test_geweke_catches_a_bug_in_each_move(monkeypatch, move, owner, name, old, new):
    plant(monkeypatch, owner, name, old, new)
    assert geweke_z((move,), n_inputs=12).max() > 4


def span_variances():
    """The variances of the span's coordinates under the prior, with centred and repeated cases."""
    rng = np.random.default_rng(5)
    inputs = rng.normal(size=(20, 4))[:, [0, 0, 1, 2, 3]]
    design = np.vstack([inputs - inputs.mean(axis=1, keepdims=True), np.ones(5)])
    logs = rng.normal(size=(1, 22))
    span = CaseSpan(torch.from_numpy(design), Widths(logs, logs, np.ones(22), 1.0), 1)
    return span.reduce(rng.normal(size=(1, 5000, 21)), rng)[0].var(axis=0)


def test_the_span_is_standard_normal_even_where_the_cases_are_dependent(monkeypatch):
    np.testing.assert_allclose(span_variances(), 1, atol=0.08)
    plant(monkeypatch, CaseSpan, "_project", "self._jitter *", "0 *")
    assert span_variances().min() < 0.5


class GaussianLikelihood:
    def __init__(self, targets):
        self.targets = torch.tensor(targets, dtype=torch.float32)

    def log_likelihood(self, outputs):
        return -(outputs - self.targets).square().sum((1, 2)).numpy() / 2

    def residual(self, outputs, out):
        torch.sub(outputs, self.targets, out=out)


def ridge_z(n_inputs):
    rng, n_chains = np.random.default_rng(4), 2000 * SCALE
    inputs = rng.normal(size=(6, n_inputs)) + rng.normal(size=(6, 1))
    targets, precision = rng.normal(size=6) * 3, rng.uniform(0.5, 4, n_inputs + 1)
    fixed = NetworkPrior((np.inf,), (1.0,), np.inf)
    dynamics = Dynamics(inputs, GaussianLikelihood(targets), (1,), fixed, n_chains)
    weights = [np.zeros((n_chains, 1, n_inputs + 1))]
    state = NetworkState(weights, [np.tile(precision, (n_chains, 1))], np.ones(n_chains))
    for _ in range(25):
        dynamics.transition(state, rng.uniform(0.1, 0.3, n_chains), 6, rng)

    design = np.column_stack([inputs, np.ones(6)])
    information = design.T @ design + np.diag(precision)
    mean = np.linalg.solve(information, design.T @ targets)
    white = (weights[0][:, 0] - mean) @ np.linalg.cholesky(information)
    return independent_z_scores(np.hstack([white, white**2 - 1, white[:, 1:] * white[:, :-1]]), 0)


@pytest.mark.parametrize("n_inputs", [3, 12])
def test_gaussian_noise_gives_the_ridge_posterior(monkeypatch, n_inputs):
    assert ridge_z(n_inputs).max() < 4
    plant(monkeypatch, Dynamics, "_energy", "kinetic + prior", "kinetic")
    assert ridge_z(n_inputs).max() > 4
