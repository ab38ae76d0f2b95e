"""Constraints on the shape of the whole measure."""

from collections.abc import Iterable
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._coordinates.limits import MAX_LISTED_ENTRIES, require_listed_gains
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import finite_number, whole_number
from fuzzymeasure._inputs.criteria import partition_by, read_groups
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._terms.quantities import read_interval
from fuzzymeasure._terms.term import LinearConstraint
from fuzzymeasure._types import IntArray, Subset


class Symmetric(LinearConstraint):
    """The value of a subset depends on its size alone, so the integral is an OWA."""

    def _narrowed(self, family: Family) -> Family:
        return family.made_symmetric()

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        if coordinates.is_symmetric:  # it is stated again, of a member or of their mean
            return LinearSystem.between(sparse.csr_array((0, coordinates.size)), 0.0, 0.0)
        by_size = np.argsort(coordinates.sizes, kind="stable")
        alike = np.flatnonzero(np.diff(coordinates.sizes[by_size]) == 0)
        entry = sparse.eye_array(coordinates.size, format="csr")
        # Where some subset of a size has no coefficient, those of the others must be 0 too.
        sizes, first, counts = np.unique(coordinates.sizes, True, return_counts=True)
        lacking = first[counts < [comb(coordinates.count, size) for size in sizes]]
        lines = [entry[by_size[alike]] - entry[by_size[alike + 1]], entry[lacking]]
        return LinearSystem.between(sparse.vstack(lines, format="csr"), 0.0, 0.0)


class Supermodular(LinearConstraint):
    """A criterion adds at least as much to a larger subset: criteria only reinforce each other."""

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        return LinearSystem.between(_second_differences(coordinates, repr(self)), 0.0, np.inf)

    def _narrowed(self, family: Family) -> Family:
        return family.with_sign(1) if family.has_only_pairs else family


class Submodular(LinearConstraint):
    """A criterion adds at most as much to a larger subset: criteria only replace each other."""

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        return LinearSystem.between(_second_differences(coordinates, repr(self)), -np.inf, 0.0)

    def _narrowed(self, family: Family) -> Family:
        return family.with_sign(-1) if family.has_only_pairs else family


class NonnegativeMobius(LinearConstraint):
    """No Möbius coefficient is negative: the measure is a belief function."""

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        return LinearSystem.between(_coefficients(coordinates, repr(self)), 0.0, np.inf)

    def _narrowed(self, family: Family) -> Family:
        return family.with_sign(1)


class NoInteraction(LinearConstraint):
    """Criteria interact within their group only, so the integral is a sum over the groups.

    Args:
        groups: disjoint subsets. A criterion in none of them is a group of its own.
        of: the variable that is meant, if the problem has several.
    """

    def __init__(self, groups: Iterable[Subset], *, of: Any = None) -> None:
        self._keep_of(of)
        self._groups = read_groups(groups)
        self._shown = repr([list(group) for group in self._groups])

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        across = coordinates.sizes > 1
        for group in partition_by(self._groups, coordinates.criteria):
            across &= coordinates.meets(group) < coordinates.sizes
        coefficients = _coefficients(coordinates, repr(self))
        return LinearSystem.between(coefficients[np.flatnonzero(across)], 0.0, 0.0)

    def _narrowed(self, family: Family) -> Family:
        return family.within(partition_by(self._groups, family.criteria))


class MarginalGains(LinearConstraint):
    """low ≤ μ(S ∪ {i}) − μ(S) ≤ high for every criterion i and every subset S without it.

    Args:
        low: the least gain, or None for no bound.
        high: the greatest gain, or None for no bound.
        of: the variable that is meant, if the problem has several.
    """

    def __init__(
        self, *, low: float | None = None, high: float | None = None, of: Any = None
    ) -> None:
        self._keep_of(of)
        if low is None and high is None:
            raise InputError("MarginalGains needs low, high or both.")
        self._low, self._high = read_interval(low, high, "MarginalGains")
        self._shown = f"low={self._low:g}, high={self._high:g}"

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        if coordinates.order == 1:
            gains = _coefficients(coordinates, repr(self))
        else:
            require_listed_gains(coordinates, repr(self))
            gains = coordinates.all_gains
        return LinearSystem.between(gains, self._low, self._high)


