"""Draws from a polytope: make it isotropic, walk in it, and test how well that mixed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from tqdm import tqdm

from fuzzymeasure._types import FloatArray
from fuzzymeasure._walk.billiard import walk
from fuzzymeasure._walk.facets import Facets
from fuzzymeasure._walk.hull import Frame
from fuzzymeasure._walk.leapfrog import Density

CHAINS = 400
"""Enough to fill NumPy's loops, and to estimate the variance between chains."""
_POINTS_A_DIMENSION = 12
"""So many points estimate a covariance to within a factor of 2 in every direction."""
_MOST_PHASES = 25
"""The most phases of the warm-up, each of which estimates the covariance anew."""
_ISOTROPIC = 3.0
"""The warm-up ends once no variance changes by more than this factor in a phase."""
_LEAST_STEPS = 6
"""The tests of mixing need so many draws from each chain."""
_CORRELATION, _MOST_THINNING = 0.5, 10
"""The autocorrelation that thinning aims for, and the most steps for one draw."""
_CORRELATION_IN_DENSITY = 0.2
"""Chains linger in the narrow parts of a density, so a correlation there fades more slowly."""
_MOST_FACET_STATISTICS = 200
"""The tests of mixing watch the distances to at most so many facets."""
_LEAST_EFFICIENCY = 0.1
"""The effective sample size, as a share of the draws, below which they are not trusted."""
_DRIFT = 6.0
"""The most standard errors by which the two halves of the walk may differ."""
_CONSTANT = 1e-11
"""A statistic with a smaller deviation is fixed by the constraints, and says nothing of mixing."""


@dataclass(frozen=True, eq=False)
class Draws:
    """Points from each of the independent chains in turn."""

    points: FloatArray
    doubt: str = ""
    """Why they cannot be trusted, if there is a reason."""


def draw(
    facets: Sequence[Facets],
    frame: Frame,
    count: int,
    rng: np.random.Generator,
    density: Density | None = None,
    *,
    verbose: bool,
) -> Draws:
    """Return `count` points of the polytope, which follow the density or else are uniform."""
    if not frame.dimension:
        return Draws(np.tile(frame.centre, (count, 1)))
    with tqdm(desc="Warming up", unit=" steps", disable=not verbose) as bar:
        frame, density, visited, is_isotropic = _warm_up(facets, frame, density, rng, bar)
    if not np.ptp(visited):
        return Draws(np.tile(frame.centre, (count, 1)), "the walk found no room to move")
    aim = _CORRELATION_IN_DENSITY if density else _CORRELATION
    thinning = _thinning(_statistics(facets, frame, density, visited), aim)
    steps = max(-(-count // CHAINS), _LEAST_STEPS)
    total = steps * thinning * CHAINS
    with tqdm(desc="Sampling", total=total, unit=" steps", disable=not verbose) as bar:
        visited = walk(facets, frame, visited[-1], steps, rng, bar.update, density, thinning)
    doubt = _doubt(_statistics(facets, frame, density, visited))
    if not is_isotropic:
        doubt = "the walk was still finding new room when its warm-up ended"
    # The latest steps come first, as a small sample uses only those.
    return Draws(frame.points(visited[::-1].reshape(-1, frame.dimension)[:count]), doubt)


def _warm_up(
    facets: Sequence[Facets],
    frame: Frame,
    density: Density | None,
    rng: np.random.Generator,
    bar: tqdm,
) -> tuple[Frame, Density | None, FloatArray, bool]:
    """Return a frame in which the polytope has about unit variance, and the last phase's places."""
    dimension = frame.dimension
    steps = max(3, -(-_POINTS_A_DIMENSION * dimension // CHAINS))
    visited = np.zeros((1, CHAINS, dimension))
    density = density and density.tempered(frame)
    is_tuned = False
    for _ in range(_MOST_PHASES):
        visited = walk(facets, frame, visited[-1], steps, rng, bar.update, density)
        if not np.ptp(visited):
            break
        middle = visited.mean(axis=(0, 1))
        centred = (visited - middle).reshape(-1, dimension)
        variances, directions = linalg.eigh(centred.T @ centred / len(centred))
        variances = np.maximum(variances, 1e-4)  # a walk that is stuck must not flatten the frame
        was_tuned, is_tuned = is_tuned, True  # only two phases on one density can be compared
        if density:
            density, is_tuned = density.adapted(visited, variances[0] ** 0.5)
        frame = Frame(frame.points(middle), frame.axes @ (directions * np.sqrt(variances)))
        visited = (visited - middle) @ (directions / np.sqrt(variances))
        if was_tuned and is_tuned and np.abs(np.log(variances)).max() < np.log(_ISOTROPIC):
            return frame, density, visited, True
    return frame, density, visited, False


def _statistics(
    facets: Sequence[Facets], frame: Frame, density: Density | None, visited: FloatArray
) -> FloatArray:
    """Return numbers by which to judge mixing, by step and chain, with mean 0 and variance 1.

    The walk is slowest to change how far a point is from the centre and from the facets.
    """
    kept = visited[:: -(-len(visited) // 1000)]
    each = []
    for places in kept:
        distances = [group.distances(frame.points(places)) for group in facets]
        some = [d[:, :: -(-d.shape[1] // _MOST_FACET_STATISTICS)] for d in distances]
        some += [density.energy(frame.points(places), density.power)[0]] if density else []
        each.append(np.column_stack([places, np.linalg.norm(places, axis=1), *some]))
    statistics = np.array(each)
    statistics -= statistics.mean(axis=(0, 1))
    deviations = statistics.std(axis=(0, 1))
    varying = deviations > _CONSTANT
    return statistics[..., varying] / deviations[varying]


def _thinning(statistics: FloatArray, aim: float) -> int:
    correlation = (statistics[1:] * statistics[:-1]).mean(axis=(0, 1)).max(initial=0.0)
    # The largest of many estimates is too large by about two of their standard errors.
    correlation = min(correlation - 2 / np.sqrt(statistics[1:, :, 0].size), 0.999)
    if correlation <= aim:
        return 1
    return min(int(np.ceil(np.log(aim) / np.log(correlation))), _MOST_THINNING)


def _doubt(statistics: FloatArray) -> str:
    """Compare the chains with each other, and the first half of the walk with the second."""
    steps = len(statistics)
    between = statistics.mean(axis=0).var(axis=0, ddof=1).max(initial=1 / steps)
    # A short walk is worth one draw per chain at least, so it must be worth more than that.
    if (each := 1 / (steps * between)) < max(_LEAST_EFFICIENCY, 1.3 / steps):
        return f"the chains hardly mix, and each draw is worth about {each:.2g} independent ones"
    shifts = statistics[: steps // 2].mean(axis=0) - statistics[steps // 2 :].mean(axis=0)
    if (np.abs(shifts.mean(axis=0)) > _DRIFT * shifts.std(axis=0) / np.sqrt(CHAINS)).any():
        return "the walk was still drifting while it was sampled"
    return ""
