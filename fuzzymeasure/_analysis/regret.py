"""The safest choice among alternatives, and the question that may make it safer."""

from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._analysis.alternatives import Alternatives
from fuzzymeasure._analysis.regret_bounds import RegretBounds
from fuzzymeasure._errors import warn
from fuzzymeasure._inputs.arguments import flag, read_time_limit
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.callbacks import CustomConstraint
from fuzzymeasure._types import Data

_MOST_ALTERNATIVES = 300
"""In `pairwise`, each ordered pair of them takes a linear program."""


@dataclass(frozen=True, eq=False, repr=False)
class MinimaxRegret(Picklable):
    """Regrets are in the unit of the scores.

    `worst` and `pairwise` take more programs than the choice does. Those are solved when they are
    first read, or when the result is pickled, with no time limit.

    Attributes:
        choice: the alternative whose worst regret is least.
        question: the choice, and the rival that can beat it by the most: ask which of them is
            better. None if the choice has no regret, and so is best under every measure.
        at_stake: the most that the choice can lose, which is `worst[choice]`.
        settled: False if `time_limit` ended the search. Another choice may then be safer, and
            `at_stake` is an upper bound.
    """

    _regrets: RegretBounds | pd.DataFrame
    choice: Any
    question: tuple[Any, Any] | None
    at_stake: float
    settled: bool

    @property
    def pairwise(self) -> pd.DataFrame:
        """The most by which the column can beat the row; below 0 if it always loses."""
        known = self._regrets
        return known.pairwise() if isinstance(known, RegretBounds) else known.copy()

    @property
    def worst(self) -> pd.Series:
        """The most by which any alternative can beat each one."""
        known = self._regrets
        worst = known.worst() if isinstance(known, RegretBounds) else known.max(axis=1)
        return worst.rename("regret")

    def _saved(self) -> dict[str, Any]:
        names = ("pairwise", "choice", "question", "at_stake", "settled")
        return {name: getattr(self, name) for name in names}

    def _restore(self, pairwise: pd.DataFrame, **data: Any) -> None:
        earlier = {"at_stake": float(pairwise.max(axis=1).min()), "settled": True}
        super()._restore(regrets=pairwise, **earlier | data)

    def __repr__(self) -> str:
        regret = f"regret{'=' if self.settled else '<='}{self.at_stake:.4g}"
        return f"MinimaxRegret(choice={self.choice!r}, {regret}, question={self.question!r})"


def minimax_regret(
    problem: Problem, alternatives: Data, *, time_limit: float | None = None, verbose: bool = False
) -> MinimaxRegret:
    """Return how much each choice can lose, the one that can lose least, and what to ask next.

    The question follows the current solution strategy of Boutilier et al. (2006).

    Args:
        problem: its constraints say which measures count. Its objective must hold no data.
        alternatives: as for `preference_relations`.
        time_limit: in seconds, after which no further program is begun. The choice is then the one
            with the least bound on its regret. That gives a warning, and `settled` is False.
        verbose: whether to show progress.
    """
    compared = Alternatives.of(problem, alternatives)
    compared.require_at_most(_MOST_ALTERNATIVES, "minimax_regret")
    seconds = read_time_limit(time_limit)
    hidden, deadline = not flag("verbose", verbose), monotonic() + seconds
    bounds = RegretBounds(problem._extremes(), compared, hidden)
    settled = bounds.settle(bounds.open_for_choice, deadline)
    if _has_callbacks(problem):  # a cp.Parameter in one may change before `pairwise` is read
        bounds.settle(bounds.open_pairs, deadline)

    regrets, safest = bounds.regrets(), bounds.safest()
    # Of equally safe ones, that with the least total is known to be worse than none of the others.
    # Else the question could be one that has been answered.
    totals = np.minimum(regrets[safest], 1e6).sum(axis=1)
    choice = safest[np.argmax(totals <= totals.min() + compared.tie)]
    worst, names = regrets[choice].max(), compared.names.tolist()
    rival = int(np.argmax(regrets[choice] >= worst - compared.tie / 2))
    question = (names[choice], names[rival]) if worst else None
    at_stake = float(compared.span * worst)
    if not settled:
        warn(
            f"time_limit ended the search before the safest choice was settled. {names[choice]!r} "
            f"can lose at most {at_stake:.4g}, but another choice may be safer."
        )
    return MinimaxRegret(bounds, names[choice], question, at_stake, settled)


def _has_callbacks(problem: Problem) -> bool:
    return any(
        isinstance(constraint, CustomConstraint)
        or any(atom._calls_back for atom in constraint._atoms())
        for constraint in problem._description.constraints.values()
    )
