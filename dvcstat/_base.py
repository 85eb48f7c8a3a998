"""What all estimators share: scikit-learn's tags, and reading input through the door."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dvcstat._input import (
    Labels,
    Schema,
    Table,
    read_labels,
    read_matching,
    read_table,
    refuse_misaligned,
)


class Estimator(BaseEstimator):
    """An estimator whose input passes the door, and which keeps its columns in ``schema_``."""

    schema_: Schema

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns.")
        return self.schema_.names

    def _read_new(self, X: Any, columns: np.ndarray | None = None, optional: bool = False) -> Table:
        """The given training columns (all by default) of new data."""
        check_is_fitted(self)
        owner = type(self).__name__
        return read_matching(X, self.schema_, columns, owner=owner, optional=optional)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    """An Estimator of class labels.

    Set ``schema_`` and ``classes_`` with the rest of the fitted state, at the end
    of ``fit``, so that an interrupted fit leaves the estimator as it was.
    """

    classes_: np.ndarray

    @staticmethod
    def _read_training(X: Any, y: Any) -> tuple[Table, Labels]:
        table = read_table(X)
        return table, read_labels(y, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases whose class is predicted correctly."""
        refuse_misaligned("y", y, X)
        return super().score(X, y, sample_weight)


class Selector(SelectorMixin, Estimator):
    """An Estimator that selects columns. Subclasses define ``_get_support_mask``."""

    def transform(self, X: Any) -> Any:
        """Keep the selected columns, in their training order.

        Named columns are matched by name, and unselected ones may be absent. Sparse
        input stays sparse. The result is a data frame if a selected column is a factor.
        """
        check_is_fitted(self)
        table = self._read_new(X, self.get_support(indices=True))
        if not table.shape[1]:
            warnings.warn(
                "No features were selected, so the result has no columns. If a later step needs "
                "some, select with Screener, whose min_features guarantees them.",
                stacklevel=2,
            )
        if table.schema.levels:
            frame = table.to_frame()
            return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame
        return table.values.tocsr() if table.is_sparse else np.array(table.values)
