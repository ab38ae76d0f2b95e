"""Linear maps from a model's whole vector to one score per row, and their Gram matrices."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._clock import stop_if_abandoned
from fuzzymeasure._coordinates.designs import DenseDesign, Design, Directions, SparseDesign, dense
from fuzzymeasure._coordinates.limits import require_matrix
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._types import BoolArray, Expression, FloatArray, IntArray

MAX_BORDER = 32
"""So many variables beside one measure are cheaper as dense columns than as sparse ones."""
_CHUNK_ENTRIES, _CHUNK_ROWS = 1 << 19, 2048
"""The size of the rows that are multiplied out at once, and the fewest that repay SciPy's calls."""
_CACHED_ENTRIES = 1 << 16
"""So many entries are transposed within the processor's cache, which is four times as fast."""
_NARROW, _HELD_ENTRIES = 128, 1 << 20
"""Up to this width and size, F is held densely: SciPy's calls would cost more than the zeros."""
_CROWDED = 0.1
"""With this share of its entries in use, a sparse matrix is multiplied faster as a dense one."""


class Curvature(NamedTuple):
    """A Hessian in the scores: diag(diagonal) + mixingᵀ·diag(signs)·mixing."""

    diagonal: FloatArray
    mixing: sparse.csr_array | None = None
    """Each of its rows touches one group of rows, and they come in the order of the groups."""
    signs: FloatArray | None = None
    starts: IntArray | None = None
    """The first row of each group. A group's rows follow each other."""

    def chunks(self, step: int) -> Iterator[tuple[slice, "Curvature"]]:
        """Yield about so many rows at a time, in whole groups, each with their own curvature."""
        count, mixing = self.diagonal.size, self.mixing
        cuts = np.arange(0, count, step)
        if mixing is None or self.starts is None or self.signs is None:
            yield from ((at := slice(c, c + step), Curvature(self.diagonal[at])) for c in cuts)
            return
        cuts = np.append(np.unique(self.starts[self.starts.searchsorted(cuts, "right") - 1]), count)
        lines = np.searchsorted(mixing.indices[mixing.indptr[:-1]], cuts)
        for place in range(cuts.size - 1):
            rows, own = slice(*cuts[place : place + 2]), slice(*lines[place : place + 2])
            yield rows, Curvature(self.diagonal[rows], mixing[own, rows], self.signs[own])


class Piece(NamedTuple):
    """A design on some entries of the extended vector."""

    entries: slice
    design: Design
    sign: float = 1.0


