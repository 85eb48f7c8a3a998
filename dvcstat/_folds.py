"""The one fold builder: stratified, whole subjects together, and content with tiny classes."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._input import check_count

Split = tuple[np.ndarray, np.ndarray]


def fold_ids(
    n_folds: int, codes: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Deal subjects to folds 0, 1, ... class by class; there are fewer folds if subjects run out.

    A subject is a group, or a row where there are none, and counts towards its commonest
    class. The result does not depend on how classes or groups are numbered.
    """
    subjects = np.arange(len(codes)) if groups is None else pd.factorize(groups)[0]
    classes = pd.factorize(codes)[0]
    counts = np.zeros((subjects.max() + 1, classes.max() + 1), dtype=np.int32)
    np.add.at(counts, (subjects, classes), 1)
    order = np.lexsort((rng.random(len(counts)), -counts.sum(axis=1), counts.argmax(axis=1)))
    return (np.argsort(order) % n_folds)[subjects]


def shuffle_within_classes(codes: np.ndarray, seed: int) -> np.ndarray:
    """Positions class by class, each class in random order: any even stride is stratified."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    return shuffled[np.argsort(codes[shuffled], kind="stable")]


def make_splits(
    cv: Any, codes: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> list[Split]:
    """Training and test rows, from a fold count, a scikit-learn splitter or a list of splits."""
    cv = 5 if cv is None else cv
    if isinstance(cv, Number | str) or not (hasattr(cv, "split") or np.iterable(cv)):
        ids = fold_ids(check_count("cv", cv, 2), codes, groups, rng)
        if ids.max() == 0:
            raise ValueError("Cross-validation needs at least two groups, but groups has one.")
        return [(np.flatnonzero(ids != k), np.flatnonzero(ids == k)) for k in range(ids.max() + 1)]
    given = cv.split(np.zeros((len(codes), 1)), codes, groups) if hasattr(cv, "split") else cv
    splits = [_read_split(split, len(codes), groups) for split in given]
    if not splits:
        raise ValueError("cv gave no splits. A generator is spent after one use: pass a list.")
    return splits


def _read_split(split: Any, n_rows: int, groups: np.ndarray | None) -> Split:
    try:
        train, test = (np.unique(np.arange(n_rows)[np.asarray(rows)]) for rows in split)
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"Each split in cv must be a pair of training and test rows, among {n_rows} rows."
        ) from error
    if not len(train) or not len(test):
        raise ValueError("A split in cv has no training rows or no test rows.")
    if np.intersect1d(train, test).size:
        raise ValueError("A split in cv has rows that are in both its training and its test part.")
    if groups is not None and np.intersect1d(groups[train], groups[test]).size:
        raise ValueError(
            "A split in cv puts rows of one group in both its training and its test part. "
            "Give cv as a fold count, or use a splitter that respects groups."
        )
    return train, test
