import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from dvcstat._input import (
    find_columns,
    read_groups,
    read_labels,
    read_matching,
    read_table,
    read_weights,
)

NUMBERS = np.array([[1, 0, 3], [0, 5, 0], [2, 0, 1], [0, 0, 4]])
MIXED = pd.DataFrame(
    {"age": [50, 61, None, 47], "site": ["b", "a ", "", "b"], "smoker": [True, False, None, True]}
)


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_invalid,
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(">f4"),
        lambda X: X.astype(object),
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: pl.DataFrame(X, orient="row"),
    ],
)
def test_every_form_of_the_same_numbers_reads_alike(form):
    table = read_table(form(NUMBERS))
    np.testing.assert_array_equal(table.dense(), NUMBERS)
    np.testing.assert_array_equal(table.dense([2, 0], [3, 1]), [[4, 0], [0, 0]])
    np.testing.assert_array_equal(
        read_matching(form(NUMBERS), table.schema, [2]).dense(), NUMBERS[:, [2]]
    )


def test_text_is_trimmed_and_blanks_are_missing():
    for frame in (
        MIXED,
        pl.DataFrame(MIXED.astype(object).where(MIXED.notna(), None).to_dict("list")),
    ):
        table = read_table(frame)
        assert table.schema.levels == {1: ("a", "b")}
        np.testing.assert_array_equal(
            table.dense(), [[50, 1, 1], [61, 0, 0], [np.nan] * 3, [47, 1, 1]]
        )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,25", "3"] * 4, "'dose'.*numbers.*'1,5'"),
        (["0.4", "<0.1", "0.7"] * 4, "'dose'.*numbers.*'<0.1'"),
        ([0.4, "n.d.", 0.7] * 4, "'dose'.*numbers.*'n.d.'"),
        (["12%", "40%", "7%"] * 4, "'dose'.*numbers"),
        (pd.Categorical([f"{k},5" for k in range(12)]), "'dose'.*measurements"),
        ([f"P-{k}" for k in range(12)], "'dose'.*identifier.*'P-0'"),
        (["2020-01-05", "2021-11-30"] * 6, "'dose'.*dates.*2020-01-05"),
        (["05.01.2020", "30.11.2021"] * 6, "'dose'.*dates"),
        (pd.date_range("2020-01-01", periods=12), "'dose'.*dates"),
        ([datetime.date(2020, 1, 1)] * 12, "'dose'.*dates"),
        ([1.0, -np.inf] * 6, "infinity in column 'dose'"),
    ],
)
def test_a_doubtful_column_is_named_with_a_sample(values, message):
    with pytest.raises(ValueError, match=message):
        read_table(pd.DataFrame({"age": range(12), "dose": values}))


@pytest.mark.parametrize(
    "values",
    [
        ["<30", "30-60", ">60"],
        ["I", "II", "3"],
        ["1 mg", "2 mg", "5 mg"],
        pd.Categorical(["1", "2", "5"]),
    ],
)
def test_bands_and_declared_levels_are_factors(values):
    assert len(read_table(pd.DataFrame({"band": values})).schema.levels[0]) == 3


@pytest.mark.parametrize("name", ["id", "Patient_ID", "sample.id", "Unnamed: 0", "...1", ""])
def test_numbers_that_are_named_as_identifiers_are_refused(name):
    with pytest.raises(ValueError, match=r"identifier: 12 different values.*'101'"):
        read_table(pd.DataFrame({"age": 50.5, name: range(101, 113)}))


def test_measurements_with_such_names_are_numbers():
    counts = np.arange(12)
    frame = pd.DataFrame(
        {"BID": counts, "ID1": counts, "lipid": counts, "ID": counts / 2, "site_id": counts % 3}
    )
    np.testing.assert_array_equal(read_table(frame).dense(), frame)


def test_a_level_is_the_same_however_unicode_stores_it():
    table = read_table(pd.DataFrame({"site": ["Z\u00fcrich", "Bern", "Zu\u0308rich"]}))
    assert table.dense().ravel().tolist() == [1, 0, 1]
    for spelling in ("Z\u00fcrich", "Zu\u0308rich"):
        assert read_matching(pd.DataFrame({"site": [spelling]}), table.schema).dense() == 1


