"""The most of some statements that one measure can meet, by branch and bound on their conflicts.

A conflict is a set of statements that cannot hold at once, so each of some disjoint conflicts costs
one statement. That bound is far tighter than the relaxation of an integer program with big-M rows.
A branch takes a statement of the smallest conflict, and imposes either it or its opposite.

Every conflict and every measure is checked against the original rows, so rounding in a tableau can
end the search, but cannot make its bound wrong.
"""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from time import monotonic

import numpy as np
from scipy import sparse

from fuzzymeasure._solvers.linear import LinearProgram
from fuzzymeasure._solvers.tableau import FEASIBLE, STALLED, TOLERANCE, dual_simplex
from fuzzymeasure._types import BoolArray, FloatArray, IntArray

_WIDEST = 1e3
"""The range that the check allows a variable with no bound. Units make it of the order of 1."""


class _RoundingError(ArithmeticError):
    """The original rows do not bear out what a tableau says."""


@dataclass
class _Node:
    """Its variables are those of the program, then the slack of each constraint and statement."""

    tableau: FloatArray
    basic: IntArray
    nonbasic: IntArray
    enforced: BoolArray
    undecided: BoolArray
    signs: FloatArray
    """−1 for a statement whose opposite is imposed."""
    most: int
    """No measure of this node meets more statements."""
    lost: int = 0

    def copy(self) -> "_Node":
        return _Node(*map(copy, vars(self).values()))


class ConflictSearch:
    """Holds a program's constraints as dense rows ≥ 0, on variables ≥ 0 and a constant 1."""

    def __init__(self, program: LinearProgram) -> None:
        lp, first = program.highs.getLp(), program.columns.shape[1]
        low, high = np.array(lp.col_lower_), np.array(lp.col_upper_)
        free, unit = np.isinf(low), sparse.eye_array(low.size, format="csr")
        # A variable starts at its lower bound, or else is the difference of two.
        starts = sparse.csr_array(np.where(free, 0.0, low)[:, np.newaxis])
        variables = sparse.hstack([unit, -unit[:, free], starts], format="csr")
        self._widths = np.minimum(np.append(high - low, (high - low)[free]), _WIDEST)
        self._measure = sparse.csr_array(program.columns @ variables[:first])
        # The upper bounds of the measure's own variables follow from the constraints.
        matrix = (sparse.vstack([program.matrix(), unit[first:]]) @ variables).toarray()
        ends = np.r_[lp.row_lower_, np.full(low.size - first, -np.inf), lp.row_upper_, high[first:]]
        rows = np.vstack([matrix, -matrix])
        rows[:, -1] -= ends * np.repeat([1, -1], len(matrix))
        self._constraints = rows[np.isfinite(ends)]

    def most_met(
        self, slopes: FloatArray, end: float, lows: FloatArray, wanted: int, seconds: float
    ) -> tuple[int, FloatArray | None]:
        """Return what `counting.most_met` does, with no use for the `lows`."""
        deadline, statements = monotonic() + seconds, slopes @ self._measure
        statements[:, -1] -= end
        self._count, self._met, self._found = len(slopes), wanted - 1, None
        nodes = [self._root(statements)]
        with suppress(_RoundingError):
            if not self._is_feasible(nodes[0]):  # a measure is known to meet the constraints
                raise _RoundingError
            while nodes and monotonic() < deadline:
                nodes[-1:] = self._branches(nodes[-1])
        return max([self._met, *(node.most for node in nodes)]), self._found

    def _root(self, statements: FloatArray) -> _Node:
        self._rows = np.vstack([self._constraints, statements])
        size, count = len(self._widths), len(self._rows)
        # This cost favours meeting all the statements, and its noise keeps pivots from cycling.
        cost = -statements[:, :-1].sum(axis=0) / max(len(statements), 1)
        cost += 0.01 * np.random.default_rng(0).random(size) - cost.min()
        labels = np.arange(size + count)
        undecided = labels >= size + len(self._constraints)
        tableau, signs = np.vstack([self._rows, np.append(cost, 0.0)]), np.ones(labels.size)
        basis = labels[size:], labels[:size]
        return _Node(tableau, *basis, ~undecided, undecided, signs, self._count)

    def _branches(self, node: _Node) -> list[_Node]:
        """Return the two halves of a node, or none if it cannot beat the best measure found."""
        if node.most <= self._met or not self._is_feasible(node):
            return []
        tried, most, conflicts = node.undecided.copy(), self._count - node.lost, []
        while most > self._met:
            if (conflict := self._conflict(trial := node.copy(), tried)) is None:
                self._keep(trial)
                break
            tried[conflict], most = False, most - 1
            if conflict.size == 1:
                node.undecided[conflict], node.lost = False, node.lost + 1
            else:
                conflicts.append(conflict)
        node.most = min(node.most, most)
        if node.most <= self._met:
            return []
        if not (smallest := min(conflicts, key=len, default=np.empty(0))).size:
            raise _RoundingError
        statement = smallest[0]
        node.enforced[statement], node.undecided[statement] = True, False
        opposite = node.copy()
        opposite.tableau[:-1][opposite.basic == statement] *= -1
        opposite.signs[statement], opposite.lost = -1, node.lost + 1
        return [opposite, node]

    def _is_feasible(self, node: _Node) -> bool:
        return self._conflict(node, np.zeros_like(node.undecided)) is None

    def _conflict(self, node: _Node, tried: BoolArray) -> IntArray | None:
        """Meet the tried statements, or return some that conflict, by falling multiplier."""
        row = dual_simplex(node.tableau, node.basic, node.nonbasic, node.enforced, tried)
        if row == FEASIBLE:
            return None
        multipliers, size = np.zeros(tried.size), len(self._widths)
        multipliers[node.nonbasic], multipliers[node.basic[row]] = -node.tableau[row, :-1], 1.0
        multipliers[multipliers < 1e-3 * TOLERANCE] = 0.0
        # By Farkas's lemma, some sum of the rows is negative for all values of the variables.
        total = (multipliers * node.signs)[size:] @ self._rows
        if row == STALLED or not np.maximum(total[:-1], 0.0) @ self._widths + total[-1] < 0:
            raise _RoundingError
        conflict = (multipliers * tried).nonzero()[0]
        return conflict[(-multipliers[conflict]).argsort()]

    def _keep(self, node: _Node) -> None:
        """Keep the measure at a node's vertex, if it is the best so far."""
        values = np.zeros(node.signs.size)
        values[node.basic] = node.tableau[:-1, -1]
        point = np.append(np.maximum(values[: len(self._widths)], 0.0), 1.0)
        feasible, met = np.split(self._rows @ point >= -10 * TOLERANCE, [len(self._constraints)])
        if feasible.all() and met.sum() > self._met:
            self._met, self._found = int(met.sum()), self._measure @ point
