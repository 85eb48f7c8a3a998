"""Neal and Zhang's Bayesian models: networks with ARD, diffusion trees, and recipes of both."""

from dvcstat.bayes._diffusion import DiffusionTreeClassifier
from dvcstat.bayes._mlp import BayesianMLPClassifier
from dvcstat.bayes._recipes import NealZhangClassifier

__all__ = ["BayesianMLPClassifier", "DiffusionTreeClassifier", "NealZhangClassifier"]
