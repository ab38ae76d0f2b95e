"""Targets as users hold them: amounts, two classes, or classes in an order."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.tables import as_series, match_rows, read_vector
from fuzzymeasure._types import Data, FloatArray, IntArray


def read_target(y: Data, X: Data, length: int) -> pd.Series:
    """Return one target for each row of `X`, none of them missing."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    target = as_series(match_rows(y, X, "y"), "y", length)
    if isinstance(y, np.ndarray) and y.ndim == 2:
        column_or_1d(y, warn=True)  # scikit-learn's own warning, which its users filter for
    if (missing := target.isna().to_numpy()).any():
        row = target.index.tolist()[int(np.argmax(missing))]
        raise InputError(f"y has a missing value (NaN) at row {row!r}. Drop that row.")
    return target


def read_classes(target: pd.Series, weights: FloatArray) -> tuple[np.ndarray, IntArray]:
    """Return the sorted classes that carry weight, and each row's place among them, or -1."""
    labels = np.asarray(target)
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind in "fc":
        read_vector(target, "y")
    try:
        classes = np.sort(pd.unique(labels[weights > 0]))
    except TypeError as error:
        raise InputError(f"The labels in y must all be of one type: {error}") from error
    if len(classes) < 2:
        raise InputError(
            f"y has only one class, {classes.tolist()[0]!r}, among the rows with a positive "
            "weight; at least two are needed."
        )
    if _are_continuous(classes) and len(classes) > 2 * np.sqrt(len(labels)):
        raise InputError(
            f"y is continuous, with {len(classes)} different values, where classes are needed. "
            "Cut it into classes, or use ChoquetRegressor."
        )
    return classes, pd.Index(classes).get_indexer(labels)


def stated_order(target: pd.Series) -> list[Any] | None:
    """Return the labels from worst to best, if `target` is an ordered categorical."""
    ordered = isinstance(target.dtype, pd.CategoricalDtype) and target.dtype.ordered
    return target.dtype.categories.tolist() if ordered else None


def positive_class(classes: np.ndarray, pos_label: Any, target: pd.Series) -> int:
    """Return the place, 0 or 1, of the class that better rows belong to."""
    labels = classes.tolist()
    if len(labels) > 2:
        raise InputError(
            f"Only binary classification is supported. y has the classes {list_names(labels)}; "
            "if they have an order, use ChoquetOrdinalClassifier."
        )
    if pos_label is None:
        return labels.index(max(labels, key=(stated_order(target) or labels).index))
    if np.ndim(pos_label) or pos_label not in labels:
        raise InputError(f"pos_label is {pos_label!r}, but the classes are {list_names(labels)}.")
    return labels.index(pos_label)


def worst_to_best(classes: np.ndarray, order: Any, target: pd.Series) -> IntArray:
    """Return the places of the sorted `classes` in the order that the user means."""
    labels = classes.tolist()
    if order is None:
        order = stated_order(target)
    if order is None:
        if not all(isinstance(label, Real) for label in labels):
            raise InputError(
                f"The labels {list_names(labels)} of y have no order. List them from worst to "
                "best in order=, or make y an ordered categorical."
            )
        order = labels
    if np.ndim(order) != 1 or len(set(order)) < len(order):
        raise InputError(f"order must list each class once, from worst to best; got {order!r}.")
    order = list(order)
    if left_out := [label for label in labels if label not in order]:
        raise InputError(f"order leaves out {list_names(left_out)}, which y holds.")
    return np.argsort([order.index(label) for label in labels])


def class_factors(
    class_weight: Any, target: pd.Series, classes: np.ndarray, places: IntArray, weights: FloatArray
) -> FloatArray:
    """Return the factor by which `class_weight` multiplies each row's weight."""
    if class_weight is None:
        return np.ones(len(places))
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in set(target.unique())]
        # A fold may lack a class, so an unknown label is a fault only if it displaces one.
        if unknown and not set(labels) <= set(class_weight):
            raise InputError(
                f"class_weight names {list_names(unknown)}, but the classes are "
                f"{list_names(labels)}."
            )
        factors = [
            finite_number(f"class_weight[{label!r}]", class_weight.get(label, 1), at_least=0)
            for label in labels
        ]
        if not all(factors):
            raise InputError(
                f"class_weight is 0 for {labels[factors.index(0)]!r}. Give every class a positive "
                "weight, or drop its rows."
            )
        return np.array(factors)[places]
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(places[weights > 0], weights[weights > 0])
        return (totals.mean() / totals)[places]
    raise InputError(
        f"class_weight must be None, 'balanced' or a mapping from classes; got {class_weight!r}."
    )


def read_merits(target: pd.Series, weights: FloatArray) -> FloatArray:
    """Return numbers that rise with the target, be it amounts, ordered classes or two labels."""
    if stated_order(target):
        return target.cat.codes.to_numpy(dtype=np.float64)
    if pd.api.types.infer_dtype(np.asarray(target)) != "string":
        return read_vector(np.asarray(target), "y")
    classes, places = read_classes(target, weights)
    if len(classes) > 2:
        raise InputError(
            f"The labels {list_names(classes.tolist())} of y have no order. Make y an ordered "
            "categorical."
        )
    return places.astype(np.float64)


def standardised(targets: FloatArray, weights: FloatArray) -> tuple[FloatArray, float, float]:
    """Return (targets − mean) / deviation, the mean, and the deviation (1 if all are equal)."""
    if not (span := float(np.ptp(targets))):
        return np.zeros_like(targets), float(targets[0]), 1.0
    mean = float(np.average(targets, weights=weights))
    deviation = span * float(np.sqrt(np.average(((targets - mean) / span) ** 2, weights=weights)))
    return (targets - mean) / deviation, mean, deviation


def _are_continuous(classes: np.ndarray) -> bool:
    return classes.dtype.kind == "f" and bool((classes != np.round(classes)).any())
