"""Smooth monotone curves, and the search for those under which a ranking has a wide margin.

The logarithm of a curve's slope is a short series of cosines. So any coefficients give a strictly
monotone curve, and coefficients of 0 give the straight line of min-max scaling.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from fuzzymeasure._coordinates.designs import dense
from fuzzymeasure._learning.scaling.curves import SIGNS, Curve, stretched
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._measures.integrals import choquet_slopes
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._terms.risks import PairwiseRisk
from fuzzymeasure._types import FloatArray, IntArray

_PIECES, _COSINES = 32, 6
_CURVE_PENALTY, _MEASURE_PENALTY = 0.01, 1.0
"""The weights of the squared distances from straight lines and from the arithmetic mean, against
the sum of the margins. Without the second, the curves bend to suit an extreme measure."""
_RELAXATIONS = 0.25 ** np.arange(7)
"""The factors on both penalties, which fall until the ranking is reproduced."""
_TIE_PENALTY = 10.0
"""A tie that is missed costs this many times what the margin gains, so ties come first."""
_NOISE = 0.02
"""The scale of the errors in the first Bradley–Terry fit. It falls with the penalties."""
_ITERATIONS, _ACCURACY = 100, 1e-7


class Comparisons(NamedTuple):
    """The rank of each row, and the pairs of rows that the statements compare."""

    ranks: IntArray
    first: IntArray
    second: IntArray
    indifference: float


class SmoothCurves:
    """The curves of one column, and their utilities at some of its `values`."""

    def __init__(self, column: Distribution, direction: str, values: FloatArray) -> None:
        # Half of the spacing follows the rows, so that a skewed column can bend where they lie.
        along = (stretched(column.knots) + column.positions(column.knots)) / 2
        self._knots = np.unique(np.interp(np.linspace(0, 1, _PIECES + 1), along, column.knots))
        self._widths, self._direction = np.diff(stretched(self._knots)), direction
        count, orders = self._widths.size, np.arange(1, _COSINES + 1)
        self._cosines = np.cos(np.pi * np.outer((np.arange(count) + 0.5) / count, orders)) / orders
        places, shares = Curve(self._knots, np.arange(count + 1.0)), column.weights
        ramps = [self._ramps(places(each)) for each in (column.values, values)]
        self._mean = shares @ ramps[0] / shares.sum()
        self._at_values = np.where(np.isnan(values)[:, np.newaxis], self._mean, ramps[1])

    def utilities(self, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the utilities of the values, and their derivatives in the coefficients."""
        rises = self._rises(coefficients)
        centred = self._cosines - rises @ self._cosines
        return self._at_values @ rises, self._at_values * rises @ centred

    def curve(self, coefficients: FloatArray) -> Curve:
        rises = self._rises(coefficients)
        rising = Curve(self._knots, stretched(np.append(0.0, np.cumsum(rises))))
        mean = min(float(self._mean @ rises), 1.0)
        return replace(rising.directed(self._direction), neutral=mean)

    def _ramps(self, places: FloatArray) -> FloatArray:
        """Return for each value the share of each piece that lies on its worse side."""
        below = np.clip(places[:, np.newaxis] - np.arange(self._widths.size), 0, 1)
        return below if SIGNS[self._direction] > 0 else 1 - below

    def _rises(self, coefficients: FloatArray) -> FloatArray:
        logarithms = self._cosines @ coefficients
        rises = self._widths * np.exp(logarithms - logarithms.max(initial=0.0))
        return rises / rises.sum()


