"""Interventional Shapley values of an OWA, which need no subsets.

C(z) is the integral over t of the value of as many criteria as are above t. At one level, a player
is above it in the row alone and raises that count, or in the baseline alone and lowers it. Its
Shapley value depends only on the baseline's count, and on the numbers of players of either kind.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fuzzymeasure._types import FloatArray, IntArray

_LEVELS_AT_ONCE = 1 << 21
"""Each batch runs through the whole recurrence of `_mean_gains`, so it is large."""


def owa_steps(count: int, pairs: int) -> float:
    """Return the estimated work for so many pairs of a row and a baseline row."""
    return 2 * count * pairs * (20 + count**3 / 10 / _LEVELS_AT_ONCE)


def owa_shapley(
    owa: FloatArray, rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return a Shapley value for each row and criterion, averaged with the baseline's weights."""
    m, pairs, values = owa.size, len(rows) * len(baseline), np.zeros(rows.shape)
    for start in range(0, pairs, step := _LEVELS_AT_ONCE // (2 * m)):
        ours, theirs = np.divmod(np.arange(start, min(start + step, pairs)), len(baseline))
        x, b = rows[ours], baseline[theirs]
        order = np.argsort(levels := np.hstack([x, b]), axis=1)
        lengths = np.diff(np.take_along_axis(levels, order, axis=1), axis=1, append=0.0)
        # Going up, a criterion plays from the lower of its two scores to the higher.
        up, down = (x > b).astype(np.int8), (x < b).astype(np.int8)
        raising, lowering, passed = (
            np.take_along_axis(np.hstack(ends), order, axis=1).cumsum(axis=1, dtype=np.int16)
            for ends in ([-up, up], [down, -down], [0 * up, 0 * up + 1])
        )
        gains, losses = _mean_gains(owa, m - passed, raising, lowering)
        for players, amounts in ((up, gains), (down, losses)):
            below, amounts = np.empty(levels.shape), amounts * lengths
            np.put_along_axis(below, order, amounts.cumsum(axis=1) - amounts, axis=1)
            np.add.at(values, ours, weights[theirs, None] * players * (below[:, :m] - below[:, m:]))
    return values


def _mean_gains(
    owa: FloatArray, counts: IntArray, raising: IntArray, lowering: IntArray
) -> FloatArray:
    """Return what a raising player adds on average, and what a lowering one takes away.

    A player either comes after all others, or one of those comes last and does not matter. So the
    mean among n others follows from that among n − 1, for every count and every mix of them.
    """
    m, players = owa.size, (raising + lowering).ravel()
    alike = np.split(np.argsort(players, kind="stable"), np.cumsum(np.bincount(players))[:-1])
    found, means, padded = np.zeros((2, players.size)), np.zeros((m + 1, 0)), np.pad(owa, m + 1)
    for others, places in enumerate(alike[1:]):
        ups, before = np.arange(others + 1), means
        means = sliding_window_view(padded, 2 * others + 1)[m + 1 - others :][: m + 1, ::2].copy()
        means[:, 1:] += ups[1:] * before
        means[:, :-1] += ups[:0:-1] * before
        means /= others + 1
        count, up = counts.ravel()[places], raising.ravel()[places]
        found[:, places] = means[count, up - 1], means[count - 1, np.minimum(up, others)]
    return found.reshape(2, *counts.shape)
