"""Text in the layout of rpart's ``print`` and ``printcp``."""

import numpy as np

from dvcstat._input import Schema
from dvcstat.tree._structure import TreeStructure
from dvcstat.tree._tables import frame_table, sides_of_levels

_TREE_DIGITS = 7
_TABLE_DIGITS = 5


def format_tree(tree: TreeStructure, schema: Schema) -> str:
    """One line per node, indented by depth."""
    nodes = tree.nodes
    ids = _align([str(node) for node in nodes["id"]])
    deviances, means = (
        _format_column(nodes[field], _TREE_DIGITS, rounded=True) for field in ("deviance", "mean")
    )
    lines = [_count_line(tree), "", "node), split, n, deviance, yval"]
    lines += ["      * denotes terminal node", ""]
    for at, path in enumerate(tree.paths()):
        label = _label(tree, schema, *path[-1]) if path else "root"
        line = f"{'  ' * len(path)}{ids[at]}) {label} {nodes['n'][at]} {deviances[at]} {means[at]}"
        lines.append(line if nodes["right"][at] else f"{line} *")
    return "\n".join(lines)


def format_cptable(tree: TreeStructure, schema: Schema) -> str:
    """The variables used, the root's error and the cp table."""
    used = sorted(set(frame_table(tree, schema)["var"][tree.nodes["right"] > 0]))
    deviance, n_rows = tree.nodes["deviance"][0], tree.nodes["n"][0]
    total, mean = (
        _format_column(np.array([v]), _TABLE_DIGITS)[0] for v in (deviance, deviance / n_rows)
    )
    headings = ["CP", "nsplit", "rel error", "xerror", "xstd"]
    numbers = [str(row + 1) for row in range(len(tree.cptable))]
    columns = [[text.ljust(len(numbers[-1])) for text in ["", *numbers]]]
    for heading, values in zip(headings, tree.cptable.T, strict=False):
        columns.append(_align([heading, *_format_column(values, _TABLE_DIGITS)]))
    lines = ["Regression tree:", "", "Variables actually used in tree construction:"]
    lines += [", ".join(used) or "none", "", f"Root node error: {total}/{n_rows} = {mean}", ""]
    lines += [_count_line(tree), "", *(" ".join(row) for row in zip(*columns, strict=True))]
    return "\n".join(lines)


def _count_line(tree: TreeStructure) -> str:
    n_rows = tree.nodes["n"][0]
    dropped = len(tree.row_nodes) - n_rows
    if not dropped:
        return f"n= {n_rows}"
    return f"n={n_rows} ({dropped} observation{'s' * int(dropped > 1)} deleted due to missingness)"


def _label(tree: TreeStructure, schema: Schema, at: int, side: int) -> str:
    index = tree.nodes["first_split"][at]
    split = tree.splits[index]
    name = schema.names[split["column"]]
    if split["column"] in schema.levels:
        levels = np.array(schema.levels[split["column"]])
        return f"{name}={','.join(levels[sides_of_levels(tree, schema, index) == side])}"
    return f"{name}{'< ' if split['low_side'] == side else '>='}{split['cut']:.{_TREE_DIGITS}g}"


def _format_column(values: np.ndarray, digits: int, rounded: bool = False) -> list[str]:
    """Numbers as R shows them: with the same decimals, enough for ``digits`` digits of each."""
    if not np.isfinite(values).all():
        return ["NaN"] * len(values)
    scientific = [f"{value:.{digits - 1}e}" for value in values]
    shown = [float(text) for text in scientific] if rounded else values
    parts = [text.lstrip("-").split("e") for text in scientific]
    needed = [(len(mantissa.rstrip("0")[2:]), int(exponent)) for mantissa, exponent in parts]
    decimals = max(0, *(places - exponent for places, exponent in needed))
    fixed = _align([f"{value:.{decimals}f}" for value in shown])
    floating = _align([f"{value:.{max(needed)[0]}e}" for value in shown])
    return fixed if len(fixed[0]) <= len(floating[0]) else floating


def _align(texts: list[str]) -> list[str]:
    width = max(map(len, texts))
    return [text.rjust(width) for text in texts]
