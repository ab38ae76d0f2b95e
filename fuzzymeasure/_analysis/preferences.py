"""Which preferences hold for every measure that meets the constraints, and which for some."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fuzzymeasure._analysis.alternatives import Alternatives
from fuzzymeasure._analysis.regret_bounds import RegretBounds
from fuzzymeasure._analysis.strictness import least_margin, strictly_ahead
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._types import Data


@dataclass(frozen=True, eq=False, repr=False)
class PreferenceRelations(Picklable):
    """Two boolean frames over the alternatives; an entry says that its row ≥ its column."""

    _necessary: pd.DataFrame
    _possible: pd.DataFrame

    @property
    def necessary(self) -> pd.DataFrame:
        """Where the row scores at least as high as the column under every feasible measure."""
        return self._necessary.copy()

    @property
    def possible(self) -> pd.DataFrame:
        """Where it does so under at least one."""
        return self._possible.copy()

    def __repr__(self) -> str:
        count, certain = len(self._necessary), self._necessary.to_numpy()
        settled = np.triu(certain | certain.T, 1).sum()
        pairs = count * (count - 1) // 2
        return f"PreferenceRelations({count} alternatives, {settled} of {pairs} pairs certain)"


def preference_relations(
    problem: Problem, alternatives: Data, *, strict: bool = False, verbose: bool = False
) -> PreferenceRelations:
    """Return the necessary and the possible preferences among alternatives.

    Args:
        problem: its constraints say which measures count. Its objective must hold no data.
        alternatives: a frame with one named row of scores an alternative, a mapping from names to
            rows, or an array, whose rows are named by position. A mapping whose keys are the
            criteria holds columns.
        strict: whether only those measures count that meet the constraints with `Margin()` above
            0, so that a stated preference rules out its reverse. A margin counts from 1e-6 of the
            range of a statement's scores.
        verbose: whether to show progress.
    """
    compared, hidden = Alternatives.of(problem, alternatives), not flag("verbose", verbose)
    bounds = RegretBounds(problem._extremes(), compared, hidden)
    least = least_margin(problem) if flag("strict", strict) else None
    bounds.settle(bounds.open_for_signs)
    # The strict measures come as close as one likes to all the others, so only ties can differ.
    necessary, possible = bounds.upper <= compared.tie, -compared.tie <= bounds.upper.T
    if least is not None:
        possible &= ~strictly_ahead(problem, least, compared, bounds.upper, hidden).T
    return PreferenceRelations(compared.by_pair(necessary), compared.by_pair(possible))
