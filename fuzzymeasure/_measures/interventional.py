"""Interventional Shapley values of a Choquet integral, by the faster of two exact methods.

A row x and a baseline row b define the game S ↦ C(x on S, b elsewhere). Its Shapley values are
averaged over the baseline. `_by_sets` takes a time that is linear in the rows and in the baseline,
and suits small Möbius sets. `_by_levels` visits every pair of rows, and suits large ones.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA, criteria_count, subset_sizes
from fuzzymeasure._measures.indices import shapley
from fuzzymeasure._measures.integrals import choquet_shares, to_members
from fuzzymeasure._measures.interventional_owa import owa_shapley, owa_steps
from fuzzymeasure._measures.storage import Block, BySize, SparseMobius, Storage
from fuzzymeasure._types import FloatArray, IntArray

_MOST_STEPS = 1e11
"""About ten minutes. A step is the value of one coalition for one row, or for one pair of rows."""
_STEPS_OF_A_CALL, _STEPS_OF_A_SORTED_ROW, _STEPS_OF_A_LEVEL = 30_000, 10, 50
"""The measured overheads, which decide between the methods."""
_DENSE = 0.1
"""With more pairs than this times m², it is faster to visit all pairs than to search for each."""


def interventional_shapley(
    measure: Storage, rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return a Shapley value for each row and criterion. The baseline's `weights` sum to 1."""
    if not len(rows):
        return np.zeros(rows.shape)
    if isinstance(measure, BySize):
        steps = owa_steps(measure.count, len(rows) * len(baseline))
        _require_few_steps(steps, len(rows), len(baseline), measure)
        values = owa_shapley(measure.weights, rows, baseline, weights)
    else:
        by_sets, by_levels = _steps(mobius := measure.sparse(), len(rows), len(baseline))
        if mobius.degree() > 2:
            _require_few_steps(min(by_sets, by_levels), len(rows), len(baseline), mobius)
        if by_sets <= by_levels:
            values = _by_sets(mobius, rows, baseline, weights)
        else:
            values = _by_levels(measure.value_table(), rows, baseline, weights)
    # The measure is monotone, so only rounding can give these the other sign.
    np.minimum(values, 0.0, out=values, where=rows <= baseline.min(axis=0))
    np.maximum(values, 0.0, out=values, where=rows >= baseline.max(axis=0))
    return values


def _require_few_steps(steps: float, rows: int, baseline: int, measure: Storage) -> None:
    if steps > _MOST_STEPS:
        raise SizeLimitError(
            f"Comparing {rows:,} row(s) with a baseline of {baseline:,} takes {steps:.1e} steps "
            f"where {measure.degree()} criteria interact, and the limit is {_MOST_STEPS:.0e}. Pass "
            "a sample of the rows, or use a measure with a smaller k_additive. "
            "explain without a baseline has no limit."
        )


def _steps(mobius: SparseMobius, rows: int, baseline: int) -> tuple[float, float]:
    """Return the estimated work of `_by_sets` and of `_by_levels`."""
    m = mobius.count
    coalitions = sum(len(block.members) * 2.0 ** min(block.size, 100) for block in mobius.blocks)
    calls = min(coalitions, scipy.special.binom(m, np.arange(mobius.degree())).sum())
    by_sets = coalitions * rows + calls * (_STEPS_OF_A_CALL + _STEPS_OF_A_SORTED_ROW * baseline)
    if m > MAX_TABLE_CRITERIA:
        return by_sets, math.inf
    # A criterion is a player at up to half of the levels of independent rows: E 2^players ≤ 1.5^m.
    return by_sets, m * (2**m + _STEPS_OF_A_CALL + rows * baseline * (1.5**m + _STEPS_OF_A_LEVEL))


