"""The cheapest monotone table on a scale of levels, by one minimum cut, compiled with numba.

The node (j, S) says that S rises above level j. It implies the nodes of supersets and of lower
levels, so the nodes that hold are a closure. A cost flows to the nodes that imply its own, where
gains (negative costs) absorb it; the nodes that can still reach a gain are the least optimum.

The flow is by push and relabel, in integers. `cuts.py` takes one level at a time, which is exact
only where each subset's cost is convex.
"""

import numpy as np
from numba.extending import register_jitable

from fuzzymeasure._compiling import compiled
from fuzzymeasure._types import FloatArray, IntArray


def cheapest_levels(steps: FloatArray) -> IntArray:
    """Return the least monotone k that minimises Σ_S Σ_{j<k[S]} steps[j, S].

    k is 0 on the empty set, and len(steps) on the full set.
    """
    total = np.abs(steps).sum() or 1.0
    excess = np.ceil(steps / total * 2.0**61).astype(np.int64)
    excess[:, [0, -1]] = 0  # then the empty set never rises, and the full set is free to
    flows = np.zeros((steps.size, steps.shape[1].bit_length()), np.int64)
    distance, queue = np.empty((2, steps.size), np.int64)
    while True:  # Python sees Ctrl-C only between compiled calls
        reached = queue[: _search(excess.ravel(), flows, distance, queue)]
        active = reached[excess.ravel()[reached] > 0]
        if not active.size:
            break
        queue[: active.size] = active[::-1]  # the farthest first, so that costs gather on the way
        _push(excess.ravel(), flows, distance, queue, active.size)
    levels = (distance < steps.size).reshape(steps.shape).sum(axis=0)
    levels[-1] = len(steps)
    return levels


@register_jitable
def _neighbours(v: int, i: int, count: int) -> tuple[int, int]:
    """Return what v implies and what implies v: by criterion i, or past the last by the level.

    flows[v, i] has come to v from the first of them. In that direction there is no limit.
    """
    return (v | 1 << i, v & ~(1 << i)) if i < count else (v - (1 << i), v + (1 << i))


@compiled
def _search(excess: IntArray, flows: IntArray, distance: IntArray, queue: IntArray) -> int:
    """Queue the nodes that can reach a gain, by their distance from one. Return their number."""
    size, count, place, end = len(flows), flows.shape[1] - 1, 0, 0
    for v in range(size):
        distance[v] = size
        if excess[v] < 0:
            distance[v], queue[end], end = 0, v, end + 1
    while place < end:
        v, place = queue[place], place + 1
        for i in range(count + 1):
            implied, implying = _neighbours(v, i, count)
            if implied >= 0 and distance[implied] == size:
                distance[implied], queue[end], end = distance[v] + 1, implied, end + 1
            if implying < size and distance[implying] == size and flows[implying, i] > 0:
                distance[implying], queue[end], end = distance[v] + 1, implying, end + 1
    return end


@compiled
def _push(excess: IntArray, flows: IntArray, distance: IntArray, queue: IntArray, end: int) -> None:
    """Move the costs in the queue toward gains, until it is empty or has been used up."""
    size, count, place = len(flows), flows.shape[1] - 1, 0
    while place < end:
        v, place, nearest = queue[place], place + 1, size
        for i in range(count + 1):
            implied, implying = _neighbours(v, i, count)
            for other in (implying, implied):
                amount = excess[v] if other == implying else min(excess[v], flows[v, i])
                if other == v or not 0 <= other < size or amount == 0:
                    continue
                if distance[other] >= distance[v]:
                    nearest = min(nearest, distance[other] + 1)
                    continue
                if other == implying:
                    flows[other, i] += amount
                else:
                    flows[v, i] -= amount
                if -amount < excess[other] <= 0 and end < size:
                    queue[end], end = other, end + 1
                excess[v] -= amount
                excess[other] += amount
        if excess[v] > 0:
            distance[v] = nearest
            if nearest < size and end < size:
                queue[end], end = v, end + 1
