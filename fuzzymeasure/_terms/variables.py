"""The variables that users declare, their members, and linear combinations of them."""

import uuid
from collections.abc import Hashable, Iterable, Mapping, Sized
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._coordinates.limits import MAX_MEMBERS
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import finite_number, flag, positive_number, whole_number
from fuzzymeasure._inputs.criteria import (
    interaction_positions,
    list_names,
    read_criteria,
    read_interactions,
    suggestion,
)
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.situations import whole_labels
from fuzzymeasure._inputs.tables import as_series, index_of, match_rows, read_only, read_rows
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.views import Combination
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._terms.quantities import Quantity, Scale
from fuzzymeasure._terms.scores import Scored, Scores
from fuzzymeasure._terms.term import Operand, require_same_members, show_reference, show_sum
from fuzzymeasure._types import Data, IntArray, Name


@saved_as("VariableSum")
class VariableSum(Operand):
    """A linear combination of variables, of single members and of means."""

    __array_ufunc__ = None  # makes NumPy's numbers defer to the reflected operators

    def __init__(self, combination: Iterable[Any]) -> None:
        self._combination: Combination = tuple((w, Reference(*at)) for w, at in combination)

    def _saved(self) -> dict[str, Any]:
        return {"combination": [(weight, tuple(at)) for weight, at in self._combination]}

    @property
    def scale(self) -> Quantity:
        """The scale γ, as a quantity."""
        first, *others = (w * Scale(of=VariableSum([(1.0, at)])) for w, at in self._combination)
        return sum(others, first)

    def scores(self, X: Data, member: Data = None) -> Scores:
        """Return γ·C(x) for each row, or of a linear variable the product with its coefficients.

        Args:
            X: one row per alternative, with a column for each criterion. Others are ignored. A
                variable of one column also takes that column alone.
            member: whose each row is, if the variable has members.
        """
        X, member = computed_together(X, member, names=("X", "member"))
        X = _as_table(X, self._combination[0][1].variable._names)
        member, terms = match_rows(member, X, "member"), []
        for weight, at in self._combination:
            table = read_rows(X, f"X in {at.variable}.scores", at.variable._names)
            is_each = at.member is None and at.variable.members is not None
            own = at.variable._places_of(member, len(table.values)) if is_each else None
            terms.append(Scored(at, table, weight, own))
        if member is not None and all(term.members is None for term in terms):
            raise InputError(f"member is given, but {self} has no members. Leave it out.")
        return Scores(tuple(terms), _index=index_of(X))

    def __add__(self, other: Any) -> "VariableSum":
        if isinstance(other, Integral) and not other:  # as `sum` starts
            return self
        if not isinstance(other, VariableSum):
            raise InputError(
                f"{other!r} cannot be added to the variable {self}. Add it to its scores(X), or to "
                "a term such as Shapley(name, of=...)."
            )
        ours, theirs = (each._combination[0][1].variable for each in (self, other))
        if set(ours._names) != set(theirs._names) or ours._is_measure != theirs._is_measure:
            raise InputError(
                f"{ours!r} and {theirs!r} cannot be combined: they must be of one kind, and have "
                "the same criteria."
            )
        total = VariableSum(self._combination + other._combination)
        require_same_members([at for _, at in total._combination])
        return total

    __radd__ = __add__

    def __sub__(self, other: Any) -> "VariableSum":
        return self + -other

    def __neg__(self) -> "VariableSum":
        return self * -1

    def __mul__(self, factor: float) -> "VariableSum":
        factor = finite_number(f"The factor of {self}", factor)
        return VariableSum((factor * weight, at) for weight, at in self._combination)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "VariableSum":
        return self * (1 / finite_number(f"The divisor of {self}", divisor))

    def __str__(self) -> str:
        return show_sum((w, show_reference(at)) for w, at in self._combination)

    def __repr__(self) -> str:
        return str(self)


