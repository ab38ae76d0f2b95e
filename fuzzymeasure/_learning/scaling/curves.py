"""Utility functions: from the raw values of a criterion, or of all criteria, to [0, 1]."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._inputs.rounding import SINGLE_ERROR, snapped
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._types import BoolArray, FloatArray

SIGNS = {"increasing": 1, "decreasing": -1, "free": 0}
"""The directions that a utility can have."""
ROUNDING = 1e-9
"""Between utilities, effects or shares, which are of the order of 1, a smaller difference is 0."""
_ARRAYS_OF_A_CURVE = 16
"""About how many numbers the utility of one value takes to compute."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A column's utilities at increasing `knots`. Those of an unordered one are its levels' places.

    docs/format.md defines the fields, and saved models hold them under these names.
    """

    knots: FloatArray
    utilities: FloatArray
    direction: str = "increasing"
    shape: str = "lines"
    missing: float | None = None
    neutral: float = 0.0

    def __call__(self, values: FloatArray) -> FloatArray:
        utilities = self._on_steps(values) if self.shape == "steps" else self._on_lines(values)
        if (unknown := ~np.isfinite(values)).any():
            missing = self.neutral if self.missing is None else self.missing
            utilities[unknown] = np.where(np.isnan(values[unknown]), missing, self.neutral)
        return utilities

    def directed(self, direction: str) -> "Curve":
        """Return this increasing curve, or if "decreasing" its complement. A constant stays 0."""
        falls = direction == "decreasing" and len(self.knots) > 1
        return Curve(self.knots, 1 - self.utilities if falls else self.utilities, direction)

    def stretched(self) -> "Curve":
        """Return the curve moved linearly onto [0, 1]; 0 if it is the same throughout."""
        heights = np.append(self.utilities, [] if self.missing is None else self.missing)
        low, span = heights.min(), np.ptp(heights)
        span = span if span > ROUNDING else np.inf
        missing = None if self.missing is None else float((self.missing - low) / span)
        return replace(self, utilities=(self.utilities - low) / span, missing=missing)

    def _on_lines(self, values: FloatArray) -> FloatArray:
        """Interpolate. `np.interp` works with slopes, which overflow between tiny knots."""
        if len(self.knots) == 1:
            return np.full(len(values), self.utilities[0])
        below = self.knots[1:-1].searchsorted(values)
        if len(self.knots) > 2:  # between close knots the curve is steep, and magnifies rounding
            values = snapped(values, self.knots, below)
        above, unit = below + 1, _unit_of_differences(self.knots)
        low, high = self.knots[below] / unit, self.knots[above] / unit
        share = ((values / unit).clip(low, high) - low) / (high - low)
        start, end = self.utilities[below], self.utilities[above]
        return np.where(share < 1, start + share * (end - start), end)

    def _on_steps(self, values: FloatArray) -> FloatArray:
        values = snapped(values, self.knots)
        if self.direction == "increasing":
            return np.append(0.0, self.utilities)[np.searchsorted(self.knots, values, "right")]
        return np.append(self.utilities, 0.0)[np.searchsorted(self.knots, values, "left")]


@dataclass(frozen=True, eq=False)
class FittedScaler:
    """The columns of training, with one utility function for each."""

    columns: Columns
    functions: list[Curve]

    @property
    def directions(self) -> list[str]:
        return [function.direction for function in self.functions]

    def transform(self, values: FloatArray) -> FloatArray:
        """Return the utilities of rows that `columns` has read."""
        utilities = np.empty(values.shape, order="F")
        for rows in chunks(len(values), _ARRAYS_OF_A_CURVE):
            for place, function in enumerate(self.functions):
                utilities[rows, place] = function(values[rows, place])
        return utilities


def stretched(increasing: FloatArray) -> FloatArray:
    """Return the numbers moved linearly onto [0, 1]; all 0 if they are equal."""
    scaled = increasing / _unit_of_differences(increasing)
    return (scaled - scaled[0]) / (scaled[-1] - scaled[0] or 1.0)


def are_utilities(values: FloatArray) -> BoolArray:
    """Tell which values lie in [0, 1], up to the rounding of float32."""
    return (values >= -SINGLE_ERROR) & (values <= 1 + SINGLE_ERROR)


def _unit_of_differences(increasing: FloatArray) -> float:
    """Return 2 if the range of the numbers overflows, and otherwise 1."""
    return 2.0 if math.isinf(float(increasing[-1]) - float(increasing[0])) else 1.0
