"""Seeded regression-tree problems, and the answers of rpart and of RegressionTree in one layout.

Problems and answers are plain lists and dicts, so that they can be stored as JSON.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from dvcstat import RegressionTree

N_NEW = 20
FRAME = ["node", "var", "n", "wt", "dev", "yval", "complexity", "ncompete", "nsurrogate"]
SPLITS = ["var", "count", "ncat", "improve", "index", "adj"]

_RPART = """
function(x, y, w, new, control, folds, prune_at, cost) {
  data <- cbind(as.data.frame(x), response = y)
  control$xval <- folds
  fit <- rpart::rpart(response ~ ., data, weights = w, control = control, cost = cost)
  columns <- function(matrix) as.list(as.data.frame(matrix, make.names = NA))
  describe <- function(tree) list(
    frame = c(list(node = as.integer(rownames(tree$frame))), tree$frame),
    splits = c(list(var = rownames(tree$splits)), columns(tree$splits)),
    csplit = list(codes = as.integer(if (length(tree$csplit)) t(tree$csplit))),
    cptable = columns(tree$cptable),
    importance = list(
      var = names(tree$variable.importance), value = as.numeric(tree$variable.importance)
    ),
    rows = list(
      where = as.integer(rownames(tree$frame))[tree$where],
      predict = predict(tree, as.data.frame(new))
    )
  )
  lapply(c(list(fit), lapply(prune_at, rpart::prune, tree = fit)), describe)
}
"""


def draw_problem(seed, factors=False, max_rows=600, max_columns=25):
    """A problem with a small whole-number response, which makes ties between splits common."""
    rng = np.random.default_rng([seed, factors])
    n_rows = int(np.exp(rng.uniform(np.log(40), np.log(max_rows))))
    n_columns, size = int(rng.integers(3, max_columns + 1)), n_rows + N_NEW
    latent = rng.normal(size=(n_columns, size)) + rng.choice([0, 1, 2.5]) * rng.normal(size=size)
    signal = np.abs(latent[0]) + np.where(latent[1] > 0, latent[2], -0.5)
    y = np.ceil(rankdata(signal + rng.choice([0.3, 1, 4]) * rng.normal(size=size)) / size * 6)

    tied, missing = rng.choice([0, 0, 0.5, 1]), rng.choice([0, 0, 0, 0.05, 0.25])
    columns = {}
    for number, j in enumerate(rng.permutation(n_columns)):
        column = {"values": rankdata(latent[j]) - size // 2}
        if factors and (number == seed % n_columns or rng.random() < 0.4):
            column = _draw_factor(rng, latent[j], ordered=rng.random() < tied / 2)
        elif rng.random() < tied:
            grain = rng.choice([0.1, 1, 3])
            column["values"] = np.clip(np.round(latent[j] / grain), rng.choice([-99, 0]), 99) / 10
        # One column is complete: rpart keeps a wholly missing row only if it is given weights.
        gaps = rng.random(size) < missing * rng.integers(2) * (j > 0)
        column["values"] = np.where(gaps, None, column["values"]).tolist()
        columns[f"v{number + 1}"] = column

    weights = [np.ones(size), rng.integers(0, 4, size), rng.integers(1, 30, size) / 7]
    minsplit = int(rng.choice([3, 8, 20, 20, 30]))
    return {
        "columns": columns,  # the training rows, and then N_NEW rows to predict
        "y": y[:n_rows].tolist(),
        "w": weights[rng.choice([0, 0, 1, 2])][:n_rows].tolist(),
        "folds": (1 + rng.permutation(n_rows) % rng.choice([4, 10])).tolist(),
        "prune_at": (10 ** rng.uniform(-2.3, -0.3, 2)).tolist(),
        "control": {
            "minsplit": minsplit,
            "minbucket": int(rng.choice([round(minsplit / 3), round(minsplit / 3), 2])),
            "cp": float(rng.choice([0, 0.002, 0.01, 0.01, 0.04])),
            "maxcompete": int(rng.choice([0, 1, 4, 4])),
            "maxsurrogate": int(rng.choice([0, 2, 5, 5, 5])),
            "usesurrogate": int(rng.choice([0, 1, 2, 2, 2])),
            "surrogatestyle": int(rng.random() < 0.25),
            "maxdepth": int(rng.choice([3, 30, 30, 30])),
        },
    }


def _draw_factor(rng, latent, ordered):
    n_levels = int(rng.integers(2, 10))
    # Squaring makes the last levels rare, so that some nodes and folds lack them.
    codes = (n_levels * ((rankdata(latent) - 1) / len(latent)) ** 2).astype(int)
    return {
        "values": codes if ordered else rng.permutation(n_levels)[codes],
        "levels": list("abcdefghijk"[: n_levels + rng.integers(2)]),
        "ordered": bool(ordered),
    }


def predictors(problem):
    """The training rows and the new rows, as data frames."""
    frame = {}
    for name, column in problem["columns"].items():
        frame[name] = values = np.array(column["values"], dtype=float)
        if "levels" in column:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, column["levels"], column["ordered"])
    table, n_rows = pd.DataFrame(frame), len(problem["y"])
    return table[:n_rows], table[n_rows:]


def is_plain(problem):
    """Whether no number or ordered level repeats within a column, and no value is missing."""
    X, _ = predictors(problem)
    sorted_names = [name for name in X if getattr(X[name].dtype, "ordered", True)]
    return not X.isna().any(axis=None) and all(X[name].is_unique for name in sorted_names)


def fit_tree(problem):
    tree = RegressionTree(**problem["control"], xval=problem["folds"])
    return tree.fit(predictors(problem)[0], problem["y"], problem["w"], problem.get("cost"))


def our_answers(problem):
    """The fitted tree and each pruned tree."""
    tree, new = fit_tree(problem), predictors(problem)[1]
    return [_describe(each, new) for each in [tree, *map(tree.prune, problem["prune_at"])]]


def _describe(tree, new):
    importance, where = tree.variable_importance_, tree.training_nodes_
    return {
        "frame": tree.frame_.to_dict("list"),
        "splits": tree.splits_[SPLITS].to_dict("list"),
        "csplit": {"codes": tree.csplit_.ravel().tolist()},
        "cptable": tree.cptable_.to_dict("list"),
        "importance": {"var": importance.index.tolist(), "value": importance.tolist()},
        "rows": {"where": where[where > 0].tolist(), "predict": tree.predict(new).tolist()},
    }


def rpart_answers(problem):
    """What ``our_answers`` gives, from rpart itself. Needs R and rpy2."""
    from rpy2 import robjects

    X, new = predictors(problem)
    numbers = {name: robjects.FloatVector(problem[name]) for name in ("y", "w", "prune_at")}
    trees = _r_function(_RPART)(
        x=to_r(X),
        new=to_r(new),
        control=robjects.ListVector(problem["control"]),
        folds=robjects.IntVector(problem["folds"]),
        cost=robjects.FloatVector(problem.get("cost", np.ones(X.shape[1]))),
        **numbers,
    )
    answers = []
    for tree in trees:
        answer = {
            part: {name.replace(" ", "_"): list(values or []) for name, values in table.items()}
            for part, table in tree.items()
        }
        answer["splits"] = {name: answer["splits"].get(name, []) for name in SPLITS}
        answers.append(answer)
    return answers


def to_r(frame):
    """A data frame as a named list of R vectors."""
    from rpy2 import robjects

    make_factor = _r_function("function(i, levels, o) factor(levels[i], levels, ordered = o)")
    vectors = {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = robjects.FloatVector(np.where(column.isna(), np.nan, column.cat.codes + 1))
            levels = robjects.StrVector(column.cat.categories)
            vectors[name] = make_factor(codes, levels, column.cat.ordered)
        else:
            vectors[name] = robjects.FloatVector(column.to_numpy(dtype=float, copy=True))
    return robjects.ListVector(vectors)


@cache
def _r_function(source):
    from rpy2 import robjects

    return robjects.r(source)
