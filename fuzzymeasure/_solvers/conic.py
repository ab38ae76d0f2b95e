"""Running a CVXPY problem on a named solver, and testing the optimality conditions ourselves."""

import contextlib
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import clarabel
import cvxpy as cp
import numpy as np
from cvxpy import settings
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL, dims_to_solver_cones
from scipy import sparse

from fuzzymeasure._errors import InputError, SolverError, UnboundedError
from fuzzymeasure._solvers.base import NoFeasiblePointError, Run, UnsupportedError

_TIME_LIMIT_OPTIONS = {
    "CLARABEL": "time_limit",
    "COPT": "TimeLimit",
    "GUROBI": "TimeLimit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}
_OSQP_INTERRUPTED, _SCS_INTERRUPTED = 10, -5


@dataclass(frozen=True)
class Outcome:
    """How a run ended. Where it is `solved`, the problem's variables hold the answer."""

    solved: bool
    converged: bool = False
    iterations: int = 0
    floor: float = math.nan


def run_solver(problem: cp.Problem, solver: str, run: Run) -> Outcome:
    """Solve `problem`, with the solver named as CVXPY names it."""
    try:
        with np.errstate(invalid="ignore"):
            data, chain, inverse = problem.get_problem_data(solver, solver_opts=dict(run.options))
    except cp.SolverError as error:
        raise UnsupportedError(str(error)) from error
    # CVXPY derives these from the objective, at times wrongly, and a program needs none of them.
    data[settings.LOWER_BOUNDS] = data[settings.UPPER_BOUNDS] = None
    if run.seconds_left() <= 0:
        return Outcome(solved=False)
    options = _options(solver, run)
    cancelled = threading.Event()

    def call() -> Any:
        if solver == cp.CLARABEL:
            return _call_clarabel(data, options, run, cancelled)
        return chain.solve_via_data(problem, data, solver_opts=options)

    try:
        raw = _in_background(call, cancelled)
    except Exception as error:
        if run.options and not isinstance(error, cp.SolverError):
            raise InputError(f"{solver} refused solver_options: {error}") from error
        raise SolverError(f"{solver} failed: {error} Try another solver.") from error
    _raise_if_interrupted(solver, raw)
    conic = chain.solver.invert(raw, inverse[-1])
    if conic.status not in settings.SOLUTION_PRESENT or not _is_finite(conic):
        if run.seconds_left() <= 0:
            return Outcome(solved=False)
        raise _failure(solver, conic.status)
    with np.errstate(all="ignore"):
        problem.unpack(chain.invert(raw, inverse))
    floor = _verified_floor(data[settings.PARAM_PROB], conic, run.tolerance)
    converged = conic.status == cp.OPTIMAL or getattr(raw, "status", None) == "AlmostSolved"
    return Outcome(True, converged, int(conic.attr.get(settings.NUM_ITERS) or 0), floor)


def _options(solver: str, run: Run) -> dict[str, Any]:
    """Return settings under which the check's tolerance is within reach, then the user's own."""
    accuracy = min(max(run.tolerance * 1e-4, 1e-13), 1e-8)
    first_order = {"eps_abs": 10 * accuracy, "eps_rel": 10 * accuracy}
    feasibility = dict.fromkeys(
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-9
    )
    by_solver: dict[str, dict[str, Any]] = {
        "CLARABEL": {
            **dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), accuracy),
            # Shorter steps stay clear of the boundary of the exponential cone, where it stalls.
            "max_step_fraction": 0.8,
        },
        "OSQP": {**first_order, "max_iter": 200_000},
        "SCS": first_order,
        "HIGHS": {
            **feasibility,
            "qp_regularization_value": 1e-12,  # its default moves the optimum past our tolerance
            # Its QP method cycles on slopes as small as those of a mean loss, at times for ever.
            "user_objective_scale": 8,
            "qp_iteration_limit": 100_000,
        },
        "SCIPY": {"method": "highs", **feasibility},
    }
    options = by_solver.get(solver, {})
    if run.deadline < math.inf:
        if solver not in (*_TIME_LIMIT_OPTIONS, "SCIPY"):
            raise UnsupportedError(
                f"time_limit cannot be passed to {solver}; give its own option in solver_options."
            )
        options[_TIME_LIMIT_OPTIONS.get(solver, "time_limit")] = max(run.seconds_left(), 1e-6)
    if solver == "SCIPY":
        return {**run.options, "scipy_options": options | run.options.get("scipy_options", {})}
    return options | dict(run.options)


