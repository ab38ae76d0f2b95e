"""The linear system of an interior-point step, in one dense matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from fuzzymeasure._coordinates.designs import FEW_ENTRIES, dense
from fuzzymeasure._dense import cholesky
from fuzzymeasure._model.model import Model
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.l1_terms import L1Terms
from fuzzymeasure._types import FloatArray

Solve = Callable[[FloatArray], FloatArray]

RAISES = (1e-15, 1e-13, 1e-11, 1e-8)
"""The shares by which the diagonal is raised in turn, until rounding lets it be factored."""
FLAT = 1e-12
"""The curvature that holds a variable still along a direction in which nothing changes."""
_SHORT_ROWS = 12
"""Up to so many entries a gain, a sparse product is quicker than dense ones."""


class NormalEquations(Protocol):
    """The Hessian plus weighted squares of the gains, the sides and the L1 terms.

    Its unknowns are the vector, and then the slack variables that the gains have.
    """

    def load(self, here: Expansion) -> float:
        """Take the Hessian at a point, and return its largest entry."""

    def factored(self, gains: FloatArray, sides: FloatArray, l1: FloatArray) -> Solve | None:
        """Return what solves the system with these weights, unless it is not definite."""


class DenseEquations:
    def __init__(self, model: Model, gains: sparse.csr_array, sides: Any, l1: L1Terms) -> None:
        self._model, self._l1 = model, l1
        self.set_gains(gains)
        used = np.flatnonzero(abs(sides).sum(axis=0))
        self._sides, self._used = sides[:, used], np.ix_(used, used)
        self._constant: FloatArray | None = None

    def set_gains(self, gains: sparse.csr_array) -> None:
        self._gains, self._blocks = gains, list[Any]()
        if gains.shape[0] * gains.shape[1] <= FEW_ENTRIES:
            self._blocks.append((slice(None), np.s_[:, :], gains.toarray()))
            return
        if gains.nnz <= _SHORT_ROWS * gains.shape[0]:
            self._transposed = gains.T.tocsr()
            return
        # The gains of one criterion start at its own coefficient, and are dense in its subsets.
        firsts = np.minimum.reduceat(gains.indices, gains.indptr[:-1])
        for first in np.unique(firsts):
            own = gains[rows := np.flatnonzero(firsts == first)]
            used = np.flatnonzero(np.bincount(own.indices))
            self._blocks.append((rows, np.ix_(used, used), own[:, used].toarray()))

    def load(self, here: Expansion) -> float:
        model = self._model
        hessian = here.hessian() if self._constant is None else self._constant
        if not model.space.has_projection:  # there it is sparse, and quicker to make than to copy
            self._constant = hessian if model.has_constant_hessian else None
            hessian = np.pad(hessian, (0, self._gains.shape[1] - len(hessian)))
        self._matrix = hessian
        return float(hessian.diagonal().max())

    def factored(self, gains: FloatArray, sides: FloatArray, l1: FloatArray) -> Solve | None:
        matrix = self._matrix
        for own, weights in zip(self._l1.maps, self._l1.by_map(l1), strict=True):
            own.add_gram(weights, matrix)
        for places, used, block in self._blocks:
            weighted = block * np.sqrt(gains[places, np.newaxis])
            matrix[used] += weighted.T @ weighted
        if not self._blocks:
            weighted = self._transposed.copy()
            weighted.data *= gains[weighted.indices]
            products = (weighted @ self._gains).tocoo()
            matrix[products.row, products.col] += products.data
        rows = self._sides * np.sqrt(sides)[:, np.newaxis]
        matrix[self._used] += dense(rows.T @ rows)
        others = np.r_[self._model.blocks.coefficients]
        matrix[others, others] += FLAT
        diagonal = np.diag(matrix) + np.diag(matrix).min(where=np.diag(matrix) > 0, initial=1.0)
        for share in RAISES:
            raised = matrix.copy()
            raised.flat[:: len(raised) + 1] += share * diagonal
            if (factor := cholesky(raised)) is not None:
                return partial(linalg.cho_solve, (factor, False), check_finite=False)
        return None
