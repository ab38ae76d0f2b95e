"""The exact minimum of a set function that is given by a few Möbius coefficients.

The problem is NP-hard. Criteria whose side is plain are settled first. The others are eliminated
one by one, at a cost that is exponential only in how many of them are entangled at once.
"""

from collections import defaultdict
from typing import TypeAlias

import numpy as np

from fuzzymeasure._lattice.elimination import Plan, elimination_plan
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA
from fuzzymeasure._lattice.transforms import zeta_transform
from fuzzymeasure._measures.storage import SparseMobius
from fuzzymeasure._types import FloatArray, Members

_Terms: TypeAlias = dict[Members, float]


def lowest_subset(function: SparseMobius) -> Members | None:
    """Return a subset of least value, or None if too many criteria are entangled to find it."""
    subsets, coefficients = function.listed()
    taken, terms = _settle(dict(zip(subsets, coefficients.tolist(), strict=True)))
    plan = elimination_plan(terms, MAX_TABLE_CRITERIA)
    return None if plan is None else tuple(sorted(taken | _eliminate(terms, plan)))


def locally_lowest_subset(function: SparseMobius) -> Members:
    """Return a subset of low value, by steepest descent from the empty and from the full set."""
    ends = []
    for inside in (np.zeros(function.count, dtype=bool), np.ones(function.count, dtype=bool)):
        for _ in range(2 * function.count):
            changes = np.where(inside, -1, 1) * _gains_at(function, inside)
            if changes.min() >= 0:
                break
            inside[changes.argmin()] ^= True
        ends.append(tuple(np.flatnonzero(inside).tolist()))
    return min(ends, key=function.value)


def _gains_at(function: SparseMobius, inside: np.ndarray) -> FloatArray:
    """Return v(S ∪ i) − v(S ∖ i) for each i."""
    gains = np.zeros(function.count)
    for members, coefficients in function.blocks:
        absent = ~inside[members]
        others_present = absent.sum(axis=1, keepdims=True) == absent
        shares = coefficients[:, None] * others_present
        gains += np.bincount(members.ravel(), shares.ravel(), function.count)
    return gains


def _settle(terms: _Terms) -> tuple[set[int], _Terms]:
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
        remaining: _Terms = defaultdict(float)
        for members, coefficient in terms.items():
            if left_out.isdisjoint(members):
                remaining[tuple(i for i in members if i not in helpful)] += coefficient
        terms = remaining


def _eliminate(terms: _Terms, plan: Plan) -> set[int]:
    """Minimise over each criterion for every choice of its neighbours, then read the best back."""
    turn = {criterion: step for step, (criterion, _) in enumerate(plan)}
    own_terms = defaultdict(list)
    for members in filter(None, terms):
        own_terms[min(members, key=turn.__getitem__)].append(members)
    inherited: dict[int, list[tuple[Members, FloatArray]]] = defaultdict(list)
    decisions = []
    for criterion, neighbours in plan:
        bit = {i: 1 << place for place, i in enumerate(reversed(neighbours))}
        mobius = np.zeros(1 << len(neighbours))
        for members in own_terms[criterion]:
            mobius[sum(bit[i] for i in members if i != criterion)] = terms[members]
        with_it = zeta_transform(mobius).reshape((2,) * len(neighbours))
        without = np.zeros_like(with_it)
        for scope, lowest in inherited.pop(criterion, []):
            shape = [2 if i in scope else 1 for i in neighbours]
            without += lowest.take(0, scope.index(criterion)).reshape(shape)
            with_it += lowest.take(1, scope.index(criterion)).reshape(shape)
        decisions.append(with_it < without)
        if neighbours:
            heir = min(neighbours, key=turn.__getitem__)
            inherited[heir].append((neighbours, np.minimum(with_it, without)))
    taken: set[int] = set()
    for (criterion, neighbours), pays in zip(plan[::-1], decisions[::-1], strict=True):
        if pays[tuple(int(i in taken) for i in neighbours)]:
            taken.add(criterion)
    return taken
