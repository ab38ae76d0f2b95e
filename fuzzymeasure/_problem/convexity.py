"""Which terms and constraints are convex in the γ·μ, given the scales that are free."""

from collections.abc import Callable

from fuzzymeasure._errors import InputError
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._terms.quantities import Scalar
from fuzzymeasure._terms.term import Atom, Constraint, One, show_reference

FreeMeasures = Callable[[Atom | Constraint], list[Reference]]
"""Gives those of the measures that something speaks of whose scales are free."""


def require_convex_term(weight: float, atom: Atom, free: FreeMeasures) -> None:
    _require_fixed_scale(atom, repr(atom), free)
    if weight * atom._curvature < 0:
        way_out = f"minimise -{atom!r}" if weight > 0 else "give it a positive weight"
        raise InputError(
            f"The objective is minimised, and is not convex with {atom!r} at the weight "
            f"{weight:g}; {way_out}."
        )


def require_convex_constraint(constraint: Constraint, shown: str, free: FreeMeasures) -> None:
    """A constraint on a normalised measure can be multiplied by its scale, but by no other's."""
    if isinstance(constraint, CustomConstraint):
        _require_fixed_scale(constraint, f"The constraint {shown}", free)
        return
    atoms = [atom for atom in constraint._atoms() if not isinstance(atom, One)]
    if not constraint._is_homogeneous:
        for atom in sorted(atoms, key=lambda atom: not isinstance(atom, Scalar)):
            _require_fixed_scale(atom, f"{atom!r} in the constraint {shown}", free)
    elif len(own := set(free(constraint))) > 1 or (own and not all(map(free, atoms))):
        names = sorted({show_reference(reference) for reference in constraint._references()})
        raise InputError(
            f"The constraint {shown} compares the normalised measures of {' and '.join(names)}. "
            "Each is γ·μ divided by its own γ, so that is not convex while a scale is free. Fix "
            "the scales, or bound a penalty on the difference of the variables."
        )


def _require_fixed_scale(term: Atom | CustomConstraint, subject: str, free: FreeMeasures) -> None:
    if term._needs_fixed_scale and (own := free(term)):
        callback = ", or write it for γ·μ and say scaled=True" if term._calls_back else ""
        call = "Problem(" if own[0].variable is None else "MeasureVariable(..., "
        raise InputError(
            f"{subject} speaks of the normalised measure, which is not convex while the scale "
            f"γ is free. Fix the scale, as in {call}scale=10.0){callback}."
        )
