"""Quantities: numbers that are linear in the measure, as objectives and in constraints."""

import math
from abc import abstractmethod
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.direct_sum import Copies, DirectSum
from fuzzymeasure._coordinates.limits import MAX_LISTED_ENTRIES
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import is_numbered, positions, read_subset
from fuzzymeasure._inputs.tables import Table, read_table
from fuzzymeasure._model.blocks import MARGIN, Blocks, Extra, Reference
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.statement import statement_system
from fuzzymeasure._model.views import View
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._terms.term import Atom, Bound, Constraint, MeasureTerm, One, Sum, Term
from fuzzymeasure._types import Data, FloatArray, Name, Subset


class Quantity(Term):
    """A number that is linear in the measure.

    Quantities add to each other and to numbers, and multiply by numbers. They become constraints
    through `>=`, `<=`, `==` and `between`.
    """

    def between(self, low: float, high: float) -> Constraint:
        """Return the constraint low ≤ self ≤ high."""
        low, high = read_interval(low, high, f"{self!r}.between")
        shown = f"({self!r})" if isinstance(self, Sum) else repr(self)
        return Comparison(self, low, high, f"{shown}.between({low:g}, {high:g})")

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Term | Real):
            return NotImplemented
        return self._compared(other, "==", 0.0, 0.0)

    __hash__ = Term.__hash__

    def __add__(self, other: Term | float) -> Any:
        total = super().__add__(other)
        return LinearSum(total._summands()) if isinstance(other, Quantity | Real) else total

    def __mul__(self, factor: float) -> "Quantity":
        return LinearSum(super().__mul__(factor)._summands())

    if TYPE_CHECKING:  # the inherited operators keep quantities quantities

        def __radd__(self, other: float) -> "Quantity": ...
        def __sub__(self, other: Term | float) -> Any: ...
        def __rsub__(self, other: float) -> "Quantity": ...
        def __neg__(self) -> "Quantity": ...
        def __rmul__(self, factor: float) -> "Quantity": ...
        def __truediv__(self, divisor: float) -> "Quantity": ...

    def _bounded(self, low: float, high: float, text: str) -> Constraint:
        return Comparison(self, low, high, text)

    @abstractmethod
    def _bind(self, blocks: Blocks) -> Linear: ...


@saved_as("LinearSum")
class LinearSum(Quantity, Sum):
    """Weighted quantities and a constant."""

    _parts: tuple[tuple[float, Any], ...]

    def _bind(self, blocks: Blocks) -> Linear:
        each = [(weight, atom._bind(blocks)) for weight, atom in self._parts]
        slopes = sum((weight * part.slopes for weight, part in each), blocks.join())
        return Linear(blocks, slopes, sum(weight * part.constant for weight, part in each))


