"""What the user is told of a solution that is less than was asked for."""

import contextlib

import numpy as np

from fuzzymeasure._errors import DegenerateScaleError, SolverError, UnboundedError, warn
from fuzzymeasure._model.blocks import MARGIN
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Explicit
from fuzzymeasure._model.point import Point
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.feasibility import least_linear
from fuzzymeasure._problem.solution import Solution

_NO_MARGIN = 1e-7
"""A margin below this, in the unit of its statements, is what their rounding leaves."""


def identified(solution: Solution) -> Solution:
    """Return the solution, unless it is of the short form and its scale is 0."""
    if solution._is_constant:
        raise DegenerateScaleError(
            "The best scale γ is 0: a constant score fits at least as well as any measure, so none "
            "is identified. The targets may run against the criteria: check that higher is better "
            "in every column, and which label is positive. A heavy penalty has the same effect."
        )
    return solution


def with_warnings(solution: Solution) -> Solution:
    """Warn unless the solution is optimal, and return it. One of scale 0 is left to the caller."""
    report, share = solution.report, solution._separated_share
    known = "not known to be optimal"
    known = f"within {report.gap:.1e} of the optimum" if report.gap >= 0 else known
    penalty = "a MobiusPenalty" + " on each variable itself" * bool(solution._declared)
    remedy = f"add {penalty}, or fix the scale. In an estimator, set alpha above 0."
    if solution._separable:
        warn(
            "The labels are separable, so the loss falls for ever as the scale grows, and has no "
            f"finite optimum. The measure separates them, but so do others: {remedy}"
        )
    elif share:
        warn(
            f"The data do not limit the scale: {100 * share:.3g}% of the rows can be split off "
            "without error (quasi-complete separation), as by a flag that implies one class. The "
            f"objective is optimal, but the scale and the measure are arbitrary: {remedy}"
        )
    elif not solution._is_constant and report.status == "time_limit":
        warn(f"The time limit ended the solve. The measure is valid, and its objective is {known}.")
    elif not solution._is_constant and report.status == "inaccurate":
        warn(
            f"The answer of {report.solver!r} is inaccurate. The measure is valid, and its "
            f"objective is {known}. Try another solver, or a larger tolerance."
        )
    return solution


def warn_of_void_margin(description: Description, model: Model, point: Point) -> None:
    """Warn where `Margin()` cannot do what it is there for."""
    if MARGIN not in model.blocks.extras or model.convex:
        return
    place, system = model.blocks.extras.index(MARGIN), model.linear.one_sided()
    slopes, factors = np.sign(model.blocks.unknown_slopes(MARGIN.name)), system.unknowns[:, place]
    if (factors < 0).any() and point.unknowns[place] <= _NO_MARGIN:
        with contextlib.suppress(SolverError, UnboundedError):
            if least_linear(model.only(), -slopes).objective >= -_NO_MARGIN:
                warn(
                    "The statements can be met only with Margin() at 0, so that some preferences "
                    "are ties, as in a cycle. Put a small number in its place to learn which."
                )
    elif factors.any() and not (factors < 0).any():
        explicit = (part for part in model.parts if isinstance(part, Explicit))
        if not any(part.gradient(part.scores(point.vector)) @ slopes for part in explicit):
            label = system.labels[system.owners[factors != 0].min()]
            warn(
                f"Margin() stands on the stronger side of {description.show(label)}, and nothing "
                "limits it, so every measure meets that statement. Move it to the weaker side."
            )
