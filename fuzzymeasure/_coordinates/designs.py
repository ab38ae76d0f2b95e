"""Linear maps from a measure's vector to one score a row, which need not be held as matrices."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsyrk

from fuzzymeasure._lattice.subsets import subset_sizes
from fuzzymeasure._lattice.transforms import mobius_transform, mobius_transpose, zeta_transform
from fuzzymeasure._types import FloatArray, IntArray

_BLOCK_ENTRIES = 1 << 17  # 1 MB, which stays in the processor's cache
_FEWEST_BLOCK_ROWS = 256  # below that, BLAS and NumPy's loops lose their speed
_CACHED_ENTRIES = 1 << 21

Features = Callable[[FloatArray], FloatArray]
"""Turns criteria × rows into features × rows."""


class Directions(Protocol):
    """Some set functions, to which a Gram matrix is restricted."""

    @property
    def matrix(self) -> sparse.csr_array:
        """Their vectors, as columns."""

    def integrals(self, columns: FloatArray) -> FloatArray:
        """Return their Choquet integrals, one line a direction, for criteria × rows."""


class Design(ABC):
    """A matrix F with one row a score."""

    @abstractmethod
    def apply(self, vector: FloatArray) -> FloatArray:
        """Return F·vector."""

    @abstractmethod
    def transpose(self, slopes: FloatArray) -> FloatArray:
        """Return Fᵀ·slopes."""

    @abstractmethod
    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        """Return Gᵀ·diag(weights)·G, where G is F (times the directions) and then borderᵀ."""

    @property
    @abstractmethod
    def matrix(self) -> Any:
        """F itself, dense or sparse."""

    @property
    @abstractmethod
    def entries(self) -> int:
        """How many numbers `matrix` holds."""


class SparseDesign(Design):
    """A design that is small enough to keep."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix = matrix

    @property
    def matrix(self) -> sparse.csr_array:
        return self._matrix

    @property
    def entries(self) -> int:
        return int(self.matrix.nnz)

    def apply(self, vector: FloatArray) -> FloatArray:
        return self.matrix @ vector

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return self._transposed @ slopes

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        matrix = self.matrix if directions is None else self.matrix @ directions.matrix
        weighted = sparse.diags_array(weights) @ matrix
        side = border @ weighted
        corner = (border * weights) @ border.T
        return np.block([[(matrix.T @ weighted).toarray(), side.T], [side, corner]])

    def gram_row_sums(self, weights: FloatArray) -> FloatArray:
        """Return the row sums of |F|ᵀ·diag(weights)·|F|, a diagonal above the Gram matrix."""
        sizes = abs(self.matrix)
        return (weights * sizes.sum(axis=1)) @ sizes

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.matrix.T


class MobiusOfValues(SparseDesign):
    """The Möbius transform without the empty set. Its 3^m entries are built only on demand."""

    def __init__(self, count: int) -> None:
        self._count = count

    @cached_property
    def matrix(self) -> sparse.csr_array:
        one_criterion = sparse.csr_array([[1.0, 0.0], [-1.0, 1.0]])
        whole = one_criterion
        for _ in range(self._count - 1):
            whole = sparse.kron(one_criterion, whole, format="csr")
        whole.eliminate_zeros()
        return whole[1:, 1:]

    @property
    def entries(self) -> int:
        return int(3**self._count)

    def apply(self, vector: FloatArray) -> FloatArray:
        return mobius_transform(np.append(0.0, vector))[1:]

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return mobius_transpose(np.append(0.0, slopes))[1:]

    def gram_row_sums(self, weights: FloatArray) -> FloatArray:
        weighted = np.append(0.0, weights) * (2.0 ** subset_sizes(self._count) - 1)
        return zeta_transform(weighted[::-1])[::-1][1:]


class MinTermDesign(Design):
    """The min-terms of rows. Past a small size they are computed anew, a block at a time."""

    def __init__(
        self, min_terms: Features, members: IntArray, rows: FloatArray, minus: FloatArray | None
    ) -> None:
        self._min_terms = min_terms
        self._members = members
        self._columns = np.ascontiguousarray(rows.T)
        self._minus = None if minus is None else np.ascontiguousarray(minus.T)
        self._size, self._rows = len(members), len(rows)

    @cached_property
    def matrix(self) -> FloatArray:
        return self._features(self._min_terms, slice(None)).T

    @property
    def entries(self) -> int:
        return self._size * self._rows

    def apply(self, vector: FloatArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return self.matrix @ vector
        used = np.flatnonzero(vector)
        members = self._members[used].T

        def used_min_terms(columns: FloatArray) -> FloatArray:
            least = columns[members[0]]
            for member in members[1:]:
                np.minimum(least, columns[member], out=least)
            return least

        blocks = self._blocks(used.size)
        return np.concatenate([vector[used] @ self._features(used_min_terms, b) for b in blocks])

    def transpose(self, slopes: FloatArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return slopes @ self.matrix
        total = np.zeros(self._size)
        for block in self._blocks(self._size):
            total += self._features(self._min_terms, block) @ slopes[block]
        return total

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        features = self._min_terms if directions is None else directions.integrals
        size = self._size if directions is None else directions.matrix.shape[1]
        upper = np.zeros((size + len(border),) * 2, order="F")
        # Rows far from the threshold have next to no curvature, and are often the majority.
        relevant = np.flatnonzero(weights > 1e-14 * weights.max())
        for block in self._blocks(size, relevant.size):
            rows = relevant[block] if relevant.size < self._rows else block
            roots = np.sqrt(weights[rows])
            scaled = np.empty((len(upper), roots.size))
            np.multiply(self._features(features, rows), roots, out=scaled[:size])
            np.multiply(border[:, rows], roots, out=scaled[size:])
            upper = dsyrk(1.0, scaled.T, beta=1.0, c=upper, trans=1, overwrite_c=1)
        return upper + np.triu(upper, 1).T

    def _blocks(self, width: int, rows: int | None = None) -> Iterator[slice]:
        step = max(_FEWEST_BLOCK_ROWS, _BLOCK_ENTRIES // max(width, 1))
        stop = self._rows if rows is None else rows
        return (slice(start, start + step) for start in range(0, stop, step))

    def _features(self, features: Features, rows: slice | IntArray) -> FloatArray:
        result = features(np.ascontiguousarray(self._columns[:, rows]))
        if self._minus is not None:
            result -= features(np.ascontiguousarray(self._minus[:, rows]))
        return result
