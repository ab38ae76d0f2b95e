"""The sizes past which a problem is refused."""

from math import comb

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import Design
from fuzzymeasure._coordinates.space import Space
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._measures.ranks import MAX_SYMMETRIC_ORDER, require_symmetric_size

MAX_UNRESTRICTED_CRITERIA = 16
MAX_CRITERIA_BY_ORDER = {1: 2_000, 2: 1_000}
MAX_RAY_COEFFICIENTS = 500_500
"""Those of k = 2 at its limit."""
MAX_HIGH_ORDER_CRITERIA = 20
MAX_HIGH_ORDER_COEFFICIENTS = 5_000
MAX_LISTED_CRITERIA = 14
MAX_LISTED_GAINS = MAX_LISTED_CRITERIA << MAX_LISTED_CRITERIA - 1
MAX_LISTED_ENTRIES = 12_000_000
MAX_CVXPY_ENTRIES = 20_000_000
MAX_MEMBERS, MAX_MEMBER_COEFFICIENTS = 1_000_000, 5_000_000
MAX_MEMBER_ENTRIES = 100_000_000
"""Rows × coefficients of a variable with members, which are held whole."""
MAX_DENSE_COEFFICIENTS = 5_100
"""A dense square matrix of this side takes 200 MB. That admits k = 2 on 100 criteria."""

_CHOOSE = "name the few sets that interact, with interactions="


def coefficient_count(count: int, k: int) -> int:
    """Return the number of Möbius coefficients of a k-additive measure on `count` criteria."""
    return sum(comb(count, size) for size in range(1, min(k, count) + 1))


def check_size(count: int, k_additive: int | None, *, chosen: bool = False) -> None:
    """Refuse a measure that is too large to identify; `chosen` if interactions= asked for it."""
    if chosen and count > (most := MAX_CRITERIA_BY_ORDER[1]):
        raise SizeLimitError(
            f"Chosen sets take at most {most:,} criteria, not {count:,}. Use fewer criteria."
        )
    if k_additive is None or k_additive >= count:
        if count > MAX_UNRESTRICTED_CRITERIA:
            raise SizeLimitError(
                f"An unrestricted measure on {count} criteria has 2^{count} values; the limit is "
                f"{MAX_UNRESTRICTED_CRITERIA} criteria. Set k_additive: k_additive=2 takes up to "
                f"{MAX_CRITERIA_BY_ORDER[2]:,} criteria. Or {_CHOOSE}. For a λ-measure or a WOWA, "
                "set k_additive=1 and call Problem.solve_family."
            )
        return
    most = MAX_CRITERIA_BY_ORDER.get(k_additive, MAX_HIGH_ORDER_CRITERIA)
    if count > most:
        raise SizeLimitError(
            f"k_additive={k_additive} takes at most {most:,} criteria, not {count:,}. Lower "
            f"k_additive (2 takes {MAX_CRITERIA_BY_ORDER[2]:,}, and 1 takes "
            f"{MAX_CRITERIA_BY_ORDER[1]:,}), use fewer criteria, or {_CHOOSE}."
        )
    coefficients = coefficient_count(count, k_additive)
    if k_additive > 2 and coefficients > MAX_HIGH_ORDER_COEFFICIENTS:
        raise SizeLimitError(
            f"k_additive={k_additive} on {count} criteria has {coefficients:,} coefficients; the "
            f"limit is {MAX_HIGH_ORDER_COEFFICIENTS:,}. Lower k_additive, use fewer criteria, or "
            f"{_CHOOSE}."
        )


def check_symmetric_size(count: int, order: int) -> None:
    """Refuse a symmetric measure whose weights would be lost in rounding."""
    require_symmetric_size(count)
    if MAX_SYMMETRIC_ORDER < order < count:
        raise SizeLimitError(
            f"Under Symmetric(), the limit of k_additive is {MAX_SYMMETRIC_ORDER}, since a "
            f"polynomial of degree {order - 1} is lost in rounding. Lower it, or set it to None."
        )


def check_belief_size(count: int, order: int) -> None:
    """Refuse too many coefficients, even if all are 0 or more."""
    check_size(count, 1)
    if coefficient_count(count, min(order, MAX_HIGH_ORDER_CRITERIA)) > MAX_RAY_COEFFICIENTS:
        raise SizeLimitError(
            f"The sets of up to {order} of {count} criteria have more than "
            f"{MAX_RAY_COEFFICIENTS:,} coefficients, which is the limit under NonnegativeMobius(). "
            f"Lower k_additive, use fewer criteria, or {_CHOOSE}."
        )


def require_listed_gains(coordinates: Coordinates, purpose: str, differences: float = 0) -> None:
    """Refuse `purpose` if the marginal gains, or else so many `differences`, are too many."""
    count = differences or coordinates.listed_gains
    most = MAX_LISTED_GAINS * ((MAX_LISTED_CRITERIA - 1) / 4 if differences else 1)
    if (
        count > most
        or count / coordinates.listed_gains * coordinates.listed_entries > MAX_LISTED_ENTRIES
    ):
        partners = coordinates.partner_counts
        name = coordinates.criteria[partners.argmax()]
        raise SizeLimitError(
            f"{purpose} lists every marginal gain, and {name!r} alone has 2^{partners.max()}. The "
            f"limit is the {MAX_LISTED_GAINS:,} gains of {MAX_LISTED_CRITERIA} criteria that all "
            f"interact, and {MAX_LISTED_ENTRIES:,} matrix entries. Use fewer criteria, a lower "
            "k_additive, or fewer interactions."
        )


def require_listed_members(space: Space) -> None:
    """Refuse to list the monotonicity of several measures that each could be listed alone."""
    if space.measure_count > 1:
        raise SizeLimitError(
            f"The monotonicity of all {space.measure_count:,} measures takes more than "
            f"{MAX_LISTED_ENTRIES:,} matrix entries, which is the limit for a complete program. "
            "Use fewer members, or a lower k_additive."
        )


def require_member_rows(rows: int, coordinates: Coordinates) -> None:
    """Refuse the scores of members if their matrix is too large to hold."""
    entries = rows * (coordinates.count if coordinates.has_projection else coordinates.size)
    if entries > MAX_MEMBER_ENTRIES:
        raise SizeLimitError(
            f"The scores of members take a matrix of {entries:,} entries here; the limit is "
            f"{MAX_MEMBER_ENTRIES:,}. Use fewer rows, or a lower k_additive."
        )


def require_matrix(design: Design, purpose: str) -> None:
    """Refuse to hand CVXPY a design that is too large to hold whole."""
    if design.entries > MAX_CVXPY_ENTRIES:
        raise SizeLimitError(
            f"CVXPY would need a matrix of {design.entries:,} entries for {purpose}; the limit is "
            f"{MAX_CVXPY_ENTRIES:,}. Use fewer rows, a lower k_additive, or a built-in loss with "
            'solver="auto".'
        )
