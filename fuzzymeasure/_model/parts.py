"""The kinds of convex function that a model is made of. A solver says which kinds it takes.

Part                 has a value, a tangent and a CVXPY expression
└ Explicit           is a known function of affine scores, with a gradient or subgradient
  ├ Composite        has a known conjugate
  │ └ Regulariser    acts on the Möbius coefficients
  └ Smooth           has a Hessian, once any kinks are smoothed
    └ DataFit        is a weighted loss on rows of data
"""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import View
from fuzzymeasure._types import EPSILON, Expression, FloatArray, IntArray

SCORE_ERROR = 1e-5
"""The share of the scores' range over which a part's steepness is measured."""


class Tangent(NamedTuple):
    """An affine function below a convex one: its `value` at some point, and its `slopes`."""

    value: float
    slopes: FloatArray
    rounding: float = 0.0
    """How far rounding may have lifted it, anywhere up to the point's own scale plus 1."""
    strong_convexity: tuple[tuple[float, float], ...] = ()
    """Pairs (a, c): the function lies above the tangent by the sum of a·(γ − c)² at least."""

    def plus(self, weight: float, other: "Tangent") -> "Tangent":
        return Tangent(
            self.value + weight * other.value,
            self.slopes + weight * other.slopes,
            self.rounding + abs(weight) * other.rounding,
            self.strong_convexity + tuple((weight * a, c) for a, c in other.strong_convexity),
        )


class Part:
    """A convex function of a model's vector. It is no ABC, which would slow every `isinstance`."""

    blocks: Blocks

    @property
    @abstractmethod
    def size(self) -> float:
        """The order of magnitude by which it differs between measures. It sets the units."""

    @property
    def least_size(self) -> float:
        """The same for the smallest term that it is a sum of, which solvers must resolve."""
        return self.size

    @property
    def lower_bound(self) -> float:
        return -math.inf

    @property
    def integral_range(self) -> tuple[float, float] | None:
        """If offsets act on its rows: bounds on their integrals, in the offsets' unit."""
        return None

    @abstractmethod
    def value(self, point: Point) -> float: ...

    @abstractmethod
    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent | None:
        """Return an affine function that is below the part whatever the subgradient, or None."""

    def expression(self, variables: Variables) -> Expression:
        raise NotImplementedError

    def perspective(self, variables: Variables) -> Expression:
        """For a part that speaks of the normalised measure: return γ times its value there."""
        raise NotImplementedError

    def lifted(self, view: View) -> "Part":
        """For a part that is bound to `view.own`: return its sum over the view's measures."""
        raise NotImplementedError

    def rounding(self, point: Point) -> float:
        """Return by how much the last bits of its data move its value."""
        return 4 * EPSILON * abs(self.value(point))

    def sensitivity(self, point: Point) -> float:
        """Return by how much its value moves if its scores move by `SCORE_ERROR`."""
        return SCORE_ERROR * self.size

    def rescaled(self, point: Point) -> "Part":
        """Return the same function, in units that suit the neighbourhood of a point."""
        return self


class Explicit(Part):
    """`total(scores(vector))`, where `scores` is affine: a line search needs no new products."""

    def scores(self, vector: FloatArray) -> FloatArray:
        return vector

    @abstractmethod
    def total(self, scores: FloatArray) -> float: ...

    @abstractmethod
    def gradient(self, scores: FloatArray) -> FloatArray:
        """Return the gradient in the vector; at a kink, a subgradient."""

    def value(self, point: Point) -> float:
        return self.total(self.scores(point.vector))

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent:
        scores = self.scores(point.vector)
        value = self.total(scores)
        return Tangent(value, self.gradient(scores), 4 * EPSILON * abs(value))


@dataclass(frozen=True, eq=False)
class Composite(Explicit):
    """Σ weights·f(map·vector). Its tangents come from f(s) ≥ u·s − f*(u), whatever the slopes u."""

    blocks: Blocks
    map: ScoreMap
    weights: FloatArray

    @abstractmethod
    def _slopes(self, scores: FloatArray) -> FloatArray:
        """Return the slopes of f."""

    @abstractmethod
    def _conjugate(self, slopes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return slopes like these that f can have, and f* of those."""

    @abstractmethod
    def _expression(self, scores: Expression) -> Expression: ...

    def scores(self, vector: FloatArray) -> FloatArray:
        return self.map.apply(vector)

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.transposed(self._slopes(scores))

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent:
        scores = self.scores(point.vector)
        wanted = subgradient.slopes if subgradient else self._slopes(scores)
        slopes, conjugates = self._conjugate(wanted)
        weighted, conjugate = self.weights * slopes, float(self.weights @ conjugates)
        # Each score has the rounding error of the scale, and its own.
        sizes = float(np.abs(weighted) @ (np.abs(scores) + (point.scale + 1))) + conjugate
        value, convexity = float(weighted @ scores) - conjugate, self._strong_convexity(slopes)
        return Tangent(value, self.transposed(slopes), 4 * EPSILON * sizes, convexity)

    def expression(self, variables: Variables) -> Expression:
        return self._expression(variables.scores_of(self, self._in_cvxpy(variables), self.weights))

    def lifted(self, view: View) -> "Composite":
        (piece,), weights = self.map.pieces, np.tile(self.weights, view.number)
        return replace(self, blocks=view.blocks, map=view.map(piece.design.matrix), weights=weights)

    def by_row(self, each: FloatArray) -> FloatArray:
        """Add up one number for each score, by the row of the map that gives the score."""
        return each

    def _strong_convexity(self, slopes: FloatArray) -> tuple[tuple[float, float], ...]:
        return ()

    def _in_cvxpy(self, variables: Variables) -> Expression:
        return self.map.expression(variables, "a penalty")

    def transposed(self, slopes: FloatArray) -> FloatArray:
        """Turn the slopes of f into slopes in the vector."""
        return self.map.transposed(self.by_row(self.weights * slopes))


class Smooth(Explicit):
    """What Newton's method and gradient methods take."""

    @property
    def is_quadratic(self) -> bool:
        """Whether the Hessian is the same everywhere."""
        return False

    @abstractmethod
    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> Any:
        """Return the Hessian in the directions or the measure, then the other blocks; or 0."""

    @abstractmethod
    def hessian_bound(self, scores: FloatArray) -> Any:
        """Return a diagonal that lies above the Hessian."""

    def gradient_at(self, scores: FloatArray, wanted: IntArray) -> FloatArray:
        """Return a gradient that, within the measure, needs to be right only where `wanted`."""
        return self.gradient(scores)


Kind = TypeVar("Kind", bound=Part, covariant=True)


class Summand(NamedTuple, Generic[Kind]):
    """A part with a positive weight, and what messages call it."""

    weight: float
    part: Kind
    name: str


def of_kind(summands: Iterable[Summand[Part]], kind: Any) -> list[Summand[Any]]:
    """Return the summands whose parts are instances of `kind`."""
    return [each for each in summands if isinstance(each.part, kind)]


def times(factor: float, summands: Iterable[Summand[Kind]]) -> tuple[Summand[Kind], ...]:
    return tuple(Summand(factor * weight, part, name) for weight, part, name in summands)


def size_of(summands: Iterable[Summand[Part]]) -> float:
    """Return the order of magnitude by which their sum differs between measures."""
    return sum(weight * part.size for weight, part, _ in summands)
