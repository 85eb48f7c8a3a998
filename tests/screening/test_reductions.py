import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from dvcstat import PowerPCA, SpanRotation

CONTAINERS = [np.asarray, sparse.csr_array]
SHAPES = [(30, 80), (80, 12)]


def counts(shape, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(shape[0]) % 3
    X = rng.poisson(rng.uniform(0.1, 3, shape[1]) * (1 + y[:, None])) * rng.lognormal(size=shape)
    return X, y


def assert_equal_up_to_sign(ours, theirs, atol=1e-7):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=atol)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("whiten", [True, False])
def test_without_powers_it_is_ordinary_pca(container, shape, scale, whiten):
    (X, y), new = counts(shape), counts(shape, 1)[0]
    X[:, 0], new[:, 0] = X[:, 0] + 1e7, new[:, 0] + 1e7
    scaler = StandardScaler(with_std=scale).fit(X)
    peer = PCA(5, whiten=whiten, svd_solver="full").fit(scaler.transform(X))
    ours = PowerPCA(5, power=False, scale=scale, whiten=whiten).fit(container(X), y)
    assert_equal_up_to_sign(ours.transform(container(new)), peer.transform(scaler.transform(new)))
    np.testing.assert_allclose(ours.explained_variance_, peer.explained_variance_)
    np.testing.assert_allclose(ours.explained_variance_ratio_, peer.explained_variance_ratio_)


@pytest.mark.parametrize("container", CONTAINERS)
def test_without_centring_it_is_the_truncated_svd_of_common_features(container):
    X, y = counts((30, 80))
    X[1:, 0], X[0, 0] = 0, 1000
    ours = PowerPCA(4, power=False, center=False, scale=False, min_nonzero=2)
    common = X[:, np.count_nonzero(X, axis=0) >= 2]
    expected = TruncatedSVD(4, algorithm="arpack").fit_transform(common)
    assert_equal_up_to_sign(ours.fit_transform(container(X), y), expected)


def test_a_large_sparse_table_gives_the_same_components():
    X = sparse.random_array((2100, 2200), density=0.003, rng=0).tocsr()
    expected = PCA(3, svd_solver="arpack").fit_transform(X)
    assert_equal_up_to_sign(PowerPCA(3, scale=False).fit_transform(X), expected)


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_power_maximises_the_correlation_with_the_class(container):
    X, y = counts((60, 40))
    X[:, :5] -= 1
    powers = np.array([0.2, 0.5, 1, 2])
    ratios = [f_classif(np.sign(X) * np.abs(X) ** power, y)[0] for power in powers]
    model = PowerPCA(3, power=powers).fit(container(X), y)
    np.testing.assert_array_equal(model.powers_, powers[np.argmax(ratios, axis=0)])
    by_hand = StandardScaler().fit_transform(np.sign(X) * np.abs(X) ** model.powers_)
    assert_equal_up_to_sign(model.transform(X), PCA(3, svd_solver="full").fit_transform(by_hand))


def test_unlabelled_rows_shape_the_axes_but_not_the_powers():
    (X, y), more = counts((30, 50)), counts((40, 50), 1)[0]
    model = PowerPCA(3).fit(X, y, X_unlabelled=sparse.csr_array(more))
    np.testing.assert_array_equal(model.powers_, PowerPCA(3).fit(X, y).powers_)
    both = np.vstack([X, more])
    by_hand = StandardScaler().fit_transform(both**model.powers_)
    assert_equal_up_to_sign(model.transform(both), PCA(3, svd_solver="full").fit_transform(by_hand))


@pytest.mark.parametrize("model", [PowerPCA(4), SpanRotation()])
@pytest.mark.parametrize("shape", SHAPES)
def test_sparse_and_dense_agree_with_missing_and_constant_columns(model, shape):
    X, y = counts(shape)
    X[::4, 1], X[:, 2], X[:, 3], X[:, 4] = np.nan, np.nan, 0.1, 0
    original = X.copy()
    dense = model.fit_transform(X, y)
    np.testing.assert_allclose(model.fit_transform(sparse.csr_array(X), y), dense, atol=1e-7)
    np.testing.assert_array_equal(X, original)
    assert np.isfinite(dense).all()


def test_a_missing_value_is_the_training_mean():
    X, y = counts((30, 8))
    model = PowerPCA(3).fit(X, y)
    np.testing.assert_allclose(model.transform(np.full((1, 8), np.nan)), 0, atol=1e-12)


def test_factors_are_indicators_whatever_their_names():
    X, y = counts((30, 4))
    frame = pd.DataFrame(X, columns=list("abcd")).assign(site=np.tile(list("pqrqq"), 6))
    renamed = frame.assign(site=frame["site"].map({"p": "z", "q": "a", "r": "m"}))
    model = PowerPCA().set_output(transform="pandas")
    result = model.fit_transform(frame, y)
    assert list(result) == [f"pc{number}" for number in range(1, 7)]
    pd.testing.assert_frame_equal(model.fit_transform(renamed, y), result)


def test_constant_data_give_one_column_of_zeros():
    result = PowerPCA(whiten=True).fit_transform(np.full((6, 9), 0.1), [0, 1] * 3)
    np.testing.assert_array_equal(result, np.zeros((6, 1)))


@pytest.mark.parametrize(
    "options", [{"power": 0}, {"power": "log"}, {"power": []}, {"n_components": 0}, {"scale": "no"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        PowerPCA(**options).fit(*counts((9, 4)))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("stretch", [1, 1e4])
def test_rotation_keeps_distances_and_ridge_predictions(container, shape, stretch):
    (X, y), new = counts(shape), counts(shape, 1)[0]
    X[-1], X[:, 1] = X[0], 0
    X[:, 0] *= stretch
    rotation = SpanRotation().fit(container(X))
    train, test = rotation.transform(container(X)), rotation.transform(container(new))
    assert train.shape[1] == np.linalg.matrix_rank(X) + 1
    assert not train[:, -1].any()
    np.testing.assert_allclose(cdist(test, train), cdist(new, X), rtol=1e-6)
    expected = Ridge(solver="svd").fit(X, y).predict(new)
    np.testing.assert_allclose(Ridge(solver="svd").fit(train, y).predict(test), expected, atol=1e-5)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_column_of_zeros_in_training_is_ignored_later(container):
    (X, y), new = counts((30, 80)), counts((30, 80), 1)[0]
    X[:, 0], new[:, 0] = 0, 500
    expected = PowerPCA(3).fit(X[:, 1:], y).transform(new[:, 1:])
    result = PowerPCA(3).fit(container(X), y).transform(container(new))
    np.testing.assert_allclose(result, expected, atol=1e-9)


def test_a_rotation_past_the_limits_is_refused():
    with pytest.raises(ValueError, match=r"'x1' reaches 1e\+200.*limit"):
        SpanRotation().fit([[1, 1e200], [2, 0]])
    with pytest.raises(ValueError, match="limit"):
        SpanRotation().fit(sparse.eye_array(40_000, 50_000))
