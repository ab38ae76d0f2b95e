"""Lower bounds on the optimal objective, which hold in floating point for any multipliers.

A tangent lies below the objective, and so does the tangent less any non-negative combination of
the constraints. That affine function is least at a vertex of the polytope of measures. This is
weak duality; with no multipliers it is the duality gap certificate of Jaggi, Revisiting Frank-Wolfe
(ICML 2013). Whatever rounding can add to a bound is taken off again, in proportion to the size
of the numbers that went into it.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._check.offsets import offset_range
from fuzzymeasure._check.open_variables import has_open, least_over_open, remoteness
from fuzzymeasure._check.tolerance import stopping_gap
from fuzzymeasure._check.unknowns import least_over_unknowns, uncancelled, without_action_on
from fuzzymeasure._coordinates.limits import MAX_LISTED_ENTRIES
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Tangent, times
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._types import EPSILON, FloatArray

_SUM_ERROR = 8 * EPSILON
"""The error of a long sum, relative to the sum of its terms' sizes."""
_STATIONARY = 1e-6
"""A variable without bounds is charged as if it could move by its size plus 1. That is taken to
cover the optimum only where it leaves a gap of this share at most: where its slope has vanished."""


class LowerBounds(NamedTuple):
    """Numbers that the objective is never below: anywhere, and near a point. −∞ if none is known.

    `nearby` covers every measure at up to twice the scale, plus 1. It meets the objective exactly
    where the optimality conditions hold, and is all that can be said when nothing limits the scale.
    """

    anywhere: float = -math.inf
    nearby: float = -math.inf

    @property
    def widest_known(self) -> float:
        return self.anywhere if self.anywhere > -math.inf else self.nearby


def lagrangian(model: Model, multipliers: Mapping[Hashable, float]) -> Model:
    """Return the Lagrangian relaxation of the convex constraints."""
    if not model.convex:
        return model
    summands, constant = model.summands, 0.0
    for label, constraint in model.convex.items():
        if 0 < (multiplier := multipliers.get(label, 0.0)) < math.inf:
            summands += times(multiplier, constraint.summands)
            constant -= multiplier * constraint.bound
    relaxed = replace(model, summands=summands, convex={})
    return relaxed.plus(Linear(model.blocks, model.blocks.join(), constant), "the bounds")


@np.errstate(all="ignore")
def lower_bounds(
    model: Model, point: Point, objective: float, multipliers: Multipliers
) -> LowerBounds:
    """Return the bounds from the tangents at a point with this objective."""
    blocks, relaxed = model.blocks, lagrangian(model, multipliers.convex)
    tangent, steepness = Tangent(0.0, blocks.join()), blocks.join()
    for weight, part, _ in relaxed.summands:
        given = multipliers.subgradients.get(part)
        finite = all(each is None or np.isfinite(each).all() for each in given or ())
        if (own := part.tangent(point, given if finite else None)) is None:
            return LowerBounds()
        tangent, steepness = tangent.plus(weight, own), steepness + weight * np.abs(own.slopes)
    if blocks.extras:
        linear = _of_linear(model, multipliers)
        if (falling := uncancelled(model, point, tangent.slopes, steepness, linear)).any():
            fewer = without_action_on(falling, model, replace(multipliers, linear=linear))
            return LowerBounds() if fewer is None else lower_bounds(model, point, objective, fewer)
    if model.convex:  # slopes with huge multipliers may cancel
        largest = (2 * point.scale + 1) * blocks.join(model.space.largest, 1, 1, 1)
        error = _SUM_ERROR * steepness @ (2 * np.abs(point.vector) + largest)
        tangent = tangent._replace(rounding=tangent.rounding + error)
        objective = relaxed.objective(point)
    return bounds_under(relaxed, point, objective, tangent, multipliers)


def bounds_under(
    model: Model, point: Point, objective: float, tangent: Tangent, multipliers: Multipliers
) -> LowerBounds:
    """Return the bounds, given a tangent of the whole objective at the point."""
    blocks = model.blocks
    height, slopes, errors = _less_linear(model, point, tangent, multipliers)
    if not (np.isfinite(slopes).all() and np.isfinite(errors).all() and np.isfinite(height)):
        return LowerBounds()
    # A variable is open if nothing bounds it, so that it is covered only near the point.
    is_open = reads_others = bool(model.callbacks and model.callbacks.reads_others)
    everywhere = -math.inf if model.monotone or slopes.any() else height
    if has_open(model):
        height, is_open = height + least_over_open(model, point, objective, slopes, errors), True
    if blocks.extras:
        least, unbounded = least_over_unknowns(model, point, slopes, errors)
        height, is_open = height + least, is_open or unbounded
    if not model.monotone:
        return LowerBounds(everywhere, height)

    # Over the measures of scales γ, the affine function is height + Σ γ·rate at least.
    space, gains = model.space, _of_monotonicity(model, multipliers)
    errors = errors[blocks.measure] + (0 if gains is None else _SUM_ERROR * abs(gains))
    rates = space.least_over_measures(slopes[blocks.measure], gains)
    rates -= space.sums(errors * space.largest)
    along, offsets = slopes[blocks.offsets], offset_range(model)
    is_known = reads_others or offsets.error < math.inf
    # A callback may want the offsets anywhere, so only those nearby are covered.
    if model.threshold_bounds is None and (reads_others or not is_known):
        height -= np.abs(along) @ (2 * np.abs(point.offsets) + 1)
    elif blocks.offset_count:
        rates += np.minimum(along * offsets.low, along * offsets.high).sum()
        height += along @ offsets.constant - offsets.error * np.abs(along).sum()

    if model.free_total:
        anywhere, nearby = _over_scales(model, point, objective, tangent, height, rates)
    else:
        anywhere = nearby = height + (rates.sum() if space.measure_count > 1 else rates)
    is_stationary = objective - anywhere <= stopping_gap(model, objective, _STATIONARY)
    if not is_known or (is_open and (model.nonmonotone.any() or not is_stationary)):
        anywhere = -math.inf
    return LowerBounds(*(float(b) if b < math.inf else -math.inf for b in (anywhere, nearby)))


