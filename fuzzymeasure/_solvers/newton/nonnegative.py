"""A quadratic model over non-negative weights, whose total may be fixed, and free variables."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from fuzzymeasure._dense import cholesky
from fuzzymeasure._types import FloatArray

_MOST_EXCHANGES = 15
"""Block pivoting ends within a few exchanges, unless it cycles."""
_FLAT_SLOPE = 1e-14
"""A slope below this share of the largest is rounding, and no reason to free a weight."""


class NonnegativeProgram(NamedTuple):
    """The model's slopes at a feasible start, of which the first `size` entries are weights."""

    gradient: FloatArray
    start: FloatArray
    size: int
    fixed_total: bool

    def by_exchanges(self, hessian: FloatArray, least_pivot: float = 0.0) -> FloatArray | None:
        """Return the minimiser by exchanging all wrong signs at once, which need not end.

        It gives up at a pivot below the share `least_pivot` of its diagonal entry.
        """
        gradient, start, count, fixed_total = self
        is_weight = np.arange(start.size) < count
        free = ~is_weight | (start > 0 if np.count_nonzero(start[:count]) else gradient < 0)
        rounding = _FLAT_SLOPE * np.abs(hessian @ start - gradient).max()
        for _ in range(_MOST_EXCHANGES):
            used = free.nonzero()[0]
            factor = cholesky(hessian.take(used, 0).take(used, 1)) if used.size else None
            if factor is None or (
                least_pivot and (factor.diagonal() ** 2 < least_pivot * hessian[used, used]).any()
            ):
                return None
            step, multiplier = -start, 0.0
            step[used] = 0.0
            step[used] = -linalg.lapack.dpotrs(factor, (gradient + hessian.dot(step))[used])[0]
            if fixed_total:
                ones = is_weight[used].astype(np.float64)
                spread = linalg.lapack.dpotrs(factor, ones)[0]
                multiplier = -step[:count].sum() / spread.dot(ones)
                step[used] += multiplier * spread
            best, room = start + step, gradient + hessian.dot(step) - (multiplier - rounding)
            room[used] = best[used]
            if not (wrong := (room[:count] < 0).nonzero()[0]).size:
                return best if math.isfinite(multiplier) else None
            free[wrong] = ~free[wrong]
        return None
