"""The least marginal gain of each criterion, at a cost that follows how the subsets overlap.

The gain of i beside S is m(i) plus the coefficients of the subsets T ∋ i with T ∖ i ⊆ S. It depends
on i's partners alone, and falls into parts that share few of them or none. Each part is a small
table. The tables form a junction tree, along which their minima add up to the least gain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Edges
from fuzzymeasure._lattice.elimination import Plan, elimination_plan
from fuzzymeasure._types import BoolArray, FloatArray, IntArray, Members

MAX_TABLE_PARTNERS = 19
MAX_CELLS = 20 << MAX_TABLE_PARTNERS
"""All tables together hold no more than those of a 3-additive measure on 20 criteria."""

_NARROW = 5
"""Splitting a table of this many partners would cost more than it saves."""


class EntangledError(Exception):
    """The gains of the criterion at this position need tables that are too large."""

    def __init__(self, position: int) -> None:
        self.position = position


class _SubsetSums(NamedTuple):
    """The zeta transform of a few terms, as two matrix products: one for each half of the bits."""

    high: FloatArray
    low: FloatArray
    cells: tuple[IntArray, IntArray]

    def __call__(self, coefficients: FloatArray) -> FloatArray:
        spread = np.zeros((self.high.shape[1], len(self.low)))
        spread[self.cells] = coefficients
        return (self.high @ spread @ self.low).ravel()


@lru_cache(maxsize=256)
def _subset_sums(width: int, masks: tuple[int, ...]) -> _SubsetSums:
    sides, cells = [], []
    for bits, parts in zip(
        (width - width // 2, width // 2), np.divmod(masks, 1 << width // 2), strict=True
    ):
        distinct, cell = np.unique(parts, return_inverse=True)
        sides.append(1.0 * (distinct & ~np.arange(1 << bits)[:, np.newaxis] == 0))
        cells.append(cell)
    return _SubsetSums(sides[0], sides[1].T.copy(), (cells[0], cells[1]))


@dataclass(eq=False)
class _Table:
    """Some terms of a gain, for each subset of `scope`. The first `shared` are the parent's too."""

    scope: list[int]
    shared: int = 0
    parent: "_Table | None" = None
    terms: dict[int, int] = field(default_factory=dict)
    """The place of each coefficient in the vector, by its partners' mask within the scope."""

    @cached_property
    def places(self) -> IntArray:
        return np.fromiter(self.terms.values(), np.int64)

    @cached_property
    def sums(self) -> _SubsetSums:
        return _subset_sums(len(self.scope), tuple(self.terms))

    @cached_property
    def seen_from_parent(self) -> IntArray:
        """For each cell of the parent, the subset of the shared partners that it holds."""
        above = self.parent.scope if self.parent else []
        bits = np.array([above.index(i) for i in self.scope[: self.shared]], dtype=np.int64)
        return _bits(np.arange(1 << len(above)), bits) @ (1 << np.arange(self.shared))


