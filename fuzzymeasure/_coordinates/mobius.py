"""The Möbius coefficients of a list of subsets as unknowns."""

from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import linalg, sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._coordinates.base import Coordinates, Kind, Metric, by_column, powers_of_two
from fuzzymeasure._coordinates.designs import Design, Identity
from fuzzymeasure._coordinates.gain_tables import GainTables
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._coordinates.min_terms import MinTermDesign
from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._inputs.tables import read_only
from fuzzymeasure._measures import inner_products
from fuzzymeasure._measures.indices import Presence
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import Block, SparseMobius
from fuzzymeasure._types import EPSILON, FloatArray, IntArray, Members, Name

_SPARSE_ROWS = 50
"""Rows with this many entries for each coefficient are still sparse: sets of 7 have 46."""


class MobiusCoordinates(Coordinates):
    """The coefficients of some subsets, in cardinality order. All others are 0.

    The subsets hold every single criterion, and with each subset all its parts.
    """

    def __init__(self, criteria: tuple[Name, ...], subsets: tuple[Members, ...]) -> None:
        self.subsets = subsets
        self.members, sizes, self._incidence = _layout(len(criteria), subsets)
        super().__init__(criteria, sizes)
        self.total = np.ones(self.size)
        self.largest = np.exp2(sizes - 1, dtype=np.float64)
        self.partner_counts = np.bincount(self.members[sizes == 2, :2].flat, minlength=self.count)
        self.entries_worth_listing = max(self.entries_worth_listing, _SPARSE_ROWS * self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached matrices can be large, and are quick to build again.
        return type(self), (self.criteria, self.subsets)

    def partners(self, members: Members) -> IntArray:
        larger = self.members[self.sizes == len(members) + 1, : len(members) + 1]
        outside = ~np.isin(larger, members)
        return larger[outside & (outside.sum(axis=1, keepdims=True) == 1)]

    @cached_property
    def listed_entries(self) -> float:  # type: ignore[override]
        others = self.partner_counts[self.members] + 1 - self.sizes[:, np.newaxis]
        return float(powers_of_two(others)[np.arange(self.order) < self.sizes[:, np.newaxis]].sum())

    def meets(self, members: Members) -> IntArray:
        chosen = np.zeros(self.count)
        chosen[list(members)] = 1.0
        return (self._incidence @ chosen).astype(np.int64)

    def value(self, members: Members) -> FloatArray:
        return (self.meets(members) == self.sizes).astype(np.float64)

    def mean_derivative(self, members: Members, presence: Presence) -> FloatArray:
        shared = self.meets(members)
        return (shared == len(members)) * presence(self.sizes - shared, 0)

    def gains(self, edges: Edges) -> sparse.csr_array:
        rows, columns = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for some in chunks(len(edges), self.size // 32):  # each call has a large fixed cost
            in_smaller, in_larger = (self._incidence @ ~edges[some, side].T == 0 for side in (0, 1))
            row, column = np.nonzero((in_larger & ~in_smaller).T)
            rows.append(row + some.start)
            columns.append(column)
        starts = np.searchsorted(np.concatenate(rows), np.arange(len(edges) + 1))
        entries = np.ones(starts[-1]), np.concatenate(columns), starts
        return sparse.csr_array(entries, shape=(len(edges), self.size))

    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        return MinTermDesign(self.subsets, self.members, [rows] if minus is None else [rows, minus])

    def mobius_design(self) -> Design:
        return Identity(self.size)

    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        _require_dense(self.size)
        kernel = _kernel(metric, self.count)
        form = inner_products.products(self._incidence, self._incidence, kernel)
        centre = self.from_function(reference)
        if centre is not None:
            return form, self._as_repaired(centre), 0.0
        length, (theirs, coefficients) = (
            squared_length(reference, metric),
            reference._coefficients(),
        )
        sets = inner_products.incidence(theirs, self.count)
        products = inner_products.products(self._incidence, sets, kernel) @ coefficients
        centre = linalg.cho_solve(linalg.cho_factor(form), products)
        return form, centre, float(length - products @ centre)

    def uniform(self) -> FloatArray:
        return (self.sizes == 1) / self.count

    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        blocks = tuple(
            Block(self.members[used, :size].astype(np.int32), vector[used])
            for size in range(1, self.order + 1)
            if (used := np.flatnonzero((self.sizes == size) & (vector != 0))).size
        )
        return kind._from_storage(self.criteria, SparseMobius(self.count, blocks))

    def from_function(self, function: SetFunction) -> FloatArray | None:
        if function._storage.degree() > self.order:
            return None
        given = dict(zip(*function._coefficients(), strict=True))
        vector = np.array([given.pop(subset, 0.0) for subset in self.subsets])
        return None if any(c for s, c in given.items() if 0 < len(s) <= self.order) else vector

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        # Multiples of a small power of two add up with no rounding, in any order. On that grid,
        # raising a singleton by its criterion's worst deficit makes every gain 0 or more exactly.
        raised = self._raised(vector)
        grid = np.spacing(4 * np.abs(raised).sum(axis=0))
        if not normalized:
            return self._raised(np.round(raised / grid) * grid)
        raised /= raised.sum(axis=0)
        grid, room = np.spacing(4 * np.abs(raised).sum(axis=0)), 0.0
        while True:
            exact = self._raised(np.round(raised * (1 - room) / grid) * grid)
            if not ((excess := exact.sum(axis=0) - 1) > 0).any():
                break
            room = room + (excess > 0) * (room + 2 * excess)
        singles = exact[: self.count]
        singles -= excess * np.equal.outer(np.arange(self.count), singles.argmax(axis=0))
        return exact + 0.0  # turns −0.0 into 0.0

    def simple_measures(self) -> sparse.csc_array:
        pairs = np.flatnonzero(self.sizes == 2)
        each = sparse.eye_array(self.size, self.count + pairs.size, format="csc")
        first, second = self.members[pairs, 0], self.members[pairs, -1]
        return sparse.hstack(
            [each, each[:, first] + each[:, second] - each[:, pairs]], format="csc"
        )

    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        slopes = slopes if gains is None else slopes - gains
        level = np.median(slopes, axis=0)  # the coefficients add up to 1
        return level - self.largest @ np.abs(slopes - level)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        return by_column(self._tables.smallest, vector)

    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        return self._tables.violated(vector, slack, self._edges_at_once)

    def compact_monotonicity(self, most_entries: float) -> sparse.csr_array | None:
        entries = self._tables.row_entries
        return self._tables.rows if entries < min(most_entries, self.listed_entries) else None

    @cached_property
    def _tables(self) -> GainTables:
        return gain_tables_of(self.criteria, self.subsets)

    def _as_repaired(self, vector: FloatArray) -> FloatArray:
        """Return a measure in the last bits that an answer would have, and else the vector itself.

        Only then can an answer reach it. A sum over 2^m values magnifies those bits past any gap.
        """
        with suppress(SizeLimitError), np.errstate(all="ignore"):
            # The first repair makes the total 1, on which the grid of the second depends.
            exact = self.made_monotone(self.made_monotone(vector, normalized=True), normalized=True)
            if np.abs(exact - vector).max() <= 8 * EPSILON * self.size:
                return exact
        return vector

    def _raised(self, vector: FloatArray) -> FloatArray:
        raised = vector.copy()
        raised[: self.count] -= np.minimum(self.smallest_gains(vector), 0.0)
        return raised


gain_tables_of = lru_cache(maxsize=8)(GainTables)


def squared_length(function: SetFunction, metric: Metric) -> float:
    """Return the squared distance of a function from 0."""
    subsets, coefficients = function._coefficients()
    _require_dense(len(subsets))
    sets = inner_products.incidence(subsets, count := len(function.criteria))
    form = inner_products.products(sets, sets, _kernel(metric, count))
    return float(coefficients @ form @ coefficients)


def _kernel(metric: Metric, count: int) -> inner_products.Kernel:
    return {
        "choquet_coefficients": inner_products.of_gains,
        "binary_alternatives": lambda s, t, shared: 2.0 ** (count - s - t + shared),
        "global_scores": inner_products.of_integrals,
    }[metric]


def _require_dense(coefficients: int) -> None:
    if coefficients > MAX_DENSE_COEFFICIENTS:
        raise SizeLimitError(
            f"Variance and Distance take at most {MAX_DENSE_COEFFICIENTS:,} Möbius coefficients, "
            "in the measure and in the reference. Lower k_additive, or choose fewer interactions."
        )


@lru_cache(maxsize=8)
def _layout(count: int, subsets: tuple[Members, ...]) -> tuple[IntArray, IntArray, Any]:
    """Return the subsets' members, padded by repeating the last, their sizes and incidence."""
    members = np.array([s + s[-1:] * (len(subsets[-1]) - len(s)) for s in subsets])
    sizes = np.array([len(s) for s in subsets])
    return read_only(members), read_only(sizes), inner_products.incidence(subsets, count)
