"""What every choice of unknowns for one measure offers."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from fuzzymeasure._coordinates.designs import Design
from fuzzymeasure._coordinates.space import Edges, Space
from fuzzymeasure._measures.indices import Presence, nobody, probabilities, shapley
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

Kind = TypeVar("Kind", bound=SetFunction)
Metric = Literal["choquet_coefficients", "binary_alternatives", "global_scores"]


class Coordinates(Space):
    """The set functions of some order that are 0 on the empty set, as vectors of `size` numbers.

    A method that is named after a property returns the slopes that read it off such a vector.
    `made_monotone`, `least_over_measures` and `smallest_gains` also take several, as columns.
    """

    subsets: tuple[Members, ...]
    """The subset of each entry of the vector, and of each of its Möbius coefficients."""

    def __init__(self, criteria: tuple[Name, ...], sizes: IntArray) -> None:
        """`sizes` are those of the `subsets`, of which the last is the largest."""
        self.criteria, self.count = criteria, len(criteria)
        self.sizes, self.size, self.order = sizes, len(sizes), int(sizes[-1])
        self.partner_counts = np.full(self.count, self.count - 1)

    def partners(self, members: Members) -> IntArray:
        """Return the other criteria that may interact with all of these at once."""
        return np.delete(np.arange(self.count), members)

    def all_edges(self) -> Edges:
        """Return each criterion's edges from every subset of its partners, in binary order."""
        return np.concatenate([self.edges_of(i, self.partners((i,))) for i in range(self.count)])

    def edges_of(self, criterion: int, others: IntArray) -> Edges:
        """Return the edges along which a criterion joins each subset of the others."""
        masks = np.arange(1 << others.size)
        edges = np.zeros((masks.size, 2, self.count), dtype=np.bool_)
        edges[..., others] = edges_between(masks, masks, others.size)
        edges[:, 1, criterion] = True
        return edges

    def edge_counts(self, others: IntArray) -> FloatArray:
        """Return how many `edges_of` there are for each number of others."""
        return powers_of_two(others)

    @property
    def copies(self) -> FloatArray:
        """For each of the `subsets`, how many share its Möbius coefficient, itself included."""
        return np.ones(self.size)

    def every_subset(self) -> tuple[tuple[Members, ...], IntArray]:
        """Return the `subsets` with their copies, and the place of each one's coefficient."""
        return self.subsets, np.arange(self.size)

    def shapley_weights(self) -> FloatArray:
        """Return the weight of each of `all_gains` in its criterion's Shapley value."""
        return np.concatenate([probabilities(shapley, n) for n in self.partner_counts.tolist()])

    @property
    def listed_gains(self) -> float:
        """How many rows `all_gains` has."""
        return float(powers_of_two(self.partner_counts).sum())

    def arithmetic_mean(self) -> SetFunction:
        return self.to_function(self.uniform(), SetFunction)

    def choquet(self, row: FloatArray) -> FloatArray:
        """The Choquet integral of one row."""
        return self.design(row[np.newaxis]).transpose(np.ones(1))

    def mobius(self, members: Members) -> FloatArray:
        return self.mean_derivative(members, nobody)

    def interaction(self, members: Members) -> FloatArray:
        return self.mean_derivative(members, shapley)

    def orness(self) -> FloatArray:
        slopes = ((self.count + 1) * self.interaction(()) - self.total) / (self.count - 1)
        return slopes * (self.sizes < self.count)  # 0 for the full set, whatever the rounding

    @abstractmethod
    def value(self, members: Members) -> FloatArray: ...

    @abstractmethod
    def mean_derivative(self, members: Members, presence: Presence) -> FloatArray:
        """The derivative by these criteria, on average over the others that are present."""

    @abstractmethod
    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        """The map to the Choquet integrals of `rows`, less those of `minus`."""

    @abstractmethod
    def mobius_design(self) -> Design:
        """The map to all Möbius coefficients that may be non-zero."""

    @abstractmethod
    def meets(self, members: Members) -> IntArray:
        """For each entry of the vector, or of its Möbius coefficients, |its subset ∩ members|.

        Among copies, it is the least.
        """

    @abstractmethod
    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        """Return Q, c and d for which the squared distance of z is (z − c)·Q(z − c) + d."""

    @abstractmethod
    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        """Return the set function, unchecked."""

    @abstractmethod
    def from_function(self, function: SetFunction) -> FloatArray | None:
        """Return the vector of a function on the same criteria, or None if it has none."""

    def from_coefficients(self, coefficients: FloatArray) -> FloatArray:
        """Undo `mobius_design`."""
        return coefficients

    def nearest_monotone(self, aim: FloatArray, weights: FloatArray, *, pinned: bool) -> FloatArray:
        """Return the monotone z with the least Σ weights·(z − aim)², of total 1 if `pinned`."""
        raise NotImplementedError

    @property
    def _edges_at_once(self) -> int:
        """How many violated edges are reported for one criterion."""
        return max(4, self.size // self.count)


def by_column(function: Callable[[FloatArray], FloatArray], vectors: FloatArray) -> FloatArray:
    """Apply a function to one vector, or to each column of a matrix."""
    return function(vectors) if vectors.ndim == 1 else np.apply_along_axis(function, 0, vectors)


def powers_of_two(exponents: IntArray) -> FloatArray:
    """Return counts of subsets, capped far past any limit so that their sums stay finite."""
    return 2.0 ** np.minimum(exponents, 100)


def edges_between(smaller: IntArray, larger: IntArray, count: int) -> Edges:
    """Return the edges between these bit masks."""
    return np.array([smaller, larger]).T[..., np.newaxis] & 1 << np.arange(count) != 0
