"""`project`: the nearest monotone set function."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.arguments import whole_number
from fuzzymeasure._inputs.criteria import list_names, show_subset
from fuzzymeasure._lattice.closures import unpinned
from fuzzymeasure._lattice.isotonic import isotonic_median, isotonic_minimax, isotonic_regression
from fuzzymeasure._lattice.subsets import members_of
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._problem.arguments import Constraints, read_constraints
from fuzzymeasure._projection.program import by_program
from fuzzymeasure._projection.target import MAX_MAGNITUDE, Projection, Target, read_set_function
from fuzzymeasure._solvers.choice import is_automatic
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import FloatArray, Name

_REGRESSIONS = {1: isotonic_median, 2: isotonic_regression, "inf": isotonic_minimax}

_RESOLVED_WEIGHT = 1e-12
"""Below this share of the heaviest weight, a subset's term is near the rounding of the others."""


def project(
    set_function: SetFunction,
    *,
    norm: int | float | str = 2,
    onto: str = "normalized",
    weights: SetFunction | None = None,
    k_additive: int | None = None,
    interactions: Iterable[Iterable[Name]] | None = None,
    constraints: Constraints = (),
    solver: str | Solver = "auto",
) -> Projection:
    """Return the monotone set function nearest to `set_function`, and the distance to it.

    With d the difference on each subset and w its weight, the distance is Σ w|d|, √(Σ w d²) or
    max w|d|. Only norm 2 has a unique optimum. By default, norm 1 returns the least optimum, which
    is made of values of the input, and norm "inf" a central one.

    Args:
        set_function: Any `SetFunction`. One that is monotone already comes back unchanged.
        norm: 1, 2 or "inf".
        onto: "normalized" for the fuzzy measures, or "cone" for all monotone functions that are
            0 on the empty set.
        weights: A `SetFunction` on the same criteria, in any order, that is positive on every
            non-empty subset. By default all weights are 1.
        k_additive: The most criteria that may interact at once in the result.
        interactions: In place of `k_additive`, the sets that may interact, as for `Problem`.
        constraints: What the result must meet, as for `Problem`: bounds on `Value`s, on their
            differences, `MarginalGains`, and so on. On the cone they are in the function's own
            unit.
        solver: "auto" uses minimum cuts and closures, or a convex program where the last three
            arguments need one. Any solver that `Problem.solve` knows solves that program. It is
            solved to a tolerance of 1e-7, and under norms 1 and "inf" any optimum may come back.

    Raises:
        InfeasibleError: The constraints contradict each other.
    """
    target = Target.read(set_function, norm, onto)
    table = _read_weights(weights, target)
    count, labelled = len(target.function.criteria), read_constraints(constraints)
    order = None if k_additive is None else whole_number("k_additive", k_additive)
    if (order or count) >= count and interactions is None and not labelled and is_automatic(solver):
        return target.result(_by_lattice(target, table), table)
    return target.result(by_program(target, table, order, interactions, labelled, solver), table)


def _by_lattice(target: Target, weights: FloatArray) -> SetFunction:
    free = unpinned(pin_full=target.normalized)
    shares = np.ones(weights.size)
    shares[free] = weights[free] / weights[free].max(initial=0.0)
    if target.norm != "inf" and shares.min() < _RESOLVED_WEIGHT:
        warn(
            f"The weights span more than {1 / _RESOLVED_WEIGHT:g} to 1. The distance is right, but "
            "rounding may misplace the lightest subsets; narrow the span to avoid that."
        )
    shares = np.maximum(shares, 1 / MAX_MAGNITUDE)
    regression = _REGRESSIONS[target.norm]
    return target.corrected(regression(target.values, shares, pin_full=target.normalized))


def _read_weights(weights: Any, target: Target) -> FloatArray:
    if weights is None:
        return np.ones(target.values.size)
    criteria = target.function.criteria
    given = read_set_function(weights, "weights")
    if set(given.criteria) != set(criteria):
        raise InputError(
            f"weights has the criteria {list_names(given.criteria)}, but set_function has "
            f"{list_names(criteria)}; give both the same names."
        )
    table = given._reordered(criteria).to_values(order="binary")
    refused = table <= 0
    refused[0] = table[0] < 0  # A mapping may leave out the empty set, which is then 0.
    if refused.any():
        mask = int(np.argmax(refused))
        raise InputError(
            f"weights must be positive, but the weight of {show_subset(members_of(mask), criteria)}"
            f" is {table[mask]:g}. Use a small positive weight for a subset that matters little."
        )
    return table
