"""Weighted atoms as the parts of a model: in its objective, or in a constraint."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError, UnsupportedError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Call, Callbacks
from fuzzymeasure._model.convex_constraint import ConvexConstraint
from fuzzymeasure._model.fit import without_expression
from fuzzymeasure._model.parts import Part, Smooth, Summand, of_kind, size_of, times
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import View
from fuzzymeasure._terms.callbacks import CustomTerm
from fuzzymeasure._terms.quantities import LinearSum, Quantity
from fuzzymeasure._terms.term import MeasureTerm, One, StandardForm, Weighted
from fuzzymeasure._types import Expression

_SMALL_BOUND = 1e-2
"""A bound below this share of its terms' size is held to a tolerance in that share instead."""


def objective_parts(
    atoms: Weighted,
    blocks: Blocks,
    constraints: dict[Hashable, Call],
    *,
    free_scale: bool,
    fixed: dict[int, Any] | None = None,
) -> tuple[list[Summand[Part]], Callbacks | None]:
    """Return the atoms as summands: all linear ones as one, and so all callbacks.

    `fixed` has values for some of the callbacks' own variables, by their `id`.
    """
    summands, terms = parts_of(atoms, blocks)
    if not terms and not constraints:
        return summands, None
    callbacks = Callbacks(blocks, terms, constraints, free_scale=free_scale, fixed=fixed)
    name = " and ".join(call.name for call in (*terms, *constraints.values()))
    return [*summands, Summand(1.0, callbacks, name)], callbacks


def parts_of(atoms: Weighted, blocks: Blocks) -> tuple[list[Summand[Part]], list[Call]]:
    """Return the summands that are known by their values, and those that only CVXPY knows."""
    summands, terms, linear = [], [], []
    for weight, atom in atoms:
        with blaming(f"In {atom!r}"):
            part = atom._bind(blocks)
        if isinstance(atom, Quantity | One):
            linear.append((weight, atom))
        elif isinstance(part, Call):
            terms.append(part._replace(weight=weight))
        else:
            summands.append(Summand(weight * (atom._curvature or 1), part, repr(atom)))
    if linear:
        total = LinearSum(linear)
        summands.append(Summand(1.0, total._bind(blocks), repr(total)))
    return summands, terms


def convex_constraint(
    form: StandardForm, blocks: Blocks, name: str, *, per_scale: bool
) -> ConvexConstraint | Call:
    """Return a bound on a sum of atoms: for any solver, or else for CVXPY, and for each member.

    With `per_scale`, the atoms speak of the measure divided by its free total.
    """
    alone = [
        (w, atom, atom._view(blocks)) for w, atom in form.atoms if isinstance(atom, MeasureTerm)
    ]
    called = [(w, atom) for w, atom in form.atoms if isinstance(atom, CustomTerm)]
    views = [view for *_, view in alone] + [v for _, atom in called for v in atom._views(blocks)]
    number = max((view.number for view in views), default=1)
    if number == 1 and not per_scale:
        summands, terms = parts_of(form.atoms, blocks)
        smooth = of_kind(summands, Smooth)
        if len(smooth) == len(summands) and form.low == -math.inf and not terms:
            unit = max(abs(form.high), _SMALL_BOUND * size_of(smooth)) or 1.0
            return ConvexConstraint(times(1 / unit, smooth), form.high / unit, unit)
    # The terms of one measure are stated on each member alone, and the others on the whole.
    others = [(w, atom) for w, atom in form.atoms if not isinstance(atom, MeasureTerm | CustomTerm)]
    summands, terms = parts_of(others, blocks)
    if lacking := without_expression(summands):
        raise UnsupportedError(
            f"Only CVXPY can take {name}, but {lacking[0]}. {lacking[1]} Or bound that risk alone."
        )
    own: list[tuple[float, Part, View]] = []
    for weight, atom, view in alone:
        with blaming(f"In {atom!r}"):
            own.append((weight * (atom._curvature or 1), atom._bind_alone(view.own), view))

    def in_cvxpy(variables: Variables) -> list[Expression]:
        shared = sum((w * part.expression(variables) for w, part, _ in summands), cp.Constant(0.0))
        shared += sum(term.weight * term.function(variables) for term in terms)
        each = [(weight, atom._expressions(variables)) for weight, atom in called]
        constraints, members = [], [view.variables(variables, number) for *_, view in own]
        for member in range(number):
            total, scale = (
                shared + sum(w * given[member % len(given)] for w, given in each),
                cp.Constant(1.0),
            )
            for (weight, part, _), one in zip(own, (m[member] for m in members), strict=True):
                total += weight * (part.perspective if per_scale else part.expression)(one)
                scale = one.scale if per_scale else scale
            constraints.append(total <= form.high * scale)
            variables.divisors[id(constraints[-1])] = scale
            if form.low > -math.inf:
                constraints.append(total >= form.low * scale)
        if not all(constraint.is_dcp() for constraint in constraints):
            raise InputError(
                f"The term in {name} is not convex by CVXPY's rules (DCP). Write it as "
                "convex <= number, or concave >= number."
            )
        return constraints

    return Call(name, in_cvxpy)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Say where an input is at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__
