"""The utilities of offers under each scaling, where all that is learned comes from the choices."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._learning.choices.additive import SoftmaxFit
from fuzzymeasure._learning.choices.fit import Form, logit_slopes, solve_for_population
from fuzzymeasure._learning.choices.model import utilities_of
from fuzzymeasure._learning.choices.offers import Offers, holders
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.scaling.curves import ROUNDING, SIGNS, Curve, FittedScaler
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._learning.scaling.effects import bases_of
from fuzzymeasure._learning.scaling.knots import with_knots
from fuzzymeasure._learning.scaling.learned import SHAPE_PENALTY
from fuzzymeasure._learning.scaling.scalings import Scalings
from fuzzymeasure._types import BoolArray, FloatArray

_WORDS = {sign: word for word, sign in SIGNS.items()}


class ChoiceScalings(Scalings):
    """The scalings of offers that all carry weight."""

    def __init__(self, offers: Offers, settings: Settings) -> None:
        super().__init__(offers.sample, settings.directions, settings.bounds)
        self.offers = offers

    def scaled(self, settings: Settings) -> tuple[list[FittedScaler], FloatArray]:
        """Return the `scalers` of a model, and the utilities to which its measure is fitted."""
        offers, columns, fit = self.offers, self.sample.columns, None
        if settings.per_alternative and settings.scaling == "smooth":
            fit = self._additive(len(offers.alternatives))
            each = [self._on_one_scale(fit, place) for place in range(len(columns.names))]
            scalers = [FittedScaler(columns, list(own)) for own in zip(*each, strict=True)]
            utilities = utilities_of(scalers, self.sample.values, offers.alternative)
        else:
            scaler, utilities = self.fit(settings.scaling)
            scalers = [scaler]
            for place in np.flatnonzero(~offers.varying & (not settings.per_alternative)).tolist():
                curve, utilities[:, place] = scaler.functions[place], 0.0
                gap = None if curve.missing is None else 0.0
                scaler.functions[place] = replace(
                    curve, utilities=0 * curve.utilities, missing=gap, neutral=0.0
                )
        # Stretching undoes the shrinkage of an effect. So a measure that was fitted to the plain
        # utilities would value a free column for having memorised the choices.
        for place, direction in enumerate(scalers[0].directions):
            if direction == "free" and utilities[:, place].any():
                fit = fit or self._common
                change = fit.left_out(place) / np.ptp(fit.heights(place), axis=1).max()
                utilities[:, place] = np.clip(utilities[:, place] + change, 0, 1)
        return scalers, utilities

    def _falling(self, shares: Mapping[str | None, float]) -> BoolArray:
        """The signs are those of a logit."""
        lines = [
            c.at_rows(c.min_max()(c.values)) if "minmax" in shares else c.row_ranks()
            for c in self._columns
        ]
        return logit_slopes(self.offers, np.column_stack(lines)) < -ROUNDING

    @cached_property
    def _ordered(self) -> dict[int, Distribution]:
        """A value is no less one chooser's own for being in many of their rows."""
        offers, sample, found = self.offers, self.sample, {}
        owners = offers.situation, offers.person, len(offers.people)
        for place, name in enumerate(sample.columns.names):
            if name not in sample.columns.unordered:
                counts = holders(*owners, sample.individuals, sample.values[:, place])
                found[place] = with_knots(replace(sample, individuals=counts), place)
        return found

    @cached_property
    def _effects(self) -> list[Curve]:
        fit = self._common
        return [_curve(fit, place, fit.heights(place)[0]) for place in range(len(self.stated))]

    @cached_property
    def _common(self) -> SoftmaxFit:
        return self._additive(1)

    def _additive(self, copies: int) -> SoftmaxFit:
        bases = bases_of(self.sample, self._ordered, copies)
        return SoftmaxFit(self.offers, bases, self.stated, copies)

    def _shape_coefficients(self, features: FloatArray) -> FloatArray:
        solved = solve_for_population(
            self.offers, features, Form(1, SHAPE_PENALTY / self.offers.total)
        )
        return solved.solution.evaluate(solved.tastes.scores(np.eye(features.shape[1]))).clip(0)

    def _on_one_scale(self, fit: SoftmaxFit, place: int) -> list[Curve]:
        """Return a column's curve for each alternative, and then their mean.

        All are stretched by one factor, so that one measure can serve them all.
        """
        heights = fit.heights(place) - fit.heights(place).min(axis=1, keepdims=True)
        heights /= heights.max() if heights.max() > ROUNDING else np.inf
        masses = (fit.weights @ fit.bases[place].rows).reshape(heights.shape)
        masses = np.vstack([masses, masses.sum(axis=0)])
        lines = zip([*heights, heights.mean(axis=0)], masses, strict=True)
        return [
            replace(_curve(fit, place, line), neutral=min(line @ mass / (mass.sum() or 1), 1.0))
            for line, mass in lines
        ]


def _curve(fit: SoftmaxFit, place: int, heights: Any) -> Curve:
    knots = fit.bases[place].knots
    missing = float(heights[-1]) if len(heights) > len(knots) else None
    return Curve(knots, heights[: len(knots)], _WORDS[fit.signs[place]], missing=missing)
