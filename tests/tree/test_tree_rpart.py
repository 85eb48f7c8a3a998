"""RegressionTree against rpart: its stored answers, and rpart itself where R is installed."""

import copy
import gzip
import json
import platform
from pathlib import Path

import numpy as np
import pytest

from benchmarks.tree_comparison import differences
from benchmarks.tree_problems import (
    draw_problem,
    fit_tree,
    is_plain,
    our_answers,
    predictors,
    rpart_answers,
    to_r,
)
from benchmarks.tree_ties import UNEXPLAINED, explain

REFERENCE = Path(__file__).parents[2] / "data" / "rpart_reference.json.gz"
STORED = json.loads(gzip.decompress(REFERENCE.read_bytes()))["cases"]


@pytest.fixture(scope="module")
def r():
    if platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("rpart rounds differently here")
    return pytest.importorskip("rpy2.robjects").r


def assert_agreement(cases):
    differing = []
    for problem, theirs in cases:
        ours = our_answers(problem)
        found = set(differences(ours, theirs))
        if problem["control"]["usesurrogate"] < 2:
            found.discard("xerror")
        if is_plain(problem):
            assert not found
        elif found & {"tree", "cp table"}:
            assert UNEXPLAINED not in explain(problem, ours[0], theirs[0])
        else:
            assert "predictions" not in found or "surrogates" in found
        differing.append(bool(found))
    # Ties also reorder competitors and surrogates, or change a fold's tree, in some problems.
    assert np.mean(differing) <= 0.15


def test_stored_answers():
    assert sum(is_plain(case["problem"]) for case in STORED) >= 10
    assert_agreement((case["problem"], case["answers"]) for case in STORED)


@pytest.mark.parametrize("factors", [False, True])
def test_live_answers(r, factors):
    problems = [draw_problem(seed, factors, max_rows=300) for seed in range(5000, 5060)]
    assert_agreement((problem, rpart_answers(problem)) for problem in problems)


def test_live_answers_with_costs(r):
    problems = [draw_problem(seed, seed % 2, max_rows=200) for seed in range(100)]
    for seed, problem in enumerate(problems):
        problem["cost"] = np.random.default_rng(seed).uniform(0.3, 3, len(problem["columns"]))
    assert_agreement((problem, rpart_answers(problem)) for problem in filter(is_plain, problems))


def test_a_real_difference_is_found_and_not_called_a_tie():
    case = next(case for case in STORED if len(case["answers"][0]["frame"]["n"]) > 7)
    changed = copy.deepcopy(case["problem"])
    changed["y"].reverse()
    ours = our_answers(changed)
    assert "tree" in differences(ours, case["answers"])
    assert UNEXPLAINED in explain(case["problem"], ours[0], case["answers"][0])


@pytest.mark.parametrize("scale", [1, 1e-7, 1234.5, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_text_is_rparts(r, seed, scale):
    problem = draw_problem(seed, factors=True)
    rng = np.random.default_rng(seed)
    y = scale * (problem["y"] + rng.normal(size=len(problem["y"])) - 3)
    y[:seed] = np.nan
    problem.update(y=y, control={"cp": 0.005})
    printed = r("""function(x, y, w, folds) {
      data <- cbind(as.data.frame(x), y = unlist(y))
      fit <- rpart::rpart(y ~ ., data, weights = unlist(w), cp = 0.005, xval = unlist(folds))
      list(capture.output(print(fit)), capture.output(rpart::printcp(fit)))
    }""")(to_r(predictors(problem)[0]), y.tolist(), problem["w"], problem["folds"])
    tree_lines, table_lines = ([line.rstrip() for line in lines] for lines in printed)

    tree = fit_tree(problem)
    assert str(tree).splitlines() == tree_lines
    ours = tree.format_cptable().splitlines()
    assert ours[5:] == table_lines[5 - len(ours) :]
    assert ours[3].split(", ") == sorted(set(tree.frame_["var"]) - {"<leaf>"})
