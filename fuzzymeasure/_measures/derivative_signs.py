"""Whether all derivatives of one order are non-negative.

Order 1 is monotonicity, and order 2 is supermodularity.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.junction_tree import junction_tree, lowest_sets
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, members_of
from fuzzymeasure._lattice.transforms import table_derivative
from fuzzymeasure._measures.algebra import conjugate, derivative, spread
from fuzzymeasure._measures.distorted import Distorted
from fuzzymeasure._measures.storage import Block, BySize, SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._types import Members


class Violation(NamedTuple):
    """The derivative by the criteria `by` is −depth at the subset `at`."""

    by: Members
    at: Members
    depth: float


def find_violation(function: Storage, order: int, slack: float) -> Violation | None:
    """Return a place where a derivative of this order is below −slack, if there is one."""
    return next(worst_violations(function, order, slack), None)


def worst_violations(function: Storage, order: int, slack: float) -> Iterator[Violation]:
    """Yield the lowest point of each derivative of this order that falls below −slack."""
    if isinstance(function, Distorted) and order == 1:
        return
    used, function = derivative(function)
    found: Iterable[Violation]
    if isinstance(function := compact(function), ValueTable):
        found = sorted(_table_violations(function, order, slack), key=lambda each: -each.depth)
    elif isinstance(function, BySize):
        found = _violations_by_size(function, order, slack)
    else:
        found = _sparse_violations(function, order, slack)
    for by, at, depth in found:
        if depth > slack:
            yield Violation(tuple(used[i] for i in by), tuple(used[i] for i in at), depth)


def _table_violations(function: ValueTable, order: int, slack: float) -> Iterator[Violation]:
    for by in combinations(range(function.count), order):
        gains = table_derivative(function.values, by)
        if gains[lowest := int(gains.argmin())] < -slack:
            others = [i for i in range(function.count) if i not in by]
            yield Violation(by, tuple(others[i] for i in members_of(lowest)), -float(gains[lowest]))


def _violations_by_size(function: BySize, order: int, slack: float) -> Iterator[Violation]:
    gains, everyone = np.diff(function.values, order), range(function.count)
    for by in combinations(everyone, order) if gains.min(initial=0.0) < -slack else ():
        at = [i for i in everyone if i not in by][: gains.argmin()]
        yield Violation(by, tuple(at), -float(gains.min()))


def _sparse_violations(function: SparseMobius, order: int, slack: float) -> Iterator[Violation]:
    """Clear what a bound can clear, and search the rest exactly.

    Where that search is too large, the empty or the full set may still be low enough. If nothing
    is found and something stays undecided, that is an error.
    """
    doubtful = _in_doubt(function, order, slack)
    dual = _dual(function, order) if doubtful and function.degree() > order + 1 else None
    if dual is not None:
        also_doubtful = set(_in_doubt(dual, order, slack))
        doubtful = [by for by in doubtful if by in also_doubtful]
    undecided = found = False
    for by in doubtful:
        if (violation := _lowest(function, by)) is None:
            others, gains = derivative(function, by)
            if dual is not None and (in_dual := _lowest(dual, by)):
                at = tuple(place for place, i in enumerate(others) if i not in in_dual.at)
            else:
                undecided, at = True, min((), tuple(range(gains.count)), key=gains.value)
            violation = Violation(by, tuple(others[i] for i in at), -gains.value(at))
        found |= violation.depth > slack
        yield violation
    if undecided and not found:
        raise SizeLimitError(
            f"This {function.degree()}-additive function of {function.count} criteria is too large "
            f"to check exactly: more than {MAX_TABLE_CRITERIA} criteria interact with each other, "
            "with coefficients of both signs. Use fewer criteria or a smaller k_additive, or hold "
            "it as a SetFunction, which is not checked."
        )


def _lowest(function: SparseMobius, by: Members) -> Violation | None:
    """Return the lowest point of one derivative, or None if too many criteria are entangled."""
    others, gains = derivative(function, by)
    subsets, coefficients = gains.sparse().listed()
    taken, terms = _fix_persistent(dict(zip(subsets, coefficients.tolist(), strict=True)))
    places = {members: place for place, members in enumerate(terms) if members}
    if (tree := junction_tree(places, MAX_TABLE_CRITERIA)) is None:
        return None
    if tree:
        lowest = lowest_sets(tree, np.array([*terms.values()]), np.zeros(gains.count, bool))
        taken.update(np.flatnonzero(lowest).tolist())
    at = tuple(sorted(taken))
    return Violation(by, tuple(others[i] for i in at), -gains.value(at))


def _fix_persistent(terms: dict[Members, float]) -> tuple[set[int], dict[Members, float]]:
    """Leave out criteria whose gain is never negative, and take those where it is never positive.

    Returns the criteria taken, and the function of those that are still open.
    """
    taken: set[int] = set()
    while True:
        least: dict[int, float] = defaultdict(float)
        most: dict[int, float] = defaultdict(float)
        for members, coefficient in terms.items():
            for i in members:
                least[i] += coefficient if len(members) == 1 else min(coefficient, 0)
                most[i] += coefficient if len(members) == 1 else max(coefficient, 0)
        left_out = {i for i in least if least[i] >= 0}
        helpful = {i for i in most if most[i] <= 0} - left_out
        if not left_out and not helpful:
            return taken, terms
        taken |= helpful
        remaining: dict[Members, float] = defaultdict(float)
        for members, coefficient in terms.items():
            if left_out.isdisjoint(members):
                remaining[tuple(i for i in members if i not in helpful)] += coefficient
        terms = remaining


def _in_doubt(function: SparseMobius, order: int, slack: float) -> list[Members]:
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


def _dual(function: SparseMobius, order: int) -> SparseMobius | None:
    """Return ±v*, whose derivatives at S are those of v at N ∖ S, if it is small enough.

    What is entangled in one of the two is often plain in the other.
    """
    with suppress(SizeLimitError):
        dual = conjugate(function)
        if isinstance(dual, SparseMobius):
            return dual if order % 2 else -dual
    return None
