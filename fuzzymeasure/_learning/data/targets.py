"""One target per row, as users hold it, and targets that are amounts."""

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.rounding import tied
from fuzzymeasure._inputs.tables import as_series, is_missing, match_rows, read_vector, row_label
from fuzzymeasure._types import Data, FloatArray


def read_target(y: Data, X: Data, length: int, *, fitting: bool = True) -> pd.Series:
    """Return one target for each row of `X`, none of them missing."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    target = as_series(match_rows(y, X, "y"), "y", length)
    if fitting and isinstance(y, np.ndarray) and y.ndim == 2:
        from sklearn.utils import column_or_1d  # slow to import

        column_or_1d(y, warn=True)  # scikit-learn's own warning, which its users filter for
    if (missing := is_missing(target)).any():
        row = row_label(target, int(np.argmax(missing)))
        raise InputError(f"y has a missing value (NaN) at row {row}. Drop that row.")
    return target


def read_amounts(target: pd.Series) -> FloatArray:
    """Return the targets as numbers, with those that are equal on paper made equal."""
    return tied(read_vector(target, "y"))


def standardised(
    targets: FloatArray, weights: FloatArray, some: FloatArray | None = None
) -> tuple[FloatArray, float, float]:
    """Return (targets − mean) / deviation, the mean, and the deviation (1 if all are equal).

    With `some` targets, the first result is of those only.
    """
    some = targets if some is None else some
    if targets.min() == targets.max():
        return np.zeros_like(some), float(targets[0]), 1.0
    unit = unit_of_amounts(targets)
    mean = float(np.average(targets / unit, weights=weights))
    centred = targets / unit - mean
    deviation = float(np.sqrt(np.average(centred**2, weights=weights)))
    return (some / unit - mean) / deviation, unit * mean, unit * deviation


def unit_of_amounts(amounts: FloatArray) -> float:
    """Return a power of two near the largest amount: it divides exactly, and squares then fit."""
    return float(np.ldexp(0.5, np.frexp(np.abs(amounts).max())[1]))
