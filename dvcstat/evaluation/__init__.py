"""How far a result can be trusted: performance, selection scores, stability and comparison."""

from dvcstat.evaluation._compare import compare
from dvcstat.evaluation._selection import SelectionScores, selection_scores
from dvcstat.evaluation._stability import stability

__all__ = ["SelectionScores", "compare", "selection_scores", "stability"]
