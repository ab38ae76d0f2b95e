"""The one rescaling: units in which every variable of a model is of the order of 1.

Solvers' tolerances and damping are not blind to units, so no solver ever sees the user's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_ORDINARY = (1e-2, 1e2)
_FAR_FROM_ZERO = 16
"""Numbers whose middle is this many times their spread from 0 are centred."""


def unit_of(size: float) -> float:
    """Return a power of two near a size that would strain a solver's tolerances, or else 1."""
    if not 0 < size < math.inf or _ORDINARY[0] <= size <= _ORDINARY[1]:
        return 1.0
    return 2.0 ** round(math.log2(size))


class Extent(NamedTuple):
    """Where a term's data lie: its rows, and its targets if those are amounts of score."""

    rows: tuple[Any, Any]
    """The least and the greatest: one number each, or for a linear variable one a column."""
    targets: tuple[float, float] | None = None


@dataclass(frozen=True)
class Units:
    """A model's measure x, offsets t and unknowns z stand for ν = γ·μ = scale·x, for
    γ·β = offset·t + centre·γ − base, and for the user's unknowns = unknown·z."""

    scale: Any = 1.0
    """One number, or one a measure."""
    offset: float = 1.0
    centre: float = 0.0
    base: float = 0.0
    unknown: Any = 1.0
    """One number, or one an unknown."""
    coefficient: Any = 1.0
    """One number, or one for each coefficient of the linear variables."""
    is_fixed: bool = False
    """Whether the centre is that of a measure whose scale is fixed."""

    @classmethod
    def of(cls, extents: Sequence[Extent], scale: float | None, *, bounded: bool) -> "Units":
        """Return the units for these data, at a fixed scale or else a free one.

        A fixed scale is the unit itself, so that x is μ. A `bounded` threshold has no base.
        """
        centre, spread = _middle_and_spread([end for extent in extents for end in extent.rows])
        if scale is not None:
            return cls(scale, unit_of(max(scale * spread, 1.0)), centre, is_fixed=True)
        targets = [end for extent in extents for end in extent.targets or ()]
        base, scores = _middle_and_spread(targets)
        scores = unit_of(max(scores, abs(base)) if bounded else scores)
        return cls(scores / unit_of(spread), scores, centre, 0.0 if bounded else base)


def units_of_columns(extents: Sequence[Extent]) -> Any:
    """Return for each column the coefficient at which it moves the scores as far as they vary."""
    targets = [end for extent in extents for end in extent.targets or ()]
    sizes = np.abs([end for extent in extents for end in extent.rows] or [1.0]).max(axis=0)
    return unit_of(_middle_and_spread(targets)[1]) / np.vectorize(unit_of)(sizes)


def _middle_and_spread(ends: list[float]) -> tuple[float, float]:
    """Return the middle, or 0 if that is near enough, and the spread."""
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    middle, spread = low / 2 + high / 2, high - low
    return middle if abs(middle) > _FAR_FROM_ZERO * spread else 0.0, spread or abs(middle)
