"""Time the evaluation tools against what scikit-learn, SciPy and statsmodels users would write.

python -m benchmarks.evaluation_speed
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special, stats
from sklearn import clone, metrics
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from statsmodels.stats.proportion import proportion_confint

from benchmarks._timing import best_time, markdown
from dvcstat import DVCClassifier, compare, selection_scores, stability
from dvcstat._input import read_table
from dvcstat.chain._effects import class_effects

Race = tuple[str, str, Callable[[], Any], Callable[[], Any]]
SCORING = ["accuracy", "roc_auc", "neg_log_loss"]


def textbook_table(y: np.ndarray, risks: np.ndarray) -> list[Any]:
    """The same metrics, with intervals wherever these libraries have a formula."""
    right, logits = (risks > 0.5) == y, special.logit(risks.clip(1e-12, 1 - 1e-12))
    parts = (right, right[y == 1], right[y == 0])
    return [
        [proportion_confint(part.sum(), len(part), method="wilson") for part in parts],
        metrics.balanced_accuracy_score(y, risks > 0.5),
        metrics.roc_auc_score(y, risks),
        metrics.brier_score_loss(y, risks),
        sm.Logit(y, np.ones(len(y)), offset=logits).fit(disp=False).conf_int(),
        sm.Logit(y, sm.add_constant(logits)).fit(disp=False).conf_int(),
    ]


def bootstrapped_table(y: np.ndarray, risks: np.ndarray) -> list[Any]:
    """The same, with an interval for the AUC from 200 resamples."""
    options = {"paired": True, "n_resamples": 200, "method": "percentile", "rng": 0}
    return [textbook_table(y, risks), stats.bootstrap((y, risks), metrics.roc_auc_score, **options)]


def selection_loop(estimator: Any, X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    halves = StratifiedShuffleSplit(count, train_size=0.5, random_state=0).split(X, y)
    return np.mean([clone(estimator).fit(X[a], y[a]).get_support() for a, _ in halves], axis=0)


def validation_loop(models: dict[str, Any], X: np.ndarray, y: np.ndarray, cv: Any) -> list[Any]:
    return [cross_validate(model, X, y, cv=cv, scoring=SCORING) for model in models.values()]


def races(n: int, p: int) -> Iterator[Race]:
    y = (np.arange(n) % 5 == 0).astype(int)
    X = np.random.default_rng(0).standard_normal((n, p)) + np.outer(y, np.arange(p) < 10)
    chain = DVCClassifier(random_state=0).fit(X, y)
    risks, masks = chain.oof_.prob_1.to_numpy(), (chain.get_support(), np.arange(p) < 10)
    yield "performance", "formulas only", chain.performance, lambda: textbook_table(y, risks)
    yield "performance", "with bootstrap", chain.performance, lambda: bootstrapped_table(y, risks)
    yield (
        "effect sizes",
        "ttest_ind",
        partial(class_effects, read_table(X), y, 2, np.ones(n), np.arange(0)),
        lambda: stats.ttest_ind(X[y == 1], X[y == 0]),
    )
    yield (
        "selection_scores",
        "precision_recall_fscore_support",
        lambda: selection_scores(*masks),
        lambda: metrics.precision_recall_fscore_support(*masks, average="binary"),
    )
    for name, selector, count in ("a chain", chain, 4), ("SelectKBest", SelectKBest(), 20):
        ours = partial(stability, selector, X, y, n_resamples=count, random_state=0)
        peer = partial(selection_loop, selector, X, y, count)
        yield f"stability of {name}", "a loop of fits", ours, peer
    cv = StratifiedKFold(3)
    for name, model in ("a chain", chain), ("logistic regression", LogisticRegression()):
        models = {"first": model, "second": GaussianNB()}
        ours = partial(compare, models, X, y, cv=cv, scoring=SCORING)
        peer = partial(validation_loop, models, X, y, cv)
        yield f"compare {name} with naive Bayes", "cross_validate", ours, peer


def main() -> None:
    rows = []
    for n, p in (150, 200), (400, 10_000):
        for task, name, ours, peer in races(n, p):
            mine, theirs = best_time(ours, 2), best_time(peer, 2)
            rows.append((task, f"{n} x {p:,}", name, 1000 * mine, 1000 * theirs, theirs / mine))
    columns = ["task", "data", "peer", "ours (ms)", "peer (ms)", "speed-up"]
    print(
        markdown(pd.DataFrame(rows, columns=columns).sort_values(["task", "peer"], kind="stable"))
    )


if __name__ == "__main__":
    main()
