import numpy as np
import pandas as pd
import pytest

from benchmarks.adaptive_simulations import BLOCKS, recovers, subgroup_data
from dvcstat import AVSClassifier, DVCClassifier, avs_tree, datasets


@pytest.mark.parametrize("seed", range(2))
def test_the_mixture_has_leaves_of_lengths_one_and_two(seed):
    X, y, _ = datasets.make_mixture(1000, 100, shuffle=True, random_state=seed)
    avs = AVSClassifier(DVCClassifier(block_size=10), random_state=seed).fit(X[:700], y[:700])
    assert sorted(avs.subgroups_["length"]) == [1, 2]
    assert avs.score(X[700:], y[700:]) >= 0.995
    assert np.array_equal(avs.tree_.apply(X), avs.apply(X))


def test_three_regions_are_recovered(study):
    assert recovers(study.avs, study.X_new, study.needs_new)
    assert sorted(study.avs.subgroups_["cost"]) == [10, 30, 60]


@pytest.mark.parametrize("kind", ["eight classes", "parity"])
def test_without_subgroups_there_is_one_leaf(kind):
    X, y, needs = subgroup_data(kind, 0, 600)
    avs = AVSClassifier(DVCClassifier(blocks=BLOCKS), random_state=0).fit(X, y)
    assert avs.subgroups_["length"].tolist() == [needs[0]]
    assert avs.savings_[["saving", "loss", "loss_upper"]].eq(0).all(axis=None)


def test_each_row_of_the_table_describes_its_leaf(study):
    avs, nodes = study.avs, study.avs.apply(study.X)
    oof = study.dvc.oof_
    for leaf in avs.subgroups_.itertuples():
        inside = nodes == leaf.node
        assert np.array_equal(study.X.query(leaf.rule).index, study.X.index[inside])
        assert leaf.n == inside.sum()
        assert leaf.share_ill == pytest.approx(np.mean(study.y[inside] == "ill"))
        assert leaf.accuracy_dvc == pytest.approx((oof.truth == oof.predicted)[inside].mean())
        assert (avs.required_variables(study.X[inside]).sum(axis=1) == leaf.n_variables).all()
        assert avs.tree_.predict(study.X[inside]) == pytest.approx(avs.nu_[inside].mean())


def test_subgroups_on_test_rows(study):
    table = study.avs.compare_subgroups(study.X_new, study.y_new)
    for column, model in {"accuracy_avs": study.avs, "accuracy_dvc": study.dvc}.items():
        expected = model.score(study.X_new, study.y_new)
        assert np.average(table[column], weights=table["n"]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="'sick'"):
        study.avs.compare_subgroups(study.X_new[:2], ["ill", "sick"])


def test_pruning_gives_a_copy_with_fresh_lengths(study):
    before, stump = study.avs.subgroups_, study.avs.prune(1.0)
    assert stump.subgroups_[["node", "n", "length"]].to_numpy().tolist() == [[1, 900, 3]]
    assert np.array_equal(stump.predict(study.X_new), study.dvc.predict(study.X_new))
    halfway = study.avs.prune(study.avs.tree_.cptable_["CP"][1])
    assert sorted(halfway.subgroups_["length"]) in ([1, 3], [2, 3])
    pd.testing.assert_frame_equal(study.avs.prune(0).subgroups_, before)


@pytest.mark.parametrize("coverage", [0.6, 0.9, 1.0])
def test_a_coverage_gives_the_percentile_rule(study, coverage):
    avs = avs_tree(study.dvc, study.X, study.y, coverage=coverage)
    nodes = avs.apply(study.X)
    for leaf in avs.subgroups_.itertuples():
        percentile = np.quantile(avs.nu_[nodes == leaf.node], coverage, method="inverted_cdf")
        assert leaf.length == min(percentile, 3)


def test_the_papers_method_is_in_sample_and_its_savings_count_the_splits():
    X, y, _ = subgroup_data("six classes", 0, 300)
    dvc = DVCClassifier(method="paper", blocks=BLOCKS[:3], epochs=20, random_state=0).fit(X, y)
    avs = avs_tree(dvc, X, y)
    risks = np.array([dvc.predict_proba(X, length) for length in range(1, dvc.length_ + 1)])
    top_two = np.sort(risks)[..., -2:]
    settled = (risks.argmax(axis=-1) == y) & (np.diff(top_two)[..., 0] >= 0.2 / 6)
    assert avs.nu_.tolist() == [max([0, *np.flatnonzero(~case) + 1]) + 1 for case in settled.T]
    counts = avs.required_variables(X).sum(axis=1)
    assert (counts > 5 * avs.predict_length(X)).any()
    assert avs.savings_["n_variables"].item() == pytest.approx(counts.mean())


def test_savings_count_the_surrogates_that_were_used():
    X, y, _ = subgroup_data("six classes", 0, 400)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    avs = AVSClassifier(DVCClassifier(blocks=BLOCKS), random_state=0).fit(X, y)
    needed = avs.required_variables(X)
    assert needed[avs.tree_.required_variables(X)].all()
    assert avs.savings_["n_variables"].item() == pytest.approx(needed.sum(axis=1).mean())
    positions = avs.estimator_.variables_["position"].to_numpy()
    for node, columns in avs.tree_.path_columns().items():
        assert (positions[columns] <= avs.node_lengths_[node]).all()
