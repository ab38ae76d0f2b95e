"""A model as a CVXPY problem."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fuzzymeasure._check.bounds import lagrangian
from fuzzymeasure._check.open_variables import weak_directions
from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.limits import (
    MAX_LISTED_ENTRIES,
    require_listed_gains,
    require_listed_members,
)
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._solvers.working_gains import GAIN_SLACK, WorkingGains
from fuzzymeasure._types import BoolArray, Expression

_LONG_STEP = 1e4
"""Clarabel's own equilibration scales by up to this."""


def _preconditioned(model: Model) -> Expression:
    """Return the variables, stretched where only a huge step would move the scores."""
    vector = cp.Variable(model.blocks.size)
    if not model.nonmonotone.any() or model.l2_weights.any() or model.l1_weights.any():
        return vector
    directions, lengths = weak_directions(model)
    if lengths.max(initial=0.0) < _LONG_STEP:
        return vector
    return vector + directions.T * (lengths - 1) @ (directions @ vector)


class Program:
    """The CVXPY problem of a model, and the way back from its variables and duals.

    Args:
        model: what to compile.
        complete: whether to list all of monotonicity at once. Otherwise, where that takes many
            dense constraints, the program starts with few, and `grow` adds those that are violated.
        vector: the model's variables, if they are to be something else than one bare variable.
        weight: a factor of the objective.
    """

    def __init__(
        self,
        model: Model,
        *,
        complete: bool = False,
        vector: Expression = None,
        weight: float = 1.0,
    ) -> None:
        self.model, self._weight = model, weight
        vector = _preconditioned(model) if vector is None else vector
        self._variables = variables = Variables(model.blocks, vector, model.free_scale)
        # As variables of their own, the scales keep the constraints that they multiply sparse.
        count = model.space.measure_count
        self._scales = cp.Variable(count, name="scale") if model.free_scale else np.ones(count)
        if model.free_scale and count == 1:
            variables.scale = self._scales[0]
        terms = [w * weight * part.expression(variables) for w, part, _ in model.summands]
        self._objective = cp.Minimize(sum(terms, cp.Constant(0.0)))
        self._gains, self._monotone = WorkingGains(model.space), list[Expression]()
        self._compact: Expression = None
        self._linear: list[tuple[BoolArray, float, Expression]] = []
        monotonicity = self._monotonicity(complete) if model.monotone else []
        self._convex = {label: each.in_cvxpy(variables) for label, each in model.convex.items()}
        self._constraints = [
            *self._built_in(),
            *monotonicity,
            *self._declared(),
            *self._convex.values(),
        ]
        self.problem = self._assembled()

    @property
    def is_complete(self) -> bool:
        return not self._monotone or self._gains.is_complete

    @property
    def vector(self) -> Expression:
        return self._variables.vector

    def grow(self, point: Point) -> bool:
        """Add the monotonicity constraints that the point violates; tell whether there are any."""
        slack = GAIN_SLACK * np.abs(point.measure).max()
        if self.is_complete or not (more := self._gains.violated(point.measure, slack)).shape[0]:
            return False
        self._monotone.append(more @ self._variables.measure >= 0)
        self.problem = self._assembled()
        return True

    def point(self) -> Point | None:
        """Return the values that the last solve left in the variables."""
        if (vector := self._variables.vector.value) is None:
            return None
        callbacks = self.model.callbacks
        return replace(self.model.point(vector), own=callbacks.own_values() if callbacks else None)

    def multipliers(self) -> Multipliers:
        """Return the multipliers that the last solve left in the constraints."""
        if any(c.size and c.dual_value is None for c in self.problem.constraints):
            return Multipliers()
        model, weight, known = self.model, self._weight, self._variables.subgradients
        linear = np.zeros(len(model.linear))
        for chosen, sign, constraint in self._linear:
            linear[chosen] = sign * constraint.dual_value / weight
        gains = [np.ravel(constraint.dual_value) / weight for constraint in self._monotone]
        convex = {label: float(np.sum(c.dual_value)) / weight for label, c in self._convex.items()}
        subgradients: dict[object, Subgradient] = {
            part: Subgradient(known[part]() / (own * weight))
            for own, part, _ in lagrangian(model, convex).summands
            if part in known
        }
        called = model.callbacks.multipliers() if model.callbacks else {}
        return Multipliers(
            linear,
            (self._gains.edges, np.concatenate(gains)) if gains else None,
            subgradients,
            {label: multiplier / weight for label, multiplier in called.items()},
            convex,
            None if self._compact is None else self._compact.dual_value / weight,
        )

    def _assembled(self) -> Expression:
        constraints = [*self._constraints, *self._monotone, *self._variables.constraints]
        return cp.Problem(self._objective, constraints)

    def _built_in(self) -> list[Expression]:
        model, variables, blocks = self.model, self._variables, self.model.blocks
        totals = model.space.total_rows @ variables.measure
        constraints = [totals == self._scales] if model.normalized else []
        if model.free_scale:
            constraints.append(self._scales >= 0)
        if model.free_scale and not model.free.all():
            constraints.append(self._scales[np.flatnonzero(~model.free)] == 1)
        if model.threshold_bounds is not None and blocks.offset_count:
            low, high = (bound * variables.scale for bound in model.threshold_bounds)
            offsets = variables.vector[blocks.offsets]
            constraints += [offsets >= low, offsets <= high]
        for sign, ends in zip((1, -1), blocks.unknown_bounds, strict=True):
            if (places := np.flatnonzero(np.isfinite(ends))).size:
                constraints.append(
                    sign * (variables.vector[blocks.unknowns][places] - ends[places]) >= 0
                )
        return constraints

    def _monotonicity(self, complete: bool) -> list[Expression]:
        model, space, measure = self.model, self.model.space, self._variables.measure
        most_entries = MAX_LISTED_ENTRIES if complete else space.entries_worth_listing
        if (compact := space.compact_monotonicity(most_entries)) is not None:
            if slacks := compact.shape[1] - space.size:
                measure = cp.hstack([measure, cp.Variable(slacks)])
            self._compact = compact @ measure >= 0
            return [self._compact]
        # A gain in values has two entries, so solvers take them all more easily than many programs.
        if complete := complete or space.has_projection:
            for each in model.blocks.places.values() or [model.blocks.place(None)]:
                require_listed_gains(each.coordinates, "A complete CVXPY program")
            require_listed_members(space)
        self._monotone.append(self._gains.first(complete=complete) @ measure >= 0)
        if self._gains.is_complete or model.free_total or model.nonmonotone.any():
            return []
        # Every measure is well within these bounds, which keep the partial program bounded.
        return [measure <= 2 * space.largest, measure >= -2 * space.largest]

    def _declared(self) -> list[Expression]:
        system, variables, blocks = self.model.linear, self._variables, self.model.blocks
        divisors = blocks.divisors(1.0)
        if self.model.free_scale and len(system):
            means = (cp.mean(self._scales[p.measures], keepdims=True) for p in blocks.pooled)
            divisors = cp.hstack([self._scales, *means, np.ones(1)])
        for chosen, sign in ((~system.equal, 1.0), (system.equal, -1.0)):
            if chosen.any():
                slack = system.matrix[np.flatnonzero(chosen)] @ variables.measure
                slack = slack - cp.multiply(system.bounds[chosen], divisors[system.per[chosen]])
                if blocks.unknown_count:
                    factors = sparse.csr_array(system.unknowns[chosen])
                    slack = slack + factors @ variables.vector[blocks.unknowns]
                self._linear.append((chosen, sign, slack >= 0 if sign > 0 else slack == 0))
        return [constraint for _, _, constraint in self._linear]
