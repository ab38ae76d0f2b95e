"""Set functions made from others: discrete derivatives, sums over supersets, the conjugate."""

from collections.abc import Callable, Iterable
from itertools import accumulate, chain, combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, halves
from fuzzymeasure._measures.storage import Block, SparseMobius, Storage, ValueTable
from fuzzymeasure._types import FloatArray, Members

MAX_SPREAD = 1 << 23
"""The most pairs (subset with a coefficient, part of it) that `spread` lists."""

MAX_COEFFICIENTS = 1_000_000
"""The most Möbius coefficients that a constructor makes from a few parameters."""


def require_coefficients(count: int, sizes: Iterable[int], purpose: str) -> None:
    """Refuse `purpose` if there are too many subsets of these sizes."""
    if any(total > MAX_COEFFICIENTS for total in accumulate(comb(count, size) for size in sizes)):
        raise SizeLimitError(
            f"{purpose} on {count} criteria has more Möbius coefficients than the limit of "
            f"{MAX_COEFFICIENTS:,}. Use fewer criteria or a smaller k_additive."
        )


def subsets_of_size(count: int, size: int) -> NDArray[np.int32]:
    """Return one row of positions for each subset of this size, in cardinality order."""
    flat = np.fromiter(chain.from_iterable(combinations(range(count), size)), dtype=np.int32)
    return flat.reshape(comb(count, size), size)


def table_derivative(values: FloatArray, members: Members) -> FloatArray:
    """Return the derivative by each member in turn, as a table over the other criteria.

    The derivative by i is the gain v(S ∪ i) − v(S).
    """
    for criterion in reversed(members):
        without, with_it = halves(values, criterion)
        values = (with_it - without).ravel()
    return values


def sparse_derivative(function: SparseMobius, members: Members) -> SparseMobius:
    """Return the derivative by each member in turn: m(T) moves to T ∖ A for every T ⊇ A."""
    chosen = np.zeros(function.count, dtype=bool)
    chosen[list(members)] = True
    blocks = []
    for block in function.blocks:
        is_chosen = chosen[block.members]
        rows = np.flatnonzero(is_chosen.sum(axis=1) == len(members))
        if len(rows):
            rest = block.members[rows][~is_chosen[rows]]
            shape = (len(rows), block.size - len(members))
            blocks.append(Block(rest.reshape(shape), block.coefficients[rows]))
    return SparseMobius(function.count, tuple(blocks))


def without_idle_criteria(function: SparseMobius) -> tuple[list[int], SparseMobius]:
    """Return the criteria that are in a subset with a coefficient, and v on those alone."""
    is_used = np.zeros(function.count, dtype=bool)
    for block in function.blocks:
        is_used[block.members] = True
    place = np.cumsum(is_used, dtype=np.int32) - 1
    blocks = tuple(Block(place[members], numbers) for members, numbers in function.blocks)
    return np.flatnonzero(is_used).tolist(), SparseMobius(int(is_used.sum()), blocks)


def spread_cost(function: SparseMobius, sizes: Iterable[int]) -> int:
    """Return how many parts of these sizes the subsets with a coefficient have."""
    return sum(len(b.coefficients) * comb(b.size, size) for size in sizes for b in function.blocks)


def spread(
    function: SparseMobius, sizes: Iterable[int], share: Callable[[int, int], float], purpose: str
) -> SparseMobius:
    """Return c(A) = Σ_{T⊇A} share(|T|, |A|)·m(T), for the subsets A of the given sizes."""
    sizes = list(sizes)
    if spread_cost(function, sizes) > MAX_SPREAD:
        raise SizeLimitError(
            f"{purpose} needs the parts of every subset with a Möbius coefficient, which are more "
            f"than the limit of {MAX_SPREAD:,}. Use fewer criteria or a smaller k_additive."
        )
    blocks = []
    for block in function.blocks:
        for size in (size for size in sizes if size <= block.size):
            columns = subsets_of_size(block.size, size)
            shares = np.repeat(share(block.size, size) * block.coefficients, len(columns))
            blocks.append(Block(block.members[:, columns].reshape(len(shares), size), shares))
    return SparseMobius.from_blocks(function.count, blocks)


def negated(function: Storage) -> Storage:
    """Return −v."""
    if isinstance(function, ValueTable):
        return ValueTable(-function.values)
    blocks = tuple(Block(members, -coefficients) for members, coefficients in function.blocks)
    return SparseMobius(function.count, blocks)


def conjugate(function: Storage) -> Storage:
    """Return v*(S) = v(N) + v(∅) − v(N ∖ S), which has the same two ends as v."""
    if isinstance(function, ValueTable):
        values = function.values[-1] + function.values[0] - function.values[::-1]
        values[[0, -1]] = function.values[[0, -1]]
        return ValueTable(values)
    sizes = range(1, function.degree() + 1)
    if function.count <= MAX_TABLE_CRITERIA and spread_cost(function, sizes) > MAX_SPREAD:
        return conjugate(ValueTable(function.value_table()))
    flipped = spread(function, sizes, lambda _, size: (-1) ** (size + 1), "The conjugate")
    constant = tuple(block for block in function.blocks if block.size == 0)
    return SparseMobius(function.count, constant + flipped.blocks)
