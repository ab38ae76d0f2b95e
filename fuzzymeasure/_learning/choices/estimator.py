"""`ChoquetChoiceModel`: choices among alternatives, from a raw long table."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.tables import read_vector
from fuzzymeasure._learning.choices.document import read_choices, saved_choices
from fuzzymeasure._learning.choices.forecast import Forecast
from fuzzymeasure._learning.choices.intervals import (
    NO_INTERVALS,
    seen_sets,
    standard_errors,
    tables,
)
from fuzzymeasure._learning.choices.model import ChoiceModel, Taste
from fuzzymeasure._learning.choices.offers import Offers, centred, log_softmax, read_offers
from fuzzymeasure._learning.choices.people import with_people
from fuzzymeasure._learning.choices.search import ChoiceSearch, Fitter
from fuzzymeasure._learning.choices.summary import FITS, summarise
from fuzzymeasure._learning.estimators.lifecycle import Estimator, stated_measure
from fuzzymeasure._learning.estimators.scaler import CriteriaScaler
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.fitting.unseen import unseen_pairs
from fuzzymeasure._learning.scaling.scalings import read_scaling
from fuzzymeasure._learning.selection.folds import read_sklearn_seed
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import Data, FloatArray, Name

_TUNED = ["scaling", "k_additive", "alpha", "interaction_cost", "per_alternative"]


class ChoquetChoiceModel(Estimator):
    """Predict which of the rows that are offered together is chosen.

    A row has the score γ·C(u(x)) + constant, and its chance is the softmax of the scores in its
    situation. The model tunes itself by held-out log loss, on folds that keep each person whole.

    Args:
        k_additive: The values to try, or one, as for `ChoquetClassifierCV`.
        alpha: The same. A number weighs Σ(γ·m(T))² against the mean loss of a choice.
        interaction_cost: The same.
        scaling: The same. What a scaling learns, it learns from the choices.
        directions: As for `CriteriaScaler`. A stated one holds for every alternative and person.
        bounds: As for `CriteriaScaler`.
        per_alternative: Whether each alternative has its own measure, and under "smooth" its own
            curves, pulled toward common ones. "adaptive" tries both, unless nothing else is tuned.
            If their measures would have over 500 coefficients together, it tries them with an
            adaptive k of 1, or else not at all.
        cv: A number of folds, a scikit-learn splitter, or (train, test) row numbers.
        n_jobs: The number of joblib workers.
        random_state: The seed of the folds.
        solver: As for `Problem.solve`.
        tolerance: As for `Problem.solve`. Fits that are only compared take at least 1e-5.
        time_limit: As for `ChoquetClassifier`: seconds for each solve for a measure.
        verbose: Whether to show progress bars.

    Attributes:
        measure_: The population's measure. If the alternatives differ, it is their mean.
        scale_: Its γ.
        scaler_: The fitted `CriteriaScaler`. If the alternatives differ, it has their mean curves.
        constants_: Each alternative's constant. Their mean is 0.
        measures_: Each alternative's measure, by label; empty unless they differ.
        scales_: The γ of each of those.
        scalers_: Each alternative's scaler, by label; empty unless their curves differ.
        person_measures_: Each person's measure, by label. If nobody has two situations, they hardly
            differ.
        person_scales_: The γ of each of those.
        person_constants_: A frame of people × alternatives.
        pulls_: How hard the people's "measure" and "constants" were pulled toward their mean.
        directions_: "increasing", "decreasing" or "free" for each criterion.
        feature_importances_: Each criterion's share of the mean absolute value of `explain` on
            the training situations, for the population.
        log_likelihoods_: Those of the training choices under equal chances ("null"), an
            "additive" measure on the same utilities, the "population" and any "people".
        n_choices_: The number of training choices.
        best_params_: The arguments that fit this model without a search.
        cv_results_: One row per candidate that was tried, with its mean held-out `loss`.
        k_additive_: The k that was used.
        alpha_: The penalty's weight.
        report_: The `Report` of the last solve.
    """

    _saved_as = "ChoquetChoiceModel"

    def __init__(
        self,
        k_additive: Any = "adaptive",
        *,
        alpha: Any = "adaptive",
        interaction_cost: Any = "adaptive",
        scaling: Any = "adaptive",
        directions: Any = "auto",
        bounds: Any = None,
        per_alternative: bool | str = "adaptive",
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())

    def fit(
        self,
        X: Data,
        chosen: Data,
        situation: Data,
        alternative: Data = None,
        person: Data = None,
        sample_weight: Data = None,
    ) -> Self:
        """Tune the model and fit it to all rows. If that fails, the estimator stays as it was.

        Args:
            X: One row per alternative that was offered, in any order, and one column per criterion:
                numbers, text or categories, with or without missing values.
            chosen: As for `ChoiceRisk`: booleans, or counts.
            situation: As for `ChoiceRisk`: a label that the rows which were offered together share.
            alternative: The brand or mode of each row. Each then gets a constant.
            person: Who chose. Each then gets a measure and constants of their own.
            sample_weight: One weight per situation, as for `ChoiceRisk`. Whole numbers are counts.
        """
        with self._all_or_nothing():
            given = read_offers(X, chosen, situation, alternative, person, sample_weight)
            search = ChoiceSearch(self.get_params(deep=False), given)
            fitter = Fitter(offers := given.weighted(given.sample.weights))
            model = self._fit_population(fitter, best := search.run())
            self.pulls_ = pd.Series([], dtype=float, name="pull")
            if len(offers.people) > 1:
                best = replace(best, verbose=self.verbose)
                options = read_sklearn_seed(self.random_state), self.n_jobs
                model, self.report_, self.pulls_ = with_people(model, fitter, best, *options)
                self.log_likelihoods_["people"] = model.log_likelihood(offers)
            scaling = {key: getattr(best, key) for key in ("scaling", "directions", "bounds")}
            self._adopt(model, scaling)
            self._keep_search(search, best)
            self._warn_of_fit(offers, any(each.per_alternative for each in (best, *search.tried)))
        return self

    def predict_proba(
        self, X: Data, situation: Data, alternative: Data = None, person: Data = None
    ) -> FloatArray:
        """Return each row's chance of being chosen in its situation.

        The arguments are as for `fit`. A person whom training did not show gets the population's
        prediction, and so does everybody without `person`.
        """
        return np.exp(self._read(X, situation, alternative, person).log_chances())

    def score(
        self,
        X: Data,
        chosen: Data,
        situation: Data,
        alternative: Data = None,
        person: Data = None,
        sample_weight: Data = None,
    ) -> float:
        """Return the mean log-likelihood of a choice, which is minus the log loss."""
        return self._read(X, situation, alternative, person).mean_log_chance(chosen, sample_weight)

    def explain(
        self, X: Data, situation: Data = None, alternative: Data = None, person: Data = None
    ) -> pd.DataFrame:
        """Return what each criterion adds to each row's score, and in a last column any constant.

        A criterion's part is its Shapley value in raising the worst row to this one. With
        `situation`, the mean of the rows that were offered together is taken off. The difference
        of two rows' sums is the logarithm of their odds either way.
        """
        rows = self._read(X, situation, alternative, person)
        names = [*self.measure_.criteria, "(constant)"]
        frame = pd.DataFrame(rows.contributions(), rows.index, names)
        return frame if len(self.constants_) else frame.iloc[:, :-1]

    def shares(
        self,
        X: Data,
        situation: Data,
        alternative: Data,
        person: Data = None,
        sample_weight: Data = None,
    ) -> pd.Series:
        """Return each alternative's market share: its mean chance over the situations.

        For a forecast, pass a changed table, such as one with a higher price or without some rows.
        The arguments are as for `fit`.
        """
        return self._read(X, situation, alternative, person).shares(sample_weight)

    def elasticities(
        self,
        X: Data,
        column: Name,
        situation: Data,
        alternative: Data,
        person: Data = None,
        sample_weight: Data = None,
    ) -> pd.DataFrame:
        """Return by how many percent each share changes if one alternative's `column` rises by 1%.

        A row of the result is the alternative that changes, and a column the one whose share is
        given. So the diagonal has the own elasticities. The other arguments are as for `shares`.
        """
        return self._read(X, situation, alternative, person).elasticities(column, sample_weight)

    def intervals(self, confidence: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return intervals for the Shapley values of `measure_`, and for its pairs' interactions.

        Both frames have the `estimate`, its standard `error`, `low` and `high`. The errors are
        robust, and clustered by `person` if `fit` was given that.
        """
        check_is_fitted(self, "measure_")
        if not (sandwich := self._record["sandwich"]):
            raise InputError(NO_INTERVALS)
        sets = seen_sets(self.n_features_in_, min(self.k_additive_, 2), self._record["unseen"])
        return tables(self.measure_, sets, **sandwich, confidence=confidence)

    def summary(self) -> str:
        """Return the log-likelihoods, the importances and interactions, and the constants."""
        check_is_fitted(self, "measure_")
        return summarise(self)

    @property
    def directions_(self) -> pd.Series:
        return self.scaler_.directions_

    def _fit_population(self, fitter: Fitter, settings: Settings) -> ChoiceModel:
        """Return the population's model, and set the fitted attributes that say how it fits."""
        offers, model = fitter.offers, fitter.fit(settings)
        assert fitter.last is not None
        self.report_, self.n_choices_ = fitter.last.solution.report, offers.total
        utilities, form = fitter.measure_of(settings)
        self.k_additive_, self.alpha_, _ = form
        parts = model.contributions(offers.sample.values, offers.alternative, offers.person)
        logs = log_softmax(parts.sum(axis=1), offers.situation)
        own = additive = float(offers.sample.weights * offers.sample.targets @ logs)
        unseen = sorted(map(list, unseen_pairs(utilities))) if form.k > 1 else []
        all_bend = not {"smooth", "learned"}.isdisjoint(read_scaling(settings.scaling))
        learned = [i for i, d in enumerate(model.scalers[-1].directions) if all_bend or d == "free"]
        sandwich = standard_errors(
            offers, np.exp(logs), utilities, learned, model.tastes[-1], form, unseen
        )
        self._record: dict[str, Any] = {"unseen": unseen, "sandwich": sandwich}
        if self.k_additive_ > 1:
            additive = fitter.fit(replace(settings, k_additive=1)).log_likelihood(offers)
        fits = offers.log_likelihood(np.zeros(len(parts))), additive, own
        self.log_likelihoods_ = pd.Series(fits, list(FITS)[:-1], name="log-likelihood")
        leads = [centred(part, offers.situation) for part in parts.T[:-1]]
        sizes = np.abs(leads) @ offers.sample.weights
        self.feature_importances_ = sizes / (sizes.sum() or 1.0)
        return model

    def _adopt(self, model: ChoiceModel, scaling: dict[str, Any]) -> None:
        """Set the fitted attributes that state this model. `scaling` has a scaler's arguments."""
        alternatives, people = model.alternatives, model.people
        *scalers, self.scaler_ = (CriteriaScaler(**scaling)._adopt(each) for each in model.scalers)
        self.scalers_ = dict(zip(alternatives, scalers, strict=False))
        *tastes, (self.measure_, self.scale_) = model.tastes
        self.measures_, self.scales_ = _by_label(tastes, alternatives)
        self.person_measures_, self.person_scales_ = _by_label(model.personal, people)
        self.constants_ = pd.Series(model.constants[-1, :-1], alternatives, name="constant")
        self.person_constants_ = pd.DataFrame(model.constants[:-1, :-1], people, alternatives)
        model.scalers[0].columns.describe(self)

    def _keep_search(self, search: ChoiceSearch, best: Settings) -> None:
        def arguments(settings: Settings) -> dict[str, Any]:
            alpha = settings.mean_alpha(self.n_choices_)
            return {key: getattr(settings, key) for key in _TUNED} | {"alpha": alpha}

        rows = [arguments(each) | {"loss": result.loss} for each, result in search.tried.items()]
        self.cv_results_ = pd.DataFrame(rows, columns=[*_TUNED, "loss"])
        self.best_params_ = arguments(best)

    def _warn_of_fit(self, offers: Offers, could_differ: bool) -> None:
        names = offers.sample.columns.names
        if not could_differ and (shared := [names[i] for i in np.flatnonzero(~offers.varying)]):
            warn(
                f"X has the same {list_names(shared)} in all rows of each situation, so the model "
                "ignores it. A trait of the chooser counts only with alternative= and "
                "per_alternative=True. Otherwise drop it."
            )
        elif not self.scale_:
            warn(
                "The best scale is 0: the better rows are chosen no more often, so the criteria "
                "have no effect and measure_ means nothing. Check the directions."
            )

    def _model(self) -> ChoiceModel:
        """Return the model that the public attributes state, whoever has set them."""
        check_is_fitted(self, "measure_")
        criteria = self.scaler_._fitted.columns.names
        alternatives, people = self.constants_.index, self.person_scales_.index
        scale = finite_number("scale_", self.scale_, at_least=0)
        common = Taste(stated_measure("measure_", self.measure_, criteria), scale)

        def tastes(attribute: str, scales: pd.Series, labels: pd.Index) -> list[Taste]:
            own, scale_of = getattr(self, attribute), scales.to_dict()
            return [
                Taste(stated_measure(f"{attribute}[{x!r}]", own[x], criteria), scale_of[x])
                if x in own
                else common
                for x in (labels if own else ())
            ]

        scalers = [self.scalers_.get(x, self.scaler_) for x in alternatives if self.scalers_]
        shared = read_vector(self.constants_, "constants_")
        personal = self.person_constants_.reindex(people, columns=alternatives).to_numpy(float)
        constants = np.vstack([np.where(np.isnan(personal), shared, personal), shared])
        return ChoiceModel(
            [each._fitted for each in (*scalers, self.scaler_)],
            [*tastes("measures_", self.scales_, alternatives), common],
            np.pad(constants, ((0, 0), (0, 1))),
            alternatives,
            people,
            tastes("person_measures_", self.person_scales_, people),
        )

    def _explanation(self, row: Data, baseline: Data) -> tuple[pd.Series, str, str]:
        """For `plot.explanation`, which knows no alternative and no person."""
        model, means = self._model(), []
        for rows in (row,) if baseline is None else (row, baseline):
            values = model.scalers[0].columns.read(rows, type(self).__name__)[0]
            if rows is row and len(values) != 1:
                raise InputError(f"row must be one row; it holds {len(values)}.")
            unknown = np.full(len(values), -1)
            means.append(model.contributions(values, unknown, unknown)[:, :-1].mean(axis=0))
        parts = pd.Series(means[0] - sum(means[1:]), self.directions_.index)
        whose = self._whose() and f" ({self._whose()})"
        whom = "the worst row" if baseline is None else "the baseline"
        return parts, f"{parts.sum():+z.3g} against {whom}, without constants", f"log-odds{whose}"

    def _whose(self) -> str:
        """For the figures: what `measure_` is, if the model has other measures too."""
        if self.measures_:
            return "mean over the alternatives"
        return "population" if self.person_measures_ else ""

    def _document(self) -> dict[str, Any]:
        return saved_choices(self)

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        return read_choices(cls, document)

    def _read(self, X: Data, situation: Data, alternative: Data, person: Data) -> Forecast:
        check_is_fitted(self, "measure_")
        if alternative is None and len(self.constants_):
            raise InputError(
                "The model was fitted with alternative, so give each row's label here too, one of "
                f"{list_names(self.constants_.index.tolist())}."
            )
        return Forecast(self._model(), type(self).__name__, X, situation, alternative, person)


def _by_label(tastes: Any, labels: pd.Index) -> tuple[dict[Any, Any], pd.Series]:
    """Return the measures and the scales of a taste for each label, or of none."""
    scales = pd.Series([taste.scale for taste in tastes], labels[: len(tastes)], float, "scale")
    return {label: taste.measure for label, taste in zip(scales.index, tastes, strict=True)}, scales
