"""Go along the chain block by block, and stop when confident."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dvcstat._codec import saveable
from dvcstat._input import Table, check_choice, check_number
from dvcstat._report import Report
from dvcstat.adaptive._base import AdaptiveClassifier, chain_costs, running_totals
from dvcstat.adaptive._calibration import calibrate, frontier_table
from dvcstat.adaptive._difficulty import shortest_length, stopping_lengths, tilt
from dvcstat.adaptive._summary import summarise_sequential
from dvcstat.chain import DVCClassifier
from dvcstat.chain._problem import COVARIATES

_THRESHOLDS = np.r_[1.0, 0.9999, 0.9995, 0.999, 0.998, 0.995, np.arange(99, -1, -1) / 100]
_SURE = 0.9


@saveable
class SequentialClassifier(AdaptiveClassifier):
    """Measure one block at a time, and decide once the top probability passes a threshold.

    With class weights, the probabilities are weighted before they meet the threshold.

    Parameters
    ----------
    estimator : DVCClassifier, optional
        Cloned and fitted, with our ``random_state`` if it has none. A fitted chain in a
        ``FrozenEstimator`` is used as it is, and ``fit`` must then get its training rows.
    max_loss : float, default 0.01
        The held-out accuracy that may be given up. A target, not a guarantee.
    threshold : "auto" or float
        The probability to pass; 1 never stops early. "auto" sets it for ``max_loss``.
    random_state : int, optional

    Attributes
    ----------
    estimator_ : DVCClassifier
    threshold_ : float
    stops_, savings_, frontier_ : DataFrame

    Examples
    --------
    >>> from dvcstat import SequentialClassifier, datasets
    >>> X, y, _ = datasets.make_mixture(400, 60, random_state=0)
    >>> rule = SequentialClassifier(random_state=0).fit(X, y)
    >>> sorted(set(rule.predict_length(X).tolist()))
    [1, 2]
    >>> rule.next_block(X[:1] * float("nan"))[["status", "next_block"]]
        status next_block
    0  measure         B1
    """

    threshold_: float
    thresholds_: np.ndarray
    stop_shares_: np.ndarray

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_loss: float = 0.01,
        threshold: float | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_loss = max_loss
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the chain unless it is frozen, and set the threshold on its outer folds."""
        max_loss: float | None = check_number("max_loss", self.max_loss, 0, 1)
        if isinstance(self.threshold, str):
            check_choice("threshold", self.threshold, ("auto",))
            lowest = 0.0
        else:
            max_loss, lowest = None, check_number("threshold", self.threshold, 0, 1)
        chain, _ = self._fit_chain(X, y, sample_weight, groups)
        validation, thresholds = chain.validation_, np.union1d(_THRESHOLDS, lowest)[::-1]
        lengths, spent = _try_in_folds(chain, thresholds)
        boldest = thresholds.tolist().index(lowest)
        calibration = calibrate(validation, lengths, max_loss, boldest, spent, 1 - thresholds)
        self.__dict__.update(
            schema_=chain.schema_,
            classes_=chain.classes_,
            estimator_=chain,
            calibration_=calibration,
            threshold_=float(thresholds[calibration.chosen]),
            thresholds_=thresholds,
            stop_shares_=_stop_shares(chain, thresholds),
        )
        return self

    def next_block(self, X: Any, undecided: bool | float = False) -> pd.DataFrame:
        """For each partly measured case, the decision or the block to measure next.

        A block that is wholly missing, or whose named columns are absent, is not yet measured.
        Other missing values are imputed.

        Parameters
        ----------
        X : array, sparse matrix or data frame
        undecided : bool or float
            Whether to withhold the decision for a case that is still unsure after the last
            block. A number is the probability that it must pass there; True means
            ``threshold_``, or 0.9 for a rule that never stops early.

        Returns
        -------
        DataFrame
            ``status`` ("decided", "measure" or "undecided"), ``decision``, ``next_block``, and
            from the ``length`` blocks used so far, ``confidence`` and ``prob_<class>``.
        """
        table = self._read_new(X, self._columns, optional=True)
        chain, positions = self.estimator_, self._positions
        if isinstance(undecided, bool | np.bool_):
            sure = self.threshold_ if self.threshold_ < 1 else _SURE
            bar = sure if undecided else -1.0
        else:
            bar = check_number("undecided", undecided, 0, 1)
        risks = self._risks(table, chain.length_)
        stops, confidence = self._stops(risks)
        present = ~np.isnan(table.dense())
        unmeasured = np.full(len(table), chain.length_ + 1)
        for position in np.unique(positions)[::-1]:
            unmeasured[~present[:, positions == position].any(axis=1)] = position
        waiting = unmeasured <= stops
        reached = np.where(waiting, unmeasured - 1, stops)
        self._refuse_absent(X, table, positions <= reached[:, None])

        at = reached.clip(0), np.arange(len(table))
        unsure = ~waiting & (stops == chain.length_) & (confidence[at] <= bar)
        names = np.array([COVARIATES, *chain.order_, None], dtype=object)
        decisions = pd.Categorical(chain.decide(risks[at]), categories=self.classes_)
        decisions[waiting | unsure] = np.nan
        return pd.DataFrame(
            {
                "status": np.select([waiting, unsure], ["measure", "undecided"], "decided"),
                "decision": decisions,
                "next_block": np.where(waiting, names[unmeasured], None),
                "length": at[0],
                "confidence": confidence[at],
                **{f"prob_{c}": p for c, p in zip(self.classes_, risks[at].T, strict=True)},
            },
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def summary(self) -> Report:
        """A text report: the threshold, where cases stop, the savings and the loss."""
        check_is_fitted(self)
        return summarise_sequential(self)

    @property
    def stops_(self) -> pd.DataFrame:
        """A row per length: its last block, the totals up to it, and the share that stops there."""
        check_is_fitted(self)
        chain, (n_variables, cost) = self.estimator_, self._totals()
        table = pd.DataFrame(
            {
                "length": np.arange(chain.length_ + 1),
                "block": [COVARIATES, *chain.order_[: chain.length_]],
                "n_variables": n_variables.astype(int),
                "cost": cost,
                "share": self.stop_shares_[self.calibration_.chosen],
            }
        )
        return table[table["n_variables"] > 0].reset_index(drop=True)

    @property
    def frontier_(self) -> pd.DataFrame:
        """Held-out error against mean cost, by threshold."""
        check_is_fitted(self)
        n_variables, cost = self._totals() @ self.stop_shares_.T
        columns = {"threshold": self.thresholds_, "n_variables": n_variables, "cost": cost}
        return frontier_table(self.calibration_, columns)

    def _totals(self) -> np.ndarray:
        """The number of variables and the cost at each length."""
        chain = self.estimator_
        return running_totals(chain, chain.model_.blocks[: chain.length_ + 1])

    def _stops(self, risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each case stops, and its confidence (lengths, n) along the way."""
        confidence = tilt(risks, self.estimator_.validation_.class_weights).max(axis=-1)
        return self._stopping(confidence), confidence

    def _stopping(self, confidence: np.ndarray) -> np.ndarray:
        shortest = shortest_length(self.estimator_.model_.blocks[: len(confidence)])
        return stopping_lengths(confidence, np.array([self.threshold_]), shortest)[0]

    def _route(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        risks = self._risks(table, self.estimator_.length_)
        lengths = self._stops(risks)[0]
        return lengths, self._positions <= lengths[:, None], risks

    def _spending(self) -> tuple[float, float]:
        return tuple(self._totals() @ self.stop_shares_[self.calibration_.chosen])

    def _reads_everything(self) -> bool:
        chain = self.estimator_
        return self.threshold_ == 1 or chain.length_ <= shortest_length(chain.model_.blocks)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        chain = self.estimator_
        least = np.full((chain.length_ + 1, 1), 1 / len(self.classes_))
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[chain.model_.columns(self._stopping(least)[0])] = True
        return mask


def _try_in_folds(chain: DVCClassifier, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By threshold and held-out case: its length in its fold's chain, and share of the cost."""
    lengths, spent = [], []
    for fold in chain.validation_.folds:
        blocks = fold.blocks[: fold.length + 1]
        probabilities = tilt(fold.probabilities[: len(blocks)], chain.validation_.class_weights)
        confidence = probabilities.max(axis=-1)
        lengths.append(stopping_lengths(confidence, thresholds, shortest_length(blocks)))
        totals = chain_costs(chain).along(blocks)
        spent.append(totals[lengths[-1]] / (totals[-1] or 1.0))
    return np.hstack(lengths), np.hstack(spent)


def _stop_shares(chain: DVCClassifier, thresholds: np.ndarray) -> np.ndarray:
    """By threshold, the share of held-out cases that stop at each length of the final chain."""
    validation, n_lengths = chain.validation_, chain.length_ + 1
    confidence = tilt(validation.by_length()[:n_lengths], validation.class_weights).max(axis=-1)
    shortest, weights = (
        shortest_length(chain.model_.blocks[:n_lengths]),
        validation.held_out().weights,
    )
    stops = stopping_lengths(confidence, thresholds, shortest)
    return np.array([np.bincount(row, weights / weights.sum(), n_lengths) for row in stops])
