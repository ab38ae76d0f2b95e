"""Set functions made from others: discrete derivatives, sums over supersets, the conjugate."""

from collections.abc import Callable, Sequence
from math import comb, fsum

import numpy as np

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA
from fuzzymeasure._lattice.transforms import table_derivative
from fuzzymeasure._measures.storage import (
    Block,
    BySize,
    SparseMobius,
    Storage,
    ValueTable,
    subsets_of_size,
)
from fuzzymeasure._types import Members

MAX_SPREAD = 1 << 23
"""The most pairs (subset with a coefficient, part of it) that `spread` lists."""


def derivative(function: Storage, members: Members = ()) -> tuple[list[int], Storage]:
    """Return the criteria that the derivative by A may depend on, and it as a function of those.

    In coefficients, m(T) moves to T ∖ A for every T ⊇ A. An empty A only drops the idle criteria.
    """
    if not isinstance(function, SparseMobius):
        others = [i for i in range(function.count) if i not in members]
        if isinstance(function, BySize):
            return others, BySize(np.diff(function.values, len(members)))
        return others, ValueTable(table_derivative(function.values, members))
    blocks, is_used = function.blocks, np.zeros(function.count, dtype=bool)
    for criterion in members:
        blocks = tuple(filter(None, (_without(block, criterion) for block in blocks)))
    for block in blocks:
        is_used[block.members] = True
    others, place = np.flatnonzero(is_used).tolist(), np.cumsum(is_used, dtype=np.int32) - 1
    return others, SparseMobius(len(others), tuple(Block(place[m], c) for m, c in blocks))


def _without(block: Block, criterion: int) -> Block | None:
    """Return what is left of the subsets that hold a criterion, if any does."""
    holders = np.nonzero(block.members == criterion)[0]
    if not holders.size:
        return None
    sets = block.members[holders]
    return Block(sets[sets != criterion].reshape(holders.size, -1), block.coefficients[holders])


def can_spread(function: SparseMobius, sizes: Sequence[int]) -> bool:
    """Tell whether the parts of these sizes are few enough, or no more than the stored members."""
    parts = sum(len(b.members) * comb(b.size, size) for size in sizes for b in function.blocks)
    return parts <= max(MAX_SPREAD, sum(block.members.size for block in function.blocks))


def spread(
    function: SparseMobius, sizes: Sequence[int], share: Callable[[int, int], float], purpose: str
) -> SparseMobius:
    """Return c(A) = Σ_{T⊇A} share(|T|, |A|)·m(T), for the subsets A of the given sizes."""
    if not can_spread(function, sizes):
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


def normalized(count: int, blocks: Sequence[Block]) -> SparseMobius:
    """Return the sum of some blocks, divided by its value on the full set."""
    total = fsum(block.coefficients.sum() for block in blocks)
    return SparseMobius.from_blocks(count, (Block(m, numbers / total) for m, numbers in blocks))


def conjugate(function: Storage) -> Storage:
    """Return v*(S) = v(N) + v(∅) − v(N ∖ S), which has the same two ends as v."""
    if not isinstance(function, SparseMobius):
        values = function.values[-1] + function.values[0] - function.values[::-1]
        values[[0, -1]] = function.values[[0, -1]]
        return type(function)(values)
    sizes = range(1, function.degree() + 1)
    if function.count <= MAX_TABLE_CRITERIA and not can_spread(function, sizes):
        return conjugate(ValueTable(function.value_table()))
    flipped = spread(function, sizes, lambda _, size: (-1) ** (size + 1), "The conjugate")
    constant = tuple(block for block in function.blocks if block.size == 0)
    return SparseMobius(function.count, constant + flipped.blocks)
