"""The parts that hold the Möbius coefficients back."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.designs import Directions, MobiusOfValues
from fuzzymeasure._model.parts import SCORE_ERROR, Composite, Smooth
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.score_map import Curvature
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import View
from fuzzymeasure._types import Expression, FloatArray, IntArray

_AS_GOOD_AS_ZERO = 1e-6
"""A group with this share of the largest coefficient is one that a solver has all but removed."""


class Regulariser(Composite):
    """Its scores are Möbius coefficients, or differences of them, and grow with the scales."""

    lower_bound = 0.0

    @property
    def size(self) -> float:
        return float(self.weights.max())


class Squares(Regulariser, Smooth):
    """Σ weights·scores²."""

    is_quadratic = True

    def total(self, scores: FloatArray) -> float:
        return float(self.weights @ scores**2)

    def curvature(self, scores: FloatArray) -> Curvature:
        return Curvature(2 * self.weights)

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        return self.map.gram(self.curvature(scores), directions)

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self.map.gram_bound(2 * self.weights)

    def sensitivity(self, point: Point) -> float:
        sizes = np.abs(self.scores(point.vector))
        return SCORE_ERROR * float(self.weights @ (2 * sizes + SCORE_ERROR))

    def _slopes(self, scores: FloatArray) -> FloatArray:
        return 2 * scores

    def _conjugate(self, slopes: FloatArray) -> tuple[FloatArray, FloatArray]:
        return slopes, slopes**2 / 4

    def _expression(self, scores: Expression) -> Expression:
        return self.weights @ cp.square(scores)


class Ridge(Squares):
    """The squares of the coefficients of a model's one measure, which some methods treat apart."""

    def lifted(self, view: View) -> Composite:
        return Squares(self.blocks, self.map, self.weights).lifted(view)

    def _strong_convexity(self, slopes: FloatArray) -> tuple[tuple[float, float], ...]:
        """It lies above its tangent at m̂ by Σ w·(m − m̂)², which is at least (γ − γ̂)² / Σ 1/w."""
        if not self.weights.all():
            return ()
        return ((1 / float(np.sum(1 / self.weights)), float(slopes.sum()) / 2),)


class Norms(Regulariser):
    """A weighted sum of norms, each of some of the scores."""

    @abstractmethod
    def norms(self, scores: FloatArray) -> FloatArray:
        """Return for each score the norm that it is in."""

    def total(self, scores: FloatArray) -> float:
        return float(self.weights @ (scores * self._slopes(scores)))

    def _conjugate(self, slopes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A norm is above the product with any vector that is no longer than 1."""
        return slopes / np.maximum(self.norms(slopes), 1.0), np.zeros(slopes.size)

    def _slopes(self, scores: FloatArray) -> FloatArray:
        return scores / np.maximum(self.norms(scores), np.finfo(np.float64).tiny)


class Absolutes(Norms):
    """Σ weights·|scores|."""

    @property
    def unit(self) -> float:
        """About how far a score moves with a step of 1 in the vector."""
        return 1.0

    def norms(self, scores: FloatArray) -> FloatArray:
        return np.abs(scores)

    def _expression(self, scores: Expression) -> Expression:
        return 2 * self.weights @ cp.pos(scores) - self.weights @ scores


class Lasso(Absolutes):
    """The sizes of the coefficients of a model's one measure, which some methods treat apart."""

    def lifted(self, view: View) -> Composite:
        return Absolutes(self.blocks, self.map, self.weights).lifted(view)


@dataclass(frozen=True, eq=False)
class GroupLasso(Norms):
    """The sum of the Euclidean norms of some groups of coefficients, all with one weight.

    Its scores are the groups' coefficients, end to end, and `weights` has an entry for each.
    """

    members: IntArray
    """Which row of the map each score is."""
    lengths: IntArray
    """Of the groups."""
    width: int
    """How many rows the map has."""

    def scores(self, vector: FloatArray) -> FloatArray:
        return super().scores(vector)[self.members]

    def lifted(self, view: View) -> Composite:
        members = np.add.outer(self.width * np.arange(view.number), self.members).ravel()
        whole, lengths = super().lifted(view), np.tile(self.lengths, view.number)
        width = view.number * self.width
        return GroupLasso(view.blocks, whole.map, whole.weights, members, lengths, width)

    def sparsified(self, vector: FloatArray) -> FloatArray:
        """Return the vector with 0 in the groups that are as good as 0; itself if none is."""
        coefficients = super().scores(vector).copy()
        small = self.norms(self.scores(vector)) <= _AS_GOOD_AS_ZERO * np.abs(coefficients).max()
        if not small.any():
            return vector
        blocks, vector = self.blocks, vector.copy()
        if isinstance(self.map.pieces[0].design, MobiusOfValues):
            coefficients[self.members[small]] = 0.0
            vector[blocks.measure] = blocks.coordinates.from_coefficients(coefficients)
        else:  # a coefficient that is a sum of several entries stays as it is
            rows = self.map.extended[self.members[small]]
            alone = rows[np.flatnonzero(np.diff(rows.indptr) == 1)].indices
            vector[alone[alone < blocks.size]] = 0.0
        return vector

    @cached_property
    def starts(self) -> IntArray:
        return np.cumsum(self.lengths) - self.lengths

    def norms(self, scores: FloatArray) -> FloatArray:
        """Return for each score the norm of its group."""
        return np.repeat(np.hypot.reduceat(np.abs(scores), self.starts), self.lengths)

    def _in_cvxpy(self, variables: Variables) -> Expression:
        return variables.plain(super()._in_cvxpy(variables))[self.members]

    def _expression(self, scores: Expression) -> Expression:
        norms = []
        for length in np.unique(self.lengths).tolist():
            places = np.add.outer(self.starts[self.lengths == length], np.arange(length))
            groups = cp.reshape(scores[places.ravel()], places.shape, order="C")
            norms.append(cp.sum(cp.norm(groups, 2, axis=1)))
        return self.size * sum(norms)

    def by_row(self, each: FloatArray) -> FloatArray:
        return np.bincount(self.members, each, self.width).astype(np.float64)
