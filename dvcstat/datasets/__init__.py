"""Simulations with known relevant variables, and loaders of public data."""

from dvcstat.datasets._loaders import load_wisconsin
from dvcstat.datasets._simulations import Data, make_correlated_mixture, make_mixture

__all__ = ["Data", "load_wisconsin", "make_correlated_mixture", "make_mixture"]
