import gzip
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from dvcstat.datasets import _challenge, load_challenge, load_pollen, read_npz


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    """No test reaches the network."""
    fetch = Mock(side_effect=AssertionError("unexpected download"))
    monkeypatch.setattr(_challenge, "fetch_openml", fetch)
    return fetch


def publish(folder, name, train, valid, labels=("1\n-1\n", "-1\n")):
    """Write the archive's layout, in which the validation labels lie a level above the rest."""
    inner = folder / name.upper()
    inner.mkdir()
    (inner / f"{name}_train.data").write_text(train)
    (inner / f"{name}_train.labels").write_text(labels[0])
    (inner / f"{name}_valid.data").write_text(valid)
    (folder / f"{name}_valid.labels").write_text(labels[1])


def as_lines(X):
    return "".join(" ".join(map(str, row)) + " \r\n" for row in X)


@pytest.mark.parametrize("zipped", [False, True])
def test_dense_files_keep_their_values_and_split(tmp_path, zipped):
    X = np.arange(1500).reshape(3, 500)
    publish(tmp_path, "madelon", as_lines(X[:2]), as_lines(X[2:]))
    for path in list(tmp_path.rglob("madelon_*")) if zipped else []:
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    study = load_challenge("madelon", str(tmp_path))
    assert_array_equal(study.X, X)
    assert study.y.tolist() == [1, -1, -1]
    assert study.is_train.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("name", "train", "valid", "width", "values"),
    [
        ("dexter", "1:7 20000:2 \n\n", "3:5 \n\n", 20_000, [7, 2, 5]),
        ("dorothea", "1 100000 \n\n", "3 \n\n", 100_000, [1, 1, 1]),
    ],
)
def test_sparse_files_count_columns_from_one_and_keep_empty_rows(
    tmp_path, name, train, valid, width, values
):
    publish(tmp_path, name, train, valid)
    expected = np.zeros((3, width))
    expected[[0, 0, 2], [0, -1, 2]] = values
    X = load_challenge(name, tmp_path).X
    assert X.format == "csr"
    assert_array_equal(X.toarray(), expected)


@pytest.mark.parametrize(
    ("name", "train", "message"),
    [
        ("dexter", "1:7\n", "should have 2 rows"),
        ("dexter", "1:7\n2:1\n3:1\n", "should have 2 rows"),
        ("dexter", "0:7\n2:1\n", "not in the challenge's format"),
        ("dexter", "20001:7\n2:1\n", "not in the challenge's format"),
        ("madelon", "1 2\n3 4\n", "500 columns"),
        ("madelon", "<html>\n", "not in the challenge's format"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, train, message):
    publish(tmp_path, name, train, "")
    with pytest.raises(ValueError, match=f"{name}_train.data .*{message}"):
        load_challenge(name, tmp_path)


def test_absent_data_says_what_to_get(tmp_path):
    with pytest.raises(FileNotFoundError, match="dataset/167/arcene"):
        load_challenge("arcene", tmp_path)
    with pytest.raises(FileNotFoundError, match=r"Pollen\.rda"):
        load_pollen(tmp_path)
    with pytest.raises(ValueError, match="'gisette'"):
        load_challenge("giselle", tmp_path)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_without_a_folder_the_set_comes_from_openml(openml, kind):
    openml.side_effect = [(kind([[1, 0], [0, 2]]), np.array(["2", "1"], dtype=object))]
    study = load_challenge("madelon")
    assert openml.call_args.kwargs["data_id"] == 1485
    assert sparse.issparse(study.X) == (kind is not np.array)
    assert (study.X.sum(), study.y.tolist(), study.is_train) == (3, [2, 1], None)


def test_sparse_npz_gives_floats_and_a_mask(tmp_path):
    parts = {"data": np.uint8([200, 9]), "indices": [2, 0], "indptr": [0, 1, 2], "shape": [2, 3]}
    np.savez(tmp_path / "dexter.npz", y=[1, -1], is_train=[0, 1], relevant=[2], **parts)
    study = load_challenge("dexter", tmp_path)
    assert_array_equal((2 * study.X).toarray(), [[0, 0, 400], [18, 0, 0]])
    assert study.y[study.is_train].tolist() == [-1]
    assert (study.relevant.tolist(), study.groups) == ([2], None)


def test_npz_factors_get_their_levels(tmp_path):
    path, X = tmp_path / "set.npz", [[1.5, 1], [2.5, np.nan]]
    np.savez(path, X=X, y=[0, 1], feature_names=["age", "sex"], categorical=[1], levels=["f|m"])
    expected = pd.DataFrame({"age": [1.5, 2.5], "sex": pd.Categorical(["m", None], ["f", "m"])})
    pd.testing.assert_frame_equal(read_npz(path).X, expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"x": np.ones((2, 3)), "y": [0, 1]}, "it has 'x', 'y'"),
        ({"X": np.ones((3, 2)), "y": [0, 1]}, "Rows are samples"),
        ({"X": np.ones((2, 3)), "y": np.array([0, 1], dtype=object)}, "allow_pickle"),
    ],
)
def test_a_wrong_npz_is_refused(tmp_path, content, message):
    np.savez(tmp_path / "set.npz", **content)
    with pytest.raises(ValueError, match=message):
        read_npz(tmp_path / "set.npz")


@pytest.mark.parametrize("form", ["npz", "csv", "csv with row names"])
def test_pollen_is_the_same_in_each_form(tmp_path, form):
    genes, population = pd.DataFrame({"AAAS": [0.5, 2], "HLA-A": [1.5, 0]}), ["2338", "2339"]
    if form == "npz":
        np.savez(tmp_path / "pollen.npz", X=genes, y=population, feature_names=list(genes))
    else:
        genes.assign(population=population).to_csv(tmp_path / "pollen.csv", index=form != "csv")
    X, y = load_pollen(tmp_path)
    pd.testing.assert_frame_equal(X, genes)
    assert y.tolist() == population


def test_pollen_needs_its_labels(tmp_path):
    (tmp_path / "pollen.csv").write_text("AAAS,type\n1,BJ\n")
    with pytest.raises(ValueError, match="'population' column; it has 'AAAS', 'type'"):
        load_pollen(tmp_path)
