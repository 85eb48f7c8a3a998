import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from dvcstat import PowerPCA, Screener, SpanRotation, load, save, screen


@parametrize_with_checks([Screener(), PowerPCA(), SpanRotation()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def noise(n=40, p=300):
    return np.random.default_rng(0).normal(size=(n, p)), np.repeat(["a", "b"], n // 2)


@pytest.mark.parametrize(
    "model", [Screener(alpha={"rank": 0.1, "nonzero": 0.1, "runs": 0}), PowerPCA(), SpanRotation()]
)
@pytest.mark.parametrize("kind", ["frame", "sparse"])
def test_saved_models_transform_alike(model, kind, tmp_path):
    X, y = noise()
    frame = pd.DataFrame(X).add_prefix("g").assign(site=list("pqrs") * 10)
    X = frame if kind == "frame" else sparse.csr_array(X * (X > 0))
    save(model.fit(X, y), tmp_path / "model")
    before, after = model.transform(X), load(tmp_path / "model").transform(X)
    np.testing.assert_array_equal(
        *(r.toarray() if sparse.issparse(r) else r for r in (before, after))
    )


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_min_features_adds_the_next_best_but_no_constant():
    X, y = noise()
    X[:, 0] = 1
    model = Screener(min_features=5).fit(X, y)
    assert not model.table_["selected"].any()
    p_values = model.table_["p_value"]
    assert model.support_.sum() == 5
    assert p_values[model.support_].max() <= p_values[~model.support_].min()
    assert Screener(min_features=999).fit(X, y).get_support().tolist() == [False] + [True] * 299
    assert Screener(min_features=0).fit_transform(X, y).shape == (40, 0)


def test_screening_inside_the_folds_finds_nothing_in_noise():
    X, y = noise(60, 2000)
    pipeline = make_pipeline(Screener(k=20), LogisticRegression())
    assert cross_val_score(pipeline, X, y).mean() < 0.7
    assert cross_val_score(LogisticRegression(), Screener(k=20).fit_transform(X, y), y).mean() > 0.8


def test_groups_are_routed_to_the_screener():
    X, y = noise(40, 5)
    groups = np.arange(40) // 2
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            make_pipeline(Screener(), LogisticRegression()),
            *(X, y),
            cv=GroupKFold(4),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    rows = result["indices"]["train"][0]
    expected = screen(X[rows], y[rows], groups=groups[rows])
    pd.testing.assert_frame_equal(result["estimator"][0][0].table_, expected)
