"""`SetFunction`: any real function on the subsets of named criteria."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import list_names, positions
from fuzzymeasure._inputs.tables import read_table
from fuzzymeasure._measures import algebra, dispersion, indices, integrals, reading
from fuzzymeasure._measures.derivative_signs import find_dip
from fuzzymeasure._measures.storage import ROUNDING, SparseMobius, Storage, ValueTable
from fuzzymeasure._types import Data, FloatArray, Members, Name, Subset


class SetFunction:
    """A real function v on the subsets of named criteria. It is immutable.

    Build one with `from_values`, `from_mobius`, `from_frame` or `from_json`. A subset is any
    iterable of names, or one name alone. Below, m(T) is the Möbius coefficient of T, so that
    v(S) = Σ_{T⊆S} m(T).
    """

    __slots__ = ("_criteria", "_storage")
    _criteria: tuple[Name, ...]
    _storage: Storage

    def __init__(self, *_: Any, **__: Any) -> None:
        name = type(self).__name__
        raise InputError(f"Build a {name} with {name}.from_values or {name}.from_mobius.")

    @classmethod
    def from_values(cls, values: Data, *, order: str | None = None, criteria: Any = None) -> Self:
        """Build the function from the value of every subset.

        Args:
            values: A vector of 2^m numbers, the empty set first; or a mapping from subsets, in
                which only the empty set may be left out.
            order: For a vector: "cardinality" (by size) or "binary" (criterion i is bit i).
            criteria: The names, or a count. By default 0 .. m-1 for a vector, and the order of
                first appearance for a mapping.
        """
        return cls._checked(*reading.read_values(values, order, criteria))

    @classmethod
    def from_mobius(cls, mobius: Data, *, order: str | None = None, criteria: Any = None) -> Self:
        """Build the function from Möbius coefficients, of which only the non-zero are stored.

        Args:
            mobius: A vector of 2^m numbers, or a mapping from subsets; the rest is then 0.
            order: As for `from_values`.
            criteria: As for `from_values`.
        """
        return cls._checked(*reading.read_mobius(mobius, order, criteria))

    @property
    def criteria(self) -> tuple[Name, ...]:
        """The names of the criteria, in order."""
        return self._criteria

    @property
    def k_additive(self) -> int:
        """The least k ≥ 1 with m(T) = 0 for all |T| > k; if built from values, up to rounding."""
        return max(1, self._storage.degree())

    def value(self, subset: Subset) -> float:
        """Return v(subset)."""
        return self._storage.value(positions(subset, self._criteria))

    def mobius(self, subset: Subset) -> float:
        """Return m(subset)."""
        return self._storage.mobius(positions(subset, self._criteria))

    def to_values(self, *, order: str) -> FloatArray:
        """Return all 2^m values, in the `order` "cardinality" or "binary"."""
        return reading.in_order(self._storage.value_table(), order)

    def to_mobius(self, *, order: str) -> FloatArray:
        """Return all 2^m Möbius coefficients, in the `order` "cardinality" or "binary"."""
        return reading.in_order(self._storage.mobius_table(), order)

    def choquet(self, X: Data) -> FloatArray:
        """Return the Choquet integral v(∅) + Σ_{T≠∅} m(T)·min_{i∈T} x_i of each row of `X`.

        `X` is a table with a column for each criterion, or one row.
        """
        return integrals.choquet(self._storage, self._rows(X))

    def sipos(self, X: Data) -> FloatArray:
        """Return the Šipoš integral C(x⁺) − C(x⁻) of each row of `X`, with C as in `choquet`."""
        return integrals.sipos(self._storage, self._rows(X))

    def shapley_values(self) -> pd.Series:
        """Return each criterion's importance Σ_{T∋i} m(T) / |T|. They sum to v(all) − v(∅)."""
        return self._by_criterion(indices.shapley_values(self._storage), "shapley")

    def banzhaf_values(self) -> pd.Series:
        """Return each criterion's mean gain v(S ∪ i) − v(S), all subsets S counting alike."""
        return self._by_criterion(indices.banzhaf_values(self._storage), "banzhaf")

    def interaction(self, subset: Subset) -> float:
        """Return Σ_{T⊇A} m(T) / (|T| − |A| + 1) for the subset A; for one name, its importance."""
        return indices.interaction(self._storage, positions(subset, self._criteria))

    def interaction_matrix(self) -> pd.DataFrame:
        """Return the interaction of every pair, with 0 on the diagonal."""
        names = list(self._criteria)
        return pd.DataFrame(indices.interaction_matrix(self._storage), index=names, columns=names)

    def orness(self) -> float:
        """Return how near the integral is to the maximum (1) rather than the minimum (0)."""
        return indices.orness(self._of_several("orness"))

    def veto(self) -> pd.Series:
        """Return for each criterion how far a low score on it caps the integral; 1 is fully."""
        return self._by_criterion(indices.veto(self._of_several("veto")), "veto")

    def favor(self) -> pd.Series:
        """Return for each criterion how far a high score on it is enough; 1 is fully."""
        return self._by_criterion(indices.favor(self._of_several("favor")), "favor")

    def variance(self) -> float:
        """Return how uneven the gains are: 0 for the mean, and 1 for the minimum or maximum."""
        return dispersion.variance(self._of_several("variance"))

    def conjugate(self) -> Self:
        """Return v*(S) = v(all) + v(∅) − v(all ∖ S); for a measure, 1 − v(all ∖ S)."""
        return self._unchecked(self._criteria, algebra.conjugate(self._storage))

    def is_monotone(self, *, tolerance: float = ROUNDING) -> bool:
        """Tell whether v(S) ≤ v(S ∪ i) throughout, up to `tolerance` times the largest value."""
        return find_dip(self._storage, 1, self._slack(tolerance)) is None

    def __repr__(self) -> str:
        names = list_names(self._criteria)
        return f"{type(self).__name__}(criteria=[{names}], k_additive={self.k_additive})"

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable; build a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unchecked, (self._criteria, self._storage)

    @classmethod
    def _unchecked(cls, criteria: tuple[Name, ...], storage: Storage) -> Self:
        function = object.__new__(cls)
        object.__setattr__(function, "_criteria", tuple(criteria))
        object.__setattr__(function, "_storage", storage)
        return function

    @classmethod
    def _checked(cls, criteria: tuple[Name, ...], storage: Storage) -> Self:
        """Build from users' numbers. A subclass refuses here what it cannot hold."""
        return cls._unchecked(criteria, storage)

    @classmethod
    def _from_table(cls, criteria: tuple[Name, ...], values: FloatArray) -> Self:
        """Build, with no check, from a copy of 2^m values in binary order."""
        return cls._unchecked(criteria, ValueTable(np.array(values, dtype=np.float64)))

    @classmethod
    def _from_coefficients(
        cls, criteria: tuple[Name, ...], subsets: Sequence[Members], coefficients: FloatArray
    ) -> Self:
        """Build, with no check, from Möbius coefficients."""
        storage = SparseMobius.from_subsets(len(criteria), subsets, coefficients)
        return cls._unchecked(criteria, storage)

    def _coefficients(self) -> tuple[list[Members], FloatArray]:
        """Return the non-zero Möbius coefficients and their subsets, in cardinality order."""
        return self._storage.sparse().listed()

    def _reordered(self, criteria: Sequence[Name]) -> Self:
        """Return the same function with the same names in another order."""
        if (criteria := tuple(criteria)) == self._criteria:
            return self
        if set(criteria) != set(self._criteria):
            raise InputError(
                f"The {type(self).__name__} has the criteria {list_names(self._criteria)}, but "
                f"must have {list_names(criteria)}."
            )
        place = {name: position for position, name in enumerate(criteria)}
        return self._unchecked(criteria, self._storage.moved([place[n] for n in self._criteria]))

    def _rows(self, X: Data) -> FloatArray:
        return read_table(X, "X", self._criteria).values

    def _by_criterion(self, numbers: FloatArray, name: str) -> pd.Series:
        return pd.Series(numbers, index=list(self._criteria), name=name)

    def _of_several(self, index: str) -> Storage:
        if len(self._criteria) < 2:
            raise InputError(f"The {index} is defined only for two criteria or more.")
        return self._storage

    def _slack(self, tolerance: float) -> float:
        return finite_number("tolerance", tolerance, at_least=0) * self._storage.magnitude()
