"""The risk of a Sugeno integral, as a sum of costs for each subset and level.

With A(t) the criteria that score at least t, the integral reaches t exactly if μ(A(t)) does. So a
row's scores and the levels cut [0, 1] into segments with one A and one level each, and the row's
loss is that at 0 plus its change over every segment whose A rises to its level.
"""

from typing import NamedTuple

import numpy as np

from fuzzymeasure._chunks import chunks
from fuzzymeasure._errors import InputError
from fuzzymeasure._lattice.level_cut import cheapest_levels
from fuzzymeasure._model.closed_forms import is_known
from fuzzymeasure._model.loss import Loss, evaluated
from fuzzymeasure._sugeno.rules import with_few_rules
from fuzzymeasure._types import EPSILON, FloatArray, IntArray

_ROUNDING = 2.0**-46
"""A step within this share of the losses that it sums is a tie, in whatever order they come."""
_MOST_LOSSES_FOR_BOUND = 10**9
"""Nothing is known of a user's loss, so a bound needs it at every target and finer level."""


class Rows(NamedTuple):
    """Scores and targets on the scale of the measure, with weights that sum to 1."""

    X: FloatArray
    y: FloatArray
    weights: FloatArray
    loss: Loss

    def losses(self, integrals: FloatArray, y: FloatArray) -> FloatArray:
        """Return the loss of each value of the integral, broadcast with the targets."""
        shape = np.broadcast_shapes(integrals.shape, y.shape)
        scores, y = (np.broadcast_to(each, shape).ravel() for each in (integrals, y))
        if self.loss.labels:
            scores = 2 * scores - 1
        elif self.loss._has_link:
            scores = np.log(np.maximum(scores, EPSILON))
        losses = evaluated(self.loss, "value", scores, y)
        if not (finite := np.isfinite(losses)).all():
            place = self.loss._place(scores[finite.argmin()], y[finite.argmin()])
            raise InputError(f"loss is not finite at {place}. Clip the score, or cap the loss.")
        return losses.reshape(shape)


def optimum(rows: Rows, levels: FloatArray, finer: FloatArray) -> tuple[FloatArray, float, float]:
    """Return the best measure on `levels`, the most that the `finer` can gain, and the rounding."""
    is_thinned = levels.size < finer.size
    in_reach = is_known(rows.loss) or np.unique(rows.y).size * finer.size <= _MOST_LOSSES_FOR_BOUND
    steps, sizes, dips = _costs(rows, levels, finer if is_thinned and in_reach else None)
    # Rising costs a little more than it does on paper, so that ties go down.
    noise = _ROUNDING * sizes
    steps = np.where(np.abs(steps) <= noise, 0.0, steps + noise)
    least, gap = cheapest_levels(steps), 0.0 if in_reach or not is_thinned else np.nan
    if is_thinned and in_reach:
        # A subset that passes level j pays the dip after j, and the rest of the step before it.
        relaxed = dips + np.vstack([np.zeros(steps.shape[1]), (steps - dips)[:-1]])
        relaxed[:, -1] = steps[:, -1]
        gap = max(_total(steps, least) - _total(relaxed, cheapest_levels(relaxed)), 0.0)
    return levels[with_few_rules(least, steps)], gap, 2 * float(noise[:, 1:-1].sum())


def _total(steps: FloatArray, chosen: IntArray) -> float:
    return float(steps[np.arange(len(steps))[:, None] < chosen].sum())


def _costs(rows: Rows, levels: FloatArray, finer: FloatArray | None) -> FloatArray:
    """Return three tables, whose entry (j, S) is about the way of μ(S) from level j to the next.

    A *step* is the change of the risk over that way, and a *size* the sum of the losses in it.
    A *dip* is a lower bound on the change up to any of the `finer` levels on the way.
    """
    count = rows.X.shape[1]
    steps, sizes, dips = tables = np.zeros((3, (levels.size - 1) << count))
    bits = np.append(np.zeros(levels.size, np.int64), 1 << np.arange(count))
    by_target = np.argsort(rows.y, kind="stable")
    for part in (by_target[each] for each in chunks(by_target.size, bits.size)):
        X, y, weights = rows.X[part], rows.y[part, None], rows.weights[part, None]
        points = np.hstack([np.broadcast_to(levels, (len(X), levels.size)), X])
        order = np.argsort(points, axis=1, kind="stable")
        points, passed = np.take_along_axis(points, order, axis=1), bits[order[:, :-1]]
        lines = np.minimum(np.cumsum(passed == 0, axis=1), levels.size - 1) - 1
        nodes = (((lines + 1) << count) - 1 - np.cumsum(passed, axis=1)).ravel()
        losses = rows.losses(points, y)
        start, end = losses[:, :-1], losses[:, 1:]
        np.add.at(steps, nodes, (weights * (end - start)).ravel())
        np.add.at(sizes, nodes, (weights * (np.abs(start) + np.abs(end)) * (start != end)).ravel())
        if finer is None:
            continue
        if is_known(rows.loss):  # it is monotone, or else falls until the target
            least = rows.losses(y.clip(points[:, :-1], points[:, 1:]), y)
        else:
            groups = (y[:, 0] == target for target in np.unique(y))
            least = np.vstack([_least(rows, finer, points[own], y[own][0]) for own in groups])
        dip = np.minimum(least, np.minimum(start, end)) - start
        np.add.at(dips, nodes, (weights * dip * (np.diff(points) > 0)).ravel())
    return tables.reshape(3, levels.size - 1, -1)


def _least(rows: Rows, finer: FloatArray, points: FloatArray, target: FloatArray) -> FloatArray:
    """Return one target's least loss on the finer levels from each point to the next."""
    starts, places = np.unique(finer.searchsorted(points.ravel()), return_inverse=True)
    pieces = np.minimum.reduceat(rows.losses(finer, target), starts)
    return np.minimum.reduceat(pieces, places).reshape(points.shape)[:, :-1]
