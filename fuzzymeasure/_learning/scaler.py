"""`CriteriaScaler`: raw columns to utilities on one scale."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of
from fuzzymeasure._inputs.criteria import require_known
from fuzzymeasure._learning.curves import Curve, Levels, utilities_of
from fuzzymeasure._learning.directions import find_decreasing, read_directions
from fuzzymeasure._learning.learned_curves import learn_curves
from fuzzymeasure._learning.samples import Columns, Sample, read_training_rows
from fuzzymeasure._learning.targets import read_merits, read_target
from fuzzymeasure._measures.storage import ROUNDING
from fuzzymeasure._types import Data, FloatArray, Name

SCALINGS = ("rank", "ecdf", "minmax", "learned", None)
_IDENTITY = Curve(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


class CriteriaScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn each column into a utility in [0, 1] that is monotone in it; 1 is best.

    The Choquet integral compares criteria with each other, so they need one scale. Values beyond
    the training range stay within [0, 1], and a constant column becomes 0.

    Args:
        scaling: "rank" (mid-ranks stretched to [0, 1], linear between training values), "ecdf"
            (the share of training rows that are no better), "minmax", "learned" (a piecewise
            linear curve fitted to `y`), or None for columns that are in [0, 1] already.
        directions: "increasing", "decreasing" or "auto"; a sequence with one of those a column;
            or a mapping from names, whose other columns are "auto". An automatic direction is
            found from `y`, and is "increasing" when there is no `y`.
        bounds: For "minmax", a mapping from names to (low, high), in place of the observed range.

    Attributes:
        directions_: "increasing" or "decreasing" for each criterion.
        curves_: For each criterion, its utilities, indexed by raw values or ordered categories.
    """

    def __init__(
        self, scaling: str | None = "rank", *, directions: Any = "auto", bounds: Any = None
    ) -> None:
        self.scaling = scaling
        self.directions = directions
        self.bounds = bounds

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the directions and the curves. A larger `y` is better; a weight repeats its row."""
        columns, values, weights = read_training_rows(X, sample_weight)
        if y is None and self.scaling == "learned":
            raise InputError("scaling='learned' requires y to be passed, but the target y is None.")
        automatic = "auto" in read_directions(self.directions, columns.names)
        if y is not None and (automatic or self.scaling == "learned"):
            targets = read_merits(read_target(y, X, len(values)), weights)
        else:
            targets = np.zeros(len(values))
        return self._fit_sample(Sample(columns, values, targets, weights).weighted(weights))

    def transform(self, X: Data) -> FloatArray:
        """Return the utilities of the rows of `X`, with the columns in the order of training."""
        check_is_fitted(self)
        return self._utilities(self._columns.read(X, self)[0])

    @property
    def directions_(self) -> pd.Series:
        words = ["decreasing" if falls else "increasing" for falls in self._decreasing]
        return pd.Series(words, index=list(self._columns.names), name="direction")

    @property
    def curves_(self) -> dict[Name, pd.Series]:
        curves = {}
        for name, curve in zip(self._columns.names, self._curves, strict=True):
            labels = self._columns.categories.get(name)
            if labels is None:
                curves[name] = pd.Series(curve.utilities, curve.knots.copy(), name=name, copy=True)
            else:
                index = pd.CategoricalIndex(labels, labels, ordered=True)
                curves[name] = pd.Series(curve(np.arange(float(len(labels)))), index, name=name)
        return curves

    def _fit_sample(self, sample: Sample) -> Self:
        scaling = one_of("scaling", self.scaling, SCALINGS)
        stated = np.array(read_directions(self.directions, sample.columns.names))
        given_lines = self._lines_between_bounds(sample.columns.names)
        levels = [Levels.of(column, sample.weights) for column in sample.values.T]
        decreasing = stated == "decreasing"
        if (stated == "auto").any():
            decreasing |= (stated == "auto") & find_decreasing(
                np.column_stack([column.row_ranks() for column in levels]),
                Levels.of(sample.targets, sample.weights).row_ranks(),
                sample.weights,
                presume_increasing=scaling is None,
            )
        falling = decreasing.tolist()
        if scaling == "learned":
            curves = learn_curves(levels, falling, sample.targets, sample.weights)
        elif scaling == "ecdf":
            curves = [column.ecdf(not falls) for column, falls in zip(levels, falling, strict=True)]
        else:
            rising = _rising_curves(scaling, sample.columns, levels, given_lines)
            curves = [
                c.mirrored() if falls else c for c, falls in zip(rising, falling, strict=True)
            ]
        self._columns, self._curves, self._decreasing = sample.columns, curves, falling
        sample.columns.describe(self)
        return self

    def _utilities(self, values: FloatArray) -> FloatArray:
        return utilities_of(self._curves, values)

    def _lines_between_bounds(self, criteria: Sequence[Name]) -> dict[Name, Curve]:
        if self.bounds is None:
            return {}
        if self.scaling != "minmax" or not isinstance(self.bounds, Mapping):
            raise InputError(
                "bounds needs scaling='minmax', and is a mapping from names to (low, high)."
            )
        require_known(self.bounds, criteria, "bounds")
        lines = {}
        for name, ends in self.bounds.items():
            where = f"bounds[{name!r}]"
            knots = [finite_number(where, end) for end in ends] if np.shape(ends) == (2,) else []
            if not knots or knots[0] >= knots[1]:
                raise InputError(f"{where} must be (low, high) with low < high; got {ends!r}.")
            lines[name] = Curve(np.array(knots), _IDENTITY.utilities)
        return lines


def _rising_curves(
    scaling: str | None, columns: Columns, levels: list[Levels], given_lines: Mapping[Name, Curve]
) -> list[Curve]:
    named = list(zip(columns.names, levels, strict=True))
    if scaling == "rank":
        return [column.mid_ranks() for column in levels]
    if scaling == "minmax":
        return [given_lines.get(name, column.min_max()) for name, column in named]
    for name, column in named:
        low, high = column.values[[0, -1]]
        if low < -ROUNDING or high > 1 + ROUNDING:
            raise InputError(
                f"With scaling=None every column must be a utility in [0, 1], but column {name!r} "
                f"of X runs from {low:g} to {high:g}. Choose a scaling, such as 'rank'."
            )
    return [_IDENTITY] * len(levels)
