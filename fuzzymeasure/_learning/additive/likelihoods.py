"""What the additive model takes the targets for: two classes, counts or amounts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from fuzzymeasure._learning.inputs.targets import standardised
from fuzzymeasure._types import FloatArray

Kind = Literal["plain", "counts", "with outliers"]
"""What the estimator's own loss says of its targets."""
_BULK = (0.05, 0.95)
"""Outliers are pulled in to half the width of these quantiles beyond them."""
_LEAST_CURVATURE = 1e-9
_LARGEST_EXPONENT = 50.0


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Half the squared error of standardised amounts. The other likelihoods follow its form."""

    targets: FloatArray
    prior_unit = 0.25
    """The prior variance of an effect, relative to that of one in log-odds."""
    has_noise = True
    """Whether the data have to say how much a unit of loss weighs."""
    is_quadratic = True

    def losses(self, scores: FloatArray) -> FloatArray:
        return (scores - self.targets) ** 2 / 2

    def derivatives(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the slope and the curvature of each row's loss."""
        return scores - self.targets, np.ones(len(scores))


class Bernoulli(Gaussian):
    """The log-loss of targets that are 0 or 1."""

    prior_unit, has_noise, is_quadratic = 1.0, False, False

    def losses(self, scores: FloatArray) -> FloatArray:
        return np.logaddexp(0, scores) - self.targets * scores

    def derivatives(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        chances = special.expit(scores)
        return chances - self.targets, np.maximum(chances * (1 - chances), _LEAST_CURVATURE)


class Poisson(Gaussian):
    """The loss of counts with a mean of 1, whose scores are logarithms."""

    is_quadratic = False

    def losses(self, scores: FloatArray) -> FloatArray:
        return np.exp(np.minimum(scores, _LARGEST_EXPONENT)) - self.targets * scores

    def derivatives(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        means = np.exp(np.minimum(scores, _LARGEST_EXPONENT))
        return means - self.targets, np.maximum(means, _LEAST_CURVATURE)


def likelihood_of(targets: FloatArray, weights: FloatArray, kind: Kind) -> Gaussian:
    """Return the likelihood that suits the targets."""
    if kind == "counts" and targets.min() >= 0 and targets.max() > 0:
        relative = targets / targets.max()
        return Poisson(relative / np.average(relative, weights=weights))
    if len(np.unique(targets)) == 2:
        return Bernoulli((targets == targets.max()).astype(np.float64))
    if kind == "with outliers":
        low, high = np.quantile(targets, _BULK, weights=weights, method="inverted_cdf")
        reach = high / 2 - low / 2
        targets = np.clip(targets, low - reach, high + reach) if reach else targets
    return Gaussian(standardised(targets, weights)[0])
