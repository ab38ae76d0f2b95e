"""Many solvers on many problems, each timed from the same start."""

import os
import sys
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._clock import wait_for_abandoned_work
from fuzzymeasure._conic import cp
from fuzzymeasure._errors import (
    DegenerateScaleError,
    FuzzyMeasureError,
    InfeasibleError,
    InputError,
    NotInstalledError,
    SizeLimitError,
    SolverError,
    UnboundedError,
    UnsupportedError,
)
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._lattice.isotonic import isotonic_regression
from fuzzymeasure._parallel import run_all
from fuzzymeasure._problem.diagnostics import identified
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE, read_limits
from fuzzymeasure._solvers.choice import is_automatic, read_solver, solver_names
from fuzzymeasure._solvers.cvxpy.method import installed_solvers

_PATIENCE_SECONDS = 60.0
"""A time limit can leave CVXPY compiling in the background, which would slow the next solve."""
_FAULTS_OF_A_PROBLEM = (InfeasibleError, UnboundedError, DegenerateScaleError)
_FIGURES = {
    "objective": "float64",
    "gap": "float64",
    "violation": "float64",
    "seconds": "float64",
    "iterations": "Int64",
    "cpu_seconds": "float64",
}


class _Entry(NamedTuple):
    """A solver with its options, and what the table calls it."""

    label: Hashable
    solver: Any
    options: Mapping[str, Any] | None


