"""A problem with its criteria known and its terms turned into numbers: what solvers are given."""

import math
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import compress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.space import Space
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.callbacks import Callbacks
from fuzzymeasure._model.convex_constraint import ConvexConstraint
from fuzzymeasure._model.fit import DataFit
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Part, Smooth, Summand, of_kind
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.regularisers import Lasso, Regulariser, Ridge
from fuzzymeasure._types import BoolArray, FloatArray

T = TypeVar("T")

NEGLIGIBLE_GAP = 1e-8
"""The most that a gap may exceed the relative tolerance by. It lets an exact fit be optimal."""


@dataclass(frozen=True, eq=False)
class Model:
    """Minimise the summands over the measures that meet the constraints.

    Those are `linear`, `convex`, or among the callbacks, which are one of the summands.
    """

    blocks: Blocks
    summands: tuple[Summand[Part], ...]
    linear: LinearSystem
    convex: Mapping[Hashable, ConvexConstraint] = field(default_factory=dict)
    free_scale: bool = False
    """Whether some measure's entries are γ·μ with a free γ. The space says which."""
    threshold_bounds: tuple[float, float] | None = None
    """Bounds on each offset divided by the scale."""
    monotone: bool = True
    """Whether some measure is monotone. The space says which."""
    normalized: bool = True
    """False for a projection onto the monotone cone: any total, which `linear` speaks of too."""
    objective_unit: float = 1.0
    """The user's objective is this times ours."""
    negligible_gap: float = NEGLIGIBLE_GAP
    """The user's `NEGLIGIBLE_GAP`, in our unit."""
    approximates: "Model | None" = None
    """For a smooth subproblem or a tilted one: the model whose optimum it leads to."""

    @property
    def coordinates(self) -> Coordinates:
        return self.blocks.coordinates

    @property
    def space(self) -> Space:
        return self.blocks.space

    @property
    def free_total(self) -> bool:
        return self.free_scale or not self.normalized

    @cached_property
    def free(self) -> BoolArray:
        """Which measures have a free total."""
        return self.space.free & self.free_total

    @cached_property
    def nonmonotone(self) -> BoolArray:
        """Which measures need not be monotone."""
        return ~(self.space.monotone & self.monotone)

    @cached_property
    def limits_scales(self) -> bool:
        """Whether a linear constraint may hold at some of the free scales, and not at others."""
        return self.free_scale and bool((self.linear.per < 0).any())

    @cached_property
    def is_cone(self) -> bool:
        """Whether a multiple of a point meets the bounds and linear constraints that it meets."""
        if not (self.free_scale and self.free.all()) or self.limits_scales:
            return False
        scored = compress(self.blocks.extras, self.reach[self.blocks.unknowns])
        return not any(0 < abs(end) < math.inf for _, *ends in scored for end in ends)

    @cached_property
    def reach(self) -> FloatArray:
        """For the coefficients and the unknowns, the greatest `reach` in any fit; else 0."""
        blocks, reach = self.blocks, np.zeros(self.blocks.size)
        if blocks.offsets.stop < blocks.size:
            for fit in self.fits:
                reach[blocks.others] = np.maximum(reach[blocks.others], fit.reach)
            reach[blocks.offsets] = 0.0
        return reach

    @cached_property
    def parts(self) -> list[Part]:
        return [part for _, part, _ in self.summands]

    @cached_property
    def all_summands(self) -> list[Summand[Part]]:
        """Those of the objective, and then those of the convex constraints."""
        return [*self.summands, *(s for each in self.convex.values() for s in each.summands)]

    @cached_property
    def fits(self) -> list[DataFit]:
        """The data fits, in the objective and in the convex constraints."""
        return [part for _, part, _ in self.all_summands if isinstance(part, DataFit)]

    @cached_property
    def callbacks(self) -> Callbacks | None:
        return next((part for part in self.parts if isinstance(part, Callbacks)), None)

    @cached_property
    def l1_weights(self) -> FloatArray:
        """The weight in the objective of each Möbius coefficient's size."""
        return self._weights_of(Lasso)

    @cached_property
    def l2_weights(self) -> FloatArray:
        """The same for its square."""
        return self._weights_of(Ridge)

    @property
    def labels(self) -> list[Hashable]:
        called = self.callbacks.labels if self.callbacks else ()
        return [*self.linear.labels, *self.convex, *called]

    @property
    def has_constant_hessian(self) -> bool:
        return all(part.is_quadratic for part in self.parts if isinstance(part, Smooth))

    @cached_property
    def lower_bound(self) -> float:
        """The sum of the summands' own lower bounds."""
        return sum(weight * part.lower_bound for weight, part, _ in self.summands)

    @cached_property
    def unknowns_are_bounded(self) -> BoolArray:
        """For each unknown, whether a constraint with no other one bounds it: below, and above."""
        factors = self.linear.one_sided().unknowns
        factors = factors[np.count_nonzero(factors, axis=1) == 1]
        stated = [(factors > 0).any(axis=0), (factors < 0).any(axis=0)]
        return np.isfinite(self.blocks.unknown_bounds) | stated

    @cached_property
    def may_be_unbounded(self) -> bool:
        """Whether a solver that calls it unbounded can be right."""
        open_measures = self.free | self.nonmonotone
        open_measure = open_measures.any()
        open_below, open_above = self.blocks.join(
            np.ones((2, 1)) * self.space.spread(open_measures),
            self.threshold_bounds is None,
            np.isinf(self.blocks.unknown_bounds) if open_measure else ~self.unknowns_are_bounded,
            True,
        )
        slopes = sum(weight * part.slopes for weight, part, _ in of_kind(self.summands, Linear))
        if np.any(slopes * np.where(slopes > 0, open_below, open_above)):
            return True
        is_open = open_below.any() or open_above.any() or (self.callbacks and self.callbacks.own)
        others = (part for part in self.parts if not isinstance(part, Linear))
        return bool(is_open) and any(part.lower_bound == -math.inf for part in others)

    def point(self, vector: FloatArray) -> Point:
        scales = self.space.scales(vector[self.blocks.measure]) if self.free_scale else 1.0
        return Point(self.blocks, vector, scales)

    def scales_at(self, scale: Any) -> Any:
        """Return the scales of the measures, if each free one has this."""
        if self.space.measure_count == 1:
            return scale if self.free_scale else 1.0
        return np.where(self.free, scale, 1.0)

    def pinned(self) -> "Model":
        """Return the model with each scale at 1, and without the constraints that limit those."""
        kept = np.flatnonzero(self.linear.per >= 0)
        linear = self.linear.take(kept) if self.limits_scales else self.linear
        return replace(self, free_scale=False, linear=linear)

    def bounded_offsets(self, offsets: FloatArray, scale: float) -> FloatArray:
        """Return the nearest offsets whose thresholds lie within their bounds."""
        if self.threshold_bounds is None:
            return offsets
        low, high = self.threshold_bounds
        return np.clip(offsets, scale * low, scale * high)

    def l1_subgradients(self, slopes: FloatArray) -> dict[object, Subgradient]:
        """Share these slopes in the coefficients among the L1 penalties."""
        shared = Subgradient(slopes / (self.l1_weights + (self.l1_weights == 0)))
        return {part: shared for part in self.parts if isinstance(part, Lasso)}

    def objective(self, point: Point) -> float:
        return float(sum(weight * part.value(point) for weight, part, _ in self.summands))

    def violation(self, point: Point, *, relative: bool = True) -> float:
        """Return by how much the worst constraint is missed: in its unit, or else the user's."""
        missed = [self.linear_violation(point, relative=relative)]
        missed += [c.excess(point) * (1.0 if relative else c.unit) for c in self.convex.values()]
        missed += [self.callbacks.violation(point, relative=relative)] if self.callbacks else []
        return math.inf if math.isnan(sum(missed)) else max(missed)

    def linear_violation(self, point: Point, *, relative: bool = True) -> float:
        if not len(self.linear):
            return 0.0
        shortfall = np.abs(self.linear.shortfall(point))
        return float((shortfall * (1.0 if relative else self.linear.units)).max())

    def plus(self, part: Part, name: str) -> "Model":
        """Return the model with this part added to its objective."""
        return replace(self, summands=(Summand(1.0, part, name), *self.summands))

    def only(self, labels: Collection[Hashable] | None = None) -> "Model":
        """Return the model with no objective, and with these of its constraints, or else all."""
        labels = set(self.labels if labels is None else labels)
        callbacks = self.callbacks and self.callbacks.only(labels, free_scale=self.free_scale)
        return replace(
            self,
            summands=(Summand(1.0, callbacks, "callbacks"),) if callbacks else (),
            linear=self.linear.only(labels),
            convex={label: each for label, each in self.convex.items() if label in labels},
            objective_unit=1.0,
            negligible_gap=NEGLIGIBLE_GAP,
        )

    def _weights_of(self, kind: type[Regulariser]) -> FloatArray:
        each = (weight * part.weights for weight, part, _ in of_kind(self.summands, kind))
        return sum(each, np.zeros(self.space.size))


def cached_per_model(function: Callable[[Model], T]) -> Callable[[Model], T]:
    """Remember a function's result for as long as its model lives."""
    results = WeakKeyDictionary[Model, T]()

    @wraps(function)
    def cached(model: Model) -> T:
        if model not in results:
            results[model] = function(model)
        return results[model]

    return cached
