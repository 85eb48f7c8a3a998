"""Accuracy, AUC and the other metrics from 0 to 1, with each case's part in their error."""

import numpy as np

from dvcstat._losses import case_losses, share_below
from dvcstat.evaluation._held_out import Predictions
from dvcstat.evaluation._intervals import Estimate, average, weighted_mean

# A metric's name, and the class that it takes as positive, if any.
Key = tuple[str, int | None]


def metrics(model: Predictions, positive: int | None) -> dict[Key, Estimate]:
    """The overall metrics, then those of the ``positive`` class, or else of each class."""
    codes, weights, predicted, present = model.codes, model.weights, model.predicted, model.present
    right = (predicted == codes).astype(float)
    misses = [weighted_mean(1 - right, weights * (codes == k)) for k in present]
    found: dict[Key, Estimate] = {
        ("accuracy", None): weighted_mean(right, weights),
        ("balanced_error", None): average(misses),
    }
    if np.ptp(model.class_weights) > 0:
        tilted = weights * model.class_weights[codes]
        found["weighted_error", None] = weighted_mean(1 - right, tilted)
    # Test rows of one class leave nothing to tell apart.
    contrasted = present.tolist() if len(present) > 1 else []
    if len(model.class_weights) == 2:
        # Both of two classes have the same AUC.
        contrasted = [k for k in contrasted if k == positive]
    areas = {k: _area(model.scores[:, k], codes == k, weights) for k in contrasted}
    if areas:
        found["auc", None] = average(list(areas.values()))
    found["brier", None] = weighted_mean(case_losses("brier", model.risks, codes, weights), weights)
    for k, area in areas.items():
        if positive in (None, k):
            found["sensitivity", k] = weighted_mean(right, weights * (codes == k))
            found["specificity", k] = weighted_mean(1.0 * (predicted != k), weights * (codes != k))
            if len(model.class_weights) > 2:
                found["class_auc", k] = area
    return found


def _area(scores: np.ndarray, members: np.ndarray, weights: np.ndarray) -> Estimate:
    """The AUC of one class against the rest, with DeLong's placements as its deviations."""
    placements = np.empty(len(scores))
    placements[members] = share_below(scores[members], scores[~members], weights[~members])
    placements[~members] = 1 - share_below(scores[~members], scores[members], weights[members])
    both = average([weighted_mean(placements, weights * side) for side in (members, ~members)])
    return both._replace(deviations=2 * both.deviations)
