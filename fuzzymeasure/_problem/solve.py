"""One solve from end to end: presolve, choose, iterate, check, postsolve."""

import contextlib
import math
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import at_most
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.units import Units
from fuzzymeasure._problem.conflicts import feasible
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import warn_of_void_margin
from fuzzymeasure._problem.sign_duals import sign_duals
from fuzzymeasure._problem.solution import Report, Solution
from fuzzymeasure._problem.values import Values
from fuzzymeasure._solvers.answer import Answer
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE, Run, read_limits
from fuzzymeasure._solvers.choice import is_automatic, read_solver
from fuzzymeasure._solvers.minimise import minimise
from fuzzymeasure._solvers.postsolve import postsolve
from fuzzymeasure._terms.selection import matched
from fuzzymeasure._types import FloatArray


def solve(
    description: Description,
    solver: Any = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    time_limit: float | None = None,
    verbose: bool = False,
    solver_options: Mapping[str, Any] | None = None,
    warm_start: Solution | SetFunction | None = None,
    *,
    reuse: Callable[[Model], Model] | None = None,
) -> Solution:
    """Return the solution, whatever its status and scale; `with_warnings` flags a poor one.

    `reuse` gives the model what the solves before it have built.
    """
    started = time.perf_counter()
    chosen = None if is_automatic(solver) else read_solver(solver)
    options = _read_options(solver_options, solver)
    tolerance, seconds = read_limits(tolerance, time_limit)
    title = chosen.name if chosen else "auto"
    bar = tqdm(desc=title, unit=" steps") if flag("verbose", verbose) else None
    with at_most(seconds), contextlib.nullcontext() if bar is None else bar:
        # Presolve: bind the terms in internal units, and find a point that meets the constraints.
        model = reuse(description.model()) if reuse else description.model()
        warm = None if warm_start is None else _warm_point(model, warm_start)
        model, point = feasible(description, model)
        run = Run(point, tolerance, options, warm, bar, reuses_hessians=reuse is not None)

        # Choose a method, iterate, and check the answer; again while that is not proven.
        answer = minimise(model, run, chosen)

        # Postsolve: a gap over all scales, exact zeros, diagnoses, and the user's units.
        answer = postsolve(answer, run)
        warn_of_void_margin(description, model, answer.checked.point)
    history = [(clock - started, objective) for clock, objective in run.history]
    return to_solution(description, answer, time.perf_counter() - started, history)


def to_solution(
    description: Description,
    answer: Answer,
    seconds: float,
    history: Sequence[tuple[float, float]] = (),
) -> Solution:
    """Return a checked answer in the user's units."""
    checked, model = answer.checked, answer.checked.model
    if model.callbacks:
        model.callbacks.value(checked.point)  # leaves their values in the user's own variables
    point, unit = checked.point.in_units(Units()), model.objective_unit
    measure, scale = None, None
    if description.has_one_measure:
        vector = point.normalized if point.scale else model.coordinates.uniform()
        kind = FuzzyMeasure if model.monotone and model.normalized else SetFunction
        measure = model.coordinates.to_function(vector if model.normalized else point.measure, kind)
        scale = point.scale
    bounds = description.threshold_bounds or (-np.inf, np.inf)
    thresholds = np.clip(point.offsets / (point.scale or math.nan), *bounds)
    objective, gap = unit * checked.objective, unit * checked.gap
    duals = _duals(description, answer.dual, checked)
    report = Report(answer.solver, answer.status, seconds, answer.iterations, gap, answer.violation)
    unknowns = (extra.name for extra in model.blocks.extras)
    return Solution(
        measure,
        scale,
        float(thresholds[0]) if thresholds.size else None,
        objective,
        report._with_history(history, objective),
        -point.scale * thresholds if point.scale else -point.offsets,
        {label: duals.get(label, math.nan) for label in description.constraints},
        dict(zip(unknowns, point.unknowns.tolist(), strict=True)),
        point.own or (),
        checked.separable,
        answer.separated_share,
        {variable: Values.at(point, variable) for variable in model.blocks.places},
    )


def _duals(description: Description, dual: Checked, answer: Checked) -> dict[Hashable, float]:
    """Return how fast the user's objective would fall if each constraint were loosened."""
    model, multipliers = dual.model, dual.multipliers
    rates = sign_duals(description._narrowed, dual) | dict(multipliers.callbacks)
    rates |= {label: rate / model.convex[label].unit for label, rate in multipliers.convex.items()}
    if multipliers.linear is not None:
        each = model.linear.divisors(answer.point) * np.abs(multipliers.linear) / model.linear.units
        rates |= model.linear.by_label(each)
    return {label: model.objective_unit * rate for label, rate in rates.items()}


def _read_options(options: Any, solver: Any) -> Mapping[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"solver_options must be a mapping of option names; got {options!r}.")
    if options and is_automatic(solver):
        raise InputError(
            f"The option {next(iter(options))!r} in solver_options belongs to one solver: name it, "
            'as in solver="clarabel".'
        )
    return options


def _warm_point(model: Model, earlier: Any) -> Point | None:
    """Return an earlier solution or a measure in this model's variables, if it fits them."""
    if not isinstance(earlier, Solution | SetFunction):
        kind = type(earlier).__name__
        raise InputError(f"warm_start must be an earlier Solution, or a measure; got {kind}.")
    blocks = model.blocks
    if (measure := _warm_measures(blocks, earlier)) is None:
        return None
    if not isinstance(earlier, Solution):
        scales = np.geomspace(0.1, 1000, 9) if model.free_scale else [1.0]
        return min((point_at(model, measure, scale) for scale in scales), key=model.objective)
    before = earlier._point_in(blocks, measure)
    point = point_at(model, measure, before.scales)
    if earlier._intercepts.size == blocks.offset_count > 0 and before.scale:
        offsets = point.scale / before.scale * before.offsets
        point.vector[blocks.offsets] = model.bounded_offsets(offsets, point.scale)
    point.vector[blocks.coefficients] = before.coefficients
    # An unknown that acts on no score is left at 0, where a margin meets its statements best.
    scored = before.unknowns * (model.reach[blocks.unknowns] > 0)
    point.vector[blocks.unknowns] = blocks.bounded_unknowns(scored)
    return point


def _warm_measures(blocks: Blocks, earlier: Solution | SetFunction) -> FloatArray | None:
    """Return the normalised measures. Several are taken from a solution of the same variables."""
    function = earlier._measure if isinstance(earlier, Solution) else earlier
    if function is not None and blocks.space.measure_count == 1:
        coordinates = blocks.coordinates
        measure = coordinates.from_function(matched(function, coordinates.criteria, "warm_start"))
        return (
            measure
            if measure is not None and math.isclose(coordinates.total @ measure, 1)
            else None
        )
    known, each = earlier._declared if isinstance(earlier, Solution) else {}, []
    for variable, place in blocks.places.items():
        if place.first is not None and variable not in known:
            raise InputError(
                f"warm_start has no value for {variable}. Give a solution of the same variables."
            )
        each += [] if place.first is None else [known[variable].vectors.ravel()]
    measure = np.concatenate(each) if each else blocks.space.uniform()
    return measure if measure.size == blocks.space.size and np.isfinite(measure).all() else None
