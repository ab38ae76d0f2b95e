"""Whether a problem's terms and constraints fit its variables, and are convex in the γ·μ."""

from fuzzymeasure._errors import InputError
from fuzzymeasure._problem.binding import blaming
from fuzzymeasure._problem.declaration import Declaration
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._terms.quantities import Scalar
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import Atom, Constraint, One, require_same_members, show_reference


def require_known_variables(problem: Declaration) -> None:
    """Refuse a term or constraint that leaves open which variable or member it speaks of."""
    if not problem.variables:
        return
    for _, atom in problem._atoms:
        with blaming(f"In {atom!r}"):
            _require_references(problem, atom)
    for label, constraint in problem.constraints.items():
        with blaming(f"In the constraint {label!r}, {constraint!r}"):
            _require_references(problem, *constraint._atoms() or [constraint])


def require_convex(problem: Declaration) -> None:
    for weight, atom in problem._atoms:
        _require_fixed_scale(problem, atom, repr(atom))
        if weight * atom._curvature < 0:
            way_out = f"minimise -{atom!r}" if weight > 0 else "give it a positive weight"
            raise InputError(
                f"The objective is minimised, and is not convex with {atom!r} at the weight "
                f"{weight:g}; {way_out}."
            )
    for label, constraint in problem.constraints.items():
        if label in problem._bounds and not problem.normalized:
            raise InputError(
                f"The constraint {problem.show(label)} bounds a term, which takes a normalised "
                'measure. Use onto="normalized", or a CustomConstraint.'
            )
        if problem.scale is None:
            _require_one_scale(problem, constraint, problem.show(label))


def _require_references(problem: Declaration, *stated: Atom | Constraint) -> None:
    by_member = []
    for each in stated:
        references = [problem._resolved(reference) for reference in each._references()]
        by_member += [] if isinstance(each, Risk) else references
    require_same_members(by_member)


def _require_one_scale(problem: Declaration, constraint: Constraint, shown: str) -> None:
    """A constraint on a normalised measure can be multiplied by its scale, but by no other's."""
    if isinstance(constraint, CustomConstraint):
        _require_fixed_scale(problem, constraint, f"The constraint {shown}")
        return
    free = problem.free_measures
    atoms = [atom for atom in constraint._atoms() if not isinstance(atom, One)]
    if not constraint._is_homogeneous:
        for atom in sorted(atoms, key=lambda atom: not isinstance(atom, Scalar)):
            _require_fixed_scale(problem, atom, f"{atom!r} in the constraint {shown}")
    elif len(own := set(free(constraint))) > 1 or (own and not all(map(free, atoms))):
        names = sorted({show_reference(reference) for reference in constraint._references()})
        raise InputError(
            f"The constraint {shown} compares the normalised measures of {' and '.join(names)}. "
            "Each is γ·μ divided by its own γ, so that is not convex while a scale is free. Fix "
            "the scales, or bound a penalty on the difference of the variables."
        )


def _require_fixed_scale(problem: Declaration, term: Atom | CustomConstraint, subject: str) -> None:
    if term._needs_fixed_scale and (own := problem.free_measures(term)):
        callback = ", or write it for γ·μ and say scaled=True" if term._calls_back else ""
        call = "Problem(" if own[0].variable is None else "MeasureVariable(..., "
        raise InputError(
            f"{subject} speaks of the normalised measure, which is not convex while the scale "
            f"γ is free. Fix the scale, as in {call}scale=10.0){callback}."
        )
