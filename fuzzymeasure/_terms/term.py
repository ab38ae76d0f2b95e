"""The algebra of terms: they add, multiply by numbers, and compare to give constraints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.units import Extent
from fuzzymeasure._model.views import THE_MEASURE, Combination, View
from fuzzymeasure._pickling import Picklable, saved_as
from fuzzymeasure._types import Name

Weighted = list[tuple[float, "Atom"]]


class Immutable(Picklable):
    """An object on which no public attribute can be set."""

    _shown = ""
    """Its arguments, as its repr shows them."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} is immutable; make a new one.")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; make a new one.")

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn's `clone` would copy it for every fold

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._shown})"


class Operand(Immutable):
    """What `of=` takes: a variable, one member, their mean, or a linear combination of such."""

    _combination: Combination


class OfVariable(Immutable):
    """A term or constraint that takes `of=`."""

    _of: Any = None
    _takes_combinations = False
    """Whether it acts on coefficients, so that it takes linear variables and combinations too."""

    def _keep_of(self, of: Any) -> None:
        self._of = None if of is None else read_operand(of, self, self._takes_combinations)

    @property
    def _combination(self) -> Combination:
        return THE_MEASURE if self._of is None else self._of._combination

    def _references(self) -> list[Reference]:
        return [reference for _, reference in self._combination]

    def __repr__(self) -> str:
        parts = filter(None, [self._shown, "" if self._of is None else f"of={self._shown_of}"])
        return f"{type(self).__name__}({', '.join(parts)})"

    @property
    def _shown_of(self) -> str:
        return str(self._of)


class Constraint(Immutable):
    """Something that the measure must meet."""

    def _references(self) -> list[Reference]:
        """Return the variables that it speaks of."""
        return [reference for atom in self._atoms() for reference in atom._references()]

    def _atoms(self) -> tuple["Atom", ...]:
        """Return the terms that it speaks of."""
        return ()

    @property
    def _is_homogeneous(self) -> bool:
        """Whether its atoms speak of the normalised measure alone, so that γ may multiply it."""
        return all(atom._is_homogeneous for atom in self._atoms())

    def _narrowed(self, family: Family) -> Family:
        """Return the family with this constraint built in, if one can say all that it says."""
        return family

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"The constraint {self!r} is neither true nor false. For a chain such as "
            "low <= q <= high, write q.between(low, high); give several constraints in a list."
        )


class LinearConstraint(OfVariable, Constraint, ABC):
    """A system of linear constraints on one measure alone."""

    def __init__(self, *, of: Any = None) -> None:
        self._keep_of(of)

    def _system_in(self, blocks: Blocks) -> LinearSystem:
        """Return it on a model's variables, for each member."""
        view, (reference,) = View.of(blocks, self._combination), self._references()
        system = self._system(view.own.coordinates)
        if not view.is_whole:
            matrix = view.map(system.matrix).matrix[:, blocks.measure]
            system = system.on(matrix, blocks.divisor_of(reference))
        return replace(system, unknowns=np.zeros((len(system), blocks.unknown_count)))

    @abstractmethod
    def _system(self, coordinates: Coordinates) -> LinearSystem: ...


