"""The batched engine and the linear paths, against torch and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from dvcstat._losses import case_losses
from dvcstat.chain._batching import Task
from dvcstat.chain._calibration import fit_mix
from dvcstat.chain._gradients import Weights, fill_gradient
from dvcstat.chain._linear import fit_discriminants
from dvcstat.chain._network import Cell, Network, read_out, run_cells
from dvcstat.chain._settings import _PAPER
from dvcstat.chain._training import train_networks

WIDTHS, Q, K, N, MODELS = (3, 5, 2), 4, 3, 7, 2


def random_batch(gate_layers):
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    weights, gradient = (Weights(MODELS, WIDTHS, Q, gate_layers, K, draw(1)) for _ in range(2))
    weights.flat[:] = draw(len(weights.flat))
    inputs = [draw(MODELS, 1 + width, N) for width in WIDTHS]
    for block in inputs:
        block[:, 0] = 1
    targets = torch.nn.functional.one_hot(draw(MODELS, N, K).argmax(2), K).mT.double()
    return weights, gradient, inputs, targets, draw(len(WIDTHS), MODELS, 1, N).abs()


@pytest.mark.parametrize("model", range(MODELS))
def test_outputs_and_gradients_equal_a_chain_of_torch_lstm_cells(model):
    weights, gradient, inputs, targets, shares = random_batch(1)
    fill_gradient(weights, gradient, inputs, targets, shares, cumulative=False)
    # torch stacks its gates as input, forget, proposal, output.
    gates = np.arange(4 * Q).reshape(4, Q)[[0, 1, 3, 2]].ravel()
    cells, state, logits = [], None, []
    heads = weights.heads[:, model].clone().requires_grad_()
    for position, ours in enumerate(weights.cells):
        cell = torch.nn.LSTMCell(WIDTHS[position], Q, dtype=torch.float64)
        cell.load_state_dict(
            {
                "weight_ih": ours.input[model, gates, 1:],
                "weight_hh": ours.recurrent[model, gates],
                "bias_ih": ours.input[model, gates, 0],
                "bias_hh": torch.zeros(4 * Q),
            }
        )
        state = cell(inputs[position][model, 1:].T, state)
        logits.append(state[0] @ heads[position].T + weights.biases[position, model].T)
        cells.append(cell)
    logits = torch.stack(logits)
    (-(logits.log_softmax(2).mT * targets[model] * shares[:, model]).sum()).backward()

    torch.testing.assert_close(gradient.heads[:, model], heads.grad)
    for ours, cell in zip(gradient.cells, cells, strict=True):
        torch.testing.assert_close(ours.input[model, gates, 1:], cell.weight_ih.grad)
        torch.testing.assert_close(ours.input[model, gates, 0], cell.bias_ih.grad)
        torch.testing.assert_close(ours.recurrent[model, gates], cell.weight_hh.grad)
    network = Network(
        [Cell(c.input[model].numpy(), c.recurrent[model].numpy(), []) for c in weights.cells],
        weights.heads[:, model].numpy(),
        weights.biases[:, model].numpy(),
        cumulative=False,
    )
    blocks = [block[model, 1:].T.numpy() for block in inputs]
    np.testing.assert_allclose(network.logits(blocks), logits.detach(), atol=1e-12)


def test_gradients_with_every_option_equal_autograd():
    weights, gradient, inputs, targets, shares = random_batch(3)
    kept = [
        torch.tensor(np.random.default_rng(k).integers(0, 2, (3 * Q, N)) * 2.0) for k in range(3)
    ]
    fill_gradient(weights, gradient, inputs, targets, shares, True, kept)

    def arrays(of):
        parts = [[c.input, c.recurrent, *sum(c.layers, ())] for c in of.cells]
        return [of.heads, of.biases, *(array for part in parts for array in part)]

    leaves = [array.clone().requires_grad_() for array in arrays(weights)]
    heads, biases, *rest = leaves
    parts = [rest[k : k + 6] for k in range(0, len(rest), 6)]
    cells = [Cell(a, b, [(c, d), (e, f)]) for a, b, c, d, e, f in parts]
    states = run_cells(cells, inputs, torch.sigmoid, torch.tanh, kept)
    logits = read_out(heads, biases, torch.stack([state.hidden for state in states]), True)
    loss = -(logits.log_softmax(2) * targets * shares).sum()
    expected = torch.autograd.grad(loss, leaves, materialize_grads=True)
    torch.testing.assert_close(arrays(gradient), list(expected))


@pytest.mark.parametrize("changes", [{}, {"noise": 0.1, "rank": 4, "every_length": True}])
def test_a_network_learns_and_does_not_depend_on_its_batch(changes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(64, 30)).astype(np.float32)
    codes = (X[:, 0] + X[:, 3] > 0).astype(int)
    task = Task([X[:, :2], X[:, 2:8]], codes, np.ones(64))
    other = Task([X[:50, :9], X[:50, 9:12], X[:50, 12:]], 1 - codes[:50], np.ones(50))
    training = replace(_PAPER, state_size=4, epochs=60, learning_rate=0.03, **changes)
    alone, together = (
        train_networks(tasks, 2, training, 0, "cpu")[-1].logits(task.blocks)[-1]
        for tasks in ([task], [other, task])
    )
    assert np.mean(alone.argmax(axis=1) == codes) > 0.9
    np.testing.assert_allclose(together, alone, atol=1e-3)


@pytest.mark.parametrize("width", [5, 60])
def test_the_linear_paths_are_regularised_discriminants(width):
    rng = np.random.default_rng(0)
    codes = np.arange(40) % 3
    X = (rng.normal(size=(40, width)) + 0.3 * codes[:, None]).astype(np.float32)
    skip = fit_discriminants(
        [X[:, :3], X[:, 3:]], np.eye(3)[codes], np.full(40, 1 / 40), 40, False
    )[-1]
    means = np.array([X[codes == code].mean(axis=0) for code in range(3)])
    within, total = np.cov((X - means[codes]).T, bias=True), np.cov(X.T, bias=True)
    for path, strength in enumerate((0.1, 2.0)):
        covariance = within + 0.001 * total + 1.001 * strength * width / 40 * np.eye(width)
        offsets = X[:, None] - means
        expected = -0.5 * np.einsum("nki,ij,nkj->nk", offsets, np.linalg.inv(covariance), offsets)
        ours = skip[0, :, path] + X @ skip[1:, :, path]
        np.testing.assert_allclose(softmax(ours, axis=1), softmax(expected, axis=1), atol=1e-3)


def test_calibration_finds_the_bounded_maximum_likelihood():
    rng = np.random.default_rng(0)
    evidence, log_prior = rng.normal(size=(5000, 3, 3)), np.full((5000, 3), -np.log(3))
    codes = (evidence @ [1.0, 0.4, -0.5] + rng.gumbel(size=(5000, 3))).argmax(axis=1)

    def loss(mix):
        return -log_softmax(evidence @ mix, axis=1)[np.arange(5000), codes].mean()

    expected = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    np.testing.assert_allclose(
        fit_mix(evidence, log_prior, codes, np.ones(5000)), expected, atol=0.01
    )


def test_case_losses_average_to_scikit_learns_metrics():
    rng = np.random.default_rng(0)
    codes, risk, weights = rng.integers(2, size=80), rng.integers(1, 10, 80) / 10, rng.random(80)
    expected = {
        "log_loss": log_loss(codes, risk, sample_weight=weights),
        "brier": brier_score_loss(codes, risk, sample_weight=weights),
        "auc": 1 - roc_auc_score(codes, risk, sample_weight=weights),
    }
    for loss, value in expected.items():
        losses = case_losses(loss, np.c_[1 - risk, risk], codes, weights)
        assert np.average(losses, weights=weights) == pytest.approx(value)
