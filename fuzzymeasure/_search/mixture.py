"""The best non-negative mix of the single criteria and some patterns, and what its errors say."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzymeasure._model.blocks import Point
from fuzzymeasure._model.fit import Fit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._problem.description import Description
from fuzzymeasure._search.patterns import Pattern, Ramp
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.driver import drive
from fuzzymeasure._solvers.newton.rays import RaySolver
from fuzzymeasure._terms.risks import Risk, row_kinds
from fuzzymeasure._terms.term import Sum
from fuzzymeasure._types import FloatArray, Name

_MOST_STEPS = 30
"""Labels that can be separated have no optimum, but after so many steps next to no loss."""
_EXACT = 1e-10
"""Errors with a smaller share of the targets' variance are rounding, and no evidence."""
_LEAST_CURVATURE = 1e-6
_IN_USE = 1e-10
_LEAST_FREE, _LEAST_FREEDOM = 0.05, 3.0
"""A row that the mix fits by itself, or a handful of rows, can say no more than at these."""
_RAMPS, _RAMP_PRICE = 4, 4.0
"""So many ramps make a curve, and each must save this deviance."""
_FEW_OBSERVATIONS = 200
"""Fewer rows would make a pattern so cheap that noise could often pay for one."""


class _RiskOnScores(Risk):
    """A risk whose criteria are replaced by other columns."""

    _own: RiskData

    def __init__(self, risk: Risk, data: RiskData) -> None:
        self._set(**vars(risk) | {"_threshold_count": risk._threshold_count, "_own": data})

    def _data(self, criteria: tuple[Name, ...]) -> RiskData:
        return self._own


