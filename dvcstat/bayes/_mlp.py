"""The Bayesian neural network with automatic relevance determination."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import saveable
from dvcstat._input import Table, check_choice, check_count, check_number, draw_seed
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
from dvcstat.bayes._inputs import BayesianClassifier, fit_inputs, scaled_inputs, varying
from dvcstat.bayes._network_draws import network_proba, sample_networks
from dvcstat.bayes._network_prior import default_prior

MAX_INPUTS = 25_000
MAX_CELLS = 20_000_000
_N_LEADING = 10


@saveable
class BayesianMLPClassifier(BayesianClassifier):
    """A tanh network averaged over its posterior, which learns how relevant each variable is.

    The weights from each input share a prior width, its relevance, which has a heavy-tailed prior
    of its own (automatic relevance determination, ARD). Sampling alternates Hamiltonian Monte Carlo
    with Gibbs updates of the widths. A ``ConvergenceWarning`` says when chains disagree.

    Parameters
    ----------
    hidden : sequence of int, default (25, 8)
        Units in each hidden layer. ``()`` or None gives Bayesian logistic regression.
    ard : bool, default True
        Whether each input has its own relevance.
    ard_shape : float, default 2
        Degrees of freedom of an input's weights, at least 0.5. Smaller is sparser.
    scale : bool, default True
        Standardise each column. False keeps their relative scales, as suits principal components.
    n_chains : int, default 8
    n_draws, n_warmup : int, default 500 and 200
        Draws of each chain that are used, and that come first to tune the step size. A draw takes
        32 leapfrog steps.
    class_weight : None, "balanced" or dict
        Tilts the predictions. "balanced" minimises the expected balanced error.
    random_state, n_jobs, verbose
        The result does not depend on ``n_jobs``.

    Attributes
    ----------
    relevance_ : DataFrame
        A row per column of ``X``: ``variable``, ``relevance`` (the posterior mean width of its
        weights, per standard deviation), ``lower`` and ``upper`` (a 90% interval), ``rhat`` and
        ``ess``.
    diagnostics_ : DataFrame
        A row each for the predictions, the log likelihood and the ten largest relevances:
        ``quantity``, ``n_series``, ``rhat`` (median), ``rhat_max``, ``ess`` (median), ``ess_min``
        and ``agree``.
    acceptance_rate_ : float
    layers_ : list of float32 arrays (networks, units, sources + 1)
        About 200 sampled networks, which prediction averages. The last source is the bias.

    References
    ----------
    Neal and Zhang (2003), Classification for high dimensional problems using Bayesian neural
    networks and Dirichlet diffusion trees, NIPS feature selection workshop.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(80, 4))
    >>> y = X[:, 2] + np.random.default_rng(1).normal(size=80) > 0
    >>> model = BayesianMLPClassifier(hidden=(), random_state=0).fit(X, y)
    >>> model.relevance_.nlargest(1, "relevance")["variable"].tolist()
    ['x2']
    """

    def __init__(
        self,
        hidden: Any = (25, 8),
        *,
        ard: bool = True,
        ard_shape: float = 2.0,
        scale: bool = True,
        n_chains: int = 8,
        n_draws: int = 500,
        n_warmup: int = 200,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: Any = "auto",
    ) -> None:
        self.hidden = hidden
        self.ard = ard
        self.ard_shape = ard_shape
        self.scale = scale
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.n_warmup = n_warmup
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior, given predictors (n, p) and class labels (n,)."""
        self._fit(X, y, diagnose=True)
        warn_of_disagreement(self.diagnostics_)
        return self

    def summary(self) -> Report:
        """Report whether the chains agree, and the most relevant variables."""
        check_is_fitted(self)
        tables = [self.diagnostics_, self.relevance_.nlargest(_N_LEADING, "relevance")]
        return Report("\n\n".join([verdict(self.diagnostics_), *map(as_text, tables)]))

    @single_threaded(load_torch=True)
    def _fit(self, X: Any, y: Any, scaling: Scaling | None = None, *, diagnose: bool) -> Self:
        table, labels = self._read_training(X, y)
        _refuse_large(table)
        units = () if self.hidden is None else np.atleast_1d(self.hidden).tolist()
        hidden = [check_count("hidden", size, 1, 1000) for size in units]
        shape = check_number("ard_shape", self.ard_shape, 0.5)
        ard = check_choice("ard", self.ard, (True, False))
        weights = self._class_weights(labels)
        values = table.dense()
        scaling = scaling or fit_inputs(values, table.schema.n_levels, self.scale)
        inputs = scaled_inputs(scaling, values)
        draws = sample_networks(
            inputs,
            labels.codes,
            hidden,
            default_prior(inputs.shape[1], hidden, shape if ard else math.inf),
            n_chains=check_count("n_chains", self.n_chains),
            n_warmup=check_count("n_warmup", self.n_warmup),
            n_draws=check_count("n_draws", self.n_draws, 8),
            seed=draw_seed(self.random_state),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        # A number's relevance is per standard deviation, however the inputs were scaled.
        spreads = np.where(scaling.level[varying(scaling)] < 0, inputs.std(axis=0), 1)
        widths = np.multiply(draws.widths, spreads, out=draws.widths)
        relevance = _relevance_table(widths, scaling, table.schema.names, diagnose)
        if diagnose:
            leading = relevance.nlargest(_N_LEADING, "relevance")
            self.diagnostics_ = diagnostics_table(
                {
                    "predictions": rhat_and_ess(draws.predictions),
                    "log likelihood": rhat_and_ess(draws.log_likelihood),
                    "relevance": (leading["rhat"].to_numpy(), leading["ess"].to_numpy()),
                }
            )
        self.relevance_, self.acceptance_rate_ = relevance, float(draws.acceptance.mean())
        self.layers_, self.scaling_, self.class_weight_ = draws.layers, scaling, weights
        self.schema_, self.classes_ = table.schema, labels.classes
        return self

    def _posterior_proba(self, table: Table) -> np.ndarray:
        inputs = scaled_inputs(self.scaling_, table.dense())
        return network_proba(self.layers_, inputs).mean(axis=0).T


def _refuse_large(table: Table) -> None:
    n_inputs = int(np.maximum(table.schema.n_levels, 1).sum())
    if n_inputs > MAX_INPUTS or n_inputs * len(table) > MAX_CELLS:
        raise ValueError(
            f"X has {len(table):,} rows and {n_inputs:,} inputs; the network's limits are "
            f"{MAX_INPUTS:,} inputs and {MAX_CELLS:,} values. Reduce the variables first, as "
            "NealZhangClassifier does."
        )


def _relevance_table(
    widths: np.ndarray, scaling: Scaling, names: np.ndarray, diagnose: bool
) -> pd.DataFrame:
    """Summarise the widths (chains, draws, inputs), adding a factor's indicators in squares."""
    used = varying(scaling)
    columns, starts = np.unique(scaling.source[used], return_index=True)
    squares = np.square(widths) * np.isfinite(scaling.scale[used])
    draws = np.sqrt(np.add.reduceat(squares, starts, axis=2))
    relevance = pd.DataFrame(
        {"variable": names, "relevance": 0.0, "lower": 0.0, "upper": 0.0}
        | {"rhat": np.nan, "ess": np.nan}
    )
    relevance.loc[columns, "relevance"] = draws.mean(axis=(0, 1), dtype=np.float64)
    relevance.loc[columns, ["lower", "upper"]] = np.quantile(draws, [0.05, 0.95], axis=(0, 1)).T
    if diagnose:
        relevance.loc[columns, ["rhat", "ess"]] = np.column_stack(rhat_and_ess(draws))
    return relevance
