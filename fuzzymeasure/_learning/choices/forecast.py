"""New rows under a fitted model: their chances, the market shares, and the elasticities."""

from functools import cached_property

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.criteria import list_names, require_known
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.situations import Situations, weights_of_situations
from fuzzymeasure._learning.choices import offers
from fuzzymeasure._learning.choices.model import ChoiceModel
from fuzzymeasure._learning.data.levels import level_places
from fuzzymeasure._types import Data, FloatArray, Name

_STEP = 0.01
"""An elasticity compares this share less with as much more: at a knot, a curve has no slope."""
_FEW_ROWS = 0.01
"""About so many new rows lie outside the range of a small training table by chance."""


class Forecast:
    """The arguments of a prediction, as they have been read. `owner` names the estimator."""

    def __init__(self, model: ChoiceModel, owner: str, *given: Data) -> None:
        names = ("X", "situation", "alternative", "person")
        self._X, self._situation, alternative, person = computed_together(*given, names=names)
        self._model, self._columns = model, model.scalers[0].columns
        self._values, self.index = self._columns.read(self._X, owner)
        self._offered, self._labels = offers.read_places(
            alternative, self._X, "alternative", len(self.index)
        )
        chooser, people = offers.read_places(person, self._X, "person", len(self.index))
        known = level_places(self._labels, trained := model.alternatives.tolist())
        if trained and (known < 0).any():
            warn(
                f"alternative holds {list_names(self._labels[known < 0].tolist())}, which training "
                f"did not show. Such rows get the mean constant, curves and measure of "
                f"{list_names(trained)}."
            )
        whom = level_places(people, model.people.tolist())
        self._places = np.append(known, -1)[self._offered], np.append(whom, -1)[chooser]

    @cached_property
    def _situations(self) -> Situations:
        return offers.situations_of(self._situation, self._X, len(self.index))

    def log_chances(self, factors: FloatArray | float = 1.0) -> FloatArray:
        scores = self._model.contributions(self._values * factors, *self._places).sum(axis=1)
        return offers.log_softmax(scores, self._situations.of_row)

    def mean_log_chance(self, chosen: Data, weights: Data) -> float:
        counts = offers.read_counts(chosen, self._X, self._situations) * self._weights(weights)
        return float(np.average(self.log_chances(), weights=counts))

    def contributions(self) -> FloatArray:
        parts = self._model.contributions(self._values, *self._places)
        if self._situation is None:
            return parts
        return np.column_stack([offers.centred(part, self._situations.of_row) for part in parts.T])

    def shares(self, weights: Data) -> pd.Series:
        curves = zip(self._columns.names, self._model.scalers[-1].functions, strict=True)
        for (name, curve), values in zip(curves, self._values.T, strict=True):
            low, high = curve.knots[[0, -1]]
            beyond = np.isfinite(values) & ((values < low) | (values > high))
            if np.ptp(curve.utilities) and beyond.sum() > max(_FEW_ROWS * len(values), 1):
                warn(
                    f"{name!r} lies outside {low:.4g} to {high:.4g} in {beyond.mean():.0%} of the "
                    "rows. Its curve is flat there, so the shares miss that part of the change. "
                    f"To extend it, fit with bounds={{{name!r}: (low, high)}}."
                )
        return self._shares(weights)

    def _shares(self, weights: Data, factors: FloatArray | float = 1.0) -> pd.Series:
        if not len(self._labels):
            raise InputError(
                "Shares need rows, and alternative must name the brand or mode of each."
            )
        sums = np.bincount(
            self._offered, self._weights(weights) * np.exp(self.log_chances(factors))
        )
        return pd.Series(sums / sums.sum(), self._labels, name="share")

    def elasticities(self, column: Name, weights: Data) -> pd.DataFrame:
        require_known([column], self._columns.names, "column")
        if column in self._columns.categories:
            raise InputError(
                f"Column {column!r} holds categories, which cannot rise by 1%. Compare the shares "
                "of two tables instead."
            )
        before, changes = self.shares(weights), []
        is_changed = [name == column for name in self._columns.names]
        for place in range(len(before)):
            steps = np.outer(self._offered == place, is_changed)
            more, less = (self._shares(weights, 1 + side * steps) for side in (_STEP, -_STEP))
            changes.append((more - less) / before / (2 * _STEP))
        return pd.DataFrame(changes, before.index)

    def _weights(self, weights: Data) -> FloatArray:
        return weights_of_situations(weights, self._situations, self._X)[self._situations.of_row]
