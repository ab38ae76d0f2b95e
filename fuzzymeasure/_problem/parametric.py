"""The best λ-measure or WOWA that a local search finds, by sequential convex programming.

Each step solves the problem with the measure linearised in its parameters, within a trust region.
So any objective will do. A step is judged by an exact penalty on the statements; where the region
cannot meet those, it only lessens their violation, as in the method of Byrd and Omojokun.
"""

import contextlib
import math
import time
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._check.tolerance import negligible_gap
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import at_most, seconds_left
from fuzzymeasure._coordinates.limits import MAX_UNRESTRICTED_CRITERIA
from fuzzymeasure._coordinates.tangent import TangentCoordinates
from fuzzymeasure._errors import (
    InfeasibleError,
    InputError,
    SizeLimitError,
    SolverError,
    UnboundedError,
    warn,
)
from fuzzymeasure._inputs.arguments import flag, one_of
from fuzzymeasure._measures.distorted import MAX_CRITERIA, Distorted, LambdaMeasure, Wowa
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE, LinearSystem
from fuzzymeasure._model.point import Point
from fuzzymeasure._problem.built_in import Narrowed
from fuzzymeasure._problem.conflicts import feasible
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.feasibility import least_loosening, met_by
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import to_solution
from fuzzymeasure._problem.values import Values
from fuzzymeasure._solvers.answer import Answer
from fuzzymeasure._solvers.base import Run, read_limits
from fuzzymeasure._solvers.minimise import minimise
from fuzzymeasure._solvers.postsolve import over_all_scales, postsolve
from fuzzymeasure._solvers.reformulations import ScaleReward
from fuzzymeasure._terms.term import LinearConstraint

MAX_BOUNDED_CRITERIA = 12
"""Past this, the unrestricted optimum takes far longer than the search."""
_NAMES = {"lambda": "λ-measure", "wowa": "WOWA"}
_BALANCE = "the two halves of the trust region"
_EXPONENTS = (0.0, 3.0, -3.0)
"""The search starts from equal weights with each of these."""
_RANDOM_STARTS = 10
"""So many more are tried while no measure is known to meet the statements."""
_MOST_STEPS, _LEAST_RADIUS, _MOST_RADIUS = 100, 1e-7, 4.0
_CLOSING_STEPS = 12
"""The region shrinks in the last steps, since the violation falls with its square."""
_STALLED = 1e-4
"""A violation that a step can lessen only by this share is at a local minimum."""
_POOR, _GOOD = 0.25, 0.75
"""Below and above these shares of a step's predicted gain, the region shrinks and grows."""


def best_in_family(
    description: Description, family: str, tolerance: float, time_limit: float | None, verbose: bool
) -> Solution:
    """Return the solution of `Problem.solve_family`, whatever its status and scale."""
    description.require_one_measure("solve_family", "it searches the parameters of that measure")
    family, count = one_of("family", family, _NAMES), len(description.criteria)
    (tolerance, seconds), hidden = read_limits(tolerance, time_limit), not flag("verbose", verbose)
    if not description.monotone:
        raise InputError("The problem has monotone=False, but both families are monotone; drop it.")
    for label in description.nonlinear:
        raise InputError(
            f"solve_family takes only linear constraints, and {description.show(label)} is not. "
            "Move it into the objective, as a penalty."
        )
    if count > (MAX_UNRESTRICTED_CRITERIA if description.declared_measures else MAX_CRITERIA):
        raise SizeLimitError(
            f"solve_family takes {MAX_CRITERIA} criteria, or {MAX_UNRESTRICTED_CRITERIA} for a "
            f"MeasureVariable; the problem has {count}. Use fewer, or solve with k_additive=2."
        )
    order, name = description.k_additive or count, _NAMES[family]
    is_placeholder = order == 1 and count > MAX_UNRESTRICTED_CRITERIA
    if description.interactions is not None or (order < count and not is_placeholder):
        stated = f"k_additive={order}" if description.interactions is None else "interactions"
        way_out = "Set k_additive=1" if count > MAX_UNRESTRICTED_CRITERIA else "Leave it out"
        warn(
            f"solve_family ignores {stated}, since any criteria may interact in a {name}. "
            f"{way_out} to accept that, or use solve()."
        )
    with at_most(seconds), tqdm(desc=family, unit=" steps", disable=hidden) as progress:
        unrestricted = replace(description, k_additive=None, interactions=None)
        return _Search(unrestricted, tolerance, progress).run(family)


@dataclass(frozen=True, eq=False)
class _Linearised(Description):
    tangent: Any = None

    @cached_property
    def _narrowed(self) -> dict[Any, Narrowed]:
        return dict.fromkeys(self._measures, Narrowed(self.tangent, []))


