"""The experiments of Zhang, Lin and Li. Each gives a row per model, on one 70/30 split."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from dvcstat import DVCClassifier, avs_tree, datasets, selection_scores
from vignettes._baselines import DROPOUT, Network
from vignettes._cache import cached

PAPER, DEFAULT = 'DVC, `method="paper"`', "DVC, default"
TRUE_BLOCKS = f"{PAPER}, given the true blocks"
POLLEN_MAX_LENGTH, N_TREES = 8, 200


@cached
def mixture(n_features, seed):
    X, y, relevant = datasets.make_mixture(1000, n_features, random_state=seed)
    X = pd.DataFrame(X, columns=[f"x{k + 1}" for k in range(n_features)])
    blocks = np.arange(n_features).reshape(-1, 10).tolist()
    true_blocks = {TRUE_BLOCKS: DVCClassifier(method="paper", blocks=blocks, random_state=seed)}
    models = true_blocks | chains(seed, block_size=10) | perceptrons(seed)
    return evaluate(models, X, y, seed, relevant).assign(p=n_features)


@cached
def correlated_mixture(n_features, seed):
    X, y, relevant = datasets.make_correlated_mixture(1000, n_features, random_state=seed)
    return evaluate(chains(seed, block_size=10), X, y, seed, relevant).assign(p=n_features)


@cached
def wisconsin(seed):
    X, y = datasets.load_wisconsin()
    blocks = wisconsin_blocks(X)
    same_blocks = {f"{DEFAULT}, same blocks": DVCClassifier(blocks=blocks, random_state=seed)}
    return evaluate(chains(seed, blocks=blocks) | same_blocks | baselines(seed), X, y, seed)


@cached
def pollen(X, y, seed):
    models = {
        f"{PAPER}, {count} blocks": DVCClassifier(
            method="paper", n_blocks=count, max_length=POLLEN_MAX_LENGTH, random_state=seed
        )
        for count in (10, 15, 20)
    }
    models[DEFAULT] = DVCClassifier(random_state=seed)
    return evaluate(models | baselines(seed), X, y, seed)


def wisconsin_blocks(X):
    return {str(k + 1): list(X.columns[5 * k : 5 * k + 5]) for k in range(6)}


def chains(seed, **blocks):
    """The paper's method on its blocks, and the default, which finds its own."""
    return {
        PAPER: DVCClassifier(method="paper", random_state=seed, **blocks),
        DEFAULT: DVCClassifier(random_state=seed),
    }


def perceptrons(seed):
    return raw_and_scaled("MLP", Network(random_state=seed)) | raw_and_scaled(
        "MLP with dropout", Network(dropout=DROPOUT, random_state=seed)
    )


def baselines(seed):
    # A Boltzmann machine with binary units needs inputs from 0 to 1.
    return {
        **perceptrons(seed),
        **raw_and_scaled("DBN", Network(belief=True, random_state=seed), MinMaxScaler),
        **raw_and_scaled("SVM", SVC(gamma="auto")),
        "Random forest": RandomForestClassifier(N_TREES, random_state=seed),
    }


def raw_and_scaled(name, model, scaler=StandardScaler):
    return {f"{name}, raw": model, f"{name}, scaled": make_pipeline(scaler(), clone(model))}


def evaluate(models, X, y, seed, relevant=None):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    rows = []
    for name, model in models.items():
        row = {"model": name, "seed": seed, "accuracy": model.fit(X, y).score(X_test, y_test)}
        if len(model.classes_) == 2:
            row["auc"] = get_scorer("roc_auc")(model, X_test, y_test)
        if isinstance(model, DVCClassifier):
            avs = avs_tree(model, X, y, random_state=seed)
            row |= {
                "length": model.length_,
                "order": model.order_[: model.length_],
                "n_variables": model.get_support().sum(),
                "avs": avs,
                "accuracy_avs": avs.score(X_test, y_test),
                "n_variables_avs": avs.required_variables(X_test).sum(axis=1).mean(),
                "subgroups": avs.compare_subgroups(X_test, y_test),
            }
            if relevant is not None:
                row["f1"] = selection_scores(model.get_support(), relevant).f1
                row["exact"] = np.array_equal(model.get_support(indices=True), relevant)
        rows.append(row)
    return pd.DataFrame(rows)
