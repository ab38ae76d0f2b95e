"""The linear system of an interior-point step for many members, in time linear in their number.

Each row of data, penalty or constraint touches one member, and perhaps some shared variables. So
the matrix is block diagonal with a border. A mean over the members, or a constraint on several,
becomes one more shared variable, with the equation that defines it. The blocks are factored all at
once, which leaves a small Schur complement.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.model import Model, cached_per_model
from fuzzymeasure._model.parts import Smooth
from fuzzymeasure._model.polynomials import Linear, Quadratic
from fuzzymeasure._model.regularisers import Regulariser, Squares
from fuzzymeasure._model.score_map import Curvature, ScoreMap
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.l1_terms import L1Terms
from fuzzymeasure._solvers.newton.normal_equations import FLAT, RAISES, Solve
from fuzzymeasure._types import BoolArray, FloatArray, IntArray

_FEWEST_MEMBERS = 4
"""Fewer are factored as quickly in one dense matrix."""
_MOST_SHARED, _MOST_ENTRIES = 2_000, 60_000_000
"""The limits on the side of the Schur complement, and on the entries of blocks and border."""
_CROWDED = 0.3
"""Rows that fill this share of a block's columns are multiplied as dense ones."""


@cached_per_model
def owners_of(model: Model) -> IntArray | None:
    """Return the member of each entry of the extended vector, or −1 if it is shared.

    The members are those of the largest variable. The result is None if rows tie them together.
    """
    blocks = model.blocks
    pooled = {v: place for v, place in blocks.places.items() if place.number >= _FEWEST_MEMBERS}
    if not pooled:
        return None
    largest = max(pooled.values(), key=lambda place: place.size)
    members = pd.Index(largest.members, dtype=object, tupleize_cols=False)
    owners = np.full(blocks.extension.shape[0], -1)
    for variable, place in pooled.items():
        own = members.get_indexer(pd.Index(place.members, dtype=object, tupleize_cols=False))
        if own.size == members.size and own.min() >= 0:
            owners[blocks.entries(Reference(variable))] = own.repeat(place.coordinates.size)
    shared = (owners < 0).sum() + _spans_members(model.linear.matrix, owners).sum()
    width = 2 * (owners >= 0).sum() / members.size  # with the slack variables of monotonicity
    if shared > _MOST_SHARED or members.size * width * (width + shared) > _MOST_ENTRIES:
        return None
    return None if any(_ties_members(part, owners) for part in model.parts) else owners


def _ties_members(part: Any, owners: IntArray) -> bool:
    if isinstance(part, Quadratic):
        return bool(_spans_members(sparse.csr_array(part.form), owners).any())
    if not isinstance(part, LocalFit | Regulariser):
        return not isinstance(part, Linear)
    # The design of a shared measure ties nothing, and may be far too large to hold.
    pieces = [piece for piece in part.map.pieces if owners[piece.entries].max() >= 0]
    if not pieces:
        return False
    whole = len(pieces) == len(part.map.pieces)
    matrix = (part.map if whole else ScoreMap(part.blocks, pieces)).extended
    starts = part.starts if isinstance(part, LocalFit) else None
    return bool(_spans_members(matrix, owners, starts).any())


def _spans_members(matrix: Any, owners: IntArray, starts: IntArray | None = None) -> BoolArray:
    """Tell which rows touch more than one member; or which of the groups of rows that start so."""
    ends = matrix.indptr if starts is None else np.append(matrix.indptr[starts], matrix.nnz)
    own = owners[matrix.indices]
    last = _greatest(own, ends)
    return _greatest(1 * ((own >= 0) & (own != last.repeat(np.diff(ends)))), ends) > 0


def _greatest(numbers: IntArray, ends: IntArray) -> IntArray:
    """Return the greatest between each two ends, or −1 where there is none."""
    greatest = np.maximum.reduceat(np.append(numbers, -1), ends[:-1])
    return np.where(np.diff(ends) > 0, greatest, -1)


class _Matrix(NamedTuple):
    blocks: FloatArray
    """Members × width × width."""
    border: FloatArray
    """All members' entries × the shared ones."""
    corner: FloatArray


