"""The bases of an additive model, their Gaussian priors, and the design matrix that they make.

An effect has a height at each node: at each knot or level, and at "missing". A row lies on one
node, or between two knots. The coefficients are the rises from knot to knot, so that a direction
is their sign, and then the heights of the levels and of "missing".
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._learning.scaling.curves import Curve, stretched
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._types import FloatArray

_CORRELATION_LENGTH = 0.25
"""The share of a column's extent over which a smooth curve keeps its slope."""
_CURVE_VARIANCES = np.array([1.0, 1.0, 1.0, 0.3])
"""The prior variances, in log-odds², of a line in the ranks, a line in the values, a smooth curve
and a rough one."""
_MISSING_VARIANCE, _LEVEL_VARIANCE = 1.0, 0.2
"""The prior variances of the effect of a missing value, and of that of a level."""
_LEAST_VARIANCE = 1e-6
"""Keeps the prior finite and definite where rows of tiny weight set some values apart."""
_DENSE_ADVANTAGE = 100
"""About how many products dense BLAS forms in the time that a sparse product forms one."""


@dataclass(frozen=True, eq=False)
class Basis:
    """One column's part of the model. Its nodes are `knots`, and then "missing" if any row is."""

    knots: FloatArray
    rows: sparse.csr_array
    """Each row's share in each node."""
    heights: FloatArray
    """The height of each node for one unit of each coefficient."""
    rises: int
    """How many of the coefficients, from the first, are rises."""
    covariances: FloatArray
    variances: FloatArray
    """The prior covariance of the coefficients is Σ variance·covariance."""

    @property
    def size(self) -> int:
        return self.heights.shape[1]


def ordered_basis(column: Distribution, most_knots: int) -> Basis:
    """Return curves that are linear between knots. `most_knots` is even, so none is a midpoint."""
    knots = column.knots[column.spread(column.knots, most_knots)]
    places = Curve(knots, np.arange(float(len(knots))))(column.values)
    rows = _shares(column.at_rows(places, len(knots)), len(knots) + column.has_missing)
    rises, covariances, variances = len(knots) - 1, _of_rises(column, knots), _CURVE_VARIANCES
    heights = np.tri(len(knots), rises, -1)
    if column.has_missing:
        # Until its rows say otherwise, "missing" is at the mean of the other rows.
        mass = column.weights @ _shares(places, len(knots))
        heights = np.block([[heights, np.zeros((len(knots), 1))], [mass @ heights / mass.sum(), 1]])
        covariances = np.pad(covariances, (0, 1))
        covariances[-1, -1, -1] = 1
        variances = np.append(variances, _MISSING_VARIANCE)
    return Basis(knots, rows, heights, rises, covariances, variances)


def level_basis(column: FloatArray, levels: int) -> Basis:
    """Return a height for each level. "Missing" is one more, and a constant column has none."""
    places = np.nan_to_num(column, nan=levels)
    nodes = levels + int(places.max() == levels)
    size = nodes if np.ptp(places) else 0
    knots, prior = np.arange(float(levels)), (np.eye(size)[None], np.array([_LEVEL_VARIANCE]))
    return Basis(knots, _shares(places, nodes), np.eye(nodes, size), 0, *prior)


def _of_rises(column: Distribution, knots: FloatArray) -> FloatArray:
    """Return the covariance of the rises under each of the four kinds of curve."""
    shares, amounts = column.weights / column.weights.sum(), column.min_max()(column.values)
    variance = shares @ (amounts - shares @ amounts) ** 2
    by_rank = np.diff(column.mid_ranks()(knots))
    # Both lines get the variance of uniform ranks, which is 1/12.
    by_amount = np.diff(stretched(knots)) / np.sqrt(max(12 * variance, _LEAST_VARIANCE))
    position = column.positions(knots)
    widths = np.maximum(np.diff(position), _LEAST_VARIANCE)
    middles = position[:-1] + widths / 2
    correlations = np.exp(-np.abs(middles[:, None] - middles) / _CORRELATION_LENGTH)
    lines = np.outer(by_rank, by_rank), np.outer(by_amount, by_amount)
    return np.array([*lines, np.outer(widths, widths) * correlations, np.diag(widths)])


def _shares(places: FloatArray, nodes: int) -> sparse.csr_array:
    """Return the rows at these places among the nodes, where 2.25 is a quarter past node 2."""
    below = np.floor(places).astype(np.int32)
    beyond = places - below
    entries = np.column_stack([1 - beyond, beyond]).ravel()
    columns = np.column_stack([below, np.minimum(below + 1, nodes - 1)]).ravel()
    starts = np.arange(0, entries.size + 1, 2)
    rows = sparse.csr_array((entries, columns, starts), shape=(len(places), nodes))
    rows.eliminate_zeros()
    return rows


class AdditiveDesign:
    """The map to the rows' scores from the coefficients of each basis, and then the intercept."""

    def __init__(self, bases: Sequence[Basis]) -> None:
        ones = sparse.csr_array(np.ones((bases[0].rows.shape[0], 1)))
        self._rows = sparse.hstack([*(basis.rows for basis in bases), ones], format="csr")
        blocks = [sparse.csr_array(basis.heights) for basis in bases]
        self._heights = sparse.block_diag([*blocks, ones[:1]], format="csr")
        ends = np.cumsum([0, *(basis.size for basis in bases)]).tolist()
        self.parts = [slice(start, end) for start, end in pairwise(ends)]
        self.size = ends[-1] + 1

    def __sizeof__(self) -> int:
        return int(self._rows.data.nbytes + self._rows.indices.nbytes)

    def mixed(self, mixing: sparse.csr_array) -> "AdditiveDesign":
        """Return the design whose rows are these weighted sums of its own."""
        other = copy(self)
        other._rows = mixing @ self._rows
        return other

    def scores(self, coefficients: FloatArray) -> FloatArray:
        return self._rows @ (self._heights @ coefficients)

    def gradient(self, slopes: FloatArray) -> FloatArray:
        return (slopes @ self._rows) @ self._heights

    def hessian(self, curvatures: FloatArray) -> FloatArray:
        count, nodes = self._rows.shape
        rooted = self._rows.copy()
        rooted.data *= np.sqrt(curvatures).repeat(np.diff(rooted.indptr))
        if _DENSE_ADVANTAGE * (rooted.nnz / count) ** 2 < nodes**2:
            gram = (rooted.T @ rooted).toarray()
        else:
            gram = np.zeros((nodes, nodes))
            for block in chunks(count, nodes, at_least=nodes):
                dense = rooted[block].toarray()
                gram += dense.T @ dense
        return self._heights.T @ (self._heights.T @ gram).T

    def variances(self, covariance: FloatArray) -> FloatArray:
        """Return the variance of each row's score, given the covariance of the coefficients."""
        return self.covariances_with(self._rows, (self._heights @ covariance).T)

    def covariances_with(self, others: sparse.csr_array, covariance: FloatArray) -> FloatArray:
        """Return the covariance of each row's score with `others[row]` times some variables.

        `covariance` is that of the coefficients with those variables.
        """
        of_nodes, result = self._heights @ covariance, np.empty(others.shape[0])
        for block in chunks(*others.shape):
            result[block] = np.vecdot(others[block].toarray(), self._rows[block] @ of_nodes)
        return result
