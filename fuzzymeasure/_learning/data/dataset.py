"""The training data as the user gave them, and as the arrays that a fit works on."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.rounding import SINGLE_ERROR
from fuzzymeasure._inputs.tables import as_series, match_rows, read_only, read_weights
from fuzzymeasure._learning.data.columns import Columns, read_frame
from fuzzymeasure._learning.data.individuals import count_individuals
from fuzzymeasure._learning.data.levels import group_codes
from fuzzymeasure._learning.data.targets import read_target
from fuzzymeasure._types import Data, FloatArray

_MOST_ROWS = 1e15
"""To a greater total a float cannot add one row, so such weights are no counts."""
_MOST_ROUNDING = 1e-3
"""A weight this far from a whole number is no count, however large it is."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows as numbers. A larger target is better; those of two classes are -1 and +1."""

    columns: Columns
    values: FloatArray
    targets: FloatArray
    weights: FloatArray
    individuals: FloatArray
    """How many individuals each row stands for. The copies of one have less than 1 each."""
    rows: pd.Index
    """The user's labels of the rows, for messages."""

    @property
    def frequencies(self) -> FloatArray:
        """The weights with a mean of 1 for each individual, as a likelihood needs them."""
        return self.weights * (self.individuals.sum() / self.weights.sum())

    @property
    def all_targets(self) -> tuple[FloatArray, FloatArray]:
        """The targets of the whole table, which these rows may be a part of, and their weights."""
        return self.targets, self.weights

    def __sizeof__(self) -> int:
        # Dask asks this before it moves a block to another worker, or spills it to disk.
        return sum(getattr(array, "nbytes", 0) for array in vars(self).values())

    def weighted(self, weights: FloatArray) -> "Sample":
        """Return the sample under other weights, without the rows that then weigh nothing."""
        kept = slice(None) if weights.all() else weights > 0
        parts = self.values, self.targets, weights, self.individuals, self.rows
        return Sample(self.columns, *(part[kept] for part in parts))


class Dataset:
    """The arguments of `fit`, with their rows matched.

    The entries of `X` and `y` are converted on first use, because the steps of a `Pipeline` may
    take a table that an estimator does not, and a scaler may not need `y`.
    """

    def __init__(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> None:
        X, y, sample_weight, groups = computed_together(X, y, sample_weight, groups)
        if isinstance(X, pd.Series):
            raise InputError("X is a series. If it is the one criterion, pass X.to_frame().")
        self.X, self.y, self.frame = X, y, read_frame(X)
        rows, _ = shape = self.frame.shape
        for count, unit in zip(shape, ("sample", "feature"), strict=True):
            if not count:
                raise InputError(
                    f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
                )
        self.sample_weight = read_weights(match_rows(sample_weight, X, "sample_weight"), rows)
        if are_counts(self.sample_weight):
            self.weights = self._counts = np.rint(self.sample_weight)
        else:  # they are relative, so their unit must not matter
            self._counts = (self.sample_weight > 0) * 1.0
            self.weights = _with_total(self.sample_weight, self._counts.sum())
        groups = match_rows(groups, X, "groups")
        self.groups = None if groups is None else group_codes(as_series(groups, "groups", rows))

    @property
    def columns(self) -> Columns:
        return self._converted[0]

    @cached_property
    def target(self) -> pd.Series:
        return read_target(self.y, self.X, len(self.frame))

    @property
    def may_be_recoded(self) -> bool:
        """Whether `y` has the form in which scikit-learn's wrappers pass on their class codes."""
        return isinstance(self.y, np.ndarray) and self.y.dtype == np.intp and self.y.min() >= 0

    def sample(
        self, targets: FloatArray, factors: FloatArray | None = None, *, holders: Any = None
    ) -> Sample:
        """Return all rows, also those of weight 0. `factors` multiply their weights.

        Given `holders(individuals, column)`, which tells how many individuals each row adds to its
        entry, no copies are looked for.
        """
        (columns, values), individuals = self._converted, self._counts
        if holders is None:
            ordered = np.array([name not in columns.unordered for name in columns.names])
            individuals = count_individuals(values, ordered, targets, individuals)
        of_column = partial(holders or (lambda all_of_them, _: all_of_them), individuals)
        columns, values = columns.pooling(values, of_column)
        weights = self.weights if factors is None else self.weights * factors
        if factors is not None and not are_counts(np.append(self.weights, factors)):
            weights = _with_total(weights, self.weights.sum())
        return Sample(columns, read_only(values), targets, weights, individuals, self.frame.index)

    @cached_property
    def _converted(self) -> tuple[Columns, FloatArray]:
        return Columns.of(self.frame, self.weights > 0)


def are_counts(weights: FloatArray) -> bool:
    slack = np.minimum(SINGLE_ERROR * weights, _MOST_ROUNDING)
    whole = (np.abs(weights - np.rint(weights)) <= slack).all()
    return bool(whole and weights.max() <= _MOST_ROWS and weights.sum() <= _MOST_ROWS)


def _with_total(weights: FloatArray, total: float) -> FloatArray:
    relative = weights / weights.max()
    return relative * (total / relative.sum())
