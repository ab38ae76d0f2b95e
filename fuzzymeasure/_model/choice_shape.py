"""A user's loss on situations, studied along straight lines: on each it is a loss of one score.

A function is convex if it is so on every line, so the tests of a loss on rows serve here too.
"""

from functools import cached_property

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._model.loss import METHODS, Loss, evaluated, gives, stated
from fuzzymeasure._model.row_losses import RowLosses
from fuzzymeasure._types import Expression, FloatArray

_SCORES_TRIED, _FEWEST_LINES = 96, 4
"""The lines for one size of situation have about so many scores in all."""
_SAME = 1e-10
"""Two values that differ by a smaller share differ by the order of their arithmetic."""
_ROUNDINGS = 1e3
"""So do two that differ by this many times the loss's usual rounding error."""


class _Along(Loss):
    """The loss at the scores base + t·direction. A target is those two, and `y`, in one line."""

    labels, _subject = True, "situation"

    def __init__(self, whole: Loss) -> None:
        self._whole = whole
        vars(self).update(name=whole.name)

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return self._derivative("value", score, y)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return self._derivative("slope", score, y)

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return self._derivative("curvature", score, y)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        base, direction, chosen = np.hsplit(y, 3)
        moved = cp.multiply(cp.outer(score, np.ones(base.shape[1])), direction)
        return stated(self._whole, base + moved, chosen)

    def _gives(self, method: str) -> bool:
        return gives(self._whole, method)

    def _place(self, score: float, target: FloatArray) -> str:
        base, direction, chosen = np.split(target, 3)
        scores, direction = (
            np.round(each, 4).tolist() for each in (base + score * direction, direction)
        )
        return f"the scores {scores}, along {direction}, with y = {chosen.tolist()}"

    def _derivative(self, method: str, t: FloatArray, lines: FloatArray) -> FloatArray:
        base, direction, chosen = np.hsplit(lines, 3)
        result = evaluated(self._whole, method, base + t[:, np.newaxis] * direction, chosen)
        for _ in range(METHODS.index(method)):
            result = np.einsum("s...i,si->s...", result, direction)
        return result


class ChoiceShape:
    """A loss on made-up situations of one size, in which the first alternative is chosen."""

    def __init__(self, loss: Loss, size: int) -> None:
        count, rng = max(_SCORES_TRIED // size, _FEWEST_LINES), np.random.default_rng(0)
        self._loss, self._y = loss, np.eye(size)[np.zeros(count, int)]
        self._scores, directions = rng.normal(size=(2, count, size))
        self._scores[0], directions[0] = 0.0, self._y[0]
        directions /= np.abs(directions).max(axis=1, keepdims=True)
        lines = np.hstack([self._scores, directions, self._y])
        self.on_lines = RowLosses(_Along(loss), lines, 1.0, np.zeros(count))
        self.on_margin = RowLosses(_Along(loss), lines[:1], 1.0, np.zeros(1))
        """The loss as the chosen alternative draws away from the others, which tie."""

    @cached_property
    def ignores_level(self) -> bool:
        """Whether only the differences between a situation's scores matter."""
        return all(self._is_same(self._scores + level, self._y) for level in (-20.0, 0.37, 20.0))

    @cached_property
    def lower_bound(self) -> float:
        """By symmetry and convexity, the loss is least where the other alternatives tie."""
        return float(self.on_margin.lower_bounds[0]) if self.ignores_level else -np.inf

    def require_symmetry(self) -> None:
        if not self._is_same(np.roll(self._scores, 1, axis=1), np.roll(self._y, 1, axis=1)):
            raise InputError(
                f"The loss {self._loss.name} depends on the order of a situation's alternatives, "
                "which has no meaning. Tell them apart by their scores and by y only."
            )

    def _is_same(self, scores: FloatArray, y: FloatArray) -> bool:
        ours = evaluated(self._loss, "value", self._scores, self._y)
        theirs = evaluated(self._loss, "value", scores, y)
        # On one alternative a loss may be all rounding, so that it has no size of its own.
        shape = (self if y.shape[1] > 1 else ChoiceShape(self._loss, 2)).on_lines.shape
        return np.allclose(theirs, ours, _SAME, _SAME * shape.size + _ROUNDINGS * shape.rounding)
