"""Whether constraints can be met together, and by how much they must be loosened if not."""

import contextlib
import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._check.bounds import lagrangian, lower_bounds
from fuzzymeasure._check.repair import repaired
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import OutOfTimeError, abandonable, stop_if_abandoned
from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import SparseDesign
from fuzzymeasure._errors import NoFeasiblePointError, SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.blocks import Extra
from fuzzymeasure._model.closed_forms import on_rows
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE, LinearSystem
from fuzzymeasure._model.losses import Squared
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._solvers.base import Iterate, Method, Run
from fuzzymeasure._solvers.choice import automatic_methods
from fuzzymeasure._solvers.cvxpy.method import CvxpyMethod
from fuzzymeasure._solvers.linear import EXTREME_TOLERANCE, LinearProgram
from fuzzymeasure._solvers.minimise import first_proven
from fuzzymeasure._types import FloatArray

_LEAST_SCALE = 1e-6
"""Callbacks that allow no larger scale allow none."""
_SIMPLEX_ERROR = 1e-12
"""Two optima of the simplex method that differ by less are the same."""
_TILT = 1e-6
"""Costs of this size break ties among the measures, and are seldom worth any loosening."""
_MARGINS = (1e-2, 0.0)
"""The search first aims this far below the bounds, so that it gets within them in a few steps."""
_CONVERGED = 1e-3
"""A lower bound that holds only nearby counts once it is within this share of the excess."""


class Loosened(NamedTuple):
    """The least loosening that lets some constraints be met; ∞ if none does."""

    amount: float = math.inf
    """Counted so that up to `STATEMENT_TOLERANCE` is within each statement's own tolerance."""
    point: Point | None = None
    multipliers: Mapping[Hashable, float] = {}
    """Of the linear constraints, by label."""


def least_loosening(
    model: Model, labels: Collection[Hashable], loosened: Collection[Hashable]
) -> Loosened:
    """Return by how much the `loosened` constraints must give for all `labels` to be met.

    The linear ones are asked first, at a total of 1, since ν = 0 meets them while the scale is
    free. Those that may speak of the scale follow: linear ones, callbacks, and convex bounds.
    """
    model = model.only(labels)
    later = model.callbacks is not None and model.free_scale
    first = model.only(model.linear.labels) if later else replace(model, convex={})
    try:
        found = _least_loosening(_away_from_zero(first), loosened)
        if model.limits_scales and found.amount <= STATEMENT_TOLERANCE:
            found = _with_scales(first, found, loosened)
        if found.point is None or found.amount > STATEMENT_TOLERANCE or not (later or model.convex):
            return found
        model, point = met_by(model, found.point)
        if later:
            point = _with_some_scale(replace(model, convex={}))
        return found._replace(point=_within_convex(model, point) if model.convex else point)
    except NoFeasiblePointError:
        return Loosened()


def contradict(model: Model, labels: Collection[Hashable]) -> bool:
    """Tell whether no measure meets these constraints, even within their tolerances."""
    return least_loosening(model, labels, labels).amount > STATEMENT_TOLERANCE


def least_excess(model: Model, labels: Collection[Hashable], label: Hashable) -> float:
    """Return by how much one convex bound must rise for all `labels` to be met, in its own unit."""
    others, constraint = [other for other in labels if other != label], model.convex[label]
    if (point := least_loosening(model, others, others).point) is None:
        return math.inf
    bare, point = met_by(model.only(others), point)
    least = replace(bare, summands=(*constraint.summands, *bare.summands))
    checked = first_proven(least, Run(point)).checked
    excess = checked.user_objective - constraint.bound
    return constraint.unit * excess if checked.optimal else math.inf


def met_by(model: Model, point: Point) -> tuple[Model, Point]:
    """Return the model with its linear constraints moved so that the repaired point meets them.

    Without this, statements that contradict each other in their last digit would leave solvers
    nothing to converge to, and the check no optimum to bound.
    """
    point = repaired(model, point)
    shortfall = model.linear.shortfall(point)
    return replace(model, linear=model.linear.loosened(shortfall)), point


