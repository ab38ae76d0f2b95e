"""A fitted estimator as the JSON that docs/format.md describes.

An estimator of another kind builds its own document from the public functions here.
"""

import json
import re
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of, whole_number
from fuzzymeasure._inputs.criteria import positions, read_interactions
from fuzzymeasure._inputs.documents import entries, field
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.saving.record import FitRecord, current_record
from fuzzymeasure._learning.saving.values import (
    NotSaved,
    from_saved,
    read_arguments,
    read_labels,
    saved_arguments,
    saved_labels,
    to_saved,
)
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._problem.solution import Report
from fuzzymeasure._types import FloatArray

_LABEL_TYPES = r"bool|object|str|float(32|64)|u?int(8|16|32|64)|(datetime|timedelta)64\[[mun]?s\]"
"""The NumPy types that `classes_` gets back. Any other is saved as "object"."""
_CHOSEN_BY_CV = ("interactions", "interaction_cost", "refits")
"""The arguments of which `best_params_` is silent where the plain default was chosen."""


def saved_model(estimator: Any) -> dict[str, Any]:
    """Return the fields of a document, but for its head."""
    model = estimator._model()
    return {
        "arguments": saved_arguments(estimator.get_params(deep=False)),
        **estimator.scaler_._document(),
        **saved_scaled(model.measure, model.scale),
        "intercepts": model.intercepts.tolist(),
        "classes": _saved_order(estimator) if hasattr(estimator, "classes_") else None,
        "fit": _saved_fit(estimator) if hasattr(estimator, "_record") else None,
        "search": saved_search(estimator) if hasattr(estimator, "cv_results_") else None,
    }


def read_model(kind: Any, document: dict[str, Any], read_scaler: Any) -> Any:
    """Return an estimator of this class, given the reader of the document's scaler."""
    estimator = read_estimator(kind, document)
    estimator.scaler_ = read_scaler(document)
    columns = estimator.scaler_._fitted.columns
    columns.describe(estimator)
    estimator.measure_, estimator.scale_ = read_scaled(document)
    if estimator.measure_.criteria != columns.names:
        raise InputError(
            'The criteria of "measure" must be the names of "columns", in their order.'
        )
    intercepts = np.array(entries(document, "intercepts", float), dtype=np.float64)
    ordinal = hasattr(kind, "order_")
    estimator.intercept_ = intercepts if ordinal or len(intercepts) != 1 else intercepts.item()
    if is_classifier(estimator):
        _read_order(estimator, field(document, "classes", dict), ordinal, document["version"])
    estimator._model()  # which checks the intercepts against the classes
    if (fit := field(document, "fit", dict, or_null=True)) is not None:
        _read_fit(estimator, fit)
    return estimator


def read_measure(record: dict[str, Any]) -> FuzzyMeasure:
    return FuzzyMeasure.from_json(json.dumps(record))


def saved_scaled(measure: SetFunction, scale: float) -> dict[str, Any]:
    return {"measure": json.loads(measure.to_json()), "scale": float(scale)}


def read_scaled(record: dict[str, Any]) -> tuple[FuzzyMeasure, float]:
    measure = read_measure(field(record, "measure", dict))
    return measure, finite_number('"scale"', field(record, "scale", float), at_least=0)


def saved_classes(classes: np.ndarray) -> dict[str, Any]:
    name = "str" if classes.dtype.kind == "U" else classes.dtype.name
    kind = name if re.fullmatch(_LABEL_TYPES, name) else "object"
    return {"labels": saved_labels(classes, "y"), "type": kind}


def read_classes(record: dict[str, Any], most: float = np.inf) -> np.ndarray:
    labels = read_labels(field(record, "labels", list), "labels")
    if not re.fullmatch(_LABEL_TYPES, kind := field(record, "type", str)):
        raise InputError(f'"type" must be a NumPy type of labels, such as "int64"; got {kind!r}.')
    if not 2 <= len(labels) <= most:
        raise InputError(f'"labels" holds {len(labels)} classes, which this estimator cannot have.')
    classes = np.fromiter(labels, dtype=object)
    try:
        classes = (
            pd.Series(classes).astype(kind).to_numpy() if "[" in kind else classes.astype(kind)
        )
    except (TypeError, ValueError, OverflowError):
        classes = np.empty(0)
    if list(pd.Series(classes)) != labels:
        raise InputError(f'The "labels" are not all of the "type" {kind}.')
    return classes


def saved_report(report: Report) -> dict[str, Any]:
    return saved_arguments(asdict(report))


def read_report(record: dict[str, Any]) -> Report:
    solver, status = (field(record, key, str) for key in ("solver", "status"))
    seconds, gap, violation = (read_number(record, key) for key in ("seconds", "gap", "violation"))
    iterations = whole_number('"iterations"', field(record, "iterations", float), at_least=0)
    return Report(solver, status, seconds, iterations, gap, violation)


def read_array(record: dict[str, Any], key: str, *shape: int) -> FloatArray:
    """Return a field of finite numbers, in nested lists of this shape."""
    cells = np.array(field(record, key, list), dtype=object)
    if cells.shape != shape:
        raise InputError(f'"{key}" must hold {" × ".join(map(str, shape))} numbers.')
    return np.reshape([finite_number(f'Each entry of "{key}"', x) for x in cells.flat], shape)


