"""Columns of text or unordered categories: their levels, and what only looks like levels."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from numbers import Number, Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.tables import (
    EntryTypeError,
    NumbersAsTextError,
    is_missing,
    refuse_missing,
    row_label,
    spells_a_number,
)
from fuzzymeasure._learning.data.classes import places_among
from fuzzymeasure._learning.data.individuals import FEWEST_INDIVIDUALS
from fuzzymeasure._types import IntArray

MOST_LEVELS = 1000
"""A column with more levels is refused, as each is a coefficient of the additive model."""
_FEW_LEVELS = 10
"""Up to this many labels are taken as levels, and not as identifiers, even if each has one row."""
_MANY_LEVELS = 100
"""More labels than this are identifiers unless they have `FEWEST_INDIVIDUALS` rows on average."""
_FORMATTED_NUMBER = re.compile(r"[-+−(]?[$€£¥]?\s?\d[\d.,'\s]*[%€)]?")
_WHOLE_DECIMAL = re.compile(r"^(-?\d+)\.0+$")
_NEARLY_ALL = 0.9
"""With numbers in this share of its rows, a column's other entries are stray remarks."""


def holds_levels(column: pd.Series) -> bool:
    """Tell whether a column holds unordered categories or any text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return not column.dtype.ordered
    return column.dtype.kind in "OU" and any(isinstance(entry, str) for entry in column)


def factorised(column: pd.Series, *, strip: bool = True) -> tuple[IntArray, np.ndarray]:
    """Return each row's place among the distinct labels, or -1 if it is missing, and those labels.

    With `strip`, they lose the spaces around them, and a blank one is missing.
    """
    entries = np.where(is_missing(column), None, column) if column.dtype == object else column.array
    try:
        codes, distinct = pd.factorize(entries)
    except TypeError as error:
        raise EntryTypeError(
            f"Column {column.name!r} of X holds an entry that cannot be a label: {error}."
        ) from error
    labels = distinct.astype(object)
    tidy = [(x.strip() or None) if strip and isinstance(x, str) else x for x in labels]
    places, labels = pd.factorize(np.fromiter([*tidy, None], dtype=object))
    return places[codes], labels


def read_levels(column: pd.Series) -> pd.Index:
    """Return the levels that occur, in an order that does not depend on that of the rows."""
    codes, distinct = factorised(column)
    column, codes = column[codes >= 0], codes[codes >= 0]
    levels, counts = distinct.tolist(), np.bincount(codes)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        _require_words(column, codes, distinct)
        levels = _distinct_levels(distinct, counts)
    counts = np.bincount(level_places(distinct, levels), counts, len(levels))
    _require_repeats(levels, counts, column.name)
    levels.sort(key=lambda level: (_value(level), _spelling(level), repr(level)))
    return pd.Index(levels, dtype=object, tupleize_cols=False)


def group_codes(labels: pd.Series) -> IntArray:
    """Return each row's group as a number, which keeps the order of labels that have one."""
    refuse_missing(labels, "groups", "Give every row a group, if need be one of its own.")
    if labels.dtype.kind in "OU" and not isinstance(labels.dtype, pd.CategoricalDtype):
        codes, distinct = pd.factorize(labels.to_numpy(dtype=object))
        levels = _distinct_levels(distinct, np.bincount(codes))
        labels = pd.Series(levels, dtype=object).iloc[level_places(distinct, levels)[codes]]
    return pd.factorize(labels, sort=True)[0]


def _distinct_levels(labels: np.ndarray, counts: IntArray) -> list[Any]:
    """Return one label for all that spell the same level: the most frequent, and text if any is."""
    pairs = sorted(zip(labels, counts, strict=True), key=lambda pair: (-pair[1], str(pair[0])))
    ranked = [label for label, _ in pairs]
    texts = list({_spelling(x): x for x in reversed(ranked) if isinstance(x, str)}.values())
    return texts + [x for x, i in zip(ranked, level_places(ranked, texts), strict=True) if i < 0]


def level_places(labels: Any, levels: Sequence[Any]) -> IntArray:
    """Return the place of each label among the levels, or -1.

    A label that is no level stands for the only one with its spelling. Failing that, a number and
    a text stand for each other if they have one value, since a reader of files makes 7 of "007".
    """
    places = places_among(labels, levels)
    if (places < 0).any():
        by_spelling = _only_places(map(_spelling, levels))
        by_value = _only_places((isinstance(level, str), _value(level)) for level in levels)
        for i in np.flatnonzero(places < 0):
            is_text, value = isinstance(labels[i], str), _value(labels[i])
            twin = -1 if math.isinf(value) else by_value.get((not is_text, value), -1)
            places[i] = by_spelling.get(_spelling(labels[i]), twin)
    return places


def _only_places(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """Return the place of each key, or -1 for one that occurs several times."""
    places: dict[Hashable, int] = {}
    for place, key in enumerate(keys):
        places[key] = -1 if key in places else place
    return places


def _spelling(label: Any) -> str:
    """Return the text that stays the same in any letter case, Unicode form or type of number."""
    return _WHOLE_DECIMAL.sub(r"\1", normalize("NFKC", normalize("NFKC", str(label)).casefold()))


def _value(label: Any) -> float:
    """Return the number that a label is or spells, or else infinity."""
    try:
        value = float(label) if isinstance(label, str | Real) else math.inf
    except (ValueError, OverflowError):
        return math.inf
    return value if math.isfinite(value) else math.inf


def _require_words(labels: pd.Series, codes: IntArray, distinct: np.ndarray) -> None:
    """Refuse a column that is mostly numbers, whose order and size would be lost as levels."""
    where = f"Column {labels.name!r} of X"

    def cell(row: int) -> str:
        return f"at row {row_label(labels, row)}: {distinct[codes[row]]!r}"

    plain = np.array([isinstance(label, str | Number | np.bool_) for label in distinct], bool)
    if not plain.all():
        raise InputError(
            f"{where} holds text, and something that is neither text nor a number "
            f"{cell(int(np.argmin(plain[codes])))}. Make it one of them, or drop it."
        )
    numbers = np.array([not isinstance(x, str) or spells_a_number(x) for x in distinct], bool)
    formatted = np.array([bool(_FORMATTED_NUMBER.fullmatch(str(x))) for x in distinct], bool)
    alike = numbers | formatted
    amounts, words = (len({_spelling(x) for x in distinct[chosen]}) for chosen in (alike, ~alike))
    with_remarks = amounts > 1 and alike[codes].mean() >= _NEARLY_ALL
    if not amounts or (amounts < words and not with_remarks):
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


def _require_repeats(labels: list[Any], counts: np.ndarray, name: Any) -> None:
    levels, rows = len(counts), int(counts.sum())
    mostly_single = levels > _FEW_LEVELS and 2 * int((counts == 1).sum()) > rows
    if mostly_single or (levels > _MANY_LEVELS and rows < FEWEST_INDIVIDUALS * levels):
        raise InputError(
            f"Column {name!r} of X has {levels:,} different labels in {rows:,} rows, such as "
            f"{labels[counts.argmin()]!r}, so it looks like identifiers, from which nothing can be "
            "learned about new rows. Drop the column, or make it the index."
        )
    if levels > MOST_LEVELS:
        raise InputError(
            f"Column {name!r} of X has {levels:,} levels, and the limit is {MOST_LEVELS:,}. Merge "
            "the rare ones, or drop the column if it holds identifiers."
        )
