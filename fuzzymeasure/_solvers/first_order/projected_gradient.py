"""Accelerated projected gradient for unrestricted measures: no matrix but m entries a row."""

import math
from collections.abc import Iterator

from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.point import Point
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.built_in import BuiltIn
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.first_order.admm import Admm
from fuzzymeasure._solvers.first_order.steps import MOST_FACTOR, bounds_curvature, projected_step
from fuzzymeasure._solvers.lagrangian.method import Schedule, SmoothMethod
from fuzzymeasure._solvers.stalling import Stalling
from fuzzymeasure._types import EPSILON, FloatArray

_STEPS_BETWEEN_BOUNDS = 10
"""A lower bound takes a minimum cut, which costs as much as a step."""
_MOST_STALLS = 20
"""The gap may close slowly while the objective stands still, for so many bounds."""
_LEAST_FACTOR = 1e-6
"""The metric is a bound on the Hessian, and this much of it is always kept."""


class ProjectedGradient(BuiltIn):
    name = "projected_gradient"
    max_iterations, steps_if_smooth, safety = 2_000, 500, 0.5

    def refusal(self, model: Model) -> str | None:
        if not model.space.has_projection:
            return "it takes one measure, which is unrestricted and has 3 or more criteria"
        return super().refusal(model)

    def schedule(self, model: Model) -> Schedule:
        return Schedule(inner_steps=50, rho_growth=2.0, takes_linear=False)

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        is_penalised = model.l2_weights.any() or model.l1_weights.any()
        return Admm().iterates if is_penalised else _accelerated_iterates


def _accelerated_iterates(model: Model, start: Point) -> Iterator[Iterate]:
    """FISTA, with O'Donoghue and Candès's restart whenever its momentum points uphill."""
    here = ahead = Expansion(model, start)
    metric, momentum, factor, stalling = here.hessian_bound(), 1.0, 1.0, Stalling(_MOST_STALLS)
    while True:
        yield (iterate := here.iterate(Multipliers()))
        if stalling.is_stalled(here.objective, 4 * EPSILON * abs(here.objective), iterate.gap):
            return
        for _ in range(_STEPS_BETWEEN_BOUNDS):
            there, factor = _step(ahead, metric, max(0.9 * factor, _LEAST_FACTOR))
            if there is None:  # only rounding is left
                return
            step = there.point.vector - here.point.vector
            if (ahead.point.vector - there.point.vector) @ (metric * step) > 0:
                momentum, metric = 1.0, there.hessian_bound()
            previous, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
            here, ahead = there, here.toward(there, 1 + (previous - 1) / momentum)
            if not math.isfinite(ahead.objective):  # two thresholds have crossed
                ahead, momentum = here, 1.0


def _step(here: Expansion, metric: FloatArray, factor: float) -> tuple[Expansion | None, float]:
    """Take the longest step, from this factor of the metric on, that bounds the curvature."""
    while factor < MOST_FACTOR:
        there = projected_step(here, here.gradient, factor * metric)
        if bounds_curvature(factor * metric, here, there):
            return there, factor
        factor *= 2
    return None, factor
