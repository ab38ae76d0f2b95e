"""Losses as users name them, and `CustomLoss`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._model.choice_loss import ChoiceLoss
from fuzzymeasure._model.loss import Loss, first_column, stated
from fuzzymeasure._model.losses import Absolute, Hinge, Logistic, Poisson, Squared, SquaredHinge
from fuzzymeasure._terms.functions import UserFunction
from fuzzymeasure._types import Expression, FloatArray

_SAME = 1e-9
"""Two values of a loss that differ by a smaller share differ by the order of their arithmetic."""
_BY_NAME = {
    kind.name: kind() for kind in (Squared, Absolute, Poisson, Logistic, Hinge, SquaredHinge)
}


class CustomLoss(UserFunction, Loss):
    """A loss of your own, written in CVXPY. For one written in NumPy, subclass `Loss`.

    Args:
        f: `f(score, y)` gives a convex CVXPY expression with one loss per row. `score` is a CVXPY
            vector and `y` a NumPy array. If it uses more than each row's own score and target,
            it gets the rows exactly as they were given, and runs on CVXPY's solvers.
        labels: whether this is a classification loss. Then `y` is -1 or +1, and the scale and
            threshold are free.
    """

    def __init__(self, f: Callable[[Any, FloatArray], Any], labels: bool = False) -> None:
        self._keep_function(f)
        vars(self).update(name=repr(self), labels=flag("labels", labels))

    def _saved(self) -> dict[str, Any]:
        return {"f": self._f, "labels": self.labels}

    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        losses = stated(self, cp.Constant(score), y)
        if losses.variables():
            cp.Problem(cp.Minimize(cp.sum(losses))).solve(solver=cp.CLARABEL)
        return losses.value

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        with self._calling() as function:
            return function(score, y)

    def _is_row_wise(self, targets: FloatArray) -> bool:
        """Tell whether a row's loss stays the same among other rows, and in another place."""
        rng = np.random.default_rng(0)
        aims = first_column(targets)
        scores = aims + (np.ptp(aims) or 1.0) * rng.normal(size=aims.size)
        shuffled = rng.permutation(aims.size)
        try:
            if stated(self, cp.Constant(scores), targets).variables():
                return False
            with np.errstate(all="ignore"):
                whole = self.value(scores, targets)
                parts = (shuffled, shuffled[::2], np.tile(shuffled, 2))
                pairs = ((self.value(scores[rows], targets[rows]), whole[rows]) for rows in parts)
                return all(np.allclose(*pair, _SAME, 0, equal_nan=True) for pair in pairs)
        except InputError:  # the solve will say what is wrong, if anything is
            return False

    def _is_plain(self, targets: FloatArray) -> bool:
        """It is, if it is convex by CVXPY's rules and has no domain and no variables."""
        scores = cp.Variable(len(targets))
        losses = stated(self, scores, targets)
        limits = [c for c in losses.domain if c.variables() and not c.expr.is_nonpos()]
        return losses.is_convex() and len(losses.variables()) <= 1 and not limits


def read_loss(loss: "str | Loss") -> Loss:
    """Return the loss of this name, or the loss object itself."""
    if isinstance(loss, ChoiceLoss):
        raise InputError(f"{loss!r} is a loss on whole situations. Give it to ChoiceRisk.")
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in _BY_NAME:
        return _BY_NAME[loss]
    hint = f" Call it: {loss.__name__}()." if isinstance(loss, type) else ""
    raise InputError(
        f"loss must be one of {', '.join(map(repr, _BY_NAME))}, a HuberLoss, a QuantileLoss, a "
        f"CustomLoss or an instance of a subclass of Loss; got {loss!r}.{hint}"
    )
