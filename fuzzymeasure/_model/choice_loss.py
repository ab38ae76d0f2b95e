"""`ChoiceLoss`: the class on which the softmax and our users' losses on situations are written."""

from abc import abstractmethod

import numpy as np
import scipy

from fuzzymeasure._conic import cp
from fuzzymeasure._model.loss import Loss
from fuzzymeasure._pickling import Picklable, saved_as
from fuzzymeasure._types import Expression, FloatArray


class ChoiceLoss(Loss):
    """A smooth convex function of the scores in one situation. A subclass needs `value` alone.

    Each method gets `score` and `y` as matrices, situations × alternatives, and is called once for
    each size of situation. `y` is 1 for the chosen alternative and 0 for the others. Situations
    and alternatives are merged and reordered, so no method may depend on their places.
    `check_loss` tests all this.

    The optional methods give, for each situation: `slope` one derivative per alternative,
    `curvature` the matrix of second derivatives, and `expression` the loss in CVXPY. A loss with
    kinks needs `expression`.

    The check takes its slopes from `value`, to about 1e-11. For an objective below about 1e-3 that
    can be too little for a proof, and the status is then "inaccurate".
    """

    labels, _subject = True, "situation"

    @abstractmethod
    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        """Return the loss of each situation."""


@saved_as("Softmax")
class Softmax(Picklable, ChoiceLoss):
    """It is linear in `y`, which may therefore hold the shares of repeated choices."""

    name = "softmax"

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return -(y * scipy.special.log_softmax(score, axis=1)).sum(axis=1)

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        return scipy.special.softmax(score, axis=1) - y

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        p = scipy.special.softmax(score, axis=1)
        return p[:, :, np.newaxis] * (np.eye(y.shape[1]) - p[:, np.newaxis])

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        return cp.log_sum_exp(score, axis=1) - cp.sum(cp.multiply(y, score), axis=1)

    def __repr__(self) -> str:
        return repr(self.name)
