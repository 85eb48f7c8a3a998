"""What the two rotations share as scikit-learn transformers."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from dvcstat._base import Estimator


class Rotation(TransformerMixin, Estimator):
    """A transformer whose outputs are new columns. Subclasses define ``_output_names``."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that ``transform`` returns."""
        check_is_fitted(self)
        if input_features is not None:
            if self.schema_.named and not np.array_equal(input_features, self.schema_.names):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to the number of features, "
                    f"{self.n_features_in_}; got {len(input_features)}."
                )
        return np.array(self._output_names(), dtype=object)
