"""Input past a stated limit is refused before any work, and input at a limit is taken."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from quick_models import CHAIN, MODELS, each, fit
from scipy import sparse
from sklearn.base import clone

from dvcstat._input import read_table


def zeros(n_rows, n_columns):
    """A dense table of any size that takes no memory."""
    return np.broadcast_to(np.uint8(0), (n_rows, n_columns))


@each()
@pytest.mark.parametrize(
    ("shape", "message"), [((10**9, 50), "1,000,000,000 rows"), ((50, 10**9), "000 columns")]
)
def test_a_table_is_refused_by_its_shape(name, shape, message):
    with pytest.raises(ValueError, match=f"{message}; the limit is 5,000,000"):
        fit(name, zeros(*shape), np.arange(50) % 2)


@pytest.mark.parametrize("shape", [(100_000, 1000), (500, 200_000)])
def test_large_studies_pass_the_door(shape):
    assert read_table(zeros(*shape)).shape == shape


@each(name for name in MODELS if name not in ("tree", "rotation"))
def test_too_many_classes(name):
    with pytest.raises(ValueError, match=r"201 classes.*the limit is 200"):
        fit(name, zeros(603, 2), np.arange(603) % 201)


def test_the_chain_tells_200_classes_apart():
    y = np.arange(800) % 200
    X = (y[:, None] >> np.arange(8) & 1) + np.random.default_rng(0).normal(0, 0.05, (800, 8))
    assert fit("dvc", X, y).cv_error_ < 0.05


def test_too_many_levels():
    frame = pd.DataFrame({"site": [f"site {row % 1001}" for row in range(3003)]})
    with pytest.raises(ValueError, match=r"'site' has 1001 levels.*the limit is 1000"):
        read_table(frame)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((60_000, 2), "60,000 held-out rows times 200"), ((400, 300_000), "columns times 200")],
)
def test_the_chain_refuses_what_would_exhaust_memory(shape, message):
    with pytest.raises(ValueError, match=message):
        fit("dvc", zeros(*shape), np.arange(shape[0]) % 200)


def test_a_vast_sparse_block_is_not_made_dense():
    X = sparse.eye_array(20_000, 100_000)
    model = clone(CHAIN).set_params(always=range(100_000))
    with pytest.raises(ValueError, match=r"dense matrix of 20,000 x 100,000 values \(16 GB\)"):
        model.fit(X, np.arange(20_000) % 2)


def test_a_rotation_refuses_what_it_cannot_square():
    with pytest.raises(ValueError, match=r"'mass'.*limit"):
        fit("rotation", pd.DataFrame({"age": [1, 2], "mass": [1e300, 0]}), None)


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, dvcstat; from dvcstat import DVCClassifier, datasets, load, save;"
        "print(*{'torch', 'numba', 'statsmodels', 'matplotlib'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""
