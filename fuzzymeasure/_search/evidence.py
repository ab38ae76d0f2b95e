"""The rows that a search looks at: the scores of patterns on them, and what a pattern costs."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzymeasure._inputs.equal_rows import effective_count, row_kinds
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._problem.description import Description
from fuzzymeasure._search.patterns import Pattern, Ramp, patterns_on
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import Sum
from fuzzymeasure._types import FloatArray, Name

_RAMPS = 4
"""The linear parts of a utility curve."""
_REPLICATED = 1.5
"""With so many targets for each distinct row, their scatter shows the noise."""
_FEW_LEVELS = 5
"""Targets of so few levels are labels or counts, however short the table."""
_FEW_OBSERVATIONS = 200
"""Fewer rows would make a pattern so cheap that noise could often pay for one."""


class _RiskOnScores(Risk):
    """A risk whose criteria are replaced by other columns."""

    _own: RiskData

    def __init__(self, risk: Risk, data: RiskData) -> None:
        vars(self).update(vars(risk), _own=data)

    def _data(self, criteria: tuple[Name, ...]) -> RiskData:
        return self._own


class Evidence:
    """The rows of a risk, as criteria × rows in [0, 1]. A free scale makes up for that stretch."""

    def __init__(self, risk: Risk, criteria: tuple[Name, ...]) -> None:
        self.risk, self.data, self.count = risk, risk._data(criteria), len(criteria)
        self.singles = [Pattern((i,), False) for i in range(self.count)]
        sides = [term.values for term in self.data.scores.terms]
        low, high = min(side.min() for side in sides), max(side.max() for side in sides)
        self.sides = [np.ascontiguousarray((side.T - low) / (high - low or 1.0)) for side in sides]
        self.row_ids = row_kinds([column for side in sides for column in side.T])
        """Rows that agree in every criterion are one observation, however often they are given."""
        shares: Any = np.bincount(self.row_ids, self.data.weights)
        self._observations = max(effective_count(shares), _FEW_OBSERVATIONS)
        self.is_replicated = risk._weights.size >= _REPLICATED * shares.size
        """Whether equal rows come with different targets, whose scatter shows the noise."""

    @cached_property
    def most_observations(self) -> float:
        """How many independent targets there may be. Copies of a row are none.

        Only targets of few levels are equal by chance. If they come without any such repeats but
        with whole weights, that is a table of counts.
        """
        risk, own = self.risk, effective_count(self.risk._weights)
        if 2 * len(np.unique(risk._targets, axis=0)) > max(risk._weights.size, _FEW_LEVELS * 2):
            return own
        return max(own, risk._unmerged_count or risk._whole_total * self.is_replicated)

    def penalty(self, pattern: Pattern) -> float:
        """Return the deviance that a pattern must save: Chen and Chen's extended BIC (2008)."""
        rivals = math.comb(self.count, len(pattern.members)) * len(patterns_on(pattern.members))
        return math.log(self._observations) + 2 * math.log(rivals)

    def ramps(self, criteria: Iterable[int]) -> list[Ramp]:
        """Return the ramps between the quantiles of each criterion of three levels or more."""
        ramps, shares = [], np.linspace(0, 1, _RAMPS + 1)
        for criterion in criteria:
            column = np.concatenate([side[criterion] for side in self.sides])
            levels = np.unique(column)
            if levels.size > _RAMPS + 1:
                levels = np.unique(np.quantile(levels, shares, method="nearest"))
            if levels.size > 2:
                ramps += [Ramp(criterion, *ends) for ends in pairwise(levels.tolist())]
        return ramps

    def scores(self, patterns: Sequence[Pattern | Ramp]) -> FloatArray:
        """Return patterns × rows. For comparisons, that is the better side less the worse."""
        first, *others = (np.array([p.scores(side) for p in patterns]) for side in self.sides)
        return (first - others[0] if others else first).reshape(len(patterns), self.row_ids.size)

    def model(self, parts: Sequence[Pattern | Ramp]) -> Model:
        """Return the risk of an additive measure on the criteria and these, at a free scale."""
        sides = [np.vstack([side, *(p.scores(side) for p in parts)]).T for side in self.sides]
        scores = self.data.scores
        terms = [t._replace(values=side) for t, side in zip(scores.terms, sides, strict=True)]
        risk = _RiskOnScores(self.risk, self.data._replace(scores=scores._replace(terms=terms)))
        objective = Sum(((1.0, risk), *self.risk._summands()[1:]))
        names = tuple(range(self.count + len(parts)))
        return Description(names, 1, objective, {}, None, None, True).model()
