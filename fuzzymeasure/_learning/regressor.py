"""`ChoquetRegressor`: amounts in any unit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from fuzzymeasure._inputs.tables import read_vector
from fuzzymeasure._learning.base import ChoquetEstimator
from fuzzymeasure._learning.fitting import Fitted, Training, fit_model
from fuzzymeasure._learning.samples import Sample, read_training_rows
from fuzzymeasure._learning.settings import PerRow, Settings
from fuzzymeasure._learning.targets import read_target, standardised
from fuzzymeasure._terms.losses import CustomLoss
from fuzzymeasure._types import Data, FloatArray


class ChoquetRegressor(RegressorMixin, ChoquetEstimator):
    """Predict `intercept_ + scale_ * C(u(x))`, which is monotone in every criterion.

    Args:
        k_additive: As for `ChoquetClassifier`.
        loss: "squared" or "absolute", which see the targets standardised, so that their unit does
            not change the measure; or a `CustomLoss`, which sees them as they are.
        penalty: "l2" for Σ(γ·m(T))², "l1" for Σ|γ·m(T)|, or None.
        alpha: The penalty's weight against the mean loss; "auto" is 0.01 / total sample weight.
        scaling: As for `CriteriaScaler`.
        directions: As for `CriteriaScaler`.
        constraints: Statements about the measure, as for `Problem`.
        relaxation: As for `ChoquetClassifier`.
        solver: As for `Problem.solve`.
        verbose: As for `Problem.solve`.

    The fitted attributes are those of `ChoquetClassifier`, without the classes.
    """

    score = ChoquetEstimator.score  # scikit-learn's mixin, which must come first, would hide it

    def __init__(
        self,
        k_additive: int | str | None = 2,
        *,
        loss: Any = "squared",
        penalty: str | None = "l2",
        alpha: float | str = "auto",
        scaling: Any = "rank",
        directions: Any = "auto",
        constraints: Any = None,
        relaxation: str | None = None,
        solver: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.k_additive = k_additive
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.scaling = scaling
        self.directions = directions
        self.constraints = constraints
        self.relaxation = relaxation
        self.solver = solver
        self.verbose = verbose

    def predict(self, X: Data) -> FloatArray:
        """Return the predicted target of each row."""
        return self._scaled_integrals(X) + self.intercept_

    def _read(self, X: Data, y: Data, sample_weight: Data) -> Sample:
        columns, values, weights = read_training_rows(X, sample_weight)
        return Sample(columns, values, read_vector(read_target(y, X, len(values)), "y"), weights)

    def _fit_model(self, training: Training, settings: Settings) -> Fitted:
        if isinstance(settings.loss, CustomLoss):
            return fit_model(training, _for_raw_targets(training, settings))
        targets, mean, deviation = standardised(training.targets, training.weights)
        model = fit_model(replace(training, targets=targets), settings)
        intercepts = mean + deviation * model.intercepts
        return replace(model, scale=deviation * model.scale, intercepts=intercepts)

    def _formula(self) -> str:
        return f"y = {self.intercept_:.4g} + {self.scale_:.4g} * C(x)"


def _for_raw_targets(training: Training, settings: Settings) -> Settings:
    """Make alpha="auto" weigh as much against a custom loss as it would on standardised targets."""
    _, mean, deviation = standardised(training.targets, training.weights)
    shares = training.weights / training.weights.sum()
    typical_loss = settings.loss._total(np.full(shares.size, mean), training.targets, shares)
    if not isinstance(settings.alpha, PerRow) or not 0 < typical_loss < np.inf:
        return settings
    factor = typical_loss / deviation ** (1 if settings.penalty == "l1" else 2)
    return replace(settings, alpha=PerRow(factor * settings.alpha.weight))
