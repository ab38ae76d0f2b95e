"""Solvers by name, and the choice that solver="auto" makes."""

from typing import Any

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names, suggestion
from fuzzymeasure._programs.model import Model
from fuzzymeasure._solvers.base import NotInstalledError, Solver, UnsupportedError
from fuzzymeasure._solvers.general import GeneralSolver, installed_solvers
from fuzzymeasure._solvers.rays import RaySolver
from fuzzymeasure._solvers.working_set import WorkingSetSolver

SPECIALISED: tuple[Solver, ...] = (RaySolver(), WorkingSetSolver())


def solvers_for(model: Model, name: Any) -> list[Solver]:
    """Return the solvers to try in turn: exactly one, unless the name is "auto"."""
    if not isinstance(name, str):
        raise InputError(f'solver must be a name, such as "auto" or "clarabel"; got {name!r}.')
    name = name.lower()
    if name == "auto":
        suited = [solver for solver in SPECIALISED if solver.declines(model) is None]
        return [*suited[:1], GeneralSolver()]
    known = {s.name: s for s in (*SPECIALISED, *map(GeneralSolver, installed_solvers()))}
    if name not in known:
        raise NotInstalledError(
            f"The solver {name!r} is not installed.{suggestion(name, known)} "
            f"Install it, or use one of {list_names(['auto', *known])}."
        )
    if (reason := known[name].declines(model)) is not None:
        raise UnsupportedError(
            f'The solver {name!r} cannot take this problem: {reason}. Use solver="auto".'
        )
    return [known[name]]
