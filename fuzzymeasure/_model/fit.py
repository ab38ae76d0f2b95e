"""A weighted loss on the scores of rows of data."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpstrf

from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.closed_forms import on_rows
from fuzzymeasure._model.loss import first_column, gives, stated
from fuzzymeasure._model.losses import Squared
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import SCORE_ERROR, Part, Smooth, Summand, Tangent, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.row_losses import RowLosses
from fuzzymeasure._model.score_map import Curvature, ScoreMap
from fuzzymeasure._model.scores import Placed, ScoreData
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import EPSILON, BoolArray, Expression, FloatArray, IntArray

_LEAST_CURVATURE = 1e-3
"""A row with no curvature may gain some within one step, so it is given this share of the most."""
_FINEST_FACTORED = 1e-3
"""Errors below this share of the scores' range are lost in the rounding of a Gram matrix."""


class DataFit(Smooth):
    """A weighted loss on rows, wherever those are held."""

    losses: RowLosses
    """The loss on all the rows, or on some that stand for them."""
    farthest_scale: float = 1.0
    """The scale at which the narrowest column moves the scores as much as all of them do at 1."""
    reach: Any = 0.0
    """For each variable that is no measure: the value at which it moves a score as much as the
    measures do at scales of 1. It is 0 for those that act on no score."""

    @property
    @abstractmethod
    def row_count(self) -> int: ...

    @property
    @abstractmethod
    def entries(self) -> int:
        """How many numbers the matrix of the scores has."""

    @property
    def is_quadratic(self) -> bool:
        return self.losses.is_quadratic

    @abstractmethod
    def score_matrix(self, columns: BoolArray) -> FloatArray:
        """Return some slopes of the scores, in the unit of the loss and by the rows' weights."""

    @abstractmethod
    def falls_with_scale(self, point: Point) -> bool | None:
        """Tell whether every larger multiple of the point is better; None if it is no worse."""

    @abstractmethod
    def best_offsets(self) -> FloatArray | None:
        """Return the offsets that are best at γ = 0, if it has a closed form for them."""

    @abstractmethod
    def likely_offset(self) -> float:
        """Return an offset near the best one at γ = 0, at which the loss is finite."""

    @abstractmethod
    def why_no_expression(self, name: str) -> tuple[str, str] | None:
        """Return why CVXPY cannot take it, and the way out; None if it can."""


def without_expression(summands: Iterable[Summand[Part]]) -> tuple[str, str] | None:
    """Return why CVXPY cannot take one of these, and the way out, if there is such a one."""
    reasons = (fit.why_no_expression(name) for _, fit, name in of_kind(summands, DataFit))
    return next(filter(None, reasons), None)


