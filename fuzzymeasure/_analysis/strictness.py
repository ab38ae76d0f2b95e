"""The measures that meet the constraints with `Margin()` above 0."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzymeasure._analysis.alternatives import Alternatives
from fuzzymeasure._errors import InfeasibleError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._model.blocks import MARGIN
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.quantities import Choquet, Margin
from fuzzymeasure._terms.term import Constraint
from fuzzymeasure._types import FloatArray

_LEAST_MARGIN = 1e-6
"""As a share of the range of the scores in a statement. Rounding can leave a smaller margin."""
_ROUNDINGS = 5
"""A margin must also be so many times the tolerance of the statements."""
_CONFLICT_MARGIN = 100
"""Times the least margin: one that no allowance for rounding makes up for."""
_ADDED = "Margin() above 0, as strict=True asks"
_TIED = "the tie in question"


@dataclass(frozen=True, eq=False)
class Strictness:
    """A margin counts as above 0 if it is above `least`."""

    description: Description
    least: float

    @classmethod
    def of(cls, problem: Problem) -> "Strictness | None":
        """Return None if the margin limits no measure. Raise if it cannot be above 0."""
        extremes = Extremes(problem._description, _with_even_margin)
        blocks, system = extremes.blocks, extremes.model.linear
        units = blocks.unknown_slopes(MARGIN.name)[blocks.unknowns]
        factor = np.abs(system.unknowns[:, units != 0]).max(initial=0.0)
        if not factor and problem._description.is_linear:
            return None
        least = max(_LEAST_MARGIN, _ROUNDINGS * system.tolerances.max(initial=0.0))
        strictness = cls(problem._description, least * units.max() / (factor or 1.0))
        if _largest_margin(extremes)[0] <= strictness.least:
            raise strictness._conflict()
        return strictness

    def scores_with_tie(self, compared: Alternatives, a: int, b: int) -> FloatArray | None:
        """Return all scores under a strict measure with C(b) ≥ C(a), or None if there is none."""
        tie = {_TIED: Choquet(compared.rows[b]) >= Choquet(compared.rows[a])}
        try:
            margin, point = _largest_margin(extremes := self._under(tie))
        except InfeasibleError:  # the two come within rounding of a tie, and no closer
            return None
        if margin <= self.least:
            return None
        point = point or self._under(tie | {_ADDED: Margin() >= 2 * self.least}).feasible
        return compared.integrals(extremes) @ point.normalized

    def _under(self, more: dict[str, Constraint]) -> Extremes:
        constraints: dict[Any, Constraint] = dict(self.description.constraints)
        constraints.update(more)
        return Extremes(replace(self.description, constraints=constraints), _with_even_margin)

    def _conflict(self) -> InfeasibleError:
        conflict = list(self.description.constraints)
        try:
            self._under({_ADDED: Margin() >= _CONFLICT_MARGIN * self.least})
        except InfeasibleError as error:
            conflict = [label for label in error.conflict if label != _ADDED]
        return InfeasibleError(
            f"No measure meets {list_names(conflict)} with Margin() above 0: they hold only as "
            "ties. Drop one of them, or pass strict=False.",
            conflict,
        )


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
