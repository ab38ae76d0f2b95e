"""The "learned" curves: mixtures of five simple shapes, from a monotone additive model."""

from collections.abc import Callable, Sequence

import numpy as np

from fuzzymeasure._errors import DegenerateScaleError
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.scaling.additive import loss_and_targets
from fuzzymeasure._learning.scaling.curves import Curve
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._terms.penalties import MobiusPenalty
from fuzzymeasure._terms.risks import EmpiricalRisk
from fuzzymeasure._types import FloatArray

_RAMPS = 3
"""The ranks are cut into this many pieces, with a ramp on each."""
SHAPE_PENALTY = 0.03
"""The weight of the squared coefficients against the summed loss."""
_RAMP_HEIGHT = 0.55
"""A lower ramp needs a larger coefficient, so a bend costs about three times what a line does."""


def learned_effects(
    columns: Sequence[Distribution],
    directions: Sequence[str],
    coefficients_of: Callable[[FloatArray], FloatArray],
) -> list[Curve]:
    """Return each column's effect in the best additive model Σ_i u_i(x_i).

    That is an additive measure with one criterion for each shape of each column, so the problem is
    convex and has one optimum.
    """
    shapes = list(map(_shapes, columns, directions))
    features = np.column_stack(
        [
            column.at_rows(Curve(column.knots, shape)(column.values))
            for column, of_column in zip(columns, shapes, strict=True)
            for shape in of_column.T
        ]
    )
    mixtures = coefficients_of(features).reshape(len(columns), -1)
    parts = zip(columns, shapes, mixtures, strict=True)
    return [Curve(column.knots, shape @ mixture) for column, shape, mixture in parts]


def _shapes(column: Distribution, direction: str) -> FloatArray:
    """Return at each knot the mid-rank, the min-max value, and a ramp on each piece of ranks."""
    lines = (column.mid_ranks(), column.min_max())
    ranks, amounts = (line.directed(direction)(column.knots) for line in lines)
    ramps = np.clip(_RAMPS * ranks[:, None] - np.arange(_RAMPS), 0, 1)
    return np.column_stack([ranks, amounts, _RAMP_HEIGHT * ramps])


def shape_coefficients(features: FloatArray, sample: Sample) -> FloatArray:
    """Return the non-negative coefficients that best explain the targets."""
    loss, targets = loss_and_targets(sample, "plain")
    risk = EmpiricalRisk(loss, features, targets, sample.frequencies)
    objective = risk + SHAPE_PENALTY / sample.individuals.sum() * MobiusPenalty(norm=2)
    try:
        solution = Problem(k_additive=1, objective=objective, scale="free").solve()
    except DegenerateScaleError:
        return np.zeros(features.shape[1])
    return solution.scale * np.maximum(solution.measure.shapley_values().to_numpy(), 0)
