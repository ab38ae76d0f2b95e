"""A loss on given targets, and all that solvers and the check need of it, from its values alone.

By convexity, a secant lies below the loss outside its two points. So a true lower bound needs no
derivative, and a wrong one can slow a solve down but never pass the check.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._conic.rescaling import Rescaling
from fuzzymeasure._model.kinks import Kinks, kinks_of
from fuzzymeasure._model.loss import Loss, evaluated, gives, require_dcp, stated
from fuzzymeasure._model.loss_shape import LEVEL, Shape, argmin, values_at
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._types import EPSILON, BoolArray, Expression, FloatArray

_SHARP_TURN = 1e-3
"""Where the slope changes by this share of its size within a step, a shorter step is taken."""
_SHORTER_STEPS = 3
"""After so many shorter steps, a turn that is still sharp is a kink."""
_LADDER = 1e-2 ** np.arange(6, 0, -1)
"""In the loss's unit, the distances at which values bound how far a line can cut into the loss."""
_AFAR = np.array([-3.0, -1.0, -0.3, -0.1, 0.1, 0.3, 1.0, 3.0])
"""At these distances a line is compared with the loss again, in case that is not convex."""
_OUTWARDS = np.array([[-8.0], [8.0]])
"""A loss that falls from these distances to twice them falls for ever."""
_FARTHEST = 28.0
"""A loss's least value is sought up to sinh of this, 7e11, units from its origin."""


class Lines(NamedTuple):
    """One line below each row's loss: its value at the score, its slope, and their errors."""

    values: FloatArray
    slopes: FloatArray
    value_errors: Any
    slope_errors: Any


class Envelope(NamedTuple):
    """The least of f(z) + centre·(s − z) + (s − z)²/(2·width) over z: the Moreau envelope."""

    values: FloatArray
    slopes: FloatArray
    curvatures: FloatArray
    touching: FloatArray | None = None
    """The best z, at which f itself has those slopes."""


class Secants(NamedTuple):
    """The slopes to the left and to the right of some scores, over these steps, and their error."""

    left: FloatArray
    right: FloatArray
    steps: FloatArray
    noise: FloatArray

    @property
    def central(self) -> FloatArray:
        both = (self.left + self.right) / 2
        one_side = np.where(np.isfinite(self.left), self.left, self.right)
        return np.where(np.isfinite(both), both, one_side)

    @property
    def curvature(self) -> FloatArray:
        rise = self.right - self.left
        return np.where(np.isfinite(rise) & (rise > self.noise), rise, 0.0) / self.steps


