"""The proximal Newton method: minimise the quadratic model over the constraints, then search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np

from fuzzymeasure._clock import seconds_left
from fuzzymeasure._dense import cholesky
from fuzzymeasure._errors import SolverError
from fuzzymeasure._model.blocks import Point
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.rounds.method import SmoothMethod
from fuzzymeasure._solvers.side_rows import dense_side_rows
from fuzzymeasure._solvers.specialised import SpecialisedSolver
from fuzzymeasure._types import FloatArray

_MAX_DENSE_ROW_ENTRIES = 4_000_000
_FEW_ROWS = 100
"""So many constraints are taken at any size, where no other solver would do better."""
LEAST_DAMPING = 1e-11
"""The share by which the diagonal is always raised, so that the model has one minimiser."""
_USUAL_STEPS, _LAST_DAMPING = 25, 1e-16
"""More steps mean that damping holds back a direction that is far flatter than the others."""
_FLATTEST = 1e-6
_STRETCH = 1.3
_LAST_BITS = 1e-14
"""A change of this share, in the objective or in a row, is rounding."""
_SUFFICIENT_DECREASE = 0.01
_SHORTEST_STEP = 1e-9
_SHORT_STEP = 0.05
"""Toward an optimum at infinity, each step moves some scores by about 1."""


class Subproblem(ABC):
    """The quadratic model of one solve. It remembers what it learned at the previous points."""

    def __init__(self, model: Model, run: Run) -> None:
        self.model, self.run = model, run
        self.lasso, self.lassos = model.lasso, model.lassos
        self.rows, self._bounds, self.low = dense_side_rows(model)
        self.row_multipliers = np.zeros(len(self.rows))

    @abstractmethod
    def minimiser(self, here: Expansion, damping: float) -> FloatArray:
        """Return the vector at which the model around `here` is least."""

    @abstractmethod
    def multipliers(self, here: Expansion) -> Multipliers:
        """Return the best multipliers known for `here`."""

    def factor(self, hessian: FloatArray, here: Expansion, damping: float) -> FloatArray:
        """Return the upper Cholesky factor of a Hessian whose diagonal is raised to be definite."""
        ridge = diagonal_to_add(hessian, here)
        while damping < 1e3:
            raised = hessian.copy()
            raised.flat[:: len(raised) + 1] += damping * ridge
            if (factor := cholesky(raised)) is not None:
                return factor
            damping *= 100
        raise SolverError("The curvature is not finite. Bring the data to a moderate scale.")

    def negligible(self, point: Point) -> float:
        """Return the violation of a row that is rounding. A free scale of 0 is no guide to that."""
        return _LAST_BITS * max(point.scale, 1.0)

    def has_time(self) -> bool:
        return seconds_left() > 0

    def slack(self, point: Point) -> FloatArray:
        """Return by how much the point exceeds each of `rows`."""
        return self.rows @ point.vector - self._bounds


class NewtonSolver(SpecialisedSolver):
    _max_iterations = 1_000
    _safety = 1e-3  # one more step costs little, and squares the error

    @abstractmethod
    def subproblem(self, model: Model, run: Run, start: Point) -> Subproblem: ...

    def refusal(self, model: Model) -> str | None:
        if len(model.rows) > max(_FEW_ROWS, _MAX_DENSE_ROW_ENTRIES / model.coordinates.size):
            return "the constraints have too many rows"
        return super().refusal(model)

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        return lambda smooth, start: _newton_iterates(start, self.subproblem(smooth, run, start))


def diagonal_to_add(hessian: FloatArray, here: Expansion) -> FloatArray:
    """Return what a damping of 1 adds to the Hessian's diagonal."""
    diagonal = np.diag(hessian)
    # Where the model is linear, this keeps the step, and so its rounding, within bounds.
    steepness = np.abs(here.gradient).max() + here.model.lasso
    floor = _FLATTEST * steepness / (1 + np.abs(here.point.vector).max())
    return diagonal + (diagonal.mean() / 100 + floor / LEAST_DAMPING or 1.0)


def damping_after(damping: float, share: float, least: float) -> float:
    """Far from the optimum, flat directions send the model astray; damping holds it near."""
    return max(damping / 30, least) if share >= 0.5 else min(damping / share**2, 1)


def _newton_iterates(start: Point, subproblem: Subproblem) -> Iterator[Iterate]:
    model = subproblem.model
    here, damping, stalls, moved = Expansion(model, start), LEAST_DAMPING, 0, np.inf
    origin = model.free_scale and Expansion(model, model.point(model.blocks.join()))
    for step in count():
        yield here.iterate(subproblem.multipliers(here), at_rest=moved < _SHORT_STEP)
        if stalls >= 3:
            return
        target = Expansion(model, model.point(subproblem.minimiser(here, damping)))
        if not subproblem.has_time():  # the subproblem may have stopped outside the constraints
            return
        moved = np.abs(target.point.vector - here.point.vector).sum()
        there, share = _line_search(here, target)
        if origin and there.objective < 0.98 * here.objective:
            there = _stretched(there, origin)
        progress = here.objective - there.objective > _LAST_BITS * abs(here.objective)
        here, stalls = there, 0 if progress else stalls + 1
        damping = damping_after(
            damping, share, LEAST_DAMPING if step < _USUAL_STEPS else _LAST_DAMPING
        )


def _line_search(here: Expansion, target: Expansion) -> tuple[Expansion, float]:
    step = target.point.vector - here.point.vector
    promised = min(float(here.gradient @ step) + target.lasso_value - here.lasso_value, 0.0)
    rounding = 10 * _LAST_BITS * abs(here.objective)
    share = 1.0
    while share > _SHORTEST_STEP:
        there = here.toward(target, share)
        if there.objective <= here.objective + _SUFFICIENT_DECREASE * share * promised + rounding:
            return there, share
        share /= 2
    return here, share


def _stretched(here: Expansion, origin: Expansion) -> Expansion:
    """Raise the scale while that helps: Newton's steps alone raise it by half at a time."""
    for _ in range(4):
        there = origin.toward(here, _STRETCH)
        if not there.objective < here.objective:
            break
        here = there
    return here
