"""The best k-maxitive measure, by branch and bound.

Such a measure gives each larger set the value of one of its subsets of k criteria. Once those
subsets are chosen, that is a linear constraint; with only some chosen, the optimum is a bound.
"""

import heapq
import math
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, count, product
from typing import Any

import numpy as np
from tqdm import tqdm

from fuzzymeasure._check.tolerance import negligible_gap
from fuzzymeasure._clock import at_most, overtime, seconds_left
from fuzzymeasure._coordinates.base import Coordinates, edges_between
from fuzzymeasure._errors import (
    FuzzyMeasureWarning,
    InfeasibleError,
    InputError,
    SizeLimitError,
    SolverError,
)
from fuzzymeasure._inputs.arguments import flag, whole_number
from fuzzymeasure._lattice.subsets import mask_of, members_of, subset_sizes
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.feasibility import contradict
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._solvers.base import read_limits
from fuzzymeasure._terms.term import LinearConstraint
from fuzzymeasure._types import FloatArray

MAX_CRITERIA = 10
MAX_CRITERIA_WITHOUT_LIMIT = 6
_LABEL = "the sets that are tied for k-maxitivity"
_NO_EXCESS = 1e-9
"""With less, a relaxed answer is k-maxitive, and a branch could not raise its bound."""
_SHARE_OF_TOLERANCE = 0.25
"""Each solve gets this much, since the gap holds the errors of two."""
_FIRST_INCUMBENT_SECONDS = 0.5
"""How long past the time limit the first incumbent is sought: there is no answer without it."""

_Choices = tuple[tuple[int, int], ...]
"""Pairs of bit masks: a subset of k criteria, and a larger set that has its value."""


def best_k_maxitive(
    description: Description, k: int, tolerance: float, time_limit: float | None, verbose: bool
) -> Solution:
    """Return the solution of `Problem.solve_k_maxitive`, whatever its status and scale."""
    description.require_one_measure("solve_k_maxitive", "it branches on the sets of that measure")
    k, size = whole_number("k", k), len(description.criteria)
    (tolerance, seconds), hidden = read_limits(tolerance, time_limit), not flag("verbose", verbose)
    if not description.monotone:
        raise InputError(
            "The problem has monotone=False, but k-maxitive measures are monotone; drop it."
        )
    if k >= size:
        return solve(description, "auto", tolerance, time_limit, verbose)
    if size > (MAX_CRITERIA_WITHOUT_LIMIT if time_limit is None else MAX_CRITERIA):
        raise SizeLimitError(
            f"The search among k-maxitive measures takes {MAX_CRITERIA_WITHOUT_LIMIT} criteria, or "
            f"{MAX_CRITERIA} with a time_limit; the problem has {size}. The constraint "
            "KTolerant(k) gives a k-maxitive measure without a search, though seldom the best."
        )
    with at_most(seconds), tqdm(desc="k-maxitive", unit=" solves", disable=hidden) as progress:
        return _Search(description, k, tolerance, progress).run()


@dataclass(frozen=True, eq=False, repr=False)
class _Tied(LinearConstraint):
    choices: _Choices

    def _system(self, coordinates: Coordinates) -> LinearSystem:
        parts, wholes = np.array(self.choices).T
        gains = coordinates.gains(edges_between(parts, wholes, coordinates.count))
        return LinearSystem.between(gains, 0.0, 0.0)


