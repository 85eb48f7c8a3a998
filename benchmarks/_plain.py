"""The baseline for speed: the paper's algorithm with one plain torch model per candidate.

Ten blocks, five folds, and 30 epochs of 32 rows, as in ``method="paper"``.
"""

from typing import Any

import numpy as np
import torch

from benchmarks._peers import Fitted, folds_of, standardiser


class PlainChain(torch.nn.Module):
    def __init__(self, blocks: list[np.ndarray], state_size: int, n_classes: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.cells = torch.nn.ModuleList(torch.nn.LSTMCell(len(b), state_size) for b in blocks)
        self.head = torch.nn.Linear(state_size, n_classes)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        state = None
        for cell, block in zip(self.cells, self.blocks, strict=True):
            state = cell(values[:, block], state)
        return self.head(state[0])


def plain(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    torch.manual_seed(seed)
    encode, _ = standardiser(X)
    values, folds = torch.tensor(encode(X), dtype=torch.float32), folds_of(y, groups, seed)
    codes = torch.tensor(np.unique(y, return_inverse=True)[1])
    left = _blocks(values.numpy(), np.random.default_rng(seed))
    state_size = min(20, *map(len, left))

    def train(blocks: list[np.ndarray], rows: np.ndarray) -> PlainChain:
        model = PlainChain(blocks, state_size, int(codes.max()) + 1)
        optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=1e-4)
        for _ in range(30):
            for batch in torch.tensor(rows)[torch.randperm(len(rows))].split(32):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(model(values[batch]), codes[batch]).backward()
                optimiser.step()
        return model

    def errors(model: PlainChain, rows: np.ndarray) -> int:
        return int((model(values[rows]).argmax(dim=1) != codes[rows]).sum())

    rows, order, models, cv_errors = np.arange(len(y)), [], [], []
    while left:
        candidates = [train([*order, block], rows) for block in left]
        best = int(np.argmin([errors(model, rows) for model in candidates]))
        order.append(left.pop(best))
        models.append(candidates[best])
        cv_errors.append(
            sum(errors(train(order, rows[folds != k]), rows[folds == k]) for k in range(5))
        )
    model = models[int(np.argmin(cv_errors))]

    def predict(new: Any) -> np.ndarray:
        return model(torch.tensor(encode(new), dtype=torch.float32)).softmax(1).detach().numpy()

    return Fitted(predict, sum(map(len, model.blocks)), min(cv_errors) / len(y))


def _blocks(values: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    left, blocks = rng.permutation(values.shape[1]), []
    for n_left in range(min(10, len(left)), 0, -1):
        nearest = np.argsort(-np.abs(values[:, left[0]] @ values[:, left]))
        blocks.append(left[nearest[: len(left) // n_left]])
        left = left[~np.isin(left, blocks[-1])]
    return blocks
