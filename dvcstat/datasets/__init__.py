"""Simulations with known relevant variables, and loaders of public data."""

from dvcstat.datasets._challenge import load_challenge
from dvcstat.datasets._loaders import load_pollen, load_wisconsin
from dvcstat.datasets._simulations import Data, make_correlated_mixture, make_mixture
from dvcstat.datasets._study import Study, read_npz

__all__ = [
    "Data",
    "Study",
    "load_challenge",
    "load_pollen",
    "load_wisconsin",
    "make_correlated_mixture",
    "make_mixture",
    "read_npz",
]
