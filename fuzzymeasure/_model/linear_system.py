"""Linear equalities and inequalities on the measures and the unknowns."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.point import Point
from fuzzymeasure._types import BoolArray, FloatArray, IntArray

STATEMENT_TOLERANCE = 1e-8
"""A statement is known this well in its unit, as one of numbers typed to nine places is."""
_ONE_EACH = ("unknowns", "bounds", "equal", "units", "tolerances", "owners", "per")


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """matrix·ν + unknowns·(the model's unknowns) ≥ bounds·divisor, with equality where `equal`.

    The divisor of a statement on a normalised measure is its scale, so that it holds at any scale.
    """

    matrix: sparse.csr_array
    unknowns: FloatArray
    bounds: FloatArray
    equal: BoolArray
    units: FloatArray
    """What the user's statement was divided by, to give each constraint."""
    tolerances: FloatArray
    """By how much rounding in the user's numbers may have moved each."""
    owners: IntArray
    """For each, the place of its statement's label among `labels`."""
    per: IntArray
    """For each, the place of its divisor among `Blocks.divisors`, of which the last is 1."""
    labels: tuple[Hashable, ...] = ()

    @classmethod
    def between(cls, matrix: Any, low: float, high: float) -> "LinearSystem":
        """Return low ≤ matrix·μ ≤ high; an infinite end gives no constraints."""
        count, width = matrix.shape
        sides = [
            cls(
                sparse.csr_array(sign * matrix),
                np.empty((count, 0)),
                np.full(count, sign * end, np.float64),
                np.full(count, low == high),
                np.ones(count),
                np.full(count, STATEMENT_TOLERANCE),
                *np.zeros((2, count), dtype=np.int64),
            )
            for sign, end in ([(1, low)] if low == high else [(1, low), (-1, high)])
            if abs(end) < np.inf
        ]
        return cls.stack(sides) if sides else _empty(width, 0)

    @classmethod
    def stack(cls, systems: Sequence["LinearSystem"]) -> "LinearSystem":
        if len(systems) == 1:
            return systems[0]
        others: Any = (np.concatenate([getattr(s, name) for s in systems]) for name in _ONE_EACH)
        return cls(sparse.vstack([each.matrix for each in systems], format="csr"), *others)

    @classmethod
    def labelled(
        cls, systems: Mapping[Hashable, "LinearSystem"], width: int, unknown_count: int
    ) -> "LinearSystem":
        """Return all these as one system, which knows whose each constraint is."""
        if not systems:
            return _empty(width, unknown_count)
        owners = np.repeat(np.arange(len(systems)), [len(each) for each in systems.values()])
        return replace(cls.stack(list(systems.values())), owners=owners, labels=tuple(systems))

    def __len__(self) -> int:
        return self.bounds.size

    @cached_property
    def transposed(self) -> tuple[sparse.csc_array, sparse.csc_array]:
        """Aᵀ and |A|ᵀ, which SciPy would build anew for the bound at each iterate."""
        return self.matrix.T, abs(self.matrix).T

    def divisors(self, point: Point) -> FloatArray:
        return point.blocks.divisors(point.scales)[self.per]

    def shortfall(self, point: Point) -> FloatArray:
        """Return by how much each bound would have to fall for it to be met; 0 at a scale of 0."""
        sides = self.matrix @ point.measure + self.unknowns @ point.unknowns
        divisors = self.divisors(point)
        slack = (
            np.divide(sides, divisors, out=self.bounds.copy(), where=divisors != 0) - self.bounds
        )
        return np.where(self.equal, -slack, np.maximum(-slack, 0.0))

    def on_cone(self, blocks: Blocks) -> tuple[sparse.csr_array, FloatArray]:
        """Return the matrix and the bounds, with each scale written as its measure's total."""
        if not (moved := np.where(self.per < 0, 0.0, self.bounds)).any():
            return self.matrix, self.bounds
        totals = sparse.diags_array(moved) @ blocks.divisor_rows[self.per]
        return sparse.csr_array(self.matrix - totals), self.bounds - moved

    def on(self, matrix: sparse.csr_array, per: IntArray) -> "LinearSystem":
        """Return it once for each entry of `per`, with this matrix for them all."""
        each = self.take(np.tile(np.arange(len(self)), per.size))
        return replace(each, matrix=matrix, per=per.repeat(len(self)))

    def belongs_to(self, labels: Collection[Hashable]) -> BoolArray:
        """Tell which of the constraints have one of these labels."""
        chosen = set(labels)
        return np.array([label in chosen for label in self.labels], dtype=np.bool_)[self.owners]

    def by_label(self, each: FloatArray) -> dict[Hashable, float]:
        """Add up one number for each constraint, label by label."""
        sums = np.bincount(self.owners, each, len(self.labels))
        return dict(zip(self.labels, map(float, sums), strict=True))

    def only(self, labels: Collection[Hashable]) -> "LinearSystem":
        chosen = self.belongs_to(labels)
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def one_sided(self) -> "LinearSystem":
        """Return the same system, with each equality as two inequalities."""
        if not self.equal.any():
            return self
        both = self.take(np.append(np.arange(len(self)), np.flatnonzero(self.equal)))
        signs = np.where(np.arange(len(both)) < len(self), 1.0, -1.0)
        return replace(
            both,
            matrix=sparse.diags_array(signs, format="csr") @ both.matrix,
            unknowns=signs[:, np.newaxis] * both.unknowns,
            bounds=signs * both.bounds,
            equal=np.zeros(len(both), dtype=np.bool_),
        )

    def loosened(self, amounts: FloatArray) -> "LinearSystem":
        return replace(self, bounds=self.bounds - amounts)

    def take(self, places: IntArray) -> "LinearSystem":
        return replace(
            self, **{name: getattr(self, name)[places] for name in ("matrix", *_ONE_EACH)}
        )


@lru_cache(maxsize=32)
def _empty(width: int, unknown_count: int) -> LinearSystem:
    none, unknowns = np.empty(0), np.empty((0, unknown_count))
    matrix = sparse.csr_array((0, width))
    return LinearSystem(matrix, unknowns, none, none > 0, none, none, *np.empty((2, 0), np.int64))