class ScoreMap:
    """The sum of some pieces. It is a matrix F, which need not be held as one."""

    def __init__(self, blocks: Blocks, pieces: Sequence[Piece]) -> None:
        self.blocks, self.pieces = blocks, pieces
        self.entries = sum(piece.design.entries for piece in pieces)
        self._is_extended = any(piece.entries.start >= blocks.size for piece in pieces)

    @classmethod
    def of_measure(cls, blocks: Blocks, design: Design) -> "ScoreMap":
        return cls(blocks, [Piece(blocks.measure, design)])

    def on_rows(self, rows: IntArray) -> "ScoreMap":
        pieces = [piece._replace(design=piece.design.on_rows(rows)) for piece in self.pieces]
        return ScoreMap(self.blocks, pieces)

    def held(self) -> "ScoreMap":
        """Return the same map for very many products, with its matrix in memory if it fits."""
        return ScoreMap(self.blocks, [p._replace(design=p.design.held()) for p in self.pieces])

    def apply(self, vector: FloatArray) -> FloatArray:
        vector = self.blocks.extension @ vector if self._is_extended else vector
        scores: Any = None
        for entries, design, sign in self.pieces:
            own = design.apply(vector[entries] if sign > 0 else -vector[entries])
            scores = own if scores is None else scores + own
        return scores

    def transposed(self, slopes: FloatArray, wanted: IntArray | None = None) -> FloatArray:
        """Return Fᵀ·slopes. Within one measure, it needs to be right only where `wanted`."""
        blocks = self.blocks
        total = np.zeros(blocks.extension.shape[0] if self._is_extended else blocks.size)
        for entries, design, sign in self.pieces:
            if wanted is not None and entries == blocks.measure:
                total[entries] += sign * design.transpose_at(slopes, wanted)
            else:
                total[entries] += sign * design.transpose(slopes)
        return total @ blocks.extension if self._is_extended else total

    def gram(self, curvature: Curvature, directions: Directions | None = None) -> FloatArray:
        """Return Fᵀ·curvature·F, in the directions or the measures, and then the other blocks."""
        if curvature.mixing is None and self._is_bordered:
            weights, (first, *rest) = curvature.diagonal, self.pieces
            others = self.blocks.size - self.blocks.space.size
            border = rest[0].design.matrix.T if rest else np.zeros((others, weights.size))
            return first.design.gram(weights, border, directions)
        size = self.blocks.size
        if size > _NARROW or size * curvature.diagonal.size > _HELD_ENTRIES:
            return self._gram_by_chunks(curvature, directions)
        (weights, mixing, signs, _), columns = curvature, self._held
        gram = columns * weights @ columns.T
        if mixing is not None:
            mixed = np.array([mixing @ column for column in columns])
            gram += mixed * signs @ mixed.T
        if directions is None:
            return gram
        count = self.blocks.space.size
        for _ in range(2):
            gram = np.hstack([gram[:, :count] @ directions.matrix, gram[:, count:]]).T
        return gram

    def add_gram(self, weights: FloatArray, matrix: FloatArray) -> None:
        """Add Fᵀ·diag(weights)·F to the top left of a matrix."""
        matrix[: self.blocks.size, : self.blocks.size] += self.gram(Curvature(weights))

    def gram_bound(self, weights: FloatArray) -> FloatArray:
        """Return a diagonal that lies above Fᵀ·diag(weights)·F, if the pieces hardly align."""
        total = np.zeros(self.blocks.extension.shape[0] if self._is_extended else self.blocks.size)
        for entries, design, _ in self.pieces:
            total[entries] += design.gram_row_sums(weights)
        return total @ self.blocks.extension if self._is_extended else total

    def expression(self, variables: Variables, purpose: str) -> Expression:
        for piece in self.pieces:
            require_matrix(piece.design, purpose)
        first, *others = (sign * d.matrix @ variables.at(at) for at, d, sign in self.pieces)
        return sum(others, first)

    def columns(self, wanted: BoolArray) -> FloatArray:
        """Return some columns of F, without building the others."""
        if self._is_extended:
            return self.matrix[:, np.flatnonzero(wanted)].toarray()
        columns = np.zeros((self.apply(np.zeros(wanted.size)).size, int(wanted.sum())), order="F")
        for entries, design, sign in self.pieces:
            if (own := np.flatnonzero(wanted[entries])).size:
                first = wanted[: entries.start].sum()
                some = dense(design.matrix if wanted[entries].all() else design.matrix[:, own])
                columns[:, first : first + own.size] += some if sign > 0 else -some
        return columns

    @cached_property
    def extended(self) -> sparse.csr_array:
        """F on the extended vector."""
        return self._sparse(self.pieces)

    @property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array(self.extended @ self.blocks.extension)

    @cached_property
    def _held(self) -> FloatArray:
        """Fᵀ, in row-major order."""
        return np.ascontiguousarray(self.columns(np.ones(self.blocks.size, dtype=np.bool_)).T)

    @cached_property
    def _is_bordered(self) -> bool:
        """Whether it is one design on the measures, with few dense columns beside it."""
        blocks, (first, *rest) = self.blocks, self.pieces
        return (
            (first.entries, first.sign) == (blocks.measure, 1)
            and blocks.size - blocks.space.size <= MAX_BORDER
            and [(p.entries, type(p.design)) for p in rest] in ([], [(blocks.others, DenseDesign)])
        )

    def _sparse(self, pieces: Sequence[Piece]) -> sparse.csr_array:
        width, each = self.blocks.extension.shape[0], []
        for entries, design, sign in pieces:
            own = sparse.csr_array(design.matrix)
            arrays = sign * own.data, own.indices + entries.start, own.indptr
            each.append(sparse.csr_array(arrays, shape=(own.shape[0], width)))
        return sum(each[1:], each[0])

    @cached_property
    def _split(self) -> tuple[list[Piece], Any, IntArray]:
        """The dense pieces, the sum of the others on the columns in use, and those columns."""
        kept = [piece for piece in self.pieces if not isinstance(piece.design, SparseDesign)]
        if not (others := [piece for piece in self.pieces if piece not in kept]):
            return kept, None, np.empty(0, np.int64)
        (entries, design, sign), *more = others
        own, width = sparse.csr_array(design.matrix), entries.stop - entries.start
        if not more and sign > 0 and np.bincount(own.indices, minlength=width).all():
            return kept, own, np.arange(entries.start, entries.stop)  # which spares a copy
        matrix = self._sparse(others)
        used = np.flatnonzero(np.bincount(matrix.indices))
        return kept, matrix[:, used], used

    def _gram_by_chunks(self, curvature: Curvature, directions: Directions | None) -> FloatArray:
        blocks, (pieces, rest, used) = self.blocks, self._split
        basis = blocks.extension
        if directions is not None:
            others = sparse.eye_array(blocks.size - blocks.space.size)
            basis = basis @ sparse.block_diag([sparse.csr_array(directions.matrix), others], "csr")
        inner = sparse.vstack([basis[:0], *(p.sign * basis[p.entries] for p in pieces)], "csr")
        # Few directions among many coefficients are cheaper to multiply out than the coefficients.
        narrow = inner.shape[0] > inner.shape[1]
        outer = sparse.eye_array(inner.shape[1]) if narrow else inner
        outer = sparse.vstack([outer, basis[used]], format="csr")
        gram = np.zeros((outer.shape[0],) * 2)
        step = max(_CHUNK_ENTRIES // max(inner.shape[0], 1), 1 if narrow else _CHUNK_ROWS)
        for rows, (weights, mixing, signs, _) in curvature.chunks(step):
            stop_if_abandoned()
            each = [piece.design.take(rows) for piece in pieces] or [np.empty((weights.size, 0))]
            left = np.hstack(each) if len(each) > 1 else each[0]
            left = left @ inner if narrow else left
            left = left if rest is None and mixing is None else _by_rows(left)
            both = [left, *([] if rest is None else [rest[rows]])]
            _add_products(gram, weights, *both)
            if mixing is not None and signs is not None:
                _add_products(gram, signs, *(mixing @ each for each in both))
        return outer.T @ (outer.T @ gram).T


def _by_rows(matrix: FloatArray) -> FloatArray:
    """Return it in row-major order, to which SciPy would copy it for each sparse product."""
    if matrix.flags.c_contiguous:
        return matrix
    pieces = np.array_split(matrix, 1 + matrix.size // _CACHED_ENTRIES)
    return np.concatenate(pieces, out=np.empty(matrix.shape))


def _add_products(gram: FloatArray, weights: FloatArray, left: Any, right: Any = None) -> None:
    """Add Gᵀ·diag(weights)·G, where G is a dense matrix and then any sparse one."""
    if right is not None and right.nnz >= _CROWDED * np.prod(right.shape):
        left, right = np.hstack([left, right.toarray()]), None
    width = left.shape[1]
    if weights.min(initial=0.0) < 0 < weights.max(initial=0.0):
        gram[:width, :width] += left.T * weights @ left
    else:  # NumPy halves the work of a matrix times its own transpose
        scaled = left * np.sqrt(np.abs(weights))[:, np.newaxis]
        gram[:width, :width] += np.sign(weights.sum()) * (scaled.T @ scaled)
    if right is not None:
        weighted = right.T @ sparse.diags_array(weights)
        gram[width:, :width] += (across := weighted @ left)
        gram[:width, width:] += across.T
        gram[width:, width:] += dense(weighted @ right)
