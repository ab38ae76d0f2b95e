"""Whether a free scale is best at γ = 0, where the score is constant and no measure is identified.

A threshold on γ itself would not do: interior-point solvers never reach 0, and with a rare class
they stop far from it. So the objective is compared with that of the best constant.
"""

from dataclasses import replace

import numpy as np

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._check.verdict import TINY_TOTAL, Checked
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._types import EPSILON, FloatArray

_NO_GAIN = 1e-10
"""A measure that beats the constant score by a smaller share of the objective has not beaten it."""
_SMALL_SCALES = (1.0, 1e-2, 1e-4)
"""Before the constant is taken for the best, the feasible measure is tried at these scales."""
_IDLE_SHARES = (1e-3, 1e-5, 1e-7)
"""Scales below these shares of the largest are set to 0 in turn, until that costs nothing."""
_VANISHING_TOTAL = 1e-3
"""Without monotonicity, a total below this share of the largest entry may stand for 0."""


def zero_scale(model: Model, near: Point, measure: FloatArray) -> Point:
    """Return the best point at γ = 0 or, where constraints may rule that out, one like `near`."""
    blocks, called = model.blocks, model.callbacks and model.callbacks.reads_others
    if blocks.offsets.stop < blocks.size or model.convex or called:
        offsets = model.bounded_offsets(near.offsets, 0.0)
        return Point(
            blocks, blocks.join(0, offsets, near.unknowns, near.coefficients), 0.0, measure
        )
    return point_at(model, measure, 0.0)


def at_zero_scale(found: Checked, raw: Point, feasible: FloatArray) -> Checked:
    """Return a point with γ = 0, yet to be proven, if that is as good as what was found."""
    model, tolerance = found.model, found.tolerance
    is_declared = any(place.first is not None for place in model.blocks.places.values())
    zero = zero_scale(model, raw, feasible)
    if not model.monotone and (flat := _without_total(found, raw)) is not None:
        objective, total = model.objective(flat), model.blocks.total
        if is_declared and _beats(objective, model.objective(zero)):
            # The other variables keep their answer only beside this γ·μ, which takes a tiny γ.
            scale = TINY_TOTAL * float(np.abs(flat.measure).sum())
            tiny = replace(flat, vector=flat.vector + scale / (total @ total) * total, scales=scale)
            return Checked.of(model, tiny, tolerance, tiny)
        return Checked(model, flat, objective, tolerance)
    is_aimless = all(part is model.callbacks and not model.callbacks.terms for part in model.parts)
    if is_aimless and is_declared and raw.scale > _SMALL_SCALES[-1]:
        return found  # without an objective, one scale is as good as another
    constant = model.objective(zero)
    if raw.scale > 0 and _beats(found.objective, constant):
        return found
    if _violation_near_zero(model, zero) > tolerance:
        return found
    for point in (point_at(model, feasible, scale) for scale in _SMALL_SCALES):
        if _beats(model.objective(point), constant) and model.violation(point) <= _NO_GAIN:
            return Checked.of(model, point, tolerance, point)
    return Checked(model, zero, constant, tolerance)


def without_idle_measures(found: Checked) -> Checked:
    """Among several measures, return the point with the small scales at 0, if that is as good."""
    model, point = found.model, found.point
    largest, tried = max(point.scale, 1.0), 0
    for share in _IDLE_SHARES:
        idle = model.free & (point.scales > 0) & (point.scales <= share * largest)
        if idle.any() and tried != (tried := idle.sum()):
            zero = point.with_measures(point.normalized, point.scales * ~idle)
            objective = model.objective(zero)
            if not _beats(found.objective, objective) and (
                _violation_near_zero(model, zero) <= found.tolerance
            ):
                return replace(found, point=zero, objective=objective)
    return found


def _violation_near_zero(model: Model, point: Point) -> float:
    """A bound on a term of a normalised measure is a perspective, which is 0/0 at γ = 0 itself."""
    traces = EPSILON * model.space.spread(point.scales == 0) * point.normalized
    return model.violation(replace(point, vector=point.vector + model.blocks.join(traces)))


def _beats(objective: float, constant: float) -> bool:
    return not constant <= objective + _NO_GAIN * abs(objective)


def _without_total(found: Checked, raw: Point) -> Point | None:
    """Return ν with a total of 0, if that fits as well."""
    if raw.scale > _VANISHING_TOTAL * np.abs(raw.measure).max():
        return None
    model, total = found.model, found.model.blocks.total
    flat = Point(model.blocks, raw.vector - raw.scale / (total @ total) * total, 0.0, own=raw.own)
    as_good = raw.scale <= 0 or found.allows(model.objective(flat) - model.objective(raw))
    return flat if as_good else None
