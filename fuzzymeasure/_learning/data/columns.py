"""The columns that an estimator was trained on, and how rows are read as numbers by them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.criteria import is_numbered, list_names, read_criteria
from fuzzymeasure._inputs.frames import as_categorical, is_dictionary
from fuzzymeasure._inputs.tables import (
    EntryTypeError,
    as_frame,
    has_labels,
    match_columns,
    raise_together,
    read_with_gaps,
    row_label,
)
from fuzzymeasure._learning.data.individuals import FEWEST_INDIVIDUALS
from fuzzymeasure._learning.data.levels import factorised, holds_levels, level_places, read_levels
from fuzzymeasure._types import BoolArray, Data, FloatArray, Name

UNSEEN = np.inf
"""The value of a label that training did not show. That of a missing entry is NaN."""


@dataclass(frozen=True, eq=False)
class Columns:
    """The criteria seen in training. A label is read as its place in `categories`."""

    names: tuple[Name, ...]
    categories: Mapping[Name, pd.Index]
    unordered: frozenset[Name] = frozenset()
    """The criteria whose categories are levels with no order."""
    with_missing: frozenset[Name] = frozenset()
    """The criteria that had missing values."""
    pooled: frozenset[Name] = frozenset()
    """The criteria that had rare levels. Those, and any new ones, have the place after the last."""

    @classmethod
    def of(cls, frame: pd.DataFrame, counted: BoolArray) -> tuple["Columns", FloatArray]:
        """Return the columns as the `counted` rows show them, and the values of all rows."""
        names = read_criteria(frame.columns, "the columns of X")
        frame, categories, unordered, faults = frame.copy(deep=False), {}, set(), []
        for place, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True)):
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
                if not _are_amounts(dtype):
                    categories[name] = dtype.categories
            elif dtype.kind not in "fiub" and holds_levels(frame.iloc[:, place]):
                try:
                    categories[name] = read_levels(frame.iloc[counted, place])
                    unordered.add(name)
                except InputError as fault:  # the other columns' faults are reported with it
                    faults.append(fault)
                    frame.isetitem(place, np.zeros(len(frame)))
        columns = cls(names, categories, frozenset(unordered))
        try:
            values = columns._values(frame)
        except InputError as fault:
            faults.append(fault)
        raise_together(faults)
        places = np.flatnonzero((np.isnan(values).T & counted).any(axis=1))
        with_missing = frozenset(names[place] for place in places)
        return replace(columns, with_missing=with_missing), values

    def pooling(
        self, values: FloatArray, individuals_of: Callable[[FloatArray], FloatArray]
    ) -> tuple["Columns", FloatArray]:
        """Return the columns without the levels that too few individuals have, and the values.

        `individuals_of` tells for a column how many of them each row adds to its entry.
        """
        categories, pooled, values = dict(self.categories), set(), values.copy(order="F")
        for place, name in enumerate(self.names):
            if name not in self.unordered:
                continue
            known = np.isfinite(values[:, place])
            codes = values[known, place].astype(np.intp)
            individuals = individuals_of(values[:, place])
            holders = np.rint(np.bincount(codes, individuals[known], len(categories[name])))
            if not (kept := holders >= FEWEST_INDIVIDUALS).all():
                values[known, place] = np.where(kept, np.cumsum(kept) - 1, kept.sum())[codes]
                categories[name] = categories[name][kept]
                pooled.add(name)
        return replace(self, categories=categories, pooled=frozenset(pooled)), values

    def level_count(self, name: Name) -> int:
        """Return how many places the labels of an unordered column take; at least one."""
        return max(1, len(self.categories[name]) + (name in self.pooled))

    def read(self, X: Data, owner: str, *, quietly: bool = False) -> tuple[FloatArray, pd.Index]:
        """Return the values of new rows and their labels. `owner` names the estimator's class."""
        frame = self.select(X, owner)
        values = self._values(frame)
        if not quietly and not np.isfinite(values).all():
            self._warn_of_unseen(frame, values)
        return values, frame.index

    def select(self, X: Data, owner: str) -> pd.DataFrame:
        """Return the entries of new rows as they are, one column per criterion."""
        frame = read_frame(X)
        given = list(frame.columns)
        if is_numbered(given) and len(given) != len(self.names):
            raise InputError(
                f"X has {len(given)} features, but {owner} is expecting {len(self.names)} features "
                "as input: one column per criterion, as in training."
            )
        chosen = match_columns(given, self.names, "X", has_labels(frame))
        if chosen != list(range(len(given))):
            frame = frame.iloc[:, chosen]
        return frame if has_labels(frame) else frame.set_axis(list(self.names), axis=1)

    def describe(self, estimator: Any) -> None:
        """Give a fitted estimator the attributes by which scikit-learn knows its columns."""
        estimator.n_features_in_ = len(self.names)
        if all(isinstance(name, str) for name in self.names):
            estimator.feature_names_in_ = np.array(self.names, dtype=object)
        else:
            vars(estimator).pop("feature_names_in_", None)

    def _values(self, frame: pd.DataFrame) -> FloatArray:
        labelled = {place: name for place, name in enumerate(self.names) if name in self.categories}
        frame = frame.copy(deep=False) if labelled else frame
        for place, name in labelled.items():
            codes, labels = factorised(frame.iloc[:, place], strip=name in self.unordered)
            places = level_places(labels, self.categories[name].tolist())
            frame.isetitem(place, np.append(places, np.nan)[codes])
        try:
            values = read_with_gaps(frame, "X")
        except EntryTypeError as error:
            # scikit-learn's estimator checks look for "argument must be .* string.* number".
            raise EntryTypeError(
                f"{error} Each entry of this argument must be a string or a number."
            ) from None
        for place, name in labelled.items():
            other = len(self.categories[name]) if name in self.pooled else UNSEEN
            values[values[:, place] < 0, place] = other
        return values

    def _warn_of_unseen(self, frame: pd.DataFrame, values: FloatArray) -> None:
        for place, name in enumerate(self.names):
            unseen, missing = values[:, place] == UNSEEN, np.isnan(values[:, place])
            if unseen.any():
                labels = pd.unique(frame.iloc[unseen, place].astype(object)).tolist()
                warn(
                    f"Column {name!r} of X holds {list_names(labels)}, which training did not "
                    f"show, first at row {row_label(frame, int(np.argmax(unseen)))}. Such rows get "
                    "the column's mean utility. Its categories in training were "
                    f"{list_names(self.categories[name].tolist())}."
                )
            if missing.any() and name not in self.with_missing:
                warn(
                    f"Column {name!r} of X has a missing value at row "
                    f"{row_label(frame, int(np.argmax(missing)))}, and had none in training. Such "
                    "rows get the column's mean utility."
                )


