"""The chain of LSTM cells, with one forward pass for NumPy (prediction) and torch (training).

Cases run along the last axis. In training every array has one more leading
axis, over the models of a batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from dvcstat._codec import saveable


@saveable
@dataclass(frozen=True, eq=False)
class Cell:
    """The weights of one block. Gates are stacked as input, forget, output, proposal.

    Attributes
    ----------
    input : (4q, 1 + width)
        The first column is the bias.
    recurrent : (4q, q)
    layers : list of pairs, (4, q, q) and (4, q, 1)
        Weights and biases of each gate's further layers, if any.
    """

    input: Any
    recurrent: Any
    layers: list[tuple[Any, Any]]


class State(NamedTuple):
    """What a cell computed, each (q, n) except ``gates`` (3q, n) and ``inner`` (4, q, n)."""

    inner: list[Any]
    gates: Any
    input_gate: Any
    forget_gate: Any
    output_gate: Any
    proposal: Any
    memory: Any
    squashed: Any
    hidden: Any


def run_cells(
    cells: Sequence[Cell],
    inputs: Sequence[Any],
    sigmoid: Callable[[Any], Any] = expit,
    tanh: Callable[[Any], Any] = np.tanh,
    kept: Sequence[Any] | None = None,
) -> list[State]:
    """Pass (1 + width, n) inputs, whose first row is ones, along the chain.

    ``kept`` holds each cell's (3q, n) dropout factors for its gates.
    """
    states: list[State] = []
    for position, (cell, block) in enumerate(zip(cells, inputs, strict=False)):
        q = cell.recurrent.shape[-1]
        sums = cell.input @ block
        if states:
            sums += cell.recurrent @ states[-1].hidden
        inner = []
        for weight, bias in cell.layers:
            inner.append(tanh(sums).reshape(*sums.shape[:-2], 4, q, -1))
            sums = (weight @ inner[-1] + bias).reshape(sums.shape)
        gates, proposal = sigmoid(sums[..., : 3 * q, :]), tanh(sums[..., 3 * q :, :])
        used = gates if kept is None else gates * kept[position]
        entering, staying, leaving = (used[..., k * q : (k + 1) * q, :] for k in range(3))
        memory = entering * proposal
        if states:
            memory += staying * states[-1].memory
        squashed = tanh(memory)
        hidden = leaving * squashed
        states.append(
            State(inner, gates, entering, staying, leaving, proposal, memory, squashed, hidden)
        )
    return states


def read_out(heads: Any, biases: Any, hidden: Any, cumulative: bool) -> Any:
    """Logits (length, K, n) after each cell, from its hidden state or from all so far."""
    logits = heads @ hidden
    logits += biases
    return logits.cumsum(0) if cumulative else logits


@saveable
@dataclass(frozen=True, eq=False)
class Network:
    """Trained cells, with softmax weights (length, K, q) and biases (length, K, 1) for each."""

    cells: list[Cell]
    heads: np.ndarray
    biases: np.ndarray
    cumulative: bool

    def logits(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Logits (len(blocks), n, K) in float64, from the first few blocks, each (n, width)."""
        inputs = [np.vstack([np.ones(len(block)), block.T]) for block in blocks]
        hidden = np.stack([state.hidden for state in run_cells(self.cells, inputs)])
        length = len(blocks)
        logits = read_out(self.heads[:length], self.biases[:length], hidden, self.cumulative)
        return logits.transpose(0, 2, 1)
