"""Losses and group norms with kinks, as Moreau envelopes around the slopes found so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Part, Summand
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import GroupLasso
from fuzzymeasure._model.row_losses import Envelope, Lines, RowLosses
from fuzzymeasure._solvers.lagrangian.groups import SmoothedGroups
from fuzzymeasure._types import EPSILON, FloatArray

_NARROWING = 0.2
"""The factor on the parabolas' width in each outer iteration."""
_GROUP_WIDTH = 0.01
"""The first width for a norm of coefficients, which are of the order of 1."""
_NARROWEST = 1e-5
"""As a share of the first width. Narrower parabolas only make the subproblems harder."""


class _SmoothedLosses(RowLosses):
    is_kinked = may_be_kinked = False

    def __init__(self, kinked: RowLosses, centre: FloatArray, width: float) -> None:
        super().__init__(kinked.loss, kinked.targets, kinked.unit, kinked.origins)
        self.kinked, self.centre, self.width, self.size = kinked, centre, width, kinked.size
        self._last: tuple[FloatArray, Envelope] | None = None

    @cached_property
    def lower_bounds(self) -> FloatArray:
        """Those of the true loss, for whose optimum a subproblem's gap is meant."""
        return self.kinked.lower_bounds

    def at(self, scores: FloatArray) -> Envelope:
        # Scores that were interpolated differ in their last bits from those computed anew.
        if self._last is None or not (
            self._last[0] is scores
            or np.abs(self._last[0] - scores).max() <= 16 * EPSILON * np.abs(scores).max()
        ):
            self._last = scores, self.kinked.envelope(scores, self.centre, self.width)
        return self._last[1]

    def values(self, scores: FloatArray) -> FloatArray:
        return self.at(scores).values

    def slopes(self, scores: FloatArray) -> FloatArray:
        return self.at(scores).slopes

    def curvatures(self, scores: FloatArray) -> FloatArray:
        return self.at(scores).curvatures

    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        return Lines(self.values(scores), self.slopes(scores), 0.0, 0.0)


Kinked = LocalFit | GroupLasso


class Smoothing:
    """The envelopes of some parts, which narrow from one outer iteration to the next."""

    def __init__(self, parts: Sequence[Kinked], start: Point) -> None:
        self._envelopes: dict[Kinked, Any] = {}
        self._narrowest: dict[Kinked, float] = {}
        for part in parts:
            scores, first, usual = part.scores(start.vector), _GROUP_WIDTH, _GROUP_WIDTH
            if isinstance(part, LocalFit):
                first, usual = _first_width(part, scores), _unit_width(part)
            self._envelopes[part] = _envelope(part, np.zeros(scores.size), first)
            self._narrowest[part] = _NARROWEST * min(first, usual)
        self._subgradients: dict[object, Subgradient] = {}
        self._errors: dict[Part, FloatArray] = {}

    def smoothed(self, summands: Sequence[Summand[Any]]) -> tuple[Summand[Any], ...]:
        parts = {
            part: replace(part, losses=own) if isinstance(part, LocalFit) else own
            for part, own in self._envelopes.items()
        }
        return tuple(each._replace(part=parts.get(each.part, each.part)) for each in summands)

    def subgradients(self, point: Point) -> dict[object, Subgradient]:
        """Return the envelopes' slopes at a point, which `errors` and `advance` then use."""
        for part, own in self._envelopes.items():
            scores, weights = part.scores(point.vector), part.weights
            values, slopes, _, touching = own.at(scores)
            self._subgradients[part] = Subgradient(slopes, touching)
            of_tangent = own.width / 2 * float(weights @ (slopes - own.centre) ** 2)
            self._errors[part] = np.array([part.total(scores) - weights @ values, of_tangent])
        return dict(self._subgradients)

    def errors(self, summands: Sequence[Summand[Any]]) -> FloatArray:
        """Return by how much the true sum, and its tangent, exceed the smoothed sum."""
        each = (weight * self._errors[part] for weight, part, _ in summands if part in self._errors)
        return sum(each, np.zeros(2))

    def advance(self) -> None:
        for part, own in self._envelopes.items():
            width = max(_NARROWING * own.width, self._narrowest[part])
            self._envelopes[part] = _envelope(part, self._subgradients[part].slopes, width)


def _envelope(part: Kinked, centre: FloatArray, width: float) -> _SmoothedLosses | SmoothedGroups:
    if isinstance(part, LocalFit):
        return _SmoothedLosses(part.losses, centre, width)
    return SmoothedGroups(part, centre, width)


def _first_width(fit: LocalFit, scores: FloatArray) -> float:
    """Return a width at which the parabolas reach about as far as the rows are from their best."""
    losses = fit.losses
    typical = np.abs(losses.slopes(scores)).max() or losses.size / losses.unit
    distance = np.average(np.abs(scores - losses.origins), weights=fit.weights)
    # A classification loss has no best score, so being at the origin does not mean being near it.
    distance = np.clip(distance, losses.unit if losses.loss.labels else 0.0, 1e9 * losses.unit)
    return float((distance or losses.unit) / typical)


def _unit_width(fit: LocalFit) -> float:
    return fit.losses.unit**2 / (fit.losses.size or 1.0)
