"""The Deep Variable-Block Chain as a scikit-learn classifier."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from dvcstat._base import Classifier, Selector
from dvcstat._codec import saveable
from dvcstat._costs import Costs, read_costs
from dvcstat._input import (
    Table,
    check_count,
    class_weights,
    draw_seed,
    read_groups,
    read_labels,
    read_weights,
    refuse_misaligned,
)
from dvcstat._report import Report
from dvcstat._threads import single_threaded
from dvcstat.chain._effects import class_effects
from dvcstat.chain._model import Chain
from dvcstat.chain._problem import Problem, read_always, read_blocks
from dvcstat.chain._settings import Settings, resolve, with_state_size
from dvcstat.chain._summary import SELECTION_BIAS, summarise
from dvcstat.chain._tables import chain_table, oof_table, variables_table
from dvcstat.chain._validation import Validation, fingerprint


@saveable
class DVCClassifier(Classifier, Selector):
    """A chain of LSTM cells, one per block of variables, cut where more blocks stop helping.

    By default every outer fold does its own screening, blocks, order, calibration and
    length, so ``cv_error_`` is the error to expect on new cases.

    Parameters
    ----------
    blocks : list of lists, or dict from block name to list, optional
        Column names or indices. Blocks must not overlap; columns in none are not used.
    n_blocks, block_size, block_threshold : optional
        Form blocks around seed variables: so many of equal size, or of at most this size,
        or down to this similarity with the seed. Size and threshold may be combined. With
        none of these and no ``blocks``, the default method finds its own sizes and the
        paper's forms 10 blocks.
    similarity : "correlation" or "mutual_information"
        For the three options above. Both run from 0 to 1.
    method : "auto" or "paper"
        "paper" is the published algorithm, whose cross-validation is selection-biased.
    always : list of column names or indices, optional
        Covariates, forced in as block 0. The search looks for signal beyond them.
    costs : sequence, dict or Series, optional
        The cost of each variable, or of each of ``blocks``. Blocks are then ordered by
        gain per cost.
    order : "search" or "given"
        "given" keeps the order of ``blocks``.
    max_length : int, optional
        The most blocks to put in the chain.
    scoring : "auto", "neg_log_loss", "accuracy", "balanced_accuracy", "roc_auc" or \
