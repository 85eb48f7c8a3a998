import io
import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedStratifiedKFold

from dvcstat import DVCClassifier, _codec, load, save
from dvcstat._codec import dumps, loads
from dvcstat.datasets import load_wisconsin

X, y = load_wisconsin()
X = X.assign(site=np.resize(["a", "é", "c"], len(X)))


@pytest.fixture(scope="module")
def fit():
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0)
    options = {"always": ["site"], "costs": pd.Series(2.0, X.columns), "cv": cv}
    return DVCClassifier(random_state=np.random.RandomState(0), **options).fit(X, y)


def test_a_loaded_model_is_whole(fit, tmp_path):
    save(fit, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), fit.predict_proba(X))
    for table in ("chain_", "variables_", "oof_"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table))
    assert loaded.summary() == fit.summary()
    assert dumps(loaded) == dumps(fit)
    assert loaded.fit(X, y).length_ > 0


def test_a_new_process_predicts_without_torch(fit, tmp_path):
    save(fit, tmp_path / "model")
    code = (
        "import sys, dvcstat; heavy = {'torch', 'numba', 'statsmodels', 'matplotlib'};"
        "assert not heavy & set(sys.modules); X = dvcstat.datasets.load_wisconsin()[0];"
        "print(dvcstat.load(sys.argv[1]).predict_proba(X.assign(site='a'))[0, 0]);"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"])
    assert float(printed) == pytest.approx(fit.predict_proba(X[:1])[0, 0], abs=1e-12)


def test_plain_values_survive():
    values = [np.inf, (1, "a"), {2: None}, np.float32(1.5), range(3), np.array(["a"]), pd.NA]
    assert repr(loads(dumps(values))) == repr(values)


def test_an_old_file_passes_through_each_later_migration(fit, monkeypatch):
    def step(number):
        return lambda name, state: (name, state | {"steps": [*state.get("steps", []), number]})

    content, version = dumps(fit), _codec.FORMAT_VERSION
    monkeypatch.setattr(_codec, "FORMAT_VERSION", version + 2)
    monkeypatch.setattr(_codec, "MIGRATIONS", {version: step(1), version + 1: step(2)})
    old = loads(content)
    assert old.steps == old.model_.steps == [1, 2]
    assert loads(dumps(old)).steps == [1, 2]


def test_large_arrays_survive():
    values = np.random.default_rng(0).normal(size=(100, 100))
    np.testing.assert_array_equal(loads(dumps(values)), values)


def rewritten(content, **changes):
    manifest = json.loads(zipfile.ZipFile(io.BytesIO(content)).read("dvcstat.json"))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("dvcstat.json", json.dumps(manifest | changes))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: content[:900] + b"xx" + content[902:], "damaged"),
        (lambda content: b"", "not a dvcstat model"),
        (lambda content: pickle.dumps({}), "not a dvcstat model"),
        (lambda content: rewritten(content, format=99), "version 99.*Upgrade"),
        (lambda content: rewritten(content, model={"object": ["Popen", {}]}), "damaged"),
    ],
)
def test_a_bad_file_is_explained(fit, tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage(dumps(fit)))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model")


def test_a_failed_save_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(fit, tmp_path / "model")
    with pytest.raises(NotFittedError):
        save(DVCClassifier(), tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
