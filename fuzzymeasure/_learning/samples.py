"""The rows that an estimator is given: their columns, and how later rows are matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import is_numbered, list_names, read_criteria
from fuzzymeasure._inputs.tables import (
    as_frame,
    has_labels,
    match_columns,
    match_rows,
    read_table,
    read_weights,
)
from fuzzymeasure._types import Data, FloatArray, Name


class EntryTypeError(InputError, TypeError):
    """An entry is no number. scikit-learn expects a `TypeError` for that."""


@dataclass(frozen=True, eq=False)
class Columns:
    """The criteria seen in training. An ordered category is read as its place in `categories`."""

    names: tuple[Name, ...]
    categories: Mapping[Name, pd.Index]

    def read(self, X: Data, owner: Any) -> tuple[FloatArray, pd.Index]:
        """Return the values of new rows, one column a criterion, and the rows' labels."""
        frame = _read_frame(X)
        given = list(frame.columns)
        if is_numbered(given) and len(given) != len(self.names):
            raise InputError(
                f"X has {len(given)} features, but {type(owner).__name__} is expecting "
                f"{len(self.names)} features as input: one column a criterion, as in training."
            )
        chosen = match_columns(given, self.names, "X", has_labels(frame))
        if chosen != list(range(len(given))):
            frame = frame.iloc[:, chosen]
        if not has_labels(frame):
            frame = frame.set_axis(list(self.names), axis=1)
        return self._values(frame), frame.index

    def describe(self, estimator: Any) -> None:
        """Give a fitted estimator the attributes by which scikit-learn knows its columns."""
        estimator.n_features_in_ = len(self.names)
        if all(isinstance(name, str) for name in self.names):
            estimator.feature_names_in_ = np.array(self.names, dtype=object)
        else:
            vars(estimator).pop("feature_names_in_", None)

    def _values(self, frame: pd.DataFrame) -> FloatArray:
        if self.categories:
            frame = frame.copy(deep=False)
            for name, categories in self.categories.items():
                place = self.names.index(name)
                frame.isetitem(place, _places(frame.iloc[:, place], categories))
        try:
            return read_table(frame, "X").values
        except InputError as error:
            if "other than a real number" not in str(error):
                raise
            raise EntryTypeError(
                f"{error} The argument must be free of strings and all else that is no number."
            ) from None


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows. A larger target is better, and the targets of two classes are -1 and +1."""

    columns: Columns
    values: FloatArray
    targets: FloatArray
    weights: FloatArray

    def weighted(self, weights: FloatArray) -> "Sample":
        """Return the sample under other weights, without the rows that then weigh nothing."""
        kept = slice(None) if weights.all() else weights > 0
        return Sample(self.columns, self.values[kept], self.targets[kept], weights[kept])


def read_training_rows(X: Data, sample_weight: Data) -> tuple[Columns, FloatArray, FloatArray]:
    """Return the columns of `X`, its values, and one weight a row."""
    if isinstance(X, pd.Series):
        raise InputError("X is a series. If it is the one criterion, pass X.to_frame().")
    frame = _read_frame(X)
    for count, unit in zip(frame.shape, ("sample", "feature"), strict=True):
        if not count:
            raise InputError(
                f"X has 0 {unit}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    names = read_criteria(frame.columns, "the columns of X")
    categories = {
        name: dtype.categories
        for name, dtype in zip(names, frame.dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and not _are_amounts(dtype)
    }
    columns = Columns(names, categories)
    weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(frame))
    return columns, columns._values(frame), weights


def _read_frame(X: Data) -> pd.DataFrame:
    frame = as_frame(X, "X")
    if not has_labels(frame) and len(frame) == 1 and np.asarray(X).ndim == 1:
        raise InputError(
            "X has one dimension. Reshape your data with .reshape(1, -1) if it is one row, or "
            "with .reshape(-1, 1) if it is one criterion."
        )
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "c":
            raise InputError(f"Complex data not supported, but column {name!r} of X holds some.")
    return frame


def _are_amounts(dtype: pd.CategoricalDtype) -> bool:
    """Tell whether the categories are numbers in their own order, which can stand as they are."""
    categories = dtype.categories
    return all(isinstance(entry, Real) for entry in categories) and (
        categories.is_monotonic_increasing
    )


def _places(column: pd.Series, categories: pd.Index) -> FloatArray:
    places = categories.get_indexer(column.astype(object))
    unknown = (places < 0) & column.notna().to_numpy()
    if unknown.any():
        row = int(np.argmax(unknown))
        raise InputError(
            f"Column {column.name!r} of X holds {column.tolist()[row]!r} at row "
            f"{column.index.tolist()[row]!r}, which is none of its categories in training: "
            f"{list_names(categories.tolist())}."
        )
    return np.where(places < 0, np.nan, places)
