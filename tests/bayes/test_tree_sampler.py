"""The diffusion tree against exact answers. Each check is also shown to catch a planted bug."""

import numpy as np
import pytest
from bayes_checks import SCALE, independent_z_scores, plant, with_bug, z_scores
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dvcstat.bayes import _tree_moves, _tree_sampler, _tree_state
from dvcstat.bayes._tree_sampler import TreeChain, TreeDraw, TreePrior, starting_tree
from dvcstat.bayes._tree_state import depth_at_hazard, hazard, log_likelihoods, top_down
from dvcstat.bayes._tree_times import add_divergence_times

INVERSE, INVERSE_SQUARE = np.array([0.0, 1.0, 0.0]), np.array([0.7, 0.0, 0.3])


def integral(rates, time):
    return rates[0] * time - rates[1] * np.log1p(-time) + rates[2] * time / (1 - time)


def simulate(n_cases, rates, diffusion, noise, rng):
    """Draw a tree and its data, by sending one case after another down the earlier ones' paths."""
    forks, hazards, root = {}, {}, 0

    def size(node):
        return sum(map(size, forks[node])) if node in forks else 1

    def send(case, node, start):
        leaves_at = start + size(node) * rng.exponential()
        if leaves_at < hazards.get(node, np.inf):
            fork = n_cases + case - 1
            forks[fork], hazards[fork] = [node, case], leaves_at
            return fork
        side = int(rng.random() < size(forks[node][1]) / size(node))
        forks[node][side] = send(case, forks[node][side], hazards[node])
        return node

    for case in range(1, n_cases):
        root = send(case, root, 0.0)
    depths = np.array([depth_at_hazard(rates, value) for value in hazards.values()])
    draw = TreeDraw(np.array(list(forks.values())), depths, diffusion, noise, rates)
    values = np.zeros((n_cases, len(noise)))
    times = shared_times(draw.build(values))
    for f in range(len(noise)):
        root = np.linalg.cholesky(diffusion[f] * times + noise[f] * np.eye(n_cases))
        values[:, f] = root @ rng.normal(size=n_cases)
    return draw.build(values), values


