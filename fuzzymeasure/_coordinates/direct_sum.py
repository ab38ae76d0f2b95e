"""Several measures in one vector.

They are one set function on the disjoint union of their criteria, with no interaction between the
parts. So edges, gains and repairs are concatenated, and a linear function is least over the sum
where it is least over each part.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.limits import MAX_LISTED_ENTRIES
from fuzzymeasure._coordinates.space import Edges, Space
from fuzzymeasure._types import FloatArray, IntArray


class Copies(NamedTuple):
    """Some measures in the same coordinates, end to end."""

    coordinates: Coordinates
    number: int
    free: bool = False
    monotone: bool = True


class DirectSum(Space):
    def __init__(self, parts: Sequence[Copies]) -> None:
        self.parts, numbers = parts, [part.number for part in parts]
        each = [part.coordinates for part in parts]
        self._sizes = np.repeat([own.size for own in each], numbers)
        self._ends = np.cumsum([0, *(part.number * part.coordinates.size for part in parts)])
        self.size, self.measure_count = int(self._ends[-1]), sum(numbers)
        self.count = sum(part.number * part.coordinates.count for part in parts)
        self.order = max(own.order for own in each)
        self.total = self._tiled([own.total for own in each])
        self.largest = self._tiled([own.largest for own in each])
        self.free = np.repeat([part.free for part in parts], numbers)
        self.monotone = np.repeat([part.monotone for part in parts], numbers)
        self.has_rays = all(part.monotone and part.coordinates.has_rays for part in parts)
        self.only_monotone = all(own.only_monotone for own in each)
        self.listed_entries = sum(
            p.number * p.coordinates.listed_entries for p in parts if p.monotone
        )
        self._compact: dict[tuple[int, ...], sparse.csr_array] = {}

    @cached_property
    def total_rows(self) -> sparse.csr_array:
        used = np.flatnonzero(self.total)
        entries = self.total[used], (self.spread(np.arange(self.measure_count))[used], used)
        return sparse.csr_array(entries, shape=(self.measure_count, self.size))

    def scales(self, vector: FloatArray) -> FloatArray:
        return np.where(self.free, self.total_rows @ vector, 1.0)

    def sums(self, entries: FloatArray) -> FloatArray:
        return np.add.reduceat(entries, np.cumsum(self._sizes) - self._sizes)

    def spread(self, each: Any) -> Any:
        return np.repeat(each, self._sizes) if np.ndim(each) else each

    def owners(self, columns: int) -> IntArray:
        listed = self._listed(MAX_LISTED_ENTRIES)
        slacks = [m.shape[1] - p.coordinates.size for p, m in zip(self.parts, listed, strict=True)]
        measures = np.arange(self.measure_count)
        of_slacks = measures.repeat(np.repeat(slacks, [part.number for part in self.parts]))
        return np.append(self.spread(measures), of_slacks)

    def uniform(self) -> FloatArray:
        return self._tiled([part.coordinates.uniform() for part in self.parts])

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        made = [
            part.coordinates.made_monotone(own, normalized=normalized) if part.monotone else own
            for part, own in self._columns(vector)
        ]
        return np.concatenate([own.T.ravel() for own in made])

    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        """A measure that need not be monotone has no such bound, and gets 0."""
        others = [None] * len(self.parts) if gains is None else [g for _, g in self._columns(gains)]
        each = [
            part.coordinates.least_over_measures(own, other) if part.monotone else 0 * own[0]
            for (part, own), other in zip(self._columns(slopes), others, strict=True)
        ]
        return np.concatenate(each)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        each = [p.coordinates.smallest_gains(own) for p, own in self._columns(vector) if p.monotone]
        return np.concatenate([own.T.ravel() for own in each])

    def all_edges(self) -> Edges:
        return self._joined([(own.all_edges(), criteria) for own, _, criteria in self._each()])

    def end_edges(self) -> Edges:
        return self._joined([(own.end_edges(), criteria) for own, _, criteria in self._each()])

    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        each = self._each()
        return self._joined([(c.violated_edges(vector[at], slack), own) for c, at, own in each])

    def gains(self, edges: Edges) -> sparse.csr_array:
        rows, columns, entries = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        for coordinates, place, criteria in self._each():
            if (used := np.flatnonzero(edges[:, 1, criteria].any(axis=1))).size:
                own = coordinates.gains(edges[used, :, criteria]).tocoo()
                rows.append(used[own.row])
                columns.append(own.col + place.start)
                entries.append(own.data)
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(entries), places), shape=(len(edges), self.size))

    def simple_measures(self) -> sparse.csc_array:
        return self._diagonal([part.coordinates.simple_measures() for part in self.parts]).tocsc()

    def vertex(self, slopes: FloatArray) -> FloatArray | None:
        each: list[Any] = [own.vertex(slopes[place]) for own, place, _ in self._each()]
        return None if any(own is None for own in each) else np.concatenate(each)

    def compact_monotonicity(self, most_entries: float) -> sparse.csr_array | None:
        """Each part has its own compact form, or else all its gains."""
        listed = self._listed(most_entries)
        if any(own is None for own in listed):
            return None
        both = list(zip(self.parts, listed, strict=True))
        if sum(part.number * own.nnz for part, own in both) > MAX_LISTED_ENTRIES:
            return None
        if (shapes := tuple(own.shape[0] for own in listed)) not in self._compact:
            on_vector = self._diagonal([own[:, : p.coordinates.size] for p, own in both])
            on_slacks = self._diagonal([own[:, p.coordinates.size :] for p, own in both])
            self._compact[shapes] = sparse.hstack([on_vector, on_slacks], format="csr")
        return self._compact[shapes]

    def _listed(self, most_entries: float) -> list[Any]:
        def of(own: Coordinates) -> sparse.csr_array | None:
            # A gain in values has two entries, so solvers take even many of them easily.
            most = MAX_LISTED_ENTRIES if own.has_projection else most_entries
            compact = own.compact_monotonicity(most_entries)
            return own.all_gains if compact is None and own.listed_entries <= most else compact

        return [
            of(part.coordinates) if part.monotone else sparse.csr_array((0, part.coordinates.size))
            for part in self.parts
        ]

    def _columns(self, vector: FloatArray) -> list[tuple[Copies, FloatArray]]:
        """Return each part, with its measures as the columns of a matrix."""
        each = zip(self.parts, np.split(vector, self._ends[1:-1]), strict=True)
        return [(part, own.reshape(part.number, -1).T) for part, own in each]

    def _each(self) -> Iterator[tuple[Coordinates, slice, slice]]:
        """Yield each monotone measure, with the places of its entries and of its criteria."""
        entry = criterion = 0
        for own, number, _, monotone in self.parts:
            for _ in range(number):
                place = slice(entry, entry := entry + own.size)
                criteria = slice(criterion, criterion := criterion + own.count)
                if monotone:
                    yield own, place, criteria

    def _joined(self, each: list[tuple[Edges, slice]]) -> Edges:
        edges, end = np.zeros((sum(len(own) for own, _ in each), 2, self.count), np.bool_), 0
        for own, criteria in each:
            edges[end : (end := end + len(own)), :, criteria] = own
        return edges

    def _tiled(self, each: list[FloatArray]) -> FloatArray:
        return np.concatenate([np.tile(v, p.number) for p, v in zip(self.parts, each, strict=True)])

    def _diagonal(self, each: list[Any]) -> sparse.csr_array:
        blocks = [repeated(m, part.number) for part, m in zip(self.parts, each, strict=True)]
        return sparse.csr_array(sparse.block_diag(blocks, format="csr"))


def repeated(matrix: Any, number: int) -> sparse.csr_array:
    """Return the block diagonal matrix of so many copies."""
    own, each = sparse.csr_array(matrix), np.arange(number)[:, np.newaxis]
    starts = np.append(own.indptr[:-1] + own.nnz * each, number * own.nnz)
    entries = np.tile(own.data, number), (own.indices + own.shape[1] * each).ravel(), starts
    return sparse.csr_array(entries, shape=(number * own.shape[0], number * own.shape[1]))