def read_frame(X: Data) -> pd.DataFrame:
    """Return the rows as a frame, after the refusals that scikit-learn's checks ask for."""
    frame = as_frame(X, "X")
    if not has_labels(frame) and len(frame) == 1 and np.asarray(X).ndim == 1:
        raise InputError(
            "X has one dimension. Reshape your data with .reshape(1, -1) if it is one row, or "
            "with .reshape(-1, 1) if it is one criterion."
        )
    if any(map(is_dictionary, frame.dtypes)):
        frame = pd.concat([as_categorical(column) for _, column in frame.items()], axis=1)
    if any(dtype.kind == "c" for dtype in frame.dtypes) and len(frame):
        columns = frame.select_dtypes("complexfloating")
        imaginary = columns.to_numpy().imag != 0
        row, place = divmod(int(np.argmax(imaginary)), columns.shape[1])
        raise InputError(
            f"Complex data not supported, but column {columns.columns.tolist()[place]!r} of X "
            f"holds {columns.iat[row, place]} at row {row_label(frame, row)}."
        )
    return frame


def _are_amounts(dtype: pd.CategoricalDtype) -> bool:
    """Tell whether the categories are numbers in their own order, which can stand as they are."""
    numbers = all(isinstance(entry, Real) for entry in dtype.categories)
    return numbers and dtype.categories.is_monotonic_increasing
