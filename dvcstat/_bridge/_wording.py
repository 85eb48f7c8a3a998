"""Messages, reports and rules in R's terms. What users named or typed is left as it is."""

import re

_TERMS = {
    "X_unlabelled": "unlabelled",
    "sample_weight": "weights",
    "random_state": "seed",
    "True": "TRUE",
    "False": "FALSE",
    "nan": "NA",
    "NaN": "NA",
    "inf": "Inf",
    "dict": "named list",
    "list of lists": "list of vectors",
    "list of names": "vector of names",
    "category (a factor in R)": "factor",
    "contains NaN: it is missing": "is missing",
    " (counting from 1)": "",
    "1d array": "vector",
    "DVCClassifier": "dvc_fit()",
    "AVSClassifier": "avs_tree()",
    "SequentialClassifier": "sequential_rule()",
    "RegressionTree": "regression_tree()",
    "Screener": "screener()",
    "PowerPCA": "power_pca()",
    "SpanRotation": "span_rotation()",
    "BayesianMLPClassifier": "bayesian_mlp()",
    "DiffusionTreeClassifier": "diffusion_tree()",
    "NealZhangClassifier": "neal_zhang()",
}
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ANY_TERM = "|".join(
    rf"\b{re.escape(term)}" + (r"\b" if term[-1].isalnum() else "") for term in _TERMS
)
_MESSAGE_PARTS = re.compile(
    rf"(?<!\w)(?:{_QUOTED})|{_ANY_TERM}|(?<!/)\bX\b|\bNone\b(?! of)|(?<=[a-z])=(?=[\w'-])"
)
_SETTING = re.compile(r"\b(method|order|class_weight|coverage|recipe|rule)='(\w+)'")
_NODE_LINE = re.compile(r"^(Node \d+: )(.*)$", re.MULTILINE)
_TRUTH_CELL = re.compile(r"(?<=[\d ] )(True|False)(?= +[\d.]+$|$)", re.MULTILINE)

_RULE_TOKEN = re.compile(rf"`(?:[^`]|``)*`|{_QUOTED}|\.isna\(\)|-?\d[\d.]*(?:e[-+]?\d+)?|\w+|\S=?")
_RULE_WORDS = {"and": "&", "or": "|", "True": "TRUE", "False": "FALSE"}
_RULE_WORDS |= {"in": "%in%", "[": "c(", "]": ")"}
_MIRRORED = {"<": ">", "<=": ">="}
_RESERVED = "if|else|for|while|in|break|function|repeat|next|NULL|TRUE|FALSE|Inf|NaN|NA|NA_.+_"
_PLAIN_NAME = re.compile(rf"(?!(?:{_RESERVED})$)[A-Za-z][\w.]*", re.ASCII)


def message_in_r(message: str, table_name: str) -> str:
    terms = _TERMS | {"X": table_name, "None": "NULL", "=": " = "}
    return _MESSAGE_PARTS.sub(lambda match: terms.get(match[0], match[0]), message)


def report_in_r(report: str) -> str:
    """Reports hold users' names without quotes, so only parts of a known form are reworded."""
    report = _NODE_LINE.sub(lambda match: match[1] + rule_in_r(match[2]), report)
    report = _TRUTH_CELL.sub(lambda match: match[0].upper(), report)
    return _SETTING.sub(r'\1 = "\2"', report)


def rule_in_r(rule: str) -> str:
    """An R expression for a rule in the syntax of ``DataFrame.query``.

    >>> rule_in_r("1 <= `HLA-A` < 2.5 and (site in ['arm', 'leg'] or site.isna())")
    "`HLA-A` >= 1 & `HLA-A` < 2.5 & (site %in% c('arm', 'leg') | is.na(site))"
    """
    parts: list[str] = []
    for token in _RULE_TOKEN.findall(rule):
        if token == ".isna()":
            parts[-1] = f"is.na({parts[-1]})"
        elif token in _MIRRORED and len(parts) > 2 and parts[-2] in _MIRRORED:
            low, sign, name = parts[-3:]
            parts[-3:] = [name, _MIRRORED[sign], low, "&", name, token]
        else:
            parts.append(_RULE_WORDS.get(token) or _name_in_r(token))
    return "".join(
        part if before in ("", "(", "c(") or part in (")", ",") else f" {part}"
        for before, part in zip(["", *parts], parts, strict=False)
    )


def _name_in_r(token: str) -> str:
    if not token.startswith("`") and not token.isidentifier():
        return token
    name = token[1:-1].replace("``", "`") if token.startswith("`") else token
    if _PLAIN_NAME.fullmatch(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
