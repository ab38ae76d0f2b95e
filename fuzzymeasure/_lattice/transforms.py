"""The Möbius, zeta and Walsh transforms, in O(m·2^m), and discrete derivatives.

A transform makes one sweep per criterion, and so one operation for each edge of the lattice. See
Kaski, Kohonen and Westerbäck, "Fast Möbius inversion in semimodular lattices" (arXiv:1603.03889).
"""

import numpy as np

from fuzzymeasure._lattice.subsets import criteria_count, halves
from fuzzymeasure._types import FloatArray, Members


def mobius_transform(values: FloatArray) -> FloatArray:
    """Return m with values[S] = sum of m[T] over T ⊆ S, both in binary order."""
    return sweep(values, np.subtract)


def zeta_transform(mobius: FloatArray) -> FloatArray:
    """Return values[S] = sum of mobius[T] over T ⊆ S, both in binary order."""
    return sweep(mobius, np.add)


def mobius_transpose(slopes: FloatArray) -> FloatArray:
    """Return g with g·values = slopes·mobius_transform(values) for all values."""
    # Reversing a table complements its subsets, which turns sums over subsets into supersets.
    return mobius_transform(slopes[::-1])[::-1]


def walsh_transform(values: FloatArray) -> FloatArray:
    """Return w with w[T] = the mean over S of (−1)^|T ∖ S|·values[S], both in binary order."""
    result = np.array(values, dtype=np.float64, order="C")
    for criterion in range(criteria_count(result)):
        without, with_it = halves(result, criterion)
        with_it -= without
        with_it /= 2
        without += with_it
    return result


def table_derivative(values: FloatArray, members: Members) -> FloatArray:
    """Return the derivative by each member in turn, as a table over the other criteria.

    The derivative by i is the gain v(S ∪ i) − v(S).
    """
    for criterion in reversed(members):
        without, with_it = halves(values, criterion)
        values = (with_it - without).ravel()
    return values


def sweep(table: FloatArray, combine: np.ufunc) -> FloatArray:
    """Return a copy in which each entry has been combined with those of all its subsets."""
    result = np.array(table, dtype=np.float64, order="C")
    for criterion in range(criteria_count(result)):
        without, with_it = halves(result, criterion)
        combine(with_it, without, out=with_it)
    return result
