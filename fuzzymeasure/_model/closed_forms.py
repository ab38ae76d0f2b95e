"""The closed forms that spare the built-in losses the search by values."""

from abc import abstractmethod
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._model import losses
from fuzzymeasure._model.choice_loss import ChoiceLoss, Softmax
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.row_losses import Envelope, Lines, RowLosses
from fuzzymeasure._model.score_map import Curvature
from fuzzymeasure._model.situation_losses import SituationLosses
from fuzzymeasure._types import EPSILON, FloatArray

_NARROW_PARABOLA = 0.01
"""A parabola that is narrower than this share of the errors acts as a kink."""
_SAFE_MARGIN = 30.0
"""Odds of up to exp(this) are summed as they are."""


class _Known(RowLosses):
    """A loss of ours, whose slopes and conjugate are exact and can be believed."""

    is_kinked = may_be_kinked = False

    @abstractmethod
    def _line(self, slopes: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the nearest slopes that the loss has, and their tangents' values at `scores`."""

    @cached_property
    def lower_bounds(self) -> FloatArray:
        level = self.lines(self.origins, Subgradient(np.zeros(len(self.targets))))
        return level.values - level.value_errors

    @cached_property
    def size(self) -> float:
        return self.unit ** (self.degree or 1)

    @cached_property
    def open_sides(self) -> FloatArray:
        return np.zeros(len(self.targets))

    def values(self, scores: FloatArray) -> FloatArray:
        return self.loss.value(scores, self.targets)

    def slopes(self, scores: FloatArray) -> FloatArray:
        return self.loss.slope(scores, self.targets)

    def curvatures(self, scores: FloatArray) -> FloatArray:
        return self.loss.curvature(scores, self.targets)

    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        slopes, values = self._line(
            self.slopes(scores) if subgradient is None else subgradient.slopes, scores
        )
        return Lines(values, slopes, 4 * EPSILON * np.abs(values), 0.0)


class _Squares(_Known):
    is_quadratic, degree = True, 2

    def best_constant(self, weights: FloatArray, shift: Any) -> float:
        return float(np.average(self.targets - shift, weights=weights))

    def _line(self, slopes: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        return slopes, slopes * (scores - self.targets - slopes / 4)


class _LogOdds(_Known):
    @cached_property
    def open_sides(self) -> FloatArray:
        return self.targets

    def best_constant(self, weights: FloatArray, shift: Any) -> float | None:
        positive, negative = weights @ (self.targets > 0), weights @ (self.targets < 0)
        return None if np.ndim(shift) else float(np.log(positive) - np.log(negative) - shift)

    def _line(self, slopes: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        wrong = np.clip(-self.targets * slopes, 0.0, 1.0)
        slopes = -self.targets * wrong
        entropies = scipy.special.entr(wrong) - scipy.special.xlog1py(1 - wrong, -wrong)
        return slopes, entropies + slopes * scores


class _Counts(_Known):
    @cached_property
    def size(self) -> float:
        return float(self.targets.mean())

    @cached_property
    def open_sides(self) -> FloatArray:
        return np.where(self.targets > EPSILON * self.size, 0.0, -1.0)

    def best_constant(self, weights: FloatArray, shift: Any) -> float:
        return float(
            np.log(weights @ self.targets) - scipy.special.logsumexp(shift + np.log(weights))
        )

    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        values, slopes, value_errors, _ = super().lines(scores, subgradient)
        errors = 4 * EPSILON * (np.abs(slopes) + 2 * self.targets)  # a slope is mean − count
        return Lines(values, slopes, value_errors + errors * (1 + np.abs(scores)), errors)

    def _line(self, slopes: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        means = np.maximum(slopes + self.targets, 0.0)
        slopes = means - self.targets
        return slopes, slopes * scores + means + scipy.special.entr(means)


class _Clipped(_Known):
    """The greatest of u·r − `_softness`·u²/2 over a range of slopes u, for the residual r."""

    _softness = 0.0

    @cached_property
    def _range(self) -> tuple[FloatArray, FloatArray]:
        return self.slopes(self.targets - np.inf), self.slopes(self.targets + np.inf)

    def envelope(self, scores: FloatArray, centre: FloatArray, width: float) -> Envelope:
        residuals = scores - self.targets
        wanted = (width * centre + residuals) / (width + self._softness)
        slopes, values = self._line(wanted, scores)
        values -= width / 2 * (slopes - centre) ** 2
        return Envelope(values, slopes, (slopes == wanted) / (width + self._softness))

    def _line(self, slopes: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        slopes = np.minimum(np.maximum(slopes, self._range[0]), self._range[1])
        return slopes, slopes * (scores - self.targets - self._softness / 2 * slopes)


class _ClippedSquares(_Clipped):
    """A parabola, which goes on as a line to one side or both."""

    _softness, may_be_kinked = 0.5, True

    @cached_property
    def size(self) -> float:
        return float(self.values(self.targets + self.unit * np.array([[-1.0], [1.0]])).max())

    @cached_property
    def is_kinked(self) -> bool:  # type: ignore[override]
        return self.size < 2 * _NARROW_PARABOLA * self.unit**2


class _TwoLines(_Clipped):
    """Two lines that meet at 0 where the score equals the target."""

    is_kinked, degree = True, 1

    def best_constant(self, weights: FloatArray, shift: Any) -> float:
        (left, right), best = self._range, self.targets - shift
        order = np.argsort(best)
        slope_after = weights @ left + np.cumsum((weights * (right - left))[order])
        return float(best[order[np.searchsorted(slope_after[:-1], 0.0)]])


class _SoftmaxLosses(SituationLosses):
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


_CLOSED_FORMS: dict[Any, type[RowLosses]] = {
    Softmax: _SoftmaxLosses,
    losses.Squared: _Squares,
    losses.Logistic: _LogOdds,
    losses.Poisson: _Counts,
    losses.HuberLoss: _ClippedSquares,
    losses.SquaredHinge: _ClippedSquares,
    losses.Absolute: _TwoLines,
    losses.Hinge: _TwoLines,
    losses.QuantileLoss: _TwoLines,
}


def is_known(loss: Loss) -> bool:
    """Tell whether this is a loss of ours, which needs no test."""
    return type(loss) in _CLOSED_FORMS


def on_rows(
    loss: Loss, targets: FloatArray, unit: float = 1.0, origins: FloatArray | None = None
) -> RowLosses:
    """Return a loss on these targets, with its closed forms if it has any."""
    by_values = SituationLosses if isinstance(loss, ChoiceLoss) else RowLosses
    return _CLOSED_FORMS.get(type(loss), by_values)(loss, targets, unit, origins)