class CurveSearch:
    """Maximises the penalised margin over the curves and a mix of measures, by SLSQP.

    The variables are the shares of the mix, the curves' coefficients, the margin, and the amount
    by which ties are missed. Up to k = 2, every measure is a mix of the simple ones.

    A negative margin rises toward 0 if the rows at fault merely get equal scores. To stay clear of
    those local optima, each search starts from a Bradley–Terry fit to all pairs.
    """

    def __init__(self, curves: Sequence[SmoothCurves], bare: Problem, stated: Comparisons) -> None:
        self._curves, self._bare, self._stated = curves, bare, stated
        self._coordinates = bare._description.coordinates
        self._measures = dense(self._coordinates.simple_measures())
        self._centre = np.zeros(self._measures.shape[1] + len(curves) * _COSINES + 2)
        self._centre[: len(curves)] = 1 / len(curves)
        self._start = self._centre

    def __iter__(self) -> Iterator[list[Curve]]:
        """Yield curves that are ever less straight."""
        for factor in _RELAXATIONS:
            if self._coordinates.order > 2:
                self._extend_mix(factor)
            self._start = self._likeliest(factor)
            each = zip(self._curves, self._coefficients(self._widest(factor)), strict=True)
            yield [curves.curve(own) for curves, own in each]

    def _extend_mix(self, factor: float) -> None:
        """Add the Bradley–Terry fit on the current curves, which the mix may not reach."""
        ranks, utilities = self._stated.ranks, self._unpacked(self._start)[1]
        risk = PairwiseRisk("logistic", *utilities[np.argwhere(ranks[:, np.newaxis] < ranks).T])
        problem = self._bare.replace(objective=risk, scale=1 / (_NOISE * factor**0.5))
        vector = self._coordinates.from_function(
            solve(problem._description, tolerance=1e-3).measure
        )
        place = self._measures.shape[1]
        self._measures = np.column_stack([self._measures, np.asarray(vector)])
        self._centre = np.insert(self._centre, place, 0.0)
        self._start = np.insert(self._start, place, 0.0)

    def _likeliest(self, factor: float) -> FloatArray:
        ranks, noise = self._stated.ranks, factor * _NOISE
        better, worse = np.nonzero(ranks[:, np.newaxis] <= ranks)  # a tie counts both ways

        def loss(point: FloatArray) -> tuple[float, FloatArray]:
            scores = self._scores(point) / noise
            lags = scores[worse] - scores[better]
            errors = scipy.special.expit(lags)
            slopes = np.bincount(worse, errors) - np.bincount(better, errors)
            return noise * np.logaddexp(0, lags).sum(), slopes @ self._jacobian(point)

        return self._minimised(loss, factor, [])

    def _widest(self, factor: float) -> FloatArray:
        ranks, first, second, indifference = self._stated
        margin, missed = np.eye(2, self._centre.size, self._centre.size - 2)
        costs, tied = ranks.size * (_TIE_PENALTY * missed - margin), ranks[first] == ranks[second]
        # A tie is two inequalities: one as it is stated, and one reversed.
        first, second = np.append(first, second[tied]), np.append(second, first[tied])
        tied = np.append(tied, tied[tied])
        slack = np.where(tied[:, np.newaxis], missed, -margin)

        def leads(point: FloatArray) -> FloatArray:
            scores = self._scores(point)
            return scores[first] - scores[second] + slack @ point + indifference * tied

        def slopes(point: FloatArray) -> FloatArray:
            jacobian = self._jacobian(point)
            return jacobian[first] - jacobian[second] + slack

        stated = {"type": "ineq", "fun": leads, "jac": slopes}
        return self._minimised(lambda point: (costs @ point, costs), factor, [stated])

    def _minimised(self, loss: Any, factor: float, constraints: list[Any]) -> FloatArray:
        sizes = [self._measures.shape[1], len(self._curves) * _COSINES, 1, 1]
        weights = factor * np.repeat([_MEASURE_PENALTY, _CURVE_PENALTY, 0, 0], sizes)
        shares, lowest = np.repeat([[1, 0, 0, 0], [0, -np.inf, -np.inf, 0]], sizes, axis=1)

        def penalised(point: FloatArray) -> tuple[float, FloatArray]:
            (value, slopes), away = loss(point), point - self._centre
            return value + weights @ away**2, slopes + 2 * weights * away

        return scipy.optimize.minimize(
            penalised,
            self._start,
            method="SLSQP",
            jac=True,
            bounds=scipy.optimize.Bounds(lowest, np.inf),
            constraints=[scipy.optimize.LinearConstraint(shares, 1, 1), *constraints],
            options={"maxiter": _ITERATIONS, "ftol": factor * _ACCURACY},
        ).x

    def _coefficients(self, point: FloatArray) -> FloatArray:
        return point[self._measures.shape[1] : -2].reshape(-1, _COSINES)

    def _unpacked(self, point: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the measure's vector, rows × criteria of utilities, and their derivatives."""
        each = map(SmoothCurves.utilities, self._curves, self._coefficients(point))
        utilities, derivatives = (np.stack(part, axis=1) for part in zip(*each, strict=True))
        return self._measures @ point[: self._measures.shape[1]], utilities, derivatives

    def _scores(self, point: FloatArray) -> FloatArray:
        vector, utilities, _ = self._unpacked(point)
        return self._coordinates.design(utilities).apply(vector)

    def _jacobian(self, point: FloatArray) -> FloatArray:
        vector, utilities, derivatives = self._unpacked(point)
        measure = self._coordinates.to_function(vector, SetFunction)._storage
        in_shares = self._coordinates.design(utilities).matrix @ self._measures
        in_curves = choquet_slopes(measure, utilities)[..., np.newaxis] * derivatives
        rows = len(utilities)
        return np.hstack([in_shares, in_curves.reshape(rows, -1), np.zeros((rows, 2))])
