"""A model: one value, from which every prediction and explanation follows."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzymeasure._inputs.equal_rows import merge_equal_rows
from fuzzymeasure._learning.scaling.curves import ROUNDING, FittedScaler
from fuzzymeasure._measures.integrals import choquet, choquet_shares, choquet_slopes
from fuzzymeasure._measures.interventional import interventional_shapley
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import BySize
from fuzzymeasure._types import BoolArray, FloatArray

_SAMPLED_COALITIONS, _LEAST_SAMPLE = 4_000_000, 128
"""The coalitions of all rows together that a fit spends on its importances, which is some
hundredths of a second, and the fewest rows that estimate a share to about 0.01."""
_ROWS_FOR_PAIRS = 10_000
"""Pairs have a faster method, so their sample can be this large. It errs by about 0.001."""
_TIE_BREAK = 1e-4
"""The weight of the Shapley values in the order of the rows from which that sample is drawn."""


@dataclass(frozen=True, eq=False)
class ChoquetModel:
    """The scores scale·C(u(x)) + intercept, with u from `scaler` and one intercept per threshold.

    The measure has its criteria in the scaler's order.
    """

    scaler: FittedScaler
    measure: SetFunction
    scale: float
    intercepts: FloatArray

    def integrals(self, utilities: FloatArray) -> FloatArray:
        return choquet(self.measure._storage, utilities)

    def scores(self, utilities: FloatArray) -> FloatArray:
        """Return one score for each row and each intercept."""
        return self.scale * self.integrals(utilities)[:, np.newaxis] + self.intercepts

    def slopes(self, utilities: FloatArray) -> FloatArray:
        """Return the slope of C(u) in each utility, for each row u."""
        return choquet_slopes(self.measure._storage, utilities)

    def contributions(self, utilities: FloatArray, baseline: FloatArray | None) -> FloatArray:
        """Return each row's interventional Shapley values, by default against zero utilities."""
        storage = self.measure._storage
        if baseline is None:
            return self.scale * choquet_shares(storage, utilities)
        weights = np.full(len(baseline), 1 / len(baseline))
        return self.scale * interventional_shapley(storage, utilities, baseline, weights)

    def importances(
        self,
        utilities: FloatArray,
        weights: FloatArray,
        *,
        groups: BoolArray | None = None,
        exact: bool = False,
    ) -> FloatArray:
        """Return each criterion's share of the mean absolute contribution among these rows.

        With `groups`, it is the share of each column of that matrix, which marks the criteria whose
        contributions are added first. Unless it is to be `exact`, a model with interactions
        takes a sample of a large table.
        """
        distinct, weights, _ = merge_equal_rows(list(utilities.T), weights)
        rows = utilities.T.take(distinct, axis=1).T  # column by column, which is faster to work on
        is_owa = isinstance(self.measure._storage, BySize)
        coalitions = [] if exact or is_owa else self._coalitions()
        if is_owa and not exact:  # each pair of rows has two levels for each criterion
            most = math.isqrt(_SAMPLED_COALITIONS // (2 * rows.shape[1]))
            rows, weights = (
                self._sample(rows, weights, most) if len(rows) > most else (rows, weights)
            )
        if (largest := max((size for size, _ in coalitions), default=1)) > 1:
            affordable = _SAMPLED_COALITIONS // sum(count for _, count in coalitions)
            most = max(_LEAST_SAMPLE, affordable) if largest > 2 else _ROWS_FOR_PAIRS
            if len(rows) > most:
                rows, weights = self._sample(rows, weights, most)
        parts = interventional_shapley(self.measure._storage, rows, rows, weights)
        sizes = weights @ np.abs(parts if groups is None else parts @ groups)
        varies = self.scale and sizes.sum() > ROUNDING * np.abs(rows).max()
        return sizes / sizes.sum() if varies else np.zeros(len(sizes))

    def _coalitions(self) -> list[tuple[int, int]]:
        """Return sizes of sets with a Möbius coefficient, and the number of their subsets."""
        blocks = self.measure._storage.sparse().blocks
        return [(block.size, len(block.members) << block.size) for block in blocks]

    def _sample(
        self, rows: FloatArray, weights: FloatArray, size: int
    ) -> tuple[FloatArray, FloatArray]:
        """Return a systematic sample of the rows, and its weights.

        It takes equal steps of weight along the rows' sums of utilities. The measure breaks ties,
        so that the order of the columns does not. The offset is irrational, so that no step ends
        between two rows, where rounding would choose.
        """
        order = np.argsort(rows @ (1 + _TIE_BREAK * self.measure.shapley_values().to_numpy()))
        steps = (np.arange(size) + math.sqrt(0.3)) / size
        kept, counts = np.unique(
            order[np.searchsorted(np.cumsum(weights[order]), steps)], return_counts=True
        )
        return rows[kept], counts / size
