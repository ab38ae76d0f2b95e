"""A loss on whole situations, and all that solvers and the check need of it, from its values.

The targets have two columns: a row's share of being chosen, and 1 where a situation starts. The
first row of a situation is its most chosen one, and carries its loss.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._conic import cp
from fuzzymeasure._model.choice_shape import ChoiceShape
from fuzzymeasure._model.loss import METHODS, Loss, evaluated, gives, require_dcp, stated
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.row_losses import Lines, RowLosses
from fuzzymeasure._model.score_map import Curvature
from fuzzymeasure._types import EPSILON, Expression, FloatArray

_SLOPE_STEP, _CURVATURE_STEP = 2.0**-16, 2.0**-10
"""Near the third and the fourth root of the rounding error, which they balance."""
_STEPS = np.array([_SLOPE_STEP, _CURVATURE_STEP])
_AFAR = (-3.0, -0.3, 0.3, 3.0)
"""At these distances a tangent is compared with the loss again, in case that is not convex."""

Values = Callable[[FloatArray], FloatArray]


class SituationLosses(RowLosses):
    """The slopes are one per row, as for a loss on rows. The Hessian has a block per situation."""

    is_kinked = may_be_kinked = False
    """No solver of ours smooths them, whatever `has_kinks` says."""

    def __init__(self, loss: Loss, targets: FloatArray, *_: Any) -> None:
        super().__init__(loss, targets, 1.0, np.broadcast_to(0.0, len(targets)))
        self.chosen, self.starts = targets[:, 0].copy(), np.flatnonzero(targets[:, 1])
        self.sizes = np.diff(self.starts, append=len(targets))
        self._owners = np.repeat(np.arange(self.sizes.size), self.sizes)
        self._shapes: dict[int, ChoiceShape] = {}

    def on(self, targets: FloatArray) -> RowLosses:
        other = type(self)(self.loss, targets)
        other._shapes = self._shapes
        return other

    def shape_of(self, size: int) -> ChoiceShape:
        if size not in self._shapes:
            self._shapes[size] = ChoiceShape(self.loss, size)
        return self._shapes[size]

    @cached_property
    def ignores_level(self) -> bool:
        return all(self.shape_of(size).ignores_level for size in np.unique(self.sizes))

    @cached_property
    def size(self) -> float:
        return self._largest.on_lines.size / float(self.sizes.mean())

    @cached_property
    def has_kinks(self) -> bool:
        return self._largest.on_lines.is_kinked

    @cached_property
    def lower_bounds(self) -> FloatArray:
        sizes, places = np.unique(self.sizes, return_inverse=True)
        return self._on_firsts(np.array([self.shape_of(n).lower_bound for n in sizes])[places])

    @cached_property
    def open_sides(self) -> FloatArray:
        """For each row, 1 if the loss falls for ever as the row's margin grows."""
        falls = self.ignores_level and self._largest.on_margin.open_sides[0] > 0
        return np.full(self.chosen.size, float(falls))

    def margins(self, scores: FloatArray) -> FloatArray:
        """Return by how much each row lies behind the first of its situation."""
        return scores[self.starts].take(self._owners, axis=0) - scores

    def balanced(self, slopes: FloatArray) -> FloatArray:
        """Return the slopes with each first one making up for the others: exactly, if small."""
        slopes = np.where(self.targets[:, 1], 0.0, slopes)
        slopes[self.starts] = -np.bincount(self._owners, slopes)
        return slopes

    def values(self, scores: FloatArray) -> FloatArray:
        return self._on_firsts(np.concatenate([f(s) for f, s, _ in self._by_size(scores)]))

    def slopes(self, scores: FloatArray) -> FloatArray:
        each = [self._derivative(1, *own).ravel() for own in self._by_size(scores)]
        # Their errors must not look like a gain from raising all the scores.
        return self.balanced(np.concatenate(each)) if self.ignores_level else np.concatenate(each)

    def curvatures(self, scores: FloatArray) -> FloatArray:
        """Return a diagonal that lies above the Hessian."""
        hessians = (self._derivative(2, *each) for each in self._by_size(scores))
        return np.concatenate([np.abs(each).sum(axis=2).ravel() for each in hessians])

    def curvature(self, scores: FloatArray, weights: FloatArray) -> Curvature:
        pairs = [np.linalg.eigh(self._derivative(2, *each)) for each in self._by_size(scores)]
        signs = weights * np.concatenate([values.clip(0).ravel() for values, _ in pairs])
        vectors = np.concatenate([vectors.mT.ravel() for _, vectors in pairs])
        sizes, firsts = self.sizes[self._owners], self.starts[self._owners]
        ends = np.append(0, np.cumsum(sizes))
        columns = np.arange(vectors.size) + np.repeat(firsts - ends[:-1], sizes)
        mixing = sparse.csr_array((vectors, columns, ends))
        return Curvature(np.zeros(scores.size), mixing, signs, self.starts)

    @np.errstate(all="ignore")
    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        """Return the tangents by differences of values: no slope of the user's is believed."""
        each = (self._tangents(f, s) for f, s, _ in self._by_size(scores))
        values, slopes, noise, errors = map(np.concatenate, zip(*each, strict=True))
        return Lines(self._on_firsts(values), slopes, self._on_firsts(noise), errors)

    def expression(self, errors: Expression, unit: float) -> Expression:
        """Return the loss of each situation."""
        each = (
            stated(self.loss, cp.reshape(errors[rows], y.shape, order="C"), y)
            for rows, y in self._blocks
        )
        return require_dcp(self.loss, cp.hstack(list(each)))

    @property
    def _largest(self) -> ChoiceShape:
        return self.shape_of(max(self.sizes[-1], 2))

    @cached_property
    def _blocks(self) -> list[tuple[slice, FloatArray]]:
        """For each size, the rows of its situations, and their shares as a matrix."""
        firsts = np.flatnonzero(np.diff(self.sizes, prepend=0))
        rows = map(slice, self.starts[firsts], [*self.starts[firsts[1:]], self.chosen.size])
        return [
            (r, self.chosen[r].reshape(-1, n))
            for r, n in zip(rows, self.sizes[firsts], strict=True)
        ]

    def _by_size(self, scores: FloatArray) -> Iterator[tuple[Values, FloatArray, FloatArray]]:
        for rows, y in self._blocks:
            own = scores[rows].reshape(y.shape)
            if self.ignores_level:  # then a plain exp(score) cannot overflow
                own = own - own.max(axis=1, keepdims=True)
            yield partial(evaluated, self.loss, "value", targets=y), own, y

    def _on_firsts(self, numbers: FloatArray) -> FloatArray:
        spread = np.zeros(self.chosen.size)
        spread[self.starts] = numbers
        return spread

    @np.errstate(all="ignore")
    def _derivative(self, order: int, f: Values, scores: FloatArray, y: FloatArray) -> FloatArray:
        """Return the user's own, unless there is none or it overflows."""
        if gives(self.loss, method := METHODS[order]):
            given = evaluated(self.loss, method, scores, y)
            if np.isfinite(given).all():
                return given
        if order == 1:
            below, above = _beside(f, scores, _SLOPE_STEP)
            return (above - below) / (2 * _SLOPE_STEP)
        steps, twice = _CURVATURE_STEP * np.eye(y.shape[1]), 2 * f(scores)
        along = np.empty((*y.shape, y.shape[1]))
        for i, j in combinations_with_replacement(range(y.shape[1]), 2):
            step = steps[i] + steps[j] * (i != j)
            along[:, i, j] = along[:, j, i] = f(scores + step) + f(scores - step) - twice
        own = np.einsum("sii->si", along).copy()
        hessians = (along - own[:, np.newaxis] - own[:, :, np.newaxis]) / 2
        np.einsum("sii->si", hessians)[:] = own
        for axis in (1, 2) if self.ignores_level else ():  # as for the slopes
            hessians -= hessians.mean(axis, keepdims=True)
        return np.nan_to_num(hessians, posinf=0.0, neginf=0.0) / _CURVATURE_STEP**2

    def _tangents(self, f: Values, scores: FloatArray) -> tuple[FloatArray, ...]:
        """Return the tangents' values and slopes, and the errors of both."""
        values, size = f(scores), scores.shape[1]
        (fine, rough), (coarse, errors) = (_secants(f, scores, values, step) for step in _STEPS)
        noise = 2 * EPSILON * (np.abs(values) + np.abs(fine * scores).sum(axis=1))
        noise += self.shape_of(size).on_lines.shape.rounding
        rough, errors = np.array([rough, errors]) + np.outer(1 / _STEPS, noise)[..., np.newaxis]
        # Where the loss is flat, the longer step has the smaller error.
        slopes, errors = np.where(errors < rough, coarse, fine), np.fmin(errors, rough)
        lengths = np.abs(scores).max(axis=1, keepdims=True)
        own = scores / np.maximum(lengths, 1.0)  # the direction of a change of scale
        dip = np.zeros(values.size)
        for direction in (own, *np.eye(size), np.sin(np.arange(1, size + 1) ** 2)):
            for move in (distance * direction for distance in _AFAR):
                line = values + (slopes * move - errors * np.abs(move)).sum(axis=1)
                dip = np.fmin(dip, f(scores + move) - line)
        return values + dip, slopes.ravel(), noise, errors.ravel()


def _beside(f: Values, scores: FloatArray, step: float) -> FloatArray:
    """Return the values a step below and a step above each score."""
    moves = step * np.eye(scores.shape[1])
    return np.array([[f(scores + side * move) for move in moves] for side in (-1, 1)]).mT


def _secants(
    f: Values, scores: FloatArray, values: FloatArray, step: float
) -> tuple[FloatArray, FloatArray]:
    """Return the central differences, and their errors apart from rounding.

    Doubling the step doubles the turn between the secants of a smooth loss, and hardly moves
    their mean. Whatever departs from that is a kink nearby, and counts as an error.
    """
    (a, b), (c, d) = (_beside(f, scores, h) - values[:, np.newaxis] for h in (step, 2 * step))
    moved, turned = (b - a) - (d - c) / 2, 2 * (a + b) - (c + d) / 2
    return (b - a) / (2 * step), (np.abs(moved) + np.abs(turned)) / step
