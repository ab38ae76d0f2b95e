"""Tests of a set function's structure. `slack` is the error that each one forgives."""

from collections.abc import Sequence
from math import comb

import numpy as np
import scipy

from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, mask_of
from fuzzymeasure._lattice.transforms import walsh_transform
from fuzzymeasure._measures.distorted import Distorted
from fuzzymeasure._measures.storage import (
    NEGLIGIBLE_SHARE,
    TOLERANCE,
    BySize,
    Listed,
    SparseMobius,
    Storage,
    ValueTable,
    compact,
)
from fuzzymeasure._types import EPSILON, FloatArray, Members


def additivity(function: Storage) -> int:
    """Return the least k ≥ 1 for which v is k-additive, up to the rounding of its numbers."""
    if isinstance(function, Distorted):
        return function.degree()
    magnitude = function.magnitude() or 1.0
    noise = TOLERANCE if _are_float32(function.numbers) else NEGLIGIBLE_SHARE
    if isinstance(function, BySize):
        return function.degree(noise)
    if isinstance(function, SparseMobius):
        largest = {block.size: np.abs(block.coefficients).max() for block in function.blocks}
        return max([1, *(size for size in largest if largest[size] / magnitude > noise)])
    # A Möbius coefficient gathers the rounding of 2^|T| values. The Walsh coefficients of sizes
    # from k up give the root mean square distance to the (k − 1)-additive functions instead.
    squares = walsh_transform(function.values / magnitude) ** 2
    distances = np.sqrt(np.cumsum(np.bincount(function.sizes, squares)[::-1]))[::-1]
    return int(np.flatnonzero(distances > noise).max(initial=1))


def is_symmetric(function: Storage, slack: float) -> bool:
    """Tell whether subsets of one size have one value, and so one Möbius coefficient."""
    if not isinstance(function := compact(function), SparseMobius):
        lowest, highest = range_by_size(function)
        return bool((highest - lowest).max() <= slack)
    for block in function.blocks:
        absent = [0.0] * (len(block.members) < comb(function.count, block.size))
        if np.ptp(np.append(block.coefficients, absent)) > slack:
            return False
    return True


def means_by_size(function: Storage) -> FloatArray:
    """Return the mean value of the subsets of each size."""
    if not isinstance(function, SparseMobius):
        return np.bincount(sizes := function.sizes, function.values) / np.bincount(sizes)
    means = np.zeros(function.count + 1)
    for block in function.blocks:
        holders = scipy.special.binom(np.arange(means.size), block.size)
        means += block.coefficients.sum() / holders[-1] * holders
    return means


def pinned_chain(values: FloatArray) -> FloatArray:
    """Return values that rise from 0 to 1, in place of some that almost do."""
    return np.r_[0.0, np.maximum.accumulate(values[1:-1].clip(0, 1)), 1.0]


def range_by_size(function: Listed) -> tuple[FloatArray, FloatArray]:
    """Return the least and the greatest value among the subsets of each size."""
    values, sizes, count = function.values, function.sizes, function.count
    lowest, highest = np.full(count + 1, np.inf), np.full(count + 1, -np.inf)
    np.minimum.at(lowest, sizes, values)
    np.maximum.at(highest, sizes, values)
    return lowest, highest


def has_nonnegative_mobius(function: Storage, slack: float) -> bool:
    """Tell whether m(T) ≥ 0 for every non-empty T."""
    if isinstance(function, SparseMobius):
        return all(block.coefficients.min() >= -slack for block in function.blocks if block.size)
    if isinstance(function, BySize):
        mobius = np.array([function.mobius(tuple(range(size))) for size in function.sizes])
    else:
        mobius = function.mobius_table()
    # m(T) gathers the rounding of 2^|T| values.
    rounding = min(slack, _half_of_last_place(function.values) * function.magnitude())
    return bool((mobius >= -np.maximum(slack, rounding * 2.0**function.sizes))[1:].all())


def has_no_interaction(function: Storage, groups: Sequence[Members], slack: float) -> bool:
    """Tell whether v adds up over a partition, so that m(T) = 0 unless T lies in one group."""
    if isinstance(function := compact(function), ValueTable):
        gains, masks = function.values - function.values[0], np.arange(1 << function.count)
        added_up = sum(gains[masks & mask_of(group)] for group in groups)
        return bool(np.abs(gains - added_up).max() <= slack)
    if isinstance(function, BySize):
        line = np.linspace(function.values[0], function.values[-1], function.count + 1)
        return len(groups) == 1 or bool(np.abs(function.values - line).max() <= slack)
    group_of = np.empty(function.count, dtype=np.int64)
    for number, group in enumerate(groups):
        group_of[list(group)] = number
    return all(
        np.abs(numbers[np.ptp(group_of[members], axis=1) > 0]).max(initial=0) <= slack
        for members, numbers in function.blocks
        if members.shape[1] > 1
    )


def _are_float32(numbers: FloatArray) -> bool:
    """Tell whether the numbers are float32s, widened or printed, such as 0.33333334.

    The digits decide, because a list, a frame or a file does not keep the dtype. Every decimal of
    six digits survives float32, so only the longer ones show where they have been.
    """
    numbers = numbers[np.abs(numbers) >= np.finfo(np.float32).smallest_normal]
    long = numbers[~_ends_after(numbers, 5 - np.floor(np.log10(np.abs(numbers))))]
    with np.errstate(over="ignore"):
        single = long.astype(np.float32)
    inexact = np.flatnonzero(single != long)
    return len(long) > 0 and all(float(str(single[i])) == long[i] for i in inexact)


def _half_of_last_place(numbers: FloatArray) -> float:
    """Return the rounding of float32 or of nine places as a share, or else that of float64."""
    if _are_float32(numbers):
        return float(np.finfo(np.float32).eps) / 2
    typed = _ends_after(numbers, 9).all() and not _ends_after(numbers, 8).all()
    return NEGLIGIBLE_SHARE / 2 if typed else EPSILON


@np.errstate(over="ignore", invalid="ignore")
def _ends_after(numbers: FloatArray, places: FloatArray | int) -> np.ndarray:
    """Tell for each number whether it ends after so many decimal places, up to its last bits."""
    shifted = numbers * 10.0**places
    return np.abs(shifted - np.rint(shifted)) <= 4 * np.spacing(np.abs(shifted))


def are_equal(first: Storage, second: Storage) -> bool:
    """Tell whether two functions of the same criteria hold exactly the same numbers."""
    if isinstance(first, SparseMobius) and isinstance(second, SparseMobius):
        return len(first.blocks) == len(second.blocks) and all(
            np.array_equal(ours.members, theirs.members)
            and np.array_equal(ours.coefficients, theirs.coefficients)
            for ours, theirs in zip(first.blocks, second.blocks, strict=True)
        )
    if type(first) is type(second):
        return np.array_equal(first.numbers, second.numbers)
    if isinstance(first, Distorted) or isinstance(second, Distorted):
        return False
    if first.count > MAX_TABLE_CRITERIA:
        both = is_symmetric(first, 0.0) and is_symmetric(second, 0.0)
        return both and np.array_equal(means_by_size(first), means_by_size(second))
    # The transforms round, so either form may be the one that the other was computed from.
    same_values = np.array_equal(first.value_table(), second.value_table())
    return same_values or np.array_equal(first.mobius_table(), second.mobius_table())
