"""Which subsets may have a Möbius coefficient, and the coordinates that this calls for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, combinations
from math import comb

import numpy as np

from fuzzymeasure._coordinates import limits
from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.mobius import MobiusCoordinates, gain_tables_of
from fuzzymeasure._coordinates.rays import (
    BeliefCoordinates,
    PairCoordinates,
    PlausibilityCoordinates,
)
from fuzzymeasure._coordinates.subset_values import ValueCoordinates
from fuzzymeasure._coordinates.symmetric import symmetric_coordinates
from fuzzymeasure._coordinates.tangent import TangentCoordinates
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._measures.distorted import Distorted
from fuzzymeasure._measures.ranks import MAX_SYMMETRIC_ORDER
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import BySize, ValueTable
from fuzzymeasure._types import FloatArray, Members, Name


@dataclass(frozen=True)
class Family:
    """The single criteria, and the parts of `sets` that have up to `order` members."""

    criteria: tuple[Name, ...]
    order: int | None = None
    sets: tuple[Members, ...] | None = None
    """None stands for the set of all criteria."""
    sign: int = 0
    """1 if no interaction is negative, and −1 if none is positive, which only pairs can keep."""
    symmetric: bool = False
    """Whether subsets of one size share a coefficient. It excludes `sets` and `sign`."""

    @property
    def has_only_pairs(self) -> bool:
        """Whether no three criteria interact."""
        sizes = [len(self.criteria)] if self.sets is None else map(len, self.sets)
        return min(max(sizes, default=1), self.order or 3) <= 2

    @property
    def is_unrestricted(self) -> bool:
        count = len(self.criteria)
        return self._spans_all and not self.symmetric and (self.order or count) >= count

    @property
    def _spans_all(self) -> bool:
        return self.sets is None or any(len(s) == len(self.criteria) for s in self.sets)

    def with_sign(self, sign: int) -> "Family":
        """Return the family whose interactions have this sign. With both signs, none is left."""
        return replace(self, sign=sign, order=1 if self.sign == -sign else self.order)

    def made_symmetric(self) -> "Family":
        """Return its symmetric measures; or itself, if it lacks sets or has only the mean."""
        is_whole = self._spans_all and min(self.order or 2, len(self.criteria)) > 1
        return Family(self.criteria, self.order, symmetric=True) if is_whole else self

    def within(self, groups: Sequence[Members]) -> "Family":
        """Return the family without the subsets that reach across the parts of a partition."""
        if self.sets is None:
            return replace(self, sets=tuple(groups))
        group_of = {i: number for number, group in enumerate(groups) for i in group}
        parts = (
            tuple(i for i in members if group_of[i] == number)
            for members in self.sets
            for number in {group_of[i] for i in members}
        )
        return replace(self, sets=tuple(parts))

    def coordinates(self) -> Coordinates:
        """Return OWA weights, all values, or else Möbius coefficients."""
        count = len(self.criteria)
        order = min(self.order or count, count)
        if self.symmetric:
            limits.check_symmetric_size(count, order)
            return symmetric_coordinates(self.criteria, order)
        if self.sets is not None and not self._spans_all:
            return self._on(self._parts(self.sets, order))
        if self.sign > 0:
            limits.check_belief_size(count, order)
        else:
            limits.check_size(count, order, chosen=self.sets is not None)
        if order == count > 2 and not self.sign:
            return ValueCoordinates(self.criteria)
        return self._on(_subsets_up_to(count, order))

    def _on(self, subsets: tuple[Members, ...]) -> MobiusCoordinates:
        if self.sign:
            kind = BeliefCoordinates if self.sign > 0 else PlausibilityCoordinates
            return kind(self.criteria, subsets)
        if len(subsets[-1]) <= 2:
            return PairCoordinates(self.criteria, subsets)
        gain_tables_of(self.criteria, subsets)  # refuses those that are too entangled
        return MobiusCoordinates(self.criteria, subsets)

    def _parts(self, sets: tuple[Members, ...], order: int) -> tuple[Members, ...]:
        """Return the subsets in cardinality order, or refuse them before they grow too many."""
        count = len(self.criteria)
        limits.check_size(count, 1, chosen=True)
        order = min(order, max(map(len, sets), default=1))
        has_rays = self.sign or order <= 2
        most = limits.MAX_RAY_COEFFICIENTS if has_rays else limits.MAX_HIGH_ORDER_COEFFICIENTS
        found: set[Members] = {(i,) for i in range(count)}
        sizes = range(2, order + 1)
        for members in sets:
            if not (too_many := sum(comb(len(members), size) for size in sizes) > most):
                found.update(*(combinations(members, size) for size in sizes))
            if too_many or len(found) > most:
                held = Counter(members if too_many else chain.from_iterable(found))
                raise SizeLimitError(
                    f"The sets that may interact have more than {most:,} parts, which is the limit "
                    f"on coefficients. Most are in the sets that hold "
                    f"{self.criteria[held.most_common(1)[0][0]]!r}: drop some, or make them "
                    "smaller."
                )
        return tuple(sorted(found, key=lambda subset: (len(subset), subset)))


def k_additive_coordinates(criteria: tuple[Name, ...], order: int) -> MobiusCoordinates:
    """Return the Möbius coefficients of all sets of up to `order` criteria."""
    return Family(criteria)._on(_subsets_up_to(len(criteria), order))


def of_columns(columns: tuple[Name, ...]) -> MobiusCoordinates:
    """Return coordinates with one entry for each column."""
    return MobiusCoordinates(columns, _subsets_up_to(len(columns), 1))


def coordinates_holding(function: SetFunction) -> tuple[Coordinates, FloatArray]:
    """Return the fewest coordinates that hold a function as it is stored, and its vector."""
    criteria, count = function.criteria, len(function.criteria)
    if isinstance(function._storage, Distorted):
        return (own := TangentCoordinates(criteria, function._storage)), own.uniform()
    if isinstance(function._storage, ValueTable):
        return ValueCoordinates(criteria), function._storage.values[1:]
    if isinstance(function._storage, BySize):
        # A lower order has Möbius coefficients, which a penalty may ask for.
        order = max(function._storage.degree(), 2)
        owa = symmetric_coordinates(criteria, order if order <= MAX_SYMMETRIC_ORDER else count)
        return owa, owa.from_weights(function._storage.weights)
    coefficients = dict(zip(*function._coefficients(), strict=True))
    found, missing = set[Members]((i,) for i in range(count)), set(coefficients)
    while missing := missing - found:
        found |= missing
        missing = {part for subset in missing for part in combinations(subset, len(subset) - 1)}
    subsets = tuple(sorted(sorted(found), key=len))
    vector = np.array([coefficients.get(subset, 0.0) for subset in subsets])
    return MobiusCoordinates(criteria, subsets), vector


@lru_cache(maxsize=8)
def _subsets_up_to(count: int, order: int) -> tuple[Members, ...]:
    return tuple(s for size in range(1, order + 1) for s in combinations(range(count), size))
