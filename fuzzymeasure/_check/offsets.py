"""Where the optimal offsets lie. No constraint bounds them, but a lower bound needs a range.

A measure moves each score by γ times a number within the rows' range. The losses are convex, so
the best offsets move by as much at most from those that are best at γ = 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from fuzzymeasure._model.fit import DataFit
from fuzzymeasure._model.model import Model, cached_per_model
from fuzzymeasure._model.parts import of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.special import Spacing
from fuzzymeasure._types import EPSILON, FloatArray

_SEARCH_ERROR = 1e-6
"""A search for the best constant offset is verified to this share."""
_FARTHEST = 30.0
"""It goes up to sinh of this, 5e12, from the likely offset."""


class OffsetRange(NamedTuple):
    """Some optimal offsets are within `error` of `constant` + γ·t, for each t in [low, high]."""

    constant: FloatArray
    error: float
    """∞ if they are not known."""
    low: float
    high: float


@cached_per_model
def offset_range(model: Model) -> OffsetRange:
    if model.approximates:
        return offset_range(model.approximates)
    ends = _integral_ends(model)
    if not ends or model.threshold_bounds is not None:
        return OffsetRange(
            np.zeros(model.blocks.offset_count), 0.0, *model.threshold_bounds or (0, 0)
        )
    return OffsetRange(*_best_constant(model), min(ends), max(ends))


def point_at(
    model: Model, measure: FloatArray, scale: Any, unknowns: FloatArray | float = 0.0
) -> Point:
    """Return the point of normalised measures at this free scale, with thresholds amid the data."""
    blocks, scales, offsets = model.blocks, model.scales_at(scale), np.empty(0)
    if blocks.offset_count:
        ends = _integral_ends(model) or [0.0]
        middle = offset_range(model).constant + scales * (min(ends) + max(ends)) / 2
        offsets = model.bounded_offsets(middle, scales)
    scaled = model.space.spread(scales) * measure
    return Point(
        blocks, blocks.join(scaled, offsets, blocks.bounded_unknowns(unknowns)), scales, measure
    )


def _integral_ends(model: Model) -> list[float]:
    return [end for _, part, _ in model.all_summands for end in part.integral_range or ()]


@np.errstate(all="ignore")
def _best_constant(model: Model) -> tuple[FloatArray, float]:
    """Return the offsets that are best at γ = 0, and their error."""
    blocks, summands = model.blocks, model.all_summands
    acting = [(weight, part) for weight, part, _ in summands if part.integral_range]
    closed_forms = (part.best_offsets() for _, part, _ in of_kind(summands, DataFit | Spacing))
    known = [offsets for offsets in closed_forms if offsets is not None]
    if known and len(acting) == 1:
        return known[0], 0.0
    likely = next((part.likely_offset() for _, part in acting if isinstance(part, DataFit)), 0.0)
    if blocks.offset_count > 1:  # the search is for one
        return np.full(blocks.offset_count, likely), math.inf

    def total(offset: float) -> float:
        point = Point(blocks, blocks.join(offsets=offset), 1.0)
        return sum(weight * part.value(point) for weight, part in acting)

    def offset_at(t: float) -> float:
        return likely + math.sinh(np.clip(np.nan_to_num(t), -_FARTHEST, _FARTHEST))

    search = scipy.optimize.minimize_scalar(
        lambda t: total(offset_at(t)), (0, 0.01), tol=_SEARCH_ERROR**2
    )
    best = offset_at(search.x)
    error, least = _SEARCH_ERROR * (1 + abs(best)), total(best)
    found = min(total(best - error), total(best + error)) >= least - 8 * EPSILON * abs(least)
    return (np.array([best]), error) if found and least < np.inf else (np.array([likely]), math.inf)