class KTolerant(LinearConstraint):
    """Any k criteria are worth as much as all, so the integral is at least the k-th highest score.

    Args:
        k: the size from which every subset has the value 1.
        of: the variable that is meant, if the problem has several.
    """

    def __init__(self, k: int, *, of: Any = None) -> None:
        self._keep_of(of)
        self._k = whole_number("k", k)
        self._shown = str(self._k)

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        drops, _ = _drops(coordinates, coordinates.count - self._k, repr(self))
        return LinearSystem.between(drops, 0.0, 0.0)


class KInteractive(LinearConstraint):
    """All subsets of k + 1 criteria have one value, from which larger ones rise in equal steps.

    Args:
        k: the size of the largest subsets whose values are free.
        level: the value of the subsets of k + 1 criteria; None fits it with the rest.
        of: the variable that is meant, if the problem has several.
    """

    def __init__(self, k: int, *, level: float | None = None, of: Any = None) -> None:
        self._keep_of(of)
        if level is not None and not 0 <= (level := finite_number("level", level)) <= 1:
            raise InputError(f"level is a value of the measure, from 0 to 1; got {level:g}.")
        self._k, self._level = whole_number("k", k), level
        self._shown = str(self._k) + ("" if level is None else f", level={level:g}")

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        drops, absent = _drops(coordinates, coordinates.count - self._k - 1, repr(self))
        if absent.size:  # each absent criterion costs what the first alone does
            drops = drops[1:] - sparse.csr_array(absent[1:, np.newaxis]) @ drops[:1]
        steps = LinearSystem.between(drops, 0.0, 0.0)
        if self._level is None:
            return steps
        if self._k >= coordinates.count:
            raise InputError(
                f"level is the value of {self._k + 1} criteria, but there are only "
                f"{coordinates.count}. Lower k, or leave level out."
            )
        value = coordinates.value(tuple(range(self._k + 1)))[np.newaxis]
        return LinearSystem.stack([steps, LinearSystem.between(value, self._level, self._level)])


def _drops(
    coordinates: Coordinates, most_absent: int, purpose: str
) -> tuple[sparse.csr_array, IntArray]:
    """Return the slopes of μ(all) − μ(all ∖ A), and each |A|, with a single criterion first.

    The sets A that may have a coefficient are enough: the conjugate has no others either.
    """
    chosen = np.flatnonzero(coordinates.sizes <= most_absent)
    if not coordinates.has_projection and chosen.size * coordinates.size > MAX_LISTED_ENTRIES:
        raise SizeLimitError(
            f"{purpose} needs {chosen.size:,} constraints on {coordinates.size:,} Möbius "
            f"coefficients; the limit is {MAX_LISTED_ENTRIES:,} matrix entries. Use fewer "
            "criteria, a lower k_additive, or fewer interactions."
        )
    if not chosen.size:
        return sparse.csr_array((0, coordinates.size)), chosen
    edges = np.ones((chosen.size, 2, coordinates.count), dtype=np.bool_)
    for edge, place in zip(edges, chosen, strict=True):
        edge[0, list(coordinates.subsets[place])] = False
    return coordinates.gains(edges), coordinates.sizes[chosen]


def _coefficients(coordinates: Coordinates, purpose: str) -> sparse.csr_array:
    if coordinates.has_projection:
        require_listed_gains(coordinates, purpose)
    # Copies count together, or a row would be too small for the tolerance of a statement.
    return sparse.diags_array(coordinates.copies, format="csr") @ coordinates.mobius_design().matrix


def _second_differences(coordinates: Coordinates, purpose: str) -> sparse.csr_array:
    """Return the slopes of μ(S ∪ ij) − μ(S ∪ i) − μ(S ∪ j) + μ(S)."""
    if coordinates.order <= 2:
        return _coefficients(coordinates, purpose)[np.flatnonzero(coordinates.sizes == 2)]
    pairs = sorted(subset for subset in coordinates.subsets if len(subset) == 2)
    partners = [coordinates.partners(pair) for pair in pairs]
    count = coordinates.edge_counts(np.array([others.size for others in partners])).sum()
    require_listed_gains(coordinates, purpose, differences=count)
    blocks = []
    for (i, j), others in zip(pairs, partners, strict=True):
        alone = coordinates.edges_of(j, others)
        beside = alone | (np.arange(coordinates.count) == i)
        blocks.append(coordinates.gains(beside) - coordinates.gains(alone))
    return sparse.vstack(blocks, format="csr")
