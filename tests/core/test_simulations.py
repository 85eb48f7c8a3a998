import numpy as np
import pandas as pd
import pytest

from dvcstat.datasets import load_wisconsin, make_correlated_mixture, make_mixture


def test_the_mixture_has_the_published_moments():
    X, y, relevant = make_mixture(4000, 30, shuffle=True, random_state=0)
    by_class = pd.DataFrame(X[:, relevant]).groupby(y)
    patterns = sorted(map(tuple, by_class.mean().round().to_numpy().T))
    assert patterns == [(0, 0, 5, 10)] * 10 + [(5, 10, 0, 0)] * 10
    assert by_class.var().to_numpy().mean() == pytest.approx(0.25, abs=0.01)
    assert np.delete(X, relevant, axis=1).var() == pytest.approx(1, abs=0.03)


def test_the_second_block_is_correlated_within_classes_or_is_a_copy():
    X, y, relevant = make_correlated_mixture(4000, 20, random_state=0)
    assert relevant.tolist() == list(range(10))
    assert np.corrcoef(X[y == 0, 3], X[y == 0, 13])[0, 1] == pytest.approx(0.9, abs=0.02)
    X = make_correlated_mixture(4000, 20, copy_noise=2, random_state=0).X
    assert np.std(X[:, 10:] - X[:, :10]) == pytest.approx(2, abs=0.03)


def test_the_wisconsin_file_is_the_loaders_table(request):
    X, y = load_wisconsin()
    stored = pd.read_csv(request.config.rootpath / "data" / "wisconsin.csv")
    pd.testing.assert_frame_equal(stored, X.assign(diagnosis=y))
    assert (y == "malignant").sum() == 212
