"""The objective around a point: its smooth parts with their derivatives, and the others' value."""

from functools import cached_property

import numpy as np

from fuzzymeasure._check.bounds import bounds_under
from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.parts import Smooth, Tangent, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Regulariser, Squares
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._types import FloatArray, IntArray


class Expansion:
    """A point with the scores of every smooth part, from which all else follows."""

    def __init__(self, model: Model, point: Point, scores: list[FloatArray] | None = None) -> None:
        self.model, self.point = model, point
        smooth = [(weight, part) for weight, part, _ in model.summands if isinstance(part, Smooth)]
        self.scores = scores or [part.scores(point.vector) for _, part in smooth]
        self.smooth = [(*each, own) for each, own in zip(smooth, self.scores, strict=True)]

    def toward(self, other: "Expansion", share: float) -> "Expansion":
        """Return the expansion that lies this share of the way to another, or beyond it."""
        if share == 1:
            return other
        scores = [a + share * (b - a) for a, b in zip(self.scores, other.scores, strict=True)]
        return Expansion(self.model, self.point.toward(other.point, share), scores)

    @cached_property
    def objective(self) -> float:
        return self.smooth_value + self.nonsmooth_value

    @property
    def smooth_value(self) -> float:
        return sum(self._values)

    @cached_property
    def nonsmooth_value(self) -> float:
        others = (each for each in self.model.summands if not isinstance(each.part, Smooth))
        return sum(weight * part.value(self.point) for weight, part, _ in others)

    @cached_property
    def gradient(self) -> FloatArray:
        """The gradient of the smooth parts."""
        return sum(self._gradients, np.zeros(self.model.blocks.size))

    def gradient_at(self, wanted: IntArray) -> FloatArray:
        """Return the same, right only at these entries of the measure and in the other blocks."""
        each = (weight * part.gradient_at(scores, wanted) for weight, part, scores in self.smooth)
        return sum(each, np.zeros(self.model.blocks.size))

    def hessian(self, directions: Directions | None = None) -> FloatArray:
        """Return the Hessian of the smooth parts, in the directions and then the other blocks."""
        hessian, size = None, self.model.blocks.size
        for weight, part, scores in self.smooth:
            if np.ndim(own := part.hessian(scores, directions)):
                own *= weight
                hessian = own if hessian is None else np.add(hessian, own, out=hessian)
        if directions is not None:
            size += directions.matrix.shape[1] - self.model.space.size
        return np.zeros((size, size)) if hessian is None else hessian

    def hessian_bound(self) -> FloatArray:
        """Return a positive diagonal that lies above the Hessian."""
        each = (weight * part.hessian_bound(scores) for weight, part, scores in self.smooth)
        bound = sum(each, np.zeros(self.model.blocks.size))
        # Subsets that no row touches have no curvature of their own.
        return np.maximum(bound, np.median(bound[bound > 0]) / 100) if bound.any() else bound + 1.0

    def squares_after(self, step: FloatArray) -> dict[object, Subgradient]:
        """Return the slopes of the penalties on differences after a step, before it is rounded.

        Under a strong pull, the last bit of a member moves those by more than the gap allows.
        """
        return {
            part: Subgradient(2 * (scores + part.map.apply(step)))
            for _, part, scores in self.smooth
            if type(part) is Squares
        }

    def iterate(self, multipliers: Multipliers, *, everywhere: bool = False) -> Iterate:
        """Return the point, with the gap that the check will find, up to rounding.

        With `everywhere`, a gap that holds only nearby counts as none.
        """
        model, point = self.model, self.point
        tangent, each = Tangent(0.0, model.blocks.join()), (self._values, self._gradients)
        for (_, part, _), value, gradient in zip(self.smooth, *each, strict=True):
            if not isinstance(part, Regulariser):  # whose own tangent says more
                tangent = tangent.plus(1.0, Tangent(value, gradient))
        for weight, penalty, _ in of_kind(model.summands, Regulariser):
            own = penalty.tangent(point, multipliers.subgradients.get(penalty))
            tangent = tangent.plus(weight, own)
        bounds = bounds_under(model, point, self.objective, tangent, multipliers)
        bound = bounds.anywhere if everywhere else bounds.widest_known
        return Iterate(point, multipliers, self.objective, self.objective - bound)

    @cached_property
    def _values(self) -> list[float]:
        return [weight * part.total(scores) for weight, part, scores in self.smooth]

    @cached_property
    def _gradients(self) -> list[FloatArray]:
        return [weight * part.gradient(scores) for weight, part, scores in self.smooth]
