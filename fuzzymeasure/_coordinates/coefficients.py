"""The Möbius coefficients of a k-additive measure as unknowns."""

from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg, sparse

from fuzzymeasure._coordinates.base import Coordinates, Kind, Metric
from fuzzymeasure._coordinates.designs import Design, Identity
from fuzzymeasure._coordinates.min_terms import MinTermDesign
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._inputs.tables import read_only
from fuzzymeasure._lattice.transforms import zeta_transform
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray, Members, Name

MAX_DISTANCE_COEFFICIENTS = 5_100


class MobiusCoordinates(Coordinates):
    """The coefficients of the sets of 1 to `order` criteria, in cardinality order."""

    def __init__(self, criteria: tuple[Name, ...], order: int) -> None:
        self.subsets, self.members, self._sizes = _subsets_up_to(len(criteria), order)
        super().__init__(criteria, order, len(self.subsets))

    @property
    def sizes(self) -> IntArray:
        return self._sizes

    def meets(self, members: Members) -> IntArray:
        chosen = np.zeros(self.count, dtype=np.bool_)
        chosen[list(members)] = True
        return (chosen[self.members] & (np.arange(self.order) < self.sizes[:, None])).sum(axis=1)

    def value(self, members: Members) -> FloatArray:
        return (self.meets(members) == self.sizes).astype(np.float64)

    def mobius(self, members: Members) -> FloatArray:
        return self.value(members) * (self.sizes == len(members))

    def interaction(self, members: Members) -> FloatArray:
        return (self.meets(members) == len(members)) / (np.abs(self.sizes - len(members)) + 1)

    def orness(self) -> FloatArray:
        return (self.count - self.sizes) / ((self.sizes + 1) * (self.count - 1))

    def gains(self, smaller: IntArray, larger: IntArray) -> sparse.csr_array:
        step, counts, columns = max(1, (1 << 22) // self.size), [[0]], []
        for start in range(0, max(larger.size, 1), step):
            low, high = (masks[start : start + step, np.newaxis] for masks in (smaller, larger))
            joining = (self._masks & ~high == 0) & (self._masks & ~low != 0)
            counts.append(joining.sum(axis=1))
            columns.append(np.nonzero(joining)[1])
        starts = np.cumsum(np.concatenate(counts))
        entries = (np.ones(starts[-1]), np.concatenate(columns), starts)
        return sparse.csr_array(entries, shape=(larger.size, self.size))

    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        return MinTermDesign(self.subsets, self.members, rows, minus)

    def mobius_design(self) -> Design:
        return Identity(self.size)

    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        theirs, coefficients = reference._coefficients()
        if max(self.size, len(theirs)) > MAX_DISTANCE_COEFFICIENTS:
            raise SizeLimitError(
                f"Variance and Distance take at most {MAX_DISTANCE_COEFFICIENTS:,} Möbius "
                "coefficients, in the measure and in the reference. Lower k_additive."
            )
        form = self._products(self.subsets, self.subsets, metric)
        centre = self.from_function(reference)
        if centre is not None:
            return form, centre, 0.0
        pull = self._products(self.subsets, theirs, metric) @ coefficients
        centre = linalg.cho_solve(linalg.cho_factor(form), pull)
        length = coefficients @ self._products(theirs, theirs, metric) @ coefficients
        return form, centre, float(length - pull @ centre)

    def uniform(self) -> FloatArray:
        return (self.sizes == 1) / self.count

    def to_table(self, vector: FloatArray) -> FloatArray:
        coefficients = np.zeros(1 << self.count)
        coefficients[self._masks] = vector
        return zeta_transform(coefficients)

    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        return kind._from_coefficients(self.criteria, self.subsets, vector)

    def from_function(self, function: SetFunction) -> FloatArray | None:
        if function.k_additive > self.order:
            return None
        given = dict(zip(*function._coefficients(), strict=True))
        return np.array([given.get(subset, 0.0) for subset in self.subsets])

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        if self.order <= 2:
            overlaps = np.minimum(vector[self.count :], 0.0).repeat(self.order)
            losses = np.bincount(self.members[self.count :].ravel(), overlaps, self.count)
            return vector[: self.count] + losses
        return super().smallest_gains(vector)

    def violated_gains(self, vector: FloatArray, slack: float) -> sparse.csr_array:
        if self.order > 2:
            return super().violated_gains(vector, slack)
        # A criterion gains least beside exactly those that it is redundant with.
        rows = np.eye(self.count, self.size)
        rows[:, self.count :] = self.pair_incidence.toarray() * (vector[self.count :] < 0)
        return sparse.csr_array(rows[self.smallest_gains(vector) < -slack])

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        # Multiples of a small power of two add up with no rounding, in any order. On that grid,
        # raising a singleton by its criterion's worst deficit makes every gain 0 or more exactly.
        raised = self._raised(vector)
        grid = np.spacing(4 * np.abs(raised).sum())
        if not normalized:
            return self._raised(np.round(raised / grid) * grid)
        raised /= raised.sum()
        grid, room = np.spacing(4 * np.abs(raised).sum()), 0.0
        while (exact := self._raised(np.round(raised * (1 - room) / grid) * grid)).sum() > 1:
            room = 2 * (room + exact.sum() - 1)
        exact[np.argmax(exact[: self.count])] += 1 - exact.sum()
        return exact + 0.0  # turns −0.0 into 0.0

    def least_over_measures(self, slopes: FloatArray) -> float:
        if self.order <= 2:
            return float(self.slopes_of_rays(slopes).min())
        # The coefficients add up to 1, and |m(T)| ≤ 2^(|T|−1).
        level = np.median(slopes)
        return float(level - np.abs(slopes - level) @ 2.0 ** (self.sizes - 1))

    def slopes_of_rays(self, slopes: FloatArray) -> FloatArray:
        """For order 1 or 2: the slopes along each x_i, each min(x_i, x_j), each max(x_i, x_j)."""
        first, second = self.members[self.count :, 0], self.members[self.count :, -1]
        return np.append(slopes, slopes[first] + slopes[second] - slopes[self.count :])

    @cached_property
    def pair_incidence(self) -> sparse.csr_array:
        """For order 1 or 2: criteria × pairs, with 1 where the pair holds the criterion."""
        pairs = self.members[self.count :]
        places = (pairs.ravel(), np.arange(len(pairs)).repeat(self.order))
        return sparse.csr_array((np.ones(pairs.size), places), shape=(self.count, len(pairs)))

    @cached_property
    def _masks(self) -> IntArray:
        return np.bitwise_or.reduce(1 << self.members, axis=1)

    def _raised(self, vector: FloatArray) -> FloatArray:
        raised = vector.copy()
        raised[: self.count] -= np.minimum(self.smallest_gains(vector), 0.0)
        return raised

    def _products(self, left: Any, right: Any, metric: Metric) -> FloatArray:
        """Return the metric's inner products between the min-terms of two lists of subsets."""
        s, t = (_incidence(subsets, self.count) for subsets in (left, right))
        shared = s @ t.T
        s_size, t_size = s.sum(axis=1)[:, None], t.sum(axis=1)
        union = s_size + t_size - shared
        if metric == "choquet_coefficients":
            return shared / union
        if metric == "binary_alternatives":
            return 2.0 ** (self.count - union)
        return (1 / (s_size + 1) + 1 / (t_size + 1)) / (union + 2)


def _incidence(subsets: Any, count: int) -> FloatArray:
    incidence = np.zeros((len(subsets), count))
    for row, members in zip(incidence, subsets, strict=True):
        row[list(members)] = 1.0
    return incidence


@lru_cache(maxsize=32)
def _subsets_up_to(count: int, order: int) -> tuple[tuple[Members, ...], IntArray, IntArray]:
    """Return the subsets, their members padded by repeating the last, and their sizes."""
    subsets = tuple(s for size in range(1, order + 1) for s in combinations(range(count), size))
    members = np.array([s + s[-1:] * (order - len(s)) for s in subsets])
    return subsets, read_only(members), read_only(np.array([len(s) for s in subsets]))
