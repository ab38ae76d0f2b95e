"""The verdict on a point: what it is worth, and whether that is proven to be the optimum."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzymeasure._check.bounds import LowerBounds, lower_bounds
from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._check.repair import repaired
from fuzzymeasure._check.tolerance import assured_gap, negligible_gap, resolution
from fuzzymeasure._model.fit import DataFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.regularisers import Regulariser
from fuzzymeasure._model.special import Spacing

_SMALL_SCALE = 1e-3
"""A scale that is as good as 0, and still has a measure."""
TINY_TOTAL = 1e-9
"""A sum below this share of its terms is 0 but for what a solver leaves."""
_RAY_VIOLATION = 1e-4
"""A point that is stretched tenfold may miss its callbacks by this much, as solvers leave them."""


@dataclass(frozen=True, eq=False)
class Checked:
    """A repaired point, with figures that the check computed itself."""

    model: Model
    point: Point
    objective: float
    tolerance: float
    separable: bool = False
    """Whether every larger multiple of the point is better, so that there is no optimum."""
    bounds: LowerBounds = LowerBounds()  # noqa: RUF009
    multipliers: Multipliers = Multipliers()  # noqa: RUF009

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, model: Model, raw: Point, tolerance: float, feasible: Point) -> "Checked":
        """Return the repaired point and its objective. It may still miss declared constraints.

        The measure of the `feasible` point stands in where a scale of 0 leaves none.
        """
        if model.space.measure_count > 1 and model.free_scale:
            raw = _with_all_measures(model, raw, feasible)
        elif not raw.scale > 0 or not np.isfinite(raw.normalized).all():
            raw = point_at(model, feasible.normalized, _SMALL_SCALE, feasible.unknowns)
        point = repaired(model, raw)
        point = model.callbacks.settled(point) if model.callbacks else point
        objective = model.objective(point)
        objective = math.inf if math.isnan(objective) else objective
        return cls(model, point, objective, tolerance, _separates(model, point))

    @property
    def user_objective(self) -> float:
        """The objective in the user's unit, in which verdicts on rescaled models compare."""
        return self.model.objective_unit * self.objective

    @cached_property
    def optimal(self) -> bool:
        if self.separable or not math.isfinite(self.objective):
            return False
        return self.allows(self.objective - max(self.bounds)) or self.allows(self._error)

    @property
    def precise(self) -> bool:
        """Whether it is optimal even for the smallest term of the objective."""
        wanted = self.tolerance * abs(self.objective) + self._resolution
        return self.optimal and (
            self.objective - max(self.bounds) <= wanted or self._error <= wanted
        )

    @property
    def wanted_gap(self) -> float:
        """The gap that would make it precise."""
        amount = min(self._negligible, self._resolution)
        return self.tolerance * abs(self.objective) + amount

    @property
    def gap(self) -> float:
        """A bound on the error; NaN if there is none, or optimality was shown only nearby."""
        bound = self.bounds.anywhere
        # The parts' own lower bounds improve a loose gap. Alone, they count only as a proof.
        if not self.allows(self.objective - bound) and (
            bound > -math.inf or self.allows(self.objective - self._trivial_bound)
        ):
            bound = max(bound, self._trivial_bound)
        gap = max(self.objective - bound, 0.0)
        only_nearby = self.optimal and not self.allows(gap) and bound < self.bounds.nearby
        return gap if math.isfinite(gap) and not only_nearby else math.nan

    def allows(self, error: float) -> bool:
        """Tell whether an error in the objective is within the tolerance."""
        excess = error - self.tolerance * abs(self.objective)
        return excess <= 0 or (excess <= self.model.negligible_gap and excess <= self._negligible)

    def bounded_by(self, multipliers: Multipliers) -> "Checked":
        """Return the verdict with the bounds that these multipliers give."""
        bounds = lower_bounds(self.model, self.point, self.objective, multipliers)
        return replace(self, bounds=bounds, multipliers=multipliers)

    def with_bounds_of(self, other: "Checked") -> "Checked":
        """Return the verdict with the better of its bounds and another's on the same problem."""
        factor = other.model.objective_unit / self.model.objective_unit
        anywhere, nearby = (factor * bound for bound in other.bounds)
        # A bound near another point covers this one's neighbours only if that point is no worse.
        if not self.allows(factor * other.objective - self.objective):
            nearby = -math.inf
        bounds = LowerBounds(max(self.bounds.anywhere, anywhere), max(self.bounds.nearby, nearby))
        return replace(self, bounds=bounds)

    @cached_property
    def _negligible(self) -> float:
        return negligible_gap(self.model, self.point, self.objective)

    @property
    def _resolution(self) -> float:
        return max(resolution(self.model), assured_gap(self.model, self.objective))

    @property
    def _trivial_bound(self) -> float:
        bound = self.model.lower_bound
        return bound if bound <= self.objective else -math.inf

    @cached_property
    @np.errstate(all="ignore")
    def _error(self) -> float:
        """The least that is known of the error, less what the last bits of the data explain."""
        rounding = sum(
            weight * part.rounding(self.point) for weight, part, _ in self.model.summands
        )
        return self.objective - max(*self.bounds, self._trivial_bound) - rounding


def _with_all_measures(model: Model, raw: Point, feasible: Point) -> Point:
    """Return the point with a normalised measure for each scale, and no scale below 0."""
    space = model.space
    # Without monotonicity, γ·μ can be far from 0 at a total of 0, which only a tiny γ can state.
    least = TINY_TOTAL * space.sums(np.abs(raw.measure)) * (model.nonmonotone & model.free)
    scales = np.maximum(raw.scales, least)
    normalized = (
        raw.normalized if (scales == raw.scales).all() else raw.measure / space.spread(scales)
    )
    is_known = np.isfinite(space.sums(normalized)) & (scales > 0)
    return raw.with_measures(
        np.where(space.spread(is_known), normalized, feasible.normalized), scales
    )


def _separates(model: Model, point: Point) -> bool:
    """Tell whether a larger scale helps some fit, and harms neither another nor anything else."""
    if not (model.free_scale and point.scale and model.free.all()):
        return False
    # Under a free scale, a linear part does not speak of the measure.
    parts = [part for part in model.parts if not isinstance(part, Linear | Spacing)]
    if model.callbacks and not model.callbacks.terms:
        parts.remove(model.callbacks)
    fits = [part for part in parts if isinstance(part, DataFit)]
    if len(fits) < len(parts):
        # A pull among the members does not limit their mean.
        point = model.point(model.blocks.pooled_vector(point.vector))
        if not model.blocks.pooled or not all(_is_idle(p, point) for p in parts if p not in fits):
            return False
    falls = {fit.falls_with_scale(point) for fit in fits} - {None} == {True}
    far = model.point(10 * point.vector)
    scored = model.reach[model.blocks.unknowns] > 0
    is_bounded = (model.blocks.bounded_unknowns(far.unknowns) != far.unknowns)[scored].any()
    return falls and not is_bounded and model.violation(far) <= _RAY_VIOLATION


def _is_idle(part: Part, point: Point) -> bool:
    """Tell whether it is a penalty that is 0 at all multiples of the point, but for rounding."""
    if not isinstance(part, Regulariser):
        return False
    return bool(np.abs(part.scores(point.vector)).max() <= TINY_TOTAL * point.scale)
