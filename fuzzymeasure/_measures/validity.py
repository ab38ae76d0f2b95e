"""Accepting a user's numbers: as a set function if they are in range, and as a fuzzy measure."""

import math
from collections.abc import Sequence

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import show_subset
from fuzzymeasure._lattice.closures import pinned, upper_closure
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA
from fuzzymeasure._measures.algebra import normalized
from fuzzymeasure._measures.derivative_signs import find_violation, worst_violations
from fuzzymeasure._measures.storage import (
    NEGLIGIBLE_SHARE,
    TOLERANCE,
    Block,
    BySize,
    Storage,
    ValueTable,
)
from fuzzymeasure._measures.structure import pinned_chain
from fuzzymeasure._types import Name

KEPT_ERROR = NEGLIGIBLE_SHARE / 2
"""A smaller error stays. Typing to nine places gives whole units of 1e-9, which are corrected."""
_MOST_FORGIVEN = 1e-4
"""A larger error is a fault, however many coefficients could add up to it."""
_SUMMATION_NOISE = 1e-13
"""A gain that is negative by less comes from our own sums, and is not worth a search."""


def require_in_range(function: Storage) -> None:
    """Refuse numbers so large that a value, a coefficient or an index could overflow."""
    sizes = np.abs(function.numbers)
    with np.errstate(over="ignore"):
        value_bound = float(sizes.max() if isinstance(function, ValueTable) else sizes.sum())
    # Coefficients and indices are signed sums of up to 2^m values.
    if not math.isfinite(value_bound * 2 ** min(function.count, MAX_TABLE_CRITERIA)):
        raise InputError(
            "The numbers are too large: sums of them overflow a float, which ends at 1.8e308. "
            "Divide them by a common factor."
        )


def as_measure(criteria: Sequence[Name], function: Storage, kept: float) -> Storage:
    """Return the fuzzy measure that the numbers stand for, or refuse them.

    Errors up to `kept` stay, and those within the tolerance are corrected.
    """
    if _fault(criteria, function, kept) is None:
        return function
    fault = _fault(criteria, function, _forgiven_error(function))
    if fault is None:
        function = _corrected(function)
        fault = _fault(criteria, function, kept)
    if fault is not None:
        raise InputError(
            f"A fuzzy measure is {fault}. Correct it, or build a SetFunction and `project` that to "
            "the nearest measure."
        )
    return function


def _forgiven_error(function: Storage) -> float:
    """Return the tolerance, widened for the errors that add up in a total or in a gain."""
    if isinstance(function, ValueTable):
        # The user may have added the values up from typed weights of criteria and of pairs.
        return TOLERANCE + function.count**2 * NEGLIGIBLE_SHARE
    errors = NEGLIGIBLE_SHARE + np.abs(function.numbers) * float(np.finfo(np.float32).eps) / 2
    return min(TOLERANCE + float(errors.sum()), _MOST_FORGIVEN)


def _fault(criteria: Sequence[Name], function: Storage, slack: float) -> str | None:
    """Return the rule that is broken by more than `slack`, and where."""
    everything = tuple(range(len(criteria)))
    for name, members, wanted in (("empty", (), 0), ("full", everything, 1)):
        if not abs(function.value(members) - wanted) <= slack:
            return (
                f"{wanted} on the {name} set {show_subset(members, criteria)}, but this is "
                f"{function.value(members):.12g}"
            )
    if violation := find_violation(function, 1, slack):
        larger = tuple(sorted(violation.at + violation.by))
        return (
            f"monotone, but this falls from {function.value(violation.at):.12g} on "
            f"{show_subset(violation.at, criteria)} to {function.value(larger):.12g} on "
            f"{show_subset(larger, criteria)}, where {criteria[violation.by[0]]!r} joins"
        )
    return None


def _corrected(function: Storage) -> Storage:
    """Return a measure close to a function that almost is one, in the same form."""
    if isinstance(function, ValueTable):
        return ValueTable(upper_closure(pinned(function.values, pin_full=True)))
    if isinstance(function, BySize):
        return BySize(pinned_chain(function.values))
    # Raising m({i}) raises every gain of i and no other gain, and adds no interaction.
    lifts = [
        Block(np.array([violation.by], dtype=np.int32), np.array([violation.depth]))
        for violation in worst_violations(function, 1, _SUMMATION_NOISE)
    ]
    return normalized(function.count, [block for block in function.blocks if block.size] + lifts)