class Term(Immutable, ABC):
    """A function of the measure that can be minimised.

    Terms add, and multiply by numbers. `convex <= number` and `concave >= number` are constraints.
    """

    # Makes NumPy's numbers defer to the reflected operators below.
    __array_ufunc__ = None

    @abstractmethod
    def _summands(self) -> tuple[tuple[float, "Atom"], ...]: ...

    def __add__(self, other: "Term | float") -> "Term":
        if isinstance(other, Real):
            other = Sum([(finite_number("A number added to a term", other), One())])
        if not isinstance(other, Term):
            return NotImplemented
        return Sum(self._summands() + other._summands())

    def __radd__(self, other: float) -> "Term":
        return self + other

    def __sub__(self, other: "Term | float") -> "Term":
        return self + -other

    def __rsub__(self, other: float) -> "Term":
        return -self + other

    def __neg__(self) -> "Term":
        return self * -1

    def __mul__(self, factor: float) -> "Term":
        factor = self._read_factor(factor)
        return Sum((factor * weight, atom) for weight, atom in self._summands())

    def __rmul__(self, factor: float) -> "Term":
        return self * factor

    def __truediv__(self, divisor: float) -> "Term":
        return self * (1 / self._read_factor(divisor))

    def __le__(self, other: "Term | float") -> Constraint:
        return self._compared(other, "<=", -math.inf, 0.0)

    def __ge__(self, other: "Term | float") -> Constraint:
        return self._compared(other, ">=", 0.0, math.inf)

    def __gt__(self, other: Any) -> NoReturn:
        raise InputError(
            f"A strict comparison of {self!r} is no convex constraint. Use >= or <=, with a "
            "small number or Margin() added for strictness."
        )

    __lt__ = __gt__

    def _compared(self, other: Any, sign: str, low: float, high: float) -> Constraint:
        if not isinstance(other, Term):
            other = finite_number(f"What {self!r} is compared with, if not a term,", other)
        return (self - other)._bounded(low, high, f"{self!r} {sign} {other!r}")

    def _bounded(self, low: float, high: float, text: str) -> Constraint:
        return ConvexBound(self, low, high, text)

    def _read_factor(self, factor: Any) -> float:
        if isinstance(factor, Term):
            raise InputError(
                f"The product or ratio of {self!r} and {factor!r} is not convex. "
                "Terms multiply by numbers only; CustomTerm takes any convex expression."
            )
        return finite_number(f"The factor of {self!r}", factor)


class Atom(Term):
    """A term that is no sum of others."""

    _curvature = 1
    """1 if convex, -1 if concave, 0 if linear or known only once it is built."""
    _needs_fixed_scale = True
    """Whether it speaks of μ, which is not linear in the variables while γ is free."""
    _calls_back = False
    """Whether binding it runs a user's code, which each solve must then do anew."""
    _subset: tuple[Name, ...] = ()
    """The criteria that it names."""

    @property
    def _is_homogeneous(self) -> bool:
        return self._needs_fixed_scale and not self._calls_back

    @abstractmethod
    def _bind(self, blocks: Blocks) -> Part | Call:
        """Return it as a function of a model's variables; if it is concave, its negative."""

    def _references(self) -> list[Reference]:
        """Return the variables that it speaks of."""
        return []

    def _inner_atoms(self) -> list["Atom"]:
        """Return the unknowns that stand within it."""
        return []

    def _extents(self, criteria: tuple[Name, ...]) -> list[tuple[Hashable, Extent]]:
        """Return where its data lie, by variable or unknown, which decides the model's units."""
        return []

    def _criteria(self) -> tuple[Name, ...] | None:
        """Return the criteria that its data show."""
        return None

    def _summands(self) -> tuple[tuple[float, "Atom"], ...]:
        return ((1.0, self),)


class MeasureTerm(OfVariable, Atom):
    """A term that is stated for one measure. With members, it is summed over them."""

    def __init__(self, *, of: Any = None) -> None:
        self._keep_of(of)

    @abstractmethod
    def _bind_alone(self, blocks: Blocks) -> Part:
        """Return it as a function of a model's only measure."""

    def _view(self, blocks: Blocks) -> View:
        return View.of(blocks, self._combination, scaled=not self._needs_fixed_scale)

    def _bind(self, blocks: Blocks) -> Any:
        part = self._bind_alone((view := self._view(blocks)).own)
        return part if view.is_whole else part.lifted(view)


@saved_as("One")
class One(Atom):
    """The constant 1."""

    _curvature = 0
    _needs_fixed_scale = False
    _is_homogeneous = True

    def _bind(self, blocks: Blocks) -> Linear:
        return Linear(blocks, blocks.join(), 1.0)


@saved_as("Sum")
class Sum(Term):
    """Weighted atoms."""

    def __init__(self, parts: Iterable[tuple[float, Atom]]) -> None:
        self._parts = tuple(parts)

    def _summands(self) -> tuple[tuple[float, Atom], ...]:
        return self._parts

    def __repr__(self) -> str:
        return show_sum((w, "" if isinstance(a, One) else repr(a)) for w, a in self._parts)


