"""A generalised additive model: Newton steps on the effects, in turn with updates of their priors.

The update is MacKay's (1992, "Bayesian interpolation", Neural Computation 4): each variance of the
prior moves towards the one under which the data are most probable. So every column finds its own
smoothness, and none is searched for on a grid.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, optimize

from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.targets import standardised
from fuzzymeasure._learning.scaling.bases import AdditiveDesign, Basis
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._solvers.newton.nonnegative import NonnegativeProgram
from fuzzymeasure._terms.losses import read_loss
from fuzzymeasure._types import FloatArray

_PRIORS = {"logistic": (1.0, 1.0), "squared": (0.25, 1.0), "poisson": (0.25, 0.5)}
"""By the loss: the factor on the bases' prior variances, and the initial dispersion."""
_BULK = (0.05, 0.95)
"""Outliers are clipped at half the distance of these quantiles beyond them."""
_HYPERPRIOR_WEIGHT = 0.5
"""The initial variances count as this many observed coefficients, which keeps each above 0."""
_LEAST_DISPERSION, _LEAST_DISPERSION_PER_ROW = 2e-6, 2e-9
"""Relative to the initial dispersion. Below them, the prior would be lost in rounding."""
_LEAST_RESIDUAL_SHARE = 0.05
"""At least this share of the rows counts as residual degrees of freedom."""
_INTERCEPT_PRECISION = 1e-6
"""A prior on the intercept that is almost flat, and keeps the Hessian definite."""
_JITTER = 1e-12
"""The share by which a diagonal is raised, so that rounding cannot make its matrix indefinite."""


