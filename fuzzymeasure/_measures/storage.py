"""The three forms in which a set function is stored. They know criteria only by position.

Two of them list values, and answer the same questions. So most algorithms have two cases: one for
those, and one for Möbius coefficients.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, combinations
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.subsets import (
    MAX_TABLE_CRITERIA,
    criteria_count,
    mask_of,
    require_table,
    subset_sizes,
)
from fuzzymeasure._lattice.transforms import mobius_transform, table_derivative, zeta_transform
from fuzzymeasure._measures.ranks import least_order, mobius_by_size, rank_shares, subset_counts
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

TOLERANCE = 1e-6
"""By how much numbers may miss a rule and still meet it, as a share of the largest value.

It covers float32, numbers that are typed to seven places, and the accuracy of a solver.
"""
NEGLIGIBLE_SHARE = 1e-9
"""A coefficient, drop or spread below this share of the largest value counts as 0. It is a unit in
the ninth place, where spreadsheets and calculators often cut a third."""
MAX_COEFFICIENTS = 1_000_000
"""The most Möbius coefficients that are made from a few parameters."""


@dataclass(frozen=True, eq=False)
class _Listed:
    """Values from the empty set to the full set. Read backwards, they are of the complements."""

    values: FloatArray

    @property
    def numbers(self) -> FloatArray:
        """The numbers as they are stored."""
        return self.values

    def magnitude(self) -> float:
        """Return the largest absolute value."""
        return float(max(self.values.max(), -self.values.min()))

    def __neg__(self) -> Self:
        return type(self)(-self.values)


class ValueTable(_Listed):
    """The values of all subsets, in binary order."""

    @property
    def count(self) -> int:
        return criteria_count(self.values)

    @property
    def sizes(self) -> IntArray:
        """The size of the subset that has each value."""
        return subset_sizes(self.count)

    @property
    def cube(self) -> FloatArray:
        """The values, with axis i saying whether criterion i is in the subset."""
        return self.values.reshape((2,) * self.count).T

    def value(self, members: Members) -> float:
        return float(self.values[mask_of(members)])

    def mobius(self, members: Members) -> float:
        inside = tuple(slice(None) if i in members else 0 for i in range(self.count))
        return float(mobius_transform(np.ravel(self.cube[inside].T))[-1])

    def value_table(self) -> FloatArray:
        return self.values

    def mobius_table(self) -> FloatArray:
        return mobius_transform(self.values)

    def sparse(self) -> "SparseMobius":
        return SparseMobius.from_table(self.mobius_table())

    def along_chains(self, order: IntArray) -> FloatArray:
        """Return for each row and j the value of the criteria order[row, j:]."""
        return self.values[np.cumsum(1 << order[:, ::-1], axis=1)[:, ::-1]]

    def mean_derivatives(self, subsets: Sequence[Members], chances: FloatArray) -> FloatArray:
        """Return the mean derivative by each subset, where a set of s others has chances[s]."""
        values, weights = self.values, chances[subset_sizes(chances.size - 1)]
        return np.array([table_derivative(values, members) @ weights for members in subsets])

    def degree(self) -> int:
        """Return the size of the largest subset whose coefficient is more than rounding."""
        masks = np.flatnonzero(np.abs(self.mobius_table()) > NEGLIGIBLE_SHARE * self.magnitude())
        return int(np.bitwise_count(masks).max(initial=0))

    def moved(self, places: Sequence[int]) -> "ValueTable":
        """Return the function with criterion i at position places[i]."""
        return ValueTable(self.cube.transpose(np.argsort(places)).T.flatten())

    def saved(self) -> dict[str, Any]:
        return {"values": self.values}


class Block(NamedTuple):
    """The subsets of one size, a row of increasing positions each, and a number for each."""

    members: NDArray[np.int32]
    coefficients: FloatArray

    @property
    def size(self) -> int:
        return self.members.shape[1]


@dataclass(frozen=True, eq=False)
class SparseMobius:
    """The non-zero Möbius coefficients, in cardinality order."""

    count: int
    blocks: tuple[Block, ...]

    @classmethod
    def from_blocks(cls, count: int, blocks: Iterable[Block]) -> "SparseMobius":
        """Return the sum of blocks that come in any order, and may repeat subsets."""
        by_size = defaultdict(list)
        for block in blocks:
            if len(block.coefficients):
                by_size[block.size].append(block)
        merged = (_merge(by_size[size]) for size in sorted(by_size))
        return cls(count, tuple(block for block in merged if len(block.coefficients)))

    @classmethod
    def from_subsets(
        cls, count: int, subsets: Sequence[Members], coefficients: FloatArray
    ) -> "SparseMobius":
        rows_by_size = defaultdict(list)
        for row, members in enumerate(subsets):
            rows_by_size[len(members)].append(row)
        numbers = np.asarray(coefficients, dtype=np.float64)
        blocks = (
            Block(np.array([subsets[row] for row in rows], dtype=np.int32), numbers[rows])
            for rows in rows_by_size.values()
        )
        return cls.from_blocks(count, blocks)

    @classmethod
    def by_size(cls, count: int, coefficients: Sequence[float]) -> "SparseMobius":
        """Return the function in which all subsets of each size from 0 have one coefficient."""
        blocks = (
            Block(subsets_of_size(count, size), np.full(math.comb(count, size), coefficient))
            for size, coefficient in enumerate(coefficients)
            if coefficient
        )
        return cls(count, tuple(blocks))

    @classmethod
    def from_table(cls, mobius: FloatArray) -> "SparseMobius":
        masks = np.flatnonzero(mobius)
        sizes = np.bitwise_count(masks)
        groups = ((masks[sizes == size], int(size)) for size in np.unique(sizes))
        blocks = (Block(_members(group, size), mobius[group]) for group, size in groups)
        return cls.from_blocks(criteria_count(mobius), blocks)

    @property
    def numbers(self) -> FloatArray:
        return np.concatenate([np.empty(0), *(block.coefficients for block in self.blocks)])

    def listed(self) -> tuple[list[Members], FloatArray]:
        """Return the subsets as tuples, and their coefficients."""
        subsets = [tuple(row) for block in self.blocks for row in block.members.tolist()]
        return subsets, self.numbers

    def value(self, members: Members) -> float:
        inside = np.zeros(self.count, dtype=bool)
        inside[list(members)] = True
        return math.fsum(
            numbers[inside[subsets].all(axis=1)].sum() for subsets, numbers in self.blocks
        )

    def mobius(self, members: Members) -> float:
        for block in self.blocks:
            if block.size == len(members):
                return float(block.coefficients[(block.members == members).all(axis=1)].sum())
        return 0.0

    def value_table(self) -> FloatArray:
        return zeta_transform(self.mobius_table())

    def mobius_table(self) -> FloatArray:
        require_table(self.count, "Listing every subset")
        table = np.zeros(1 << self.count)
        for members, coefficients in self.blocks:
            table[(1 << members).sum(axis=1)] = coefficients
        return table

    def sparse(self) -> "SparseMobius":
        return self

    def magnitude(self) -> float:
        """Return a lower bound of the largest absolute value, exact for a monotone function."""
        ends = (abs(self.value(())), abs(self.value(tuple(range(self.count)))))
        # A coefficient is a signed sum of 2^|T| values.
        return max(*ends, *(math.ldexp(np.abs(b.coefficients).max(), -b.size) for b in self.blocks))

    def degree(self) -> int:
        """Return the size of the largest subset with a coefficient."""
        return self.blocks[-1].size if self.blocks else 0

    def moved(self, places: Sequence[int]) -> "SparseMobius":
        """Return the function with criterion i at position places[i]."""
        place = np.array(places, dtype=np.int32)
        blocks = (Block(np.sort(place[members]), numbers) for members, numbers in self.blocks)
        return self.from_blocks(self.count, blocks)

    def __neg__(self) -> "SparseMobius":
        return SparseMobius(self.count, tuple(Block(sets, -c) for sets, c in self.blocks))

    def saved(self) -> dict[str, Any]:
        return {"count": self.count, "mobius": [tuple(block) for block in self.blocks]}


class BySize(_Listed):
    """A symmetric function: the one value of the subsets of each size from 0."""

    @property
    def count(self) -> int:
        return self.values.size - 1

    @property
    def sizes(self) -> IntArray:
        return np.arange(self.values.size)

    @property
    def weights(self) -> FloatArray:
        """Those of its OWA, the highest score first."""
        return np.diff(self.values)

    def value(self, members: Members) -> float:
        return float(self.values[len(members)])

    def mobius(self, members: Members) -> float:
        return float(np.diff(self.values[: len(members) + 1], len(members))[0])

    def value_table(self) -> FloatArray:
        return self.values[subset_sizes(self.count)]

    def mobius_table(self) -> FloatArray:
        return mobius_transform(self.value_table())

    def sparse(self) -> SparseMobius:
        m, order = self.count, self.degree()
        if m <= MAX_TABLE_CRITERIA and order > 2:
            return SparseMobius.from_table(self.mobius_table())
        require_coefficients(m, range(1, order + 1), "This symmetric measure")
        sample = np.linalg.lstsq(rank_shares(m, order), self.weights)[0]
        return SparseMobius.by_size(m, [self.values[0], *mobius_by_size(m, order) @ sample])

    def along_chains(self, order: IntArray) -> FloatArray:
        return np.broadcast_to(self.values[:0:-1], order.shape)

    def mean_derivatives(self, subsets: Sequence[Members], chances: FloatArray) -> FloatArray:
        gains = np.diff(self.values, len(subsets[0]))
        return np.full(len(subsets), gains @ (chances * subset_counts(gains.size - 1)))

    def degree(self, noise: float = NEGLIGIBLE_SHARE) -> int:
        return least_order(self.weights / (self.magnitude() or 1.0), noise / self.count)

    def moved(self, places: Sequence[int]) -> "BySize":
        return self

    def saved(self) -> dict[str, Any]:
        return {"by_size": self.values}


Listed: TypeAlias = ValueTable | BySize
Storage: TypeAlias = Listed | SparseMobius
Named: TypeAlias = tuple[tuple[Name, ...], Storage]
"""The criteria, and a function of them."""


def compact(function: Storage) -> Storage:
    """Return the form to compute with: a table, if that is no larger than the coefficients."""
    if isinstance(function, SparseMobius):
        stored = sum(block.members.size for block in function.blocks)
        if 1 << function.count <= stored and function.count <= MAX_TABLE_CRITERIA:
            return ValueTable(function.value_table())
    return function


def require_coefficients(count: int, sizes: Iterable[int], purpose: str) -> None:
    """Refuse `purpose` if there are too many subsets of these sizes."""
    if any(total > MAX_COEFFICIENTS for total in accumulate(math.comb(count, s) for s in sizes)):
        raise SizeLimitError(
            f"{purpose} on {count} criteria has more Möbius coefficients than the limit of "
            f"{MAX_COEFFICIENTS:,}. Use fewer criteria or a smaller k_additive."
        )


def subsets_of_size(count: int, size: int) -> NDArray[np.int32]:
    """Return one row of positions for each subset of this size, in cardinality order."""
    flat = np.fromiter(chain.from_iterable(combinations(range(count), size)), dtype=np.int32)
    return flat.reshape(math.comb(count, size), size)


def without_rounding(numbers: FloatArray) -> FloatArray:
    """Return numbers for display: 0 where they are mere rounding beside the largest."""
    return np.where(np.abs(numbers) > NEGLIGIBLE_SHARE * np.abs(numbers).max(), numbers, 0.0)


def _merge(blocks: list[Block]) -> Block:
    members = np.concatenate([block.members for block in blocks], dtype=np.int32)
    coefficients = np.concatenate([block.coefficients for block in blocks])
    if members.shape[1]:
        order = np.lexsort(members.T[::-1])
        members, coefficients = members[order], coefficients[order]
    starts = np.flatnonzero(np.r_[True, (members[1:] != members[:-1]).any(axis=1)])
    sums = np.add.reduceat(coefficients, starts)
    return Block(members[starts[sums != 0]], sums[sums != 0])


def _members(masks: IntArray, size: int) -> NDArray[np.int32]:
    members = np.empty((len(masks), size), dtype=np.int32)
    for column in range(size):
        lowest_bit = masks & -masks
        members[:, column] = np.bitwise_count(lowest_bit - 1)
        masks = masks ^ lowest_bit
    return members
