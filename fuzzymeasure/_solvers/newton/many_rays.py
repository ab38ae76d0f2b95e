"""A quasi-Newton method with restarts, for models with very many rays.

With s rays in use, a Newton step costs s times as much as a gradient, and far from the optimum it
mostly finds out which rays to use. L-BFGS-B on the promising rays does that more cheaply. Where s
is too large for a Hessian, it goes on to the optimum.
"""

from collections.abc import Iterator
from itertools import count
from typing import cast

import numpy as np
import scipy

from fuzzymeasure._clock import seconds_left
from fuzzymeasure._coordinates.rays import RayCoordinates, Rays
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Ridge
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.lagrangian.method import SmoothMethod
from fuzzymeasure._solvers.stalling import Stalling
from fuzzymeasure._types import FloatArray

MOST_NEWTON_RAYS = 3_500
"""With more in use, Newton's method is no quicker, and holds gigabytes."""
_MOST_GROWTH = 1.6
"""Newton's method hands back once the coefficients in use have outgrown that limit by this."""
_ROUGH_RESTARTS, _ROUGH_STEPS, _FINE_STEPS = 25, 30, 100
"""So many short runs choose the rays. Near the optimum the runs are longer."""
_NEAR = 1e-3
"""After a run that gains this share of the objective, few Newton steps are left."""
_UNSEEN = 1e-11
"""A smaller share of the objective is better read off the gradients than off the values."""
_FEWEST_NEW_RAYS = 3
"""For each criterion, so many rays may enter at a restart."""
_OUTSIDE = 1e6
"""Stands for an infinite objective, from which SciPy's line search cannot step back."""
_NUDGE = 1e-4
"""The step of a finite difference in an offset."""


class QuasiNewton:
    """Leaves the solve to `newton` near the optimum, for as long as few rays are in use."""

    def __init__(self, newton: SmoothMethod) -> None:
        self._newton, self._is_first = newton, True

    def iterates(self, model: Model, start: Point) -> Iterator[Iterate]:
        coordinates, here = cast(RayCoordinates, model.coordinates), Expansion(model, start)
        # After the first, each smooth model starts near its optimum.
        near, self._is_first = not self._is_first, False
        gain, stalling = np.inf, Stalling(patience=6)
        for done in count():
            weights, size = coordinates.weights_in_use(here.point.measure), abs(here.objective)
            near = near or gain <= _NEAR * size or done >= _ROUGH_RESTARTS
            if near and np.count_nonzero(weights) <= MOST_NEWTON_RAYS:
                for iterate in self._newton(model, here.point):
                    yield iterate
                    if np.count_nonzero(iterate.point.measure) > _MOST_GROWTH * MOST_NEWTON_RAYS:
                        break
                else:
                    return
                here, gain = Expansion(model, iterate.point), np.inf
                continue
            here = _with_best_offsets(here) if near else here
            yield (iterate := _iterate(here, weights))
            if stalling.is_stalled(here.objective, _UNSEEN * size, iterate.gap):
                return
            on_rays = _OnRays(here, weights, by_gradients=gain <= _UNSEEN * size)
            there, gain = on_rays.minimiser(_FINE_STEPS if near else _ROUGH_STEPS)
            here = there if gain > 0 else here


def _with_best_offsets(here: Expansion) -> Expansion:
    """Take a Newton step in the offsets alone, whose slope costs the gap most."""
    model, offsets, none = here.model, here.model.blocks.offsets, np.empty(0, np.int64)
    if not (size := model.blocks.offset_count):
        return here

    def moved(step: FloatArray) -> Expansion:
        return Expansion(model, model.point(here.point.vector + model.blocks.join(offsets=step)))

    slopes = here.gradient_at(none)[offsets]
    changes = [moved(step).gradient_at(none)[offsets] - slopes for step in _NUDGE * np.eye(size)]
    there = moved(-_NUDGE * np.linalg.lstsq(np.nan_to_num(changes), slopes)[0])
    return there if there.objective <= here.objective + _UNSEEN * abs(here.objective) else here


def _iterate(here: Expansion, weights: FloatArray) -> Iterate:
    """Return the point with the better of two bounds.

    A ridge's tangent can be taken elsewhere, so that it cancels what is left of the gradient. The
    gap is then of the order of that remainder's square.
    """
    model, measure = here.model, here.model.blocks.measure
    coordinates = cast(RayCoordinates, model.coordinates)
    gradient, ridge = here.gradient[measure], model.l2_weights
    of_l1 = coordinates.best_l1_slopes(gradient, model.l1_weights)
    plain = here.iterate(Multipliers(subgradients=model.l1_subgradients(of_l1)))
    if not ridge.any():
        return plain
    slopes = gradient + of_l1
    slopes -= 0.0 if model.free_total else slopes @ here.point.measure
    remainder = slopes - coordinates.optimal_slopes(slopes, weights)
    moves = np.divide(remainder, ridge, out=np.zeros(slopes.size), where=ridge > 0)
    ridges: list[object] = [part for part in model.parts if isinstance(part, Ridge)]
    moved = dict.fromkeys(ridges, Subgradient(2 * here.point.measure - moves))
    other = here.iterate(Multipliers(subgradients={**plain.multipliers.subgradients, **moved}))
    return min(plain, other, key=lambda each: each.gap)


