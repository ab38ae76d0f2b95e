"""The values μ(S) as unknowns: m entries a data row, and two a monotonicity row."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates, Kind, Metric, by_column, edges_between
from fuzzymeasure._coordinates.designs import Design, MobiusOfValues, SparseDesign
from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._lattice.closures import upper_closure
from fuzzymeasure._lattice.isotonic import isotonic_regression, lightest_upset
from fuzzymeasure._lattice.subsets import mask_of, members_of, subset_sizes
from fuzzymeasure._lattice.transforms import table_derivative, zeta_transform
from fuzzymeasure._measures.indices import Presence
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members, Name


class ValueCoordinates(Coordinates):
    """The values of all non-empty subsets, in binary order."""

    has_projection = True

    def __init__(self, criteria: tuple[Name, ...]) -> None:
        super().__init__(criteria, subset_sizes(len(criteria))[1:])
        self._masks = np.arange(1, self.size + 1)
        self.largest, self.listed_entries = np.ones(self.size), self.count << self.count
        self.total = self.value(tuple(range(self.count)))

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached matrices can be large, and are quick to build again.
        return type(self), (self.criteria,)

    @cached_property
    def subsets(self) -> tuple[Members, ...]:  # type: ignore[override]
        return tuple(map(members_of, self._masks.tolist()))

    def meets(self, members: Members) -> IntArray:
        return np.bitwise_count(self._masks & mask_of(members)).astype(np.int64)

    def value(self, members: Members) -> FloatArray:
        return (self._masks == mask_of(members)).astype(np.float64)

    def mean_derivative(self, members: Members, presence: Presence) -> FloatArray:
        shared, others = self.meets(members), self.count - len(members)
        present = self.sizes - shared
        return (-1.0) ** (len(members) - shared) * presence(present, others - present)

    def gains(self, edges: Edges) -> sparse.csr_array:
        masks = edges @ (1 << np.arange(self.count))
        masks[:, 0] &= masks[:, 1]
        starts = np.append(0, np.cumsum(np.count_nonzero(masks, axis=1)))
        signs = np.broadcast_to([-1.0, 1.0], masks.shape)
        entries = (signs[masks > 0], masks[masks > 0] - 1, starts)
        return sparse.csr_array(entries, shape=(len(edges), self.size))

    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        chains = self._chains(rows)
        return SparseDesign(chains if minus is None else chains - self._chains(minus))

    def mobius_design(self) -> Design:
        return MobiusOfValues(self.count)

    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        if metric == "binary_alternatives":
            form = sparse.eye_array(self.size)
        elif metric == "choquet_coefficients":
            weights = sparse.diags_array(self.shapley_weights())
            form = self.all_gains.T @ weights @ self.all_gains
        else:
            form = self._moments_of_steps()
        return sparse.csc_array(form), self.from_function(reference), 0.0

    def uniform(self) -> FloatArray:
        return self.sizes / self.count

    def _table(self, vector: FloatArray) -> FloatArray:
        return np.append(0.0, vector)

    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        return kind._from_table(self.criteria, self._table(vector))

    def from_function(self, function: SetFunction) -> FloatArray:
        return function.to_values(order="binary")[1:]

    def from_coefficients(self, coefficients: FloatArray) -> FloatArray:
        return zeta_transform(self._table(coefficients))[1:]

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        closed = by_column(lambda own: upper_closure(self._table(own))[1:], vector)
        if normalized:
            closed = np.minimum(closed, 1.0)
            closed[-1] = 1.0
        return closed

    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        if gains is None:
            return (slopes * by_column(self.vertex, slopes)).sum(axis=0)
        slopes = slopes - gains
        # Every value lies in [0, 1], and the last one is 1.
        return slopes[-1] + np.minimum(slopes[:-1], 0.0).sum(axis=0)

    def simple_measures(self) -> sparse.csc_array:
        alone = self._masks >> np.arange(self.count)[:, np.newaxis] & 1 == 1
        first, second = (alone[side] for side in np.triu_indices(self.count, 1))
        return sparse.csc_array(np.vstack([alone, first & second, first | second]).T, dtype=float)

    def vertex(self, slopes: FloatArray) -> FloatArray:
        return lightest_upset(self._table(slopes))[1:].astype(np.float64)

    def nearest_monotone(self, aim: FloatArray, weights: FloatArray, *, pinned: bool) -> FloatArray:
        weights = np.append(weights[0], weights)
        return isotonic_regression(self._table(aim), weights, pin_full=pinned)[1:]

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        def of(own: FloatArray) -> FloatArray:
            table = self._table(own)
            return np.array([table_derivative(table, (i,)).min() for i in range(self.count)])

        return by_column(of, vector)

    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        table, most, found = self._table(vector), self._edges_at_once, []
        for criterion in range(self.count):
            gains = table_derivative(table, (criterion,))
            worst = np.flatnonzero(gains < -slack)
            if worst.size > most:
                worst = worst[np.argpartition(gains[worst], most)[:most]]
            # A gain's index is its subset's mask with the criterion's bit taken out.
            above, below = np.divmod(worst, 1 << criterion)
            smaller = above << (criterion + 1) | below
            found.append(edges_between(smaller, smaller | 1 << criterion, self.count))
        return np.concatenate(found)

    def _chains(self, rows: FloatArray) -> sparse.csr_array:
        """Put each step of a sorted row on the set of criteria that reach it."""
        best_first = np.argsort(-rows, axis=1)
        steps = -np.diff(np.take_along_axis(rows, best_first, axis=1), axis=1, append=0.0)
        masks = np.cumsum(np.int32(1) << best_first.astype(np.int32), axis=1, dtype=np.int32)
        starts = np.arange(0, rows.size + 1, self.count)
        chains = sparse.csr_array(
            (steps.ravel(), masks.ravel() - 1, starts), shape=(len(rows), self.size)
        )
        chains.eliminate_zeros()
        return chains

    def _moments_of_steps(self) -> sparse.csr_array:
        """Return E[step on S · step on T] for a uniform row; it is 0 unless the sets are nested."""
        larger, smaller = self.mobius_design().matrix.nonzero()
        s, t, m = self.sizes[smaller], self.sizes[larger], self.count
        factorial = scipy.special.factorial
        in_one_chain = factorial(s) * factorial(t - s) * factorial(m - t) / factorial(m)
        half = sparse.csr_array((in_one_chain / ((m + 1) * (m + 2)), (larger, smaller)))
        return half + half.T
