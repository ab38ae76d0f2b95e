"""Situations as the choices that were made in them: merged, and in an order of their own.

A ranking is a series of choices, each among the rows that are left. The rows of a choice lie
together with the most chosen one first, and the choices are sorted by their sizes.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.equal_rows import merge_equal_rows
from fuzzymeasure._inputs.rounding import tied
from fuzzymeasure._inputs.situations import Situations
from fuzzymeasure._inputs.tables import as_series, read_vector, read_with_gaps, row_label
from fuzzymeasure._types import Data, FloatArray, IntArray


class Origins(NamedTuple):
    """How the given situations make up the choices that are kept."""

    of_row: IntArray
    """The situation of each given row."""
    weights: FloatArray
    """The weight of each situation, times the number of its repeats."""
    owners: IntArray
    """For each choice before merging: its situation,"""
    places: IntArray
    """its place among those that are kept,"""
    shares: FloatArray
    """and the share of the situation's weight that it has."""

    def of_rows(self, targets: FloatArray) -> FloatArray:
        """Return for each kept row the weight of its choice."""
        merged: Any = np.bincount(self.places, self.shares * self.weights[self.owners])
        return merged[np.cumsum(targets[:, 1], dtype=np.int64) - 1]

    def times(self, factors: FloatArray) -> "Origins":
        """Return them with each weight multiplied by the factor that its rows share."""
        numbered = Situations(self.of_row, pd.DataFrame(np.arange(self.weights.size)))
        return self._replace(weights=self.weights * numbered.shared(factors, "A factor"))

    def with_weight(self) -> "Origins":
        """Return them without the choices that have no weight."""
        used = self.weights[self.owners] > 0
        places = np.unique(self.places[used], return_inverse=True)[1]
        return self._replace(owners=self.owners[used], places=places, shares=self.shares[used])


class _Stages(NamedTuple):
    """Choices among `sizes` rows of `order` from `starts` on, of the row `winners` if just one."""

    order: IntArray
    starts: IntArray
    sizes: IntArray
    winners: IntArray | None
    shares: FloatArray


class Reading(NamedTuple):
    """What the outcomes are, and how the loss wants them."""

    ranked: bool
    one_hot: bool
    """Whether a situation with counts is repeated for each row that was chosen in it."""

    @property
    def argument(self) -> str:
        return "ranks" if self.ranked else "chosen"

    def outcomes(self, data: Data, length: int) -> FloatArray:
        """Read how often each row was chosen, or else its rank, which is ∞ if it has none."""
        series = as_series(data, argument := self.argument, length)
        if self.ranked:
            numbers = np.nan_to_num(read_with_gaps(series.to_frame(), argument)[:, 0], nan=np.inf)
        elif series.dtype == np.bool_:
            return series.to_numpy(np.float64)
        else:  # a count such as 1 − 0.9 − 0.1 is tied to the 0
            numbers = tied(np.append(read_vector(series, argument), 0.0))[:-1]
        if numbers[row := int(numbers.argmin())] < self.ranked:
            rule = "1 for the best, and NaN for none" if self.ranked else "booleans or counts"
            raise InputError(
                f"{argument} is {numbers[row]:g} at row {row_label(series, row)}. Give {rule}."
            )
        return numbers

    def arranged(
        self,
        columns: list[FloatArray],
        situations: Situations,
        outcomes: FloatArray,
        weights: FloatArray,
        counted: bool,
    ) -> tuple[IntArray, FloatArray, Origins]:
        """Return the given rows that make up the distinct choices with weight, and their targets.

        The outcomes are `counted` if some, in these situations or in others, are not 0 or 1.
        """
        if self.ranked:
            stages = _of_ranks(situations, outcomes)
        else:
            totals = situations.sums(outcomes)
            if not counted:
                require_one_chosen(situations, totals)
            weights, outcomes = (
                weights * totals,
                outcomes / (totals + (totals == 0))[situations.of_row],
            )
            stages = _of_shares(situations, outcomes, one_hot=self.one_hot)
        owners = situations.of_row[stages.order[stages.starts]]
        used, places = weights[owners] > 0, np.zeros(owners.size, np.int64)
        kinds = merge_equal_rows(columns, np.ones(outcomes.size))[2].astype(np.float64)
        rows, targets, count = [places[:0]], [np.empty((0, 2))], 0
        for size in np.unique(stages.sizes[used]):
            own = np.flatnonzero(used & (stages.sizes == size))
            given: Any = stages.order[stages.starts[own, np.newaxis] + np.arange(size)]
            y: Any = (
                outcomes[given]
                if stages.winners is None
                else 1.0 * (stages.winners[own] == given.T).T
            )
            canonical = np.lexsort([kinds[given], -y])
            given, y = (np.take_along_axis(each, canonical, axis=1) for each in (given, y))
            kept, _, merged = merge_equal_rows([*kinds[given.T], *y.T], np.ones(own.size))
            places[own], count = count + merged, count + kept.size
            rows.append(given[kept].ravel())
            targets.append(targets_of(y[kept]))
        origins = Origins(
            situations.of_row, weights, owners[used], places[used], stages.shares[used]
        )
        return np.concatenate(rows), np.vstack(targets), origins


