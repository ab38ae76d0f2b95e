"""A fitted model of choices as the JSON that docs/format.md describes."""

from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, whole_number
from fuzzymeasure._inputs.criteria import positions
from fuzzymeasure._inputs.documents import entries, field
from fuzzymeasure._learning.choices.intervals import seen_sets
from fuzzymeasure._learning.choices.model import ChoiceModel, Taste
from fuzzymeasure._learning.choices.summary import FITS
from fuzzymeasure._learning.estimators.scaler import CriteriaScaler
from fuzzymeasure._learning.saving.columns import read_columns, saved_columns
from fuzzymeasure._learning.saving.models import (
    read_array,
    read_estimator,
    read_number,
    read_report,
    read_scaled,
    saved_report,
    saved_scaled,
    saved_search,
)
from fuzzymeasure._learning.saving.values import read_labels, saved_arguments, saved_labels


def saved_choices(estimator: Any) -> dict[str, Any]:
    """Return the fields of a document, but for its head."""
    model = estimator._model()
    *own, common = starmap(saved_scaled, model.tastes)
    return {
        "arguments": saved_arguments(estimator.get_params(deep=False)),
        **estimator.scaler_._document(),
        **common,
        "alternatives": saved_labels(model.alternatives, "alternative"),
        "own_curves": [{"columns": saved_columns(scaler)} for scaler in model.scalers[:-1]],
        "own_measures": own,
        "people": saved_labels(model.people, "person"),
        "person_measures": list(starmap(saved_scaled, model.personal)),
        "constants": model.constants[:, :-1].tolist(),
        "fit": {
            "alpha": estimator.alpha_,
            "k_additive": int(estimator.k_additive_),
            "choices": estimator.n_choices_,
            "log_likelihoods": estimator.log_likelihoods_.to_dict(),
            "pulls": estimator.pulls_.to_dict(),
            "importances": estimator.feature_importances_.tolist(),
            **estimator._record,
            "report": saved_report(estimator.report_),
        },
        "search": saved_search(estimator),
    }


def read_choices(kind: Any, document: dict[str, Any]) -> Any:
    """Return an estimator of this class."""
    estimator, scaler = read_estimator(kind, document), CriteriaScaler._from_document(document)
    field(document, "search", dict)
    names = scaler._fitted.columns.names
    alternatives, people = (
        pd.Index(read_labels(field(document, key, list), key), dtype=object, tupleize_cols=False)
        for key in ("alternatives", "people")
    )

    def each(key: str, *counts: int) -> list[Any]:
        if len(records := entries(document, key, dict)) not in counts:
            raise InputError(f'"{key}" must have one entry for each label; it has {len(records)}.')
        return records

    scalers = [*map(read_columns, each("own_curves", 0, len(alternatives))), scaler._fitted]
    own = each("own_measures", 0, len(alternatives))
    tastes = [Taste(*read_scaled(record)) for record in (*own, document)]
    personal = [Taste(*read_scaled(record)) for record in each("person_measures", len(people))]
    if {names} != {s.columns.names for s in scalers} | {mu.criteria for mu, _ in tastes + personal}:
        raise InputError(
            'All measures and curves must have the names of "columns", in their order.'
        )
    constants = read_array(document, "constants", len(people) + 1, len(alternatives))
    constants = np.pad(constants, ((0, 0), (0, 1)))
    model = ChoiceModel(scalers, tastes, constants, alternatives, people, personal)
    estimator._adopt(model, scaler.get_params())

    fit = field(document, "fit", dict)
    estimator.alpha_, estimator.n_choices_ = read_number(fit, "alpha"), read_number(fit, "choices")
    estimator.k_additive_ = whole_number('"k_additive"', field(fit, "k_additive", float))
    fits = list(FITS)[: None if personal else -1]
    estimator.log_likelihoods_ = _read_series(fit, "log_likelihoods", "log-likelihood", fits)
    estimator.pulls_ = _read_series(fit, "pulls", "pull")
    estimator.feature_importances_ = read_array(fit, "importances", len(names))
    estimator.report_ = read_report(field(fit, "report", dict))
    unseen = [list(positions(pair, range(len(names)))) for pair in entries(fit, "unseen", list)]
    if (sandwich := field(fit, "sandwich", dict, or_null=True)) is not None:
        count = len(seen_sets(len(names), min(estimator.k_additive_, 2), unseen))
        sandwich = {
            "errors": read_array(sandwich, "errors", count).tolist(),
            "clusters": finite_number('"clusters"', field(sandwich, "clusters", float), at_least=2),
        }
    estimator._record = {"unseen": unseen, "sandwich": sandwich}
    return estimator


def _read_series(fit: dict[str, Any], key: str, name: str, keys: Any = None) -> pd.Series:
    record = field(fit, key, dict)
    return pd.Series({k: read_number(record, k) for k in keys or record}, dtype=float, name=name)
