"""The min-terms of rows: the design of Möbius coefficients.

Past a small size they are never held whole. They are computed anew a block of rows at a time,
in buffers that stay in the processor's cache, so memory does not grow with rows × coefficients.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property, lru_cache, partial, reduce
from itertools import groupby
from typing import Any

import numpy as np

from fuzzymeasure._clock import stop_if_abandoned
from fuzzymeasure._coordinates.designs import Design, Directions
from fuzzymeasure._dense import add_products
from fuzzymeasure._inputs.tables import read_only
from fuzzymeasure._types import FloatArray, IntArray, Members

_CACHED_ENTRIES, _HELD_ENTRIES = 1 << 20, 1 << 23
"""A design of up to so many entries is held whole: always, and if it is applied very often."""
_HUGE_ENTRIES, _ROWS_OF_OVERHEAD = 100_000_000, 5_000
"""The size from which products are compiled, and the rows that count for the products' number."""
_STRETCH_ROWS = 3072
"""The rows of one step of a long product. Ctrl-C gets through between two."""
_BLOCK_BYTES, _BLOCK_ROWS = 1 << 18, 256
"""The size of a block of terms, and the fewest rows at which NumPy and BLAS keep their speed."""
_FLAT_ROW = 1e-14
"""A row with less than this share of the greatest curvature is lost in the Hessian's rounding."""


