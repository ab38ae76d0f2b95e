"""A loss on rows of data as a part, in a model's units."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.closed_forms import is_known, on_rows
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.loss import Loss, first_column
from fuzzymeasure._model.loss_check import require_sound
from fuzzymeasure._model.loss_shape import LEVEL, best_scores, is_least_at_target
from fuzzymeasure._model.row_losses import RowLosses
from fuzzymeasure._model.scores import Placed, ScoreData
from fuzzymeasure._model.units import Extent, unit_of
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import Expression, FloatArray, IntArray


class RiskData(NamedTuple):
    """Scores with their targets and weights."""

    loss: Loss
    scores: ScoreData
    targets: FloatArray
    weights: FloatArray
    row_wise: bool = True
    """False if the loss may hold data by position, and so can be called on all the rows only."""
    as_given: IntArray | None = None
    """As for `LocalFit`."""

    def extents(self) -> list[tuple[Hashable, Extent]]:
        """Return where the data lie for each variable, and for each unknown by its name."""
        best, found = self.best_scores(), list[tuple[Hashable, Extent]]()
        targets = None if best is None else _ends(best - self.scores.shift)
        for reference, values, factor, _ in self.scores.terms:
            # A measure has one unit, and a linear variable one for each column.
            axis = None if reference.is_measure else 0
            low, high = _size(factor) * values.min(axis), _size(factor) * values.max(axis)
            found.append((reference.variable, Extent((low, high), targets)))
        unknowns = self.scores.unknowns
        return found + [(name, Extent(_ends(np.asarray(f)), targets)) for name, f in unknowns]

    def part(self, blocks: Blocks) -> LocalFit | Call:
        """Return the risk. Unless the loss is known by its values, only CVXPY can take it."""
        _, shift, (low, high), sizes = placed = self.scores.placed(blocks)
        spread = high - low or sizes.max(initial=0.0)
        if by_values := self.loss._is_plain(self.targets) and self.row_wise:
            typical = shift if sizes.any() else shift + (low + high) / 2
            losses = self._losses(typical, spread, has_offset=bool(sizes.any()))
            if not is_known(self.loss):
                require_sound(losses)
        else:
            losses = RowLosses(self.loss, self.targets, unit_of(spread))
        fit = self._fit(LocalFit, blocks, placed, losses)
        return fit if by_values else as_call(fit)

    def best_scores(self) -> FloatArray | None:
        """Return about where each row's loss is least, or None if nowhere."""
        loss, targets = self.loss, self.targets
        if is_known(loss):
            return loss._best_scores(targets)
        if self.row_wise:
            return best_scores(loss, targets)
        amounts = not loss.labels and is_least_at_target(loss, targets, 1.0)
        return first_column(targets) if amounts else None

    def _fit(
        self, kind: type[LocalFit], blocks: Blocks, placed: Placed, losses: RowLosses
    ) -> LocalFit:
        score_map, shift, (low, high), sizes = placed
        return kind(
            *(blocks, score_map, losses, self.weights, shift, (low, high), sizes),
            stretch=unit_of(max((high - low) / losses.unit, 1.0)),
            as_given=self.as_given,
            farthest_scale=unit_of(max((high - low) / self._narrowest(blocks), 1.0)),
        )

    def _losses(self, typical: Any, spread: float, *, has_offset: bool) -> RowLosses:
        """Return the loss in the unit of its likely errors, if the scores are about `typical`."""
        loss, targets, weights, shift = self.loss, self.targets, self.weights, self.scores.shift
        if (best := self.best_scores()) is None:  # as for labels, whose margins have no unit
            return on_rows(loss, targets, 1.0, None if is_known(loss) else typical + 0 * weights)
        errors = best - (shift + weights @ (best - shift) if has_offset else typical)
        unit = max(spread, float(linalg.norm(np.sqrt(weights) * errors))) or 1.0
        return on_rows(loss, targets, unit_of(unit) if is_known(loss) else unit, best)

    def _narrowest(self, blocks: Blocks) -> float:
        """Return the least range of a criterion that varies by more than rounding, in scores."""
        least = np.inf
        for reference, values, factor, _ in self.scores.terms:
            if reference.is_measure:
                low, high = values.min(axis=0), values.max(axis=0)
                ranges = (high - low) * _size(factor) * blocks.unit(reference).max()
                varies = (high - low > LEVEL * np.abs(high)) & (ranges > 0)
                least = ranges.min(initial=least, where=varies)
        return float(least)


def _size(factor: Any) -> float:
    return np.abs(factor).max() if isinstance(factor, np.ndarray) else abs(factor)


def _ends(array: FloatArray) -> tuple[float, float]:
    return float(array.min()), float(array.max())


def as_call(fit: LocalFit) -> Call:
    """Return the loss as a callback on the scores of a fit."""
    unit = fit.losses.unit

    def total(variables: Variables) -> Expression:
        scores = unit * variables.plain(fit.score_expression(variables) / unit)
        return fit.total_expression(fit.shift + scores)

    return Call(fit.losses.loss.name, total, integral_range=fit.integral_range)
