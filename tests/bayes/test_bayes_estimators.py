"""What the three classifiers share: the estimator protocol, real tables, saving and limits."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from dvcstat import BayesianMLPClassifier, DiffusionTreeClassifier, NealZhangClassifier, load, save
from dvcstat._progress import reporter

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"n_chains": 2, "n_draws": 8, "n_warmup": 4, "random_state": 0}
MAKERS = {
    "network": lambda **options: BayesianMLPClassifier((4, 2), **QUICK | options),
    "tree": lambda **options: DiffusionTreeClassifier(**QUICK | options),
    "small": lambda **options: NealZhangClassifier("small", **QUICK | options),
    "large": lambda **options: NealZhangClassifier("large", **QUICK | options),
    "combo": lambda **options: NealZhangClassifier(cv=2, **QUICK | options),
}
every_model = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@parametrize_with_checks([MAKERS[name](n_chains=1) for name in ("network", "tree", "small")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def clinic(n_rows=45):
    rng = np.random.default_rng(0)
    y = np.resize(["control", "early", "late"], n_rows)
    X = pd.DataFrame(
        {
            "HLA-A": rng.normal(size=n_rows) + 5 * (y == "late"),
            "dose": rng.normal(size=n_rows) + 5 * (y == "early"),
            "site": pd.Categorical(rng.choice(list("abc"), n_rows)),
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    X.loc[::11, "dose"] = np.nan
    return X, y


@every_model
def test_a_real_table_fits_and_survives_saving(make, tmp_path):
    X, y = clinic()
    original = X.copy()
    model = make(n_draws=20, n_warmup=15).fit(X, y)
    proba = model.predict_proba(X)
    assert model.score(X, y) > 0.85
    pd.testing.assert_frame_equal(X, original)
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1]), proba)
    np.testing.assert_allclose(model.predict_proba(X[3:4]), proba[3:4])
    assert model.predict_proba(X[:0]).shape == (0, 3)
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(X), proba)
        assert copy.summary() == model.summary()


@every_model
def test_sparse_input_and_threads_change_nothing(make):
    rng = np.random.default_rng(1)
    X, y = rng.poisson(0.3, (30, 12)), np.resize([0, 1], 30)
    dense = make(n_jobs=1).fit(X, y).predict_proba(X)
    other = make(n_jobs=2).fit(sparse.csr_array(X), y).predict_proba(sparse.csr_array(X))
    np.testing.assert_allclose(other, dense, atol=1e-6)


@every_model
def test_class_weights_tilt_the_probabilities(make):
    X, y = clinic(32)
    X, y = X[["HLA-A", "site"]], y == "early"
    # One member, lest the weights change which ones the recipe keeps.
    options = {"recipe": "small"} if isinstance(make(), NealZhangClassifier) else {}
    options |= {"r": 5.0} if isinstance(make(), DiffusionTreeClassifier) else {}
    plain = make().set_params(**options).fit(X, y).predict_proba(X)
    balanced = make(class_weight="balanced").set_params(**options).fit(X, y)
    expected = plain / np.bincount(y)
    np.testing.assert_allclose(balanced.predict_proba(X), expected / expected.sum(1, keepdims=True))
    np.testing.assert_array_equal(balanced.predict(X), expected.argmax(1))


@every_model
@settings(max_examples=4, deadline=None, derandomize=True)
@given(
    st.integers(2, 9),
    st.lists(st.sampled_from([0.0, 1.0, 1e-200, 1e50, np.nan]), min_size=1, max_size=18),
    st.booleans(),
)
def test_degenerate_tables_give_valid_probabilities(make, n_rows, units, repeated):
    rng = np.random.default_rng(n_rows)
    X = rng.integers(-1, 3, (n_rows, len(units))) * np.array(units)
    X[1:] = X[1] if repeated else X[1:]
    y = np.minimum(np.arange(n_rows), 2)
    proba = make().fit(X, y).predict_proba(np.vstack([X, np.full(len(units), 1e90)]))
    assert proba.min() >= 0
    np.testing.assert_allclose(proba.sum(axis=1), 1)


@every_model
def test_progress_is_reported_to_the_end(make):
    calls = []
    token = reporter.set(lambda *call: calls.append(call))
    try:
        make(n_draws=12).fit(*clinic(12))
    finally:
        reporter.reset(token)
    assert calls[-2][1:] == (10, 16)
    assert calls[-1][1:] == (16, 16)


@pytest.mark.parametrize(
    ("model", "shape", "message"),
    [
        (BayesianMLPClassifier(), (4, 25_001), "25,000 inputs"),
        (BayesianMLPClassifier(), (2_000, 20_000), "20,000,000 values"),
        (DiffusionTreeClassifier(), (5_001, 2), "at most 5,000 cases"),
        (DiffusionTreeClassifier(), (4, 2_001), "at most 2,000 inputs"),
        (BayesianMLPClassifier((25, 0)), (4, 2), "hidden must be"),
        (BayesianMLPClassifier(n_draws=3), (4, 2), "n_draws must be"),
        (DiffusionTreeClassifier(rule="knn"), (4, 2), "rule must be"),
        (DiffusionTreeClassifier(r=0), (4, 2), "r must be"),
        (NealZhangClassifier("huge"), (4, 2), "recipe must be"),
    ],
)
def test_limits_and_bad_options_are_refused(model, shape, message):
    with pytest.raises(ValueError, match=message):
        model.fit(sparse.csr_array(shape), np.resize([0, 1], shape[0]))


@pytest.mark.parametrize("recipe", ["small", "large", "combo"])
def test_constant_columns_are_never_selected(recipe):
    assert not MAKERS[recipe]().fit(np.ones((8, 3)), np.resize([0, 1], 8)).get_support().any()


def test_a_saved_network_predicts_without_torch(tmp_path):
    save(MAKERS["network"]().fit(np.eye(4), [0, 1, 0, 1]), tmp_path / "model")
    code = "import sys, dvcstat; dvcstat.load(sys.argv[1]).predict([[0, 1, 0, 0]]); "
    code += "sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model"], check=True)