def shared_times(tree):
    """The divergence times, from each case's set of ancestors."""
    origin = len(tree.parent) - 1

    def ancestors(node):
        return {node} | (ancestors(tree.parent[node]) if node != origin else set())

    sets = [ancestors(case) for case in range(len(tree.parent) // 2)]
    return np.array([[max(1 - tree.rest[v] for v in a & b) for a in sets] for b in sets])


def fast_times(tree):
    total = np.zeros((len(tree.parent) // 2,) * 2)
    add_divergence_times(tree, top_down(tree.children), total)
    return total


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 12), st.integers(1, 20), st.integers(0, 1000))
def test_messages_give_the_dense_normal_density(n_cases, n_features, seed):
    rng = np.random.default_rng(seed)
    diffusion, noise = rng.uniform(0.05, 3, (2, n_features))
    tree, values = simulate(n_cases, INVERSE, diffusion, noise, rng)
    times = shared_times(tree)
    dense = [
        stats.multivariate_normal(cov=d * times + v * np.eye(n_cases)).logpdf(column)
        for d, v, column in zip(diffusion, noise, values.T, strict=True)
    ]
    np.testing.assert_allclose(fast_times(tree), times)
    assert log_likelihoods(tree) == pytest.approx(dense)
    assert with_bug(log_likelihoods, "1 - rest[root]", "1.0")(tree) != pytest.approx(dense)


@pytest.mark.parametrize("rates", [INVERSE * 2.5, INVERSE_SQUARE])
@pytest.mark.parametrize("time", [1e-9, 0.3, 0.999999])
def test_hazard_its_inverse_and_its_slope(rates, time):
    depth = -np.log1p(-time)
    assert hazard(rates, depth) == pytest.approx(integral(rates, time))
    assert depth_at_hazard(rates, hazard(rates, depth)) == pytest.approx(depth)
    rate = rates @ (1 - time) ** -np.arange(3.0)
    assert np.exp(_tree_state.log_rate(rates, depth)) == pytest.approx(rate * (1 - time))


def move_any_subtree(chain):
    nodes = chain.rng.integers(2 * chain.n_cases - 1, size=4)
    _tree_sampler.regraft_moves(chain.tree, nodes, chain.rng)


MOVES = {"leaf": TreeChain.move_leaves, "subtree": move_any_subtree, "slice": TreeChain.slide_forks}


def trace(tree, move, n_sweeps):
    """Return the divergence times (sweeps, cases, cases) under one move."""
    chain = TreeChain.__new__(TreeChain)
    chain.tree, chain.rng, chain.n_cases = tree, np.random.default_rng(1), len(tree.parent) // 2
    times = []
    for _ in range(n_sweeps * SCALE):
        MOVES[move](chain)
        times.append(fast_times(tree))
    return np.array(times)


def prior_z(move, n_cases, rates, n_sweeps=4000):
    # A tree with no features has no likelihood.
    tree, _ = simulate(n_cases, rates, np.ones(0), np.ones(0), np.random.default_rng(0))
    times = trace(tree, move, n_sweeps)
    root, pair = times.min((1, 2)), integral(rates, times[:, 0, -1])
    harmonic = (1 / np.arange(1, n_cases)).sum()
    checks = [(pair, 1), (pair < 1, 1 - np.exp(-1)), (integral(rates, root), 1 / harmonic)]
    if rates[1]:
        checks.append((times[:, 0, 1], 1 / (1 + rates[1])))
    if n_cases == 3:
        checks += [(times[:, 0, 1] > root, 1 / 3), (times[:, 0, 2] > root, 1 / 3)]
    if n_cases == 4:
        checks.append(((times == root[:, None, None]).sum((1, 2)) == 8, 3 / 11))
    if n_cases == 4 and rates[1] == 1:
        checks.append((root, 6 / 17))
    summaries, expected = zip(*checks, strict=True)
    return z_scores(np.column_stack(summaries), expected).max()


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    ("n_cases", "rates"),
    [(2, INVERSE), (3, 2 * INVERSE), (4, INVERSE), (4, INVERSE_SQUARE), (9, INVERSE_SQUARE)],
)
def test_each_move_alone_samples_the_prior(move, n_cases, rates):
    assert prior_z(move, n_cases, rates) < 4


def three_case_tree(pair, depths):
    forks = np.array([pair, [3, 3 - sum(pair)]])
    draw = TreeDraw(forks, np.array(depths), np.ones(1), np.full(1, 0.01), INVERSE)
    return draw.build(np.array([[0.0], [0.3], [1.5]]))


def posterior_z(move, n_sweeps=8000):
    times = trace(three_case_tree((0, 1), [1.0, 0.5]), move, n_sweeps)
    root = times.min((1, 2))
    last = [times[:, i, j] > root for i, j in [(0, 1), (0, 2), (1, 2)]]
    summaries = np.column_stack([*last, times[:, 0, 1], root])
    return z_scores(summaries, [0.525, 0.204, 0.270, 0.515, 0.322]).max()


@pytest.mark.parametrize("move", MOVES)
def test_each_move_alone_samples_the_three_case_posterior(move):
    assert posterior_z(move) < 4


def test_marginal_likelihood_of_three_cases():
    nodes, weights = np.polynomial.legendre.leggauss(20)
    nodes, weights = (nodes + 1) / 2, weights / 2

    def density(root_rest, share):
        depths = -np.log([root_rest * share, root_rest])
        trees = [three_case_tree(pair, depths) for pair in [(0, 1), (0, 2), (1, 2)]]
        joint = [_tree_state.log_prior(tree, INVERSE) + log_likelihoods(tree)[0] for tree in trees]
        return np.exp(joint).sum() / root_rest / share

    total = weights @ np.array([[density(a, b) for a in nodes] for b in nodes]) @ weights
    assert np.log(total) == pytest.approx(-4.210, abs=0.002)


REGRAFT_BUGS = {
    "leaf": ("regraft_moves", "old - new <", "(old - new) / 3 <"),
    "subtree": ("regraft_moves", "new -= _log_path_density(tree, new_edge, new_depth)", ""),
    "slice": ("slide_moves", "+ 2 * math.log1p(", "+ 0 * math.log1p("),
}


@pytest.mark.parametrize("move", MOVES)
def test_posterior_check_catches_a_bug_in_each_move(monkeypatch, move):
    plant(monkeypatch, _tree_sampler, *REGRAFT_BUGS[move])
    assert posterior_z(move, 1500) > 4


@pytest.mark.parametrize("move", MOVES)
def test_prior_check_catches_a_bug_in_each_move(monkeypatch, move):
    plant(monkeypatch, _tree_sampler, *REGRAFT_BUGS["subtree" if move == "leaf" else move])
    assert prior_z(move, 4, INVERSE, 800) > 4


def invariance_z(update, rates, n_replicates=500):
    """Draw everything from the model and apply an update: no summary may drift."""
    rng = np.random.default_rng(5)
    prior = TreePrior(shape=8, top_shape=8, top_means=(1, 10), rate_shape=4, rate_mean=1)

    def summarise(chain):
        tree = chain.tree
        times = fast_times(tree)
        variances = np.log([*tree.diffusion, *tree.below[0, 1], *chain.tops, tree.rates.sum()])
        return np.array(
            [*variances, times.min(), times[0, 1], times.mean(), *log_likelihoods(tree)]
        )

    differences = []
    for _ in range(n_replicates * SCALE):
        tops = rng.gamma(4, np.array(prior.top_means) / 4)
        diffusion, noise = 1 / rng.gamma(4, tops[:, None] / 4, (2, 2))
        tree, _ = simulate(5, (rates > 0) * rng.gamma(4, 0.25, 3), diffusion, noise, rng)
        chain = TreeChain(tree, prior, rng)
        chain.tops = tops
        before = summarise(chain)
        for _ in range(3):
            getattr(chain, update)()
        differences.append(summarise(chain) - before)
    return independent_z_scores(differences, 0).max()


@pytest.mark.parametrize("rates", [INVERSE, INVERSE_SQUARE])
@pytest.mark.parametrize(
    "update",
    [
        *("slide_forks", "move_leaves", "move_subtrees"),
        *("update_variances", "move_variances", "warp", "update_rates"),
    ],
)
def test_each_update_keeps_the_joint_distribution(update, rates):
    assert invariance_z(update, rates) < 4


@pytest.mark.parametrize(
    ("update", "owner", "name", "old", "new"),
    [
        ("update_variances", TreeChain, "update_variances", "2 * n_cases - 1", "n_cases"),
        ("update_variances", _tree_sampler, "draw_squares", "* noise[node, f]", "* 0"),
        ("update_rates", TreeChain, "_log_rate_prior", "math.log(rate)", "math.log(rate) / 2"),
        ("move_variances", TreeChain, "move_variances", "np.log(variances)", "0"),
        ("warp", TreeChain, "warp", "- log_jacobian", ""),
        ("warp", TreeChain, "warp", "np.log(self.tops)", "0"),
        ("move_leaves", _tree_sampler, "regraft_moves", "old - new <", "0 <"),
    ],
)
def test_invariance_catches_a_bug_in_each_update(monkeypatch, update, owner, name, old, new):
    plant(monkeypatch, owner, name, old, new)
    assert invariance_z(update, INVERSE, 200) > 4


def test_rate_update_matches_the_conjugate_posterior():
    rng = np.random.default_rng(6)
    tree, _ = simulate(8, INVERSE.copy(), np.ones(1), np.ones(1), rng)
    chain, forks = TreeChain(tree, TreePrior(rate_shape=2, rate_mean=1), rng), np.arange(8, 15)
    harmonic = [(1 / np.arange(1, count)).sum() for count in tree.n_leaves[forks]]
    rate = 2 + harmonic @ np.log(tree.rest[tree.parent[forks]] / tree.rest[forks])
    draws = [chain.update_rates() or tree.rates[1] for _ in range(3000)]
    exact = stats.gamma(2 + 7, scale=1 / rate)
    assert z_scores(np.power.outer(draws, [1, 2]), [exact.moment(1), exact.moment(2)]).max() < 4


def stale_message_error(before_moves=lambda: None):
    rng = np.random.default_rng(7)
    values = rng.normal(size=(25, 3))
    chain = TreeChain(starting_tree(values, "inverse", "random", rng), TreePrior(), rng)
    chain.sweep()
    before_moves()
    for _ in range(10):
        chain.slide_forks()
        chain.move_subtrees()
        chain.move_leaves()
    tree, fresh = chain.tree, chain.draw().build(values)
    assert (tree.depth[:-1] > tree.depth[tree.parent[:-1]]).all()
    np.testing.assert_array_equal(tree.n_leaves[:-1], fresh.n_leaves[:-1])
    return np.abs(tree.below - fresh.below).max()


def test_cached_messages_equal_a_full_recomputation(monkeypatch):
    assert stale_message_error() < 1e-12

    def plant_bug():
        lines = ["tree.rest[fork] = depth, math.exp(-depth)", "_gather_up(tree, fork)"]
        lines[0] = "tree.depth[fork], " + lines[0]
        plant(monkeypatch, _tree_moves, "_graft", "\n    ".join(lines), "; ".join(lines[::-1]))
        monkeypatch.setattr(_tree_sampler, "regraft_moves", _tree_moves.regraft_moves.py_func)

    assert not stale_message_error(plant_bug) < 1e-3
