"""A model as a `Solver` sees it: flat vectors, with our exact projection and linear oracle."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._check.offsets import offset_range
from fuzzymeasure._check.open_variables import open_entries
from fuzzymeasure._clock import stop_if_abandoned
from fuzzymeasure._coordinates.rays import MAX_DENSE_SIZE
from fuzzymeasure._errors import InputError, UnboundedError, UnsupportedError
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import Explicit, of_kind
from fuzzymeasure._model.polynomials import Quadratic
from fuzzymeasure._model.regularisers import Norms
from fuzzymeasure._model.special import LargestError
from fuzzymeasure._solvers.base import Run
from fuzzymeasure._solvers.built_in import start_of, ties_scales
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.first_order.steps import project
from fuzzymeasure._solvers.linear import LinearProgram
from fuzzymeasure._solvers.newton.method import LEAST_DAMPING, DenseSubproblem
from fuzzymeasure._solvers.newton.rays import RayNewton
from fuzzymeasure._solvers.newton.working_set import WorkingSetNewton
from fuzzymeasure._types import FloatArray, Name

_MOST_STEPS, _LAST_STEP = 200, 1e-8
"""Newton's steps on a distance shrink by 1e6 each, so one this short is the last that counts."""


class Oracle:
    """The problem that `Solver.iterates` is given.

    A vector holds each measure's values or Möbius coefficients, and then any thresholds, linear
    coefficients and unknowns, in units that make them of the order of 1. No method changes or
    keeps its argument.
    """

    def __init__(self, model: Model, run: Run) -> None:
        self._model, self._run = model, run
        self._best = self._projected = run.feasible.vector

    @property
    def criteria(self) -> tuple[Name, ...]:
        """Those of the measure; of several, each name once."""
        blocks = self._model.blocks
        places = [p for p in blocks.places.values() if p.first is not None] or [blocks.place(None)]
        return tuple(dict.fromkeys(name for place in places for name in place.coordinates.criteria))

    @property
    def k_additive(self) -> int:
        """The most criteria that interact; the number of criteria for an unrestricted measure."""
        return self._model.space.order

    @property
    def is_smooth(self) -> bool:
        """False if the objective has kinks, at which `gradient` gives one of the slopes."""
        kinked = any(fit.losses.is_kinked for fit in self._model.fits)
        return not kinked and not of_kind(self._model.summands, Norms | LargestError)

    @property
    def is_bounded(self) -> bool:
        """Whether the feasible vectors are bounded: the scale is fixed, and no threshold free."""
        model = self._model
        free_offsets = model.blocks.offset_count and model.threshold_bounds is None
        closed = not (model.free_total or free_offsets or open_entries(model).any())
        return closed and bool(model.unknowns_are_bounded.all())

    def start(self) -> FloatArray:
        """Return a feasible vector: the warm start, if there is one that helps."""
        return start_of(self._model, self._run, free_scale=1.0).vector.copy()

    def value(self, x: Any) -> float:
        """Return the objective, at a vector that need not be feasible."""
        return self._model.objective_unit * self._model.objective(self._model.point(self._read(x)))

    def gradient(self, x: Any) -> FloatArray:
        model, x = self._model, self._read(x)
        each = (
            w * part.gradient(part.scores(x)) for w, part, _ in of_kind(model.summands, Explicit)
        )
        return model.objective_unit * sum(each, model.blocks.join())

    def project(self, x: Any) -> FloatArray:
        """Return the feasible vector at the least Euclidean distance."""
        model, x = self._model, self._read(x)
        plain = not len(model.linear) and model.threshold_bounds is None and model.monotone
        if plain and model.space.has_projection:
            return project(model, x, np.ones(x.size))
        for _ in range(_MOST_STEPS):
            distance, before = self._distance, self._projected
            here = Expansion(distance.model, model.point(before), [before - x])
            self._projected = after = distance.minimiser(here, LEAST_DAMPING).vector
            if np.abs(after - before).max() <= _LAST_STEP * (1 + np.abs(after).max()):
                break
        return after.copy()

    def vertex(self, g: Any) -> FloatArray:
        """Return the feasible vector with the least g·x.

        Unless `is_bounded`, that is among those whose thresholds lie within the range of the rows,
        and whose scales, and coefficients in scores, are at most twice those of the best vector
        yielded so far, plus 1.
        """
        model, blocks, g = self._model, self._model.blocks, self._read(g, "g")
        if model.nonmonotone.any() or (len(model.linear) and not model.normalized):
            raise UnsupportedError("model.vertex needs monotone measures; use model.project.")
        radii, scored = 2 * np.abs(self._best) + 1, model.reach > 0
        far = 2 * model.space.sums(model.space.total * self._best[blocks.measure]) + 1
        try:
            vertex = self._least(g, far, radii)
        except UnboundedError:
            raise UnsupportedError(
                "model.vertex needs limits on Margin() and each Unknown."
            ) from None
        scored[blocks.coefficients] = True
        scored[blocks.unknowns] &= not len(model.linear)
        vertex[scored] = (-np.sign(g) * radii)[scored]
        vertex[blocks.unknowns] = blocks.bounded_unknowns(vertex[blocks.unknowns])
        return vertex

    def _least(self, g: FloatArray, far: Any, radii: FloatArray) -> FloatArray:
        """Return the vertex of the measures, the offsets and the unknowns that are stated."""
        model, blocks, space = self._model, self._model.blocks, self._model.space
        measure = None if len(model.linear) else space.vertex(g[blocks.measure])
        if measure is None:
            self._program.limit(far, np.where(model.reach > 0, radii, np.inf)[blocks.unknowns])
        vertex = self._program.least(g).point.vector if measure is None else blocks.join(measure)
        constant, _, low, high = offset_range(model)
        vertex[blocks.offsets] = np.where(g[blocks.offsets] > 0, low, high)
        if model.free_total and not ties_scales(model):
            slopes = space.sums((g * vertex)[blocks.measure]) + (g * vertex)[blocks.offsets].sum()
            scales = np.where(model.free, far * (slopes < 0), 1.0)
            vertex[: blocks.offsets.stop] *= space.spread(scales)
        return vertex + blocks.join(offsets=constant)

    def least_squares(self) -> tuple[Any, FloatArray, FloatArray] | None:
        """Return a sparse A, b and w for which the objective is Σ w·(A·x − b)², one term per row.

        The rows are in the order given, without those of weight 0. The result is None unless the
        problem is one squared risk on rows in memory, at a fixed scale, with no constraint but
        monotonicity.
        """
        model, space = self._model, self._model.space
        plain = (
            model.monotone and space.only_monotone and not (model.free_total or space.is_symmetric)
        )
        if not plain or model.labels or model.blocks.size > space.size or space.measure_count > 1:
            return None
        (weight, fit, _), *others = model.summands or [(0, None, "")]
        if others or not isinstance(fit, LocalFit) or not fit.is_quadratic:
            return None
        weights = model.objective_unit * weight * fit.weights
        rows = np.arange(fit.row_count) if fit.as_given is None else fit.as_given
        matrix, targets = fit.map.matrix, fit.losses.targets - fit.shift
        return matrix[rows], targets[rows], weights[rows] / np.bincount(rows)[rows]

    @cached_property
    def _program(self) -> LinearProgram:
        return LinearProgram(self._model if ties_scales(self._model) else self._model.pinned())

    @cached_property
    def _distance(self) -> DenseSubproblem:
        """Newton's step on a squared distance. It keeps the last projection's active set."""
        blocks = self._model.blocks
        identity = sparse.eye_array(blocks.size, format="csr")
        form = identity.toarray() if blocks.size <= MAX_DENSE_SIZE else identity
        model = self._model.only().plus(Quadratic(blocks, form, blocks.join()), "a distance")
        for method in (RayNewton(), WorkingSetNewton()):
            if (reason := method.refusal(model)) is None:
                return method.subproblem(model, self._run, self._run.feasible)
        raise UnsupportedError(f"model.project cannot take this problem: {reason}.")

    def _read(self, given: Any, argument: str = "x") -> FloatArray:
        stop_if_abandoned()
        size = self._model.blocks.size
        try:
            vector = np.asarray(given).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError):
            vector = np.empty(0)
        if vector.shape != (size,) or not np.isfinite(vector).all():
            shown = np.array2string(vector, threshold=6) if vector.size else f"{given!r:.60}"
            raise InputError(
                f"{argument} must be {size} finite numbers, like model.start(); got {shown}."
            )
        return vector

    def __repr__(self) -> str:
        return f"<a model of {self._model.blocks.size} variables on {len(self.criteria)} criteria>"
