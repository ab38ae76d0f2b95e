"""The distance to a table of values: the objective of a projection."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.base import edges_between
from fuzzymeasure._coordinates.designs import SparseDesign
from fuzzymeasure._coordinates.limits import MAX_LISTED_CRITERIA, require_listed_gains
from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._model.blocks import Blocks
from fuzzymeasure._model.closed_forms import on_rows
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.losses import Absolute, Squared
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.score_map import ScoreMap
from fuzzymeasure._model.special import LargestError
from fuzzymeasure._model.units import Extent, unit_of
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._terms.term import Atom
from fuzzymeasure._types import FloatArray, Name

_FAR_OUTSIDE = 32
"""Values that are this many times what a result can have set the unit of the errors."""


@saved_as("Nearness")
@dataclass(frozen=True, eq=False, repr=False)
class Nearness(Atom):
    """Σ w·|d|, Σ w·d² or max w·|d| over the non-empty subsets; tables are in binary order."""

    values: FloatArray
    weights: FloatArray
    norm: Any
    normalized: bool

    def _extents(self, criteria: tuple[Name, ...]) -> list[tuple[Hashable, Extent]]:
        size = max(self.values.max(), 0.0) or -self.values.min()
        return [(None, Extent((0.0, 1.0), None if self.normalized else (0.0, size)))]

    def _bind(self, blocks: Blocks) -> Part:
        coordinates, unit = blocks.coordinates, blocks.units.scale
        purpose = "A projection with k_additive, interactions, constraints or a solver"
        if coordinates.count > MAX_LISTED_CRITERIA:
            raise SizeLimitError(
                f"{purpose} lists all 2^{coordinates.count} values; the limit is "
                f"{MAX_LISTED_CRITERIA} criteria. Use fewer criteria, or leave those out."
            )
        require_listed_gains(coordinates, purpose)
        masks = np.arange(1, self.values.size)
        matrix = unit * coordinates.gains(edges_between(0 * masks, masks, coordinates.count))
        targets, weights = self.values[1:], self.weights[1:]
        if self.norm == "inf":
            return LargestError(blocks, sparse.diags_array(weights) @ matrix, weights * targets)
        errors = max(unit, unit_of(np.abs(targets).max()) / _FAR_OUTSIDE)
        losses = on_rows(Absolute() if self.norm == 1 else Squared(), targets, errors)
        values = ScoreMap.of_measure(blocks, SparseDesign(matrix))
        return LocalFit(blocks, values, losses, weights, span=(0.0, unit))

    def __repr__(self) -> str:
        return f"the distance under norm={self.norm!r}"
