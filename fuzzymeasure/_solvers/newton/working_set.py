"""Newton's method with a working set of monotonicity constraints, for any k.

Of the m·2^(m−1) constraints, at most one per coefficient binds. Each step solves its quadratic
model under those that bound the last step, and adds violated ones until there are none.
"""

import numpy as np

from fuzzymeasure._coordinates.designs import dense
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.parts import Part, Smooth
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Absolutes, GroupLasso
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.l1_terms import L1Terms
from fuzzymeasure._solvers.newton.active_set import ActiveSet
from fuzzymeasure._solvers.newton.method import DenseNewton, DenseSubproblem, damped_factor
from fuzzymeasure._solvers.side_constraints import SideConstraints
from fuzzymeasure._solvers.working_gains import WorkingGains
from fuzzymeasure._types import FloatArray

_MOST_SEARCHES = 300
"""So often one step looks for violated constraints. The next step goes on from there."""
_GAIN_SLACK = 1e-13
"""A gain below 0 by this share of the largest entry is the rounding of its sum."""


class WorkingSetNewton(DenseNewton):
    name = "working_set"
    takes: tuple[type[Part], ...] = (Smooth, Absolutes, GroupLasso)

    def refusal(self, model: Model) -> str | None:
        if model.space.size > MAX_DENSE_COEFFICIENTS:
            return f"it takes at most {MAX_DENSE_COEFFICIENTS:,} coefficients"
        if not model.space.only_monotone and model.space.measure_count > 1:
            return "at this size the signs of several measures are built into their rays"
        return super().refusal(model)

    def subproblem(self, model: Model, run: Run, start: Point) -> DenseSubproblem:
        return _WorkingSet(model, start)


class _WorkingSet(DenseSubproblem):
    def __init__(self, model: Model, start: Point) -> None:
        super().__init__(model)
        if not model.space.only_monotone:  # no edge says the signs, but the rays' weights do
            weights = model.blocks.join(dense(model.space.compact_monotonicity(0)))
            signs = weights, *np.zeros((2, len(weights)))
            self.sides = SideConstraints(*map(np.concatenate, zip(self.sides, signs, strict=True)))
            self.side_multipliers = np.zeros(len(self.sides.bounds))
        self._hessian: FloatArray | None = None
        self._working = WorkingGains(model.space)
        self._gains, self._gain_multipliers = np.empty((0, model.blocks.size)), np.empty(0)
        self._terms, self._of_squares = L1Terms(model), dict[object, Subgradient]()
        self._mobius, self._l1 = self._terms.matrix(), self._terms.weights
        self._l1_multipliers = -self._l1 * np.sign(self._mobius @ start.vector)

    def iterate(self, here: Expansion) -> Iterate:
        linear = self.side_multipliers[: len(self.model.linear)]
        of_l1 = self._terms.subgradients(-self._l1_multipliers) if self._l1.size else {}
        return here.iterate(
            Multipliers(
                linear, (self._working.edges, self._gain_multipliers), of_l1 | self._of_squares
            )
        )

    def minimiser(self, here: Expansion, damping: float) -> Point:
        point, blocks = here.point, self.model.blocks
        if self._hessian is None or not self.model.has_constant_hessian:
            self._hessian = here.hessian()
        factor = damped_factor(self._hessian, here, damping)
        program = ActiveSet(factor, here.gradient, self.negligible(point))
        program.add(self.sides.matrix, self.slack(point), self.sides.low, np.inf)
        program.add(self._mobius, self._mobius @ point.vector, -self._l1, self._l1)
        program.add(self._gains, self._gains @ point.vector, 0.0, np.inf)
        guesses = [self.side_multipliers, self._l1_multipliers, self._gain_multipliers]
        program.start_from(np.concatenate(guesses))
        program.solve()
        gains = [self._gains]
        for _ in range(_MOST_SEARCHES if self.model.monotone and blocks.space.only_monotone else 0):
            measure = (point.vector + program.step)[blocks.measure]
            slack = _GAIN_SLACK * np.abs(measure).max() + self.negligible(point)
            if not (violated := self._working.violated(measure, slack)).shape[0]:
                break
            gains.append(blocks.join(violated.toarray()))
            program.add(gains[-1], gains[-1] @ point.vector, 0.0, np.inf)
            if not program.solve():
                break
        ends = np.cumsum([self.side_multipliers.size, self._l1.size])
        self.side_multipliers, self._l1_multipliers, on_gains = np.split(program.multipliers, ends)
        self._gains, self._gain_multipliers = np.vstack(gains)[on_gains > 0], on_gains[on_gains > 0]
        self._working.keep(on_gains > 0)
        self._of_squares = here.squares_after(program.step)
        return self.model.point(point.vector + program.step)
