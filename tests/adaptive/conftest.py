from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

from benchmarks.adaptive_simulations import subgroup_data
from dvcstat import DVCClassifier, SequentialClassifier, avs_tree


class Study(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_new: pd.DataFrame
    y_new: np.ndarray
    needs_new: np.ndarray
    dvc: Any
    avs: Any
    sequential: Any


@pytest.fixture(scope="session")
def study():
    """Three regions that need one, two and three priced assays."""
    X, y, needs = subgroup_data("silent blocks", 0, 2500)
    names = [f"gène {j} $x$" for j in range(30)]
    X, y = pd.DataFrame(X, columns=names), np.array(["ill", "well"])[y]
    blocks = {"blood": names[:5], "scan": names[5:10], "biopsy": names[10:15]}
    costs = {"blood": 10, "scan": 20, "biopsy": 30}
    dvc = DVCClassifier(blocks=blocks, order="given", costs=costs, random_state=0)
    training = X[:900], y[:900]
    dvc.fit(*training)
    rules = avs_tree(dvc, *training), SequentialClassifier(FrozenEstimator(dvc)).fit(*training)
    return Study(*training, X[900:], y[900:], needs[900:], dvc, *rules)


@pytest.fixture(params=["avs", "sequential"])
def rule(request, study):
    return getattr(study, request.param)
