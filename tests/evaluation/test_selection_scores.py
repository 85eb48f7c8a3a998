import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from dvcstat import selection_scores


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=3).filter(np.any))
def test_every_form_agrees_with_scikit_learn(pairs):
    selected, relevant = np.array(pairs).T
    names = np.array([f"g{j}" for j in range(len(pairs))])
    expected = precision_recall_fscore_support(
        relevant, selected, average="binary", zero_division=0
    )[:3]
    forms = [
        (selected, relevant),
        (selected.astype(int), relevant.tolist()),
        (selected, np.flatnonzero(relevant)),
        (np.flatnonzero(selected).astype(float), set(np.flatnonzero(relevant))),
        (names[selected], pd.Index(names[relevant])),
        (pd.Series(selected, names), list(names[relevant])),
        (pd.Series(selected, names), pd.Series(relevant, names)[::-1]),
    ]
    for form in forms:
        assert selection_scores(*form) == pytest.approx(expected)


def test_empty_sets_and_single_variables():
    assert selection_scores([], []) == (1, 1, 1)
    assert selection_scores([], ["a"]) == selection_scores([3], []) == (0, 0, 0)
    assert selection_scores("TP53", ["TP53", "TP53"]).f1 == 1
    assert selection_scores([0, 1], range(4)).recall == 0.5


@pytest.mark.parametrize(
    ("selected", "relevant", "message"),
    [
        (["a"], [0], "names"),
        ([True, False], [True, False, False], "2 and 3"),
        ([True, False], [2], "beyond the mask"),
        ([0.5, 2], [1], "0.5"),
        ([-1], [1], "-1"),
        (["a", 1], ["a"], "all names"),
        ([True, None], [0], "missing"),
        (np.eye(3), [0], "one mask"),
    ],
)
def test_unclear_input_is_refused(selected, relevant, message):
    with pytest.raises(ValueError, match=message):
        selection_scores(selected, relevant)
