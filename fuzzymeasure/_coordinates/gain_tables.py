"""The least marginal gain of each criterion, at a cost that follows how the subsets overlap.

The gain of i beside S is m(i) plus the coefficients of the subsets T ∋ i with T ∖ i ⊆ S. It depends
on i's partners alone, so each criterion has a junction tree over those.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.junction_tree import Table, junction_tree, least_value, lowest_sets
from fuzzymeasure._types import FloatArray, Members, Name

MAX_TABLE_PARTNERS = 19
MAX_CELLS = 20 << MAX_TABLE_PARTNERS
"""All tables together hold no more than those of a 3-additive measure on 20 criteria."""


class GainTables:
    """The tables of all criteria, for subsets that hold all their parts, in cardinality order."""

    def __init__(self, criteria: tuple[Name, ...], subsets: tuple[Members, ...]) -> None:
        self._count = count = len(criteria)
        self._size = len(subsets)
        links: list[dict[Members, int]] = [{} for _ in range(count)]
        for place, subset in enumerate(subsets[count:], count):
            for at, criterion in enumerate(subset):
                links[criterion][subset[:at] + subset[at + 1 :]] = place
        self._trees: dict[int, list[Table]] = {}
        lone, cells = [], np.zeros(count)
        for criterion, link in enumerate(links):
            joint = {partner for others in link if len(others) > 1 for partner in others}
            # A partner in no set of three needs no table: it lowers the gain if its pair is < 0.
            lone += [(criterion, *s, place) for s, place in link.items() if s[0] not in joint]
            if link := {s: place for s, place in link.items() if s[0] in joint}:
                if (tree := junction_tree(link, MAX_TABLE_PARTNERS)) is None:
                    raise _too_entangled(criteria[criterion])
                self._trees[criterion] = tree
                read = [*tree, *(table.parent for table in tree if table.parent)]
                cells[criterion] = sum(1 << len(table.scope) for table in read)
        if cells.sum() > MAX_CELLS:
            raise _too_entangled(criteria[cells.argmax()])
        self._lone = np.array(lone, dtype=np.int64).reshape(-1, 3).T

    def smallest(self, vector: FloatArray) -> FloatArray:
        """Return the least gain of each criterion."""
        smallest = self._without_tables(vector)
        for criterion, tree in self._trees.items():
            smallest[criterion] += least_value(tree, vector)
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
            sets.append(lowest_sets(tree, vector, beside[criterion], room, most))
            joining += [criterion] * len(sets[-1])
        edges = np.repeat(np.concatenate(sets)[:, np.newaxis], 2, axis=1)
        edges[np.arange(len(joining)), 1, joining] = True
        return edges

    @cached_property
    def row_entries(self) -> int:
        """How many numbers `rows` holds."""
        tables = [table for tree in self._trees.values() for table in tree]
        own = sum(1 << len(t.scope) - mask.bit_count() for t in tables for mask in t.masks)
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
            first_rows: dict[Table | None, int] = {None: criterion}
            for table in tree:
                cells, first_rows[table] = np.arange(1 << len(table.scope)), row
                within, terms = np.nonzero(np.array(table.masks, int) & ~cells[:, np.newaxis] == 0)
                yield np.broadcast_arrays(row + within, np.array(table.places, int)[terms], 1.0)
                yield np.broadcast_arrays(row + cells, column + cells % (1 << table.shared), -1.0)
                above = first_rows[table.parent] + np.arange(table.seen_from_parent.size)
                yield np.broadcast_arrays(above, column + table.seen_from_parent, 1.0)
                row, column = row + cells.size, column + (1 << table.shared)

    def _without_tables(self, vector: FloatArray) -> FloatArray:
        owners, _, places = self._lone
        overlaps = np.bincount(owners, np.minimum(vector[places], 0.0), self._count)
        return vector[: self._count] + overlaps


def _too_entangled(name: Name) -> SizeLimitError:
    return SizeLimitError(
        f"The sets that hold {name!r} are too entangled: keeping its gains above 0 needs tables "
        f"over more than {MAX_TABLE_PARTNERS} of its partners at once, or too many nearly as "
        "large. Drop some of those sets, or add NonnegativeMobius(), which needs no table."
    )
