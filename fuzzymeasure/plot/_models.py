"""A fitted estimator, or a `Pipeline` that ends in one, as the figures see it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.columns import Columns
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
    def of(cls, value: Any, argument: str = "model") -> "DrawnModel":
        if other := other_kind(value, argument):
            raise InputError(
                f"This figure does not take a {type(other.last).__name__}. Use plot.shapley, "
                "plot.interactions or plot.explanation."
            )
        steps = _fitted(Chain.of(value, argument), argument)
        model = steps.last._model()
        return cls(steps, model, steps.names(model.measure.criteria))

    @classmethod
    def find(cls, value: Any, argument: str) -> "DrawnModel | None":
        return cls.of(value, argument) if Chain.find(value) else None

    @property
    def measure(self) -> SetFunction:
        """The measure, with the criteria under their `names`."""
        return self.model.measure._from_storage(self.names, self.model.measure._storage)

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

    def predictions(self, utilities: FloatArray) -> FloatArray:
        """Return one number per row. That of ordered classes is their mean rank from 0."""
        estimator, scores = self.steps.last, self.model.scores(utilities)
        if not hasattr(estimator, "classes_"):
            return estimator._amounts(scores[:, 0])
        return expit(scores).sum(axis=1) if hasattr(estimator, "predict_proba") else scores[:, 0]


def other_kind(value: Any, argument: str) -> Chain | None:
    """Return the steps of a fitted model whose prediction is no function of one row's utilities.

    The figures draw its `measure_`, and what its `_explanation(row, baseline)` returns: the
    contributions by their labels, a title, and what they contribute to. `_whose()` says what
    `measure_` stands for.
    """
    steps = Chain.find(value, Estimator)
    is_other = steps and hasattr(steps.last, "explain") and not Chain.find(value)
    return _fitted(steps, argument) if steps and is_other else None


def whose(value: Any) -> str:
    """Return the note for a figure of `measure_`, if the model has other measures too."""
    words = (steps := other_kind(value, "measure")) and steps.last._whose()
    return f" ({words})" if words else ""


def _fitted(steps: Chain, argument: str) -> Chain:
    if not hasattr(steps.last, "measure_"):
        kind = "Pipeline" if steps.front else type(steps.last).__name__
        raise InputError(f"{argument} is a {kind} with no fit. Call fit first.")
    return steps


def function_of(value: Any, argument: str) -> tuple[SetFunction, DrawnModel | None]:
    """Return a set function as it is, or the measure of a model."""
    if fitted := DrawnModel.find(value, argument):
        return fitted.measure, fitted
    if other := other_kind(value, argument):
        return other.last.measure_, None
    if not isinstance(value, SetFunction):
        raise InputError(
            f"{argument} must be a FuzzyMeasure or a SetFunction, such as solution.measure, or a "
            f"fitted estimator; got a {type(value).__name__}."
        )
    return value, None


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
