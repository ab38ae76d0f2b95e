"""Linear programs over the measures, by HiGHS's simplex method, each from the basis of the last.

It ends at a vertex: exact, sparse, and with few constraints in its dual.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._clock import OutOfTimeError, abandonable, seconds_left
from fuzzymeasure._conic.options import SIMPLEX_ACCURACY
from fuzzymeasure._errors import NoFeasiblePointError, SolverError, UnboundedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.working_gains import GAIN_SLACK, WorkingGains
from fuzzymeasure._types import FloatArray

EXTREME_TOLERANCE = 1e-8
"""How closely the least value of a linear function is found, and proven."""
_QUICK_ENTRIES = 50_000
"""A program of this many entries is solved before anyone reaches for Ctrl-C."""


class LinearProgram:
    """The linear constraints of a model in HiGHS, with offsets and linear coefficients of 0.

    Args:
        model: whose constraints.
        simple: whether to look only at the mixes of simple measures, which is far quicker. Up to
            k = 2 those are all the measures.
        complete: whether to list all of monotonicity at once, and not as it is violated.
    """

    def __init__(self, model: Model, *, simple: bool = False, complete: bool = False) -> None:
        import highspy

        self.model, self.highs, self.statuses = model, highspy.Highs(), highspy.HighsModelStatus
        for option, value in {"output_flag": False, **SIMPLEX_ACCURACY}.items():
            self.highs.setOptionValue(option, value)
        space, system = model.space, model.linear
        mixed = not model.nonmonotone.any() and (simple or space.has_rays)
        self.columns = space.simple_measures() if mixed else sparse.eye_array(space.size)
        """The map from the program's first variables to the measure. The unknowns follow them."""
        # Every measure meets these bounds, which keep a program with few constraints bounded.
        bounded = space.spread(~(model.nonmonotone | model.free))
        high = (
            np.full(self.columns.shape[1], np.inf)
            if mixed
            else np.where(bounded, space.largest, np.inf)
        )
        self.highs.addVars(high.size, np.zeros(high.size) if mixed else -high, high)
        self.highs.addVars(model.blocks.unknown_count, *model.blocks.unknown_bounds)
        matrix, bounds = (
            system.on_cone(model.blocks) if model.free_scale else (system.matrix, system.bounds)
        )
        stated = sparse.hstack([matrix @ self.columns, sparse.csr_array(system.unknowns)])
        self.add(stated, bounds, np.where(system.equal, bounds, np.inf))
        if model.normalized:
            ends = 1.0 * ~model.free, np.where(model.free, np.inf, 1.0)
            self._places_of_totals = self.add(space.total_rows @ self.columns, *ends)
        self._gains = WorkingGains(space) if model.monotone and not mixed else None
        # Nothing bounds a free measure, unless all of its monotonicity is there.
        complete = complete or model.free_scale
        self._places_of_gains = (
            self.add(self._gains.first(complete=complete)) if self._gains else []
        )

    def add(self, matrix: Any, low: Any = 0.0, high: Any = np.inf) -> list[int]:
        """Add low ≤ matrix·(the program's variables) ≤ high, and return their places."""
        matrix = sparse.csr_array(matrix if sparse.issparse(matrix) else np.array(matrix))
        first, each = self.highs.getNumRow(), np.ones(matrix.shape[0])
        entries = (matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
        self.highs.addRows(each.size, low * each, high * each, *entries)
        return list(range(first, first + each.size))

    def matrix(self) -> sparse.csr_array:
        """Return the slopes of all constraints in the program's variables."""
        rows, columns = self.highs.getNumRow(), self.highs.getNumCol()
        _, starts, indices, entries = self.highs.getRowsEntries(rows, np.arange(rows))
        return sparse.csr_array((entries, indices, [*starts, len(entries)]), (rows, columns))

    def limit(self, scales: Any, unknowns: FloatArray) -> None:
        """From now on, keep the free scales and the sizes of the unknowns at most at these."""
        model, first = self.model, self.columns.shape[1]
        for measure in np.flatnonzero(model.free & model.free_scale):
            self.highs.changeRowBounds(
                self._places_of_totals[measure], 0.0, np.ravel(scales)[measure]
            )
        low, high = np.clip(model.blocks.unknown_bounds, -unknowns, unknowns)
        self.highs.changeColsBounds(low.size, np.arange(first, first + low.size), low, high)

    def require(self, slopes: FloatArray) -> None:
        """Add slopes·vector ≥ 0, for each line of `slopes`. The check gets no multipliers of it."""
        self.add(self._in_variables(slopes))

    def least(self, slopes: FloatArray, enough: float = np.inf) -> Iterate:
        """Return the vertex with the least slopes·vector, and its multipliers.

        Once that is known to be `enough`, the vertex need not be monotone.
        """
        unit = np.abs(slopes).max() or 1.0
        costs = self._in_variables(slopes) / unit
        self.highs.changeColsCost(costs.size, np.arange(costs.size), costs)
        grows = self._gains is not None and not self._gains.is_complete
        slow = grows or self.highs.getNumNz() > _QUICK_ENTRIES
        vector, duals = abandonable(lambda: self._solved(slopes, enough), slow=slow)
        gains = (self._gains.edges, unit * duals[self._places_of_gains]) if self._gains else None
        multipliers = Multipliers(unit * duals[: len(self.model.linear)], gains)
        return Iterate(self.model.point(vector), multipliers, float(slopes @ vector), 0.0)

    def _in_variables(self, slopes: FloatArray) -> FloatArray:
        measure, unknowns = self.model.blocks.measure, self.model.blocks.unknowns
        return np.concatenate([slopes[..., measure] @ self.columns, slopes[..., unknowns]], axis=-1)

    def _solved(self, slopes: FloatArray, enough: float) -> tuple[FloatArray, FloatArray]:
        highs = self.highs
        while True:
            if (seconds := seconds_left()) == -np.inf:
                raise OutOfTimeError
            # HiGHS counts the time of all its runs on one clock.
            highs.setOptionValue("time_limit", highs.getRunTime() + max(seconds, 0.0))
            highs.run()
            self._require_optimal()
            solution = highs.getSolution()
            weights, unknowns = np.split(np.array(solution.col_value), [self.columns.shape[1]])
            measure = self.columns @ weights
            vector = self.model.blocks.join(measure, unknowns=unknowns)
            gains = None if slopes @ vector >= enough else self._gains
            if gains is None or not (violated := gains.violated(measure, GAIN_SLACK)).shape[0]:
                return vector, np.array(solution.row_dual)
            self._places_of_gains += self.add(violated)

    def _require_optimal(self) -> None:
        status, known = self.highs.getModelStatus(), self.statuses
        if status == known.kInfeasible:
            raise NoFeasiblePointError("No measure meets the constraints.")
        if status in (known.kUnbounded, known.kUnboundedOrInfeasible):
            raise UnboundedError("Nothing limits the linear objective.")
        if status == known.kTimeLimit:
            raise OutOfTimeError
        if status != known.kOptimal:
            raise SolverError(
                f"HiGHS ended a linear program with {self.highs.modelStatusToString(status)!r}. "
                "Loosen the constraints that leave next to no room."
            )