class RowLosses:
    """`unit` is the size of the scores' errors; `origins` are about where each loss is least."""

    is_quadratic = False
    degree: int | None = None
    """If a factor of the residual comes out as a power, so that any unit serves: that power."""
    may_be_kinked = True
    """Whether it is to be smoothed if Newton's method stalls, though `is_kinked` is False."""

    def __init__(
        self, loss: Loss, targets: FloatArray, unit: float = 1.0, origins: FloatArray | None = None
    ) -> None:
        self.loss, self.targets, self.unit = loss, targets, unit
        self.origins = targets if origins is None else origins

    def on(self, targets: FloatArray) -> "RowLosses":
        """Return the same loss on other rows, which those of this one stand for."""
        other = type(self)(self.loss, targets, self.unit)
        other.shape = self.shape
        return other

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.loss, self.targets, self.origins, self.unit)

    @cached_property
    def size(self) -> float:
        """By how much an error of one unit raises a row's loss."""
        return self.shape.size

    @cached_property
    def is_kinked(self) -> bool:
        return self.shape.is_kinked

    @cached_property
    def kinks(self) -> Kinks | None:
        """Its pieces, if it is piecewise linear."""
        return kinks_of(self.values, self.origins, self.unit, self.size)

    @cached_property
    @np.errstate(all="ignore")
    def lower_bounds(self) -> FloatArray:
        """The least loss of each row, or −∞ where it still falls at the farthest scores."""
        targets, first, rows = np.unique(self.targets, True, True, axis=0)
        far = np.full(len(targets), _FARTHEST)

        def at(reach: FloatArray) -> FloatArray:
            return values_at(self.loss, self.origins[first] + self.unit * np.sinh(reach), targets)

        best, level = argmin(at, -far, far), LEVEL * self.size + self.shape.rounding
        least = at(best)
        found = at(np.clip(best, 1 - far, far - 1)) - least <= level
        return np.where(found, least - level, -np.inf)[rows.ravel()]

    @cached_property
    @np.errstate(all="ignore")
    def open_sides(self) -> FloatArray:
        """For each row, 1 or −1 if its loss falls for ever that way, as a logistic one does."""
        near, far = (self.values(self.origins + self.unit * _OUTWARDS * out) for out in (1, 2))
        return _OUTWARDS[:, 0] @ (far < near) / _OUTWARDS[1, 0]

    def values(self, scores: FloatArray) -> FloatArray:
        return values_at(self.loss, scores, self.targets)

    @np.errstate(all="ignore")
    def slopes(self, scores: FloatArray) -> FloatArray:
        given = self._given("slope", scores)
        return self._resolved(scores, self.targets)[0].central if given is None else given

    @np.errstate(all="ignore")
    def curvatures(self, scores: FloatArray) -> FloatArray:
        if (given := self._given("curvature", scores)) is not None:
            return given.clip(0)
        return self._resolved(scores, self.targets, 16.0)[0].curvature

    def secants(self, scores: FloatArray, targets: FloatArray, step: Any) -> Secants:
        steps = np.maximum(step, 1e3 * EPSILON * np.abs(scores))
        knots = np.array([scores - steps, scores, scores + steps])
        values = values_at(self.loss, knots, targets)
        left, right = np.diff(values, axis=0) / np.diff(knots, axis=0)
        sizes = np.abs(values[1]) + np.nan_to_num(np.abs(scores * (left + right)), posinf=0.0)
        return Secants(left, right, steps, (8 * EPSILON * sizes + 4 * self.shape.rounding) / steps)

    @np.errstate(all="ignore")
    def lines(self, scores: FloatArray, subgradient: Subgradient | None) -> Lines:
        """Return lines below the losses, as near the subgradient as the values allow."""
        wanted, touching = subgradient or (self._resolved(scores, self.targets)[0].central, None)
        anchors = scores if touching is None else touching
        steps = np.outer(_LADDER, np.maximum(self.unit, LEVEL * np.abs(anchors)))
        knots = np.vstack([anchors - steps[::-1], anchors, anchors + steps])
        values, middle = values_at(self.loss, knots, self.targets), len(steps)
        offsets, rises = knots - anchors, values - values[middle]
        slopes = np.clip(wanted, rises[0] / offsets[0], rises[-1] / offsets[-1])
        # Beyond the outer knots the loss is above the line. Between two knots it is above the
        # secant of the two before them, taken from the anchor's side.
        above = rises - slopes * offsets
        widths, changes = np.diff(offsets, axis=0), np.diff(above, axis=0)
        secants = np.divide(changes, widths, out=np.zeros_like(widths), where=widths > 0)
        from_left = above[1:-1] + np.minimum(secants[:-1], 0.0) * widths[1:]
        from_right = above[1:-1] - np.maximum(secants[1:], 0.0) * widths[:-1]
        afar = self.unit * _AFAR[:, np.newaxis]
        far_above = (
            values_at(self.loss, anchors + afar, self.targets) - values[middle] - slopes * afar
        )
        # Past the end of the loss's domain these are ∞ or NaN, and limit nothing.
        dip = np.fmin.reduce([*from_right[:middle], *from_left[middle - 1 :], *above, *far_above])
        finite = np.where(np.isfinite(values), np.abs(values), 0.0)
        noise = 4 * EPSILON * finite.max(axis=0) + self.shape.rounding
        slope_errors, distances = noise / steps[-1], scores - anchors
        value_errors = noise + (slope_errors + EPSILON * np.abs(slopes)) * np.abs(distances)
        return Lines(values[middle] + dip + slopes * distances, slopes, value_errors, slope_errors)

    @np.errstate(all="ignore")
    def envelope(self, scores: FloatArray, centre: FloatArray, width: float) -> Envelope:
        """Return the loss with its kinks smoothed, by parabolas of this width around `centre`."""
        if self.kinks is None:
            touching, slopes, curvatures = self._proximal(scores, centre, width)
        else:
            slopes, at_kink = self.kinks.smoothed_slopes(scores, centre, width)
            touching, curvatures = scores - width * (slopes - centre), at_kink / width
        moved = scores - touching
        values = self.values(touching) + moved * (centre + moved / (2 * width))
        return Envelope(values, slopes, curvatures, touching)

    def expression(self, errors: Expression, unit: float) -> Expression:
        """Return the losses in CVXPY, where the scores are origins + unit·errors."""
        if self.degree:
            return unit**self.degree * self.loss.expression(self.targets + errors, self.targets)
        losses = require_dcp(
            self.loss, stated(self.loss, self.origins + unit * errors, self.targets)
        )
        probe = np.linspace(-1.0, 1.0, errors.size)
        return Rescaling([lambda: setattr(errors, "value", probe)]).expression(losses)

    def best_constant(self, weights: FloatArray, shift: Any) -> float | None:
        """Return the number that, added to `shift`, has the least loss; if it has a closed form."""
        return None

    @cached_property
    def _step(self) -> float:
        """The step that balances the error of a central difference against its rounding."""
        return float(self.unit * np.cbrt(EPSILON + self.shape.rounding / self.size))

    def _proximal(self, scores: FloatArray, centre: FloatArray, width: float) -> FloatArray:
        """Return the envelope's best z, its slope and its curvature."""
        here = self.secants(scores, self.targets, self._step)
        found = np.array([scores - width * (here.central - centre), here.central, 0 * centre])
        there = self.secants(found[0], self.targets, self._step)
        # Most rows of a kinked loss lie on a straight part, and are done.
        spread = np.maximum(here.right, there.right) - np.minimum(here.left, there.left)
        if (rows := np.flatnonzero(~(spread <= here.noise + there.noise))).size:
            s, c = scores[rows], centre[rows]
            ends: Any = [s - width * (side[rows] - c) for side in (here.left, here.right)]
            ends = np.where(np.isfinite(ends), ends, self.origins[rows])
            ends = np.vstack([ends, s - here.steps[rows], s + here.steps[rows]])
            found[:, rows] = self._searched(s, c, ends, self.targets[rows], width)
        return found

    def _searched(
        self,
        scores: FloatArray,
        centre: FloatArray,
        ends: FloatArray,
        targets: FloatArray,
        width: float,
    ) -> FloatArray:
        """Return the same by a search between the outermost ends."""

        def moved(z: FloatArray) -> FloatArray:
            step = scores - z
            return values_at(self.loss, z, targets) + step * (centre + step / (2 * width))

        z = argmin(moved, ends.min(axis=0), ends.max(axis=0))
        near, at_kink = self._resolved(z, targets)
        own = np.clip(centre + (scores - z) / width, near.left, near.right)
        inside = (own > near.left + near.noise) & (own < near.right - near.noise)
        # In a sharp turn, the slope is read more surely off z than off the values beside it.
        sharp = at_kink | (width * near.curvature > 1)
        curvatures = np.where(
            at_kink, inside / width, near.curvature / (1 + width * near.curvature)
        )
        return np.array([z, np.where(sharp, own, near.central), curvatures])

    def _given(self, method: str, scores: FloatArray) -> FloatArray | None:
        """Return the user's own derivative, unless there is none or it overflows."""
        if not gives(self.loss, method):
            return None
        given = evaluated(self.loss, method, scores, self.targets)
        return given if np.isfinite(given).all() else None

    def _resolved(
        self, scores: FloatArray, targets: FloatArray, factor: float = 1.0
    ) -> tuple[Secants, BoolArray]:
        """Return secants over steps that resolve each row's curvature, and where none does."""
        step, sharp = factor * self._step, np.ones(scores.size, dtype=np.bool_)
        secants = own = self.secants(scores, targets, step)
        for tries_left in range(_SHORTER_STEPS, -1, -1):
            steepness = self.size / self.unit + np.abs(own.central)
            sharp[sharp] = ~(own.right - own.left <= factor * _SHARP_TURN * steepness + own.noise)
            if not tries_left or not sharp.any():
                break
            step /= 64
            own = self.secants(scores[sharp], targets[sharp], step)
            for whole, part in zip(secants, own, strict=True):
                whole[sharp] = part
        return secants, sharp
