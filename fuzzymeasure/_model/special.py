"""The parts of one use each: the ordinal spacing, the entropy and the largest error."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.multipliers import Subgradient
from fuzzymeasure._model.parts import Composite, Explicit, Smooth, Tangent
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import EPSILON, Expression, FloatArray


@dataclass(frozen=True, eq=False)
class Spacing(Smooth):
    """−Σ share_j·log(1 − exp(b_(j−1) − b_j)) over the middle classes, given all classes' shares."""

    blocks: Blocks
    shares: FloatArray

    lower_bound = size = 0.0

    def best_offsets(self) -> FloatArray:
        """Return those of the ordinal risk that it belongs to."""
        return scipy.special.logit(np.cumsum(self.shares[:-1])) / self.blocks.units.offset

    def scores(self, vector: FloatArray) -> FloatArray:
        return self._differences @ vector[self.blocks.offsets]

    def total(self, scores: FloatArray) -> float:
        if (scores <= 0).any():
            return np.inf
        return float(-self.shares[1:-1] @ np.log(-np.expm1(-scores)))

    def expression(self, variables: Variables) -> Expression:
        return -self.shares[1:-1] @ cp.log(1 - cp.exp(-self.scores(variables.vector)))

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.blocks.join(offsets=-self.shares[1:-1] * _odds(scores) @ self._differences)

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        before = self.blocks.coordinates.size if directions is None else directions.matrix.shape[1]
        after = self.blocks.size - self.blocks.offsets.stop
        return np.pad(self._own_hessian(scores), (before, after))

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self.blocks.join(offsets=np.abs(self._own_hessian(scores)).sum(axis=1))

    @property
    def _differences(self) -> FloatArray:
        return self.blocks.units.offset * np.diff(np.eye(self.shares.size - 1), axis=0)

    def _own_hessian(self, widths: FloatArray) -> FloatArray:
        odds, differences = _odds(widths), self._differences
        return differences.T * (self.shares[1:-1] * odds * (1 + odds)) @ differences


def _odds(widths: FloatArray) -> FloatArray:
    return np.exp(-widths) / -np.expm1(-widths)


class NegativeEntropy(Composite):
    """Σ weights·g·log g over the marginal gains g. It has no Hessian where a gain is 0."""

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    @property
    def lower_bound(self) -> float:
        return -self.size / np.e

    def total(self, scores: FloatArray) -> float:
        return -float(self.weights @ scipy.special.entr(np.maximum(scores, 0.0)))

    def perspective(self, variables: Variables) -> Expression:
        return self.weights @ cp.rel_entr(self._in_cvxpy(variables), variables.scale)

    def _slopes(self, scores: FloatArray) -> FloatArray:
        return 1 + np.log(np.maximum(scores, EPSILON))

    def _conjugate(self, slopes: FloatArray) -> tuple[FloatArray, FloatArray]:
        slopes = np.minimum(slopes, 2.0)  # as g ≤ 1
        return slopes, np.exp(slopes - 1)

    def _expression(self, scores: Expression) -> Expression:
        return -self.weights @ cp.entr(scores)


@dataclass(frozen=True, eq=False)
class LargestError(Explicit):
    """The greatest entry of |matrix·measure − targets|."""

    blocks: Blocks
    matrix: sparse.csr_array
    targets: FloatArray

    lower_bound = 0.0

    @property
    def size(self) -> float:
        return float(self.matrix.max())

    @property
    def least_size(self) -> float:
        return float(self.matrix.data.min(initial=self.size, where=self.matrix.data > 0))

    def scores(self, vector: Any) -> FloatArray:
        return self.matrix @ vector[self.blocks.measure] - self.targets

    def total(self, scores: FloatArray) -> float:
        return float(np.abs(scores).max())

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.blocks.join(self._largest(scores) @ self.matrix)

    def expression(self, variables: Variables) -> Expression:
        errors, largest = self.scores(variables.vector) / self.size, cp.Variable()
        above, below = errors <= largest, errors >= -largest
        variables.constraints += [above, below]
        variables.subgradients[self] = lambda: (above.dual_value - below.dual_value) / self.size
        return self.size * largest

    def tangent(self, point: Point, subgradient: Subgradient | None = None) -> Tangent:
        """Any mix of the errors is less than the largest."""
        scores = self.scores(point.vector)
        shares = subgradient.slopes if subgradient else self._largest(scores)
        shares = shares / max(np.abs(shares).sum(), 1.0)
        rounding = float(4 * EPSILON * np.abs(shares) @ np.abs(self.targets))
        return Tangent(float(shares @ scores), self.blocks.join(shares @ self.matrix), rounding)

    @staticmethod
    def _largest(scores: FloatArray) -> FloatArray:
        return np.sign(scores) * (np.arange(scores.size) == np.abs(scores).argmax())
