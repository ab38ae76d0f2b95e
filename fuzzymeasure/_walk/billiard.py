"""The billiard walk, for many chains at once.

Each step gives a point a random velocity and reflects it off the facets for a random time. That
leaves the uniform distribution as it is (Gryazina and Polyak 2014, "Random sampling: billiard walk
algorithm", European Journal of Operational Research 238).
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fuzzymeasure._types import FloatArray, IntArray
from fuzzymeasure._walk.facets import Facets
from fuzzymeasure._walk.hull import Frame
from fuzzymeasure._walk.leapfrog import Density, Leapfrog

_TIMES = (1.0, 3.0)
"""In a frame in which the polytope has unit variance, a point crosses it in about this time."""
_MOST_REFLECTIONS = 50
"""For each dimension. A point with more is caught in a corner, and is put back."""


def walk(
    facets: Sequence[Facets],
    frame: Frame,
    starts: FloatArray,
    steps: int,
    rng: np.random.Generator,
    advance: Callable[[int], object],
    density: Density | None,
    thinning: int = 1,
) -> FloatArray:
    """Return each chain's place in the frame after each `thinning` steps, `steps` times over.

    The result is indexed by step, chain and axis. `advance` is told of the steps as they end. No
    chain waits for another, so each pass moves every one to its next facet or the end of its step.
    """
    places, origins = starts.copy(), starts.copy()
    visited = np.empty((steps, *starts.shape))
    chains = np.arange(len(starts))
    done, reflections = np.zeros((2, len(starts)), dtype=np.int64)
    leapfrog = Leapfrog(density, frame, len(starts), rng) if density else None

    def begin(some: IntArray) -> tuple[FloatArray, FloatArray]:
        velocities = rng.standard_normal((some.size, frame.dimension))
        times = rng.uniform(*_TIMES, some.size)
        return velocities, leapfrog.begin(some, times) if leapfrog else times

    directions, left = begin(chains)
    while chains.size:
        points = (frame.centre[:, np.newaxis] + frame.axes @ places.T).T
        velocities = (frame.axes @ directions.T).T
        times, normals = left.copy(), np.zeros(points.shape)
        for group in facets:
            hits = group.first_hits(points, velocities, times)
            times[hits.points], normals[hits.points] = hits.times, hits.normals
        places += times[:, np.newaxis] * directions
        normals = normals @ frame.axes
        sizes = np.einsum("ij,ij->i", normals, normals)
        along = np.einsum("ij,ij->i", normals, directions) / np.where(sizes > 0, sizes, 1)
        directions -= 2 * along[:, np.newaxis] * normals
        left -= times
        reflections += 1

        caught = reflections > _MOST_REFLECTIONS * (frame.dimension + 2)
        if leapfrog and (due := np.flatnonzero((left <= 0) & ~caught)).size:
            kicked = leapfrog.kick(chains[due], places[due], directions[due])
            (directions[due], left[due], caught[due]), reflections[due] = kicked, 0
        if not (ended := np.flatnonzero((left <= 0) | caught)).size:
            continue
        places[caught] = origins[caught]
        visited[done[ended] // thinning, chains[ended]] = origins[ended] = places[ended]
        done[ended] += 1
        reflections[ended] = 0
        directions[ended], left[ended] = begin(chains[ended])
        advance(ended.size)
        if not (going := done < steps * thinning).all():
            state: tuple[Any, ...] = (chains, places, origins, directions, left, done, reflections)
            chains, places, origins, directions, left, done, reflections = (x[going] for x in state)
    return visited
