"""Constraints that say which coefficients exist, built into the coordinates of a large problem.

A small problem leaves them as linear constraints, which have duals and a place in a conflict.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._problem.binding import blaming
from fuzzymeasure._terms.term import Constraint

_MOST_STATED_ZEROS = 1_100
"""Past so many coefficients, a constraint for each costs more than all the rest of a solve."""
_MOST_STATED_SIGNS = 2_000
"""Up to here a constraint for each sign is worth its cost, since only pairs keep a dual without."""
_MOST_STATED_PAIRS = 120
"""Up to here, constraints on the signs of pairs make a fit less than twice as slow."""
_MOST_STATED_COPIES = 300
"""Up to here, the constraints of a symmetric measure take a tenth of a second, and have a dual."""


class Narrowed(NamedTuple):
    """Coordinates, and the labels of the constraints that all their measures meet."""

    coordinates: Coordinates
    labels: list[Hashable]
    sign: Hashable | None = None
    """The first of them that gives the pairs one sign, if only pairs interact."""


def narrowed(
    family: Family,
    constraints: Mapping[Hashable, Constraint],
    show: Callable[[Hashable], str],
    *,
    monotone: bool,
) -> Narrowed:
    """Return the coordinates of a family, or of as much of it as the constraints leave."""
    alone = {}
    for label, constraint in constraints.items():
        with blaming(f"In the constraint {show(label)}"):
            if (own := constraint._narrowed(family)) is not family:
                alone[label] = own
    if not alone:
        return Narrowed(family.coordinates(), [])
    whole = _within_limits(family)
    size = whole.size if whole else math.inf
    # A model without monotonicity has no rays, and so cannot keep the signs of its coefficients.
    most = _MOST_STATED_PAIRS if family.has_only_pairs else _MOST_STATED_SIGNS
    labels = [label for label, own in alone.items() if (monotone and size > most) or not own.sign]
    # On the few weights of an OWA, the others are cheap as linear constraints.
    labels = [label for label in labels if alone[label].symmetric] or labels
    for label in labels:
        family = constraints[label]._narrowed(family)
    signs = [label for label in labels if alone[label].sign]
    has_one_sign = len({alone[label].sign for label in signs}) == 1
    priced = signs[0] if has_one_sign and family.has_only_pairs else None
    if whole is None:
        return Narrowed(family.coordinates(), labels, priced)
    most = _MOST_STATED_COPIES if family.symmetric else _MOST_STATED_ZEROS
    # Values have far sparser constraints than all their coefficients would.
    is_better = labels and (signs or size > most) and not family.is_unrestricted
    narrow = _within_limits(family) if is_better else None
    return Narrowed(narrow, labels, priced) if narrow else Narrowed(whole, [])


def _within_limits(family: Family) -> Coordinates | None:
    try:
        return family.coordinates()
    except SizeLimitError:
        return None
