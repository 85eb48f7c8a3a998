"""Train many chains at once, as one batched torch model: candidates, folds, or both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.adam import adam

from dvcstat._threads import stop_if_cancelled
from dvcstat.chain._gradients import Weights, fill_gradient
from dvcstat.chain._network import Cell, Network
from dvcstat.chain._settings import Training


@dataclass(frozen=True, eq=False)
class Task:
    """One chain's training rows: an (n, width) array per block, class codes and row weights."""

    blocks: list[np.ndarray]
    codes: np.ndarray
    weights: np.ndarray


def train_networks(
    tasks: Sequence[Task], n_classes: int, training: Training, seed: int, device: str
) -> list[Network]:
    """Train one network per task with mini-batch Adam.

    Tasks may differ in rows, length and widths. Padding has no effect and all start
    from the same draws, so no network depends on the data of the others.
    """
    like = torch.empty(0, device=check_device(device), dtype=torch.float32)
    length = max(len(task.blocks) for task in tasks)
    own_widths = np.zeros((length, len(tasks)), dtype=int)
    for model, task in enumerate(tasks):
        own_widths[: len(task.blocks), model] = [block.shape[1] for block in task.blocks]
    widths = own_widths.max(axis=1).tolist()
    # Adam moves every weight at one pace, so a wide block would saturate its gates at once.
    gains = np.minimum(1.0, np.sqrt(5 / np.maximum(own_widths, 1)))
    shape = (len(tasks), widths, training.state_size, training.gate_layers, n_classes, like)
    weights, gradient, penalty = Weights(*shape), Weights(*shape), Weights(*shape)
    _initialise(weights, penalty, own_widths, training.l2, seed)
    inputs, targets, shares = _batches(tasks, widths, gains, n_classes, training, seed)
    batches = [
        ([torch.from_numpy(block[k]).to(like) for block in inputs], *rest)
        for k, rest in enumerate(
            zip(like.new_tensor(targets), like.new_tensor(shares), strict=True)
        )
    ]
    disturb = _Disturbance(own_widths, gains, targets.shape[-1], training, seed, like)

    moments = [torch.zeros_like(weights.flat)], [torch.zeros_like(weights.flat)]
    steps_taken = [like.new_zeros(())]
    n_steps = training.n_steps or training.epochs * len(batches)
    for step in range(n_steps):
        stop_if_cancelled()
        blocks, batch_targets, batch_shares = batches[step % len(batches)]
        blocks, kept = disturb(blocks)
        fill_gradient(
            weights, gradient, blocks, batch_targets, batch_shares, training.cumulative, kept
        )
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
        _extract(weights, model, own_widths[: len(task.blocks), model], gains[:, model], training)
        for model, task in enumerate(tasks)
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


def _batches(
    tasks: Sequence[Task],
    widths: list[int],
    gains: np.ndarray,
    n_classes: int,
    training: Training,
    seed: int,
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Deal each task's rows over the batches, padding with rows of no weight."""
    n_rows = max(len(task.codes) for task in tasks)
    n_batches = math.ceil(n_rows / training.batch_size)
    size = math.ceil(n_rows / n_batches)
    inputs = [np.zeros((n_batches, len(tasks), 1 + width, size), np.float32) for width in widths]
    targets = np.zeros((n_batches, len(tasks), n_classes, size), np.float32)
    shares = np.zeros((n_batches, len(widths), len(tasks), 1, size), np.float32)
    for model, task in enumerate(tasks):
        shuffled = np.random.default_rng(seed).permutation(len(task.codes))
        # Dealing class by class gives every batch the same class mix.
        rows = shuffled[np.argsort(task.codes[shuffled], kind="stable")]
        slot, batch = np.divmod(np.argsort(rows), n_batches)
        for position, block in enumerate(task.blocks):
            inputs[position][:, model, 0] = 1.0
            inputs[position][batch, model, 1 : 1 + block.shape[1], slot] = block * np.float32(
                gains[position, model]
            )
        targets[batch, model, task.codes, slot] = 1.0
        length = len(task.blocks)
        scored = slice(0 if training.every_length else length - 1, length)
        shares[batch, scored, model, 0, slot] = (
            task.weights[:, None] * n_batches / task.weights.sum()
        )
    return inputs, targets, shares


class _Disturbance:
    """Input noise and gate dropout, cut from tables drawn once: fresh draws would dominate."""

    def __init__(
        self,
        own_widths: np.ndarray,
        gains: np.ndarray,
        size: int,
        training: Training,
        seed: int,
        like: torch.Tensor,
    ) -> None:
        self.rng, self.size = np.random.default_rng([seed, 0, 1]), size
        self.noise, self.spreads, self.kept = [], [], None
        for position, widths in enumerate(own_widths if training.noise else []):
            rows = np.arange(1 + widths.max())[:, None]
            real = (rows > 0) & (rows <= widths[:, None, None])
            # Noise acts as a ridge penalty, so it grows with the inputs that the chain has read.
            spread = np.minimum(training.noise * np.sqrt(own_widths[: position + 1].sum(axis=0)), 2)
            self.spreads.append(like.new_tensor((spread * gains[position])[:, None, None] * real))
            rng = np.random.default_rng([seed, position, 2])
            self.noise.append(
                like.new_tensor(rng.standard_normal((len(rows), 2 * size), np.float32))
            )
        if training.dropout:
            q = training.state_size
            kept = (self.rng.random((3 * q, 64 * size)) >= training.dropout) / (
                1 - training.dropout
            )
            kept[q : 2 * q] = 1.0
            self.kept = like.new_tensor(kept)

    def __call__(
        self, blocks: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], list[torch.Tensor] | None]:
        if self.noise:
            start = int(self.rng.integers(self.size))
            blocks = [
                torch.addcmul(block, spread, noise[:, start : start + self.size])
                for block, spread, noise in zip(blocks, self.spreads, self.noise, strict=True)
            ]
        if self.kept is None:
            return blocks, None
        first = int(self.rng.integers(63 * self.size))
        starts = (first + self.size * np.arange(len(blocks))) % (63 * self.size)
        return blocks, [self.kept[:, start : start + self.size] for start in starts]


def _extract(
    weights: Weights, model: int, widths: np.ndarray, gains: np.ndarray, training: Training
) -> Network:
    def array(tensor: torch.Tensor) -> np.ndarray:
        return tensor.cpu().numpy()[model].astype(np.float64)

    cells = []
    for cell, width, gain in zip(weights.cells, widths, gains, strict=False):
        unscaled = array(cell.input)[:, : 1 + width] * np.r_[1.0, np.full(width, gain)]
        layers = [(array(weight), array(bias)) for weight, bias in cell.layers]
        cells.append(Cell(unscaled, array(cell.recurrent), layers))
    heads, biases = (
        array(part[: len(cells)].transpose(0, 1)) for part in (weights.heads, weights.biases)
    )
    return Network(cells, heads, biases, training.cumulative)
