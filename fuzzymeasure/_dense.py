"""Dense factorisations that let Ctrl-C and the time limit through at any size.

SciPy's wrappers of LAPACK are the quickest to call, but hold Python's lock until they return.
NumPy's release it, so they take the matrices on which one call can last seconds.
"""

import numpy as np
from scipy import linalg

from fuzzymeasure._clock import stop_if_abandoned
from fuzzymeasure._types import FloatArray, IntArray

QUICK_SIZE = 900
"""No call of SciPy's lasts a second on a matrix of this side."""
_QUICK_CHOLESKY = 3 * QUICK_SIZE
_QUICK_PRODUCTS = 2e10
_COLUMNS_AT_ONCE = 512


def cholesky(matrix: FloatArray) -> FloatArray | None:
    """Return the upper factor of a symmetric matrix, which it may overwrite, if it is definite."""
    if len(matrix) <= _QUICK_CHOLESKY:
        factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=1)
        return None if failed or not np.isfinite(factor[-1, -1]) else factor
    try:
        return np.linalg.cholesky(matrix).T.astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        return None


def whitened(factor: FloatArray, rows: FloatArray) -> FloatArray:
    """Return rows·factor⁻¹, for an upper triangular factor."""
    result = np.empty(rows.shape)
    for start in range(0, len(rows), _COLUMNS_AT_ONCE):
        stop_if_abandoned()
        part = slice(start, start + _COLUMNS_AT_ONCE)
        result[part] = linalg.solve_triangular(factor, rows[part].T, trans=1, check_finite=False).T
    return result


def independent_columns(
    matrix: FloatArray, least: float
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return Q and R of some columns that are each `least` away from the span of those before."""
    if matrix.shape[1] ** 2 * len(matrix) <= QUICK_SIZE**3:
        q, r, order = linalg.qr(matrix, mode="economic", pivoting=True, check_finite=False)
        rank = int(np.sum(np.abs(np.diag(r)) > least))
        return q[:, :rank], r[:rank, :rank], order[:rank]
    chosen = np.arange(min(matrix.shape))
    while True:
        stop_if_abandoned()
        q, r = np.linalg.qr(matrix[:, chosen])
        if (apart := np.abs(np.diag(r)) > least).all():
            return q, r, chosen
        chosen = chosen[apart]


def add_products(upper: FloatArray, block: FloatArray) -> FloatArray:
    """Return `upper` with the upper triangle of block·blockᵀ added, in place if it can."""
    if len(upper) * block.size <= _QUICK_PRODUCTS:
        syrk = linalg.get_blas_funcs("syrk", dtype=upper.dtype)
        return syrk(1.0, block.T, beta=1.0, c=upper, trans=1, overwrite_c=1)
    for start in range(0, len(upper), QUICK_SIZE):
        part = slice(start, start + QUICK_SIZE)
        upper[part, start:] += np.triu(block[part] @ block[start:].T)
    return upper
