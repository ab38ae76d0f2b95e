"""What the training rows say of a fit: which constraints bind, and whether they have any effect."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._analysis.resampling.intervals import indices_of
from fuzzymeasure._errors import InfeasibleError, InputError, warn
from fuzzymeasure._learning.fitting.constraints import bounds_scores, on_utilities, readings_of
from fuzzymeasure._learning.fitting.fit import Fit, minimise_risk
from fuzzymeasure._learning.fitting.predictions import PredictionBounds
from fuzzymeasure._learning.fitting.unseen import without_unseen
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._terms.quantities import Choquet, Comparison, Scalar
from fuzzymeasure._terms.risks import EmpiricalRisk
from fuzzymeasure._terms.term import Constraint, One
from fuzzymeasure._types import Members

_TIGHT, _LEAST_DUAL = 1e-5, 1e-6
"""A constraint binds if it has no more slack than the first, or a larger dual than the second."""
_MOST_TRIED_ALONE = 8
"""Each trial of a constraint is a fit, so more binding ones than this are tried together."""
_LEAST_CHANGE = 0.005
"""A smaller change in an index of the measure is not worth a warning."""
_LEAST_EFFECT = 0.03
"""A constraint has no effect if the scores, in their standard deviations, change by less than this
share of what the indices do. Normally they change about as much."""
_MOST_UNSEEN = 0.25
"""Nor has it any if the sets that no row shows account for more than this share of the change."""
_SAME_INTEGRALS = 1e-3
"""Integrals this close in the root mean square are one model: a solver resolves the square only."""


def audit_constraints(fit: Fit, unseen: set[Members]) -> list[dict[str, str]]:
    """Return each constraint's text and standing. Warn of those that change no prediction."""
    stated = fit.settings.constraints
    texts = {k: repr(c) if isinstance(k, int) else f"{k}: {c!r}" for k, c in stated.items()}
    standings, doubtful = dict.fromkeys(stated, "has no effect while the scale is 0"), []
    if stated and fit.solution is not None:
        solution = replace(fit.solution, _measure=fit.measure)
        for label, constraint in on_utilities(stated, fit.scaler).items():
            standings[label], is_tight = _standing(label, constraint, solution, fit)
            # A statement about rows acts on those rows, also if they are no training rows.
            on_rows = any(isinstance(atom, Choquet) for atom in constraint._atoms())
            if is_tight and not (on_rows or bounds_scores(constraint)):
                doubtful.append(label)
    alone = doubtful if len(doubtful) <= _MOST_TRIED_ALONE else []
    idle = [label for label in alone if _have_no_effect([label], fit, unseen)]
    # Constraints that overlap stand in for each other, and show their effect only together.
    if len(doubtful) > 1 and not idle and _have_no_effect(doubtful, fit, unseen):
        idle = doubtful
    if idle:
        standings |= dict.fromkeys(idle, "binds, but is met where no training row can see")
        warn(
            f"The constraint {'; '.join(texts[label] for label in idle)} is met where the training "
            "rows cannot see: the fit moves weight to criteria or interactions that they do not "
            "tell apart, such as dummies that never occur together, so it has little or no effect "
            "on the predictions. Give such dummies as one categorical column, set k_additive=1, or "
            "state what you know of rows with Prediction."
        )
    return [{"text": texts[label], "standing": standings[label]} for label in stated]


def require_met_callbacks(fit: Fit) -> None:
    """Refuse a `CustomConstraint` that is lost when a relaxation refits γ and β without it.

    The other constraints speak of the normalised measure, and hold at any scale.
    """
    if fit.correction is None:
        return
    for label, callback in fit.settings.constraints.items():
        if isinstance(callback, CustomConstraint) and (
            readings_of(callback, fit.measure.criteria, fit.settings.response).reads_offset
            or _distance_from(callback, fit) > _SAME_INTEGRALS
        ):
            raise InputError(
                f"The constraint {label!r} depends on γ or β, which a relaxation refits without "
                "it. State it relative to γ, as in mu.value('a') <= 0.3 * mu.scale, or set "
                "relaxation=None."
            )


def _distance_from(callback: CustomConstraint, fit: Fit) -> float:
    """Return how far the integrals must move for a callback to hold at the fit's scale."""
    rows, family = fit.data.utilities, fit.settings.family
    risk = EmpiricalRisk("squared", rows, fit.scale * fit.integrals(rows))
    nearest = Problem(
        fit.measure.criteria, **family, objective=risk, constraints=[callback], scale=fit.scale
    )
    try:
        return float(np.sqrt(nearest.solve().objective)) / fit.scale
    except InfeasibleError:
        return np.inf


def _standing(
    label: Hashable, constraint: Constraint, solution: Solution, fit: Fit
) -> tuple[str, bool]:
    """Return a constraint's standing in words, and whether it may have held the fit back."""
    dual = abs(solution.duals.get(label, 0.0))
    if _is_comparison(constraint):
        slack = -_excess(constraint, solution)
        # Where the data see nothing the objective is flat, and a solver may stop short.
        is_near = slack < _LEAST_CHANGE
        binds = slack <= _TIGHT or (is_near and dual > _LEAST_DUAL and fit.correction is None)
        return "binds" if binds else f"slack {slack:.3g}", is_near
    if isinstance(fit.settings.constraints[label], PredictionBounds):
        binds = -_excess(constraint, solution) <= _TIGHT * fit.scale
    elif np.isnan(dual):  # it is built into the coordinates
        return "built in", False
    else:
        binds = dual > _LEAST_DUAL
    return "binds" if binds else "slack", binds


def _have_no_effect(labels: list[Hashable], fit: Fit, unseen: set[Members]) -> bool:
    """Compare the fit with the one that these constraints do not hold back."""
    stated, data = fit.settings.constraints, fit.data
    # A second bound on the same quantities would take the place of the first.
    subjects = [_subject(stated[label]) for label in labels]
    others = {label: c for label, c in stated.items() if _subject(c) not in subjects}
    free = minimise_risk(data, replace(fit.settings, constraints=others, verbose=False))
    moved = float(np.abs(indices_of(fit.measure) - indices_of(free.measure)).max())
    if free.solution is None or moved < _LEAST_CHANGE:
        return False
    # In the unit of one scale, the squares of large amounts fit a float.
    theirs = free.integrals(data.utilities)
    difference = fit.scale / free.scale * fit.integrals(data.utilities) - theirs
    change, spread = (np.cov(x, aweights=data.sample.weights, ddof=0) for x in (difference, theirs))
    if change < (_LEAST_EFFECT * moved) ** 2 * spread:
        return True
    if not unseen or len(labels) > 1 or not _is_comparison(constraint := stated[labels[0]]):
        return False
    seen = (without_unseen(each.measure, data.utilities, unseen) for each in (fit, free))
    after, before = (_excess(constraint, replace(free.solution, _measure=each)) for each in seen)
    return after > max(_MOST_UNSEEN * before, _LEAST_CHANGE)


def _subject(constraint: Constraint) -> object:
    if not _is_comparison(constraint):
        return id(constraint)
    return {repr(atom) for atom in constraint._atoms() if not isinstance(atom, One)}


def _is_comparison(constraint: Constraint) -> bool:
    """Tell whether it compares quantities of the measure, with no unknown among them."""
    atoms = constraint._atoms()
    return isinstance(constraint, Comparison) and not any(isinstance(a, Scalar) for a in atoms)


def _excess(comparison: Any, solution: Solution) -> float:
    """Return by how much a solution misses a comparison; less than 0 if there is slack."""
    value = solution.evaluate(comparison._term)
    return max(comparison._low - value, value - comparison._high)
