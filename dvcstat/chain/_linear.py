"""Ridge fits on a growing set of inputs: the search's stand-in model, and the skip path."""

import numpy as np
from scipy.linalg.lapack import get_lapack_funcs


class GrowingRidge:
    """Ridge regression of fixed (n, k) targets on inputs that arrive block by block.

    Inputs and targets are centred, and each row is multiplied by the root of its share of
    the weight. The smaller of the two Gram matrices is kept and extended.
    """

    def __init__(self, targets: np.ndarray) -> None:
        self.targets = targets
        self.inputs = targets[:, :0]
        self.gram = np.zeros((0, 0), targets.dtype)

    @property
    def _wide(self) -> bool:
        return self.inputs.shape[1] > len(self.inputs)

    def add(self, block: np.ndarray) -> None:
        was_wide, old = self._wide, self.inputs.shape[1]
        self.inputs = np.hstack([self.inputs, block])
        if was_wide:
            self.gram += block @ block.T
        elif self._wide:
            self.gram = self.inputs @ self.inputs.T
        else:
            gram = np.empty((self.inputs.shape[1],) * 2, self.gram.dtype)
            gram[:old, :old], gram[old:] = self.gram, block.T @ self.inputs
            gram[:old, old:] = gram[old:, :old].T
            self.gram = gram

    def coefficients(self, penalty: float) -> np.ndarray:
        system = self.gram.copy()
        system.flat[:: len(system) + 1] += penalty
        right = self.targets if self._wide else self.inputs.T @ self.targets
        solve = get_lapack_funcs("posv", (system,))
        _, solution, failed = solve(system.T, right, overwrite_a=True, lower=True)
        if failed:
            raise FloatingPointError("A ridge system is not positive definite.")
        return self.inputs.T @ solution if self._wide else solution

    def residuals(self, penalty: float) -> np.ndarray:
        if not self.inputs.shape[1]:
            return self.targets
        return self.targets - self.inputs @ self.coefficients(penalty)


def centred(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rows as GrowingRidge takes them; ``shares`` sum to one."""
    shares = shares.astype(values.dtype)
    result = values - shares @ values
    result *= np.sqrt(shares)[:, None]
    return result


def ridge_penalty(width: int, n_rows: int, strength: float) -> float:
    """A penalty that grows with inputs per case, and stays clear of float32's rounding."""
    return width * max(strength / n_rows, 1e-5)


# Covariates are stretched by this, which all but frees them of the penalty.
COVARIATE_GAIN = 5.0
# A light penalty suits correlated variables and a heavy one independent ones; calibration
# weighs the two.
_STRENGTHS = (0.1, 2.0)


def fit_discriminants(
    blocks: list[np.ndarray], onehot: np.ndarray, shares: np.ndarray, n_rows: int, covariates: bool
) -> list[np.ndarray]:
    """Regularised linear discriminants on the first 1, 2, ... blocks.

    Each is (1 + width, K, 2) for the two penalties, intercepts first, and gives log
    likelihoods up to a constant.
    """
    prior = shares @ onehot
    contrasts = np.divide(onehot, prior, out=np.zeros_like(onehot), where=prior > 0)
    ridge = GrowingRidge(centred(contrasts, shares).astype(np.float32))
    gains, means, discriminants = np.empty(0), np.empty(0), []
    for position, block in enumerate(blocks):
        gain = COVARIATE_GAIN if covariates and position == 0 else 1.0
        gains = np.r_[gains, np.full(block.shape[1], gain)]
        means = np.r_[means, shares.astype(block.dtype) @ block]
        ridge.add(centred(block, shares) * gain)
        class_means = (ridge.targets.T @ ridge.inputs).astype(np.float64)
        paths = []
        for strength in _STRENGTHS:
            slopes = ridge.coefficients(ridge_penalty(len(gains), n_rows, strength))
            # The ridge fit inverts the total covariance; by Woodbury's identity a K x K
            # correction turns that into the inverse of the within-class covariance.
            explained = prior[:, None] * (class_means @ slopes)
            slopes = slopes @ np.linalg.inv(1.001 * np.eye(len(prior)) - explained)
            intercepts = -0.5 * np.einsum("kj,jk->k", class_means, slopes)
            slopes *= gains[:, None]
            paths.append(np.vstack([intercepts - means @ slopes, slopes]))
        discriminants.append(np.stack(paths, axis=-1))
    return discriminants
