"""The inner product of min-terms, for kernel methods."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fuzzymeasure._coordinates.family import k_additive_coordinates
from fuzzymeasure._coordinates.limits import coefficient_count
from fuzzymeasure._coordinates.mobius import MobiusCoordinates
from fuzzymeasure._errors import InputError, SizeLimitError
from fuzzymeasure._inputs.arguments import whole_number
from fuzzymeasure._inputs.tables import read_table
from fuzzymeasure._types import Data, FloatArray, Name

MAX_KERNEL_CRITERIA, MAX_KERNEL_ENTRIES = 500, 1_000_000_000
"""More criteria or entries are refused, as they would take minutes and gigabytes."""

_TERMS_A_STEP_PAIR = 20
"""A matrix product gets through about this many min-terms while one pair of steps is looked up."""


def choquet_kernel(X: Data, Z: Data = None, *, k_additive: int | None = None) -> FloatArray:
    """Return K(x, z) = Σ_T min_{i∈T} x_i · min_{i∈T} z_i for each row x of `X` and z of `Z`.

    T runs over the non-empty subsets of at most `k_additive` criteria, but the cost of an entry
    is polynomial in their number. Pass the function itself as `SVC(kernel=choquet_kernel)`.

    Args:
        X: Rows of utilities on a common scale, usually [0, 1].
        Z: Rows on the same criteria; `X` by default. Named columns are matched by name.
        k_additive: The size of the largest subset, or None for all subsets.
    """
    left = read_table(X, "X")
    right = left.values if Z is None else read_table(Z, "Z", left.names).values
    count = len(left.names)
    order = count if k_additive is None else min(count, whole_number("k_additive", k_additive))
    if count > MAX_KERNEL_CRITERIA:
        raise SizeLimitError(
            f"X has {count:,} columns; choquet_kernel takes at most {MAX_KERNEL_CRITERIA}."
        )
    if math.prod(shape := (len(left.values), len(right))) > MAX_KERNEL_ENTRIES:
        raise SizeLimitError(
            f"The kernel would have {shape[0]:,} × {shape[1]:,} entries; the limit is "
            f"{MAX_KERNEL_ENTRIES:,}. Use fewer rows, or ChoquetClassifier(loss='hinge')."
        )

    product, step = _tiling(left.names, order)
    symmetric = np.array_equal(left.values, right)
    kernel = np.empty(shape)
    with np.errstate(over="ignore", invalid="ignore"):
        for i in range(0, len(kernel), step):
            for j in range(i if symmetric else 0, len(right), step):
                rows, columns = slice(i, i + step), slice(j, j + step)
                tile = product(left.values[rows], right[columns])
                if not np.isfinite(tile).all():
                    raise InputError("The kernel overflows; scale the columns to [0, 1] first.")
                kernel[rows, columns] = tile
                if symmetric:
                    kernel[columns, rows] = tile.T if i < j else tile / 2 + tile.T / 2
    return kernel


def _tiling(
    criteria: tuple[Name, ...], order: int
) -> tuple[Callable[[FloatArray, FloatArray], FloatArray], int]:
    """Return the cheaper way to compute a tile of the kernel, and the rows that a tile takes."""
    count = len(criteria)
    subsets_within = np.array([float(coefficient_count(c, order)) for c in range(count + 1)])
    terms = subsets_within[-1]
    # The powers of two and the 384 only keep the arrays of one tile to some megabytes.
    if terms <= min(_TERMS_A_STEP_PAIR * count**2, 1 << 17):
        coordinates = k_additive_coordinates(criteria, order)
        return partial(_by_min_terms, coordinates), min(1024, int((1 << 22) / terms))
    return partial(_by_steps, subsets_within), max(1, 384 // count)


def _by_min_terms(coordinates: MobiusCoordinates, X: FloatArray, Z: FloatArray) -> FloatArray:
    return coordinates.design(X).matrix @ coordinates.design(Z).matrix.T


def _by_steps(subsets_within: FloatArray, X: FloatArray, Z: FloatArray) -> FloatArray:
    """Return Σ_ij Δx_i·Δz_j·(the number of T within both A_i(x) and A_j(z)).

    That is the kernel, because min_{i∈T} x_i is the sum of the steps Δx_i with T ⊆ A_i(x).
    """
    (x_steps, x_sets), (z_steps, z_sets) = _staircase(X), _staircase(Z)
    counts = subsets_within.take((x_sets @ z_sets.T).astype(np.intp))
    by_z_step = x_steps[:, None, :] @ counts.reshape(*x_steps.shape, -1)
    return np.einsum("xzj,zj->xz", by_z_step.reshape(len(X), *z_steps.shape), z_steps)


def _staircase(rows: FloatArray) -> tuple[FloatArray, np.ndarray]:
    """Return the steps of each sorted row, and for each step the criteria that reach it."""
    ascending = np.sort(rows, axis=1)
    reaching = rows[:, None, :] >= ascending[:, :, None]
    steps = np.diff(ascending, axis=1, prepend=0.0)
    return steps, reaching.reshape(-1, rows.shape[1]).astype(np.float32, order="C")
