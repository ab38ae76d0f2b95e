"""The dual values of signs that are built into the rays.

Loosening the sign of a pair admits a little of the ray that it had removed. Every ray has the total
1, so that gains what this ray is steeper than the best of the others.
"""

import math
from collections.abc import Hashable, Mapping
from typing import Any, cast

import numpy as np

from fuzzymeasure._check.bounds import lagrangian
from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._coordinates.rays import PairCoordinates, RayCoordinates
from fuzzymeasure._model.blocks import Reference
from fuzzymeasure._model.regularisers import Lasso
from fuzzymeasure._problem.built_in import Narrowed
from fuzzymeasure._types import FloatArray


def sign_duals(narrowed: Mapping[Any, Narrowed], dual: Checked) -> dict[Hashable, float]:
    """Return how fast the model's objective would fall, by the label of each such sign."""
    signed = {variable: own for variable, own in narrowed.items() if own.sign is not None}
    if not signed or not dual.optimal:
        return {}
    blocks, slopes, rates = dual.model.blocks, _lagrangian_slopes(dual), {}
    for variable, (coordinates, _, label) in signed.items():
        kept, entries = cast(RayCoordinates, coordinates), blocks.entries(Reference(variable))
        every = PairCoordinates(kept.criteria, kept.subsets)
        # Members are columns. A model with a lasso has only one.
        own = slopes[entries].reshape(-1, kept.size).T
        lasso = dual.model.l1_weights[entries].reshape(-1, kept.size).T
        best = (kept.slopes_of_rays(own) + kept.lengths_of_rays(lasso)).min(axis=0)
        gains = np.maximum(best - every.slopes_of_rays(own) - every.lengths_of_rays(lasso), 0.0)
        scales = dual.point.measure[entries].reshape(-1, kept.size).sum(axis=1)
        rates[label] = float(gains.sum(axis=0) @ scales)
    return rates


def _lagrangian_slopes(dual: Checked) -> FloatArray:
    """Return them for the measures, without a lasso, whose slope depends on the ray."""
    model, multipliers = dual.model, dual.multipliers
    slopes = np.zeros(model.space.size)
    for weight, part, _ in lagrangian(model, multipliers.convex).summands:
        if not isinstance(part, Lasso):
            tangent = part.tangent(dual.point, multipliers.subgradients.get(part))
            slopes += weight * (tangent.slopes[model.blocks.measure] if tangent else math.nan)
    if len(model.linear):
        given = multipliers.linear
        slopes -= math.nan if given is None else given @ model.linear.on_cone(model.blocks)[0]
    return slopes
