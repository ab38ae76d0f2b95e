"""Monotone curves with fewer knots, so that a model does not grow with its training rows."""

from dataclasses import replace

import numpy as np

from fuzzymeasure._learning.curves import Curve, Steps

MOST_KNOTS = 1000
_TOLERANCE = 1e-3
_FIRST_CELLS = 800
_OFFSET = (3 - np.sqrt(5)) / 2
"""No rank is this share of a cell, so rounding never decides on which side of a border it is."""


def thinned(curve: Curve) -> Curve:
    """Return a curve of about `MOST_KNOTS` knots at most, which is nowhere off by over 1e-3."""
    count = len(curve.knots)
    if count <= MOST_KNOTS:
        return curve
    # From worst to best, so that a column and its negative keep the same knots.
    order = np.arange(count)[:: 1 if curve.utilities[0] <= curve.utilities[-1] else -1]
    rising, kept = curve.utilities[order], np.zeros(count, dtype=bool)
    kept[[0, -1]] = True
    cells = round(1 / _TOLERANCE) if isinstance(curve, Steps) else _FIRST_CELLS
    kept[order[np.unique(np.floor(rising * cells + _OFFSET), return_index=True)[1]]] = True
    while True:
        thin = replace(curve, knots=curve.knots[kept], utilities=curve.utilities[kept])
        errors = np.abs(thin(curve.knots) - curve.utilities)
        wrong = np.flatnonzero((errors > _TOLERANCE) & ~kept)
        if not wrong.size:
            return thin
        wrong = wrong[np.argsort(-errors[wrong])]
        kept[wrong[np.unique(np.cumsum(kept)[wrong], return_index=True)[1]]] = True
