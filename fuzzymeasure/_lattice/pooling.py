"""Pooling adjacent violators on the subset lattice. Exact on a chain, these are not exact here.

Each method returns a table that is monotone over the subsets that are not pinned, unclipped.
Pooling in a topological order is GPAV: Burdakov, Grimvall and Sysoev, "Data preordering in
generalized PAV algorithm for monotonic regression", Journal of Computational Mathematics 24
(2006), 771–790.
"""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import permutations

import numpy as np
import scipy

from fuzzymeasure._lattice.closures import unpinned
from fuzzymeasure._lattice.subsets import cardinality_order, criteria_count, subset_sizes
from fuzzymeasure._types import FloatArray

_CHAIN_TOLERANCE = 1e-12
"""The largest drop that chain-wise pooling leaves, relative to the magnitude of the values."""


def pool_by_cardinality(values: FloatArray, *, pin_full: bool) -> FloatArray:
    """GPAV: take the subsets in cardinality order."""
    order = cardinality_order(criteria_count(values))
    return _pool_in_order(values, order[unpinned(pin_full=pin_full)].tolist())


def pool_smallest_first(values: FloatArray, *, pin_full: bool) -> FloatArray:
    """Block's method: of the subsets whose own subsets are all taken, take the lowest in value."""
    count, order = criteria_count(values), []
    tie_break = np.argsort(cardinality_order(count))
    keys = list(zip(values.tolist(), tie_break.tolist(), range(values.size), strict=True))
    waiting_for, available = subset_sizes(count).tolist(), [keys[0]]
    while available:
        *_, subset = heappop(available)
        order.append(subset)
        for larger in (subset | 1 << i for i in range(count) if not subset >> i & 1):
            waiting_for[larger] -= 1
            if not waiting_for[larger]:
                heappush(available, keys[larger])
    return _pool_in_order(values, order[unpinned(pin_full=pin_full)])


def pool_along_chains(values: FloatArray, *, pin_full: bool) -> FloatArray:
    """Pool along one maximal chain after another, until no chain drops by more than a tolerance.

    Each step is a projection onto a convex set, so the sweeps converge to a point of all of them.
    What is left within the tolerance needs a closure.
    """
    free = unpinned(pin_full=pin_full)
    joining = np.array(list(permutations(range(criteria_count(values)))))
    chains = np.cumsum(1 << joining, axis=1)[:, : free.stop]
    pooled = values.copy()
    tolerance = _CHAIN_TOLERANCE * np.abs(values[free]).max(initial=0.0)
    while np.diff(pooled[chains]).min(initial=0.0) < -tolerance:
        for chain in chains:
            along = pooled[chain].tolist()
            if along != sorted(along):
                pooled[chain] = scipy.optimize.isotonic_regression(along).x
    return pooled


def _pool_in_order(values: FloatArray, order: Iterable[int]) -> FloatArray:
    """Let each subset in turn absorb the highest block just below it, while that is higher."""
    bits = [1 << criterion for criterion in range(criteria_count(values))]
    mean, size = values.tolist(), [1] * values.size
    absorbed_by = list(range(values.size))
    # For each block, a heap of (−mean, block) for those just below it. A subset's mean only
    # falls once it is taken, so an entry that is out of date comes up too early, never too late.
    below: dict[int, list[tuple[float, int]]] = {}

    def block_of(subset: int) -> int:
        while absorbed_by[subset] != subset:
            absorbed_by[subset] = absorbed_by[absorbed_by[subset]]
            subset = absorbed_by[subset]
        return subset

    for subset in order:
        neighbours = {block_of(subset ^ bit) for bit in bits if subset & bit and subset != bit}
        heap = sorted((-mean[block], block) for block in neighbours)
        while heap and -heap[0][0] > mean[subset]:
            _, listed = heappop(heap)
            block = block_of(listed)
            if block == subset:
                continue
            if block != listed:
                heappush(heap, (-mean[block], block))
                continue
            absorbed_by[block] = subset
            size[subset] += size[block]
            mean[subset] += (mean[block] - mean[subset]) * (size[block] / size[subset])
            shorter, heap = sorted((heap, below.pop(block)), key=len)
            for entry in shorter:
                heappush(heap, entry)
        below[subset] = heap
    return np.array([mean[block_of(subset)] for subset in range(values.size)])
