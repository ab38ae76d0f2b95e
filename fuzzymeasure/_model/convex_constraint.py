"""A bound on a weighted sum of smooth parts."""

from dataclasses import dataclass

from fuzzymeasure._conic import cp
from fuzzymeasure._model.parts import Smooth, Summand
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import Expression


@dataclass(frozen=True, eq=False)
class ConvexConstraint:
    """The summands add up to `bound` at most."""

    summands: tuple[Summand[Smooth], ...]
    bound: float
    unit: float
    """What the user's statement was divided by, so that it is held to a tolerance in its size."""

    def excess(self, point: Point) -> float:
        return sum(weight * part.value(point) for weight, part, _ in self.summands) - self.bound

    def in_cvxpy(self, variables: Variables) -> Expression:
        terms = (weight * part.expression(variables) for weight, part, _ in self.summands)
        return sum(terms, cp.Constant(0.0)) <= self.bound
