"""Every estimator is at home in scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from quick_models import (
    CLASSIFIERS,
    MODELS,
    TRANSFORMERS,
    answer,
    each,
    fit,
    short_chains,
    study,
)
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dvcstat

pytestmark = short_chains
X, y = study()


def test_the_shared_table_has_every_public_estimator():
    public = (getattr(dvcstat, name) for name in dvcstat.__all__)
    estimators = {k for k in public if isinstance(k, type) and issubclass(k, BaseEstimator)}
    assert estimators == {type(model) for model in MODELS.values()}


# The other estimators are checked beside their own tests.
@parametrize_with_checks(
    [MODELS["dvc"]],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Folds and batches count rows, so "
        "a weight of 2 is not a repeated row."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each()
def test_copies_give_the_same_answers(name, tmp_path):
    frame = X.assign(site=np.resize(["north", "süd", None], len(X)))
    model = fit(name, frame, y)
    dvcstat.save(model, tmp_path / "model")
    loaded = dvcstat.load(tmp_path / "model")
    for copy in (loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(frame, y)):
        np.testing.assert_array_equal(answer(copy, frame), answer(model, frame))


@each([*CLASSIFIERS, "tree"])
def test_as_the_last_step_of_a_searched_pipeline(name):
    pipeline = make_pipeline(StandardScaler(), MODELS[name]).set_output(transform="pandas")
    grid = {f"{pipeline.steps[-1][0]}__random_state": np.arange(2)}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > (0.5 if name == "tree" else 0.8)
    assert search.best_estimator_[-1].feature_names_in_.tolist() == list(X)


@each(TRANSFORMERS)
def test_as_a_first_step_with_named_output(name):
    frame = X.set_axis([f"case {row}" for row in X.index])
    pipeline = make_pipeline(clone(MODELS[name]), LogisticRegression())
    pipeline.set_output(transform="pandas").fit(frame, y)
    assert pipeline.score(frame, y) > 0.85
    result = pipeline[0].transform(frame)
    pd.testing.assert_index_equal(result.index, frame.index)
    assert list(result) == pipeline[0].get_feature_names_out().tolist()
    result = pipeline[0].set_output(transform="polars").transform(frame)
    assert isinstance(result, pl.DataFrame)


@each(["dvc", "screener"])
@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_selected_factor_reaches_the_next_step(name, container):
    frame = X.iloc[:, 2:].assign(tissue=np.array(["liver", "lung"])[y])
    pipeline = make_pipeline(clone(MODELS[name]), clone(MODELS["dvc"]))
    assert pipeline.set_output(transform=container).fit(frame, y).score(frame, y) == 1
    assert "tissue" in pipeline[-1].get_feature_names_out()


@each([*CLASSIFIERS, "tree"])
def test_worker_processes_give_the_same_scores(name):
    scores = [cross_val_score(MODELS[name], X, y, cv=2, n_jobs=n_jobs) for n_jobs in (None, 2)]
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(*scores)


def test_a_search_survives_data_in_which_nothing_is_significant(tmp_path):
    noise, labels = X.iloc[:, 2:], np.arange(len(X)) // 2 % 4 > 0
    pipeline = make_pipeline(dvcstat.Screener(), MODELS["dvc"])
    search = GridSearchCV(pipeline, {"screener__alpha": [1e-6, 1e-9]}, cv=2, error_score="raise")
    best = search.fit(noise, labels).best_estimator_
    assert best[-1].length_ == 0
    dvcstat.save(best, tmp_path / "pipeline")
    np.testing.assert_allclose(dvcstat.load(tmp_path / "pipeline").predict_proba(noise)[:, 1], 0.75)
