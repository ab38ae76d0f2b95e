"""The indices that are linear in the set function.

An interaction index contrasts the parts of a set A, on average over the sets B of other criteria
that are present. So it is Σ_T m(T)·contrast(|T ∩ A|)·P(T ∖ A ⊆ B), and a table needs no Möbius
transform for it. Unless another is named, the contrast is the derivative by A.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._inputs.arguments import one_of
from fuzzymeasure._lattice.subsets import subset_sizes
from fuzzymeasure._measures.algebra import derivative, spread
from fuzzymeasure._measures.ranks import subset_counts
from fuzzymeasure._measures.storage import BySize, SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._measures.structure import means_by_size
from fuzzymeasure._types import FloatArray, Members

MAX_MATRIX_CRITERIA = 4096
"""Their interaction matrix takes 134 MB."""

Presence: TypeAlias = Callable[[Any, Any], Any]
"""The law of B: the probability that so many given criteria are present, and so many absent."""


def shapley(present: Any, absent: Any) -> Any:
    """Sizes are equally likely, and so are the sets of one size."""
    return 1 / ((present + absent + 1) * scipy.special.binom(present + absent, present))


def banzhaf(present: Any, absent: Any) -> Any:
    return 0.5 ** (present + absent)


def nobody(present: Any, absent: Any) -> Any:
    return 1.0 * (present == 0)


def everybody(present: Any, absent: Any) -> Any:
    return 1.0 * (absent == 0)


def probabilities(presence: Presence, count: int) -> FloatArray:
    """Return the probability of each subset of so many criteria."""
    return _chances(presence, count)[subset_sizes(count)]


def size_probabilities(presence: Presence, count: int) -> FloatArray:
    """Return the probability that 0, 1, … of so many criteria are present."""
    return _chances(presence, count) * subset_counts(count)


def _chances(presence: Presence, count: int) -> FloatArray:
    """Return the probability of one subset of each size."""
    sizes = np.arange(count + 1)
    return presence(sizes, count - sizes)


class _Contrast(NamedTuple):
    """v(A) + v(∅), less the mean of v(C) + v(A ∖ C) over some splits of A in two."""

    splits: Callable[[int], Any]
    """From |A|, the weights of the sizes 1 … |A| − 1 of C."""
    of_coefficient: Callable[[Any, int], Any]
    """Its value for min_T, from |T ∩ A| ≥ 1 and |A|."""


_SPLITS = _Contrast(
    lambda whole: subset_counts(whole)[1:-1],
    lambda part, whole: (1 - 0.5 ** (part - 1)) / (1 - 0.5 ** (whole - 1)),
)
_SINGLE_SPLITS = _Contrast(
    lambda whole: np.arange(1, whole) == 1, lambda part, whole: (part > 1) * part / whole
)
_INDICES = {
    "shapley": (None, shapley),
    "banzhaf": (None, banzhaf),
    "nonadditivity": (_SPLITS, nobody),
    "nonmodularity": (_SINGLE_SPLITS, nobody),
    "bipartition_shapley": (_SPLITS, shapley),
    "bipartition_banzhaf": (_SPLITS, banzhaf),
}


def interaction(function: Storage, members: Members, index: Any = "shapley") -> float:
    """Return the named index of one subset."""
    (contrast, presence), size = _INDICES[one_of("index", index, _INDICES)], len(members)
    if contrast is None or size == 1:
        return mean_derivative(function, members, presence)
    if not members:
        return 0.0
    if isinstance(function, SparseMobius):
        total = 0.0
        for block in function.blocks:
            inside = np.isin(block.members, members).sum(axis=1)
            shares = contrast.of_coefficient(inside, size) * presence(block.size - inside, 0)
            total += (shares * (inside > 0)) @ block.coefficients
        return float(total)
    if isinstance(function, BySize):
        means = np.correlate(function.values, size_probabilities(presence, function.count - size))
    else:
        by_part = np.moveaxis(function.cube, members, range(size)).reshape(1 << size, -1)
        means = means_by_size(ValueTable(by_part @ probabilities(presence, function.count - size)))
    apart = np.average((means + means[::-1])[1:-1], weights=contrast.splits(size))
    return float(means[-1] + means[0] - apart)


def mean_derivative(function: Storage, members: Members, presence: Presence = shapley) -> float:
    """Return the mean derivative by the members at B. Without members, it is the mean of v(B)."""
    if not isinstance(function, SparseMobius):
        chances = _chances(presence, function.count - len(members))
        return float(function.mean_derivatives([members], chances)[0])
    blocks = derivative(function, members)[1].sparse().blocks if members else function.blocks
    return float(sum(presence(b.size, 0) * b.coefficients.sum() for b in blocks))


def importances(function: Storage, presence: Presence = shapley) -> FloatArray:
    """Return each criterion's mean gain, which by default is its Shapley value."""
    if not isinstance(function := compact(function), SparseMobius):
        alone = [(i,) for i in range(function.count)]
        return function.mean_derivatives(alone, _chances(presence, function.count - 1))
    means = np.zeros(function.count)
    for block in (block for block in function.blocks if block.size):
        shares = np.repeat(presence(block.size - 1, 0) * block.coefficients, block.size)
        means += np.bincount(block.members.ravel(), shares, function.count)
    return means


def interaction_matrix(function: Storage, index: Any) -> FloatArray:
    """Return the named index of all pairs, on which every contrast is the derivative."""
    _, presence = _INDICES[one_of("index", index, _INDICES)]
    if function.count > MAX_MATRIX_CRITERIA:
        raise SizeLimitError(
            f"The interaction matrix of {function.count:,} criteria is past the limit of "
            f"{MAX_MATRIX_CRITERIA:,}. Ask for single pairs with `interaction`."
        )
    upper = np.zeros((function.count, function.count))
    if isinstance(function := compact(function), SparseMobius):
        pairs = spread(function, [2], lambda size, _: presence(size - 2, 0), "This index")
        for members, numbers in pairs.blocks:
            upper[*members.T] = numbers
    elif every_pair := list(combinations(range(function.count), 2)):
        chances = _chances(presence, function.count - 2)
        upper[np.triu_indices_from(upper, 1)] = function.mean_derivatives(every_pair, chances)
    return upper + upper.T


def orness(function: Storage) -> float:
    """Return the mean, over the sizes 1 .. m−1, of the mean value of the sets of that size."""
    m = function.count
    ends = function.value(()) + function.value(tuple(range(m)))
    return ((m + 1) * mean_derivative(function, ()) - ends) / (m - 1)


def veto(function: Storage) -> FloatArray:
    """Return for each i: 1 minus the mean of `orness`, taken over the sets without i."""
    m = function.count
    return 1 - (m * _mean_without(function) - function.value(())) / (m - 1)


def favor(function: Storage) -> FloatArray:
    """Return for each i: the mean of `orness`, taken over the sets with i."""
    m, mean_with = function.count, _mean_without(function) + importances(function)
    return (m * mean_with - function.value(tuple(range(m)))) / (m - 1)


def _mean_without(function: Storage) -> FloatArray:
    """Return for each i the mean value of the sets without i, under Shapley's weights."""
    # Taking i out of B gives such a set, and loses the gain of i wherever i was present.
    lost = importances(function, lambda present, absent: shapley(present + 1, absent))
    return mean_derivative(function, ()) - lost