class AdditiveFit:
    """A fit in progress, which minimises Σ weight·loss / dispersion under the priors.

    `signs` holds for each column +1, -1, or 0 if its rises are free. `family` is what the
    estimator's own loss says of the targets: "plain", "counts", "choices" or "with outliers".
    """

    def __init__(
        self, bases: Sequence[Basis], signs: Sequence[int], sample: Sample, family: str
    ) -> None:
        name, self.targets = loss_and_targets(sample, family)
        self.bases, self.signs, self.loss = bases, list(signs), read_loss(name)
        self.weights = sample.frequencies
        self.individual_weights = self.weights / sample.individuals
        """The weight that leaves the sample with one individual of each row."""
        self.design = AdditiveDesign(bases)
        self.coefficients = np.zeros(self.design.size)
        factor, dispersion = _PRIORS[name]
        self._initial_variances = [factor * basis.variances for basis in bases]
        self.variances = list(self._initial_variances)
        least = max(_LEAST_DISPERSION, _LEAST_DISPERSION_PER_ROW * self.weights.sum())
        self._least_dispersion, self.dispersion = least * dispersion, max(1, least) * dispersion
        self.covariance = np.empty((0, 0))
        """That of the coefficients at the last step, if no sign bound them."""
        self._loss_hessian = np.empty((0, 0))
        self._score_variances: FloatArray | None = None

    def improve(self, iterations: int) -> None:
        """Update the priors and then the effects, so many times."""
        for _ in range(iterations):
            if self.covariance.size:
                self._update_priors()
            self._newton_step()

    def __sizeof__(self) -> int:
        return self.design.__sizeof__()  # for Dask

    def summed(self, ask: Callable[["AdditiveFit"], Any], *, with_covariance: bool = False) -> Any:
        """Return a sum over the rows, which `ask` takes of a fit to some of them."""
        return ask(self)

    def scores(self) -> FloatArray:
        return self.design.scores(self.coefficients)

    def score_variances(self) -> FloatArray:
        if self._score_variances is None:
            self._score_variances = self.design.variances(self.covariance)
        return self._score_variances

    def derivatives(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the slope and the curvature of each row's loss."""
        return self.loss.slope(scores, self.targets), self.loss.curvature(scores, self.targets)

    def _losses(self, scores: FloatArray) -> FloatArray:
        return self.loss.value(scores, self.targets)

    def _hessian(self, curvatures: FloatArray) -> FloatArray:
        return self.design.hessian(self.weights * curvatures)

    def _newton_step(self) -> None:
        design, start = self.design, self.coefficients
        signs, priors = np.zeros(design.size), []
        for place, (basis, part) in enumerate(zip(self.bases, design.parts, strict=True)):
            signs[part][: basis.rises] = self.signs[place]
            priors.append(np.tensordot(self.variances[place], basis.covariances, 1))
        self._precision = linalg.block_diag(*map(_inverse, priors), _INTERCEPT_PRECISION)
        is_stale = not self._loss_hessian.size or self.loss.name != "squared"
        sums = self.summed(partial(AdditiveFit._gradient_and_hessian, with_hessian=is_stale))
        if is_stale:
            self._loss_hessian = sums[1:]
        self.covariance = _inverse(self._loss_hessian / self.dispersion + self._precision)
        self._score_variances = None
        gradient = sums[0] / self.dispersion + self._precision @ start
        end = nearest_with_signs(start - self.covariance @ gradient, self.covariance, signs)[0]
        if (signs * start >= 0).all():  # else a direction is new, and the objective has to rise
            before = self._objective(start)
            while self._objective(end) > before + ROUNDING * abs(before):
                end = (start + end) / 2
        self.coefficients = end

    def _gradient_and_hessian(self, with_hessian: bool) -> FloatArray:
        slopes, curvatures = self.derivatives(self.scores())
        hessian = [self._hessian(curvatures)] if with_hessian else []
        return np.vstack([self.design.gradient(self.weights * slopes), *hessian])

    @np.errstate(over="ignore")
    def _loss(self, coefficients: FloatArray) -> float:
        return float(self.weights @ self._losses(self.design.scores(coefficients)))

    def _squared_slope_and_curvature(self) -> FloatArray:
        slopes, curvatures = self.derivatives(self.scores())
        return np.array([self.weights @ slopes**2, self.weights @ curvatures])

    @np.errstate(over="ignore")
    def _objective(self, coefficients: FloatArray) -> float:
        loss = self.summed(lambda fit: fit._loss(coefficients))
        return float(loss / self.dispersion + coefficients @ self._precision @ coefficients / 2)

    def _update_priors(self) -> None:
        for place, (basis, part) in enumerate(zip(self.bases, self.design.parts, strict=True)):
            precision, variances = self._precision[part, part], self.variances[place]
            gradient = precision @ self.coefficients[part]
            determined = precision - precision @ self.covariance[part, part] @ precision
            squares = variances**2 * (basis.covariances @ gradient @ gradient)
            squares += _HYPERPRIOR_WEIGHT * self._initial_variances[place]
            degrees_of_freedom = variances * np.tensordot(basis.covariances, determined, 2)
            self.variances[place] = squares / (degrees_of_freedom.clip(0) + _HYPERPRIOR_WEIGHT)
        if not self.loss.labels:  # Pearson's estimate
            squares, curvature = self.summed(AdditiveFit._squared_slope_and_curvature)
            spent = self.design.size - np.vdot(self.covariance, self._precision)
            left = max(1 - spent / self.weights.sum(), _LEAST_RESIDUAL_SHARE)
            self.dispersion = max(float(squares / curvature / left), self._least_dispersion)


def nearest_with_signs(
    mean: FloatArray, covariance: FloatArray, signs: FloatArray
) -> tuple[FloatArray, float]:
    """Return the likeliest x of a Gaussian with signs·x ≥ 0, and its squared Mahalanobis distance.

    The dual problem has only non-negative variables, one multiplier for each sign.
    """
    if (signs * mean >= 0).all():
        return mean, 0.0
    bound = np.flatnonzero(signs)
    moves, slacks = covariance[:, bound] * signs[bound], (signs * mean)[bound]
    hessian = signs[bound, None] * moves[bound]
    dual = NonnegativeProgram(slacks, np.zeros(len(bound)), len(bound), fixed_total=False)
    if (multipliers := dual.by_exchanges(hessian)) is None:
        factor = _cholesky(hessian)  # SciPy's method is slower, but always ends
        aim = -linalg.solve_triangular(factor, slacks, trans="T")
        multipliers = optimize.nnls(factor, aim, maxiter=30 * len(bound))[0]
    nearest = mean + moves @ multipliers
    nearest[bound[multipliers > 0]] = 0
    return np.where(signs * nearest < 0, 0.0, nearest), float(-slacks @ multipliers)


def loss_and_targets(sample: Sample, family: str) -> tuple[str, FloatArray]:
    """Return the name of the loss that suits the targets, and them in the unit of its priors."""
    (targets, weights), own = sample.all_targets, sample.targets
    if family == "choices":  # their priors are in log-odds too
        return "logistic", own
    if family == "counts" and targets.min() >= 0 and targets.max() > 0:
        return "poisson", own / targets.max() / np.average(targets / targets.max(), weights=weights)
    if len(np.unique(targets)) == 2:
        return "logistic", np.where(own > targets.min() / 2 + targets.max() / 2, 1.0, -1.0)
    if family == "with outliers":
        low, high = np.quantile(targets, _BULK, weights=weights, method="inverted_cdf")
        if reach := high / 2 - low / 2:
            targets, own = (np.clip(each, low - reach, high + reach) for each in (targets, own))
    return "squared", standardised(targets, weights, own)[0]


def _cholesky(matrix: FloatArray) -> FloatArray:
    return linalg.cholesky(matrix + np.diag(_JITTER * matrix.diagonal()), check_finite=False)


def _inverse(matrix: FloatArray) -> FloatArray:
    """Invert a positive definite matrix, which may be empty."""
    upper = np.triu(linalg.lapack.dpotri(_cholesky(matrix))[0]) if matrix.size else matrix
    return upper + np.triu(upper, 1).T
