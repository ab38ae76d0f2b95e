"""Coordinates whose admissible vectors are the non-negative combinations of known rays.

The rays are the minimum over the first subsets, or over all, and then the maximum over some pairs.
They are numbered in that order, so the first ones are coordinates.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates
from fuzzymeasure._coordinates.designs import dense
from fuzzymeasure._coordinates.min_terms import extremes
from fuzzymeasure._coordinates.mobius import MobiusCoordinates
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

MAX_DENSE_SIZE = 250
"""Up to here, SciPy takes longer to set a sparse matrix up than it saves."""
_UNUSED_WEIGHT = 1e-14
"""A ray with a smaller share of the largest weight has only rounding."""


class RayCoordinates(Coordinates):
    """By default the rays are the unit vectors."""

    has_rays = True
    members: IntArray
    """The columns that each entry is the minimum of, padded by repeating the last."""
    negative = slice(0)
    """The coefficients that may be negative. They are of pairs, which have a maximum as a ray."""
    signed = slice(0)
    """Those of them that may be positive too."""

    @property
    def minima(self) -> int:
        """How many rays come before the maxima."""
        return self.size

    def slopes_of_rays(self, slopes: FloatArray) -> FloatArray:
        first, second = self._pairs
        maxima = slopes[first] + slopes[second] - slopes[self.negative]
        return np.concatenate([slopes[: self.minima], maxima])

    def weights_in_use(self, vector: FloatArray) -> FloatArray:
        """Return the weights of the rays that mix to a monotone vector."""
        singles = self._less_overlaps(vector)
        weights = np.concatenate(
            [singles, vector[self.count : self.minima], -vector[self.negative]]
        )
        return np.where(weights > _UNUSED_WEIGHT * weights.max(), weights, 0.0)

    def lengths_of_rays(self, weights: FloatArray) -> FloatArray:
        """Return Σ weights·|m(T)| for each ray."""
        lengths = self.slopes_of_rays(weights)
        lengths[self.minima :] += 2 * weights[self.negative]  # a maximum has −1 on its pair
        return lengths

    def best_l1_slopes(self, slopes: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the slopes of Σ weights·|m(T)| that leave the steepest ray as flat as can be."""
        # At a pair, that is the slope at which its minimum and its maximum are equally steep.
        best, most = weights.copy(), weights[self.signed]
        maxima = self.slopes_of_rays(slopes + weights)[self.size :] + most
        best[self.negative] *= -1
        best[self.signed] = np.clip((maxima - slopes[self.signed]) / 2, -most, most)
        return best

    def optimal_slopes(self, slopes: FloatArray, weights: FloatArray) -> FloatArray:
        """Return slopes near these under which no ray falls, and those with weight are flat."""
        flat, first = slopes.copy(), slice(self.minima)
        flat[first] = np.where(weights[first] > 0, 0.0, np.maximum(slopes[first], 0.0))
        both = flat[self._pairs].sum(axis=0)
        minima = np.minimum(flat[self.negative], both)
        flat[self.negative] = np.where(weights[self.minima :] > 0, both, minima)
        return flat

    def vertex(self, slopes: FloatArray) -> FloatArray:
        return dense(Rays(self, np.array([self.slopes_of_rays(slopes).argmin()])).matrix)[:, 0]

    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        return self.slopes_of_rays(slopes).min(axis=0)

    def simple_measures(self) -> sparse.csc_array:
        return sparse.csc_array(Rays(self, np.arange(self.minima + self._pairs.shape[1])).matrix)

    def compact_monotonicity(self, most_entries: float) -> sparse.csr_array:
        # Each inequality is a ray's weight, and each pair's slack is the weight of its maximum.
        rays = self.simple_measures()
        if not (slacks := rays.shape[1] - self.size):
            return sparse.csr_array(rays)  # with one ray for each entry, it is its own inverse
        blocks = [[rays[:, : self.size], -rays[:, self.size :]], [None, sparse.eye_array(slacks)]]
        return sparse.csr_array(sparse.block_array(blocks))

    def _less_overlaps(self, vector: FloatArray) -> FloatArray:
        singles, overlaps = vector[: self.count].copy(), np.minimum(vector[self.negative], 0.0)
        for side in self._pairs:
            np.add.at(singles, side, overlaps)
        return singles

    @cached_property
    def _pairs(self) -> IntArray:
        return self.members[self.negative, [0, -1]].T.copy()


