"""Losses with kinks, each replaced by its Moreau envelope around the slopes found so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Part, Summand
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.row_losses import Envelope, Lines, RowLosses
from fuzzymeasure._types import EPSILON, FloatArray

_NARROWING = 0.2
"""The factor on the parabolas' width in each outer iteration."""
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


class Smoothing:
    """The smoothed losses of some fits, which narrow from one outer iteration to the next."""

    def __init__(self, fits: Sequence[LocalFit], start: Point) -> None:
        widths = {fit: _first_width(fit, fit.scores(start.vector)) for fit in fits}
        self._narrowest = {fit: _NARROWEST * min(widths[fit], _unit_width(fit)) for fit in fits}
        self._losses = {
            f: _SmoothedLosses(f.losses, np.zeros(f.row_count), widths[f]) for f in fits
        }
        self._subgradients: dict[object, Subgradient] = {}
        self._errors: dict[Part, FloatArray] = {}

    def smoothed(self, summands: Sequence[Summand[Any]]) -> tuple[Summand[Any], ...]:
        fits = {fit: replace(fit, losses=own) for fit, own in self._losses.items()}
        return tuple(each._replace(part=fits.get(each.part, each.part)) for each in summands)

    def subgradients(self, point: Point) -> dict[object, Subgradient]:
        """Return the smoothed losses' slopes at a point, which `errors` and `advance` then use."""
        for fit, loss in self._losses.items():
            scores = fit.scores(point.vector)
            values, slopes, _, touching = loss.at(scores)
            self._subgradients[fit] = Subgradient(slopes, touching)
            of_tangent = loss.width / 2 * float(fit.weights @ (slopes - loss.centre) ** 2)
            self._errors[fit] = np.array([fit.total(scores) - fit.weights @ values, of_tangent])
        return dict(self._subgradients)

    def errors(self, summands: Sequence[Summand[Any]]) -> FloatArray:
        """Return by how much the true sum, and its tangent, exceed the smoothed sum."""
        each = (weight * self._errors[part] for weight, part, _ in summands if part in self._errors)
        return sum(each, np.zeros(2))

    def advance(self) -> None:
        for fit, loss in self._losses.items():
            width = max(_NARROWING * loss.width, self._narrowest[fit])
            self._losses[fit] = _SmoothedLosses(fit.losses, self._subgradients[fit].slopes, width)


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
