"""The linear system of an interior-point step, in one dense matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from fuzzymeasure._coordinates.designs import dense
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


class DenseEquations:
    """The Hessian plus weighted squares of the gains, the sides and the L1 terms.

    Its unknowns are the vector, and then the slack variables that the gains have.
    """

    def __init__(self, model: Model, gains: sparse.csr_array, sides: Any, l1: L1Terms) -> None:
        self._model, self._l1 = model, l1
        self.set_gains(gains)
        used = np.flatnonzero(abs(sides).sum(axis=0))
        self._sides, self._used = sides[:, used], np.ix_(used, used)
        self._constant: FloatArray | None = None

    def set_gains(self, gains: sparse.csr_array) -> None:
        self._gains, self._transposed = gains, gains.T.tocsr()

    def load(self, here: Expansion) -> float:
        """Take the Hessian at a point, and return its largest entry."""
        model = self._model
        hessian = here.hessian() if self._constant is None else self._constant
        if not model.space.has_projection:  # there it is sparse, and quicker to make than to copy
            self._constant = hessian if model.has_constant_hessian else None
            hessian = np.pad(hessian, (0, self._gains.shape[1] - len(hessian)))
        self._matrix = hessian
        return float(hessian.diagonal().max())

    def factored(self, gains: FloatArray, sides: FloatArray, l1: FloatArray) -> Solve | None:
        """Return what solves the system with these weights, unless it is not definite."""
        matrix = self._matrix
        for own, weights in zip(self._l1.maps, self._l1.by_map(l1), strict=True):
            own.add_gram(weights, matrix)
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
