"""`SetFunction`: any real function on the subsets of named criteria."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, flag, whole_number
from fuzzymeasure._inputs.criteria import list_names, partition_by, positions, read_groups
from fuzzymeasure._inputs.tables import read_table
from fuzzymeasure._measures import (
    algebra,
    dispersion,
    expressions,
    families,
    frames,
    indices,
    integrals,
    json_format,
    reading,
    structure,
    subfamilies,
    validity,
)
from fuzzymeasure._measures.derivative_signs import find_violation
from fuzzymeasure._measures.distorted import restored
from fuzzymeasure._measures.notebook import function_html
from fuzzymeasure._measures.storage import (
    NEGLIGIBLE_SHARE,
    TOLERANCE,
    SparseMobius,
    Storage,
    ValueTable,
)
from fuzzymeasure._measures.violations import violations
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._types import Data, Expression, FloatArray, Members, Name, Subset


class SetFunction(Picklable):
    """A real function v on the subsets of named criteria. It is immutable.

    Build one with `from_values`, `from_mobius` or another `from_` method. A subset is any
    iterable of names, or one name alone. m(T) is the Möbius coefficient of T, so that
    v(S) = Σ_{T⊆S} m(T). A `tolerance` is the error forgiven, as a share of the largest value.
    `==` compares names and numbers exactly, in any order of the criteria.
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

    @classmethod
    def from_shapley(
        cls, shapley: Data, interactions: Data = None, *, criteria: Any = None
    ) -> Self:
        """Build the function with these indices that is 0 on the empty set.

        Args:
            shapley: One Shapley value a criterion: a sequence, a series or a mapping.
            interactions: A mapping from subsets of two criteria or more, or a matrix such as
                `interaction_matrix` gives. The rest is 0.
            criteria: The names; by default those of `shapley`.
        """
        return cls._checked(*families.from_indices(shapley, interactions, criteria))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, *, criteria: Any = None) -> Self:
        """Read a table such as `to_frame` gives, or a person types, with rows in any order.

        Args:
            frame: A column "subset" with cells such as "a, b", and a column "value" or "mobius".
            criteria: The names; by default in the order of the full set's row.
        """
        return cls._checked(*frames.from_frame(frame, criteria))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read the `text` that `to_json` wrote."""
        # Version 1 holds measures that are off by that much, and they come back exactly.
        return cls._checked(*json_format.from_json(text), kept=NEGLIGIBLE_SHARE)

    @property
    def criteria(self) -> tuple[Name, ...]:
        """The names of the criteria, in order."""
        return self._criteria

    @property
    def k_additive(self) -> int:
        """The least k ≥ 1 with m(T) = 0 for all |T| > k, up to rounding."""
        return structure.additivity(self._storage)

    def value(self, subset: Subset) -> float:
        """Return v(subset)."""
        return self._storage.value(positions(subset, self._criteria))

    def mobius(self, subset: Subset) -> float:
        """Return m(subset).

        Of a symmetric measure on more than 16 criteria, this and `interaction` can err by
        2^|subset| times the rounding of its values.
        """
        return self._storage.mobius(positions(subset, self._criteria))

    def to_values(self, *, order: str) -> FloatArray:
        """Return all 2^m values, in the `order` "cardinality" or "binary"."""
        return reading.in_order(self._storage.value_table(), order)

    def to_mobius(self, *, order: str) -> FloatArray:
        """Return all 2^m Möbius coefficients, in the `order` "cardinality" or "binary"."""
        return reading.in_order(self._storage.mobius_table(), order)

    def to_frame(self, *, mobius: bool = False) -> pd.DataFrame:
        """Return a table of all values or, with `mobius`, of the non-zero Möbius coefficients."""
        write = frames.mobius_frame if flag("mobius", mobius) else frames.value_frame
        return write(self._criteria, self._storage)

    def to_json(self) -> str:
        """Return JSON text that keeps the names and the numbers exactly."""
        return json_format.to_json(self._criteria, self._storage)

    def choquet(self, X: Data) -> Any:
        """Return the Choquet integral v(∅) + Σ_{T≠∅} m(T)·min_{i∈T} x_i of each row of `X`.

        `X` is a table with a column for each criterion, or one row. It may also hold CVXPY
        expressions, like `x` in `hypograph`. The result is then an expression: concave if v is
        supermodular, and convex if it is submodular. Any other v needs `hypograph`.
        """
        if expressions.holds_expression(X):
            return expressions.choquet(self._storage, self._criteria, X)
        return self._integral(integrals.choquet, X)

    def hypograph(self, x: Data, bounds: Data = None) -> tuple[Expression, list[Expression]]:
        """Return a CVXPY variable `value`, and constraints that say value ≤ C(x).

        So maximising `value` maximises the Choquet integral. The constraints have binary
        variables unless v is supermodular.

        Args:
            x: An affine CVXPY vector in the order of `criteria`, a matrix of such rows, or scalars
                in a list or a mapping by name. If v is monotone, it may be concave.
            bounds: (low, high), each a number or one for each criterion. They must hold for every
                feasible x, or better decisions are cut off. Only binary variables need them.
        """
        return expressions.hypograph(self._storage, self._criteria, x, bounds)

    def sipos(self, X: Data) -> FloatArray:
        """Return the Šipoš integral C(x⁺) − C(x⁻) of each row of `X`, with C as in `choquet`."""
        return self._integral(integrals.sipos, X)

    def shapley_values(self) -> pd.Series:
        """Return each criterion's importance Σ_{T∋i} m(T) / |T|. They sum to v(all) − v(∅)."""
        return self._by_criterion(indices.importances(self._storage), "shapley")

    def banzhaf_values(self) -> pd.Series:
        """Return each criterion's mean gain v(S ∪ i) − v(S), all subsets S counting alike."""
        return self._by_criterion(indices.importances(self._storage, indices.banzhaf), "banzhaf")

    def interaction(self, subset: Subset, *, index: str = "shapley") -> float:
        """Return how far the criteria of a subset A reinforce each other; for one, its importance.

        Args:
            subset: The criteria.
            index: "shapley" is Σ_{T⊇A} m(T) / (|T| − |A| + 1), and "banzhaf" is
                Σ_{T⊇A} m(T) / 2^(|T| − |A|). "nonadditivity" is v(A) less the mean of
                v(C) + v(A ∖ C) over all splits of A in two, and "nonmodularity" is the same over
                the splits that take off one criterion. "bipartition_shapley" and
                "bipartition_banzhaf" are the nonadditivity of A as it joins a set of the others,
                averaged with Shapley's or Banzhaf's weights. The last four measure values from
                v(∅), and are 0 on the empty set.
        """
        return indices.interaction(self._storage, positions(subset, self._criteria), index)

    def interaction_matrix(self, *, index: str = "shapley") -> pd.DataFrame:
        """Return the `interaction` of every pair by that `index`, with 0 on the diagonal."""
        names, matrix = list(self._criteria), indices.interaction_matrix(self._storage, index)
        return pd.DataFrame(matrix, index=names, columns=names)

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
        return self._from_storage(self._criteria, algebra.conjugate(self._storage))

    def is_monotone(self, *, tolerance: float = NEGLIGIBLE_SHARE) -> bool:
        """Tell whether v(S) ≤ v(S ∪ i) for all S and i, up to `tolerance`."""
        return find_violation(self._storage, 1, self._slack(tolerance)) is None

    def violations(self, *, tolerance: float = NEGLIGIBLE_SHARE) -> pd.DataFrame:
        """Return where v falls by more than `tolerance` as a criterion joins, worst first.

        The columns are "subset", "superset", "criterion" and "drop".
        """
        return violations(self._storage, self._criteria, self._slack(tolerance))

    def is_symmetric(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S) depends only on the size of S, up to `tolerance`."""
        return structure.is_symmetric(self._storage, self._slack(tolerance))

    def is_submodular(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether no gain v(S ∪ i) − v(S) rises as S grows, up to `tolerance`."""
        return find_violation(-self._storage, 2, self._slack(tolerance)) is None

    def is_supermodular(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether no gain v(S ∪ i) − v(S) falls as S grows, up to `tolerance`."""
        return find_violation(self._storage, 2, self._slack(tolerance)) is None

    def is_subadditive(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S ∪ T) + v(∅) ≤ v(S) + v(T) for disjoint S and T, up to `tolerance`."""
        return subfamilies.is_superadditive(-self._storage, self._slack(tolerance))

    def is_superadditive(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S ∪ T) + v(∅) ≥ v(S) + v(T) for disjoint S and T, up to `tolerance`."""
        return subfamilies.is_superadditive(self._storage, self._slack(tolerance))

    def is_self_dual(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v equals its `conjugate`, up to `tolerance`."""
        return subfamilies.is_self_dual(self._storage, self._slack(tolerance))

    def is_balanced(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S) ≤ v(T) whenever |S| < |T|, up to `tolerance`.

        This is the sense of pyfmtools, and not that of a game with a non-empty core.
        """
        return subfamilies.is_balanced(self._storage, self._slack(tolerance))

    def is_k_tolerant(self, k: int, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether any `k` criteria or more are worth as much as all, up to `tolerance`."""
        k = whole_number("k", k)
        return subfamilies.is_k_tolerant(self._storage, k, self._slack(tolerance))

    def is_k_interactive(self, k: int, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S) is linear in |S| alone from the size `k` + 1 on, up to `tolerance`."""
        k = whole_number("k", k)
        return subfamilies.is_k_interactive(self._storage, k, self._slack(tolerance))

    def is_k_maxitive(self, k: int, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether v(S) is the greatest v(S ∖ i) whenever |S| > `k`, up to `tolerance`."""
        k = whole_number("k", k)
        return subfamilies.is_k_maxitive(self._storage, k, self._slack(tolerance))

    def has_nonnegative_mobius(self, *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether m(T) ≥ 0 for every non-empty T, up to `tolerance`."""
        return structure.has_nonnegative_mobius(self._storage, self._slack(tolerance))

    def has_no_interaction(self, groups: Iterable[Subset], *, tolerance: float = TOLERANCE) -> bool:
        """Tell whether m(T) = 0 unless T lies within one of the `groups`, up to `tolerance`.

        The groups are disjoint subsets. A criterion in none of them stands alone.
        """
        partition = partition_by(read_groups(groups), self._criteria)
        return structure.has_no_interaction(self._storage, partition, self._slack(tolerance))

    def __eq__(self, other: object) -> bool:
        """Tell whether names and numbers are exactly the same, in whatever order."""
        if not isinstance(other, SetFunction):
            return NotImplemented
        return set(self._criteria) == set(other._criteria) and structure.are_equal(
            self._storage, other._reordered(self._criteria)._storage
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._criteria))

    def _repr_html_(self) -> str:
        title = f"{type(self).__name__}: {self.k_additive}-additive, {len(self._criteria)} criteria"
        return function_html(title, self._criteria, self._storage)

    def __repr__(self) -> str:
        names = list_names(self._criteria)
        return f"{type(self).__name__}(criteria=[{names}], k_additive={self.k_additive})"

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable; build a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def _saved(self) -> dict[str, Any]:
        return {"criteria": self._criteria, "numbers": self._storage.saved()}

    def _restore(self, criteria: tuple[Name, ...], numbers: dict[str, Any]) -> None:
        object.__setattr__(self, "_criteria", criteria)
        object.__setattr__(self, "_storage", restored(numbers))

    @classmethod
    def _from_storage(cls, criteria: tuple[Name, ...], storage: Storage) -> Self:
        function = object.__new__(cls)
        object.__setattr__(function, "_criteria", tuple(criteria))
        object.__setattr__(function, "_storage", storage)
        return function

    @classmethod
    def _checked(
        cls, criteria: tuple[Name, ...], storage: Storage, kept: float = validity.KEPT_ERROR
    ) -> Self:
        """Build from users' numbers. A subclass checks its rules here; see `as_measure`."""
        validity.require_in_range(storage)
        return cls._from_storage(criteria, storage)

    @classmethod
    def _from_table(cls, criteria: tuple[Name, ...], values: FloatArray) -> Self:
        """Build, with no check, from a copy of 2^m values in binary order."""
        return cls._from_storage(criteria, ValueTable(np.array(values, dtype=np.float64)))

    @classmethod
    def _from_coefficients(
        cls, criteria: tuple[Name, ...], subsets: Sequence[Members], coefficients: FloatArray
    ) -> Self:
        """Build, with no check, from Möbius coefficients."""
        storage = SparseMobius.from_subsets(len(criteria), subsets, coefficients)
        return cls._from_storage(criteria, storage)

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
        return self._from_storage(criteria, self._storage.moved([place[n] for n in self._criteria]))

    def _rows(self, X: Data) -> FloatArray:
        return read_table(X, "X", self._criteria).values

    def _integral(self, of: Callable[[Storage, FloatArray], FloatArray], X: Data) -> FloatArray:
        with np.errstate(over="ignore", invalid="ignore"):
            result = of(self._storage, self._rows(X))
        if not np.isfinite(result).all():
            raise InputError(
                f"The integral overflows a float at row {np.isfinite(result).argmin()} of X, "
                "counting from 0. Divide X by a common factor."
            )
        return result

    def _by_criterion(self, numbers: FloatArray, name: str) -> pd.Series:
        return pd.Series(numbers, index=list(self._criteria), name=name)

    def _of_several(self, index: str) -> Storage:
        if len(self._criteria) < 2:
            raise InputError(f"The {index} is defined only for two criteria or more.")
        return self._storage

    def _slack(self, tolerance: float) -> float:
        return finite_number("tolerance", tolerance, at_least=0) * self._storage.magnitude()
