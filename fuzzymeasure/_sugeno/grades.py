"""Ordinal labels, which stand for equally spaced numbers from 0 to 1."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.frames import as_categorical
from fuzzymeasure._inputs.tables import as_series, read_vector, refuse_missing, row_label
from fuzzymeasure._measures.storage import TOLERANCE
from fuzzymeasure._types import FloatArray

_ONE_SCALE = (
    "The Sugeno integral needs X and y on one scale. Rescale them to [0, 1], or list the grades "
    "from worst to best, as in levels=[1, 2, 3, 4, 5] or levels=['bad', 'fair', 'good']."
)


def read_levels(levels: Any, columns: list[pd.Series]) -> tuple[pd.Index | None, FloatArray]:
    """Return any grades, from `levels` or else from ordered columns, and any levels as numbers."""
    if levels is None:
        ordered = (c for c in map(as_categorical, columns) if getattr(c.dtype, "ordered", False))
        orders = [column.cat.categories for column in ordered]
        if not orders or all(_are_scores(order) for order in orders):
            return None, np.empty(0)
        grades = max(orders, key=len)
        for order in orders:
            if [grade for grade in grades if grade in order] != list(order):
                shown = f"{list_names(list(order))} and {list_names(list(grades))}"
                raise InputError(f"X and y have the two orders {shown}. {_ONE_SCALE}")
    else:
        grades = pd.Index(as_series(levels, "levels").tolist())
        if len(grades) and _are_scores(grades):
            return None, np.union1d(grades.to_numpy(np.float64).clip(0, 1), [0.0, 1.0])
    if len(grades) < 2 or grades.hasnans or not grades.is_unique:
        raise InputError(
            "levels must be numbers in [0, 1], or two or more distinct grades from worst to best; "
            f"got [{list_names(list(grades))}]."
        )
    return grades, np.arange(len(grades)) / (len(grades) - 1)


def on_scale(column: pd.Series, grades: pd.Index | None, where: str) -> FloatArray:
    """Return a column as numbers in [0, 1]. Beside grades that are text, it may hold those."""
    column = as_categorical(column)
    refuse_missing(column, where, "Replace it, or drop it.")
    if grades is None or (column.dtype.kind in "fiub" and grades.dtype.kind not in "fiu"):
        is_text = pd.api.types.infer_dtype(column) == "string"
        values = np.full(len(column), -1.0) if is_text else read_vector(column, where)
    else:
        values = grades.astype(object).get_indexer(column.astype(object)) / (len(grades) - 1)
    if (outside := np.abs(values - 0.5) > 0.5 + TOLERANCE).any():
        row = int(outside.argmax())
        known = "" if grades is None else f" The grades are {list_names(list(grades))}."
        raise InputError(
            f"{where} holds {column.tolist()[row]!r} at row {row_label(column, row)}.{known} "
            f"{_ONE_SCALE}"
        )
    return values.clip(0, 1)


def table_on_scale(frame: pd.DataFrame, grades: pd.Index | None) -> pd.DataFrame:
    """Return X as numbers in [0, 1], with its labels."""
    columns = [on_scale(column, grades, f"Column {name!r} of X") for name, column in frame.items()]
    return pd.DataFrame(np.reshape(columns, frame.shape[::-1]).T, frame.index, frame.columns)


def _are_scores(entries: pd.Index) -> bool:
    return entries.dtype.kind in "fiu" and bool(np.all(np.abs(entries - 0.5) <= 0.5 + TOLERANCE))
