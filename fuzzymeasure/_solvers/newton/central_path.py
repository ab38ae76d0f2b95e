"""The steps of Mehrotra's predictor-corrector method (1992), with Gondzio's corrections (1996)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import sparse

from fuzzymeasure._check.offsets import point_at
from fuzzymeasure._check.tolerance import stopping_gap
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers, Subgradient
from fuzzymeasure._model.parts import size_of
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.regularisers import Absolutes, Squares
from fuzzymeasure._solvers.base import Iterate
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.l1_terms import L1Terms
from fuzzymeasure._solvers.newton.arrowhead import ArrowheadEquations, owners_of
from fuzzymeasure._solvers.newton.normal_equations import DenseEquations, Solve
from fuzzymeasure._solvers.newton.piecewise import KinkTerms
from fuzzymeasure._solvers.side_constraints import all_side_constraints
from fuzzymeasure._solvers.working_gains import WorkingGains
from fuzzymeasure._types import FloatArray

SAFETY = 0.1
"""The share of the allowed gap that it aims at."""
_TO_BOUNDARY, _SHORTEST_STEP = 0.995, 1e-6
"""The longest and the shortest step, as shares of the way to the boundary."""
_MET, _LAST_GAP = 1e-10, 1e-13
"""A smaller violation counts as none, and a smaller complementarity is rounding."""
_HALFWAY, _LOW_ENOUGH, _MOST_CENTRINGS = 1e-4, 0.5, 8
"""It centres at these shares of the first gap and of its aim, so many times in all. The end gets
half of those in any case."""
_FOR_ALL_SCALES = 4
"""Among several measures, so many centrings are spent on a gap that holds at any scales."""
_MOST_CURVATURE = 10.0
"""Among several measures, curvature past this multiple of the objective's size is a pull's."""
_WORTH_A_BOUND = 100.0
"""A lower bound costs a pass over the rows, so it waits for this multiple of the aim."""
_MOST_CORRECTIONS, _LONG_ENOUGH = 4, 0.9
"""A correction costs far less than a factorisation. A step of this share needs none."""
_EQUALITY_WEIGHT = 1e5
"""The penalty on an equality's residual, relative to the objective's curvature."""
_AMPLE, _DAMPING = 8.0, 0.5
"""A free scale starts at so many times the targets' mean deviation, since steps raise it slowly.
The barrier holds a gain that no row sees below its value there, divided by the damping."""
_MOST_UNDAMPED = 2
"""The bound takes damping for an error, but each step without it can double such a gain."""
_EASING = 0.1
"""Inequalities give way by this share of the barrier's weight, since some leave no interior."""
MOST_ENTRIES = 3_000_000
"""The size up to which the compact form of monotonicity is held."""

_Direction = tuple[FloatArray, ...]