@saved_as("Comparison")
class Comparison(Bound):
    """A statement: a bound on a quantity."""

    @property
    def _lead(self) -> float:
        """The number by which one side must exceed the other, or else 0 or less."""
        _, low, high = self._standard_form
        return max(low, -high) if low != high else 0.0

    def _system(self, blocks: Blocks, *, normalized: bool) -> LinearSystem:
        """Return it on the measures and the unknowns; if `normalized`, for totals of 1 only."""
        groups: dict[Reference, list[tuple[float, Any]]] = {}
        for weight, atom in self._term._summands():
            for variable, member in atom._references():
                reference = Reference(blocks.variable(variable), member)
                groups.setdefault(reference, []).append((weight, atom))
        views = [View.of(blocks, ((1.0, reference),)) for reference in groups]
        normalized = normalized and bool(groups) and not self._scale_atoms
        if all(view.is_whole for view in views):
            total = blocks.space.total if normalized else None
            return self._stated(self._term._bind(blocks), blocks, total)

        # It is stated on one copy of each measure that it names, and then taken to each member.
        each = [view.own.coordinates for view in views]
        local = Blocks(DirectSum([Copies(own, 1) for own in each]), extras=blocks.extras)
        rest = LinearSum((w, a) for w, a in self._term._summands() if not a._references())
        quantity = rest._bind(local)
        quantity.slopes[local.measure] = np.concatenate(
            [
                sum(weight * atom._bind_alone(view.own).slopes for weight, atom in atoms)
                for view, atoms in zip(views, groups.values(), strict=True)
            ]
        )
        total = local.space.total_rows[[0]].toarray()[0] if normalized else None
        system, number = self._stated(quantity, blocks, total), max(v.number for v in views)
        if any(reference.member == "mean" for reference in groups):
            _require_few_entries(number * max(place.size for place in blocks.places.values()))
        ends = np.cumsum([0, *(own.size for own in each)])
        matrix: Any = sum(
            view.map(system.matrix[:, start:stop], number).matrix[:, blocks.measure]
            for view, start, stop in zip(views, ends, ends[1:], strict=False)
        )
        per = blocks.divisor_of(next(iter(groups))) if normalized else -1
        return system.on(matrix, np.resize(per, number))

    @property
    def _scale_atoms(self) -> list["Scale"]:
        return [atom for atom in self._atoms() if isinstance(atom, Scale)]

    def _stated(self, quantity: Linear, blocks: Blocks, total: FloatArray | None) -> LinearSystem:
        summands, ends = self._term._summands(), (self._low, self._high)
        operands = [
            (weight * atom._unit(blocks), atom._scores())
            for weight, atom in summands
            if isinstance(atom, OfMeasure)
        ]
        numbers = [weight for weight, atom in summands if isinstance(atom, One)]
        numbers += filter(math.isfinite, ends)
        if not operands and any(isinstance(atom, Unknown) for _, atom in summands):
            operands = [(n, np.empty(0)) for n in numbers if n]
        return statement_system(quantity, ends, operands, numbers, total=total)


def _require_few_entries(count: int) -> None:
    if count > MAX_LISTED_ENTRIES:
        raise SizeLimitError(
            f"To compare each member with their mean takes {count:,} matrix entries here; the "
            f"limit is {MAX_LISTED_ENTRIES:,}. Compare them with an Unknown, and state once that "
            "it equals the mean's quantity."
        )


class OfMeasure(Quantity, MeasureTerm):
    """A quantity that is no sum of others, and involves no unknown."""

    _curvature = 0

    @abstractmethod
    def _slopes(self, coordinates: Coordinates) -> FloatArray: ...

    def _scores(self) -> FloatArray:
        """Return the scores that it integrates, which give its values their size."""
        return np.empty(0)

    def _unit(self, blocks: Blocks) -> float:
        """Return what a model's measure is multiplied by, before the slopes read it."""
        return 1.0

    def _bind(self, blocks: Blocks) -> Linear:
        return MeasureTerm._bind(self, blocks)

    def _bind_alone(self, blocks: Blocks) -> Linear:
        return Linear(blocks, blocks.join(self._slopes(blocks.coordinates)))


@saved_as("Scale")
class Scale(OfMeasure):
    """γ."""

    _needs_fixed_scale = False

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        return coordinates.total

    def _unit(self, blocks: Blocks) -> float:
        return float(blocks.unit(self._references()[0]).max())

    def _bind_alone(self, blocks: Blocks) -> Linear:
        return Linear(blocks, blocks.units.scale * blocks.total)

    def __repr__(self) -> str:
        return f"{self._of}.scale"


class _OfSubset(OfMeasure):
    def __init__(self, subset: Subset, *, of: Any = None) -> None:
        self._subset = read_subset(subset)
        self._keep_of(of)

    def _saved(self) -> dict[str, Any]:
        return {"subset": self._subset, "of": self._of}

    def _restore(self, subset: tuple[Name, ...], of: Any = None) -> None:
        self._subset, self._of = subset, of

    @property
    def _shown(self) -> str:  # type: ignore[override]
        return repr(self._subset[0] if len(self._subset) == 1 else list(self._subset))


class Value(_OfSubset):
    """μ(subset). A subset is any iterable of names, or one name alone."""

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        return coordinates.value(positions(self._subset, coordinates.criteria))


class Mobius(_OfSubset):
    """The Möbius coefficient of a subset."""

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        return coordinates.mobius(positions(self._subset, coordinates.criteria))


