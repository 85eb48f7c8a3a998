"""Imitate a model's probabilities from a subset of the variables, many times over."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import chdtri
from sklearn.model_selection import KFold, cross_val_predict

_LEAST_PROBABILITY = 1e-4
_KNOTS = (0.25, 0.5, 0.75)
_N_CURVED = 60
_N_PAIRS = 40
_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class Imitator:
    """Terms made from the inputs, and the targets that they are to predict.

    Attributes
    ----------
    terms : (d, n) array
        Standardised: the ``n_inputs`` inputs, then bends in single inputs and products of pairs.
    needs : (2, d) int array
        The two units (variables or blocks) that each term needs, often the same one.
    probabilities, logits : (K, n) arrays
        The model's, the logits centred over classes and cases.
    learner : scikit-learn regressor or None
    """

    terms: np.ndarray
    gram: np.ndarray
    needs: np.ndarray
    n_inputs: int
    probabilities: np.ndarray
    logits: np.ndarray
    learner: Any

    def available(self, subset: frozenset[int]) -> np.ndarray:
        has = np.zeros(self.needs.max(initial=-1) + 1, dtype=bool)
        has[list(subset)] = True
        return np.flatnonzero(has[self.needs].all(axis=0))

    def predict(self, subset: frozenset[int]) -> np.ndarray:
        """Probabilities (K, n) from some units, each case's from a fit that left it out."""
        chosen, n_cases = self.available(subset), self.logits.shape[1]
        if not len(chosen):
            return np.tile(self.probabilities.mean(axis=1, keepdims=True), n_cases)
        if self.learner is not None:
            inputs, folds = self.terms[chosen[chosen < self.n_inputs]].T, KFold(5)
            return cross_val_predict(self.learner, inputs, self.probabilities.T, cv=folds).T
        basis = _whitener(self.gram[np.ix_(chosen, chosen)], n_cases) @ self.terms[chosen]
        residuals = self.logits - self.logits @ basis.T @ basis
        leverage = np.einsum("dn,dn->n", basis, basis)
        return _rescale(self.logits - residuals / (1 - leverage), self.probabilities)

    def promise(self, subset: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
        """What each term would add to a subset, as a chi-squared score, and if beyond chance."""
        chosen, n_cases = self.available(subset), self.logits.shape[1]
        whitener = _whitener(self.gram[np.ix_(chosen, chosen)], n_cases)
        basis = whitener @ self.terms[chosen]
        residuals = _leading(self.logits - self.logits @ basis.T @ basis)
        unexplained = n_cases - np.square(whitener @ self.gram[chosen]).sum(axis=0)
        scores = np.square(residuals @ self.terms.T).sum(axis=0) / np.maximum(unexplained, 1e-3)
        scores[chosen] = 0.0
        return scores, scores > chdtri(len(residuals), 0.2 / max(len(scores), 1))


def build_imitator(
    inputs: np.ndarray, units: np.ndarray, probabilities: np.ndarray, learner: Any
) -> Imitator:
    """From varying inputs (d, n), the unit of each, and the model's probabilities (K, n)."""
    inputs, logits = _standardised(inputs), _centred_logits(probabilities)
    bends, curved = _bends(inputs, logits)
    additive = np.vstack([inputs, bends])
    first, second = _pairs(inputs, _residuals(additive, logits))
    terms = np.vstack([additive, _standardised(inputs[first] * inputs[second])])
    singles = np.r_[units, units[curved]]
    needs = np.array([np.r_[singles, units[first]], np.r_[singles, units[second]]], dtype=int)
    return Imitator(terms, terms @ terms.T, needs, len(inputs), probabilities, logits, learner)


def marginal_strength(inputs: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """How much each input alone says about the model: by a trend, a bend or a change of spread.

    The last betrays an input that acts only through a product with another.
    """
    logits = _leading(_centred_logits(probabilities))
    squares, spread = _standardised(np.square(inputs)), _standardised(np.square(logits))
    pairs = [(inputs, logits), (squares, logits), (squares, spread)]
    return np.max([np.square(terms @ targets.T).sum(axis=1) for terms, targets in pairs], axis=0)


def _centred_logits(probabilities: np.ndarray) -> np.ndarray:
    logits = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    logits -= logits.mean(axis=0)
    return logits - logits.mean(axis=1, keepdims=True)


def _standardised(terms: np.ndarray) -> np.ndarray:
    centred = terms - terms.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    return centred / np.where(spread > 1e-8, spread, np.inf)


def _whitener(gram: np.ndarray, n_cases: int) -> np.ndarray:
    """The inverse Cholesky factor of a ridge regression, whose penalty grows with its terms."""
    identity = np.eye(len(gram))
    factor = cholesky(gram + identity * len(gram) ** 2 / n_cases, lower=True, check_finite=False)
    return solve_triangular(factor, identity, lower=True, check_finite=False)


def _residuals(terms: np.ndarray, logits: np.ndarray) -> np.ndarray:
    basis = _whitener(terms @ terms.T, terms.shape[1]) @ terms
    return _leading(logits - logits @ basis.T @ basis)


def _leading(residuals: np.ndarray, limit: int = 5) -> np.ndarray:
    """The first few principal components of (K, n) residuals, each of unit variance."""
    variances, axes = np.linalg.eigh(residuals @ residuals.T / residuals.shape[1])
    kept = np.flatnonzero(variances > 1e-6 * variances[-1] + 1e-12)[-limit:]
    return axes[:, kept].T @ residuals / np.sqrt(variances[kept, None])


def _bends(inputs: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hinges at the quartiles of the inputs that act non-linearly, alone or beside the rest."""
    n_cases = inputs.shape[1]
    targets = [_leading(logits), _residuals(inputs, logits)]

    def hinges(values: np.ndarray) -> np.ndarray:
        raw = _standardised(np.maximum(values - np.quantile(values, _KNOTS)[:, None], 0))
        return _standardised(raw - np.outer(raw @ values / n_cases, values))

    def strength(bends: np.ndarray) -> float:
        return max(np.square(t @ bends.T).sum(axis=0).max() for t in targets) / n_cases

    scores = np.array([strength(hinges(values)) for values in inputs])
    curved = _strongest(scores, len(targets[0]), _N_CURVED)
    bends = np.vstack([inputs[:0], *(hinges(inputs[j]) for j in curved)])
    return bends[bends.any(axis=1)], np.repeat(curved, len(_KNOTS))[bends.any(axis=1)]


def _pairs(inputs: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of inputs whose product explains most of the residuals."""
    single = inputs.astype(np.float32)
    squares, (first, second) = np.square(single), np.triu_indices(len(inputs), 1)
    scores = np.zeros(len(first))
    for residual in residuals.astype(np.float32):
        sums = (single * residual @ single.T)[first, second]
        scores += sums**2 / ((squares * residual**2 @ squares.T)[first, second] + 1e-6)
    best = _strongest(scores, len(residuals), _N_PAIRS)
    return first[best], second[best]


def _strongest(scores: np.ndarray, df: int, limit: int) -> np.ndarray:
    """Up to ``limit`` of the chi-squared scores that pass Bonferroni's bound."""
    passing = np.flatnonzero(scores > chdtri(max(df, 1), _LEVEL / max(len(scores), 1)))
    return passing[np.argsort(-scores[passing], kind="stable")[:limit]]


def _rescale(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The softmax of a slope times (K, n) scores plus class offsets that best fits the targets.

    A regression of logits gets their direction right, but not the doubt left by absent variables.
    """
    n_classes, n_cases = scores.shape
    observed = np.append(targets.sum(axis=1), np.vdot(targets, scores))
    point = np.append(np.log(observed[:-1] / n_cases + 1e-9), 0.0)
    step, least, hessian = np.zeros_like(point), np.inf, np.empty((n_classes + 1,) * 2)
    for _ in range(30):
        logits = (point + step)[:-1, None] + (point + step)[-1] * scores
        top = logits.max(axis=0)
        odds = np.exp(logits - top)
        total = odds.sum(axis=0)
        loss = np.sum(top + np.log(total)) - observed @ (point + step)
        if loss > least + 1e-9:
            step /= 2
            continue
        point, least, fitted = point + step, loss, odds / total
        weighted = fitted * scores
        moments = np.vstack([fitted, weighted.sum(axis=0)])
        expected = moments.sum(axis=1)
        hessian[:] = np.diag(expected)
        hessian[-1, :-1] = hessian[:-1, -1] = weighted.sum(axis=1)
        hessian[-1, -1] = np.vdot(weighted, scores)
        hessian += 1e-6 * np.eye(len(point)) - moments @ moments.T
        step = np.linalg.solve(hessian, observed - expected)
        # Leaving a case out pushes a useless fit against it, which a negative slope would exploit.
        if step @ (observed - expected) < 1e-5 * n_cases or (point[-1] == 0 and step[-1] < 0):
            break
    return fitted
