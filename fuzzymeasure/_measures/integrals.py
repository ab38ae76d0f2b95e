"""The Choquet, Šipoš and Sugeno integrals of many rows, a chunk at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from fuzzymeasure._measures.storage import SparseMobius, Storage, ValueTable, compact
from fuzzymeasure._types import FloatArray, IntArray

_CHUNK_ENTRIES = 1 << 16
"""The size of a working array: small enough for the processor's cache."""
_SHARED_ENTRIES = 1 << 18
"""The same for `choquet_shares`, whose matrix product gains from more rows at once."""
_TIE = 1e-9


def choquet(function: Storage, rows: FloatArray) -> FloatArray:
    """Return v(∅) + Σ_{T≠∅} m(T)·min_{i∈T} x_i for each row x."""
    return _by_chunks(_choquet, function, rows)


def choquet_shares(function: Storage, rows: FloatArray) -> FloatArray:
    """Return Σ_{T∋i} m(T)·min_{j∈T} x_j / |T| for each row x and criterion i.

    These are the Shapley values of the game S ↦ C(x with the criteria outside S at 0).
    """
    result = np.zeros(rows.shape)
    for block in (block for block in function.sparse().blocks if block.size):
        shares = np.zeros((len(block.members), function.count))
        np.put_along_axis(shares, block.members, block.coefficients[:, None] / block.size, axis=1)
        step = max(1, _SHARED_ENTRIES // block.members.size)
        for start in range(0, len(rows), step):
            chunk = slice(start, start + step)
            result[chunk] += rows[chunk][:, block.members].min(axis=2) @ shares
    return result


def choquet_slopes(function: Storage, rows: FloatArray) -> FloatArray:
    """Return the slope of C(x) in each x_i, so that C(x) = Σ_i slope_i·x_i.

    Each m(T) goes to the least x_i in T, and in equal parts to those that tie for it.
    """
    result = np.zeros(rows.shape)
    for block in (block for block in function.sparse().blocks if block.size):
        slopes = np.zeros((block.members.size, function.count))
        slopes[np.arange(block.members.size), block.members.ravel()] = np.repeat(
            block.coefficients, block.size
        )
        step = max(1, _SHARED_ENTRIES // block.members.size)
        for start in range(0, len(rows), step):
            entries = rows[start : start + step][:, block.members]
            least = entries <= entries.min(axis=2, keepdims=True) + _TIE
            parts = least / least.sum(axis=2, keepdims=True)
            result[start : start + step] += parts.reshape(len(parts), -1) @ slopes
    return result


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