class Interaction(_OfSubset):
    """The interaction index of the named criteria: above 0 they reinforce each other."""

    def __init__(self, *names: Any, of: Any = None) -> None:
        super().__init__(names[0] if len(names) == 1 else names, of=of)
        if not self._subset:
            raise InputError("Interaction needs the names of the criteria that interact.")

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        return coordinates.interaction(positions(self._subset, coordinates.criteria))

    @property
    def _shown(self) -> str:  # type: ignore[override]
        return ", ".join(map(repr, self._subset))


class Shapley(Interaction):
    """The Shapley value of one criterion: its share of the importance."""

    def __init__(self, name: Name, *, of: Any = None) -> None:
        if len(read_subset(name)) != 1:
            raise InputError(
                f"Shapley takes one name; got {name!r}. For the importance of a group, add the "
                "Shapley values of its members, or use Value for what the group is worth alone."
            )
        super().__init__(name, of=of)


class Choquet(OfMeasure):
    """The Choquet integral of one row: a sequence, a series or a mapping of scores."""

    def __init__(self, row: Data, *, of: Any = None) -> None:
        self._keep_of(of)
        self._row = read_table(row, "row")
        if len(self._row.values) != 1:
            raise InputError(f"Choquet takes one row; row holds {len(self._row.values)}.")

    def _saved(self) -> dict[str, Any]:
        return {"row": self._row.saved(), "of": self._of}

    def _restore(self, row: dict[str, Any], of: Any = None) -> None:
        self._row, self._of = Table(argument="row", **row), of

    def _scores(self) -> FloatArray:
        return self._row.values[0]

    def _criteria(self) -> tuple[Name, ...]:
        return self._row.names

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        return coordinates.choquet(self._row.aligned(coordinates.criteria)[0])

    @property
    def _shown(self) -> str:  # type: ignore[override]
        names, scores = self._row.names, self._row.values[0].tolist()
        return str(scores if is_numbered(names) else dict(zip(names, scores, strict=True)))


class Orness(OfMeasure):
    """How much the integral is like a maximum: 0 for the minimum, 1 for the maximum."""

    def _slopes(self, coordinates: Coordinates) -> FloatArray:
        require_two_criteria(self, coordinates)
        return coordinates.orness()


class Scalar(Quantity, Atom):
    """One more variable beside the measures."""

    _curvature = 0
    _is_homogeneous = False
    _extra: Extra

    def _bind(self, blocks: Blocks) -> Linear:
        return Linear(blocks, blocks.unknown_slopes(self._extra.name))


class Margin(Scalar):
    """One extra non-negative variable that the whole problem shares.

    Add it to the weaker side of statements, and minimise `-Margin()` for the maximum split. Many
    measures may attain it. If no statement limits the margin, that raises `UnboundedError`.
    """

    _extra = MARGIN


class Unknown(Scalar):
    """One more variable that the whole problem shares, such as the limit between two classes.

    Callbacks get it as `mu.unknown(name)`, and `solution.evaluate` reads it.

    Args:
        name: all unknowns of one name are the same variable, which meets all their bounds.
        low: the least value that it may take, or None.
        high: the greatest.
    """

    _needs_fixed_scale = False

    def __init__(self, name: str, low: float | None = None, high: float | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f'name must be a text, as in Unknown("limit"); got {name!r}.')
        self._extra = Extra(str(name), *read_interval(low, high, f"Unknown({name!r})"))
        self._shown = repr(str(name))

    def _saved(self) -> dict[str, Any]:
        return self._extra._asdict()


def read_interval(low: Any, high: Any, owner: str) -> tuple[float, float]:
    """Return the ends of an interval; None or an infinite end leaves that side open."""
    low, high = (
        open_end
        if end is None or (isinstance(end, Real) and end == open_end)
        else finite_number(f"{side} of {owner}", end)
        for side, end, open_end in (("low", low, -math.inf), ("high", high, math.inf))
    )
    if low > high:
        raise InputError(f"{owner} has low = {low:g} above high = {high:g}; swap them.")
    return low, high


def require_two_criteria(term: Term, coordinates: Coordinates) -> None:
    """Refuse a term whose definition divides by m − 1 or by log m."""
    if coordinates.count < 2:
        raise InputError(f"{term!r} is not defined for one criterion; it needs two or more.")
