"""Class probabilities from a tree's structure, or from mean divergence times.

The fitted cases have a fixed order, labelled ones first. ``votes`` (cases, classes) holds a
labelled case's class as an indicator, and zeros for an unlabelled one.
"""

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct

from dvcstat.bayes._inputs import tilt
from dvcstat.bayes._tree_state import kernel, top_down

_R_GRID = np.geomspace(0.5, 4096, 14)
_AMPLITUDES = (1.0, 4.0, 16.0, 64.0, 256.0)


@kernel
def branch_votes(
    children: np.ndarray, order: np.ndarray, votes: np.ndarray, by_count: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Average the labels up a tree, giving a fork's sides equal weight, or weight ``by_count``.

    Returns the prediction for a new case that joins the edge above each node, and for each fitted
    case the prediction without its own label.
    """
    n_cases, n_classes = votes.shape
    inside, outside = np.zeros((len(order), n_classes)), np.zeros((len(order), n_classes))
    weight = np.zeros(len(order))
    for node in order[::-1]:
        left, right = children[node, 0], children[node, 1]
        total = 0.0
        for k in range(n_classes):
            if left < 0:
                inside[node, k] = votes[node, k]
            else:
                inside[node, k] = weight[left] * inside[left, k] + weight[right] * inside[right, k]
            total += inside[node, k]
        if total > 0:
            weight[node] = total if by_count else 1.0
            for k in range(n_classes):
                inside[node, k] /= total
    for node in order:
        for k in range(n_classes):
            if weight[node] == 0:
                inside[node, k] = outside[node, k]
            if node >= n_cases:
                for side in range(2):
                    child, other = children[node, side], children[node, 1 - side]
                    outside[child, k] = inside[other, k] if weight[other] else outside[node, k]
    return inside, outside[:n_cases]


def weighted_average(times: np.ndarray, votes: np.ndarray, r: float) -> np.ndarray:
    """Weight the labelled cases (columns of ``times``) by ``exp(r * time) - 1``."""
    gap = times - times.max(axis=1, keepdims=True)
    if np.isinf(r):
        weights = (gap == 0).astype(np.float64)
    else:
        weights = np.exp(np.maximum(r * gap, -600)) * -np.expm1(-r * times)
    # The last term decides only for a case that parts from every other at time 0.
    totals = weights @ votes + 1e-300 * votes.mean(axis=0)
    return totals / totals.sum(axis=1, keepdims=True)


def leave_subjects_out(times: np.ndarray, subjects: np.ndarray) -> None:
    """Set the times within each subject to 0, which gives them no weight."""
    times[: len(subjects)][subjects[:, None] == subjects] = 0.0


def choose_r(times: np.ndarray, votes: np.ndarray, class_weights: np.ndarray) -> float:
    """Choose ``r`` by Brier score, given ``times`` from ``leave_subjects_out``."""

    def loss(r: float) -> float:
        proba = tilt(weighted_average(times, votes, r), class_weights)
        return float(votes @ class_weights @ np.square(proba - votes).sum(axis=1))

    return float(min(_R_GRID, key=loss))


def consensus_votes(merges: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply ``branch_votes`` to the tree of a SciPy linkage matrix."""
    children = np.full((2 * len(votes), 2), -1)
    children[len(votes) : -1], children[-1, 0] = merges[:, :2], len(children) - 2
    return branch_votes(children, top_down(children), votes, False)


def join_consensus(merges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the consensus tree's node with which average linkage would merge each new case."""
    n_cases = times.shape[1]
    sizes = np.concatenate([np.ones(n_cases), merges[:, 3]])
    formed = np.concatenate([np.zeros(n_cases), merges[:, 2]])
    absorbed = np.full(len(sizes), np.inf)
    sums = np.empty((len(sizes), len(times)))
    sums[:n_cases] = 1 - times.T
    for node, (left, right) in enumerate(merges[:, :2].astype(int), start=n_cases):
        sums[node] = sums[left] + sums[right]
        absorbed[left] = absorbed[right] = formed[node]
    heights = np.maximum(sums.T / sizes, formed)
    return np.where(heights <= absorbed, heights, np.inf).argmin(axis=1)


class TimeProcess:
    """A Gaussian process classifier whose kernel is the labelled cases' divergence times.

    scikit-learn's takes no precomputed kernel, so it gets features with those dot products.
    """

    def __init__(self, times: np.ndarray, codes: np.ndarray) -> None:
        self._root = np.linalg.cholesky(times + 1e-8 * np.eye(len(times)))
        self._codes = codes

    def choose_amplitude(self) -> float:
        return max(_AMPLITUDES, key=lambda value: self._fit(value).log_marginal_likelihood_value_)

    def predict_proba(self, times: np.ndarray, amplitude: float) -> np.ndarray:
        features = solve_triangular(self._root, times.T, lower=True).T
        # One more feature makes up each case's variance to 1, its divergence time from itself.
        remainder = np.sqrt(np.maximum(1 - np.square(features).sum(axis=1), 0))
        return self._fit(amplitude).predict_proba(np.column_stack([features, remainder]))

    def _fit(self, amplitude: float) -> GaussianProcessClassifier:
        model = GaussianProcessClassifier(ConstantKernel(amplitude) * DotProduct(), optimizer=None)
        return model.fit(np.pad(self._root, ((0, 0), (0, 1))), self._codes)
