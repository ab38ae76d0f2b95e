"""The one loop around every method: it keeps the best iterate, and knows when to stop."""

import contextlib
import math
import time
from typing import NamedTuple

import numpy as np

from fuzzymeasure._check.tolerance import assured_gap, stopping_gap
from fuzzymeasure._clock import OutOfTimeError, abandonable, seconds_left
from fuzzymeasure._dense import QUICK_SIZE
from fuzzymeasure._errors import UnboundedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._solvers.base import Iterate, Method, Run

_GRACE_SECONDS = 0.6
"""How long after the time limit a step may still end. It outlasts that of CVXPY's solvers."""
_DIVERGED = 1e20
"""An objective of the order of 1 that has fallen this far has no bound."""
_COSTLY_SIZE, _WELL_WITHIN = 10_000, 0.1
"""Past this size a step takes seconds, so a gap of this share of the allowed one will do."""
_OF_NEGLIGIBLE = 1e-2
"""The negligible gap may shrink at the answer, and aiming this much lower spares a second run."""


class Progress(NamedTuple):
    """What a method has reached. Nobody has checked it yet."""

    best: Iterate | None = None
    last: Iterate | None = None
    """One that came after `best` and cannot be compared: it is infeasible, or has no objective."""
    steps: int = 0
    converged: bool = False
    """Whether it takes its answer for optimal. A user's `Solver` is always taken to."""

    @property
    def iterates(self) -> list[Iterate]:
        """The answer, and then one that may be better if the method is unfinished."""
        return [each for each in (self.last, self.best) if each]


def drive(method: Method, model: Model, run: Run, steps_taken: int = 0) -> Progress:
    """Run a method until its answer looks proven, it ends, or a limit is reached."""
    progress, limit = Progress(steps=steps_taken), method.step_limit(run.options)
    safety = method.safety
    if method.is_ours and (model.blocks.size > _COSTLY_SIZE or run.reuses_hessians):
        safety = max(safety, _WELL_WITHIN)

    def is_proven(iterate: Iterate, share: float = 1.0, of_negligible: float = 1.0) -> bool:
        """Tell whether its gap is within this share of the allowed one."""
        allowed = share * stopping_gap(model, iterate.objective, run.tolerance)
        unsure = max(stopping_gap(model, 0.0, 0.0) - assured_gap(model, iterate.objective), 0.0)
        spare = max(share - of_negligible, 0.0) * unsure
        return iterate.feasible and iterate.gap + spare <= allowed < math.inf

    def rank(iterate: Iterate) -> tuple[bool, float]:
        return (False, iterate.gap) if is_proven(iterate) else (True, iterate.objective)

    def after(iterate: Iterate) -> Progress:
        best, last, steps = progress.best, progress.last, progress.steps + iterate.steps
        if math.isnan(iterate.objective):
            return Progress(last or best, iterate, steps, iterate.gap == 0)
        if iterate.objective < -_DIVERGED and model.may_be_unbounded:
            raise UnboundedError("The objective has fallen past any likely optimum.")
        objective = model.objective_unit * iterate.objective
        run.advance(objective, model.objective_unit * iterate.gap)
        if iterate.feasible:
            best, last = min(iterate, best or iterate, key=rank), None
            run.history.extend([(time.perf_counter(), objective)] * math.isfinite(objective))
        elif not (best and is_proven(best)):
            last = iterate
        return Progress(best, last, steps, is_proven(iterate, safety, _OF_NEGLIGIBLE))

    @np.errstate(all="ignore" if method.is_ours else None)
    def follow() -> None:
        nonlocal progress
        for iterate in method.iterates(model, run):
            progress = after(iterate)
            if progress.converged or progress.steps >= limit or seconds_left() <= 0:
                return

    with contextlib.suppress(OutOfTimeError):
        abandonable(follow, grace=_GRACE_SECONDS, slow=model.blocks.size > QUICK_SIZE)
    return progress if method.is_ours else progress._replace(converged=True)
