"""The projection as a convex program."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._lattice.closures import pinned, unpinned, upper_closure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.model import Model
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import with_warnings
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._projection.target import Target
from fuzzymeasure._solvers.choice import is_automatic
from fuzzymeasure._terms.nearness import Nearness
from fuzzymeasure._terms.term import Constraint
from fuzzymeasure._types import FloatArray

_TOLERANCE = 1e-7
"""Tighter than the default of a solve, as users compare the result with the exact cuts."""
_MET_ALREADY = 1e-9
"""An input that misses the constraints by less, in their units, is its own projection."""
_LAST_BITS = 1e-13
"""The rounding of a transform there and back, as a share of the largest value."""
_MOST_CRITERIA_FOR_DENSE_SIMPLEX = 9
"""With more, an interior-point method is faster on dense constraints."""


def by_program(
    target: Target,
    weights: FloatArray,
    order: int | None,
    interactions: Any,
    constraints: dict[Hashable, Constraint],
    solver: Any,
) -> SetFunction:
    """Return the nearest function of this order, or these interactions, under the constraints.

    On the cone, the constraints speak of that function itself.
    """
    criteria = target.function.criteria
    bounded = pinned(target.values, pin_full=target.normalized)
    # No optimum is lost by pinning the input or, under norm 1, by clipping it.
    values = bounded.copy()
    if target.norm != 1:
        free = unpinned(pin_full=target.normalized)
        values[free] = target.values[free]
    objective = Nearness(values, weights / weights[1:].max(), target.norm, target.normalized)
    description = Description.read(
        criteria, order, objective, constraints, interactions=interactions
    )
    if description.variables:
        raise InputError("The constraints of a projection speak of its result; leave of= out.")
    description = replace(description, normalized=target.normalized)
    if is_automatic(solver) and target.norm != 2:
        # The simplex method solves a linear program to rounding, but is slow on dense constraints.
        dense = (
            2 < (order or 0) < len(criteria) and len(criteria) > _MOST_CRITERIA_FOR_DENSE_SIMPLEX
        )
        solver = "highs" if description.is_linear and not dense else "clarabel"
    nearest = with_warnings(solve(description, solver, _TOLERANCE)).measure
    # A solver only comes near an input that is its own projection.
    if np.array_equal(upper_closure(bounded), target.values) and _meets(
        description.model(), target
    ):
        return target.corrected(target.values)
    return nearest


def _meets(model: Model, target: Target) -> bool:
    measure = model.coordinates.from_function(target.function)
    if measure is None:
        return False
    # Small coefficients of a higher order have been dropped.
    values = model.coordinates.to_function(measure, SetFunction).to_values(order="binary")
    if np.abs(values - target.values).max() > _LAST_BITS * target.values.max():
        return False
    if not model.coordinates.only_monotone and measure.min() < -_MET_ALREADY:
        return False  # NonnegativeMobius() is built into these coordinates
    point = model.point(model.blocks.join(measure / model.blocks.units.scale))
    return model.violation(point) <= _MET_ALREADY
