"""A point that meets a problem's statements, or else which of them are at fault and how badly."""

import contextlib
import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._clock import OutOfTimeError, overtime
from fuzzymeasure._errors import InfeasibleError, SizeLimitError, SolverError, UnboundedError, warn
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.feasibility import (
    Loosened,
    contradict,
    least_excess,
    least_loosening,
    met_by,
)
from fuzzymeasure._terms.quantities import Comparison
from fuzzymeasure._terms.term import named_sets
from fuzzymeasure._types import EPSILON

_FEASIBILITY_SECONDS = 1.5
"""How long past the time limit a feasible point is sought: without one, nothing can be returned."""
_LIKELY_SCALES = (1.0, 1e-2)
"""The arithmetic mean meets most constraints at one of these, which spares the search."""
_LAST_PLACE = 1e-5
"""An amount that exceeds a round one by this share of the last digit shown is that round one."""
_NO_MULTIPLIER = 1e-9
"""A statement with a smaller multiplier takes no part in the contradiction that was found."""
_SMALLEST_LEAD = 1e-12
"""A smaller number in a statement is what a subtraction has left of 0, and no margin."""
_MOST_SPARSE, _MOST_DENSE = 1_100, 300
"""The interactions up to which a hint is worth a program, if monotonicity is sparse or not."""


def feasible(description: Description, model: Model) -> tuple[Model, Point]:
    """Return the model as it can be met, and a point that meets it; or raise `InfeasibleError`."""
    labels, blocks = list(description.constraints), model.blocks
    uniform, unknowns = model.space.uniform(), blocks.bounded_unknowns()
    plain = Point(blocks, blocks.join(uniform, unknowns=unknowns), 1.0)
    if not labels:
        return model, plain
    if not (model.callbacks and model.callbacks.own and model.callbacks.labels):
        for scale in _LIKELY_SCALES if model.free_scale and not description.is_linear else (1.0,):
            point = plain.with_measures(uniform, model.scales_at(scale))
            if _meets(model, point):
                return model, point
    with overtime(_FEASIBILITY_SECONDS):
        try:
            if model.space.measure_count > 1 and (pinned := description.at_equal_scales()):
                feasible(pinned, pinned.model())
            found = least_loosening(model, labels, labels)
        except OutOfTimeError:
            raise SolverError(
                "The time limit ended the solve before any measure was found that meets the "
                "constraints. Allow more time."
            ) from None
        if found.point is None or found.amount > STATEMENT_TOLERANCE:
            raise _diagnosis(description, model, found)
    met, point = met_by(model, found.point)
    _warn_of_lost_leads(description, model, point)
    return met, point


def _meets(model: Model, point: Point) -> bool:
    """Without constraints among the callbacks, their terms' own variables need no values."""
    stated = model if model.callbacks and model.callbacks.labels else replace(model, summands=())
    with np.errstate(all="ignore"):
        return stated.violation(point) <= 4 * EPSILON


def _warn_of_lost_leads(description: Description, model: Model, point: Point) -> None:
    """Warn where a margin so small that it passes for rounding is what could not be met."""
    system = model.linear
    shortfall = system.shortfall(point)
    for place in np.flatnonzero(shortfall > 0):
        constraint = description.constraints[label := system.labels[system.owners[place]]]
        lead = constraint._lead if isinstance(constraint, Comparison) else 0.0
        if _SMALLEST_LEAD < lead / system.units[place] <= 2 * shortfall[place]:
            warn(
                f"The statements can be met only without the margin of {lead:g} in "
                f"{description.show(label)}, which is so small that it counts as rounding. If it "
                "is meant, make it larger, or use Margin()."
            )
            return


def _diagnosis(description: Description, model: Model, found: Loosened) -> InfeasibleError:
    stated = [label for label in description.constraints if label not in description.built_in]
    conflict, minimal = minimal_conflict(model, stated, found)
    noun = "measure" if model.monotone and model.normalized else "set function"
    noun = noun if description.has_one_measure else "choice of the variables"
    count, order = len(description.criteria), description.k_additive
    if description.interactions is not None:
        noun += " with these interactions"
    elif order is not None and order < count and description.has_one_measure:
        noun = f"{order}-additive {noun}"
    if description.built_in:
        noun += f" that meets {_listed(description, description.built_in)}"
    sentences = [
        f"No {noun} meets {_listed(description, conflict)}{' together' * (len(conflict) > 1)}."
    ]
    if not minimal:
        sentences.append("The time limit ended the search for fewer that contradict each other.")
        return InfeasibleError(" ".join(sentences), conflict)
    sentences.append(_remedies(description, model, conflict))
    if description.built_in:
        to_blame = [k for k in description.built_in if _stands_between(description, k, conflict)]
        sentences += [f"So does dropping {description.show(label)}." for label in to_blame]
        conflict = [k for k in description.constraints if k in conflict or k in to_blame]
    elif description.interactions is not None:
        sentences.append(_more_interactions(description))
    elif order is not None and order < count:
        sentences.append(_higher_order(description, order))
    return InfeasibleError(" ".join(filter(None, sentences)), conflict)


def _listed(description: Description, labels: list[Hashable]) -> str:
    *first, last = (description.show(label) for label in labels)
    return f"{', '.join(first)} and {last}" if first else last


