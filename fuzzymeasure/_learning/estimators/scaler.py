"""`CriteriaScaler`: raw columns to utilities on one scale."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.documents import field
from fuzzymeasure._learning.data.classes import read_ordered_target
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.estimators.lifecycle import Estimator
from fuzzymeasure._learning.saving.columns import (
    from_records,
    read_columns,
    saved_columns,
    to_records,
)
from fuzzymeasure._learning.saving.values import read_arguments, saved_arguments
from fuzzymeasure._learning.scaling.curves import FittedScaler
from fuzzymeasure._learning.scaling.directions import read_directions
from fuzzymeasure._learning.scaling.scalings import Scalings, read_scaling
from fuzzymeasure._types import Data, FloatArray, Name

_ARGUMENTS = ("scaling", "directions", "bounds")


class CriteriaScaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Turn each column into a utility in [0, 1]; 1 is best.

    The Choquet integral compares criteria with each other, so they need one scale. Values beyond
    the training range stay within [0, 1], and a constant column becomes 0. The utilities of a
    missing value, of text or unordered categories, and of a "free" column are learned from `y`.

    Except with "ecdf", it keeps no value and no level that only one or two rows have: curves bend
    at a few rounded knots, and rare levels are pooled.

    Args:
        scaling: "rank" (mid-ranks stretched to [0, 1], linear between knots), "ecdf" (the share
            of training rows that are no better, which keeps every training value), "minmax",
            "learned" (a curve of three pieces fitted to `y`), "smooth" (a penalised curve fitted
            to `y`), or None for columns that are in [0, 1] already. A mapping from "rank",
            "minmax", "learned" and "smooth" to shares gives the weighted mean of their curves.
        directions: "increasing", "decreasing", "free" (any shape) or "auto"; a sequence with one
            of those a column; or a mapping from names, whose other columns are "auto". An
            automatic direction is found from `y`, and is "increasing" when there is no `y`. With
            "smooth" curves it is "free" where rows that are left out show that this pays. That test
            takes the rows as independent, even where a search has `groups`. Under any other
            scaling, the direction is the column's sign in a regression of the target's ranks on
            those of all columns. Within two standard errors of 0, its own rank correlation decides,
            or with None it is "increasing".
        bounds: For "minmax", a mapping from names to (low, high), in place of the observed range.
            Without bounds, rounding moves the ends outwards by up to 2.5% of that range.

    Attributes:
        directions_: "increasing", "decreasing" or "free" for each criterion.
        curves_: For each criterion, its utilities, indexed by raw values or categories.
        missing_utilities_: For each criterion, the utility of a missing value. It may lie above or
            below all others, which are then squeezed to make room, except with "ecdf", None or
            `bounds`.
        neutral_utilities_: For each criterion, the mean utility of the training rows. A level
            that training did not show gets it, and so does a missing value if it showed none.
        pooled_utilities_: For each criterion that had rare levels, the utility that they share.
            There, a level that training did not show gets this instead.
    """

    _saved_as = "CriteriaScaler"
    _fitted: FittedScaler

    def __init__(
        self, scaling: Any = "rank", *, directions: Any = "auto", bounds: Any = None
    ) -> None:
        self._store_arguments(locals())

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the direction and the curve of each column.

        Args:
            X: The raw table.
            y: The target, of which more is better. Directions that are not stated, levels and
                learned curves need it.
            sample_weight: One weight per row, as for the estimators.
        """
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Data, y: Data = None, sample_weight: Data = None) -> FloatArray:
        """Fit, and return the utilities on which to train a model.

        They are those of `transform`, except where a column has learned much from each row's own
        target, as one with many levels does. Each row then gets the utility that it would have
        without its target, so that the model does not value the column for having memorised `y`.
        """
        sample, scalings = self._fit(X, y, sample_weight)
        utilities, kept = self._fitted.transform(sample.values), sample.weights > 0
        utilities[kept] = scalings.left_out(self._fitted, utilities[kept])
        return utilities

    def transform(self, X: Data) -> FloatArray:
        """Return the utilities of the rows of `X`, with the columns in the order of training."""
        check_is_fitted(self)
        return self._fitted.transform(self._fitted.columns.read(X, type(self).__name__)[0])

    @property
    def directions_(self) -> pd.Series:
        return self._by_criterion(self._fitted.directions, "direction")

    @property
    def missing_utilities_(self) -> pd.Series:
        return self._by_criterion([u(np.array([np.nan]))[0] for u in self._fitted.functions])

    @property
    def neutral_utilities_(self) -> pd.Series:
        return self._by_criterion([u.neutral for u in self._fitted.functions])

    @property
    def pooled_utilities_(self) -> pd.Series:
        last = self._by_criterion([u.utilities[-1] for u in self._fitted.functions])
        return last[last.index.isin(self._fitted.columns.pooled)]

    @property
    def curves_(self) -> dict[Name, pd.Series]:
        columns, curves = self._fitted.columns, {}
        for name, curve in zip(columns.names, self._fitted.functions, strict=True):
            if (labels := columns.categories.get(name)) is None:
                curves[name] = pd.Series(curve.utilities, curve.knots.copy(), name=name, copy=True)
            else:
                index = pd.CategoricalIndex(labels, labels, ordered=name not in columns.unordered)
                curves[name] = pd.Series(curve(np.arange(float(len(labels)))), index, name=name)
        return curves

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | ({"_fitted": to_records(self._fitted)} if "_fitted" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = {"_fitted": from_records(state["_fitted"])} if "_fitted" in state else {}
        super().__setstate__(state | fitted)

    def _fit(self, X: Data, y: Data, sample_weight: Data) -> tuple[Sample, Scalings]:
        with self._all_or_nothing():
            data = Dataset(X, y, sample_weight)
            directions = read_directions(self.directions, data.columns)
            learner = self._what_is_learned(data.columns, directions)
            if y is None and learner:
                raise InputError(f"{learner} requires y to be passed, but the target y is None.")
            if y is not None and ("auto" in directions or learner):
                sample = data.sample(read_ordered_target(data.target, data.weights))
            else:
                sample = data.sample(np.zeros(len(data.weights)))
            scalings = Scalings(sample, self.directions, self.bounds)
            self._adopt(scalings.fit(self.scaling)[0])
        return sample, scalings

    def _adopt(self, fitted: FittedScaler) -> Self:
        self._fitted = fitted
        fitted.columns.describe(self)
        return self

    def _document(self) -> dict[str, Any]:
        check_is_fitted(self)
        arguments = saved_arguments({name: getattr(self, name) for name in _ARGUMENTS})
        return {"scaler": arguments, "columns": saved_columns(self._fitted)}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        saved = read_arguments(field(document, "scaler", dict))
        scaler = cls(**{name: field(saved, name, object) for name in _ARGUMENTS})
        read_scaling(scaler.scaling)
        return scaler._adopt(read_columns(document))

    def _by_criterion(self, entries: Any, name: str = "utility") -> pd.Series:
        return pd.Series(entries, index=list(self._fitted.columns.names), name=name)

    def _what_is_learned(self, columns: Columns, directions: list[str]) -> str:
        """Name something that cannot be done without targets, if there is anything."""
        for scaling in read_scaling(self.scaling, self.bounds):
            if scaling in ("learned", "smooth"):
                return f"scaling={scaling!r}"
        for name, direction in zip(columns.names, directions, strict=True):
            if name in columns.unordered:
                return f"Column {name!r} of X holds text or unordered categories, which"
            if name in columns.with_missing:
                return f"Column {name!r} of X has a missing value (NaN), which"
            if direction == "free":
                return f"The direction 'free' of {name!r}"
        return ""
