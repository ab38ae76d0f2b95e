"""The share of a lower bound that comes from the unknowns, which may be unbounded."""

from dataclasses import replace

import numpy as np

from fuzzymeasure._check.open_variables import radius
from fuzzymeasure._conic.duality import CANCELLED
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.point import Point
from fuzzymeasure._types import BoolArray, FloatArray


def least_over_unknowns(
    model: Model, point: Point, slopes: FloatArray, errors: FloatArray
) -> tuple[float, bool]:
    """Return the least of the slopes over the unknowns, and whether one might go farther."""
    ends, certain = _ends(model, point)
    extremes = (slopes + np.array([[1.0], [-1.0]]) * errors)[:, model.blocks.unknowns]
    pushed = np.array([extremes[0] > 0, extremes[1] < 0])
    least = (extremes[:, np.newaxis] * ends).min(axis=(0, 1)).sum()
    return float(least), bool((pushed & ~certain).any())


def uncancelled(
    model: Model, point: Point, slopes: FloatArray, sizes: FloatArray, linear: FloatArray
) -> BoolArray:
    """Tell along which unknowns the Lagrangian with these multipliers falls with no known end.

    No slope is small enough to be ignored, since the unknown may be as large as it is small. Only
    in scores do the data tell its size.
    """
    factors, places = model.linear.unknowns, model.blocks.unknowns
    left = slopes[places] - linear @ factors
    cancelled = np.abs(left) <= CANCELLED * (sizes[places] + np.abs(linear) @ np.abs(factors))
    return ~(cancelled | (model.reach[places] > 0) | np.where(left > 0, *_ends(model, point)[1]))


def without_action_on(
    unknowns: BoolArray, model: Model, multipliers: Multipliers
) -> Multipliers | None:
    """Return the multipliers with 0 for whatever acts on these unknowns; None if they are 0.

    An interior-point method leaves small multipliers where the exact ones are 0.
    """
    acts, linear = model.blocks.join(unknowns=unknowns) > 0, np.array(multipliers.linear)
    dropped = model.linear.unknowns[:, unknowns].any(axis=1)
    subgradients = dict(multipliers.subgradients)
    convex = {
        label: multiplier
        for label, multiplier in multipliers.convex.items()
        if not any(
            part.gradient(part.scores(model.blocks.join()))[acts].any()
            for _, part, _ in model.convex[label].summands
        )
    }
    changed = linear[dropped].any() or len(convex) < len(multipliers.convex)
    if own := subgradients.get(model.callbacks):
        changed |= own.slopes[acts].any()
        subgradients[model.callbacks] = Subgradient(np.where(acts, 0.0, own.slopes))
    linear[dropped] = 0.0
    fewer = replace(multipliers, linear=linear, convex=convex, subgradients=subgradients)
    return fewer if changed else None


def _ends(model: Model, point: Point) -> tuple[FloatArray, BoolArray]:
    """Return how low and how high each unknown may be, and whether that is certain."""
    system, blocks = model.linear, model.blocks
    scale = 2 * blocks.total @ np.abs(point.vector) + 1 if model.free_total else 1.0
    sides = scale * (abs(system.matrix) @ model.space.largest) + np.abs(system.bounds)
    factors = np.where(system.unknowns != 0, np.abs(system.unknowns), np.inf)
    stated = (sides[:, np.newaxis] / factors).max(axis=0, initial=0.0)
    far, reach = np.maximum(stated, 2 * np.abs(point.unknowns) + 1), model.reach[blocks.unknowns]
    # One that stands in scores may be far from 0, but the data tell how far it can usefully move.
    centres = point.unknowns * (reach > 0)
    far = np.where(reach > 0, radius(model, point)[blocks.unknowns], far)
    bounds = np.array(blocks.unknown_bounds)
    ends = np.clip(bounds, centres - far, centres + far)
    return ends, (ends == bounds) | (np.isinf(bounds) & model.unknowns_are_bounded & (reach == 0))
