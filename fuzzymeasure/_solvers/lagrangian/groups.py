"""The Moreau envelope of a group penalty, as a smooth part."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.designs import Directions
from fuzzymeasure._model.parts import Smooth
from fuzzymeasure._model.regularisers import GroupLasso
from fuzzymeasure._model.row_losses import Envelope
from fuzzymeasure._model.score_map import Curvature
from fuzzymeasure._types import FloatArray


@dataclass(frozen=True, eq=False)
class SmoothedGroups(Smooth):
    """Its slopes are those in the unit balls that are nearest to centre + scores/width."""

    groups: GroupLasso
    centre: FloatArray
    width: float

    lower_bound = 0.0

    @property
    def size(self) -> float:
        return self.groups.size

    def at(self, scores: FloatArray) -> Envelope:
        """The curvatures are those across the slopes."""
        lengths = np.maximum(self.groups.norms(wanted := self.centre + scores / self.width), 1.0)
        slopes = wanted / lengths
        values = slopes * scores - self.width / 2 * (slopes - self.centre) ** 2
        return Envelope(values, slopes, 1 / (self.width * lengths))

    def scores(self, vector: FloatArray) -> FloatArray:
        return self.groups.scores(vector)

    def total(self, scores: FloatArray) -> float:
        return float(self.groups.weights @ self.at(scores).values)

    def gradient(self, scores: FloatArray) -> FloatArray:
        return self.groups.transposed(self.at(scores).slopes)

    def hessian(self, scores: FloatArray, directions: Directions | None = None) -> FloatArray:
        """Outside its parabola, a norm is flat along its own slopes."""
        groups, (_, slopes, curvatures, _) = self.groups, self.at(scores)
        signs = -(groups.weights * curvatures * (curvatures < 1 / self.width))[groups.starts]
        arrays = slopes, groups.members, np.append(groups.starts, slopes.size)
        mixing = sparse.csr_array(arrays, shape=(signs.size, groups.width))
        diagonal, together = groups.by_row(groups.weights * curvatures), np.zeros(1, np.int64)
        return groups.map.gram(Curvature(diagonal, mixing, signs, together), directions)

    def hessian_bound(self, scores: FloatArray) -> FloatArray:
        return self.groups.map.gram_bound(self.groups.by_row(self.groups.weights / self.width))
