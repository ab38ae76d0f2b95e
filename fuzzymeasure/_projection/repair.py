"""`repair`: the classical corrections, which are monotone but need not be nearest."""

import numpy as np
import scipy

from fuzzymeasure._inputs.arguments import one_of
from fuzzymeasure._lattice import pooling
from fuzzymeasure._lattice.closures import lower_closure, pinned, upper_closure
from fuzzymeasure._lattice.isotonic import isotonic_median
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._projection.target import Norm, Projection, Target, require_at_most
from fuzzymeasure._types import FloatArray

METHODS = (
    "lower_closure",
    "upper_closure",
    "closure_blend",
    "gpav",
    "block",
    "chain_pav",
    "reassignment",
)

MAX_POOLED_CRITERIA = 18
"""Pooling visits every subset in a loop of Python."""
MAX_CHAIN_CRITERIA = 8
"""Every sweep visits m! chains: 40,320 here, and nine times as many for one criterion more."""

_POOLINGS = {
    "gpav": (pooling.pool_by_cardinality, MAX_POOLED_CRITERIA),
    "block": (pooling.pool_smallest_first, MAX_POOLED_CRITERIA),
    "chain_pav": (pooling.pool_along_chains, MAX_CHAIN_CRITERIA),
}


def repair(
    set_function: SetFunction,
    method: str = "closure_blend",
    *,
    onto: str = "normalized",
    norm: int | float | str = 2,
) -> Projection:
    """Make `set_function` monotone by a classical method. `project` is never farther from it.

    Args:
        set_function: Any `SetFunction`. One that is monotone already comes back unchanged.
        method: One of
            "lower_closure": the minimum over supersets, which only lowers values;
            "upper_closure": the maximum over subsets, which only raises them;
            "closure_blend": the mixture of these two that is nearest to the input;
            "gpav": pooling of adjacent violators, in cardinality order;
            "block": the same, taking the smallest available value first;
            "chain_pav": pooling along one maximal chain after another;
            "reassignment": an exact optimum under norm 1, made of values of the input.
        onto: "normalized" for a fuzzy measure, or "cone" for a monotone function that is 0 on
            the empty set.
        norm: 1, 2 or "inf": how the distance is measured, and so which blend is nearest.
    """
    method = one_of("method", method, METHODS)
    target = Target.read(set_function, norm, onto)
    return target.result(target.corrected(_repaired(target, method)))


def require_repairable(method: str, count: int) -> None:
    """Refuse a pooling method on too many criteria."""
    if method in _POOLINGS:
        way_out = "The exact projection takes more, and is faster."
        require_at_most(_POOLINGS[method][1], count, f"The method {method!r}", way_out)


def _repaired(target: Target, method: str) -> FloatArray:
    values, pin_full = target.values, target.normalized
    if method == "reassignment":
        return isotonic_median(values, np.ones(values.size), pin_full=pin_full)
    if method in _POOLINGS:
        require_repairable(method, len(target.function.criteria))
        pool = _POOLINGS[method][0]
        return upper_closure(pinned(pool(values, pin_full=pin_full), pin_full=pin_full))
    bounded = pinned(values, pin_full=pin_full)
    lower, upper = lower_closure(bounded), upper_closure(bounded)
    if method == "closure_blend":
        share = _nearest_share(upper - values, upper - lower, target.norm)
        return np.clip(share * lower + (1 - share) * upper, lower, upper)
    return lower if method == "lower_closure" else upper


def _nearest_share(excess: FloatArray, width: FloatArray, norm: Norm) -> float:
    """Return the p in [0, 1] that minimises ‖excess − p·width‖, for width ≥ 0."""
    if not width.any():
        return 0.0
    excess, width = excess[width > 0] / width.max(), width[width > 0] / width.max()
    if norm == 2:
        return float(np.clip(excess @ width / (width @ width), 0, 1))
    if norm == 1:
        # A weighted median. Where a whole range is one, take its middle, whatever the rounding.
        shares, half = np.clip(excess, 0, width) / width, [0.5 - 1e-12, 0.5 + 1e-12]
        return float(np.quantile(shares, half, weights=width, method="inverted_cdf").mean())

    def imbalance(share: float) -> float:
        """The largest error upwards less the largest downwards, which falls as the share grows."""
        errors = excess - share * width
        return float(errors.max() + errors.min())

    if imbalance(0) <= 0 or imbalance(1) >= 0:
        return float(imbalance(0) > 0)
    return float(scipy.optimize.brentq(imbalance, 0, 1, xtol=1e-16))
