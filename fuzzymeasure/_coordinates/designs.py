"""Linear maps from a measure's vector to one score per row, which need not be held as matrices."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._lattice.transforms import mobius_transform, mobius_transpose, zeta_transform
from fuzzymeasure._types import FloatArray, IntArray

_FEW_ENTRIES = 20_000
"""Up to this size, a dense product costs less than setting up a sparse one."""


class Directions(Protocol):
    """Some set functions, to which a Gram matrix is restricted."""

    precision: type[np.floating]
    """The floats in which the rows may be multiplied out."""

    @property
    def matrix(self) -> Any:
        """Their vectors, as the columns of a dense or sparse matrix."""

    def integrals(self, columns: FloatArray, out: FloatArray, scratch: FloatArray) -> None:
        """Write their Choquet integrals, one line a direction, for criteria × rows."""


class Design(ABC):
    """A matrix F with one row a score."""

    matrix: Any
    """F itself, dense or sparse. It may be built only when it is asked for."""
    entries: int
    """How many numbers `matrix` holds."""

    @abstractmethod
    def apply(self, vector: FloatArray) -> FloatArray:
        """Return F·vector."""

    @abstractmethod
    def transpose(self, slopes: FloatArray) -> FloatArray:
        """Return Fᵀ·slopes."""

    def transpose_at(self, slopes: FloatArray, wanted: IntArray) -> FloatArray:
        """Return Fᵀ·slopes, of which only the `wanted` entries need to be right."""
        return self.transpose(slopes)

    def held(self) -> "Design":
        """Return the same design, to be applied very often."""
        return self

    def on_rows(self, rows: IntArray | slice) -> "Design":
        """Return the design of some rows."""
        own = self.matrix[rows]
        return SparseDesign(own) if sparse.issparse(own) else DenseDesign(own)

    def take(self, rows: slice) -> Any:
        """Return some rows of `matrix`, without building the others."""
        return self.matrix[rows]

    @abstractmethod
    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        """Return Gᵀ·diag(weights)·G, where G is F (times the directions) and then borderᵀ."""

    def gram_row_sums(self, weights: FloatArray) -> FloatArray:
        """Return the row sums of |F|ᵀ·diag(weights)·|F|, a diagonal above the Gram matrix."""
        sizes = abs(self.matrix)
        return (weights * sizes.sum(axis=1)) @ sizes


class DenseDesign(Design):
    """A few columns."""

    def __init__(self, matrix: FloatArray) -> None:
        self.matrix, self.entries = matrix, matrix.size

    def apply(self, vector: FloatArray) -> FloatArray:
        return np.dot(self.matrix, vector)

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return slopes @ self.matrix

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        own = self.matrix if directions is None else self.matrix @ directions.matrix
        both = np.vstack([own.T, border])
        return both * weights @ both.T


class SparseDesign(Design):
    """A design that is small enough to keep."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.entries = matrix, int(matrix.nnz)

    def apply(self, vector: FloatArray) -> FloatArray:
        return self.matrix @ vector

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return self._transposed @ slopes

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        matrix = self.matrix if directions is None else self.matrix @ directions.matrix
        weighted = sparse.diags_array(weights) @ matrix
        size, side = matrix.shape[1], border @ weighted
        inner = sparse.csr_array(matrix.T @ weighted)
        inner.resize((size + len(border),) * 2)
        gram = inner.toarray()
        gram[size:, :size], gram[:size, size:] = side, side.T
        gram[size:, size:] = (border * weights) @ border.T
        return gram

    def held(self) -> Design:
        few = self.entries <= _FEW_ENTRIES and math.prod(self.matrix.shape) <= _FEW_ENTRIES
        return DenseDesign(self.matrix.toarray()) if few else self

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.matrix.T


class MobiusOfValues(SparseDesign):
    """The Möbius transform without the empty set. Its 3^m entries are built only on demand."""

    def __init__(self, count: int) -> None:
        self._count, self.entries = count, 3**count

    @cached_property
    def matrix(self) -> sparse.csr_array:
        one_criterion = sparse.csr_array([[1.0, 0.0], [-1.0, 1.0]])
        whole = one_criterion
        for _ in range(self._count - 1):
            whole = sparse.kron(one_criterion, whole, format="csr")
        whole.eliminate_zeros()
        return whole[1:, 1:]

    def apply(self, vector: FloatArray) -> FloatArray:
        return mobius_transform(np.append(0.0, vector))[1:]

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return mobius_transpose(np.append(0.0, slopes))[1:]

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        # The entry of S and T is (−1)^(|S| + |T|) times the weights of all the sets that hold both.
        masks = np.arange(1, weights.size + 1)
        signs = 1.0 - 2 * (np.bitwise_count(masks) & 1)
        above = zeta_transform(np.append(0.0, weights)[::-1])[::-1].copy()
        gram = np.zeros((weights.size + len(border),) * 2)
        inner = gram[: weights.size, : weights.size]
        for some in chunks(masks.size, 2 * masks.size):
            entries = above.take(masks[some, np.newaxis] | masks)
            inner[some] = entries * signs * signs[some, np.newaxis]
        return gram


class Identity(SparseDesign):
    """The coefficients themselves."""

    def __init__(self, size: int) -> None:
        self.entries = size

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return sparse.eye_array(self.entries, format="csr")

    def apply(self, vector: FloatArray) -> FloatArray:
        return vector

    def transpose(self, slopes: FloatArray) -> FloatArray:
        return slopes

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        if directions is None:
            return np.diag(np.append(weights, np.zeros(len(border))))
        inner = dense(directions.matrix.T * weights @ directions.matrix)
        gram = np.zeros((len(inner) + len(border),) * 2)
        gram[: len(inner), : len(inner)] = inner
        return gram


def dense(matrix: Any) -> FloatArray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
