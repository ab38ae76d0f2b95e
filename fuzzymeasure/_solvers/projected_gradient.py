"""Accelerated projected gradient for unrestricted measures.

The projection is exact: weighted isotonic regression on the subset lattice. Its weights are a
diagonal bound on the Hessian, since subsets differ by orders of magnitude in how many rows touch
them. No matrix larger than m entries a row is built.
"""

import math
from collections.abc import Iterator

import numpy as np

from fuzzymeasure._coordinates.values import ValueCoordinates
from fuzzymeasure._errors import SolverError
from fuzzymeasure._lattice.isotonic import isotonic_regression
from fuzzymeasure._programs.model import Model
from fuzzymeasure._programs.multipliers import Multipliers
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.iterative import IterativeSolver
from fuzzymeasure._solvers.smooth import Expansion, Iterate
from fuzzymeasure._terms.fit import Fit
from fuzzymeasure._terms.losses import KinkedLoss
from fuzzymeasure._terms.unknowns import Point
from fuzzymeasure._types import FloatArray

_STEPS_BETWEEN_BOUNDS = 10
_MOST_STALLS = 20
_LEAST_STIFFNESS = 1e-6


class ProjectedGradientSolver(IterativeSolver):
    name = "projected_gradient"
    max_iterations = 20_000
    safety = 0.5
    steps_a_round = 200

    def declines(self, model: Model) -> str | None:
        if not isinstance(model.coordinates, ValueCoordinates) or not model.normalized:
            return "it takes unrestricted measures on 3 or more criteria"
        if len(model.rows) or model.threshold_bounds is not None:
            return "it takes no declared constraints and no threshold_bounds"
        return super().declines(model)

    def suits(self, model: Model) -> bool:
        # Dense Newton steps cost the cube of the size, but mind neither kinks nor conditioning.
        kinked = any(isinstance(fit.loss, KinkedLoss) for _, fit in model.fits)
        return model.coordinates.count > (11 if kinked or not model.monotone else 9)

    def takes_kinks_of(self, fit: Fit) -> bool:
        return False

    def iterates(self, model: Model, start: Point, run: Run) -> Iterator[Iterate]:
        here = ahead = Expansion(model, start)
        metric, momentum, stiffness = _diagonal_bound(here), 1.0, 1.0
        yield Iterate(start, Multipliers(), here.objective, here.gap(Multipliers()))
        stalls = 0
        while stalls < _MOST_STALLS:
            before = here.objective
            for _ in range(_STEPS_BETWEEN_BOUNDS):
                there, stiffness = _step(ahead, metric, max(0.9 * stiffness, _LEAST_STIFFNESS))
                step = there.point.stacked - here.point.stacked
                if (ahead.point.stacked - there.point.stacked) @ (metric * step) > 0:
                    momentum = 1.0  # it has carried the point uphill
                    metric = _diagonal_bound(there)
                previous, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
                here, ahead = there, here.toward(there, 1 + (previous - 1) / momentum)
                if not math.isfinite(ahead.objective):  # thresholds have crossed
                    ahead, momentum = here, 1.0
                if run.seconds_left() <= 0:
                    break
            stalls = stalls + 1 if abs(before - here.objective) <= 1e-15 * abs(before) else 0
            yield Iterate(here.point, Multipliers(), here.objective, here.gap(Multipliers()))


def _step(here: Expansion, metric: FloatArray, stiffness: float) -> tuple[Expansion, float]:
    """Take the longest step, from this stiffness on, for which the metric bounds the curvature."""
    while stiffness < 1 / _LEAST_STIFFNESS**3:
        aim = here.point.stacked - here.gradient / (stiffness * metric)
        there = Expansion(here.model, _project(here.model, aim, metric))
        step = there.point.stacked - here.point.stacked
        rise = there.objective - here.objective - here.gradient @ step
        if rise <= stiffness / 2 * (step @ (metric * step)) + 1e-14 * abs(here.objective):
            return there, stiffness
        stiffness *= 2
    raise SolverError("No step lowers the objective. Bring the data to a moderate scale.")


def _project(model: Model, aim: FloatArray, metric: FloatArray) -> Point:
    size, scale = model.coordinates.size, model.scale or 1.0
    table, weights = np.append(0.0, aim[:size] / scale), np.append(1.0, metric[:size])
    if model.monotone:
        table = isotonic_regression(table, weights, pin_full=model.scale is not None)
    else:
        table[-1] = max(table[-1], 0.0) if model.scale is None else 1.0
    return model.point(np.append(scale * table[1:], aim[size:]))


def _diagonal_bound(here: Expansion) -> FloatArray:
    model = here.model
    size = model.coordinates.size
    bound = np.zeros_like(here.point.stacked)
    for weight, fit, curvatures in here.curvatures():
        bound += weight * fit.hessian_row_sums(curvatures + 1e-3 * (curvatures.max() or 1.0), model.offset_count)
    for weight, spacing in model.spacings:
        bound[size:] += weight * np.abs(spacing.hessian(here.point.offsets)).sum(axis=1)
    # Subsets that no row touches need a floor.
    return np.maximum(bound, FLOOR * np.median(bound[bound > 0]))
FLOOR=1e-2
