"""Whether all derivatives of one order are non-negative.

Order 1 is monotonicity, and order 2 is supermodularity.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, members_of
from fuzzymeasure._measures.algebra import (
    conjugate,
    negated,
    sparse_derivative,
    spread,
    table_derivative,
    without_idle_criteria,
)
from fuzzymeasure._measures.minimum import locally_lowest_subset, lowest_subset
from fuzzymeasure._measures.storage import Block, SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._types import Members


class Dip(NamedTuple):
    """The derivative by the criteria `by` is −depth at the subset `at`."""

    by: Members
    at: Members
    depth: float


def find_dip(function: Storage, order: int, slack: float) -> Dip | None:
    """Return a place where a derivative of this order is below −slack, if there is one."""
    return next(dips(function, order, slack), None)


def dips(function: Storage, order: int, slack: float) -> Iterator[Dip]:
    """Yield the lowest point of each derivative of this order that falls below −slack."""
    used = list(range(function.count))
    if isinstance(function, SparseMobius):
        used, function = without_idle_criteria(function)
    found: Iterable[Dip]
    if isinstance(function := compact(function), ValueTable):
        found = sorted(_table_dips(function, order, slack), key=lambda dip: -dip.depth)
    else:
        found = _sparse_dips(function, order, slack)
    for by, at, depth in found:
        yield Dip(tuple(used[i] for i in by), tuple(used[i] for i in at), depth)


def _sparse_dips(function: SparseMobius, order: int, slack: float) -> Iterator[Dip]:
    """Clear what a bound can clear, and search the rest exactly.

    Where that search is too large, a descent may still find a point that is low enough. If nothing
    is found and something stays undecided, that is an error.
    """
    suspects = _suspects(function, order, slack)
    mirror = _mirror(function, order) if suspects and function.degree() > order + 1 else None
    if mirror is not None:
        also_suspect = set(_suspects(mirror, order, slack))
        suspects = [by for by in suspects if by in also_suspect]
    undecided = found = False
    for by in suspects:
        derivative = sparse_derivative(function, by)
        at = lowest_subset(derivative)
        if at is None and mirror is not None:
            at = _complement(lowest_subset(sparse_derivative(mirror, by)), function.count)
        if at is None:
            undecided, at = True, locally_lowest_subset(derivative)
        if (depth := -derivative.value(at)) > slack:
            found = True
            yield Dip(by, tuple(i for i in at if i not in by), depth)
    if undecided and not found:
        raise SizeLimitError(
            f"This {function.degree()}-additive function of {function.count} criteria is too large "
            f"to check exactly: more than {MAX_TABLE_CRITERIA} criteria interact with each other, "
            "with coefficients of both signs. Use fewer criteria or a smaller k_additive, or hold "
            "it as a SetFunction, which is not checked."
        )


def _table_dips(table: ValueTable, order: int, slack: float) -> Iterator[Dip]:
    for by in combinations(range(table.count), order):
        derivative = table_derivative(table.values, by)
        lowest = int(derivative.argmin())
        if (depth := -float(derivative[lowest])) > slack:
            others = [i for i in range(table.count) if i not in by]
            yield Dip(by, tuple(others[i] for i in members_of(lowest)), depth)


def _suspects(function: SparseMobius, order: int, slack: float) -> list[Members]:
    """Return the sets A with m(A) + Σ_{T⊃A} min(m(T), 0) < −slack, lowest first.

    That sum bounds the derivative by A from below, and is its minimum when k ≤ |A| + 1.
    """
    harmful = (
        Block(members, numbers if members.shape[1] == order else np.minimum(numbers, 0))
        for members, numbers in function.blocks
    )
    worst_case = SparseMobius.from_blocks(function.count, harmful)
    subsets, bounds = spread(worst_case, [order], lambda *_: 1.0, "This check").listed()
    return [subsets[row] for row in np.argsort(bounds, kind="stable") if bounds[row] < -slack]


def _mirror(function: SparseMobius, order: int) -> SparseMobius | None:
    """Return ±v*, whose derivatives at S are those of v at N ∖ S, if it is small enough.

    What is entangled in one of the two is often plain in the other.
    """
    with suppress(SizeLimitError):
        mirror = conjugate(function)
        if isinstance(mirror, SparseMobius):
            return (mirror if order % 2 else negated(mirror)).sparse()
    return None


def _complement(members: Members | None, count: int) -> Members | None:
    return None if members is None else tuple(sorted(set(range(count)) - set(members)))
