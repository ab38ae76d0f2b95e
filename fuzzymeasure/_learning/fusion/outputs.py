"""What the sources say of some rows: one probability for each row, class and source."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.criteria import list_names, read_criteria, require_known
from fuzzymeasure._inputs.rounding import SINGLE_ERROR
from fuzzymeasure._inputs.tables import as_frame, has_labels, match_rows, read_with_gaps
from fuzzymeasure._learning.data.classes import as_list, places_among
from fuzzymeasure._types import Data, FloatArray, IntArray, Name

Outputs = dict[Name, FloatArray]
"""For each source, rows × classes. The arrays may be the caller's own."""

_SHAPES = "an array of the shape (rows, classes, sources), or a mapping from names to tables"
_LEAST_GAIN, _SIGNIFICANT = 0.1, 5.0
"""Another order of a source's columns is reported if it adds so much to the probability of the true
class, and so many standard errors."""


def read_tables(
    P: Data, names: tuple[Name, ...] | None = None, hint: str = ""
) -> dict[Name, pd.DataFrame]:
    """Return a frame for each source, all with the same rows. It may share memory with `P`."""
    if not isinstance(P, Mapping):
        try:
            array = np.ma.filled(P, np.nan) if np.ma.is_masked(P) else np.asarray(P)
        except ValueError as error:
            raise InputError(f"X must be {_SHAPES}: {error}") from None
        if array.ndim != 3 or (names and array.shape[2] != len(names)):
            sources = f" The sources are {list_names(names)}." if names else ""
            raise InputError(f"X must be {_SHAPES}; its shape is {array.shape}.{sources}{hint}")
        _refuse_swapped_axes(array)
        P = dict(zip(names or range(array.shape[2]), np.moveaxis(array, 2, 0), strict=True))
    given, tables = read_criteria(P, "X"), dict[Name, pd.DataFrame]()
    require_known(names or (), given, "X, which needs the outputs of every source")
    for name in names or given:
        table = as_frame(P[name], where := f"X[{name!r}]")
        leader, first = next(iter(tables.items()), (name, table))
        if len(table) != len(first):
            raise InputError(
                f"The source {name!r} has {len(table)} rows, and {leader!r} has {len(first)}. "
                "Give all sources the same rows."
            )
        tables[name] = match_rows(table, first, where)
    return tables


def shape_of(outputs: Mapping[Name, Any]) -> tuple[int, int]:
    """Return the numbers of rows and of classes."""
    return next(iter(outputs.values())).shape


def labels_of(table: pd.DataFrame, count: int) -> list[Any] | None:
    """Return the classes of the columns, or None if those are only numbered."""
    is_numbered = isinstance(table.columns, pd.RangeIndex) and table.shape[1] == count
    return table.columns.tolist() if has_labels(table) and not is_numbered else None


def further_classes(name: Name, labels: list[Any], known: list[Any]) -> list[Any]:
    """Return the classes that a source knows and `y` does not show."""
    places = places_among(labels, known)
    further = [label for label, place in zip(labels, places, strict=True) if place < 0]
    if further and len(labels) - len(further) < len(known):
        raise InputError(
            f"The source {name!r} has the classes {list_names(labels)}, but y has "
            f"{list_names(known)}. Give both the same labels."
        )
    return further


def aligned(name: Name, table: pd.DataFrame, classes: np.ndarray) -> FloatArray:
    """Return probabilities with a column for each class. One that the source lacks gets 0."""
    where, known = f"the source {name!r}", as_list(classes)
    values = table.to_numpy()
    if values.dtype.kind != "f" or not np.isfinite(values).all():
        values = read_with_gaps(table, where)
    _require_probabilities(values, table, where)
    if (labels := labels_of(table, len(known))) is None:
        if table.shape[1] != len(known):
            raise InputError(
                f"The source {name!r} has {table.shape[1]} columns for the {len(known)} classes "
                f"{list_names(known)}. Give one for each class, in that order. If y or a source "
                "lacks a class, map each name to a frame whose columns are labelled by class."
            )
        return values
    places = places_among(labels, known)
    if places.min(initial=0) < 0 or len(set(places)) < len(places):
        raise InputError(
            f"The source {name!r} has the classes {list_names(labels)}, but each must be one of "
            f"{list_names(known)}, and occur once. Give it the labels of y."
        )
    filled = np.zeros((len(values), len(known)))
    filled[:, places] = values
    return filled