@dataclass(frozen=True, eq=False)
class LocalFit(DataFit):
    """Σ weights·losses(map·vector + shift)."""

    blocks: Blocks
    map: ScoreMap
    losses: RowLosses
    weights: FloatArray
    shift: Any = 0.0
    """One number, or one per row: the user's own, and what the units took off the scores."""
    span: tuple[float, float] = (0.0, 1.0)
    """Bounds on what the measures add to a score, at scales of 1."""
    sizes: FloatArray = field(default_factory=lambda: np.zeros(0))
    """For each other variable, the most that it adds to a score at the value 1; or empty."""
    stretch: float = 1.0
    """How many of the loss's units a score is expected to be off, as at a large fixed scale."""
    as_given: IntArray | None = None
    """Which of these rows each of the user's is, if they were merged and reordered."""
    farthest_scale: float = 1.0

    @property
    def row_count(self) -> int:
        return self.weights.size

    @property
    def entries(self) -> int:
        return self.map.entries

    @cached_property
    def has_offset(self) -> bool:
        return bool(self.sizes[: self.blocks.offset_count].any())

    @cached_property
    def reach(self) -> Any:
        if not (acts := self.sizes > 0).any():
            return 0.0
        return acts * max(*map(abs, self.span), self.losses.unit) / (self.sizes + ~acts)

    @property
    def integral_range(self) -> tuple[float, float] | None:
        unit = self.blocks.units.offset
        return (self.span[0] / unit, self.span[1] / unit) if self.has_offset else None

    @cached_property
    def lower_bound(self) -> float:
        return float(self.weights @ self.losses.lower_bounds)

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum()) * self.losses.size * self.stretch

    @cached_property
    def least_size(self) -> float:
        weights = self.weights[self.weights > 0]
        return self.size * float(weights.min() / weights.mean())

    def scores(self, vector: FloatArray) -> FloatArray:
        return self.map.apply(vector) + self.shift

    def total(self, scores: FloatArray) -> float:
        return float(self.weights @ self.losses.values(scores))

    def transposed(self, slopes: FloatArray) -> FloatArray:
        """Turn the slopes of the rows' losses into slopes in the vector."""
        return self.map.transposed(self.weights * slopes)

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.transposed(self.losses.slopes(scores))

    def gradient_at(self, scores: FloatArray, wanted: IntArray) -> FloatArray:
        return self.map.transposed(self.weights * self.losses.slopes(scores), wanted)

    def margins(self, vector: FloatArray) -> FloatArray:
        """Return for each row the linear function of the vector along which it may be separated."""
        return self.map.apply(vector)

    def margins_transposed(self, slopes: FloatArray) -> FloatArray:
        return self.transposed(slopes)

    def squared_margins(self, rows: BoolArray) -> "LocalFit":
        """Return the fit that is 0 where the margins of these rows are."""
        squares = on_rows(Squared(), np.zeros(rows.size))
        return replace(self, losses=squares, weights=self.weights * rows, shift=0.0)

    @staticmethod
    def placed(scores: ScoreData, losses: Any, blocks: Blocks) -> Placed:
        """Return some scores as a fit of this kind takes them."""
        return scores.placed(blocks)

    @property
    def starts(self) -> IntArray | None:
        """The first row of each group, if the loss is on groups of rows."""
        return None

    def curvature(self, scores: FloatArray) -> Curvature:
        """Return the Hessian in the scores."""
        return Curvature(self.weights * self.losses.curvatures(scores))

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        return self.map.gram(self.curvature(scores), directions)

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        curvatures = self.losses.curvatures(scores)
        least = _LEAST_CURVATURE * (curvatures.max() or self.losses.size / self.losses.unit**2)
        return self.map.gram_bound(self.weights * (curvatures + least))

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent:
        lines = self.losses.lines(self.scores(point.vector), subgradient)
        # Rounding in the scores moves the values, and that in the slopes tilts the lines.
        errors = lines.value_errors + 2 * EPSILON * self._largest_score(point) * abs(lines.slopes)
        moved = (1 + point.scale) * (self.span[1] - self.span[0])
        if self.blocks.offsets.stop < self.blocks.size:  # offsets stay within that span
            moved += self._largest_other(1 + np.abs(point.vector))
        errors = errors + moved * lines.slope_errors
        value, rounding = float(self.weights @ lines.values), float(self.weights @ errors)
        return Tangent(value, self.transposed(lines.slopes), rounding)

    def score_matrix(self, columns: BoolArray) -> FloatArray:
        matrix = self.map.columns(columns)
        unit = max(self.losses.unit, unit_of(self._range) / self.stretch)
        return np.sqrt(self.weights)[:, np.newaxis] * matrix / unit

    def rounding(self, point: Point) -> float:
        return self._change(point, 6 * EPSILON * self._largest_score(point))

    def sensitivity(self, point: Point) -> float:
        return self._change(point, SCORE_ERROR * self._range) or SCORE_ERROR * self.size

    def rescaled(self, point: Point) -> "LocalFit":
        if self.losses.loss.labels:  # margins have no unit
            return self
        return self.for_errors(self.squared_errors(point) / self.weights.sum())

    def squared_errors(self, point: Point) -> float:
        """Return the weighted squares of the distances from the rows' best scores."""
        return float(self.weights @ (self.scores(point.vector) - self.losses.origins) ** 2)

    def for_errors(self, mean_square: float) -> "LocalFit":
        """Return the fit with the loss in the unit of such errors."""
        losses = self.losses
        unit = min(max(mean_square**0.5, SCORE_ERROR * self._range), losses.unit * self.stretch)
        finer = on_rows(losses.loss, losses.targets, unit, losses.origins)
        return replace(self, losses=finer, stretch=1.0)

    def falls_with_scale(self, point: Point) -> bool | None:
        if not self.losses.loss.labels:
            return False
        scores = self.map.apply(point.vector)
        if (least := self._least_margin(scores)) < 0:
            return False
        near, far = (self.total(self.shift + margin / least * scores) for margin in (10, 20))
        return far < near or None

    def best_offsets(self) -> FloatArray | None:
        if not self.has_offset or self.blocks.offset_count > 1:
            return None
        best = self.losses.best_constant(self.weights, self.shift)
        return None if best is None else np.array([-best / self.blocks.units.offset])

    def likely_offset(self) -> float:
        typical = np.average(self.shift - self.losses.origins, weights=self.weights)
        return float(typical) / self.blocks.units.offset

    def why_no_expression(self, name: str) -> tuple[str, str] | None:
        if gives(self.losses.loss, "expression"):
            return None
        reason = f"the loss in {name} has no method `expression`"
        return reason, "Give the loss a method `expression`."

    def expression(self, variables: Variables) -> Expression:
        losses = self.losses
        unit = losses.unit * (self.stretch if losses.degree else 1.0)
        is_tall = 2 * self.blocks.size < min(self.row_count, MAX_DENSE_COEFFICIENTS)
        is_dense = self.blocks.space.measure_count == 1
        if self.is_quadratic and is_tall and is_dense and unit > _FINEST_FACTORED * self._range:
            return self._factored_squares(variables)
        errors = (self.score_expression(variables) + (self.shift - losses.origins)) / unit
        errors = variables.scores_of(self, errors, unit * self.weights)
        return self.weights @ losses.expression(errors, unit)

    def total_expression(self, scores: Expression) -> Expression:
        return self.weights @ stated(self.losses.loss, scores, self.losses.targets)

    def score_expression(self, variables: Variables) -> Expression:
        """Return the scores, without `shift`."""
        return self.map.expression(variables, f"the {self.losses.loss.name} loss")

    @property
    def _range(self) -> float:
        return self.span[1] - self.span[0] or self.losses.unit

    def _least_margin(self, scores: FloatArray) -> float:
        # A comparison of two equal rows has the score 0 at every scale.
        return float((scores * first_column(self.losses.targets))[scores != 0].min(initial=np.inf))

    def _change(self, point: Point, step: float) -> float:
        """Return by how much the value moves if each score takes this step, the worse way."""
        scores = self.scores(point.vector)
        here, *near = (self.losses.values(scores + each) for each in (0.0, step, -step))
        return float(self.weights @ np.abs(near - here).max(axis=0))

    def _largest_score(self, point: Point) -> float:
        """Return the size of the numbers that are added up to a score."""
        units = self.blocks.units
        centre = np.max(units.centre * np.abs(units.scale))
        integral = point.scale * (max(map(abs, self.span)) + abs(centre))
        return float(integral + self._largest_other(point.vector) + np.abs(self.shift).max())

    def _largest_other(self, vector: FloatArray) -> float:
        """Return the most that a variable which is no measure adds to a score."""
        others = self.sizes * np.abs(vector[self.blocks.others][: self.sizes.size])
        return float(others.max(initial=0.0))

    def _factored_squares(self, variables: Variables) -> Expression:
        """Write the squares through a factor of the Gram matrix, whose size ignores the rows."""
        variables.reads_others |= bool(self.sizes.any())
        errors = self.shift - self.losses.targets
        gram = np.pad(self.map.gram(Curvature(self.weights)), (0, 1))
        gram[-1] = gram[:, -1] = np.append(self.transposed(errors), self.weights @ errors**2)
        gram /= self.size
        lengths = np.sqrt(np.diag(gram)) + (np.diag(gram) == 0)
        upper, pivots, rank, _ = dpstrf(gram / np.outer(lengths, lengths))
        factor = np.triu(upper)[: max(rank, 1), np.argsort(pivots)] * lengths
        return self.size * cp.sum_squares(factor[:, :-1] @ variables.vector + factor[:, -1])
