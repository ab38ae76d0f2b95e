"""The monotone functions of a few criteria by which the search recognises that they interact."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from fuzzymeasure._types import FloatArray, Members


class Pattern(NamedTuple):
    """The minimum or the maximum over a set or, if `trimmed`, the mean of all its other scores.

    Each is a Choquet integral, so any non-negative mix of patterns is monotone.
    """

    members: Members
    is_maximum: bool
    trimmed: bool = False

    def extreme(self, columns: FloatArray) -> FloatArray:
        """Return the minimum or maximum for each row, given criteria × rows."""
        pick = np.maximum if self.is_maximum else np.minimum
        return reduce(pick, (columns[i] for i in self.members))

    def scores(self, columns: FloatArray) -> FloatArray:
        if not self.trimmed:
            return self.extreme(columns)
        others = reduce(np.add, (columns[i] for i in self.members)) - self.extreme(columns)
        return others / (len(self.members) - 1)


class Ramp(NamedTuple):
    """One criterion's score, between two levels. A mix of these is an increasing curve.

    A minimum is concave in each of its criteria, so it can pass for a curved utility. Ramps stand
    by to explain that part better.
    """

    criterion: int
    low: float
    high: float

    def scores(self, columns: FloatArray) -> FloatArray:
        return np.clip(columns[self.criterion], self.low, self.high)


def patterns_on(members: Members) -> list[Pattern]:
    """Return the patterns of a set. For a pair, the trimmed ones are the other two again."""
    trims = (False, True) if len(members) > 2 else (False,)
    return [Pattern(members, is_maximum, trim) for is_maximum in (False, True) for trim in trims]
