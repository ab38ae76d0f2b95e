"""The translation of a problem into a model."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._coordinates.direct_sum import Copies
from fuzzymeasure._errors import InputError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.convex_constraint import ConvexConstraint
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._model.model import NEGLIGIBLE_GAP, Model
from fuzzymeasure._model.parts import size_of, times
from fuzzymeasure._model.regularisers import Regulariser
from fuzzymeasure._model.units import Extent, Units, unit_of, units_of_columns
from fuzzymeasure._problem.binding import blaming, convex_constraint, objective_parts
from fuzzymeasure._problem.declaration import Declaration
from fuzzymeasure._problem.layout import laid_out, with_units
from fuzzymeasure._problem.unknowns import in_units, sizes_beside, sizes_in_callbacks, units_of
from fuzzymeasure._problem.validation import require_convex, require_known_variables
from fuzzymeasure._terms.quantities import Comparison, Scale
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import (
    LinearConstraint,
    StandardForm,
    Weighted,
)


@dataclass(frozen=True, eq=False)
class Description(Declaration):
    """A declaration that gives its model. What needs no user's code is built once."""

    def validate(self) -> None:
        """Raise for the first term or constraint that cannot be used, running no user's code."""
        self._model_without_callbacks  # noqa: B018

    def model(self) -> Model:
        """Return the model. Users' code is run anew each time, as its parameters may change."""
        called = any(atom._calls_back for _, atom in self._atoms) or not self.is_linear
        return self._built(call=True) if called else self._model_without_callbacks

    @cached_property
    def _scales(self) -> dict[Any, float | None]:
        """A free scale is a variable only where something depends on it, and else it is 1."""
        stated: list[Any] = [a for _, a in self._bounded_atoms if not a._needs_fixed_scale]
        stated += [atom for _, atom in self._atoms]
        stated += self._custom_constraints.values() if self._atoms or self._bounds else []
        stated += [self.constraints[label] for label in self.on_free_scales]
        stated += [atom for atom in self.dropped_atoms if isinstance(atom, Scale)]
        free = {at.variable for at in self.free_measures(*stated)}
        return {v: None if v in free else own.scale or 1.0 for v, own in self._measures.items()}

    @cached_property
    def _free_scale(self) -> bool:
        return None in self._scales.values()

    @cached_property
    def _layout(self) -> Blocks:
        """The variables, with no offsets and in the user's units."""
        measures = {
            variable: Copies(
                self._narrowed[variable].coordinates,
                len(getattr(variable, "members", None) or [None]),
                self._scales[variable] is None,
                own.monotone,
            )
            for variable, own in self._measures.items()
        }
        linear = [variable for variable in self.variables if not variable._is_measure]
        return replace(laid_out(measures, linear), extras=self.extras)

    @cached_property
    def _without_scales(self) -> dict[Hashable, LinearSystem | None]:
        """The linear constraints. Those on scales depend on the units, and are left for later."""
        systems: dict[Hashable, LinearSystem | None] = {}
        for label, each in self.constraints.items():
            with blaming(f"In the constraint {self.show(label)}"):
                if isinstance(each, Comparison) and each._scale_atoms:
                    systems[label] = None
                elif isinstance(each, Comparison):
                    systems[label] = each._system(self._layout, normalized=self.normalized)
                elif isinstance(each, LinearConstraint) and label not in self.built_in:
                    own = each._system_in(self._layout)
                    systems[label] = own if self.normalized else replace(own, per=own.per - 1)
        return systems

    def _linear(self, units: Units) -> LinearSystem:
        systems: dict[Hashable, Any] = dict(self._without_scales)
        for label in [label for label, own in systems.items() if own is None]:
            stated: Any = self.constraints[label]
            blocks = replace(self._layout, units=Units(units.scale))
            systems[label] = stated._system(blocks, normalized=False)
        return LinearSystem.labelled(systems, self._layout.space.size, len(self.extras))

    @cached_property
    def _model_without_callbacks(self) -> Model:
        require_known_variables(self)
        self._layout  # noqa: B018  # a size past the limits is refused first
        require_convex(self)
        return self._built(call=False)

    def _built(self, *, call: bool, blocks: Blocks | None = None) -> Model:
        """Return the model; unless `call`, without the atoms and constraints that run users' code.

        The units of unknowns may depend on what callbacks do with them. Then those are called once
        more, on the `blocks` that suit them.
        """
        provisional, blocks = blocks is None, blocks or self._blocks({}, call=call)
        calls, convex = self._nonlinear(blocks, call=call)
        objective = _usable(self._atoms, call)
        summands, callbacks = objective_parts(objective, blocks, calls, free_scale=self._free_scale)
        units, bounds = blocks.units, self.threshold_bounds
        if provisional and callbacks and callbacks.reads_others and self.extras:
            suitable = self._blocks(sizes_in_callbacks(callbacks, summands), call=call)
            if np.any(suitable.units.unknown != units.unknown):
                return self._built(call=call, blocks=suitable)
        # Penalties that are 0 at the start may well stay small: a pull, or any at a free scale.
        lasting = [
            each
            for each in summands
            if not isinstance(part := each.part, Regulariser)
            or not (self._free_scale or len(part.map.pieces) > 1)
        ]
        unit = unit_of(size_of(lasting) or size_of(summands))
        ends = [(end - units.centre) * units.scale / units.offset for end in bounds or ()]
        return Model(
            blocks,
            times(1 / unit, summands),
            in_units(self._linear(units), units.unknown, 1.0 if self.normalized else units.scale),
            convex,
            free_scale=self._free_scale,
            threshold_bounds=(ends[0], ends[1]) if bounds and blocks.offset_count else None,
            monotone=any(own.monotone for own in self._measures.values()),
            normalized=self.normalized,
            objective_unit=unit,
            negligible_gap=NEGLIGIBLE_GAP / max(unit, 1.0),
        )

    def _nonlinear(
        self, blocks: Blocks, *, call: bool
    ) -> tuple[dict[Hashable, Call], dict[Hashable, ConvexConstraint]]:
        """Return the constraints that only CVXPY takes, if `call`, and the other convex ones."""
        calls, convex = {}, {}
        for label, form in self._usable_bounds(call).items():
            name, stated = f"the constraint {self.show(label)}", self.constraints[label]
            free = [at for at in self.free_measures(stated) if self._scales[at.variable] is None]
            with blaming(f"In {name}"):
                per_scale = bool(free) and stated._is_homogeneous
                found = convex_constraint(form, blocks, name, per_scale=per_scale)
            if isinstance(found, ConvexConstraint):
                convex[label] = found
            else:
                calls[label] = found
        for label, constraint in self._custom_constraints.items():
            calls[label] = constraint._bind(label, normalized=self.normalized)
        return calls if call else {}, convex

    def _usable_bounds(self, call: bool) -> dict[Hashable, StandardForm]:
        return {
            k: form._replace(atoms=_usable(form.atoms, call)) for k, form in self._bounds.items()
        }

    def _blocks(self, called: dict[Hashable, float], *, call: bool) -> Blocks:
        """Return the variables in their units. `called` has the sizes that callbacks suggest."""
        extents: dict[Hashable, list[Extent]] = defaultdict(list)
        for _, atom in _usable(self._atoms + self._bounded_atoms, call):
            with blaming(f"In {atom!r}"):
                for key, extent in atom._extents(self.criteria):
                    extents[self._layout.variable(None) if key is None else key].append(extent)
        count, bounded = self._offset_count(), bool(self.threshold_bounds)
        blocks = with_units(self._layout, self._scales, extents, count, bounded=bounded)
        if not self.normalized:
            linear = self._linear(Units())
            demands = np.where(linear.equal, abs(linear.bounds), linear.bounds)
            sizes = [end for extent in extents[None] for end in extent.targets or ()]
            blocks = replace(blocks, units=Units(unit_of(np.max([0.0, *sizes, *demands]))))
        if not self.extras:
            return blocks
        units, beside = blocks.units, sizes_beside(self._usable_bounds(call).values(), blocks)
        measure = 1.0 if self.normalized else units.scale
        unknown = units_of(self.extras, self._linear(units), beside, called, measure)
        for place, (name, _, _) in enumerate(self.extras):
            if name is not None and name in extents:  # it stands in scores
                unknown[place] = units_of_columns(extents[name])
        return replace(blocks, units=replace(units, unknown=unknown))

    def _offset_count(self) -> int:
        risks = [atom for _, atom in self._atoms + self._bounded_atoms if isinstance(atom, Risk)]
        if not self.is_linear:  # only a convex constraint or a callback can speak of a threshold
            risks += [atom for atom in self.dropped_atoms if isinstance(atom, Risk)]
        has_threshold = self.scale is None or any(risk._frees_scale for risk in risks)
        count = max((risk._threshold_count for risk in risks), default=0) if has_threshold else 0
        if self.threshold_bounds is not None and not count and self.objective is not None:
            raise InputError(
                "threshold_bounds is given, but the problem has no threshold. It takes an "
                'EmpiricalRisk on a table, with a classification loss or "poisson", or with '
                'scale="free".'
            )
        return count


def _usable(atoms: Weighted, call: bool) -> Weighted:
    return [(weight, atom) for weight, atom in atoms if call or not atom._calls_back]
