"""Changes to a model that its first answer shows to be needed.

`apply` gives the changed model, and `invert` turns the answer to that into one to the original.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import of_kind, size_of, times
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.regularisers import Regulariser
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._solvers.answer import Answer
from fuzzymeasure._solvers.base import Iterate

_ACCIDENT = 1e-4
"""An optimum that moves by this share when statements move in their last digit is an accident."""
_GOOD_FIT = 1e-3
"""A loss on data is at least this share of its size, unless the fit is exact."""
_REWARD = 0.4
"""The share of the allowed gap that the reward for scale may cost."""


@np.errstate(all="ignore")
def rescaled(model: Model, checked: Checked) -> Model | None:
    """Return the model in the units of an answer that is tiny in its own, and not yet precise.

    This is iterative refinement: solvers' tolerances are absolute below 1. It needs no inverse,
    since the variables stay, and a verdict knows the unit of its objective.
    """
    if checked.precise or not math.isfinite(checked.objective):
        return None
    size = checked.wanted_gap / checked.tolerance * checked.model.objective_unit
    if (unit := unit_of(min(size / model.objective_unit, 1.0))) == 1:
        return None
    finer = (each._replace(part=each.part.rescaled(checked.point)) for each in model.summands)
    return replace(
        model,
        summands=times(1 / unit, finer),
        objective_unit=model.objective_unit * unit,
        negligible_gap=model.negligible_gap / unit,
    )


@dataclass(frozen=True, eq=False)
class Loosening:
    """Loosens each statement by its own tolerance, if the answer hangs on their last digits.

    Two statements that agree on paper can, by their rounding, cross at a tiny angle and cut off
    most of the measures. Their multipliers are then huge.
    """

    exact: Answer
    notable: float
    """The gain that shows such an accident, in the user's unit."""

    @classmethod
    def of(cls, answer: Answer, *, if_unproven: bool) -> "Loosening | None":
        checked, model, multipliers = answer.checked, answer.dual.model, answer.dual.multipliers
        if not len(model.linear) or multipliers.linear is None or answer.timed_out:
            return None
        gain = (checked.point.scale or 1.0) * np.abs(multipliers.linear) @ model.linear.tolerances
        size = size_of(model.summands) * (_GOOD_FIT if model.fits else 1.0)
        notable = _ACCIDENT * max(abs(answer.dual.objective), size)
        unproven = if_unproven and not (checked.optimal or checked.separable)
        return cls(answer, model.objective_unit * notable) if gain > notable or unproven else None

    def apply(self) -> Model:
        model = self.exact.checked.model
        system = model.linear.one_sided()
        return replace(model, linear=system.loosened(system.tolerances))

    def invert(self, loose: Answer) -> Answer:
        """Return the loose answer if it is notably better, or is proven where the other is not."""
        old, new = self.exact.checked, loose.checked
        gain = old.user_objective - new.user_objective
        better = new.optimal or not old.allows(gain / old.model.objective_unit)
        return loose if gain > self.notable or (better and not old.optimal) else self.exact


@dataclass(frozen=True, eq=False)
class ScaleReward:
    """Adds −ε·γ to the objective, where an answer is proven only up to some scale.

    At the optimum the objective is flat along the scale, so its tangent says nothing of larger
    ones. The optimum with the reward lies a little farther out, and the tangent there bounds all.
    """

    checked: Checked

    @classmethod
    def of(cls, checked: Checked) -> "ScaleReward | None":
        model = checked.model
        may_rise = model.callbacks or model.convex or of_kind(model.summands, Regulariser)
        applies = model.free_total and (may_rise or model.blocks.places) and math.isnan(checked.gap)
        return cls(checked) if applies and not model.nonmonotone.any() else None

    def apply(self) -> Model:
        checked, model, total = self.checked, self.checked.model, self.checked.model.blocks.total
        reward = _REWARD * checked.wanted_gap / (total @ checked.point.vector + 1)
        rewarded = model.plus(Linear(model.blocks, -reward * total), "the scale")
        return replace(rewarded, approximates=model)

    def invert(self, farther: Iterate) -> Checked:
        checked = self.checked
        there = Checked.of(checked.model, farther.point, checked.tolerance, checked.point)
        return checked.with_bounds_of(there.bounded_by(farther.multipliers))
