"""RegressionTree as an estimator: closed forms, invariances, pruning and bad input."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.tree_problems import draw_problem, fit_tree, predictors
from dvcstat import RegressionTree, load, save

ROWS_NOT_WEIGHTS = "As in rpart, minsplit and minbucket count rows, so a weight is not a repeat."


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 6)), columns=list("abcdef"))
    return X, X["a"] + X["b"] * (X["c"] > 0) + rng.normal(size=300)


def assert_same_tree(one, other):
    for name in ("frame_", "splits_", "cptable_"):
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert np.array_equal(one.training_nodes_, other.training_nodes_)


@parametrize_with_checks(
    [RegressionTree()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": ROWS_NOT_WEIGHTS
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_complexity_is_rparts_estimate_and_not_the_weakest_link():
    tree = RegressionTree(minsplit=2, cp=0).fit(np.arange(7)[:, None], [3, 1, 3, 3, 1, 3, 3])
    assert tree.cptable_["CP"][0] == pytest.approx(0.2375)


def test_an_unpruned_tree_is_scikit_learns(data):
    X, y = data
    ours = RegressionTree(minsplit=30, minbucket=10, cp=0, xval=0).fit(X, y)
    theirs = DecisionTreeRegressor(min_samples_split=30, min_samples_leaf=10).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.cptable_.columns.tolist() == ["CP", "nsplit", "rel_error"]


def test_the_roots_xerror_is_that_of_the_other_folds_mean(data):
    X, y = data
    folds = np.array(list("uvw") * 100)
    errors = np.array([(y[i] - y[folds != folds[i]].mean()) ** 2 for i in range(300)])
    first = RegressionTree(xval=folds).fit(X, y).cptable_.iloc[0]
    deviance = 300 * y.var(ddof=0)
    assert first["xerror"] == pytest.approx(errors.sum() / deviance)
    assert first["xstd"] == pytest.approx(np.sqrt(300) * errors.std() / deviance)


def test_a_held_out_row_that_cannot_descend_is_scored_where_it_stops():
    x, y = np.repeat([0.0, 1.0], 30), np.repeat([0.0, 1.0], 30)
    x[[0, 1, 30, 31]] = np.nan
    tree = RegressionTree(usesurrogate=0, xval=[0, 1] * 30).fit(np.c_[x, np.ones(60)], y)
    assert tree.cptable_["xerror"].iloc[-1] == pytest.approx(4 * 0.25 / 15)
    assert tree.apply([[np.nan, 1]]).tolist() == [1]


@pytest.mark.parametrize("seed", range(6))
def test_sparse_input_gives_the_same_tree_to_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 4, (150, 12)) * (rng.random((150, 12)) < np.linspace(0.7, 0, 12)) / 10
    y, weights = np.round(9 * X[:, :4].sum(axis=1) + rng.normal(size=150)), rng.integers(0, 3, 150)
    X[rng.random(X.shape) < 0.04 * (seed % 2)] = np.nan
    dense, thin = (
        RegressionTree(minsplit=5, cp=0.001, random_state=0).fit(form, y, weights / 3)
        for form in (X, sparse.csr_array(X))
    )
    assert_same_tree(dense, thin)
    assert np.array_equal(dense.apply(X), thin.apply(sparse.coo_array(X)))


def test_sparse_input_is_not_made_dense():
    X = sparse.random_array((2000, 20_000), density=0.001, rng=0, format="csc")
    y = X[:, :400].sum(axis=1)
    RegressionTree(xval=2).fit(X[:, :400], y)
    tracemalloc.start()
    RegressionTree(xval=2, n_jobs=1).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1]


def test_threads_change_nothing():
    X = np.random.default_rng(0).normal(size=(400, 400))
    assert_same_tree(*(RegressionTree(random_state=1, n_jobs=n).fit(X, X[:, 0]) for n in (1, 3)))


def test_each_row_of_the_cp_table_describes_the_tree_pruned_there(data):
    X, y = data
    tree = RegressionTree(random_state=0).fit(X, y)
    before = tree.frame_
    for row in tree.cptable_.itertuples():
        pruned = tree.prune(row.CP)
        assert len(pruned.frame_) == 2 * row.nsplit + 1
        assert 1 - pruned.score(X, y) == pytest.approx(row.rel_error)
        assert np.array_equal(pruned.training_nodes_, pruned.apply(X))
    assert_frame_equal(tree.frame_, before)


def test_choosing_cp(data):
    tree = RegressionTree(cp=0, random_state=3).fit(*data)
    table = tree.cptable_
    best = table.loc[table["xerror"].idxmin()]
    near = table[table["xerror"] <= best["xerror"] + best["xstd"]]
    assert tree.select_cp("min") == best["CP"] < tree.select_cp("1se") == near["CP"].max()
    assert_same_tree(tree.prune("1se"), tree.prune(near["CP"].max()))
    with pytest.raises(ValueError, match="needs cross-validation"):
        RegressionTree(xval=0).fit(*data).prune("min")


def test_collapsing_a_node_changes_only_its_rows(data):
    X, y = data
    tree = RegressionTree().fit(X, y)
    before, snipped = tree.apply(X), tree.collapse([2])
    under = np.array([bin(node).startswith("0b10") for node in before])
    assert np.array_equal(snipped.apply(X), np.where(under, 2, before))
    assert snipped.predict(X[under]) == pytest.approx(y[under].mean())
    assert 2 not in snipped.splits_["node"].tolist()
    with pytest.raises(ValueError, match="no node 99999"):
        tree.collapse([99999])


def test_prediction_needs_only_the_used_columns(data):
    X, y = data
    tree = RegressionTree(maxdepth=1, usesurrogate=0).fit(X, y)
    assert np.array_equal(tree.predict(X[["a"]]), tree.predict(X))
    with pytest.raises(ValueError, match="lacks the needed column 'a'"):
        tree.predict(X[["b"]])


def test_rows_without_a_response_or_any_predictor_are_dropped(data):
    X, y = data
    folds = np.arange(300) % 5
    clean = RegressionTree(xval=folds[2:]).fit(X[2:], y[2:])
    X.iloc[0], y.iloc[1] = np.nan, np.nan
    tree = RegressionTree(xval=folds).fit(X, y)
    assert_frame_equal(tree.cptable_, clean.cptable_)
    assert tree.training_nodes_.tolist() == [0, 0, *clean.training_nodes_]
    assert str(tree).startswith("n=298 (2 observations deleted")


def test_a_constant_response_is_not_split_on_rounding_noise():
    tree = RegressionTree().fit(np.arange(100)[:, None], np.full(100, 0.1))
    assert tree.frame_["var"].tolist() == ["<leaf>"]
    assert np.isnan(tree.cptable_["CP"]).all()
    assert tree.splits_.empty
    assert tree.variable_importance_.empty
    assert tree.prune("1se").predict([[5]]) == pytest.approx(0.1)
    assert "NaN" in tree.format_cptable()


def test_a_cost_divides_a_columns_improvement(data):
    X, y = data[0].assign(twin=data[0]["a"]), data[1]
    plain = RegressionTree().fit(X, y).splits_
    costly = RegressionTree().fit(X, y, cost={"a": 1.25}).splits_
    assert plain["var"][:2].tolist() == costly["var"][[1, 0]].tolist() == ["a", "twin"]
    assert costly["improve"][1] == pytest.approx(plain["improve"][0] / 1.25)
    for cost in ([1, 2], [0] * 7, {"z": 1}):
        with pytest.raises(ValueError, match="cost"):
            RegressionTree().fit(X, y, cost=cost)


def test_minbucket_alone_sets_minsplit(data):
    one, other = RegressionTree(minbucket=20, xval=0), RegressionTree(minsplit=60, xval=0)
    assert_same_tree(one.fit(*data), other.fit(*data))


def test_saving_and_pickling_keep_everything(tmp_path):
    problem = draw_problem(3, factors=True)
    tree, new = fit_tree(problem), predictors(problem)[1]
    save(tree, tmp_path / "tree")
    for restored in (load(tmp_path / "tree"), pickle.loads(pickle.dumps(tree))):
        assert_same_tree(restored, tree)
        assert_frame_equal(restored.rules(), tree.rules())
        assert np.array_equal(restored.predict(new), tree.predict(new))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minsplit": 1}, "minbucket must be at least 1"),
        ({"minbucket": 0}, "minbucket must be"),
        ({"maxdepth": 31}, "maxdepth must be .* from 1 to 30; got 31"),
        ({"usesurrogate": 3}, "usesurrogate must be"),
        ({"cp": "small"}, "cp must be a number"),
        ({"xval": 1}, "xval must be 0, at least 2"),
        ({"xval": [1, 2]}, "X and xval have inconsistent"),
        ({"xval": [1] * 300}, "in one fold"),
        ({"xval": [1, 2, np.nan] * 100}, "xval contains NaN"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        RegressionTree(**options).fit(*data)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["ill", "well"] * 150, "must hold numbers.*'ill'"),
        ([np.inf, 1] * 150, "infinity"),
        ([np.nan] * 300, "y is NaN in 300"),
        (pd.date_range("2020", periods=300), "must hold numbers"),
    ],
)
def test_a_bad_response_is_named(data, y, message):
    with pytest.raises(ValueError, match=message):
        RegressionTree().fit(data[0], y)
