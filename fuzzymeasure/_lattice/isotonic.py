"""The monotone table nearest to a given one, exactly."""

import numpy as np
from numpy.typing import NDArray

from fuzzymeasure._lattice.closures import lower_closure, pinned, unpinned, upper_closure
from fuzzymeasure._lattice.subsets import criteria_count, halves
from fuzzymeasure._types import BoolArray, FloatArray


def isotonic_regression(values: FloatArray, weights: FloatArray, *, pin_full: bool) -> FloatArray:
    """Return the monotone x with x(∅) = 0 that minimises Σ weights·(x − values)².

    With `pin_full`, x(all) = 1. The weights must be positive, except on the pinned subsets.
    The result is monotone in floating point, and pooled subsets have the very same value.
    """
    return _by_cuts(values, pinned(values, pin_full=pin_full), weights, absolute=False)


def isotonic_median(values: FloatArray, weights: FloatArray, *, pin_full: bool) -> FloatArray:
    """Return the least monotone x with x(∅) = 0 that minimises Σ weights·|x − values|.

    With `pin_full`, x(all) = 1. Every entry of x is an entry of `values`, or 0, or the pinned 1.
    """
    # Unlike squares, absolute differences only change by a constant when the input is clipped.
    levels, places = np.unique(pinned(values, pin_full=pin_full), return_inverse=True)
    ranks = places.astype(np.float64)
    return levels[_by_cuts(ranks, ranks, weights, absolute=True).astype(np.int64)]


def isotonic_minimax(values: FloatArray, weights: FloatArray, *, pin_full: bool) -> FloatArray:
    """Return a monotone x with x(∅) = 0 that minimises max weights·|x − values|.

    With `pin_full`, x(all) = 1. Over the subsets that are not pinned, x is midway between the
    least and the greatest optimum; it is then clipped to the closures of the pinned table,
    which moves no subset away from its value. Stout, "Strict L∞ isotonic regression", Journal of
    Optimization Theory and Applications 152 (2012), 121–135, compares the ways to choose an x.
    """
    free = unpinned(pin_full=pin_full)
    open_ended = np.full(values.size, np.inf)
    open_ended[0], open_ended[free] = -np.inf, values[free]
    leeway = np.zeros(values.size)
    # Equal weights would lower one closure by as much as they raise the other.
    if np.unique(weights[free]).size > 1:
        leeway[free] = 1 / weights[free]
        leeway *= _least_error(open_ended, leeway, free)
    middle = upper_closure(open_ended - leeway) / 2 + lower_closure(open_ended + leeway) / 2
    bounded = pinned(values, pin_full=pin_full)
    return np.clip(middle, lower_closure(bounded), upper_closure(bounded))


def lightest_upset(slopes: FloatArray) -> BoolArray:
    """Return the upward-closed family, with the full set and without ∅, of least Σ slopes."""
    # Against the family of all negative slopes, each subset that differs costs |slope|.
    wanted = pinned((slopes < 0).astype(np.float64), pin_full=True)
    return _by_cuts(wanted, wanted, np.abs(slopes), absolute=True) > 0


def _by_cuts(
    values: FloatArray, bounded: FloatArray, weights: FloatArray, *, absolute: bool
) -> FloatArray:
    """Return the regression, which lies between the closures of the pinned table `bounded`."""
    lower, upper = lower_closure(bounded), upper_closure(bounded)
    if np.array_equal(lower, upper):
        return bounded
    from fuzzymeasure._lattice.cuts import regress  # numba is slow to import

    neighbours = _contested_edges(lower, upper)
    fitted = regress(values, weights, neighbours, float(upper[-1]), absolute=absolute)
    return np.clip(fitted, lower, upper)


def _contested_edges(lower: FloatArray, upper: FloatArray) -> NDArray[np.int32]:
    """Return, as bit masks, the neighbours of each subset that could end up out of order with it.

    The optimum lies between the closures, so an edge with upper(S) ≤ lower(S ∪ {i}) holds by
    itself. That covers every edge at a pinned subset, and most edges of a nearly monotone table.
    """
    neighbours = np.zeros(lower.size, dtype=np.int32)
    for criterion in range(criteria_count(lower)):
        contested = halves(upper, criterion)[0] > halves(lower, criterion)[1]
        bit = contested * np.int32(1 << criterion)
        for half in halves(neighbours, criterion):
            half |= bit
    return neighbours


def _least_error(values: FloatArray, leeway: FloatArray, free: slice) -> float:
    """Return the largest (values[A] − values[B]) / (leeway[A] + leeway[B]) over A ⊆ B.

    This is Dinkelbach's method: the pair that the current error leaves most out of order gives
    the next error. It rises strictly, so it ends, and in practice after a few steps.
    """
    masks, error = np.arange(values.size), 0.0
    while True:
        lowest = values - error * leeway
        shortfall = upper_closure(lowest)[free] - (values + error * leeway)[free]
        larger = masks[free][np.argmax(shortfall)]
        smaller = np.argmax(np.where(masks & ~larger, -np.inf, lowest))
        needed = (values[smaller] - values[larger]) / (leeway[smaller] + leeway[larger])
        if not needed > error:
            return error
        error = float(needed)