"neg_brier_score"
        What chooses the length. "auto" is log loss, or accuracy for the paper's method.
    cv : int, splitter or list of splits, default 5
        The outer folds. A count gives stratified folds that keep groups whole.
    class_weight : None, "balanced" or dict
        Weights training, search, the cross-validated figures and the predicted class.
        ``predict_proba`` still gives risks.
    state_size, gate_layers, readout, epochs, batch_size, learning_rate, l2, dropout
        The network and its training; "auto" takes the method's value (docs/method.md).
        ``readout`` is "last" or "all" hidden states; ``dropout`` acts on the input and
        output gates.
    random_state : int, optional
    n_jobs : int, optional
        Threads; None uses every core. The result does not depend on it.
    device : str, default "cpu"
        Where torch trains, such as "cuda". Prediction always uses NumPy.
    verbose : "auto" or bool
        Whether to show a progress bar; "auto" does in interactive use.

    Attributes
    ----------
    length_ : int
        The number of selected blocks, covariates apart; 0 when nothing helps.
    cv_error_ : float
        The held-out error rate of the whole procedure.
    chain_, variables_, oof_ : DataFrame
    order_ : list of str
        The names of the blocks at positions 1, 2, ...

    References
    ----------
    Zhang, Lin and Li, "Deep Variable-Block Chain with Adaptive Variable Selection".

    Examples
    --------
    >>> from dvcstat import DVCClassifier, datasets
    >>> data = datasets.make_mixture(400, 60, random_state=0)
    >>> dvc = DVCClassifier(random_state=0).fit(data.X, data.y)
    >>> dvc.length_, int(dvc.get_support().sum())
    (2, 20)
    """

    # Without this, cross_validate(groups=) under metadata routing would not reach our folds.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    model_: Chain
    length_: int
    order_: list[str]
    blocks_: dict[str, np.ndarray]
    costs_: Costs | None
    effects_: np.ndarray
    settings_: Settings
    validation_: Validation
    cv_error_: float

    def __init__(
        self,
        *,
        blocks: Any = None,
        n_blocks: int | None = None,
        block_size: int | None = None,
        block_threshold: float | None = None,
        similarity: str = "correlation",
        method: str = "auto",
        always: Any = None,
        costs: Any = None,
        order: str = "search",
        max_length: int | None = None,
        scoring: str = "auto",
        cv: Any = 5,
        class_weight: Any = None,
        state_size: int | str = "auto",
        gate_layers: int | str = "auto",
        readout: str = "auto",
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        l2: float | str = "auto",
        dropout: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: bool | str = "auto",
    ) -> None:
        self.blocks = blocks
        self.n_blocks = n_blocks
        self.block_size = block_size
        self.block_threshold = block_threshold
        self.similarity = similarity
        self.method = method
        self.always = always
        self.costs = costs
        self.order = order
        self.max_length = max_length
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.state_size = state_size
        self.gate_layers = gate_layers
        self.readout = readout
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.l2 = l2
        self.dropout = dropout
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the blocks, their order and the length, and estimate the error.

        Parameters
        ----------
        X : array, sparse matrix or data frame, shape (n, p)
        y : class labels, shape (n,)
        sample_weight : shape (n,), optional
            Only ratios matter. A weight of zero acts as a dropped row.
        groups : shape (n,), optional
            Rows of one subject share a value, and stay together in every fold.
        """
        return self._fit(X, y, sample_weight, groups, validate=True)

    def _fit_final(self, X: Any, y: Any, groups: Any = None) -> Self:
        """For resampling: the model that ``fit`` gives, at half the cost and with no CV error."""
        return self._fit(X, y, None, groups, validate=False)

    @single_threaded(load_torch=True)
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, validate: bool) -> Self:
        table, labels = self._read_training(X, y)
        schema, n_classes = table.schema, len(labels.classes)
        weights = read_weights(sample_weight, X)
        factors = class_weights(self.class_weight, labels, weights)
        factors = np.where(factors > 0, factors, 1.0)
        always = read_always(self.always, schema)
        blocks = read_blocks(self.blocks, schema, always)
        costs = None if self.costs is None else read_costs(self.costs, schema, blocks, always)
        problem = Problem(
            table, labels.codes, n_classes, weights, read_groups(groups, X), always, blocks, costs
        )
        options, seed = self.get_params(deep=False), draw_seed(self.random_state)
        settings = resolve(options, int(np.count_nonzero(weights)), n_classes, seed)

        # Imported here because it loads torch and numba, which prediction does not need.
        from dvcstat.chain._procedure import run

        outcome = run(problem, factors, self.cv, replace(settings, validate=validate), self.verbose)
        used = [block for fold in outcome.folds for block in fold.blocks[: fold.length + 1]]
        columns = np.unique(np.concatenate([outcome.chain.columns(outcome.length), *used]))
        validation = Validation(
            labels.codes,
            weights,
            problem.subjects,
            factors,
            outcome.folds,
            columns,
            fingerprint(table.select(columns)),
        )
        if validate:
            effects = class_effects(table, labels.codes, n_classes, weights, always)
        self.__dict__.update(
            schema_=schema,
            classes_=labels.classes,
            model_=outcome.chain,
            length_=outcome.length,
            order_=outcome.names,
            blocks_=outcome.blocks,
            costs_=costs,
            settings_=with_state_size(settings, outcome.chain.blocks[1:]),
            validation_=validation,
        )
        if validate:
            errors = validation.losses("error", validation.probabilities())
            self.cv_error_, self.effects_ = float(validation.mean(errors)[0]), effects
        return self

    def predict_proba(self, X: Any, length: int | None = None) -> np.ndarray:
        """Risks (n, K) in the order of ``classes_``, from the first ``length`` blocks.

        The default is ``length_``. Only those blocks' columns are read.
        """
        check_is_fitted(self)
        length = (
            self.length_ if length is None else check_count("length", length, 0, len(self.order_))
        )
        table = self._read_new(X, self.model_.columns(length))
        return self.model_.probabilities_at(table, length)

    def predict(self, X: Any, length: int | None = None) -> np.ndarray:
        """The class with the greatest risk times class weight."""
        return self.decide(self.predict_proba(X, length))

    def decide(self, risks: np.ndarray) -> np.ndarray:
        """The classes that ``predict`` would give for some risks (n, K)."""
        return self.classes_[(risks * self.validation_.class_weights).argmax(axis=-1)]

    def summary(self) -> Report:
        """A text report: the chain, the selection, and whether it beats chance."""
        check_is_fitted(self)
        return summarise(self)

    def performance(self, level: float = 0.95, positive: Any = None) -> pd.DataFrame:
        """Held-out metrics with confidence intervals, beside the model with no variables.

        With two classes, ``positive`` is the one whose detection counts as sensitivity; by
        default the second of ``classes_``.
        """
        from dvcstat.evaluation._performance import performance_table

        check_is_fitted(self)
        if self.settings_.paper:
            warnings.warn(SELECTION_BIAS, stacklevel=2)
        return performance_table(self.validation_, self.classes_, level, positive, self.length_)

    @property
    def chain_(self) -> pd.DataFrame:
        """A row per position: the block, and the procedure's held-out figures up to there.

        ``gain`` is the fall in held-out log loss from the position before.
        """
        check_is_fitted(self)
        return chain_table(self)

    @property
    def variables_(self) -> pd.DataFrame:
        """A row per input column. ``block`` and ``position`` are missing if it has none."""
        check_is_fitted(self)
        return variables_table(self)

    @property
    def oof_(self) -> pd.DataFrame:
        """Held-out predictions: ``row``, ``fold``, ``truth``, ``predicted``, ``prob_<class>``."""
        check_is_fitted(self)
        return oof_table(self)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[self.model_.columns(self.length_)] = True
        return mask

    def _read_training_again(self, X: Any, y: Any) -> Table:
        """The table of ``validation_.columns``, if these are the training rows in their order."""
        refuse_misaligned("y", y, X)
        table = self._read_new(X, self.validation_.columns)
        labels = read_labels(y, table)
        same_labels = np.array_equal(
            labels.classes[labels.codes].astype(str),
            self.classes_[self.validation_.codes].astype(str),
        )
        if not same_labels or fingerprint(table) != self.validation_.fingerprint:
            raise ValueError(
                "X and y are not the rows that the chain was fitted on, in the same order. Its "
                "out-of-fold results belong to those training rows."
            )
        return table
