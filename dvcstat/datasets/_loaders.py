"""Public data sets."""

import pandas as pd
from sklearn.datasets import load_breast_cancer


def load_wisconsin() -> tuple[pd.DataFrame, pd.Series]:
    """The Wisconsin diagnostic breast cancer data, from scikit-learn's copy.

    Returns 30 measurements of 569 tumours, and each diagnosis, "benign" or "malignant".
    The data are the work of W. H. Wolberg, W. N. Street and O. L. Mangasarian.
    """
    data = load_breast_cancer(as_frame=True)
    return data.data, pd.Series(data.target_names[data.target], name="diagnosis")