class CentralPath:
    """The unknowns are the vector, any `minima` of the compact form of monotonicity and, for each
    penalised coefficient c, a bound u on its size, which is the mean of its two slacks.

    `slacks` and `duals` belong to the gains, the inequalities, u − c ≥ 0 and u + c ≥ 0, in that
    order. An equality has an augmented Lagrangian term, with a multiplier in `of_equalities`.

    At a free scale, the barrier alone would raise without end a gain that no row sees, such as that
    of two levels of one category. So gains have a cost that vanishes with the barrier, which is the
    damping of Wächter and Biegler (2006).
    """

    def __init__(self, model: Model, start: Point, tolerance: float) -> None:
        self._tolerance = tolerance
        self._model, blocks, space = model, model.blocks, model.space
        self._terms, self._working = L1Terms(model), WorkingGains(space)
        gains = space.compact_monotonicity(MOST_ENTRIES)
        self._compact = gains is not None
        if gains is None:
            gains = self._working.first(complete=space.has_projection)
        self._l1, self._minima = self._terms.weights, np.zeros(gains.shape[1] - space.size)
        sides, bounds, low = all_side_constraints(model)
        self._equal = low < 0
        self._sides, self._bounds = sides[np.flatnonzero(low >= 0)], bounds[~self._equal]
        self._equations, self._right_sides = sides[np.flatnonzero(low < 0)], bounds[self._equal]
        self._set_gains(self._widened(gains))
        kind = DenseEquations if owners_of(model) is None else ArrowheadEquations
        self._system = kind(model, self._gains, sides, self._terms)
        is_free = model.free_scale and space.measure_count == 1
        usual = _ample_scale(model.approximates or model) if is_free else 1.0
        self._damping, self._last_centrings = is_free * _DAMPING * space.count / usual, 0
        uniform, scales = space.uniform(), np.maximum(start.scales, usual)
        inside = (uniform + np.where(space.spread(start.scales > 0), start.normalized, uniform)) / 2
        point = point_at(model, inside, scales, start.unknowns)
        point.vector[blocks.coefficients] = start.coefficients
        self._here, vector = Expansion(model, point), point.vector
        room = np.mean(point.scales) * space.measure_count / space.count
        self._scores = self._terms.scores(vector)
        sides = self._apply(self._state, np.abs(self._scores) + room, self._scores)
        self._slacks = np.maximum(sides - self._offsets, room / 2)
        summands = (model.approximates or model).summands
        # A strong pull among members says nothing of how far the objective is from its least.
        size = size_of(s for s in summands if type(s.part) not in (Squares, Absolutes)) or 1.0
        self._most_curvature = np.inf if space.measure_count == 1 else _MOST_CURVATURE * size
        self._has_kinks = any(isinstance(part, KinkTerms) for part in model.parts)
        self._easing = self._has_kinks * _EASING / size
        self._of_squares: dict[object, Subgradient] = {}
        self._duals = size / self._slacks.size / self._slacks
        self._duals[self._ends[1] :] = np.tile(self._l1 / 2, 2)
        self._of_equalities = np.zeros(self._right_sides.size)
        self._first_gap, self._was_whole, self._centrings = self._slacks @ self._duals, False, 0

    def iterates(self) -> Iterator[Iterate]:
        while np.isfinite(objective := self._objective):
            vector = self._here.point.vector
            self._add_gains()
            misses = [
                self._bounds - self._sides @ vector,
                -(self._gains @ self._state),
                abs(self._right_sides - self._equations @ vector),
            ]
            feasible = np.concatenate(misses).max(initial=0.0) <= _MET * max(
                self._here.point.scale, 1.0
            )
            # On the central path every ray rises, which bounds all scales with no further solve.
            everywhere = self._model.space.measure_count > 1 and self._centrings < _FOR_ALL_SCALES
            here, left = self._here, self._left
            if left <= _WORTH_A_BOUND * self._aim:
                iterate = here.iterate(self._multipliers(), everywhere=everywhere)
            else:
                iterate = Iterate(here.point, self._multipliers(), objective)
            yield iterate._replace(feasible=bool(feasible))
            if left < _LAST_GAP or not self._step():
                return

    def _widened(self, gains: sparse.csr_array) -> sparse.csr_array:
        size = self._model.space.size
        between = sparse.csr_array((gains.shape[0], self._model.blocks.size - size))
        return sparse.hstack([gains[:, :size], between, gains[:, size:]], "csr")

    def _add_gains(self) -> None:
        """Bring in violated gains, each with the mean product of a slack and its dual.

        None is dropped again: that would move the duals' residual, and the steps would stall.
        """
        if self._compact or self._working.is_complete:
            return
        vector, count = self._here.point.vector, self._ends[0]
        new = self._working.violated(vector[self._model.blocks.measure], 0.0)
        if not new.shape[0]:
            return
        new, duals = self._widened(new), self._duals[:count]
        products = self._slacks[:count] @ duals
        slacks = np.maximum(-(new @ vector), products / duals.sum())
        self._slacks = np.insert(self._slacks, count, slacks)
        self._duals = np.insert(self._duals, count, products / count / slacks)
        self._set_gains(sparse.vstack([self._gains, new], "csr"))
        cast(DenseEquations, self._system).set_gains(self._gains)

    def _should_centre(self) -> bool:
        """Tell whether the next step is to mend the duals' own error, and aim no lower.

        That error costs the bound far more in coefficients than in values. Only a whole step
        removes it, which is done once while rounding is still small, and again at the end.
        """
        model, left = self._model, self._left
        if model.space.has_projection:
            return False
        may = self._centrings < _MOST_CENTRINGS
        if left <= _LOW_ENOUGH * self._aim:
            return may or self._last_centrings < _MOST_CENTRINGS / 2
        return may and not self._was_whole and bool(left <= _HALFWAY * self._first_gap)

    def _multipliers(self) -> Multipliers:
        model, (on_gains, on_sides, above, below) = self._model, self._split(self._duals)
        linear = np.empty(self._equal.size)
        linear[~self._equal], linear[self._equal] = on_sides, self._of_equalities
        of_l1 = self._terms.subgradients(above - below) | self._of_squares
        found = Multipliers(linear[: len(model.linear)], subgradients=of_l1)
        if model.space.has_projection:  # the check finds the best vertex without them
            return found
        if self._compact:
            return replace(found, compact=on_gains)
        return replace(found, gains=(self._working.edges, on_gains))

    @property
    def _aim(self) -> float:
        """The gap at which it is stopped."""
        return SAFETY * stopping_gap(self._model, self._objective, self._tolerance)

    @property
    def _left(self) -> float:
        """The gap that the barrier and its damping leave."""
        cost = self._damping * self._slacks[: self._ends[0]].sum() / self._slacks.size
        return float(self._slacks @ self._duals * (1 + cost))

    @property
    def _objective(self) -> float:
        return self._here.smooth_value + float(self._l1 @ np.abs(self._scores))

    @property
    def _state(self) -> FloatArray:
        return np.append(self._here.point.vector, self._minima)

    def _step(self) -> bool:
        slacks, duals, here = self._slacks, self._duals, self._here
        ratios, curvature = duals / self._softened, self._system.load(here) or 1.0
        rho = _EQUALITY_WEIGHT * min(curvature, self._most_curvature)
        if self._model.space.has_projection or self._has_kinks:  # else it would drown the Hessian
            rho = max(rho, ratios.max())
        if (factor := self._factor(ratios, rho)) is None:
            return False
        if self._should_centre():
            self._centrings += 1
            self._last_centrings += self._left <= _LOW_ENOUGH * self._aim
            damped = not 0 < self._last_centrings <= _MOST_UNDAMPED
            products = slacks * duals
            direction = self._direction(factor, rho, products, products.mean(), damped=damped)
        else:
            direction = self._corrected(factor, rho)
        step, d_slacks, d_duals, d_equalities = direction
        share = min(_TO_BOUNDARY * self._longest(direction), 1.0)
        step, d_minima = np.split(step, [here.point.vector.size])
        target = Expansion(here.model, here.model.point(here.point.vector + step))
        # The quadratic model may err by about as much as is still to be gained.
        while share > _SHORTEST_STEP:
            there = here.toward(target, share)
            error = there.smooth_value - here.smooth_value - share * here.gradient @ step
            if error <= share * (abs(here.gradient @ step) + slacks @ duals):
                self._here, self._minima = there, self._minima + share * d_minima
                self._slacks, self._duals = slacks + share * d_slacks, duals + share * d_duals
                self._of_equalities = self._of_equalities + share * d_equalities
                self._was_whole |= share == 1
                self._scores = self._terms.scores(there.point.vector)
                self._of_squares = here.squares_after(share * step)
                return True
            share /= 2
        return False

    def _corrected(self, factor: Solve, rho: float) -> _Direction:
        """Return Mehrotra's direction, with Gondzio's corrections while they lengthen it."""
        slacks, duals = self._slacks, self._duals
        _, d_slacks, d_duals, _ = self._direction(factor, rho, 0 * slacks, 0.0)
        lower = slacks + _longest(slacks, d_slacks) * d_slacks
        reached = lower @ (duals + _longest(duals, d_duals) * d_duals)
        aim = (reached / (slacks @ duals)) ** 3 * (slacks @ duals) / slacks.size
        products = aim - d_slacks * d_duals
        length = self._longest(best := self._direction(factor, rho, products, aim))
        for _ in range(_MOST_CORRECTIONS):
            if length >= _LONG_ENOUGH:
                break
            wanted = min(1.5 * length + 0.1, 1.0)
            trial = (slacks + wanted * best[1]) * (duals + wanted * best[2])
            aim = max(aim, trial.mean())
            products = products + np.maximum(trial.clip(aim / 10, 10 * aim) - trial, -10 * aim)
            other = self._direction(factor, rho, products, aim)
            if (longer := self._longest(other)) <= length:
                break
            best, length = other, longer
        return best

    def _longest(self, direction: _Direction) -> float:
        _, d_slacks, d_duals, _ = direction
        return min(_longest(self._slacks, d_slacks, 2.0), _longest(self._duals, d_duals, 2.0))

    def _factor(self, ratios: FloatArray, rho: float) -> Solve | None:
        """Add the barrier's curvature to the Hessian, with u eliminated, and factor it."""
        of_gains, of_sides, above, below = self._split(ratios)
        sides = np.full(self._equal.size, rho)
        sides[~self._equal] = of_sides
        return self._system.factored(of_gains, sides, 4 * above * below / (above + below))

    def _direction(
        self, factor: Solve, rho: float, products: FloatArray, aim: Any, *, damped: bool = True
    ) -> _Direction:
        """Return the steps of the state, slacks, duals and `of_equalities` toward slack·dual."""
        vector, softened = self._here.point.vector, self._softened
        ratios = self._duals / softened
        sizes = sum(self._split(self._slacks)[2:]) / 2
        missing = self._slacks + self._offsets - self._apply(self._state, sizes, self._scores)
        missing[: self._ends[1]] -= aim * self._easing
        unmet = self._right_sides - self._equations @ vector
        # The duals after a step of 0.
        duals = products / softened + ratios * (missing + softened - self._slacks)
        of_gains, of_sides, above, below = self._split(duals)
        _, _, ratio_above, ratio_below = self._split(ratios)
        difference, both = ratio_above - ratio_below, ratio_above + ratio_below
        excess = above + below - self._l1
        of_sizes = below - above + difference * excess / both

        residual = of_sides @ self._sides + (self._of_equalities + rho * unmet) @ self._equations
        residual += self._terms.transposed(of_sizes) - self._here.gradient
        right_side = self._transposed @ (of_gains - damped * aim * self._damping)
        right_side[: vector.size] += residual
        step = factor(right_side)

        scores = self._terms.moves(step[: vector.size])
        moves = self._apply(step, (excess + difference * scores) / both, scores)
        d_equalities = rho * (unmet - self._equations @ step[: vector.size])
        d_duals = duals - ratios * moves - self._duals
        d_slacks = moves - missing + (softened - self._slacks) / self._duals * d_duals
        return step, d_slacks, d_duals, d_equalities

    @property
    def _softened(self) -> FloatArray:
        """The slacks under dual regularisation, which limits the curvature of the L1 terms.

        Members that such a term fuses would otherwise drown the curvature of their mean.
        """
        slacks, l1 = self._slacks.copy(), slice(self._ends[1], None)
        slacks[l1] += self._duals[l1] / (_EQUALITY_WEIGHT * self._most_curvature)
        return slacks

    def _apply(self, state: FloatArray, sizes: Any, scores: FloatArray) -> FloatArray:
        """Return the left sides of the inequalities, given the scores of the L1 terms."""
        gains, sides = self._gains @ state, self._sides @ state[: self._model.blocks.size]
        return np.concatenate([gains, sides, sizes - scores, sizes + scores])

    def _split(self, each: FloatArray) -> tuple[FloatArray, ...]:
        first, second, third = self._ends
        return each[:first], each[first:second], each[second:third], each[third:]

    def _set_gains(self, gains: sparse.csr_array) -> None:
        self._gains, self._transposed = gains, gains.T
        self._ends = np.cumsum([gains.shape[0], self._bounds.size, self._l1.size]).tolist()
        self._offsets = np.pad(self._bounds, (gains.shape[0], 2 * self._l1.size))


def _ample_scale(model: Model) -> float:
    """Return a scale at which the scores spread more widely than the rows ask for."""
    scales = [1.0]
    for fit in model.fits:
        if isinstance(fit, LocalFit) and (width := fit.span[1] - fit.span[0]):
            spread = fit.losses.unit
            if not fit.losses.loss.labels:
                wanted = fit.losses.origins - fit.shift
                spread = np.average(np.abs(wanted - np.median(wanted)), weights=fit.weights)
            scales.append(_AMPLE * spread / width)
    return max(scales)


def _longest(values: FloatArray, steps: FloatArray, most: float = 1.0) -> float:
    """Return the share of the steps at which the first of the positive values reaches 0."""
    return 1 / max(float((-steps / values).max()), 1 / most)
