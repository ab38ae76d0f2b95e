"""The search for a point within the convex constraints, or for multipliers that rule one out."""

from dataclasses import replace
from functools import partial

import numpy as np

from fuzzymeasure._check.bounds import lagrangian, lower_bounds
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import OutOfTimeError, abandonable, stop_if_abandoned
from fuzzymeasure._errors import NoFeasiblePointError, SizeLimitError, SolverError, UnboundedError
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.point import Point
from fuzzymeasure._solvers.base import Method, Run
from fuzzymeasure._solvers.choice import automatic_methods

_MARGINS = (1e-2, 0.0)
"""The search first aims this far below the bounds, so that it gets within them in a few steps."""
_CONVERGED = 1e-3
"""A lower bound that holds only nearby counts once it is within this share of the excess."""


def within_convex(model: Model, start: Point) -> Point:
    """Return a feasible point, from one that meets all but the convex constraints.

    Raises:
        NoFeasiblePointError: there is none.
    """
    run = Run(start, warm_start=start)
    failure = SolverError(
        "The solvers could not tell whether the bounds on convex terms can be met. Raise those "
        "that leave next to no room."
    )
    for method in automatic_methods(model, run):
        for margin in _MARGINS:
            try:
                found = abandonable(partial(_search, method, model, margin, run))
            except NoFeasiblePointError as error:  # a solver's word, for want of a proof
                failure = failure if margin else error
            except OutOfTimeError:
                raise
            except (SolverError, SizeLimitError, UnboundedError):
                break
            else:
                if isinstance(found, Multipliers):
                    raise NoFeasiblePointError("No measure meets the constraints.")
                if found is not None:
                    return found
    raise failure


@np.errstate(all="ignore")
def _search(method: Method, model: Model, margin: float, run: Run) -> Point | Multipliers | None:
    """Return a feasible point, multipliers that prove that there is none, or None for neither."""
    tighter = {label: replace(c, bound=c.bound - margin) for label, c in model.convex.items()}
    for count, iterate in enumerate(method.iterates(replace(model, convex=tighter), run)):
        stop_if_abandoned()
        point = Checked.of(model, iterate.point, run.tolerance, run.feasible).point
        if model.violation(point) <= STATEMENT_TOLERANCE:
            return point
        if iterate.gap < 0 and _rules_out(model, point, iterate.multipliers):
            return iterate.multipliers
        if count >= method.max_iterations:
            break
    return None


def _rules_out(model: Model, point: Point, multipliers: Multipliers) -> bool:
    """Tell whether the sum of the excesses, by these multipliers, is above 0 everywhere."""
    bounds = lower_bounds(model, point, 0.0, multipliers)
    here = lagrangian(model, multipliers.convex).objective(point)
    least = max(bounds) if here - bounds.nearby <= _CONVERGED * here else bounds.anywhere
    return least > STATEMENT_TOLERANCE * sum(multipliers.convex.values())
