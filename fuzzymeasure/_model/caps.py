"""Weighted pieces: as the summands of an objective, and as a constraint on their sum."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from fuzzymeasure._conic import cp
from fuzzymeasure._model.blocks import Point, Variables
from fuzzymeasure._model.pieces import Piece
from fuzzymeasure._types import Expression


class Summand(NamedTuple):
    """A convex piece with a positive weight, and what messages call it."""

    weight: float
    piece: Piece
    name: str


def without_expression(summands: Iterable[Summand]) -> tuple[str, str] | None:
    """Return why CVXPY cannot take one of these, and the way out, if there is such a one."""
    lacking = ((p, name) for _, p, name in summands if not p.has_expression)
    return next(((p.why_no_expression(name), p.way_to_expression) for p, name in lacking), None)


@dataclass(frozen=True, eq=False)
class Cap:
    """The summands add up to `bound` at most. All have a Hessian, once their kinks are rounded."""

    summands: tuple[Summand, ...]
    bound: float
    unit: float
    """What the user's statement was divided by, so that it is held to a tolerance in its size."""

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for _, piece, _ in self.summands]

    def excess(self, point: Point) -> float:
        return sum(weight * piece.value(point) for weight, piece, _ in self.summands) - self.bound

    def tightened(self, amount: float) -> "Cap":
        return replace(self, bound=self.bound - amount)

    def constraint(self, variables: Variables) -> Expression:
        terms = (weight * piece.expression(variables) for weight, piece, _ in self.summands)
        return sum(terms, cp.Constant(0.0)) <= self.bound
