"""Projected gradient with Möbius penalties, by the alternating direction method of multipliers.

In value variables the penalties' curvature spans a factor of about 7^m, which no diagonal can
follow. So the measure gets a copy, which answers to the penalties alone, while the measure takes
projected gradient steps on the data. The Möbius transform is a Kronecker power, so the copy's
linear system is solved exactly with two small matrices. Anderson's extrapolation speeds it all up.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from fuzzymeasure._clock import seconds_left
from fuzzymeasure._lattice.transforms import mobius_transform, mobius_transpose
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Lasso, Ridge
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.first_order.steps import MOST_FACTOR, bounds_curvature, projected_step
from fuzzymeasure._types import FloatArray

_SHORTEST_EPOCH, _LONGEST_EPOCH = 30, 150
"""Each change of the step sizes wipes the extrapolation's memory, so epochs grow as they settle."""
_LEAST_MEMORY, _MOST_MEMORY, _MEMORY_ENTRIES = 10, 60, 5_000_000
"""The extrapolation remembers as many steps, within these limits, as fit into those entries."""
_MIXING_RIDGE = 1e-10
"""Keeps its least-squares problem definite."""


class Admm:
    """Three tables in binary order: the measure ν, its copy v, and coefficients c.

    The constraints ν = v and c = Möbius(v) have the multipliers y and z, and the penalty
    parameters ρ and σ. Only the L1 penalty, and a squared one with unequal weights, need c.
    """

    _size = 0

    def iterates(self, model: Model, start: Point) -> Iterator[Iterate]:
        """Yield an iterate after each epoch; between epochs the step sizes adapt.

        Called again, for a model with the same penalties, it goes on from what it has learned.
        """
        data = tuple(s for s in model.summands if not isinstance(s.part, Ridge | Lasso))
        self._model, self._data = model, replace(model, summands=data)
        self._point, self._factor = start, 1.0
        if not self._size:
            self._set_up(model, start)
        steps = _SHORTEST_EPOCH
        while self._factor <= MOST_FACTOR:
            yield Expansion(model, self._point).iterate(self._multipliers())
            self._run_epoch(steps)
            steps = min(steps + _SHORTEST_EPOCH, _LONGEST_EPOCH)

    def _set_up(self, model: Model, start: Point) -> None:
        self._size, self._measure = model.coordinates.size, model.blocks.measure
        self._ridge = 0.0 if np.ptp(model.l2_weights) else float(model.l2_weights[0])
        unequal = model.l2_weights - self._ridge
        self._ridges, self._lassos = np.pad([unequal, model.l1_weights], [(0, 0), (1, 0)])
        self._needs_coefficients = self._ridges.any() or self._lassos.any()
        self._system = _MobiusSystem(model.coordinates.count)
        self._copy = np.append(0.0, start.measure)
        self._coefficients = mobius_transform(self._copy)
        self._y, self._z = np.zeros((2, self._size + 1))
        typical = float(np.median(Expansion(self._data, start).hessian_bound()))
        self._rho = typical + 10 * np.sqrt(typical * model.l2_weights.mean())
        self._sigma = self._rho if self._needs_coefficients else 0.0

    def _multipliers(self) -> Multipliers:
        coefficients = mobius_transform(self._copy) if self._ridge else self._coefficients
        of_l1 = self._model.l1_subgradients((self._z - 2 * self._ridges * self._coefficients)[1:])
        ridges: list[object] = [part for part in self._model.parts if isinstance(part, Ridge)]
        of_l2 = dict.fromkeys(ridges, Subgradient(2 * coefficients[1:]))
        return Multipliers(subgradients={**of_l1, **of_l2})

    def _run_epoch(self, steps: int) -> None:
        before = (self._copy, self._y, self._coefficients, self._z)
        bound = self._factor * Expansion(self._data, self._point).hessian_bound()
        metric = bound + self._rho * (np.arange(bound.size) < self._size)
        self._system.set_weights(self._rho, self._sigma + 2 * self._ridge)
        state = [self._point.vector, self._y / self._rho]
        lengths = [metric, np.full(self._size + 1, self._rho)]
        if self._needs_coefficients:
            state.append(self._coefficients + self._z / self._sigma)
            lengths.append(np.full(self._size + 1, self._sigma))
        anderson, current = _Anderson(np.sqrt(np.concatenate(lengths))), np.concatenate(state)
        for _ in range(steps):
            image = self._step(current, bound, metric)
            if image is None and not anderson.extrapolated:
                self._factor *= 2
                return
            current = anderson.next(current, image)
            if seconds_left() <= 0:
                return
        self._factor = max(0.8 * self._factor, 0.3)
        self._rho = _balanced(self._rho, self._y - before[1], self._copy - before[0])
        if self._needs_coefficients:
            moved = self._coefficients - before[2]
            self._sigma = _balanced(self._sigma, self._z - before[3], moved)

    def _step(self, state: FloatArray, bound: FloatArray, metric: FloatArray) -> FloatArray | None:
        """Return the next state, or None if the data curve more than the bound allows."""
        vector, scaled_y, shifted = np.split(state, [metric.size, metric.size + self._size + 1])
        here, rho, sigma = Expansion(self._data, self._data.point(vector)), self._rho, self._sigma
        if not np.isfinite(here.objective):  # an extrapolation has crossed two thresholds
            return None
        measure = np.append(0.0, vector[self._measure])
        right_side = rho * (measure + scaled_y)
        if self._needs_coefficients:
            coefficients = self._shrunk(shifted)
            right_side += sigma * mobius_transpose(2 * coefficients - shifted)
        copy = self._system.solve(right_side)
        scaled_y = scaled_y + measure - copy
        gradient = here.gradient.copy()
        gradient[self._measure] += rho * (scaled_y + measure - copy)[1:]
        there = projected_step(here, gradient, metric)
        if not bounds_curvature(bound, here, there):
            return None
        self._point, self._copy, self._y = there.point, copy, rho * scaled_y
        if self._needs_coefficients:
            shifted = shifted + mobius_transform(copy) - coefficients
            self._coefficients = self._shrunk(shifted)
            self._z = sigma * (shifted - self._coefficients)
        return np.concatenate([there.point.vector, scaled_y, shifted])

    def _shrunk(self, shifted: FloatArray) -> FloatArray:
        """Return the coefficients at which the penalties and σ/2·|c − shifted|² are least."""
        thresholds = self._lassos / self._sigma
        return (shifted - np.clip(shifted, -thresholds, thresholds)) / (
            1 + 2 * self._ridges / self._sigma
        )


