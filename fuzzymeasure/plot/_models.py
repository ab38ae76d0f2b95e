"""A fitted estimator, or a `Pipeline` that ends in one, as the figures see it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.estimators.base import ChoquetEstimator
from fuzzymeasure._learning.estimators.lifecycle import Estimator
from fuzzymeasure._learning.fitting.model import ChoquetModel
from fuzzymeasure._learning.selection.pipelines import Chain
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import Data, FloatArray, Name
from fuzzymeasure.plot import _canvas as canvas

_SQUEEZED = 0.4
"""The tails are cut off if the bulk of the values takes less than this share of their range."""
_RARE = "(rare levels)"
"""The label of the pooled levels. A model reads it as it does any new label: as one of them."""


class Levels(NamedTuple):
    """The label of each place in a column that holds no numbers."""

    labels: pd.Index
    ordered: bool


@dataclass(frozen=True, eq=False)
class DrawnModel:
    """`names` are those of the criteria, as the steps in front call them."""

    steps: Chain
    model: ChoquetModel
    names: tuple[Name, ...]

    @classmethod
    def of(cls, value: Any) -> "DrawnModel":
        steps = fitted_steps(value, "model") or Chain.of(value, "model")
        if not isinstance(steps.last, ChoquetEstimator):
            raise InputError(
                f"This figure does not take a {type(steps.last).__name__}. Use plot.shapley, "
                "plot.interactions or plot.explanation."
            )
        model = steps.last._model()
        return cls(steps, model, steps.names(model.measure.criteria))

    @property
    def quantity(self) -> str:
        """What `predictions` are."""
        estimator = self.steps.last
        if hasattr(estimator, "pos_label_"):
            name = canvas.label(estimator.pos_label_, 24)
            return f"P({name})" if hasattr(estimator, "predict_proba") else f"score for {name}"
        return "mean class (worst = 0)" if hasattr(estimator, "classes_") else "prediction"

    def values(self, X: Data, *, quietly: bool = False) -> FloatArray:
        """Return the rows as the estimator reads them, behind the steps in front."""
        columns, estimator = self.model.scaler.columns, type(self.steps.last).__name__
        return columns.read(self.steps.transform(X), estimator, quietly=quietly)[0]

    def utilities(self, X: Data) -> FloatArray:
        return self.model.scaler.transform(self.values(X, quietly=True))

    def axis(self, place: int, points: FloatArray) -> tuple[str, FloatArray]:
        """Return a title for values of a criterion, and them in the unit of the raw column."""
        name, front = self.names[place], self.steps.front
        if not front:
            return str(name), points
        middles = [np.median(utility.knots) for utility in self.model.scaler.functions]
        rows: Any = np.tile(middles, (len(points), 1))
        rows[:, place] = points
        with suppress(AttributeError, ValueError, TypeError):  # a step need not have an inverse
            for step in reversed(front):
                rows = step.inverse_transform(rows)
            columns = list(getattr(front[0], "feature_names_in_", range(rows.shape[1])))
            source = place if name not in columns and name == f"x{place}" else columns.index(name)
            raw = np.asarray(rows)[:, source].astype(np.float64)
            if np.isfinite(raw).all() and np.ptp(raw) > 0:
                return str(name), raw
        return f"{name} (after the steps in front)", points

    def predictions(self, utilities: FloatArray) -> FloatArray:
        """Return one number per row. That of ordered classes is their mean rank from 0."""
        estimator, scores = self.steps.last, self.model.scores(utilities)
        if not hasattr(estimator, "classes_"):
            return estimator._amounts(scores[:, 0])
        return expit(scores).sum(axis=1) if hasattr(estimator, "predict_proba") else scores[:, 0]


class DrawnMeasure(NamedTuple):
    """A set function, and the estimator that it comes from, if any."""

    function: SetFunction
    estimator: Any = None
    fitted: DrawnModel | None = None
    """None unless the estimator predicts from one row's utilities."""
    note: str = ""
    """What the measure stands for, if the estimator has others too."""

    @classmethod
    def of(cls, value: Any, argument: str) -> "DrawnMeasure":
        if isinstance(value, SetFunction):
            return cls(value)
        if (steps := fitted_steps(value, argument)) is None:
            raise InputError(
                f"{argument} must be a FuzzyMeasure or a SetFunction, such as solution.measure, "
                f"or a fitted estimator; got a {type(value).__name__}."
            )
        if not isinstance(steps.last, ChoquetEstimator):
            words = steps.last._whose()
            return cls(steps.last.measure_, steps.last, note=f" ({words})" if words else "")
        fitted = DrawnModel.of(value)
        measure = fitted.model.measure
        return cls(measure._from_storage(fitted.names, measure._storage), steps.last, fitted)


def fitted_steps(value: Any, argument: str) -> Chain | None:
    """Return the steps of a model that has a measure, or None for anything else."""
    steps = Chain.find(value, Estimator)
    if steps is None or not hasattr(steps.last, "explain"):
        return None
    if not hasattr(steps.last, "measure_"):
        kind = "Pipeline" if steps.front else type(steps.last).__name__
        raise InputError(f"{argument} is a {kind} with no fit. Call fit first.")
    return steps


def levels_of(columns: Columns, place: int) -> Levels | None:
    """Return the levels that a column had in training, or None if it holds numbers."""
    name = columns.names[place]
    if (labels := columns.categories.get(name)) is None:
        return None
    labels = pd.Index([*labels, _RARE]) if name in columns.pooled else labels
    return Levels(labels, name not in columns.unordered)


def shown_range(values: FloatArray, tail: float = 0.01) -> tuple[float, float]:
    """Return the range of values, without the tails if they would squeeze the bulk out of sight."""
    low, high = np.quantile(values, [tail, 1 - tail], method="nearest")
    whole = float(values.min()), float(values.max())
    return (low, high) if 0 < high - low < _SQUEEZED * (whole[1] - whole[0]) else whole