def least_linear(model: Model, slopes: FloatArray) -> Iterate:
    """Return the least slopes·vector, for a model with no objective and no convex constraint."""
    if not model.callbacks:
        return LinearProgram(model).least(slopes)
    found = _by_clarabel(model, Linear(model.blocks, slopes))
    return found._replace(objective=float(slopes @ found.point.vector))


def _away_from_zero(model: Model) -> Model:
    """Return the model with its free scales at 1, and without the constraints on those.

    A statement on a mean may need unequal scales. Then they are only kept from falling below 1.
    """
    pinned, space = model.pinned(), model.space
    if not model.free_scale or (pinned.linear.per < space.measure_count).all():
        return pinned
    least = LinearSystem.between(space.total_rows[np.flatnonzero(model.free)], 1.0, math.inf)
    unknowns = np.zeros((len(least), model.blocks.unknown_count))
    least = replace(least, unknowns=unknowns, tolerances=0 * least.tolerances, per=least.per - 1)
    linear = replace(LinearSystem.stack([pinned.linear, least]), labels=model.linear.labels)
    return replace(model, linear=linear)


def _with_scales(model: Model, found: Loosened, loosened: Collection[Hashable]) -> Loosened:
    """Return the least loosening of all constraints, given that of those that ignore the scales."""
    assert found.point is not None
    system = model.linear
    # Only the constraints on scales give now, so the others move as they had to.
    shortfall = system.shortfall(found.point) * (system.per >= 0)
    system = replace(system.loosened(shortfall), tolerances=system.tolerances * (system.per < 0))
    scaled = _least_loosening(replace(model, linear=system), loosened)
    assert scaled.point is not None
    point, space = scaled.point, model.space
    normalized = np.where(space.spread(point.scales > 0), point.normalized, found.point.normalized)
    return scaled._replace(point=point.with_measures(normalized, point.scales))


def _least_loosening(model: Model, loosened: Collection[Hashable]) -> Loosened:
    """Minimise one more unknown, which loosens each constraint in proportion to its tolerance."""
    given, system = model.blocks, model.linear.one_sided()
    unknown = np.append(np.ones(given.unknown_count) * given.units.unknown, 1)
    extras = (*given.extras, Extra("loosening", 0.0))
    blocks = replace(given, extras=extras, units=replace(given.units, unknown=unknown))
    factors = system.belongs_to(loosened) * system.tolerances / STATEMENT_TOLERANCE
    system = replace(system, unknowns=np.column_stack([system.unknowns, factors]))
    slopes = np.eye(1, blocks.size, blocks.size - 1)[0]
    found = _least(replace(model, blocks=blocks, linear=system), slopes)
    duals = found.multipliers.linear
    by_label = {} if duals is None else system.by_label(np.abs(duals))
    return Loosened(found.objective, model.point(found.point.vector[:-1]), by_label)


def _least(model: Model, slopes: FloatArray) -> Iterate:
    """Simple measures usually meet the statements, or miss them by no more than any other does."""
    space, enough = model.space, np.inf
    if model.callbacks or space.has_rays or model.nonmonotone.any():
        return least_linear(model, slopes)
    with contextlib.suppress(NoFeasiblePointError):
        simple = LinearProgram(model, simple=True).least(slopes)
        if simple.objective <= _SIMPLEX_ERROR:
            return simple
        enough = simple.objective - _SIMPLEX_ERROR
    program = LinearProgram(model)
    if isinstance(space, Coordinates):
        # Monotonicity implies that Shapley values are 0 or more, which shows a conflict sooner.
        program.require(model.blocks.join([space.interaction((i,)) for i in range(space.count)]))
    # At a loosening of 0 every reduced cost is 0, and among the dense gains of Möbius coefficients
    # the simplex method may then stall for ever. So gains are added under tilted costs.
    may_stall = not (model.free_scale or space.has_projection)
    found = program.least(slopes, -np.inf if may_stall else enough)
    if may_stall and found.objective < enough:
        tilt = model.blocks.join(_TILT * np.random.default_rng(0).random(space.size))
        point = program.least(slopes + tilt, enough + np.abs(tilt).sum()).point
        if (amount := float(slopes @ point.vector)) <= _SIMPLEX_ERROR:
            return Iterate(point, Multipliers(), amount, 0.0)
        found = program.least(slopes, enough)
    return found._replace(point=simple.point) if found.objective >= enough else found


