"""The proximal Newton method: minimise the quadratic model over the constraints, then search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np

from fuzzymeasure._coordinates.designs import dense
from fuzzymeasure._coordinates.limits import MAX_DENSE_COEFFICIENTS
from fuzzymeasure._dense import cholesky
from fuzzymeasure._errors import SolverError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._solvers.base import Iterate, Run
from fuzzymeasure._solvers.built_in import BuiltIn
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.lagrangian.method import SmoothMethod
from fuzzymeasure._solvers.side_constraints import all_side_constraints
from fuzzymeasure._solvers.stalling import Stalling
from fuzzymeasure._types import FloatArray

LEAST_DAMPING = 1e-11
"""The share by which the diagonal is always raised, so that the model has one minimiser."""
_USUAL_STEPS, _LAST_DAMPING = 25, 1e-16
"""More steps mean that damping holds back a direction that is far flatter than the others."""
_FLATTEST = 1e-6
"""Where the model is linear, the least damping limits a step to the point's size over this."""
_STRETCH, _FAR = 1.3, 0.98
"""The factor by which a free scale is raised, after a step cuts the objective to this share."""
_LAST_BITS = 1e-14
"""A change of this share, in the objective or in a constraint, is rounding."""
_SUFFICIENT_DECREASE, _SHORTEST_STEP = 0.01, 1e-9
"""Armijo's constant, and the share of a step at which the line search gives up."""
_SHORT_STEP = 0.05
"""Toward an optimum at infinity, each step moves some scores by about 1."""
_MOST_DENSE_ENTRIES, _FEW_CONSTRAINTS = 4_000_000, 100
"""Linear constraints are held densely up to these entries, or in this number at any size."""


class Subproblem(ABC):
    """The quadratic model of one solve. It remembers what it learned at the previous points."""

    error = 0.0
    """By how much its last minimiser's objective may be off."""

    def start(self, here: Expansion) -> Expansion:
        """Return a feasible point to start from."""
        return here

    @abstractmethod
    def minimiser(self, here: Expansion, damping: float) -> Point:
        """Return the point at which the model around `here` is least."""

    @abstractmethod
    def iterate(self, here: Expansion) -> Iterate:
        """Return `here` with the best multipliers known, and its gap."""


def newton_iterates(model: Model, start: Point, subproblem: Subproblem) -> Iterator[Iterate]:
    """The one loop of "rays", "working_set" and "proximal_newton", which differ in `subproblem`."""
    here, damping, moved = subproblem.start(Expansion(model, start)), LEAST_DAMPING, np.inf
    # A callback's constraints may not hold at a multiple of a feasible point.
    stretches = model.is_cone and not model.callbacks
    origin = Expansion(model, model.point(model.blocks.join())) if stretches else None
    stalling = Stalling(patience=3)
    for step in count():
        yield (iterate := subproblem.iterate(here)._replace(short_step=moved < _SHORT_STEP))
        noise = max(subproblem.error, _LAST_BITS * abs(here.objective))
        if stalling.is_stalled(here.objective, noise, iterate.gap):
            return
        target = Expansion(model, subproblem.minimiser(here, damping))
        moved = np.abs(target.point.vector - here.point.vector).sum()
        there, share = _line_search(here, target, subproblem.error)
        is_far = there.objective < _FAR * here.objective
        here = _stretched(there, origin) if origin and is_far else there
        # Far from the optimum, flat directions send the model astray; damping holds it near.
        lowest = LEAST_DAMPING if step < _USUAL_STEPS else _LAST_DAMPING
        damping = max(damping / 30, lowest) if share >= 0.5 else min(damping / share**2, 1)


def _line_search(here: Expansion, target: Expansion, error: float) -> tuple[Expansion, float]:
    step = target.point.vector - here.point.vector
    promised = min(float(here.gradient @ step) + target.nonsmooth_value - here.nonsmooth_value, 0.0)
    highest, share = here.objective + 10 * _LAST_BITS * abs(here.objective), 1.0
    while share > _SHORTEST_STEP:
        there = here.toward(target, share)
        if there.objective <= highest + share * (_SUFFICIENT_DECREASE * promised + error):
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


def damped(hessian: FloatArray, here: Expansion, damping: float) -> FloatArray:
    """Return a copy of the Hessian with its diagonal raised."""
    diagonal, raised = np.diag(hessian), hessian.copy()
    steepness = np.abs(here.gradient).max() + here.model.l1_weights.max()
    least = _FLATTEST * steepness / (1 + np.abs(here.point.vector).max()) / LEAST_DAMPING
    raised.flat[:: len(raised) + 1] += damping * (diagonal + (diagonal.mean() / 100 + least or 1.0))
    return raised


def damped_factor(hessian: FloatArray, here: Expansion, damping: float) -> FloatArray:
    """Return the upper Cholesky factor of a Hessian that is damped enough to be definite."""
    while damping < 1e3:
        if (factor := cholesky(damped(hessian, here, damping))) is not None:
            return factor
        damping *= 100
    raise SolverError("The curvature is not finite. Bring the data to a moderate scale.")


class DenseSubproblem(Subproblem):
    """One that holds the linear constraints in a dense matrix, and solves by an active set."""

    def __init__(self, model: Model) -> None:
        self.model, sides = model, all_side_constraints(model)
        self.sides = sides._replace(matrix=dense(sides.matrix))
        self.side_multipliers = np.zeros(len(self.sides.bounds))

    def slack(self, point: Point) -> FloatArray:
        return self.sides.matrix @ point.vector - self.sides.bounds

    @staticmethod
    def negligible(point: Point) -> float:
        """Return the violation that is rounding. A free scale of 0 is no guide to that."""
        return _LAST_BITS * max(point.scale, 1.0)


class DenseNewton(BuiltIn):
    max_iterations = 1_000
    safety = 1e-3  # one more step costs little, and squares the error

    @abstractmethod
    def subproblem(self, model: Model, run: Run, start: Point) -> DenseSubproblem: ...

    def refusal(self, model: Model) -> str | None:
        if len(model.linear) > max(_FEW_CONSTRAINTS, _MOST_DENSE_ENTRIES / model.space.size):
            return "there are too many linear constraints"
        if model.blocks.size - model.space.size > MAX_DENSE_COEFFICIENTS:
            return f"it takes at most {MAX_DENSE_COEFFICIENTS:,} linear coefficients"
        return super().refusal(model)

    def smooth_method(self, model: Model, run: Run) -> SmoothMethod:
        return lambda smooth, start: newton_iterates(
            smooth, start, self.subproblem(smooth, run, start)
        )
