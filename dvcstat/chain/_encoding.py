"""A block as the chain reads it: columns of the table, and how they become inputs."""

from dataclasses import dataclass

import numpy as np

from dvcstat._codec import saveable
from dvcstat._scaling import Scaling


@saveable
@dataclass(frozen=True, eq=False)
class BlockEncoding:
    """``scaling`` takes the values of ``columns``, which are positions in the training table."""

    columns: np.ndarray
    scaling: Scaling

    @property
    def varying(self) -> np.ndarray:
        """Positions in ``columns`` of those that were not constant in training."""
        return np.unique(self.scaling.source[np.isfinite(self.scaling.scale)])

    def select(self, chosen: np.ndarray) -> "BlockEncoding":
        """The encoding of some of the columns, given by increasing position in ``columns``."""
        return BlockEncoding(self.columns[chosen], self.scaling.select(chosen))
