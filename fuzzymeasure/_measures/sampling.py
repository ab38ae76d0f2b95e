"""Random fuzzy measures. `FuzzyMeasure.random` states the distributions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import one_of, read_seed, whole_number
from fuzzymeasure._lattice.closures import largest_below, least_above, pinned, upper_closure
from fuzzymeasure._lattice.subsets import require_table, subset_sizes, symmetric_table
from fuzzymeasure._lattice.transforms import zeta_transform
from fuzzymeasure._measures import algebra, families
from fuzzymeasure._measures.storage import (
    Block,
    SparseMobius,
    Storage,
    ValueTable,
    require_coefficients,
    subsets_of_size,
)
from fuzzymeasure._measures.structure import pinned_chain
from fuzzymeasure._types import FloatArray

_SWEEPS = 50
"""The sweeps of the Gibbs sampler, as `FuzzyMeasure.random` states them."""


def random_measure(count: int, k_additive: Any, shape: Any, k: Any, random_state: Any) -> Storage:
    """Draw a measure of the shape, or of any if that is None."""
    shape = one_of("shape", shape, (None, "symmetric", *_PLAIN, *_CONJUGATES, *_WITH_K))
    if (k is None) == (shape in _WITH_K):
        raise InputError(
            f"shape={shape!r} needs k, as in k=2."
            if k is None
            else f"k goes with the shapes {', '.join(map(repr, _WITH_K))}, and not with "
            f"shape={shape!r}. To limit the interactions, give k_additive."
        )
    order = count if k_additive is None else min(count, whole_number("k_additive", k_additive))
    drawn, generator = _CONJUGATES.get(shape, shape), read_seed(random_state)
    if shape is None and (order < count or count <= 2):
        return _k_additive(count, order, generator)
    if shape is None:
        require_table(count, "A random measure without k_additive")
        return ValueTable(_k_tolerant(count, count, generator))
    measure: Storage
    if drawn in ("belief", "supermodular") and (order < count or count <= 2):
        measure = _k_additive_supermodular(count, order, generator, only_minima=drawn == "belief")
    elif order < count:
        raise InputError(
            f"shape={shape!r} cannot be drawn with k_additive; 'belief', 'plausibility', "
            "'supermodular' and 'submodular' can. Leave it out, or use Problem.sample."
        )
    elif drawn == "symmetric":
        measure = families.symmetric(
            pinned_chain(np.append(0.0, np.cumsum(_flat(count, generator))))
        )
    else:
        require_table(count, f"A random measure of shape={shape!r} without k_additive")
        if drawn in _WITH_K:
            values = _WITH_K[drawn](count, min(count, whole_number("k", k)), generator)
        else:
            values = _PLAIN[drawn](count, generator)
        measure = ValueTable(upper_closure(pinned(values, pin_full=True)))
    return algebra.conjugate(measure) if shape in _CONJUGATES else measure


def _k_additive(count: int, k: int, generator: Generator) -> SparseMobius:
    """Mix one simple measure for each subset T, with weights that are uniform on the simplex.

    A coin picks min_T or (Σ_{i∈T} x_i − min_T) / (|T| − 1), which for a pair is max_T. The
    2-additive measures split into one such simplex for each outcome of the coins, all of one
    volume, so for k ≤ 2 the draw is uniform.
    """
    blocks = []
    for members, weights in _weighted_subsets(count, k, generator):
        if (size := members.shape[1]) > 1:
            redundant = generator.random(len(members)) < 0.5
            weights[redundant] /= -(size - 1)
            singletons = members[redundant].reshape(-1, 1)
            blocks.append(Block(singletons, np.repeat(-weights[redundant], size)))
        blocks.append(Block(members, weights))
    return algebra.normalized(count, blocks)


def _weighted_subsets(count: int, k: int, generator: Generator) -> Iterator[Block]:
    """Yield the subsets of each size, with weights whose shares are uniform on the simplex."""
    require_coefficients(count, range(1, k + 1), f"A random {k}-additive measure")
    for size in range(1, k + 1):
        members = subsets_of_size(count, size)
        yield Block(members, generator.exponential(size=len(members)))


def _balanced(count: int, k: int, generator: Generator) -> FloatArray:
    """Deal sorted uniform numbers to the subsets of under k criteria by size; the rest get 1."""
    sizes, values = subset_sizes(count), np.empty(1 << count)
    free = np.count_nonzero(sizes < k) - 1
    ascending = np.r_[0.0, np.sort(generator.random(free)), np.ones(len(values) - free - 1)]
    values[np.lexsort((generator.random(len(values)), sizes))] = ascending
    return values


def _k_tolerant(count: int, k: int, generator: Generator) -> FloatArray:
    """Run a Gibbs sampler whose limit is uniform on the measures that are 1 from the size k on.

    It starts from a balanced measure, which is close to that limit. Subsets whose sizes have one
    parity do not bound each other, so they move together.
    """
    sizes, values = subset_sizes(count), _balanced(count, k, generator)
    free = (sizes > 0) & (sizes < k)
    movers = [np.flatnonzero(free & (sizes % 2 == parity)) for parity in (1, 0)]
    for moving in movers * _SWEEPS:
        low, high = largest_below(values), least_above(values)
        values[moving] = generator.uniform(low[moving], high[moving])
    return values


def _k_additive_supermodular(
    count: int, k: int, generator: Generator, *, only_minima: bool
) -> SparseMobius:
    """Mix one supermodular measure for each subset T, with weights uniform on the simplex.

    It is min_T or, by a coin, the mean of T without its highest score. For a pair those are equal.
    """
    minima, means = [], []
    for members, weights in _weighted_subsets(count, k, generator):
        chance = 0.0 if only_minima or members.shape[1] < 3 else 0.5
        is_mean = generator.random(len(members)) < chance
        minima.append(Block(members[~is_mean], weights[~is_mean]))
        means.append(Block(members[is_mean], weights[is_mean]))
    parts = algebra.spread(
        SparseMobius.from_blocks(count, means),
        range(2, k + 1),
        lambda whole, part: (-1) ** part / (whole - 1),
        f"A random {k}-additive measure of this shape",
    )
    return algebra.normalized(count, (*minima, *parts.blocks))


def _belief(count: int, generator: Generator) -> FloatArray:
    return zeta_transform(np.r_[0.0, _flat((1 << count) - 1, generator)])


def _supermodular(count: int, generator: Generator) -> FloatArray:
    """Mix a belief function with m ramps, each a convex function of an additive measure."""
    first, *shares = _flat(count + 1, generator)
    values, highest = first * _belief(count, generator), generator.random()
    for share in shares:
        additive = np.zeros(1)
        for weight in _flat(count, generator):
            additive = np.r_[additive, additive + weight]
        # Some draws are nearly additive and others far from it, since the ramps share `highest`.
        foot = highest * generator.random()
        values += share * np.maximum(additive - foot, 0) / (1 - foot)
    return values


def _antibuoyant(count: int, generator: Generator) -> FloatArray:
    """Add just enough of a convex function of |S| to a supermodular measure, and mix in an OWA."""
    values, sizes = _supermodular(count, generator), subset_sizes(count)
    # Along a chain through S, the gain that reaches S must not exceed the one that leaves it.
    reaching = values + largest_below(-values)
    leaving = least_above(values) - values
    shortfalls = np.zeros(count + 1)
    np.maximum.at(shortfalls, sizes, reaching - leaving)
    values += symmetric_table(np.cumsum(shortfalls[:-1]))
    share, symmetric = generator.random(), symmetric_table(np.sort(_flat(count, generator)))
    return share * values / values[-1] + (1 - share) * symmetric


def _k_interactive(count: int, k: int, generator: Generator) -> FloatArray:
    if k + 1 >= count:
        return _k_tolerant(count, count, generator)
    level, rise = generator.random(), np.maximum(subset_sizes(count) - k - 1, 0) / (count - k - 1)
    return level * _k_tolerant(count, k + 1, generator) + (1 - level) * rise


def _k_maxitive(count: int, k: int, generator: Generator) -> FloatArray:
    small = _k_tolerant(count, min(k + 1, count), generator) * (subset_sizes(count) <= k)
    return upper_closure(small / small.max())


def _flat(count: int, generator: Generator) -> FloatArray:
    """Draw uniformly from the simplex."""
    weights = generator.exponential(size=count)
    return weights / weights.sum()


_PLAIN: dict[str, Callable[[int, Generator], FloatArray]] = {
    "balanced": lambda count, generator: _balanced(count, count, generator),
    "belief": _belief,
    "supermodular": _supermodular,
    "antibuoyant": _antibuoyant,
}
_CONJUGATES = {"plausibility": "belief", "submodular": "supermodular", "buoyant": "antibuoyant"}
_WITH_K = {
    "k_tolerant": _k_tolerant,
    "k_interactive": _k_interactive,
    "k_maxitive": _k_maxitive,
}
