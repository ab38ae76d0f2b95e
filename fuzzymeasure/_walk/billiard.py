"""The billiard walk, for many chains at once.

Each step gives a point a random velocity and lets it bounce off the walls for a random time. That
leaves the uniform distribution as it is (Gryazina and Polyak 2014, "Random sampling: billiard walk
algorithm", European Journal of Operational Research 238).
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fuzzymeasure._types import FloatArray
from fuzzymeasure._walk.hull import Frame
from fuzzymeasure._walk.walls import Walls

_TIMES = (1.0, 3.0)
"""In a frame in which the polytope has unit variance, a point crosses it in about this time."""
_MOST_BOUNCES = 50
"""For each dimension. A point that bounces more often is caught in a corner, and is put back."""


def walk(
    walls: Sequence[Walls],
    frame: Frame,
    starts: FloatArray,
    steps: int,
    rng: np.random.Generator,
    advance: Callable[[int], object],
    thinning: int = 1,
) -> FloatArray:
    """Return each chain's place in the frame after each `thinning` steps, `steps` times over.

    The result is indexed by step, chain and axis. `advance` is told of the steps as they end. No
    chain waits for another, so each pass moves every one to its next wall or the end of its step.
    """
    places, origins = starts.copy(), starts.copy()
    visited = np.empty((steps, *starts.shape))
    chains = np.arange(len(starts))
    done, bounces = np.zeros((2, len(starts)), dtype=np.int64)
    headings, left = rng.standard_normal(starts.shape), rng.uniform(*_TIMES, len(starts))
    while chains.size:
        points = (frame.centre[:, np.newaxis] + frame.axes @ places.T).T
        velocities = (frame.axes @ headings.T).T
        times, normals = left.copy(), np.zeros(points.shape)
        for wall in walls:
            hits = wall.first_hits(points, velocities, times)
            times[hits.points], normals[hits.points] = hits.times, hits.normals
        places += times[:, np.newaxis] * headings
        normals = normals @ frame.axes
        sizes = np.einsum("ij,ij->i", normals, normals)
        along = np.einsum("ij,ij->i", normals, headings) / np.where(sizes > 0, sizes, 1)
        headings -= 2 * along[:, np.newaxis] * normals
        left -= times
        bounces += 1

        caught = bounces > _MOST_BOUNCES * (frame.dimension + 2)
        if not (ended := np.flatnonzero((left <= 0) | caught)).size:
            continue
        places[caught] = origins[caught]
        visited[done[ended] // thinning, chains[ended]] = origins[ended] = places[ended]
        done[ended] += 1
        bounces[ended] = 0
        headings[ended] = rng.standard_normal((ended.size, frame.dimension))
        left[ended] = rng.uniform(*_TIMES, ended.size)
        advance(ended.size)
        if not (going := done < steps * thinning).all():
            state: tuple[Any, ...] = (chains, places, origins, headings, left, done, bounces)
            chains, places, origins, headings, left, done, bounces = (x[going] for x in state)
    return visited
