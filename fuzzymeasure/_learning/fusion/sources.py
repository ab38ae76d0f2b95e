"""Sources that are scikit-learn classifiers: their names, their fits, and their outputs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._learning.fusion.outputs import aligned
from fuzzymeasure._types import Data, FloatArray, IntArray, Name


def named_pairs(estimators: Any) -> dict[Any, Any]:
    """Return the sources by name, or none if `estimators` is anything but named pairs."""
    try:
        return dict(estimators) if isinstance(estimators, list | tuple | Mapping) else {}
    except (TypeError, ValueError):
        return {}


def read_sources(estimators: Any, reserved: list[str]) -> dict[Any, Any]:
    """Return the sources that are not dropped. `reserved` are the names of the other arguments."""
    pairs = named_pairs(estimators).items()
    sources = {name: s for name, s in pairs if not (isinstance(s, str) and s == "drop")}
    if not sources:
        raise InputError(
            'estimators must be "precomputed", or pairs of a name and a classifier, such as '
            f'[("forest", forest), ("svm", svm)]; got {estimators!r}.'
        )
    if not isinstance(estimators, Mapping):
        read_criteria([name for name, _ in estimators], "estimators")
    for name, source in sources.items():
        if not isinstance(name, str) or name in reserved or "__" in name:
            raise InputError(
                f"The name {name!r} in estimators must be text without '__' that names no other "
                "argument, so that set_params can find it. Rename it."
            )
        if not (hasattr(source, "predict_proba") or hasattr(source, "decision_function")):
            raise InputError(
                f"The source {name!r} has neither predict_proba nor decision_function. Give a "
                'classifier that has one, or pass its outputs with estimators="precomputed".'
            )
    return sources


def classes_of(name: Name, source: Any) -> pd.Index:
    if not hasattr(source, "classes_"):
        raise InputError(
            f"The source {name!r} is not fitted: it has no classes_. Fit it first, or leave that "
            "to the fusion with cv=5. A FrozenEstimator around it stays fitted through a clone."
        )
    return pd.Index(source.classes_)


def output_of(name: Name, source: Any, X: Data, classes: np.ndarray) -> FloatArray:
    """Return a fitted source's probabilities, or else the softmax of its decision function."""
    labels = classes_of(name, source)
    with _blaming(name):
        if hasattr(source, "predict_proba"):
            values = np.asarray(source.predict_proba(X))
        else:
            scores = np.asarray(source.decision_function(X))
            values = softmax(scores if scores.ndim > 1 else np.outer(scores, [0, 1]), axis=1)
    # Three classes have three pairs too, so only the argument tells.
    shapes = source.get_params().items() if hasattr(source, "get_params") else ()
    pairwise = any(k.endswith("decision_function_shape") and v == "ovo" for k, v in shapes)
    pairwise = pairwise and len(labels) > 2 and not hasattr(source, "predict_proba")
    if pairwise or values.shape[1:] != labels.shape:
        raise InputError(
            f"The source {name!r} does not give one column for each of its {len(labels)} classes. "
            "If it is a support vector machine, set decision_function_shape='ovr'."
        )
    return aligned(name, pd.DataFrame(values, columns=labels), classes)


def read_folds(cv: Any, X: Data, y: IntArray) -> list[tuple[IntArray, IntArray]]:
    """Return the rows that train and those that test, for each fold."""
    from sklearn.model_selection import check_cv  # slow to import

    try:
        splits, rows = check_cv(cv, y, classifier=True).split(X, y), np.arange(y.size)
        folds = [(rows[train], rows[test]) for train, test in splits]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f'cv must be "prefit", a number of folds, a splitter or a list of (train, test) rows: '
            f"{error}"
        ) from error
    if not folds or any(np.isin(test, train).any() for train, test in folds):
        raise InputError(
            "cv must have a fold, and none may test on a row that it trains on. Give it a number "
            "of folds, or a splitter that keeps the two sides apart."
        )
    return folds


def fit_source(
    name: Name,
    source: Any,
    data: tuple[Data, np.ndarray, FloatArray | None],
    fold: tuple[IntArray, IntArray] | None,
    classes: np.ndarray,
) -> Any:
    """Return a clone that is fitted to all rows, or for a fold the outputs on its test rows."""
    X, y, weights = (
        each if each is None or fold is None else _safe_indexing(each, fold[0]) for each in data
    )
    with _blaming(name):
        fitted = clone(source)
        fitted.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    if fold is None:
        return fitted
    return output_of(name, fitted, _safe_indexing(data[0], fold[1]), classes)


@contextmanager
def _blaming(name: Name) -> Iterator[None]:
    """Name the source under its own exception, whose type callers may rely on."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This was raised by the source {name!r} of the fusion.")
        raise
