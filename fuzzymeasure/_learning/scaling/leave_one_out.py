"""What the additive model would be without each individual, by one Newton step.

The method is that of Rad and Maleki (2020, "A scalable estimate of the out-of-sample prediction
error via approximate leave-one-out cross-validation", JRSS B 82). It decides the directions, and
keeps a row's own target out of its utilities.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fuzzymeasure._learning.scaling.additive import AdditiveFit, nearest_with_signs
from fuzzymeasure._learning.scaling.bases import Basis
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._types import BoolArray, FloatArray

_SIGNIFICANT = 1.5
"""A column becomes free if that gains this many standard errors of leave-one-out loss."""
_LEAST_DEVIANCE = 4.0
"""A direction that costs less deviance than this on the training rows is kept without a test."""
_LEAST_LEAKAGE = 0.1
"""An effect that owes a smaller share of its fit to the rows' own targets is taken as it is."""
_MOST_LEVERAGE = 1 - 1e-6
"""A row that alone decides a coefficient comes near 1, which rounding must not pass."""


@np.errstate(over="ignore", invalid="ignore")  # a Poisson loss can overflow
def best_sign(fit: AdditiveFit, place: int) -> int:
    """Return +1, -1 or 0 (free) for a column that the fit has left free.

    The other columns adapt when it is given a direction.
    """
    signs = np.zeros(fit.design.size)
    signs[fit.design.parts[place]][: fit.bases[place].rises] = 1
    up, down = (nearest_with_signs(fit.coefficients, fit.covariance, s) for s in (signs, -signs))
    sign = -1 if down[1] < up[1] - ROUNDING * (1 + up[1]) else 1
    nearest, deviance = up if sign > 0 else down
    if deviance <= _LEAST_DEVIANCE:
        return sign
    # The scores vary less once the rises that the direction holds at 0 are known.
    held = np.flatnonzero(signs * (nearest == 0))
    factor = np.linalg.cholesky(fit.covariance[np.ix_(held, held)])
    ask = partial(_gains, nearest, np.linalg.solve(factor, fit.covariance[held]).T)
    mean, *powers = fit.summed(ask, with_covariance=True) / fit.weights.sum()
    spread = max(np.polyval(powers, -mean), 0)
    return 0 if mean > _SIGNIFICANT * np.sqrt(spread / fit.weights.sum()) else sign


@np.errstate(over="ignore", invalid="ignore")
def _gains(nearest: FloatArray, known: FloatArray, fit: AdditiveFit) -> FloatArray:
    """Return the sum of what the rows gain by a free column, and the three terms of its spread."""
    lost = (fit.design.scores(known) ** 2).sum(axis=1)
    variances = fit.score_variances()
    gains = left_out_losses(fit, fit.design.scores(nearest), np.maximum(variances - lost, 0))
    gains -= left_out_losses(fit, fit.scores(), variances)
    each = fit.individual_weights
    return np.array([gains, each, 2 * each * gains, each * gains**2]) @ fit.weights


def left_out_losses(fit: AdditiveFit, scores: FloatArray, variances: FloatArray) -> FloatArray:
    """Return each row's loss under the fit without it, given its score and that one's variance."""
    return fit.loss.value(scores + variances * _steps(fit, scores, variances), fit.targets)


def left_out_changes(
    fit: AdditiveFit, bases: Sequence[Basis], missing: BoolArray
) -> dict[int, FloatArray]:
    """Return how each row's effect, from its mean, changes without the row, where that matters.

    It can in a free column and at a `missing` entry, where no direction ties a node to the others.
    `bases` say where the rows lie among the nodes.
    """
    loose = missing | (np.array(fit.signs) == 0)
    places = [place for place, basis in enumerate(bases) if basis.size and loose[:, place].any()]
    if not places:
        return {}
    design, scores, changes = fit.design, fit.scores(), {}
    slopes, curvatures = fit.derivatives(scores)
    steps = _steps(fit, scores, fit.score_variances())
    for place in places:
        basis, part, weights = bases[place], design.parts[place], fit.weights * loose[:, place]
        heights = basis.heights - fit.weights @ basis.rows @ basis.heights / fit.weights.sum()
        change = steps * design.covariances_with(basis.rows, fit.covariance[:, part] @ heights.T)
        effect = basis.rows @ (heights @ fit.coefficients[part])
        # Both are covariances with the residuals that the other columns leave.
        own = weights @ (change * slopes)
        whole = weights @ (effect * (curvatures * effect - slopes))
        if own > _LEAST_LEAKAGE * whole:
            changes[place] = change
    return changes


def _steps(fit: AdditiveFit, scores: FloatArray, variances: FloatArray) -> FloatArray:
    """Return each row's Newton step from this fit to the one without its individual.

    Whatever is linear in the coefficients moves by that times its covariance with the row's score.
    """
    slopes, curvatures = fit.derivatives(scores)
    precisions = fit.individual_weights / fit.dispersion
    leverages = np.minimum(precisions * curvatures * variances, _MOST_LEVERAGE)
    return precisions * slopes / (1 - leverages)
