"""The rows that an estimator is trained on, with their targets and weights."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.tables import match_rows, read_only, read_weights
from fuzzymeasure._learning.inputs.columns import Columns, read_frame
from fuzzymeasure._types import Data, FloatArray

_COUNTABLE = (0.1, 1e15)
"""The totals of weights that count rows. The least leaves room for a fold of weights that sum to
1; beyond the greatest, a float cannot add one row."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows. A larger target is better, and the targets of two classes are -1 and +1."""

    columns: Columns
    values: FloatArray
    targets: FloatArray
    weights: FloatArray
    rows: pd.Index
    """The user's labels of the rows, for messages."""

    def weighted(self, weights: FloatArray) -> "Sample":
        """Return the sample under other weights, without the rows that then weigh nothing."""
        kept = slice(None) if weights.all() else weights > 0
        values, targets = self.values[kept], self.targets[kept]
        return Sample(self.columns, values, targets, weights[kept], self.rows[kept])

    def with_targets(self, targets: FloatArray, factors: FloatArray | float = 1.0) -> "Sample":
        """Return the sample with these targets, and its weights multiplied by `factors`."""
        return replace(self, targets=targets, weights=_as_counts(self.weights * factors))


def read_training_rows(X: Data, sample_weight: Data) -> Sample:
    """Return the rows of `X` with their weights. The targets are 0 until `with_targets`."""
    if isinstance(X, pd.Series):
        raise InputError("X is a series. If it is the one criterion, pass X.to_frame().")
    frame = read_frame(X)
    for count, unit in zip(frame.shape, ("sample", "feature"), strict=True):
        if not count:
            raise InputError(
                f"X has 0 {unit}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(frame))
    columns, values = Columns.of(frame, weights > 0)
    targets = np.zeros(len(frame))
    return Sample(columns, read_only(values), targets, _as_counts(weights), frame.index)


def _as_counts(weights: FloatArray) -> FloatArray:
    """Return weights that can count rows as they are, and any others with a mean of 1."""
    relative = weights / weights.max()
    if _COUNTABLE[0] <= float(relative.sum()) * float(weights.max()) <= _COUNTABLE[1]:
        return weights
    return relative / relative[relative > 0].mean()
