"""Columns of text or unordered categories: their levels, and what only looks like levels."""

import re
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.tables import (
    EntryTypeError,
    NumbersAsTextError,
    is_missing,
    row_label,
    spells_a_number,
)

MOST_LEVELS = 1000
_FEW_LEVELS = 10
"""Up to this many levels are believed even if each has one row."""
_MANY_LEVELS = 100
_ROWS_OF_MANY = 3
"""More than `_MANY_LEVELS` levels need this many rows each, on average."""
_FORMATTED_NUMBER = re.compile(r"[-+−(]?[$€£¥]?\s?\d[\d.,'\s]*[%€)]?")


def holds_levels(column: pd.Series) -> bool:
    """Tell whether a column holds unordered categories or any text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return not column.dtype.ordered
    return column.dtype.kind in "OU" and any(isinstance(entry, str) for entry in column)


def tidied(column: pd.Series) -> pd.Series:
    """Return the labels without the spaces around them. A blank label is missing."""
    labels = np.where(is_missing(column), None, column.to_numpy(dtype=object))
    try:
        codes, distinct = pd.factorize(labels)
    except TypeError as error:
        raise EntryTypeError(
            f"Column {column.name!r} of X holds an entry that cannot be a label: {error}."
        ) from error
    tidy = [(label.strip() or None) if isinstance(label, str) else label for label in distinct]
    labels = np.fromiter([*tidy, None], dtype=object)[codes]
    return pd.Series(labels, column.index, dtype=object, name=column.name)


def read_levels(column: pd.Series) -> pd.Index:
    """Return the levels that occur, in an order that does not depend on that of the rows."""
    labels = tidied(column).dropna()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        _require_words(labels)
    counts = labels.value_counts()
    _require_repeats(counts, column.name)
    return pd.Index(sorted(counts.index, key=_sorting_key), dtype=object, tupleize_cols=False)


def _sorting_key(label: Any) -> tuple[float, str]:
    return (float(label), "") if isinstance(label, int | float) else (np.inf, str(label))


def _require_words(labels: pd.Series) -> None:
    """Refuse a column that is mostly numbers, whose order and size would be lost as levels."""
    where = f"Column {labels.name!r} of X"

    def cell(row: int) -> str:
        return f"at row {row_label(labels, row)}: {labels.iloc[row]!r}"

    plain = [isinstance(label, str | Number | np.bool_) for label in labels]
    if not all(plain):
        raise InputError(
            f"{where} holds text, and something that is neither text nor a number "
            f"{cell(plain.index(False))}. Make it one of them, or drop it."
        )
    codes, distinct = pd.factorize(labels)
    numbers = np.array([not isinstance(x, str) or spells_a_number(x) for x in distinct], bool)
    formatted = np.array([bool(_FORMATTED_NUMBER.fullmatch(str(x))) for x in distinct], bool)
    alike = numbers | formatted
    if not alike.any() or max(alike.mean(), alike[codes].mean()) < 0.5:
        return
    as_levels = 'If the entries are labels, convert the column with .astype("category").'
    if not alike.all():
        raise InputError(
            f"{where} holds text {cell(int(np.argmin(alike[codes])))}. Make it a number or a "
            f"missing value (NaN), or drop it. {as_levels}"
        )
    texts = np.array([isinstance(label, str) for label in distinct], bool)
    culprits = texts if numbers.all() else ~numbers
    raise NumbersAsTextError(
        f"{where} holds text {cell(int(np.argmax(culprits[codes])))}. Convert it to numbers. "
        f"{as_levels}"
    )


def _require_repeats(counts: pd.Series, name: Any) -> None:
    levels, rows = len(counts), int(counts.sum())
    mostly_single = levels > _FEW_LEVELS and 2 * int((counts == 1).sum()) > rows
    if mostly_single or (levels > _MANY_LEVELS and rows < _ROWS_OF_MANY * levels):
        raise InputError(
            f"Column {name!r} of X has {levels:,} different labels in {rows:,} rows, such as "
            f"{counts.index[-1]!r}, so it looks like identifiers, from which nothing can be "
            "learned about new rows. Drop the column, or make it the index."
        )
    if levels > MOST_LEVELS:
        raise InputError(
            f"Column {name!r} of X has {levels:,} levels, and the limit is {MOST_LEVELS:,}. Merge "
            "the rare ones, or drop the column if it holds identifiers."
        )
