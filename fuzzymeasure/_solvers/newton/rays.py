"""Newton's method on the extreme rays, for k ≤ 2 and for belief functions.

The monotone 2-additive functions are the non-negative combinations of x_i, min(x_i, x_j) and
max(x_i, x_j), and the belief functions those of minima. In those weights monotonicity is a sign and
the L1 penalty is linear. Each step looks only at the rays in use and at the few that promise most.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from fuzzymeasure._coordinates.min_terms import is_huge
from fuzzymeasure._coordinates.rays import RayCoordinates, Rays
from fuzzymeasure._dense import QUICK_SIZE
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Part, Smooth
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import GroupLasso, Lasso
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.lagrangian.method import Schedule, SmoothMethod
from fuzzymeasure._solvers.newton.active_set import ActiveSet
from fuzzymeasure._solvers.newton.interior import InteriorPoint
from fuzzymeasure._solvers.newton.many_rays import QuasiNewton
from fuzzymeasure._solvers.newton.method import DenseNewton, DenseSubproblem, damped, damped_factor
from fuzzymeasure._solvers.newton.nonnegative import NonnegativeProgram
from fuzzymeasure._solvers.newton.piecewise import is_piecewise
from fuzzymeasure._types import FloatArray, IntArray

_FEW_RAYS = 64
"""So many rays are all taken at once."""
_FEWEST_NEW_RAYS = 96
"""So many may enter in one step, however few are in use."""
_SINGLE_STEPS, _SINGLE_PIVOT = 8, 1e-4
"""The first Hessians are in single precision, while no pivot is below this share of its entry."""
_MANY_COEFFICIENTS = 10_000
"""With fewer, Newton's steps are cheap enough from the start."""
_ROUGH = 1e-2
"""At this relative gap, an interior-point method takes over on a piecewise linear loss."""
_FACTOR_ROWS, _FEW_ROWS = 25, 2_500
"""Its factorisations pay while size² is within so many times the rows, or times those few."""
_STANDSTILL = 1e-7
"""A step of this share of the point is none, and a slope of this share of their range is flat."""


class RayNewton(DenseNewton):
    name = "rays"
    takes: tuple[type[Part], ...] = (Smooth, Lasso, GroupLasso)

    def refusal(self, model: Model) -> str | None:
        if model.space.measure_count > 1:
            return "it takes one measure"
        if not model.coordinates.has_rays or not model.monotone:
            return "it takes monotone measures with k_additive of 1 or 2, or only pairs chosen"
        return super().refusal(model)

    def subproblem(self, model: Model, run: Run, start: Point) -> DenseSubproblem:
        return _RaySubproblem(model, run)

    def schedule(self, model: Model) -> Schedule:
        return super().schedule(model)._replace(takes_linear=not _has_many_rays(model))

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        newton = super().smooth_method(model, run)
        return QuasiNewton(newton).iterates if _has_many_rays(model) else newton

    def _iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        """Smoothing soon finds the rows near a kink, but then takes a step for each of them."""
        iterates, interior = super()._iterates(model, run), InteriorPoint()
        rows = sum(fit.row_count for fit in model.fits if is_piecewise(fit))
        finishes = rows and model.space.size**2 <= _FACTOR_ROWS * max(rows, _FEW_ROWS)
        for iterate in iterates if finishes and interior.refusal(model) is None else ():
            yield iterate
            if iterate.gap <= _ROUGH * abs(iterate.objective):
                if (yield from interior.finished(model, run, iterate.point)):
                    return
                break
        yield from iterates


def _has_many_rays(model: Model) -> bool:
    size, rows = model.coordinates.size, sum(fit.row_count for fit in model.fits)
    return size >= _MANY_COEFFICIENTS and rows > 0 and is_huge(size, rows)


