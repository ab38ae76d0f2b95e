"""The λ-measures or WOWA near a given one, to first order in their parameters."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._coordinates.base import Kind, Metric
from fuzzymeasure._coordinates.designs import DenseDesign, Design, SparseDesign
from fuzzymeasure._coordinates.limits import MAX_LISTED_CRITERIA, MAX_MEMBER_ENTRIES
from fuzzymeasure._coordinates.rays import RayCoordinates
from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._coordinates.subset_values import ValueCoordinates
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._measures import distorted
from fuzzymeasure._measures.distorted import Distorted, Wowa, exponential
from fuzzymeasure._measures.indices import Presence, size_probabilities
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

_STEP = 1e-6
"""Of central differences."""


class TangentCoordinates(RayCoordinates):
    """Mixes of the vertices of a trust region, each linearised at the `member`.

    The region is the product of two simplices: one for the weights, and one for the shape. Each
    must hold half of the vector's total, which is the constraint `balance`·vector = 0.
    """

    only_monotone = False
    subsets = ()
    """No entry belongs to a subset; `every_subset` has those of the Möbius coefficients."""

    def __init__(self, criteria: tuple[Name, ...], member: Distorted, radius: float = 1.0) -> None:
        self.member, self._parameters = member, member.numbers
        around = _around_weights if isinstance(member, Wowa) else _around_exponent
        first, here = _around_weights(member.weights, radius)
        second, there = around(member.shape, radius)
        self._vertices, self._centre = (
            scipy.linalg.block_diag(first, second),
            np.r_[here, there] / 2,
        )
        moves = first - member.weights[:, np.newaxis], second - member.shape[:, np.newaxis]
        self._moves = 2 * scipy.linalg.block_diag(*moves)
        super().__init__(criteria, np.full(self._centre.size, len(criteria)))
        self.total = self.largest = np.ones(self.size)
        self.balance = np.where(np.arange(self.size) < self.count, 1.0, -1.0)
        self.members = np.arange(self.size)[:, np.newaxis]
        self.listed_entries = self.listed_gains * self.size

    def member_at(self, vector: FloatArray) -> Distorted:
        """Return the member of the family that a vector stands for."""
        shares = np.concatenate([half / half.sum() for half in np.split(vector, [self.count])])
        return type(self.member)(*np.split(self._vertices @ shares, [self.count]))

    def uniform(self) -> FloatArray:
        """Return the vector of the member, since the arithmetic mean may have none."""
        return self._centre

    def arithmetic_mean(self) -> SetFunction:
        return self.listed.arithmetic_mean()

    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        member = self.member if np.allclose(vector, self._centre, 0) else self.member_at(vector)
        return kind._from_storage(self.criteria, distorted.stored(member))

    def from_function(self, function: SetFunction) -> FloatArray | None:
        return self._centre if function._storage is self.member else None

    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        if len(rows) * self.size > MAX_MEMBER_ENTRIES:
            raise SizeLimitError(
                f"This family takes {MAX_MEMBER_ENTRIES // self.size:,} rows on {self.count} "
                f"criteria, not {len(rows):,}. Use fewer rows."
            )
        matrix = np.empty((len(rows), self.size))
        for some in chunks(len(rows), 8 * self.count):
            matrix[some] = self._integrals(rows[some])
            matrix[some] -= 0.0 if minus is None else self._integrals(minus[some])
        return DenseDesign(matrix)

    def value(self, members: Members) -> FloatArray:
        return self.choquet(np.isin(np.arange(self.count), members).astype(np.float64))

    def mean_derivative(self, members: Members, presence: Presence) -> FloatArray:
        if isinstance(self.member, Wowa):
            return self.listed.mean_derivative(members, presence) @ self.table
        steps = _STEP * np.eye(self._parameters.size)
        near = self._parameters[:, np.newaxis] + np.hstack([steps[:, :1] * 0, steps, -steps])
        chances = size_probabilities(presence, self.count - len(members))
        here, up, down = np.split(
            distorted.lambda_derivative(near, members, chances), [1, -len(steps)]
        )
        return here + (up - down) / (2 * _STEP) @ self._moves

    def orness(self) -> FloatArray:
        return ((self.count + 1) * self.interaction(()) - self.total) / (self.count - 1)

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        raised = np.maximum(vector, 0.0)
        return raised / raised.sum(axis=0)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        return vector.min(axis=0, keepdims=True)

    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        return self.end_edges()[:0]

    @cached_property
    def listed(self) -> ValueCoordinates:
        """The coordinates of all values, for whatever has no closed form in the parameters."""
        if self.count > MAX_LISTED_CRITERIA:
            raise SizeLimitError(
                "Within a family, structural constraints, penalties, distances and the indices of "
                f"a WOWA list all subsets; the limit is {MAX_LISTED_CRITERIA} criteria, not "
                f"{self.count}. Use rows and Value instead, or the indices of a λ-measure."
            )
        return ValueCoordinates(self.criteria)

    @cached_property
    def table(self) -> FloatArray:
        """The map to the vector of `listed`."""
        masks = np.arange(1, self.listed.size + 1)[:, np.newaxis]
        return self.design(1.0 * (masks >> np.arange(self.count) & 1)).matrix

    def partners(self, members: Members) -> IntArray:
        return self.listed.partners(members)

    def meets(self, members: Members) -> IntArray:
        return self.listed.meets(members)

    @property
    def copies(self) -> FloatArray:
        return self.listed.copies

    def every_subset(self) -> tuple[tuple[Members, ...], IntArray]:
        return self.listed.every_subset()

    def gains(self, edges: Edges) -> sparse.csr_array:
        return sparse.csr_array(self.listed.gains(edges) @ self.table)

    def mobius_design(self) -> Design:
        each = np.apply_along_axis(self.listed.mobius_design().apply, 0, self.table)
        return SparseDesign(sparse.csr_array(each))

    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        form, aim, _ = self.listed.distance(reference, metric)
        # At a total of 1 the difference is linear in the vector, which needs no centre.
        differences = self.table - aim[:, np.newaxis]
        own = differences.T @ (form @ differences)
        return (own + own.T) / 2, np.zeros(self.size), 0.0

    def _integrals(self, rows: FloatArray) -> FloatArray:
        member, order = self.member, np.argsort(-rows, axis=1)
        best_first = np.take_along_axis(rows, order, axis=1)
        steps = best_first[:, :-1] - best_first[:, 1:]
        levels = np.cumsum(member.weights[order[:, :-1]], axis=1)
        slopes = (member.distortion(levels + _STEP) - member.distortion(levels - _STEP)) / _STEP / 2
        in_weights = np.zeros(rows.shape)
        np.put_along_axis(in_weights, order[:, :-1], _tail_sums(steps * slopes), axis=1)
        if isinstance(member, Wowa):
            pieces, shares = member.pieces(levels)
            cells = (pieces + self.count * np.arange(len(rows))[:, np.newaxis]).ravel()
            whole, left = (
                np.bincount(cells, each.ravel(), rows.size).reshape(rows.shape)
                for each in (steps, steps * (1 - shares))
            )
            in_shape = _tail_sums(whole) - left
        else:
            up, down = (exponential(levels, member.shape + step) for step in (_STEP, -_STEP))
            in_shape = (steps * (up - down)).sum(axis=1, keepdims=True) / _STEP / 2
        here = best_first[:, -1] + (steps * member.distortion(levels)).sum(axis=1)
        return here[:, np.newaxis] + np.hstack([in_weights, in_shape]) @ self._moves


def _tail_sums(terms: Any) -> FloatArray:
    return np.cumsum(terms[:, ::-1], axis=1)[:, ::-1]


def _around_weights(weights: FloatArray, radius: float) -> tuple[FloatArray, FloatArray]:
    """Return the vertices as columns, and their mix that is here. None falls by over radius / m."""
    falls = np.minimum(weights, radius / weights.size)
    vertices = (weights - falls)[:, np.newaxis] + falls.sum() * np.eye(weights.size)
    return vertices, falls / falls.sum()


def _around_exponent(shape: FloatArray, radius: float) -> tuple[FloatArray, FloatArray]:
    ends = np.sinh(np.arcsinh(shape) + np.array([-radius, radius]) * 2)
    low, high = ends = ends.clip(-distorted.MAX_EXPONENT, distorted.MAX_EXPONENT)
    return ends[np.newaxis], np.append(high - shape, shape - low).clip(0) / (high - low)
