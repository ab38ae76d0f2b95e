"""A problem handed over to CVXPY's own interface."""

import time
from typing import Any

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._conic.running import forget_values
from fuzzymeasure._errors import SolverError, UnsupportedError
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.fit import without_expression
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.conflicts import feasible
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import identified, with_warnings
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import solve, to_solution
from fuzzymeasure._solvers.answer import check
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.cvxpy.program import Program
from fuzzymeasure._solvers.driver import Progress
from fuzzymeasure._solvers.minimise import reference_solve
from fuzzymeasure._solvers.postsolve import postsolve
from fuzzymeasure._types import Expression


class CvxpyProgram(Picklable):
    """The complete CVXPY program of a `Problem`, from `Problem.to_cvxpy`."""

    def __init__(self, description: Description) -> None:
        self._description, model = description, description.model()
        if lacking := without_expression(model.all_summands):
            raise UnsupportedError("There is no CVXPY program: {}. {}".format(*lacking))
        vector = _in_users_variables(model.blocks)
        self._program = Program(model, complete=True, vector=vector, weight=model.objective_unit)
        forget_values(self.problem)

    def _saved(self) -> dict[str, Any]:
        """Return the arguments of the problem, which is exported afresh."""
        return self._description.arguments

    def _restore(self, **arguments: Any) -> None:
        super()._restore(description=Description.read(**arguments))

    @property
    def problem(self) -> Any:
        """The `cvxpy.Problem`, in the unknowns γ·μ and γ·β."""
        return self._program.problem

    def solution(self) -> Solution:
        """Return what the last `problem.solve()` found, after the check that every answer passes.

        Where the multipliers do not prove it optimal, those of a solve of our own decide that.
        """
        started, problem = time.perf_counter(), self.problem
        if problem.status is None:
            raise SolverError("The program has no answer yet; call its problem.solve() first.")
        point, statistics = self._program.point(), problem.solver_stats
        multipliers = self._program.multipliers() if point else None
        model, known = feasible(self._description, self._program.model)
        if point is None or multipliers is None:
            solve(self._description)  # raises the error that names the cause, if it is ours
            raise SolverError(f"The solver ended with the status {problem.status!r}; try another.")
        name = getattr(statistics, "solver_name", "unknown").lower()
        steps = getattr(statistics, "num_iters", 0) or 0
        run = Run(known, reference=reference_solve(model, Run(known), name))
        progress = Progress(last=Iterate(point, multipliers), steps=int(steps), converged=True)
        answer = postsolve(check(model, name, progress, run), run)
        seconds = time.perf_counter() - started + (getattr(statistics, "solve_time", 0.0) or 0.0)
        return with_warnings(identified(to_solution(self._description, answer, seconds)))

    def __repr__(self) -> str:
        sizes = self.problem.size_metrics
        rows = sizes.num_scalar_eq_constr + sizes.num_scalar_leq_constr
        return f"CvxpyProgram({sizes.num_scalar_variables} variables, {rows} constraints)"


def _in_users_variables(blocks: Blocks) -> Expression:
    """Return a model's vector in terms of named variables that are in the user's units."""
    units, declared = blocks.units, {}
    for variable, place in blocks.places.items():
        unit = np.resize(blocks.unit(Reference(variable)), place.size)
        declared[variable] = cp.multiply(cp.Variable(place.size, name=variable.name), 1 / unit)
    parts = [own for variable, own in declared.items() if variable._is_measure]
    parts = parts or [cp.Variable(blocks.space.size, name="scaled_measure") / units.scale]
    if blocks.offset_count:
        offsets = cp.Variable(blocks.offset_count, name="offset") + units.base
        if units.centre:
            offsets = offsets - units.centre * units.scale * (blocks.space.total @ parts[0])
        parts.append(offsets / units.offset)
    parts += [own for variable, own in declared.items() if not variable._is_measure]
    if blocks.extras:
        unknowns = [cp.Variable(name=extra.name or "margin") for extra in blocks.extras]
        parts.append(cp.hstack(unknowns) / units.unknown)
    return cp.hstack(parts)
