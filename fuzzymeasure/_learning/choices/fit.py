"""The measures and constants of least penalised risk on some utilities: recipes over `Problem`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._learning.choices.model import Taste
from fuzzymeasure._learning.choices.offers import Offers, centred
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._terms.choices import ChoiceRisk
from fuzzymeasure._terms.penalties import MobiusPenalty
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._terms.term import Term
from fuzzymeasure._terms.variables import LinearVariable, MeasureVariable
from fuzzymeasure._types import FloatArray, IntArray

_MOST_ON_CONSTANTS = 0.05
"""The constants bear alpha, but at most this against the summed loss: a prior deviation of 3. It
keeps that of an alternative which nobody chose finite."""
_ON_SLOPES = 1e-4
"""Against the summed loss: enough to keep a logit finite, and too little to change a sign."""
_PULL_ON_ALTERNATIVES = 10.0
"""Against the summed loss, as for `_pull`. Their scores then differ by about 0.2 in each term."""
_PULL_ON_INTERACTIONS = 5.0
"""A person's few choices say less of interactions than of weights, so those are pulled harder."""
_LEAST_VARIANCE = 1e-4
"""A term that hardly varies in the training rows is pulled as if it varied by this much."""


class Form(NamedTuple):
    """A measure's k, the weight of its penalty, and the factor on that for interactions."""

    k: int
    alpha: float
    cost: float = 1.0

    def weights(self, utilities: FloatArray) -> Callable[[Any], float]:
        """Return the penalty's weight as a function of a set of places."""
        # No row says anything of a column that is 0 throughout, so only a penalty keeps it out.
        unused = set(np.flatnonzero(~utilities.any(axis=0)).tolist())
        return lambda s: 1.0 if unused.intersection(s) else self.alpha * (self.cost if s[1:] else 1)


class Solved(NamedTuple):
    """A solution with its variables, whose criteria are the places of the columns."""

    solution: Solution
    tastes: MeasureVariable
    constants: LinearVariable | None

    def each_taste(self, criteria: tuple[Any, ...]) -> list[Taste]:
        """Return that of each member, if there are any, and then the common one."""
        tastes, members, count = self.tastes, self.tastes.members, len(criteria)
        common = tastes.mean() if members else tastes
        scale = self.solution.evaluate(common.scale)
        measures, scales = [self.solution[common] if scale else None], [scale]
        if members:  # a row that is 1 in every criterion has the score γ
            scores = tastes.scores(np.ones((len(members), count)), member=np.array(members))
            measures[:0] = self.solution[tastes].values()
            scales[:0] = self.solution.evaluate(scores)
        even = FuzzyMeasure.from_weights(np.full(count, 1 / count))
        each = (even if mu is None else mu for mu in measures)
        named = (mu._from_storage(criteria, mu._storage) for mu in each)
        return list(map(Taste, named, map(float, scales)))

    def each_constant(self) -> FloatArray:
        """Return a line for each member, or one. It has the mean 0, and a 0 appended."""
        if self.constants is None:
            return np.zeros((len(self.tastes.members or [None]), 1))
        lines = np.atleast_2d(self.solution[self.constants])
        return np.pad(lines - lines.mean(axis=1, keepdims=True), ((0, 0), (0, 1)))


def solve_for_population(
    offers: Offers,
    utilities: FloatArray,
    form: Form,
    *,
    per_alternative: bool = False,
    start: Solved | None = None,
    **options: Any,
) -> Solved:
    """Fit one measure, or one for each alternative."""
    count = len(offers.alternatives)
    members = tuple(range(count)) if per_alternative else None
    if start is None or (start.tastes.k_additive, start.tastes.members) != (form.k, members):
        tastes = MeasureVariable(utilities.shape[1], form.k, scale="free", members=members)
        constants = LinearVariable(count) if count else None
    else:
        tastes, constants, options["warm_start"] = start.tastes, start.constants, start.solution
    scores = tastes.scores(utilities, member=offers.alternative if members else None)
    if constants is not None:
        scores += constants.scores(np.eye(count)[offers.alternative])
    objective = _risk(offers, scores) + _penalty(offers, utilities, tastes, constants, form)
    if members:
        everyone = np.zeros_like(offers.situation)
        objective += _PULL_ON_ALTERNATIVES / offers.total * _pull(tastes, utilities, everyone, 1.0)
    return Solved(Problem(objective=objective).solve(**options), tastes, constants)


def solve_for_people(
    offers: Offers, utilities: FloatArray, form: Form, pulls: FloatArray, **options: Any
) -> Solved:
    """Fit a measure and constants for each person, with these pulls on the two."""
    count, people, constants = len(offers.alternatives), range(len(offers.people)), None
    tastes = MeasureVariable(utilities.shape[1], form.k, scale="free", members=people)
    scores = tastes.scores(utilities, member=offers.person)
    pull = pulls[0] * _pull(tastes, utilities, offers.situation, _PULL_ON_INTERACTIONS)
    if count:
        constants = LinearVariable(count, members=people)
        scores += constants.scores(np.eye(count)[offers.alternative], member=offers.person)
        pull += pulls[1] * MobiusPenalty(2, of=constants - constants.mean())
    objective = _risk(offers, scores) + _penalty(offers, utilities, tastes, constants, form)
    solution = Problem(objective=objective + pull / offers.total).solve(**options)
    return Solved(solution, tastes, constants)


def logit_slopes(offers: Offers, table: FloatArray) -> FloatArray:
    """Return the columns' coefficients in a multinomial logit with any constants."""
    flags = offers.alternative[:, np.newaxis] == np.arange(len(offers.alternatives))
    slopes = LinearVariable(table.shape[1] + flags.shape[1])
    risk = _risk(offers, slopes.scores(np.column_stack([table, flags])))
    objective = risk + _ON_SLOPES / offers.total * MobiusPenalty(2, of=slopes)
    return Problem(objective=objective).solve()[slopes].to_numpy()[: table.shape[1]]


def _risk(offers: Offers, scores: Scores) -> ChoiceRisk:
    weights = offers.sample.weights if np.ptp(offers.sample.weights) else None
    return ChoiceRisk(scores, offers.sample.targets, offers.situation, weights)


def _penalty(
    offers: Offers, utilities: FloatArray, tastes: Any, constants: Any, form: Form
) -> Term:
    """Return the penalty on the variables, or on the means of their members."""
    common = tastes.mean() if tastes.members else tastes
    penalty: Term = MobiusPenalty(2, form.weights(utilities), of=common)
    if constants is None:
        return penalty
    weight = min(form.alpha, _MOST_ON_CONSTANTS / offers.total)
    return penalty + weight * MobiusPenalty(
        2, of=constants.mean() if constants.members else constants
    )


def _pull(tastes: MeasureVariable, utilities: FloatArray, groups: IntArray, cost: float) -> Term:
    """Return Σ variance·(a member's coefficient − the mean one)², over members and subsets.

    The variance is that of the subset's minimum within the groups. So the pull is in the unit of
    the scores, however small a part of [0, 1] the utilities of a column take.
    """

    def weight(subset: tuple[Any, ...]) -> float:
        variance = np.mean(centred(utilities[:, subset].min(axis=1), groups) ** 2)
        return max(float(variance), _LEAST_VARIANCE) * (cost if subset[1:] else 1.0)

    return MobiusPenalty(2, weight, of=tastes - tastes.mean())
