"""The sizes of the benchmark problems, and their synthetic data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzymeasure._lattice.subsets import subset_sizes
from fuzzymeasure._types import FloatArray, IntArray, Members

_NOISE = 0.05
"""The deviation of the noise on amounts, whose scores lie in [0, 1]."""
_SHARPNESS = 10.0
"""The scale of the scores behind choices, against standard Gumbel noise."""
_PARTS_A_CRITERION, _LARGEST_PART = 3, 5
"""How many sets the hidden measure mixes, and their largest size where k does not limit it."""


class Size(NamedTuple):
    """The number of rows, and the number of criteria for each kind of measure."""

    rows: int
    additive: int
    pairs: int
    triples: int
    unrestricted: int
    wide: int
    """For unrestricted measures with so many values that an active set is slow."""
    chosen: int
    """For measures with a few chosen interactions."""
    alternatives: int
    members: int
    of_a_member: int
    """The number of criteria where each member has a measure."""


SIZES = {
    "small": Size(300, 12, pairs=7, triples=6, unrestricted=5, wide=9, chosen=10,
                  alternatives=10, members=8, of_a_member=4),
    "medium": Size(2_000, 60, pairs=16, triples=9, unrestricted=8, wide=10, chosen=30,
                   alternatives=25, members=50, of_a_member=5),
    "large": Size(20_000, 400, pairs=50, triples=13, unrestricted=12, wide=13, chosen=150,
                  alternatives=60, members=500, of_a_member=6),
}  # fmt: skip


class Draws:
    """Rows in [0, 1], and targets from a hidden k-additive measure.

    That measure mixes the minima and maxima of random sets, so its interactions have both signs.
    """

    def __init__(self, rng: np.random.Generator, rows: int, count: int, k: int | None) -> None:
        self.rng, self.count, self.k = rng, count, k
        self.X = rng.random((rows, count))
        sizes = rng.integers(1, min(k or _LARGEST_PART, count) + 1, _PARTS_A_CRITERION * count)
        self.sets: Sequence[Members] = [
            tuple(sorted(rng.choice(count, size, replace=False).tolist())) for size in sizes
        ]

    def scores(self, X: FloatArray | None = None) -> FloatArray:
        """Return the hidden measure's integral of these rows, by default of its own."""
        rows = self.X if X is None else X
        # Falling weights leave some criteria next to none, so that monotonicity binds.
        weights = 1 / np.arange(2, len(self.sets) + 2) ** 1.5
        parts = [
            (np.max if place % 2 else np.min)(rows[:, members], axis=1)
            for place, members in enumerate(self.sets)
        ]
        return np.average(parts, axis=0, weights=weights)

    def amounts(self) -> FloatArray:
        return self.scores() + self.rng.normal(scale=_NOISE, size=len(self.X))

    def outliers(self) -> FloatArray:
        """Return amounts whose noise has heavy tails."""
        return self.scores() + _NOISE * self.rng.standard_t(2, len(self.X))

    def counts(self) -> FloatArray:
        return self.rng.poisson(np.exp(4 * self.scores() - 1)).astype(np.float64)

    def labels(self, *, positive: float = 0.5, noise: float = 0.4) -> FloatArray:
        """Return labels of which this share is 1; `noise` is relative to the scores' spread."""
        scores = self.scores()
        scores += noise * scores.std() * self.rng.logistic(size=len(scores))
        return (scores > np.quantile(scores, 1 - positive)).astype(np.float64)

    def ranks(self, situation: IntArray, extra: FloatArray | float = 0.0) -> IntArray:
        """Return each row's rank in its situation, by its score plus `extra` and Gumbel noise.

        The situations must be in ascending order.
        """
        felt = _SHARPNESS * (self.scores() + extra) + self.rng.gumbel(size=len(self.X))
        places = np.argsort(np.lexsort((-felt, situation)))
        return places - np.searchsorted(situation, situation) + 1

    def quirks(self, member: IntArray) -> FloatArray:
        """Return what each row's member adds to its score, by weights that sum to 0."""
        weights = self.rng.dirichlet(np.ones(self.count), member.max() + 1) - 1 / self.count
        return np.sum(weights[member] * self.X, axis=1) / 2

    def noisy_values(self) -> FloatArray:
        """Return |S|/m plus noise for every subset S, in binary order; it is far from monotone."""
        values = subset_sizes(self.count) / self.count + self.rng.normal(0, 0.2, 1 << self.count)
        values[0], values[-1] = 0.0, 1.0
        return values
