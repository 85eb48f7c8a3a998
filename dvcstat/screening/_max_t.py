"""Westfall and Young's step-down adjustment by the largest standardised statistic."""

from dataclasses import replace
from typing import Any

import numpy as np

from dvcstat._input import Table
from dvcstat._threads import thread_map
from dvcstat.screening._design import Design, Source
from dvcstat.screening._relabelling import N_LANES, random_bank
from dvcstat.screening._sorting import SortedColumns, column_chunks
from dvcstat.screening._statistics import kernel, lane_statistics, read_pattern

N_RELABELLINGS = 8 * N_LANES

_BLOCK = 256


def max_t(
    source: Source, columns: np.ndarray, kinds: np.ndarray, seed: int, n_jobs: Any
) -> np.ndarray:
    """Adjusted p-values that control the family-wise error rate over ``columns``.

    All columns see the same relabellings, of which the observed labels are the first.
    """
    design = source.design
    streams = np.random.default_rng(seed).integers(2**63, size=8, dtype=np.uint64)
    banks = np.array([random_bank(design.counts, stream) for stream in streams])
    banks[0, :, 0] = design.label
    values = source.table.values.data if source.table.is_sparse else source.table.values
    # A missing row takes its label with it, so the zero rows' classes must be counted.
    source = replace(source, list_zeros=bool(np.isnan(values.min(initial=0))))

    def standardised(block: np.ndarray) -> np.ndarray:
        draws = np.empty((len(block), N_RELABELLINGS))
        for part in source.chunks(columns[block], 2**18):
            ordered = source.sort(columns[block[part]])
            _draw(kinds[block[part]], ordered, design, banks, draws[part[0] : part[-1] + 1])
        draws -= draws.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("ij,ij->i", draws, draws) / N_RELABELLINGS)[:, None]
        draws /= np.where(spread > 1e-9, spread, np.inf)
        return draws

    def in_blocks(order: np.ndarray) -> list[np.ndarray]:
        return np.split(order, np.arange(_BLOCK, len(order), _BLOCK))

    blocks = in_blocks(np.arange(len(columns)))
    observed = np.concatenate(thread_map(lambda b: standardised(b)[:, 0].copy(), blocks, n_jobs))
    order = np.argsort(observed, kind="stable")
    adjusted, largest = np.empty(len(columns)), np.full(N_RELABELLINGS, -np.inf)
    blocks = in_blocks(order)
    for first in range(0, len(blocks), 16):
        some = blocks[first : first + 16]
        maxima = thread_map(lambda b: np.maximum.accumulate(standardised(b)), some, n_jobs)
        for block, running in zip(some, maxima, strict=True):
            largest = np.maximum(running, largest, out=running)[-1]
            adjusted[block] = (running >= observed[block, None] - 1e-8).mean(axis=1)
    adjusted[order[::-1]] = np.maximum.accumulate(adjusted[order[::-1]])
    return adjusted


def row_keys(table: Table) -> np.ndarray:
    """A number that tells different rows apart, so that they can be put in a fixed order."""
    weights = np.random.default_rng(0).random(table.shape[1])
    keys = np.zeros(len(table))
    for columns in column_chunks(table, np.arange(table.shape[1])):
        part = table.values[:, columns].astype(np.float64)
        values = part.data if table.is_sparse else part
        values[...] = np.nan_to_num(np.arcsinh(values), nan=np.exp(1.0))
        keys += part @ weights[columns]
    return keys


@kernel
def _draw(
    kinds: np.ndarray, ordered: SortedColumns, design: Design, banks: np.ndarray, draws: np.ndarray
) -> None:
    for j in range(len(kinds)):
        pattern = read_pattern(ordered, design, j, np.bool_(False))
        for number in range(len(banks)):
            out = draws[j, number * N_LANES : (number + 1) * N_LANES]
            lane_statistics(kinds[j], pattern, banks[number], pattern.unit, out)