class PairCoordinates(RayCoordinates, MobiusCoordinates):
    """Single criteria and pairs, where m(i) + Σ_j min(m(ij), 0) ≥ 0 is all of monotonicity."""

    def __init__(self, criteria: tuple[Name, ...], subsets: tuple[Members, ...]) -> None:
        super().__init__(criteria, subsets)
        self.negative = self.signed = slice(self.count, self.size)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        return self._less_overlaps(vector)


class PlausibilityCoordinates(RayCoordinates, MobiusCoordinates):
    """Single criteria, and pairs whose coefficients are 0 or less: the submodular measures."""

    only_monotone = False

    def __init__(self, criteria: tuple[Name, ...], subsets: tuple[Members, ...]) -> None:
        super().__init__(criteria, subsets)
        self.negative = slice(self.count, self.size)

    @property
    def minima(self) -> int:
        return self.count

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        """A pair's positive coefficient counts as a negative gain."""
        smallest = self._less_overlaps(vector)
        np.minimum.at(smallest, self._pairs[0], -vector[self.negative])
        return smallest

    def _raised(self, vector: FloatArray) -> FloatArray:
        raised = np.concatenate([vector[: self.count], np.minimum(vector[self.negative], 0.0)])
        raised[: self.count] -= np.minimum(self._less_overlaps(raised), 0.0)
        return raised


class BeliefCoordinates(RayCoordinates, MobiusCoordinates):
    """Subsets of any size whose coefficients are all 0 or more, which implies monotonicity."""

    only_monotone = False

    def __init__(self, criteria: tuple[Name, ...], subsets: tuple[Members, ...]) -> None:
        super().__init__(criteria, subsets)
        self.largest = np.ones(self.size)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        """Return the least coefficient of each criterion, which stands in for its least gain."""
        smallest = vector[: self.count].copy()
        np.minimum.at(smallest, self.members, vector[:, np.newaxis])
        return smallest

    def _raised(self, vector: FloatArray) -> FloatArray:
        return np.maximum(vector, 0.0)


class Rays:
    """Some rays, chosen by increasing numbers, as the directions of a Gram matrix."""

    def __init__(
        self,
        coordinates: RayCoordinates,
        chosen: IntArray,
        precision: type[np.floating] = np.float64,
    ) -> None:
        self._size, self.precision = coordinates.size, precision
        self._maxima = slice(int(np.searchsorted(chosen, coordinates.minima)), None)
        self._subsets = chosen.copy()
        self._subsets[self._maxima] -= coordinates.minima - coordinates.count
        self._members = coordinates.members[self._subsets].T

    @cached_property
    def matrix(self) -> Any:
        # max(x_i, x_j) = x_i + x_j − min(x_i, x_j)
        rays = np.arange(self._subsets.size)
        maxima = rays[self._maxima]
        rows = np.concatenate([self._subsets, self._members[0, maxima], self._members[-1, maxima]])
        entries = np.ones(rows.size)
        entries[maxima] = -1.0
        places, shape = (rows, np.concatenate([rays, maxima, maxima])), (self._size, rays.size)
        if self._size > MAX_DENSE_SIZE:
            return sparse.csr_array((entries, places), shape=shape)
        matrix = np.zeros(shape)
        matrix[places] = entries
        return matrix

    def integrals(self, columns: FloatArray, out: FloatArray, scratch: FloatArray) -> None:
        extremes(self._members, columns, out, scratch, len(out) - self._maxima.start)
