"""Constraints as springs: the augmented Lagrangian, as a smooth piece of the objective."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fuzzymeasure._coordinates.designs import Directions, dense
from fuzzymeasure._model.blocks import Blocks, Variables
from fuzzymeasure._model.caps import Cap
from fuzzymeasure._model.pieces import Piece
from fuzzymeasure._solvers.side_rows import SideRows
from fuzzymeasure._types import Expression, FloatArray


@dataclass(frozen=True, eq=False)
class Springs(Piece):
    """Σ price·g + stiffness·g²/2 for the excesses g, and flat where an inequality would push."""

    blocks: Blocks
    prices: FloatArray
    stiffness: Any
    low: Any
    """Each price's floor: 0 or, for an equality, −∞."""

    @abstractmethod
    def excess(self, scores: FloatArray) -> FloatArray: ...

    @property
    def size(self) -> float:
        return 0.0

    def stretch(self, scores: FloatArray) -> FloatArray:
        """Return the excesses as far as they count. They are all 0 once the prices are right."""
        return np.maximum(self.excess(scores), (self.low - self.prices) / self.stiffness)

    def pulls(self, scores: FloatArray) -> FloatArray:
        """Return the slopes in the excesses, which are the next round's prices."""
        return np.maximum(self.prices + self.stiffness * self.excess(scores), self.low)

    def total(self, scores: FloatArray) -> float:
        stretch = self.stretch(scores)
        return float(stretch @ (self.prices + self.stiffness / 2 * stretch))

    def tightened(self, prices: FloatArray, factor: float) -> Self:
        return replace(self, prices=prices, stiffness=factor * self.stiffness)

    def expression(self, variables: Variables) -> Expression:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class RowSprings(Springs):
    """For a method that takes no rows."""

    rows: SideRows

    @classmethod
    def against(cls, blocks: Blocks, rows: SideRows, metric: FloatArray) -> "RowSprings":
        """Return springs that, all together, are about as stiff as a diagonal metric."""
        give = rows.matrix.power(2) @ (1 / metric)
        alone = cls(blocks, 0 * give, 1 / (give + (give == 0)), rows.low, rows)
        crowding = float(np.mean(alone.hessian_bound(give) / metric))
        return alone.tightened(alone.prices, 1 / max(crowding, 1.0))

    def scores(self, vector: FloatArray) -> FloatArray:
        return self.rows.bounds - self.rows.matrix @ vector

    def excess(self, scores: FloatArray) -> FloatArray:
        return scores

    def gradient(self, scores: FloatArray) -> FloatArray:
        return -(self._transposed @ self.pulls(scores))

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        taut = np.flatnonzero(self.pulls(scores) > self.low)
        rows = dense(self.rows.matrix[taut])
        if directions is not None:
            measure, others = rows[:, self.blocks.measure], rows[:, self.blocks.others]
            rows = np.hstack([measure @ directions.matrix, others])
        return rows.T * self.stiffness[taut] @ rows

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self._bound

    @cached_property
    def _transposed(self) -> Any:
        return self.rows.matrix.T

    @cached_property
    def _bound(self) -> FloatArray:
        sizes = abs(self.rows.matrix)
        return (self.stiffness * sizes.sum(axis=1)) @ sizes


@dataclass(frozen=True, eq=False)
class CapSpring(Springs):
    """Its scores are those of the cap's pieces, end to end."""

    cap: Cap

    def scores(self, vector: FloatArray) -> FloatArray:
        return np.concatenate([np.empty(0), *(piece.scores(vector) for piece in self.cap.pieces)])

    def excess(self, scores: FloatArray) -> FloatArray:
        return np.array([self._summed("total", scores) - self.cap.bound])

    def gradient(self, scores: FloatArray) -> FloatArray:
        (pull,) = self.pulls(scores)
        return self.blocks.join() + (pull and pull * self._summed("gradient", scores))

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> Any:
        if not (pull := self.pulls(scores)[0]):
            return 0.0
        slopes = self.blocks.join() + self._summed("gradient", scores)
        if directions is not None:
            slopes = np.append(
                slopes[self.blocks.measure] @ directions.matrix, slopes[self.blocks.others]
            )
        curved = self._summed("hessian", scores, directions)
        return pull * curved + np.outer(self.stiffness * slopes, slopes)

    def hessian_bound(self, scores: FloatArray) -> Any:
        sizes = np.abs(self._summed("gradient", scores))
        curved = self.pulls(scores)[0] * self._summed("hessian_bound", scores)
        return curved + self.stiffness * sizes * np.sum(sizes)

    def _summed(self, method: str, scores: FloatArray, *arguments: Any) -> Any:
        each = zip(self.cap.summands, np.split(scores, self._ends), strict=False)
        return sum(w * getattr(piece, method)(own, *arguments) for (w, piece, _), own in each)

    @cached_property
    def _ends(self) -> Any:
        lengths = [piece.scores(self.blocks.join()).size for piece in self.cap.pieces]
        return np.cumsum(lengths, dtype=np.int64)
