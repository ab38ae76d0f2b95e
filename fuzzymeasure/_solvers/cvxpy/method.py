"""The general path: any model, on any solver that CVXPY knows."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from fuzzymeasure._clock import OutOfTimeError, seconds_left
from fuzzymeasure._conic import cp
from fuzzymeasure._conic.options import (
    CLARABEL_TOLERANCES,
    LESS_REGULARISED,
    MORE_REGULARISED,
    flattened,
)
from fuzzymeasure._conic.running import require_valid_options, run_solver
from fuzzymeasure._errors import UnboundedError, UnsupportedError
from fuzzymeasure._model.fit import without_expression
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.polynomials import Quadratic
from fuzzymeasure._solvers.base import Iterate, Method, Run
from fuzzymeasure._solvers.cvxpy.program import Program

_RETRIES: dict[str, list[dict[str, Any]]] = {
    "clarabel": [dict.fromkeys(CLARABEL_TOLERANCES, 1e-12) | LESS_REGULARISED, MORE_REGULARISED],
    "highs": [
        # Its QP method takes a right-hand side below 1e-4 for 0, and this makes them all larger.
        {"user_bound_scale": 14},
        # It also fails on a quadratic term that is tiny beside the rest of the objective.
        {"user_objective_scale": 20},
    ],
    # On linear programs it may never settle: stop early and polish, or hold its step size still.
    "osqp": [
        {"eps_abs": 1e-5, "eps_rel": 1e-5, "polish_refine_iter": 20, "adaptive_rho_interval": 500},
        {"adaptive_rho": False},
    ],
}
"""The settings to try in turn, where the first ones give no proven answer."""


@cache
def installed_solvers() -> list[str]:
    return [name.lower() for name in cp.installed_solvers()]


class CvxpyMethod(Method):
    """One of CVXPY's solvers: a name in lower case, or an object of the user's own class."""

    def __init__(self, solver: Any, defaults: Mapping[str, Any] | None = None) -> None:
        self.name = solver if isinstance(solver, str) else solver.name().lower()
        self._solver = solver.upper() if isinstance(solver, str) else solver
        self._defaults = defaults or {}

    def step_limit(self, options: Mapping[str, Any]) -> float:
        return np.inf  # the options are the solver's own

    def attempts(self, model: Model, run: Run) -> list[Method]:
        retries = [CvxpyMethod(self.name, settings) for settings in _RETRIES.get(self.name, [])]
        # A selection rule is asked for its measure, whose error is the root of the objective's.
        if self.name == "clarabel" and any(isinstance(part, Quadratic) for part in model.parts):
            return [retries[0], self, *retries[1:]]
        return [self, *retries]

    def refusal(self, model: Model) -> str | None:
        # Only compiling tells which cones a model needs.
        lacking = without_expression(model.all_summands)
        return lacking[0] if lacking else None

    def iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        """Yield the answer to each program, until one violates no monotonicity constraint."""
        if run.options:
            require_valid_options(self._solver, run.options)
        options = {**self._defaults, **flattened(self.name.upper(), run.options)}
        program, unit = Program(model), model.objective_unit

        def progress(objective: float, gap: float) -> None:
            run.advance(unit * objective, unit * gap)

        while True:
            try:
                outcome = run_solver(
                    program.problem, self._solver, run.tolerance, options, progress
                )
            except UnsupportedError as error:
                terms = " + ".join(name for _, _, name in model.all_summands) or "these constraints"
                raise UnsupportedError(
                    f"The solver {self.name!r} cannot take {terms}. "
                    f'Use solver="auto" or "clarabel". CVXPY says: {error}'
                ) from error
            except UnboundedError:
                if program.is_complete or not (model.free_total or model.nonmonotone.any()):
                    raise
                program = Program(model, complete=True)  # those left out may be what bounds it
                continue
            outcome.unpack_into(program.problem)
            point, multipliers = program.point(), program.multipliers()
            assert point is not None
            interrupted = not outcome.converged and seconds_left() <= 0
            grown = not interrupted and program.grow(point)
            gap = 0.0 if outcome.converged and not grown else np.inf
            yield Iterate(point, multipliers, gap=gap, steps=outcome.iterations)
            if interrupted:  # a caller that waits for the last point would take it for the optimum
                raise OutOfTimeError
            if not grown:
                return
