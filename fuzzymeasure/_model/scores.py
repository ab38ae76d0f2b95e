"""Scores as an affine function of a problem's variables, and as a map of a model's vector."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import DenseDesign, Design, SparseDesign
from fuzzymeasure._coordinates.limits import require_member_rows
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.score_map import MAX_BORDER, Piece, ScoreMap
from fuzzymeasure._types import FloatArray, IntArray


class Rows(NamedTuple):
    """factor·γ·C(row) for each row, or for a linear variable the product with its coefficients."""

    reference: Reference
    values: FloatArray
    factor: Any = 1.0
    """One number, or one per row."""
    members: IntArray | None = None
    """Whose each row is, if the reference is to all members."""


class Placed(NamedTuple):
    """Scores in a model's units: map·vector + shift."""

    map: ScoreMap
    shift: Any
    span: tuple[float, float]
    """Bounds on what the measures add to a score, at scales of 1."""
    sizes: FloatArray
    """For each variable that is no measure, the most that it adds to a score at the value 1."""


class ScoreData(NamedTuple):
    """The sum of some rows' scores, of unknowns and of a shift, less an offset."""

    terms: list[Rows]
    unknowns: tuple[tuple[Hashable, Any], ...] = ()
    """Each by its name, with one factor, or one per row."""
    shift: Any = 0.0
    levels: IntArray | None = None
    """Which offset acts on each row, if the model has any."""

    def placed(self, blocks: Blocks) -> Placed:
        units, count = blocks.units, len(self.terms[0].values)
        levels = self.levels if blocks.offset_count else None
        shift = self.shift if levels is None else self.shift + units.base
        # A centre comes out of an integral as γ·centre. An offset takes that up, a fixed scale
        # makes it a number, and between the sides of a comparison it cancels.
        if (centre := units.centre) and levels is None:
            net = sum(t.factor for t in self.terms if t.reference.is_measure)
            centre = 0.0 if np.any(net) and not units.is_fixed else centre
            shift = shift + net * centre * units.scale
        sides: dict[Reference, list[tuple[float, FloatArray]]] = defaultdict(list)
        pieces, others, low, high = [], list[Piece](), 0.0, 0.0
        for term in self.terms:
            (reference, values, _, members), factor = term, _factor(blocks, term)
            place, entries = blocks.place(reference.variable), blocks.entries(reference)
            if place.first is None:
                others.append(Piece(entries, _of_members(values * factor, members, place.number)))
                continue
            values = values - centre if centre else values
            least, most = (factor.min(), factor.max()) if np.ndim(factor) else (factor, factor)
            ends = [end * each for end in (values.min(), values.max()) for each in (least, most)]
            low, high = low + min(ends), high + max(ends)
            if members is not None:
                require_member_rows(count, place.coordinates)
                matrix = place.coordinates.design(values).matrix * factor
                pieces.append(Piece(entries, _of_members(matrix, members, place.number)))
                continue
            # A positive factor commutes with the integral, so it goes into the rows.
            for sign in [1.0] * int(most > 0 or least >= 0) + [-1.0] * int(least < 0):
                is_one = least == most == sign
                own = values if is_one else values * np.maximum(sign * factor, 0.0)
                sides[reference].append((sign, own))
        for reference, each in sides.items():
            coordinates = blocks.place(reference.variable).coordinates
            pieces += [Piece(blocks.entries(reference), *own) for own in _signed(coordinates, each)]
        others += self._others(blocks, count, levels)
        sizes, others = _bordered(blocks, others, count)
        return Placed(ScoreMap(blocks, pieces + others), shift, (low, high), sizes)

    def _others(self, blocks: Blocks, count: int, levels: IntArray | None) -> list[Piece]:
        pieces = []
        if levels is not None:
            columns = np.zeros((blocks.offset_count, count))
            columns[levels, np.arange(count)] = -blocks.units.offset
            pieces.append(Piece(blocks.offsets, DenseDesign(columns.T)))
        for name, factor in self.unknowns:
            place = int((slopes := blocks.unknown_slopes(name)).argmax())
            column = np.full(count, slopes[place] * factor)[:, np.newaxis]
            pieces.append(Piece(slice(place, place + 1), DenseDesign(column)))
        return pieces


def _factor(blocks: Blocks, term: Rows) -> Any:
    """Return its factor in a model's units: a number, or a matrix that multiplies its rows."""
    unit = blocks.unit(term.reference)
    if unit.size == 1 and not isinstance(term.factor, np.ndarray):
        return term.factor * unit.item()
    unit = unit if term.members is None or len(unit) == 1 else unit[term.members]
    return np.reshape(term.factor, (-1, 1)) * unit


def _signed(
    coordinates: Coordinates, sides: list[tuple[float, FloatArray]]
) -> list[tuple[Design, float]]:
    """Return a design and its sign for each side; for a difference, one design."""
    if sorted(sign for sign, _ in sides) == [-1, 1]:
        return [(coordinates.design(dict(sides)[1], dict(sides)[-1]), 1.0)]
    return [(coordinates.design(rows), sign) for sign, rows in sides]


def _of_members(matrix: Any, members: IntArray | None, number: int) -> Design:
    """Return the design in which each row acts on its member's entries."""
    if members is None:
        return DenseDesign(matrix)
    count, width = matrix.shape
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        data, starts = matrix.data, matrix.indptr
        columns = matrix.indices + np.repeat(width * members, np.diff(starts))
    else:
        data, starts = matrix.ravel(), np.arange(0, matrix.size + 1, width)
        columns = np.add.outer(width * members, np.arange(width)).ravel()
    return SparseDesign(sparse.csr_array((data, columns, starts), shape=(count, number * width)))


def _bordered(blocks: Blocks, pieces: list[Piece], count: int) -> tuple[FloatArray, list[Piece]]:
    """Return the `sizes` of pieces that act on no measure, and those: as one, if they are few."""
    start, width = blocks.others.start, blocks.size - blocks.others.start
    if not pieces:
        return np.zeros(width), pieces
    if len(pieces) == 1 and pieces[0].entries == blocks.others and not blocks.places:
        return np.abs(pieces[0].design.matrix).max(axis=0), pieces
    joined = ScoreMap(blocks, pieces)
    if width > MAX_BORDER:
        largest = np.zeros(blocks.extension.shape[0])
        np.maximum.at(largest, joined.extended.indices, np.abs(joined.extended.data))
        return (largest @ blocks.extension)[start:], pieces
    border = np.empty((width, count))
    for place, line in enumerate(border, start):
        line[:] = joined.apply(np.eye(1, blocks.size, place)[0])
    return np.abs(border).max(axis=1), [Piece(blocks.others, DenseDesign(border.T))]