def _with_some_scale(model: Model) -> Point:
    """Return a feasible point whose scale is as near to 1 as it goes, unless that is 0."""
    totals = SparseDesign(sparse.csr_array(model.space.total_rows))
    ones, of_totals = np.ones(model.space.measure_count), ScoreMap.of_measure(model.blocks, totals)
    from_one = LocalFit(model.blocks, of_totals, on_rows(Squared(), ones), ones)
    if (point := _by_clarabel(model, from_one).point).scale < _LEAST_SCALE:
        raise NoFeasiblePointError("Only a scale of 0 meets the constraints.")
    return repaired(model, replace(point, own=None))


def _by_clarabel(model: Model, objective: Part) -> Iterate:
    run = Run(model.point(model.blocks.join()), EXTREME_TOLERANCE)
    *_, last = CvxpyMethod("clarabel").iterates(model.plus(objective, "a quantity"), run)
    if last.gap:
        raise SolverError(
            "The solver could not tell whether the constraints can be met. Loosen those that "
            "leave next to no room."
        )
    return last


def _within_convex(model: Model, start: Point) -> Point:
    """Return a feasible point, from one that meets all but the convex constraints.

    Raises:
        NoFeasiblePointError: there is none.
    """
    run = Run(start, warm_start=start)
    failure = SolverError(
        "The solvers could not tell whether the bounds on convex terms can be met. Raise those "
        "that leave next to no room."
    )
    for method in automatic_methods(model, run):
        for margin in _MARGINS:
            try:
                found = abandonable(partial(_search, method, model, margin, run))
            except NoFeasiblePointError as error:  # a solver's word, for want of a proof
                failure = failure if margin else error
            except OutOfTimeError:
                raise
            except (SolverError, SizeLimitError, UnboundedError):
                break
            else:
                if isinstance(found, Multipliers):
                    raise NoFeasiblePointError("No measure meets the constraints.")
                if found is not None:
                    return found
    raise failure


@np.errstate(all="ignore")
def _search(method: Method, model: Model, margin: float, run: Run) -> Point | Multipliers | None:
    """Return a feasible point, multipliers that prove that there is none, or None for neither."""
    tighter = {label: replace(c, bound=c.bound - margin) for label, c in model.convex.items()}
    for count, iterate in enumerate(method.iterates(replace(model, convex=tighter), run)):
        stop_if_abandoned()
        point = Checked.of(model, iterate.point, run.tolerance, run.feasible).point
        if model.violation(point) <= STATEMENT_TOLERANCE:
            return point
        if iterate.gap < 0 and _rules_out(model, point, iterate.multipliers):
            return iterate.multipliers
        if count >= method.max_iterations:
            break
    return None


def _rules_out(model: Model, point: Point, multipliers: Multipliers) -> bool:
    """Tell whether the sum of the excesses, by these multipliers, is above 0 everywhere."""
    bounds = lower_bounds(model, point, 0.0, multipliers)
    here = lagrangian(model, multipliers.convex).objective(point)
    least = max(bounds) if here - bounds.nearby <= _CONVERGED * here else bounds.anywhere
    return least > STATEMENT_TOLERANCE * sum(multipliers.convex.values())
