"""Time choices, and one measure for each of many members, against the fits that they extend.

Times are CPU seconds on one thread, building and checking included. Give the names of sections to
run only those: choices, members, plain.
"""

from harness import in_fresh_process, timed  # isort: skip

import sys
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from workloads import min_terms

import fuzzymeasure as fm

SCALE, RIDGE, PULL = 8.0, 0.01, 0.5
"""The true scale, and the weights of the penalties against the sum of the losses."""


class Survey(NamedTuple):
    """The rows of a situation are adjacent, and so are the situations of a person."""

    X: np.ndarray
    utility: np.ndarray
    chosen: np.ndarray
    situation: np.ndarray
    person: np.ndarray


def survey(people, situations, offered, criteria):
    """Return choices by people who each mix the minima and maxima of pairs in their own way."""
    rng, rows = np.random.default_rng(0), np.arange(people * situations * offered)
    X, person = rng.random((rows.size, criteria)), rows // (situations * offered)
    neighbours = np.roll(X, 1, axis=1)
    extremes = np.where(
        np.arange(criteria) % 2, np.maximum(X, neighbours), np.minimum(X, neighbours)
    )
    weights = rng.dirichlet(np.tile(np.linspace(0.5, 3, criteria), 2), people)
    utility = SCALE * (weights[person] * np.hstack([X, extremes])).sum(axis=1)
    felt = (utility + rng.gumbel(size=rows.size)).reshape(-1, offered)
    chosen = (felt == felt.max(axis=1, keepdims=True)).ravel()
    return Survey(X, utility, chosen, rows // offered, person)


def proven(objective, **arguments):
    solution = fm.Problem(objective=objective, **arguments).solve()
    if solution.report.status != "optimal":
        raise RuntimeError(solution.report)
    return solution


def logistic(data):
    risk = fm.EmpiricalRisk("logistic", data.X, data.chosen)
    return proven(risk + RIDGE / len(data.X) * fm.MobiusPenalty(2), k_additive=2)


def pooled(data):
    risk = fm.ChoiceRisk(data.X, data.chosen, data.situation)
    return proven(risk + RIDGE / data.chosen.sum() * fm.MobiusPenalty(2), k_additive=2)


def personal(data, ratings=None):
    """Fit a measure for each person, to the choices or else to the ratings."""
    tastes = fm.MeasureVariable(data.X.shape[1], 2, scale="free", members=np.unique(data.person))
    scores = tastes.scores(data.X, member=data.person)
    if ratings is None:
        risk, count = fm.ChoiceRisk(scores, data.chosen, data.situation), data.chosen.sum()
    else:
        risk, count = fm.EmpiricalRisk("squared", scores, ratings), len(ratings)
    pull, ridge = (fm.MobiusPenalty(2, of=of) for of in (tastes - tastes.mean(), tastes))
    return proven(risk + PULL / count * pull + RIDGE / count * ridge)


def personal_in_cvxpy(data, ratings=None):
    """Return the optimum of the same program, with one row of Möbius coefficients a person."""
    count, people = data.X.shape[1], data.person[-1] + 1
    subsets, features = min_terms(data.X, 2)
    masks = np.array([sum(1 << i for i in subset) for subset in subsets])
    edges = [(holder, i) for holder in range(1 << count) for i in range(count) if holder >> i & 1]
    gains = np.array([(masks & ~holder == 0) & (masks >> i & 1 == 1) for holder, i in edges])
    # The mean is a variable of its own, which keeps the program sparse.
    mobius, mean = cp.Variable((people, len(subsets))), cp.Variable((1, len(subsets)))
    scores = cp.sum(cp.multiply(features, mobius[data.person]), axis=1)
    if ratings is None:
        divisor = data.chosen.sum()
        offered = cp.reshape(scores, (divisor, len(data.X) // divisor), order="C")
        losses = cp.sum(cp.log_sum_exp(offered, axis=1)) - data.chosen.astype(float) @ scores
    else:
        divisor, losses = len(ratings), cp.sum_squares(scores - ratings)
    pull = cp.sum_squares(mobius - np.ones((people, 1)) @ mean)
    objective = cp.Minimize(losses + PULL * pull + RIDGE * cp.sum_squares(mobius))
    program = cp.Problem(objective, [mobius @ gains.T.astype(float) >= 0])
    return program.solve(solver=cp.CLARABEL) / divisor


def measured(name, fit, data, *, base=None, most=None):
    seconds, solution = timed(lambda: fit(data), repeats=3)
    ratio = f", {seconds / base:.1f} times that (the aim is at most {most})" if base else ""
    print(f"{'  ' * bool(base)}{name}: {seconds:.3f} s on {solution.report.solver}{ratio}")
    return seconds


def choices():
    data = survey(1, 20_000, 4, 10)
    base = measured("logistic, 80,000 rows, m = 10, k = 2", logistic, data)
    measured("as 20,000 choices among 4", pooled, data, base=base, most=2.5)


def alone(people):
    warm_up()
    data = survey(people, 12, 3, 5)
    return timed(lambda: personal(data))[0]


def members():
    data = survey(1_000, 12, 3, 5)
    base = measured("one measure, 12,000 choices among 3, m = 5, k = 2", pooled, data)
    base = measured("1,000 members with 12 each", personal, data, base=base, most=30)
    seconds, peak = in_fresh_process(alone, 10_000)
    print(
        f"    10,000 members: {seconds:.2f} s, {seconds / base:.1f} times that, in {peak:.2f} GB "
        "(the aims are at most 15 times and 2 GB)"
    )


def plain():
    data = survey(235, 12, 3, 5)
    against_cvxpy("12 choices among 3", data, None)
    noise = np.random.default_rng(1).normal(size=len(data.X))
    against_cvxpy("36 ratings", data, data.utility + noise)


def against_cvxpy(name, data, ratings):
    ours, solution = timed(lambda: personal(data, ratings), repeats=3)
    theirs, optimum = timed(lambda: personal_in_cvxpy(data, ratings), repeats=2)
    difference = abs(solution.objective - optimum) / optimum
    if difference > 2e-6:
        raise SystemExit(f"{name}: {solution.objective} against {optimum}")
    print(
        f"235 members with {name} each: {ours:.3f} s, and {theirs:.2f} s with plain CVXPY, which "
        f"is {theirs / ours:.1f} times as long (the optima differ by {difference:.0e}, relative)"
    )


def warm_up():
    data = survey(20, 12, 3, 5)
    for fit in (logistic, pooled, personal):
        fit(data)


SECTIONS = {one.__name__: one for one in (choices, members, plain)}

if __name__ == "__main__":
    warm_up()
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}")
        SECTIONS[section]()
