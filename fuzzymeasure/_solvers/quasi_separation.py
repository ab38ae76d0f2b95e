"""Quasi-complete separation: some direction separates a part of the rows, and ties all others.

The loss of that part then falls for ever along that direction, so the objective converges and
the scale does not. The search is limited by its work and not by a clock, so that the same problem
gives the same warning on any machine.
"""

import contextlib
import math
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import sparse

from fuzzymeasure._check.offsets import offset_range, point_at
from fuzzymeasure._check.open_variables import radius
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._errors import SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.blocks import Blocks, Extra
from fuzzymeasure._model.fit import DataFit, LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Explicit, Part, Summand, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.situation_losses import SituationLosses
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.choice import automatic_methods
from fuzzymeasure._solvers.linear import LinearProgram
from fuzzymeasure._types import BoolArray, FloatArray

_MOST_COEFFICIENTS, _MOST_PROGRAMS = 2_100, 200
"""The size and the number of the linear programs that a warning is worth."""
_TIED, _APART = 1e-7, 1e-4
"""As shares of the rows' range: scores this near the threshold are on it, and this far off it."""
_FAR = 100.0
"""A direction is confirmed by a step of this length along it."""
_IDLE = 1e-10
"""A smaller share of the greatest curvature, or of the gain, may be rounding."""
_FEW_STEPS = 10
"""So many steps of least squares usually show that the other rows cannot be tied."""


def separated_share(checked: Checked, *, short_step: bool) -> float:
    """Return the share of a risk's weight that can be separated, or 0 if none is found."""
    model, point = checked.model, checked.point
    fits: list[Summand[LocalFit]] = of_kind(model.summands, LocalFit)
    # Short steps, or a bound on all scales, show that the loss has stopped falling. Differences of
    # a situation's values do not: its other rows drown the slope of one that is far behind.
    is_blurred = any(type(fit.losses) is SituationLosses for _, fit, _ in fits)
    is_open = math.isnan(checked.gap) or (is_blurred and len(fits) == len(model.summands))
    if (short_step and not is_blurred) or not ((model.free_scale and is_open) or model.reach.any()):
        return 0.0
    if model.blocks.size > _MOST_COEFFICIENTS:
        return 0.0
    # Had a separated row a larger slope than this, a larger scale would gain more than the gap.
    least_slope = 10 * (checked.objective - checked.bounds.nearby) + 1e-4 * checked.wanted_gap
    # Of a doubling of a linear coefficient, the gap covers only what lies within its radius.
    least_slope *= np.max(
        abs(point.vector) / radius(model, point), where=model.reach > 0, initial=1
    )
    gain, others = model.blocks.join(), list[Summand[Part]]()
    for weight, fit, name in fits:
        slopes = weight * fit.weights * np.abs(fit.losses.slopes(fit.scores(point.vector)))
        candidates = (slopes <= least_slope) & (fit.losses.open_sides != 0)
        gain += fit.margins_transposed(fit.losses.open_sides * candidates)
        if not candidates.all():
            others.append(Summand(1.0, fit.squared_margins(~candidates), name))
    if not gain.any() or not (gain := gain * (moved := _movable(model, point))).any():
        return 0.0
    with contextlib.suppress(SolverError, SizeLimitError, UnboundedError):
        if not _may_be_tied(model, others, point.normalized, gain, moved):
            return 0.0
        direction = _separating_direction(model, [fit for _, fit, _ in fits], gain, moved)
        far = model.point(point.vector + _FAR * direction)
        no_worse = checked.allows(model.objective(far) - checked.objective)
        if no_worse and model.violation(far) <= checked.tolerance:
            apart = ((abs(_scores(fit, direction)) > _APART, fit.weights) for _, fit, _ in fits)
            return max(float(np.average(rows, weights=weights)) for rows, weights in apart)
    return 0.0


def _may_be_tied(
    model: Model,
    squares: list[Summand[Part]],
    measure: FloatArray,
    gain: FloatArray,
    moved: BoolArray,
) -> bool:
    """Tell whether the costly search is needed, from the squared margins that must be 0."""
    # Among all subsets' values, some direction is nearly always idle.
    if (model.blocks.places or not model.space.has_projection) and not _has_idle_gain(
        squares, gain, moved
    ):
        return False
    if model.blocks.places or model.blocks.extras or not squares:
        return True
    tying = replace(model, summands=tuple(squares), convex={}).pinned()
    run = Run(point_at(tying, measure, 1.0))
    iterates = islice(automatic_methods(tying, run)[0].iterates(tying, run), _FEW_STEPS)
    return not any(iterate.objective - iterate.gap > _TIED for iterate in iterates)


def _has_idle_gain(squares: list[Summand[Part]], gain: FloatArray, moved: BoolArray) -> bool:
    """Tell whether some direction has gain and keeps the ties, whatever it does to a measure."""
    each = (fit.hessian(np.zeros(fit.row_count)) for _, fit, _ in of_kind(squares, LocalFit))
    gram = sum(each, np.zeros((gain.size,) * 2))[np.ix_(moved, moved)]
    sizes, directions = np.linalg.eigh(gram)
    idle = directions[:, sizes <= _IDLE * sizes[-1]]
    return bool(np.linalg.norm(gain[moved] @ idle) > _IDLE * np.linalg.norm(gain))


def _movable(model: Model, point: Point) -> BoolArray:
    """Tell which entries may grow without end: of declared variables, none that are penalised."""
    blocks, space = model.blocks, model.space
    held = np.zeros(blocks.size, np.bool_)
    anywhere = point.vector + 2 + np.sin(np.arange(blocks.size))
    for _, part, _ in of_kind(model.summands if blocks.places else (), Explicit):
        if not isinstance(part, DataFit):
            held |= part.gradient(part.scores(anywhere)) != 0
    measures = model.free & (space.sums(held[blocks.measure].astype(np.float64)) == 0)
    is_open = np.isinf(blocks.unknown_bounds).all(axis=0) & (model.reach[blocks.unknowns] > 0)
    return (blocks.join(space.spread(measures), 1, is_open, 1) > 0) & ~held


def _separating_direction(
    model: Model, fits: list[LocalFit], gain: FloatArray, moved: BoolArray
) -> FloatArray:
    """Return the direction of most gain among those that put no row on a wrong side.

    This is a cutting-plane method, in which each cut is a sum of rows that were on a wrong side.
    """
    blocks, (_, _, low, high), system = model.blocks, offset_range(model), model.linear
    ends = np.outer([-1.0, 1.0], model.reach)
    ends[:, blocks.offsets] = [[low], [high]]
    others = tuple(
        Extra(*each) for each in zip(range(blocks.size), *ends[:, blocks.others], strict=False)
    )
    stated = replace(
        system,
        matrix=system.on_cone(blocks)[0] @ sparse.diags_array(1.0 * moved[blocks.measure]),
        unknowns=np.zeros((len(system), len(others))),
        bounds=np.zeros(len(system)),
    )
    # Beside other variables, a measure need not move at all.
    free_scale = model.free_scale and bool(blocks.places)
    program = LinearProgram(Model(Blocks(model.space, extras=others), (), stated, {}, free_scale))
    program.limit(np.ones(model.space.measure_count), np.full(len(others), np.inf))
    for _ in range(_MOST_PROGRAMS):
        direction = moved * program.least(-gain).point.vector
        cuts = [moved * cut for fit in fits for cut in _cuts(fit, direction)]
        if not cuts:
            return direction
        program.require(np.array(cuts) / np.abs(cuts).max(axis=1, keepdims=True))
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
