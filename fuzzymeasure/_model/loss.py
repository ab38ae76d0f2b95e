"""`Loss`: the class on which our losses and our users' are written."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._errors import InputError
from fuzzymeasure._types import ClassName, Expression, FloatArray, IntArray

METHODS = ("value", "slope", "curvature")
"""By the order of the derivative."""
_TAKES = {
    1: "vectors of any length, and use each row's own score and target only",
    2: "matrices, situations × alternatives, of any shape",
}


class Loss(ABC):
    """A convex function of one row's score and target. A subclass needs `value` alone.

    It then runs on our solvers, smooth or kinked, and the answer is proven from its values.
    Each method takes and gives vectors with one entry per row, and must treat each row by itself:
    rows are merged, reordered and repeated. `check_loss` tests all this. Where the targets have
    several columns, `y` is a matrix with one line per row.

    Attributes:
        labels: whether this is a classification loss. Then `y` is -1 or +1, and the scale and
            threshold are free by default.
        name: what messages call it; by default the name of the class.
    """

    labels = False
    name: Any = ClassName()
    _subject = "row"
    """What has one loss, as messages call it."""
    _has_link = False
    """Whether the targets are on another scale than the scores, as counts are on their logs."""

    @abstractmethod
    def value(self, score: FloatArray, y: FloatArray) -> FloatArray:
        """Return the loss of each row."""

    def slope(self, score: FloatArray, y: FloatArray) -> FloatArray:
        """Return the derivative in the score. Optional: differences of values stand in for it."""
        raise NotImplementedError

    def curvature(self, score: FloatArray, y: FloatArray) -> FloatArray:
        """Return the second derivative in the score. Optional, like `slope`."""
        raise NotImplementedError

    def expression(self, score: Expression, y: FloatArray) -> Expression:
        """Return the loss of each row in CVXPY. Optional: only CVXPY's solvers need it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{self.name}()"

    def _require_targets(  # noqa: B027
        self, targets: FloatArray, weights: FloatArray, positions: IntArray
    ) -> None:
        """Refuse targets that it has no meaning for. `positions` are theirs in the user's `y`."""

    def _best_scores(self, targets: FloatArray) -> FloatArray | None:
        """For a loss of ours: return about where each row's loss is least, unless it has labels."""
        return None if self.labels else targets

    def _gives(self, method: str) -> bool:
        return getattr(type(self), method) not in (getattr(Loss, method), None)

    def _place(self, score: float, target: FloatArray) -> str:
        """Return how a message shows where a fault was found."""
        shown = ", ".join(f"{entry:.6g}" for entry in np.ravel(target))
        return f"the score {score:.6g} and the target {shown}"

    def _is_row_wise(self, targets: FloatArray) -> bool:
        """Tell whether its rows may be merged and reordered."""
        return True

    def _is_plain(self, targets: FloatArray) -> bool:
        """Tell whether its values are all that a solver needs to know of it."""
        return True


def first_column(targets: FloatArray) -> FloatArray:
    """Return the targets themselves or, of several columns, the one that holds any labels."""
    return targets if targets.ndim == 1 else targets[:, 0]


def gives(loss: Loss, method: str) -> bool:
    """Tell whether a loss has one of the optional methods."""
    return loss._gives(method)


def evaluated(loss: Loss, method: str, scores: FloatArray, targets: FloatArray) -> FloatArray:
    """Call a user's method on arrays that it cannot change. Outside its domain a value is ∞.

    The scores are a vector of rows, or a matrix of situations × alternatives.
    """
    shape = scores.shape[:1] + scores.shape[1:] * METHODS.index(method)
    on_rows = scores.ndim == 1
    given = "{} rows" if on_rows else "{} situations of {} alternatives"
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(getattr(loss, method)(scores.copy(), targets.copy()), np.float64)
    except InputError:
        raise
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{loss.name}.{method} failed on {given.format(*scores.shape)}: {error}. It must take "
            f"NumPy {_TAKES[scores.ndim]}."
        ) from error
    if result.shape != shape and not (on_rows and method != "value" and result.ndim == 0):
        wanted = "one number per row, not their sum or mean" if on_rows else f"the shape {shape}"
        raise InputError(
            f"{loss.name}.{method} must give {wanted}; it gave the shape {result.shape} for "
            f"{given.format(*scores.shape)}."
        )
    if method != "value":
        return np.broadcast_to(result, shape)
    # A loss on situations has no domain, so that −∞ too can only be an overflow.
    return np.where(np.isnan(result) if on_rows else ~np.isfinite(result), np.inf, result)


def stated(loss: Loss, scores: Expression, targets: FloatArray) -> Expression:
    """Return a loss's CVXPY expression, which must have one entry per line of the scores."""
    each = loss._subject
    try:
        losses = loss.expression(scores, targets.copy())
    except InputError:
        raise
    except Exception as error:  # CVXPY raises the bare class
        raise InputError(
            f"{loss.name} failed on {len(targets)} {each}s: {error} It must use CVXPY's functions "
            f"on the score, not NumPy's, and any data that it holds must have one entry per {each}."
        ) from error
    if not isinstance(losses, cp.Expression) or losses.shape != scores.shape[:1]:
        raise InputError(
            f"{loss.name} must give a CVXPY expression with one loss per {each}, not their sum or "
            f"mean; it gave {type(losses).__name__} of shape {getattr(losses, 'shape', None)} "
            f"for {len(targets)} {each}s."
        )
    return losses


def require_dcp(loss: Loss, losses: Expression) -> Expression:
    """Return a loss's expression, unless CVXPY cannot see that it is convex."""
    if not losses.is_convex():
        raise InputError(
            f"{loss.name} is not convex by CVXPY's rules (DCP), so it cannot be minimised. Write "
            "it with convex atoms."
        )
    return losses
