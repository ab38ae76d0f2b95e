"""Bounds on all pairwise regrets, which are closed only where an answer depends on them."""

import math
from collections.abc import Callable
from time import monotonic

import numpy as np
import pandas as pd
from tqdm import tqdm

from fuzzymeasure._analysis.alternatives import Alternatives, leads
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._types import BoolArray, FloatArray, IntArray


class RegretBounds:
    """The regret R(a, b) is the greatest C(b) − C(a).

    Each measure found bounds every regret from below. Dominance bounds it from above, and so does
    R(a, c) ≤ R(a, b) + R(b, c). So few pairs need a solve.
    """

    def __init__(self, extremes: Extremes, compared: Alternatives, hidden: bool) -> None:
        self._extremes, self._compared, self._hidden = extremes, compared, hidden
        self._design = extremes.blocks.coordinates.design(compared.rows)
        self._lower = -leads(self._design.apply(extremes.feasible.normalized))
        self.upper = -compared.dominance(extremes.model.monotone)
        self._solved = np.eye(len(compared), dtype=bool)

    def pairwise(self) -> pd.DataFrame:
        self.settle(self.open_pairs)
        return self._compared.by_pair(self._compared.span * self.regrets())

    def worst(self) -> pd.Series:
        self.settle(self._open_for_worst)
        return pd.Series(self._compared.span * self.regrets().max(axis=1), self._compared.names)

    def regrets(self) -> FloatArray:
        """Return the upper bounds, with ties as 0."""
        return np.where(np.abs(self.upper) <= self._compared.tie, 0.0, self.upper)

    def safest(self) -> IntArray:
        """Return the alternatives with the least bound on their worst regret."""
        worst = self.regrets().max(axis=1)
        return np.flatnonzero(worst <= worst.min() + self._compared.tie * (worst.min() > 0))

    def settle(self, open_pairs: Callable[[], BoolArray], deadline: float = math.inf) -> bool:
        """Solve open pairs, the largest regret first, and tell whether none is left."""
        with tqdm(desc="Pairs", disable=self._hidden) as bar:
            while (pairs := np.flatnonzero(open_pairs())).size and monotonic() < deadline:
                self._solve(*divmod(int(pairs[self._lower.flat[pairs].argmax()]), len(self._lower)))
                bar.update()
        return not pairs.size

    def open_pairs(self) -> BoolArray:
        return ~self._solved

    def open_for_signs(self) -> BoolArray:
        """Return the pairs whose bounds do not tell whether the regret is below, at or above 0."""
        lower, upper, tie = self._lower, self.upper, self._compared.tie
        return (lower <= tie) & (upper >= -tie) & ((lower < -tie) | (upper > tie))

    def open_for_choice(self) -> BoolArray:
        """Return the open pairs of the alternative that looks safest, unless it is ruled out."""
        worst, least = self._lower.max(axis=1), self.upper.max(axis=1).min()
        pairs = self._open_for_worst() & (worst <= least + 2 * self._compared.tie)[:, np.newaxis]
        if not pairs.any() and (safest := self.safest()).size > 1:  # their totals decide
            pairs[safest] = ~self._solved[safest]
        rows = np.flatnonzero(pairs.any(axis=1))
        pairs[rows[np.argsort(worst[rows], kind="stable")[1:]]] = False
        return pairs

    def _open_for_worst(self) -> BoolArray:
        worst = self._lower.max(axis=1, keepdims=True)
        return ~self._solved & (self.upper >= worst - self._compared.tie)

    def _solve(self, a: int, b: int) -> None:
        blocks, rows = self._extremes.blocks, self._compared.rows
        lead = blocks.coordinates.choquet(rows[a]) - blocks.coordinates.choquet(rows[b])
        least, point = self._extremes.least(Linear(blocks, blocks.join(lead)))
        if point is not None:
            self._lower = np.maximum(self._lower, -leads(self._design.apply(point.normalized)))
        chained = self.upper[:, [a]] - least + self.upper[[b]]
        np.minimum(self.upper, chained, out=self.upper, where=~self._solved)
        self._lower[a, b] = self.upper[a, b] = -least
        self._solved[a, b] = True
