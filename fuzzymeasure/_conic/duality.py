"""An affine lower bound on a CVXPY expression, from a dual vector that is verified here."""

import contextlib
import math
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._conic import cp, native
from fuzzymeasure._conic.options import LESS_REGULARISED, MORE_REGULARISED
from fuzzymeasure._conic.running import Outcome, run_solver
from fuzzymeasure._errors import SolverError, UnboundedError
from fuzzymeasure._types import EPSILON, BoolArray, Expression, FloatArray

CANCELLED = 1e-6
"""Slopes cancel if their sum is this share of their sizes. No change of units alters that."""
_TIGHT = 1e-9
"""A bound this near to what the solver claims needs no other try."""
_REACH = 3.0
"""A residual is charged as if its variable could move by this many times 1 plus its size."""
_OUTSIDE_CONE = 1e-12
"""By this share of its length, rounding may leave a dual vector outside its cone."""


def affine_bound(
    objective: Expression,
    constraints: list[Expression],
    vector: Expression,
    radius: FloatArray,
    level: BoolArray,
    *,
    unbounded: bool,
    stretch: float = 1.0,
) -> tuple[float, FloatArray]:
    """Return a and g, for which the objective is a + g·vector at least under the constraints.

    The solver is kept within `radius`, but the bound uses no multiplier of that box. g is 0 where
    `level`. If variables may be `unbounded`, the slopes in each must cancel, or else a is −∞. The
    bound allows for variables that are `stretch` times as far off as usual.
    """
    box = [vector <= radius, -vector <= radius]
    problem = cp.Problem(cp.Minimize(objective), [*box, *constraints])
    best, bound = -math.inf, (-math.inf, 0 * radius)
    for options in ({}, MORE_REGULARISED, LESS_REGULARISED):
        with contextlib.suppress(SolverError, UnboundedError):
            outcome = run_solver(problem, cp.CLARABEL, _TIGHT, options)
            height, slopes = _verified(outcome, vector, box, level, unbounded, stretch)
            least = height - float(np.abs(slopes) @ radius)
            # Where the solver has stalled, its point says nothing of the variables' sizes.
            stalled = unbounded and not abs(outcome.solution.opt_val - least) <= CANCELLED
            if least > best and not stalled:
                best, bound = least, (height, slopes)
            if outcome.solution.opt_val - best <= _TIGHT:
                break
    return bound


def _verified(
    outcome: Outcome,
    vector: Expression,
    box: list[Expression],
    level: BoolArray,
    unbounded: bool,
    stretch: float,
) -> tuple[float, FloatArray]:
    """Return the Lagrangian of a run of Clarabel, less what its residuals may hide.

    The data are min ½·xPx + cx subject to b − Ax in a cone, as CVXPY documents them for SCS.
    """
    try:
        data, (x, y, claimed) = outcome.data, outcome.solution.attr["raw"]
        A, b, c, dims = sparse.csr_array(data["A"]), data["b"], data["c"], data["dims"]
        columns = native.columns_of(data, vector)
        in_box = np.isin(np.arange(y.size), native.places_of(data, box))
        y = _in_dual_cone(np.where(in_box, 0.0, y), dims)
    except (AttributeError, KeyError, ValueError):
        return -math.inf, np.zeros(level.size)
    P, touching = data.get("P", sparse.csr_array((x.size, x.size))), x
    charged = ~np.isin(np.arange(x.size), columns[~level])
    while True:
        residual = P @ touching + c + A.T @ y
        sizes = abs(P) @ np.abs(touching) + np.abs(c) + abs(A).T @ np.abs(y)
        uncancelled = unbounded & charged & (np.abs(residual) > CANCELLED * sizes)
        if not uncancelled.any():
            break
        # An interior-point method leaves small multipliers where the exact ones are 0.
        acting, squares = abs(A) @ uncancelled > 0, abs(P) @ uncancelled > 0
        if not (y[acting].any() or touching[squares].any()):
            return -math.inf, np.zeros(level.size)
        y, touching = _in_dual_cone(y * ~acting, dims), touching * ~squares
    dual = (residual * charged) @ x - b @ y - touching @ (P @ touching) / 2
    hidden = stretch * _REACH * (np.abs(residual) * charged + EPSILON * sizes) @ (1 + np.abs(x))
    constant = outcome.solution.opt_val - claimed  # CVXPY adds it to whatever the solver says
    height = constant + dual - hidden - EPSILON * np.abs(b) @ np.abs(y)
    return float(height), residual[columns] * ~level


@np.errstate(all="ignore")
def _in_dual_cone(y: FloatArray, dims: Any) -> FloatArray:
    """Return the dual vector, with 0 for each part that is outside its cone."""
    triangles = [side * (side + 1) // 2 for side in dims.psd]
    shares = [[share, 1 - share] for share in dims.p3d] + list(getattr(dims, "pnd", []))
    powers = [len(share) + 1 for share in shares]
    sizes = [dims.zero, dims.nonneg, sum(dims.soc), sum(triangles), 3 * dims.exp]
    _, signs, norms, matrices, exponentials, others = np.split(y, np.cumsum(sizes))
    margins: list[Any] = [[0.0], signs]
    margins += [[cone[0] - np.linalg.norm(cone[1:])] for cone in _split(norms, dims.soc)]
    for side, triangle in zip(dims.psd, _split(matrices, triangles), strict=True):
        lower = np.zeros((side, side))
        lower[np.tril_indices(side)] = triangle
        margins.append(np.linalg.eigvalsh(np.where(np.eye(side), lower, lower / np.sqrt(2)))[:1])
    u, v, w = exponentials.reshape(-1, 3).T
    margins.append(np.where(u < 0, v - u - u * np.log(-w / u), np.min([-u, v, w], axis=0)))
    for share, cone in zip(shares, _split(others, powers), strict=True):
        margins.append([np.prod((cone[:-1] / share) ** share) - abs(cone[-1])])
    inside = np.concatenate(margins) >= -_OUTSIDE_CONE * np.abs(y).max(initial=0.0)
    lengths = [dims.zero, *[1] * dims.nonneg, *dims.soc, *triangles, *[3] * dims.exp, *powers]
    return np.where(np.repeat(inside, lengths), y, 0.0)


def _split(vector: FloatArray, sizes: list[int]) -> list[FloatArray]:
    return np.split(vector, np.cumsum(sizes, dtype=np.int64))[:-1]
