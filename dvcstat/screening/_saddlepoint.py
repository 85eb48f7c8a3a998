"""Tail probabilities of the rank statistic from the cumulants of its scores.

References
----------
Skovgaard (1987), Saddlepoint expansions for conditional distributions.
"""

import math

import numpy as np

from dvcstat.screening._design import Design
from dvcstat.screening._relabelling import log_relabellings
from dvcstat.screening._sorting import SortedColumns
from dvcstat.screening._statistics import Pattern, kernel, read_pattern, total

# A rank sum is smooth if its steps are at most this many standard deviations.
_SMOOTH_STEP = 0.05
# A stratum is small if one of its classes has no more units than this.
_SMALL_CLASS = 8


@kernel
def two_class_tails(
    ordered: SortedColumns,
    design: Design,
    spans: np.ndarray,
    observed: np.ndarray,
    p_values: np.ndarray,
    is_smooth: np.ndarray,
) -> None:
    """Two-sided p-values by the double saddlepoint. The spans are as in ``_exact``.

    The continuity correction takes the widest gap between scores, so it is right for a lattice
    and errs upwards otherwise.
    """
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        score, size, stratum = _cells(pattern)
        step = 0.0
        for tie in range(1, len(pattern.sizes)):
            step = max(step, pattern.tie_score[tie] - pattern.tie_score[tie - 1])
        step *= design.largest
        one, other = pattern.totals[0], pattern.totals[1]
        unit = np.sqrt(one * other / (one + other))
        variance = 0.0
        for cell in range(len(score)):
            counts = pattern.counts[stratum[cell]]
            share = counts[0] / (counts[0] + counts[1])
            variance += size[cell] * share * (1 - share) * score[cell] * score[cell]
        smooth = step * step <= _SMOOTH_STEP**2 * variance and min(one, other) >= 5
        least = math.exp(-log_relabellings(pattern.counts))
        for i in range(spans[j, 0], spans[j, 1]):
            distance, p_value = observed[i] * unit - step / 2, 0.0
            if distance > 1e-3 * np.sqrt(variance) > 0:
                for sign in (1.0, -1.0):
                    p_value += _tail(score, size, stratum, pattern.counts, sign * distance, step)
            else:
                p_value = 1.0
            # The observed relabelling always counts, and so may its mirror image.
            p_values[i] = min(max(p_value, 2 * least), 1.0)
            is_smooth[i] = smooth and (p_value < 1 or observed[i] < 0.1)


