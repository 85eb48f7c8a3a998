"""Invariances, options and tables of DVCClassifier."""

import random

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from scipy import sparse
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit, cross_validate
from threadpoolctl import threadpool_info

from dvcstat import DVCClassifier
from dvcstat._progress import reporter

rng = np.random.default_rng(0)
y = np.arange(90) % 3
X = rng.poisson(0.7 + 2.0 * (np.arange(40) % 9 == y[:, None])).astype(float)
FRAME = pd.DataFrame(X).add_prefix("gene ")


def risks(X=X, y=y, new=None, **options):
    fit = DVCClassifier(random_state=0, **options).fit(X, y)
    return fit.predict_proba(X if new is None else new)


@pytest.fixture(scope="module")
def fit():
    return DVCClassifier(random_state=0).fit(FRAME, y)


def test_the_seed_alone_decides_the_fit(fit):
    expected = fit.predict_proba(FRAME)
    for same in (
        risks(n_jobs=1),
        risks(n_jobs=2),
        risks(sparse.csr_array(X)),
        risks(X.astype("u1")),
    ):
        np.testing.assert_array_equal(same, expected)
    assert not np.allclose(DVCClassifier(random_state=1).fit(X, y).predict_proba(X), expected)
    np.testing.assert_array_equal(
        DVCClassifier(random_state=0)._fit_final(X, y).predict_proba(X), expected
    )


def test_renaming_classes_only_reorders_the_columns(fit):
    renamed = risks(y=np.array(["z", "a", "m"])[y])
    np.testing.assert_allclose(renamed[:, [2, 0, 1]], fit.predict_proba(FRAME), atol=1e-12)


def test_a_zero_weight_is_a_dropped_row():
    kept = np.arange(90) % 7 > 0
    weighted = DVCClassifier(random_state=0).fit(X, y, sample_weight=3.0 * kept)
    dropped = DVCClassifier(random_state=0).fit(X[kept], y[kept])
    np.testing.assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))
    assert weighted.cv_error_ == pytest.approx(dropped.cv_error_)
    assert weighted.oof_.row.tolist() == np.flatnonzero(kept).tolist()


@pytest.mark.parametrize("random_state", [None, 0])
def test_fitting_leaves_global_state_and_inputs_alone(random_state):
    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        generators = random.getstate(), numpy_state[1].tolist(), numpy_state[2]
        return (
            *generators,
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            threadpool_info(),
        )

    before, given = state(), X.copy()
    DVCClassifier(random_state=random_state, n_jobs=2).fit(given, y)
    assert state() == before
    np.testing.assert_array_equal(given, X)


def test_an_interrupted_fit_leaves_the_old_model():
    def interrupt(*_):
        raise KeyboardInterrupt

    model = DVCClassifier(random_state=0).fit(X, y)
    expected, token = model.predict_proba(X), reporter.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :5], y % 2)
    reporter.reset(token)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_the_tables_agree_with_each_other(fit):
    chain, variables = fit.chain_, fit.variables_
    assert chain.selected.sum() == fit.length_ > 0
    assert variables.variable.tolist() == list(FRAME)
    assert variables.selected.tolist() == (variables.position <= fit.length_).tolist()
    assert variables.groupby("position").size().tolist() == chain.n_variables.tolist()
    assert fit.get_feature_names_out().tolist() == variables.variable[variables.selected].tolist()
    assert fit.cv_error_ == pytest.approx(np.mean(fit.oof_.predicted != y))


def test_prediction_reads_only_the_blocks_that_it_needs(fit):
    first = fit.variables_.query("position == 1").variable[::-1]
    expected = fit.predict_proba(FRAME, length=1)
    np.testing.assert_array_equal(fit.predict_proba(FRAME[first], length=1), expected)
    np.testing.assert_allclose(fit.predict_proba(FRAME[:1], length=1), expected[:1], atol=1e-14)
    np.testing.assert_array_equal(fit.transform(FRAME.iloc[:, ::-1]), X[:, fit.get_support()])
    with pytest.raises(ValueError, match="length must be a whole number from 0"):
        fit.predict(FRAME, length=99)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_factors_stay_whole_and_empty_columns_stay_out(method):
    level = np.where(rng.random(90) < 0.1, None, np.array(["u", "v", "w"])[y])
    frame = pd.DataFrame({"kind": level, "noise": X[:, 5], "constant": 1.0, "empty": np.nan})
    model = DVCClassifier(method=method, blocks=[list(frame)], random_state=0).fit(frame, y)
    assert model.get_support().tolist() == [True, True, False, False]
    assert model.score(frame, y) > 0.85


def test_a_given_order_and_a_greatest_length_are_kept():
    blocks = {"idle": [4, 5], "markers": [0, 1, 2, 9, 10, 11], "more": [18, 19]}
    model = DVCClassifier(blocks=blocks, order="given", max_length=2, random_state=0).fit(X, y)
    assert model.chain_.block.tolist() == ["idle", "markers"]
    assert DVCClassifier(blocks=blocks, random_state=0).fit(X, y).order_[0] == "markers"


def test_pandas_objects_serve_as_options():
    blocks = pd.Series({"markers": ["gene 0", "gene 1"], "idle": ["gene 4"]})
    weights = pd.Series({2: 3.0, 0: 1.0, 1: 2.0})
    model = DVCClassifier(blocks=blocks, class_weight=weights, random_state=0).fit(FRAME, y)
    assert model.order_[0] == "markers"
    assert model.validation_.class_weights.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("cv", "n_held_out"),
    [(None, 90), (2, 90), (10, 90), (ShuffleSplit(3, test_size=20, random_state=0), 60)],
)
def test_any_folds_give_an_estimate(cv, n_held_out):
    model = DVCClassifier(cv=cv, random_state=0).fit(X, y)
    assert len(model.oof_) == n_held_out
    assert model.cv_error_ < 0.2


@pytest.mark.parametrize("n_rows", [2, 3, 4, 7])
@pytest.mark.parametrize("options", [{}, {"cv": LeaveOneOut()}, {"always": [0], "n_blocks": 3}])
def test_a_handful_of_rows_gives_probabilities(n_rows, options):
    np.testing.assert_allclose(risks(X[:n_rows], y[:n_rows], X, **options).sum(axis=1), 1)


def test_metadata_routing_brings_groups_to_the_folds():
    groups = np.arange(90) // 6
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            DVCClassifier(),
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
        )
    assert all("groups" in model.summary() for model in found["estimator"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be one of 'auto', 'paper'; got 'best'"),
        ({"block_size": 0}, "block_size must be a whole number"),
        ({"block_size": 2, "n_blocks": 3}, "give only one"),
        ({"blocks": [[0, 1], [1, 2]]}, "overlap.*'gene 1'"),
        ({"blocks": [0, 1]}, "list of lists"),
        ({"blocks": {"a": []}}, "'a' is empty"),
        ({"blocks": [["gene 99"]]}, "'gene 99'"),
        ({"order": "given"}, "needs blocks"),
        ({"costs": [1, 2]}, "one value per variable"),
        ({"class_weight": {7: 2}}, "class_weight names 7"),
        ({"scoring": "f1"}, "scoring must be one of"),
        ({"device": "abacus"}, "device='abacus' is not available"),
        ({"method": "paper", "costs": 1}, "no costs"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DVCClassifier(**options).fit(FRAME, y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu():
    np.testing.assert_allclose(risks(device="cuda"), risks(), atol=0.01)
