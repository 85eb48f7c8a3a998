import os
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from dvcstat import DVCClassifier, compare, stability

Y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 200)) + np.outer(Y, np.arange(200) < 5)


def run(*before, **options):
    forest = ExtraTreesClassifier(3)
    selector = make_pipeline(*before, SelectFromModel(forest))
    models = {"forest": forest, "bayes": GaussianNB()}
    return (
        stability(selector, X, Y, n_resamples=20, random_state=0, **options),
        compare(models, X, Y, n_repeats=1, scoring="brier", random_state=0, **options),
    )


def assert_same(found, expected):
    for table, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(table, other, check_exact=True)


def test_results_do_not_depend_on_the_workers():
    expected = run()
    assert_same(run(n_jobs=2), expected)
    with joblib.parallel_config(backend="threading"):
        assert_same(run(n_jobs=3), expected)


def test_a_cluster_survives_the_death_of_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")

    def die_once(values):
        """Kill the worker that is first to begin its third fit."""
        with (tmp_path / f"{os.getpid()}.fits").open("a") as log:
            log.write(".")
            count = log.tell()
        if count == 3:
            try:
                (tmp_path / "died").touch(exist_ok=False)
            except FileExistsError:
                return values
            os.kill(os.getpid(), signal.SIGKILL)
        return values

    def chains():
        return [stability(DVCClassifier(), X[:, :20], Y, n_resamples=3, random_state=0)]

    expected = [*run(), *chains()]
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        found = [*run(FunctionTransformer(die_once)), *chains()]
    assert_same(found, expected)
    assert (tmp_path / "died").exists()
    workers = {int(path.stem) for path in tmp_path.glob("*.fits")}
    assert len(workers) >= 2
    assert os.getpid() not in workers
