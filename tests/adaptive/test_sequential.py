import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone


def test_following_next_block_measures_the_required_variables_and_no_more(study):
    rule, truth = study.sequential, study.X_new[:200]
    known = truth * np.nan
    for _ in range(3):
        advice = rule.next_block(known)
        assert advice["decision"].isna().equals(advice["status"] == "measure")
        for block, cases in advice.groupby("next_block"):
            columns = truth.columns[study.dvc.blocks_[block]]
            known.loc[cases.index, columns] = truth.loc[cases.index, columns]
    advice = rule.next_block(known)
    assert advice["decision"].tolist() == rule.predict(truth).tolist()
    assert advice[["prob_ill", "prob_well"]].to_numpy() == pytest.approx(rule.predict_proba(truth))
    assert np.array_equal(known.notna(), rule.required_variables(truth))


def test_absent_blocks_are_unmeasured_but_half_a_block_is_an_error(study):
    rule, X = study.sequential, study.X_new
    advice = rule.next_block(X.iloc[:, :5])
    assert np.array_equal(advice["next_block"] == "scan", rule.predict_length(X) > 1)
    assert (rule.next_block(X.iloc[:, 5:])["next_block"] == "blood").all()
    assert (rule.next_block(pd.DataFrame({"patient": ["a"]}))["next_block"] == "blood").all()
    with pytest.raises(ValueError, match="gène 4"):
        rule.next_block(X.iloc[:, :4])


def test_one_missing_value_is_imputed(study):
    X = study.X_new.assign(**{"gène 1 $x$": np.nan})
    assert study.sequential.next_block(X)["decision"].tolist() == list(study.sequential.predict(X))


@pytest.mark.parametrize("undecided", [True, 0.9])
def test_undecided_cases_are_the_hard_ones_at_the_end(study, undecided):
    advice = study.sequential.next_block(study.X_new, undecided)
    unsure = (advice["status"] == "undecided").to_numpy()
    bar = study.sequential.threshold_ if undecided is True else undecided
    assert np.array_equal(unsure, (advice["length"] == 3) & (advice["confidence"] <= bar))
    assert advice["decision"][unsure].isna().all()
    wrong = study.sequential.predict(study.X_new) != study.y_new
    assert wrong[unsure].mean() > 3 * wrong[~unsure].mean()


def test_a_given_threshold_is_used_as_it_is(study):
    def with_threshold(threshold):
        return clone(study.sequential).set_params(threshold=threshold).fit(study.X, study.y)

    first = study.dvc.predict_proba(study.X_new, 1).max(axis=1)
    assert np.array_equal(with_threshold(0.777).predict_length(study.X_new) == 1, first > 0.777)
    assert (with_threshold(1).predict_length(study.X_new) == 3).all()
    assert with_threshold(0).get_support().sum() == 5


def test_stops_are_a_third_at_each_length(study):
    stops = study.sequential.stops_
    assert stops["block"].tolist() == ["blood", "scan", "biopsy"]
    assert stops["share"].to_numpy() == pytest.approx(1 / 3, abs=0.08)