class Evidence:
    """The rows of a risk, as criteria × rows in [0, 1]. A free scale makes up for that stretch."""

    def __init__(self, risk: Risk, criteria: tuple[Name, ...]) -> None:
        self.risk, self.data, self.count = risk, risk._data(criteria), len(criteria)
        low, high = self.data.extent().rows
        self.sides = [
            np.ascontiguousarray((side.T - low) / (high - low or 1.0)) for side in self.data.sides
        ]
        self.kinds = row_kinds([column for side in self.data.sides for column in side.T])
        """Rows that agree in every criterion are one observation, however often they are given."""
        shares = np.bincount(self.kinds, self.data.weights)
        self._observations = max(shares.sum() ** 2 / (shares @ shares), _FEW_OBSERVATIONS)

    def price(self, pattern: Pattern) -> float:
        """Return the deviance that a pattern must save: Chen and Chen's extended BIC (2008)."""
        rivals = math.comb(self.count, len(pattern.members)) * (
            4 if len(pattern.members) > 2 else 2
        )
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
        return (first - others[0] if others else first).reshape(len(patterns), self.kinds.size)

    def mixture(
        self, patterns: list[Pattern], ramps: list[Ramp], near: "Mixture | None" = None
    ) -> "Mixture":
        """Return the best mix, starting from another. Patterns without weight are left out."""
        parts: list[Pattern | Ramp] = [*ramps, *patterns]
        sides = [np.vstack([side, *(p.scores(side) for p in parts)]).T for side in self.sides]
        risk = _RiskOnScores(self.risk, self.data._replace(sides=sides))
        objective = Sum(((1.0, risk), *self.risk._summands()[1:]))
        names = tuple(range(self.count + len(parts)))
        model = Description(names, 1, objective, {}, None, None, True).model()
        anchor, start = model.point_at(model.coordinates.uniform(), 1.0), None
        if near is not None:
            known = dict(
                zip([*near.ramps, *near.patterns], near.weights[self.count :], strict=True)
            )
            guess = [*near.weights[: self.count], *(known.get(p, 0.0) for p in parts)]
            start = model.point(model.blocks.join(guess, near.point.offsets))
        run = Run(anchor, options={"max_iter": _MOST_STEPS}, warm_start=start)
        point = drive(RaySolver(), model, run).point
        assert point is not None
        first = self.count + len(ramps)
        used = point.measure[first:] > _IN_USE * point.measure.max()
        kept = [pattern for pattern, is_used in zip(patterns, used, strict=True) if is_used]
        weights = point.measure[np.append(np.ones(first, np.bool_), used)]
        return Mixture(self, kept, ramps, weights, model, point)


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` are those of the single criteria, the ramps and the patterns, in that order."""

    evidence: Evidence
    patterns: list[Pattern]
    ramps: list[Ramp]
    weights: FloatArray
    model: Model
    point: Point

    @cached_property
    def loss(self) -> float:
        return self.model.objective(self.point) / self.model.summands[0].weight

    def cost(self, chance: float) -> float:
        """Return the deviance, and the price of the patterns and ramps."""
        prices = sum(map(self.evidence.price, self.patterns)) + _RAMP_PRICE * len(self.ramps)
        return self.loss / chance + prices

    @cached_property
    def slopes(self) -> FloatArray:
        """The slope of the loss in each row's score."""
        return self._fit.weights * self._fit.losses.slopes(self._scores)

    @cached_property
    def roots(self) -> FloatArray:
        """The root of its curvature, by which a column is weighed."""
        curvatures = self._fit.losses.curvatures(self._scores)
        return np.sqrt(self._fit.weights * np.maximum(curvatures, self._least_curvature))

    @cached_property
    def chance(self) -> float:
        """The loss that a column of noise takes away on average: half a unit of deviance.

        It is the variance of the slopes over their curvature, which holds for any loss and weights.
        Each row as given counts as one observation at most, which sets two floors.
        """
        constant = self.model.point_at(self.model.coordinates.uniform(), 0.0)
        at_first = self._dispersion(self._fit.scores(constant.vector))
        # A fit that separates the labels has no slopes left, but they were no less of a gamble.
        at_first *= 1.0 if self._fit.losses.loss.labels else _EXACT
        least = max(at_first, self._dispersion(self._scores)) / self.evidence.risk._row_total
        return max(self._between_kinds(), least, sys.float_info.min) / 2

    def _dispersion(self, scores: FloatArray) -> float:
        weights, losses = self._fit.weights, self._fit.losses
        curvature = max(float(weights @ losses.curvatures(scores)), self._least_curvature)
        return float(weights @ losses.slopes(scores) ** 2) / curvature

    def _between_kinds(self) -> float:
        """Return the dispersion of the distinct rows, raised for what fitting has taken from it."""
        kinds = self.evidence.kinds
        slopes, curvatures = np.bincount(kinds, self.slopes), np.bincount(kinds, self.roots**2)
        free = np.maximum(1 - np.bincount(kinds, np.square(self.basis).sum(axis=1)), _LEAST_FREE)
        dispersion = float((slopes**2 / free).sum() / curvatures.sum())
        if self._fit.losses.loss.labels:
            return dispersion
        # An estimate from few rows may be low by chance. This turns a test by χ² into one by F.
        freedom = float((curvatures @ free) ** 2 / (curvatures**2 @ free))
        exponent = self.evidence.price(Pattern((0, 1), False)) / max(freedom, _LEAST_FREEDOM)
        return dispersion * math.expm1(exponent) / exponent

    @property
    def _least_curvature(self) -> float:
        return _LEAST_CURVATURE * self._fit.losses.size / self._fit.losses.unit**2

    @cached_property
    def basis(self) -> FloatArray:
        """Orthonormal columns that span what the mix can do without a further pattern."""
        return self._factors[0]

    def losses_without(self) -> FloatArray:
        """Return by about how much the loss would rise without each pattern."""
        triangle, weights = self._factors[1], self.weights[self.evidence.count + len(self.ramps) :]
        first = triangle.shape[1] - weights.size
        variances = np.square(np.linalg.pinv(triangle[first:, first:])).sum(axis=1)
        return (self.model.blocks.units.scale * weights) ** 2 / (2 * variances + (variances == 0))

    @cached_property
    def _factors(self) -> Any:
        evidence = self.evidence
        singles = (Pattern((i,), False) for i in range(evidence.count))
        parts: list[Pattern | Ramp] = [*singles, *self.ramps, *self.patterns]
        patterns = [part for part, weight in zip(parts, self.weights, strict=True) if weight > 0]
        constant = np.ones((int(self.model.blocks.offset_count > 0), self.roots.size))
        columns = np.vstack([constant, evidence.scores(patterns)]) * self.roots
        return np.linalg.qr(columns.T)

    @property
    def _fit(self) -> Fit:
        piece: Any = self.model.pieces[0]
        return piece

    @cached_property
    def _scores(self) -> FloatArray:
        return self._fit.scores(self.point.vector)
