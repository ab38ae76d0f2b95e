"""A column's values with their weights, in a form that can be merged and kept small."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._types import FloatArray, IntArray

MOST_VALUES, _GROUPS = 200_000, 50_000
"""A column with more distinct values than the first has them pooled into about so many groups."""
_TAIL, _TAIL_DEPTH = 0.004, 20
"""Within this share of each end the groups shrink geometrically, by so many powers of e."""


class Tally(NamedTuple):
    """Increasing values, each of which is a column's own or the mean of a group of neighbours."""

    values: FloatArray
    weights: FloatArray
    individuals: FloatArray
    holders: FloatArray
    """Those of the individuals who are known to have this very value."""

    @classmethod
    def of(cls, values: FloatArray, *amounts: FloatArray) -> "Tally":
        """Add up the other three fields for each value that is not missing."""
        if any(map(np.ptp, amounts)):
            distinct, places = np.unique(values, return_inverse=True)
            sums: list[Any] = [np.bincount(places, each) for each in amounts]
        else:  # sorting is several times faster than finding the order
            distinct, counts = np.unique(values, return_counts=True)
            sums = [each[0] * counts for each in amounts]
        return cls(*(each[: len(distinct) - np.isnan(distinct[-1])] for each in (distinct, *sums)))

    def joined(self, other: "Tally") -> "Tally":
        return Tally.of(*map(np.append, self, other)).bounded() if other.values.size else self

    def bounded(self) -> "Tally":
        """Return it as it is if its values are few and exact, and otherwise in groups."""
        if len(self.values) <= MOST_VALUES and np.array_equal(self.holders, self.individuals):
            return self
        return self.pooled(self.starts(_GROUPS))

    def starts(self, count: int) -> IntArray:
        """Return where about `count` groups start. The ends and frequent values stay alone."""
        ends, last = np.cumsum(self.individuals), len(self.values) - 1
        starts = (ends - self.individuals / 2).searchsorted(ends[-1] * _borders(count))
        is_first = np.zeros(last + 2, dtype=bool)
        is_first[starts] = is_first[[0, 1, last]] = True
        return np.flatnonzero(is_first[:-1])

    def pooled(self, starts: IntArray) -> "Tally":
        sizes = np.diff(starts, append=len(self.values))
        weights, individuals, holders = (np.add.reduceat(each, starts) for each in self[1:])
        means = np.add.reduceat(self.weights / weights.repeat(sizes) * self.values, starts)
        means = means.clip(self.values[starts], self.values[starts + sizes - 1])
        return Tally(means, weights, individuals, holders * (sizes == 1))


@cache
def _borders(count: int) -> FloatArray:
    """Return the shares of the individuals at which groups end, the same from either side."""
    steps = np.arange(-_TAIL_DEPTH * _TAIL, 0.5, np.sqrt(1.01) / count)  # off the lattice of ranks
    lower = _TAIL * np.logaddexp(0, steps / _TAIL)
    return np.append(lower, 1 - lower[::-1])
