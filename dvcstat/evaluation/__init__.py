"""How far a result can be trusted: performance, selection scores, stability and comparison."""

from dvcstat.evaluation._selection import SelectionScores, selection_scores

__all__ = ["SelectionScores", "selection_scores"]
