"""How often the intervals of ``performance()`` cover the fitted model's true figures.

    python -m benchmarks.evaluation_coverage [--data-sets 150] [--first-seed 0]

The truth is each fitted model's performance on 10,000 new cases, by scikit-learn's metrics.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import logit
from sklearn import metrics

from benchmarks._timing import markdown
from dvcstat import DVCClassifier


@dataclass(frozen=True)
class Study:
    """Ten of 1,000 normal variables are shifted in the cases, and share a latent factor."""

    cases: float
    shift: float
    n_subjects: int = 150
    replicates: int = 1
    always: tuple[int, ...] = ()

    def draw(self, seed: int, n_subjects: int, replicates: int = 1) -> tuple[np.ndarray, ...]:
        rng = np.random.default_rng(seed)
        y = (rng.random(n_subjects) < self.cases).astype(int)
        X = rng.standard_normal((n_subjects, 1000), dtype=np.float32)
        X[:, :10] = 0.9 * X[:, :10] + 0.436 * rng.standard_normal((n_subjects, 1))
        X[:, :10] += self.shift * y[:, None]
        groups = np.repeat(np.arange(n_subjects), replicates)
        if self.replicates > 1:
            return X[groups] + 0.5 * rng.standard_normal((len(groups), 1000)), y[groups], groups
        return X, y, None


STUDIES = {
    "no signal, 20% cases": Study(0.2, 0.0),
    "weak, 20% cases": Study(0.2, 0.7),
    "moderate, 20% cases": Study(0.2, 1.1),
    "strong, 20% cases": Study(0.2, 2.0),
    "weak, 50% cases": Study(0.5, 0.55),
    "moderate, 50% cases": Study(0.5, 0.9),
    "50 subjects x 4 rows": Study(0.5, 1.5, 50, 4),
    "2 covariates, 20% cases": Study(0.2, 1.1, always=(0, 1)),
}


def true_figures(
    fit: DVCClassifier, X: np.ndarray, y: np.ndarray, length: int | None = None
) -> pd.Series:
    risks = fit.predict_proba(X, length)
    predicted, risk = fit.decide(risks), risks[:, 1]
    sensitivity, specificity = predicted[y == 1].mean(), 1 - predicted[y == 0].mean()
    logits, ones = logit(risk.clip(1e-12, 1 - 1e-12)), np.ones((len(y), 1))
    intercept = sm.Logit(y, ones, offset=logits).fit(disp=False).params[0]
    slope = sm.Logit(y, np.c_[ones, logits]).fit(disp=False).params[1] if np.ptp(risk) else np.nan
    return pd.Series(
        {
            "accuracy": np.mean(predicted == y),
            "balanced_error": 1 - (sensitivity + specificity) / 2,
            "auc": metrics.roc_auc_score(y, risk),
            "brier": np.mean(np.square(risk - y)),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "calibration_intercept": intercept,
            "calibration_slope": slope,
        }
    )


def coverage(study: Study, seeds: range) -> dict[str, dict[str, float]]:
    """Each metric's coverage in percent, among the data sets in which it is defined."""
    new_X, new_y, _ = study.draw(2**31, 10_000)
    tables = []
    for seed in seeds:
        X, y, groups = study.draw(seed, study.n_subjects, study.replicates)
        fit = DVCClassifier(always=study.always, random_state=seed).fit(X, y, groups=groups)
        table, truth = fit.performance().set_index("metric"), true_figures(fit, new_X, new_y)
        tables.append(table.assign(truth=truth, part=""))
        if study.always:
            alone = true_figures(fit, new_X, new_y, length=0)
            for name, values in ("covariates", alone), ("difference", truth - alone):
                ends = table[[name, f"{name}_lower", f"{name}_upper"]]
                ends = ends.set_axis(["estimate", "lower", "upper"], axis=1)
                tables.append(ends.assign(truth=values, part=f": {name}"))
    found = pd.concat(tables).dropna(subset=["estimate", "truth"])
    return {part: _summary(table) for part, table in found.groupby("part")}


def _summary(table: pd.DataFrame) -> dict[str, float]:
    covered = (table.lower <= table.truth) & (table.truth <= table.upper)
    auc = table.loc[["auc"]]
    return {
        "true AUC": auc.truth.mean(),
        "its estimate": auc.estimate.mean(),
        "interval's width": (auc.upper - auc.lower).mean(),
        **(100 * covered.groupby("metric", sort=False).mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=150)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.data_sets)
    rows = [
        {"study": name + part, **figures}
        for name, study in STUDIES.items()
        for part, figures in coverage(study, seeds).items()
    ]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
