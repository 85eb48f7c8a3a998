"""Classification with a Dirichlet diffusion tree."""

import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import saveable
from dvcstat._input import (
    Table,
    check_choice,
    check_count,
    check_number,
    draw_seed,
    read_groups,
    read_matching,
)
from dvcstat._report import Report
from dvcstat._scaling import Scaling
from dvcstat._threads import single_threaded
from dvcstat.bayes._diagnostics import (
    as_text,
    diagnostics_table,
    rhat_and_ess,
    verdict,
    warn_of_disagreement,
)
from dvcstat.bayes._inputs import BayesianClassifier, fit_inputs, scaled_inputs, tilt, varying
from dvcstat.bayes._tree_draws import sample_trees
from dvcstat.bayes._tree_posterior import RULES, fit_rule
from dvcstat.bayes._tree_sampler import DIVERGENCES, TreeDraw, TreePrior

MAX_CASES = 5_000
MAX_INPUTS = 2_000
# Free variances would undo the columns' relative scales, and let many faint columns outvote a few
# strong ones. This shape holds them together as firmly as about 60 cases would.
_UNSCALED_SHAPE = 60.0


@saveable
class DiffusionTreeClassifier(BayesianClassifier):
    """Classify by where cases sit in a Bayesian hierarchical clustering.

    A Dirichlet diffusion tree is fitted to the predictors of all cases, labelled or not, and never
    sees the labels. A ``rule`` then passes the labels along the tree. It works best on a few dozen
    columns that carry the structure, such as principal components, and takes at most 5,000 cases.

    Cases given as ``X_unlabelled`` are part of the tree. Any other case is predicted by averaging
    over where it would join each sampled tree, which approximates a refit.

    Parameters
    ----------
    rule : str, default "branch"
        "weighted": the talk's average of labels with weights ``exp(r * time) - 1``, where ``time``
        is the mean time at which two cases part. "nearest": in each tree, the labelled cases that
        part last. "branch": the same, with weight halved at each fork. "dissimilarity": the branch
        rule on the consensus tree. "gp": a Gaussian process classifier whose kernel is the times.
        The talk does not define "nearest", "branch" or "dissimilarity"; they are reconstructions.
    divergence : "inverse" or "inverse_square", default "inverse"
        The divergence function: ``c / (1 - t)``, or ``b + c / (1 - t)**2``.
    r : "auto" or float, default "auto"
        For the weighted rule. "auto" chooses it by leave-one-out cross-validation, and infinity
        gives the single nearest neighbour.
    scale : bool, default True
        Standardise each column. False keeps their relative scales, as suits principal components.
    start : "clustering" or "random", default "clustering"
        The chains' first trees. Agreement with a random start is a check on convergence.
    n_chains : int, default 4
    n_draws, n_warmup : int, default 1000 and 250
        Sweeps of each chain that are used, and that are dropped first.
    class_weight : None, "balanced" or dict
        Tilts the predictions. "balanced" minimises the expected balanced error.
    random_state, n_jobs, verbose
        The result does not depend on ``n_jobs``.

    Attributes
    ----------
    divergence_times_ : array (cases, cases)
        The posterior mean time at which each pair parts, from 0 to 1; labelled cases come first.
        It is computed from the trees at each access.
    consensus_ : array (cases - 1, 4)
        A SciPy linkage matrix: average linkage on 1 minus those times.
    cases_ : DataFrame
        A row per fitted case: ``case`` (its position), ``label`` (missing if unlabelled) and
        ``predicted``, which never uses the case's own label, except under the "gp" rule.
    unlabelled_proba_ : array (unlabelled cases, classes)
    r_ : float
        NaN unless the rule is "weighted".
    variances_ : DataFrame
        A row per column: ``variable``, ``diffusion``, ``noise``, and the ``share`` of diffusion,
        which measures relevance to the tree and not to the class.
    diagnostics_ : DataFrame
        As for ``BayesianMLPClassifier``.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = np.repeat(["a", "b"], 15)
    >>> X = rng.normal(size=(30, 2)) + 6 * (y == "b")[:, None]
    >>> model = DiffusionTreeClassifier(random_state=0).fit(X, y, X_unlabelled=[[6, 6]])
    >>> model.predict([[6, 6], [0, 0]]).tolist()
    ['b', 'a']
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        *,
        rule: str = "branch",
        divergence: str = "inverse",
        r: Any = "auto",
        scale: bool = True,
        start: str = "clustering",
        n_chains: int = 4,
        n_draws: int = 1000,
        n_warmup: int = 250,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: Any = "auto",
    ) -> None:
        self.rule = rule
        self.divergence = divergence
        self.r = r
        self.scale = scale
        self.start = start
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.n_warmup = n_warmup
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, X_unlabelled: Any = None, groups: Any = None) -> Self:
        """Sample trees for the labelled cases ``X`` and any ``X_unlabelled``.

        Rows that share a value of ``groups`` are left out together when ``r`` is chosen.
        """
        is_scaled = check_choice("scale", self.scale, (True, False))
        prior = TreePrior() if is_scaled else TreePrior(shape=_UNSCALED_SHAPE)
        self._fit(X, y, X_unlabelled, groups, prior, diagnose=True)
        warn_of_disagreement(self.diagnostics_)
        return self

    def summary(self) -> Report:
        """Report whether the chains agree."""
        check_is_fitted(self)
        return Report(f"{verdict(self.diagnostics_)}\n\n{as_text(self.diagnostics_)}")

    @property
    def divergence_times_(self) -> np.ndarray:
        return self.posterior_.times()

    @property
    def consensus_(self) -> np.ndarray:
        return self.posterior_.consensus

    @property
    def r_(self) -> float:
        return self.posterior_.strength if self.posterior_.rule == "weighted" else math.nan

    @property
    def unlabelled_proba_(self) -> np.ndarray:
        return tilt(self.case_proba_[len(self.posterior_.codes) :], self.class_weight_)

    @property
    def cases_(self) -> pd.DataFrame:
        predicted = tilt(self.case_proba_, self.class_weight_).argmax(axis=1)
        codes = np.full(len(predicted), -1)
        codes[: len(self.posterior_.codes)] = self.posterior_.codes
        return pd.DataFrame(
            {
                "case": np.arange(len(codes)),
                "label": pd.Categorical.from_codes(codes, self.classes_),
                "predicted": pd.Categorical.from_codes(predicted, self.classes_),
            }
        )

    @single_threaded()
    def _fit(
        self, X: Any, y: Any, X_unlabelled: Any, groups: Any, prior: TreePrior, *, diagnose: bool
    ) -> Self:
        table, labels = self._read_training(X, y)
        subjects = read_groups(groups, X)
        tables = [table]
        if X_unlabelled is not None:
            tables.append(read_matching(X_unlabelled, table.schema, owner=type(self).__name__))
        _refuse_large(sum(map(len, tables)), int(np.maximum(table.schema.n_levels, 1).sum()))
        rule, r = check_choice("rule", self.rule, RULES), _read_r(self.r)
        weights = self._class_weights(labels)
        values = np.vstack([part.dense() for part in tables])
        scaling = fit_inputs(values, table.schema.n_levels, self.scale)
        values, seed = scaled_inputs(scaling, values), draw_seed(self.random_state)
        draws, traces = sample_trees(
            _spread_ties(values, np.random.default_rng(seed)),
            check_choice("divergence", self.divergence, DIVERGENCES),
            check_choice("start", self.start, ("clustering", "random")),
            prior,
            n_chains=check_count("n_chains", self.n_chains),
            n_warmup=check_count("n_warmup", self.n_warmup),
            n_draws=check_count("n_draws", self.n_draws, 8),
            seed=seed,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        self.posterior_, self.case_proba_ = fit_rule(
            values,
            labels.codes,
            draws,
            rule,
            r=r,
            subjects=np.arange(len(table)) if subjects is None else subjects,
            class_weights=weights,
        )
        if diagnose:
            self.diagnostics_ = diagnostics_table(
                {name: rhat_and_ess(trace) for name, trace in traces.items()}
            )
        self.variances_ = _variance_table(draws, scaling, table)
        self.scaling_, self.class_weight_ = scaling, weights
        self.schema_, self.classes_ = table.schema, labels.classes
        return self

    def _posterior_proba(self, table: Table) -> np.ndarray:
        values, fitted = scaled_inputs(self.scaling_, table.dense()), self.posterior_
        # An unlabelled case is in the trees already, and must not join them a second time.
        unlabelled = enumerate(fitted.values[len(fitted.codes) :], start=len(fitted.codes))
        known = {row.tobytes(): case for case, row in unlabelled}
        cases = np.array([known.get(row.tobytes(), -1) for row in values])
        proba = self.case_proba_[cases]
        if (cases < 0).any():
            proba[cases < 0] = fitted.new_proba(values[cases < 0])
        return proba


def _refuse_large(n_cases: int, n_inputs: int) -> None:
    if n_cases > MAX_CASES:
        raise ValueError(
            f"The diffusion tree takes at most {MAX_CASES:,} cases, labelled and unlabelled "
            f"together; got {n_cases:,}. Fit a sample, and predict the other cases afterwards."
        )
    if n_inputs > MAX_INPUTS:
        raise ValueError(
            f"The diffusion tree takes at most {MAX_INPUTS:,} inputs; got {n_inputs:,}. Reduce "
            "the variables first, with PowerPCA or Screener in a pipeline."
        )


def _spread_ties(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Treat each discrete column as rounded, by adding uniform noise as wide as its least gap.

    Exact ties have unbounded density under the model, and one factor would decide the whole tree.
    """
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    n_gaps = (gaps > 0).sum(axis=0)
    discrete = (n_gaps > 0) & (n_gaps < len(values) / 2)
    width = np.where(discrete, gaps.min(axis=0, where=gaps > 0, initial=np.inf), 0)
    return values + width * rng.uniform(-0.5, 0.5, values.shape)


def _read_r(r: Any) -> float | None:
    if isinstance(r, str):
        check_choice("r", r, ("auto",))
        return None
    return math.inf if r == math.inf else check_number("r", r, strict=True)


def _variance_table(draws: list[TreeDraw], scaling: Scaling, table: Table) -> pd.DataFrame:
    """Average each input's variances over the draws, and a factor's over its indicators."""
    diffusion = np.array([draw.diffusion for draw in draws])
    noise = np.array([draw.noise for draw in draws])
    parts = {"diffusion": diffusion, "noise": noise, "share": diffusion / (diffusion + noise)}
    means = pd.DataFrame({name: part.mean(axis=0) for name, part in parts.items()})
    columns = means.groupby(scaling.source[varying(scaling)]).mean()
    columns = columns.reindex(range(table.shape[1]), fill_value=0.0)
    columns.insert(0, "variable", table.schema.names)
    return columns