class MinTermDesign(Design):
    """min(x_i for i in T) for each row x and subset T, less the same for a second side, if any.

    The subsets are in cardinality order. `members` has a line for each, padded with its last.
    """

    def __init__(
        self, subsets: tuple[Members, ...], members: IntArray, sides: list[FloatArray]
    ) -> None:
        self._subsets, self._members, self._size = subsets, members, len(members)
        self._sides = [read_only(np.ascontiguousarray(side.T)) for side in sides]
        self._rows, self.entries = len(sides[0]), len(members) * len(sides[0])
        self.expect(self._rows)
        self._is_held = self.entries <= _CACHED_ENTRIES
        self._last: tuple[FloatArray, FloatArray] | None = None

    def held(self) -> Design:
        if self._is_held or self.entries > _HELD_ENTRIES:
            return self
        held = copy(self)
        held._is_held = True
        return held

    def expect(self, rows: int) -> None:
        """Choose the loops that suit so many rows, of which its own may be only one block."""
        self._is_compiled = is_huge(self._size, rows) and self._members.shape[1] > 1

    @cached_property
    def matrix(self) -> FloatArray:
        terms = np.empty((len(self._sides), self._size, self._rows))
        for columns, out in zip(self._sides, terms, strict=True):
            out[: len(columns)] = columns
            for stem, last, places in self._runs:
                np.minimum(_least(columns, stem), columns[last], out=out[places])
        return reduce(np.subtract, terms).T

    def on_rows(self, rows: IntArray | slice) -> Design:
        return MinTermDesign(self._subsets, self._members, [s[:, rows].T for s in self._sides])

    def take(self, rows: slice) -> FloatArray:
        return self.matrix[rows] if self._is_held else self.on_rows(rows).matrix

    def apply(self, vector: FloatArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return self.matrix @ vector
        if not vector.any():
            return np.zeros(self._rows)
        # A step, its bound and the check all ask for the same scores.
        if (last := self._last) is None or not np.array_equal(last[0], vector):
            last = self._last = vector.copy(), read_only(self._scores(vector))
        return last[1]

    def _scores(self, vector: FloatArray) -> FloatArray:
        if self._is_held:
            return self.matrix @ vector
        used, scores = np.flatnonzero(vector), np.zeros(self._rows)
        members, coefficients = self._members[used], vector[used]
        if not self._is_compiled:
            return np.concatenate([coefficients @ block for _, block in self._terms(members)])
        from fuzzymeasure._coordinates.compiled_terms import add_scores

        for sign, side, rows in self._stretches():
            add_scores(side, rows.start, sign * coefficients, members, scores[rows])
        return scores

    def transpose(self, slopes: FloatArray) -> FloatArray:
        if self._is_held or self._is_compiled:
            return self.transpose_at(slopes, slice(None))
        count = len(self._sides[0])
        total, buffer = np.zeros(self._size), np.empty((count, _STRETCH_ROWS))
        for sign, side, rows in self._stretches():
            columns, weights = side[:, rows], sign * slopes[rows]
            total[:count] += columns @ weights
            for stem, last, places in self._runs:
                out = buffer[: places.stop - places.start, : weights.size]
                total[places] += np.minimum(_least(columns, stem), columns[last], out=out) @ weights
        return total

    def transpose_at(self, slopes: FloatArray, wanted: IntArray | slice) -> FloatArray:
        if self._is_held:
            return slopes @ self.matrix
        members, total = self._members[wanted], np.zeros(self._size)
        sums = np.zeros(len(members))
        if self._is_compiled:
            from fuzzymeasure._coordinates.compiled_terms import add_sums

            for sign, side, rows in self._stretches():
                add_sums(side, rows.start, sign * slopes[rows], members, sums)
        else:
            sums += sum(block @ slopes[rows] for rows, block in self._terms(members))
        total[wanted] = sums
        return total

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        features = directions.integrals if directions else partial(extremes, self._members.T)
        size = directions.matrix.shape[1] if directions else self._size
        precision = directions.precision if directions else np.float64
        height, unit = size + len(border), weights.max() or 1.0  # so that no product underflows
        # Rows far from the threshold have next to no curvature, and are often the majority.
        kept = np.flatnonzero(weights / unit > _FLAT_ROW)
        # Each block also rewrites the Gram matrix, so a larger one gets longer blocks.
        longer, row_bytes = min(2 * height, 3 * _BLOCK_ROWS), max(height, 1) * precision().nbytes
        step = max(_BLOCK_ROWS, longer, _BLOCK_BYTES // row_bytes)
        buffers = np.empty((len(self._sides) + 1, height * min(step, kept.size)), precision)
        upper: Any = np.zeros((height, height), precision, order="F")
        for start in range(0, kept.size, step):
            stop_if_abandoned()
            part = slice(start, start + step)
            rows = part if kept.size == self._rows else kept[part]
            roots = np.sqrt(weights[rows] / unit)
            shape = len(buffers), height, roots.size
            *blocks, scratch = buffers[:, : height * roots.size].reshape(shape)
            for side, block in zip(self._sides, blocks, strict=True):
                # A positive factor commutes with min and max, so it is applied to the criteria.
                columns = np.multiply(side[:, rows], roots, order="C", dtype=precision)
                features(columns, block[:size], scratch[:size])
            if len(blocks) > 1:
                blocks[0][:size] -= blocks[1][:size]
            np.multiply(border[:, rows], roots, out=blocks[0][size:])
            upper = add_products(upper, blocks[0])
        gram = np.add(upper, upper.T, dtype=np.float64)
        gram *= unit
        gram.flat[:: len(gram) + 1] /= 2
        return gram

    @cached_property
    def _runs(self) -> list[tuple[Members, Any, slice]]:
        return _runs_of(self._subsets)

    def _stretches(self) -> Iterator[tuple[float, FloatArray, slice]]:
        """Yield each side with its sign, for some rows at a time."""
        for sign, side in zip((1.0, -1.0), self._sides, strict=False):
            for start in range(0, self._rows, _STRETCH_ROWS):
                stop_if_abandoned()
                yield sign, side, slice(start, start + _STRETCH_ROWS)

    def _terms(self, members: IntArray) -> Iterator[tuple[slice, FloatArray]]:
        """Yield some rows, and these subsets × those rows in a buffer that the next overwrite."""
        by_depth, size = members.T.copy(), len(members)
        step = max(_BLOCK_ROWS, _BLOCK_BYTES // (8 * size or 1))
        buffers = np.empty((len(self._sides) + 1, size * min(step, self._rows)))
        for start in range(0, self._rows, step):
            stop_if_abandoned()
            width = min(step, self._rows - start)
            rows, shape = slice(start, start + width), (len(buffers), size, width)
            *blocks, scratch = buffers[:, : size * width].reshape(shape)
            for side, block in zip(self._sides, blocks, strict=True):
                extremes(by_depth, side[:, rows].copy(), block, scratch)
            if len(blocks) > 1:
                blocks[0] -= blocks[1]
            yield rows, blocks[0]


@lru_cache(maxsize=32)
def _runs_of(subsets: tuple[Members, ...]) -> list[tuple[Members, Any, slice]]:
    """Group the subsets that differ only in their last: the stem, those last, and their places."""
    runs, start = [], 0
    for stem, group in groupby(subsets, key=lambda subset: subset[:-1]):
        last = [subset[-1] for subset in group]
        unbroken = last[-1] - last[0] == len(last) - 1  # then NumPy need not copy their columns
        places = slice(start, start := start + len(last))
        runs.append((stem, slice(last[0], last[-1] + 1) if unbroken else last, places))
    return runs[1:]


def _least(columns: FloatArray, members: Members) -> FloatArray:
    return reduce(np.minimum, [columns[i] for i in members])


def is_huge(size: int, rows: int) -> bool:
    """Tell whether compiled loops soon win back the second that numba takes to load.

    Many coefficients mean many products, even on few rows.
    """
    return size * (rows + _ROWS_OF_OVERHEAD) >= _HUGE_ENTRIES


def extremes(
    members: IntArray, columns: FloatArray, out: FloatArray, scratch: FloatArray, maxima: int = 0
) -> None:
    """Write the minimum over each column of `members`, but the maximum for the last `maxima`."""
    minima = len(out) - maxima
    # In its default mode, `take` would copy twice.
    columns.take(members[0], axis=0, out=out, mode="clip")
    for member in members[1:]:
        columns.take(member, axis=0, out=scratch, mode="clip")
        np.minimum(out[:minima], scratch[:minima], out=out[:minima])
        if maxima:
            np.maximum(out[minima:], scratch[minima:], out=out[minima:])