class Declared(VariableSum):
    """A variable. It stays the same one through a pickle."""

    _is_measure: bool
    __iter__ = None  # or `__getitem__` would make it pass for a sequence

    def _declare(self, names: tuple[Name, ...], members: Any, name: Any) -> None:
        if name is not None and (not isinstance(name, str) or not name):
            raise InputError(f'name must be a text, such as "gains", or None; got {name!r}.')
        self._names, self._name, self._token = names, name, uuid.uuid4().hex
        self._members = None if members is None else _read_members(members)
        self._combination = ((1.0, Reference(self)),)

    def _saved(self) -> dict[str, Any]:
        return Operand._saved(self) | {"token": self._token}

    def _restore(self, token: str, **arguments: Any) -> None:
        super()._restore(**arguments)
        self._token = token

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def members(self) -> tuple[Hashable, ...] | None:
        return self._members

    def mean(self) -> VariableSum:
        """Return the mean over the members: of a measure, that of the γ·μ."""
        self._require_members()
        return VariableSum([(1.0, (self, "mean"))])

    def __getitem__(self, member: Hashable) -> VariableSum:
        self._require_members()
        (place,) = self._places_of(pd.Series([member], dtype=object), 1).tolist()
        return VariableSum([(1.0, (self, place))])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declared) and other._token == self._token

    def __hash__(self) -> int:
        return hash(self._token)

    def __str__(self) -> str:
        return self._name or f"{type(self).__name__}([{list_names(self._names)}])"

    def __repr__(self) -> str:
        parts = [f"[{list_names(self._names)}]", *self._settings()]
        parts += [f"members=<{len(self._members)} members>"] if self._members else []
        parts += [f"name={self._name!r}"] if self._name else []
        return f"{type(self).__name__}({', '.join(parts)})"

    def _settings(self) -> list[str]:
        return []

    def _require_members(self) -> None:
        if self._members is None:
            raise InputError(f"{self} has no members; give them with members=.")

    @cached_property
    def _member_index(self) -> pd.Index:
        return pd.Index(self._members, dtype=object, tupleize_cols=False)

    def _places_of(self, member: Data, count: int) -> IntArray:
        if member is None:
            raise InputError(
                f"{self} has members, so say whose each row is with member=, or take one member "
                "with [label], or their mean()."
            )
        column = as_series(whole_labels(member), f"member in {self}.scores", count)
        try:
            codes, labels = pd.factorize(column, use_na_sentinel=False)
        except TypeError as error:
            raise InputError(
                f"A member of {self} is one label, such as a text: {error}."
            ) from error
        given = pd.Index(list(labels), dtype=object, tupleize_cols=False)
        if ((places := self._member_index.get_indexer(given)) < 0).any():
            unknown, known = given[places.argmin()], self._members or ()
            raise InputError(
                f"{unknown!r} is no member of {self}.{suggestion(unknown, known)} Its members are "
                f"{list_names(known)}. For anyone else, use its mean()."
            )
        return read_only(places[codes])


class MeasureVariable(Declared):
    """An unknown measure μ with its scale γ, or one for each of some members.

    Give it to terms and constraints as `of=`, and its `scores(X)` to a risk. `variable[member]` is
    one member, and `variable.mean()` their mean. Variables with the same criteria add, subtract
    and multiply by numbers, for a penalty to act on.

    Args:
        criteria: names, or a count.
        k_additive: as for `Problem`.
        interactions: as for `Problem`.
        scale: γ, a positive number or "free".
        monotone: False drops monotonicity, and the solution's measure is a `SetFunction`.
        members: labels, such as of people. A term is summed over them, and a constraint holds for
            each.
        name: what messages call it.
    """

    _is_measure = True

    def __init__(
        self,
        criteria: Iterable[Name] | int,
        k_additive: int | None = None,
        *,
        interactions: Iterable[Iterable[Name]] | None = None,
        scale: float | Literal["free"] = 1.0,
        monotone: bool = True,
        members: Iterable[Hashable] | None = None,
        name: str | None = None,
    ) -> None:
        self._criteria = read_criteria(criteria)
        self._k_additive, self._interactions = read_order(k_additive, interactions)
        self._scale, self._monotone = read_scale(scale) or "free", flag("monotone", monotone)
        self._declare(self._criteria, members, name)
        family_of(self._criteria, self._k_additive, self._interactions)

    @property
    def criteria(self) -> tuple[Name, ...]:
        return self._criteria

    @property
    def k_additive(self) -> int | None:
        return self._k_additive

    @property
    def interactions(self) -> list[tuple[Name, ...]] | None:
        return None if self._interactions is None else list(self._interactions)

    def _settings(self) -> list[str]:
        shown = [f"k_additive={self._k_additive}"] if self._k_additive else []
        if self._interactions is not None:
            shown.append(f"interactions=[{list_names(self._interactions)}]")
        shown += [f"scale={self._scale!r}"] if self._scale != 1 else []
        return shown + ([] if self._monotone else ["monotone=False"])


