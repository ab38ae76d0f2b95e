"""One statement as linear constraints, in a unit and with a tolerance of its own."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fuzzymeasure._inputs.rounding import errors_of
from fuzzymeasure._model.linear_system import STATEMENT_TOLERANCE, LinearSystem
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._model.units import unit_of
from fuzzymeasure._types import EPSILON, FloatArray

_NINE_DIGITS = 3e-9
"""The error of two numbers that were typed to nine digits, or to nine places."""
_FINEST_SPREAD = 1e-6
"""Scores that differ by a smaller share of their size are lost in float64's rounding."""
_CANCELLED = 16 * EPSILON
"""A slope below this share of its operands is what two equal sides leave of 0."""


def statement_system(
    quantity: Linear,
    ends: tuple[float, float],
    operands: Sequence[tuple[float, FloatArray]],
    numbers: Sequence[float],
    *,
    total: FloatArray | None,
) -> LinearSystem:
    """Return the constraints that keep a quantity between two ends.

    Its slopes are no guide to its unit, since they may cancel and leave only rounding. So
    `operands` has the weight of each summand, with any scores that it integrates, and `numbers` has
    the statement's constants. `total` has slopes whose product with the measures is 1, unless the
    statement speaks of scales.
    """
    normalized = total is not None
    scores = np.concatenate([np.empty(0), *(own for _, own in operands)])
    largest, spread = np.abs(scores).max(initial=0.0), np.ptp(scores) if scores.size else 0.0
    # Under a total of 1, adding a number to all the scores changes nothing.
    width = max(spread, _FINEST_SPREAD * largest) if normalized and spread else largest

    def size(of_scores: float) -> float:
        return max((abs(w) * (of_scores if own.size else 1.0) for w, own in operands), default=1.0)

    unit = unit_of(size(width))
    rounding = max(STATEMENT_TOLERANCE * unit, _NINE_DIGITS * size(max(width, min(largest, 1.0))))
    rounding += _input_error(operands, numbers)
    blocks, (low, high) = quantity.blocks, ends
    sides = np.array([True, low != high]) & np.isfinite(ends)
    factors = np.array([1.0, -1.0])[sides] / unit
    slopes, bounds = np.outer(factors, quantity.slopes), np.array(ends)[sides] - quantity.constant
    matrix, bounds = slopes[:, blocks.measure], factors * bounds
    if total is not None:
        matrix, bounds = matrix - np.outer(bounds, total), 0 * bounds
    # What is left where two sides cancel, a solver would take for a statement.
    matrix[np.abs(matrix) <= _CANCELLED * size(largest) / unit] = 0.0
    matrix[np.abs(matrix).max(axis=1) <= rounding / unit] = 0.0
    return LinearSystem(
        sparse.csr_array(matrix),
        slopes[:, blocks.unknowns],
        bounds,
        equal=np.full(bounds.size, low == high),
        units=np.full(bounds.size, unit),
        tolerances=np.full(bounds.size, rounding / unit),
        owners=np.zeros(bounds.size, dtype=np.int64),
        per=np.full(bounds.size, 0 if normalized else -1),
    )


def _input_error(operands: Sequence[tuple[float, FloatArray]], numbers: Sequence[float]) -> float:
    """Return the most by which the error in one of its numbers moves a statement."""
    weights = np.array([weight for weight, _ in operands])
    sizes = [np.abs(own).max() if own.size else 1.0 for _, own in operands]
    counts = [own.size for _, own in operands]
    given = np.concatenate([numbers, weights, *(own for _, own in operands)])
    factors = np.concatenate([np.ones(len(numbers)), sizes, np.abs(weights).repeat(counts)])
    return float((factors * errors_of(given)).max()) if given.size else 0.0
