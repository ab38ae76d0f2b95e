"""What turns the billiard walk into Hamiltonian Monte Carlo, for a density that is not uniform.

A step is cut into legs, between which the gradient of the energy changes the velocity. Reflections
are reversible and keep volume, so a Metropolis test at the step's end makes the density exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fuzzymeasure._types import BoolArray, FloatArray, IntArray
from fuzzymeasure._walk.hull import Frame

_REJECTED = 0.2
"""The share of rejected steps that the warm-up aims for."""
_MOST_LEGS = 200
"""A step that needs more is shortened instead."""
_DIVERGED = 1000.0
"""An error in the total energy at which a step is given up before anything overflows."""
_TEMPERING = 4.0
"""The factor on the likelihood's power in a phase, which halves the width of the density."""


@dataclass(frozen=True)
class Density:
    """exp(−energy), and how finely a step follows it."""

    energy: Callable[[FloatArray, float], tuple[FloatArray, FloatArray]]
    """For points and a power of the likelihood: the energies, and their gradients."""
    power: float = 1.0
    leg: float = 0.25
    """The time of a leg, as a share of that of a step in the billiard walk."""

    def tempered(self, frame: Frame) -> Self:
        """Return it with a power at which it is about as wide as the frame."""
        points = frame.centre + np.vstack([0 * frame.centre, frame.axes.T, -frame.axes.T])
        energies = self.energy(points, 1)[0] - self.energy(points, 0)[0]
        return replace(self, power=1 / max(float(np.linalg.norm(energies - energies[0])), 1))

    def adapted(self, visited: FloatArray, shrinkage: float) -> tuple[Self, bool]:
        """Return it for the warm-up's next phase, and whether the last one may end the warm-up.

        The next frame is `shrinkage` times as long, in the direction in which it shrinks most.
        """
        rejected = (visited[1:] == visited[:-1]).all(axis=2).mean()
        keeps_up = bool(rejected < 2 * _REJECTED)
        power = min(self.power * (_TEMPERING if keeps_up else 1), 1.0)
        factor = np.clip((_REJECTED / max(rejected, 1e-3)) ** 0.5, 0.25, 1.5)
        leg = self.leg * factor * (self.power / power) ** 0.5 / shrinkage
        return replace(self, power=power, leg=min(leg, 0.5)), keeps_up and self.power == 1


class Leapfrog:
    """How far each of some chains has come in its step."""

    def __init__(self, density: Density, frame: Frame, count: int, rng: np.random.Generator):
        self._density, self._frame, self._rng = density, frame, rng
        self._last = min(int(np.ceil(1 / density.leg)), _MOST_LEGS)
        self._legs = np.zeros(count, dtype=np.int64)
        self._times, self._ceilings = np.zeros((2, count))

    def begin(self, chains: IntArray, times: FloatArray) -> FloatArray:
        """Begin steps of these times, and return the time until their first kick."""
        self._legs[chains], self._times[chains] = 0, self._density.leg * times
        return np.zeros(chains.size)

    def kick(
        self, chains: IntArray, places: FloatArray, velocities: FloatArray
    ) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Return the new velocities, the time of the next leg or else 0, and who is rejected."""
        energies, gradients = self._density.energy(self._frame.points(places), self._density.power)
        first, last = self._legs[chains] == 0, self._legs[chains] == self._last
        totals = energies[first] + (velocities[first] ** 2).sum(axis=1) / 2
        self._ceilings[chains[first]] = totals + self._rng.exponential(size=totals.size)
        times = self._times[chains]
        kicks = np.where(first | last, times / 2, times)[:, np.newaxis]
        velocities = velocities - kicks * (gradients @ self._frame.axes)
        excess = energies + (velocities**2).sum(axis=1) / 2 - self._ceilings[chains]
        self._legs[chains] += 1
        rejected = ~(excess <= np.where(last, 0.0, _DIVERGED))
        return velocities, times * ~last, rejected
