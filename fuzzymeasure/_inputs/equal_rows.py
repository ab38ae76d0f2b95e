"""Rows that repeat: finding them, merging them, and counting what is left."""

from typing import Any

import numpy as np

from fuzzymeasure._inputs.tables import read_only
from fuzzymeasure._types import FloatArray, IntArray


def merge_equal_rows(
    columns: list[FloatArray], weights: FloatArray
) -> tuple[IntArray, FloatArray, IntArray]:
    """Return one index for each distinct row with weight, and its share of all the weight.

    The order depends on the rows' content alone, so a fit cannot depend on how they were given.
    The third array has, for each given row with weight, its place among the distinct ones.
    """
    keys, order = _hashes(columns), np.flatnonzero(weights)
    order = order[np.argsort(keys[order])]
    starts = np.append(True, np.diff(keys[order]) != 0)
    repeats = np.flatnonzero(~starts)
    ours, before = order[repeats], order[repeats - 1]
    starts[repeats] = np.any([column[ours] != column[before] for column in columns], axis=0)
    # Dividing by a power of two is exact, and keeps the sum from overflowing.
    relative = np.ldexp(weights[order], -np.frexp(weights.max())[1])
    merged = np.add.reduceat(relative, np.flatnonzero(starts))
    places = np.zeros(weights.size, dtype=np.int64)
    places[order] = np.cumsum(starts) - 1
    return order[starts], read_only(merged / merged.sum()), places[weights > 0]


def effective_count(weights: FloatArray) -> float:
    """Return how many rows of equal weight would give a mean that is as precise."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


def row_kinds(columns: list[FloatArray]) -> IntArray:
    """Return a number for each row that equal rows share, and others next to never."""
    return np.unique(_hashes(columns), return_inverse=True)[1]


def _hashes(columns: list[FloatArray]) -> Any:
    """Sorting one hash per row is many times faster than sorting by all the columns."""
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        keys ^= (column + 0.0).view(np.uint64)
        keys ^= keys >> 32
        keys *= 0x9E3779B97F4A7C15
    return keys
