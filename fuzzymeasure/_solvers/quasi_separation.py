"""Quasi-complete separation: some measure separates a part of the rows, and ties all the others.

The loss of that part then falls for ever as the measure is added, so the objective converges and
the scale does not. The search is limited by its work and not by a clock, so that the same problem
gives the same warning on any machine.
"""

import contextlib
import math
from dataclasses import replace
from itertools import islice

import numpy as np

from fuzzymeasure._check.offsets import offset_range, point_at
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._errors import SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.blocks import Blocks, Extra
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Part, Summand, of_kind
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.choice import automatic_methods
from fuzzymeasure._solvers.linear import LinearProgram
from fuzzymeasure._types import FloatArray

_MOST_COEFFICIENTS, _MOST_PROGRAMS = 2_100, 200
"""The size and the number of the linear programs that a warning is worth."""
_TIED, _APART = 1e-7, 1e-4
"""As shares of the rows' range: scores this near the threshold are on it, and this far off it."""
_FAR = 100.0
"""A direction is confirmed by a step of this length along it."""
_FEW_STEPS = 10
"""So many steps of least squares usually show that the other rows cannot be tied."""


def separated_share(checked: Checked) -> float:
    """Return the share of a risk's weight that can be separated, or 0 if none is found."""
    model, point = checked.model, checked.point
    fits: list[Summand[LocalFit]] = of_kind(model.summands, LocalFit)
    if not (model.free_scale and math.isnan(checked.gap)):
        return 0.0
    if model.blocks.places or model.space.size > _MOST_COEFFICIENTS:
        return 0.0
    # Had a separated row a larger slope than this, a larger scale would gain more than the gap.
    least_slope = 10 * (checked.objective - checked.bounds.nearby) + 1e-4 * checked.wanted_gap
    gain, others = model.blocks.join(), list[Summand[Part]]()
    for weight, fit, name in fits:
        slopes = weight * fit.weights * np.abs(fit.losses.slopes(fit.scores(point.vector)))
        candidates = (slopes <= least_slope) & (fit.losses.open_sides != 0)
        gain += fit.margins_transposed(fit.losses.open_sides * candidates)
        if not candidates.all():
            others.append(Summand(1.0, fit.squared_margins(~candidates), name))
    with contextlib.suppress(SolverError, SizeLimitError, UnboundedError):
        if not gain.any() or not _may_be_tied(model, others, point.normalized):
            return 0.0
        direction = _separating_direction(model, [fit for _, fit, _ in fits], gain)
        far = model.point(point.vector + _FAR * direction)
        no_worse = checked.allows(model.objective(far) - checked.objective)
        if no_worse and model.violation(far) <= checked.tolerance:
            apart = ((abs(_scores(fit, direction)) > _APART, fit.weights) for _, fit, _ in fits)
            return max(float(np.average(rows, weights=weights)) for rows, weights in apart)
    return 0.0


def _may_be_tied(model: Model, squares: list[Summand[Part]], measure: FloatArray) -> bool:
    if model.blocks.extras or not squares:
        return True
    tying = replace(model, summands=tuple(squares), convex={}).pinned()
    run = Run(point_at(tying, measure, 1.0))
    iterates = islice(automatic_methods(tying, run)[0].iterates(tying, run), _FEW_STEPS)
    return not any(iterate.objective - iterate.gap > _TIED for iterate in iterates)


def _separating_direction(model: Model, fits: list[LocalFit], gain: FloatArray) -> FloatArray:
    """Return the measure and thresholds of most gain among those that put no row on a wrong side.

    This is a cutting-plane method, in which each cut is a sum of rows that were on a wrong side.
    """
    blocks, (_, _, low, high) = model.blocks, offset_range(model)
    thresholds = tuple(Extra(place, low, high) for place in range(blocks.offset_count))
    own = Blocks(model.coordinates, extras=thresholds)
    stated = model.pinned().linear
    stated = replace(stated, unknowns=np.zeros((len(stated), len(thresholds))))
    program = LinearProgram(Model(own, (), stated))
    for _ in range(_MOST_PROGRAMS):
        direction = np.pad(program.least(-gain[: own.size]).point.vector, (0, blocks.unknown_count))
        cuts = [cut[: own.size] / np.abs(cut).max() for f in fits for cut in _cuts(f, direction)]
        if not cuts:
            return direction
        program.require(np.array(cuts))
    raise SolverError("The search for a separating measure has not ended.")


def _cuts(fit: LocalFit, direction: FloatArray) -> list[FloatArray]:
    """Return sums of the rows that are too high or too low, and of the worst of each."""
    scores, sides, cuts = _scores(fit, direction), fit.losses.open_sides, []
    for sign in (1.0, -1.0):
        errors = np.where(sides == -sign, 0.0, -sign * scores)
        if errors.max() > _TIED:
            cuts += [
                fit.margins_transposed(np.where(errors >= least, sign, 0.0))
                for least in (_TIED, errors.max())
            ]
    return cuts


def _scores(fit: LocalFit, direction: FloatArray) -> FloatArray:
    return fit.margins(direction) / (fit.span[1] - fit.span[0] or 1.0)
