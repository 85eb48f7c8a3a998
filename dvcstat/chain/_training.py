"""Train many chains at once, as one batched torch model: candidates, folds, or both."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.optim.adam import adam

from dvcstat._threads import stop_if_cancelled
from dvcstat.chain._batching import Batches, Entry, Task
from dvcstat.chain._gradients import Weights, fill_gradient
from dvcstat.chain._network import Cell, Network
from dvcstat.chain._settings import Training


def train_networks(
    tasks: Sequence[Task], n_classes: int, training: Training, seed: int, device: str
) -> list[Network]:
    """Train one network per task with mini-batch Adam.

    Tasks may differ in rows, length and widths. Padding has no effect and all start
    from the same draws, so no network depends on the data of the others.
    """
    like = torch.empty(0, device=check_device(device), dtype=torch.float32)
    batches = Batches(tasks, n_classes, training, seed, like)
    widths = batches.own_widths.max(axis=1).tolist()
    shape = (len(tasks), widths, training.state_size, training.gate_layers, n_classes, like)
    weights, gradient, penalty = Weights(*shape), Weights(*shape), Weights(*shape)
    _initialise(weights, penalty, batches.own_widths, training.l2, seed)
    moments = [torch.zeros_like(weights.flat)], [torch.zeros_like(weights.flat)]
    steps_taken = [like.new_zeros(())]
    n_steps = training.n_steps or training.epochs * batches.count
    for step in range(n_steps):
        stop_if_cancelled()
        blocks, targets, shares, kept = batches[step]
        fill_gradient(weights, gradient, blocks, targets, shares, training.cumulative, kept)
        gradient.flat.addcmul_(penalty.flat, weights.flat)
        adam(
            [weights.flat],
            [gradient.flat],
            *moments,
            [],
            steps_taken,
            fused=True,
            amsgrad=False,
            beta1=0.8,
            beta2=0.99,
            lr=training.learning_rate * min(1.0, 2 * (1 - step / n_steps)),
            weight_decay=0.0,
            eps=1e-6,
            maximize=False,
        )
    if not weights.flat.isfinite().all():
        raise FloatingPointError("Training gave a non-finite loss. Lower learning_rate.")
    return [
        _extract(weights, model, entries, training.cumulative)
        for model, entries in enumerate(batches.entries)
    ]


def check_device(device: str) -> torch.device:
    try:
        chosen = torch.device(device)
        torch.empty(0, device=chosen)
    except (AssertionError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"device={device!r} is not available to torch here ({error}). Use device='cpu'."
        ) from error
    return chosen


def _initialise(
    weights: Weights, penalty: Weights, own_widths: np.ndarray, l2: float, seed: int
) -> None:
    """Draw the starting weights, and set the L2 factor of each, which is 0 for biases."""
    like, q = weights.flat, weights.heads.shape[-1]
    penalty.flat.fill_(l2)
    penalty.biases.zero_()
    for position, (cell, factors) in enumerate(zip(weights.cells, penalty.cells, strict=True)):
        rng = np.random.default_rng([seed, position])

        def draw(*shape: int, rng: np.random.Generator = rng) -> torch.Tensor:
            return like.new_tensor(rng.uniform(-1, 1, shape))

        weights.heads[position] = draw(*weights.heads.shape[2:]) / math.sqrt(q)
        cell.recurrent[:] = draw(4 * q, q) / math.sqrt(q)
        for (weight, _), (_, bias_factor) in zip(cell.layers, factors.layers, strict=True):
            weight[:] = draw(4, q, q) * math.sqrt(3 / q)
            bias_factor.zero_()
        width = cell.input.shape[-1] - 1
        real = like.new_tensor(np.arange(width) < own_widths[position, :, None, None])
        cell.input[..., 1:] = 0.15 * draw(width, 4 * q).T * real
        # Forget gates start open, so that early blocks reach the end of the chain.
        (cell.layers[-1][1].flatten(1) if cell.layers else cell.input[..., 0])[:, q : 2 * q] = 2.0
        factors.input[..., 0] = 0.0


def _extract(weights: Weights, model: int, entries: list[Entry], cumulative: bool) -> Network:
    def array(tensor: torch.Tensor) -> np.ndarray:
        return tensor.cpu().numpy()[model].astype(np.float64)

    cells = [
        Cell(
            entry.unfold(array(cell.input)),
            array(cell.recurrent),
            [(array(weight), array(bias)) for weight, bias in cell.layers],
        )
        for cell, entry in zip(weights.cells, entries, strict=False)
    ]
    heads, biases = (part[: len(cells)].transpose(0, 1) for part in (weights.heads, weights.biases))
    return Network(cells, array(heads), array(biases), cumulative)
