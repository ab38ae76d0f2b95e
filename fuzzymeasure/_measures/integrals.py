"""The Choquet, Šipoš and Sugeno integrals of many rows, a chunk at a time."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fuzzymeasure._chunks import chunks
from fuzzymeasure._measures.storage import Block, BySize, SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._types import FloatArray, IntArray

_TIE = 1e-9
"""Scores that differ by less share the slope of a minimum."""

_OfRows: TypeAlias = Callable[[Any, FloatArray], FloatArray]


def _in_chunks(form: Callable[[Storage], Storage]) -> Callable[[_OfRows], _OfRows]:
    """Let an integral see the function in this form, and a chunk of rows at a time."""

    def decorate(integral: _OfRows) -> _OfRows:
        @wraps(integral)
        def of_all_rows(function: Storage, rows: FloatArray) -> FloatArray:
            function = form(function)
            parts = [rows[chunk] for chunk in chunks(len(rows), 2 * function.count)] or [rows]
            return np.concatenate([integral(function, part) for part in parts])

        return of_all_rows

    return decorate


def _by_sets_or_size(function: Storage) -> Storage:
    return function if isinstance(function, BySize) else function.sparse()


@_in_chunks(compact)
def choquet(function: Storage, rows: FloatArray) -> FloatArray:
    """Return v(∅) + Σ_{T≠∅} m(T)·min_{i∈T} x_i for each row x."""
    result = np.full(len(rows), at_empty := function.value(()))
    if isinstance(function, BySize):
        return result + np.sort(rows) @ function.weights[::-1]
    if isinstance(function, ValueTable):
        order = np.argsort(rows, axis=1)
        steps = np.diff(np.take_along_axis(rows, order, axis=1), axis=1, prepend=0.0)
        return result + np.einsum("ij,ij->i", steps, function.along_chains(order) - at_empty)
    return result + sum(sets.coefficients @ minima for sets, minima in _minima(function, rows))


@_in_chunks(_by_sets_or_size)
def choquet_shares(function: SparseMobius | BySize, rows: FloatArray) -> FloatArray:
    """Return Σ_{T∋i} m(T)·min_{j∈T} x_j / |T| for each row x and criterion i.

    These are the Shapley values of the game S ↦ C(x with the criteria outside S at 0).
    """
    if isinstance(function, BySize):  # the criteria that reach a level share its value equally
        each = np.cumsum(function.weights) / np.arange(1, function.count + 1)
        by_rank = np.cumsum(np.diff(np.sort(rows), prepend=0.0) * each[::-1], axis=1)
        return np.take_along_axis(by_rank, rows.argsort().argsort(), axis=1)
    shares = np.zeros(rows.shape[::-1])
    for sets, minima in _minima(function, rows):
        amounts = np.repeat(sets.coefficients / sets.size, sets.size)
        shares += to_members(sets.members, amounts, function.count) @ minima
    return shares.T


@_in_chunks(_by_sets_or_size)
def choquet_slopes(function: SparseMobius | BySize, rows: FloatArray) -> FloatArray:
    """Return the slope of C(x) in each x_i, so that C(x) = Σ_i slope_i·x_i.

    Each m(T) goes to the least x_i in T, and in equal parts to those that tie for it.
    """
    if isinstance(function, BySize):
        ties = np.cumsum(np.diff(np.sort(rows), prepend=-np.inf) > _TIE) - 1
        means = np.bincount(ties, np.tile(function.weights[::-1], len(rows))) / np.bincount(ties)
        return np.take_along_axis(means[ties].reshape(rows.shape), rows.argsort().argsort(), axis=1)
    slopes, columns = np.zeros(rows.shape[::-1]), np.ascontiguousarray(rows.T)
    for sets, minima in _minima(function, rows):
        least = columns[sets.members.T] <= minima + _TIE
        parts = (least / least.sum(axis=0)).reshape(sets.members.size, len(rows))
        amounts = np.tile(sets.coefficients, sets.size)
        slopes += to_members(sets.members.T.reshape(-1, 1), amounts, function.count) @ parts
    return slopes.T


@_in_chunks(compact)
def sipos(function: Storage, rows: FloatArray) -> FloatArray:
    """Return C(x⁺) − C(x⁻) for each row x."""
    return choquet(function, np.maximum(rows, 0)) - choquet(function, np.maximum(-rows, 0))


@_in_chunks(compact)
def sugeno(function: Storage, rows: FloatArray) -> FloatArray:
    """Return max_j min(x_(j), v(A_j)) for each row x."""
    order = np.argsort(rows, axis=1)
    ascending = np.take_along_axis(rows, order, axis=1)
    return np.minimum(ascending, _chain_values(function, order)).max(axis=1)


def _chain_values(function: Storage, order: IntArray) -> FloatArray:
    """Return v(A_j) for each row and j, where A_j holds the criteria order[row, j:]."""
    if not isinstance(function, SparseMobius):
        return function.along_chains(order)
    # T lies in A_j for every j up to the lowest rank among its members.
    cells = np.argsort(order, axis=1) + function.count * np.arange(len(order))[:, None]
    leaving = np.zeros(order.size)
    for (_, coefficients), lowest in _minima(function, cells):
        leaving += np.bincount(lowest.ravel(), np.repeat(coefficients, len(order)), order.size)
    return function.value(()) + np.cumsum(leaving.reshape(order.shape)[:, ::-1], axis=1)[:, ::-1]


def to_members(members: np.ndarray, amounts: FloatArray, count: int) -> sparse.csc_array:
    """Return criteria × sets, which holds one amount for each member of each set."""
    starts = np.arange(0, members.size + 1, members.shape[1])
    return sparse.csc_array((amounts.ravel(), members.ravel(), starts), shape=(count, len(members)))


def _minima(function: SparseMobius, rows: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    """Yield a few non-empty subsets at a time, with their minima by row."""
    columns = np.ascontiguousarray(rows.T)
    for block in (block for block in function.blocks if block.size):
        for sets in chunks(len(block.members), 2 * len(rows)):
            first, *others = block.members[sets].T
            minima = columns[first]
            for member in others:
                np.minimum(minima, columns[member], out=minima)
            yield Block(block.members[sets], block.coefficients[sets]), minima
