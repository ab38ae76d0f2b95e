"""A start for Newton's method among very many rays, by a quasi-Newton method.

With s rays in use, a Newton step costs s times as much as a gradient, and far from the optimum it
mostly finds out which rays to use. Rounds of L-BFGS-B on the promising rays do that more cheaply.
"""

from collections.abc import Generator
from typing import cast

import numpy as np
from scipy import optimize

from fuzzymeasure._clock import seconds_left
from fuzzymeasure._coordinates.rays import RayCoordinates, Rays
from fuzzymeasure._model.blocks import Point
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._types import FloatArray, IntArray

_MOST_ROUNDS, _STEPS_A_ROUND = 25, 30
_SETTLED = 1e-3
"""After a round that gains this share of the objective, few Newton steps are left."""
_FEWEST_NEW_RAYS = 3
"""For each criterion."""
_OUTSIDE = 1e6
"""Stands for an infinite objective, from which SciPy's line search cannot step back."""


def approach(model: Model, start: Point) -> Generator[Iterate, None, Point]:
    """Yield a point after each round, and return the last."""
    coordinates, here = cast(RayCoordinates, model.coordinates), Expansion(model, start)
    lengths = coordinates.lengths_of_rays(model.lassos)
    for _ in range(_MOST_ROUNDS):
        yield here.iterate(Multipliers())
        weights = coordinates.weights_in_use(here.point.measure)
        slopes = coordinates.slopes_of_rays(here.gradient[model.blocks.measure]) + lengths
        if not model.free_total:
            slopes -= slopes @ weights
        used = np.flatnonzero(weights)
        most = min(used.size + max(used.size, _FEWEST_NEW_RAYS * coordinates.count), slopes.size)
        slopes[used] = -np.inf
        chosen = np.sort(np.argpartition(slopes, most - 1)[:most])
        there = _Round(here, chosen, lengths[chosen]).minimiser(weights[chosen])
        if not (gain := here.objective - there.objective) > 0:
            break
        here = there
        if gain <= _SETTLED * abs(here.objective):
            break
    return here.point


class _Round:
    """The objective in the weights of some rays, and then the variables beside the measure.

    All rays raise the scores together, which is by far the stiffest direction. So the offsets
    follow the weights, and a fixed total is kept by dividing by the weights' sum.
    """

    def __init__(self, here: Expansion, chosen: IntArray, lengths: FloatArray) -> None:
        self._here, self._model, self._lengths = here, here.model, lengths
        self._rays = Rays(cast(RayCoordinates, here.model.coordinates), chosen).matrix
        self._wanted = np.flatnonzero(abs(self._rays).sum(axis=1))
        blocks = here.model.blocks
        self._together = blocks.join(offsets=1.0)[blocks.others]
        self._following = np.zeros(chosen.size)
        if blocks.offset_count:
            nudged = here.model.point(here.point.vector + blocks.join(offsets=1e-3))
            change = Expansion(here.model, nudged).gradient_at(self._wanted) - here.gradient
            if (curvature := change[blocks.offsets].sum()) > 0:
                self._following = -(change[blocks.measure] @ self._rays) / curvature

    def minimiser(self, weights: FloatArray) -> Expansion:
        """Return the point that some steps from these weights reach."""
        others = self._here.point.vector[self._model.blocks.others]
        start = np.append(weights, others - self._following @ weights * self._together)

        def stop_when_late(_: FloatArray) -> None:
            if seconds_left() <= 0:
                raise StopIteration

        found = optimize.minimize(
            self._value_and_gradient,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(np.where(np.arange(start.size) < weights.size, 0.0, -np.inf)),
            callback=stop_when_late,
            options={"maxiter": _STEPS_A_ROUND, "ftol": 0.0, "gtol": 0.0},
        )
        return self._at(found.x)[0]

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
