"""The screening tests as a scikit-learn selector."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dvcstat._base import Selector
from dvcstat._codec import saveable
from dvcstat._input import check_count, read_labels, read_table, read_vector
from dvcstat.screening._screen import TESTS, best_first, describe_columns, screen


@saveable
class Screener(Selector):
    """Keep the variables that pass ``screen``.

    It reads the labels, so put it in a pipeline whenever an error rate is to be estimated.

    Parameters
    ----------
    tests, alpha, k, adjust, min_nonzero, random_state, n_jobs, verbose
        As in ``screen``.
    min_features : int, default 1
        If fewer pass, add the next best, so that a later step has something to fit. These are not
        discoveries, and ``table_`` does not mark them. A constant column is never added.

    Attributes
    ----------
    table_ : DataFrame
        The result of ``screen``.
    support_ : bool array, shape (p,)
        The variables that ``transform`` keeps.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> Screener(k=20).fit_transform(X, np.repeat([0, 1], 30)).shape
    (60, 20)
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "strata": True}

    def __init__(
        self,
        *,
        tests: Any = TESTS,
        alpha: Any = 0.05,
        k: int | None = None,
        adjust: str | None = "auto",
        min_nonzero: int = 4,
        min_features: int = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: Any = "auto",
    ) -> None:
        self.tests = tests
        self.alpha = alpha
        self.k = k
        self.adjust = adjust
        self.min_nonzero = min_nonzero
        self.min_features = min_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, strata: Any = None) -> "Screener":
        """Test the columns of ``X``; ``groups`` and ``strata`` are as in ``screen``."""
        options = {name: getattr(self, name) for name in Screener._get_param_names()}
        min_features = check_count("min_features", options.pop("min_features"), 0)
        table, labels = read_table(X), read_labels(y, X)
        for name, values in {"groups": groups, "strata": strata}.items():
            options[name] = None if values is None else read_vector(name, values, X)
        results = screen(table, labels, **options)
        support = results["selected"].to_numpy(copy=True)
        if (n_lacking := min_features - support.sum()) > 0:
            varies = results["n_tests"].to_numpy() > 0
            if varies.sum() < min_features:
                varies = describe_columns(table, self.n_jobs)[2] > 1
            order = best_first(results)
            support[order[(varies & ~support)[order]][:n_lacking]] = True
        self.table_, self.support_, self.schema_ = results, support, table.schema
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
