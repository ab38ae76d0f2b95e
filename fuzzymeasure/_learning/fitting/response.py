"""How an estimator's targets relate to its scores: the loss, the risk, and the loss's unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.targets import standardised
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._model.loss_shape import best_scores, values_at
from fuzzymeasure._terms.losses import read_loss
from fuzzymeasure._terms.ordinal import OrdinalRisk
from fuzzymeasure._terms.risks import EmpiricalRisk, Risk
from fuzzymeasure._types import FloatArray

_STEPS = np.array([1.0, 1e-1, 1e-2, 1e-3])
"""Of the differences that measure a curvature, in standard deviations of the best scores. A kink
shows its mean curvature over the longest, and a steep loss its local one over the shortest."""


@dataclass(frozen=True, eq=False)
class Response:
    """A loss on single rows. A new kind of estimator overrides `risk`.

    `name` is None for a loss that came as an object, whatever that calls itself.
    """

    loss: Loss
    name: str | None
    thresholds: int | None = None
    """Their number, if the targets are the ranks of ordered classes."""

    @classmethod
    def read(cls, given: Any, *, labels: bool) -> "Response":
        """Read the `loss` of an estimator of classes (`labels`) or of amounts."""
        if (loss := read_loss(given)).labels != labels:
            names = (
                "'logistic', 'hinge', 'squared_hinge'"
                if labels
                else "'squared', 'absolute', 'poisson'"
            )
            raise InputError(f"loss must be {names} or a Loss with labels={labels}; got {loss!r}.")
        return cls(loss, given if isinstance(given, str) else None)

    def risk(self, utilities: FloatArray, targets: FloatArray, weights: FloatArray) -> Risk:
        if self.thresholds:
            return OrdinalRisk(utilities, targets, weights)
        return EmpiricalRisk(self.loss, utilities, targets, weights)

    def losses(self, scores: FloatArray, targets: FloatArray) -> FloatArray:
        return values_at(self.loss, scores, targets)

    @property
    def prediction(self) -> str:
        """What a prediction is: a "score", or a "probability", "count" or "class" made of it."""
        by_loss = {"logistic": "probability", "poisson": "count"}
        return "class" if self.thresholds else by_loss.get(self.name or "", "score")

    @property
    def family(self) -> str:
        """What the additive model of the scaling is to take the targets for."""
        if self.name == "poisson":
            return "counts"
        return "plain" if self.loss.labels or self.name == "squared" else "with outliers"

    @property
    def degree(self) -> int:
        """The power of the targets' unit by which the loss grows, if it sees them standardised."""
        return {"squared": 2, "absolute": 1}.get(self.name or "", 0)

    def penalty_unit(self, sample: Sample, norm: int) -> float:
        """Return the factor on an automatic alpha, at the best constant score.

        A squared penalty shrinks a fit by its weight over the curvature of the loss. So the factor
        is that curvature, relative to that of the squared or the logistic loss.
        """
        if self.name is not None:
            is_poisson = self.name == "poisson"
            return standardised(*sample.all_targets)[1] if is_poisson else 1.0
        return self._flatness(norm) if self.loss.labels else self.curvature(sample, norm) or 1.0

    @np.errstate(all="ignore")
    def curvature(self, sample: Sample, norm: int, scores: FloatArray | None = None) -> float:
        """Return `penalty_unit` of a loss of amounts at these scores, or 0 if it has none."""
        if (best := best_scores(self.loss, sample.targets)) is None:
            return 0.0
        shares, deviation = (
            sample.weights / sample.weights.sum(),
            standardised(best, sample.weights)[2],
        )

        def mean_loss(scores: FloatArray) -> float:
            return float(self.losses(scores, sample.targets) @ shares)

        if scores is None:
            low, span = np.full(len(best), best.min()), np.ptp(best)
            search = {"bounds": (0, 1), "options": {"xatol": ROUNDING}}
            scores = low + span * minimize_scalar(lambda t: mean_loss(low + span * t), **search).x
        steps, middle = deviation * _STEPS, mean_loss(scores)
        sides = np.array([mean_loss(scores + step) + mean_loss(scores - step) for step in steps])
        differences = sides - 2 * middle
        curvatures = (differences / steps / steps / 2)[differences > ROUNDING * abs(middle)]
        unit = curvatures.min(initial=np.inf) * deviation ** (2 - norm)
        return float(unit) if unit < np.inf else 0.0

    @np.errstate(all="ignore")
    def _flatness(self, norm: int) -> float:
        """Return 1, or less for a loss that is flatter than the logistic one at a score of 0."""
        step, labels = _STEPS[-1], np.array([-1.0, 1.0])
        worse, middle, better = self.losses(np.outer([-step, 0, step], labels), labels).mean(axis=1)
        # At its first slope, the loss would be gone after `reach`. That is the unit of its scores.
        reach = np.abs(2 * step * middle / (worse - better))
        unit = 4 * np.abs(middle) / reach**norm  # the logistic loss has the curvature 1/4
        return float(unit) if 0 < unit < 1 else 1.0