def has_repeats(chosen: FloatArray) -> bool:
    return bool(((chosen != 0) & (chosen != 1)).any())


def require_weight(total: float) -> None:
    if not 0 < total < np.inf:
        raise InputError(
            f"The weights of the situations in which a row was chosen add up to {total:g}. Check "
            "sample_weight and the counts."
        )


def targets_of(chosen: FloatArray) -> FloatArray:
    """Return each row's share of being chosen, beside a 1 where one of the lines starts."""
    return np.column_stack([chosen.ravel(), np.arange(chosen.size) % chosen.shape[1] == 0])


def require_one_chosen(situations: Situations, totals: FloatArray) -> None:
    situations.refuse(totals == 0, "chosen marks none of the rows of {}. Mark one, or drop them.")
    situations.refuse(
        totals > 1,
        "chosen marks several rows of {}. Mark one, and give each further choice a situation of "
        "its own.",
    )


def _of_shares(situations: Situations, shares: FloatArray, *, one_hot: bool) -> _Stages:
    order, sizes = np.argsort(situations.of_row, kind="stable"), situations.sums()
    starts = np.cumsum(sizes) - sizes
    if not one_hot:
        return _Stages(order, starts, sizes, None, np.ones(sizes.size))
    owners = situations.of_row[winners := np.flatnonzero(shares)]
    return _Stages(order, starts[owners], sizes[owners], winners, shares[winners])


def _of_ranks(situations: Situations, ranks: FloatArray) -> _Stages:
    order, sizes = np.lexsort([ranks, situations.of_row]), situations.sums()
    ranks, owners, ends = ranks[order], situations.of_row[order], np.cumsum(sizes)
    # Whatever shares the last place is never chosen. A lone row is, so that it keeps its weight.
    starts = np.flatnonzero((ranks < ranks[ends - 1][owners]) | (sizes == 1)[owners])
    left = ends[owners[starts]] - starts
    ties = starts[ranks[starts + (left > 1)] == np.where(left > 1, ranks[starts], np.nan)]
    situations.refuse(
        np.bincount(owners[ties], minlength=sizes.size) > 0,
        "ranks has a tie in {}. Only the rows in the last place may tie, and count as not ranked: "
        "break the tie, or give each order as a ranking of its own with a share of the weight.",
    )
    situations.refuse(
        np.bincount(owners[starts], minlength=sizes.size) == 0,
        "ranks puts no row before another in {}: all tie or are missing. Rank one, or drop them.",
    )
    return _Stages(order, starts, left, order[starts], np.ones(starts.size))
