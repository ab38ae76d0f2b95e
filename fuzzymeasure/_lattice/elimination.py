"""The order in which to minimise over criteria one by one, so that the tables stay small."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from fuzzymeasure._types import Members

Plan: TypeAlias = list[tuple[int, Members]]
"""The criteria in order of elimination, each with those that it then depends on."""


def elimination_plan(subsets: Iterable[Members], widest: int) -> Plan | None:
    """Return a plan for a sum of terms on these subsets, unless a table spans more than `widest`.

    The criterion with the fewest neighbours goes first, and its neighbours then interact.
    """
    linked: dict[int, set[int]] = defaultdict(set)
    for members in subsets:
        for i in members:
            linked[i].update(members)
    plan = []
    while linked:
        criterion = min(linked, key=lambda i: len(linked[i]))
        neighbours = linked.pop(criterion) - {criterion}
        if len(neighbours) >= widest:
            return None
        for i in neighbours:
            linked[i] |= neighbours
            linked[i].discard(criterion)
        plan.append((criterion, tuple(sorted(neighbours))))
    return plan