class _OnRays:
    """The objective in the weights of the used and the steepest rays, and the other variables.

    All rays raise the scores together, which is by far the most curved direction. So the offsets
    follow the weights, and a fixed total is kept by dividing by the weights' sum.
    """

    def __init__(self, here: Expansion, weights: FloatArray, *, by_gradients: bool) -> None:
        self._here, self._model, self._by_gradients = here, here.model, by_gradients
        blocks, coordinates = here.model.blocks, cast(RayCoordinates, here.model.coordinates)
        used, lengths = np.flatnonzero(weights), coordinates.lengths_of_rays(here.model.l1_weights)
        slopes = coordinates.slopes_of_rays(here.gradient[blocks.measure]) + lengths
        slopes -= 0.0 if here.model.free_total else slopes @ weights
        slopes[used] = np.inf
        falling = int(np.count_nonzero(slopes < 0))
        new = max(_FEWEST_NEW_RAYS * coordinates.count, min(used.size, 2 * falling))
        chosen = np.union1d(used, np.argpartition(slopes, min(new, slopes.size - 1))[:new])
        self._weights, self._lengths = weights[chosen], lengths[chosen]
        self._rays = Rays(coordinates, chosen).matrix
        self._wanted = np.flatnonzero(abs(self._rays).sum(axis=1))
        self._together = blocks.join(offsets=1.0)[blocks.others]
        self._following = np.zeros(chosen.size)
        if blocks.offset_count:
            nudged = here.model.point(here.point.vector + blocks.join(offsets=_NUDGE))
            change = Expansion(here.model, nudged).gradient_at(self._wanted) - here.gradient
            if (curvature := change[blocks.offsets].sum()) > 0:
                self._following = -(change[blocks.measure] @ self._rays) / curvature

    def minimiser(self, steps: int) -> tuple[Expansion, float]:
        """Return the point that some steps reach, and what it gains."""
        blocks, weights = self._model.blocks, self._weights
        others = self._here.point.vector[blocks.others]
        start = np.append(weights, others - self._following @ weights * self._together)
        low, high = np.full((2, start.size), [[-np.inf], [np.inf]])
        low[: weights.size], unknowns = 0.0, slice(start.size - blocks.unknown_count, None)
        low[unknowns], high[unknowns] = blocks.unknown_bounds
        first_value, first_gradient = self._value_and_gradient(start)

        def rise(variables: FloatArray) -> tuple[float, FloatArray]:
            value, gradient = self._value_and_gradient(variables)
            if self._by_gradients and abs(value - first_value) <= _UNSEEN * abs(first_value):
                return float((variables - start) @ (gradient + first_gradient)) / 2, gradient
            return value - first_value, gradient

        def stop_when_late(_: FloatArray) -> None:
            if seconds_left() <= 0:
                raise StopIteration

        found = scipy.optimize.minimize(
            rise,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(low, high),
            callback=stop_when_late,
            options={"maxiter": steps, "ftol": 0.0, "gtol": 0.0},
        )
        return self._at(found.x)[0], -rise(found.x)[0]

    def _at(self, variables: FloatArray) -> tuple[Expansion, FloatArray, float]:
        """Return the point, the rays' weights in it, and what they were divided by."""
        weights, others = np.split(variables, [self._lengths.size])
        total = 1.0 if self._model.free_total else weights.sum()
        weights = weights / total
        others = others + self._following @ weights * self._together
        point = self._model.point(np.append(self._rays @ weights, others))
        return Expansion(self._model, point), weights, total

    def _value_and_gradient(self, variables: FloatArray) -> tuple[float, FloatArray]:
        there, weights, total = self._at(variables)
        value = there.smooth_value + float(self._lengths @ weights)
        if not np.isfinite(value):
            return _OUTSIDE * (1 + abs(self._here.objective)), np.zeros(variables.size)
        gradient, blocks = there.gradient_at(self._wanted), self._model.blocks
        slopes = gradient[blocks.measure] @ self._rays + self._lengths
        slopes += gradient[blocks.offsets].sum() * self._following
        if not self._model.free_total:
            slopes = (slopes - slopes @ weights) / total
        return value, np.append(slopes, gradient[blocks.others])