def _call_clarabel(data: Any, options: Any, run: Run, cancelled: threading.Event) -> Any:
    """Call Clarabel as CVXPY does, but with a callback, and keeping an iterate that stalled."""
    costs = data[settings.C]
    quadratic = sparse.triu(data.get(settings.P, sparse.csc_array((costs.size,) * 2)), format="csc")
    cones = dims_to_solver_cones(data["dims"])
    chosen = CLARABEL.parse_solver_opts(False, options)
    solver = clarabel.DefaultSolver(
        quadratic, costs, data[settings.A], data[settings.B], cones, chosen
    )

    def after_iteration(info: Any) -> bool:
        run.advance(info.cost_primal, info.gap_abs)
        return cancelled.is_set()

    solver.set_termination_callback(after_iteration)
    result = solver.solve()
    status = str(result.status)
    fields = {name: getattr(result, name) for name in ("obj_val", "solve_time", "iterations")}
    stalled = status in ("InsufficientProgress", "NumericalError")
    return SimpleNamespace(
        status="MaxIterations" if stalled else status,
        x=np.array(result.x),
        z=np.array(result.z),
        **fields,
    )


def _in_background(call: Callable[[], Any], cancelled: threading.Event) -> Any:
    """Return `call()`. Python handles Ctrl-C only while its main thread is not in native code."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    try:
        worker.start()
        while not future.done():
            with contextlib.suppress(TimeoutError):
                future.exception(timeout=0.1)
    finally:
        cancelled.set()
    if (error := future.exception()) is not None and not isinstance(error, Exception):
        raise RuntimeError(str(error)) from error  # a panic in Rust is no Exception
    return future.result()


def _raise_if_interrupted(solver: str, raw: Any) -> None:
    """OSQP and SCS catch Ctrl-C themselves, and report it as a status."""
    if (solver == "OSQP" and raw.info.status_val == _OSQP_INTERRUPTED) or (
        solver == "SCS" and raw["info"]["status_val"] == _SCS_INTERRUPTED
    ):
        raise KeyboardInterrupt


def _is_finite(conic: Any) -> bool:
    values = np.asarray(next(iter(conic.primal_vars.values())), dtype=np.float64)
    return bool(values.size and np.isfinite(values).all())


def _failure(solver: str, status: str) -> Exception:
    if status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
        return NoFeasiblePointError(
            f"{solver} found no feasible point. If a custom term has a domain, such as that of "
            "log or sqrt, check that a measure can meet it; otherwise try another solver."
        )
    if status in settings.INF_OR_UNB:
        return UnboundedError(
            "The objective can fall without end. Add a constraint that limits it: a Margin() "
            "must stand on the weaker side of at least one statement."
        )
    return SolverError(f"{solver} ended with the status {status!r}. Try another solver.")


def _verified_floor(stuffed: Any, conic: Any, tolerance: float) -> float:
    """Return the dual objective, less what its residuals may hide, or NaN if those are large.

    `stuffed` is min ½·xPx + qx + d subject to Ax + b in a cone, as the solver was given it.
    """
    duals = conic.dual_vars or {}
    if any(duals.get(constraint.id) is None for constraint in stuffed.constraints):
        return math.nan
    x = np.ravel(next(iter(conic.primal_vars.values())))
    y = np.concatenate([np.zeros(0), *(np.ravel(duals[c.id]) for c in stuffed.constraints)])
    *quadratic, q, d, A, b = stuffed.apply_parameters(quad_obj=stuffed.P is not None)
    if y.size != b.size:
        return math.nan
    equalities, inequalities = stuffed.cone_dims.zero, stuffed.cone_dims.nonneg
    if not stuffed.formatted:  # a QP solver gets the equalities with the other sign
        y[:equalities] *= -1
    y[equalities : equalities + inequalities].clip(0.0, out=y[equalities:][:inequalities])
    pull = quadratic[0] @ x if quadratic else np.zeros_like(x)
    residual = pull + q - A.T @ y
    if np.abs(residual).max() > tolerance * (1 + max(np.abs(pull).max(), np.abs(q).max())):
        return math.nan
    return float(d - b @ y - x @ pull / 2 + residual @ x - np.abs(residual) @ np.abs(x))
