"""What every choice of unknowns offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.designs import Design
from fuzzymeasure._lattice.subsets import edges, halves
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

Kind = TypeVar("Kind", bound=SetFunction)
Metric = Literal["choquet_coefficients", "binary_alternatives", "global_scores"]


class Coordinates(ABC):
    """The set functions of some order that are 0 on the empty set, as vectors of `size` numbers.

    A method that is named after a property returns the slopes that read it off such a vector.
    """

    def __init__(self, criteria: tuple[Name, ...], order: int, size: int) -> None:
        self.criteria = criteria
        self.count = len(criteria)
        self.order = order
        self.size = size

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached matrices can be large, and are quick to build again.
        return type(self), (self.criteria, self.order)

    @cached_property
    def total(self) -> FloatArray:
        """The value of the full set."""
        return self.value(tuple(range(self.count)))

    @cached_property
    def all_gains(self) -> sparse.csr_array:
        """One row for each marginal gain, in the order of `edges`."""
        return self.gains(*edges(self.count))

    def choquet(self, row: FloatArray) -> FloatArray:
        """The Choquet integral of one row."""
        return self.design(row[np.newaxis]).transpose(np.ones(1))

    @abstractmethod
    def value(self, members: Members) -> FloatArray: ...

    @abstractmethod
    def mobius(self, members: Members) -> FloatArray: ...

    @abstractmethod
    def interaction(self, members: Members) -> FloatArray: ...

    @abstractmethod
    def orness(self) -> FloatArray: ...

    @abstractmethod
    def gains(self, smaller: IntArray, larger: IntArray) -> sparse.csr_array:
        """One row μ(larger) − μ(smaller) for each pair of masks, the one inside the other."""

    @abstractmethod
    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        """The map to the Choquet integrals of `rows`, less those of `minus`."""

    @abstractmethod
    def mobius_design(self) -> Design:
        """The map to all Möbius coefficients that may be non-zero."""

    @abstractmethod
    def meets(self, members: Members) -> IntArray:
        """For each entry of the vector, or of its Möbius coefficients, |its subset ∩ members|."""

    @property
    @abstractmethod
    def sizes(self) -> IntArray:
        """For each entry of the vector, or of its Möbius coefficients, the size of its subset."""

    @abstractmethod
    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        """Return Q, c and d for which the squared distance of z is (z − c)·Q(z − c) + d."""

    @abstractmethod
    def uniform(self) -> FloatArray:
        """Return the vector of the arithmetic mean."""

    @abstractmethod
    def to_table(self, vector: FloatArray) -> FloatArray:
        """Return the values of all subsets, in binary order."""

    @abstractmethod
    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        """Return the set function, unchecked."""

    @abstractmethod
    def from_function(self, function: SetFunction) -> FloatArray | None:
        """Return the vector of a function on the same criteria, or None if its order is higher."""

    @abstractmethod
    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        """Return a vector nearby that is monotone, and has a total of 1, in floating point."""

    @abstractmethod
    def least_over_measures(self, slopes: FloatArray) -> float:
        """Return a lower bound on slopes·z over all fuzzy measures z that is exact near 0."""

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        """Return the least marginal gain of each criterion."""
        return np.array([gains.min() for gains in self._gains_by_criterion(vector)])

    def violated_gains(self, vector: FloatArray, slack: float) -> sparse.csr_array:
        """Return rows for the worst marginal gains below −slack, some for each criterion."""
        most = max(4, self.size // self.count)
        smaller, larger = [], []
        for criterion, gains in enumerate(self._gains_by_criterion(vector)):
            worst = np.flatnonzero(gains < -slack)
            if worst.size > most:
                worst = worst[np.argpartition(gains[worst], most)[:most]]
            # A gain's index is its subset's mask with the criterion's bit taken out.
            above, below = np.divmod(worst, 1 << criterion)
            smaller.append(above << (criterion + 1) | below)
            larger.append(smaller[-1] | 1 << criterion)
        return self.gains(np.concatenate(smaller), np.concatenate(larger))

    def _gains_by_criterion(self, vector: FloatArray) -> Iterator[FloatArray]:
        table = self.to_table(vector)
        for criterion in range(self.count):
            without, with_it = halves(table, criterion)
            yield (with_it - without).ravel()
