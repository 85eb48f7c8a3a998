"""Fewer coordinates for the first layer, when there are many more inputs than cases."""

import numpy as np
import torch

from dvcstat.bayes._widths import Widths


class CaseSpan:
    """The first layer as a few leading inputs, the span of the cases in the others, and the bias.

    The likelihood reads a unit's weights from the other inputs only through its ``n`` sums, which
    are ``root' u`` times the layer's width, with ``u`` standard normal under the prior. Whatever
    else those weights hold keeps its prior. The others' own widths stay fixed for the trajectory,
    and the leading inputs are chosen by their anchors, so the choice does not depend on what moves.
    """

    def __init__(self, inputs: torch.Tensor, widths: Widths, n_leading: int) -> None:
        n_chains, (n_sources, n_cases) = len(widths.position), inputs.shape
        self._inputs, self._full, self._n_leading = inputs, widths, n_leading
        leading = np.argpartition(-widths.anchor[:, :-2], n_leading, axis=1)[:, :n_leading]
        #: The leading inputs, the bias and the layer's term, as indices into the full coordinates.
        self._kept = np.hstack([leading, np.tile([n_sources - 1, n_sources], (n_chains, 1))])
        self._places = np.r_[:n_leading, -2, -1]
        self._chains = np.arange(n_chains)[:, None]

        scale = np.exp(widths.position)
        scale[self._chains, self._kept] = 0
        self._scale = torch.from_numpy(scale)[:, None, :-1]
        scaled = (inputs * part.T for part in self._scale)
        covariance = torch.stack([part.T @ part for part in scaled])
        # Centred inputs and repeated cases make the covariance singular. A faint noise in each sum
        # mends that, and makes ``u`` standard normal even in the directions that no input spans.
        diagonal = covariance.diagonal(dim1=1, dim2=2)
        jitter = 1e-9 * diagonal.mean(1, keepdim=True) + 1e-30
        diagonal += jitter
        self._jitter = jitter.sqrt()[:, :, None]
        self._root = torch.linalg.cholesky(covariance).mT
        bias = inputs[-1:].expand(n_chains, -1, -1)
        self.design = torch.cat([inputs[torch.from_numpy(leading)], self._root, bias], 1)

        position, anchor = np.zeros((2, n_chains, n_leading + n_cases + 2))
        position[:, self._places] = widths.position[self._chains, self._kept]
        anchor[:, self._places] = widths.anchor[self._chains, self._kept]
        shape = np.zeros(position.shape[1])
        shape[self._places] = widths.shape[self._kept[0]]
        self.widths = Widths(position, anchor, shape, widths.mean)

    def reduce(self, standard: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Map standard weights (chains, units, sources) to these coordinates."""
        kept = np.take_along_axis(standard, self._kept[:, None, :-1], 2)
        spanned = self._project(torch.from_numpy(standard), rng).numpy()
        return np.concatenate([kept[:, :, :-1], spanned, kept[:, :, -1:]], axis=2)

    def expand(self, reduced: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw standard weights given these coordinates, and copy the moved widths back."""
        self._full.position[self._chains, self._kept] = self.widths.position[:, self._places]
        size = (*reduced.shape[:2], len(self._inputs))
        noise = torch.from_numpy(rng.standard_normal(size, dtype=np.float32)).double()
        gap = torch.from_numpy(reduced[:, :, self._n_leading : -1]) - self._project(noise, rng)
        dual = torch.linalg.solve_triangular(self._root.mT, gap, upper=False, left=False)
        standard = noise.addcmul_(dual @ self._inputs.T, self._scale).numpy()
        kept = reduced[:, :, np.r_[: self._n_leading, -1]]
        np.put_along_axis(standard, self._kept[:, None, :-1], kept, 2)
        return standard

    def _project(self, standard: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        sums = (standard * self._scale) @ self._inputs
        sums += self._jitter * torch.from_numpy(rng.standard_normal(sums.shape, dtype=np.float32))
        return torch.linalg.solve_triangular(self._root, sums, upper=True, left=False)
