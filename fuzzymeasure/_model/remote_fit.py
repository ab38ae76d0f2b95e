"""A fit whose rows stay on a Dask cluster: each worker computes its blocks' share of every sum."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._coordinates.min_terms import MinTermDesign
from fuzzymeasure._inputs.partitions import reduced
from fuzzymeasure._inputs.tables import Table
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.closed_forms import is_known, on_rows
from fuzzymeasure._model.fit import DataFit, LocalFit
from fuzzymeasure._model.loss import first_column
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Tangent
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._model.scores import Rows, ScoreData
from fuzzymeasure._types import BoolArray, FloatArray

_REMEMBERED = 8
"""So many values and gradients are kept, since a line search and the check ask for them again."""
_OFFSET_STEPS, _LAST_STEP = 12, 1e-9
"""Newton's step squares the error, so one this short has reached the last bit."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows with weight, as a worker holds them."""

    table: Table
    targets: FloatArray
    weights: FloatArray
    shifts: Any

    def __sizeof__(self) -> int:
        # Dask asks this before it moves a block to another worker, or spills it to disk.
        arrays = (self.table.values, *vars(self).values())
        return sum(getattr(array, "nbytes", 0) for array in arrays)


class RemoteRows(NamedTuple):
    """Lazy `Block`s, and what must be known of all of them to use one."""

    blocks: list[Any]
    row_count: int
    total_weight: float
    between_labels: float | None
    """For a classification loss: a number between the negative and the positive label."""


class RemoteFit(DataFit):
    """Its scores are the vector itself. `like` is the fit of a few rows that span all of them."""

    def __init__(self, like: LocalFit, rows: RemoteRows) -> None:
        self._like, self._rows = like, rows
        self.blocks, self.losses = like.blocks, like.losses
        self._at = lru_cache(_REMEMBERED)(self._asked_at)

    @property
    def row_count(self) -> int:
        return self._rows.row_count

    @property
    def entries(self) -> int:
        return self._like.entries // self._like.row_count * self.row_count

    @property
    def integral_range(self) -> tuple[float, float] | None:
        return self._like.integral_range

    @cached_property
    def lower_bound(self) -> float:
        return float(self._asked(_lower_bound))

    @property
    def size(self) -> float:
        return self._like.size

    def why_no_expression(self, name: str) -> tuple[str, str]:
        return f"the rows of {name} are on a Dask cluster", "Load them with .compute()."

    def total(self, scores: FloatArray) -> float:
        return float(self._at(scores.tobytes())[0])

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self._at(scores.tobytes())[1:].copy()

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        return self._asked(lambda fit: fit.hessian(fit.scores(scores), directions)).copy()

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self._asked(lambda fit: fit.hessian_bound(fit.scores(scores)))

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent:
        return self._asked(lambda fit: fit.tangent(point), lambda a, b: a.plus(1.0, b))

    def rounding(self, point: Point) -> float:
        return float(self._asked(lambda fit: fit.rounding(point)))

    def sensitivity(self, point: Point) -> float:
        return float(self._asked(lambda fit: fit.sensitivity(point)))

    def rescaled(self, point: Point) -> DataFit:
        if self.losses.loss.labels:
            return self
        mean_square = float(self._asked(lambda fit: fit.squared_errors(point)))
        return RemoteFit(self._like.for_errors(mean_square), self._rows)

    def score_matrix(self, columns: BoolArray) -> FloatArray:
        """Return a triangle with the same singular values and directions."""
        return self._asked(
            lambda fit: _triangles_joined(fit.score_matrix(columns)), _triangles_joined
        )

    def falls_with_scale(self, point: Point) -> bool | None:
        if not self.losses.loss.labels:
            return False
        return self._asked(lambda fit: fit.falls_with_scale(point), _verdicts_joined)

    def likely_offset(self) -> float:
        return self._like.likely_offset()

    def best_offsets(self) -> FloatArray | None:
        return self._best_offsets

    @cached_property
    def _best_offsets(self) -> FloatArray | None:
        """Newton's method takes a few passes over the rows, where a search would take dozens."""
        if self.integral_range is None or self.blocks.offset_count > 1:
            return None
        start = self._like.best_offsets()
        offset = self.likely_offset() if start is None else float(start[0])
        for _ in range(_OFFSET_STEPS):
            slope, curvature = self._asked(partial(_along_offset, offset))
            if not (curvature > 0 and np.isfinite(slope)):
                break
            offset -= (step := float(np.clip(slope / curvature, -2.0, 2.0)))
            if abs(step) <= _LAST_STEP:
                return np.array([offset])
        return None

    def _asked_at(self, vector: bytes) -> Any:
        return self._asked(partial(_total_and_gradient, np.frombuffer(vector)))

    def _asked(
        self, ask: Callable[[LocalFit], Any], combine: Callable[..., Any] = operator.add
    ) -> Any:
        """Combine the blocks' answers. `ask` goes to the workers, so it must not hold `self`."""
        task = partial(_answer, ask, self._like, self._rows._replace(blocks=[]))
        return reduced(self._rows.blocks, task, combine)


@np.errstate(all="ignore")
def _answer(ask: Callable[[LocalFit], Any], like: LocalFit, whole: RemoteRows, block: Block) -> Any:
    """Build the fit of a block as `like` is built, and ask it."""
    targets, weights = block.targets, block.weights / whole.total_weight
    if whole.between_labels is not None:
        targets = targets.copy()
        first_column(targets)[:] = np.where(first_column(targets) > whole.between_labels, 1, -1)
    losses, blocks = like.losses.on(targets), like.blocks
    rows = Rows(Reference(), block.table.aligned(blocks.coordinates.criteria))
    levels = np.zeros(len(targets), int) if like.has_offset else None
    placed = like.placed(ScoreData([rows], (), block.shifts, levels), losses, blocks)
    for piece in placed.map.pieces:
        if isinstance(piece.design, MinTermDesign):
            piece.design.expect(whole.row_count)
    return ask(replace(like, map=placed.map, losses=losses, weights=weights, shift=placed.shift))


def _total_and_gradient(vector: FloatArray, fit: LocalFit) -> FloatArray:
    """Most values are followed by their gradient, which costs less than a pass of its own."""
    scores = fit.scores(vector)
    return np.append(fit.total(scores), fit.gradient(scores))


def _along_offset(offset: float, fit: LocalFit) -> FloatArray:
    unit = fit.blocks.units.offset
    scores = fit.shift - unit * offset + 0 * fit.weights
    each = [-unit * fit.losses.slopes(scores), unit**2 * fit.losses.curvatures(scores)]
    return np.array(each) @ fit.weights


def _lower_bound(fit: LocalFit) -> float:
    """A loss of the user's is searched for its least values, from about where they are."""
    losses = fit.losses
    if not is_known(losses.loss):
        best = RiskData(losses.loss, ScoreData([]), losses.targets, fit.weights).best_scores()
        origins = fit.shift + 0 * fit.weights if best is None else best
        fit = replace(fit, losses=on_rows(losses.loss, losses.targets, losses.unit, origins))
    return fit.lower_bound


def _triangles_joined(*matrices: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.qr(np.vstack(matrices), mode="r"))


def _verdicts_joined(*verdicts: bool | None) -> bool | None:
    return False if False in verdicts else True in verdicts or None
