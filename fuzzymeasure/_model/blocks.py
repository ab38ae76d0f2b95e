"""The variables of a model, in named blocks of one flat vector.

A score is γ·(C(x) − β), for the integral C under the measure μ, a scale γ and a threshold β. Every
loss is convex in ν = γ·μ and the offsets γ·β, so those are the variables, in `Units`.

The mean over a variable's members is no variable, but is read as one: the *extended* vector has
each such mean after the variables. That keeps whatever compares a member with the mean sparse.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.space import Space
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names, suggestion
from fuzzymeasure._model.units import Units
from fuzzymeasure._types import FloatArray


class Extra(NamedTuple):
    """One of the unknowns: an `Unknown` or the `Margin()`, with its bounds in the user's unit."""

    name: Hashable
    low: float = -math.inf
    high: float = math.inf


MARGIN = Extra(None, 0.0)


class Reference(NamedTuple):
    """A variable, one of its members by position, or their mean."""

    variable: Any = None
    """None stands for the problem's one measure."""
    member: int | Literal["mean"] | None = None

    @property
    def is_measure(self) -> bool:
        return self.variable is None or self.variable._is_measure


class Place(NamedTuple):
    """Where a variable stands in its block: once for each member, end to end."""

    coordinates: Coordinates
    """For a linear variable, those of an additive measure on its columns."""
    start: int = 0
    first: int | None = 0
    """How many measures come before it; None for a linear variable."""
    members: tuple[Hashable, ...] = ()

    @property
    def number(self) -> int:
        return len(self.members) or 1

    @property
    def size(self) -> int:
        return self.number * self.coordinates.size

    @property
    def measures(self) -> slice:
        assert self.first is not None
        return slice(self.first, self.first + self.number)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Where the measures, offsets, linear coefficients and unknowns stand in the vector."""

    space: Space
    offset_count: int = 0
    extras: tuple[Extra, ...] = ()
    units: Units = field(default_factory=Units)
    places: Mapping[Any, Place] = field(default_factory=dict)
    """By variable. The measure of a problem that declares none has no entry."""

    @property
    def coordinates(self) -> Coordinates:
        """Those of a model that has one measure."""
        assert self.space.measure_count == 1
        return cast(Coordinates, self.space)

    @cached_property
    def unknown_count(self) -> int:
        return len(self.extras)

    @cached_property
    def unknown_bounds(self) -> tuple[FloatArray, FloatArray]:
        low, high = np.reshape([extra[1:] for extra in self.extras], (-1, 2)).T / self.units.unknown
        return low, high

    @cached_property
    def size(self) -> int:
        return self.coefficients.stop + self.unknown_count

    @cached_property
    def measure(self) -> slice:
        return slice(0, self.space.size)

    @cached_property
    def others(self) -> slice:
        """All that is not a measure."""
        return slice(self.space.size, self.size)

    @cached_property
    def offsets(self) -> slice:
        return slice(self.space.size, self.space.size + self.offset_count)

    @cached_property
    def coefficients(self) -> slice:
        """Those of the linear variables."""
        size = sum(place.size for place in self.places.values() if place.first is None)
        return slice(self.offsets.stop, self.offsets.stop + size)

    @cached_property
    def unknowns(self) -> slice:
        return slice(self.coefficients.stop, self.size)

    @cached_property
    def total(self) -> FloatArray:
        """The slopes that read the sum of the measures' totals off a vector."""
        return self.join(self.space.total)

    def unknown_slopes(self, name: Hashable) -> FloatArray:
        """Return the slopes that read an unknown off a vector, in the user's unit."""
        named = np.array([extra.name == name for extra in self.extras])
        if name is not MARGIN.name and not named.any():
            known = [extra.name for extra in self.extras if extra.name is not MARGIN.name]
            raise InputError(
                f"The problem has no Unknown({name!r}).{suggestion(name, known)} Each must stand "
                "in the objective or in a constraint; 0 * Unknown(name) is enough."
            )
        return self.join(unknowns=named * self.units.unknown)

    def bounded_unknowns(self, unknowns: Any = 0.0) -> Any:
        """Return the nearest values within the bounds."""
        return np.clip(unknowns, *self.unknown_bounds) if self.extras else unknowns

    def join(
        self, measure: Any = 0.0, offsets: Any = 0.0, unknowns: Any = 0.0, coefficients: Any = 0.0
    ) -> FloatArray:
        """Return the vector of these blocks, or one for each row of `measure`."""
        joined = np.empty((*np.shape(measure)[:-1], self.size))
        joined[..., self.measure] = measure
        if self.offset_count:
            joined[..., self.offsets] = offsets
        if self.size > self.offsets.stop:
            joined[..., self.coefficients] = coefficients
            joined[..., self.unknowns] = unknowns
        return joined

    def variable(self, given: Any) -> Any:
        """Return the variable itself, or for None the problem's one measure if that is declared."""
        if given is not None and given not in self.places:
            raise InputError(
                f"{given!r} is no variable of the problem. Each must stand in the objective or in "
                "a constraint."
            )
        return given if given is not None else one_measure(self._measure_variables)

    def place(self, variable: Any) -> Place:
        if variable is None and not self.places:
            return Place(self.coordinates)
        return self.places.get(self.variable(variable)) or Place(self.coordinates)

    def entries(self, reference: Reference) -> slice:
        """Return where something stands in the extended vector."""
        place, member = self.place(reference.variable), reference.member
        width = place.coordinates.size
        start = place.start + (self.coefficients.start if place.first is None else 0)
        if member is None:
            return slice(start, start + place.size)
        start = self._means[reference.variable] if member == "mean" else start + member * width
        return slice(start, start + width)

    def unit(self, reference: Reference) -> FloatArray:
        """Return the user's number for each of its entries: members × 1, or 1 × columns."""
        place, member = self.place(reference.variable), reference.member
        if place.first is None:
            each = np.full(self.coefficients.stop - self.coefficients.start, self.units.coefficient)
            return each[np.newaxis, place.start : place.start + place.coordinates.size]
        units = self._scale_units[place.measures, np.newaxis]
        if member == "mean":
            return units.mean(keepdims=True)
        return units if member is None else units[[member]]

    @cached_property
    def extension(self) -> sparse.csr_array:
        """The matrix that gives the extended vector."""
        parts = [sparse.eye_array(self.size, format="csr")]
        for variable in self._means:
            place, own = self.places[variable], self.entries(Reference(variable))
            width, units = place.coordinates.size, self.unit(Reference(variable))[:, :1]
            # Where the units are the scales, this is the mean of the γ·μ, divided by its total.
            shares = np.resize(units if units.any() else units + 1, place.number)
            places = np.arange(place.size) % width, np.arange(own.start, own.stop)
            entries = np.repeat(shares / shares.sum(), width)
            parts.append(sparse.csr_array((entries, places), shape=(width, self.size)))
        return sparse.vstack(parts, format="csr")

    def pooled_vector(self, vector: FloatArray) -> FloatArray:
        """Return the vector with each member at the mean of its variable."""
        pooled = vector.copy()
        for variable in self._means:
            own = pooled[self.entries(Reference(variable))].reshape(
                self.places[variable].number, -1
            )
            own[:] = own.mean(axis=0)
        return pooled

    def divisor_of(self, reference: Reference) -> Any:
        """Return the place of each of its measures among `divisors`."""
        place, member = self.place(reference.variable), reference.member
        if member == "mean":
            return np.array([self.space.measure_count + self.pooled.index(place)])
        each = np.arange(place.measures.start, place.measures.stop)
        return each if member is None else each[[member]]

    def divisors(self, scales: Any) -> FloatArray:
        """Return each measure's scale, then that of each mean of measures, and last 1."""
        each = np.full(self.space.measure_count, scales)
        return np.concatenate([each, [each[p.measures].mean() for p in self.pooled], [1.0]])

    def divisor_slopes(self, weights: FloatArray) -> FloatArray:
        """Return the slopes of weights·`divisors` in the measures, where each scale is a total."""
        each, of_means = np.split(weights[:-1].copy(), [self.space.measure_count])
        for place, weight in zip(self.pooled, of_means, strict=True):
            each[place.measures] += weight / place.number
        return self.space.spread(each) * self.space.total

    @cached_property
    def divisor_rows(self) -> sparse.csr_array:
        """The same for each divisor alone."""
        rows = sparse.csr_array(self.space.total_rows)
        means = [[rows[place.measures].mean(axis=0)] for place in self.pooled]
        last = sparse.csr_array((1, self.space.size))
        return sparse.vstack([rows, *map(sparse.csr_array, means), last], format="csr")

    @cached_property
    def _measure_variables(self) -> list[Any]:
        return [variable for variable, place in self.places.items() if place.first is not None]

    @cached_property
    def pooled(self) -> list[Place]:
        """Those of the measure variables that have members."""
        return [self.places[each] for each in self._measure_variables if self.places[each].members]

    @cached_property
    def _means(self) -> dict[Any, int]:
        """Where the mean of each variable with members starts in the extended vector."""
        widths = {key: p.coordinates.size for key, p in self.places.items() if p.members}
        return dict(zip(widths, np.cumsum([self.size, *widths.values()]).tolist(), strict=False))

    @cached_property
    def _scale_units(self) -> FloatArray:
        return np.full(self.space.measure_count, self.units.scale, dtype=np.float64)


def one_measure(variables: list[Any]) -> Any:
    """Return the measure variable that is meant where none is named; None if none is declared."""
    if len(variables) > 1:
        raise InputError(
            f"The problem has the measures {list_names([str(each) for each in variables])}, so say "
            "which is meant: with of=, or with its scores(X) in the place of a table."
        )
    return variables[0] if variables else None