class StandardForm(NamedTuple):
    """low ≤ Σ weight·atom ≤ high, with no constant atom. If one end is open, it is the lower."""

    atoms: Weighted
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Bound(Constraint):
    """low ≤ term ≤ high."""

    _term: Any
    _low: float
    _high: float
    _text: str

    def _atoms(self) -> tuple[Atom, ...]:
        return tuple(atom for _, atom in self._term._summands())

    @cached_property
    def _standard_form(self) -> StandardForm:
        sign = 1 if self._high < math.inf else -1
        atoms = net_atoms(sign * self._term)
        constant = sum(weight for weight, atom in atoms if isinstance(atom, One))
        low, high = sorted(sign * end - constant for end in (self._low, self._high))
        return StandardForm([each for each in atoms if not isinstance(each[1], One)], low, high)

    def __repr__(self) -> str:
        return self._text


@saved_as("Capped")  # its name in the pickles of 1.1.0
@dataclass(frozen=True, eq=False, repr=False)
class ConvexBound(Bound):
    """A convex constraint: a bound on a term that is no quantity."""

    def __post_init__(self) -> None:
        atoms, low, _ = self._standard_form
        for weight, atom in atoms:
            if weight * atom._curvature < 0 or (atom._curvature and low > -math.inf):
                side = "above, as in term <= 1" if atom._curvature > 0 else "below, as in term >= 1"
                raise InputError(
                    f"{self._text} is not convex: {atom!r} can be limited only from {side}."
                )

    @property
    def _depends_on_scale(self) -> bool:
        return not all(atom._needs_fixed_scale or isinstance(atom, One) for atom in self._atoms())


def read_operand(of: Any, owner: object, takes_combinations: bool) -> Operand:
    """Return `of`, which must be one measure unless the owner `takes_combinations`."""
    kind = type(owner).__name__
    if not isinstance(of, Operand):
        raise InputError(
            f"of must be a variable, such as a MeasureVariable or one of its members; {kind} got "
            f"{of!r}."
        )
    (weight, first), *others = of._combination
    if not takes_combinations and (others or weight != 1 or not first.is_measure):
        raise InputError(
            f"{kind} speaks of one measure, which {of} is not. Only a penalty takes a "
            "LinearVariable or a combination; quantities themselves add and subtract."
        )
    return of


def require_same_members(references: Iterable[Reference]) -> None:
    """Refuse to go through the members of two variables together, unless they are the same."""
    each = [variable for variable, member in references if member is None and variable is not None]
    pooled = [variable for variable in each if variable.members]
    for other in pooled[1:]:
        if other.members != pooled[0].members:
            raise InputError(
                f"{pooled[0]} and {other} are taken member by member, so they must have the same "
                "members in the same order. Give both the same members=."
            )


def show_reference(reference: Reference) -> str:
    variable, member = reference
    if member is None:
        return "the measure" if variable is None else str(variable)
    return f"{variable}.mean()" if member == "mean" else f"{variable}[{variable.members[member]!r}]"


def show_sum(parts: Iterable[tuple[float, str]]) -> str:
    """Return weighted names as a formula. The empty name stands for 1."""
    text = ""
    for weight, name in parts:
        size = f"{abs(weight):g}"
        text += " - " if weight < 0 else " + "
        text += f"{size} * {name}".removeprefix("1 * ") if name else size
    return "-" + text[3:] if text.startswith(" - ") else text[3:] or "0"


def named_sets(constraints: Iterable[Constraint]) -> tuple[tuple[Name, ...], ...]:
    """Return the sets of two criteria or more whose value or interaction some constraint names."""
    atoms = (atom for constraint in constraints for atom in constraint._atoms())
    return tuple(dict.fromkeys(atom._subset for atom in atoms if len(atom._subset) > 1))


def net_atoms(term: Term | None) -> Weighted:
    """Return each atom once, with its net weight, unless that is 0."""
    net: dict[int, tuple[float, Atom]] = {}
    for weight, atom in term._summands() if term is not None else ():
        net[id(atom)] = (net.get(id(atom), (0.0,))[0] + weight, atom)
    return [(weight, atom) for weight, atom in net.values() if weight]
