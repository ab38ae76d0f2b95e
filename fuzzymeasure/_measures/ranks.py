"""Symmetric set functions by their OWA weights: what the first, second, … criterion to join adds.

Such a function is k-additive if its weights lie on a polynomial of degree k − 1. Its integral is
then the mean, over all samples of k criteria, of one OWA of the sample. The k weights of that OWA
are a well-conditioned basis, which the Möbius coefficients are not.
"""

import numpy as np
import scipy

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._types import FloatArray

MAX_SYMMETRIC_CRITERIA = 1_000
"""The number of subsets of one size still fits a float."""
MAX_SYMMETRIC_ORDER = 16
"""A Möbius coefficient of this size magnifies the rounding of the weights 2^15 times."""


def require_symmetric_size(count: int) -> None:
    if count > MAX_SYMMETRIC_CRITERIA:
        raise SizeLimitError(
            f"A symmetric measure on {count:,} criteria is past the limit of "
            f"{MAX_SYMMETRIC_CRITERIA:,}. Use fewer criteria, or a weighted mean of sorted rows."
        )


def subset_counts(count: int) -> FloatArray:
    """Return how many subsets there are of each size from 0."""
    return scipy.special.binom(count, np.arange(count + 1))


def rank_shares(count: int, order: int) -> FloatArray:
    """Return the chance of each rank among all criteria, for each rank in a sample of `order`."""
    if order == count:
        return np.eye(count)
    above, within, binom = np.arange(count)[:, np.newaxis], np.arange(order), scipy.special.binom
    return binom(above, within) * binom(count - 1 - above, within[::-1]) / binom(count, order)


def mobius_by_size(count: int, order: int) -> FloatArray:
    """Return the map from a sample's weights to the coefficient of a set of 1 … `order`."""
    if order > MAX_SYMMETRIC_ORDER:
        raise SizeLimitError(
            f"The Möbius coefficients of a symmetric measure are lost in rounding for sets of more "
            f"than {MAX_SYMMETRIC_ORDER} criteria, which is the limit, and here {order} interact. "
            f"Set k_additive to {MAX_SYMMETRIC_ORDER} or less, or do without what needs them, such "
            "as a Möbius penalty. In an estimator, that is penalty=None."
        )
    differences = np.array([np.diff(np.eye(order), size, axis=0)[0] for size in range(order)])
    in_sample = subset_counts(order) / subset_counts(count)[: order + 1]
    return in_sample[1:, np.newaxis] * differences


def least_order(weights: FloatArray, noise: float) -> int:
    """Return the least k for which the weights are within `noise` of those of a k-additive OWA."""
    count, degrees = weights.size, np.arange(1.0, weights.size)
    # The eigenvectors of this Jacobi matrix hold the orthonormal polynomials on the ranks.
    steps = degrees * np.sqrt((count**2 - degrees**2) / (4 * degrees**2 - 1))
    polynomials = scipy.linalg.eigh_tridiagonal(np.zeros(count), steps)[1]
    squares = (polynomials @ (np.sign(polynomials[0]) * weights)) ** 2
    distances = np.sqrt(np.cumsum(squares[::-1])[::-1] / count)
    return int(np.flatnonzero(distances > noise).max(initial=0)) + 1
