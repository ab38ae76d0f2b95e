"""Whether statements that contradict each other could be met by a wider family of measures."""

import contextlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from fuzzymeasure._errors import SizeLimitError, SolverError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.feasibility import contradict
from fuzzymeasure._terms.term import named_sets

_MOST_SPARSE, _MOST_DENSE = 1_100, 300
"""The interactions up to which a hint is worth a program, if monotonicity is sparse or not."""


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


def stands_between(description: Description, label: Hashable, conflict: list[Hashable]) -> bool:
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


def more_interactions(description: Description) -> str:
    """Return a sentence on further sets that would do, if any are found."""
    chosen = description.interactions or ()
    named = named_sets(description.constraints.values())
    more = tuple(names for names in named if not any(set(names) <= set(own) for own in chosen))
    if more and _can_be_met(description, interactions=chosen + more):
        return f"With {list_names(more)} among the interactions, all the constraints can be met."
    if _can_be_met(description, interactions=None, k_additive=2):
        return "With k_additive=2 in place of interactions, all the constraints can be met."
    return ""


def higher_order(description: Description, order: int) -> str:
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
