"""Write rpart_reference.json.gz: seeded problems with rpart's answers. Needs R and rpy2.

    python -m data.make_rpart_reference

Run it on x86-64. Builds of rpart that fuse multiplication and addition settle ties differently.
"""

import gzip
import json
import platform
from pathlib import Path

from rpy2 import robjects

from benchmarks.tree_problems import draw_problem, rpart_answers

PROBLEMS_PER_KIND = 30

if __name__ == "__main__":
    problems = [
        draw_problem(seed, factors, max_rows=150, max_columns=8)
        for factors in (False, True)
        for seed in range(PROBLEMS_PER_KIND)
    ]
    reference = {
        "rpart": robjects.r('as.character(packageVersion("rpart"))')[0],
        "machine": platform.machine(),
        "cases": [{"problem": problem, "answers": rpart_answers(problem)} for problem in problems],
    }
    text = json.dumps(reference, separators=(",", ":"))
    path = Path(__file__).with_name("rpart_reference.json.gz")
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
