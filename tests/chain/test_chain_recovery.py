"""What the chain finds where the truth is known, and that its error estimate is honest."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split

from dvcstat import DVCClassifier, selection_scores
from dvcstat.datasets import load_wisconsin, make_correlated_mixture, make_mixture


def noise(seed, n_rows=100, n_columns=5000):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"block_size": 10},
        {"n_blocks": 20},
        {"block_threshold": 0.9},
        {"block_size": 10, "similarity": "mutual_information"},
    ],
)
def test_the_mixture_needs_its_two_blocks(options):
    X, y, relevant = make_mixture(1000, 200, shuffle=True, random_state=1)
    fit = DVCClassifier(random_state=0, **options).fit(X[:700], y[:700])
    assert fit.length_ == 2
    assert selection_scores(fit.get_support(), relevant).f1 == 1
    assert fit.score(X[700:], y[700:]) >= 0.995
    assert 0.2 < np.mean(fit.predict(X, length=1) != y) < 0.3


def test_a_false_alarm_does_not_ride_along_with_a_decisive_block():
    X, y, _ = make_correlated_mixture(700, 100, random_state=0)
    X[:, 50] += 0.5 * (y == 0)
    fit = DVCClassifier(random_state=0).fit(X, y)
    assert fit.variables_.position[50] == 2
    assert fit.get_support(indices=True).tolist() == list(range(10))


@pytest.mark.parametrize("copy_noise", [None, 1.0])
def test_a_redundant_block_is_left_out(copy_noise):
    X, y, _ = make_correlated_mixture(700, 100, copy_noise=copy_noise, random_state=0)
    fit = DVCClassifier(block_size=10, random_state=0).fit(X, y)
    assert fit.get_support(indices=True).tolist() == list(range(10))


@pytest.mark.parametrize("options", [{}, {"blocks": np.arange(200).reshape(20, 10)}])
def test_variables_that_matter_only_jointly_are_kept(options):
    X = np.random.default_rng(0).normal(size=(900, 200))
    y = X[:, 17] * X[:, 150] > 0
    fit = DVCClassifier(random_state=0, **options).fit(X[:500], y[:500])
    assert fit.get_support()[[17, 150]].all()
    assert fit.get_support().sum() <= (20 if options else 3)
    assert fit.score(X[500:], y[500:]) > 0.8


def test_a_variable_that_only_corrects_another_is_found():
    X, y = noise(0, 400, 100)
    X[:, 0] = y + 2 * X[:, 1] + 0.3 * X[:, 0]
    fit = DVCClassifier(random_state=0).fit(X, y)
    assert fit.get_support()[:2].all()
    assert fit.cv_error_ < 0.12


def test_pure_noise_is_reported_as_chance():
    fits = [DVCClassifier(random_state=seed).fit(*noise(seed)) for seed in range(10)]
    assert 0.42 <= np.mean([fit.cv_error_ for fit in fits]) <= 0.58
    assert all("nothing beats chance" in fit.summary() for fit in fits)
    assert sum(fit.length_ == 0 for fit in fits) >= 8


def test_a_chain_of_length_zero_predicts_the_class_frequencies():
    X, y = np.ones((30, 3)), np.arange(30) % 3 == 0
    fit = DVCClassifier(random_state=0).fit(X, y)
    np.testing.assert_allclose(fit.predict_proba(X[:1]), [[2 / 3, 1 / 3]])
    assert fit.transform(X).shape == (30, 0)
    assert fit.chain_.empty
    assert "cv_error_se" in fit.chain_


@pytest.mark.parametrize("options", [{}, {"block_size": 8, "always": [50]}])
def test_held_out_rows_play_no_part_in_their_fold(options):
    X, y = noise(0, 100, 300)
    X[:, :10] += 0.8 * y[:, None]
    splits = list(StratifiedKFold(5).split(X, y))
    watched, changed = np.split(splits[0][1], 2)

    def watched_risks():
        fit = DVCClassifier(cv=splits, random_state=0, **options).fit(X, y)
        return fit.oof_.prob_1.to_numpy()

    before = watched_risks()
    X[changed], y[changed] = 50 * X[changed] + 9, 1 - y[changed]
    after = watched_risks()
    np.testing.assert_allclose(after[watched], before[watched], atol=1e-4)
    assert np.abs(after - before)[splits[1][1]].max() > 0.05


def test_groups_stop_replicates_from_leaking():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 5)
    X, y = rng.normal(size=(30, 100))[subject] + 0.1 * rng.normal(size=(150, 100)), subject % 2
    assert DVCClassifier(random_state=0).fit(X, y).cv_error_ < 0.1
    fit = DVCClassifier(random_state=0).fit(X, y, groups=subject)
    assert fit.cv_error_ > 0.3
    assert (fit.oof_.groupby(subject).fold.nunique() == 1).all()


def test_wisconsin_is_classified_as_well_as_published():
    X, y = load_wisconsin()
    figures = []
    for seed in range(10):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=0.3, stratify=y, random_state=seed
        )
        fit = DVCClassifier(random_state=seed).fit(X_train, y_train)
        auc = roc_auc_score(y_test, fit.predict_proba(X_test)[:, 1])
        figures.append((fit.score(X_test, y_test), auc, 1 - fit.cv_error_))
    accuracy, auc, estimate = np.mean(figures, axis=0)
    assert accuracy >= 0.965
    assert auc >= 0.99
    assert estimate == pytest.approx(accuracy, abs=0.02)


def test_risks_are_calibrated_with_or_without_class_weights():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 20))
    risk = 1 / (1 + np.exp(2 - 1.2 * X[:, 0] - 0.8 * X[:, 1]))
    y = rng.random(6000) < risk
    recall = []
    for class_weight in (None, "balanced"):
        fit = DVCClassifier(class_weight=class_weight, random_state=0).fit(X[:900], y[:900])
        assert np.abs(fit.predict_proba(X)[:, 1] - risk).mean() < 0.04
        recall.append(fit.predict(X[y]).mean())
    assert recall[1] > recall[0] + 0.25
    assert "remain risks" in fit.summary()


def test_sample_weights_reach_the_search_and_the_error():
    X, y = noise(0, 300, 20)
    first = np.arange(300) < 150
    X[first, 0] += 4 * y[first]
    X[~first, 1] += 4 * y[~first]
    fit = DVCClassifier(blocks=[[0], [1]], random_state=0).fit(X, y, np.where(first, 0.01, 1))
    assert fit.order_[0] == "B2"
    wrong = fit.oof_.truth != fit.oof_.predicted
    assert fit.cv_error_ == pytest.approx(np.average(wrong, weights=np.where(first, 0.01, 1)))


class TestPaper:
    def test_it_finds_the_mixtures_blocks_with_a_model_per_length(self):
        X, y, _ = make_mixture(300, 50, random_state=0)
        blocks = np.arange(50).reshape(5, 10)[::-1]
        fit = DVCClassifier(method="paper", blocks=blocks, random_state=0).fit(X, y)
        assert sorted(fit.order_[: fit.length_]) == ["B4", "B5"]
        assert [len(network.cells) for network in fit.model_.networks] == [1, 2]
        assert fit.model_.networks[0].heads.shape[-1] == 10

    def test_its_cross_validation_flatters_noise_and_says_so(self):
        X, y = noise(0, 40, 120)
        fit = DVCClassifier(method="paper", n_blocks=12, max_length=3, random_state=0).fit(X, y)
        assert fit.cv_error_ == pytest.approx(fit.chain_.cv_error.min())
        assert fit.cv_error_ < 0.45
        assert "selection-biased" in fit.summary()
        assert fit.variables_.block.value_counts().tolist() == [10] * 12

    @pytest.mark.parametrize(
        "option",
        [
            {"gate_layers": 2},
            {"readout": "all"},
            {"dropout": 0.4},
            {"l2": 0.01},
            {"state_size": 3},
            {"batch_size": 16},
        ],
    )
    def test_each_option_changes_a_fit_that_still_learns(self, option):
        X, y = load_wisconsin()
        blocks = {
            "size": ["worst radius", "mean area"],
            "grain": ["worst texture", "worst smoothness"],
        }
        plain, changed = (
            DVCClassifier(
                method="paper", blocks=blocks, epochs=10, cv=2, random_state=0, **extra
            ).fit(X, y)
            for extra in ({}, option)
        )
        assert changed.score(X, y) > 0.93
        assert not np.allclose(plain.predict_proba(X), changed.predict_proba(X), atol=1e-3)
