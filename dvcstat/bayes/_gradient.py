"""The network's forward and backward pass, for all chains at once, on preallocated buffers.

A sampler calls these tens of thousands of times on small arrays, so the number of torch calls is
what counts. The layers above the first are so small that they run in NumPy, on the same memory:
its stacked products and its tanh cost a half to a sixth of torch's. Cases are the last axis.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
import torch

_tanh_backward = torch.ops.aten.tanh_backward.grad_input


class Likelihood(Protocol):
    """The data's side of the model, as a function of outputs (chains, outputs, cases)."""

    def log_likelihood(self, outputs: torch.Tensor) -> np.ndarray:
        """Return one value per chain."""

    def residual(self, outputs: torch.Tensor, out: torch.Tensor) -> None:
        """Write the gradient of minus the log likelihood to ``out``."""


class ClassLikelihood:
    """Logistic likelihood for one row of ``targets``, softmax for several rows of indicators."""

    def __init__(self, targets: np.ndarray) -> None:
        self.targets = torch.tensor(targets, dtype=torch.float32)
        self.binary = targets.shape[-2] == 1

    def log_likelihood(self, outputs: torch.Tensor) -> np.ndarray:
        if self.binary:
            terms = self.targets * outputs - torch.nn.functional.softplus(outputs)
        else:
            terms = self.targets * torch.log_softmax(outputs, 1)
        return terms.sum((1, 2), dtype=torch.float64).numpy()

    def residual(self, outputs: torch.Tensor, out: torch.Tensor) -> None:
        if self.binary:
            torch.sigmoid(outputs, out=out).sub_(self.targets)
        else:
            torch.sub(torch.softmax(outputs, 1), self.targets, out=out)


class LayerBuffer:
    """One float32 value per weight: ``flat`` and its views ``layers`` (chains, units, sources)."""

    def __init__(self, shapes: Sequence[tuple[int, int, int]], widths: Sequence[int]) -> None:
        sizes = [int(np.prod(shape)) for shape in shapes]
        self.flat = torch.zeros(sum(sizes), dtype=torch.float32)
        self.layers = [part.view(s) for part, s in zip(self.flat.split(sizes), shapes, strict=True)]
        self.upper = self.flat[sizes[0] :]
        #: NumPy views that leave out the constant units.
        self.arrays = [layer.numpy()[:, :w] for layer, w in zip(self.layers, widths, strict=True)]

    def load(self, values: Sequence[np.ndarray]) -> None:
        # A trajectory that diverged leaves NaN in the constant units' rows too.
        self.flat.zero_()
        for array, value in zip(self.arrays, values, strict=True):
            array[...] = value


class BatchedNetwork:
    """A tanh network per chain.

    ``n_sources`` counts the rows of the design, which carries the first layer's bias itself.
    ``widths`` are the sizes of the hidden layers and of the output. Each hidden layer gets one more
    unit, held at 1, to feed the next layer's bias. The slope of tanh is 0 there, so the weights
    into that unit have no gradient and stay at 0.
    """

    def __init__(self, n_chains: int, n_sources: int, widths: Sequence[int], n_cases: int) -> None:
        units = [width + 1 for width in widths[:-1]] + [widths[-1]]
        self._shapes = [(n_chains, to, source) for source, to in pairwise([n_sources, *units])]
        self._widths = widths
        self.weights, self.gradient = self.new_buffer(), self.new_buffer()
        self.values = [torch.zeros(n_chains, k, n_cases, dtype=torch.float32) for k in units]
        self.errors = [torch.zeros_like(value) for value in self.values]
        self._arrays = [value.numpy() for value in self.values]
        self._errors, self._weights, self._gradients = (
            [part.numpy() for part in parts]
            for parts in (self.errors, self.weights.layers, self.gradient.layers)
        )

    def new_buffer(self) -> LayerBuffer:
        return LayerBuffer(self._shapes, self._widths)

    def set_design(self, design: torch.Tensor) -> None:
        """Use inputs (sources, cases) common to the chains, or (chains, sources, cases)."""
        self._design, self._design_t = design.contiguous(), design.mT.contiguous()
        first = [self.weights.layers[0], self.gradient.layers[0], self.values[0], self.errors[0]]
        if design.ndim == 2:
            self._first, self._multiply = [part.flatten(0, 1) for part in first], torch.mm
        else:
            self._first, self._multiply = first, torch.bmm

    def forward(self) -> torch.Tensor:
        """Return the outputs (chains, outputs, cases) for the current ``weights``."""
        self._multiply(self._first[0], self._design, out=self._first[2])
        return self.forward_from_sums()

    def set_sums(self, sums: np.ndarray) -> None:
        """Set the first layer's summed inputs (chains, units, cases) directly."""
        self._arrays[0][:, : self._widths[0]] = sums

    def forward_from_sums(self) -> torch.Tensor:
        """Finish the forward pass from the first layer's summed inputs, held in ``values[0]``."""
        for index in range(1, len(self.values)):
            below = self._arrays[index - 1]
            np.tanh(below, out=below)
            below[:, -1] = 1
            np.matmul(self._weights[index], below, out=self._arrays[index])
        return self.values[-1]

    def backward(self, likelihood: Likelihood) -> None:
        """Fill ``gradient`` with that of minus the log likelihood, after a forward pass."""
        likelihood.residual(self.values[-1], self.errors[-1])
        for index in range(len(self.errors) - 1, 0, -1):
            error, below = self._errors[index], self.errors[index - 1]
            np.matmul(error, self._arrays[index - 1].swapaxes(1, 2), out=self._gradients[index])
            spread = np.multiply if error.shape[1] == 1 else np.matmul
            spread(self._weights[index].swapaxes(1, 2), error, out=self._errors[index - 1])
            _tanh_backward(below, self.values[index - 1], grad_input=below)
        self._multiply(self._first[3], self._design_t, out=self._first[1])
