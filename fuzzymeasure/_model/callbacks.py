"""All of a problem's callbacks as one part: their terms, least over the variables that they bring,
within their constraints. They are one part because they may share those variables."""

import copy
import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._conic.duality import affine_bound
from fuzzymeasure._conic.rescaling import Probe, Rescaling, rewritten, substituted
from fuzzymeasure._conic.running import run_solver
from fuzzymeasure._errors import InputError, NoFeasiblePointError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import SCORE_ERROR, Part, Tangent
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import Expression, FloatArray

_ACCURACY = 1e-7
"""The tolerance to which the callbacks' own variables are settled."""


class Call(NamedTuple):
    """A function that gives an expression, or a list of constraints, on some variables."""

    name: str
    function: Callable[[Variables], Any]
    weight: float = 1.0
    integral_range: tuple[float, float] | None = None
    """As for a part, if it reads the offsets."""


class Callbacks(Part):
    """Each function is called once, on variables of this part, which a program ties to its own."""

    size = 0.0

    def __init__(
        self,
        blocks: Blocks,
        terms: Sequence[Call],
        constraints: Mapping[Hashable, Call],
        *,
        free_scale: bool,
        fixed: Mapping[int, Any] | None = None,
    ) -> None:
        self.blocks, self.terms, self._calls = blocks, terms, constraints
        self._free_scale, self._vector = free_scale, cp.Variable(blocks.size)
        self._variables = Variables(blocks, self._vector, free_scale)
        gathered = self._variables.gathered
        self._given = [term.weight * gathered(term.function(self._variables)) for term in terms]
        if fixed:
            constants = {key: cp.Constant(value) for key, value in fixed.items()}
            self._given = [substituted(given, constants) for given in self._given]
        stated = {label: call.function(self._variables) for label, call in constraints.items()}
        divisors, one = self._variables.divisors, cp.Constant(1.0)
        self._divisors = {k: [divisors.get(id(c), one) for c in each] for k, each in stated.items()}
        stated = {label: list(map(gathered, each)) for label, each in stated.items()}
        self._roots = roots = [*self._given, *(c for group in stated.values() for c in group)]
        ours = {id(self._vector), *(id(c.args[1]) for c in self._variables.constraints)}
        found = {id(v): v for root in roots for v in root.variables() if id(v) not in ours}
        self.own = list(found.values())
        _require_continuous(roots, self.own)
        self._rescaling = rescaling = Rescaling(self._probes(), roots, self.own)
        self._set_objective(rescaling)
        self._groups = {k: list(map(rescaling.constraint, group)) for k, group in stated.items()}
        # Signs and bounds of the variables become constraints too, with a multiplier each.
        self._domains = [rescaling.constraint(c)[0] for v in self.own for c in v.domain]
        self.reads_others = self._variables.reads_others
        self.entries = sum(
            np.size(c.value) for root in self._variables.constraints for c in root.constants()
        )
        self._settled: tuple[Point, Point] | None = None
        self._last: tuple[object, float] | None = None

    @property
    def labels(self) -> Collection[Hashable]:
        return self._calls.keys()

    @property
    def integral_range(self) -> tuple[float, float] | None:
        ends = [end for term in self.terms for end in term.integral_range or ()]
        return (min(ends), max(ends)) if ends else None

    @property
    def lower_bound(self) -> float:
        return 0.0 if self._objective.is_nonneg() else -math.inf

    def only(self, labels: Collection[Hashable], *, free_scale: bool) -> "Callbacks | None":
        """Return the part of these constraints alone, if there are any."""
        calls = {label: call for label, call in self._calls.items() if label in labels}
        if not self.terms and len(calls) == len(self._calls) and free_scale == self._free_scale:
            return self
        return Callbacks(self.blocks, (), calls, free_scale=free_scale) if calls else None

    def compared_with_unknowns(self) -> dict[int, list[float]]:
        """Return the sizes that each unknown is compared with, by its place among the unknowns."""
        blocks, found = self.blocks, dict[int, Expression]()

        def apart(original: Expression, node: Expression) -> Expression:
            entry = original.size == 1 and any(arg is self._vector for arg in original.args[:1])
            if not entry or (place := int(np.sum(original.value))) < 0:
                return node
            return found.setdefault(place, cp.Variable()) * np.ones(original.shape)

        self._vector.value = blocks.join(-1.0, -1.0, np.arange(blocks.unknown_count), -1.0)
        roots = [rewritten(root, apart) for root in self._roots]
        sizes = Rescaling(self._probes(), roots, [*self.own, *found.values()]).compared
        return {place: sizes[id(v)] for place, v in found.items()}

    def value(self, point: Point) -> float:
        # CVXPY evaluates slowly, and a step, its bound and the check ask for the same point.
        key = id(self._objective), point.vector.tobytes()
        if self.own or self._last is None or self._last[0] != key:
            self._last = key, self._value(point)
        return self._last[1]

    def _value(self, point: Point) -> float:
        if not self._assign(point):
            return math.inf
        with np.errstate(all="ignore"):
            value = float(np.asarray(self._objective.value).item())
        return math.inf if math.isnan(value) else value

    def extreme_value(self, point: Point) -> float:
        """Return the terms at their least over their variables; if concave, at their greatest."""
        if self._objective.is_convex() or not self.own:
            return self.value(point)
        if not self._objective.is_concave():
            raise InputError(
                "A term with variables of its own has a value only if it is convex or concave by "
                "CVXPY's rules (DCP). Evaluate its parts one by one."
            )
        negated = copy.copy(self)
        negated._objective, negated._settled = -self._objective, None
        return -negated.value(point)

    def violation(self, point: Point, *, relative: bool) -> float:
        """Return by how much the worst constraint is missed; if `relative`, in its unit."""
        if not self._assign(point):
            return math.inf
        groups = [*self._groups.values(), [(domain, 1.0) for domain in self._domains]]
        with np.errstate(all="ignore"):
            each = [np.max(c.violation()) * (1 if relative else u) for g in groups for c, u in g]
        missed = np.max([0.0, *each])
        return math.inf if np.isnan(missed) else float(missed)

    def settled(self, point: Point) -> Point:
        """Return the point with the best values of the callbacks' variables, unless it has some."""
        if point.own is not None or not self.own:
            return point
        if self._settled is None or self._settled[0] is not point:
            pinned = [self._vector == point.vector[: self.blocks.size], *self._constraints]
            problem = cp.Problem(cp.Minimize(self._objective / (self.size or 1.0)), pinned)
            try:
                run_solver(problem, cp.CLARABEL, _ACCURACY).unpack_into(problem)
                self._settled = point, replace(point, own=self.own_values())
            except NoFeasiblePointError:
                self._settled = point, point
        return self._settled[1]

    def own_values(self) -> tuple[tuple[Expression, Any], ...]:
        """Return the callbacks' variables, each with the value that a solver left for it."""
        solved = (self._rescaling.stand_ins.get(id(v), (v, 1.0)) for v in self.own)
        values = [unit * variable.value for variable, unit in solved]
        return tuple(zip(self.own, values, strict=True))

    def multipliers(self) -> dict[Hashable, float]:
        """Return, for each constraint of a solved program, the sum of its multipliers' sizes."""
        return {
            label: sum(
                float(np.abs(c.dual_variables[0].value).sum() / unit * divisor.value)
                for (c, unit), divisor in zip(group, self._divisors[label], strict=True)
            )
            for label, group in self._groups.items()
        }

    def expression(self, variables: Variables) -> Expression:
        for term, given in zip(self.terms, self._given, strict=True):
            if not given.is_convex():
                raise InputError(
                    f"{term.name}, at the weight {term.weight:g}, is not convex by CVXPY's rules "
                    "(DCP), so it cannot be minimised. Write it with convex atoms, or change its "
                    "sign."
                )
        tie = variables.vector[: self.blocks.size] == self._vector
        variables.constraints += [tie, *self._constraints]
        variables.subgradients[self] = lambda: np.ravel(tie.dual_value)
        return self._objective

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent | None:
        """Return an affine function below it, with about the subgradient's slopes.

        Where the subgradient has none in an offset or an unknown, it has none either.
        """
        if subgradient is None:
            return None
        slopes = subgradient.slopes
        slopes = slopes if self.reads_others else self.blocks.join(slopes[self.blocks.measure])
        radius = 2 * np.abs(point.vector) + 1
        # The check lets any one measure grow to twice the sum of all the scales.
        reach = 2 * np.sum(point.scales) + 1 if self._free_scale else 1.0
        stretch = reach / (2 * np.min(point.scales) + 1) if self._free_scale else 1.0
        radius[self.blocks.measure] += reach * self.blocks.space.largest
        unit = max(self.size, np.abs(slopes).max()) or 1.0
        tilted = (self._objective - slopes @ self._vector) / unit
        level = (self.blocks.join(0.0, 1.0, 1.0, 1.0) > 0) & (slopes == 0)
        unbounded = bool(self.own or (self.reads_others and self.blocks.extras))
        height, more = affine_bound(
            tilted,
            self._constraints,
            self._vector,
            radius,
            level,
            unbounded=unbounded,
            stretch=stretch,
        )
        slopes = slopes + unit * more
        return Tangent(unit * height + float(slopes @ point.vector), slopes)

    def sensitivity(self, point: Point) -> float:
        if self.own:  # the terms may move only through those
            return SCORE_ERROR * self.size
        here = self.value(point)
        moved = (self.value(Point(self.blocks, vector, 1.0)) for vector in self._around(point))
        return max(abs(value - here) for value in moved) or SCORE_ERROR * self.size

    def rescaled(self, point: Point) -> "Callbacks":
        if self.own or not self.terms:
            return self
        finer = copy.copy(self)
        finer._set_objective(Rescaling(self._probes(self._around(point))))
        return finer

    @cached_property
    def _constraints(self) -> list[Expression]:
        stated = [constraint for group in self._groups.values() for constraint, _ in group]
        return [*stated, *self._domains, *self._variables.constraints]

    def _set_objective(self, rescaling: Rescaling) -> None:
        self.size = sum(rescaling.size(given) for given in self._given)
        self._objective = sum(map(rescaling.expression, self._given), cp.Constant(0.0))

    def _probes(self, vectors: Sequence[FloatArray] = ()) -> list[Probe]:
        """By default: the arithmetic mean, and a vector at which nothing cancels by chance."""
        if not vectors:
            uniform = self.blocks.join(self.blocks.space.uniform(), 0.0, 1.0, 1.0)
            vectors = uniform, uniform + np.random.default_rng(0).normal(0.0, 0.1, uniform.size)
        return [partial(self._assign_vector, vector) for vector in vectors]

    def _around(self, point: Point) -> list[FloatArray]:
        step = SCORE_ERROR * np.random.default_rng(0).normal(size=self.blocks.size)
        return [point.vector + step, point.vector - step]

    def _assign_vector(self, vector: FloatArray) -> None:
        self._vector.value = vector
        for definition in self._variables.constraints:
            expression, variable = definition.args
            variable.value = expression.value

    def _assign(self, point: Point) -> bool:
        """Give every variable its value at the point; tell whether the callbacks' own have any."""
        point = self.settled(point)
        self._assign_vector(point.vector[: self.blocks.size])
        for variable, value in point.own or ():
            variable.value = variable.project(value)
            if stand_in := self._rescaling.stand_ins.get(id(variable)):
                stand_in[0].value = variable.value / stand_in[1]
        return not self.own or point.own is not None


def _require_continuous(roots: list[Expression], own: list[Expression]) -> None:
    whole = any(v.attributes["boolean"] or v.attributes["integer"] for v in own)
    if whole or any(isinstance(root, cp.FiniteSet) for root in roots):
        raise InputError(
            "A callback has an integer or boolean variable, or a FiniteSet, so the problem is not "
            "convex and its answer could not be checked. Solve one problem for each value instead."
        )
    if unset := [p for root in roots for p in root.parameters() if p.value is None]:
        raise InputError(f"A callback uses the parameter {unset[0].name()}; give it a value.")
