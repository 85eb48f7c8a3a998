"""Compare two answers to a tree problem."""

import numpy as np
import pandas as pd

TOLERANCE = 1e-9
ASPECTS = [
    "tree",
    "cp table",
    "predictions",
    "xerror",
    "competitors",
    "surrogates",
    "importance",
]


def differences(ours, theirs):
    """The aspects in which the fitted tree, or any pruned one, differs."""
    pairs = [(_aspects(a), _aspects(b)) for a, b in zip(ours, theirs, strict=True)]
    return [name for name in ASPECTS if not all(_same(a[name], b[name]) for a, b in pairs)]


def split_table(answer):
    """The splits, each with its node, its role and the sides of a factor's levels."""
    frame, splits = answer["frame"], pd.DataFrame(answer["splits"])
    owners = [
        (node, role)
        for node, var, competitors, surrogates in zip(
            frame["node"], frame["var"], frame["ncompete"], frame["nsurrogate"], strict=True
        )
        if var != "<leaf>"
        for role in ["primary", *["competitor"] * competitors, *["surrogate"] * surrogates]
    ]
    splits[["node", "role"]] = pd.DataFrame(owners, columns=["node", "role"])
    on_factor = (splits["ncat"] > 1).to_numpy()
    codes = answer["csplit"]["codes"]
    width = len(codes) // max(on_factor.sum(), 1)
    splits["sides"] = [
        "".join(map(str, codes[(int(index) - 1) * width :][: int(ncat)])) if ncat > 1 else ""
        for ncat, index in zip(splits["ncat"], splits["index"], strict=True)
    ]
    return splits.assign(index=np.where(on_factor, 0, splits["index"]))


def _aspects(answer):
    frame, cptable, splits = answer["frame"], answer["cptable"], split_table(answer)
    columns = [splits[name].to_numpy() for name in splits]
    by_role = {
        role: [column[(splits["role"] == role).to_numpy()] for column in columns]
        for role in ("primary", "competitor", "surrogate")
    }
    nodes = [frame[name] for name in ("node", "var", "n", "wt", "dev", "yval", "complexity")]
    importance = sorted(zip(*answer["importance"].values(), strict=True))
    return {
        "tree": [*nodes, *by_role["primary"], answer["rows"]["where"]],
        "cp table": [cptable[name] for name in ("CP", "nsplit", "rel_error")],
        "predictions": [answer["rows"]["predict"]],
        "xerror": [cptable["xerror"], cptable["xstd"]],
        "competitors": by_role["competitor"],
        "surrogates": by_role["surrogate"],
        "importance": [[name for name, _ in importance], [value for _, value in importance]],
    }


def _same(ours, theirs):
    for a, b in zip(map(np.asarray, ours), map(np.asarray, theirs), strict=True):
        if a.shape != b.shape:
            return False
        numeric = a.dtype.kind in "if" and b.dtype.kind in "if"
        if not (np.allclose(a, b, TOLERANCE, TOLERANCE, True) if numeric else (a == b).all()):
            return False
    return True