def compare_solvers(
    problem: Problem | Mapping[Any, Problem],
    solvers: Iterable[Any] | Mapping[Any, Any] | None = None,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> pd.DataFrame:
    """Solve each problem on each solver, and return one row for each solve, in the order asked.

    The columns are solver, status, objective, gap, violation, seconds, iterations and cpu_seconds.
    The status, objective and gap are those of our check, from the repaired answer. Beside the
    statuses of a report there are "not_installed", "unsupported" and "failed", with missing
    figures; `frame.attrs["reasons"]` says why, by solver. A fault of the problem itself, such as
    contradictory constraints, is raised for a single problem, and is "failed" in a mapping.

    Args:
        problem: a problem, or a mapping from names to problems, such as `benchmark_problems()`.
            With a mapping, the first column is `problem`, and the reasons are listed by problem
            and then by solver.
        solvers: names or objects, as for `Problem.solve`, or pairs of a solver and its options,
            such as `("scs", {"eps_abs": 1e-3})`. A mapping gives each a label. By default, all
            solvers that have a name.
        tolerance: as for `Problem.solve`.
        time_limit: seconds for each solve.
        n_jobs: the number of joblib workers. Solves that run side by side slow each other down.
            With threads, `cpu_seconds` also counts the other solves.
        verbose: whether to show a progress bar. By default a mapping of problems gets one in a
            terminal.
    """
    problems, entries = _read_problems(problem), _read_entries(solvers)
    named = not isinstance(problem, Problem)
    read_limits(tolerance, time_limit)
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    shown = named and in_terminal if verbose is None else flag("verbose", verbose)
    calls = [
        (name, each, entry, tolerance, time_limit)
        for name, each in problems.items()
        for entry in entries
    ]
    rows = run_all(_timed_solve, calls, n_jobs, "Solves" if shown else None)

    frame = pd.DataFrame(rows, columns=["status", *_FIGURES]).astype(_FIGURES)
    for column in ("solver", "problem") if named else ("solver",):
        labels = pd.Series([row[column] for row in rows], dtype=object)
        inferred = labels.infer_objects()  # which would turn a label 1 beside 0.1 into 1.0
        frame.insert(0, column, labels if inferred.dtype.kind == "f" else inferred)
    reasons: dict[Hashable, dict[Hashable, str]] = {}
    for row in (row for row in rows if "reason" in row):
        reasons.setdefault(row["problem"], {})[row["solver"]] = row["reason"]
    frame.attrs["reasons"] = reasons if named else reasons.get(None, {})
    return frame


def _read_problems(given: Any) -> dict[Hashable, Problem]:
    """Return the problems by name; a single one has the name None."""
    if isinstance(given, Problem):
        return {None: given}
    if not isinstance(given, Mapping):
        raise InputError(
            "problem must be a Problem, or a mapping from names to problems such as "
            f"benchmark_problems(); got {type(given).__name__}."
        )
    for name, problem in given.items():
        if not isinstance(problem, Problem):
            raise InputError(f"problem[{name!r}] must be a Problem; got {type(problem).__name__}.")
    return dict(given)


def _read_entries(given: Any) -> list[_Entry]:
    """Return the solvers, of which each may be a name, an object, or either with its options."""
    if given is None:
        given = solver_names()
    if isinstance(given, Mapping):
        return [_entry(each, f"solvers[{k!r}]")._replace(label=k) for k, each in given.items()]
    if isinstance(given, str) or _has_options(given) or not isinstance(given, Iterable):
        given = [given]
    entries, times = [], Counter[Hashable]()
    for each in given:
        entry = _entry(each, "solvers")
        times[entry.label] += 1
        # A name that is given twice is the same solver again; objects and options may differ.
        if times[entry.label] > 1 and not isinstance(each, str):
            entry = entry._replace(label=f"{entry.label} ({times[entry.label]})")
        entries.append(entry)
    return entries


def _has_options(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping)


def _entry(given: Any, argument: str) -> _Entry:
    solver, options = given if _has_options(given) else (given, None)
    if isinstance(solver, tuple | list | Mapping):
        raise InputError(
            f"{argument} holds {given!r}. Give a solver, or a pair of a solver and its options, "
            'such as ("scs", {"eps_abs": 1e-3}).'
        )
    if options and is_automatic(solver):
        raise InputError(f'{argument} gives options to "auto". Name the solver that takes them.')
    if isinstance(solver, str):
        return _Entry(solver, solver, options)
    try:
        return _Entry(read_solver(solver).name, solver, options)
    except NotInstalledError:  # one of CVXPY's objects, whose rows will say so
        return _Entry(solver.name().lower(), solver, options)


def _timed_solve(
    name: Hashable, problem: Problem, entry: _Entry, tolerance: float, time_limit: float | None
) -> dict[str, Any]:
    _load_everything()
    wait_for_abandoned_work(_PATIENCE_SECONDS)
    labels = {"problem": name, "solver": entry.label}
    # A problem keeps the matrices that a solve has built, and the next solver would get them free.
    description, started = problem.replace()._description, _cpu_seconds()
    try:
        solution = identified(
            solve(description, entry.solver, tolerance, time_limit, solver_options=entry.options)
        )
    except (SolverError, SizeLimitError, *_FAULTS_OF_A_PROBLEM) as error:
        if name is None and isinstance(error, _FAULTS_OF_A_PROBLEM):
            # This raises again if the fault is the problem's, and not this solver's.
            with suppress(SolverError, SizeLimitError):
                identified(solve(description, time_limit=time_limit))
        return labels | {"status": _status_of(error), "reason": str(error)}
    except FuzzyMeasureError as error:
        if name is not None:
            error.add_note(f"It was raised for the problem {name!r}, on {entry.label!r}.")
        raise
    figures = {"objective": solution.objective, "cpu_seconds": _cpu_seconds() - started}
    return asdict(solution.report) | figures | labels


def _status_of(error: Exception) -> str:
    if isinstance(error, NotInstalledError):
        return "not_installed"
    return "unsupported" if isinstance(error, UnsupportedError | SizeLimitError) else "failed"


@cache
def _load_everything() -> None:
    """Import and compile what loads on first use, so that no solver's time includes that."""
    import_module("highspy")
    import_module("scipy.optimize")
    installed_solvers()
    isotonic_regression(np.array([0.0, 2.0, 0.0, 1.0]), np.ones(4), pin_full=False)
    cp.Problem(cp.Minimize(cp.square(cp.Variable()))).get_problem_data(cp.CLARABEL)


def _cpu_seconds() -> float:
    """A large CVXPY program is solved by a child process, whose time counts too."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
