"""A fitted chain: everything that prediction needs, in NumPy."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from dvcstat._codec import saveable
from dvcstat._input import Table
from dvcstat.chain._encoding import BlockEncoding
from dvcstat.chain._network import Network

_UNSEEN = 1e-15
# So many rows at a time keep the gates in the processor's cache.
_CHUNK = 1024


@saveable
@dataclass(frozen=True, eq=False)
class Chain:
    """The models at every length.

    With c cells, the logits are ``log_prior + shift + evidence @ mix[c]``. The evidence beyond
    the prior comes from three paths: the network, and two linear ones that skip it.

    Attributes
    ----------
    encodings : list of BlockEncoding
        One per cell. Covariates, if any, have the first.
    has_covariates : bool
    networks : list of Network
        By increasing length. The first that has enough cells serves a length.
    skips : list of (1 + width, K, 2) arrays
        The linear paths for 1, 2, ... cells; empty if there are none.
    mix : (cells + 1, 3) array
    log_prior : (K,) array
        Of the weighted training rows.
    shift : (K,) array
        Takes class weights out again, so that probabilities are risks.
    """

    encodings: list[BlockEncoding]
    has_covariates: bool
    networks: list[Network]
    skips: list[np.ndarray]
    mix: np.ndarray
    log_prior: np.ndarray
    shift: np.ndarray

    @property
    def blocks(self) -> list[np.ndarray]:
        """The columns at positions 0, 1, ...; position 0 is the covariates, and may be empty."""
        lead = [] if self.has_covariates else [np.arange(0)]
        return lead + [encoding.columns for encoding in self.encodings]

    def columns(self, length: int | None = None) -> np.ndarray:
        """The columns that the model of this length reads, block by block."""
        return np.concatenate(self.blocks[: None if length is None else length + 1])

    def evidence(self, values: np.ndarray, length: int | None = None) -> np.ndarray:
        """Each path at lengths 0 to ``length``, (length + 1, n, K, 3), from ``columns(length)``."""
        n_cells = len(self.encodings) if length is None else length + self.has_covariates
        if len(values) > _CHUNK:
            parts = (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
            return np.concatenate([self.evidence(part, length) for part in parts], axis=1)
        evidence = np.zeros((n_cells + 1, len(values), len(self.log_prior), 3))
        blocks, start = [], 0
        for encoding in self.encodings[:n_cells]:
            blocks.append(encoding.scaling.apply(values[:, start : start + len(encoding.columns)]))
            start += len(encoding.columns)
        done = 0
        for network in self.networks:
            reach = min(len(network.cells), n_cells)
            if reach > done:
                logits = network.logits(blocks[:reach])[done:]
                evidence[done + 1 : reach + 1, ..., 0] = logits - self.log_prior
            done = reach
        inputs = np.hstack([values[:, :0], *blocks])
        for cell, skip in enumerate(self.skips[:n_cells], 1):
            evidence[cell, ..., 1:] = skip[0] + np.tensordot(
                inputs[:, : len(skip) - 1], skip[1:], 1
            )
        # A class that training never saw keeps its vanishing prior.
        evidence[..., self.log_prior <= np.log(2 * _UNSEEN), :] = 0.0
        return evidence[int(self.has_covariates) :]

    def combine(self, evidence: np.ndarray) -> np.ndarray:
        """Probabilities (length + 1, n, K) from what ``evidence`` gave."""
        mix = self.mix[int(self.has_covariates) :][: len(evidence), None, :, None]
        return softmax(self.log_prior + self.shift + (evidence @ mix)[..., 0], axis=-1)

    def probabilities(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """Probabilities at every length for some rows of the training table."""
        return self.combine(self.evidence(table.dense(self.columns(), rows)))

    def probabilities_at(self, table: Table, length: int) -> np.ndarray:
        """Probabilities (n, K) at one length, from a table of ``columns(length)``."""
        chunks = (slice(start, start + _CHUNK) for start in range(0, max(len(table), 1), _CHUNK))
        return np.vstack(
            [self.combine(self.evidence(table.dense(rows=rows), length))[-1] for rows in chunks]
        )

    def relabel(self, order: np.ndarray, class_weights: np.ndarray) -> "Chain":
        """The chain whose class k is our class ``order[k]``, trained with ``class_weights[k]``."""
        return replace(
            self,
            networks=[
                replace(net, heads=net.heads[:, order], biases=net.biases[:, order])
                for net in self.networks
            ],
            skips=[skip[:, order] for skip in self.skips],
            log_prior=self.log_prior[order],
            shift=-np.log(class_weights),
        )


def log_frequencies(codes: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    return np.log(np.maximum(np.bincount(codes, weights, n_classes) / weights.sum(), _UNSEEN))
