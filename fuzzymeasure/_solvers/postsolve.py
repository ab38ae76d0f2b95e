"""The last steps for an optimal answer: a gap over all scales, exact zeros, and a diagnosis."""

import contextlib
import math
from dataclasses import replace

from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._check.zero_scale import zero_scale
from fuzzymeasure._clock import abandonable, seconds_left
from fuzzymeasure._errors import SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.parts import of_kind
from fuzzymeasure._model.regularisers import GroupLasso
from fuzzymeasure._solvers.answer import Answer
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.built_in import BuiltIn
from fuzzymeasure._solvers.choice import automatic_methods
from fuzzymeasure._solvers.driver import drive
from fuzzymeasure._solvers.quasi_separation import separated_share
from fuzzymeasure._solvers.reformulations import ScaleReward

_FEW_STEPS, _MANY_STEPS = 10, 500
"""The solve with a reward gets twice the first one's steps and the few; after another method, whose
count says nothing, the many."""


def postsolve(answer: Answer, run: Run) -> Answer:
    """Return the answer with those, as far as time allows."""
    checked = answer.checked
    if not checked.point.scale and checked.model.space.measure_count == 1:
        # Without monotonicity, ν itself may not be 0 yet.
        zero = zero_scale(checked.model, checked.point, run.feasible.normalized)
        checked = replace(checked, point=zero, objective=checked.model.objective(zero))
        if not (checked.optimal and checked.model.reach.any()):  # a linear part may still separate
            return replace(answer, checked=checked)
    elif checked.optimal:
        if seconds_left() > 0 and (reward := ScaleReward.of(checked)):
            with contextlib.suppress(SolverError, SizeLimitError, UnboundedError):
                checked = over_all_scales(reward, answer, run)
        checked = _with_exact_zeros(checked)
    else:
        return answer
    share = separated_share(checked, short_step=answer.short_step)
    return replace(answer, checked=checked, separated_share=share)


def over_all_scales(reward: ScaleReward, answer: Answer, run: Run) -> Checked:
    """Return the verdict with the bounds of a second solve, at a slightly larger scale."""
    model = reward.apply()
    method = automatic_methods(model, run)[0]
    steps = 2 * answer.iterations + _FEW_STEPS if method.name == answer.solver else _MANY_STEPS
    options = {"max_iter": steps} if isinstance(method, BuiltIn) else {}
    own = Run(run.feasible, run.tolerance / 10, options, answer.checked.point)
    reached = drive(method, model, own).iterates
    return abandonable(lambda: reward.invert(reached[0]), slow=False) if reached else answer.checked


def _with_exact_zeros(checked: Checked) -> Checked:
    """An interior-point solver only comes near the zeros that a group penalty is there for."""
    model, vector = checked.model, checked.point.vector
    for _, penalty, _ in of_kind(model.summands, GroupLasso):
        vector = penalty.sparsified(vector)
    if vector is checked.point.vector:
        return checked
    point = replace(model.point(vector), own=checked.point.own)
    sparse = replace(
        Checked.of(model, point, checked.tolerance, checked.point), bounds=checked.bounds
    )
    keeps_gap = math.isnan(checked.gap) or not math.isnan(sparse.gap)
    is_feasible = model.violation(sparse.point) <= checked.tolerance
    return sparse if sparse.optimal and keeps_gap and is_feasible else checked
