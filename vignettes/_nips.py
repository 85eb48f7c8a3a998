"""The experiments of Neal and Zhang, on the challenge's official split."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import recall_score

from dvcstat import DVCClassifier, NealZhangClassifier, datasets
from vignettes._cache import cached

SETS = ("arcene", "dexter", "dorothea", "madelon")


def split(name, folder):
    """Training predictors and labels, then those for validation."""
    study = datasets.load_challenge(name, folder)
    return [part[rows] for rows in (study.is_train, ~study.is_train) for part in (study.X, study.y)]


@cached
def validate(name, folder, recipe):
    """Fit a recipe, or the default chain for "dvc", and score it on the validation rows."""
    X, y, X_valid, y_valid = split(name, folder)
    options = {"class_weight": "balanced", "random_state": 0}
    model = DVCClassifier(**options) if recipe == "dvc" else NealZhangClassifier(recipe, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the diagnostics are reported instead
        model.fit(X, y)
    errors = 1 - recall_score(y_valid, model.predict(X_valid), average=None)
    counts = np.unique(y_valid, return_counts=True)[1]
    row = {
        "set": name,
        "recipe": recipe,
        "error": errors.mean(),
        "se": np.sqrt((errors * (1 - errors) / counts).sum()) / 2,
        "n_read": model.get_support().sum(),
    }
    if recipe != "dvc":
        row |= {"members": model.members_, "diagnostics": model.diagnostics_}
    return row
