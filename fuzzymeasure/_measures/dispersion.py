"""How widely the gains g(i, S) = v(S ∪ i) − v(S) are spread, and the integral of uniform scores.

Below, w is the weight of S in the Shapley value of i, and the sums are over every i and S.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, require_table, subset_sizes
from fuzzymeasure._measures.algebra import MAX_SPREAD, can_spread, derivative
from fuzzymeasure._measures.indices import probabilities, shapley
from fuzzymeasure._measures.inner_products import covariance, of_gains, squared_norm
from fuzzymeasure._measures.storage import BySize, SparseMobius, Storage, compact
from fuzzymeasure._types import FloatArray

_MOST_PAIRED_COEFFICIENTS = 20_000
"""The sum over all pairs of so many takes seconds."""


@np.errstate(over="ignore", invalid="ignore")
def variance(function: Storage) -> float:
    """Return (Σ w·g² − 1/m) / (1 − 1/m)."""
    if isinstance(function := compact(function), SparseMobius):
        squares = squared_norm(function, of_gains)
    else:
        squares = _sum_over_gains(function, np.square)
    result = (squares - 1 / function.count) / (1 - 1 / function.count)
    if not np.isfinite(result):
        raise InputError("The variance overflows a float. Divide the function by a common factor.")
    return result


def entropy(function: Storage) -> float:
    """Return −Σ w·g·ln g / ln m, for a monotone function."""
    total = _sum_over_gains(
        compact(function), lambda gains: scipy.special.entr(np.maximum(gains, 0))
    )
    return float(total / np.log(function.count))


def integral_variance(measure: Storage) -> float:
    """Return the variance of the Choquet integral of independent uniform scores."""
    if isinstance(measure, BySize):  # the steps of a sorted row have a flat Dirichlet law
        return float(measure.values.var() / (measure.count + 2))
    if isinstance(measure := compact(measure), SparseMobius) and (
        measure.numbers.size <= _MOST_PAIRED_COEFFICIENTS
        or can_spread(measure, range(1, measure.degree() + 1))
    ):
        return squared_norm(measure, covariance)
    if (count := measure.count) > MAX_TABLE_CRITERIA:
        raise SizeLimitError(
            f"The deviation of the integral takes {_MOST_PAIRED_COEFFICIENTS:,} Möbius "
            f"coefficients, or more if their subsets have at most {MAX_SPREAD:,} parts in all. Use "
            "a smaller k_additive, or estimate it from rvs."
        )
    # E[C²] = 2 / ((m + 1)·(m + 2))·E[Σ_{S⊆T} μ(S)·μ(T)], with S and T on a random chain.
    sizes, weights = subset_sizes(count), probabilities(shapley, count)
    values = measure.value_table()
    centred = values - weights @ values
    below = centred.copy()  # the mean sum along a chain from ∅ up to each set
    for size in range(1, count + 1):
        sets = np.flatnonzero(sizes == size)
        for bit in (1 << criterion for criterion in range(count)):
            holders = sets[sets & bit != 0]
            below[holders] += below[holders ^ bit] / size
    return float(2 / (count + 2) * weights @ (centred * below))


def _sum_over_gains(function: Storage, term: Callable[[FloatArray], FloatArray]) -> float:
    """Return Σ w·term(g). Leaving out the criteria that a gain ignores does not change its law."""
    if isinstance(function, BySize):
        return float(term(function.weights).sum())
    total, weights = 0.0, cache(probabilities)
    for criterion in range(function.count):
        count = (gains := derivative(function, (criterion,))[1]).count
        require_table(count, f"The entropy, where a criterion interacts with {count} others,")
        total += float(weights(shapley, count) @ term(gains.value_table()))
    return total