class GainTables:
    """The tables of all criteria, for subsets that hold all their parts, in cardinality order."""

    def __init__(self, count: int, subsets: tuple[Members, ...]) -> None:
        self._count, self._size = count, len(subsets)
        links: list[dict[Members, int]] = [{} for _ in range(count)]
        for place, subset in enumerate(subsets[count:], count):
            for at, criterion in enumerate(subset):
                links[criterion][subset[:at] + subset[at + 1 :]] = place
        self._trees: dict[int, list[_Table]] = {}
        lone, cells = [], np.zeros(count)
        for criterion, link in enumerate(links):
            joint = {partner for others in link if len(others) > 1 for partner in others}
            # A partner in no set of three needs no table: it lowers the gain if its pair is < 0.
            lone += [(criterion, *s, place) for s, place in link.items() if s[0] not in joint]
            if link := {s: place for s, place in link.items() if s[0] in joint}:
                if (plan := elimination_plan(link, MAX_TABLE_PARTNERS)) is None:
                    raise EntangledError(criterion)
                self._trees[criterion] = tree = _tree(link, plan)
                read = [*tree, *(table.parent for table in tree if table.parent)]
                cells[criterion] = sum(1 << len(table.scope) for table in read)
        if cells.sum() > MAX_CELLS:
            raise EntangledError(int(cells.argmax()))
        self._lone = np.array(lone, dtype=np.int64).reshape(-1, 3).T

    def smallest(self, vector: FloatArray) -> FloatArray:
        """Return the least gain of each criterion."""
        smallest = self._without_tables(vector)
        for criterion, tree in self._trees.items():
            filled = _filled(tree, vector)
            smallest[criterion] += sum(filled[t].min() for t in tree if not t.parent)
        return smallest

    def violated(self, vector: FloatArray, slack: float, most: int) -> Edges:
        """Return for each criterion up to `most` edges whose gains are below −slack."""
        smallest, (owners, partners, places) = self._without_tables(vector), self._lone
        beside = np.zeros((self._count, self._count), dtype=np.bool_)
        beside[owners, partners] = vector[places] < 0
        plain = [i for i in np.flatnonzero(smallest < -slack).tolist() if i not in self._trees]
        joining, sets = plain.copy(), [beside[plain]]
        for criterion, tree in self._trees.items():
            room = -slack - smallest[criterion]
            sets.append(_lowest_sets(tree, _filled(tree, vector), room, most, beside[criterion]))
            joining += [criterion] * len(sets[-1])
        edges = np.repeat(np.concatenate(sets)[:, np.newaxis], 2, axis=1)
        edges[np.arange(len(joining)), 1, joining] = True
        return edges

    @cached_property
    def row_entries(self) -> int:
        """How many numbers `rows` holds."""
        tables = [table for tree in self._trees.values() for table in tree]
        own = sum(1 << len(t.scope) - mask.bit_count() for t in tables for mask in t.terms)
        passed = sum(
            2 ** len(t.scope) + 2 ** len(t.parent.scope if t.parent else ()) for t in tables
        )
        return own + passed + self._count + 4 * self._lone.shape[1]

    @cached_property
    def rows(self) -> sparse.csr_array:
        """Rows M for which a vector is monotone iff M·[vector, minima] ≥ 0 for some minima.

        Each table has one such variable for each subset of what it shares, which none of its
        cells may be below. The true minima of a fuzzy measure lie in [−1, 1].
        """
        rows, columns, signs = map(np.concatenate, zip(*self._entries(), strict=True))
        shape = rows.max() + 1, max(columns.max() + 1, self._size)
        return sparse.csr_array((signs, (rows, columns)), shape=shape)

    def _entries(self) -> Iterator[Any]:
        owners, _, places = self._lone
        each, pairs = np.arange(self._count), np.arange(owners.size)
        yield np.broadcast_arrays(each, each, 1.0)
        yield np.broadcast_arrays(owners, self._size + pairs, 1.0)
        for side in (0, 1):  # the minimum is at most 0, and at most the pair's coefficient
            yield np.broadcast_arrays(self._count + 2 * pairs + side, self._size + pairs, -1.0)
        yield np.broadcast_arrays(self._count + 2 * pairs + 1, places, 1.0)
        row, column = self._count + 2 * pairs.size, self._size + pairs.size
        for criterion, tree in self._trees.items():
            first_rows: dict[_Table | None, int] = {None: criterion}
            for table in tree:
                cells, first_rows[table] = np.arange(1 << len(table.scope)), row
                within, terms = np.nonzero(np.array([*table.terms]) & ~cells[:, np.newaxis] == 0)
                yield np.broadcast_arrays(row + within, table.places[terms], 1.0)
                yield np.broadcast_arrays(row + cells, column + cells % (1 << table.shared), -1.0)
                above = first_rows[table.parent] + np.arange(table.seen_from_parent.size)
                yield np.broadcast_arrays(above, column + table.seen_from_parent, 1.0)
                row, column = row + cells.size, column + (1 << table.shared)

    def _without_tables(self, vector: FloatArray) -> FloatArray:
        owners, _, places = self._lone
        overlaps = np.bincount(owners, np.minimum(vector[places], 0.0), self._count)
        return vector[: self._count] + overlaps


def _tree(link: dict[Members, int], plan: Plan) -> list[_Table]:
    """Return the tables of one criterion's gain, parents first."""
    turn = {partner: step for step, (partner, _) in enumerate(plan)}
    home: dict[int, _Table] = {}
    for partner, neighbours in reversed(plan):
        parent = home[min(neighbours, key=turn.__getitem__)] if neighbours else None
        if parent and (len(parent.scope) == len(neighbours) or len(parent.scope) < _NARROW):
            home[partner] = parent
        else:
            home[partner] = _Table(list(neighbours), len(neighbours), parent)
        home[partner].scope.append(partner)
    for others, place in link.items():
        table = home[min(others, key=turn.__getitem__)]
        table.terms[sum(1 << table.scope.index(i) for i in others)] = place
    tree = list(dict.fromkeys(home.values()))
    for table in tree:  # in this order, tables of one shape share their transform
        table.terms = dict(sorted(table.terms.items()))
    return tree


def _filled(tree: list[_Table], vector: FloatArray) -> dict[_Table, FloatArray]:
    """Return each table's cells: its own terms, and the least that its descendants can add."""
    filled = {table: table.sums(vector[table.places]) for table in tree}
    for table in reversed(tree):
        if table.parent:
            least = filled[table].reshape(-1, 1 << table.shared).min(axis=0)
            filled[table.parent] += least[table.seen_from_parent]
    return filled


def _lowest_sets(
    tree: list[_Table], filled: dict[_Table, FloatArray], room: float, most: int, start: BoolArray
) -> BoolArray:
    """Return sets beside which the tables add up to less than `room`, with `start` in each.

    The lowest is among them. The others differ from it in the widest root and its descendants.
    """
    roots = [table for table in tree if not table.parent]
    widest = max(roots, key=lambda table: len(table.scope))
    room -= sum(filled[table].min() for table in roots if table is not widest)
    low = np.flatnonzero(filled[widest] < room)
    if low.size > most:
        low = low[np.argpartition(filled[widest][low], most)[:most]]
    sets = np.tile(start, (low.size, 1))
    for table in tree if low.size else ():
        shared, own = table.scope[: table.shared], table.scope[table.shared :]
        if table is widest:
            cells = low
        else:
            given = sets[:, shared] @ (1 << np.arange(table.shared))
            cells = filled[table].reshape(-1, 1 << table.shared).argmin(axis=0)[given]
        sets[:, own] = _bits(cells, np.arange(len(own)))
    return sets


def _bits(masks: IntArray, places: IntArray) -> IntArray:
    return masks[:, np.newaxis] >> places & 1
