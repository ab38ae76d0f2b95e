"""The built-in losses. Their closed forms are in `closed_forms`."""

from dataclasses import dataclass

import numpy as np
import scipy

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, positive_number
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._pickling import Picklable, saved_as
from fuzzymeasure._types import EPSILON, Expression, FloatArray, IntArray

_SHARE_FOR_ZERO = 0.1
"""A count of 0 has no best score; this share of the mean count stands in for it."""


class _BuiltIn(Picklable, Loss):
    def __repr__(self) -> str:
        return repr(self.name)


@saved_as("Squared")
class Squared(_BuiltIn):
    name = "squared"

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return (score - y) ** 2

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return 2 * (score - y)

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.full_like(score, 2.0)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.square(score - y)


@saved_as("Logistic")
class Logistic(_BuiltIn):
    name = "logistic"
    labels = True

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        margins = y * score  # the same as logaddexp(0, −t·s), at a fraction of its time
        return np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0.0)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return -y * scipy.special.expit(-y * score)

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        odds = np.exp(-np.abs(score))
        return odds / (1 + odds) ** 2

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.logistic(cp.multiply(-y, score))


@saved_as("Absolute")
class Absolute(_BuiltIn):
    name = "absolute"

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.abs(score - y)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.sign(score - y)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        residuals = score - y  # this gives a sparser program than cp.abs
        return 2 * cp.pos(residuals) - residuals


@saved_as("Hinge")
class Hinge(_BuiltIn):
    name = "hinge"
    labels = True

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.maximum(1 - y * score, 0.0)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return -y * (y * score < 1)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.pos(1 - cp.multiply(y, score))


@saved_as("SquaredHinge")
class SquaredHinge(_BuiltIn):
    name = "squared_hinge"
    labels = True

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.maximum(1 - y * score, 0.0) ** 2

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return -2 * y * np.maximum(1 - y * score, 0.0)

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.where(y * score < 1, 2.0, 0.0)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.square(cp.pos(1 - cp.multiply(y, score)))


@saved_as("Poisson")
class Poisson(_BuiltIn):
    name = "poisson"
    _has_link = True

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.exp(score) - y * score

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.exp(score) - y

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.exp(score)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        mean = y.mean()  # large counts would strain the exponential cone
        return mean * cp.exp(score - np.log(mean)) - cp.multiply(y, score)

    def _require_targets(
        self, targets: FloatArray, weights: FloatArray, positions: IntArray
    ) -> None:
        if targets.min() < -EPSILON * targets.max():
            raise InputError(
                f"y is negative at position {positions[targets.argmin()]} ({targets.min():g}), "
                "but the Poisson loss takes counts or rates. Correct it, or use another loss."
            )
        if not (targets[weights > 0] > 0).any():
            raise InputError("y is 0 in every row with weight; the Poisson loss needs a count.")

    def _best_scores(self, targets: FloatArray) -> FloatArray:
        return np.log(np.maximum(targets, _SHARE_FOR_ZERO * targets.mean()))


@dataclass(frozen=True)
class HuberLoss(Picklable, Loss):
    """Least squares that outliers cannot drag along: r² up to |r| = δ, then 2δ·|r| − δ².

    Args:
        delta: δ, the size of the residual r = y − score past which a row counts as an outlier.
    """

    delta: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(delta=positive_number("delta", self.delta))

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        residuals = score - y
        inside = np.clip(residuals, -self.delta, self.delta)
        return inside * (2 * residuals - inside)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return 2 * np.clip(score - y, -self.delta, self.delta)

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return np.where(np.abs(score - y) <= self.delta, 2.0, 0.0)

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.huber(score - y, self.delta)


@dataclass(frozen=True)
class QuantileLoss(Picklable, Loss):
    """The pinball loss max(τ·r, (τ − 1)·r) of the residual r = y − score.

    Args:
        level: τ, between 0 and 1. About this share of the targets end up below their scores.
    """

    level: float

    def __post_init__(self) -> None:
        if not 0 < (level := finite_number("level", self.level)) < 1:
            raise InputError(f"level must lie between 0 and 1, as 0.9 does; got {self.level!r}.")
        vars(self).update(level=level)

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return self.slope(score, y) * (score - y)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return (score > y).astype(np.float64) - self.level

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return self.level * (y - score) + cp.pos(score - y)
