"""A piecewise linear loss as a line plus absolute values, found from its values alone."""

from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._types import BoolArray, FloatArray

_FAR, _STEP = 1e3, 1e-5
"""In the loss's unit: how far out its last pieces are taken, and the step of a slope within."""
_ON_LINE = 1e-9
"""A value above a line by this share of the loss's size is on it."""
_MOST_TRIES = 12
"""A loss with up to four kinks needs no more."""


class Kinks(NamedTuple):
    """Each row's loss is height + slope·s + Σ weights·|s − places|, with a line for each kink."""

    heights: FloatArray
    slopes: FloatArray
    weights: FloatArray
    places: FloatArray

    def smoothed_slopes(
        self, scores: FloatArray, centre: FloatArray, width: float
    ) -> tuple[FloatArray, BoolArray]:
        """Return the slopes of the Moreau envelope, and where it is a parabola around a kink."""
        jumps, first = 2 * self.weights, self.slopes - self.weights.sum(axis=0)
        before = first + np.cumsum(jumps, axis=0) - jumps
        rises = np.clip(centre + (scores - self.places) / width - before, 0.0, jumps)
        return first + rises.sum(axis=0), ((rises > 0) & (rises < jumps)).any(axis=0)


@np.errstate(all="ignore")
def kinks_of(values: Any, origins: FloatArray, unit: float, size: float) -> Kinks | None:
    """Return the pieces of a convex loss, or None if it is curved or has many.

    Two tangents meet on the loss if they are neighbouring pieces. Otherwise the tangent at their
    meeting point is nearer to the first.
    """

    def tangent(at: Any, step: float) -> FloatArray:
        """Return its value at the origins, and its slope."""
        here = values(start := origins + at)
        slope = (values(end := start + step) - here) / (end - start)
        return np.array([here - slope * (start - origins), slope])

    first, last = tangent(-2 * _FAR * unit, _FAR * unit), tangent(_FAR * unit, _FAR * unit)
    current, ahead, jumps, places = first, last, [], []
    for _ in range(_MOST_TRIES):
        rise = ahead[1] - current[1]
        if not np.isfinite(rise).all():
            return None
        if not (is_open := rise > _ON_LINE * size / unit).any():
            break
        meeting = np.where(is_open, (current[0] - ahead[0]) / rise, 0.0)
        above = values(origins + meeting) - current[0] - current[1] * meeting
        if (found := is_open & (above <= _ON_LINE * size)).any():
            jumps.append(found * rise)
            places.append(origins + meeting)
        current, done = np.where(found, ahead, current), found | ~is_open
        ahead = last if done.all() else np.where(done, last, tangent(meeting, _STEP * unit))
    else:
        return None
    if not jumps:
        return None
    weights = np.array(jumps) / 2
    heights = first[0] - first[1] * origins - (weights * places).sum(axis=0)
    return Kinks(heights, first[1] + weights.sum(axis=0), weights, np.array(places))
