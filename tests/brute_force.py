"""The definitions, written for clarity and with no code of the package: the tests' oracle.

A set function is a vector in binary order, and a subset is a tuple of positions.
"""

from itertools import combinations
from math import factorial

import numpy as np


def count_of(values):
    return len(values).bit_length() - 1


def subsets(items, up_to=None):
    items = range(items) if isinstance(items, int) else items
    sizes = range((len(items) if up_to is None else up_to) + 1)
    return [subset for size in sizes for subset in combinations(items, size)]


def parts(m, sets):
    """The single criteria and all larger parts of the sets, in cardinality order."""
    found = {part for members in sets for part in subsets(sorted(members)) if part}
    return sorted(found | {(i,) for i in range(m)}, key=lambda part: (len(part), part))


def mask(subset):
    return sum(1 << i for i in subset)


def mobius(values, subset):
    return sum((-1) ** (len(subset) - len(part)) * values[mask(part)] for part in subsets(subset))


def choquet(values, row):
    order = np.argsort(row)
    steps = np.diff(np.asarray(row)[order], prepend=0.0)
    return sum(step * values[mask(order[rank:])] for rank, step in enumerate(steps))


def interaction(values, subset):
    """The weighted mean of the discrete derivative; for one criterion, its Shapley value."""
    m, size = count_of(values), len(subset)
    total = 0.0
    for others in subsets([i for i in range(m) if i not in subset]):
        weight = factorial(m - len(others) - size) * factorial(len(others))
        derivative = sum(
            (-1) ** (size - len(part)) * values[mask(others + part)] for part in subsets(subset)
        )
        total += weight * derivative / factorial(m - size + 1)
    return total


def smallest_gain(values):
    m = count_of(values)
    return min(
        values[s | 1 << i] - values[s] for s in range(1 << m) for i in range(m) if not s >> i & 1
    )


def random_measure(rng, m, k=None):
    """A random k-additive measure, with coefficients of both signs."""
    coefficients = {s: rng.normal() / len(s) ** 2 for s in subsets(m, k or m) if s}
    values = np.array(
        [sum(c for s, c in coefficients.items() if mask(s) & ~t == 0) for t in range(1 << m)]
    )
    for i in range(m):
        has_it = np.arange(1 << m) >> i & 1
        lowest = np.min(values[has_it == 1] - values[has_it == 0])
        values += has_it * (0.2 * rng.random() - lowest)
    return values / values[-1]
