"""The measures that meet the constraints with `Margin()` above 0."""

from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from fuzzymeasure._analysis.alternatives import Alternatives, leads
from fuzzymeasure._errors import InfeasibleError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._model.blocks import MARGIN
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.quantities import Choquet, Margin
from fuzzymeasure._terms.term import Constraint
from fuzzymeasure._types import BoolArray, FloatArray

_LEAST_MARGIN = 1e-6
"""As a share of the range of the scores in a statement. Rounding can leave a smaller margin."""
_ROUNDINGS = 5
"""A margin must also be so many times the tolerance of the statements."""
_CONFLICT_MARGIN = 100
"""Times the least margin: one that no allowance for rounding makes up for."""
_EXACT_TIE = 1e-10
"""A measure shows that a pair can tie only if it is far closer than any margin that counts."""
_ADDED = "Margin() above 0, as strict=True asks"
_TIED = "the tie in question"


def least_margin(problem: Problem) -> float | None:
    """Return the margin that counts as above 0, or None if the margin limits no measure."""
    extremes = _under(problem, {})
    blocks, system = extremes.blocks, extremes.model.linear
    units = blocks.unknown_slopes(MARGIN.name)[blocks.unknowns]
    factor = np.abs(system.unknowns[:, units != 0]).max(initial=0.0)
    if not factor and problem._description.is_linear:
        return None
    share = max(_LEAST_MARGIN, _ROUNDINGS * system.tolerances.max(initial=0.0))
    least = share * units.max() / (factor or 1.0)
    if _largest_margin(extremes)[0] > least:
        return least
    conflict = list(problem._description.constraints)
    try:
        _under(problem, {_ADDED: Margin() >= _CONFLICT_MARGIN * least})
    except InfeasibleError as error:
        conflict = [label for label in error.conflict if label != _ADDED]
    raise InfeasibleError(
        f"No measure meets {list_names(conflict)} with Margin() above 0: they hold only as "
        "ties. Drop one of them, or pass strict=False.",
        conflict,
    )


def strictly_ahead(
    problem: Problem, least: float, compared: Alternatives, regrets: FloatArray, hidden: bool
) -> BoolArray:
    """Tell where the column can at best tie with the row, and only at a margin up to `least`."""
    never_below = regrets <= compared.tie
    open_pairs = (np.abs(regrets) <= compared.tie) & ~never_below.T
    ahead = np.zeros_like(never_below)
    # Neighbours come first, as what is proven of them holds for the pairs around them too.
    between = never_below.astype(np.float64) @ never_below
    pairs = np.argwhere(open_pairs)
    for a, b in tqdm(pairs[np.argsort(between[open_pairs], kind="stable")], "Ties", disable=hidden):
        if not open_pairs[a, b] or ahead[a, b]:
            continue
        tie = {_TIED: Choquet(compared.rows[b]) >= Choquet(compared.rows[a])}
        try:
            margin, point = _largest_margin(extremes := _under(problem, tie))
        except InfeasibleError:  # the two come within rounding of a tie, and no closer
            margin = 0.0
        if margin <= least:
            ahead |= np.outer(never_below[:, a], never_below[b])
        else:
            point = point or _under(problem, tie | {_ADDED: Margin() >= 2 * least}).feasible
            open_pairs &= leads(compared.integrals(extremes) @ point.normalized) > _EXACT_TIE
    return ahead


def _under(problem: Problem, more: dict[Any, Constraint]) -> Extremes:
    constraints = {**problem._description.constraints, **more}
    return Extremes(replace(problem._description, constraints=constraints), _with_even_margin)


def _with_even_margin(model: Model) -> Model:
    """Let the margin weigh the same in every statement, in that statement's own unit.

    Else a margin that is large beside an importance would be rounding beside scores in euros. If
    it only ever tightens statements, this does not change which measures let it be above 0.
    """
    blocks = model.blocks
    is_margin = blocks.unknown_slopes(MARGIN.name)[blocks.unknowns] != 0
    system = model.linear
    factors = np.where(system.belongs_to([_ADDED]), 0.0, system.unknowns[:, is_margin].sum(axis=1))
    if (factors > 0).any() or factors[system.equal].any():
        return model
    evened = np.where(np.outer(factors, is_margin), -1.0, system.unknowns)
    return replace(model, linear=replace(system, unknowns=evened))


def _largest_margin(extremes: Extremes) -> tuple[float, Point | None]:
    negated, point = extremes.least((-Margin())._bind(extremes.blocks))
    return -negated, point
