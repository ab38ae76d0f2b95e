"""From a solver's numbers to a measure that is exactly monotone and normalised."""

import numpy as np

from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point


def repaired(model: Model, raw: Point) -> Point:
    """Return a point nearby that meets all the constraints that are built in."""
    blocks, space, measure = model.blocks, model.space, raw.normalized
    totals, nonmonotone = space.sums(space.total * measure), model.nonmonotone
    if nonmonotone.any():
        missing = nonmonotone * (1 - totals) / space.sums(space.total**2)
        measure = measure + space.spread(missing) * space.total
    if model.normalized and (lost := ~(nonmonotone | (totals > 0))).any():
        measure = np.where(space.spread(lost), space.uniform(), measure)
    if model.monotone:
        measure = space.made_monotone(measure, normalized=model.normalized)
    point = raw.with_measures(measure, raw.scales)
    point.vector[blocks.offsets] = model.bounded_offsets(raw.offsets, raw.scale)
    point.vector[blocks.unknowns] = blocks.bounded_unknowns(raw.unknowns)
    return point


def violation(model: Model, raw: Point) -> float:
    """Return by how much a point misses the worst of all constraints, declared or built in."""
    missed, units = [model.violation(raw, relative=False)], model.blocks.units
    space = model.space
    measure = np.where(space.spread(raw.scales > 0), raw.normalized, space.uniform())
    if model.monotone:
        missed.append(-space.smallest_gains(measure).min())
    if model.normalized:
        missed.append(np.abs(space.sums(space.total * measure) - 1).max())
    if raw.offsets.size and raw.scale > 0:
        outside = raw.offsets - model.bounded_offsets(raw.offsets, raw.scale)
        missed.append(np.abs(outside).max() * units.offset / (units.scale * raw.scale))
    return float(max(missed))