@pytest.mark.parametrize("slip", ["Male", "male."])
def test_a_likely_slip_of_typing_is_pointed_out(slip):
    values = ["female", "male", slip, "male"]
    with pytest.warns(UserWarning, match=f"'{slip}'.* in column 'sex' differ only"):
        read_table(pd.DataFrame({"sex": values}))
    with pytest.warns(UserWarning, match=f"'{slip}'.* in y differ only"):
        read_labels(values, MIXED)


def test_sparse_columns_stay_sparse_beside_covariates():
    counts = pd.DataFrame(NUMBERS, columns=["p", "q", "r"])
    frame = pd.concat([MIXED, counts], axis=1)[["p", "age", "q", "r", "site", "smoker"]]
    table = read_table(frame.astype(dict.fromkeys(counts, pd.SparseDtype(int, 0))))
    assert table.is_sparse
    pd.testing.assert_frame_equal(table.to_frame(), read_table(frame).to_frame())


def test_duplicate_names_are_refused():
    with pytest.raises(ValueError, match=r"duplicate.*'a'"):
        read_table(pd.DataFrame(NUMBERS, columns=["a", "b", "a"]))


def test_new_data_is_matched_by_name_and_level():
    schema = read_table(MIXED).schema
    new = pd.DataFrame(
        {"id": ["x", "y"], "site": pd.Categorical(["b", "a"], ["b", "a"]), "age": [1, 2]}
    )
    np.testing.assert_array_equal(read_matching(new, schema, [0, 1]).dense(), [[1, 1], [2, 0]])
    with pytest.raises(ValueError, match="lacks the needed column 'smoker'"):
        read_matching(new, schema)
    assert np.isnan(read_matching(new, schema, optional=True).dense()[:, 2]).all()
    with pytest.warns(UserWarning, match="'site' has the level 'c'"):
        assert np.isnan(read_matching(new.assign(site="c"), schema, [1]).dense()).all()
    with pytest.raises(ValueError, match=r"'age' held numbers.*'1,5'"):
        read_matching(new.assign(age=["2", "1,5"]), schema, [0])


def test_numbered_columns_keep_their_labels_and_arrays_need_the_full_width():
    frame = pd.DataFrame(NUMBERS)
    schema = read_table(frame).schema
    np.testing.assert_array_equal(read_matching(frame[[2, 0, 1]], schema).dense(), NUMBERS)
    with pytest.raises(ValueError, match="X has 2 features"):
        read_matching(NUMBERS[:, :2], schema, [0])


def test_columns_are_found_by_name_index_or_mask():
    schema = read_table(MIXED).schema
    named_mask = pd.Series({"site": False, "smoker": True, "age": True}).iloc[[0, 2, 1]]
    for items in (["age", "smoker"], [0, 2], [True, False, True], ["age", 2], named_mask):
        assert find_columns("always", items, schema).tolist() == [0, 2]
    with pytest.raises(ValueError, match=r"'smokr'.*nearest.*'smoker'"):
        find_columns("always", "smokr", schema)
    with pytest.raises(ValueError, match="from 0 to 2; got 3"):
        find_columns("always", [3], schema)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None, "b", "a"], "missing or blank in 1 row"),
        (["a", np.nan, "b", "a"], "missing or blank"),
        (["a", " ", "b", "a"], "missing or blank"),
        (["a", "a ", "b", "a"], "differ only by spaces"),
        (["\u00e9", "e\u0301", "b", "b"], "how Unicode stores them"),
        ([0, 1, 0], "transpose"),
        ([0.5, 1.2, 3, 4], "classifier"),
        ([1, 1, 1, 1], "only one class"),
        ([0, 1], "inconsistent numbers of samples: 4 and 2"),
        (pd.Series([0, 1, 0, 1], index=[3, 2, 1, 0]), "index"),
    ],
)
def test_bad_labels_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, MIXED)


@pytest.mark.parametrize("weights", [[1, -1, 1, 1], [1, np.nan, 1, 1], [0, 0, 0, 0], ["a"] * 4])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        read_weights(weights, MIXED)


def test_groups_ignore_stray_spaces():
    assert read_groups(["m1", "m2", "m1 ", "m3"], MIXED).tolist() == [0, 1, 0, 2]


def test_the_row_numbers_that_r_calls_x_are_an_identifier():
    frame = pd.DataFrame({"X": np.arange(1, 21), "age": 50.5})
    with pytest.raises(ValueError, match="'X' looks like an identifier"):
        read_table(frame)
    assert read_table(frame.assign(X=frame.X * 7 % 20)).shape == (20, 2)
