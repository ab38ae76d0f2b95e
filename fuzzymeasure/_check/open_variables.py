"""Variables that lie in no polytope: linear coefficients, and measures without monotonicity.

A bound can only cover their values nearby.
"""

import math
from typing import Any

import numpy as np

from fuzzymeasure._model.fit import DataFit, LocalFit
from fuzzymeasure._model.model import Model, cached_per_model
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._types import BoolArray, FloatArray

_WEAK, _LOST = 1e-2, 1e-12
"""Shares of the largest singular value: below these a direction is weak, and mere rounding."""
_MOST_SVD_WORK = 2e8
"""Rows × variables², past which the decomposition would take longer than the solve."""


def has_open(model: Model) -> bool:
    """Tell whether there are any, or unknowns in scores, which may stand in for one another."""
    blocks = model.blocks
    if blocks.space.measure_count == 1 and blocks.offsets.stop == blocks.size:
        return not model.monotone
    return bool(open_entries(model).any() or model.reach.any())


@cached_per_model
def open_entries(model: Model) -> BoolArray:
    """Tell which entries are of such variables. Offsets have a range only beside a polytope."""
    measures = model.space.spread(model.nonmonotone)
    return model.blocks.join(np.resize(measures, model.space.size), not model.monotone, 0, 1) > 0


@cached_per_model
def weak_directions(model: Model) -> tuple[FloatArray, FloatArray]:
    """Return unit vectors that hardly move any score, and the steps that move one by 1."""
    if model.approximates:
        return weak_directions(model.approximates)
    fits = [part for part in model.parts if isinstance(part, DataFit)]
    rows, moved = sum(fit.row_count for fit in fits), open_entries(model) | (model.reach > 0)
    if not rows or not 0 < rows * int(moved.sum()) ** 2 <= _MOST_SVD_WORK:
        return np.empty((0, model.blocks.size)), np.empty(0)
    each, held = [fit.score_matrix(moved) for fit in fits], model.nonmonotone & ~model.free
    for measure in np.flatnonzero(held):
        own = model.space.spread(np.arange(held.size) == measure) * model.space.total
        each.append(model.blocks.join(own)[np.newaxis, moved])
    _, sizes, directions = np.linalg.svd(np.linalg.qr(np.vstack(each), "r"), full_matrices=False)
    weak = (sizes < _WEAK * sizes[0]) & (sizes > _LOST * sizes[0])
    whole = np.zeros((weak.sum(), moved.size))
    whole[:, moved] = directions[weak]
    return whole, 1 / sizes[weak]


def radius(model: Model, point: Point) -> FloatArray:
    """Return how far each variable in scores must go to make up for any measures nearby."""
    return 1 + (2 * point.scale + remoteness(model, point)) * model.reach


def remoteness(model: Model, point: Point) -> float:
    """Return how many usual steps the scores lie to one side of their targets; 1 if only a few.

    Those steps follow the targets' spread. Far from the targets they would gain so small a share
    of the objective that any point would pass for optimal.
    """
    steps = 1.0
    for fit in model.fits if model.blocks.places else ():
        if isinstance(fit, LocalFit) and fit.starts is None:
            bias = fit.weights @ (fit.scores(point.vector) - fit.losses.origins)
            usual = max(*map(abs, fit.span), fit.losses.unit * fit.sizes.any()) or math.inf
            steps = max(steps, abs(float(bias)) / usual)
    return unit_of(steps)


def least_over_open(
    model: Model, point: Point, objective: float, slopes: FloatArray, errors: FloatArray
) -> float:
    """Return the least of their slopes over the points whose variables or scores are near these.

    Where two columns nearly agree, a huge step changes the scores only a little, and may pay.
    """
    blocks, space, is_open = model.blocks, model.space, open_entries(model)
    slopes = slopes.copy()
    if model.threshold_bounds is not None and not model.monotone:
        ends = np.multiply.outer(slopes[blocks.offsets], model.threshold_bounds)
        slopes[blocks.offsets] = 0.0
        slopes += ends.min(axis=1).sum() * blocks.total
    along = space.sums(slopes[blocks.measure] * space.total) / space.sums(space.total**2)
    along = np.where(model.free & model.free_scale, np.maximum(along, 0.0), along)
    slopes[blocks.measure] -= space.spread(along) * space.total
    directions, lengths = weak_directions(model)
    plain, system = point.vector - directions @ point.vector @ directions, model.linear
    # A statement's numbers tell how far the user expects that a measure may go.
    stated = [system.bounds, system.matrix.data] if model.nonmonotone.any() else []
    sizes = np.abs(np.concatenate([plain[is_open & (model.reach == 0)], *stated]))
    far = np.where(model.reach > 0, radius(model, point), 1 + sizes.max(initial=0.0))
    least: Any = np.sum(slopes * point.vector - far * (np.abs(slopes) + errors), where=is_open)
    if lengths.size:
        lengths = np.minimum(lengths, _longest_step(model, objective))
        lengths += np.abs(directions @ point.vector)
        least -= np.maximum(np.abs(directions @ slopes) - np.abs(directions) @ errors, 0) @ lengths
    return float(least + along @ (model.nonmonotone & ~(model.free & model.free_scale)))


def _longest_step(model: Model, objective: float) -> float:
    """Return a length past which the penalties of the one measure alone exceed the objective."""
    ridge, lasso = model.l2_weights.min(), model.l1_weights.min()
    if not (ridge or lasso) or model.reach.any():
        return math.inf
    room = max(objective - model.lower_bound, 0.0)
    by_ridge = math.sqrt(room / ridge) if ridge else math.inf
    return 2 * min(by_ridge, room / lasso if lasso else math.inf)
