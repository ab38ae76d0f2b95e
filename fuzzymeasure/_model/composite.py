"""Parts whose tangents come from a conjugate: f(s) ≥ u·s − f*(u), whatever the slopes u."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Explicit, Tangent
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import View
from fuzzymeasure._types import EPSILON, Expression, FloatArray


@dataclass(frozen=True, eq=False)
class Composite(Explicit):
    """Σ weights·f(scores), where the scores are map·vector."""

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
