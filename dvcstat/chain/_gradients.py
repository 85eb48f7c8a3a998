"""Weights of a batch of chains in one flat tensor, and their gradient.

The backward pass is written out because autograd's bookkeeping costs more than
the arithmetic at these sizes. The tests hold it against ``torch.nn.LSTMCell``.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from dvcstat.chain._network import Cell, State, read_out, run_cells

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.default


class Weights:
    """Cells and softmax heads of ``n_models`` chains, as views of ``flat``, starting at zero."""

    def __init__(
        self,
        n_models: int,
        widths: Sequence[int],
        state_size: int,
        gate_layers: int,
        n_classes: int,
        like: Tensor,
    ) -> None:
        q, length = state_size, len(widths)
        shapes: list[tuple[int, ...]] = [(length, n_models, n_classes, size) for size in (q, 1)]
        for width in widths:
            shapes += [(n_models, 4 * q, 1 + width), (n_models, 4 * q, q)]
            shapes += [(n_models, 4, q, q), (n_models, 4, q, 1)] * (gate_layers - 1)
        sizes = [math.prod(shape) for shape in shapes]
        self.flat = like.new_zeros(sum(sizes))
        views = (
            part.view(shape) for part, shape in zip(self.flat.split(sizes), shapes, strict=True)
        )
        self.heads, self.biases = next(views), next(views)
        self.cells = [
            Cell(
                next(views),
                next(views),
                [(next(views), next(views)) for _ in range(1, gate_layers)],
            )
            for _ in widths
        ]


def fill_gradient(
    weights: Weights,
    gradient: Weights,
    inputs: Sequence[Tensor],
    targets: Tensor,
    shares: Tensor,
    cumulative: bool,
    kept: Sequence[Tensor] | None = None,
) -> None:
    """Write the gradient of the weighted cross-entropy, summed over lengths, into ``gradient``.

    ``inputs`` are (models, 1 + width, n), ``targets`` is (models, K, n), and ``shares``
    (length, models, 1, n) is the weight of each case in the loss at each length.
    """
    states = run_cells(weights.cells, inputs, torch.sigmoid, _tanh, kept)
    hidden = torch.stack([state.hidden for state in states])
    logits = read_out(weights.heads, weights.biases, hidden, cumulative)
    d_logits = logits.softmax(dim=2).sub_(targets).mul_(shares)
    if cumulative:
        d_logits = d_logits.flip(0).cumsum(0).flip(0)
    torch.matmul(d_logits, hidden.mT, out=gradient.heads)
    torch.sum(d_logits, dim=3, keepdim=True, out=gradient.biases)
    d_hiddens = (weights.heads.mT @ d_logits).unbind()

    n_models, q, n_cases = hidden.shape[1:]
    d_sums = hidden.new_empty(n_models, 4 * q, n_cases)
    d_gates = d_sums[:, : 3 * q]
    d_entering, d_staying, d_leaving, d_proposal = d_sums.chunk(4, dim=1)
    carried = None
    for position in reversed(range(len(states))):
        state, d_hidden = states[position], d_hiddens[position]
        d_memory = _tanh_backward(d_hidden * state.output_gate, state.squashed)
        if carried is not None:
            d_memory += carried
        torch.mul(d_memory, state.proposal, out=d_entering)
        torch.mul(d_hidden, state.squashed, out=d_leaving)
        if position:
            torch.mul(d_memory, states[position - 1].memory, out=d_staying)
            carried = d_memory * state.forget_gate
        else:
            d_staying.zero_()
        if kept is not None:
            d_gates *= kept[position]
        _sigmoid_backward(d_gates, state.gates, grad_input=d_gates)
        torch.mul(_tanh_backward(d_memory, state.proposal), state.input_gate, out=d_proposal)

        cell, d_cell = weights.cells[position], gradient.cells[position]
        d_first = _through_layers(cell, d_cell, state, d_sums)
        torch.bmm(d_first, inputs[position].mT, out=d_cell.input)
        if position:
            torch.bmm(d_first, states[position - 1].hidden.mT, out=d_cell.recurrent)
            d_hiddens[position - 1].baddbmm_(cell.recurrent.mT, d_first)
        else:
            d_cell.recurrent.zero_()


def _through_layers(cell: Cell, d_cell: Cell, state: State, d_sums: Tensor) -> Tensor:
    for depth in reversed(range(len(cell.layers))):
        inner, (d_weight, d_bias) = state.inner[depth], d_cell.layers[depth]
        d_outer = d_sums.view(inner.shape)
        torch.matmul(d_outer, inner.mT, out=d_weight)
        torch.sum(d_outer, dim=3, keepdim=True, out=d_bias)
        d_sums = _tanh_backward(cell.layers[depth][0].mT @ d_outer, inner).view(d_sums.shape)
    return d_sums


def _tanh(values: Tensor) -> Tensor:
    # On CPUs torch's tanh costs four times its sigmoid.
    half = (values + values).sigmoid_()
    return half.add_(half).sub_(1.0)
