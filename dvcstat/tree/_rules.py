"""The rule of a node: the conditions on its path, merged, in the syntax of ``DataFrame.query``."""

import keyword
import math
from collections.abc import Sequence
from dataclasses import dataclass

from dvcstat._input import Schema
from dvcstat.tree._records import UNROUTED
from dvcstat.tree._structure import TreeStructure
from dvcstat.tree._tables import sides_of_levels

_DIGITS = 7

# A node's position, a side of it, and which of its splits is asked: 0 the primary, then surrogates.
Step = tuple[int, int, int]
# Alternatives, each a list of conditions that must all hold. [] is never and [[]] is always.
Rule = list[list[str]]


@dataclass
class RuleWriter:
    """Writes the rules of one tree.

    With ``surrogates``, a rule also says where a row goes that a split cannot send, wherever a
    training row was in that position. It then selects exactly the rows that prediction sends there.
    """

    tree: TreeStructure
    schema: Schema
    surrogates: bool

    def __post_init__(self) -> None:
        self.last_resorts = self.tree.last_resorts

    def write(self, path: Sequence[tuple[int, int]]) -> str:
        """The rule for taking each (position, side) of a path."""
        return " and ".join(self._all_of([(at, side, 0) for at, side in path]) or ["True"])

    def _all_of(self, steps: list[Step]) -> list[str]:
        """One condition per variable, in order of first appearance."""
        by_column: dict[int, list[Step]] = {}
        for step in steps:
            by_column.setdefault(self.tree.splits["column"][self._split(step)], []).append(step)
        conditions = []
        for column, group in by_column.items():
            describe = self._on_levels if column in self.schema.levels else self._on_numbers
            rule = describe(column, group)
            either = " or ".join(" and ".join(alternative) for alternative in rule) or "False"
            conditions += rule[0] if len(rule) == 1 else [f"({either})"]
        return conditions

    def _on_numbers(self, column: int, steps: list[Step]) -> Rule:
        name, cuts = self._name(column), self.tree.splits["cut"]
        upper: list[int] = []
        lower: list[int] = []
        for step in steps:
            index = self._split(step)
            (upper if self.tree.splits["low_side"][index] == step[1] else lower).append(index)
        text = name
        if upper:
            number, goes_low = self._cut(min(upper, key=cuts.__getitem__))
            text = f"{name} {'<=' if goes_low else '<'} {number}"
        if lower:
            number, goes_low = self._cut(max(lower, key=cuts.__getitem__))
            if upper:
                text = f"{number} {'<' if goes_low else '<='} {text}"
            else:
                text = f"{name} {'>' if goes_low else '>='} {number}"
        return [[text], *([f"{name}.isna()", *rest] for rest in self._otherwise(steps))]

    def _on_levels(self, column: int, steps: list[Step]) -> Rule:
        name = self._name(column)
        sides = {step: sides_of_levels(self.tree, self.schema, self._split(step)) for step in steps}
        by_open_steps: dict[tuple[Step, ...], list[str]] = {(): []}
        for code, level in enumerate(self.schema.levels[column]):
            if all(sides[step][code] in (step[1], UNROUTED) for step in steps):
                still_open = tuple(step for step in steps if sides[step][code] == UNROUTED)
                by_open_steps.setdefault(still_open, []).append(level)
        rule = [
            [f"{name} == {levels[0]!r}" if len(levels) == 1 else f"{name} in {levels!r}", *rest]
            for still_open, levels in by_open_steps.items()
            if levels
            for rest in self._otherwise(list(still_open))
        ]
        return [*rule, *([f"{name}.isna()", *rest] for rest in self._otherwise(steps))]

    def _otherwise(self, steps: list[Step]) -> Rule:
        """What else must hold for a row that none of these steps' splits can send."""
        following = []
        for step in steps:
            at, side, attempt = step
            if not (self.surrogates and self.tree.encounters["unrouted"][self._split(step)]):
                return []
            if self.tree.usesurrogate and attempt < self.tree.nodes["n_surrogates"][at]:
                following.append((at, side, attempt + 1))
            elif self.last_resorts[at] != side:
                return []
        conditions = self._all_of(following)
        return [] if "(False)" in conditions else [conditions]

    def _split(self, step: Step) -> int:
        at, _, attempt = step
        node = self.tree.nodes[at]
        return int(node["first_split"] + (node["n_competitors"] + attempt if attempt else 0))

    def _name(self, column: int) -> str:
        name = self.schema.names[column]
        return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"

    def _cut(self, index: int) -> tuple[str, bool]:
        """A short form of a cut that divides the training rows alike, and whether it goes low.

        The midpoint of 0.2 and 0.4 is 0.30000000000000004, so the value 0.3 is on its low side.
        """
        cut, met = self.tree.splits["cut"][index], self.tree.encounters[index]
        for digits in range(_DIGITS, 18):
            text = f"{cut:.{digits}g}"
            if met["below"] <= float(text) <= met["above"]:
                break
        shown = float(text)
        same = shown == met["below"] or math.isclose(shown, cut, rel_tol=1e-14)
        return text, shown < cut and same
