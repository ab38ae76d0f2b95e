"""`ChoquetOrdinalClassifier`: classes in an order, on one Choquet integral."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._learning.data.classes import Classes, as_list, places_among
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.estimators.base import THRESHOLDS, ChoquetEstimator
from fuzzymeasure._learning.estimators.class_codes import warn_of_better_order
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import Data, FloatArray, IntArray


class ChoquetOrdinalClassifier(ClassifierMixin, ChoquetEstimator):
    """Ordered classes with one measure: P(y above order_[j]) = σ(γ·(C(u(x)) − β_j)).

    Args:
        order: The classes from worst to best. It may be left out when `y` holds numbers, dates or
            intervals, or is an ordered categorical. Text is never ordered by the alphabet.
        penalty: "l2" for Σ(γ·m(T))², "l1" for Σ|γ·m(T)|, a `GroupPenalty` or `MobiusPenalty`, or
            None.
        alpha: The penalty's weight against the mean loss; "auto" is 0.01 / total sample weight.

    Attributes:
        classes_: The classes in `y`, sorted. The columns of `predict_proba` follow them.
        order_: The same classes, from worst to best.
        thresholds_: The increasing β_j, one between each two neighbours in `order_`. To change
            them, assign all; changing one in place has no effect.
        intercept_: −γ·β_j for each threshold.

    The other arguments and fitted attributes are those of `ChoquetClassifier`.
    """

    score = ChoquetEstimator.score  # scikit-learn's mixin, which must come first, would hide it
    thresholds_ = THRESHOLDS
    _advice = "Check the directions, and that the classes run from worst to best."
    _fits_on_cluster = False
    _saved_as = "ChoquetOrdinalClassifier"

    def __init__(
        self,
        k_additive: int | str | None = 2,
        *,
        interactions: Any = None,
        order: Any = None,
        penalty: Any = "l2",
        alpha: float | str = "auto",
        interaction_cost: float = 1.0,
        scaling: Any = "rank",
        directions: Any = "auto",
        bounds: Any = None,
        refits: int = 0,
        constraints: Any = None,
        class_weight: Any = None,
        relaxation: str | None = None,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())

    @property
    def order_(self) -> np.ndarray:
        return np.asarray(self.classes_)[np.argsort(self._class_ranks())]

    @order_.setter
    def order_(self, order: Any) -> None:
        labels = as_list(np.asarray(self.classes_))
        places = places_among(order, labels)
        if sorted(places) != list(range(len(labels))):
            raise InputError(f"order_ must list each of {list_names(labels)} once; got {order!r}.")
        self._ranks = np.argsort(places)

    def decision_function(self, X: Data) -> FloatArray:
        """Return the logarithm of each class's probability, so that the largest is predicted.

        With two classes it is, as in scikit-learn, one score per row: the log-odds of
        `classes_[1]`.
        """
        scores, ranks = self._scores(X), self._class_ranks()
        if scores.shape[1] == 1:
            return scores[:, 0] if ranks[1] else -scores[:, 0]
        above, below = (
            np.pad(scores, ((0, 0), (1, 0)), constant_values=np.inf),
            np.pad(scores, ((0, 0), (0, 1)), constant_values=-np.inf),
        )
        # σ(a) − σ(b) = σ(a)·σ(−b)·(1 − exp(b − a)), which keeps its digits far from a threshold.
        with np.errstate(divide="ignore"):
            logs = log_expit(above) + log_expit(-below) + np.log(-np.expm1(below - above))
        return logs[:, ranks]

    def predict_proba(self, X: Data) -> FloatArray:
        """Return the probability of each of `classes_` for each row."""
        chances = np.diff(expit(-self._scores(X)), axis=1, prepend=0.0, append=1.0)
        return chances[:, self._class_ranks()]

    def predict(self, X: Data) -> np.ndarray:
        """Return the likeliest class of each row. It never falls as a criterion gets better."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_)[places]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's yardstick is three blobs in a triangle, which have no order to learn.
        tags.classifier_tags.poor_score = True
        return tags

    def _class_ranks(self) -> IntArray:
        """Return the place of each of `classes_` in the order. Until one is set, it is theirs."""
        ranks = getattr(self, "_ranks", np.arange(len(self.classes_)))
        if len(ranks) != len(self.classes_):
            raise InputError(f"classes_ must hold {len(ranks)} labels; it is {self.classes_!r}.")
        return ranks

    def _response(self) -> Response:
        return replace(Response.read("logistic", labels=True), thresholds=len(self.classes_) - 1)

    def _sample(self, data: Dataset) -> Sample:
        classes = plain = Classes.of(data.target, data.weights)
        if data.may_be_recoded and np.ndim(self.order) == 1:
            classes = plain.decoded(self.order)
        elif data.may_be_recoded and isinstance(self.class_weight, Mapping):
            # Its keys name the codes, but leave their order as it is.
            classes = plain.decoded(self.class_weight)
        order = (plain if self.order is None else classes).worst_to_best(self.order)
        self.classes_, self._ranks = classes.labels, np.argsort(order)
        ranks = self._ranks[classes.places].astype(np.float64)
        sample = data.sample(ranks, classes.factors(self.class_weight))
        stated = self.order is not None and classes is plain
        if len(order) > 2 and classes.are_bare_codes and not stated:
            warn_of_better_order(sample, self.order_)
        return sample
