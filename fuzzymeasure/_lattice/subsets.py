"""The subsets of m criteria as bit masks: their sizes and their orders."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._types import IntArray, Members

MAX_TABLE_CRITERIA = 24
"""A table of 2^24 numbers takes 134 MB."""


def require_table(count: int, purpose: str) -> None:
    """Refuse `purpose` if it needs a table over the subsets of too many criteria."""
    if count > MAX_TABLE_CRITERIA:
        raise SizeLimitError(
            f"{purpose} needs a table of 2^{count} numbers; the limit is {MAX_TABLE_CRITERIA} "
            "criteria. Use fewer criteria, or work with the coefficients of a k-additive measure."
        )


def criteria_count(table: NDArray) -> int:
    """Return m for a table of 2^m entries."""
    return table.size.bit_length() - 1


def mask_of(members: Iterable[int]) -> int:
    """Return the index in binary order of the subset with these positions."""
    return sum(1 << int(position) for position in members)


def members_of(mask: int) -> Members:
    """Return the positions in the subset at this index in binary order."""
    return tuple(i for i in range(int(mask).bit_length()) if mask >> i & 1)


def subset_sizes(count: int) -> IntArray:
    """Return |S| for every subset, in binary order."""
    require_table(count, "Listing every subset")
    return np.bitwise_count(np.arange(1 << count)).astype(np.int64)


def symmetric_table(gains: NDArray) -> NDArray:
    """Return the table in which the j-th criterion to join adds gains[j]."""
    return np.r_[0.0, np.cumsum(gains)][subset_sizes(gains.size)]


def cardinality_order(count: int) -> IntArray:
    """Return the masks by size, and within a size as `itertools.combinations` lists them."""
    # Among sets of one size, that order is the descending order of the bit-reversed masks.
    bit_reversed = np.arange(1 << count).reshape((2,) * count).T.ravel()
    masks = bit_reversed[::-1]
    return masks[np.argsort(np.bitwise_count(masks), kind="stable")]


def halves(table: NDArray, criterion: int) -> tuple[NDArray, NDArray]:
    """Return matching views of a contiguous table at S and at S ∪ {criterion}."""
    blocks = table.reshape(-1, 2, 1 << criterion)
    return blocks[:, 0], blocks[:, 1]


def disjoint_pairs(count: int) -> IntArray:
    """Return the masks of all 3^m pairs of disjoint subsets, in two rows."""
    pairs = np.zeros((2, 1), dtype=np.int64)
    for bit in (1 << criterion for criterion in range(count)):
        pairs = np.hstack([pairs, pairs | [[bit], [0]], pairs | [[0], [bit]]])
    return pairs
