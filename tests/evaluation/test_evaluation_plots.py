import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB

from dvcstat import DVCClassifier, compare, plots, stability

# Matplotlib would fail to draw this as mathematics.
ODD = r"é $\nope{$"


@pytest.fixture(scope="module", params=[2, 10])
def study(request):
    rng = np.random.default_rng(0)
    codes = np.arange(120) % request.param
    values = rng.normal(size=(120, 9)) + 0.8 * rng.normal(size=(request.param, 9))[codes]
    values[:10, 1] = np.nan
    X = pd.DataFrame(values).add_prefix(ODD).assign(batch=rng.choice(list("abc"), 120))
    y = np.array([f"_{ODD}{code}" for code in codes])
    blocks = {f"{ODD * 9}{k}": range(3 * k, 3 * k + 3) for k in range(3)}
    return DVCClassifier(blocks=blocks, always=["batch"], random_state=0).fit(X, y), X, y


def texts(plot, *arguments):
    """Draw on given axes, and return all the text there."""
    figure = Figure()
    ax = figure.subplots()
    assert plot(*arguments, ax=ax) is ax
    figure.draw_without_rendering()
    return [artist.get_text() for artist in ax.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_names_are_drawn_as_plain_text(study):
    fit, X, y = study
    numbers = X.iloc[:, 2:9]
    models = {ODD: GaussianNB(), "guess": DummyClassifier()}
    drawings = [
        (plots.plot_chain, fit),
        (plots.plot_block_correlation, fit, X),
        (plots.plot_roc, fit),
        (plots.plot_calibration, fit, y[0]),
        (plots.plot_effects, fit),
        (plots.plot_stability, stability(SelectKBest(k=2), numbers, y, n_resamples=4)),
        (plots.plot_comparison, compare(models, numbers, y, n_repeats=1)),
    ]
    for drawing in drawings:
        assert any(ODD in text for text in texts(*drawing))


def test_the_curve_is_the_chain_table(study):
    fit = study[0]
    np.testing.assert_allclose(plots.chain_data(fit, "log_loss").loss, fit.chain_.cv_log_loss)
    data = plots.chain_data(fit)
    np.testing.assert_allclose(data[["loss", "se"]], fit.chain_[["cv_error", "cv_error_se"]])
    assert data.n_variables[data.chosen].item() == fit.get_support().sum()


def test_the_map_holds_pairwise_correlations(study):
    fit, X, _ = study
    data = plots.block_correlation_data(fit, X[X.columns[::-1]])
    names = data.variable[data.column == 0]
    expected = pd.get_dummies(X, prefix_sep=" = ")[names].corr()
    np.testing.assert_allclose(data.correlation, expected.to_numpy().ravel(), atol=1e-12)
    thinned = plots.block_correlation_data(fit, X, max_variables=4)
    assert thinned.block.unique().tolist() == fit.chain_.block.tolist()
    assert thinned.variable.nunique() < len(names)


def test_curves_agree_with_the_tables(study):
    fit, _, y = study
    areas = plots.roc_data(fit).groupby(["model", "positive"]).auc.first()
    auc = fit.performance().set_index("metric").loc["auc"]
    assert areas["model"].mean() == pytest.approx(auc.estimate)
    assert areas["covariates"].mean() == pytest.approx(auc.covariates)
    expected = calibration_curve(y == y[0], fit.oof_[f"prob_{y[0]}"], n_bins=4)
    found = plots.calibration_data(fit, y[0], n_bins=4)
    np.testing.assert_allclose(found[["observed", "predicted"]].T, expected)
    effects, variables = plots.effects_data(fit, 2), fit.variables_.set_index("variable")
    assert len(effects) == 2 * len(fit.classes_)
    for variable, label, effect in effects.itertuples(index=False):
        assert variables.loc[variable, f"effect_{label}"] == effect


def test_an_empty_chain_is_drawn_or_explained():
    X, y = np.ones((20, 2)), np.arange(20) % 2
    fit = DVCClassifier(random_state=0).fit(X, y)
    assert "Chosen length: 0" in texts(plots.plot_chain, fit)
    assert " Chain: AUC 0.500" in texts(plots.plot_roc, fit)
    assert "n = 20" in texts(plots.plot_calibration, fit)
    with pytest.raises(ValueError, match="no blocks"):
        plots.plot_block_correlation(fit, X)
    with pytest.raises(ValueError, match="nothing to draw"):
        plots.plot_effects(fit)