class _Rows:
    """A sparse matrix, split into the columns of the members and the shared ones."""

    def __init__(self, matrix: sparse.csr_array, places: IntArray, count: int, width: int) -> None:
        """`places` has those of the columns: first the members', block by block."""
        arrays = matrix.data, places[matrix.indices], matrix.indptr
        whole = sparse.csr_array(arrays, shape=(matrix.shape[0], places.size))
        self._own, self._shared = whole[:, : count * width], whole[:, count * width :]
        members, positions = np.divmod(self._own.indices, width)
        self._members, self._width = _greatest(members, self._own.indptr), width
        self._used = np.flatnonzero(np.bincount(positions))
        self._dense = None
        if self._own.nnz > _CROWDED * self._used.size * matrix.shape[0]:
            arrays = self._own.data, self._used.searchsorted(positions), self._own.indptr
            self._dense = sparse.csr_array(arrays, (matrix.shape[0], self._used.size)).toarray()
            self._batches = _Batches(self._members)

    def add_to(self, matrix: _Matrix, curvature: Curvature) -> None:
        weights, mixing, signs, _ = curvature
        if self._dense is not None:
            self._batches.add(matrix.blocks, self._used, self._dense, weights)
        if self._dense is not None and mixing is not None and signs is not None:
            batches = _Batches(_greatest(self._members[mixing.indices], mixing.indptr))
            batches.add(matrix.blocks, self._used, mixing @ self._dense, signs)
        if self._dense is None or self._shared.nnz:
            self._add_sparse(matrix, weights, self._own, self._shared)
            if mixing is not None and signs is not None:
                self._add_sparse(matrix, signs, mixing @ self._own, mixing @ self._shared)

    def _add_sparse(self, matrix: _Matrix, weights: FloatArray, own: Any, shared: Any) -> None:
        weighted = sparse.diags_array(weights, format="csr")
        if self._dense is None:
            found = (own.T @ (weighted @ own)).tocoo()
            matrix.blocks.reshape(-1, self._width)[found.row, found.col % self._width] += found.data
        if shared.nnz:
            scaled = weighted @ shared
            matrix.border[:] += (own.T @ scaled).toarray()
            matrix.corner[:] += (shared.T @ scaled).toarray()


