"""The objective of a specialised solver around a point: a smooth part, and the L1 penalty."""

from functools import cached_property

import numpy as np

from fuzzymeasure._check.bounds import floors_under
from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._model.blocks import Point
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.penalties import ridge_bends
from fuzzymeasure._model.pieces import Piece, Tangent
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._types import FloatArray, IntArray


class Expansion:
    """A point with the scores of every piece, from which all else follows without the rows."""

    def __init__(self, model: Model, point: Point, scores: list[FloatArray] | None = None) -> None:
        self.model, self.point = model, point
        self.scores = scores or [piece.scores(point.vector) for piece in model.pieces]
        self._smooth: list[tuple[float, Piece, FloatArray]] = []
        self._lassos: list[tuple[float, Piece, FloatArray]] = []
        for (weight, piece, _), own in zip(model.summands, self.scores, strict=True):
            (self._lassos if piece.lasso else self._smooth).append((weight, piece, own))

    def toward(self, other: "Expansion", share: float) -> "Expansion":
        """Return the expansion that lies this share of the way to another, or beyond it."""
        if share == 1:
            return other
        vector = self.point.vector + share * (other.point.vector - self.point.vector)
        scores = [a + share * (b - a) for a, b in zip(self.scores, other.scores, strict=True)]
        return Expansion(self.model, self.model.point(vector), scores)

    @cached_property
    def objective(self) -> float:
        return self.smooth_value + self.lasso_value

    @cached_property
    def smooth_value(self) -> float:
        return sum(weight * piece.total(scores) for weight, piece, scores in self._smooth)

    @cached_property
    def lasso_value(self) -> float:
        return sum(weight * piece.total(scores) for weight, piece, scores in self._lassos)

    @cached_property
    def gradient(self) -> FloatArray:
        """The gradient of the smooth part."""
        each = (weight * piece.gradient(scores) for weight, piece, scores in self._smooth)
        return sum(each, np.zeros(self.model.blocks.size))

    def gradient_at(self, wanted: IntArray) -> FloatArray:
        """Return the same, right only at these entries of the measure and in the other blocks."""
        each = (w * piece.gradient_at(scores, wanted) for w, piece, scores in self._smooth)
        return sum(each, np.zeros(self.model.blocks.size))

    def hessian(self, directions: Directions | None = None) -> FloatArray:
        """Return the Hessian of the smooth part, in the directions and then the other blocks."""
        size = self.model.blocks.size
        size += (
            0 if directions is None else directions.matrix.shape[1] - self.model.coordinates.size
        )
        hessian = None
        for weight, piece, scores in self._smooth:
            if np.ndim(own := piece.hessian(scores, directions)):
                own *= weight
                hessian = own if hessian is None else np.add(hessian, own, out=hessian)
        return np.zeros((size, size)) if hessian is None else hessian

    def hessian_bound(self) -> FloatArray:
        """Return a positive diagonal that lies above the Hessian."""
        each = (weight * piece.hessian_bound(scores) for weight, piece, scores in self._smooth)
        bound = sum(each, np.zeros(self.model.blocks.size))
        # Subsets that no row touches need a floor.
        return np.maximum(bound, np.median(bound[bound > 0]) / 100) if bound.any() else bound + 1.0

    def iterate(self, multipliers: Multipliers, *, at_rest: bool = False) -> Iterate:
        """Return the point, with the gap that the check will find, up to rounding."""
        model, point = self.model, self.point
        tangent = Tangent(self.smooth_value, self.gradient)
        for weight, piece, scores in self._smooth:
            if piece.ridge and (hint := multipliers.pieces.get(piece)):
                own = piece.tangent(point, hint)
                assert own is not None
                plain = Tangent(piece.total(scores), piece.gradient(scores))
                tangent = tangent.plus(-weight, plain).plus(weight, own)
        if model.ridge and not tangent.bends:
            tangent = tangent._replace(bends=ridge_bends(model.ridges, point.scale))
        for weight, piece, _ in self._lassos:
            own = piece.tangent(point, multipliers.pieces.get(piece))
            assert own is not None
            tangent = tangent.plus(weight, own)
        floors = floors_under(model, point, self.objective, tangent, multipliers)
        gap = self.objective - floors.widest_known
        return Iterate(point, multipliers, self.objective, gap, at_rest=at_rest)
