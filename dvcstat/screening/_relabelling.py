"""Relabellings of units within strata: counted, listed in turn, or drawn at random."""

import math

import numpy as np

from dvcstat.screening._statistics import kernel, total

# Relabellings in a bank, which is a uint8 array of shape (n_units, N_LANES).
N_LANES = 256


@kernel
def log_relabellings(counts: np.ndarray) -> float:
    result = 0.0
    for stratum in range(len(counts)):
        result += math.lgamma(total(counts[stratum]) + 1.0)
        for count in counts[stratum]:
            result -= math.lgamma(count + 1.0)
    return result


@kernel
def sorted_labels(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first relabelling, and where each stratum starts in it."""
    start = np.zeros(len(counts) + 1, np.int64)
    for stratum in range(len(counts)):
        start[stratum + 1] = start[stratum] + total(counts[stratum])
    labels, slot = np.empty(start[-1], np.uint8), 0
    for stratum in range(len(counts)):
        for k in range(counts.shape[1]):
            for _ in range(counts[stratum, k]):
                labels[slot] = k
                slot += 1
    return labels, start


@kernel
def next_labels(labels: np.ndarray, start: np.ndarray) -> bool:
    """Step to the next relabelling in lexical order; False after the last."""
    for stratum in range(len(start) - 1):
        first, last = start[stratum], start[stratum + 1] - 1
        pivot = last - 1
        while pivot >= first and labels[pivot] >= labels[pivot + 1]:
            pivot -= 1
        for step in range((last - pivot) // 2):
            low, high = pivot + 1 + step, last - step
            labels[low], labels[high] = labels[high], labels[low]
        if pivot >= first:
            above = pivot + 1
            while labels[above] <= labels[pivot]:
                above += 1
            labels[pivot], labels[above] = labels[above], labels[pivot]
            return True
    return False


@kernel
def mix(state: np.uint64, value: int) -> np.uint64:
    """Hash ``value`` into ``state`` with SplitMix64's finaliser.

    Hashing a counter gives each pattern its own random stream, whichever thread draws it.
    """
    bits = state + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_below(stream: np.uint64, counter: int, bound: int) -> np.int64:
    return np.int64(((mix(stream, counter) >> np.uint64(26)) * np.uint64(bound)) >> np.uint64(38))


@kernel
def random_bank(counts: np.ndarray, stream: np.uint64) -> np.ndarray:
    """Independent random relabellings, one in each lane."""
    labels, start = sorted_labels(counts)
    bank = np.zeros((len(labels), N_LANES), np.uint8)
    for stratum in range(len(counts)):
        first = start[stratum]
        for slot in range(first, start[stratum + 1]):
            for lane in range(N_LANES):
                other = first + random_below(stream, slot * N_LANES + lane, slot - first + 1)
                bank[slot, lane] = bank[other, lane]
                bank[other, lane] = labels[slot]
    return bank
