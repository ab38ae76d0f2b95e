"""The knots of a column's curves: few, and none the value of only one or two individuals.

A fitted model is passed on, and its knots go with it. The utility at a knot comes from counting the
rows on each side, or from a fit. Interpolating between training values would reveal them.
"""

from dataclasses import replace

import numpy as np

from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.individuals import FEWEST_INDIVIDUALS
from fuzzymeasure._learning.data.targets import unit_of_amounts
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._learning.scaling.tally import Tally
from fuzzymeasure._types import BoolArray, FloatArray, IntArray

MOST_KNOTS = 40
"""The knots of one curve. It is even, so that a column and its negative have the same knots."""
_OFF_LATTICE = np.sqrt(0.5)
"""An irrational factor on the grid, which so misses the values of a column of round numbers."""
_RESOLUTION = 1e-13
"""A step below this share of the grid's origin is lost in rounding."""


def with_knots(sample: Sample, place: int) -> Distribution:
    """Return the distribution of an ordered column, with its knots."""
    column = Distribution.of(sample.values[:, place], sample.weights)
    counts = np.bincount(column.of_row, sample.individuals)[: len(column.values)].astype(np.float64)
    tally = Tally(column.values, column.weights, counts, counts)
    return replace(column, knots=knots_of(tally.bounded()))


def knots_of(tally: Tally) -> FloatArray:
    values, counts = tally.values, np.maximum(np.rint(tally.individuals), 1).astype(np.int64)
    rare = np.rint(tally.holders) < FEWEST_INDIVIDUALS
    if len(values) == 1:  # the curve is constant, wherever its knot is
        return (values == 0) * 1.0 if rare[0] else values
    kept = np.flatnonzero(~rare | _well_spaced(counts))
    column = Distribution(values, tally.weights, kept[:0], values, False)
    kept = kept[column.spread(values[kept], MOST_KNOTS)]
    return _rounded(values, counts, rare, kept)


def _well_spaced(counts: IntArray) -> BoolArray:
    """Mark both ends, and from each of them to the middle the value of every third individual."""
    marks = []
    for ordered in (counts, counts[::-1]):
        last = np.cumsum(ordered) - 1  # the last individual at each value, counted from 0
        starts_group = last // FEWEST_INDIVIDUALS > (last - ordered) // FEWEST_INDIVIDUALS
        marks.append(starts_group & (last <= max((last[-1] - 3) / 2, last[0])))
    return marks[0] | marks[1][::-1]


@np.errstate(all="ignore")
def _rounded(values: FloatArray, counts: IntArray, rare: BoolArray, kept: IntArray) -> FloatArray:
    """Return the kept values, with each rare one rounded to a grid about as coarse as the knots.

    The grid is laid out from the column's mean and mean deviation. A decimal one would make the
    fit depend on the unit and the origin of the column.
    """
    unit = unit_of_amounts(values)
    scaled = values / unit
    # Two figures of a few rare values, beside known ones, would give those values away.
    counted = counts * (~rare | (counts[rare].sum() >= 2 * FEWEST_INDIVIDUALS))
    shares = counted / (counted.sum() or 1)
    mean = shares @ scaled
    spacing = _OFF_LATTICE * (shares @ np.abs(scaled - mean) or 1.0)

    knots = scaled[kept]
    gaps = np.diff(knots)
    reach = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf)) / 2
    reach[[0, -1]] = (knots[-1] - knots[0]) / MOST_KNOTS
    steps = spacing * 2 ** np.floor(np.log2(reach / spacing))
    origins = np.where(steps > _RESOLUTION * abs(mean), mean, 0.0)
    within = np.concatenate([[0], np.full(len(kept) - 2, 0.5), [1]])  # the ends move outwards
    moved = origins + steps * (np.floor((knots - origins) / steps) + within)
    return np.unique(np.where(rare[kept] & np.isfinite(unit * moved), unit * moved, values[kept]))
