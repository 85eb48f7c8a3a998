"""Input means the same to every estimator and function."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from quick_models import (
    CHAIN,
    CLASSIFIERS,
    MODELS,
    SELECTORS,
    TRANSFORMERS,
    answer,
    each,
    fit,
    short_chains,
    study,
)
from scipy import sparse

import dvcstat

pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning"), short_chains]
X, y = study()
ENTRIES = {name: lambda X, y, name=name: fit(name, X, y) for name in MODELS} | {
    "screen": dvcstat.screen,
    "stability": lambda X, y: dvcstat.stability(CHAIN, X, y, n_resamples=3),
    "compare": lambda X, y: dvcstat.compare({"a": CHAIN, "b": MODELS["paper"]}, X, y),
}
LABELLED = [name for name in ENTRIES if name not in ("tree", "rotation")]


@cache
def fitted(name):
    return fit(name, X, y)


@each()
@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.to_numpy(dtype=np.uint8),
        lambda X: sparse.csr_matrix(X.to_numpy(dtype=np.float32)),
        lambda X: pl.DataFrame(X.astype(int).to_dict("list")),
        lambda X: X.convert_dtypes(),
    ],
    ids=["unsigned", "sparse", "polars", "nullable"],
)
def test_the_same_numbers_give_the_same_result(name, form):
    model = fit(name, form(X), y)
    np.testing.assert_allclose(answer(model, form(X)), answer(fitted(name), X), atol=1e-6)


@each(ENTRIES)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.resize(["1,5", "2", "0,25"], len(X)), "'extra'.*numbers.*'0,25'"),
        (np.resize(["<0.1", "2", "0.25"], len(X)), "'extra'.*numbers.*'<0.1'"),
        ([f"P{row:02}" for row in X.index], "'extra'.*identifier.*'P00'"),
        ((X.index * 3 + 0.5).astype(str) + " mm", "'extra'.*numbers.*'0.5 mm'"),
        (pd.date_range("2020-01-01", periods=len(X)), "'extra'.*dates.*2020-01-01"),
        (np.where(X.index == 3, -np.inf, 1), "infinity in column 'extra'"),
    ],
    ids=["comma", "bound", "identifier", "unit", "date", "infinity"],
)
def test_a_doubtful_column_is_refused_by_name(name, column, message):
    with pytest.raises(ValueError, match=message):
        ENTRIES[name](X.assign(extra=column), y)


@each(ENTRIES)
def test_a_repeated_column_name_is_refused(name):
    with pytest.raises(ValueError, match="duplicate column names: 'HLA-A'"):
        ENTRIES[name](X.rename(columns={"a;b": "HLA-A"}), y)


@each([*LABELLED, "tree"])
def test_labels_in_another_order_are_refused(name):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        ENTRIES[name](X, pd.Series(y)[::-1])


@each(LABELLED)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.where(X.index == 4, np.nan, y), "missing or blank in 1 row.*row 5"),
        (np.linspace(0, 1, len(X)), "continuous.*classifier"),
        (np.arange(len(X)), "continuous.*classifier"),
        (["ill"] * len(X), "Two classes are needed.*'ill'"),
    ],
    ids=["missing", "fractions", "counts", "one class"],
)
def test_bad_labels_are_refused(name, labels, message):
    with pytest.raises(ValueError, match=message):
        ENTRIES[name](X, labels)


@each(LABELLED)
def test_the_labels_are_refused_as_a_predictor(name):
    frame = X.assign(diagnosis=y)
    with pytest.raises(ValueError, match="'diagnosis' of X is y itself"):
        ENTRIES[name](frame, frame.diagnosis)


@each([*CLASSIFIERS, "tree"])
def test_labels_in_another_order_are_not_scored(name):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        fitted(name).score(X, pd.Series(y)[::-1])


@each(LABELLED)
def test_one_row_is_refused(name):
    with pytest.raises(ValueError, match=r"Two classes are needed.*1 sample"):
        ENTRIES[name](X[:1], y[:1])


@each()
def test_new_columns_are_matched_by_name(name):
    model = fitted(name)
    expected = answer(model, X)
    assert model.feature_names_in_.tolist() == list(X)
    shuffled = X.iloc[:, ::-1].assign(id=[f"P{row}" for row in X.index])
    np.testing.assert_array_equal(answer(model, shuffled), expected)
    np.testing.assert_allclose(answer(model, pl.DataFrame(shuffled.to_dict("list"))), expected)
    np.testing.assert_allclose(answer(model, X[5:6]), expected[5:6], atol=1e-12)
    with pytest.raises(ValueError, match=r"lacks the needed column.*'(HLA-A|0_x)'"):
        answer(model, X.iloc[:, 2:])
    with pytest.raises(ValueError, match=r"X has 5 features.*expecting 6"):
        answer(model, X.to_numpy()[:, :5])
    with pytest.raises(ValueError, match=r"infinity in column '(HLA-A|0_x)'"):
        answer(model, X + np.inf)


@each()
def test_no_new_rows_give_no_answers(name):
    assert answer(fitted(name), X[:0]).shape == answer(fitted(name), X)[:0].shape


@each(SELECTORS)
def test_unselected_columns_may_be_left_out(name):
    model = fit(name, X.assign(constant=2.0, empty=np.nan), y)
    support = model.get_support()
    assert support[:2].any()
    assert not support[-2:].any()
    np.testing.assert_array_equal(answer(model, X.loc[:, support[:-2]]), answer(model, X))


@each()
def test_missing_values_are_filled_from_training_rows_alone(name):
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.15)
    holed.iloc[0] = np.nan
    model = fit(name, holed, y)
    together = answer(model, pd.concat([holed[:4], 50 * X]))[:4]
    np.testing.assert_allclose(answer(model, holed[:4]), together, atol=1e-12)
    assert name == "screener" or np.isfinite(together).all()


@each([*CLASSIFIERS, "tree"])
def test_a_text_column_is_one_variable_whose_levels_are_fixed_first(name):
    tissue = np.array(["liver", "lung"], dtype=object)[y]
    tissue[7] = "seen once"
    frame = X.iloc[:, 2:4].assign(tissue=tissue)
    model = fit(name, frame, y)
    assert model.n_features_in_ == 3
    assert model.score(frame, y) > 0.8
    with pytest.warns(UserWarning, match="'tissue' has the level 'skin'"):
        novel = answer(model, frame.assign(tissue="skin"))
    np.testing.assert_array_equal(novel, answer(model, frame.assign(tissue=None)))


@each([*CLASSIFIERS, "screener", "pca"])
def test_a_class_may_have_fewer_rows_than_there_are_folds(name):
    labels = np.array(["common", "usual"], dtype=object)[y]
    labels[:3] = "pair", "pair", "single"
    result = answer(fit(name, X, labels), X)
    assert np.isfinite(result).all()
    assert name not in CLASSIFIERS or result.shape == (len(X), 4)


@each(CLASSIFIERS)
def test_an_empty_category_of_the_labels_is_no_class(name):
    model = fit(name, X, pd.Series(pd.Categorical.from_codes(y + 1, ["none", "low", "high"])))
    assert model.classes_.tolist() == ["high", "low"]
    assert model.score(X, np.array(["low", "high"])[y]) > 0.85


@each(CLASSIFIERS)
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(name, unit):
    assert fit(name, X * unit, y).score(X * unit, y) > 0.85


@each(CLASSIFIERS)
def test_nothing_to_select_gives_the_class_frequencies(name):
    constant, labels = X * 0, np.arange(len(X)) % 4 > 0
    model = fit(name, constant, labels)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.75, atol=0.1)
    if name in SELECTORS:
        assert not model.get_support().any()
    if name in TRANSFORMERS:
        with pytest.warns(UserWarning, match="No features were selected"):
            assert model.transform(X).shape == (len(X), 0)


@each(["dvc", "screener", "recipe"])
def test_all_variables_are_kept_if_all_are_informative(name):
    assert fit(name, X.iloc[:, :2], y).get_support().all()


def test_names_stay_verbatim_in_tables_and_rules():
    for table in (fitted("dvc").variables_, fitted("mlp").relevance_, dvcstat.screen(X, y)):
        assert table.variable.tolist() == list(X)
    tree = dvcstat.RegressionTree(cp=0, minsplit=2).fit(X, np.arange(len(X)) % 5)
    assert len(tree.used_columns_) == X.shape[1]
    for leaf in tree.rules().itertuples():
        assert X.query(leaf.rule).index.tolist() == X.index[tree.apply(X) == leaf.node].tolist()