def _balanced(rho: float, dual_move: FloatArray, primal_move: FloatArray) -> float:
    """Move a penalty parameter toward the ratio of how far its multiplier and its table moved."""
    dual, primal = np.linalg.norm(dual_move), np.linalg.norm(primal_move)
    if not (dual and primal):
        return rho
    return float(rho * np.clip(np.sqrt(2 * dual / primal / rho), 0.25, 4.0))


class _MobiusSystem:
    """Solves (rho·I + sigma·MᵀM)·v = r with v = 0 on the empty set; M is the Möbius transform."""

    def __init__(self, count: int) -> None:
        roots, basis = np.linalg.eigh(np.array([[2.0, -1.0], [-1.0, 1.0]]))
        halves = (count // 2, count - count // 2)
        self._left, self._right = (reduce(np.kron, [basis] * half) for half in halves)
        self._roots = np.outer(*(reduce(np.kron, [roots] * half) for half in halves))

    def set_weights(self, rho: float, sigma: float) -> None:
        self._divisors = rho + sigma * self._roots
        self._of_empty_set = self._solve_freely(np.eye(1, self._roots.size)[0])

    def solve(self, right_side: FloatArray) -> FloatArray:
        free = self._solve_freely(right_side)
        return free - free[0] / self._of_empty_set[0] * self._of_empty_set

    def _solve_freely(self, right_side: FloatArray) -> FloatArray:
        spectrum = self._left.T @ right_side.reshape(self._roots.shape) @ self._right
        return (self._left @ (spectrum / self._divisors) @ self._right.T).ravel()


class _Anderson:
    """Mixes the last few images of a fixed-point map so that their residuals cancel."""

    def __init__(self, units: FloatArray) -> None:
        self._units, self._count = units, 0
        memory = int(np.clip(_MEMORY_ENTRIES // units.size, _LEAST_MEMORY, _MOST_MEMORY))
        # Ring buffers, since copying the memory at each step would cost more than the step.
        self._images, self._residuals = np.empty((2, memory, units.size))
        self._products = np.empty((memory, memory))

    @property
    def extrapolated(self) -> bool:
        return self._count > 1

    def next(self, state: FloatArray, image: FloatArray | None) -> FloatArray:
        memory = len(self._images)
        last, place = (self._count - 1) % memory, self._count % memory
        residual = None if image is None else (image - state) * self._units
        if self.extrapolated and (
            residual is None or residual @ residual > 4 * self._products[last, last]
        ):
            self._count = 0
            return self._images[last].copy()
        assert image is not None
        assert residual is not None
        self._images[place], self._residuals[place] = image, residual
        self._count += 1
        held = min(self._count, memory)
        products = self._products[:held, :held]
        products[place] = products[:, place] = self._residuals[:held] @ residual
        if not products.any():
            return image
        shares = np.linalg.solve(
            products / np.trace(products) + _MIXING_RIDGE * np.eye(held), np.ones(held)
        )
        return shares / shares.sum() @ self._images[:held]
