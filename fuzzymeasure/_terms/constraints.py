"""What a constraint is: rows of a matrix, or a user's callback."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._errors import InputError
from fuzzymeasure._terms.term import Atom, Immutable
from fuzzymeasure._terms.unknowns import Point
from fuzzymeasure._types import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class Rows:
    """matrix·μ + margins·Margin() ≥ bounds, with equality where `equal`."""

    matrix: sparse.csr_array
    margins: FloatArray
    bounds: FloatArray
    equal: BoolArray

    @classmethod
    def at_least(cls, matrix: Any, bound: float, margin: float = 0.0) -> "Rows":
        return cls._alike(matrix, bound, margin, equal=False)

    @classmethod
    def equal_to(cls, matrix: Any, bound: float, margin: float = 0.0) -> "Rows":
        return cls._alike(matrix, bound, margin, equal=True)

    @classmethod
    def between(cls, matrix: Any, low: float, high: float, margin: float = 0.0) -> "Rows":
        if low == high:
            return cls.equal_to(matrix, low, margin)
        sides = [cls.at_least(matrix, low, margin)] if low > -np.inf else []
        sides += [cls.at_least(-matrix, -high, -margin)] if high < np.inf else []
        return cls.stack(sides, matrix.shape[1])

    @classmethod
    def stack(cls, blocks: Sequence["Rows"], size: int) -> "Rows":
        if len(blocks) <= 1:
            return blocks[0] if blocks else _no_rows(size)
        return cls(
            sparse.vstack([block.matrix for block in blocks], format="csr"),
            np.concatenate([block.margins for block in blocks]),
            np.concatenate([block.bounds for block in blocks]),
            np.concatenate([block.equal for block in blocks]),
        )

    def __len__(self) -> int:
        return self.bounds.size

    def violation(self, point: Point, *, relative: bool = False) -> float:
        """Return by how much the worst row is missed; if `relative`, in each row's `units`."""
        if not len(self) or not point.scale:
            return 0.0
        slack = self.matrix @ point.normalized + self.margins * point.margin - self.bounds
        missed = np.where(self.equal, np.abs(slack), -slack) / (self.units if relative else 1.0)
        return float(missed.max(initial=0.0))

    @cached_property
    def units(self) -> FloatArray:
        """1 for each row, or more where its scores are so large that rounding shows."""
        return np.maximum(abs(self.matrix).max(axis=1).toarray().ravel() / 100, 1.0)

    @classmethod
    def _alike(cls, matrix: Any, bound: float, margin: float, *, equal: bool) -> "Rows":
        rows = matrix.shape[0]
        margins, bounds = np.full(rows, float(margin)), np.full(rows, float(bound))
        return cls(sparse.csr_array(matrix), margins, bounds, np.full(rows, equal))


@lru_cache(maxsize=32)
def _no_rows(size: int) -> Rows:
    return Rows.at_least(sparse.csr_array((0, size)), 0.0)


class Constraint(Immutable):
    """Something that the measure must meet."""

    def _atoms(self) -> tuple[Atom, ...]:
        """Return the quantities that it speaks of."""
        return ()

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"The constraint {self!r} is neither true nor false. For a chain such as "
            "low <= q <= high, write q.between(low, high); give several constraints in a list."
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class LinearConstraint(Constraint, ABC):
    """A constraint that is linear in the measure."""

    @abstractmethod
    def _rows(self, coordinates: Coordinates) -> Rows: ...
