"""Lay the training rows of many chains out as padded mini-batches, and disturb them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from dvcstat._folds import shuffle_within_classes
from dvcstat.chain._settings import Training

_MAX_NOISE = 2.0


@dataclass(frozen=True, eq=False)
class Task:
    """One chain's training rows: an (n, width) array per block, class codes and row weights."""

    blocks: list[np.ndarray]
    codes: np.ndarray
    weights: np.ndarray


class Entry:
    """How one block enters its cell in training: shrunk, and if wide, through few directions.

    Both are linear, and are folded into the cell's input weights afterwards.
    """

    def __init__(self, block: np.ndarray, codes: np.ndarray, rank: int, seed: int) -> None:
        self.block_width = block.shape[1]
        # Adam moves every weight at one pace, so a wide block would saturate its gates at once.
        self.gain = min(1.0, math.sqrt(5 / self.block_width))
        self.basis = _directions(block, codes, rank, seed) if 0 < rank < self.block_width else None
        self.inputs = (block if self.basis is None else block @ self.basis) * np.float32(self.gain)
        self.width = self.inputs.shape[1]

    def unfold(self, weights: np.ndarray) -> np.ndarray:
        """Weights on the block itself, from (4q, 1 + padded width) weights on ``inputs``."""
        slopes = self.gain * weights[:, 1 : 1 + self.width]
        return np.hstack([weights[:, :1], slopes if self.basis is None else slopes @ self.basis.T])


def _directions(block: np.ndarray, codes: np.ndarray, rank: int, seed: int) -> np.ndarray:
    """An orthonormal basis of the class means and, roughly, the leading principal axes."""
    rank = min(rank, len(block) - 1)
    onehot = (codes[:, None] == np.unique(codes)[1:]).astype(block.dtype)
    n_axes = max(rank - onehot.shape[1], 0)
    probes = np.random.default_rng(seed).standard_normal((block.shape[1], n_axes), np.float32)
    spanning = block.T @ np.hstack([onehot, block @ probes])
    # A block of low rank would leave the last directions to rounding; this jitter fixes them.
    spanning[:, onehot.shape[1] :] += 1e-3 * len(block) * probes
    return np.linalg.qr(spanning)[0]


class Batches:
    """Mini-batches that serve every task at once. Padding has no weight and no effect.

    Input noise and gate dropout are cut from tables drawn once, since fresh draws
    would cost more than the training itself.

    Attributes
    ----------
    entries : list of lists of Entry, by task and position
    own_widths : int array (length, tasks)
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        n_classes: int,
        training: Training,
        seed: int,
        like: torch.Tensor,
    ) -> None:
        self.entries = [
            [Entry(block, task.codes, training.rank, seed) for block in task.blocks]
            for task in tasks
        ]
        length, n_rows = max(map(len, self.entries)), max(len(task.codes) for task in tasks)
        self.own_widths = np.zeros((length, len(tasks)), dtype=int)
        for model, entries in enumerate(self.entries):
            self.own_widths[: len(entries), model] = [entry.width for entry in entries]
        self.count = math.ceil(n_rows / training.batch_size)
        self._size = math.ceil(n_rows / self.count)
        self._rng = np.random.default_rng([seed, 0, 1])
        self._deal(tasks, n_classes, training.every_length, seed, like)
        self._noise = self._draw_noise(training.noise, seed, like) if training.noise else []
        self._kept = self._draw_dropout(training, like) if training.dropout else None

    def __getitem__(
        self, step: int
    ) -> tuple[list[torch.Tensor], torch.Tensor, torch.Tensor, list[torch.Tensor] | None]:
        """Inputs, targets, shares and dropout factors, as ``fill_gradient`` takes them."""
        blocks, targets, shares = self._batches[step % self.count]
        size, kept = self._size, None
        if self._noise:
            start = int(self._rng.integers(size))
            blocks = [
                torch.addcmul(block, spread, noise[:, start : start + size])
                for block, (spread, noise) in zip(blocks, self._noise, strict=True)
            ]
        if self._kept is not None:
            span = self._kept.shape[1] - size
            starts = (self._rng.integers(span) + size * np.arange(len(blocks))) % span
            kept = [self._kept[:, start : start + size] for start in starts]
        return blocks, targets, shares, kept

    def _deal(
        self,
        tasks: Sequence[Task],
        n_classes: int,
        every_length: bool,
        seed: int,
        like: torch.Tensor,
    ) -> None:
        def zeros(*shape: int) -> np.ndarray:
            return np.zeros((self.count, *shape, self._size), np.float32)

        inputs = [zeros(len(tasks), 1 + width) for width in self.own_widths.max(axis=1)]
        targets, shares = zeros(len(tasks), n_classes), zeros(len(inputs), len(tasks), 1)
        for model, (task, entries) in enumerate(zip(tasks, self.entries, strict=True)):
            # Dealing class by class gives every batch the same class mix.
            rows = shuffle_within_classes(task.codes, seed)
            slot, batch = np.divmod(np.argsort(rows), self.count)
            for block, entry in zip(inputs, entries, strict=False):
                block[:, model, 0] = 1.0
                block[batch, model, 1 : 1 + entry.width, slot] = entry.inputs
            targets[batch, model, task.codes, slot] = 1.0
            scored = slice(0 if every_length else len(entries) - 1, len(entries))
            share = task.weights * self.count / task.weights.sum()
            shares[batch, scored, model, 0, slot] = share[:, None]
        *blocks, on_targets, on_shares = (
            torch.from_numpy(array).to(like) for array in (*inputs, targets, shares)
        )
        self._batches = [
            ([block[k] for block in blocks], on_targets[k], on_shares[k]) for k in range(self.count)
        ]

    def _draw_noise(
        self, level: float, seed: int, like: torch.Tensor
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each position's spreads (tasks, 1 + width, 1) and standard normal table."""
        spreads = [np.zeros((len(self.entries), 1 + w, 1)) for w in self.own_widths.max(axis=1)]
        for model, entries in enumerate(self.entries):
            # Noise acts as a ridge penalty, so it grows with the inputs that the chain has read.
            n_read = np.cumsum([entry.block_width for entry in entries])
            for spread, entry, count in zip(spreads, entries, n_read, strict=False):
                deviation = min(level * math.sqrt(count), _MAX_NOISE)
                spread[model, 1 : 1 + entry.width] = deviation * entry.gain
        tables = (
            np.random.default_rng([seed, position, 2]).standard_normal(
                (spread.shape[1], 2 * self._size)
            )
            for position, spread in enumerate(spreads)
        )
        return [
            (like.new_tensor(spread), like.new_tensor(table))
            for spread, table in zip(spreads, tables, strict=True)
        ]

    def _draw_dropout(self, training: Training, like: torch.Tensor) -> torch.Tensor:
        q, rate = training.state_size, training.dropout
        kept = (self._rng.random((3 * q, self._size + 4096)) >= rate) / (1 - rate)
        kept[q : 2 * q] = 1.0
        return like.new_tensor(kept)