class _RaySubproblem(DenseSubproblem):
    def __init__(self, model: Model, run: Run) -> None:
        super().__init__(model)
        self._coordinates = cast(RayCoordinates, model.coordinates)
        self._measure, self._others = model.blocks.measure, model.blocks.others
        self._size, self._signed = model.coordinates.size, self._coordinates.signed
        self._lengths = self._coordinates.lengths_of_rays(model.l1_weights)
        # The last side constraint is always the total's, which needs no active set.
        self._has_l1, self._has_sides = model.l1_weights.any(), len(self.sides.bounds) > 1
        is_slow = self._lengths.size > _FEW_RAYS and not model.has_constant_hessian
        self._single_steps = _SINGLE_STEPS if is_slow and not self._has_sides else 0
        # With these rays at hand, the declared constraints can always be met.
        self._kept = np.zeros(self._lengths.size, dtype=np.bool_)
        if len(model.linear):
            self._kept = self._coordinates.weights_in_use(run.feasible.normalized) > 0

    def iterate(self, here: Expansion) -> Iterate:
        model, linear = self.model, self.side_multipliers[: len(self.model.linear)]
        if not self._has_l1:
            return here.iterate(Multipliers(linear))
        slopes = self._coordinates.best_l1_slopes(self._reduced_gradient(here), model.l1_weights)
        return here.iterate(Multipliers(linear, subgradients=model.l1_subgradients(slopes)))

    def minimiser(self, here: Expansion, damping: float) -> Point:
        weights = self._coordinates.weights_in_use(here.point.measure)
        slopes = self._slopes(here.gradient[self._measure])
        chosen = self._choose(here, weights, slopes)
        while True:
            program = NonnegativeProgram(
                np.concatenate([slopes[chosen], here.gradient[self._others]]),
                np.concatenate([weights[chosen], here.point.vector[self._others]]),
                chosen.size,
                not self.model.free_total,
            )
            rays, best = self._solved(here, chosen, program, damping)
            measure = rays.matrix @ np.maximum(best[: chosen.size], 0.0)
            vector = np.concatenate([measure, best[chosen.size :]])
            if not self._needs_more_rays(here, vector, weights, chosen):
                return self.model.point(vector)
            self._kept[chosen] = True
            if (more := self._choose(here, weights, slopes)).size == chosen.size:
                return self.model.point(vector)
            chosen = more

    def _needs_more_rays(
        self, here: Expansion, vector: FloatArray, weights: FloatArray, chosen: IntArray
    ) -> bool:
        """Tell whether the step has stalled with multipliers under which another ray still falls.

        Where constraints repeat each other or a sign, many multipliers fit the chosen rays. Only
        with more rays at hand at once do they become those that prove the optimum.
        """
        moved = np.abs(vector - here.point.vector).max() > _STANDSTILL * np.abs(vector).max()
        if moved or not len(self.model.linear):
            return False
        slopes = self._centred(self._slopes(self._reduced_gradient(here)), weights)
        return bool(np.delete(slopes, chosen).min(initial=0.0) < -_STANDSTILL * np.ptp(slopes))

    def _solved(
        self, here: Expansion, chosen: IntArray, program: NonnegativeProgram, damping: float
    ) -> tuple[Rays, FloatArray]:
        """Return the rays and the model's minimiser, by the quickest method that finds it.

        The Hessian only steers; gradients decide where the solve ends. So single precision, at
        half the time, does for as long as the pivots stay far above its rounding.
        """
        single, self._single_steps = self._single_steps > 0, self._single_steps - 1
        rays = Rays(self._coordinates, chosen, np.float32 if single else np.float64)
        hessian = here.hessian(rays)
        if not self._has_sides:
            best = program.by_exchanges(damped(hessian, here, damping), _SINGLE_PIVOT * single)
            if best is not None:
                return rays, best
        if single:
            self._single_steps = 0
            return self._solved(here, chosen, program, damping)
        return rays, self._by_active_set(here, rays, damped_factor(hessian, here, damping), program)

    def _slopes(self, gradient: FloatArray) -> FloatArray:
        return self._coordinates.slopes_of_rays(gradient) + self._lengths

    def _reduced_gradient(self, here: Expansion) -> FloatArray:
        return (here.gradient - self.side_multipliers[:-1] @ self.sides.matrix[:-1])[self._measure]

    def _centred(self, slopes: FloatArray, weights: FloatArray) -> FloatArray:
        """Under a fixed total, a ray can grow only at the cost of those in use."""
        return slopes if self.model.free_total else slopes - slopes @ weights / weights.sum()

    def _choose(self, here: Expansion, weights: FloatArray, slopes: FloatArray) -> IntArray:
        """Return the rays in use, and those along which the objective falls fastest."""
        used = weights > 0
        chosen = used | self._kept
        if chosen.size <= _FEW_RAYS and not self._has_l1:
            return np.arange(chosen.size)
        if self._has_sides:
            slopes = self._slopes(self._reduced_gradient(here))
        slopes = self._centred(slopes, weights)
        # A pair's min and max add up to its singles, so one of the two keeps the rays independent.
        minima, maxima = self._signed, slice(self._size, None)
        flatter = slopes[minima] > slopes[maxima]
        barred = chosen.copy()
        barred[minima] |= used[maxima] | flatter
        barred[maxima] |= used[minima] | ~flatter
        open_rays = np.flatnonzero(~barred)
        most = max(_FEWEST_NEW_RAYS, 3 * self._coordinates.count, int(chosen.sum()) // 2)
        if open_rays.size > most and ((slopes[open_rays] < 0).any() or used.sum() > QUICK_SIZE):
            open_rays = open_rays[slopes[open_rays] < 0]
        chosen[open_rays[np.argsort(slopes[open_rays])[:most]]] = True
        return np.flatnonzero(chosen)

    def _by_active_set(
        self, here: Expansion, rays: Rays, factor: FloatArray, program: NonnegativeProgram
    ) -> FloatArray:
        """Minimise the model under the declared constraints too."""
        start, size = program.start, program.size
        active = ActiveSet(factor, program.gradient, self.negligible(here.point))
        sides = self.sides.matrix
        sides = np.hstack([sides[:, self._measure] @ rays.matrix, sides[:, self._others]])
        active.add(sides, self.slack(here.point), self.sides.low, np.inf)
        active.add(np.eye(size, start.size), start[:size], 0.0, np.inf)
        active.start_from(np.append(self.side_multipliers, start[:size] == 0))
        active.solve()
        self.side_multipliers, signs = np.split(active.multipliers, [len(sides)])
        best = start + active.step
        best[:size][signs > 0] = 0.0
        return best