class _Search:
    """Takes the open branch of least bound first, and of equal ones the newest."""

    def __init__(self, description: Description, k: int, tolerance: float, progress: Any) -> None:
        self._description, self._k = description, k
        self._tolerance, self._progress = tolerance, progress
        self._parts = {
            whole: [mask_of(part) for part in combinations(members_of(whole), k)]
            for whole in np.flatnonzero(subset_sizes(len(description.criteria)) > k).tolist()
        }
        self._started, self._history = time.perf_counter(), list[tuple[float, float]]()
        self._model = description.model()
        self._best: Solution | None = None
        self._tried: set[_Choices] = set()
        self._solves, self._is_global = 0, True

    def run(self) -> Solution:
        order, closed, failure = count(0, -1), math.inf, None
        branches: list[tuple[float, int, _Choices]] = [(-math.inf, next(order), ())]
        while branches and not self._is_enough(branches[0][0]):
            if self._solves and seconds_left() <= 0:
                break
            (bound, _, choices), children = heapq.heappop(branches), []
            try:
                if (relaxed := self._solved(choices)) is None:
                    continue
                bound = max(bound, self._bound_of(relaxed))
                assert relaxed._measure is not None
                values = relaxed._measure.to_values(order="binary")
                if not self._is_enough(bound):
                    self._seek_incumbent(values, choices)
                if not self._is_enough(bound):
                    children = self._children(values, choices)
            except SolverError as error:  # the branch is given up, and its bound stays in the gap
                failure = error
            for child in children:
                heapq.heappush(branches, (bound, next(order), child))
            closed = closed if children else min(closed, bound)
        if failure and self._best is None and seconds_left() > 0:
            raise failure
        return self._verdict(min([closed, *(bound for bound, _, _ in branches)]))

    def _children(self, values: FloatArray, choices: _Choices) -> list[_Choices]:
        """Branch on the set that most exceeds its best subset; the likeliest child comes last."""
        chosen, beaten = {whole for _, whole in choices}, self._beaten(choices)
        rivals = {
            whole: _unbeaten(parts, beaten)
            for whole, parts in self._parts.items()
            if whole not in chosen
        }
        excess = {whole: values[whole] - values[parts].max() for whole, parts in rivals.items()}
        if not excess or (self._best is not None and max(excess.values()) <= _NO_EXCESS):
            return []
        whole = max(excess, key=excess.__getitem__)
        return [(*choices, (part, whole)) for part in sorted(rivals[whole], key=values.__getitem__)]

    def _beaten(self, choices: _Choices) -> dict[int, set[int]]:
        """Return for each chosen subset those that the choices keep from being above it."""
        beaten: dict[int, set[int]] = defaultdict(set)
        for part, whole in choices:
            beaten[part].update(self._parts[whole])
        for middle, own in product(beaten, beaten.values()):
            if middle in own:
                own |= beaten[middle]
        return dict(beaten)

    def _seek_incumbent(self, values: FloatArray, choices: _Choices) -> None:
        """Tie every set to its best subset, and keep the optimum of that if it is the best yet."""
        chosen = {whole: part for part, whole in choices}
        complete = tuple(
            (chosen.get(whole) or parts[values[parts].argmax()], whole)
            for whole, parts in self._parts.items()
        )
        if complete not in self._tried:
            self._tried.add(complete)
            if self._best is None:
                with overtime(_FIRST_INCUMBENT_SECONDS):
                    found = self._solved(complete, self._tied(values, complete))
            else:
                found = self._solved(complete)
            if found and (self._best is None or found.objective < self._best.objective):
                self._best = found
                self._history.append((time.perf_counter() - self._started, found.objective))

    def _tied(self, values: FloatArray, choices: _Choices) -> SetFunction:
        """Return the values with each larger set at that of its chosen subset, and a total of 1."""
        (parts, wholes), tied = np.array(choices).T, values.copy()
        tied[wholes] = values[parts]
        criteria = self._description.criteria
        return SetFunction.from_values(tied / (tied[-1] or 1.0), order="binary", criteria=criteria)

    def _solved(self, choices: _Choices, start: SetFunction | None = None) -> Solution | None:
        """Return the optimum under these ties, or None if they contradict the constraints."""
        description = self._description
        if choices:
            constraints = {**description.constraints, _LABEL: _Tied(choices)}
            restricted = description.constraints or not description.coordinates.has_projection
            description = replace(description, constraints=constraints)
            # Asking first spares the search for a conflict, which nobody would read.
            if restricted and contradict(model := description.model(), model.labels):
                return None
        self._solves += 1
        self._progress.update()
        with warnings.catch_warnings():
            if choices:  # what holds in one branch need not hold for the problem
                warnings.simplefilter("ignore", FuzzyMeasureWarning)
            tolerance = _SHARE_OF_TOLERANCE * self._tolerance
            return solve(description, tolerance=tolerance, warm_start=start)

    def _bound_of(self, solution: Solution) -> float:
        """Return what no measure under the solution's constraints is below."""
        if solution.report.gap >= 0:
            return solution.objective - solution.report.gap
        if solution.report.status != "optimal":
            return -math.inf
        self._is_global = False  # as with a free scale, which is checked up to twice its value
        return solution.objective - _SHARE_OF_TOLERANCE * self._allowed(solution)

    def _allowed(self, solution: Solution) -> float:
        assert solution._measure is not None
        model = self._model
        measure: Any = model.coordinates.from_function(solution._measure)
        point = solution._point_in(model.blocks, measure)
        negligible = negligible_gap(model, point, solution.objective / model.objective_unit)
        return self._tolerance * abs(solution.objective) + model.objective_unit * negligible

    def _is_enough(self, bound: float) -> bool:
        """Tell whether a branch with this bound need not be searched."""
        best = self._best
        return best is not None and (
            best._separable or best.objective - bound <= self._allowed(best)
        )

    def _verdict(self, bound: float) -> Solution:
        best, timed_out = self._best, seconds_left() <= 0
        if best is None and bound < math.inf:
            raise SolverError(
                f"The time limit ended the search before any {self._k}-maxitive measure was found "
                "that meets the constraints. Allow more time."
            )
        if best is None:
            raise InfeasibleError(
                f"No {self._k}-maxitive measure meets the problem's constraints and has only the "
                "interactions that it allows. Raise k, or loosen those.",
                self._description.constraints,
            )
        gap = max(best.objective - bound, 0.0)
        if not best.scale and gap > self._allowed(best):  # a scale of 0 takes a proof
            raise SolverError(
                f"The search ended before it found a {self._k}-maxitive measure that fits better "
                "than a constant score, or could rule one out. Allow more time."
            )
        unproven = "time_limit" if timed_out else "inaccurate"
        report = replace(
            best.report,
            solver="branch_and_bound",
            status="optimal" if gap <= self._allowed(best) and not best._separable else unproven,
            seconds=time.perf_counter() - self._started,
            iterations=self._solves,
            gap=gap if self._is_global and gap < math.inf else math.nan,
        )._with_history(self._history, best.objective)
        duals = {label: rate for label, rate in best._duals.items() if label != _LABEL}
        return replace(best, report=report, _duals=duals)


def _unbeaten(parts: list[int], beaten: dict[int, set[int]]) -> list[int]:
    """Drop each subset that is never above another one left, whose branch holds its own."""
    left = list(parts)
    for part in parts:
        if any(other != part and part in beaten.get(other, ()) for other in left):
            left.remove(part)
    return left
