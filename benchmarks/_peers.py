"""DVC and its peers behind one signature: fit on training rows, return a predictor.

Each peer is imputed, scaled and tuned on the training rows alone, with the same
five stratified folds (whole groups together).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

import dvcstat
from dvcstat._folds import fold_ids
from dvcstat._input import read_matching, read_table
from dvcstat._scaling import fit_scaling


@dataclass(frozen=True)
class Fitted:
    """``predict`` gives class probabilities, or one-hot rows if ``has_probabilities`` is false."""

    predict: Callable[[Any], np.ndarray]
    n_variables: int
    cv_error: float = np.nan
    has_probabilities: bool = True


def dvc(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    model = dvcstat.DVCClassifier(random_state=seed).fit(X, y, groups=groups)
    return Fitted(model.predict_proba, model.get_support().sum(), model.cv_error_)


def forest(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    table = read_table(X)
    has_gaps = table.schema.levels or (not table.is_sparse and np.isnan(table.values).any())
    encode = standardiser(X)[0] if has_gaps else lambda rows: rows
    model = RandomForestClassifier(500, n_jobs=-1, random_state=seed).fit(encode(X), y)
    return Fitted(lambda rows: model.predict_proba(encode(rows)), X.shape[1])


def ridge(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    encode, _ = standardiser(X)
    values = encode(X)
    # Rotating to the span of the rows leaves the ridge solution as it is, and is far quicker.
    wide = values.shape[1] > len(y)
    rotate = KernelPCA().fit(values).transform if wide else lambda rows: rows
    values, folds = rotate(values), folds_of(y, groups, seed)
    strengths = np.logspace(-4, 2, 10)
    losses = np.zeros(len(strengths))
    for fold in range(5):
        model = LogisticRegression(max_iter=300, warm_start=True)
        train, test = folds != fold, (folds == fold) & np.isin(y, y[folds != fold])
        for step, strength in enumerate(strengths):
            model.set_params(C=strength).fit(values[train], y[train])
            true = y[test, None] == model.classes_
            losses[step] -= np.log(model.predict_proba(values[test])[true] + 1e-15).sum()
    model = LogisticRegression(C=strengths[losses.argmin()], max_iter=1000).fit(values, y)
    return Fitted(lambda rows: model.predict_proba(rotate(encode(rows))), X.shape[1])


def svm(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    encode, _ = standardiser(X)
    values, folds = encode(X), folds_of(y, groups, seed)
    distances = euclidean_distances(values, squared=True) / values.shape[1]
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]

    def error(setting: tuple[float, float]) -> float:
        model = SVC(C=setting[0], kernel="precomputed")
        return np.mean(cross_val_predict(model, np.exp(-setting[1] * distances), y, cv=splits) != y)

    cost, width = min(((c, g) for c in (1, 10, 100) for g in (0.1, 0.3, 1, 3)), key=error)
    model = SVC(C=cost, kernel="precomputed").fit(np.exp(-width * distances), y)

    def predict(rows: Any) -> np.ndarray:
        new = euclidean_distances(encode(rows), values, squared=True) / values.shape[1]
        return model.predict(np.exp(-width * new))[:, None] == model.classes_

    return Fitted(predict, X.shape[1], has_probabilities=False)


_GLMNET = """function(x, y, folds) {
  family <- if (max(y) == 1) "binomial" else "multinomial"
  fit <- suppressWarnings(glmnet::cv.glmnet(x, factor(y), family = family, foldid = folds))
  as.matrix(do.call(cbind, as.list(c(coef(fit, s = "lambda.min")))))
}"""
_GGLASSO = """function(x, y, folds, block) {
  fit <- gglasso::cv.gglasso(x, 2 * y - 1, group = block, loss = "logit", pred.loss = "loss",
                             foldid = folds, nlambda = 30, eps = 1e-4)
  coef(fit, s = "lambda.min")
}"""


def glmnet(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    return _linear_in_r(_GLMNET, X, y, folds_of(y, groups, seed))


def group_lasso(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    """On the blocks of DVC's default fit, selected or not."""
    model = dvcstat.DVCClassifier(random_state=seed).fit(X, y, groups=groups)
    position = model.variables_["position"].fillna(0).to_numpy(dtype=int)
    return _linear_in_r(_GGLASSO, X, y, folds_of(y, groups, seed), position)


def lassonet(X: Any, y: np.ndarray, groups: Any, seed: int) -> Fitted:
    from lassonet import LassoNetClassifierCV

    encode, _ = standardiser(X)
    model = LassoNetClassifierCV(random_state=seed, torch_seed=seed, verbose=0)
    model.fit(encode(X), np.unique(y, return_inverse=True)[1])
    return Fitted(lambda rows: model.predict_proba(encode(rows)), int(model.best_selected_.sum()))


def _linear_in_r(
    source: str, X: Any, y: np.ndarray, folds: np.ndarray, block: np.ndarray | None = None
) -> Fitted:
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri
    from scipy.special import softmax

    encode, variable = standardiser(X)
    columns, extra = np.arange(len(variable)), []
    if block is not None:
        columns = np.argsort(block[variable], kind="stable")[np.sum(block[variable] == 0) :]
        extra = [block[variable[columns]]]
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    # glmnet stops if a fold is left with one row of a class, so such classes sit out.
    usable = counts >= 4
    rows = usable[codes]
    codes = np.unique(codes[rows], return_inverse=True)[1]
    with (robjects.default_converter + numpy2ri.converter).context():
        values = encode(X)[np.ix_(rows, columns)]
        weights = np.array(robjects.r(source)(values, codes, folds[rows] + 1, *extra))

    def predict(new: Any) -> np.ndarray:
        scores = weights[0] + encode(new)[:, columns] @ weights[1:]
        logits = np.full((len(scores), len(classes)), -np.inf)
        logits[:, usable] = np.c_[0 * scores, scores] if scores.shape[1] == 1 else scores
        return softmax(logits, axis=1)

    return Fitted(predict, len(np.unique(variable[columns[weights[1:].any(axis=1)]])))


def standardiser(X: Any) -> tuple[Callable[[Any], np.ndarray], np.ndarray]:
    """A function that imputes, codes and scales rows, and the variable behind each output."""
    table = read_table(X)
    # Of sparse columns, those with a single non-zero only slow a peer down.
    kept = np.arange(X.shape[1])
    if sparse.issparse(X):
        kept = np.flatnonzero(np.diff(table.values.indptr) > 1)
    scaling = fit_scaling(table.dense(kept), table.schema.n_levels[kept])

    def encode(rows: Any) -> np.ndarray:
        return scaling.apply(read_matching(rows, table.schema, kept).dense())

    return encode, kept[scaling.source]


def folds_of(y: np.ndarray, groups: Any, seed: int) -> np.ndarray:
    return fold_ids(5, np.unique(y, return_inverse=True)[1], groups, np.random.default_rng(seed))


METHODS = {
    method.__name__: method for method in (dvc, ridge, forest, svm, glmnet, group_lasso, lassonet)
}
