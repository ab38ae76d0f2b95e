"""Whether a set function belongs to a named family. `slack` is the error that each test forgives.

As in `structure`, a function that is stored by its coefficients is judged by them where it can be.
Errors in thousands of those can add up, so its values along one chain of subsets are tested too.
"""

from itertools import combinations

import numpy as np

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.closures import largest_below
from fuzzymeasure._lattice.subsets import disjoint_pairs, require_table, subset_sizes
from fuzzymeasure._measures.algebra import conjugate, derivative, spread
from fuzzymeasure._measures.derivative_signs import find_violation
from fuzzymeasure._measures.indices import everybody, importances, nobody
from fuzzymeasure._measures.storage import BySize, SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._measures.structure import range_by_size
from fuzzymeasure._types import FloatArray

MAX_SPLIT_CRITERIA = 16
"""They have 3^16, or 43 million, pairs of disjoint subsets."""
_CRITERIA_AT_ONCE = 10
"""The pairs among so many criteria fill one working array."""


def is_self_dual(function: Storage, slack: float) -> bool:
    """Tell whether v equals its conjugate."""
    if not isinstance(dual := conjugate(compact(function)), SparseMobius):
        return _vanishes(dual.values - conjugate(dual).numbers, slack)
    both = function.sparse().blocks + (-dual).blocks
    difference = SparseMobius.from_blocks(function.count, both)
    return _vanishes(difference.numbers, slack) and _vanishes(_chain(difference).values, slack)


def is_balanced(function: Storage, slack: float) -> bool:
    """Tell whether v(S) ≤ v(T) whenever |S| < |T|."""
    if isinstance(function, SparseMobius) and function.degree() <= 1:
        ascending = np.sort(importances(function, nobody))
        lowest, highest = (np.r_[0.0, np.cumsum(w)] for w in (ascending, ascending[::-1]))
    elif isinstance(function, BySize):
        lowest = highest = function.values
    else:
        require_table(function.count, "is_balanced")
        lowest, highest = range_by_size(ValueTable(function.value_table()))
    return bool((np.maximum.accumulate(highest)[:-1] <= lowest[1:] + slack).all())


def is_superadditive(function: Storage, slack: float) -> bool:
    """Tell whether v(S ∪ T) + v(∅) ≥ v(S) + v(T) for all disjoint S and T."""
    if isinstance(function, BySize):
        v = function.values - function.values[0]
        return all((v[s:] - v[s] - v[: v.size - s]).min() >= -slack for s in range(v.size))
    if isinstance(function, SparseMobius):
        # The constant and the single criteria cancel.
        joint = tuple(block for block in function.blocks if block.size > 1)
        _, function = derivative(SparseMobius(function.count, joint))
    if function.count <= MAX_SPLIT_CRITERIA:
        return _no_split_gains(function, slack)
    if _least_gain_of_simple_splits(function) < -slack:
        return False
    if find_violation(function, 2, slack) is None:  # supermodular
        return True
    raise SizeLimitError(
        f"Sub- and superadditivity need all 3^{function.count} pairs of disjoint subsets here; the "
        f"limit is {MAX_SPLIT_CRITERIA} criteria that interact. Use fewer criteria, or ask "
        "is_submodular or is_supermodular, which imply them."
    )


def is_k_tolerant(function: Storage, k: int, slack: float) -> bool:
    """Tell whether v(S) = v(all) whenever |S| ≥ k."""
    return _falls_evenly(function, function.count - k, slack, step=0.0)


def is_k_interactive(function: Storage, k: int, slack: float) -> bool:
    """Tell whether v(all) − v(S) is one multiple of m − |S| whenever |S| > k."""
    return _falls_evenly(function, function.count - k - 1, slack)


def is_k_maxitive(function: Storage, k: int, slack: float) -> bool:
    """Tell whether v(S) is the greatest v(S ∖ i) whenever |S| > k."""
    if k >= function.count:
        return True
    if abs(importances(function, everybody).min()) > slack:  # the full set refutes it
        return False
    if isinstance(function, BySize):
        return _vanishes(function.weights[k:], slack)
    require_table(function.count, "is_k_maxitive")
    values = function.value_table()
    return _vanishes((values - largest_below(values))[subset_sizes(function.count) > k], slack)


def _falls_evenly(function: Storage, most: int, slack: float, step: float | None = None) -> bool:
    """Tell whether v falls by `step`, or by any one step, as up to `most` criteria leave."""
    if most < 1:
        return True
    function = compact(function)
    listed = _chain(function) if isinstance(function, SparseMobius) else function
    losses, absent = listed.values[-1] - listed.values, function.count - listed.sizes
    step = losses[absent == most].mean() / most if step is None else step
    if not _vanishes((losses - step * absent)[absent <= most], slack):
        return False
    if not isinstance(function, SparseMobius):
        return True
    # The derivatives at the full set, by up to `most` criteria, fix v wherever so few are absent.
    joint = spread(
        function, range(2, min(most, function.degree()) + 1), lambda *_: 1.0, "This test"
    )
    return _vanishes(np.append(importances(function, everybody) - step, joint.numbers), slack)


def _chain(function: SparseMobius) -> BySize:
    """Return the values of the first 0, 1, …, m criteria."""
    gains = np.zeros(function.count + 1)
    for members, coefficients in function.blocks:
        gains += np.bincount(members.max(axis=1, initial=-1) + 1, coefficients, gains.size)
    return BySize(np.cumsum(gains))


def _vanishes(numbers: FloatArray, slack: float) -> bool:
    return bool(np.abs(numbers).max(initial=0.0) <= slack)


def _least_gain_of_simple_splits(function: Storage) -> float:
    """Return the least that the two halves of the criteria, or any two alone, gain by joining."""
    everyone, middle = tuple(range(function.count)), function.count // 2
    apart = function.value(everyone[:middle]) + function.value(everyone[middle:])
    if isinstance(function, SparseMobius):
        pairs = [block.coefficients.min() for block in function.blocks if block.size == 2]
    else:
        pairs = [function.mobius(pair) for pair in combinations(everyone, 2)]
    return min([function.value(everyone) + function.value(()) - apart, *pairs])


def _no_split_gains(function: Storage, slack: float) -> bool:
    """Try all disjoint pairs: those among the first criteria at once, and the others in a loop."""
    values, inner = function.value_table(), min(function.count, _CRITERIA_AT_ONCE)
    rows, (s, t) = (values - values[0]).reshape(-1, 1 << inner), disjoint_pairs(inner)
    union = s | t
    return all(
        (rows[a | b][union] - rows[a][s] - rows[b][t]).min() >= -slack
        for a, b in disjoint_pairs(function.count - inner).T.tolist()
        if a <= b
    )
