"""`ChoquetClassifier`: two classes, told apart by a threshold on the Choquet integral."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_hashable
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.classes import Classes, as_list
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.estimators.base import THRESHOLDS, ChoquetEstimator
from fuzzymeasure._learning.estimators.class_codes import rising_class
from fuzzymeasure._learning.estimators.remote import lazy_on_dask
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import Data, FloatArray


def _is_logistic(estimator: Any) -> bool:
    if estimator.loss != "logistic":
        raise AttributeError("Only loss='logistic' gives probabilities; use decision_function.")
    return True


class ChoquetClassifier(ClassifierMixin, ChoquetEstimator):
    """Choquistic regression, or with the hinge loss a monotone support vector machine.

    A row's score is γ·(C(u(x)) − β), where u scales each criterion to [0, 1] and C is the Choquet
    integral of a fuzzy measure. Given u, the fit is a convex problem, solved to its optimum.

    Args:
        k_additive: The largest number of criteria that interact; None for any measure, or "auto"
            for the ε-δ rule of `covering_k`.
        interactions: In place of `k_additive`: a list of sets of columns that may interact, or
            "auto" for those that `find_interactions` finds in the utilities.
        loss: "logistic", "hinge", "squared_hinge" or a `Loss` of your own with `labels=True`.
        penalty: "l2" for Σ(γ·m(T))², "l1" for Σ|γ·m(T)|, a `GroupPenalty` or `MobiusPenalty`,
            None, or "paper" for Σ|m(T)| with β in [0, 1], the objective of Fallah Tehrani et al.
            (2012).
        alpha: The penalty's weight against the mean loss; "auto" is 0.01 / total sample weight,
            or less for a `Loss` that is much flatter than the logistic one.
        interaction_cost: With "l2" or "l1", the factor on the penalty of each set of two or more
            criteria. A large one keeps the measure close to additive.
        scaling: As for `CriteriaScaler`.
        directions: As for `CriteriaScaler`.
        bounds: As for `CriteriaScaler`.
        refits: How often the "smooth" curves are fitted anew to suit the measure, and then the
            measure to suit them. That helps where interactions are strong and rows are many.
        constraints: Statements about the measure, as for `Problem`, or about a `Prediction`.
        threshold_bounds: (low, high) for β.
        class_weight: "balanced", or a mapping from classes to factors of the sample weights.
        relaxation: None, or fit without monotonicity, correct the measure and refit γ and β. The
            correction is the projection "l1", "l2" or "linf", or a method of `repair`.
        pos_label: The class that better rows belong to. By default `classes_[1]`, or the higher
            category of an ordered categorical. In a wrapper that recodes labels as 0 and 1, a label
            that is also a code is taken as that code, unless `class_weight` names the other class.
        solver: As for `Problem.solve`.
        tolerance: As for `Problem.solve`.
        time_limit: As for `Problem.solve`. It holds for each solve for a measure, of which a search
            or `refits` make several. Learning the utilities and the interactions does not count.
        verbose: As for `Problem.solve`.

    Attributes:
        measure_: The `FuzzyMeasure`, with the columns' names as its criteria.
        scale_: γ. If it is 0 the fit warns, and predicts from `intercept_` alone. `measure_` then
            means nothing.
        threshold_: β, or NaN if γ is 0. It follows `scale_` and `intercept_`; setting it
            sets `intercept_`.
        intercept_: −γ·β.
        scaler_: The fitted `CriteriaScaler`.
        directions_: "increasing", "decreasing" or "free" for each criterion.
        feature_importances_: `importances` on the training rows, as an array. Of a large table it
            takes a sample, so a share errs by about 0.001 for pairs, and up to about 0.01 for
            larger sets.
        k_additive_: The k that was used, or the size of the largest of `interactions_`.
        interactions_: The sets that were given or found, as tuples of names; None without any
            `interactions`.
        alpha_: The penalty weight that was used.
        correction_: How far `relaxation` moved the measure, or None.
        report_: The solver's report.
        classes_: The two labels, sorted.
        pos_label_: The class that better rows belong to.
    """

    score = ChoquetEstimator.score  # scikit-learn's mixin, which must come first, would hide it
    threshold_ = THRESHOLDS
    _advice = "Check the directions, and that pos_label is the class of the better rows."
    _saved_as = "ChoquetClassifier"

    def __init__(
        self,
        k_additive: int | str | None = 2,
        *,
        interactions: Any = None,
        loss: Any = "logistic",
        penalty: Any = "l2",
        alpha: float | str = "auto",
        interaction_cost: float = 1.0,
        scaling: Any = "rank",
        directions: Any = "auto",
        bounds: Any = None,
        refits: int = 0,
        constraints: Any = None,
        threshold_bounds: tuple[float, float] | None = None,
        class_weight: Any = None,
        relaxation: str | None = None,
        pos_label: Any = None,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())

    @lazy_on_dask
    def decision_function(self, X: Data) -> FloatArray:
        """Return one score per row, which as in scikit-learn is positive for `classes_[1]`.

        It is γ·(C(u(x)) − β), or the negative of that when `pos_label_` is `classes_[0]`.
        """
        scores = self._scores(X)[:, 0]
        return scores if self._positive_place() else -scores

    @lazy_on_dask
    def predict(self, X: Data) -> np.ndarray:
        """Return the class of each row."""
        places = (self.decision_function(X) > 0).astype(np.intp)
        return np.asarray(self.classes_)[places]

    @available_if(_is_logistic)
    @lazy_on_dask
    def predict_proba(self, X: Data) -> FloatArray:
        """Return the probability of each of `classes_` for each row; logistic loss only."""
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _positive_place(self) -> int:
        for place in (1, 0):
            if self.pos_label_ == self.classes_[place]:
                return place
        raise InputError(f"pos_label_ is {self.pos_label_!r}; set it to one of classes_.")

    def _sample(self, data: Dataset) -> Sample:
        classes = Classes.of(data.target, data.weights)
        classes = self._decoded(data, classes) if data.may_be_recoded else classes
        positive = classes.positive(self.pos_label)
        self.classes_, self.pos_label_ = classes.labels, as_list(classes.labels)[positive]
        signs = np.where(classes.places == positive, 1.0, -1.0)
        return data.sample(signs, classes.factors(self.class_weight))

    def _decoded(self, data: Dataset, classes: Classes) -> Classes:
        """Return the classes under the labels that a wrapper has replaced by codes."""
        weighed = list(self.class_weight) if isinstance(self.class_weight, Mapping) else []
        if self.pos_label is None or not is_hashable(self.pos_label):
            return classes.decoded(weighed)
        classes = classes.decoded([self.pos_label, *weighed])
        if self.pos_label in classes.names or set(classes.every_name) != {0, 1}:
            return classes
        # One label does not show how the two were sorted. But it is that of the better rows.
        rising = rising_class(data.sample(classes.places.astype(np.float64)), self.directions)
        names = [self.pos_label if place == rising else None for place in (0, 1)]
        return classes if rising is None else classes.called(names)
