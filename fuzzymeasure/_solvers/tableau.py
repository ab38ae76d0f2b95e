"""The dual simplex method on a dense tableau, for the many tiny programs of a branch and bound.

This module loads numba, so it is imported on first use.
"""

import numpy as np

from fuzzymeasure._compiling import compiled
from fuzzymeasure._types import BoolArray, FloatArray, IntArray

FEASIBLE, STALLED = -1, -2
TOLERANCE = 1e-9
"""A variable is negative, and an entry fit to be a pivot, only beyond this."""
_PIVOTS_PER_LINE = 20
"""Per row and column. A run that needs more is cycling."""


def _dual_simplex(
    tableau: FloatArray, basic: IntArray, nonbasic: IntArray, enforced: BoolArray, tried: BoolArray
) -> int:
    """Pivot in place until no variable that counts is negative, or return a row that must stay so.

    Row i gives the variable `basic[i]` as an affine function of the `nonbasic` ones, with the
    constant last. The last row is a cost with no negative slope. A variable that is only `tried`
    becomes `enforced` when it is the farthest from 0 and all enforced ones are met, so that few of
    them take part in a conflict.
    """
    rows, columns = len(basic), len(nonbasic)
    line = np.empty(columns + 1)
    for _ in range(_PIVOTS_PER_LINE * (rows + columns)):
        row, farthest = FEASIBLE, 0.0
        for counted in (enforced, tried):
            for i in range(rows):
                if tableau[i, columns] < -TOLERANCE and counted[basic[i]]:
                    steepness = TOLERANCE**2
                    for j in range(columns):
                        steepness += max(tableau[i, j], 0.0) ** 2
                    distance = tableau[i, columns] ** 2 / steepness
                    if distance > farthest:
                        row, farthest = i, distance
            if row != FEASIBLE:
                break
        if row == FEASIBLE:
            return row
        enforced[basic[row]] = True
        column, least = -1, np.inf
        for j in range(columns):
            # Of costs that tie at 0, the tolerance picks that with the largest pivot.
            entry, cost = tableau[row, j], max(tableau[rows, j], 0.0) + TOLERANCE
            if entry > TOLERANCE and cost < least * entry:
                column, least = j, cost / entry
        if column < 0:
            return row
        inverse = 1 / tableau[row, column]
        for j in range(columns + 1):
            line[j], tableau[row, j] = -tableau[row, j] * inverse, 0.0
        line[column], tableau[row, column] = inverse, 1.0
        for i in range(rows + 1):
            factor, tableau[i, column] = tableau[i, column], 0.0
            if abs(factor) > 1e-14:  # most are 0 but for rounding, where the measure is a table
                for j in range(columns + 1):
                    tableau[i, j] += factor * line[j]
        basic[row], nonbasic[column] = nonbasic[column], basic[row]
    return STALLED


dual_simplex = compiled(_dual_simplex, fastmath={"reassoc", "contract", "nsz"})
