"""Rules, paths and the variables that a descent reads."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.tree_problems import draw_problem, fit_tree, predictors
from dvcstat import RegressionTree

problems = st.builds(
    draw_problem,
    st.integers(0, 10**6),
    st.booleans(),
    max_rows=st.just(120),
    max_columns=st.just(6),
)
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def assert_exact(tree, X, **options):
    reached = tree.apply(X)
    for node, rule in tree.rules(**options)[["node", "rule"]].to_numpy():
        selected = np.broadcast_to(X.eval(rule, engine="python"), len(X))
        assert np.array_equal(selected, reached == node), rule


@quick
@given(problems)
def test_a_rule_selects_exactly_its_rows(problem):
    tree, X = fit_tree(problem), predictors(problem)[0]
    assert_exact(tree, X)
    assert_exact(tree.prune(0.03), X)


@quick
@given(problems)
def test_a_short_rule_names_each_variable_once_and_is_exact_for_complete_rows(problem):
    tree, X = fit_tree(problem), predictors(problem)[0]
    paths = tree.path_columns()
    for node, rule in tree.rules(surrogates=False)[["node", "rule"]].to_numpy():
        assert re.findall(r"v\d+", rule) == X.columns[paths[node]].tolist()
    # A row of zero weight may hold a level that a split has not seen.
    complete = X[X.notna().all(axis=1) & (np.array(problem["w"]) > 0)]
    if len(complete) and not X.select_dtypes("category").shape[1]:
        assert_exact(tree, complete, surrogates=False)


@quick
@given(problems)
def test_variables_that_are_not_required_do_not_matter(problem):
    tree, (X, new) = fit_tree(problem), predictors(problem)
    required = tree.required_variables(new)
    others = X[: len(new)].set_axis(new.index)
    assert np.array_equal(tree.apply(new.where(required, others)), tree.apply(new))
    assert set(np.flatnonzero(required.any(axis=0))) <= set(tree.used_columns_)


def test_a_surrogate_is_required_only_when_it_is_used():
    X = pd.DataFrame({"noise": [0, 1] * 20, "dose": range(40), "copy": range(40)})
    tree = RegressionTree().fit(X, X["dose"] > 19)
    new = pd.DataFrame({"dose": [3, np.nan], "copy": [30, 30]})
    assert tree.required_variables(new).tolist() == [[False, True, False], [False, True, True]]
    assert tree.predict(new).tolist() == [0, 1]


def test_ordered_levels_excluded_higher_up_stay_excluded():
    levels = ["2", "5", "10", "100"]
    X = pd.DataFrame({"dose": pd.Categorical(levels * 20, levels, ordered=True)})
    tree = RegressionTree().fit(X, [0, 1, 2, 3] * 20)
    assert tree.rules()["rule"].tolist() == [f"dose == '{level}'" for level in levels]


def test_bounds_merge_and_names_stay_verbatim():
    X = pd.DataFrame({"HLA-A é": range(60)})
    tree = RegressionTree().fit(X, np.repeat([0, 5, 1], 20))
    assert "19.5 <= `HLA-A é` < 39.5" in tree.rules()["rule"].tolist()
    assert tree.branch_labels()[2] == "`HLA-A é` < 19.5"
    assert tree.rules(leaves_only=False)["rule"][0] == "True"


@pytest.mark.parametrize(
    ("low", "high"), [(0.3, 0.1 + 0.2), (1e9, 1e9 + 1), (1.00000001, 1.00000002), (1e308, 1.7e308)]
)
def test_a_cut_between_close_or_huge_values_separates_them(low, high):
    X = pd.DataFrame({"x": np.repeat([low, high], 20)})
    tree = RegressionTree().fit(X, np.repeat([0, 1], 20))
    assert tree.predict(X).tolist() == [0] * 20 + [1] * 20
    assert_exact(tree, X)


def test_a_rule_agrees_on_a_new_value_at_its_printed_cut():
    tree = RegressionTree().fit(pd.DataFrame({"x": [0.2, 0.4] * 20}), [0, 1] * 20)
    assert tree.rules()["rule"].tolist() == ["x <= 0.3", "x > 0.3"]
    assert_exact(tree, pd.DataFrame({"x": [0.3, 0.31]}))
