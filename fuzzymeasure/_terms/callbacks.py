"""Terms and constraints that users write in CVXPY."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from fuzzymeasure._conic import cp
from fuzzymeasure._coordinates.limits import require_matrix
from fuzzymeasure._errors import FuzzyMeasureError, InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._inputs.tables import read_table
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._model.variables import Variables
from fuzzymeasure._model.views import THE_MEASURE, Combination, View
from fuzzymeasure._terms.functions import UserFunction
from fuzzymeasure._terms.quantities import Interaction, Mobius, Quantity, Shapley, Unknown, Value
from fuzzymeasure._terms.term import (
    Atom,
    Constraint,
    OfVariable,
    read_operand,
    require_same_members,
)
from fuzzymeasure._types import Data, Expression, FloatArray, Name, Subset


class MeasureExpression:
    """The unknown measure as a callback sees it: each method gives a CVXPY expression."""

    def __init__(
        self,
        variables: Variables,
        whole: Variables,
        gamma: float,
        *,
        scaled: bool,
        normalized: bool,
    ) -> None:
        """`gamma` is γ's unit. Unless `normalized`, it is the function itself, and its scale 1."""
        self._variables, self._whole, self._blocks = variables, whole, variables.blocks
        self._known: dict[str, Expression] = {}
        unit, self._scaled = self._blocks.units.scale, scaled
        self._factor = unit if scaled or not normalized else 1.0
        self._scale = (gamma if normalized else 1.0) * variables.scale

    @property
    def criteria(self) -> tuple[Name, ...]:
        return self._blocks.coordinates.criteria

    @property
    def scale(self) -> Expression:
        """The scale γ."""
        return self._scale

    @property
    def offset(self) -> Expression:
        """γ·β, so that a score is `mu.choquet(X) - mu.offset`. It is 0 without a threshold."""
        if not self._scaled:
            raise InputError("mu.offset is γ·β, which goes with γ·μ: say scaled=True.")
        blocks, units = self._blocks, self._blocks.units
        if not blocks.offset_count:
            return cp.Constant(0.0)
        offset = units.offset * self._variables.at(blocks.offsets)
        offset = offset if blocks.offset_count > 1 else offset[0]
        return offset + units.centre * self._scale - units.base

    def unknown(self, name: str) -> Expression:
        """The problem's `Unknown` of this name."""
        return self._whole.linear(Unknown(name)._bind(self._whole.blocks).slopes)

    def value(self, subset: Subset) -> Expression:
        return self._read(Value(subset))

    def mobius(self, subset: Subset) -> Expression:
        return self._read(Mobius(subset))

    def shapley(self, name: Name) -> Expression:
        return self._read(Shapley(name))

    def interaction(self, subset: Subset) -> Expression:
        return self._read(Interaction(subset))

    def choquet(self, X: Data) -> Expression:
        """The integral of each row, as a vector."""
        rows = read_table(X, "X", self.criteria).values
        unit = unit_of(np.abs(rows).max(initial=0.0))
        design = self._blocks.coordinates.design(rows / unit)
        require_matrix(design, "mu.choquet(X)")
        return self._factor * unit * self._variables.plain(design.matrix @ self._variables.measure)

    def _read(self, quantity: Quantity) -> Expression:
        if (key := repr(quantity)) not in self._known:  # overlapping groups ask again and again
            slopes = self._factor * quantity._bind(self._blocks).slopes
            self._known[key] = self._variables.linear(slopes)
        return self._known[key]


class Readings(MeasureExpression):
    """A `mu` that notes what a callback reads, and gives it variables that stand for nothing."""

    def __init__(self, criteria: tuple[Name, ...], thresholds: int) -> None:
        self._criteria, self._thresholds, self._scale = criteria, thresholds, cp.Variable()
        self.tables: list[FloatArray] = []
        self.reads_offset = False

    @property
    def criteria(self) -> tuple[Name, ...]:
        return self._criteria

    @property
    def offset(self) -> Expression:
        self.reads_offset = True
        return cp.Variable(self._thresholds if self._thresholds > 1 else ())

    def unknown(self, name: str) -> Expression:
        return cp.Variable()

    def choquet(self, X: Data) -> Expression:
        self.tables.append(read_table(X, "X", self.criteria).values)
        return cp.Variable(len(self.tables[-1]))

    def _read(self, quantity: Quantity) -> Expression:
        return cp.Variable()


