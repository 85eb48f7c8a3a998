from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from dvcstat._costs import Costs
from dvcstat.adaptive._calibration import calibrate, score_bound, upper_bound
from dvcstat.adaptive._difficulty import nu_numbers, percentile_lengths, stopping_lengths
from dvcstat.adaptive._leaves import NodeTotals, by_budget
from dvcstat.chain._outcome import Fold
from dvcstat.chain._validation import Validation

quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


@quick
@given(seeds, st.integers(1, 5), st.integers(2, 4))
def test_nu_follows_its_definition(seed, length, n_classes):
    rng = np.random.default_rng(seed)
    risks = rng.dirichlet(np.ones(n_classes), (length + 1, 20))
    codes = rng.integers(n_classes, size=20)
    for case, nu in enumerate(nu_numbers(risks, codes, 0.1, 1)):
        settled = [p[codes[case]] - np.delete(p, codes[case]).max() >= 0.1 for p in risks[:, case]]
        assert nu == next(start for start in range(1, length + 2) if all(settled[start:]))


@pytest.mark.parametrize(
    ("counts", "length"), [([0, 9, 1, 0, 0], 1), ([0, 8, 1, 1, 0], 2), ([0, 8, 0, 0, 2], 3)]
)
def test_percentile_rule_is_inclusive_and_capped(counts, length):
    assert percentile_lengths(np.array(counts) / 10, 0.9) == length


def test_a_case_stops_at_the_first_pass_even_if_its_confidence_then_falls():
    confidence = np.array([[0.99, 0.5], [0.95, 0.6], [0.6, 0.7], [0.9, 0.8]])
    stops = stopping_lengths(confidence, np.array([1.0, 0.9, 0.65]), 1)
    assert stops.tolist() == [[3, 3], [1, 3], [1, 2]]


@quick
@given(seeds, st.floats(0, 0.3))
def test_no_layout_beats_the_chosen_one_on_both_cost_and_loss(seed, budget):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.ones(3))
    losses = shares[:, None] * np.c_[np.sort(rng.random((3, 3)) ** 3)[:, ::-1], np.zeros(3)]
    members = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 0, 1]])
    costs = np.outer(members @ shares, np.arange(4))
    ids, ones = np.array([1, 2, 3, 6, 7]), np.ones(5, dtype=int)
    nodes = NodeTotals(ids, ones, ones, np.zeros((5, 5)), members @ losses, costs, costs)
    layout = by_budget(nodes, np.array([budget]), 1.0)
    loss, cost = nodes.total(nodes.regrets, layout)[0], nodes.total(costs, layout)[0]
    assert loss <= budget
    for lengths in product([1, 2, 3], repeat=3):
        # Each further leaf is charged 2% of the chain's cost.
        if losses[range(3), lengths].sum() <= loss:
            assert shares @ lengths >= cost - 2 * 0.02 * 3 - 1e-9


@pytest.mark.parametrize(("harmed", "helped"), [(0, 0), (3, 1), (0, 5), (20, 0)])
def test_bound_is_where_the_score_statistic_is_critical(harmed, helped):
    bound, counts = (
        score_bound(harmed / 80, helped / 80, 80),
        [harmed, helped, 80 - harmed - helped],
    )
    likeliest = optimize.minimize_scalar(
        lambda q: -np.log([q + bound, q, 1 - 2 * q - bound]) @ counts,
        bounds=(max(0, -bound), (1 - bound) / 2),
        options={"xatol": 1e-10},
    ).x
    z = (80 * bound - harmed + helped) / np.sqrt(80 * (2 * likeliest + bound * (1 - bound)))
    assert z == pytest.approx(stats.norm.ppf(0.95), abs=1e-4)


def validation_of(risks, codes, subjects):
    rows = np.arange(len(codes))
    folds = [
        Fold(np.setdiff1d(rows, test), test, [], np.zeros(0), 2, np.arange(3), risks[:, test])
        for test in np.split(rows, 4)
    ]
    return Validation(codes, np.ones(len(rows)), subjects, np.ones(2), folds, rows[:0], "")


@pytest.mark.parametrize("copies", [1, 5])
def test_bound_covers_the_true_loss_with_repeated_rows_too(copies):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(100), copies)
    validation = validation_of(np.zeros((3, len(subjects), 2)), 0 * subjects, subjects)
    samples = rng.choice([1.0, -1.0, 0.0], (400, 100), p=[0.04, 0.01, 0.95])
    covered = [upper_bound(validation, sample[subjects]) >= 0.03 for sample in samples]
    assert 0.93 <= np.mean(covered) < 1


def test_a_fold_is_scored_at_the_setting_that_the_other_folds_chose():
    risks, codes = np.tile([0.999, 0.001], (3, 100, 1)), np.zeros(100, dtype=int)
    risks[1, :10] = [0.4, 0.6]
    lengths = np.repeat([[2], [1]], 100, axis=1)
    calibration = calibrate(validation_of(risks, codes, np.arange(100)), lengths, 0.01, 1)
    assert calibration.chosen == 0
    assert calibration.lengths.tolist() == [1] * 25 + [2] * 75
    assert calibration.losses == pytest.approx([0, 0.1])


def test_a_block_is_paid_for_once():
    costs = Costs(np.array([0, 0, 1, 2]), np.array([5.0, 1.0, 2.0]))
    masks = np.array([[1, 1, 0], [0, 1, 1], [0, 0, 0]], dtype=bool)
    assert costs.of_each(masks, np.array([0, 1, 3])).tolist() == [5, 7, 0]
    assert costs.beyond(np.array([1])).of(np.array([0, 2])) == 1
    assert costs.along([np.array([0]), np.array([1, 2])]).tolist() == [5, 6]
