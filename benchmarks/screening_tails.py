"""Approximate p-values of the screening tests, against 20 million permutations.

Run as ``python -m benchmarks.screening_tails``. In each case the columns hold the same values in
different orders, so that one long simulation serves them all. Nearly all are associated with
the class, which leaves ``screen`` its least number of draws: the hardest case for its tail bounds.
"""

from unittest import mock

import numpy as np
import pandas as pd

from benchmarks._timing import markdown
from dvcstat import screen
from dvcstat.screening import _p_values

N_COLUMNS = 2000
N_DRAWS = 20_000_000
TESTS = ["rank", "runs"]


def cases(rng):
    """Names, with values of shape (strata, subjects, rows) and the subjects' classes."""

    def classes(*sizes):
        return np.repeat(np.arange(len(sizes)), sizes)

    def counts(rate, *shape):
        return rng.poisson(rate * rng.lognormal(size=shape))

    yield "2 classes, light ties", rng.integers(60, size=(1, 100, 1)), classes(60, 40)
    yield "2 classes, counts", counts(1, 1, 120, 1), classes(105, 15)
    yield "2 classes, 4% non-zero", counts(0.025, 1, 400, 1), classes(360, 40)
    yield "3 classes, no ties", rng.normal(size=(1, 45, 1)), classes(25, 15, 5)
    yield "3 classes, genotypes", rng.binomial(2, 0.2, (1, 60, 1)), classes(30, 20, 10)
    yield "5 classes, counts", counts(0.5, 1, 80, 1), classes(40, 20, 12, 6, 2)
    yield "5 classes, 3% non-zero", counts(0.02, 1, 300, 1), classes(200, 60, 30, 8, 2)
    yield "40 matched pairs, counts", counts(1, 40, 2, 1), classes(1, 1)
    yield "4 batches, counts", counts(0.3, 4, 30, 1), classes(20, 10)
    yield "4 batches of 3 classes, counts", counts(0.3, 4, 20, 1), classes(12, 6, 2)
    subjects = rng.normal(size=(1, 30, 1)) + rng.normal(size=(1, 30, 3))
    yield "30 subjects of 3 rows", subjects, classes(18, 12)


def associated(rng, values, labels):
    """Columns in which the subjects of each stratum are ordered by class, more or less."""
    n_strata, n_subjects, _ = values.shape
    values = np.take_along_axis(values, values.sum(axis=2).argsort(axis=1)[..., None], axis=1)
    effects = rng.normal(size=(N_COLUMNS, 1, labels.max() + 1)) * rng.uniform(
        1, 2, (N_COLUMNS, 1, 1)
    )
    latent = effects[:, :, labels] + rng.normal(size=(N_COLUMNS, n_strata, n_subjects))
    places = latent.argsort(axis=2).argsort(axis=2)
    return values[np.arange(n_strata)[:, None], places].reshape(N_COLUMNS, -1).T


def compare(name, values, labels, rng):
    X = associated(rng, values, labels)
    stratum, subject, _ = np.indices(values.shape).reshape(3, -1)
    options = {"strata": stratum, "groups": stratum * len(labels) + subject, "tests": TESTS}
    with mock.patch.object(_p_values._Nulls, "solve_exactly"):
        approximate = screen(X, labels[subject], **options)
        with (
            mock.patch.object(_p_values._Nulls, "approximate"),
            mock.patch.object(_p_values, "_FIRST_DRAWS", N_DRAWS),
        ):
            drawn = screen(X, labels[subject], random_state=1, **options)
    for test in TESTS:
        truth, method = drawn[f"p_{test}"], approximate[f"method_{test}"]
        used = (method != "permutation") & truth.between(20 / N_DRAWS, 0.01)
        if used.any():
            ratio = (approximate[f"p_{test}"] / truth)[used]
            row = {"case": name, "test": test, "method": method[used].mode()[0]}
            yield row | {"columns": used.sum(), "least": ratio.min(), "median": ratio.median()}


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    rows = [row for case in cases(generator) for row in compare(*case, generator)]
    print("Reported p-value over the true one, where that is from 1e-6 to 0.01\n")
    print(markdown(pd.DataFrame(rows)))