class Callback(UserFunction, OfVariable):
    """A user's function of the unknown measure, or of some variables."""

    _calls_back = True

    def __init__(self, f: Callable[..., Any], scaled: bool = False, *, of: Any = None) -> None:
        self._keep_function(f)
        self._scaled = flag("scaled", scaled)
        self._needs_fixed_scale = not self._scaled
        if of is not None:
            given = of if isinstance(of, list | tuple) and of else [of]
            self._of = [read_operand(each, self, takes_combinations=True) for each in given]
            for each in self._of:
                if len(each._combination) > 1 or each._combination[0][0] != 1:
                    raise InputError(
                        f"of holds the combination {each}. Give its variables one by one, and "
                        "combine them in the function."
                    )
            require_same_members(self._references())

    @property
    def _combination(self) -> Combination:
        """One variable for each argument of the function."""
        return THE_MEASURE if self._of is None else tuple(each._combination[0] for each in self._of)

    @property
    def _shown_of(self) -> str:
        return str(self._of[0]) if len(self._of) == 1 else f"[{', '.join(map(str, self._of))}]"

    def _call(self, whole: Variables, name: str, *, normalized: bool = True) -> list[Any]:
        """Call it, once for each member."""

        def argument(member: int, reference: Reference, own: Variables) -> Any:
            if whole.blocks.place(reference.variable).first is None:
                return own.blocks.units.scale * own.vector
            # In a solution, each member has its own scale as its unit.
            gamma = float(whole.blocks.unit(reference).take(member, mode="wrap"))
            return MeasureExpression(own, whole, gamma, scaled=self._scaled, normalized=normalized)

        views = self._views(whole.blocks)
        number = max(view.number for view in views)
        members = zip(*(view.variables(whole, number) for view in views), strict=True)
        each = (map(partial(argument, i), self._references(), own) for i, own in enumerate(members))
        return [self._call_on([*arguments], name) for arguments in each]

    def _views(self, blocks: Blocks) -> list[View]:
        return [
            View.of(blocks, ((1.0, at),), scaled=self._scaled or not at.is_measure)
            for at in self._references()
        ]

    def _readings(self, criteria: tuple[Name, ...], thresholds: int) -> list[Readings]:
        """Call it to see what it reads of each measure, given the criteria of a problem's one."""
        arguments = [
            Readings(criteria if at.variable is None else at.variable._names, thresholds)
            if at.is_measure
            else cp.Variable(len(at.variable._names))
            for at in self._references()
        ]
        self._call_on(arguments, repr(self))
        return [each for each in arguments if isinstance(each, Readings)]

    def _call_on(self, arguments: list[Any], name: str) -> Any:
        try:
            with self._calling() as function:
                given = function(*arguments)
                one = isinstance(given, cp.Expression | np.ndarray)
                return list(given) if isinstance(given, Iterable) and not one else given
        except FuzzyMeasureError:
            raise
        except Exception as error:  # CVXPY raises the bare class
            raise InputError(
                f"{name} failed with {type(error).__name__}: {str(error).strip()}\nWhat mu gives "
                "are CVXPY expressions: use CVXPY's functions on them, such as cp.abs and "
                "cp.maximum, not NumPy's or Python's."
            ) from error


class CustomTerm(Callback, Atom):
    """A term of your own.

    `f` may use continuous CVXPY variables of its own. Several functions may share one, and the
    solution keeps its value.

    Args:
        f: `f(mu)` gives a scalar CVXPY expression, from `mu.value(subset)`, `mu.mobius(subset)`,
            `mu.shapley(name)`, `mu.interaction(subset)`, `mu.choquet(X)`, `mu.unknown(name)` and
            `mu.criteria`.
        scaled: whether `mu` stands for γ·μ, with γ as `mu.scale` and γ·β as `mu.offset`. A free
            scale requires it.
        of: a variable, or a list of them, which `f` then gets in that order: a measure as such a
            `mu`, and a `LinearVariable` as a CVXPY vector. With members, it is called for each.
    """

    _curvature = 0

    def _bind(self, blocks: Blocks) -> Call:
        return Call(repr(self), self._expression)

    def _expression(self, variables: Variables) -> Expression:
        first, *others = self._expressions(variables)
        return sum(others, first)

    def _expressions(self, variables: Variables) -> list[Expression]:
        """Return it for each member."""
        each = self._call(variables, repr(self))
        for given in each:
            if not isinstance(given, cp.Expression) or given.size != 1:
                raise InputError(
                    f"{self!r} must give one scalar CVXPY expression, such as a cp.sum; it gave "
                    f"{type(given).__name__} of shape {getattr(given, 'shape', None)}."
                )
        return [cp.sum(given) for given in each]


class CustomConstraint(Callback, Constraint):
    """A constraint of your own.

    Functions that a loop collected, and that all see its last value, are refused within one
    problem. In separate problems or bounds, that mistake goes unnoticed.

    Args:
        f: `f(mu)` gives one CVXPY constraint or a list of them; `mu` is as for `CustomTerm`.
        scaled: as for `CustomTerm`.
        of: as for `CustomTerm`.
    """

    def _bind(self, label: Any, *, normalized: bool) -> Call:
        name = f"{self!r} in the constraint {label!r}"
        return Call(name, partial(self._constraints, name=name, normalized=normalized))

    def _constraints(self, variables: Variables, name: str, normalized: bool) -> list[Expression]:
        constraints = []
        for given in self._call(variables, name, normalized=normalized):
            constraints += list(given) if isinstance(given, list | np.ndarray) else [given]
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint):
                raise InputError(f"{name} must give CVXPY constraints; it gave {constraint!r}.")
            if not constraint.is_dcp():
                raise InputError(
                    f"{name} is not convex by CVXPY's rules (DCP). Write it as "
                    "convex <= concave, or affine == affine."
                )
        if not constraints:
            raise InputError(
                f"{name} gave no constraint. If it reads a generator, that is used up: use a list."
            )
        return constraints
