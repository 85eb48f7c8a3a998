"""Any frame gives a valid result, or an error that names its cause, and is left as it was."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from quick_models import CHAIN, CLASSIFIERS, answer, each, fit, short_chains
from sklearn.base import clone

import dvcstat

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning"),
    short_chains,
]

COLUMNS = {
    "signal": lambda y, rng: y + rng.normal(size=len(y)),
    "copy of y": lambda y, rng: y,
    "counts": lambda y, rng: rng.poisson(0.3, len(y)).astype(np.uint8),
    "flag": lambda y, rng: pd.array(y > 0, dtype="boolean"),
    "constant": lambda y, rng: np.full(len(y), 0.1),
    "empty": lambda y, rng: np.full(len(y), np.nan),
    "huge": lambda y, rng: 1e90 * rng.normal(size=len(y)),
    "tiny": lambda y, rng: 1e-310 * rng.random(len(y)),
    "outlier": lambda y, rng: np.r_[1e30, y[1:]],
    "text": lambda y, rng: rng.choice(["low", "high", " high", "é", ""], len(y)),
    "one level": lambda y, rng: ["only"] * len(y),
    "ordered": lambda y, rng: pd.Categorical.from_codes(y, list("abcdefg"), ordered=True),
}
FAULTS = {
    "infinite": lambda n_rows: np.r_[np.inf, np.ones(n_rows - 1)],
    "commas": lambda n_rows: np.resize(["1,5", "2,5"], n_rows),
    "dates": lambda n_rows: pd.date_range("2020-01-01", periods=n_rows),
}


@st.composite
def studies(draw):
    """A frame, and labels with at least two classes, of which any may have a single row."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_rows = draw(st.sampled_from([40, 15, 6, 3, 2]))
    y = rng.permutation(np.r_[0, 1, rng.integers(draw(st.integers(1, 5)), size=n_rows - 2)])
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6))
    columns = {}
    for number, kind in enumerate(kinds):
        missing = rng.random(n_rows) < draw(st.sampled_from([0, 0.2, 0.8]))
        columns[f"{kind} {number}"] = pd.Series(COLUMNS[kind](y, rng)).mask(missing)
    return pd.DataFrame(columns), y


def assert_probabilities(risks):
    assert (risks >= 0).all()
    np.testing.assert_allclose(risks.sum(axis=1), 1)


@each()
@settings(max_examples=20)
@given(study=studies(), fault=st.sampled_from([None] * 12 + list(FAULTS)))
def test_a_valid_result_or_a_named_cause(name, study, fault):
    X, y = study
    if fault:
        with pytest.raises(ValueError, match=re.escape(repr(fault))):
            fit(name, X.assign(**{fault: FAULTS[fault](len(X))}), y)
        return
    if name == "tree" and X.replace("", np.nan).isna().all(axis=None):
        with pytest.raises(ValueError, match="every predictor is missing"):
            fit(name, X, y)
        return
    before = copy.deepcopy(study)
    model = fit(name, X, y)
    far = X.assign(**dict.fromkeys(X.select_dtypes("float"), -1e300))
    for new in (X, X.mask(np.ones(X.shape, dtype=bool)), *[far] * (name in CLASSIFIERS)):
        result = answer(model, new)
        assert len(result) == len(X)
        if name in CLASSIFIERS:
            assert_probabilities(result)
        elif name != "screener":
            assert np.isfinite(result).all()
    pd.testing.assert_frame_equal(X, before[0])
    np.testing.assert_array_equal(y, before[1])


@settings(max_examples=40)
@given(study=studies())
def test_screening_gives_p_values(study):
    table = dvcstat.screen(*study)
    assert table[["p_value", "p_adjusted"]].stack().between(0, 1, "right").all()
    assert not table.selected[table.variable.str.match("constant|empty|one level")].any()


@settings(max_examples=60)
@given(study=studies(), data=st.data())
def test_the_options_of_the_chain_combine(study, data):
    X, y = study
    rows, columns = np.arange(len(X)), list(X)

    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    options = {
        "always": one_of(None, columns[:1], columns),
        "class_weight": one_of(None, "balanced"),
        "scoring": one_of("auto", "roc_auc", "balanced_accuracy"),
        **one_of({}, {"method": "paper"}, {"costs": np.arange(len(columns))}),
        **one_of({}, {"n_blocks": 50}, {"blocks": [columns[-1:]], "order": "given"}),
    }
    first_of_class = ~pd.Series(y).duplicated().to_numpy()
    weights = one_of(None, first_of_class | (rows % 2 > 0), 1e9 ** (rows % 3 - 1.0))
    groups = one_of(None, y, rows // 2 + 100 * y)
    chain = clone(CHAIN).set_params(**options).fit(X, y, weights, groups)

    assert 0 <= chain.cv_error_ <= 1 + 1e-12
    assert_probabilities(chain.oof_.filter(like="prob_").to_numpy())
    chosen = chain.variables_.query("selected and position > 0").variable
    assert not chosen.str.match("constant|empty|one level").any()
    for model in (chain, dvcstat.avs_tree(chain, X, y)):
        assert_probabilities(model.predict_proba(X))
        assert model.summary()
