"""Scores: one number per row, which is an affine function of a problem's variables."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.tables import Table, match_rows, read_only, read_vector
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.scores import Rows, ScoreData
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._terms.quantities import Unknown
from fuzzymeasure._terms.term import Immutable, One, Term, show_reference
from fuzzymeasure._types import FloatArray, IntArray, Name


class Scored(NamedTuple):
    """As `Rows`, but on a table. That of the problem's one measure may have other columns too."""

    reference: Reference
    table: Table
    factor: Any = 1.0
    members: IntArray | None = None


@saved_as("Scores")
@dataclass(frozen=True, eq=False, repr=False)
class Scores(Immutable):
    """One score per row, from `variable.scores(X)`.

    Scores add and subtract. A summand may also be a number, an array or an `Unknown`, and a factor
    a number or an array.
    """

    _terms: tuple[Scored, ...]
    _unknowns: tuple[tuple[Unknown, Any], ...] = ()
    """Each with one factor, or one per row."""
    _shift: Any = 0.0
    _index: pd.Index | None = None
    """The labels of the rows, if they have any."""

    # These make NumPy and pandas defer to the reflected operators below.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    @classmethod
    def _of_table(cls, table: Table) -> "Scores":
        """Return γ·C(x) under the problem's one measure."""
        return cls((Scored(Reference(), table),))

    def __len__(self) -> int:
        return len(self._terms[0].table.values)

    def __add__(self, other: Any) -> "Scores":
        if isinstance(other, Term):
            return self._plus_unknowns(other)
        if not isinstance(other, Scores):
            return replace(self, _shift=self._shift + self._one_each(other, "A summand of scores"))
        if len(other) != len(self):
            raise InputError(
                f"{self!r} and {other!r} have different lengths, so they cannot be added. Give "
                "each variable the same rows."
            )
        terms, unknowns = self._terms + other._terms, self._unknowns + other._unknowns
        return Scores(terms, unknowns, self._shift + other._shift, self._index_beside(other))

    def __radd__(self, other: Any) -> "Scores":
        return self + other

    def __sub__(self, other: Any) -> "Scores":
        is_array = not isinstance(other, Scores | Term)
        return self + -(self._one_each(other, "A summand of scores") if is_array else other)

    def __rsub__(self, other: Any) -> "Scores":
        return -self + other

    def __neg__(self) -> "Scores":
        return self * -1

    def __mul__(self, factor: Any) -> "Scores":
        if isinstance(factor, Scores | Term):
            raise InputError(
                f"The product or ratio of {self!r} and {factor!r} is not convex. Scores multiply "
                "by numbers and arrays only."
            )
        factor = self._one_each(factor, "A factor of scores")
        terms = tuple(term._replace(factor=term.factor * factor) for term in self._terms)
        unknowns = tuple((unknown, own * factor) for unknown, own in self._unknowns)
        shift = self._shift * factor if np.any(self._shift) else 0.0
        return Scores(terms, unknowns, shift, self._index)

    def __rmul__(self, factor: Any) -> "Scores":
        return self * factor

    def __truediv__(self, divisor: Any) -> "Scores":
        if isinstance(divisor, Scores | Term):
            return self * divisor
        if not np.all(divisor := self._one_each(divisor, "A divisor of scores")):
            raise InputError(f"A divisor of {self!r} is 0; drop those rows.")
        return self * (1 / divisor)

    def __le__(self, other: Any) -> NoReturn:
        raise InputError(
            f"{self!r} cannot be compared. Give scores to a risk, or state Choquet(row, of=...) "
            "for each row."
        )

    __ge__ = __lt__ = __gt__ = __le__

    def __repr__(self) -> str:
        return f"<{self._shown_for(len(self))}>"

    def _shown_for(self, count: int) -> str:
        names = [show_reference(term.reference) for term in self._terms]
        names = list(dict.fromkeys(names + [repr(unknown) for unknown, _ in self._unknowns]))
        return f"scores of {', '.join(names)} on {count} rows"

    @property
    def _rows(self) -> pd.DataFrame | None:
        """A frame with the labels of the rows, to which `match_rows` matches other arguments."""
        return None if self._index is None else pd.DataFrame(index=self._index)

    def _columns(self) -> list[FloatArray]:
        """Return all that can tell one row from another."""
        each = [self._shift, *(factor for _, factor in self._unknowns)]
        each += [own for term in self._terms for own in (term.factor, term.members)]
        tables = (column for term in self._terms for column in term.table.values.T)
        return [*tables, *(np.asarray(own, np.float64) for own in each if np.ndim(own))]

    def _take(self, rows: IntArray) -> "Scores":
        def taken(each: Any) -> Any:
            return read_only(each.T.take(rows, axis=-1).T) if np.ndim(each) else each

        terms = tuple(
            Scored(reference, replace(table, values=taken(table.values)), taken(f), taken(members))
            for reference, table, f, members in self._terms
        )
        unknowns = tuple((unknown, taken(factor)) for unknown, factor in self._unknowns)
        return Scores(terms, unknowns, taken(self._shift))

    def _data(self, criteria: tuple[Name, ...]) -> ScoreData:
        """Return them as arrays, given the criteria of the problem's one measure."""
        terms = [
            Rows(at, table.aligned(criteria) if at.variable is None else table.values, *others)
            for at, table, *others in self._terms
        ]
        unknowns = tuple((unknown._extra.name, factor) for unknown, factor in self._unknowns)
        return ScoreData(terms, unknowns, self._shift)

    def _one_each(self, given: Any, argument: str) -> Any:
        if isinstance(given, Real):
            return finite_number(argument, given)
        return read_vector(match_rows(given, self._rows, argument), argument, len(self))

    def _plus_unknowns(self, term: Term) -> "Scores":
        unknowns, shift = self._unknowns, self._shift
        for weight, atom in term._summands():
            if isinstance(atom, Unknown):
                unknowns += ((atom, weight),)
            elif isinstance(atom, One):
                shift = shift + weight
            else:
                raise InputError(
                    f"{atom!r} cannot be added to {self!r}. Scores take other scores, numbers, "
                    "arrays and Unknown(name); a term belongs in the objective, beside the risk."
                )
        return replace(self, _unknowns=unknowns, _shift=shift)

    def _index_beside(self, other: "Scores") -> pd.Index | None:
        ours, theirs = self._index, other._index
        if ours is None or theirs is None or ours.equals(theirs):
            return theirs if ours is None else ours
        if ours.is_unique and ours.isin(theirs).all():
            raise InputError(
                f"The tables of {self!r} and {other!r} have the same row labels in different "
                "orders. Put one in the order of the other to add them by label, or drop the "
                "labels with reset_index(drop=True) to add them by position."
            )
        return None

    def _saved(self) -> dict[str, Any]:
        terms = [
            (tuple(at), table.saved(), table.argument, *rest) for at, table, *rest in self._terms
        ]
        return super()._saved() | {"terms": terms}

    def _restore(self, terms: list[Any], **others: Any) -> None:
        scored = (
            Scored(Reference(*at), Table(argument=argument, **table), *rest)
            for at, table, argument, *rest in terms
        )
        super()._restore(terms=tuple(scored), **others)
