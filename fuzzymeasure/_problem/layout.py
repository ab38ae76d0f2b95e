"""Where a problem's variables stand in one vector, and in which units."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._coordinates.direct_sum import Copies, DirectSum
from fuzzymeasure._coordinates.family import of_columns
from fuzzymeasure._coordinates.limits import MAX_MEMBER_COEFFICIENTS
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._model.blocks import Blocks, Place
from fuzzymeasure._model.units import Extent, Units, units_of_columns


def laid_out(measures: Mapping[Any, Copies], linear: Sequence[Any]) -> Blocks:
    """Return the blocks of these variables. The measure of the short form has the key None."""
    places, start, first = {}, 0, 0
    for variable, copies in measures.items():
        members = getattr(variable, "members", None) or ()
        places[variable] = place = Place(copies.coordinates, start, first, members)
        start, first = start + place.size, first + place.number
    start = 0
    for variable in linear:
        coordinates = of_columns(variable.columns)
        places[variable] = place = Place(coordinates, start, None, variable.members or ())
        start += place.size
    for variable, place in places.items():
        if place.members and place.size > MAX_MEMBER_COEFFICIENTS:
            raise SizeLimitError(
                f"The members of {variable} have {place.size:,} coefficients in all; the limit is "
                f"{MAX_MEMBER_COEFFICIENTS:,}. Use fewer members, or a lower k_additive."
            )
    parts = list(measures.values())
    space = parts[0].coordinates if first == 1 else DirectSum(parts)
    return Blocks(space, places={key: place for key, place in places.items() if key is not None})


def with_units(
    blocks: Blocks,
    scales: Mapping[Any, float | None],
    extents: Mapping[Hashable, list[Extent]],
    offset_count: int,
    *,
    bounded: bool,
) -> Blocks:
    """Return them with offsets, in the units that the data suggest. A scale of None is free."""
    each = [Units.of(extents.get(v, []), scale, bounded=bounded) for v, scale in scales.items()]
    units = each[0]
    if blocks.space.measure_count > 1:
        numbers = [blocks.place(variable).number for variable in scales]
        units = Units(np.repeat([own.scale for own in each], numbers))
    columns = [
        np.resize(units_of_columns(extents.get(variable, [])), place.size)
        for variable, place in blocks.places.items()
        if place.first is None
    ]
    units = replace(units, coefficient=np.concatenate(columns)) if columns else units
    return replace(blocks, offset_count=offset_count, units=units)
