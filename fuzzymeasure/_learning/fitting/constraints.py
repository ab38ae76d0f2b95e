"""An estimator's constraints: read once, classified, and checked for raw rows."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.rounding import SINGLE_ERROR
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.fitting.predictions import Prediction, PredictionBounds
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.scaling.curves import FittedScaler, are_utilities
from fuzzymeasure._problem.arguments import read_constraints
from fuzzymeasure._terms.callbacks import Callback, CustomConstraint, Readings
from fuzzymeasure._terms.quantities import Choquet
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import Constraint, ConvexBound
from fuzzymeasure._types import FloatArray, Name

Constraints = Mapping[Hashable, Constraint]
_WAY_OUT = (
    "To speak of a raw row, use Prediction(row). For a risk or a callback on raw rows, fit a "
    "CriteriaScaler, pass both X and those rows through its transform, and give the estimator "
    "scaling=None and directions='increasing'."
)


def read_model_constraints(given: Any, columns: Columns, response: Response) -> Constraints:
    """Return the constraints by label, with those on predictions as `PredictionBounds`."""
    constraints = read_constraints(given)
    for label, constraint in constraints.items():
        if any(reference.variable is not None for reference in constraint._references()):
            raise InputError(
                f"The constraint {label!r} names a variable, but an estimator's constraints speak "
                "of its own measure. Leave of= out."
            )
        if any(isinstance(atom, Prediction) for atom in constraint._atoms()):
            try:
                constraints[label] = PredictionBounds.read(constraint, columns, response.prediction)
            except InputError as error:
                raise InputError(f"In the constraint {label!r}, {constraint!r}: {error}") from None
        elif response.thresholds and any(isinstance(atom, Risk) for atom in constraint._atoms()):
            raise InputError(
                f"The constraint {label!r} bounds a risk with one threshold, but an ordinal model "
                "has one for each step. Use ChoquetClassifier, or drop the constraint."
            )
    for label, row in _stated_rows(constraints, columns.names, response):
        if not (inside := are_utilities(row)).all():
            place = int(np.argmin(inside))
            raise InputError(
                f"The constraint {label!r} has a row with {row[place]:g} for "
                f"{columns.names[place]!r}, but an estimator's constraints speak of utilities in "
                f"[0, 1]. {_WAY_OUT}"
            )
    return constraints


def on_utilities(constraints: Constraints, scaler: FittedScaler) -> Constraints:
    """Return the constraints for a `Problem` on the scaler's utilities."""
    return {
        label: each.under(scaler) if isinstance(each, PredictionBounds) else each
        for label, each in constraints.items()
    }


def bounds_scores(constraint: Constraint) -> bool:
    """Tell whether a constraint depends on γ, as a bound on a risk or on a prediction does."""
    if isinstance(constraint, PredictionBounds):
        return not constraint.on_integrals
    return isinstance(constraint, ConvexBound) and constraint._depends_on_scale


def may_depend_on_scale(constraint: Constraint) -> bool:
    return bounds_scores(constraint) or isinstance(constraint, CustomConstraint)


def structural(constraints: Constraints) -> Constraints:
    """Return the constraints without terms, which can rule sets out as `NoInteraction` does."""
    others = PredictionBounds | CustomConstraint
    return {k: c for k, c in constraints.items() if not (c._atoms() or isinstance(c, others))}


def require_scaled_rows(
    constraints: Constraints, response: Response, scaler: FittedScaler, raw: FloatArray
) -> None:
    """Refuse a raw row of X in the place of its utilities. Warn of a row that may be either."""
    if not (stated := list(_stated_rows(constraints, scaler.columns.names, response))):
        return
    doubtful, scaled = {}, scaler.transform(raw)
    if_scaled = scaler.transform(np.array([row for _, row in stated]))
    for (label, row), changed in zip(stated, if_scaled, strict=True):
        if _is_among(row, changed[np.newaxis]):
            continue
        is_raw, is_scaled = _is_among(row, raw), _is_among(row, scaled)
        if is_raw and not is_scaled:
            raise InputError(
                f"The constraint {label!r} holds a raw row of X, which the scaling changes, but an "
                f"estimator's constraints speak of utilities. {_WAY_OUT}"
            )
        if is_raw or (not is_scaled and are_utilities(raw).all()):
            doubtful[label] = row
    if doubtful:
        warn(
            f"The rows in the constraint {list_names(list(doubtful))} are taken as utilities, but "
            f"they look like raw rows of X, which the scaling changes. {_WAY_OUT}"
        )


def readings_of(callback: Callback, criteria: tuple[Name, ...], response: Response) -> Readings:
    """Call a user's function to see what it reads."""
    return callback._readings(criteria, response.thresholds or 1)[0]


def _stated_rows(
    constraints: Constraints, criteria: tuple[Name, ...], response: Response
) -> Iterator[tuple[Hashable, FloatArray]]:
    """Yield, of each table in a constraint, the two rows that are likeliest to be no utilities."""
    for label, constraint in constraints.items():
        tables = []
        try:
            for part in (constraint, *constraint._atoms()):
                if isinstance(part, Callback):
                    tables += readings_of(part, criteria, response).tables
                elif isinstance(part, Choquet | Risk):
                    table = part._row if isinstance(part, Choquet) else part._table
                    tables.append(table.aligned(criteria))
        except InputError as error:
            raise InputError(f"In the constraint {label!r}: {error}") from None
        for rows in filter(len, tables):
            for place in dict.fromkeys([rows.max(axis=1).argmax(), rows.min(axis=1).argmin()]):
                yield label, rows[place]


def _is_among(row: FloatArray, rows: FloatArray) -> bool:
    return bool((np.abs(rows - row) <= SINGLE_ERROR).all(axis=1).any())
