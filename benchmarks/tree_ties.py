"""Show, in exact rational arithmetic, that two trees for one problem differ only by ties."""

from fractions import Fraction

import numpy as np

from benchmarks.tree_comparison import TOLERANCE, split_table
from benchmarks.tree_problems import predictors

UNEXPLAINED = "unexplained"


def explain(problem, ours, theirs):
    """The kind of tie at each topmost place where two fitted trees, or their cp tables, part."""
    exact, trees = _ExactProblem(problem), [_Tree(ours), _Tree(theirs)]
    return _compare_node(exact, trees, 1) or [_compare_complexities(exact, trees)]


class _Tree:
    def __init__(self, answer):
        self.splits, self.cptable = split_table(answer), answer["cptable"]
        self.complexity = answer["frame"]["complexity"]
        self.where = np.array(answer["rows"]["where"])

    def rows(self, node):
        levels_below = np.maximum(np.log2(self.where).astype(int) - node.bit_length() + 1, 0)
        return self.where >> levels_below == node

    def find(self, node, role):
        found = self.splits[(self.splits["node"] == node) & (self.splits["role"] == role)]
        return list(found[["var", "ncat", "index", "sides"]].itertuples(index=False, name=None))


class _ExactProblem:
    def __init__(self, problem):
        self.X = predictors(problem)[0]
        self.y, self.w = (np.array([_rational(v) for v in problem[name]]) for name in "yw")
        self.style = problem["control"]["surrogatestyle"]
        self.alpha = _rational(problem["control"]["cp"]) * self.deviance(np.ones(len(self.y), bool))

    def deviance(self, rows):
        y, w = self.y[rows], self.w[rows]
        return (y * y * w).sum() - (y * w).sum() ** 2 / w.sum()

    def sides(self, split, rows):
        """The rows that a split sends left, and right."""
        name, ncat, cut, codes = split
        if codes:
            sent = np.array([*codes, "2"])[self.X[name].cat.codes]
            return rows & (sent == "1"), rows & (sent == "3")
        low, high = rows & (self.X[name] < cut).to_numpy(), rows & (self.X[name] >= cut).to_numpy()
        return (low, high) if ncat < 0 else (high, low)

    def gain(self, split, rows):
        left, right = self.sides(split, rows)
        return self.deviance(left | right) - self.deviance(left) - self.deviance(right)

    def agreement(self, surrogate, primary, rows):
        """A surrogate's agreement; that of the majority rule if there is none."""
        left, right = self.sides(primary, rows)
        if surrogate is None:
            return max(self.w[left].sum(), self.w[right].sum()) / self.w[left | right].sum()
        goes_left, goes_right = self.sides(surrogate, left | right)
        counted = (goes_left | goes_right) if self.style else (left | right)
        return self.w[left & goes_left | right & goes_right].sum() / self.w[counted].sum()


def _rational(value):
    """The simple fraction that a double stands for, such as 3/7, or else its exact value."""
    simple = Fraction(value).limit_denominator(1000)
    return simple if float(simple) == value else Fraction(value)


def _compare_node(exact, trees, node):
    """Walk down from a node that holds the same rows in both trees."""
    rows, primaries = trees[0].rows(node), [tree.find(node, "primary") for tree in trees]
    if not any(primaries):
        return []
    if not all(primaries):
        complexity = _complexities(exact, trees[0 if primaries[0] else 1], node)[0][node]
        return ["a complexity equal to cp" if complexity == exact.alpha else UNEXPLAINED]
    (first,), (second,) = primaries
    if first != second:
        tied = exact.gain(first, rows) == exact.gain(second, rows)
        return ["two splits of equal gain" if tied else UNEXPLAINED]
    children = 2 * node, 2 * node + 1
    if all((trees[0].rows(child) == trees[1].rows(child)).all() for child in children):
        return [reason for child in children for reason in _compare_node(exact, trees, child)]

    surrogates = [[*tree.find(node, "surrogate"), None] for tree in trees]
    for pair in zip(*surrogates, strict=False):
        if pair[0] != pair[1]:
            tied = len({exact.agreement(surrogate, first, rows) for surrogate in pair}) == 1
            return ["two surrogates of equal agreement" if tied else UNEXPLAINED]
    tied = exact.agreement(None, first, rows) == Fraction(1, 2)
    return ["two sides of equal weight" if tied else UNEXPLAINED]


def _compare_complexities(exact, trees):
    """Explain different cp tables for the same splits."""
    complexities, _, _, met_tie = _complexities(exact, trees[0], 1)
    if not np.allclose(trees[0].complexity, trees[1].complexity, TOLERANCE, TOLERANCE):
        return "a node and its child of equal complexity" if met_tie else UNEXPLAINED
    for node in sorted(complexities)[1:]:
        complexities[node] = min(complexities[node], complexities[node // 2])
    # Each table must be the exact one, with some rows cut in two by rounding.
    scale = exact.deviance(trees[0].rows(1))
    expected = np.array([float(c / scale) for c in {exact.alpha, *complexities.values()}])
    for tree in trees:
        close = np.isclose(np.array(tree.cptable["CP"])[:, None], expected, 0, 1e-14)
        if not (close.any(axis=0).all() and close.any(axis=1).all()):
            return UNEXPLAINED
    return "two nodes of equal complexity"


def _complexities(exact, tree, node):
    """Those of a subtree's inner nodes, its risk and splits, and whether a tie decided any."""
    deviance = exact.deviance(tree.rows(node))
    if not tree.find(node, "primary"):
        return {}, deviance, 0, False
    children = 2 * node, 2 * node + 1
    found, risks, counts, met_tie = {}, {}, {}, False
    for child in children:
        below, risks[child], counts[child], tie = _complexities(exact, tree, child)
        found, met_tie = found | below, met_tie or tie

    def complexity():
        return (deviance - sum(risks.values())) / (sum(counts.values()) + 1)

    for child in sorted(found.keys() & children, key=found.get):
        met_tie |= complexity() == found[child]
        if complexity() > found[child]:
            risks[child], counts[child] = exact.deviance(tree.rows(child)), 0
    return found | {node: complexity()}, sum(risks.values()), sum(counts.values()) + 1, met_tie
