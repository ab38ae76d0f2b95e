"""A problem as the user states it: its variables, and what speaks of which."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._model.blocks import Extra, Reference, one_measure
from fuzzymeasure._problem.arguments import (
    atoms_of,
    read_bounds,
    read_constraints,
    read_measure_arguments,
    variables_of,
)
from fuzzymeasure._problem.built_in import Narrowed, narrowed
from fuzzymeasure._problem.unknowns import extras_of
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._terms.quantities import Margin
from fuzzymeasure._terms.term import (
    Atom,
    Constraint,
    ConvexBound,
    LinearConstraint,
    StandardForm,
    Term,
    Weighted,
    net_atoms,
)
from fuzzymeasure._terms.variables import family_of, read_scale
from fuzzymeasure._types import Name

_OF_THE_MEASURE = ("criteria", "k_additive", "interactions", "scale", "monotone")
_ARGUMENTS = (
    *("criteria", "k_additive", "interactions", "objective", "constraints"),
    *("scale", "threshold_bounds", "monotone"),
)


class Measure(NamedTuple):
    """A measure variable as this problem takes it. A `scale` of None is free."""

    family: Family
    scale: float | None
    monotone: bool


@dataclass(frozen=True, eq=False)
class Declaration:
    """The arguments of a problem, in normal form.

    The criteria, their order, the scale and monotonicity are those of its one measure variable,
    which the short form leaves undeclared. With several, there are no criteria, and `scale` is
    that of the variables that are declared free. A `scale` of None is free.
    """

    criteria: tuple[Name, ...]
    k_additive: int | None
    objective: Term | None
    constraints: dict[Hashable, Constraint]
    scale: float | None
    threshold_bounds: tuple[float, float] | None
    monotone: bool
    normalized: bool = True
    dropped_atoms: tuple[Atom, ...] = ()
    """Those of an objective that was left out. The model keeps their unknowns and thresholds."""
    interactions: tuple[tuple[Name, ...], ...] | None = None
    variables: tuple[Any, ...] = ()
    """Those that the user has declared."""

    @classmethod
    def read(
        cls,
        criteria: Any,
        k_additive: Any,
        objective: Any,
        constraints: Any,
        scale: Any = None,
        threshold_bounds: Any = None,
        monotone: Any = True,
        interactions: Any = None,
    ) -> Self:
        labelled = read_constraints(constraints)
        atoms = atoms_of(objective, labelled)
        criteria, variables = variables_of(criteria, [*atoms, *labelled.values()])
        given = criteria, k_additive, interactions, scale, monotone
        of_measure = dict(zip(_OF_THE_MEASURE, given, strict=True))
        return cls(
            objective=objective,
            constraints=labelled,
            threshold_bounds=read_bounds(threshold_bounds),
            variables=variables,
            **read_measure_arguments(of_measure, variables, atoms),
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """Those from which `read` gives it again."""
        measure = {name: getattr(self, name) for name in _OF_THE_MEASURE}
        measure["scale"] = self.scale or "free"
        if self.declared_measures or not self.criteria:
            measure = dict.fromkeys(measure) | {"criteria": self.variables, "monotone": True}
        return {name: measure.get(name, getattr(self, name)) for name in _ARGUMENTS}

    def without_objective(self, *more: Atom, **changes: Any) -> Self:
        """Return it with the constraints alone, on the same variables and those of `more`."""
        dropped = (*self.dropped_atoms, *atoms_of(self.objective), *more)
        return replace(self, objective=None, dropped_atoms=dropped, **changes)

    def pinned(self, *more: Atom) -> Self:
        """Return the constraints alone with each free scale at 1, but for those on such scales."""
        kept = {k: c for k, c in self.constraints.items() if k not in self.on_free_scales}
        dropped = [atom for k in self.on_free_scales for atom in self.constraints[k]._atoms()]
        return self.without_objective(*more, *dropped, scale=self.scale or 1.0, constraints=kept)

    def show(self, label: Hashable) -> str:
        """Return how messages call a constraint."""
        return f'"{label}"' if isinstance(label, str) else f"{label} ({self.constraints[label]!r})"

    def require_one_measure(self, purpose: str, reason: str) -> None:
        """Refuse a problem that has several measures, or none."""
        if not self.has_one_measure:
            raise InputError(
                f"{purpose} takes a problem with one measure, since {reason}; this one has the "
                f"variables {list_names(self.variables)}. State a problem for each measure."
            )

    @cached_property
    def declared_measures(self) -> list[Any]:
        return [variable for variable in self.variables if variable._is_measure]

    @property
    def has_one_measure(self) -> bool:
        return bool(self.criteria) and not any(each.members for each in self.declared_measures)

    @cached_property
    def nonlinear(self) -> list[Hashable]:
        """The labels of the constraints that are not known to be linear."""
        stated = self.constraints.items()
        return [label for label, c in stated if isinstance(c, ConvexBound | CustomConstraint)]

    @property
    def is_linear(self) -> bool:
        return not self.nonlinear

    @cached_property
    def limits_scale(self) -> bool:
        """Whether a constraint that is not linear may speak of a free γ·μ, and not of μ alone."""
        of_scale = [a for _, a in self._bounded_atoms if not a._needs_fixed_scale]
        return bool(self.free_measures(*self._custom_constraints.values(), *of_scale))

    def at_equal_scales(self) -> Self | None:
        """Return the constraints that must hold at scales of 1, if convex bounds are among them.

        A bound on a normalised measure holds at γ = 0, even if no measure meets it.
        """
        kept = {
            label: each
            for label, each in self.constraints.items()
            if label not in self.on_free_scales or (each._is_homogeneous and not self.names_members)
        }
        if not any(self.free_measures(kept[label]) for label in self._bounds if label in kept):
            return None
        return replace(self.pinned(), constraints=kept)

    @property
    def names_members(self) -> bool:
        """Whether a constraint speaks of one member with a free scale, so that members differ."""
        free = self.free_measures(*self.constraints.values())
        return any(isinstance(reference.member, int) for reference in free)

    @cached_property
    def on_free_scales(self) -> list[Hashable]:
        """The labels of the constraints that depend on the free scales of declared variables."""
        stated = self.constraints.items() if self.declared_measures else ()
        return [
            label for label, each in stated if any(map(self._needs_scales, each._atoms() or [each]))
        ]

    def _needs_scales(self, stated: Atom | Constraint) -> bool:
        """Tell whether it speaks of a free γ·μ, or of a mean in which those weigh the members."""
        is_scaled = not getattr(stated, "_needs_fixed_scale", True)
        return any(is_scaled or at.member == "mean" for at in self.free_measures(stated))

    def free_measures(self, *stated: Atom | Constraint) -> list[Reference]:
        """Return the measures with a free scale that some terms or constraints speak of."""
        if self.scale is not None:
            return []
        references = [at for each in stated for at in each._references()]
        # In a problem of one measure, the margin is in the unit of its statements.
        if self.has_one_measure and any(isinstance(each, Margin) for each in stated):
            references.append(Reference())
        each = map(self._resolved, references)
        return [at for at in each if (own := self._measures.get(at.variable)) and not own.scale]

    @cached_property
    def built_in(self) -> list[Hashable]:
        """The labels of the constraints that are part of the coordinates, and not linear ones."""
        return [label for each in self._narrowed.values() for label in each.labels]

    @property
    def coordinates(self) -> Coordinates:
        """Those of a problem that has one measure variable."""
        (only,) = self._narrowed.values()
        return only.coordinates

    @cached_property
    def extras(self) -> tuple[Extra, ...]:
        """The unknowns, and the margin."""
        atoms = [*atoms_of(self.objective, self.constraints), *self.dropped_atoms]
        return extras_of(each for atom in atoms for each in (atom, *atom._inner_atoms()))

    @cached_property
    def _measures(self) -> dict[Any, Measure]:
        if len(declared := self.declared_measures) > 1:
            return {
                each: Measure(
                    family_of(each.criteria, each.k_additive, each.interactions),
                    read_scale(each._scale) or self.scale,
                    each._monotone,
                )
                for each in declared
            }
        # Linear variables alone get a measure on one criterion beside them, which is constant.
        family = family_of(self.criteria or (0,), self.k_additive, self.interactions)
        return {one_measure(declared): Measure(family, self.scale, self.monotone)}

    @cached_property
    def _narrowed(self) -> dict[Any, Narrowed]:
        structural = {k: c for k, c in self.constraints.items() if isinstance(c, LinearConstraint)}
        found = {}
        for variable, (family, _, monotone) in self._measures.items():
            own = [Reference(variable)]
            each = {
                k: c for k, c in structural.items() if [self._resolved(*c._references())] == own
            }
            found[variable] = narrowed(family, each, self.show, monotone=monotone)
        return found

    def _resolved(self, reference: Reference) -> Reference:
        if reference.variable is not None:
            return reference
        if self.variables and not (self.criteria or self.declared_measures):
            raise InputError(
                "The problem has no measure. Say with of= which LinearVariable is meant, or give "
                "criteria."
            )
        return Reference(one_measure(self.declared_measures))

    @cached_property
    def _atoms(self) -> Weighted:
        return net_atoms(self.objective)

    @cached_property
    def _custom_constraints(self) -> dict[Hashable, CustomConstraint]:
        return {k: c for k, c in self.constraints.items() if isinstance(c, CustomConstraint)}

    @cached_property
    def _bounds(self) -> dict[Hashable, StandardForm]:
        """The convex constraints."""
        stated = self.constraints.items()
        return {label: c._standard_form for label, c in stated if isinstance(c, ConvexBound)}

    @cached_property
    def _bounded_atoms(self) -> Weighted:
        return [each for form in self._bounds.values() for each in form.atoms]
