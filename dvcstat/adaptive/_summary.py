"""The reports of the adaptive classifiers."""

import textwrap
from typing import TYPE_CHECKING

from dvcstat._report import Report

if TYPE_CHECKING:
    from dvcstat.adaptive._avs import AVSClassifier
    from dvcstat.adaptive._base import AdaptiveClassifier
    from dvcstat.adaptive._sequential import SequentialClassifier

_N_CLASSES_SHOWN = 3


def summarise_avs(avs: "AVSClassifier") -> Report:
    table = avs.subgroups_
    mixes = table.iloc[:, -len(avs.classes_) :].set_axis(avs.classes_, axis=1)
    shown = table.iloc[:, : -len(avs.classes_)].drop(columns="rule")
    lines = [
        f"Adaptive variable selection: {_count(len(table), 'subgroup')} on a chain of "
        f"{_count(avs.estimator_.length_, 'block')}",
        *_trade(avs),
        "",
        shown.to_string(index=False, float_format="{:.3f}".format),
        "",
    ]
    rules = avs.tree_.rules(surrogates=False)
    for node, rule, (_, mix) in zip(rules["node"], rules["rule"], mixes.iterrows(), strict=True):
        commonest = mix[mix > 0].nlargest(_N_CLASSES_SHOWN)
        classes = ", ".join(f"{label} ({share:.0%})" for label, share in commonest.items())
        if n_others := (mix > 0).sum() - len(commonest):
            classes += f" and {n_others} more"
        lines += [f"Node {node}: {'all cases' if node == 1 else rule}", f"  classes: {classes}"]
    note = (
        "The subgroups' accuracies are descriptive, since their own rows chose them, and a "
        "subgroup may simply be a class."
    )
    return _finish(avs, lines, [note] if len(table) > 1 else [])


def summarise_sequential(rule: "SequentialClassifier") -> Report:
    lines = [
        f"Sequential rule on a chain of {_count(rule.estimator_.length_, 'block')}: stop when the "
        f"top probability passes {rule.threshold_:g}",
        *_trade(rule),
    ]
    stops = rule.stops_.drop(columns="cost" if rule.estimator_.costs_ is None else [])
    if len(stops):
        lines += ["", stops.to_string(index=False, float_format="{:.3f}".format)]
    return _finish(rule, lines, [])


def _trade(model: "AdaptiveClassifier") -> list[str]:
    row = model.savings_.iloc[0]
    priced = (
        "" if model.estimator_.costs_ is None else f", costing {row.cost:.4g} of {row.cost_dvc:.4g}"
    )
    return [
        f"A case needs {row.n_variables:.1f} of {row.n_variables_dvc:.0f} variables on "
        f"average{priced}: a saving of {row.saving:.0%}",
        f"Held-out accuracy: {row.accuracy:.3f}, against {row.accuracy_dvc:.3f} for the full chain",
        f"Loss: {row.loss:.3f} (upper 95% bound {row.loss_upper:.3f})",
    ]


def _finish(model: "AdaptiveClassifier", lines: list[str], notes: list[str]) -> Report:
    if model.estimator_.settings_.paper:
        notes = [
            *notes,
            "The accuracies and the loss are selection-biased: with method='paper', blocks, order "
            "and length were chosen on all rows.",
        ]
    return Report("\n\n".join(["\n".join(lines), *(textwrap.fill(note, 88) for note in notes)]))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
