import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from benchmarks.adaptive_simulations import probit_problem
from dvcstat import DVCClassifier, datasets, select_by_cost


def binary(logits):
    return np.c_[expit(-logits), expit(logits)]


@pytest.fixture(scope="module")
def proxy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 4)), columns=["biopsy", "blood", "age", "height"])
    X["blood"] = X["biopsy"] + 0.5 * X["blood"]
    y = np.where(X["biopsy"] + 0.2 * rng.normal(size=1000) > 0, "ill", "well")
    return X, y, LogisticRegression(C=100).fit(X, y)


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_closed_form_optimum_among_1024_subsets(seed):
    problem = probit_problem(seed, 3000)
    arguments = problem.probabilities, problem.X, problem.costs, 100
    result, stepwise = select_by_cost(*arguments), select_by_cost(*arguments, search="stepwise")
    least = problem.total(problem.best(100), 100)
    assert problem.total(np.flatnonzero(result.support), 100) <= 1.01 * least
    assert stepwise.variables == result.variables
    frontier = result.frontier
    exact = [problem.error(int(name[1:]) for name in names) for names in frontier["variables"]]
    assert frontier["error"].to_numpy() == pytest.approx(exact, abs=0.025)
    assert (np.diff(frontier["cost"]) > 0).all()
    assert (np.diff(frontier["error_cost"]) < 0).all()
    assert frontier["error_cost"].min() >= result.model_error_cost


@pytest.mark.parametrize(
    ("price", "error_cost", "best"),
    [(30, 100, ["blood"]), (3, 100, ["biopsy"]), (30, 1000, ["biopsy"]), (30, 1, [])],
)
def test_a_proxy_wins_when_the_costs_say_so_and_only_then(proxy, price, error_cost, best):
    X, _, model = proxy
    costs = dict.fromkeys(X, 1) | {"biopsy": price}
    assert select_by_cost(model, X, costs, error_cost).variables == best


@pytest.mark.parametrize("own_blocks", [False, True])
@pytest.mark.parametrize(("price", "first"), [(30, "blood"), (0.3, "biopsy")])
def test_the_chain_starts_with_the_proxy_only_if_it_is_cheaper(proxy, own_blocks, price, first):
    X, y, _ = proxy
    costs, blocks = dict.fromkeys(X, 1) | {"biopsy": price}, {name: [name] for name in X}
    dvc = DVCClassifier(blocks=blocks if own_blocks else None, costs=costs, random_state=0)
    assert dvc.fit(X, y).variables_.query("position == 1")["variable"].tolist() == [first]


def test_a_matrix_has_true_classes_in_rows_and_a_frame_is_matched_by_name():
    X = np.random.default_rng(0).normal(size=(50, 2))
    risks = pd.DataFrame({"ill": [0.2] * 50, "well": 0.8})
    frame = pd.DataFrame([[0, 1], [10, 0]], index=["well", "ill"], columns=["well", "ill"])
    for error_cost in ([[0, 10], [1, 0]], frame):
        best = select_by_cost(risks, X, 1, error_cost).best
        assert (best["error"], best["error_cost"]) == pytest.approx((0.8, 0.8))


@pytest.mark.parametrize("n_columns", [6, 1500])
def test_products_and_bends_are_found(n_columns):
    X = np.random.default_rng(0).normal(size=(2000, n_columns))
    logits = 3 * X[:, -1] * X[:, -2] + 2 * (X[:, -3] ** 2 - 1)
    support = select_by_cost(binary(logits), X, 1, 200).support
    assert np.flatnonzero(support).tolist() == list(range(n_columns - 3, n_columns))


def test_a_learner_finds_what_the_default_cannot():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (300, 4))
    learner = DecisionTreeRegressor(random_state=0)
    result = select_by_cost(binary(5 * X[:, :3].prod(axis=1)), X, 1, 100, learner=learner)
    assert result.variables == ["x0", "x1", "x2"]


def test_blocks_are_bought_whole_from_sparse_input_with_four_classes():
    X, y, _ = datasets.make_mixture(300, 30, random_state=0)
    blocks = {"a": range(10), "b": range(10, 20), "noise": range(20, 30)}
    model, costs = LogisticRegression().fit(X, y), {"a": 1, "b": 40, "noise": 1}
    result = select_by_cost(model, sparse.csr_array(X), costs, 100, blocks=blocks)
    assert (result.best["blocks"], result.best["n_variables"]) == (["a"], 10)
    assert result.best["error"] == pytest.approx(0.25, abs=0.05)
    assert "blocks: 'a'" in result.summary()


def test_factors_missing_values_and_constant_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(list("abc"), 200), "dose": rng.normal(size=200), "k": 1})
    risks = binary(np.where(X["site"] == "b", 3.0, -3.0))
    X.loc[::7, "dose"] = np.nan
    assert select_by_cost(risks, X, [1, 1, 0], 100).variables == ["site"]
    assert select_by_cost(risks, X[["k"]], 0, 100).variables == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"error_cost": -1}, "error_cost"),
        ({"error_cost": [1, 2]}, "2 x 2"),
        ({"error_cost": pd.DataFrame(1, list("ab"), list("ab"))}, "'ill'"),
        ({"costs": {"biopsy": 1}}, "no value for 'blood'"),
        ({"model": "forest"}, "predict_proba"),
        ({"model": np.ones((1000, 2))}, "sum to 1"),
        ({"model": np.full((9, 2), 0.5)}, "1000 and 9"),
        ({"X": np.eye(4)}, "at least 20"),
        ({"model": np.eye(2).repeat(20, 0), "X": np.eye(40), "search": "exhaustive"}, "at most 16"),
    ],
)
def test_bad_input_is_named(proxy, change, message):
    X, _, model = proxy
    with pytest.raises((ValueError, TypeError), match=message):
        select_by_cost(**{"model": model, "X": X, "costs": 1, "error_cost": 10} | change)
