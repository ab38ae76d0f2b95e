"""`ChoquetRegressor`: amounts in any unit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from fuzzymeasure._inputs.rounding import snapped
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.data.targets import read_amounts, unit_of_amounts
from fuzzymeasure._learning.estimators.base import THRESHOLDS, ChoquetEstimator
from fuzzymeasure._learning.estimators.remote import lazy_on_dask
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import Data, FloatArray


class ChoquetRegressor(RegressorMixin, ChoquetEstimator):
    """Predict `intercept_ + scale_ * C(u(x))`, which is monotone in every criterion.

    With the Poisson loss, the prediction is the exponential of that: a count.

    Args:
        loss: "squared" or "absolute", which see the targets standardised, so that their unit does
            not change the measure; "poisson"; or a `Loss` such as `HuberLoss` or
            `QuantileLoss`, which sees them as they are.
        penalty: "l2" for Σ(γ·m(T))², "l1" for Σ|γ·m(T)|, a `GroupPenalty` or `MobiusPenalty`, or
            None.
        alpha: The penalty's weight against the mean loss; "auto" is 0.01 / total sample weight.
            With "poisson" or a `Loss`, "auto" is multiplied by the curvature of the loss.

    The other arguments, and the fitted attributes but for the classes, are those of
    `ChoquetClassifier`.
    """

    score = ChoquetEstimator.score  # scikit-learn's mixin, which must come first, would hide it
    threshold_ = THRESHOLDS
    _saved_as = "ChoquetRegressor"

    def __init__(
        self,
        k_additive: int | str | None = 2,
        *,
        interactions: Any = None,
        loss: Any = "squared",
        penalty: Any = "l2",
        alpha: float | str = "auto",
        interaction_cost: float = 1.0,
        scaling: Any = "rank",
        directions: Any = "auto",
        bounds: Any = None,
        refits: int = 0,
        constraints: Any = None,
        relaxation: str | None = None,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())

    @lazy_on_dask
    def predict(self, X: Data) -> FloatArray:
        """Return the predicted target of each row."""
        return self._amounts(self._scores(X)[:, 0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = isinstance(self.loss, str) and self.loss == "poisson"
        return tags

    def _has_link(self) -> bool:
        # Attributes that were set by hand make a model too, without a fit.
        return self._record["link"] == "log" if hasattr(self, "_record") else self.loss == "poisson"

    def _amounts(self, scores: FloatArray) -> FloatArray:
        return np.exp(scores) if self._has_link() else scores

    def _sample(self, data: Dataset) -> Sample:
        return data.sample(read_amounts(data.target))

    def _metric(self, target: pd.Series, predicted: np.ndarray, weights: FloatArray) -> float:
        from sklearn.metrics import r2_score  # slow to import

        amounts = read_amounts(target)
        if amounts.min() == amounts.max():
            # R² of a constant is 1 or 0, and neither its mean nor a prediction may err by a bit.
            predicted, amounts = snapped(predicted, amounts[:1]) - amounts, np.zeros(len(amounts))
        unit = unit_of_amounts(np.append(amounts, predicted))
        return float(r2_score(amounts / unit, predicted / unit, sample_weight=weights))
