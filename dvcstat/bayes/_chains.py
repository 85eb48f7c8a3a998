"""Advance independent samplers side by side, with progress, and choose the draws to keep."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from dvcstat._progress import progress
from dvcstat._threads import stop_if_cancelled, thread_map

_SWEEPS_PER_ROUND = 10


def run_sweeps(
    samplers: Sequence[Iterator[None]], n_sweeps: int, n_jobs: Any, description: str, verbose: Any
) -> None:
    """Run each sampler, which yields once a sweep, for ``n_sweeps``."""
    with progress(n_sweeps, description, verbose) as advance:
        for done in range(0, n_sweeps, _SWEEPS_PER_ROUND):
            size = min(_SWEEPS_PER_ROUND, n_sweeps - done)
            stop_if_cancelled()
            thread_map(list, [islice(sampler, size) for sampler in samplers], n_jobs)
            advance(size)


def kept_draws(n_draws: int, wanted: int) -> set[int]:
    """Space out the draws that a chain saves, ending with its last."""
    count = min(n_draws, wanted)
    return set((np.arange(1, count + 1) * n_draws // count - 1).tolist())
