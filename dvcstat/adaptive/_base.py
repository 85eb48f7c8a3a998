"""What the adaptive classifiers share: a fitted chain, read to each case's own length."""

import copy
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from dvcstat._base import Classifier, Selector
from dvcstat._costs import Costs
from dvcstat._input import Table, read_groups, read_weights
from dvcstat.adaptive._calibration import Calibration, loss_columns
from dvcstat.chain import DVCClassifier

_CHUNK = 4096


class AdaptiveClassifier(Classifier, Selector):
    """Subclasses define ``_route`` and ``_spending``, and set ``calibration_`` in ``fit``."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    estimator: Any
    random_state: Any
    estimator_: DVCClassifier
    calibration_: Calibration

    def predict(self, X: Any) -> np.ndarray:
        """The class that the chain gives each case at that case's own length."""
        risks = self.predict_proba(X)
        return self.estimator_.decide(risks)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Risks (n, K) in the order of ``classes_``, each from its case's own length."""
        table, lengths, _, risks = self._follow(X)
        risks = self._risks(table, lengths.max(initial=0)) if risks is None else risks
        return risks[lengths, np.arange(len(lengths))]

    def predict_length(self, X: Any) -> np.ndarray:
        """The number of blocks that each case needs, covariates apart."""
        return self._follow(X)[1]

    def required_variables(self, X: Any) -> np.ndarray:
        """An (n, p) mask of the variables that each case's prediction reads.

        Changing or blanking any other value leaves the prediction as it is.
        """
        needed = self._follow(X)[2]
        mask = np.zeros((len(needed), self.n_features_in_), dtype=bool)
        mask[:, self._columns] = needed
        return mask

    def predict_cost(self, X: Any) -> np.ndarray:
        """What each case's required variables cost; their number if the chain has no costs."""
        needed = self._follow(X)[2]
        return chain_costs(self.estimator_).of_each(needed, self._columns)

    @property
    def savings_(self) -> pd.DataFrame:
        """One row: what a case costs on average and how accurate it is, beside the full chain.

        ``loss`` is the fall in accuracy on rows that chose neither the rule nor its setting,
        and ``loss_upper`` is a one-sided 95% bound on it.
        """
        check_is_fitted(self)
        chain = self.estimator_
        n_variables, cost = self._spending()
        full = chain_costs(chain).of(self._columns)
        row = {
            "n_variables": n_variables,
            "n_variables_dvc": len(self._columns),
            "cost": cost,
            "cost_dvc": full,
            "saving": max(1 - cost / full, 0.0) if full else 0.0,
            **loss_columns(chain.validation_, self.calibration_.lengths),
        }
        if self._reads_everything():
            row |= {"accuracy": row["accuracy_dvc"], "loss": 0.0, "loss_upper": 0.0}
        return pd.DataFrame([row])

    def _route(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Each case's length, a mask of the ``_columns`` that it reads, and any ``_risks`` used."""
        raise NotImplementedError

    def _spending(self) -> tuple[float, float]:
        """The mean number of variables that a case needs, and their mean cost."""
        raise NotImplementedError

    def _reads_everything(self) -> bool:
        """Whether the rule is just the full chain."""
        raise NotImplementedError

    def _fit_chain(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[DVCClassifier, Table]:
        """The fitted chain, and the training rows of its ``validation_.columns``."""
        given = DVCClassifier() if self.estimator is None else self.estimator
        frozen = isinstance(given, FrozenEstimator)
        chain = given.estimator if frozen else given
        if not isinstance(chain, DVCClassifier):
            raise TypeError(
                "estimator must be a DVCClassifier, or a fitted one in a FrozenEstimator; got "
                f"{type(chain).__name__}."
            )
        if frozen:
            check_is_fitted(chain)
            # A refit replaces attributes, so a shallow copy is safe from it.
            chain = copy.copy(chain)
        else:
            chain = clone(chain)
            if chain.random_state is None:
                chain.random_state = self.random_state
            chain.fit(X, y, sample_weight, groups)
        table, kept = chain._read_training_again(X, y), chain.validation_
        if sample_weight is not None and (read_weights(sample_weight, X) != kept.weights).any():
            raise ValueError("sample_weight is not what the frozen chain was fitted with.")
        if groups is not None and np.any(read_groups(groups, X) != kept.subjects):
            raise ValueError("groups is not what the frozen chain was fitted with.")
        return chain, table

    @property
    def _columns(self) -> np.ndarray:
        """The selected columns, block by block."""
        check_is_fitted(self)
        return self.estimator_.model_.columns(self.estimator_.length_)

    @property
    def _positions(self) -> np.ndarray:
        """The position in the chain of each of ``_columns``."""
        blocks = self.estimator_.model_.blocks[: self.estimator_.length_ + 1]
        return np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])

    def _follow(self, X: Any) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray | None]:
        table = self._read_new(X, self._columns, optional=True)
        lengths, needed, risks = self._route(table)
        self._refuse_absent(X, table, needed)
        return table, lengths, needed, risks

    def _refuse_absent(self, X: Any, table: Table, needed: np.ndarray) -> None:
        """A named column may be left out only if no case needs it."""
        if not table.is_sparse:
            blank = needed.any(axis=0) & np.isnan(table.values).all(axis=0)
            if blank.any():
                self._read_new(X, self._columns[blank])

    def _risks(self, table: Table, length: int) -> np.ndarray:
        """Risks (length + 1, n, K) from a table of ``_columns``."""
        model = self.estimator_.model_
        columns = slice(len(model.columns(length)))
        chunks = (slice(start, start + _CHUNK) for start in range(0, max(len(table), 1), _CHUNK))
        return np.concatenate(
            [model.combine(model.evidence(table.dense(columns, rows), length)) for rows in chunks],
            axis=1,
        )


def chain_costs(chain: DVCClassifier) -> Costs:
    """The chain's costs, or a count of variables if it has none."""
    return chain.costs_ or Costs.counting(chain.n_features_in_)


def running_totals(chain: DVCClassifier, blocks: list[np.ndarray]) -> np.ndarray:
    """The number of variables and the cost (2, len(blocks)) up to each of some blocks."""
    return np.array([np.cumsum([len(block) for block in blocks]), chain_costs(chain).along(blocks)])
