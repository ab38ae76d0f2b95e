"""The cumulative-link likelihood of ordered classes.

With u = b_j − s and v = b_(j−1) − s, a row of class j has the probability
σ(u) − σ(v) = σ(u)·σ(−v)·(1 − exp(v − u)). Its loss is therefore two logistic losses, one at each
neighbouring threshold, plus a term on the distance between the thresholds that ignores the score.
"""

from dataclasses import dataclass

import numpy as np

from fuzzymeasure._inputs.tables import read_vector, read_weights
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.losses import Logistic
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._model.special import Spacing
from fuzzymeasure._terms.risks import Risk, read_scores
from fuzzymeasure._terms.term import Atom
from fuzzymeasure._types import Data, FloatArray, Name


class OrdinalRisk(Risk):
    """The mean loss of ranks 0 .. K-1 under P(rank > j) = σ(γ·(C(x) − β_j))."""

    def __init__(self, X: Data, ranks: Data, sample_weight: Data = None) -> None:
        scores = read_scores(X, "X")
        targets = read_vector(ranks, "y", len(scores))
        self._keep(Logistic(), scores, targets, read_weights(sample_weight, targets.size))
        self._thresholds = int(self._targets.max())

    def _summands(self) -> tuple[tuple[float, Atom], ...]:
        shares = np.bincount(self._targets.astype(np.int64), self._weights).astype(np.float64)
        return ((1.0, self), (1.0, _SpacingTerm(shares))) if shares.size > 2 else ((1.0, self),)

    def _data(self, criteria: tuple[Name, ...]) -> RiskData:
        ranks = self._targets.astype(np.int64)
        above, below = np.flatnonzero(ranks > 0), np.flatnonzero(ranks < self._threshold_count)
        both = np.append(above, below)
        signs = np.append(np.ones(above.size), -np.ones(below.size))
        levels = np.append(ranks[above] - 1, ranks[below])
        scores = self._scores._take(both)._data(criteria)._replace(levels=levels)
        return RiskData(self._loss, scores, signs, self._weights[both])


@dataclass(frozen=True, eq=False, repr=False)
class _SpacingTerm(Atom):
    shares: FloatArray
    _needs_fixed_scale = False

    def _bind(self, blocks: Blocks) -> Part:
        return Spacing(blocks, self.shares)
