"""Constraints that say which coefficients exist, built into the coordinates of a large problem.

As rows they keep their duals and their place in a conflict, so a small problem leaves them so.
"""

import contextlib
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._problem.binding import blaming
from fuzzymeasure._terms.term import Constraint

_MOST_COEFFICIENTS_AS_ROWS = 1_100
"""Past this, a row for each coefficient costs more than all the rest of a solve."""


class Narrowed(NamedTuple):
    """Coordinates, and the labels of the constraints that all their measures meet."""

    coordinates: Coordinates
    labels: list[Hashable]


def narrowed(
    family: Family,
    constraints: Mapping[Hashable, Constraint],
    show: Callable[[Hashable], str],
    *,
    monotone: bool,
) -> Narrowed:
    """Return the coordinates of a family, or of as much of it as the constraints leave."""
    narrow, labels = family, list[Hashable]()
    for label, constraint in constraints.items():
        with blaming(f"In the constraint {show(label)}"):
            own = constraint._narrowed(narrow)
        # A model without monotonicity has no rays, and so cannot keep its coefficients above 0.
        if own is not narrow and (monotone or not own.nonnegative):
            narrow, labels = own, [*labels, label]
    if not labels:
        return Narrowed(family.coordinates(), [])
    try:
        whole = family.coordinates()
    except SizeLimitError:
        return Narrowed(narrow.coordinates(), labels)
    # Values have far sparser rows than all their coefficients would.
    if whole.size > _MOST_COEFFICIENTS_AS_ROWS and not narrow.is_unrestricted:
        with contextlib.suppress(SizeLimitError):
            return Narrowed(narrow.coordinates(), labels)
    return Narrowed(whole, [])
