"""The Deep Variable-Block Chain: blocks, network, batched training, search and classifier."""

from dvcstat.chain._classifier import DVCClassifier

__all__ = ["DVCClassifier"]
