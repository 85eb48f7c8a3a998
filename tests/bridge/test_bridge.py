"""The Python half of the R bridge, which needs no R. rpkg/tests covers the two together."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dvcstat
from dvcstat._bridge import call
from dvcstat._bridge._from_r import from_r
from dvcstat._bridge._to_r import to_r
from dvcstat._bridge._wording import message_in_r, report_in_r, rule_in_r

ROOT = Path(__file__).parents[2]
NO_OPTIONS = {"kind": "mapping", "keys": [], "values": []}


def test_r_declares_the_dependencies_and_version_of_the_core():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = re.findall(r'"([\w-]+>=[\d.]+)"', (ROOT / "rpkg/R/python.R").read_text())
    assert sorted(declared) == sorted(project["dependencies"])
    assert f"Version: {dvcstat.__version__}\n" in (ROOT / "rpkg/DESCRIPTION").read_text()


def test_a_mixed_table_keeps_its_order_and_its_missing_values():
    r_na = np.array([0x7FF00000000007A2], dtype=np.uint64).view(np.float64)[0]
    site = {"kind": "text", "codes": np.array([0, 1]), "levels": ["NA"]}
    frame = from_r(
        {
            "kind": "dense",
            "values": np.array([[1.0, 3.0], [r_na, 4.0]]),
            "names": ["a", "site", "b"],
            "others": [site],
            "positions": np.array([2]),
        }
    )
    assert frame.fillna({"a": -1, "site": "?"}).to_numpy().tolist() == [[1, "?", 3], [-1, "NA", 4]]
    with np.errstate(invalid="raise"):
        assert np.isnan(frame["a"].to_numpy() + 1)[1]


def test_classes_keep_the_order_of_the_levels_that_occur():
    codes, levels = np.array([3, 1, 3]), ["z", "unused", "a"]
    text = {"kind": "text", "codes": codes, "levels": levels}
    labels = from_r({"kind": "labels", "values": text, "codes": codes, "levels": levels})
    assert labels.classes.tolist() == ["z", "a"]
    assert labels.codes.tolist() == [1, 0, 1]


def test_tables_count_from_one_and_large_integers_do_not_wrap():
    frame = pd.DataFrame({"row": [0, 1], "node": [1, 2**31 + 5], "block": ["B1", None]})
    row, node, block = to_r(frame)["values"]
    assert (row["mode"], row["values"].tolist()) == ("integer", [1, 2])
    assert (node["mode"], node["values"].tolist()) == ("double", [1, 2**31 + 5])
    np.testing.assert_array_equal(block["values"], [1, np.nan])


def test_an_error_comes_back_as_data():
    reply = call(None, "datasets.make_mixture", [10, 3], NO_OPTIONS)
    assert "value" not in reply
    assert reply["error"]["type"] == "ValueError"
    assert reply["error"]["message"].startswith("n_features must be")


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("X lacks 'X' and \"it's None\".", "newdata lacks 'X' and \"it's None\"."),
        ("The fit's X and the user's X", "The fit's newdata and the user's newdata"),
        ("Use method='auto' or None.", "Use method = 'auto' or NULL."),
        ("None of sample_weight is nan", "None of weights is NA"),
    ],
)
def test_messages_change_only_our_own_words(python, r):
    assert message_in_r(python, "newdata") == r


def test_reports_leave_unquoted_names_alone():
    report = "B1: X, True\n  1  0.1   True\nNode 2: X < 1 and b > 2\nUse method='auto'."
    expected = 'B1: X, True\n  1  0.1   TRUE\nNode 2: X < 1 & b > 2\nUse method = "auto".'
    assert report_in_r(report) == expected


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("-1e-05 < a <= 2 and `b.c` < -3", "a > -1e-05 & a <= 2 & b.c < -3"),
        ("next == 'a or b' and _x >= 1", "`next` == 'a or b' & `_x` >= 1"),
        ("`a``b` < 1 or `a``b`.isna()", "`a\\`b` < 1 | is.na(`a\\`b`)"),
    ],
)
def test_rules_become_r_code(python, r):
    assert rule_in_r(python) == r
