"""Find pairs of variables that tell classes apart only together, and U-shaped ones."""

import numpy as np

_SHORTLIST = 64


def pair_budget(n_rows: int, n_classes: int, n_strong: int) -> int:
    """How many inputs to cross: more where there are rows enough to detect a pair."""
    budget = min(3 * n_rows, 2000) * np.sqrt(2 / n_classes)
    # Amid many strong single variables a pair seldom adds much.
    return int(budget / 4 if n_strong > 100 else budget) if n_rows >= 60 else 30


def shortlist_pairs(inputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The pairs (2, few) of columns of (n, m) standardised inputs whose covariance differs most
    between classes. A column may pair with itself."""
    n_rows, width = inputs.shape
    between, total = np.zeros((2, width, width), dtype=np.float32)
    for code in np.unique(codes):
        members = inputs[codes == code]
        members = members - members.mean(axis=0)
        products = members.T @ members
        total += products
        products *= products
        products /= len(members)
        between += products
    total *= total
    total /= n_rows
    between -= total
    # Correlated inputs have noisier products.
    total /= n_rows
    total += 1
    between /= total
    partner = between.argmax(axis=1)
    pairs = np.sort([np.arange(width), partner], axis=0)
    best = np.argsort(-between[pairs[0], pairs[1]], kind="stable")[: 2 * _SHORTLIST]
    first = np.unique(pairs[0, best] * width + pairs[1, best], return_index=True)[1]
    return pairs[:, best[np.sort(first)[:_SHORTLIST]]]
