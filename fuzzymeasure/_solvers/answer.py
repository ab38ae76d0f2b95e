"""From what a method has reached to a checked answer."""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fuzzymeasure._check.repair import violation
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._check.zero_scale import at_zero_scale, without_idle_measures
from fuzzymeasure._clock import OutOfTimeError, abandonable, overtime, seconds_left
from fuzzymeasure._errors import SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Quadratic
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.cvxpy.method import CvxpyMethod
from fuzzymeasure._solvers.driver import Progress, drive

_CHECK_SECONDS = 0.8
"""How long after the time limit the check may go on bounding the error."""
_SHARES = (1e-4, 1e-3, 0.01, 0.1, 0.5, 1.0)
"""How far toward the feasible point one that misses a constraint is moved, in turn."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A checked point, and how it came about."""

    solver: str
    checked: Checked
    dual: Checked
    """The verdict whose multipliers tell what each constraint costs."""
    iterations: int = 0
    violation: float = 0.0
    timed_out: bool = False
    short_step: bool = False
    separated_share: float = 0.0
    """The share of the rows whose loss falls for ever with the scale, at no cost to the others."""

    @property
    def status(self) -> str:
        unproven = "time_limit" if self.timed_out else "inaccurate"
        return "optimal" if self.checked.optimal else unproven


def check(model: Model, solver: str, progress: Progress, run: Run) -> Answer:
    """Repair a method's point, recompute its objective, and bound its error."""
    iterates = progress.iterates
    if iterates and not np.isfinite(iterates[0].point.vector).all():
        raise SolverError(f"{solver} returned numbers that are not finite. Try another solver.")
    if iterates and seconds_left() > 0:  # otherwise any point that is at hand may be the best
        iterates = iterates[:1]
    elif not (progress.best and math.isfinite(progress.best.objective)):
        iterates += [Iterate(point) for point in (run.warm_start, run.feasible) if point]
    with overtime(_CHECK_SECONDS), np.errstate(all="ignore"):
        found, iterate = _best_feasible(model, iterates, run)
        checked, raw = found, iterate.point
        if model.free_scale and model.space.measure_count == 1:
            checked = at_zero_scale(found, raw, run.feasible.normalized)
        with contextlib.suppress(OutOfTimeError):
            checked = abandonable(lambda: checked.bounded_by(iterate.multipliers), slow=False)
        missed = violation(model, raw) if checked.point.scale else 0.0
    dual = checked
    if progress.converged and not checked.optimal and not checked.separable:
        # The point may be right, and only its multipliers poor.
        dual = run.reference(checked.point) or checked
        checked = checked.with_bounds_of(dual)
    if (
        checked.point is not found.point and not checked.point.scale and not checked.optimal
    ):  # a scale of 0 takes a proof
        checked = replace(found, bounds=checked.bounds)
    timed_out = not checked.separable and seconds_left() <= 0
    return Answer(solver, checked, dual, progress.steps, missed, timed_out, iterate.short_step)


def _best_feasible(model: Model, iterates: list[Iterate], run: Run) -> tuple[Checked, Iterate]:
    repaired, failure = [], SolverError()
    for iterate in iterates:
        try:
            repaired.append((_within_constraints(model, iterate.point, run), iterate))
        except SolverError as error:
            failure = error
    if not repaired:
        raise failure
    return min(repaired, key=lambda pair: pair[0].objective)


def _within_constraints(model: Model, raw: Point, run: Run) -> Checked:
    """Return the repaired point, moved as little as needed to meet the declared constraints."""
    found = Checked.of(model, raw, run.tolerance, run.feasible)
    if model.free_scale and model.space.measure_count > 1:
        found = without_idle_measures(found)
    point, goal = found.point, run.feasible
    if (missed := model.violation(point)) <= max(run.tolerance, STATEMENT_TOLERANCE):
        return found
    if not (model.callbacks or model.convex or model.limits_scales):
        # Then any scales, offsets and coefficients are feasible.
        moved = point.with_measures(goal.normalized, point.scales)
        moved.vector[model.blocks.unknowns] = goal.unknowns
        goal = moved
    vectors = [(1 - share) * point.vector + share * goal.vector for share in _SHARES]
    if seconds_left() > 0 and not model.convex:
        with contextlib.suppress(SolverError, SizeLimitError, UnboundedError):
            vectors[:0] = _projections(model, point, run)
    for vector in vectors:
        found = Checked.of(model, model.point(vector), run.tolerance, run.feasible)
        if model.violation(found.point) <= max(run.tolerance, STATEMENT_TOLERANCE):
            return found
    raise SolverError(
        f"The answer misses a constraint by {missed:.1e}, and could not be repaired. "
        "Loosen the constraints a little, or try another solver."
    )


def _projections(model: Model, point: Point, run: Run) -> list:
    """Return the nearest feasible vector, if Clarabel finds it in time."""
    # A free scale would let the nearest point be 0, so each measure is moved at its own scale.
    at_own_scale = not (model.callbacks or model.limits_scales)
    scales = point.scales if at_own_scale else 1.0
    start = point.with_measures(point.normalized, 1.0) if at_own_scale else point
    identity = sparse.eye_array(model.blocks.size, format="csr")
    nearest = model.only().plus(Quadratic(model.blocks, identity, start.vector), "a repair")
    nearest = nearest.pinned() if at_own_scale else nearest
    reached = drive(CvxpyMethod("clarabel"), nearest, Run(run.feasible)).iterates
    return [each.point.with_measures(each.point.measure, scales).vector for each in reached[:1]]
