"""A model's linear constraints and the bounds of its thresholds, on its whole vector."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.designs import dense
from fuzzymeasure._model.model import Model
from fuzzymeasure._types import FloatArray


class SideConstraints(NamedTuple):
    """matrix·vector ≥ bounds. `low` is each multiplier's least value: 0 or, for an equality, −∞."""

    matrix: Any
    bounds: FloatArray
    low: FloatArray


def no_constraints(model: Model) -> SideConstraints:
    return SideConstraints(np.empty((0, model.blocks.size)), np.empty(0), np.empty(0))


def side_constraints(model: Model) -> SideConstraints:
    """Return them in a sparse matrix, with the declared ones first."""
    blocks, system = model.blocks, model.linear
    ends = model.threshold_bounds if blocks.offset_count else None
    if not len(system) and ends is None:
        return no_constraints(model)
    stated, needed = system.on_cone(blocks)  # a·μ ≥ c becomes a·ν ≥ c·γ, which holds at any scale
    if blocks.size > blocks.space.size:
        between = sparse.csr_array((len(system), blocks.unknowns.start - blocks.space.size))
        stated = sparse.hstack([stated, between, sparse.csr_array(system.unknowns)], format="csr")
    each = np.eye(blocks.offset_count, blocks.size, blocks.offsets.start)
    within = [
        sign * (each - end * blocks.total) for sign, end in zip((1, -1), ends or (), strict=False)
    ]
    matrix = sparse.vstack([stated, *map(sparse.csr_array, within)], format="csr")
    bounds, low = np.zeros((2, matrix.shape[0]))
    low[: len(system)][system.equal] = -np.inf
    bounds[: len(system)] = needed
    return SideConstraints(matrix, bounds, low)


def all_side_constraints(model: Model) -> SideConstraints:
    """Return them, then the bounds of the unknowns, and last the totals; dense for one measure."""
    blocks, space, groups = model.blocks, model.space, [side_constraints(model)]
    each = np.eye(blocks.unknown_count, blocks.size, blocks.unknowns.start)
    for sign, ends in zip((1, -1), blocks.unknown_bounds if blocks.extras else (), strict=False):
        finite = np.isfinite(ends)
        groups.append(
            SideConstraints(sign * each[finite], sign * ends[finite], np.zeros(finite.sum()))
        )
    if space.measure_count == 1:
        end, least = (0.0, 0.0) if model.free_total else (1.0, -np.inf)
        groups[0] = groups[0]._replace(matrix=dense(groups[0].matrix))
        groups.append(SideConstraints(blocks.total[np.newaxis], np.array([end]), np.array([least])))
        return SideConstraints(*map(np.concatenate, zip(*groups, strict=True)))
    # Among many measures, a bound on each total that monotonicity implies would only cost time.
    needed = np.flatnonzero(~model.free | model.nonmonotone)
    totals, free = space.total_rows[needed], model.free[needed]
    totals.resize((needed.size, blocks.size))
    groups.append(SideConstraints(totals, np.where(free, 0.0, 1.0), np.where(free, 0.0, -np.inf)))
    matrices, *others = zip(*groups, strict=True)
    matrix = sparse.vstack([*map(sparse.csr_array, matrices)], format="csr")
    return SideConstraints(matrix, *map(np.concatenate, others))
