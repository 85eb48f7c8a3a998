"""Read what comes with one value per row: labels, weights and groups."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from dvcstat._input._columns import text_key, warn_of_variants
from dvcstat._input._limits import MAX_CLASSES
from dvcstat._input._options import check_number, listed


@dataclass(frozen=True, eq=False)
class Labels:
    """Checked labels: the ``classes`` that occur, and each row's position among them."""

    classes: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> "Labels":
        """The labels of some rows, without the classes that they lack."""
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels(self.classes[kept], codes)


def read_vector(name: str, values: Any, X: Any) -> np.ndarray:
    """One value for each row of ``X``, which must be as the user gave it, with its index."""
    refuse_misaligned(name, values, X)
    vector = np.asarray(values)
    if vector.dtype.kind == "T":
        vector = vector.astype(object)
    if vector.dtype.kind == "U" and isinstance(values, list | tuple):
        # np.asarray would turn a NaN among strings into the text "nan".
        mixed = np.array(values, dtype=object)
        vector = mixed if pd.isna(mixed).any() else vector
    if vector.ndim == 2 and vector.shape[1] == 1:
        warnings.warn(
            f"A column-vector {name} was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=2,
        )
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, one value a row; got shape {vector.shape}.")
    n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X, dtype=object))
    if len(vector) != n_rows:
        turned = getattr(X, "shape", ())[1:] == (len(vector),)
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} and {len(vector)}."
            + (" If the cases are the columns of X, transpose it." if turned else "")
        )
    return vector


def read_labels(y: Any, X: Any) -> Labels:
    """Check class labels. Classes are sorted, unless ``y`` is already a Labels."""
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    if isinstance(y, Labels):
        labels = Labels(y.classes, read_vector("y", y.codes, X))
    else:
        labels = _encode(read_vector("y", y, X))
    classes = labels.classes
    if len(classes) < 2:
        raise ValueError(
            f"Two classes are needed, but y has only one class, {listed(classes)}, "
            f"in {len(labels)} sample(s)."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes)} classes ({listed(classes)}); the limit is {MAX_CLASSES}. "
            "This is a classifier, and does not model continuous outcomes."
        )
    if len(labels) > 20 and 2 * len(classes) > len(labels):
        raise ValueError(
            f"y looks continuous: {len(classes)} different values in {len(labels)} rows "
            f"({listed(classes)}). This is a classifier and needs class labels."
        )
    _check_spelling(classes)
    _refuse_labels_in_predictors(y, X)
    return labels


def read_weights(sample_weight: Any, X: Any) -> np.ndarray:
    """Finite, non-negative float64 weights; ones if none are given."""
    if sample_weight is None or np.isscalar(sample_weight):
        n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X, dtype=object))
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    given = read_vector("sample_weight", sample_weight, X)
    weights = np.array(pd.to_numeric(given, errors="coerce"), dtype=np.float64)
    invalid = ~(np.isfinite(weights) & (weights >= 0))
    if invalid.any():
        raise ValueError(
            f"sample_weight must be finite and not negative; got {listed(given[invalid])}."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")
    return weights


def read_groups(groups: Any, X: Any, name: str = "groups") -> np.ndarray | None:
    """Group codes from 0, in order of first appearance; None if there are no groups."""
    if groups is None:
        return None
    vector = read_vector(name, groups, X)
    _refuse_missing(name, vector)
    if vector.dtype.kind in "OU":
        vector = np.array([text_key(str(value)) for value in vector])
    return pd.factorize(vector)[0]


def class_weights(class_weight: Any, labels: Labels, weights: np.ndarray) -> np.ndarray:
    """One factor per class, from None, "balanced" or a mapping from class to weight."""
    n_classes = len(labels.classes)
    if class_weight is None:
        return np.ones(n_classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels.codes, weights, n_classes)
        return totals.sum() / n_classes / np.where(totals > 0, totals, np.inf)
    if isinstance(class_weight, pd.Series):
        class_weight = class_weight.to_dict()
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            "class_weight must be None, 'balanced' or a weight for each class by name; "
            f"got {class_weight!r}."
        )
    classes = labels.classes.tolist()
    unknown = [label for label in class_weight if label not in classes]
    # A fold may lack a rare class, so extra names are wrong only if some class has no weight.
    if unknown and any(label not in class_weight for label in classes):
        raise ValueError(
            f"class_weight names {listed(unknown)}, but the classes are {listed(classes)}."
        )
    given = [class_weight.get(label, 1.0) for label in classes]
    return np.array([check_number("class_weight", weight, strict=True) for weight in given])


def _encode(values: np.ndarray) -> Labels:
    _refuse_missing("y", values)
    if values.dtype.kind == "O":
        values = pd.Series(values, dtype=object).infer_objects().to_numpy()
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: y is complex.")
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise ValueError("Input y contains infinity, which is not a class label.")
        if (fractional := values != np.round(values)).any():
            raise ValueError(
                f"Unknown label type: y looks continuous ({listed(values[fractional], 3)}). "
                "This is a classifier and needs class labels."
            )
    if values.dtype.kind == "O" and not all(isinstance(value, str) for value in values):
        kinds = {type(value): value for value in values}
        raise ValueError(
            f"Unknown label type: y must be all text or all numbers; got {listed(kinds.values())}."
        )
    return Labels(*np.unique(values, return_inverse=True))


def _check_spelling(classes: np.ndarray) -> None:
    texts = pd.Series([str(label) for label in classes])
    if (alike := texts.map(text_key).duplicated(keep=False)).any():
        raise ValueError(
            f"The labels {listed(texts[alike])} in y differ only by spaces, or by how Unicode "
            "stores them. Trim or retype them."
        )
    warn_of_variants(texts, "y", "classes")


def _refuse_missing(name: str, values: np.ndarray) -> None:
    missing = pd.isna(values)
    if values.dtype.kind in "OU":
        missing |= np.array(
            [isinstance(value, str) and not value.strip() for value in values], bool
        )
    if missing.any():
        raise ValueError(
            f"Input {name} contains NaN: it is missing or blank in {missing.sum()} row(s), first "
            f"in row {missing.argmax() + 1} (counting from 1). Fill in or drop those rows."
        )


def _refuse_labels_in_predictors(y: Any, X: Any) -> None:
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and isinstance(y.name, str):
        column = X.get(y.name)
        if column is not None and np.array_equal(column.astype(str), y.astype(str)):
            raise ValueError(f"Column {y.name!r} of X is y itself. Drop it from X.")


def refuse_misaligned(name: str, values: Any, X: Any) -> None:
    if not (isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)):
        return
    ours, theirs = X.index, values.index
    same_labels = len(ours) == len(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all()
    if same_labels and not ours.equals(theirs):
        raise ValueError(
            f"X and {name} have the same index labels in different orders, so their rows do not "
            f"match. Use {name}.loc[X.index], or {name}.to_numpy() to match by position."
        )
