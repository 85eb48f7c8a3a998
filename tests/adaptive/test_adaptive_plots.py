import numpy as np
import pytest
from matplotlib.figure import Figure

from dvcstat import plots, select_by_cost


def test_the_nu_distribution_is_that_of_each_leafs_rows(study):
    nodes = study.avs.apply(study.X)
    for bar in plots.nu_distribution_data(study.avs).itertuples():
        assert bar.share == pytest.approx(np.mean(study.avs.nu_[nodes == bar.node] == bar.nu))
    assert plots.avs_tree_data(study.avs)["n"][0] == 900


def test_the_grid_has_each_subgroups_blocks(study):
    cells = plots.subgroup_blocks_data(study.avs).query("use == 'whole'")
    assert cells["block"].value_counts().to_dict() == {"blood": 3, "scan": 2, "biopsy": 1}


def test_figures_draw_on_the_given_axes_and_keep_names_as_text(study):
    by_cost = select_by_cost(study.dvc, study.X_new[:100], 1, 100)
    figures = [
        (plots.plot_error_cost, r) for r in (study.dvc, study.avs, study.sequential, by_cost)
    ]
    for avs in (study.avs, study.avs.prune(1)):
        figures += [(plots.plot_avs_tree, avs), (plots.plot_subgroup_blocks, avs)]
    for plot, result in figures:
        ax = Figure().subplots()
        assert plot(result, ax=ax) is ax
        ax.figure.draw_without_rendering()
        texts = [*ax.texts, *ax.get_yticklabels()]
        assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())


def test_the_error_cost_data_marks_one_point(study):
    for result in (study.dvc, study.avs, study.sequential):
        assert plots.error_cost_data(result)["selected"].sum() == 1
    assert plots.error_cost_data(study.dvc)["cost"].tolist() == [0, 10, 30, 60]
