"""How rich a k-additive model is, and how rich the data allow it to be."""

from functools import cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._coordinates.limits import coefficient_count
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import finite_number, whole_number
from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._inputs.rounding import DOUBLE_ERROR, SINGLE_ERROR, tied
from fuzzymeasure._inputs.tables import match_rows, read_rows, read_weights
from fuzzymeasure._types import Data, FloatArray, IntArray, Members

MAX_COVERED_CRITERIA = 14
"""The ε-δ rule looks at every subset, so it refuses more criteria than this."""
_FORGIVEN_SHARE_OF_EPSILON = 1e-4
"""The share of ε that may be put down to float32, which far from 0 is coarser than ε itself."""


def vc_bounds(criteria: Any, k_additive: int | None = None) -> tuple[int, int]:
    """Return bounds (low, high) on the VC dimension of the classifiers C(x) ≥ β.

    The indicator rows of all sets of min(k, ⌊m/2⌋) criteria can be shattered, and the classifiers
    are linear in their Möbius coefficients.

    Args:
        criteria: The names of the criteria, or their count m.
        k_additive: The k of the measures; None for any measure.
    """
    count = len(read_criteria(criteria))
    k = count if k_additive is None else whole_number("k_additive", k_additive)
    return comb(count, min(k, count // 2)), coefficient_count(count, k) + 1


def covering_k(
    X: Data, *, epsilon: float = 0.1, delta: float = 0.1, sample_weight: Data = None
) -> int:
    """Return the least k for which the sets of at most k criteria cover every set: the ε-δ rule.

    A set A covers B when min_{i∈A} x_i and min_{i∈B} x_i differ by less than ε, or not at all, on
    at least 1 − δ of the rows. It is a heuristic: a monotone measure may still need a larger k.

    Args:
        X: Utilities on one scale, such as those of `CriteriaScaler`.
        epsilon: The difference ε that is overlooked.
        delta: The share δ of the rows that may differ by more.
        sample_weight: One weight per row.
    """
    rows = read_rows(X, "X").values
    weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(rows))
    epsilon = finite_number("epsilon", epsilon, at_least=0)
    if finite_number("delta", delta, at_least=0) >= 1:
        raise InputError(f"delta is a share of the rows, and must be below 1; got {delta!r}.")
    count = rows.shape[1]
    require_coverable(count)
    if not epsilon:
        rows = tied(rows.ravel()).reshape(rows.shape)
    columns, shares = np.ascontiguousarray(rows.T), weights / weights.max()
    shares /= shares.sum()
    # Utilities on a grid often differ by ε exactly, on exactly δ of the rows. Rounding must not
    # decide those.
    size = float(np.abs(rows).max())
    slack = max(DOUBLE_ERROR * size, min(SINGLE_ERROR * size, _FORGIVEN_SHARE_OF_EPSILON * epsilon))
    least_gap, most_rows = max(epsilon - slack, epsilon / 2), delta * (1 + SINGLE_ERROR)
    k = 1
    for size in range(count, 1, -1):  # the largest sets are the likeliest to raise k
        for members in combinations(range(count), size):
            while k < size and not _is_covered(members, k, columns, shares, least_gap, most_rows):
                k += 1
    return k


def require_coverable(count: int) -> None:
    """Refuse the ε-δ rule on more criteria than it can look through."""
    if count > MAX_COVERED_CRITERIA:
        raise SizeLimitError(
            f"The ε-δ rule looks at all 2^{count} sets of criteria; the limit is "
            f"{MAX_COVERED_CRITERIA} criteria. Give k_additive as a number, or cross-validate it."
        )


def _is_covered(
    members: Members, k: int, columns: FloatArray, shares: FloatArray, epsilon: float, delta: float
) -> bool:
    term = columns[list(members)].min(axis=0)
    with np.errstate(over="ignore"):
        excess = columns - term
    apart = (np.abs(excess) >= epsilon) & (excess != 0)
    below, above = apart & (excess < 0), apart & (excess > 0)
    # A criterion that is too often far below the term is in no cover of it.
    usable = np.flatnonzero(below @ shares <= delta)
    usable = usable[np.argsort(above[usable] @ shares, kind="stable")]
    for size in range(k, 0, -1):
        sets = usable[_subsets(len(usable), size)]
        for part in chunks(len(sets), size * len(term)):
            missed = below[sets[part]].any(axis=1) | above[sets[part]].all(axis=1)
            if (missed @ shares <= delta).any():
                return True
    return False


@cache
def _subsets(count: int, size: int) -> IntArray:
    return np.array(list(combinations(range(count), size)), dtype=np.int64)
