"""The outer iterations: Rockafellar's proximal point method on the dual (1976).

Each minimises a smooth subproblem, in which kinks are parabolas and constraints are augmented
Lagrangian terms. Both are centred on the multipliers found so far. Those converge to the true
ones while the subproblems stay smooth, and they are what proves the answer optimal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fuzzymeasure._model.model import Model
from fuzzymeasure._model.parts import size_of
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Regulariser
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.lagrangian.smoothing import Kinked, Smoothing
from fuzzymeasure._solvers.lagrangian.terms import Augmentation, gram_bound
from fuzzymeasure._solvers.side_constraints import SideConstraints, no_constraints, side_constraints
from fuzzymeasure._solvers.stalling import Stalling
from fuzzymeasure._types import FloatArray

SmoothMethod = Callable[[Model, Point], Iterator[Iterate]]
"""Yields the start and then better points of a smooth model, until no progress is possible."""

_MOST_OUTER, _MOST_IDLE = 100, 12
"""The limits on all outer iterations, and on those in a row that make no progress."""
_PROGRESS = 1e-9
"""A fall of the objective by a smaller share is no progress."""
_INNER_SHARE = 0.3
"""A subproblem is left once its own gap is this share of what it leaves unexplained."""
_MET = 1e-2
"""The share of the tolerance to which constraints are met."""
_FIRST_RHO = 3.0
"""The first curvature of the constraints' terms, relative to the objective's."""
_MIN_TERM_CURVATURE = 1e-2
"""About the variance of a min-term. Their Hessian is dense, so a bound on it is far too high."""


class Schedule(NamedTuple):
    """What suits a smooth method."""

    inner_steps: int
    """The most that one subproblem gets."""
    rho_growth: float
    """The factor on ρ when the violation stalls."""
    takes_linear: bool = True
    """Whether it meets linear constraints by itself."""


def lagrangian_iterates(
    model: Model,
    start: Point,
    kinked: Sequence[Kinked],
    method: SmoothMethod,
    schedule: Schedule,
    tolerance: float,
) -> Iterator[Iterate]:
    """Yield iterates of `model`, from a method that takes neither kinks nor convex constraints."""
    linear = no_constraints(model) if schedule.takes_linear else side_constraints(model)
    if not (kinked or model.convex or linear.low.size):
        yield from method(model, start)
        return
    lagrangian = _Lagrangian(model, linear, Smoothing(kinked, start), start, _MET * tolerance)
    point, stalling = start, Stalling(_MOST_IDLE)
    for _ in range(_MOST_OUTER):
        inner_iterates = islice(method(lagrangian.subproblem(), point), schedule.inner_steps)
        for count, inner in enumerate(inner_iterates):
            iterate, unexplained, missed = lagrangian.read(inner)
            yield iterate
            if count and inner.gap <= _INNER_SHARE * unexplained:
                break
        point, objective = iterate.point, iterate.objective
        if stalling.is_stalled(objective, _PROGRESS * abs(objective), iterate.gap, missed):
            return
        # A larger ρ would only slow a subproblem that has not been solved.
        lagrangian.advance(point, schedule.rho_growth if count + 1 < schedule.inner_steps else 1.0)


class _Lagrangian:
    """The smoothed losses, and a term for the convex constraints and those in `linear`."""

    def __init__(
        self, model: Model, linear: SideConstraints, smoothing: Smoothing, start: Point, met: float
    ) -> None:
        self._model, self._smoothing, self._met = model, smoothing, met
        self._linear, convex = slice(linear.low.size), tuple(model.convex.values())
        # A large ρ on a curved constraint makes a narrow, bent valley, so it starts small.
        size = size_of(model.summands) or 1.0
        ratios = [size / max(size_of(each.summands), 1.0) ** 2 for each in convex]
        rho = np.append(self._linear_rho(linear.matrix, start) if linear.low.size else [], ratios)
        self._term = Augmentation(model.blocks, linear, convex, 0 * rho, _FIRST_RHO * rho)
        self._residuals = 0 * rho

    def _linear_rho(self, matrix: Any, start: Point) -> FloatArray:
        """Return the ρ at which these constraints together curve about as much as the data."""
        model = self._model
        data = [each for each in model.summands if not isinstance(each.part, Regulariser)]
        if model.space.has_projection:
            smooth = replace(model, summands=self._smoothing.smoothed(data))
            metric = Expansion(smooth, start).hessian_bound()
        else:
            metric = np.full(model.blocks.size, _MIN_TERM_CURVATURE * (size_of(data) or 1.0))
        lengths = matrix.power(2) @ (1 / metric)
        alone = 1 / (lengths + (lengths == 0))
        return alone / max(np.mean(gram_bound(matrix, alone) / metric), 1.0)

    def subproblem(self) -> Model:
        """Return the smooth model of this outer iteration."""
        model, smoothed = self._model, self._smoothing.smoothed
        convex = (replace(each, summands=smoothed(each.summands)) for each in model.convex.values())
        self._term = replace(self._term, convex=tuple(convex))
        smooth = replace(model, summands=smoothed(model.summands), convex={}, approximates=model)
        if self._linear.stop:
            smooth = replace(smooth, linear=model.linear.only(()), threshold_bounds=None)
        return smooth.plus(self._term, "the constraints") if self._term.rho.size else smooth

    def read(self, inner: Iterate) -> tuple[Iterate, float, float]:
        """Return the true model's iterate, what the subproblem hides, and the worst violation."""
        model, point, term, linear = self._model, inner.point, self._term, self._linear
        subgradients = {**inner.multipliers.subgradients, **self._smoothing.subgradients(point)}
        dual = replace(inner.multipliers, subgradients=subgradients)
        # By how much the true objective and its tangent exceed the smoothed one.
        of_value, of_tangent = self._smoothing.errors(model.summands)
        objective, unexplained = inner.objective + of_value, of_value - of_tangent
        gap = inner.gap + unexplained
        if not term.rho.size:
            return Iterate(point, dual, objective, max(gap, 0.0)), unexplained, 0.0

        scores = term.scores(point.vector)
        multipliers, excess = term.next_multipliers(scores), term.excess(scores)
        of_values, of_tangents = errors = np.zeros((2, excess.size))
        for place, constraint in enumerate(model.convex.values(), linear.stop):
            errors[:, place] = self._smoothing.errors(constraint.summands)
        objective -= term.total(scores)
        gap -= multipliers @ (excess + of_tangents)
        residual = np.abs(term.residual(scores))
        unexplained += multipliers @ (of_values - of_tangents)
        unexplained += residual @ (np.abs(multipliers) + term.rho / 2 * residual)

        misses = np.where(term.low < 0, np.abs(excess), np.maximum(excess + of_values, 0.0))
        gained = np.abs(multipliers) @ misses  # by missing the constraints
        misses[linear] /= point.scale or 1.0
        feasible = (missed := float(misses.max(initial=0.0))) <= self._met
        dual = replace(
            dual,
            linear=multipliers[: len(model.linear)] if linear.stop else dual.linear,
            convex=dict(zip(model.convex, multipliers[linear.stop :].tolist(), strict=True)),
        )
        gap = float(max(gap, gained) if feasible else gap)
        return Iterate(point, dual, objective, gap, feasible=feasible), unexplained, missed

    def advance(self, point: Point, growth: float) -> None:
        """Update the multipliers, and raise each ρ whose residual has not shrunk by `growth`."""
        term, scores = self._term, self._term.scores(point.vector)
        residuals = np.abs(term.residual(scores))
        residuals[self._linear] = residuals[self._linear].max(initial=0.0)  # their ρ rise together
        stalled = residuals > np.maximum(self._residuals / growth, _MET * self._met)
        rho = np.where(stalled, growth * term.rho, term.rho)
        self._term = replace(term, multipliers=term.next_multipliers(scores), rho=rho)
        self._residuals = residuals
        self._smoothing.advance()
