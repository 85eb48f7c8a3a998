"""How a recipe prepares its inputs: the stand-ins' losses, the units and the components."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import cdist, pdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from dvcstat import NealZhangClassifier
from dvcstat._input import read_labels, read_table
from dvcstat.bayes import _stand_ins
from dvcstat.bayes._components import network_components, tree_components
from dvcstat.bayes._members import Training
from dvcstat.bayes._stand_ins import make_trial, near_best
from dvcstat.bayes._units import Units, choose_units

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SHORT = {"n_chains": 2, "n_draws": 30, "n_warmup": 30, "random_state": 0}
EVERY_UNIT = [Units(*flags) for flags in product([False, True], repeat=3)]


def trial_of(y, subjects=None):
    return make_trial(y, subjects, len(y), 0)


def test_kernel_losses_equal_those_of_refitting_without_each_fold(monkeypatch):
    monkeypatch.setattr(_stand_ins, "_BANDWIDTHS", (2.0,))
    monkeypatch.setattr(_stand_ins, "_PENALTIES", (0.3,))
    X, y = np.random.default_rng(0).normal(size=(63, 4)), np.arange(63) % 3
    trial = trial_of(y)
    kernel = 1 + 2 * np.exp(-cdist(X, X, "sqeuclidean") / X.var(axis=0).sum() / 2)
    targets = np.eye(3)[y] - 1 / 3
    ridge = KernelRidge(0.3, kernel="precomputed")
    held_out = cross_val_predict(ridge, kernel, targets, cv=PredefinedSplit(trial.folds))
    np.testing.assert_allclose(trial.kernel_losses(X @ X.T), ((held_out - targets) ** 2).sum(1))


def test_neighbour_losses_equal_those_of_refitting_without_each_fold():
    X, y = np.random.default_rng(1).normal(size=(63, 4)), np.arange(63) % 3
    trial, votes = trial_of(y), np.eye(3)[y]
    voter = KNeighborsRegressor(15, weights=lambda d: np.ones_like(d) * 0.75 ** np.arange(15))
    held_out = cross_val_predict(voter, X, votes, cv=PredefinedSplit(trial.folds))
    expected = ((held_out - votes) ** 2).sum(axis=1)
    np.testing.assert_allclose(trial.neighbour_losses(X @ X.T), expected, atol=1e-7)


@pytest.mark.parametrize("stand_in", ["kernel_losses", "neighbour_losses"])
def test_a_subject_cannot_predict_itself(stand_in):
    subjects = np.repeat(np.arange(40), 4)
    X, y = np.random.default_rng(2).normal(size=(40, 20))[subjects], subjects % 2
    assert getattr(trial_of(y), stand_in)(X @ X.T).mean() < 0.25
    assert getattr(trial_of(y, subjects), stand_in)(X @ X.T).mean() > 0.45


def test_a_trial_of_some_rows_keeps_the_classes_in_proportion():
    y = np.repeat([0, 1], [900, 100])
    trial = make_trial(y, None, 200, 0)
    assert len(np.unique(trial.rows)) == 200
    assert trial.votes.sum(axis=0).tolist() == [180, 20]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 2]))
def test_near_best_agrees_with_the_paired_t_statistic(seed, n_errors):
    losses = np.random.default_rng(seed).exponential(size=(5, 30))
    best = losses.mean(axis=1).argmin()
    others = np.delete(np.arange(5), best)
    t = stats.ttest_rel(losses[others], losses[[best]], axis=1).statistic * np.sqrt(30 / 29)
    assert set(near_best(losses, n_errors)) == {best, *others[t <= n_errors]}


@pytest.mark.parametrize("units", EVERY_UNIT, ids=str)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_conversion_follows_its_formula(units, store):
    X = np.random.default_rng(3).poisson([0.5, 2, 40], (25, 3)).astype(float)
    expected = np.sqrt(X) if units.rooted else X
    if units.standardised:
        expected = expected / expected.std(axis=0)
    if units.by_row:
        expected = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    table = read_table(store(X))
    found = units.fit_conversion(table).apply(table)
    assert sparse.issparse(found) == table.is_sparse
    np.testing.assert_allclose(sparse.csr_array(found).toarray(), expected)


def test_a_common_scale_keeps_proportions_but_lets_no_column_hide_the_rest():
    X = stats.zscore(np.random.default_rng(4).normal(size=(30, 5))) * [1e-6, 1, 2, 4, 1e6]
    sizes = Units(False, False, False).fit_scaling(read_table(X)).apply(X).std(axis=0)
    np.testing.assert_allclose(sizes / sizes[2], [0.2, 0.5, 1, 2, 5])
    assert np.mean(sizes**2) == pytest.approx(1)


def test_columns_in_different_units_are_standardised():
    rng, y = np.random.default_rng(5), np.arange(100) % 2
    X = rng.normal(size=(100, 12))
    X[:, :4] += 1.5 * y[:, None]
    X[:, -2:] *= 1000
    assert choose_units(read_table(X), trial_of(y)) == Units(False, True, False)


def test_faint_noise_is_not_lifted_to_the_level_of_the_peaks():
    rng, y = np.random.default_rng(6), np.arange(100) % 2
    peaks = rng.normal(size=(100, 4)) + 1.5 * y[:, None]
    X = np.hstack([peaks, 0.01 * rng.normal(size=(100, 500))])
    assert not choose_units(read_table(X), trial_of(y)).standardised


def test_counts_at_different_depths_get_rows_of_one_length():
    rng, y = np.random.default_rng(7), np.arange(100) % 2
    profiles = rng.gamma(2, size=200) * np.exp(rng.normal(0, 0.1, (2, 200)))
    X = rng.poisson(profiles[y] * rng.lognormal(2, 1, (100, 1)))
    assert choose_units(read_table(X), trial_of(y)).by_row


def test_a_recipe_that_takes_roots_still_predicts_from_a_negative_value():
    rng, y = np.random.default_rng(8), np.arange(80) % 2
    X = rng.normal(3 + y[:, None], 1, (80, 6)) ** 6
    model = NealZhangClassifier(cv=2, **SHORT).fit(X, y)
    assert model.members_["units"].str.startswith("square roots").all()
    assert model.predict(np.full((1, 6), -0.01)).tolist() == [0]


def test_the_network_gets_few_components_only_when_the_rest_are_noise():
    rng = np.random.default_rng(9)
    X = rng.normal(size=(300, 40)) * np.repeat([1.6, 1], [2, 38])
    interaction, spread = X[:, 0] * X[:, 1] > 0, X.sum(axis=1) > 0
    assert network_components(X, trial_of(1 * interaction)).pca.n_components_ <= 4
    components = network_components(X, trial_of(1 * spread))
    assert components.pca.n_components_ == 40
    np.testing.assert_allclose(pdist(components.apply(X)) * components.unit, pdist(X))


def test_the_tree_gets_standardised_components_when_a_faint_one_holds_the_classes():
    rng, y = np.random.default_rng(10), np.arange(120) % 2
    X = np.column_stack([100 * rng.normal(size=(120, 3)), rng.normal(4 * y)])
    scores = tree_components(X, trial_of(y)).apply(X)
    np.testing.assert_allclose(scores.std(axis=0, ddof=1), np.ones(4))


def test_the_tree_gets_far_fewer_components_than_cases():
    rng, y = np.random.default_rng(11), np.arange(30) % 2
    X = rng.normal(5 * y[:, None], size=(30, 200))
    assert tree_components(X, trial_of(y)).pca.n_components_ == 10


def test_the_tree_is_not_blinded_by_columns_of_noise():
    rng, y = np.random.default_rng(12), np.arange(160) % 2
    X = pd.DataFrame(rng.normal(size=(160, 600))).add_prefix("noise")
    X.insert(0, "constant", 1.0)
    X.insert(1, "site", np.where((rng.random(160) < 0.9) == y, "north", "south"))
    X["marker"] = rng.normal(4 * y)
    table = read_table(X)
    rows, new = np.arange(80), table.take(np.arange(80, 160))
    training = Training(table.take(rows), read_labels(y[rows], rows), None, None, None, 0, 1)
    member = training.fit("tree", SHORT, diagnose=False)
    # The factor's indicator follows the numbers, so the marker is the last of those.
    assert {600, 601} <= set(member.components.outputs)
    assert np.mean(member.predict_proba(new.select(member.columns)).argmax(1) == y[80:]) > 0.85


def test_a_lone_marker_stands_beside_the_components_that_miss_it():
    rng, y = np.random.default_rng(13), np.arange(200) % 2
    X = rng.normal(size=(200, 3000))
    X[:, 1234] += 3 * y
    model = NealZhangClassifier("large", **SHORT).fit(X[:100], y[:100])
    assert model.fitted_["large"].extras.selected.tolist() == [1234]
    assert model.score(X[100:], y[100:]) > 0.85
