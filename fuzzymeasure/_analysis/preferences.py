"""Which preferences hold for every measure that meets the constraints, and which for some."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from fuzzymeasure._analysis.alternatives import Alternatives, leads
from fuzzymeasure._analysis.strictness import Strictness
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._types import BoolArray, Data, FloatArray

_EXACT_TIE = 1e-10
"""A measure shows that a pair can tie only if it is far closer than any margin that counts."""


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
    strict, extremes = flag("strict", strict), problem._extremes()
    strictness = Strictness.of(problem) if strict else None
    lower, tie = _least_leads(extremes, compared, hidden), compared.tie
    # The strict measures come as close as one likes to all the others, so only ties can differ.
    necessary, possible = lower >= -tie, tie >= lower.T
    if strictness is not None:
        possible &= ~_ties_without_margin(strictness, compared, lower, hidden)
    return PreferenceRelations(compared.by_pair(necessary), compared.by_pair(possible))


def _least_leads(extremes: Extremes, compared: Alternatives, hidden: bool) -> FloatArray:
    """Return bounds on the least of C(a) − C(b) that tell whether it is below, at or above 0.

    Few pairs need a solve. Each measure found bounds every least lead from above. Dominance
    bounds it from below, and so does the sum of the least leads along a chain.
    """
    design = extremes.blocks.coordinates.design(compared.rows)
    lower, tie = compared.dominance(extremes.model.monotone), compared.tie
    upper = leads(design.apply(extremes.feasible.normalized))
    with tqdm(desc="Pairs", total=lower.size, disable=hidden) as bar:
        while True:
            unsettled = (lower <= tie) & (upper >= -tie) & ((lower < -tie) | (upper > tie))
            bar.update(lower.size - int(unsettled.sum()) - bar.n)
            if not unsettled.any():
                return lower
            a, b = np.unravel_index(np.argmin(np.where(unsettled, upper, np.inf)), lower.shape)
            least, point = extremes.least(compared.lead(extremes, int(a), int(b)))
            if point is not None:
                upper = np.minimum(upper, leads(design.apply(point.normalized)))
            lower = np.maximum(lower, lower[:, [a]] + least + lower[[b]])
            lower[a, b] = upper[a, b] = least


def _ties_without_margin(
    strictness: Strictness, compared: Alternatives, lower: FloatArray, hidden: bool
) -> BoolArray:
    """Tell where the row can at best tie with the column, and only when the margin is 0."""
    never_below = lower >= -compared.tie
    open_pairs = never_below & (lower <= compared.tie) & ~never_below.T
    ahead = np.zeros(lower.shape, dtype=bool)
    # Neighbours come first, as what is proven of them holds for the pairs around them too.
    between = never_below.astype(np.float64) @ never_below
    pairs = np.argwhere(open_pairs)
    for a, b in tqdm(pairs[np.argsort(between[open_pairs], kind="stable")], "Ties", disable=hidden):
        if not open_pairs[a, b] or ahead[a, b]:
            continue
        scores = strictness.scores_with_tie(compared, a, b)
        if scores is None:
            ahead |= np.outer(never_below[:, a], never_below[b])
        else:
            open_pairs &= leads(scores) > _EXACT_TIE
    return ahead.T
