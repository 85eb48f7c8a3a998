"""Sampled diffusion trees together with a rule that classifies by them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from dvcstat._codec import saveable
from dvcstat.bayes._tree_rules import (
    TimeProcess,
    branch_votes,
    choose_r,
    consensus_votes,
    join_consensus,
    leave_subjects_out,
    weighted_average,
)
from dvcstat.bayes._tree_sampler import TreeDraw
from dvcstat.bayes._tree_state import Tree, top_down
from dvcstat.bayes._tree_times import add_divergence_times, attachments, expected_times

RULES = ("weighted", "nearest", "branch", "dissimilarity", "gp")
_STRUCTURE_RULES = ("nearest", "branch")
_GOLDEN = (math.sqrt(5) - 1) / 2


@saveable
@dataclass(frozen=True, eq=False)
class TreePosterior:
    """``values`` are the scaled inputs of the fitted cases, and ``codes`` the first ones' classes.

    ``strength`` is the weighted rule's ``r``, or the Gaussian process's prior variance.
    """

    values: np.ndarray
    codes: np.ndarray
    draws: list[TreeDraw]
    rule: str
    consensus: np.ndarray
    strength: float

    def trees(self) -> Iterator[tuple[Tree, np.ndarray]]:
        for draw in self.draws:
            tree = draw.build(self.values)
            yield tree, top_down(tree.children)

    def votes(self) -> np.ndarray:
        votes = np.zeros((len(self.values), self.codes.max() + 1))
        votes[np.arange(len(self.codes)), self.codes] = 1
        return votes

    def times(self) -> np.ndarray:
        """The mean divergence times of the fitted cases."""
        total = np.zeros((len(self.values), len(self.values)))
        for tree, order in self.trees():
            add_divergence_times(tree, order, total)
        total /= len(self.draws)
        return total

    def new_proba(self, values: np.ndarray) -> np.ndarray:
        """Class probabilities of cases that are not in the trees."""
        votes, n_labelled = self.votes(), len(self.codes)
        if self.rule in _STRUCTURE_RULES:
            total = np.zeros((len(values), votes.shape[1]))
            for index, (tree, order) in enumerate(self.trees()):
                at_edges = branch_votes(tree.children, order, votes, self.rule == "nearest")[0]
                for rows, chance, _ in attachments(tree, values, _offset(index)):
                    total[rows] += chance.T @ at_edges
            return total / len(self.draws)
        times = self.new_times(values)
        if self.rule == "dissimilarity":
            return consensus_votes(self.consensus, votes)[0][join_consensus(self.consensus, times)]
        if self.rule == "weighted":
            return weighted_average(times[:, :n_labelled], votes[:n_labelled], self.strength)
        process = TimeProcess(self.times()[:n_labelled, :n_labelled], self.codes)
        return process.predict_proba(times[:, :n_labelled], self.strength)

    def new_times(self, values: np.ndarray) -> np.ndarray:
        """The mean divergence times (new cases, fitted cases)."""
        total = np.zeros((len(self.values), len(values)))
        for index, (tree, order) in enumerate(self.trees()):
            for rows, chance, timed in attachments(tree, values, _offset(index)):
                total[:, rows] += expected_times(tree, order, chance, timed)
        return total.T.clip(0) / len(self.draws)


def fit_rule(
    values: np.ndarray,
    codes: np.ndarray,
    draws: list[TreeDraw],
    rule: str,
    *,
    r: float | None,
    subjects: np.ndarray,
    class_weights: np.ndarray,
) -> tuple[TreePosterior, np.ndarray]:
    """Tune a rule, and return it with the class probabilities of the fitted cases."""
    posterior = TreePosterior(values, codes, draws, rule, np.empty((0, 4)), math.nan)
    times, votes, n_labelled = posterior.times(), posterior.votes(), len(codes)
    consensus = linkage(1 - squareform(times, checks=False), "average")
    times, strength = times[:, :n_labelled], math.nan
    if rule in _STRUCTURE_RULES:
        proba = sum(
            branch_votes(tree.children, order, votes, rule == "nearest")[1] / len(draws)
            for tree, order in posterior.trees()
        )
    elif rule == "dissimilarity":
        proba = consensus_votes(consensus, votes)[1]
    elif rule == "weighted":
        leave_subjects_out(times, subjects)
        strength = r or choose_r(times[:n_labelled], votes[:n_labelled], class_weights)
        proba = weighted_average(times, votes[:n_labelled], strength)
    else:
        process = TimeProcess(times[:n_labelled], codes)
        strength = process.choose_amplitude()
        proba = process.predict_proba(times, strength)
    return replace(posterior, consensus=consensus, strength=strength), np.asarray(proba)


def _offset(index: int) -> float:
    return (0.5 + index * _GOLDEN) % 1
