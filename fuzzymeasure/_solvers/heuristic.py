"""Heuristic least mean squares, by the rules with which kappalab gives its numbers.

After Grabisch (1995), "A new algorithm for identifying fuzzy measures and its application to
pattern recognition", FUZZ-IEEE/IFES, pages 145-150.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import positive_number, whole_number
from fuzzymeasure._lattice.subsets import subset_sizes
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import FloatArray

_SMALL_ERROR = 1e-6
"""A pass in which no error exceeds this share of the largest target is the last."""


class HeuristicLeastSquares(Picklable, Solver):
    """Grabisch's heuristic least mean squares (HLMS), for comparison with the exact solvers.

    It starts at the arithmetic mean. In each pass, the rows in the order given move the values on
    their own chains of subsets against their errors, as far as the neighbours allow. Each value
    that no row uses is then set midway between its nearest neighbours. It ends when the errors met
    in a pass no longer fall, which is seldom at the optimum. The answer is the last pass's measure.

    It takes one squared `EmpiricalRisk` on an unrestricted measure, at a fixed scale and without
    constraints. The solver name "hlms" stands for it with its defaults.

    Args:
        learning_rate: the share of a row's error that its step removes, above 0 and up to 1.
        max_passes: the most passes over the rows.
    """

    name = "hlms"
    _runs_to_end = True

    def __init__(self, *, learning_rate: float = 0.05, max_passes: int = 500) -> None:
        self._rate = positive_number("learning_rate", learning_rate)
        self._max_passes = whole_number("max_passes", max_passes)
        if self._rate > 1:
            raise InputError(f"learning_rate must be at most 1; got {learning_rate!r}.")

    def _saved(self) -> dict[str, Any]:
        return {"learning_rate": self._rate, "max_passes": self._max_passes}

    def declines(self, model: Any) -> str | None:
        """Return why this solver cannot take the model, or None if it can."""
        if model.k_additive < len(model.criteria):
            return "it moves the value of every subset, so it takes no k_additive or interactions"
        if model.least_squares() is None:
            return (
                'it takes one EmpiricalRisk("squared", X, y) on monotone measures, with rows in '
                "memory, a fixed scale, and no other term or constraint"
            )
        return None

    def iterates(self, model: Any) -> Iterator[Any]:
        """Yield the start, and then the measure after each pass."""
        start, (matrix, targets, weights) = model.start(), model.least_squares()
        lattice, before = _Lattice(start, matrix, targets, weights, self._rate), np.inf
        yield start
        for _ in range(self._max_passes):
            errors = lattice.follow_rows()
            lattice.fill_unused()
            yield lattice.vector()
            error = weights @ errors**2
            if error >= before or np.abs(errors).max() <= _SMALL_ERROR * np.abs(targets).max():
                break
            before = error

    def __repr__(self) -> str:
        return f"HeuristicLeastSquares(learning_rate={self._rate:g}, max_passes={self._max_passes})"


class _Lattice:
    """The values of all subsets in binary order, and each row's factors on its chain of them."""

    def __init__(
        self, start: FloatArray, matrix: Any, targets: FloatArray, weights: FloatArray, rate: float
    ) -> None:
        self._values = [0.0, *start[:-1].tolist(), 1.0]
        count = start.size.bit_length()
        # The vector of two criteria holds Möbius coefficients. Only the last is no value.
        self._has_coefficients, self._bits = count == 2, [1 << i for i in range(count)]
        if self._has_coefficients:
            matrix = sparse.csr_array(matrix @ np.array([[1, 0, 0], [0, 1, 0], [-1, -1, 1]]))
        self._factors = matrix[:, :-1].sorted_indices()
        self._rests = matrix[:, [-1]].toarray().ravel() - targets
        # No row, however heavy, may overshoot its target.
        shares = weights * min(rate / weights.mean(), 1 / weights.max())
        squares = self._factors.power(2).sum(axis=1)
        self._rates = shares / np.where(squares > 0, squares, np.inf)
        self._sizes = subset_sizes(count)
        self._is_unused = np.ones(start.size + 1, dtype=np.bool_)
        self._is_unused[[0, -1]] = self._is_unused[self._factors.nonzero()[1] + 1] = False

    def vector(self) -> FloatArray:
        free = self._values[1:-1]
        return np.array([*free, 1 - sum(free) if self._has_coefficients else 1.0])

    def follow_rows(self) -> FloatArray:
        """Move each value by −rate·e·d / Σd², but not past a neighbour, and return the errors e."""
        values, bits, matrix, errors = self._values, self._bits, self._factors, []
        spans = pairwise(matrix.indptr.tolist())
        for (start, end), rest, rate in zip(
            spans, self._rests.tolist(), self._rates.tolist(), strict=True
        ):
            subsets, factors = matrix.indices[start:end] + 1, matrix.data[start:end]
            chain = list(zip(subsets.tolist(), factors.tolist(), strict=True))
            errors.append(error := rest + sum([d * values[subset] for subset, d in chain]))
            if error > 0:  # the smallest subset falls first, which makes room for the next
                for subset, d in chain:
                    lowest = max([values[subset ^ bit] for bit in bits if subset & bit])
                    values[subset] = max(values[subset] - rate * error * d, lowest)
            else:
                for subset, d in reversed(chain):
                    highest = min([values[subset | bit] for bit in bits if not subset & bit])
                    values[subset] = min(values[subset] - rate * error * d, highest)
        return np.array(errors)

    def fill_unused(self) -> None:
        """Set each value that no row uses midway between its nearest neighbours, size by size."""
        values = np.array(self._values)
        for size in np.unique(self._sizes[self._is_unused]):
            subsets = np.flatnonzero(self._is_unused & (self._sizes == size))
            others = subsets[:, np.newaxis] ^ self._bits
            is_part, around = others < subsets[:, np.newaxis], values[others]
            below = around.max(axis=1, where=is_part, initial=0.0)
            values[subsets] = (below + around.min(axis=1, where=~is_part, initial=1.0)) / 2
        self._values = values.tolist()
