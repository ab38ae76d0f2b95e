"""How large a gap may be: a share of the objective, and an amount that lets an exact fit pass.

The verdict's amount is `negligible_gap`. Methods stop by `stopping_gap`, which spares computing it.
An answer that is optimal is still solved for again while its gap exceeds `resolution`.
"""

import numpy as np

from fuzzymeasure._model.fit import DataFit
from fuzzymeasure._model.model import NEGLIGIBLE_GAP, Model
from fuzzymeasure._model.parts import SCORE_ERROR, size_of
from fuzzymeasure._model.point import Point

_OF_THE_LEAST_TERM, _FINEST_GAP = 1e-5, 1e-11
"""So that a tiny weight counts, solvers aim at this share of the objective's smallest term, down to
that share of the whole."""
_NEGLIGIBLE_SHARE = 1e-5
"""An amount below this share of the objective swamps nothing, however flat the objective is."""
_UNDERFLOW = 1e-290
"""Near the least float, an objective has no digits left."""


def stopping_gap(model: Model, objective: float, tolerance: float) -> float:
    """Return the gap that is allowed if the model's units suit the optimum. It costs nothing."""
    return tolerance * abs(objective) + min(model.negligible_gap, NEGLIGIBLE_GAP)


def assured_gap(model: Model, objective: float) -> float:
    """Return an amount that is negligible at any point with this objective."""
    # Without monotonicity, a loss that falls for ever may do so down to 0, with no optimum.
    if not model.monotone and all(
        isinstance(part, DataFit) and part.losses.open_sides.all() for part in model.parts
    ):
        return model.negligible_gap
    amount = _NEGLIGIBLE_SHARE * abs(objective) + _UNDERFLOW / model.objective_unit
    return min(model.negligible_gap, amount)


@np.errstate(all="ignore")
def negligible_gap(model: Model, point: Point, objective: float) -> float:
    """Return the amount that is allowed here, which is the smaller the flatter the objective is."""
    change = sum(weight * part.sensitivity(point) for weight, part, _ in model.summands)
    by_steepness = float(np.fmin(model.negligible_gap, NEGLIGIBLE_GAP / SCORE_ERROR * change))
    return max(by_steepness, assured_gap(model, objective))


def resolution(model: Model) -> float:
    """Return the amount that solvers aim at, if that is less than the negligible one."""
    least = min((w * part.least_size for w, part, _ in model.summands if part.size), default=1.0)
    return max(_FINEST_GAP * size_of(model.summands), _OF_THE_LEAST_TERM * least)
