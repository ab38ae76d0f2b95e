"""Values of a model's variables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.units import Units
from fuzzymeasure._types import Expression, FloatArray


@dataclass(frozen=True, eq=False)
class Point:
    blocks: Blocks
    vector: FloatArray
    scales: Any
    """What each measure's entries are divided by to give μ: one number, or one for each."""
    exact: FloatArray | None = None
    """μ itself, where dividing would round it."""
    own: tuple[tuple[Expression, Any], ...] | None = None
    """The variables that callbacks bring, each with its value, where those are known."""

    @property
    def scale(self) -> float:
        """The largest scale."""
        return float(self.scales.max() if isinstance(self.scales, np.ndarray) else self.scales)

    @property
    def measure(self) -> FloatArray:
        return self.vector[self.blocks.measure]

    @property
    def offsets(self) -> FloatArray:
        return self.vector[self.blocks.offsets]

    @property
    def coefficients(self) -> FloatArray:
        return self.vector[self.blocks.coefficients]

    @property
    def unknowns(self) -> FloatArray:
        return self.vector[self.blocks.unknowns]

    @cached_property
    def normalized(self) -> FloatArray:
        if self.exact is not None:
            return self.exact
        return self.measure / self.blocks.space.spread(self.scales + (self.scales == 0))

    def with_measures(self, normalized: FloatArray, scales: Any) -> "Point":
        """Return the point with other measures at these scales."""
        vector = self.vector.copy()
        vector[self.blocks.measure] = self.blocks.space.spread(scales) * normalized
        return Point(self.blocks, vector, scales, normalized, self.own)

    def toward(self, other: "Point", share: float) -> "Point":
        """Return the point that lies this share of the way to another, or beyond it."""

        def mixed(here: Any, there: Any) -> Any:
            return here + share * (there - here)

        own = None
        if self.own and other.own:
            own = tuple(
                (v, mixed(a, b)) for (v, a), (_, b) in zip(self.own, other.own, strict=True)
            )
        vector = mixed(self.vector, other.vector)
        return Point(self.blocks, vector, mixed(self.scales, other.scales), own=own)

    def in_units(self, units: Units) -> "Point":
        """Return the same point, as a model in other units sees it."""
        old, blocks = self.blocks.units, replace(self.blocks, units=units)
        offsets, stretch = self.offsets, old.scale / units.scale
        if offsets.size:  # which only a model of one measure has
            shift = (old.centre - units.centre) * old.scale * self.scale - old.base + units.base
            offsets = (old.offset * offsets + shift) / units.offset
        vector = blocks.join(
            blocks.space.spread(stretch) * self.measure,
            offsets,
            old.unknown / units.unknown * self.unknowns,
            old.coefficient / units.coefficient * self.coefficients,
        )
        return Point(blocks, vector, stretch * self.scales, self.normalized, self.own)
