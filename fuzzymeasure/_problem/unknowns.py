"""A problem's `Unknown`s and its `Margin()`: their places, bounds and units."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._model.blocks import Blocks, Extra
from fuzzymeasure._model.callbacks import Callbacks
from fuzzymeasure._model.linear_system import LinearSystem
from fuzzymeasure._model.parts import Part, Summand, of_kind, size_of
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._problem.binding import parts_of
from fuzzymeasure._terms.quantities import Scalar
from fuzzymeasure._terms.term import Atom, StandardForm
from fuzzymeasure._types import BoolArray, FloatArray


def extras_of(atoms: Iterable[Atom]) -> tuple[Extra, ...]:
    """Return each variable once, within all the bounds that it was given anywhere."""
    found: dict[Hashable, Extra] = {}
    for name, low, high in (atom._extra for atom in atoms if isinstance(atom, Scalar)):
        known = found.get(name, Extra(name, low, high))
        found[name] = known = Extra(name, max(low, known.low), min(high, known.high))
        if known.low > known.high:
            raise InputError(
                f"Unknown({name!r}) is given low = {known.low:g} in one place and high = "
                f"{known.high:g} in another. Make it once, and use that object everywhere."
            )
    return tuple(found.values())


def sizes_beside(bounds: Iterable[StandardForm], blocks: Blocks) -> dict[Hashable, float]:
    """Return for each variable in these bounds the size at which it matches the other summands."""
    sizes: dict[Hashable, float] = {}
    for atoms, *ends in bounds:
        if variables := [(w, atom) for w, atom in atoms if isinstance(atom, Scalar)]:
            others = [(w, atom) for w, atom in atoms if not isinstance(atom, Scalar)]
            size = size_of(parts_of(others, blocks)[0]) or _largest_finite(ends)
            for weight, atom in variables:
                name = atom._extra.name
                sizes[name] = max(sizes.get(name, 0.0), size / abs(weight))
    return sizes


def sizes_in_callbacks(
    callbacks: Callbacks, summands: list[Summand[Part]]
) -> dict[Hashable, float]:
    """Return for each variable the size at which it weighs as much as the rest of the objective.

    That is kept within the sizes that the callbacks compare it with.
    """
    blocks, sizes = callbacks.blocks, {}
    slopes = sum((w * part.slopes for w, part, _ in of_kind(summands, Linear)), blocks.join())
    rest = size_of(each for each in summands if not isinstance(each.part, Linear))
    rest += np.abs(slopes[blocks.measure]).max()
    units = np.ones(blocks.unknown_count) * blocks.units.unknown
    for place, compared in callbacks.compared_with_unknowns().items():
        slope = abs(slopes[blocks.unknowns][place])
        size = rest / slope if rest and slope else 1.0
        size = np.clip(size, min(compared, default=size), max(compared, default=size))
        sizes[blocks.extras[place].name] = units[place] * size
    return sizes


def units_of(
    extras: tuple[Extra, ...],
    system: LinearSystem,
    sizes: Mapping[Hashable, float],
    called: Mapping[Hashable, float],
    measure: float,
) -> FloatArray:
    """Return each variable's order of magnitude: that of the smallest statement it stands in.

    Convex bounds suggest the `sizes`, and callbacks those `called`. `measure` is the system's unit.
    """
    factors, units = np.abs(system.unknowns), np.full(len(extras), np.nan)
    has_unit = ~_has_no_unit(system)
    for place, (name, *ends) in enumerate(extras):
        if largest := factors[has_unit, place].max(initial=0.0):
            units[place] = measure / unit_of(largest)
        elif size := sizes.get(name) or _largest_finite(ends) or called.get(name):
            units[place] = unit_of(size)
    for line in factors[~has_unit]:  # a variable is of the size of those that it is compared with
        beside = np.nan_to_num(line * units).max(initial=0.0)
        for place in np.flatnonzero(np.isnan(units) & (line * beside > 0)).tolist():
            units[place] = unit_of(beside / line[place])
    return np.nan_to_num(units, nan=measure)


def in_units(system: LinearSystem, unknown: FloatArray, measure: float) -> LinearSystem:
    """Return the system on variables that are in these units."""
    if measure == 1 and np.all(unknown == 1):
        return system
    unknowns = system.unknowns * unknown
    sizes = np.where(_has_no_unit(system), np.abs(unknowns).max(axis=1, initial=0.0), 0.0)
    sizes = np.where(sizes > 0, sizes, measure)
    unknowns /= sizes[:, np.newaxis]
    return replace(
        system, unknowns=unknowns, bounds=system.bounds / sizes, units=system.units * sizes
    )


def _largest_finite(ends: Iterable[float]) -> float:
    return max((abs(end) for end in ends if np.isfinite(end)), default=0.0)


def _has_no_unit(system: LinearSystem) -> BoolArray:
    """Tell which constraints compare the variables with each other only."""
    return (abs(system.matrix).sum(axis=1) == 0) & (system.bounds == 0)
