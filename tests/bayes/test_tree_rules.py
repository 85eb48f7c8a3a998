"""The diffusion tree's classification rules, its rule for new cases, and its figure."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from dvcstat import DiffusionTreeClassifier, load, save
from dvcstat.bayes._tree_moves import regraft_moves
from dvcstat.bayes._tree_posterior import RULES, TreePosterior
from dvcstat.bayes._tree_rules import (
    branch_votes,
    consensus_votes,
    join_consensus,
    weighted_average,
)
from dvcstat.bayes._tree_sampler import TreeChain, TreeDraw, TreePrior
from dvcstat.bayes._tree_state import top_down
from dvcstat.bayes._tree_times import add_divergence_times
from dvcstat.plots import consensus_tree_data, plot_consensus_tree

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SHORT = {"n_chains": 2, "n_draws": 20, "n_warmup": 20, "random_state": 0}


def test_weighted_average_follows_the_formula_and_its_limits():
    times, votes = np.array([[0.9, 0.5, 0.5, 0.0]]), np.eye(2)[[0, 1, 1, 1]]
    weights = np.expm1(3 * times)
    np.testing.assert_allclose(weighted_average(times, votes, 3), weights @ votes / weights.sum())
    np.testing.assert_allclose(weighted_average(times, votes, 1e-9), [[0.9 / 1.9, 1 / 1.9]])
    for r in (1e5, np.inf):
        np.testing.assert_allclose(weighted_average(times, votes, r), [[1, 0]], atol=1e-12)
    np.testing.assert_allclose(weighted_average(0 * times, votes, 3), [[0.25, 0.75]])


def test_branch_weights_halve_at_each_fork():
    # The tree ((((0, 1), 2), 3), 4), in which case 3 has no label.
    children = np.array([*[[-1, -1]] * 5, [0, 1], [5, 2], [6, 3], [7, 4], [8, -1]])
    votes = np.array([[1.0, 0], [1, 0], [0, 1], [0, 0], [0, 1]])
    at_edges, halved = branch_votes(children, top_down(children), votes, False)
    np.testing.assert_allclose(halved[:, 0], [1, 1, 1, 1 / 2, 1 / 2])
    np.testing.assert_allclose(at_edges[:, 0], [1, 1, 0, 1 / 2, 0, 1, 1 / 2, 1 / 2, 1 / 4])
    counted = branch_votes(children, top_down(children), votes, True)[1]
    np.testing.assert_allclose(counted[:, 0], [1, 1, 1, 2 / 3, 2 / 3])


@pytest.mark.parametrize("seed", range(10))
def test_a_new_case_joins_the_consensus_as_in_a_new_clustering(seed):
    rng = np.random.default_rng(seed)
    distances, votes = squareform(rng.random(36)), np.eye(9, 8)
    merges = linkage(squareform(distances[:8, :8]), "average")
    joined = consensus_votes(merges, votes[:8])[0][join_consensus(merges, 1 - distances[8:, :8])]
    refitted = consensus_votes(linkage(squareform(distances), "average"), votes)[1]
    np.testing.assert_allclose(joined[0], refitted[8])


@pytest.mark.parametrize("rates", [[0, 1.5, 0], [0.7, 0, 0.3]])
def test_a_new_case_gets_the_times_that_sampling_its_place_gives(rates):
    values = np.array([[0.0, 1], [0.3, 0.8], [1.5, -1], [0.6, 0.2]])
    options = np.array([1.0, 2.0]), np.array([0.05, 0.1]), np.array(rates)
    three = TreeDraw(np.array([[0, 1], [3, 2]]), np.array([1.2, 0.3]), *options)
    posterior = TreePosterior(values[:3], np.arange(3), [three] * 8, "weighted", np.empty(0), 1.0)

    four = TreeDraw(np.array([[0, 1], [4, 2], [5, 3]]), np.array([1.2, 0.3, 0.1]), *options)
    chain, times = TreeChain(four.build(values), TreePrior(), np.random.default_rng(0)), []
    for _ in range(6000):
        regraft_moves(chain.tree, np.full(5, 3), chain.rng)
        times.append(np.zeros((4, 4)))
        add_divergence_times(chain.tree, top_down(chain.tree.children), times[-1])
    np.testing.assert_allclose(
        posterior.new_times(values[3:])[0], np.mean(times, 0)[3, :3], atol=0.015
    )


def clusters(n_cases, seed=0):
    """Four clusters in a chequerboard, beside a column of noise."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(2, size=(n_cases, 2))
    X = np.column_stack([8 * corners, np.zeros(n_cases)]) + rng.normal(size=(n_cases, 3))
    return X, np.array(["same", "$other$"])[corners.sum(1) % 2]