class LinearVariable(Declared):
    """Free coefficients for columns that are no criteria, such as flags of brands.

    It is used like a `MeasureVariable`: through its `scores(X)`, and as `of=` of a penalty or a
    callback. `solution[variable]` is a series or, with members, a frame with a row for each.

    Args:
        columns: names, or a count.
        members: as for `MeasureVariable`.
        name: what messages call it.
    """

    _is_measure = False

    def __init__(
        self,
        columns: Iterable[Name] | int,
        *,
        members: Iterable[Hashable] | None = None,
        name: str | None = None,
    ) -> None:
        self._columns = read_criteria(columns, "columns")
        self._declare(self._columns, members, name)

    @property
    def columns(self) -> tuple[Name, ...]:
        return self._columns


def read_order(k_additive: Any, interactions: Any) -> tuple[int | None, Any]:
    """Return the two arguments that say which sets of criteria may interact."""
    if k_additive is not None and interactions is not None:
        raise InputError(
            "Give k_additive or interactions, not both: each says which sets of criteria may "
            "interact. To change a problem from one to the other, replace that one with None."
        )
    order = None if k_additive is None else whole_number("k_additive", k_additive)
    return order, None if interactions is None else read_interactions(interactions)


def family_of(criteria: tuple[Name, ...], k_additive: int | None, interactions: Any) -> Family:
    sets = None if interactions is None else interaction_positions(interactions, criteria)
    return Family(criteria, k_additive, sets)


def read_scale(scale: Any) -> float | None:
    """Return a fixed scale, or None for a free one."""
    if not isinstance(scale, str):
        return positive_number("scale", scale)
    if scale != "free":
        raise InputError(f'scale must be a positive number or "free"; got {scale!r}.')
    return None


def _as_table(X: Data, names: tuple[Name, ...]) -> Data:
    """Return a vector as the only column, unless it is a row that has that column among others."""
    if len(names) > 1 or not (isinstance(X, list) or len(getattr(X, "shape", ())) == 1):
        return X
    is_row = isinstance(X, pd.Series) and isinstance(names[0], str) and names[0] in X.index
    is_flat = all(np.isscalar(first) and not isinstance(first, np.void) for first in islice(X, 1))
    return as_series(X, "X").to_frame(names[0]) if is_flat and not is_row else X


def _read_members(members: Any) -> tuple[Hashable, ...]:
    if isinstance(members, str | bytes | set | frozenset | Mapping | pd.DataFrame) or (
        not np.iterable(members)
    ):
        raise InputError(
            f"members must be a sequence of labels, such as table.person.unique(); got {members!r}."
        )
    members = members if isinstance(members, Sized) else list(members)
    if len(members) > MAX_MEMBERS:
        raise SizeLimitError(f"members has {len(members):,} labels; the limit is {MAX_MEMBERS:,}.")
    if isinstance(members, np.ndarray) and members.dtype.kind in "mM":
        members = as_series(members, "members")  # NumPy would list some times as integers
    labels = pd.Series(
        members.tolist() if hasattr(members, "tolist") else list(members), dtype=object
    )
    if labels.empty or labels.isna().any():
        raise InputError("members is empty or holds a missing value; give one label for each.")
    if not all(map(pd.api.types.is_hashable, labels)):
        raise InputError("members must be labels, such as numbers, text or tuples.")
    if len(repeated := labels[labels.duplicated()]):
        raise InputError(
            f"{repeated.iloc[0]!r} appears more than once in members. Give each label once, as "
            "column.unique() does."
        )
    return tuple(labels)
