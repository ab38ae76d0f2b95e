"""Newton's method for the parts that only CVXPY takes: callbacks, group norms and the entropy.

The smooth parts are replaced by their quadratic model, and the others stay as they are. That
program's size ignores the rows. It is compiled once, and Clarabel solves it at each step.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fuzzymeasure._conic.options import accuracy_for
from fuzzymeasure._conic.repeated import Repeated
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._errors import SolverError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Smooth, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.built_in import BuiltIn
from fuzzymeasure._solvers.cvxpy.program import Program
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.lagrangian.method import SmoothMethod
from fuzzymeasure._solvers.newton.method import LEAST_DAMPING, Subproblem, damped, newton_iterates
from fuzzymeasure._solvers.newton.rays import RayNewton
from fuzzymeasure._types import FloatArray

_START_VIOLATION = 1e-9
"""A start that misses a constraint by more is replaced by the first subproblem's minimiser."""
_PLAIN_STEPS = 5
"""So many steps come near the optimum of the smooth parts, and not far if they have none."""
_ROUGHEST, _OF_DECREASE = 1e-4, 1e-3
"""The accuracy of the first subproblem. The next step gains about the square of the last one, and
is solved to this share of that."""


class ProximalNewton(BuiltIn):
    name = "proximal_newton"
    max_iterations = 1_000
    safety = 0.1

    def refusal(self, model: Model) -> str | None:
        too_large = (
            model.blocks.coefficients.stop - model.blocks.offset_count > MAX_DENSE_COEFFICIENTS
        )
        return f"it takes at most {MAX_DENSE_COEFFICIENTS:,} coefficients" if too_large else None

    def _iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        """A conic step costs many plain ones, so those on the smooth parts alone come first."""
        smooth = replace(model, summands=tuple(of_kind(model.summands, Smooth)), convex={})
        is_far = run.warm_start is None and not model.has_constant_hessian
        is_plain = not any(fit.losses.is_kinked for fit in model.fits)
        is_plain &= not (model.callbacks and model.callbacks.own)
        if is_far and is_plain and RayNewton().refusal(smooth) is None:
            *_, last = islice(RayNewton().iterates(smooth, run), _PLAIN_STEPS)
            run = replace(run, warm_start=last.point)
        return super()._iterates(model, run)

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        subproblem = _ConicSubproblem(model, run)  # which serves every outer iteration
        return lambda smooth, start: newton_iterates(smooth, start, subproblem)


class _ConicSubproblem(Subproblem):
    def __init__(self, model: Model, run: Run) -> None:
        others = tuple(each for each in model.summands if not isinstance(each.part, Smooth))
        self._program = Program(replace(model, summands=others, convex={}))
        self._repeated: Repeated | None = None
        self._finest = self._accuracy = accuracy_for(run.tolerance)
        self._is_cold, self._multipliers = run.warm_start is None, Multipliers()
        self._last: tuple[Expansion, FloatArray, Point] | None = None
        """Where the last model was taken, its Hessian, and its minimiser."""
        self._reached: Point | None = None

    def start(self, here: Expansion) -> Expansion:
        model, point = self._program.model, here.point
        is_far = self._is_cold and not here.model.has_constant_hessian
        self._accuracy, self._is_cold = _ROUGHEST if is_far else self._finest, False
        self._last = None
        unsettled = model.callbacks and model.callbacks.own and point.own is None
        is_feasible = point is self._reached or (
            not unsettled and model.violation(point) <= _START_VIOLATION
        )
        if is_feasible and here.nonsmooth_value < math.inf:
            return here
        for damping in (LEAST_DAMPING, 1e-7, 1e-3, 1.0):
            there, self._last = Expansion(here.model, self.minimiser(here, damping)), None
            if there.objective < math.inf:
                return there
        raise SolverError("The objective is infinite at every point that was tried.")

    def minimiser(self, here: Expansion, damping: float) -> Point:
        before = self._accuracy
        if self._last is not None:
            enough = _OF_DECREASE * (self._last[0].objective - here.objective) ** 2
            self._accuracy = max(min(enough, before), self._finest)
        self.error = 10 * before * max(abs(here.smooth_value), 1.0)
        program, hessian = self._program, damped(here.hessian(), here, damping)
        while True:
            self._repeated = self._repeated or Repeated(program.problem, program.vector)
            self._repeated.solve(hessian, here.gradient, here.point.vector, self._accuracy)
            point, self._multipliers = program.point(), program.multipliers()
            assert point is not None
            if not program.grow(point):
                self._last = here, hessian, point
                return point
            self._repeated = None

    def iterate(self, here: Expansion) -> Iterate:
        self._reached, gap = here.point, math.inf
        if self._last is not None and self._last[2] is here.point:
            gap = _gap(self._last[0], self._last[1], here)
            gap = gap if self._accuracy == self._finest else max(gap, self.error)
        return Iterate(here.point, self._multipliers, here.objective, gap)


def _gap(before: Expansion, hessian: FloatArray, after: Expansion) -> float:
    """Return what the error of the model's gradient can cost; the program has solved the rest."""
    blocks, vector = after.model.blocks, after.point.vector
    error = after.gradient - before.gradient - hessian @ (vector - before.point.vector)
    scales = np.where(after.model.free, 2 * after.point.scales + 1, 1.0)
    least = np.sum(
        scales * np.minimum(blocks.space.least_over_measures(error[blocks.measure]), 0.0)
    )
    if blocks.space.measure_count > 1:
        radii = blocks.space.spread(after.model.nonmonotone) * (2 * np.abs(after.point.measure) + 1)
        least -= np.abs(error[blocks.measure]) @ radii
    least -= np.abs(error[blocks.others]) @ (2 * np.abs(vector[blocks.others]) + 1)
    return float(error @ vector - least)