@pytest.mark.parametrize("divergence", ["inverse", "inverse_square"])
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_classifies_unlabelled_and_later_cases(rule, divergence, tmp_path):
    X, y = clusters(100)
    model = DiffusionTreeClassifier(rule=rule, divergence=divergence, **SHORT)
    save(model.fit(X[:40], y[:40], X_unlabelled=X[40:70]), tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict_proba(X[40:70]), model.unlabelled_proba_)
    assert (model.cases_["predicted"] == y[:70]).mean() > 0.9
    assert model.score(X[70:], y[70:]) > 0.9


def test_the_tree_ignores_the_labels_and_a_case_does_not_vote_for_itself():
    X, y = clusters(60)
    shuffled = np.random.default_rng(0).permutation(y)
    one, other = (
        DiffusionTreeClassifier(rule="weighted", **SHORT).fit(X, labels) for labels in (y, shuffled)
    )
    times = one.divergence_times_
    np.testing.assert_array_equal(times, other.divergence_times_)
    np.testing.assert_array_equal(times, times.T)
    assert (other.cases_["predicted"] == shuffled).mean() < 0.7
    assert one.r_ > other.r_


def test_a_subject_does_not_vote_for_itself():
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(80), 2)
    X, y = rng.normal(size=(80, 3))[groups], groups % 2
    model = DiffusionTreeClassifier(rule="weighted", n_chains=1, random_state=0)
    assert (model.fit(X, y).cases_["predicted"] == y).mean() > 0.95
    assert (model.fit(X, y, groups=groups).cases_["predicted"] == y).mean() < 0.7


def test_irrelevant_discrete_columns_do_not_take_over_the_tree():
    X, y = clusters(90)
    X = np.column_stack([X, np.random.default_rng(1).integers(2, size=(90, 3))])
    model = DiffusionTreeClassifier(n_chains=2, random_state=0).fit(X[:60], y[:60], X[60:70])
    np.testing.assert_array_equal(model.predict_proba(X[60:70]), model.unlabelled_proba_)
    assert model.score(X[60:], y[60:]) > 0.9


def test_a_random_start_reaches_the_same_times():
    X, y = clusters(16)
    one, other = (
        DiffusionTreeClassifier(start=start, n_chains=16, n_draws=100, random_state=0)
        .fit(X, y)
        .divergence_times_
        for start in ("clustering", "random")
    )
    assert np.abs(one - other).mean() < 0.06


def test_without_scaling_many_faint_columns_do_not_outvote_a_few_strong_ones():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    strong = rng.normal(3 * y[:, None], size=(30, 3))
    faint = rng.normal(0, 0.1, (30, 2)) @ rng.normal(size=(2, 20)) + rng.normal(0, 0.05, (30, 20))
    model = DiffusionTreeClassifier(scale=False, **SHORT | {"n_warmup": 200})
    cases = model.fit(np.hstack([strong, faint]), y).cases_
    assert (cases["predicted"] == cases["label"]).mean() > 0.9


def test_the_consensus_figure_shows_every_case():
    X, y = clusters(30)
    model = DiffusionTreeClassifier(**SHORT).fit(X[:20], y[:20], X[20:])
    data = consensus_tree_data(model)
    cases = data.dropna(subset="case")
    assert sorted(cases["y"]) == list(range(30))
    assert (cases["xend"] == 1).all()
    assert cases["label"][:20].tolist() == y[:20].tolist()
    first, second, height = model.consensus_[0, :3]
    assert cases["x"][first] == cases["x"][second] == 1 - height
    assert (data["x"] <= data["xend"]).all()

    ax = plot_consensus_tree(model, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().texts] == ["$other$", "same", "unlabelled"]
    assert sum(len(line.get_xdata()) for line in ax.lines) == 30
