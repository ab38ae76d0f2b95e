"""Measures from a few parameters: weights, OWA weights, Sugeno's λ, or interaction indices."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from math import comb
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number
from fuzzymeasure._inputs.criteria import is_numbered, read_criteria, require_known, show_subset
from fuzzymeasure._inputs.tables import as_frame, match_columns, read_table, read_vector
from fuzzymeasure._lattice.subsets import require_table
from fuzzymeasure._measures.algebra import spread
from fuzzymeasure._measures.ranks import require_symmetric_size
from fuzzymeasure._measures.reading import read_entries
from fuzzymeasure._measures.storage import (
    NEGLIGIBLE_SHARE,
    TOLERANCE,
    Block,
    BySize,
    Named,
    SparseMobius,
    Storage,
    ValueTable,
    require_coefficients,
    subsets_of_size,
)
from fuzzymeasure._types import Data, FloatArray, Name

MOST_TABULATED = 16
"""Up to so many criteria a symmetric function is a table, like an unrestricted fit."""


def additive(weights: Data, criteria: Any) -> Named:
    """Return μ(S) = Σ_{i∈S} weights[i]."""
    names, numbers = _one_a_criterion(weights, "weights", criteria)
    _require_distribution(numbers, [repr(name) for name in names])
    return names, _singletons(numbers)


def owa(weights: Data, criteria: Any) -> Named:
    """Return μ(S) = the sum of the first |S| weights."""
    numbers = read_vector(weights, "weights")
    count = len(numbers)
    _require_distribution(numbers, [f"position {rank}" for rank in range(count)])
    names = read_criteria(count if criteria is None else criteria)
    if len(names) != count:
        raise InputError(f"weights has {count} entries for {len(names)} criteria; give one each.")
    if line := _line_through(numbers):
        return names, linear_owa(count, *line)
    return names, symmetric(np.append(0.0, np.cumsum(numbers)))


def linear_owa(count: int, first: float, slope: float) -> SparseMobius:
    """Return the OWA whose weights lie on a line, which is 2-additive."""
    require_coefficients(count, [1, 2] if slope else [], "This OWA measure")
    return SparseMobius.by_size(count, [0.0, first, slope])


def symmetric(values: FloatArray) -> Storage:
    """Return the function with these values by size, as a table if that is small."""
    require_symmetric_size((function := BySize(values)).count)
    return function if function.count > MOST_TABULATED else ValueTable(function.value_table())


def sugeno_lambda(densities: Data, lambda_: Any, criteria: Any) -> Named:
    """Return the measure with μ(S ∪ i) = μ(S) + g_i + λ·μ(S)·g_i for the densities g."""
    names, given = _one_a_criterion(densities, "densities", criteria)
    highest, unit = (1, 1) if lambda_ is None else (np.inf, np.abs(given).max())
    for name, density in zip(names, given, strict=True):
        if not -TOLERANCE * unit <= density <= highest + TOLERANCE:
            raise InputError(
                f"The density of {name!r} is {density:g}; densities must lie in [0, {highest}]."
            )
    given = np.clip(given, 0, highest)
    if lambda_ is None:
        lam, scaled = _lambda_of(given), given
    else:
        lam = max(finite_number("lambda_", lambda_, at_least=-1 - TOLERANCE), -1.0)
        if not given.any():
            raise InputError("Every entry of densities is zero; at least one must be positive.")
        relative = given / given.max()
        scaled = relative * _reach_one(lambda factor: _total(factor * relative, lam), 0, 1)
    if abs(lam) <= NEGLIGIBLE_SHARE:
        return names, _singletons(scaled)
    require_table(len(names), "A λ-measure")
    values = np.zeros(1)
    for density in scaled:
        values = np.r_[values, values + density + lam * values * density]
    return names, ValueTable(values)


@np.errstate(over="ignore", invalid="ignore")  # The caller refuses a result that overflowed.
def from_indices(shapley: Data, interactions: Data, criteria: Any) -> Named:
    """Return m(A) = Σ_{T⊇A} B(|T| − |A|)·I(T) for A ≠ ∅, where B are the Bernoulli numbers."""
    names, importance = _one_a_criterion(shapley, "shapley", criteria)
    unit = float(np.abs(importance).max())
    blocks = _singletons(importance).blocks + _read_interactions(interactions, names, unit)
    indices = SparseMobius.from_blocks(len(names), blocks)
    sizes = range(1, indices.degree() + 1)
    return names, spread(
        indices, sizes, lambda whole, part: float(_bernoulli(whole - part)), "from_shapley"
    )


def _singletons(numbers: FloatArray) -> SparseMobius:
    count = len(numbers)
    return SparseMobius.from_blocks(count, [Block(subsets_of_size(count, 1), numbers)])


def _line_through(weights: FloatArray) -> tuple[float, float] | None:
    """Return the start and slope of a line with the sum of the weights, if they lie on it."""
    ranks = np.arange(len(weights))
    # A weight and the ends of the line are each rounded.
    rounding = 2 * NEGLIGIBLE_SHARE + TOLERANCE * weights.max()
    for slope in (0.0, (weights[-1] - weights[0]) / max(ranks[-1], 1)):
        misses = weights - (weights[0] + slope * ranks)
        if np.abs(misses).max() <= rounding:
            return weights[0] + misses.mean(), slope
    return None


def _total(densities: FloatArray, lam: float) -> float:
    """Return the value of the full set, or 2 if it is more, which keeps it from overflowing."""
    total = 0.0
    for density in densities.tolist():
        total = min(total + density + lam * density * total, 2.0)
    return total


def _lambda_of(densities: FloatArray) -> float:
    """Return the λ ≥ −1 at which the full set has the value 1."""
    shortfall = 1 - float(densities.sum())
    if abs(shortfall) <= TOLERANCE:
        return 0.0
    if shortfall < 0:
        return _reach_one(lambda lam: _total(densities, lam), -1, 0)
    pair_products = float(densities[1:] @ np.cumsum(densities)[:-1])
    if pair_products < np.finfo(np.float64).smallest_normal:
        raise InputError(
            "No λ takes these densities to a total of 1: at least two must be positive, and not "
            "so small that λ overflows. Raise them, or pass lambda_= to have them rescaled."
        )
    high = shortfall / pair_products  # where the terms in λ alone make up the shortfall
    return _reach_one(lambda lam: _total(densities, lam), 0, high)


def _reach_one(increasing: Callable[[float], float], low: float, high: float) -> float:
    if increasing(low) >= 1:
        return low
    if increasing(high) <= 1:
        return high
    # With next to no absolute tolerance, a tiny root is also found to its last digit.
    return float(
        scipy.optimize.brentq(lambda x: increasing(x) - 1, low, high, xtol=1e-300, maxiter=2000)
    )


@cache
def _bernoulli(n: int) -> Fraction:
    # SciPy's Bernoulli numbers are right to only twelve digits.
    if n == 0:
        return Fraction(1)
    return -sum((comb(n + 1, j) * _bernoulli(j) for j in range(n)), Fraction(0)) / (n + 1)


def _one_a_criterion(
    data: Data, argument: str, criteria: Any
) -> tuple[tuple[Name, ...], FloatArray]:
    table = read_table(data, argument)
    if len(table.values) != 1:
        raise InputError(f"{argument} must hold one number per criterion, not a table of rows.")
    names = table.names if criteria is None else read_criteria(criteria)
    if not is_numbered(table.names) and not is_numbered(names):
        require_known(table.names, names, argument)
    return names, table.aligned(names)[0]


@np.errstate(over="ignore")  # An infinite sum is refused like any other.
def _require_distribution(weights: FloatArray, labels: Sequence[str]) -> None:
    if (weights < -TOLERANCE).any():
        worst = int(weights.argmin())
        raise InputError(
            f"weights is negative at {labels[worst]} ({weights[worst]:g}); each must be 0 or more."
        )
    if abs(weights.sum() - 1) > TOLERANCE:
        raise InputError(
            f"weights must sum to 1, but sum to {weights.sum():.12g}. Divide them by their sum."
        )


def _read_interactions(
    interactions: Data, criteria: tuple[Name, ...], unit: float
) -> tuple[Block, ...]:
    if interactions is None:
        return ()
    if not isinstance(interactions, Mapping | pd.Series):
        return (_read_matrix(interactions, criteria, unit),)
    _, subsets, numbers = read_entries(interactions.items(), "interactions", criteria)
    for members in subsets:
        if len(members) < 2:
            raise InputError(
                f"interactions holds {show_subset(members, criteria)}, but an interaction is "
                "among two criteria or more."
            )
    return SparseMobius.from_subsets(len(criteria), subsets, numbers).blocks


def _read_matrix(interactions: Data, criteria: tuple[Name, ...], unit: float) -> Block:
    frame = as_frame(interactions, "interactions")
    if frame.shape != (len(criteria),) * 2:
        raise InputError(
            f"interactions must be a mapping from subsets, or a matrix with a row and a column "
            f"for each of the {len(criteria)} criteria; its shape is {frame.shape}."
        )
    # Rows without labels follow the columns.
    labels = list(frame.columns if is_numbered(list(frame.index)) else frame.index)
    rows = match_columns(labels, criteria, "the transpose of interactions")
    matrix = read_table(frame, "interactions", criteria).values[rows]
    slack = TOLERANCE * max(unit, np.abs(matrix).max())
    faults = np.abs(matrix - matrix.T + np.diag(np.diag(matrix))) > slack
    if faults.any():
        row, column = np.argwhere(faults)[0]
        raise InputError(
            "interactions must be symmetric with 0 on the diagonal, but is not at "
            f"({criteria[row]!r}, {criteria[column]!r})."
        )
    pairs = subsets_of_size(len(criteria), 2)
    return Block(pairs, matrix[pairs[:, 0], pairs[:, 1]])
