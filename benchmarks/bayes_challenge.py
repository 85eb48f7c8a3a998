"""The Bayesian models on the NIPS 2003 challenge sets, scored on the official validation rows.

    python -m benchmarks.bayes_challenge DATA {recipe,tree,ard} [--sets NAME ...] [--seeds N]

Validation labels are read only to score. The recipe does not see the validation inputs either.
"""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score

from benchmarks._data import read
from benchmarks._timing import markdown
from dvcstat import BayesianMLPClassifier, DiffusionTreeClassifier, NealZhangClassifier, PowerPCA
from dvcstat.bayes._inputs import tilt
from dvcstat.bayes._tree_posterior import RULES, fit_rule

SETS = {
    "recipe": ["arcene", "dexter", "dorothea", "madelon"],
    "tree": ["arcene", "madelon"],
    "ard": ["madelon"],
}
#: The talk's numbers of principal components.
N_COMPONENTS = {"arcene": 100, "madelon": 6}


def official_split(data):
    return *data.rows(data.is_train)[:2], *data.rows(~data.is_train)[:2]


def balanced_error(truth, predicted):
    return 100 * (1 - balanced_accuracy_score(truth, predicted))


def recipe(data, seed):
    X, y, X_valid, y_valid = official_split(data)
    model = NealZhangClassifier(class_weight="balanced", random_state=seed).fit(X, y)
    members = model.members_
    return {
        "features": X.shape[1],
        "units": members["units"].iloc[-1],
        "kept by screening": int(model.variables_["screened"].sum()),
        "members (inputs)": ", ".join(
            f"{row.member} ({row.n_inputs})" for row in members.itertuples() if row.weight
        ),
        "CV error % (small, large, tree)": ", ".join(f"{100 * e:.1f}" for e in members["cv_error"]),
        "chains agree": bool(model.diagnostics_["agree"].all()),
        "balanced error %": balanced_error(y_valid, model.predict(X_valid)),
    }


def tree(data, seed):
    """As in the talk, the validation inputs join the components and the tree, unlabelled."""
    X, y, X_valid, y_valid = official_split(data)
    pca = PowerPCA(N_COMPONENTS[data.name], power=0.5, scale=False).fit(X, X_unlabelled=X_valid)
    model = DiffusionTreeClassifier(scale=False, class_weight="balanced", random_state=seed)
    fitted = model.fit(pca.transform(X), y, pca.transform(X_valid)).posterior_
    row = {"components": pca.n_components_}
    # The trees do not depend on the rule, so one run of the sampler serves them all.
    options = {"r": None, "subjects": np.arange(len(y)), "class_weights": model.class_weight_}
    for rule in RULES:
        proba = fit_rule(fitted.values, fitted.codes, fitted.draws, rule, **options)[1]
        best = tilt(proba[len(y) :], model.class_weight_).argmax(axis=1)
        row[f"{rule} %"] = balanced_error(y_valid, model.classes_[best])
    return row


def ard(data, seed):
    model = BayesianMLPClassifier(random_state=seed).fit(*official_split(data)[:2])
    top = model.relevance_.nlargest(17, "relevance").index
    return {
        "relevant among the top 17": int(top.isin(data.relevant).sum()),
        "R-hat of predictions": model.diagnostics_["rhat"][0],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=SETS)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    run, rows = {"recipe": recipe, "tree": tree, "ard": ard}[options.part], []
    for name, seed in product(options.sets or SETS[options.part], range(options.seeds)):
        data, wall, cpu = read(options.data, name), time.perf_counter(), time.process_time()
        row = {"set": name, "seed": seed, **run(data, seed)}
        rows.append(
            row | {"wall s": time.perf_counter() - wall, "CPU s": time.process_time() - cpu}
        )
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