@kernel
def _cells(pattern: Pattern) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores centred within strata, with their multiplicities and strata.

    Strata with one class are left out, as no relabelling changes them.
    """
    counts, n_members = pattern.counts, len(pattern.score)
    n_most = n_members + len(counts)
    score, size, stratum = np.empty(n_most), np.empty(n_most), np.empty(n_most, np.int64)
    mean, unlisted = np.zeros(len(counts)), np.zeros(len(counts))
    for s in range(len(counts)):
        unlisted[s] = total(counts[s])
    for i in range(n_members):
        mean[pattern.stratum[i]] += pattern.score[i] / unlisted[pattern.stratum[i]]
    n_cells = 0
    for i in range(n_most):
        s = pattern.stratum[i] if i < n_members else i - n_members
        value = (pattern.score[i] if i < n_members else 0.0) - mean[s]
        weight = 1.0 if i < n_members else unlisted[s]
        unlisted[s] -= weight
        if weight == 0 or (counts.shape[1] == 2 and counts[s, 0] * counts[s, 1] == 0):
            continue
        if n_cells and score[n_cells - 1] == value and stratum[n_cells - 1] == s:
            size[n_cells - 1] += weight
        else:
            score[n_cells], size[n_cells], stratum[n_cells] = value, weight, s
            n_cells += 1
    return score[:n_cells], size[:n_cells], stratum[:n_cells]


@kernel
def _tail(
    score: np.ndarray,
    size: np.ndarray,
    stratum: np.ndarray,
    counts: np.ndarray,
    target: float,
    step: float,
) -> float:
    """The probability that the first class's score sum lies beyond ``target``, away from 0.

    Tilting makes this a logistic regression of the class on the score, with an intercept for each
    stratum, which Newton's method solves. Its deviance and information give Barndorff-Nielsen's r*.
    Many small strata would defeat that, so their intercepts are conditioned out exactly.
    """
    n_strata = len(counts)
    intercept, move = np.zeros(n_strata), np.zeros(n_strata)
    moments, is_large = np.zeros((n_strata, 3)), np.zeros(n_strata, np.bool_)
    null_loss = log_null_information = 0.0
    has_small = False
    for s in range(n_strata):
        one, other = counts[s, 0], counts[s, 1]
        is_large[s] = min(one, other) > (_SMALL_CLASS if n_strata > 1 else 0)
        if is_large[s]:
            intercept[s] = np.log(one / other)
            null_loss += (one + other) * np.log((one + other) / other) - one * intercept[s]
            log_null_information += np.log(one * other / (one + other))
        elif one and other:
            null_loss += log_relabellings(counts[s : s + 1])
            has_small = True
    slope = slope_move = 0.0
    best = np.inf
    for _ in range(200):
        loss = gradient = information = 0.0
        if has_small:
            loss, gradient, information = _cumulants(score, size, stratum, counts, slope)
        loss, gradient = loss - slope * target, gradient - target
        for s in range(n_strata):
            loss -= intercept[s] * counts[s, 0]
            moments[s, 0], moments[s, 1], moments[s, 2] = -counts[s, 0], 0.0, 0.0
        for cell in range(len(score)):
            s, x = stratum[cell], score[cell]
            if not is_large[s]:
                continue
            logit = intercept[s] + slope * x
            odds = math.exp(-abs(logit))
            likelier = 1 / (1 + odds)
            mean = size[cell] * (likelier if logit > 0 else odds * likelier)
            variance = size[cell] * odds * likelier * likelier
            loss += size[cell] * (max(logit, 0.0) - math.log(likelier))
            gradient += mean * x
            information += variance * x * x
            moments[s, 0] += mean
            moments[s, 1] += variance
            moments[s, 2] += variance * x
        if loss < -1e-6:
            # The loss is an entropy for any sum that can occur.
            return 0.0
        if loss > best + 1e-9:
            slope_move /= 2
            slope -= slope_move
            for s in range(n_strata):
                move[s] /= 2
                intercept[s] -= move[s]
            continue
        best = loss
        decrement = log_information = 0.0
        for s in range(n_strata):
            if is_large[s]:
                moments[s, 1] = max(moments[s, 1], 1e-12)
                gradient -= moments[s, 0] * moments[s, 2] / moments[s, 1]
                information -= moments[s, 2] * moments[s, 2] / moments[s, 1]
                decrement += moments[s, 0] * moments[s, 0] / moments[s, 1]
                log_information += np.log(moments[s, 1])
        information = max(information, 1e-12)
        slope_move = -gradient / information
        if decrement - gradient * slope_move < 1e-11 and slope != 0:
            root = np.sqrt(2 * max(null_loss - loss, 1e-300))
            wald = 2 * math.sinh(min(abs(slope) * step / 2, 300.0)) / step * np.sqrt(information)
            shift = np.log(wald / root) + (log_information - log_null_information) / 2
            return 0.5 * math.erfc((root + shift / root) / np.sqrt(2.0))
        slope += slope_move
        for s in range(n_strata):
            if is_large[s]:
                move[s] = -(moments[s, 0] + moments[s, 2] * slope_move) / moments[s, 1]
                intercept[s] += move[s]
    return 1.0


@kernel
def _cumulants(
    score: np.ndarray, size: np.ndarray, stratum: np.ndarray, counts: np.ndarray, slope: float
) -> tuple[float, float, float]:
    """Over the small strata: the log of the summed exp(slope * score sum), and two derivatives."""
    # The scores of a stratum add up to 0, so the smaller class can stand for the first.
    sign, top = np.empty(len(counts)), np.zeros(len(counts))
    sums = np.zeros((len(counts), _SMALL_CLASS + 1, 3))
    for s in range(len(counts)):
        sign[s], sums[s, 0, 0] = 1.0 if counts[s, 0] <= counts[s, 1] else -1.0, 1.0
    for cell in range(len(score)):
        top[stratum[cell]] = max(top[stratum[cell]], slope * sign[stratum[cell]] * score[cell])
    for cell in range(len(score)):
        s = stratum[cell]
        x, chosen = sign[s] * score[cell], min(counts[s, 0], counts[s, 1])
        weight = math.exp(slope * x - top[s])
        for _ in range(int(size[cell]) if chosen <= _SMALL_CLASS else 0):
            for a in range(chosen, 0, -1):
                mass, first, second = sums[s, a - 1, 0], sums[s, a - 1, 1], sums[s, a - 1, 2]
                sums[s, a, 0] += weight * mass
                sums[s, a, 1] += weight * (first + x * mass)
                sums[s, a, 2] += weight * (second + x * (2 * first + x * mass))
    value = mean = variance = 0.0
    for s in range(len(counts)):
        chosen = min(counts[s, 0], counts[s, 1])
        if chosen <= _SMALL_CLASS:
            mass, first, second = sums[s, chosen, 0], sums[s, chosen, 1], sums[s, chosen, 2]
            value += np.log(mass) + chosen * top[s] if mass > 1e-290 else np.inf
            mean += first / mass
            variance += second / mass - (first / mass) * (first / mass)
    return value, mean, variance


@kernel
def deviance_bounds(
    ordered: SortedColumns,
    design: Design,
    spans: np.ndarray,
    observed: np.ndarray,
    deviances: np.ndarray,
    degrees: np.ndarray,
) -> None:
    """The least deviance of any table that reaches each H, with one stratum and any classes.

    A class whose mean score is u has the deviance 2 N I(u), where I is the scores' rate function,
    and adds N u^2 to H. So the deviance is at least H times the least 2 I(u) / u^2 over the means
    that the smallest class can reach. That ratio is 1 without ties, and small for sparse columns,
    where referring H itself to the chi-squared gives p-values that are far too small.
    """
    for j in range(len(spans)):
        pattern = read_pattern(ordered, design, j, np.bool_(True))
        score, size, _ = _cells(pattern)
        fewest, n_classes, n_units = np.inf, 0, total(pattern.counts[0])
        for count in pattern.totals:
            if count:
                fewest, n_classes = min(fewest, count), n_classes + 1
        first, last = spans[j, 0], spans[j, 1]
        for i in range(first, last):
            deviances[i], degrees[i] = observed[i] * observed[i], max(n_classes - 1, 1)
        for sign in (1.0, -1.0):
            edge = 0.0
            for value in score:
                edge = max(edge, sign * value)
            tilt, mean = 0.25 / max(edge, 1.0), 0.0
            while mean < min(observed[last - 1] / np.sqrt(fewest), 0.999 * edge) and tilt < 50:
                reached, mass, moment = mean, 0.0, 0.0
                for cell in range(len(score)):
                    weight = size[cell] * math.exp(tilt * (sign * score[cell] - edge))
                    mass, moment = mass + weight, moment + weight * sign * score[cell]
                mean = moment / mass
                ratio = 2 * (tilt * (mean - edge) - np.log(mass / n_units)) / (mean * mean)
                for i in range(first, last):
                    if reached < observed[i] / np.sqrt(fewest):
                        deviances[i] = min(deviances[i], ratio * observed[i] * observed[i])
                tilt *= 1.3
