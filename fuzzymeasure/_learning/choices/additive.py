"""The additive model under the softmax, with effects for all alternatives or for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._learning.choices.offers import Offers, log_softmax, summing
from fuzzymeasure._learning.scaling.additive import AdditiveFit, nearest_with_signs
from fuzzymeasure._learning.scaling.bases import Basis, level_basis
from fuzzymeasure._learning.scaling.curves import ROUNDING, SIGNS
from fuzzymeasure._types import FloatArray, IntArray

_ITERATIONS = 3
"""Before the automatic directions are decided, and again after it."""
_DEVIANCE_OF_A_TURN = 12.0
"""A column is free if even the better direction costs this much. That is p = 0.007 at the three
degrees of freedom that a smooth curve has about."""
_OWN_SHARE, _CONSTANT_VARIANCE = 0.3, 4.0
"""The initial prior variances: of an alternative's own effect against the common one, and of a
constant in log-odds²."""


class SoftmaxFit(AdditiveFit):
    """The finished fit of so many `copies` of each column's effect, beside the constants."""

    def __init__(
        self, offers: Offers, bases: Sequence[Basis], stated: Sequence[str], copies: int
    ) -> None:
        bases = [_for_each(b, offers.alternative, copies) if copies > 1 else b for b in bases]
        if count := len(offers.alternatives):
            constants = level_basis(offers.alternative.astype(np.float64), count)
            bases.append(replace(constants, variances=np.full(1, _CONSTANT_VARIANCE)))
        signs = [*(SIGNS.get(word, 0) for word in stated), 0]
        super().__init__(bases, signs, offers.sample, "choices")
        self._offers, self._copies = offers, copies
        self.improve(_ITERATIONS)
        for place, word in enumerate(stated):
            # Of a column that a situation's rows share, only the differences of effects count.
            if word == "auto" and (offers.varying[place] or copies == 1):
                self.signs[place] = self._best_sign(place)
        self.improve(_ITERATIONS)

    def heights(self, place: int) -> FloatArray:
        """Return a line for each copy of a column's effect, with its height at each node."""
        heights = self.bases[place].heights @ self.coefficients[self.design.parts[place]]
        return heights.reshape(self._copies, -1)

    def left_out(self, place: int) -> FloatArray:
        """Return how a column's effect at each row changes without the row's situation."""
        offers, basis, part = self._offers, self.bases[place], self.design.parts[place]
        steps = self.individual_weights * self.derivatives(self.scores())[0]
        gradients = self.design.mixed(summing(offers.situation, steps).tocsr()[offers.situation])
        return gradients.covariances_with(basis.rows, self.covariance[:, part] @ basis.heights.T)

    def derivatives(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        chances = np.exp(log_softmax(scores, self._offers.situation))
        return chances - self.targets, chances

    def _losses(self, scores: FloatArray) -> FloatArray:
        return -self.targets * log_softmax(scores, self._offers.situation)

    def _hessian(self, curvatures: FloatArray) -> FloatArray:
        """In the scores of a situation it is diag(p) − p·pᵀ."""
        means = self.design.mixed(summing(self._offers.situation, curvatures).tocsr())
        weights: Any = np.bincount(self._offers.situation, self.weights * self.targets)
        return np.subtract(super()._hessian(curvatures), means.hessian(weights))

    def _best_sign(self, place: int) -> int:
        signs = np.zeros(self.design.size)
        signs[self.design.parts[place]][: self.bases[place].rises] = 1
        up, down = (
            nearest_with_signs(self.coefficients, self.covariance, s)[1] for s in (signs, -signs)
        )
        return 0 if min(up, down) > _DEVIANCE_OF_A_TURN else -1 if down < up - ROUNDING else 1


def _for_each(basis: Basis, alternative: IntArray, count: int) -> Basis:
    """Return a copy of a basis for each alternative.

    Each copy is a common effect plus one of its own. Those have prior variances of their own, so
    the fit finds out, column by column, how far the alternatives differ.
    """
    rows, nodes = basis.rows, len(basis.heights)
    columns = rows.indices + nodes * np.repeat(alternative, np.diff(rows.indptr))
    rows = sparse.csr_array((rows.data, columns, rows.indptr), (len(alternative), count * nodes))
    # The alternative runs fastest among the coefficients, so that all rises come first.
    heights = np.vstack([np.kron(basis.heights, own) for own in np.eye(count)])
    across = np.ones((count, count)), np.eye(count)
    covariances = np.array([np.kron(each, kind) for kind in across for each in basis.covariances])
    variances = np.append(basis.variances, _OWN_SHARE * basis.variances)
    return Basis(basis.knots, rows, heights, count * basis.rises, covariances, variances)
