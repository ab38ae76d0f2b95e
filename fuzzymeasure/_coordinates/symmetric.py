"""The weights of an OWA as unknowns: those of a sample of k criteria, if it is to be k-additive."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import Coordinates, Kind, Metric
from fuzzymeasure._coordinates.designs import DenseDesign, Design, SparseDesign
from fuzzymeasure._coordinates.limits import MAX_RAY_COEFFICIENTS, MAX_UNRESTRICTED_CRITERIA
from fuzzymeasure._coordinates.mobius import squared_length
from fuzzymeasure._coordinates.rays import RayCoordinates
from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._coordinates.subset_values import ValueCoordinates
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._measures import families, structure
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.indices import Presence, size_probabilities
from fuzzymeasure._measures.ranks import mobius_by_size, rank_shares, subset_counts
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE, Storage, ValueTable
from fuzzymeasure._types import EPSILON, FloatArray, IntArray, Members, Name


class SymmetricCoordinates(Coordinates):
    """The first criteria stand for every subset of their size, and their chain for every edge."""

    is_symmetric = True

    def __init__(self, criteria: tuple[Name, ...], order: int) -> None:
        super().__init__(criteria, np.arange(1, order + 1))
        self.subsets = tuple(tuple(range(size)) for size in range(1, order + 1))
        self._shares = rank_shares(self.count, order)
        """The map to the weights of all ranks, the highest score first."""
        self._inverse = self._shares if order == self.count else np.linalg.pinv(self._shares)
        self.total, self.largest = np.ones(order), np.abs(self._inverse).max(axis=1)
        self.listed_entries = int(np.count_nonzero(self._shares))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.criteria, self.order)

    def every_subset(self) -> tuple[tuple[Members, ...], IntArray]:
        if self.copies.sum() > MAX_RAY_COEFFICIENTS:
            raise SizeLimitError(
                "Weights or groups of subsets, and sums with other measures, list the Möbius "
                f"coefficients, and this symmetric measure has more than the limit of "
                f"{MAX_RAY_COEFFICIENTS:,}. Do without them, or lower k_additive."
            )
        subsets = tuple(s for size in self.sizes for s in combinations(range(self.count), size))
        return subsets, np.array([len(subset) - 1 for subset in subsets])

    @property
    def copies(self) -> FloatArray:
        return subset_counts(self.count)[self.sizes]

    def meets(self, members: Members) -> IntArray:
        return np.maximum(self.sizes - (self.count - len(members)), 0)

    def edges_of(self, criterion: int, others: IntArray) -> Edges:
        edges = np.zeros((others.size + 1, 2, self.count), dtype=np.bool_)
        edges[..., others] = np.tri(others.size + 1, others.size, -1, np.bool_)[:, np.newaxis]
        edges[:, 1, criterion] = True
        return edges

    def edge_counts(self, others: IntArray) -> FloatArray:
        return np.add(others, 1, dtype=np.float64)

    def all_edges(self) -> Edges:
        return self.edges_of(0, self.partners((0,)))

    def shapley_weights(self) -> FloatArray:
        return np.ones(self.count)

    @property
    def listed_gains(self) -> float:
        return self.count

    def value(self, members: Members) -> FloatArray:
        return self._shares[: len(members)].sum(axis=0)

    def mean_derivative(self, members: Members, presence: Presence) -> FloatArray:
        slopes = size_probabilities(presence, self.count - len(members))
        if not members:
            slopes = np.cumsum(slopes[::-1])[-2::-1]
        for _ in members[1:]:
            slopes = -np.diff(slopes, prepend=0.0, append=0.0)
        return slopes @ self._shares * (len(members) <= self.order)

    def orness(self) -> FloatArray:
        return np.linspace(1, 0, self.count) @ self._shares

    def gains(self, edges: Edges) -> sparse.csr_array:
        smaller, larger = edges.sum(axis=2).T[..., np.newaxis]
        between = (smaller <= np.arange(self.count)) & (np.arange(self.count) < larger)
        return sparse.csr_array(between, dtype=np.float64) @ sparse.csr_array(self._shares)

    def design(self, rows: FloatArray, minus: FloatArray | None = None) -> Design:
        ranked = (np.sort(rows) if minus is None else np.sort(rows) - np.sort(minus))[:, ::-1]
        return DenseDesign(ranked @ self._shares if self.order < self.count else ranked.copy())

    def mobius_design(self) -> Design:
        return SparseDesign(sparse.csr_array(mobius_by_size(self.count, self.order)))

    def distance(self, reference: SetFunction, metric: Metric) -> tuple[Any, FloatArray, float]:
        m, values = self.count, np.tri(self.count)
        root = np.eye(m)  # of the metric, in the weights of all ranks
        if metric == "binary_alternatives":
            root = np.sqrt(subset_counts(m)[1:, np.newaxis]) * values
        elif metric == "global_scores":  # the steps of a sorted uniform row are exchangeable
            root = np.vstack([values, values.sum(axis=0)]) / np.sqrt((m + 1) * (m + 2))
        factor = root @ self._shares
        if (own := self.from_function(reference)) is not None:
            return factor.T @ factor, own, 0.0
        # No metric tells criteria apart, so the nearest symmetric function has the mean values.
        aim = root @ np.diff(structure.means_by_size(reference._storage))
        centre: Any = np.linalg.lstsq(factor, aim)[0]
        rest = float(np.sum((aim - factor @ centre) ** 2))
        if not structure.is_symmetric(reference._storage, 0.0):
            rest += max(_squared_length(reference, metric) - float(aim @ aim), 0.0)
        return factor.T @ factor, centre, rest

    def uniform(self) -> FloatArray:
        return self.total / self.order

    def to_function(self, vector: FloatArray, kind: type[Kind]) -> Kind:
        if self.order == 2:
            # Rounded toward the mean, onto a grid, the pairs add up exactly and keep every gain.
            grid = np.spacing(4 * np.abs(vector).sum() / self.count)
            pair = grid * np.trunc(self.mobius((0, 1)) @ vector / grid)
            single = (vector.sum() - self.copies[1] * pair) / self.count
            storage: Storage = families.linear_owa(self.count, single, pair)
        else:
            values = np.append(0.0, np.cumsum(self._shares @ vector))
            if issubclass(kind, FuzzyMeasure):
                values = structure.pinned_chain(values)
            storage = families.symmetric(values)
        return kind._from_storage(self.criteria, storage)

    def from_function(self, function: SetFunction) -> FloatArray | None:
        slack = NEGLIGIBLE_SHARE * function._storage.magnitude()
        if not structure.is_symmetric(function._storage, slack):
            return None
        weights = np.diff(structure.means_by_size(function._storage))
        vector = self.from_weights(weights)
        return vector if np.abs(self._shares @ vector - weights).max() <= slack else None

    def from_weights(self, weights: FloatArray) -> FloatArray:
        """Return the vector whose weights of all ranks are nearest to these."""
        return self._inverse @ weights

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        # Adding 1 to each entry adds order / count to each weight.
        rounding = self.order * EPSILON * (self._shares @ np.abs(vector))
        deficit = np.maximum(rounding - self._shares @ vector, 0.0).max(axis=0)
        raised = vector + deficit * self.count / self.order
        return raised / raised.sum(axis=0) if normalized else raised

    def least_over_measures(self, slopes: FloatArray, gains: FloatArray | None = None) -> Any:
        slopes = slopes if gains is None else slopes - gains
        level = slopes.mean(axis=0)  # the entries add up to 1, and so do the weights of all ranks
        return level + (self._inverse.T @ (slopes - level)).min(axis=0)

    def smallest_gains(self, vector: FloatArray) -> FloatArray:
        return (self._shares @ vector).min(axis=0, keepdims=True)

    def violated_edges(self, vector: FloatArray, slack: float) -> Edges:
        return self.all_edges()[self._shares @ vector < -slack]

    def simple_measures(self) -> sparse.csc_array:
        return sparse.eye_array(self.size, format="csc")


class OwaCoordinates(RayCoordinates, SymmetricCoordinates):
    """A sample of all criteria, or of two. Then monotonicity is that no entry is below 0."""

    def __init__(self, criteria: tuple[Name, ...], order: int) -> None:
        super().__init__(criteria, order)
        self.members, self.largest = np.arange(order)[:, np.newaxis], np.ones(order)

    def made_monotone(self, vector: FloatArray, *, normalized: bool) -> FloatArray:
        raised = np.maximum(vector, 0.0)
        return raised / raised.sum(axis=0) if normalized else raised


def symmetric_coordinates(criteria: tuple[Name, ...], order: int) -> SymmetricCoordinates:
    kind = OwaCoordinates if order in (2, len(criteria)) else SymmetricCoordinates
    return kind(criteria, order)


def _squared_length(function: SetFunction, metric: Metric) -> float:
    storage = function._storage
    if not isinstance(storage, ValueTable) or storage.count > MAX_UNRESTRICTED_CRITERIA:
        return squared_length(function, metric)
    form, vector, _ = ValueCoordinates(function.criteria).distance(function, metric)
    return float(vector @ form @ vector)
