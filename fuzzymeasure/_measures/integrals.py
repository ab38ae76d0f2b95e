"""The Choquet, Šipoš and Sugeno integrals of many rows, a chunk at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from fuzzymeasure._measures.storage import SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._types import FloatArray, IntArray

_CHUNK_ENTRIES = 1 << 16
"""The size of a working array: small enough for the processor's cache."""
_SHARED_ENTRIES, _SHARED_ROWS = 1 << 19, 256
"""The same where sets pass something to their members, which has a higher cost for each call."""
_TIE = 1e-9


def choquet(function: Storage, rows: FloatArray) -> FloatArray:
    """Return v(∅) + Σ_{T≠∅} m(T)·min_{i∈T} x_i for each row x."""
    return _by_chunks(_choquet, function, rows)


def choquet_shares(function: Storage, rows: FloatArray) -> FloatArray:
    """Return Σ_{T∋i} m(T)·min_{j∈T} x_j / |T| for each row x and criterion i.

    These are the Shapley values of the game S ↦ C(x with the criteria outside S at 0).
    """
    result = np.zeros(rows.shape[::-1])
    for chunk, members, coefficients, entries in _entries_of_sets(function, rows):
        shares = _to_members(members, coefficients / members.shape[1], len(result))
        result[:, chunk] += shares @ entries.min(axis=0)
    return result.T


def choquet_slopes(function: Storage, rows: FloatArray) -> FloatArray:
    """Return the slope of C(x) in each x_i, so that C(x) = Σ_i slope_i·x_i.

    Each m(T) goes to the least x_i in T, and in equal parts to those that tie for it.
    """
    result = np.zeros(rows.shape[::-1])
    for chunk, members, coefficients, entries in _entries_of_sets(function, rows):
        least = entries <= entries.min(axis=0) + _TIE
        parts = least / least.sum(axis=0)
        shares = _to_members(
            members.T.reshape(-1, 1), np.tile(coefficients, len(parts)), len(result)
        )
        result[:, chunk] += shares @ parts.reshape(members.size, -1)
    return result.T


def sipos(function: Storage, rows: FloatArray) -> FloatArray:
    """Return C(x⁺) − C(x⁻) for each row x."""
    return _by_chunks(_sipos, function, rows)


def sugeno(function: Storage, rows: FloatArray) -> FloatArray:
    """Return max_j min(x_(j), v(A_j)) for each row x."""
    return _by_chunks(_sugeno, function, rows)


def _by_chunks(
    integral: Callable[[Storage, FloatArray], FloatArray], function: Storage, rows: FloatArray
) -> FloatArray:
    function = compact(function)
    result = np.empty(len(rows))
    step = max(1, _CHUNK_ENTRIES // function.count)
    for start in range(0, len(rows), step):
        result[start : start + step] = integral(function, rows[start : start + step])
    return result


def _choquet(function: Storage, rows: FloatArray) -> FloatArray:
    result = np.full(len(rows), at_empty := function.value(()))
    if isinstance(function, ValueTable):
        order = np.argsort(rows, axis=1)
        steps = np.diff(np.take_along_axis(rows, order, axis=1), axis=1, prepend=0.0)
        return result + np.einsum("ij,ij->i", steps, _chain_values(function, order) - at_empty)
    for coefficients, minima in _minima(function, rows):
        result += coefficients @ minima
    return result


def _sipos(function: Storage, rows: FloatArray) -> FloatArray:
    return _choquet(function, np.maximum(rows, 0)) - _choquet(function, np.maximum(-rows, 0))


def _sugeno(function: Storage, rows: FloatArray) -> FloatArray:
    order = np.argsort(rows, axis=1)
    ascending = np.take_along_axis(rows, order, axis=1)
    return np.minimum(ascending, _chain_values(function, order)).max(axis=1)


def _chain_values(function: Storage, order: IntArray) -> FloatArray:
    """Return v(A_j) for each row and j, where A_j holds the criteria order[row, j:]."""
    if isinstance(function, ValueTable):
        return function.values[np.cumsum(1 << order[:, ::-1], axis=1)[:, ::-1]]
    # T lies in A_j for every j up to the lowest rank among its members.
    cells = np.argsort(order, axis=1) + function.count * np.arange(len(order))[:, None]
    leaving = np.zeros(order.size)
    for coefficients, lowest in _minima(function, cells):
        leaving += np.bincount(lowest.ravel(), np.repeat(coefficients, len(order)), order.size)
    return function.value(()) + np.cumsum(leaving.reshape(order.shape)[:, ::-1], axis=1)[:, ::-1]


def _entries_of_sets(
    function: Storage, rows: FloatArray
) -> Iterator[tuple[slice, np.ndarray, FloatArray, FloatArray]]:
    """Yield some rows and sets at a time, with their entries by member, set and row."""
    blocks = [block for block in function.sparse().blocks if block.size]
    count = max(_SHARED_ROWS, _SHARED_ENTRIES // (1 + sum(block.members.size for block in blocks)))
    for first_row in range(0, len(rows), count):
        chunk = slice(first_row, first_row + count)
        columns = np.ascontiguousarray(rows[chunk].T)
        for block in blocks:
            step = max(1, _SHARED_ENTRIES // (block.size * columns.shape[1]))
            for start in range(0, len(block.members), step):
                sets = slice(start, start + step)
                members = block.members[sets]
                yield chunk, members, block.coefficients[sets], columns[members.T]


def _to_members(members: np.ndarray, amounts: FloatArray, count: int) -> sparse.csc_array:
    """Return the matrix whose column for each set holds that set's amount at its members."""
    starts = np.arange(0, members.size + 1, members.shape[1])
    entries = np.repeat(amounts, members.shape[1])
    return sparse.csc_array((entries, members.ravel(), starts), shape=(count, len(members)))


def _minima(function: SparseMobius, rows: np.ndarray) -> Iterator[tuple[FloatArray, np.ndarray]]:
    """Yield a few non-empty subsets at a time: their coefficients, and their minima by row."""
    columns = np.ascontiguousarray(rows.T)
    step = max(1, _CHUNK_ENTRIES // len(rows))
    for block in (block for block in function.blocks if block.size):
        for start in range(0, len(block.coefficients), step):
            first, *others = block.members[start : start + step].T
            minima = columns[first]
            for member in others:
                np.minimum(minima, columns[member], out=minima)
            yield block.coefficients[start : start + step], minima