def _over_scales(
    model: Model, point: Point, objective: float, tangent: Tangent, height: float, rates: Any
) -> LowerBounds:
    """Return the bounds on height + Σ γ·rate where some γ are free: for any, and those nearby."""
    space, scales = model.space, model.space.sums(model.space.total * point.measure)
    beyond = max((fit.farthest_scale for fit in model.fits), default=1.0)
    beyond *= remoteness(model, point)
    if space.measure_count > 1:
        height += rates @ ~model.free
        rates, scales = rates[model.free], np.maximum(scales[model.free], 0.0)
        rate, scale, falls = rates.min(), scales.sum(), (2 * scales + beyond) @ rates.clip(max=0)
    else:
        rate, scale = rates, max(scales, 0.0)
        falls = (2 * scale + beyond) * min(rate, 0.0)
    parabolas = tangent.strong_convexity  # which only a model's one measure has
    anywhere = height + _least_over_scales(model, objective, rate, parabolas)
    if model.callbacks:
        # Their tangent holds only so far. If the objective has risen by then, it stays up.
        far = 2 * scale + beyond
        has_risen = height + far * rate + sum(a * (far - c) ** 2 for a, c in parabolas) >= objective
        anywhere = max(anywhere, height + far * min(rate, 0.0)) if has_risen else -math.inf
    return LowerBounds(anywhere, height + falls)


def _less_linear(
    model: Model, point: Point, tangent: Tangent, multipliers: Multipliers
) -> tuple[float, FloatArray, FloatArray]:
    """Return the tangent less the linear constraints: its value at 0, its slopes, their errors."""
    blocks, system, slopes = model.blocks, model.linear, tangent.slopes
    steepness = np.abs(slopes)
    height: Any = tangent.value - slopes @ point.vector - tangent.rounding
    height -= _SUM_ERROR * (abs(tangent.value) + steepness @ np.abs(point.vector))
    if len(system):
        valid = _of_linear(model, multipliers)
        sizes, count = np.abs(valid), blocks.divisors(1.0).size
        columns, column_sizes = system.transposed
        slopes = slopes - blocks.join(columns @ valid, unknowns=valid @ system.unknowns)
        # Each is known only to the last bit of the numbers in its statement, of the size 1.
        stated = sizes @ np.abs(system.bounds) + 8 * sizes.sum()
        steepness += stated * blocks.total / blocks.total.sum() * model.space.measure_count
        steepness += blocks.join(column_sizes @ sizes, unknowns=sizes @ abs(system.unknowns))
        # A·μ ≥ b is A·ν ≥ b·γ, and γ is the total. The last divisor is 1.
        needed: Any = np.bincount(system.per % count, valid * system.bounds, count)
        slopes[blocks.measure] += blocks.divisor_slopes(needed)
        height += needed[-1] - _SUM_ERROR * stated * (system.per < 0).any()
    return height, slopes, _SUM_ERROR * steepness


def _of_linear(model: Model, multipliers: Multipliers) -> FloatArray:
    """Return one multiplier for each linear constraint, with the sign that it may have."""
    given = multipliers.linear
    if given is None or np.shape(given) != (len(model.linear),):
        return np.zeros(len(model.linear))
    return np.where(model.linear.equal, given, np.maximum(given, 0.0))


def _of_monotonicity(model: Model, multipliers: Multipliers) -> FloatArray | None:
    """Return a non-negative combination of monotonicity constraints, which are built here."""
    space = model.space
    if space.has_rays:  # a scan of the rays needs none
        return None
    if multipliers.gains is not None:
        edges, weights = multipliers.gains
        if np.shape(edges) != (np.size(weights), 2, space.count):
            return None
        used = np.flatnonzero(np.isfinite(weights) & (weights > 0))
        nested = np.logical_and.accumulate(edges[used, ::-1], axis=1)[:, ::-1]
        return weights[used] @ space.gains(nested)
    if (given := multipliers.compact) is None:
        return None
    compact = space.compact_monotonicity(MAX_LISTED_ENTRIES)
    if compact is None or np.shape(given) != compact.shape[:1]:
        return None
    weights = np.where(np.isfinite(given) & (given > 0), given, 0.0)
    gains, slacks = np.split(weights @ compact, [space.size])
    # Each slack variable is taken at its worst, which is ± its measure's total.
    owners = space.owners(compact.shape[1])[space.size :]
    worst = np.bincount(owners, np.abs(slacks), space.measure_count) + _SUM_ERROR * weights.sum()
    return gains + space.spread(worst) * space.total


def _least_over_scales(
    model: Model, objective: float, rate: float, parabolas: tuple[tuple[float, float], ...]
) -> float:
    """Return the least of γ·rate + Σ a·(γ − c)², over all the scales that can be optimal."""
    if parabolas:
        curvature = 2 * sum(a for a, _ in parabolas)
        best = max((2 * sum(a * c for a, c in parabolas) - rate) / curvature, 0.0)
        rise = sum(a * (best - c) ** 2 for a, c in parabolas)
        return best * rate + rise - _SUM_ERROR * (abs(best * rate) + rise)
    if rate >= 0:
        return 0.0
    if (weight := model.l1_weights.min()) and model.lower_bound > -math.inf:
        # The L1 penalty alone is at least weight·γ, which limits the optimal γ.
        return max(objective - model.lower_bound, 0.0) / weight * rate
    return -math.inf
