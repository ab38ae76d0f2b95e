"""What solvers and the check need of the vectors that stand for one measure, or for several."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fuzzymeasure._types import BoolArray, FloatArray, IntArray

Edges: TypeAlias = BoolArray
"""Edges × 2 × criteria: who is in the smaller set of each edge, and who is in the larger."""


class Space(ABC):
    """Vectors of `size` numbers, on `count` criteria. The defaults are those of one measure.

    What is given "for each measure" is then one number, and otherwise an array.
    """

    size: int
    count: int
    order: int
    total: FloatArray
    """The slopes of the sum of the measures' totals."""
    largest: FloatArray
    """A bound on the size of each entry, over all fuzzy measures."""
    listed_entries: float
    """How many numbers `all_gains` holds."""
    entries_worth_listing = 30_000
    """Up to this size, all rows of monotonicity are solved faster than by constraint generation."""
    has_rays = False
    """Whether the monotone vectors are the non-negative mixes of a few rays; see `rays`."""
    has_projection = False
    """Whether `nearest_monotone` is there."""
    only_monotone = True
    """False if the vectors that count are fewer than the monotone ones, which no edge can say."""
    is_symmetric = False
    """Whether the vector holds the weights of an OWA; see `symmetric`."""
    measure_count = 1
    free: BoolArray = np.ones(1, dtype=np.bool_)
    """Which measures have a free total, in a model that has any such."""
    monotone: BoolArray = np.ones(1, dtype=np.bool_)
    """Which are monotone, in a model that has any such."""

    @cached_property
    def total_rows(self) -> Any:
        """The slopes of each measure's total, as a dense or sparse matrix."""
        return self.total[np.newaxis]

    def scales(self, vector: FloatArray) -> Any:
        """Return for each measure its total where that is free, and else 1."""
        return float(self.total @ vector)

    def sums(self, entries: FloatArray) -> Any:
        """Add up one number for each entry, measure by measure."""
        return entries.sum()

    def spread(self, each: Any) -> Any:
        """Turn what is given for each measure into something that multiplies a vector."""
        return each

    def owners(self, columns: int) -> IntArray:
        """Return the measure of each column of `compact_monotonicity`."""
        return np.zeros(columns, dtype=np.int64)

    @cached_property
    def all_gains(self) -> sparse.csr_array:
        """One row for each marginal gain, in the order of `all_edges`."""
        return self.gains(self.all_edges())

    @abstractmethod
    def all_edges(self) -> Edges: ...

    def end_edges(self) -> Edges:
        """Return the edges from the empty set, and those to the full one."""
        alone = np.eye(self.count, dtype=np.bool_)
        ends = [[alone & False, alone], [~alone, alone | True]]
        return np.concatenate([np.stack(end, axis=1) for end in ends])

    @abstractmethod
    def gains(self, edges: Edges) -> sparse.csr_array:
        """One row μ(larger) − μ(smaller) for each edge, which no monotone function has below 0."""

    @abstractmethod
    def uniform(self) -> FloatArray:
        """Return the vector of the arithmetic mean."""

    @abstractmethod
    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        """Return a vector nearby that is monotone, and has totals of 1, in floating point."""

    @abstractmethod
    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        """Return for each measure a lower bound on slopes·z, where gains·z is never below 0."""

    @abstractmethod
    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        """Return the least marginal gain of each criterion."""

    @abstractmethod
    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        """Return the edges with the worst gains below −slack, some for each criterion."""

    @abstractmethod
    def simple_measures(self) -> sparse.csc_array:
        """Return as columns the measures of x_i, and of min and max over each pair that has one.

        With `has_rays`, every measure is a mix of them.
        """

    def vertex(self, slopes: FloatArray) -> FloatArray | None:
        """Return the measure with the least slopes·z, or None if that takes a linear program."""
        return None

    def compact_monotonicity(self, most_entries: float) -> sparse.csr_array | None:
        """Return rows M for which z is monotone iff M·[z, slack] ≥ 0 for some slack.

        That is, if they are few enough and beat `all_gains`. A measure's slack is within ±1.
        """
        return None