def _by_sets(
    mobius: SparseMobius, rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Sum over the ways to split each Möbius set into S, from the row, and R, from the baseline.

    That coalition is worth min_{i∈S} G_R(x_i), where G_R(u) is the baseline's mean of
    min(u, min_{j∈R} b_j). The members of S share 1 / C(|S| + |R|, |R|) of that, times the set's
    coefficient, and the members of R lose as much.
    """
    # First the splits with an empty R, and those with an empty S.
    values = choquet_shares(mobius, rows)
    values -= weights @ (values if baseline is rows else choquet_shares(mobius, baseline))
    blocks = [block for block in mobius.blocks if block.size > 1]
    if blocks and blocks[0].size == 2 and len(blocks[0].members) > _DENSE * mobius.count**2:
        values += _split_pairs(blocks.pop(0), rows, baseline, weights)
    if blocks:
        values += _split_sets(blocks, rows, baseline, weights)
    return values


def _split_pairs(
    pairs: Block, rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return Σ_j m(ij)·(G_j(x_i) − G_i(x_j)) / 2, from one sort of all entries and no search."""
    count = len(rows)
    if baseline is not rows:
        rows, weights = np.vstack([rows, baseline]), np.append(np.zeros(count), weights)
    n, m = rows.shape
    halves = np.zeros((m, m))
    halves[tuple(pairs.members.T)] = halves[tuple(pairs.members.T[::-1])] = pairs.coefficients / 2
    order = np.argsort(entries := rows.T.ravel())
    entries, (column, row) = entries[order], np.divmod(order, n)
    values, gains = np.zeros((m, n)), np.zeros(m * n)
    # NumPy sorts 16-bit numbers in linear time.
    places = np.argsort(column.astype(np.min_scalar_type(m)), kind="stable").reshape(m, n)
    for j, knots in enumerate(places):
        # G_j is linear between the entries of column j.
        edges, own = np.concatenate([[0], knots, [m * n]]), weights[row[knots]]
        slopes = np.append(1.0, 1 - np.cumsum(own))
        intercepts = np.append(0.0, np.cumsum(own * entries[knots]))
        for pieces in chunks(n + 1, 4 * m):
            ends = edges[pieces.start : pieces.stop + 1]
            chunk, lengths = slice(ends[0], ends[-1]), ends[1:] - ends[:-1]
            terms = slopes[pieces].repeat(lengths)
            terms *= entries[chunk]
            terms += intercepts[pieces].repeat(lengths)
            terms *= halves[j].take(column[chunk])
            gains[chunk] += terms
            np.subtract.at(values[j], row[chunk], terms)
    np.add.at(values.ravel(), order, gains)
    return values.T[:count]


def _split_sets(
    blocks: list[Block], rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the sum over the splits with two non-empty parts, for sets of any size."""
    # Interpolation is several times faster at sorted points.
    columns, others = np.ascontiguousarray(rows.T), np.ascontiguousarray(baseline.T)
    order = np.argsort(columns, axis=1)
    ascending, ranks = np.take_along_axis(columns, order, axis=1), np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(len(rows)), axis=1)
    lowest, values = min(rows.min(), baseline.min()), np.zeros(columns.shape)
    sets = np.hstack(
        [
            np.pad(block.members.T, ((0, blocks[-1].size - block.size), (0, 0)), constant_values=-1)
            for block in blocks
        ]
    )
    splits = _splits((), sets, np.concatenate([block.coefficients for block in blocks]))
    for taken, members, coefficients in splits:
        knots, means = _mean_minimum(others[list(taken)].min(axis=0), weights, lowest)
        present = members >= 0
        sizes = present.sum(axis=0)
        amounts = coefficients * shapley(sizes - 1, len(taken))
        # Repeating a member in the place of the padding leaves each minimum as it is.
        filled = np.where(present, members, members[0])
        involved = np.flatnonzero(np.bincount(filled.ravel()))
        terms = np.interp(ascending[involved], knots, means)
        terms = terms.take(ranks[involved] + len(rows) * np.arange(len(involved))[:, np.newaxis])
        gains = _shared_minima(terms, np.searchsorted(involved, filled), present * amounts)
        values[involved] += gains
        values[list(taken)] -= gains.sum(axis=0) / len(taken)
    return values.T


def _splits(
    taken: tuple[int, ...], members: np.ndarray, coefficients: FloatArray
) -> Iterator[tuple[tuple[int, ...], IntArray, FloatArray]]:
    """Yield each R that extends `taken` upwards, and what is left of its proper supersets.

    `members` has a column for each set, which is padded with −1.
    """
    if len(members) < 2:
        return
    several = members[1] >= 0
    members, coefficients = members[:, several], coefficients[several]
    for criterion in np.unique(members[members > max(taken, default=-1)]).tolist():
        inside = (members == criterion).any(axis=0)
        sets = members.T[inside]
        rest = sets[sets != criterion].reshape(len(sets), -1).T
        yield (split := ((*taken, criterion), rest, coefficients[inside]))
        yield from _splits(*split)


def _mean_minimum(
    numbers: FloatArray, weights: FloatArray, lowest: float
) -> tuple[FloatArray, FloatArray]:
    """Return the knots and values of u ↦ Σ weight·min(u, number), from `lowest` upwards."""
    order = np.argsort(numbers)
    knots = np.concatenate([[lowest], numbers[order]])
    steps, slopes = knots[1:] - knots[:-1], np.cumsum(weights[order][::-1])[::-1]
    distinct = np.concatenate([[True], steps > 0])
    return knots[distinct], np.cumsum(np.concatenate([[lowest], steps * slopes]))[distinct]


def _shared_minima(columns: FloatArray, members: IntArray, amounts: FloatArray) -> FloatArray:
    """Overwrite each criterion's column with Σ amount·minimum over the sets that hold it."""
    if len(members) == 1:  # Each criterion is then one set, and they are in order.
        return np.multiply(columns, amounts.T, out=columns)
    shares = to_members(members.T, amounts.T, len(columns))
    for rows in chunks(columns.shape[1], members.size, at_least=16):
        chunk = columns[:, rows]
        chunk[:] = shares @ chunk[members].min(axis=0)
    return columns


def _by_levels(
    table: FloatArray, rows: FloatArray, baseline: FloatArray, weights: FloatArray
) -> FloatArray:
    """Integrate over the levels t, for each pair of a row and a baseline row.

    C(z) is the integral of μ({i: z_i > t}). So at one level, the only players are the criteria
    that are above it in one of the two rows, and each switches its place in the baseline's set.
    """
    m, pairs = rows.shape[1], len(rows) * len(baseline)
    values = np.zeros(rows.shape)
    for chunk in chunks(pairs, 2 * m):
        ours, theirs = np.divmod(np.arange(chunk.start, chunk.stop), len(baseline))
        levels = np.hstack([rows[ours], baseline[theirs]])
        order = np.argsort(levels, axis=1)
        lengths = np.diff(np.take_along_axis(levels, order, axis=1)) * weights[theirs, np.newaxis]
        pair, place = np.nonzero(lengths)
        # The row's set above each level is in the low m bits, and the baseline's in the high ones.
        above = ((1 << 2 * m) - 1 - np.cumsum(1 << order, axis=1))[pair, place]
        games, game = np.unique(above, return_inverse=True)
        shares = _shapley_of_switches(table, games >> m, (games >> m ^ games) & (1 << m) - 1)
        entries = lengths[pair, place], (ours[pair] - ours[0], game)
        shape = ours[-1] + 1 - ours[0], len(games)
        values[ours[0] : ours[-1] + 1] += sparse.coo_array(entries, shape=shape) @ shares
    return values


def _shapley_of_switches(table: FloatArray, starts: IntArray, players: IntArray) -> FloatArray:
    """Return the Shapley values of each game S ↦ table[start xor S] among its `players`."""
    criteria = np.arange(criteria_count(table))
    values, counts = np.zeros((len(starts), len(criteria))), np.bitwise_count(players)
    for count in np.unique(counts[counts > 0]).tolist():
        # A coalition counts against the players outside it, and for those in it.
        weight = np.append(shapley(np.arange(count), np.arange(count)[::-1]), 0.0)
        sizes = subset_sizes(count)
        against, both = weight[sizes], (weight[sizes] + weight[sizes - 1])[:, np.newaxis]
        alike = np.flatnonzero(counts == count)
        for games in (alike[chunk] for chunk in chunks(len(alike), 1 << count)):
            members = np.nonzero(players[games, np.newaxis] >> criteria & 1)[1].reshape(-1, count).T
            masks = np.empty((1 << count, len(games)), dtype=np.int64)
            masks[0] = starts[games]
            for i, member in enumerate(members):
                np.bitwise_xor(masks[: 1 << i], 1 << member, out=masks[1 << i : 2 << i])
            worth = table.take(masks)
            lost = against @ worth
            worth *= both
            for member in members[::-1]:
                worth, with_it = worth.reshape(2, -1, len(games))
                values[games, member] = with_it.sum(axis=0) - lost
                worth += with_it
    return values
