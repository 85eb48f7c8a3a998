"""Every public estimator with settings that fit in moments, and a small study to fit them on."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

import dvcstat

CHAIN = dvcstat.DVCClassifier(cv=2, epochs=3, max_length=2, random_state=0)
SAMPLER = {"n_chains": 2, "n_draws": 8, "n_warmup": 8, "random_state": 0}
MODELS = {
    "dvc": CHAIN,
    "paper": clone(CHAIN).set_params(method="paper", n_blocks=2, epochs=10, learning_rate=0.05),
    "avs": dvcstat.AVSClassifier(CHAIN, random_state=0),
    "sequential": dvcstat.SequentialClassifier(CHAIN, random_state=0),
    "mlp": dvcstat.BayesianMLPClassifier(hidden=(3,), **SAMPLER),
    "diffusion": dvcstat.DiffusionTreeClassifier(**SAMPLER),
    "recipe": dvcstat.NealZhangClassifier(recipe="small", **SAMPLER),
    "tree": dvcstat.RegressionTree(minsplit=6, xval=2, random_state=0),
    "screener": dvcstat.Screener(),
    "pca": dvcstat.PowerPCA(2),
    "rotation": dvcstat.SpanRotation(),
}
CLASSIFIERS = [name for name, model in MODELS.items() if is_classifier(model)]
SELECTORS = [name for name, model in MODELS.items() if hasattr(model, "get_support")]
TRANSFORMERS = [name for name, model in MODELS.items() if hasattr(model, "transform")]

# Eight draws are too few for chains to agree.
short_chains = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def each(names=MODELS):
    return pytest.mark.parametrize("name", list(names))


def fit(name, X, y, **arguments):
    return clone(MODELS[name]).fit(X, y, **arguments)


def answer(model, X):
    """A fitted model's main output, as a dense array of numbers."""
    if is_classifier(model):
        return model.predict_proba(X)
    result = model.predict(X) if is_regressor(model) else model.transform(X)
    if isinstance(result, pd.DataFrame):
        result = result.apply(lambda c: c.cat.codes if c.dtype == "category" else c)
    return result.toarray() if sparse.issparse(result) else np.asarray(result, dtype=float)


def study(n_rows=48, n_classes=2):
    """Small counts with awkward names. The first two columns tell the classes apart."""
    y = np.arange(n_rows) % n_classes
    rates = np.ones((n_rows, 6))
    rates[:, :2] += 6 * y[:, None]
    counts = np.random.default_rng(0).poisson(rates).astype(float)
    return pd.DataFrame(counts, columns=["HLA-A", "0_x", "a;b", "größe", "$x$", "my gene"]), y
