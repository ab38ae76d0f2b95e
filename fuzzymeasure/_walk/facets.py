"""The facets of a polytope, and which of them each of many moving points hits first."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._types import FloatArray, IntArray

_ON_THE_FACET = 1e-13
"""A gain this little below 0 is the rounding of a point that has just hit that facet."""
_RECEDING = -1e-200
"""Stands in for a divisor that should be negative, and that rounding has left at 0 or above."""


class Hits(NamedTuple):
    """The points that hit a facet in time, when they do, and the inward normals of those facets."""

    points: IntArray
    times: FloatArray
    normals: FloatArray


@dataclass(frozen=True, eq=False)
class ListedFacets:
    """matrix·x ≥ bounds. The matrix is dense or sparse, whichever multiplies faster."""

    matrix: Any
    bounds: FloatArray

    def first_hits(self, points: FloatArray, velocities: FloatArray, times: FloatArray) -> Hits:
        """Return what the points hit before their `times` are over. Each is one row."""
        nearness = self.matrix @ velocities.T
        nearness /= np.minimum(self.bounds[:, np.newaxis] - self.matrix @ points.T, _RECEDING)
        facets = nearness.argmax(axis=0)
        nearest = nearness[facets, np.arange(len(points))]
        hitting = np.flatnonzero(nearest * times > 1)
        normals = self.matrix[facets[hitting]]
        dense = normals.toarray() if sparse.issparse(normals) else normals
        return Hits(hitting, 1 / nearest[hitting], dense)

    def distances(self, points: FloatArray) -> FloatArray:
        """Return by how much each point clears each facet."""
        return (self.matrix @ points.T).T - self.bounds


@dataclass(frozen=True, eq=False)
class PairFacets:
    """The monotonicity of Möbius coefficients of single criteria, and then of pairs.

    A criterion with p partners has 2^p facets, of which none is listed: its least gain is its own
    coefficient plus the negative ones of its pairs, and must be −`allowance` or more.
    """

    incidence: FloatArray
    """One row per pair, with a 1 at each of its criteria. A further coordinate has a row of 0."""
    allowance: float

    def first_hits(self, points: FloatArray, velocities: FloatArray, times: FloatArray) -> Hits:
        """Follow Newton's method back from each end. The gains are concave, so it stops exactly."""
        count, times, to_criteria = self.incidence.shape[1], times.copy(), self.incidence.T
        criteria = np.full(len(points), -1)
        negative = np.zeros((len(points), len(self.incidence)), dtype=bool)
        # With one column a point, NumPy's loops run along the long side.
        moving, starts, speeds = np.arange(len(points)), points.T, velocities.T
        while True:
            ends = starts + times[moving] * speeds
            gains = ends[:count] + to_criteria @ np.minimum(ends[count:], 0) + self.allowance
            outside = np.flatnonzero((gains.min(axis=0) < -_ON_THE_FACET) & (times[moving] > 0))
            if not outside.size:
                break
            parts: tuple[Any, ...] = (moving, starts, speeds, gains, ends[count:] < 0)
            moving, starts, speeds, gains, signs = (part.take(outside, axis=-1) for part in parts)
            rates = speeds[:count] + to_criteria @ (speeds[count:] * signs)
            back = np.minimum(gains, 0) / np.minimum(rates, _RECEDING)
            criteria[moving], negative[moving] = back.argmax(axis=0), signs.T
            times[moving] = np.maximum(times[moving] - back.max(axis=0), 0)
        hitting = np.flatnonzero(criteria >= 0)
        normals = np.zeros((len(hitting), points.shape[1]))
        normals[np.arange(len(hitting)), criteria[hitting]] = 1
        normals[:, count:] = negative[hitting] * to_criteria[criteria[hitting]]
        return Hits(hitting, times[hitting], normals)

    def distances(self, points: FloatArray) -> FloatArray:
        count = self.incidence.shape[1]
        return (
            points[:, :count] + np.minimum(points[:, count:], 0) @ self.incidence + self.allowance
        )


Facets = ListedFacets | PairFacets
