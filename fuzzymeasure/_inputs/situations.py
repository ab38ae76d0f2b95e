"""Which rows were offered together, what was chosen or ranked among them, and their weights."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.row_order import is_dask
from fuzzymeasure._inputs.tables import as_frame, as_series, match_rows, read_weights, row_label
from fuzzymeasure._types import BoolArray, Data, FloatArray, IntArray


class Situations(NamedTuple):
    """The situations, numbered in the order in which they first appear."""

    of_row: IntArray
    labels: pd.DataFrame
    """One line for each, with as many columns as a label has."""

    def names(self, which: Any = slice(None)) -> list[Any]:
        columns = [column.tolist() for _, column in self.labels.iloc[which].items()]
        return list(zip(*columns, strict=True)) if columns[1:] else columns[0]

    def refuse(self, faulty: BoolArray, message: str) -> None:
        """Raise a message in which {} stands for the first faulty situation, if there is one."""
        if count := np.count_nonzero(faulty):
            others = f" (and {count - 1} more)" if count > 1 else ""
            name = self.names([faulty.argmax()])[0]
            raise InputError(message.format(f"the situation {name!r}{others}"))

    def sums(self, numbers: Any = None) -> Any:
        return np.bincount(self.of_row, numbers, len(self.labels))

    def shared(self, numbers: FloatArray, argument: str) -> FloatArray:
        """Return the number that the rows of each situation have in common."""
        each = np.zeros(len(self.labels))
        np.maximum.at(each, self.of_row, numbers)
        self.refuse(
            self.sums(each[self.of_row] != numbers) > 0,
            f"{argument} differs between the rows of {{}}. A weight belongs to a whole situation: "
            "give all its rows the same.",
        )
        return each


def read_situations(data: Data, length: int) -> Situations:
    """Read one hashable label per row, or a table whose lines are the labels."""
    data = whole_labels(data)
    is_table = isinstance(data, Mapping) or len(getattr(data, "shape", ())) == 2
    frame = as_frame(data, "situation") if is_table else as_series(data, "situation").to_frame()
    if (count := frame.size and len(frame)) != length:
        raise InputError(f"situation has {count} labels for {length} rows; the lengths must match.")
    each = []
    for _, column in frame.items():
        try:
            each.append(codes := pd.factorize(column)[0])
        except TypeError as error:
            raise InputError(f"situation must hold labels, such as tuples: {error}.") from error
        if (codes < 0).any():
            row = row_label(column, int(codes.argmin()))
            raise InputError(f"situation is missing at row {row}. Label that row, or drop it.")
    of_row = reduce(lambda first, second: pd.factorize(first * length + second)[0], each)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
    return Situations(of_row, frame.iloc[firsts].set_axis(range(len(each)), axis=1))


def whole_labels(data: Data) -> Data:
    """Return a sequence of labels in a form in which NumPy will not take tuples apart."""
    return np.fromiter(data, object) if isinstance(data, list | tuple | pd.MultiIndex) else data


def is_per_row(weights: Data, row_count: Callable[[], int]) -> bool:
    """Tell whether `sample_weight` is other than one weight for each situation."""
    if weights is None or isinstance(weights, Mapping):
        return weights is None
    return is_dask(weights) or len(as_series(weights, "sample_weight")) == row_count()


def weights_of_situations(data: Data, situations: Situations, X: Data) -> FloatArray:
    """Read `sample_weight`, which has an entry for each row of `X` or for each situation."""
    length = len(situations.of_row)
    if not is_per_row(data, lambda: length):
        return read_situation_weights(data, situations)
    weights = read_weights(match_rows(data, X, "sample_weight"), length)
    return situations.shared(weights, "sample_weight")


def read_situation_weights(data: Data, situations: Situations) -> FloatArray:
    """Read weights by the situations' labels, or in the one order that those can have."""
    if isinstance(data, Mapping | pd.Series):
        names, by_label = situations.names(), dict(data.items())
        if len(by_label) < len(data):
            raise InputError("sample_weight repeats a label; give one per row or per situation.")
        situations.refuse(
            np.array([name not in by_label for name in names]),
            "sample_weight has no weight for {}. Label it by the situations, or give one per row.",
        )
        labels = pd.Index(names, tupleize_cols=False)
        return read_weights(pd.Series([by_label[name] for name in names], labels), len(names))
    if len(data) != (count := len(situations.labels)):
        raise InputError(
            f"sample_weight has {len(data)} entries; give one per row, or one for each of the "
            f"{count} situations."
        )
    with suppress(TypeError):  # labels of several types have no order
        labels = situations.labels.reset_index(drop=True)
        if labels.sort_values(list(labels.columns)).index.is_monotonic_increasing:
            return read_weights(data, count)
    raise InputError(
        "sample_weight has one entry per situation, but the situations do not appear in the order "
        "of their labels, so either order may be meant. Pass a mapping from labels to weights."
    )
