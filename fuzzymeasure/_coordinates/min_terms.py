"""The min-terms of rows: the design of Möbius coefficients.

Past a small size they are never held whole. They are computed anew a block of rows at a time,
in buffers that stay in the processor's cache, so memory does not grow with rows × coefficients.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from fuzzymeasure._clock import stop_if_abandoned
from fuzzymeasure._coordinates.designs import Design, Directions
from fuzzymeasure._dense import add_products
from fuzzymeasure._inputs.tables import read_only
from fuzzymeasure._types import FloatArray, IntArray, Members

_BLOCK_BYTES = 1 << 18
_FEWEST_BLOCK_ROWS = 256  # below that, BLAS and NumPy's loops lose their speed
_CACHED_ENTRIES = 1 << 20
_HUGE_ENTRIES, _ROWS_OF_OVERHEAD = 100_000_000, 5_000
_COMPILED_ROWS = 2048
_FLAT_ROW = 1e-14
"""A row with less than this share of the greatest curvature is lost in the Hessian's rounding."""

_Features = Callable[[FloatArray, FloatArray, FloatArray], None]
"""Takes criteria × rows, writes features × rows, and may use a scratch array of that shape."""


class MinTermDesign(Design):
    """min(x_i for i in T) for each row x and subset T, less the same for the rows of `minus`."""

    def __init__(
        self,
        subsets: tuple[Members, ...],
        members: IntArray,
        rows: FloatArray,
        minus: FloatArray | None,
    ) -> None:
        self._subsets, self._members = subsets, members
        self._sides = [
            read_only(np.ascontiguousarray(side.T)) for side in (rows, minus) if side is not None
        ]
        self._size, self._rows = len(subsets), len(rows)

    @cached_property
    def matrix(self) -> FloatArray:
        terms = np.empty((len(self._sides), self._size, self._rows))
        for columns, out in zip(self._sides, terms, strict=True):
            self._all_terms(columns, out, out)
        return (terms[0] if len(terms) == 1 else terms[0] - terms[1]).T

    @property
    def entries(self) -> int:
        return self._size * self._rows

    def apply(self, vector: FloatArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return self.matrix @ vector
        used = np.flatnonzero(vector)
        members, coefficients = self._members[used], vector[used]
        if not self._is_compiled:
            return np.concatenate([coefficients @ block for block in self._blocks_of(members)])
        from fuzzymeasure._coordinates.compiled_terms import add_scores

        scores = np.zeros(self._rows)
        for sign, side, rows in self._stretches():
            add_scores(side, rows.start, sign * coefficients, members, scores[rows])
        return scores

    def transpose(self, slopes: FloatArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return slopes @ self.matrix
        if self._is_compiled:
            return self.transpose_at(slopes, np.arange(self._size))
        total, (count, order) = np.zeros(self._size), (len(self._sides[0]), self._members.shape[1])
        step = max(8 * _FEWEST_BLOCK_ROWS, _BLOCK_BYTES // (8 * count))
        buffers = np.empty((order - 1, count, step))

        def add_extensions(
            parent: int, term: FloatArray, columns: FloatArray, weights: FloatArray
        ) -> None:
            if parent not in self._extensions:
                return
            children, later = self._extensions[parent]
            depth = len(self._subsets[parent])
            terms = buffers[depth - 1, : children.stop - children.start, : term.size]
            total[children] += np.minimum(term, columns[later], out=terms) @ weights
            for offset in range(len(terms) if depth + 1 < order else 0):
                add_extensions(children.start + offset, terms[offset], columns, weights)

        for sign, side in zip((1.0, -1.0), self._sides, strict=False):
            for start in range(0, self._rows, step):
                columns, weights = (
                    side[:, start : start + step],
                    sign * slopes[start : start + step],
                )
                stop_if_abandoned()
                total[:count] += columns @ weights
                for criterion in range(count if order > 1 else 0):
                    add_extensions(criterion, columns[criterion], columns, weights)
        return total

    def transpose_at(self, slopes: FloatArray, wanted: IntArray) -> FloatArray:
        if self.entries <= _CACHED_ENTRIES:
            return self.transpose(slopes)
        members, sums, total = self._members[wanted], np.zeros(wanted.size), np.zeros(self._size)
        if self._is_compiled:
            from fuzzymeasure._coordinates.compiled_terms import add_sums

            for sign, side, rows in self._stretches():
                add_sums(side, rows.start, sign * slopes[rows], members, sums)
        else:
            for block in self._blocks_of(members):
                sums += block @ slopes[: block.shape[1]]
                slopes = slopes[block.shape[1] :]
        total[wanted] = sums
        return total

    def gram(
        self, weights: FloatArray, border: FloatArray, directions: Directions | None = None
    ) -> FloatArray:
        features = self._all_terms if directions is None else directions.integrals
        size = self._size if directions is None else directions.matrix.shape[1]
        precision = np.float64 if directions is None else directions.precision
        upper: Any = np.zeros((size + len(border),) * 2, precision, order="F")
        unit = weights.max() or 1.0  # so that no product underflows
        for block in self._blocks(features, size, weights / unit, border, precision):
            upper = add_products(upper, block)
        gram = np.add(upper, upper.T, dtype=np.float64)
        gram *= unit
        gram.flat[:: len(gram) + 1] /= 2
        return gram

    @property
    def _is_compiled(self) -> bool:
        return is_huge(self._size, self._rows) and self._members.shape[1] > 1

    def _stretches(self) -> Iterator[tuple[float, FloatArray, slice]]:
        """Yield each side with its sign, for so few rows at a time that Ctrl-C gets through."""
        for sign, side in zip((1.0, -1.0), self._sides, strict=False):
            for start in range(0, self._rows, _COMPILED_ROWS):
                stop_if_abandoned()
                yield sign, side, slice(start, start + _COMPILED_ROWS)

    def _blocks_of(self, members: IntArray) -> Iterator[FloatArray]:
        """Yield the terms of these subsets × rows."""

        def terms(columns: FloatArray, out: FloatArray, scratch: FloatArray) -> None:
            gather(columns, members[:, 0], out)
            for member in members.T[1:]:
                np.minimum(out, gather(columns, member, scratch), out=out)

        return self._blocks(terms, len(members))

    def _blocks(
        self,
        features: _Features,
        size: int,
        weights: FloatArray | None = None,
        border: FloatArray | None = None,
        precision: type[np.floating] = np.float64,
    ) -> Iterator[FloatArray]:
        """Yield features × rows above the border, times the roots of the weights, in one buffer."""
        border = np.empty((0, self._rows)) if border is None else border
        height = size + len(border)
        # Rows far from the threshold have next to no curvature, and are often the majority.
        kept = None if weights is None else np.flatnonzero(weights > _FLAT_ROW * weights.max())
        count = self._rows if kept is None else kept.size
        # Each block of a Gram matrix also rewrites that matrix, so a larger one gets longer blocks.
        longer = 0 if weights is None else min(2 * height, 3 * _FEWEST_BLOCK_ROWS)
        row_bytes = max(height, 1) * precision().nbytes
        step = max(_FEWEST_BLOCK_ROWS, longer, _BLOCK_BYTES // row_bytes)
        buffers = np.empty((len(self._sides) + 1, height * min(step, count)), precision)
        for start in range(0, count, step):
            stop_if_abandoned()
            width = min(step, count - start)
            rows = slice(start, start + width)
            chosen = rows if kept is None or count == self._rows else kept[rows]
            roots = 1.0 if weights is None else np.sqrt(weights[chosen])
            *outs, scratch = buffers[:, : height * width].reshape(len(buffers), height, width)
            for side, out in zip(self._sides, outs, strict=True):
                # A positive factor commutes with min and max, so it is applied to the criteria.
                columns = np.multiply(side[:, chosen], roots, order="C", dtype=precision)
                features(columns, out[:size], scratch[:size])
            if len(outs) > 1:
                outs[0][:size] -= outs[1][:size]
            np.multiply(border[:, chosen], roots, out=outs[0][size:])
            yield outs[0]

    @cached_property
    def _extensions(self) -> dict[int, tuple[slice, Any]]:
        return _extensions_of(self._subsets)

    def _all_terms(self, columns: FloatArray, out: FloatArray, scratch: FloatArray) -> None:
        out[: len(columns)] = columns
        for parent, (children, later) in self._extensions.items():
            np.minimum(out[parent], columns[later], out=out[children])


@lru_cache(maxsize=32)
def _extensions_of(subsets: tuple[Members, ...]) -> dict[int, tuple[slice, Any]]:
    """For each set with extensions by a later criterion: where they stand, and those criteria."""
    places, extensions = {subset: place for place, subset in enumerate(subsets)}, {}
    for parent, group in groupby(subsets, key=lambda subset: subset[:-1]):
        if parent:
            later = [subset[-1] for subset in group]
            start, run = places[(*parent, later[0])], slice(later[0], later[-1] + 1)
            unbroken = run.stop - run.start == len(later)  # then NumPy need not copy them
            extensions[places[parent]] = (
                slice(start, start + len(later)),
                run if unbroken else later,
            )
    return extensions


def is_huge(size: int, rows: int) -> bool:
    """Tell whether compiled loops soon win back the second that numba takes to load.

    Many coefficients mean many products, even on few rows.
    """
    return size * (rows + _ROWS_OF_OVERHEAD) >= _HUGE_ENTRIES


def gather(columns: FloatArray, chosen: IntArray, out: FloatArray) -> FloatArray:
    """Copy the chosen lines to `out`. In its default mode, NumPy would copy them twice."""
    return columns.take(chosen, axis=0, out=out, mode="clip")
