"""How often RegressionTree gives rpart's answers, and why it sometimes does not.

python -m benchmarks.tree_agreement [NUMERIC_PROBLEMS [FACTOR_PROBLEMS]]
"""

import argparse
from collections import Counter

import pandas as pd

from benchmarks._timing import markdown
from benchmarks.tree_comparison import ASPECTS, differences
from benchmarks.tree_problems import draw_problem, is_plain, our_answers, rpart_answers
from benchmarks.tree_ties import explain


def report(cases):
    """Print the agreement over pairs of a problem and rpart's answers."""
    rows, reasons = [], Counter()
    for problem, theirs in cases:
        ours = our_answers(problem)
        differing = differences(ours, theirs)
        both = not {"tree", "cp table"} & set(differing)
        if not both:
            reasons.update(set(explain(problem, ours[0], theirs[0])))
        row = {"tree and cp table": both} | {name: name not in differing for name in ASPECTS}
        if problem["control"]["usesurrogate"] < 2:
            row["xerror"] = None  # differs by design when a held-out row cannot descend
        factors = any("levels" in column for column in problem["columns"].values())
        kind = "with factors" if factors else "numbers"
        rows.append({"problems": kind + ("" if is_plain(problem) else ", ties or gaps")} | row)

    results = pd.DataFrame(rows).set_index("problems").astype(float)
    groups = pd.concat([results.sort_index(), results.rename(lambda _: "all")]).groupby(
        "problems", sort=False
    )
    table = groups.mean().map("{:.1%}".format)
    table.insert(0, "count", groups.size())
    print(markdown(table.reset_index()), end="\n\n")
    print(markdown(pd.DataFrame(reasons.most_common(), columns=["tie", "problems"])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numeric", type=int, nargs="?", default=1000)
    parser.add_argument("factors", type=int, nargs="?", default=400)
    counts = parser.parse_args()
    problems = [draw_problem(seed) for seed in range(counts.numeric)]
    problems += [draw_problem(seed, factors=True) for seed in range(counts.factors)]
    report((problem, rpart_answers(problem)) for problem in problems)
