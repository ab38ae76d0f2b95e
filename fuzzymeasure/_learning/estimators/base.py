"""What all estimators share: scale the criteria, fit a measure, and explain it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.tables import match_rows, read_weights
from fuzzymeasure._learning.data.classes import known_places, recoding_hint
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.data.remote import RemoteDataset
from fuzzymeasure._learning.data.targets import read_target
from fuzzymeasure._learning.estimators.lifecycle import Estimator, stated_measure
from fuzzymeasure._learning.estimators.remote import is_dask_table, read_dataset, score_of
from fuzzymeasure._learning.estimators.scaler import CriteriaScaler
from fuzzymeasure._learning.estimators.summary import summarise
from fuzzymeasure._learning.fitting.arguments import read_settings
from fuzzymeasure._learning.fitting.audit import audit_constraints, require_met_callbacks
from fuzzymeasure._learning.fitting.constraints import read_model_constraints, require_scaled_rows
from fuzzymeasure._learning.fitting.fit import Fit, fit_model, scalings_of
from fuzzymeasure._learning.fitting.model import ChoquetModel
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.fitting.unseen import unseen_sets
from fuzzymeasure._learning.saving.models import read_model, saved_model
from fuzzymeasure._learning.saving.record import record_of
from fuzzymeasure._types import Data, FloatArray


def _get_thresholds(estimator: Any) -> Any:
    thresholds = np.negative(estimator.intercept_) / (estimator.scale_ or np.nan)
    return thresholds if thresholds.ndim else float(thresholds)


def _set_thresholds(estimator: Any, thresholds: Any) -> None:
    if not estimator.scale_:
        raise InputError("A threshold means nothing while scale_ is 0. Set intercept_ instead.")
    estimator.intercept_ = np.multiply(-estimator.scale_, thresholds)


THRESHOLDS = property(_get_thresholds, _set_thresholds, doc="β = −intercept_ / scale_, or NaN.")


class ChoquetEstimator(Estimator):
    """A model of the score `intercept_ + scale_ * C(u(x))`, with u from `scaler_`.

    A subclass reads its kind of target in `_sample`, and says in `_response` how that relates to
    the scores. Predictions follow the public fitted attributes, also if a user has set them.
    """

    _advice = "Check the directions."
    """For the warning that the best scale is 0."""
    _fits_on_cluster = True

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the utilities and the measure. If that fails, the estimator stays as it was.

        Args:
            X: One row per alternative and one column per criterion: numbers, text or categories,
                with or without missing values. A Dask table of numbers stays on its cluster.
            y: One target per row. A series is matched to the rows of a frame by label.
            sample_weight: One non-negative weight per row. Whole numbers are counts, so that 2
                equals a repeated row. Other weights are relative, and their unit does not matter.
        """
        with self._all_or_nothing():
            self._fit(read_dataset(self, X, y, sample_weight))
        return self

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return a classifier's accuracy or a regressor's R².

        Args:
            X: The rows to predict.
            y: Their true labels or amounts, matched to the rows as in `fit`.
            sample_weight: How much each row counts in the score.
        """
        if is_dask_table(X):
            return score_of(self, X, y, sample_weight)
        X, y, sample_weight = computed_together(X, y, sample_weight)
        return self._score(X, y, self.predict(X), sample_weight)

    def _score(self, X: Data, y: Data, predicted: np.ndarray, sample_weight: Data) -> float:
        target = read_target(y, X, len(predicted), fitting=False)
        weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(predicted))
        return self._metric(target, predicted, weights / weights.max())

    def explain(self, X: Data, baseline: Data = None) -> pd.DataFrame:
        """Return what each criterion adds to the score of each row of `X`.

        That is its interventional Shapley value: its Shapley value in changing a row of the
        `baseline` into this row, one criterion at a time, averaged over the baseline. It is exact.
        A classifier's score is that of `pos_label_`. If that is the first of `classes_`, the score
        has the opposite sign of `decision_function`.

        Args:
            X: The rows to explain.
            baseline: The rows to compare with, such as the training rows. A row of the result
                then sums to its score minus their mean score. Without them it sums to
                `scale_ * C(u(x))`, its lead over a row that is worst in every criterion.
        """
        model = self._model()
        utilities, rows = self._utilities(model, X, "X", needs_rows=False)
        others = None if baseline is None else self._utilities(model, baseline, "baseline")[0]
        parts = model.contributions(utilities, others)
        return pd.DataFrame(parts, index=rows, columns=list(model.measure.criteria))

    def importances(self, X: Data, sample_weight: Data = None) -> pd.Series:
        """Return each criterion's share of the mean absolute value of `explain(X, baseline=X)`.

        Unlike a Shapley value of the measure, that counts only what varies among these rows. The
        shares sum to 1, or are all 0 if nothing varies. `sample_weight` weighs the rows in both
        means.
        """
        model = self._model()
        X, sample_weight = computed_together(X, sample_weight, names=["X", "sample_weight"])
        utilities, rows = self._utilities(model, X, "X")
        weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(rows))
        shares = model.importances(utilities, weights, exact=True)
        return pd.Series(shares, index=list(model.measure.criteria), name="importance")

    def summary(self, intervals: Any = None) -> str:
        """Return the model in words: its formula, importances, interactions and constraints.

        Args:
            intervals: What `bootstrap` returned for this estimator, to be shown beside each figure.
        """
        return summarise(self, intervals)

    @property
    def directions_(self) -> pd.Series:
        return self.scaler_.directions_

    def _fit(self, data: Dataset | RemoteDataset) -> tuple[Sample, Fit]:
        """Fit the model and keep it. The sample has all rows, also those that weigh nothing."""
        with self._all_or_nothing():
            sample = (
                data.sample(self._sample) if isinstance(data, RemoteDataset) else self._sample(data)
            )
            fit = self._best_fit(data, sample)
            constraints, response = fit.settings.constraints, fit.settings.response
            require_scaled_rows(constraints, response, fit.scaler, sample.values)
            require_met_callbacks(fit)
            self._adopt(fit)
            unseen = unseen_sets(fit)
            self._record = record_of(fit, audit_constraints(fit, unseen), unseen)
            self.feature_importances_ = fit.importances(fit.data.utilities, fit.data.sample.weights)
            self._warn_of_directions(fit)
        return sample, fit

    def _sample(self, data: Dataset) -> Sample:
        """Read the targets, and set the fitted attributes that describe them."""
        raise NotImplementedError

    def _response(self) -> Response:
        return Response.read(self.loss, labels=is_classifier(self))

    def _arguments(self, sample: Sample) -> dict[str, Any]:
        """Return the arguments for `read_settings`, with the loss and the constraints read."""
        response = self._response()
        constraints = read_model_constraints(self.constraints, sample.columns, response)
        return self.get_params(deep=False) | {"response": response, "constraints": constraints}

    def _best_fit(self, data: Any, sample: Sample) -> Fit:
        """Learn the utilities, and solve for the measure on them."""
        settings = read_settings(self._arguments(sample), sample.columns.names)
        return fit_model(scalings_of(sample, settings), settings)

    def _warn_of_directions(self, fit: Fit) -> None:
        if turning := fit.data.scalings.turning(fit.scaler.directions):
            warn(
                f"The target plainly turns with {list_names(turning)}: it falls over one part of "
                "the column and rises over the other, which no one direction can follow. Give it "
                "the direction 'free', or state the direction that is to hold."
            )
        if not fit.scale:
            advice = self._advice
            if fit.settings.constraints:
                advice += (
                    " The constraints then have no effect on the predictions, and may be the "
                    "cause: try without."
                )
            warn(
                "The best scale is 0: the target does not rise with the criteria, so the model "
                f"predicts a constant and measure_ means nothing. {advice}"
                f"{recoding_hint(self.classes_) if is_classifier(self) else ''}"
            )

    def _adopt(self, fit: Fit) -> None:
        """Set the fitted attributes that state this model."""
        used = fit.settings
        scaler = CriteriaScaler(used.scaling, directions=used.directions, bounds=used.bounds)
        self.scaler_, self.measure_, self.scale_ = scaler._adopt(fit.scaler), fit.measure, fit.scale
        self.intercept_: Any = fit.intercepts if used.response.thresholds else fit.intercepts.item()
        self.k_additive_, self.interactions_ = used.k_additive, used.interactions
        self.alpha_, self.correction_, self.report_ = fit.alpha, fit.correction, fit.report
        self._record = record_of(fit, [], set())
        fit.scaler.columns.describe(self)

    def _model(self) -> ChoquetModel:
        """Return the model that the public attributes state, whoever has set them."""
        check_is_fitted(self, "measure_")
        scaler = self.scaler_
        if not isinstance(scaler, CriteriaScaler) or not hasattr(scaler, "_fitted"):
            raise InputError(f"scaler_ must be a fitted CriteriaScaler; got {scaler!r}.")
        criteria = scaler._fitted.columns.names
        if (columns := tuple(getattr(self, "feature_names_in_", criteria))) != criteria:
            raise InputError(
                f"scaler_ has the columns {list_names(criteria)}. Fit it on those of the "
                f"estimator, in their order: {list_names(columns)}."
            )
        measure = stated_measure("measure_", self.measure_, criteria)
        scale = finite_number("scale_", self.scale_, at_least=0)
        count = len(self.classes_) - 1 if hasattr(self, "classes_") else 1
        given = np.ravel(np.asarray(self.intercept_, dtype=object))
        intercepts = np.array([finite_number("intercept_", entry) for entry in given])
        if len(intercepts) != count or (np.diff(intercepts) > 0).any():
            raise InputError(
                f"intercept_ must hold {count} number(s), one for each threshold, and the "
                f"thresholds must not fall from class to class; it is {self.intercept_!r}."
            )
        return ChoquetModel(scaler._fitted, measure, scale, intercepts)

    def _scores(self, X: Data) -> FloatArray:
        """Return one score for each row of `X` and each threshold."""
        model = self._model()
        return model.scores(self._utilities(model, X, "X", needs_rows=False)[0])

    def _utilities(
        self, model: ChoquetModel, X: Data, argument: str, needs_rows: bool = True
    ) -> tuple[FloatArray, pd.Index]:
        """Read and scale new rows. Return their labels too."""
        try:
            values, rows = model.scaler.columns.read(X, type(self).__name__)
        except InputError as error:
            if argument == "X":
                raise
            raise type(error)(f"In {argument}, which is read as X is: {error}") from None
        if needs_rows and not len(rows):
            raise InputError(f"{argument} has no rows; give at least one.")
        return model.scaler.transform(values), rows

    def _metric(self, target: pd.Series, predicted: np.ndarray, weights: FloatArray) -> float:
        """Return the accuracy. scikit-learn's own refuses labels such as 3.5 or an interval."""
        hits = known_places(target, self.classes_) == pd.Index(self.classes_).get_indexer(predicted)
        return float(np.average(hits, weights=weights))

    def _document(self) -> dict[str, Any]:
        return saved_model(self)

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        return read_model(cls, document, CriteriaScaler._from_document)
