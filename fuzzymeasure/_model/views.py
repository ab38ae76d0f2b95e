"""The measures that a term speaks of, within a model that may have others.

A term is bound to one measure alone, as if there were no others. The view then takes the result to
the whole model, once for each member.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import SparseDesign
from fuzzymeasure._coordinates.direct_sum import repeated
from fuzzymeasure._coordinates.mobius import MobiusCoordinates
from fuzzymeasure._inputs.criteria import positions
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.score_map import Piece, ScoreMap
from fuzzymeasure._model.units import Units
from fuzzymeasure._model.variables import Variables

Combination = tuple[tuple[float, Reference], ...]
THE_MEASURE: Combination = ((1.0, Reference()),)


@dataclass(frozen=True, eq=False)
class View:
    blocks: Blocks
    own: Blocks
    """Those of one of the measures. For a model's only measure they are `blocks` itself."""
    number: int = 1
    """How many members it speaks of."""
    pieces: Sequence[tuple[slice, sparse.csr_array]] = ()
    """Entries of the extended vector, and their map to the members' own vectors, end to end."""
    free: bool = True
    """Whether its totals are free, in a model that has any such."""

    @classmethod
    def of(cls, blocks: Blocks, combination: Combination, *, scaled: bool = False) -> "View":
        """Return the view of the normalised measures; if `scaled`, of γ·μ over `own`'s unit."""
        places = [blocks.place(reference.variable) for _, reference in combination]
        (weight, _), *others = combination
        if places[0].coordinates is blocks.space and weight == 1 and not others:
            return cls(blocks, blocks)
        coordinates = _common([place.coordinates for place in places])
        units = [weight * blocks.unit(reference) for weight, reference in combination]
        unit = max(float(np.abs(each).max()) for each in units) or 1.0
        each_member = (p for p, (_, r) in zip(places, combination, strict=True) if r.member is None)
        number, pieces = max((place.number for place in each_member), default=1), []
        for (_, reference), place, own in zip(combination, places, units, strict=True):
            entries, width = blocks.entries(reference), place.coordinates.size
            factors = np.broadcast_to(own / unit if scaled else 1.0, (number, width)).ravel()
            columns = np.arange(factors.size) % (size := entries.stop - entries.start)
            matrix = sparse.csr_array(
                (factors, columns, np.arange(factors.size + 1)), shape=(factors.size, size)
            )
            if (change := _conversion(place.coordinates, coordinates)) is not None:
                matrix = repeated(change, number) @ matrix
            pieces.append((entries, matrix))
        free = places[0].first is not None and bool(blocks.space.free[places[0].first])
        return cls(blocks, Blocks(coordinates, units=Units(unit)), number, pieces, free)

    @property
    def is_whole(self) -> bool:
        return self.own is self.blocks

    def map(self, matrix: Any, number: int = 0) -> ScoreMap:
        """Return the map that applies a matrix to each member; with `number`, to one so often."""
        if self.is_whole:
            pieces = [(self.blocks.measure, sparse.csr_array(matrix))]
        else:
            pieces = [(at, repeated(matrix, self.number) @ own) for at, own in self.pieces]
        if number > self.number:
            pieces = [(at, own[np.tile(np.arange(own.shape[0]), number)]) for at, own in pieces]
        return ScoreMap(self.blocks, [Piece(at, SparseDesign(own)) for at, own in pieces])

    def variables(self, whole: Variables, number: int) -> list[Variables]:
        """Return each of so many members in CVXPY; where the view has none, the same for all."""
        if self.is_whole:
            return [whole] * number
        first, *others = (own @ whole.at(entries) for entries, own in self.pieces)
        vector, width = whole.plain(sum(others, first)), self.own.size
        free, starts = whole.free_scale and self.free, range(0, vector.size, width)
        each = [
            Variables(self.own, vector[at : at + width], free, whole.constraints) for at in starts
        ]
        return each * (number // self.number)


def _common(each: list[Coordinates]) -> Coordinates:
    """Return coordinates that hold the functions of all these, which have the same criteria."""
    first = each[0]
    if all(_are_alike(own, first) for own in each):
        return first
    subsets = {subset for own in each for subset in _subsets_among(own, first)}
    return MobiusCoordinates(first.criteria, tuple(sorted(sorted(subsets), key=len)))


def _conversion(given: Coordinates, wanted: Coordinates) -> sparse.csr_array | None:
    """Return the map from some coordinates to those of `_common`, unless they are the same."""
    if _are_alike(given, wanted):
        return None
    places = {subset: place for place, subset in enumerate(wanted.subsets)}
    own = [places[subset] for subset in _subsets_among(given, wanted)]
    coefficients = given.mobius_design().matrix[given.every_subset()[1]]
    return sparse.eye_array(wanted.size, format="csc")[:, own] @ coefficients


def _are_alike(a: Coordinates, b: Coordinates) -> bool:
    same_kind = a.has_projection == b.has_projection
    return a is b or (same_kind and (a.criteria, a.subsets) == (b.criteria, b.subsets))


def _subsets_among(own: Coordinates, other: Coordinates) -> list[tuple[int, ...]]:
    subsets, _ = own.every_subset()
    return [positions([own.criteria[i] for i in subset], other.criteria) for subset in subsets]
