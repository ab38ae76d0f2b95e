"""Reading the arguments of a `Problem`."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, flag
from fuzzymeasure._inputs.criteria import is_numbered, list_names, read_criteria
from fuzzymeasure._terms.functions import require_distinct_functions
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import Atom, Constraint, Term
from fuzzymeasure._terms.variables import Declared, read_order, read_scale
from fuzzymeasure._types import Name

Constraints = Mapping[Any, Constraint] | Iterable[Constraint] | Constraint


def read_constraints(given: Any) -> dict[Hashable, Constraint]:
    """Return the constraints by label; those of a sequence are labelled by position."""
    if given is None or isinstance(given, Constraint):
        given = [] if given is None else [given]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"constraints must be a mapping with labels, or a list; got {given!r}.")
    labelled = dict(given) if isinstance(given, Mapping) else dict(enumerate(given))
    if isinstance(given, Iterator) and not labelled:
        raise InputError("constraints is an iterator that is empty or used up; make it a list.")
    for label, constraint in labelled.items():
        if isinstance(constraint, Mapping | list | tuple):
            raise InputError(
                f"constraints[{label!r}] is a {type(constraint).__name__}, and no single "
                "constraint. Join mappings of constraints with |, and lists with +."
            )
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"constraints[{label!r}] is {constraint!r}, which is no constraint. Compare a "
                'quantity, as in Shapley("a") >= 0.2, or use CustomConstraint.'
            )
    require_distinct_functions(labelled.values())
    return labelled


def atoms_of(objective: Any, constraints: Mapping[Any, Constraint] | None = None) -> list[Atom]:
    """Return the atoms of an objective, and then those of the constraints."""
    if objective is not None and not isinstance(objective, Term):
        raise InputError(
            f"objective must be a term, such as EmpiricalRisk(...) or -Margin(); got {objective!r}."
        )
    atoms = [] if objective is None else [atom for _, atom in objective._summands()]
    require_distinct_functions(atoms)
    return atoms + [atom for each in (constraints or {}).values() for atom in each._atoms()]


def shown_criteria(atoms: list[Atom]) -> list[tuple[Name, ...]]:
    """Return the criteria of every table in these atoms."""
    return [names for atom in atoms if (names := atom._criteria())]


def choose_criteria(given: Any, shown: list[tuple[Name, ...]]) -> tuple[Name, ...]:
    named = [names for names in shown if not is_numbered(names)]
    if given is not None:
        criteria = read_criteria(given)
        by_position = [names for names in named if not set(criteria) <= set(names)]
        if is_numbered(criteria) and len(set(by_position)) > 1:
            raise InputError(
                "criteria is a count, so columns are taken by position, but the data name them in "
                "different ways or orders. Give the names as criteria, or leave it out."
            )
        return criteria
    if not shown:
        raise InputError("No data shows the criteria; give criteria, as names or as a count.")
    for names in named[1:]:
        if set(names) != set(named[0]):
            raise InputError(
                f"The data disagree on the criteria: {list_names(named[0])} against "
                f"{list_names(names)}. Correct the names, or choose with criteria=."
            )
    return (named or shown)[0]


def variables_of(criteria: Any, stated: list[Any]) -> tuple[Any, tuple[Any, ...]]:
    """Return the criteria unless variables stand in their place, and each variable once."""
    given = criteria if isinstance(criteria, list | tuple) else [criteria]
    declared = [each for each in given if isinstance(each, Declared)]
    named = (reference.variable for each in stated for reference in each._references())
    variables = tuple(dict.fromkeys([*declared, *(each for each in named if each is not None)]))
    return None if declared and len(declared) == len(given) else criteria, variables


def read_measure_arguments(
    given: dict[str, Any], variables: tuple[Any, ...], atoms: list[Atom]
) -> dict[str, Any]:
    """Return the arguments that describe a problem's measure, which its variables may settle."""
    read: dict[str, Any] = {"monotone": flag("monotone", given["monotone"])}
    read["k_additive"], read["interactions"] = read_order(
        given["k_additive"], given["interactions"]
    )
    frees = any(isinstance(atom, Risk) and atom._frees_scale for atom in atoms)
    read["scale"] = read_scale(
        given["scale"] if given["scale"] is not None else "free" if frees else 1
    )
    if not (measures := [variable for variable in variables if variable._is_measure]):
        shown = shown_criteria(atoms)
        is_linear = variables and given["criteria"] is None and not shown
        return read | {"criteria": () if is_linear else choose_criteria(given["criteria"], shown)}
    read["criteria"] = None if given["criteria"] is None else read_criteria(given["criteria"])
    each = [{name: getattr(own, f"_{name}") for name in read} for own in measures]
    for variable, own in zip(measures, each, strict=True):
        own["scale"] = read_scale(own["scale"])
        for name, value in given.items():
            if value is not None and value is not True and read[name] != own[name]:
                raise InputError(
                    f"{name} is given to the problem, but its measure {variable!r} has another. "
                    "Give it to the MeasureVariable alone."
                )
    if len(each) == 1:
        return each[0]
    scale = None if any(own["scale"] is None for own in each) else 1.0
    return dict.fromkeys(read) | {"criteria": (), "scale": scale, "monotone": True}


def read_bounds(bounds: Any) -> tuple[float, float] | None:
    if bounds is None:
        return None
    ends = list(bounds) if isinstance(bounds, Iterable) else []
    if len(ends) != 2:
        raise InputError(f"threshold_bounds must be a pair (low, high) or None; got {bounds!r}.")
    low = finite_number("The low end of threshold_bounds", ends[0])
    return low, finite_number("The high end of threshold_bounds", ends[1], at_least=low)