def _saved_order(estimator: Any) -> dict[str, Any]:
    return saved_classes(np.asarray(estimator.classes_)) | {
        "positive": estimator._positive_place() if hasattr(estimator, "pos_label_") else None,
        "ranks": estimator._class_ranks().tolist() if hasattr(estimator, "order_") else None,
    }


def _saved_fit(estimator: Any) -> dict[str, Any]:
    record, sets = dict(current_record(estimator)), estimator.interactions_
    has_importances = record.pop("measure") is not None
    return record | {
        "alpha": to_saved(estimator.alpha_),
        "k_additive": int(estimator.k_additive_),
        "interactions": None if sets is None else list(map(list, sets)),
        "correction": to_saved(estimator.correction_),
        "report": saved_report(estimator.report_),
        "importances": estimator.feature_importances_.tolist() if has_importances else None,
    }


def saved_search(estimator: Any) -> dict[str, Any]:
    results = estimator.cv_results_.astype(object).to_dict("records")
    return {
        "best": saved_arguments(estimator.best_params_),
        "results": list(map(saved_arguments, results)),
    }


def read_estimator(kind: Any, document: dict[str, Any]) -> Any:
    """Return the unfitted estimator. A plain one opens a CV model with what that has chosen."""
    saved_as = field(document, "estimator", str)
    if saved_as not in (kind._saved_as, f"{kind._saved_as}CV"):
        raise InputError(
            f"It holds a {saved_as[:40]}, which {kind.__name__}.from_json cannot open. Use the "
            "from_json of that class."
        )
    arguments = read_arguments(field(document, "arguments", dict))
    search = field(document, "search", dict, or_null=True)
    best = {} if search is None else read_arguments(field(search, "best", dict))
    if saved_as != kind._saved_as:
        arguments = {k: v for k, v in arguments.items() if k not in _CHOSEN_BY_CV} | best
    estimator = kind(**{k: v for k, v in arguments.items() if k in kind._get_param_names()})
    if hasattr(estimator, "loss"):
        _check_loss(estimator.loss, "arguments", is_classifier(estimator))
    if search is not None and saved_as == kind._saved_as:
        estimator.best_params_ = best
        estimator.cv_results_ = pd.DataFrame(map(read_arguments, entries(search, "results", dict)))
    return estimator


def _read_order(estimator: Any, record: dict[str, Any], ordinal: bool, version: int) -> None:
    estimator.classes_ = read_classes(record, np.inf if ordinal else 2)
    labels = from_saved(record["labels"])
    if not ordinal:
        place = field(record, "positive", float)
        estimator.pos_label_ = labels[int(one_of('"positive"', place, (0, 1)))]
    elif version > 1:  # in version 1, the labels run from worst to best
        ranks = entries(record, "ranks", float)
        if sorted(ranks) != list(range(len(labels))):
            raise InputError('"ranks" must give the "labels" the places 0, 1, …, each once.')
        estimator._ranks = np.array(ranks, dtype=np.int64)


def _check_loss(loss: Any, argument: str, labels: bool) -> None:
    """Refuse a saved loss that no estimator of this kind can have had."""
    if not isinstance(loss, NotSaved):
        try:
            Response.read(loss, labels=labels)
        except InputError as error:
            raise InputError(f'In "{argument}": {error}') from None


def _read_fit(estimator: Any, fit: dict[str, Any]) -> None:
    criteria = estimator.measure_.criteria
    estimator.alpha_ = read_number(fit, "alpha")
    estimator.k_additive_ = whole_number('"k_additive"', field(fit, "k_additive", float))
    sets = field(fit, "interactions", list, or_null=True)
    estimator.interactions_ = None if sets is None else list(read_interactions(sets))
    corrected = field(fit, "correction", object) is not None
    estimator.correction_ = read_number(fit, "correction") if corrected else None
    estimator.report_ = read_report(field(fit, "report", dict))
    if has_importances := field(fit, "importances", list, or_null=True) is not None:
        shares = np.array(entries(fit, "importances", float), dtype=np.float64)
        if len(shares) != len(criteria) or not ((shares >= 0) & (shares <= 1)).all():
            raise InputError('"importances" must hold one share for each column.')
        estimator.feature_importances_ = shares
    link = one_of('"link"', field(fit, "link", str), ("identity", "log"))
    if (named := field(fit, "named_loss", str, or_null=True)) is not None:
        _check_loss(named, "named_loss", is_classifier(estimator))
        one_of(f'The "link" of "{named}"', link, ("log" if named == "poisson" else "identity",))
    constraints, places = entries(fit, "constraints", dict), range(len(criteria))
    estimator._record = FitRecord(
        loss=field(fit, "loss", str),
        named_loss=named,
        link=link,
        penalty=field(fit, "penalty", str, or_null=True),
        relaxation=field(fit, "relaxation", str, or_null=True),
        constraints=[
            {k: field(each, k, str) for k in ("text", "standing")} for each in constraints
        ],
        unseen=[list(positions(members, places)) for members in entries(fit, "unseen", list)],
        measure=estimator.measure_ if has_importances else None,
    )


def read_number(record: dict[str, Any], key: str) -> float:
    """Return a number that need not be finite."""
    value = from_saved(field(record, key, object))
    return value if isinstance(value, float) else finite_number(f'"{key}"', value)
