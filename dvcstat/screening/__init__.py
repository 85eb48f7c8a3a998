"""Screening tests and dimension reduction after Neal and Zhang (2003)."""

from dvcstat.screening._pca import PowerPCA
from dvcstat.screening._rotation import SpanRotation
from dvcstat.screening._screen import screen
from dvcstat.screening._screener import Screener

__all__ = ["PowerPCA", "Screener", "SpanRotation", "screen"]
