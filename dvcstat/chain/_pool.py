"""One lane's candidate variables, and what each would add to the blocks chosen so far.

Training a network for every candidate would cost a hundred times more, and with few
cases would overfit no less. So the search asks a ridge regression, on the variables and
on the products of pairs that matter jointly.
"""

import numpy as np
from scipy import special

from dvcstat.chain._encoding import BlockEncoding
from dvcstat.chain._evidence import FAMILY_ERROR, STRONG, Evidence
from dvcstat.chain._linear import COVARIATE_GAIN, GrowingRidge, centred, ridge_penalty
from dvcstat.chain._pairs import pair_budget, shortlist_pairs
from dvcstat.chain._problem import Problem


class Pool:
    """Candidates, numbered 0, 1, ... in the order of their ``columns``.

    Attributes
    ----------
    inputs : (n, d) float32 array
        Encoded, centred and weighted; input j belongs to candidate ``owner[j]``.
    free : bool array
        The candidates that vary and are not yet in the chain.
    pairs : (2, k) int array
        Candidates whose product is significant among all the pairs tried.
    """

    def __init__(
        self, problem: Problem, rows: np.ndarray, columns: np.ndarray, evidence: Evidence
    ) -> None:
        self.columns = np.sort(columns)
        self.grade, self.chi2 = evidence.grade[self.columns], evidence.chi2[self.columns]
        self._encoding, encoded = problem.encode(self.columns, rows, True)
        self.owner = self._encoding.scaling.source
        self._starts = np.searchsorted(self.owner, np.arange(len(columns)))
        self.free = self.per_candidate(np.isfinite(self._encoding.scaling.scale))
        self.n_rows = len(problem.codes)

        shares, onehot = problem.shares(rows), problem.onehot(rows)
        self.n_effective = 1 / np.square(shares).sum()
        # Rare classes count for more than their share, but for less than common ones.
        emphasis = np.maximum(shares @ onehot, 1e-12) ** -0.25
        self._ridge = GrowingRidge(centred(onehot * emphasis, shares).astype(np.float32))
        self.inputs = centred(encoded, shares)
        self.covariates: BlockEncoding | None = None
        if len(problem.always):
            self.covariates, known = problem.encode(problem.always, rows, True)
            known = centred(known, shares)
            self._ridge.add(known * COVARIATE_GAIN)
            adjustment = GrowingRidge(self.inputs)
            adjustment.add(known)
            self.inputs = adjustment.residuals(ridge_penalty(known.shape[1], self.n_rows, 0.1))
        self._lengths = _lengths(self.inputs)
        self._refit()

        n_crossed = pair_budget(self.n_rows, problem.n_classes, np.sum(self.grade == STRONG))
        crossed = np.flatnonzero(np.isin(self.columns[self.owner], columns[:n_crossed]))[:n_crossed]
        self._find_pairs(encoded, crossed, problem.codes[rows], shares)

    def _find_pairs(
        self, encoded: np.ndarray, crossed: np.ndarray, codes: np.ndarray, shares: np.ndarray
    ) -> None:
        first, second = crossed[shortlist_pairs(encoded[:, crossed], codes)]
        products = centred(encoded[:, first] * encoded[:, second], shares)
        products /= _lengths(products)
        n_pairs = len(crossed) * (len(crossed) + 1) / 2
        significant = self.statistic(products).sum(axis=1) > self.threshold(n_pairs)
        self.pairs = self.owner[np.array([first, second])[:, significant]]
        self._products = products[:, significant]
        # The best of many pairs is flattered more than the best of the single variables.
        self._pair_discount = 2 * np.log(1 + len(crossed) / 2)
        self.grade[self.pairs] = STRONG

    def per_candidate(self, values: np.ndarray) -> np.ndarray:
        """The largest of each candidate's values, which run over inputs on the last axis."""
        if len(self.owner) == len(self.columns):
            return values
        return np.maximum.reduceat(values, self._starts, axis=-1)

    def statistic(self, directions: np.ndarray) -> np.ndarray:
        """Terms (k, K) of the chi-squared of the residuals along (n, k) unit directions."""
        return np.square(directions.T @ self._scaled_residuals)

    def threshold(self, n_tests: float) -> float:
        return special.chdtri(self.df, FAMILY_ERROR / n_tests)

    def single_gains(self) -> np.ndarray:
        """Each candidate's chi-squared against the residuals."""
        return self.per_candidate(self.statistic(self.inputs).sum(axis=1) / self._lengths**2)

    def pair_gains(self) -> np.ndarray:
        """The same for each pair, on a scale that compares with single candidates."""
        return self.statistic(self._products).sum(axis=1) - self._pair_discount

    def correlations(self, candidates: np.ndarray) -> np.ndarray:
        """Absolute correlations (len(candidates), all candidates), by each one's first input."""
        own = self._starts[candidates]
        products = np.abs((self.inputs[:, own] / self._lengths[own]).T @ self.inputs)
        return self.per_candidate(products / self._lengths)

    def inputs_of(self, candidates: np.ndarray) -> np.ndarray:
        if len(self.owner) == len(self.columns):
            return self.inputs[:, candidates]
        return self.inputs[:, np.isin(self.owner, candidates)]

    def take(self, candidates: np.ndarray, last: bool = False) -> BlockEncoding:
        """Add some candidates to the chain as one block, and return its encoding."""
        was_open = self.free[self.pairs].any(axis=0)
        self.free[candidates] = False
        if not last:
            completed = was_open & ~self.free[self.pairs].any(axis=0)
            self._ridge.add(np.hstack([self.inputs_of(candidates), self._products[:, completed]]))
            self._refit()
        return self._encoding.select(np.sort(candidates))

    def _refit(self) -> None:
        width = self._ridge.inputs.shape[1]
        residuals = self._ridge.residuals(ridge_penalty(width, self.n_rows, 1.5))
        covariance = (residuals.T @ residuals).astype(np.float64)
        total = max(np.trace(covariance), 1e-12)
        # Satterthwaite's degrees of freedom, since the classes' residuals are correlated.
        self.df = max(total**2 / max(np.square(covariance).sum(), 1e-24), 1.0)
        self._scaled_residuals = residuals * np.float32(np.sqrt(self.n_effective * self.df / total))


def _lengths(inputs: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", inputs, inputs) + 1e-6)
