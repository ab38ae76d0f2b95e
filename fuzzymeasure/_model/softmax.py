"""The closed forms that spare our losses on situations the differences of values."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.row_losses import Lines
from fuzzymeasure._model.score_map import Curvature
from fuzzymeasure._model.situation_losses import SituationLosses
from fuzzymeasure._types import EPSILON, FloatArray

_SAFE_MARGIN = 30.0
"""Odds of up to exp(this) are summed as they are."""


class SoftmaxLosses(SituationLosses):
    """log Σ exp(−m) + Σ y·m for the margins m. A small loss keeps its digits, as the first is 0."""

    ignores_level, has_kinks = True, False
    _last: tuple[FloatArray, ...] = (np.empty(0),)

    @cached_property
    def size(self) -> float:
        return 1 / float(self.sizes.mean())

    @cached_property
    def lower_bounds(self) -> FloatArray:
        return (1 - 8 * EPSILON) * scipy.special.entr(self.chosen)

    @cached_property
    def open_sides(self) -> FloatArray:
        return 1.0 * (self._others == 0)

    def values(self, scores: FloatArray) -> FloatArray:
        margins, lead, rest, _ = self._odds(scores)
        values = self._others * margins
        values[self.starts] = lead + np.log1p(np.expm1(-lead) + rest if lead.any() else rest)
        return values

    def slopes(self, scores: FloatArray) -> FloatArray:
        return self.balanced(self._probabilities(scores) - self.chosen)

    def curvatures(self, scores: FloatArray) -> FloatArray:
        p = self._probabilities(scores)
        return p * np.minimum(1.0, 2 * (1 - p))

    def curvature(self, scores: FloatArray, weights: FloatArray) -> Curvature:
        mixing = copy(self._sums)
        mixing.data = p = self._probabilities(scores)
        return Curvature(weights * p, mixing, -weights[self.starts], self.starts)

    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        """Any probabilities q give a line, since the conjugate of log Σ exp is Σ q·log q."""
        if subgradient is None:
            q = self._probabilities(scores)
        else:
            q = np.clip(subgradient.slopes + self.chosen, np.finfo(float).tiny, 1.0)
            q /= np.repeat(np.add.reduceat(q, self.starts), self.sizes)
        q[self.starts] = 0.0
        rest, slopes = np.add.reduceat(q, self.starts).clip(max=1.0), self.balanced(q - self.chosen)
        entropies, rises = scipy.special.entr(q), -slopes * self.margins(scores)
        entropies[self.starts] = -scipy.special.xlog1py(1 - rest, -rest)
        errors = 4 * EPSILON * (np.abs(slopes) + self._others)
        return Lines(entropies + rises, slopes, 4 * EPSILON * (entropies + abs(rises)), errors)

    @cached_property
    def _others(self) -> FloatArray:
        """The shares of the rows that are not first."""
        return self.chosen * (1 - self.targets[:, 1])

    @cached_property
    def _sums(self) -> sparse.csr_array:
        """The pattern of a sum over each situation. Its entries are stand-ins, to save memory."""
        count = self.chosen.size
        return sparse.csr_array((self._others, np.arange(count), np.append(self.starts, count)))

    def _odds(self, scores: FloatArray) -> tuple[FloatArray, ...]:
        """Return the margins, a lead that prevents overflow, the others' odds, and the chances.

        Values, slopes and curvature are asked for at the same scores, so the last are kept.
        """
        if not np.array_equal(scores, (last := self._last)[0]):
            margins, lead = self.margins(scores), np.zeros(self.starts.size)
            if is_far := not margins.min() > -_SAFE_MARGIN:
                np.maximum.at(lead, self._owners, -margins)
            odds = np.exp(-lead[self._owners] - margins if is_far else -margins)
            odds[self.starts] = 0.0
            rest: Any = np.bincount(self._owners, odds)
            odds[self.starts] = first = np.exp(-lead) if is_far else 1.0
            odds /= (first + rest)[self._owners]
            self._last = last = scores.copy(), margins, lead, rest, odds
        return last[1:]

    def _probabilities(self, scores: FloatArray) -> FloatArray:
        return self._odds(scores)[-1].copy()


class SquaredMargins(SoftmaxLosses):
    """Σ y·m², which is 0 where the rows that `y` marks tie with the first of their situation."""

    is_quadratic = True

    @cached_property
    def lower_bounds(self) -> FloatArray:
        return 0 * self.chosen

    def values(self, scores: FloatArray) -> FloatArray:
        return self.chosen * self.margins(scores) ** 2

    def slopes(self, scores: FloatArray) -> FloatArray:
        return self.balanced(-2 * self.chosen * self.margins(scores))

    def curvatures(self, scores: FloatArray) -> FloatArray:
        return 4 * np.abs(self.balanced(self._others))

    def curvature(self, scores: FloatArray, weights: FloatArray) -> Curvature:
        lines = sparse.eye_array(scores.size, format="csr")
        mixing = lines[np.repeat(self.starts, self.sizes)] - lines
        rows = np.flatnonzero(self._others)
        return Curvature(0 * weights, mixing[rows], 2 * weights[rows], self.starts)

    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        return Lines(self.values(scores), self.slopes(scores), 0.0, 0.0)