@dataclass(frozen=True, eq=False, repr=False)
class _OnTangent(LinearConstraint):
    """A structural constraint, which knows only values and coefficients; or else the balance."""

    stated: LinearConstraint | None = None

    def _system(self, coordinates: Any) -> LinearSystem:
        if self.stated is None:
            return LinearSystem.between(coordinates.balance[np.newaxis], 0.0, 0.0)
        system = self.stated._system(coordinates.listed)
        return replace(system, matrix=sparse.csr_array(system.matrix @ coordinates.table))


class _State(NamedTuple):
    """A member of the family with values of the other variables, and the problem around it."""

    description: _Linearised
    checked: Checked
    violation: float
    dual: Checked

    @property
    def tangent(self) -> TangentCoordinates:
        return self.description.tangent

    @property
    def objective(self) -> float:
        return self.checked.user_objective


class _Search:
    def __init__(self, description: Description, tolerance: float, progress: Any) -> None:
        self._description, self._tolerance, self._progress = description, tolerance, progress
        constraints: Any = {
            label: _OnTangent(each) if isinstance(each, LinearConstraint) else each
            for label, each in description.constraints.items()
        } | {_BALANCE: _OnTangent()}
        stated: Any = {each.name: getattr(description, each.name) for each in fields(description)}
        self._linearised = replace(_Linearised(**stated), constraints=constraints)
        self._started, self._history = time.perf_counter(), list[tuple[float, float]]()
        self._best: _State | None = None
        self._conflict: tuple[float, list[Hashable]] = math.inf, []
        self._steps, self._bound = 0, -math.inf

    def run(self, family: str) -> Solution:
        starts, failure, has_ended = self._starts(family), None, False
        self._bound = self._lower_bound(starts[-1])
        for number, start in enumerate(starts):
            try:
                self._keep(self._descend(self._state(start, 1.0)), self._tolerance)
                has_ended = True
            except SolverError as error:
                failure = error
            is_enough = number + 1 >= len(_EXPONENTS) and self._best is not None
            if is_enough or seconds_left() <= 0 or self._is_proven():
                break
        if failure and not has_ended and seconds_left() > 0:
            raise failure
        return self._solution(family)

    def _starts(self, family: str) -> list[Distorted]:
        count, rng = len(self._description.criteria), np.random.default_rng(0)
        drawn = [(np.full(count, 1 / count), exponent) for exponent in _EXPONENTS]
        drawn += [(rng.dirichlet([1] * count), rng.normal(0, 4)) for _ in range(_RANDOM_STARTS)]
        starts = (LambdaMeasure(weights, np.array([exponent])) for weights, exponent in drawn)
        knots = np.linspace(0, 1, count + 1)
        return [
            each if family == "lambda" else Wowa(each.weights, np.diff(each.distortion(knots)))
            for each in starts
        ]

    def _lower_bound(self, member: Distorted) -> float:
        """Return the optimum of all measures, or what the terms are never below.

        The member must be a random one, at which no term is flat by chance. This also refuses a
        term past its size limit, and raises the conflict of statements that no measure can meet.
        """
        model = self._state(member, 1.0).checked.model
        bound = model.objective_unit * model.lower_bound
        if len(self._description.criteria) <= MAX_BOUNDED_CRITERIA:
            failures = SolverError, SizeLimitError, UnboundedError
            with at_most(seconds_left() / 2), contextlib.suppress(*failures):
                model, point = feasible(self._description, self._description.model())
                answer = minimise(model, run := Run(point, self._tolerance / 4))
                if math.isnan((convex := answer.checked).gap) and convex.model.free_total:
                    convex = over_all_scales(ScaleReward(convex), answer, run)
                bound = max(bound, convex.model.objective_unit * convex.bounds.anywhere)
        return bound

    def _descend(self, state: _State) -> _State:
        """Return the state at which the steps from here end."""
        radius, penalty = 1.0, state.checked.model.objective_unit
        for steps_left in range(_MOST_STEPS, 0, -1):
            self._keep(state, STATEMENT_TOLERANCE)
            if seconds_left() <= 0 or radius < _LEAST_RADIUS:
                break
            point, left, answer = self._step(state)
            if answer and not point.scale:
                return state._replace(checked=answer.checked, violation=0.0)
            trial = self._state(state.tangent.member_at(point.normalized), radius, point)
            predicted, actual = state.violation - left, state.violation - trial.violation
            if answer:
                state, trial = (each._replace(dual=answer.dual) for each in (state, trial))
                self._keep(trial, STATEMENT_TOLERANCE)
                gain = state.objective - answer.checked.user_objective
                if predicted <= STATEMENT_TOLERANCE and gain <= self._allowed(state) / 4 < math.inf:
                    break
                penalty = max(penalty, -2 * gain / predicted) if predicted > 0 else penalty
                predicted = gain + penalty * predicted
                actual = state.objective - trial.objective + penalty * actual
            elif predicted <= _STALLED * state.violation:
                break
            state = trial if actual > 0 else state
            is_poor = steps_left <= _CLOSING_STEPS or not actual > _POOR * max(predicted, 0.0)
            if is_poor or (actual >= _GOOD * predicted and radius < _MOST_RADIUS):
                radius *= 0.25 if is_poor else 2
                resized = self._state(state.tangent.member, radius, state.checked.point)
                state = resized._replace(dual=state.dual)
        return state

    def _step(self, state: _State) -> tuple[Point, float, Answer | None]:
        """Return the best point of the region and its violation, and if that is 0 the answer."""
        model, labels = state.checked.model, list(self._description.constraints)
        self._steps += 1
        self._progress.update()
        start = state.checked.point.with_measures(model.space.uniform(), 1.0)
        if labels:
            found = least_loosening(model, model.labels, labels)
            if found.point is None:
                raise SolverError("The search lost its way in rounding. Loosen the statements.")
            if found.amount > STATEMENT_TOLERANCE:
                active = [label for label in labels if found.multipliers.get(label)]
                self._conflict = min(self._conflict, (state.violation, active), key=lambda c: c[0])
                point = point_at(model, found.point.normalized, 1.0, found.point.unknowns)
                return point, found.amount, None
            model, start = met_by(model, found.point)
        run = Run(start, self._tolerance / 10, warm_start=state.checked.point)
        answer = minimise(model, run)
        answer = answer if answer.checked.point.scale else postsolve(answer, run)
        return answer.checked.point, 0.0, answer

    def _state(self, member: Distorted, radius: float, others: Point | None = None) -> _State:
        tangent = TangentCoordinates(self._description.criteria, member, radius)
        description = replace(self._linearised, tangent=tangent)
        model = description.model()
        point = point_at(model, tangent.uniform(), 1.0)
        if others is not None:
            others = others.in_units(model.blocks.units)
            point = Point(model.blocks, others.vector, 1.0)
            point = point.with_measures(tangent.uniform(), others.scales)
        checked, system = Checked.of(model, point, self._tolerance, point), model.linear
        missed = np.abs(system.shortfall(checked.point)) * STATEMENT_TOLERANCE / system.tolerances
        return _State(description, checked, float(missed.max()), checked)

    def _keep(self, state: _State, most_violation: float) -> None:
        best = math.inf if self._best is None else self._best.objective
        if state.violation <= most_violation and state.objective <= best:
            self._best = state
            self._history.append((time.perf_counter() - self._started, state.objective))

    def _allowed(self, state: _State) -> float:
        model, point, objective = state.checked.model, state.checked.point, state.checked.objective
        negligible = negligible_gap(model, point, objective)
        return model.objective_unit * (self._tolerance * abs(objective) + negligible)

    def _is_proven(self) -> bool:
        best = self._best
        return best is not None and best.objective - self._bound <= self._allowed(best) < math.inf

    def _solution(self, family: str) -> Solution:
        best, timed_out = self._best, seconds_left() <= 0
        if best is None and timed_out:
            raise SolverError(
                f"The time limit ended the search before any {_NAMES[family]} was found that "
                "meets the constraints. Allow more time."
            )
        if best is None:
            conflict = self._conflict[1] or list(self._description.constraints)
            raise InfeasibleError(
                f"No {_NAMES[family]} was found that meets "
                f"{', '.join(map(self._description.show, conflict))}. The search is local, so one "
                "may yet exist. Loosen those, or use solve(), which is not bound to the family.",
                conflict,
            )
        answer = Answer("sequential_convex", best.checked, best.dual, self._steps, best.violation)
        seconds, member = time.perf_counter() - self._started, best.tangent.member
        found = to_solution(best.description, answer, seconds, self._history)
        is_proven = self._is_proven() and not best.checked.separable
        report = replace(
            found.report,
            status="optimal" if is_proven else "time_limit" if timed_out else "local",
            gap=max(found.objective - self._bound, 0.0) if self._bound > -math.inf else math.nan,
        )._with_history(self._history, found.objective)
        return replace(
            found,
            report=report,
            _duals={label: found._duals[label] for label in self._description.constraints},
            _declared={
                variable: Values(member.values[np.newaxis, 1:], own.scales)
                if variable._is_measure
                else own
                for variable, own in found._declared.items()
            },
            _parameters=member.saved(),
        )
