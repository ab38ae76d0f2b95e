"""The best and the worst rank of each alternative, over the measures that meet the constraints."""

import math
from collections.abc import Callable
from functools import partial
from itertools import permutations, takewhile
from time import monotonic

import numpy as np
import pandas as pd
from tqdm import tqdm

from fuzzymeasure._analysis.alternatives import Alternatives, leads
from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.arguments import flag, read_time_limit
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.polytope import require_polytope
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._solvers.counting import most_met
from fuzzymeasure._solvers.linear import LinearProgram
from fuzzymeasure._types import Data, FloatArray, IntArray

_MOST_ALTERNATIVES = 200
"""Each takes two searches, which may branch on every other one."""
_DENSE_ENTRIES = 400_000
"""The largest tableau of the search on conflicts, which keeps one for each level of its tree."""
_Counting = Callable[[FloatArray, float, FloatArray, int, float], tuple[int, FloatArray | None]]
_SIGNS = np.array([[-1], [1]])
"""With these, the best rank and the worst are both maxima."""


def extreme_ranks(
    problem: Problem, alternatives: Data, *, time_limit: float | None = None, verbose: bool = False
) -> pd.DataFrame:
    """Return the `best` and the `worst` rank that each alternative has under any measure.

    A rank is 1 plus the number of alternatives that score strictly more. Each is the optimum of a
    mixed-integer program (Kadziński, Greco and Słowiński 2012). Scores within 1e-7 of the range of
    all scores are tied.

    Args:
        problem: its constraints say which measures count. Its objective must hold no data.
        alternatives: as for `preference_relations`.
        time_limit: in seconds, for all of them. A rank that is not settled by then is replaced by
            a bound that no measure passes. That gives a warning, and `attrs["unsettled"]` of the
            result lists those alternatives.
        verbose: whether to show progress.
    """
    compared = Alternatives.of(problem, alternatives)
    compared.require_at_most(_MOST_ALTERNATIVES, "extreme_ranks")
    require_polytope(problem._description, "extreme_ranks")
    seconds = read_time_limit(time_limit)
    hidden, deadline = not flag("verbose", verbose), monotonic() + seconds
    search = _Search(problem._extremes(), compared, deadline)
    search.run(hidden)
    ranks = _SIGNS * np.maximum(search.bounds, search.reached)
    table = pd.DataFrame(ranks.T, index=compared.names, columns=["best", "worst"])
    unsettled = compared.names[(search.bounds > search.reached).any(axis=0)].tolist()
    table.attrs["unsettled"] = unsettled
    if unsettled:
        cause = "time_limit ended the search" if seconds < math.inf else "Near ties hid the answer"
        warn(
            f"{cause} before the ranks of {list_names(unsettled)} were settled. Theirs are bounds: "
            "no measure gives a rank outside them, but the true range may be narrower."
        )
    return table


class _Search:
    """`reached` holds the largest signed ranks under the measures found. None passes `bounds`."""

    def __init__(self, extremes: Extremes, compared: Alternatives, deadline: float) -> None:
        self._extremes, self._tie, self._deadline = extremes, compared.tie, deadline
        self._integrals = compared.integrals(extremes)
        self._least_leads = compared.dominance(extremes.model.monotone)
        self.reached = self._signed_ranks(extremes.feasible.normalized)
        self.bounds = self._bounds_by_leads()

    def run(self, hidden: bool) -> None:
        """Search on conflicts if the program is small. What that leaves open goes to HiGHS."""
        model = self._extremes.model
        if not model.nonmonotone.any():  # else the leads must first be found to be bounded
            program = LinearProgram(model, complete=True)
            rows = program.highs.getNumRow() + len(self._integrals)
            if rows * program.highs.getNumCol() <= _DENSE_ENTRIES:
                from fuzzymeasure._solvers.conflict_search import ConflictSearch  # loads numba

                self._settle(ConflictSearch(program).most_met, hidden)
            if (self.bounds <= self.reached).all():
                return
        self._bound_leads(hidden)
        self._settle(partial(most_met, model), hidden)

    def _bound_leads(self, hidden: bool) -> None:
        """Find the least of each lead. That decides many pairs, and tightens the programs."""
        least, count = self._least_leads, len(self._integrals)
        pairs = tqdm(permutations(range(count), 2), "Leads", count * (count - 1), disable=hidden)
        for a, b in takewhile(lambda _: monotonic() < self._deadline, pairs):
            slopes = self._integrals[a] - self._integrals[b]
            if (point := self._extremes.vertex(self._extremes.blocks.join(slopes))) is None:
                raise InputError(
                    "With monotone=False these constraints leave the scores unbounded, which "
                    "extreme_ranks cannot take. Bound the set function, or set monotone=True."
                )
            least[a, b] = slopes @ point.normalized
            self.reached = np.maximum(self.reached, self._signed_ranks(point.normalized))
        self.bounds = np.minimum(self.bounds, self._bounds_by_leads())

    def _bounds_by_leads(self) -> IntArray:
        least = self._least_leads
        above = [(least > self._tie).sum(axis=0), (least < -self._tie).sum(axis=1)]
        return _SIGNS * (1 + np.array(above))

    def _settle(self, method: _Counting, hidden: bool) -> None:
        """Solve each program. Under a time limit, a hard one first gets only its share."""
        for patient in (False, True) if self._deadline < math.inf else (True,):
            open_ends = np.argwhere(self.bounds > self.reached)
            for place, (end, a) in enumerate(tqdm(open_ends, "Ranks", disable=hidden)):
                if (seconds := self._deadline - monotonic()) <= 0:
                    return
                if self.bounds[end, a] > self.reached[end, a]:
                    share = 1 if patient else min(1, 2 / (len(open_ends) - place))
                    self._solve(method, end, a, share * seconds)

    def _solve(self, method: _Counting, end: int, a: int, seconds: float) -> None:
        """Count the most rivals that one measure can put above `a`, or keep from being above."""
        least, above = self._least_leads, self._integrals - self._integrals[a]
        always = least[:, a] > self._tie
        rivals = ~always & (least[a] < -self._tie)
        # Each threshold keeps clear of the tie, so that the solver's tolerance decides no rank.
        if _SIGNS[end] > 0:
            none_met = 1 + always.sum()
            slopes, threshold, lows = above[rivals], 1.5 * self._tie, least[rivals, a]
        else:
            none_met = -(1 + always.sum() + rivals.sum())
            slopes, threshold, lows = -above[rivals], -0.5 * self._tie, least[a, rivals]
        wanted = self.reached[end, a] - none_met + 1
        most, vector = method(slopes, threshold, lows, wanted, seconds)
        self.bounds[end, a] = min(self.bounds[end, a], none_met + most)
        if vector is not None:
            self.reached = np.maximum(self.reached, self._signed_ranks(vector))

    def _signed_ranks(self, vector: FloatArray) -> IntArray:
        return _SIGNS * (1 + (leads(self._integrals @ vector) > self._tie).sum(axis=0))
