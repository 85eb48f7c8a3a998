"""Figures of AVS: the variable selection tree, and the blocks that each subgroup needs."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle
from sklearn.utils.validation import check_is_fitted

from dvcstat.adaptive._subgroups import leaf_columns
from dvcstat.chain._problem import COVARIATES
from dvcstat.plots._canvas import BLUE, GREY, VERMILION, axes_for, name_ticks, shortened, slanted

if TYPE_CHECKING:
    from dvcstat.adaptive import AVSClassifier

_NU = "\N{GREEK SMALL LETTER NU}"
# The panel under a leaf, in the units of ``avs_tree_data``.
_WIDTH, _HEIGHT, _FLOOR = 0.78, 0.75, -1.15


def avs_tree_data(avs: "AVSClassifier") -> pd.DataFrame:
    """A row per node of the tree, in preorder.

    The columns are ``node``, ``leaf``, ``n``, ``mean_nu``, ``length`` (an inner node has its
    longest leaf's), ``variable`` (that it splits on), ``branch`` (the condition that leads to it),
    and the places ``x``, ``y``, ``parent_x`` and ``parent_y``. Leaves stand on y = 0, at
    x = 0, 1, ...
    """
    check_is_fitted(avs)
    frame, branches = avs.tree_.frame_, avs.tree_.branch_labels()
    nodes = frame["node"]
    leaf = ~(2 * nodes).isin(nodes)
    x = {node: float(place) for place, node in enumerate(nodes[leaf])}
    y = dict.fromkeys(x, 0.0)
    for node in nodes[~leaf][::-1]:
        x[node] = (x[2 * node] + x[2 * node + 1]) / 2
        y[node] = max(y[2 * node], y[2 * node + 1]) + 1
    counts = pd.Series(avs.row_nodes_[~np.isnan(avs.nu_)]).value_counts()
    sizes = {node: counts.get(node, 0) for node in nodes}
    for node in nodes[:0:-1]:
        sizes[node // 2] += sizes[node]
    return pd.DataFrame(
        {
            "node": nodes,
            "leaf": leaf,
            "n": nodes.map(sizes),
            "mean_nu": frame["yval"],
            "length": nodes.map(avs.node_lengths_),
            "variable": frame["var"].astype(object).where(~leaf, None),
            "branch": [branches.get(node, "") for node in nodes],
            "x": nodes.map(x),
            "y": nodes.map(y),
            "parent_x": (nodes // 2).map(x),
            "parent_y": (nodes // 2).map(y),
        }
    )


def nu_distribution_data(avs: "AVSClassifier") -> pd.DataFrame:
    """Each leaf's weighted ``share`` of cases by ``nu``, with its ``node`` and ``x`` in the tree.

    ``status`` is "covered" by the leaf's length, "longer", or "never" settled (nu = S + 1).
    """
    nodes, chain = avs_tree_data(avs), avs.estimator_
    leaves, values = nodes[nodes.leaf], np.arange(avs.totals_.floors[0], chain.length_ + 2)
    weights = avs.totals_.nu_weights[leaves.index][:, values]
    table = leaves[["node", "x", "length"]].merge(pd.DataFrame({"nu": values}), how="cross")
    table["share"] = (weights / weights.sum(axis=1, keepdims=True)).ravel()
    settled = np.where(table.nu <= table.length, "covered", "longer")
    table["status"] = np.where(table.nu > chain.length_, "never", settled)
    return table.drop(columns="length")


def plot_avs_tree(avs: "AVSClassifier", *, ax: Axes | None = None) -> Axes:
    """The variable selection tree, with the distribution of nu under each leaf."""
    nodes, shares = avs_tree_data(avs), nu_distribution_data(avs)
    n_leaves, top = nodes.leaf.sum(), nodes.y.max()
    ax = axes_for(ax, max(1.75 * n_leaves + 0.6, 4.6), 1.15 * top + 2.7)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "parse_math": False}
    for row in nodes.itertuples():
        if row.node > 1:
            ax.plot([row.parent_x, row.x, row.x], [row.parent_y, row.parent_y, row.y], c=GREY, lw=1)
            label = textwrap.fill(shortened(row.branch, 64), 24)
            ax.text(row.x, row.parent_y - 0.48, label, bbox={"fc": "w", "lw": 0, "pad": 1}, **style)
        title = f"Node {row.node}" + (f": length {row.length}" if row.leaf else "")
        box = {"boxstyle": "round,pad=0.35", "fc": "#DCEBF5" if row.leaf else "w", "ec": GREY}
        text = f"{title}\nmean {_NU} {row.mean_nu:.2f}, n = {row.n}"
        ax.text(row.x, row.y, text, bbox=box, **style)
    kinds = {
        "covered": (BLUE, "Settled within the length"),
        "longer": (VERMILION, "Settled later"),
        "never": (GREY, "Never"),
    }
    values = np.unique(shares.nu)
    step = _WIDTH / len(values)
    shares["place"] = shares.x + (shares.nu - values.mean()) * step
    for status, (colour, label) in kinds.items():
        if len(bars := shares[shares.status == status]):
            heights = bars.share * _HEIGHT * 0.85
            ax.bar(bars.place, heights, 0.8 * step, _FLOOR, color=colour, label=label)
    for x in nodes.x[nodes.leaf]:
        ax.add_patch(Rectangle((x - _WIDTH / 2, _FLOOR), _WIDTH, _HEIGHT, fill=False, ec=GREY))
    small: dict[str, Any] = style | {"size": 7}
    for bar in shares.itertuples():
        if (values[-1] - bar.nu) % -(-len(values) // 9) == 0:
            ax.text(bar.place, _FLOOR - 0.09, str(bar.nu), **small)
        if bar.share >= (0.005 if len(values) <= 9 else 0.1):
            height = _FLOOR + bar.share * _HEIGHT * 0.85 + 0.05
            ax.text(bar.place, height, f"{100 * bar.share:.0f}", **small)
    ax.text(-0.47, _FLOOR + _HEIGHT / 2, "% of cases", rotation=90, **style)
    ax.text(-0.47, _FLOOR - 0.09, _NU, **style)
    ax.legend(loc="lower center", ncols=3, frameon=False, fontsize=8, borderpad=0, handlelength=1)
    margin = 0.9 if n_leaves == 1 else 0.55
    ax.set(xlim=(-margin, n_leaves - 1 + margin), ylim=(_FLOOR - 0.45, top + 0.25))
    ax.set_axis_off()
    return ax


def subgroup_blocks_data(avs: "AVSClassifier") -> pd.DataFrame:
    """A row per leaf and selected block.

    The columns are the leaf's ``node``, ``rule``, ``n`` and ``length``; the block's ``position``,
    ``block`` and ``n_variables``; ``n_needed``, how many of those the leaf needs; and ``use``:
    "whole", "none", or "split" where only the tree reads some of them.
    """
    leaves, chain = avs.subgroups_[["node", "n", "length"]], avs.estimator_
    leaves.insert(1, "rule", avs.tree_.rules(surrogates=False)["rule"].replace("True", "all cases"))
    names, needed = [COVARIATES, *chain.order_], leaf_columns(avs)
    rows = [
        (node, position, names[position], len(block), np.isin(block, columns).sum())
        for node, columns in needed.items()
        for position, block in enumerate(chain.model_.blocks[: chain.length_ + 1])
        if len(block)
    ]
    cells = pd.DataFrame(rows, columns=["node", "position", "block", "n_variables", "n_needed"])
    table = leaves.merge(cells, on="node")
    partly = np.where(table.n_needed > 0, "split", "none")
    return table.assign(use=np.where(table.position <= table.length, "whole", partly))


def plot_subgroup_blocks(avs: "AVSClassifier", *, ax: Axes | None = None) -> Axes:
    """A grid of subgroups by blocks, with the number of variables needed in each cell."""
    data = subgroup_blocks_data(avs)
    if data.empty:
        raise ValueError("The chain selected no blocks, so no subgroup needs any.")
    leaves, blocks = data.drop_duplicates("node"), data.drop_duplicates("position")
    labels = [
        f"Node {leaf.node}, n = {leaf.n}\n"
        + textwrap.fill(leaf.rule, 48, max_lines=5, placeholder=" …")
        for leaf in leaves.itertuples()
    ]
    names = [shortened(name) for name in blocks.block]
    long = max(map(len, names)) > 6
    row_height = 0.2 + 0.17 * max(label.count("\n") + 1 for label in labels)
    ax = axes_for(ax, 4.0 + 0.6 * len(blocks), (1.9 if long else 0.9) + row_height * len(leaves))
    shape = len(leaves), len(blocks)
    uses = data.use.map({"none": 0, "split": 1, "whole": 2}).to_numpy().reshape(shape)
    colours = ListedColormap(["#EEEEEE", "#B5D6EA", BLUE])
    edges = [np.arange(size + 1) - 0.5 for size in shape[::-1]]
    ax.pcolormesh(*edges, uses, cmap=colours, vmin=0, vmax=2, ec="w", lw=2)
    for (row, column), count in np.ndenumerate(data.n_needed.to_numpy().reshape(shape)):
        if count:
            colour = "w" if uses[row, column] == 2 else "k"
            ax.text(column, row, str(count), ha="center", va="center", color=colour)
    name_ticks(ax.xaxis, range(len(blocks)), names, **(slanted() if long else {}))
    name_ticks(ax.yaxis, range(len(leaves)), labels, size="small")
    ax.set(xlabel="Block, in the chain's order", ylim=(len(leaves) - 0.5, -0.5))
    pale = "\n(pale: for splits only)" if (uses == 1).any() else ""
    ax.set_title(f"Variables needed{pale}", size="medium")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax
