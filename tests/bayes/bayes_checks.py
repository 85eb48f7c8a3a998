"""Monte Carlo comparisons and planted bugs, for the samplers' tests."""

import inspect
import os
import textwrap

import numpy as np

#: Set DVCSTAT_MCMC_SCALE=10 for the full-length tests.
SCALE = int(os.environ.get("DVCSTAT_MCMC_SCALE", "1"))


def z_scores(draws, expected):
    """Compare the means of a chain's draws (sweeps, summaries), with batch-means errors."""
    means = np.array([batch.mean(axis=0) for batch in np.array_split(np.asarray(draws), 25)])
    return independent_z_scores(means, expected)


def independent_z_scores(values, expected):
    values = np.asarray(values, dtype=float)
    error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return np.abs(values.mean(axis=0) - expected) / np.maximum(error, 1e-12)


def with_bug(function, old, new):
    """Return a copy of a function with one piece of its source replaced.

    A numba kernel's copy is plain Python, which calls the compiled kernels below it.
    """
    function = getattr(function, "py_func", function)
    source = textwrap.dedent(inspect.getsource(function))
    assert old in source
    namespace = {}
    exec(source[source.index("def ") :].replace(old, new), function.__globals__, namespace)
    return namespace[function.__name__]


def plant(monkeypatch, owner, name, old, new):
    monkeypatch.setattr(owner, name, with_bug(getattr(owner, name), old, new))
