"""The one check between every solver and the user."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fuzzymeasure._errors import SolverError
from fuzzymeasure._programs.model import Model, Summand
from fuzzymeasure._programs.multipliers import Multipliers
from fuzzymeasure._solvers.base import Candidate, Run
from fuzzymeasure._solvers.bounds import gaps_at
from fuzzymeasure._solvers.general import GeneralSolver
from fuzzymeasure._terms.fit import Fit, Penalty
from fuzzymeasure._terms.losses import Squared
from fuzzymeasure._terms.pieces import DistanceTo, Linear
from fuzzymeasure._terms.unknowns import Point
from fuzzymeasure._types import FloatArray

Status = Literal["optimal", "inaccurate", "time_limit"]

_SMALL_SCALE = 1e-3


@dataclass(frozen=True, eq=False)
class Checked:
    """A valid answer, with figures that were computed from it alone."""

    point: Point
    objective: float
    gap: float
    status: Status
    violation: float
    multipliers: Multipliers
    iterations: int
    separable: bool = False

    @property
    def degenerate(self) -> bool:
        return self.point.scale == 0


def check(model: Model, candidate: Candidate, run: Run) -> Checked:
    """Repair a solver's answer, recompute its objective, and judge it."""
    raw = candidate.point
    if raw is not None and not np.isfinite(raw.stacked).all():
        raise SolverError("The solver returned numbers that are not finite. Try another solver.")
    valid = _valid_point(model, raw, run) if raw is not None and raw.scale > 0 else None
    objective = math.inf if valid is None else model.objective(valid)
    if model.scale is None and raw is not None:
        constant = _constant_model(model, raw, objective, candidate, run)
        if constant is not None:
            return constant
    if valid is None:
        start = model.point_at(run.start_measure(model), model.scale or _SMALL_SCALE)
        valid = _valid_point(model, start, run)
        objective = model.objective(valid)
    return _judge(model, valid, objective, candidate, run)


def _judge(model: Model, point: Point, objective: float, candidate: Candidate, run: Run) -> Checked:
    gaps = gaps_at(model, point, objective, candidate.multipliers)
    gap, allowed = gaps.anywhere, run.allowed_gap(objective)
    optimal = gap <= allowed
    conditions_hold = gaps.nearby <= allowed or objective - candidate.floor <= allowed
    if not optimal and conditions_hold and not _always_has_tight_gap(model):
        optimal, gap = True, math.nan
    separable = _separates(model, point)
    status: Status = "optimal"
    if separable or not optimal or not math.isfinite(objective):
        status = "time_limit" if run.seconds_left() <= 0 and not separable else "inaccurate"
    raw = candidate.point
    violation = _violation(model, raw) if raw is not None and point.scale else 0.0
    multipliers, iterations = candidate.multipliers, candidate.iterations
    return Checked(point, objective, gap, status, violation, multipliers, iterations, separable)


def _constant_model(
    model: Model, raw: Point, objective: float, candidate: Candidate, run: Run
) -> Checked | None:
    """Return the answer γ = 0 if it is the best one.

    A threshold on γ itself would not do: interior-point solvers never reach 0, and with a rare
    class they stop far from it.
    """
    zero = model.point_at(model.coordinates.uniform(), 0.0)
    if not model.monotone and raw.scale <= 1e-7 * np.abs(raw.scaled).max():
        return Checked(zero, model.objective(zero), math.nan, "optimal", 0.0, Multipliers(), 0)
    constant = model.objective(zero)
    if not constant <= objective + 1e-10 * abs(objective) or model.violation(zero) > run.tolerance:
        return None
    judged = _judge(model, zero, constant, candidate, run)
    return judged if judged.status == "optimal" or candidate.converged else None


def _valid_point(model: Model, raw: Point, run: Run) -> Point:
    point = _repaired(model, raw)
    if model.violation(point, relative=True) <= run.tolerance:
        return point
    # The solver stopped short of the declared constraints. Finding the nearest point within them
    # takes another solve, so without time for that, retreat toward a measure that meets them.
    anchor = point.scale * run.start_measure(model)
    for share in (0.01, 0.1, 0.5, 1.0) if run.seconds_left() <= 0 else ():
        scaled = point.scaled + share * (anchor - point.scaled)
        mixed = _repaired(model, Point(model.coordinates, scaled, point.offsets, point.scale))
        if model.violation(mixed, relative=True) <= run.tolerance:
            return mixed
    scale = point.scale if not model.callbacks else model.scale
    nearest = replace(model, summands=(Summand(1.0, DistanceTo(point), "a repair"),), scale=scale)
    moved = GeneralSolver().solve(nearest, Run(min(run.tolerance, 1e-6))).point
    if moved is not None and moved.scale > 0:
        point = _repaired(model, moved)
    if (missed := model.violation(point, relative=True)) > max(run.tolerance, 1e-8):
        raise SolverError(
            f"The answer misses a constraint by {missed:.1e}, and could not be repaired. "
            "Loosen the constraints a little, or try another solver."
        )
    return point


def _repaired(model: Model, raw: Point) -> Point:
    """Return the point with a measure that is exactly monotone and normalised."""
    coordinates, measure = model.coordinates, raw.normalized
    if model.monotone:
        if model.normalized and not coordinates.total @ measure > 0:
            measure = coordinates.uniform()
        measure = coordinates.made_monotone(measure, normalized=model.normalized)
    else:
        measure = _with_total_of_one(measure, coordinates.total)
    offsets = model.bounded_offsets(raw.offsets, raw.scale)
    return Point(
        coordinates, raw.scale * measure, offsets, raw.scale, max(raw.margin, 0.0), measure
    )


def _with_total_of_one(measure: FloatArray, total: FloatArray) -> FloatArray:
    return measure + (1 - total @ measure) / (total @ total) * total


def _violation(model: Model, raw: Point) -> float:
    missed = [model.violation(raw)]
    if model.monotone:
        missed.append(-model.coordinates.smallest_gains(raw.normalized).min())
    if model.normalized:
        missed.append(abs(float(model.coordinates.total @ raw.normalized) - 1))
    if raw.offsets.size and raw.scale > 0:
        outside = raw.offsets - model.bounded_offsets(raw.offsets, raw.scale)
        missed.append(np.abs(outside).max() / raw.scale)
    return float(max(missed))


def _always_has_tight_gap(model: Model) -> bool:
    """Tell whether this is least squares over the polytope, where the gap alone decides."""
    squares = [fit for _, fit in model.fits if isinstance(fit.loss, Squared)]
    bounded = model.scale is not None and model.monotone and model.normalized
    plain = not model.callbacks and not model.has_margin
    return bounded and plain and 0 < len(squares) == len(model.summands)


def _separates(model: Model, point: Point) -> bool:
    """Tell whether multiplying the point by any factor above 1 would lower the objective."""
    if model.scale is not None or not point.scale or model.callbacks or not model.fits:
        return False
    others = [piece for _, piece, _ in model.summands if not isinstance(piece, Fit | Linear)]
    if len(others) > len(model.spacings):
        return False
    falls = False
    for _, fit in model.fits:
        if isinstance(fit, Penalty) or not fit.loss.labels:
            return False
        scores = fit.scores(point.scaled, point.offsets)
        if (least := np.min(scores * fit.targets)) <= 0:
            return False
        falls |= fit.total(20 / least * scores) < fit.total(10 / least * scores)
    return falls
