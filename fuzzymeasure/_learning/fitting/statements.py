"""Checks that an estimator has read its constraints as the user meant them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from fuzzymeasure._errors import InfeasibleError, InputError, warn
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.rounding import SINGLE_ERROR
from fuzzymeasure._learning.curves import are_utilities
from fuzzymeasure._learning.fitting.minimise import ScaledSample
from fuzzymeasure._learning.fitting.predictions import predictions_in
from fuzzymeasure._learning.model import ChoquetModel
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._terms.quantities import Choquet
from fuzzymeasure._terms.risks import EmpiricalRisk, Risk
from fuzzymeasure._terms.term import Constraint
from fuzzymeasure._types import FloatArray, Name

_WAY_OUT = (
    "To speak of a raw row, use Prediction(row). For a risk on raw rows, fit a CriteriaScaler, "
    "pass both X and those rows through its transform, and give the estimator scaling=None and "
    "directions='increasing'."
)
_SAME_INTEGRALS = 1e-3
"""Integrals this close in the root mean square are one model: a solver resolves the square only."""
_TESTED_SCALES = (1e-2, 1e3)
"""Solvers are reliable between these. A constraint that holds at every scale holds there too."""


def require_utilities(constraints: Mapping[Hashable, Constraint], criteria: Sequence[Name]) -> None:
    """Refuse a constraint on a row that cannot be utilities."""
    for label, row in _stated_rows(constraints, criteria):
        if not (inside := are_utilities(row)).all():
            place = int(np.argmin(inside))
            raise InputError(
                f"The constraint {label!r} has a row with {row[place]:g} for {criteria[place]!r}, "
                f"but an estimator's constraints speak of utilities in [0, 1]. {_WAY_OUT}"
            )


def warn_of_raw_rows(raw: FloatArray, scaled: ScaledSample) -> None:
    """Warn of rows in constraints that may as well be raw, and would then have other utilities."""
    stated = list(_stated_rows(scaled.settings.constraints, scaled.criteria))
    looks_alike = bool(stated) and are_utilities(raw).all()
    doubtful = [
        label
        for label, row in stated
        if not _is_among(row, scaled.scaler._utilities(row[np.newaxis]))
        and (_is_among(row, raw) or (looks_alike and not _is_among(row, scaled.utilities)))
    ]
    if doubtful:
        warn(
            f"The rows in the constraint {list_names(list(dict.fromkeys(doubtful)))} are taken as "
            f"utilities, but they look like raw rows of X, which the scaling changes. {_WAY_OUT}"
        )


def warn_of_unseen_entries(scaled: ScaledSample) -> None:
    """Warn of levels and gaps that the rows of predictions hold, and the training rows do not."""
    for constraint in scaled.settings.constraints.values():
        for prediction in predictions_in(constraint):
            scaled.scaler._columns.read(prediction._row, scaled.scaler)


def warn_of_unmet_callbacks(sample: ScaledSample, model: ChoquetModel) -> None:
    """Warn of each `CustomConstraint` that the model misses, now that its scale has been changed.

    The other constraints speak of the normalised measure, and hold at any scale.
    """
    constraints = sample.settings.constraints
    callbacks = {label: c for label, c in constraints.items() if isinstance(c, CustomConstraint)}
    if not callbacks:
        return
    scale = float(np.clip(model.scale, *_TESTED_SCALES))
    same_scores = EmpiricalRisk(
        "squared", sample.utilities, scale * model.integrals(sample.utilities)
    )
    nearest = Problem(sample.criteria, **model.family, objective=same_scores, scale=scale)
    for label, callback in callbacks.items():
        try:
            missed = nearest.replace(constraints={label: callback}).solve().objective
        except InfeasibleError:
            missed = np.inf
        if missed > (_SAME_INTEGRALS * scale) ** 2:
            warn(
                f"The constraint {label!r} depends on the size of γ, and may not hold at scale_ = "
                f"{model.scale:.4g}: a relaxation refits γ without it, and a regressor applies it "
                "to standardised targets. State it relative to γ, as in mu.value('a') <= 0.3 * "
                "mu.scale, or use Problem."
            )


def _stated_rows(
    constraints: Mapping[Hashable, Constraint], criteria: Sequence[Name]
) -> Iterator[tuple[Hashable, FloatArray]]:
    for label, constraint in constraints.items():
        for atom in constraint._atoms():
            if isinstance(atom, Choquet | Risk):
                table = atom._row if isinstance(atom, Choquet) else atom._table
                try:
                    rows = table.aligned(criteria)
                except InputError as error:
                    raise InputError(f"In the constraint {label!r}: {error}") from None
                # Of a risk's many rows, these two are the likeliest to be out of range.
                for place in dict.fromkeys([rows.max(axis=1).argmax(), rows.min(axis=1).argmin()]):
                    yield label, rows[place]


def _is_among(row: FloatArray, rows: FloatArray) -> bool:
    return bool((np.abs(rows - row) <= SINGLE_ERROR).all(axis=1).any())
