"""The best non-negative mix of the single criteria and some patterns, and what its errors say."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.loss import first_column
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._search.evidence import Evidence
from fuzzymeasure._search.patterns import Pattern, Ramp
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.driver import drive
from fuzzymeasure._solvers.newton.rays import RayNewton
from fuzzymeasure._types import FloatArray

_MOST_STEPS = 300
"""Labels that can be separated have no optimum, but after so many steps next to no loss."""
_EXACT = 1e-10
"""Errors with a smaller share of the targets' variance are rounding, and no evidence."""
_LEAST_CURVATURE = 1e-6
"""A row's curvature is raised to this, in the unit of the loss, so that no row drops out."""
_IN_USE = 1e-10
"""A pattern with a smaller share of the largest weight is left out."""
_SPANNED = 1e-7
"""Columns of length 1 span no direction whose singular value is smaller."""
_LEAST_RESIDUAL_SHARE, _LEAST_FREEDOM = 0.05, 3.0
"""A row that the mix fits by itself, or a handful of rows, can say no more than at these."""
_RAMP_PENALTY = 4.0
"""The deviance that each ramp must save."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` are those of the single criteria, the ramps and the patterns, in that order."""

    evidence: Evidence
    patterns: list[Pattern]
    ramps: list[Ramp]
    weights: FloatArray
    model: Model
    point: Point

    @classmethod
    def best(
        cls, evidence: Evidence, patterns: list[Pattern], ramps: list[Ramp], near: Self | None
    ) -> Self:
        """Return the best mix, starting from another. Patterns without weight are left out."""
        parts: list[Pattern | Ramp] = [*ramps, *patterns]
        model, start = evidence.model(parts), None
        if near is not None:  # on some real labels, a cold start takes 30 times as long
            known = dict(zip(near._parts, near.weights, strict=True))
            guess = [known.get(part, 0.0) for part in (*evidence.singles, *parts)]
            start = model.point(model.blocks.join(guess, near.point.offsets))
        uniform = point_at(model, model.coordinates.uniform(), 1.0)
        run = Run(uniform, options={"max_iter": _MOST_STEPS}, warm_start=start)
        point = drive(RayNewton(), model, run).iterates[0].point
        first = evidence.count + len(ramps)
        used = point.measure[first:] > _IN_USE * point.measure.max()
        kept = [pattern for pattern, is_used in zip(patterns, used, strict=True) if is_used]
        weights = point.measure[np.append(np.ones(first, np.bool_), used)]
        return cls(evidence, kept, ramps, weights, model, point)

    @cached_property
    def loss(self) -> float:
        return self.model.objective(self.point) / self.model.summands[0].weight

    def cost(self, null_gain: float) -> float:
        """Return the deviance, and the penalty of the patterns and ramps."""
        penalties = sum(map(self.evidence.penalty, self.patterns)) + _RAMP_PENALTY * len(self.ramps)
        return self.loss / null_gain + penalties

    @cached_property
    def slopes(self) -> FloatArray:
        """The slope of the loss in each row's score."""
        return self._fit.weights * self._fit.losses.slopes(self._scores)

    @cached_property
    def root_curvatures(self) -> FloatArray:
        """The root of its curvature, by which a column is weighed."""
        curvatures = self._fit.losses.curvatures(self._scores)
        return np.sqrt(self._fit.weights * np.maximum(curvatures, self._least_curvature))

    @cached_property
    def null_gain(self) -> float:
        """The loss that a column of noise takes away on average: half a unit of deviance.

        It is the variance of the slopes over their curvature, which holds for any loss and weights.
        """
        return max(self._dispersion_of_distinct_rows() / 2, self._least_null_gain)

    @property
    def optimistic_null_gain(self) -> float:
        """What it may fall to. A few distinct rows cannot tell noise from what is unfitted."""
        return self._least_null_gain if self.evidence.is_replicated else self.null_gain

    @cached_property
    def _least_null_gain(self) -> float:
        """The same, if each row as given were an observation of its own."""
        fit, count = self._fit, self.evidence.most_observations
        constant = fit.scores(point_at(self.model, self.model.coordinates.uniform(), 0.0).vector)
        if fit.losses.loss.labels:
            # A fit that separates the labels has no slopes left, though they are no less noisy.
            share = float(fit.weights @ (first_column(fit.losses.targets) > 0))
            rarer = count * min(share, 1 - share) if fit.has_offset else count
            least = self._dispersion(constant) * self._small_sample_factor(2 * rarer)
        else:
            least = _EXACT * abs(fit.total(constant) - fit.total(self._scores))
        return max(max(least, self._dispersion(self._scores)) / count / 2, sys.float_info.min)

    @cached_property
    def null_gains(self) -> FloatArray:
        """The same for each pattern, and more where it rests on the noisiest rows."""
        basis, inverse = self._factors
        lengths = np.linalg.norm(inverse, axis=1, keepdims=True)
        own = inverse / (lengths + (lengths == 0)) @ basis.T * (self.slopes / self.root_curvatures)
        sums = (np.bincount(self.evidence.row_ids, column) for column in own)
        return np.maximum(
            [np.square(each / self._residual_shares).sum() / 2 for each in sums], self.null_gain
        )

    def _dispersion(self, scores: FloatArray) -> float:
        weights, losses = self._fit.weights, self._fit.losses
        curvature = max(float(weights @ losses.curvatures(scores)), self._least_curvature)
        return float(weights @ losses.slopes(scores) ** 2) / curvature

    def _dispersion_of_distinct_rows(self) -> float:
        """Return the dispersion of the distinct rows, raised for what fitting has taken from it."""
        slopes = np.bincount(self.evidence.row_ids, self.slopes)
        curvatures = np.bincount(self.evidence.row_ids, self.root_curvatures**2)
        free = self._residual_shares
        dispersion = float((slopes**2 / free).sum() / curvatures.sum())
        if self._fit.losses.loss.labels:
            return dispersion
        freedom = float((curvatures @ free) ** 2 / (curvatures**2 @ free))  # Satterthwaite's
        return dispersion * self._small_sample_factor(freedom)

    def _small_sample_factor(self, freedom: float) -> float:
        """Return the factor that turns a test by χ² into one by F, as few rows call for."""
        exponent = self.evidence.penalty(Pattern((0, 1), False)) / max(freedom, _LEAST_FREEDOM)
        return math.expm1(exponent) / exponent

    @cached_property
    def _residual_shares(self) -> FloatArray:
        """For each distinct row, the share of its error's variance that fitting has left."""
        leverages = np.bincount(self.evidence.row_ids, np.square(self.basis).sum(axis=1))
        return np.maximum(1 - leverages, _LEAST_RESIDUAL_SHARE)

    @property
    def _least_curvature(self) -> float:
        return _LEAST_CURVATURE * self._fit.losses.size / self._fit.losses.unit**2

    @cached_property
    def basis(self) -> FloatArray:
        """Orthonormal columns that span what the mix can do without a further pattern."""
        return self._factors[0]

    def losses_without(self) -> FloatArray:
        """Return by about how much the loss would rise without each pattern."""
        weights = self.weights[self.evidence.count + len(self.ramps) :]
        variances = np.square(self._factors[1]).sum(axis=1)
        return (self.model.blocks.units.scale * weights) ** 2 / (2 * variances + (variances == 0))

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray]:
        """`basis`, and the patterns' lines of the pseudoinverse of the columns, in that basis."""
        in_use = self.evidence.scores(list(compress(self._parts, self.weights > 0)))
        constant = np.ones((min(self.model.blocks.offset_count, 1), in_use.shape[1]))
        columns = np.vstack([constant, in_use]) * self.root_curvatures
        lengths = np.linalg.norm(columns, axis=1, keepdims=True).clip(sys.float_info.min)
        left, values, right = np.linalg.svd((columns / lengths).T, full_matrices=False)
        spans = values > _SPANNED
        inverse = right[spans].T / values[spans] / lengths
        return left[:, spans], inverse[len(inverse) - len(self.patterns) :]

    @property
    def _parts(self) -> list[Pattern | Ramp]:
        return [*self.evidence.singles, *self.ramps, *self.patterns]

    @property
    def _fit(self) -> LocalFit:
        fit = self.model.fits[0]
        assert isinstance(fit, LocalFit)
        return fit

    @cached_property
    def _scores(self) -> FloatArray:
        return self._fit.scores(self.point.vector)
