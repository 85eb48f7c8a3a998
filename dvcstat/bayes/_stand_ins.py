"""Quick classifiers that stand in for the Bayesian ones, to choose how their inputs are prepared.

The talk made such choices by sampling a model for each and scoring it on validation cases. These
give a cross-validated loss in milliseconds.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from dvcstat._folds import fold_ids, shuffle_within_classes

_N_FOLDS = 20
_BANDWIDTHS = (0.5, 2.0, 16.0)  # in mean squared distances from the centre; the last is near linear
_PENALTIES = (0.003, 0.03, 0.3, 3.0)
_N_NEIGHBOURS, _NEIGHBOUR_DECAY = 15, 0.75


@dataclass(frozen=True, eq=False)
class Trial:
    """Some training ``rows``, with their classes as indicators (rows, classes) and their folds."""

    rows: np.ndarray
    votes: np.ndarray
    folds: np.ndarray

    def kernel_losses(self, gram: np.ndarray) -> np.ndarray:
        """Each row's squared error under kernel ridge regression, which stands in for a network."""
        distances = _squared_distances(gram)
        distances /= distances.mean() / 2 or 1.0
        targets = self.votes - self.votes.mean(axis=0)
        folds = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]

        def losses(bandwidth: float, penalty: float) -> np.ndarray:
            kernel = 1 + max(bandwidth, 1) * np.exp(-distances / bandwidth)
            inverse = np.linalg.inv(kernel + penalty * np.eye(len(kernel)))
            residuals = inverse @ targets
            # A block of the inverse turns its rows' dual weights into held-out residuals.
            for rows in folds:
                residuals[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], residuals[rows])
            return np.square(residuals).sum(axis=1)

        return min((losses(*pair) for pair in product(_BANDWIDTHS, _PENALTIES)), key=np.mean)

    def neighbour_losses(self, gram: np.ndarray) -> np.ndarray:
        """Each row's squared error under a vote of its neighbours, which stands in for the tree."""
        same_fold = self.folds[:, None] == self.folds
        distances = np.where(same_fold, np.inf, _squared_distances(gram))
        count = min(_N_NEIGHBOURS, len(gram))
        nearest = np.argpartition(distances, np.arange(count), axis=1)[:, :count]
        weights = _NEIGHBOUR_DECAY ** np.arange(count) * ~np.take_along_axis(same_fold, nearest, 1)
        totals = np.einsum("rn,rnc->rc", weights, self.votes[nearest]) + 1e-9
        return np.square(totals / totals.sum(axis=1, keepdims=True) - self.votes).sum(axis=1)


def make_trial(codes: np.ndarray, subjects: np.ndarray | None, max_rows: int, seed: int) -> Trial:
    """Take a stratified sample of the rows, and deal their subjects to folds."""
    places = np.linspace(0, len(codes) - 1, min(max_rows, len(codes))).round().astype(int)
    rows = np.sort(shuffle_within_classes(codes, seed)[places])
    folds = fold_ids(_N_FOLDS, codes, subjects, np.random.default_rng(seed))
    return Trial(rows, np.eye(codes.max() + 1)[codes[rows]], folds[rows])


def near_best(losses: np.ndarray, n_errors: float, weights: np.ndarray | None = None) -> np.ndarray:
    """Find the candidates, rows of ``losses``, within some paired standard errors of the best."""
    shares = np.ones(losses.shape[1]) if weights is None else weights
    shares = shares / shares.sum()
    gaps = losses - losses[np.argmin(losses @ shares)]
    mean_gaps = gaps @ shares
    errors = np.linalg.norm((gaps - mean_gaps[:, None]) * shares, axis=1)
    return np.flatnonzero(mean_gaps <= n_errors * errors + 1e-9)


def _squared_distances(gram: np.ndarray) -> np.ndarray:
    lengths = gram.diagonal()
    return np.maximum(lengths[:, None] + lengths - 2 * gram, 0)