def stacked(outputs: Outputs, rows: Any) -> FloatArray:
    """Return some rows as sources × rows × classes, each summing to 1. Only zeros mean no view."""
    P = np.array([each[rows] for each in outputs.values()], dtype=np.float64).clip(0)
    P[~P.any(axis=2)] = 1.0
    return np.divide(P, P.sum(axis=2, keepdims=True), out=P)


def compared(outputs: Outputs, y: IntArray, weights: FloatArray) -> tuple[pd.DataFrame, ...]:
    """Return each source's error rate, and the correlations of what they give the true class."""
    names, shares = list(outputs), weights / weights.sum()
    errors = [shares @ (each.argmax(axis=1) != y) for each in outputs.values()]
    truths = np.array([each[np.arange(y.size), y] for each in outputs.values()], dtype=np.float64)
    truths = (truths - (truths @ shares)[:, np.newaxis]) * np.sqrt(shares)
    spreads = np.linalg.norm(truths, axis=1, keepdims=True)
    truths /= np.where(spreads > SINGLE_ERROR, spreads, np.inf)  # a constant is like no other
    return pd.DataFrame({"error": errors}, names), pd.DataFrame(truths @ truths.T, names, names)


def warn_of_other_order(name: Name, P: FloatArray, y: IntArray, classes: np.ndarray) -> None:
    """Warn if the columns fit far better in another order, which half the rows choose."""
    centred = P - P.mean(axis=0)  # so that favouring a frequent class gains nothing
    covariances = np.zeros((len(classes),) * 2)
    np.add.at(covariances, y[::2], centred[::2])
    columns = linear_sum_assignment(covariances, maximize=True)[1]
    rows = np.flatnonzero((columns[y] != y) & (np.arange(y.size) % 2 == 1))
    gains = centred[rows, columns[y[rows]]] - centred[rows, y[rows]]
    if gains.sum() > max(_LEAST_GAIN * gains.size, _SIGNIFICANT * np.linalg.norm(gains)):
        given, better = (list_names(as_list(own)) for own in (classes, classes[columns.argsort()]))
        warn(
            f"The columns of the source {name!r} are taken in the order {given}, but {better} fits "
            "far better. Reorder them, or give a frame whose columns are labelled by class."
        )


def _require_probabilities(values: FloatArray, table: pd.DataFrame, where: str) -> None:
    if (wrong := ~((values >= -SINGLE_ERROR) & (values <= 1 + SINGLE_ERROR))).any():
        row, column = np.argwhere(wrong)[0]
        advice = (
            "Fill the row with zeros if the source has no view of it."
            if np.isnan(values[row, column])
            else "If these are logits or logarithms, pass scipy.special.softmax(them, axis=1). "
            "Divide votes or percentages by their total."
        )
        raise InputError(
            f"Row {table.index.tolist()[row]!r} of {where} holds {values[row, column]:g}, which "
            f"is no probability. {advice}"
        )


def _refuse_swapped_axes(array: np.ndarray) -> None:
    """With as many sources as classes, only the sums tell the two axes apart."""
    if array.dtype.kind == "f" and array.shape[1] == array.shape[2]:
        over_classes, over_sources = (np.allclose(array.sum(axis), 1) for axis in (1, 2))
        if over_sources and not over_classes:
            raise InputError(
                "The probabilities in X sum to 1 along its last axis, but its shape must be "
                "(rows, classes, sources). Pass X.transpose(0, 2, 1)."
            )