def minimal_conflict(
    model: Model, conflict: list[Hashable], found: Loosened
) -> tuple[list[Hashable], bool]:
    """Drop every constraint without which the others still contradict, if time allows."""
    try:
        active = [k for k in conflict if found.multipliers.get(k, math.inf) > _NO_MULTIPLIER]
        if len(active) < len(conflict) and contradict(model, active):
            conflict = active
        for label in reversed(conflict.copy()):
            others = [other for other in conflict if other != label]
            if others and contradict(model, others):
                conflict = others
    except OutOfTimeError:
        return conflict, False
    return conflict, True


def _remedies(description: Description, model: Model, conflict: list[Hashable]) -> str:
    amounts, system = dict[Hashable, float](), model.linear
    only = len(conflict) + len(description.built_in) == len(description.constraints)
    with contextlib.suppress(SolverError):
        for label in (label for label in conflict if label in system.labels):
            amounts[label] = least_loosening(model, conflict, [label]).amount
        only = only or _is_only_conflict(model, list(description.constraints), conflict, amounts)
    units = system.units * system.tolerances / STATEMENT_TOLERANCE
    stated = {
        k: amount * units[system.belongs_to([k])].max(initial=0.0) for k, amount in amounts.items()
    }
    with contextlib.suppress(SolverError, UnboundedError):
        for label in (label for label in conflict if label in model.convex):
            stated[label] = least_excess(model, conflict, label)
    ways = [
        f"{description.show(label)} by {_rounded_up(amount):g}"
        for label, amount in stated.items()
        if 0 < amount < math.inf
    ]
    drop = "Dropping " + {1: "it", 2: "either"}.get(len(conflict), "any one of them")
    loosen = f", or loosening {' or '.join(ways)}," if ways else ""
    return f"{drop}{loosen} resolves {'it' if only else 'this conflict, but others may remain'}."


def _is_only_conflict(
    model: Model, labels: list[Hashable], conflict: list[Hashable], amounts: dict[Hashable, float]
) -> bool:
    """Tell whether each remedy for the conflict lets all the other constraints be met too."""
    return all(
        least_loosening(model, labels, [label]).amount <= amounts[label] + STATEMENT_TOLERANCE
        if amounts.get(label, math.inf) < math.inf
        else not contradict(model, [other for other in labels if other != label])
        for label in conflict
    )


def _rounded_up(amount: float) -> float:
    """Round to four digits, upwards, so that loosening by what the message says is enough."""
    step = 10.0 ** (math.floor(math.log10(amount)) - 3)
    return math.ceil(amount / step - _LAST_PLACE) * step


def _can_be_met(description: Description, **changes: Any) -> bool | None:
    """Tell whether the constraints can be met after these changes; None if that is hard to tell."""
    if not description.criteria:  # several variables, each with an order of its own
        return None
    changed = replace(description, **changes)
    if description.normalized and (description.scale or not description.limits_scale):
        changed = changed.without_objective() if changed.on_free_scales else changed.pinned()
    with contextlib.suppress(SizeLimitError, SolverError):
        coordinates = changed.coordinates
        most = _MOST_SPARSE if coordinates.has_rays or coordinates.has_projection else _MOST_DENSE
        if coordinates.size - coordinates.count <= most:
            return not contradict(changed.model(), changed.constraints)
    return None


def _stands_between(description: Description, label: Hashable, conflict: list[Hashable]) -> bool:
    """Tell whether the conflict is seen to end without a constraint that is built in.

    The measures without it may be too many to search, so some that are few stand in for them.
    """
    others = [k for k in (*conflict, *description.built_in) if k != label]
    kept = {k: description.constraints[k] for k in others}
    tries: list[dict[str, Any]] = [{}]
    if description.interactions is None:
        order = description.k_additive or len(description.criteria)
        named = tuple(names for names in named_sets(kept.values()) if len(names) <= order)
        tries = [{"k_additive": None, "interactions": named}, {"k_additive": min(order, 2)}, {}]
    return any(_can_be_met(description, constraints=kept, **changes) for changes in tries)


def _more_interactions(description: Description) -> str:
    """Return a sentence on further sets that would do, if any are found."""
    chosen = description.interactions or ()
    named = named_sets(description.constraints.values())
    more = tuple(names for names in named if not any(set(names) <= set(own) for own in chosen))
    if more and _can_be_met(description, interactions=chosen + more):
        return f"With {list_names(more)} among the interactions, all the constraints can be met."
    if _can_be_met(description, interactions=None, k_additive=2):
        return "With k_additive=2 in place of interactions, all the constraints can be met."
    return ""


def _higher_order(description: Description, order: int) -> str:
    """Return a sentence on the least k_additive that would do."""
    count, tried = len(description.criteria), order
    # An unrestricted measure has the sparsest constraints, and usually settles the question.
    if _can_be_met(description, k_additive=count) is False:
        return "No larger k_additive would do."
    while tried < count and (met := _can_be_met(description, k_additive=tried + 1)) is not None:
        tried += 1
        if met:
            return f"With k_additive={tried}, all the constraints can be met."
    if tried > order:
        return f"No k_additive up to {tried} would do; larger ones were not tried, for their size."
    return "A larger k_additive was not tried, for its size."
