"""A loss on situations as a part, in a model's units."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.closed_forms import is_known, on_rows
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.loss import gives
from fuzzymeasure._model.loss_check import require_sound_choices
from fuzzymeasure._model.losses import Squared
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.risk import RiskData, as_call
from fuzzymeasure._model.score_map import Curvature, ScoreMap
from fuzzymeasure._model.scores import Placed, ScoreData
from fuzzymeasure._model.situation_losses import SituationLosses
from fuzzymeasure._model.units import Extent
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import BoolArray, Expression, FloatArray, IntArray

_FAR_FROM_ZERO, _SAMPLED = 16, 1000
"""Rows are levelled if they are so many times larger than the margins in so many situations."""


@dataclass(frozen=True, eq=False)
class ChoiceFit(LocalFit):
    """The rows of a situation follow each other, and each has the situation's weight."""

    losses: SituationLosses

    @property
    def starts(self) -> IntArray:
        return self.losses.starts

    def curvature(self, scores: FloatArray) -> Curvature:
        return self.losses.curvature(scores, self.weights)

    def margins(self, vector: FloatArray) -> FloatArray:
        return self.losses.margins(self.map.apply(vector))

    def margins_transposed(self, slopes: FloatArray) -> FloatArray:
        return self.transposed(self.losses.balanced(-slopes))

    def squared_margins(self, rows: BoolArray) -> LocalFit:
        own = np.flatnonzero(rows)
        ahead = self.map.on_rows(np.repeat(self.starts, self.losses.sizes)[own]).pieces
        behind = [piece._replace(sign=-piece.sign) for piece in self.map.on_rows(own).pieces]
        margins = ScoreMap(self.blocks, [*ahead, *behind])
        squares = on_rows(Squared(), np.zeros(own.size))
        return LocalFit(
            self.blocks, margins, squares, self.weights[own], 0.0, self.span, self.sizes
        )

    def score_matrix(self, columns: BoolArray) -> FloatArray:
        matrix = super().score_matrix(columns)
        return self.losses.margins(matrix) if self.losses.ignores_level else matrix

    def expression(self, variables: Variables) -> Expression:
        scores = self.score_expression(variables) + self.shift
        return self.total_expression(variables.scores_of(self, scores, self.weights))

    def total_expression(self, scores: Expression) -> Expression:
        return self.weights[self.losses.starts] @ self.losses.expression(scores, 1.0)

    @staticmethod
    def placed(scores: ScoreData, losses: SituationLosses, blocks: Blocks) -> Placed:
        if losses.ignores_level and blocks.units.centre:  # `_levelled` takes the place of that
            blocks = replace(blocks, units=replace(blocks.units, centre=0.0))
        return _levelled(scores, losses).placed(blocks)

    def _least_margin(self, scores: FloatArray) -> float:
        margins = self.losses.margins(scores)
        least = np.where(self.losses.chosen > 0, -np.abs(margins), margins)
        return float(least[margins != 0].min(initial=np.inf))

    def _change(self, point: Point, step: float) -> float:
        slopes = self.losses.slopes(self.scores(point.vector))
        return step * float(self.weights @ np.abs(slopes))


class ChoiceData(RiskData):
    """Scores with the targets that `SituationLosses` takes."""

    def extents(self) -> list[tuple[Hashable, Extent]]:
        scores = _levelled(self.scores, self._situations(), to_zero=False)
        return RiskData.extents(self._replace(scores=scores))

    def part(self, blocks: Blocks) -> LocalFit | Call:
        """Return the risk. Only CVXPY can take kinks, where values do not tell the slopes."""
        loss, losses = self.loss, self._situations()
        if not is_known(loss):
            require_sound_choices(losses)
        fit = self._fit(ChoiceFit, blocks, ChoiceFit.placed(self.scores, losses, blocks), losses)
        if not losses.has_kinks or gives(loss, "curvature"):
            return fit
        if not gives(loss, "expression"):
            raise InputError(
                f"The loss {loss.name} has a kink, so only CVXPY's solvers can take it. Give it a "
                "method `expression`, or smooth it."
            )
        return as_call(fit)

    def _situations(self) -> SituationLosses:
        losses = on_rows(self.loss, self.targets)
        assert isinstance(losses, SituationLosses)
        return losses


def _levelled(scores: ScoreData, losses: SituationLosses, *, to_zero: bool = True) -> ScoreData:
    """Take from the rows of each situation a large level that the loss ignores.

    The Hessian is a difference of two Gram matrices, which such a level would swamp. Unless
    `to_zero`, a measure's rows keep the first situation's level, as other terms see it. A small
    level stays, since taking it off would copy all rows.
    """
    terms, few = list(scores.terms), losses.starts[:_SAMPLED]
    for place, (reference, values, *others) in enumerate(terms if losses.ignores_level else ()):
        # Only a number that all criteria share comes out of an integral.
        axis = None if reference.is_measure else 0
        sample = values[: few[-1] + losses.sizes[few.size - 1]]
        levels = sample[few].mean(axis=1, keepdims=True) if axis is None else sample[few]
        margins = sample - np.repeat(levels, losses.sizes[: few.size], axis=0)
        is_far = np.abs(levels).max(axis) > _FAR_FROM_ZERO * np.abs(margins).max(axis)
        varying: list[Any] = [own for own in others if isinstance(own, np.ndarray)]
        if is_far.any() and not any(losses.margins(own).any() for own in varying):
            levels = values[losses.starts]
            if axis is None:
                levels = levels.mean(axis=1, keepdims=True)
                levels -= 0.0 if to_zero else levels[0]
            terms[place] = terms[place]._replace(values=values - np.repeat(levels, losses.sizes, 0))
    return scores._replace(terms=terms)
