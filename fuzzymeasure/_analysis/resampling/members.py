"""The members of variables in a resample.

Where each member lies within one group, to draw groups is to draw members. One that is drawn twice
must then become two, and one that is not drawn must go: more weight on its rows would neither
double its penalty nor its share of the mean, and the intervals would be too narrow.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._analysis.resampling.draws import SamplingUnits, sole_units
from fuzzymeasure._errors import InputError
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._types import IntArray

ByMembers = dict[Any, IntArray]
"""One number for each member. The key is the `members`, which several variables may share."""


def named_members(stated: Any) -> list[tuple[Any, Any]]:
    """Return the single members that something speaks of: `members`, and one place or one a row."""
    if isinstance(stated, Scores):
        each = [(term.reference, term.members) for term in stated._terms]
    elif isinstance(stated, Risk):
        return named_members(stated._scores)
    else:
        each = [(reference, None) for reference in stated._references()]
    places = ((at.variable, at.member if own is None else own) for at, own in each)
    return [(v.members, own) for v, own in places if not isinstance(own, str | None)]


def groups_of_members(units: SamplingUnits) -> ByMembers:
    """Return each member's group, or -1 without rows, for those that lie within one group each."""
    pairs: dict[Any, list[IntArray]] = {}
    for risk, groups in units.of_rows.items():
        assert risk._given is not None
        for (at, *_), own in zip(risk._scores._terms, risk._given.members, strict=True):
            if not isinstance(places := at.member if own is None else own, str | None):
                both = np.array(np.broadcast_arrays(places, groups))
                pairs.setdefault(at.variable.members, []).append(both[:, risk._given.weights > 0])
    found = {}
    for members, each in pairs.items():
        owners, groups = np.hstack(each)
        if (sole := sole_units(owners, groups, len(members))) is not None:
            found[members] = sole
    return found


def require_exchangeable(drawn: ByMembers, stated: list[Any], wanted: list[Any]) -> None:
    """Refuse what singles out a member that a resample may lack, or have twice."""
    for place, each in enumerate([*stated, *wanted]):
        for members, places in named_members(each):
            if members in drawn and not (place < len(stated) and np.ndim(places)):
                raise InputError(
                    f"{each!r} speaks of a single member, but groups draws whole members, so a "
                    "resample has it twice or not at all. Use the variable's mean(), or leave out "
                    "groups to draw the members' own rows."
                )
    if drawn and (fixed := [each for each in stated if not getattr(each, "_row_wise", True)]):
        raise InputError(
            f"The loss of {fixed[0]!r} holds data by position, so its rows cannot be repeated for "
            "a member that groups draws twice. Pass those data as further columns of y."
        )


def with_copies(risk: Risk, copies: ByMembers) -> Risk:
    """Return a risk in which the copies of a member share the weight of its rows."""
    terms, times = risk._scores._terms, None
    drawn = [None if t.members is None else copies.get(t.reference.variable.members) for t in terms]
    for term, own in zip(terms, drawn, strict=True):
        times = times if own is None else own[term.members]
    if times is None:
        return risk
    rows = np.repeat(np.arange(times.size), times)
    turns = np.arange(rows.size) - (np.cumsum(times) - times)[rows]
    order = np.lexsort([turns, risk._row_sets()[rows]])
    rows, turns, risk = rows[order], turns[order], copy(risk)
    scores = risk._scores._take(rows)
    renumbered = (
        term if own is None else term._replace(members=(own.cumsum() - own)[term.members] + turns)
        for term, own in zip(scores._terms, drawn, strict=True)
    )
    risk._scores, risk._targets = replace(scores, _terms=tuple(renumbered)), risk._targets[rows]
    risk._weights, risk._as_given = (risk._weights / times)[rows], None
    return risk


def copied_members(solution: Solution, copies: ByMembers) -> Solution:
    """Return a solution of the same variables, in which each member is there as often as drawn."""
    declared = {}
    for variable, own in solution._declared.items():
        if (times := copies.get(variable.members)) is not None:
            variable = copy(variable)
            variable._members = tuple(range(times.sum()))
            scales = None if own.scales is None else own.scales.repeat(times)
            own = own._replace(vectors=own.vectors.repeat(times, axis=0), scales=scales)
        declared[variable] = own
    return replace(solution, _declared=declared)