class _Batches:
    """Rows in batches of one length, each of one member, so that one call multiplies them all."""

    def __init__(self, members: IntArray) -> None:
        order = np.argsort(members, kind="stable")[np.count_nonzero(members < 0) :]
        self._members, firsts, counts = np.unique(members[order], True, return_counts=True)
        length = -(-order.size // counts.size)
        batches = -(-counts // length)
        self._starts = np.cumsum(batches) - batches
        slots = np.arange(order.size) + np.repeat(length * self._starts - firsts, counts)
        self._rows = np.full((batches.sum(), length), -1)
        self._rows.flat[slots] = order

    def add(
        self, blocks: FloatArray, used: IntArray, rows: FloatArray, weights: FloatArray
    ) -> None:
        batched = rows.take(self._rows, axis=0)
        weighted = batched * np.append(weights, 0.0)[self._rows, np.newaxis]
        grams = batched.transpose(0, 2, 1) @ weighted
        if len(grams) > self._starts.size:
            grams = np.add.reduceat(grams, self._starts)
        if self._members.size == len(blocks) and used[-1] == used.size - 1:
            blocks[:, : used.size, : used.size] += grams
        else:
            blocks[np.ix_(self._members, used, used)] += grams


class ArrowheadEquations:
    """Like `DenseEquations`, in the extended vector, the gains' slacks, and the wide sides."""

    def __init__(self, model: Model, gains: sparse.csr_array, sides: Any, l1: L1Terms) -> None:
        blocks, space, owners = model.blocks, model.space, owners_of(model)
        assert owners is not None
        sides, means = sparse.csr_array(sides), blocks.extension[blocks.size :]
        slacks = gains.shape[1] - blocks.size
        measures = space.owners(space.size + slacks)
        of_slacks = owners[measures[: space.size].searchsorted(measures[space.size :])]
        wide = np.flatnonzero(_spans_members(sides, owners))
        owners = np.concatenate([owners, of_slacks, np.full(wide.size, -1)])
        self._count = int(owners.max()) + 1
        self._width = int((owners >= 0).sum()) // self._count
        self._places = np.argsort(
            np.argsort(np.where(owners < 0, self._count, owners), kind="stable")
        )
        extended = blocks.extension.shape[0]
        state = np.r_[: blocks.size, extended : extended + slacks]
        self._of_state, self._own_size = self._places[state], self._count * self._width

        # Each wide side, like each mean, is a variable that an equation defines.
        defined = np.r_[blocks.size : extended, owners.size - wide.size : owners.size]
        equations = np.zeros((defined.size, owners.size))
        equations[:, self._places[: blocks.size]] = sparse.vstack([means, sides[wide]]).toarray()
        equations[np.arange(defined.size), self._places[defined]] = -1.0
        self._equations = equations
        narrow = sparse.diags_array(1.0 - np.isin(np.arange(sides.shape[0]), wide)) @ sides
        narrow.resize((sides.shape[0], owners.size))
        entries = np.ones(wide.size), (wide, defined[defined.size - wide.size :])
        self._sides = self._rows(narrow + sparse.csr_array(entries, shape=narrow.shape))
        arrays = gains.data, state[gains.indices], gains.indptr
        self._gains = self._rows(sparse.csr_array(arrays, shape=(gains.shape[0], owners.size)))
        self._l1, self._maps = l1, dict[ScoreMap, _Rows]()
        self._flat = np.zeros(owners.size)
        self._flat[self._places[blocks.others]] = FLAT
        self._constant: _Matrix | None = None

    def load(self, here: Expansion) -> float:
        if self._constant is None:
            shared = self._places.size - self._own_size
            shapes = (
                (self._count, self._width, self._width),
                (self._own_size, shared),
                (shared,) * 2,
            )
            self._constant = _Matrix(*map(np.zeros, shapes))
            self._add_hessians(self._constant, here, constant=True)
        self._matrix = _Matrix(*(each.copy() for each in self._constant))
        self._add_hessians(self._matrix, here, constant=False)
        return float(self._diagonal().max())

    def factored(self, gains: FloatArray, sides: FloatArray, l1: FloatArray) -> Solve | None:
        matrix, own = self._matrix, self._own_size
        self._gains.add_to(matrix, Curvature(gains))
        self._sides.add_to(matrix, Curvature(sides))
        for score_map, weights in zip(self._l1.maps, self._l1.by_map(l1), strict=True):
            self._of_map(score_map).add_to(matrix, Curvature(weights))
        diagonal = self._diagonal() + self._flat
        diagonal[:own] += RAISES[0] * diagonal[:own].min(where=diagonal[:own] > 0, initial=1.0)
        for share in RAISES:
            raised = (1 + share) * diagonal
            np.einsum("mii->mi", matrix.blocks)[:] = raised[:own].reshape(self._count, -1)
            np.fill_diagonal(matrix.corner, raised[own:])
            try:
                return self._solver(_inverted(np.linalg.cholesky(matrix.blocks)))
            except np.linalg.LinAlgError:
                continue
        return None

    def _solver(self, inverses: FloatArray) -> Solve:
        """Eliminate the blocks, given the inverses of their Cholesky factors."""
        (_, border, corner), own, equations = self._matrix, self._own_size, self._equations
        beside = np.hstack([border, equations[:, :own].T])
        beside = (inverses @ beside.reshape(self._count, self._width, -1)).reshape(beside.shape)
        none = np.zeros((len(equations),) * 2)
        schur = np.block([[corner, equations[:, own:].T], [equations[:, own:], none]])
        schur -= beside.T @ beside
        units = np.abs(schur.diagonal())
        units = 1 / np.sqrt(units + (units == 0))
        factor = linalg.lapack.dgetrf(units[:, np.newaxis] * schur * units)[:2]

        def solve(residual: FloatArray) -> FloatArray:
            right = np.zeros(self._places.size + len(equations))
            right[self._of_state] = residual
            half = (inverses @ right[:own].reshape(self._count, -1, 1)).ravel()
            shared = units * linalg.lapack.dgetrs(*factor, units * (right[own:] - half @ beside))[0]
            step = (half - beside @ shared).reshape(self._count, 1, -1) @ inverses
            return np.append(step, shared)[self._of_state]

        return solve

    def _add_hessians(self, matrix: _Matrix, here: Expansion, *, constant: bool) -> None:
        for weight, part, scores in here.smooth:
            if part.is_quadratic == constant:
                self._add_hessian(matrix, weight, part, scores)

    def _add_hessian(
        self, matrix: _Matrix, weight: float, part: Smooth, scores: FloatArray
    ) -> None:
        if isinstance(part, LocalFit | Squares):
            diagonal, mixing, signs, _ = part.curvature(scores)
            signs = None if signs is None else weight * signs
            self._of_map(part.map).add_to(matrix, Curvature(weight * diagonal, mixing, signs))
        elif isinstance(part, Quadratic):
            form, own = sparse.coo_array(2 * weight * part.form), self._own_size
            rows, columns = self._places[form.row], self._places[form.col]
            mine = rows < own  # a form speaks of one variable, so it has nothing in the border
            blocks = matrix.blocks.reshape(-1, self._width)
            blocks[rows[mine], columns[mine] % self._width] += form.data[mine]
            matrix.corner[rows[~mine] - own, columns[~mine] - own] += form.data[~mine]

    def _diagonal(self) -> FloatArray:
        return np.append(np.einsum("mii->mi", self._matrix.blocks), self._matrix.corner.diagonal())

    def _of_map(self, score_map: ScoreMap) -> _Rows:
        if score_map not in self._maps:
            self._maps[score_map] = self._rows(score_map.extended)
        return self._maps[score_map]

    def _rows(self, matrix: sparse.csr_array) -> _Rows:
        return _Rows(sparse.csr_array(matrix), self._places, self._count, self._width)


def _inverted(lower: Any) -> FloatArray:
    """Invert a stack of triangles in place, by halves. NumPy would take them for full matrices."""
    if (side := lower.shape[-1]) == 1:
        return np.reciprocal(lower, out=lower)
    first, last = slice(side // 2), slice(side // 2, None)
    across = _inverted(lower[:, last, last]) @ lower[:, last, first]
    lower[:, last, first] = -across @ _inverted(lower[:, first, first])
    return lower
