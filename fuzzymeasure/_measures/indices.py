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
from fuzzymeasure._lattice.subsets import criteria_count, halves, require_table, subset_sizes
from fuzzymeasure._measures.algebra import derivative, spread, table_derivative
from fuzzymeasure._measures.distorted import LambdaMeasure, lambda_derivative
from fuzzymeasure._measures.ranks import subset_counts
from fuzzymeasure._measures.storage import BySize, SparseMobius, Storage, ValueTable, compact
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
    sizes = np.arange(count + 1)
    return presence(sizes, count - sizes)[subset_sizes(count)]


def size_probabilities(presence: Presence, count: int) -> FloatArray:
    """Return the probability that 0, 1, … of so many criteria are present."""
    sizes = np.arange(count + 1)
    return presence(sizes, count - sizes) * subset_counts(count)


class _Contrast(NamedTuple):
    """A linear function of the values on the parts of A, which has two members or more."""

    of_values: Callable[[FloatArray], float]
    of_coefficient: Callable[[Any, int], Any]
    """Its value for min_C, from |C| ≥ 1 and |A|."""


def _against_splits(values: FloatArray) -> float:
    """Return v(A) less the mean of v(C) + v(A ∖ C) over the splits of A in two."""
    return float(values[-1] + values[0] - 2 * values[1:-1].mean())


def _against_single_splits(values: FloatArray) -> float:
    """Return v(A) less the mean of v(i) + v(A ∖ i) over the members i."""
    alone = 1 << np.arange(criteria_count(values))
    return float(values[-1] + values[0] - (values[alone] + values[::-1][alone]).mean())


_SPLITS = _Contrast(
    _against_splits, lambda part, whole: (1 - 0.5 ** (part - 1)) / (1 - 0.5 ** (whole - 1))
)
_SINGLE_SPLITS = _Contrast(_against_single_splits, lambda part, whole: (part > 1) * part / whole)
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
        return _mean_derivative(function, members, presence)
    if not members:
        return 0.0
    if isinstance(function, ValueTable):
        by_part = np.moveaxis(function.cube, members, range(size)).reshape(1 << size, -1)
        return contrast.of_values(by_part @ probabilities(presence, function.count - size))
    if isinstance(function, BySize):
        require_table(size, f"The index {index!r} of this subset")
        by_size = np.correlate(function.values, size_probabilities(presence, function.count - size))
        return contrast.of_values(by_size[subset_sizes(size)])
    total = 0.0
    for block in function.blocks:
        inside = np.isin(block.members, members).sum(axis=1)
        shares = contrast.of_coefficient(inside, size) * presence(block.size - inside, 0)
        total += (shares * (inside > 0)) @ block.coefficients
    return float(total)


def _mean_derivative(function: Storage, members: Members, presence: Presence) -> float:
    if not isinstance(function, LambdaMeasure):
        return mean_value(derivative(function, members)[1], presence)
    chances = size_probabilities(presence, function.count - len(members))
    return float(lambda_derivative(function.numbers, members, chances))


def mean_value(function: Storage, presence: Presence = shapley) -> float:
    """Return the mean of v(B)."""
    if isinstance(function, LambdaMeasure):
        return _mean_derivative(function, (), presence)
    if isinstance(function, ValueTable):
        return float(function.values @ probabilities(presence, function.count))
    if isinstance(function, BySize):
        return float(function.values @ size_probabilities(presence, function.count))
    return float(sum(presence(b.size, 0) * b.coefficients.sum() for b in function.blocks))


def importances(function: Storage, presence: Presence = shapley) -> FloatArray:
    """Return each criterion's mean gain, which by default is its Shapley value."""
    if isinstance(function, LambdaMeasure):
        return np.array([_mean_derivative(function, (i,), presence) for i in range(function.count)])
    if isinstance(function := compact(function), ValueTable):
        weights, values = probabilities(presence, function.count - 1), function.values
        return np.array([table_derivative(values, (i,)) @ weights for i in range(function.count)])
    if isinstance(function, BySize):
        return np.full(function.count, mean_value(BySize(function.weights), presence))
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
    elif isinstance(function, BySize):
        upper = np.triu(upper + interaction(function, (0, 1), index), 1)
    elif isinstance(function, LambdaMeasure):
        for pair in combinations(range(function.count), 2):
            upper[pair] = _mean_derivative(function, pair, presence)
    elif function.count > 1:
        weights = probabilities(presence, function.count - 2)
        for pair in combinations(range(function.count), 2):
            upper[pair] = table_derivative(function.values, pair) @ weights
    return upper + upper.T


def orness(function: Storage) -> float:
    """Return the mean, over the sizes 1 .. m−1, of the mean value of the sets of that size."""
    m = function.count
    ends = function.value(()) + function.value(tuple(range(m)))
    return ((m + 1) * mean_value(function) - ends) / (m - 1)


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
    if isinstance(function := compact(function), SparseMobius):
        lost = importances(function, lambda present, absent: shapley(present + 1, absent))
        return mean_value(function) - lost
    if isinstance(function, BySize):
        return np.full(function.count, function.values[:-1].mean())
    weights, values = probabilities(shapley, function.count - 1), function.values
    return np.array([halves(values, i)[0].ravel() @ weights for i in range(function.count)])
