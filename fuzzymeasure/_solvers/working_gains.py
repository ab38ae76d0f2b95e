"""The monotonicity constraints that a program has so far, which grow by the violated ones."""

from typing import Any

import numpy as np
from scipy import sparse

from fuzzymeasure._coordinates.space import Edges, Space
from fuzzymeasure._types import BoolArray, FloatArray

GAIN_SLACK = 1e-10
"""A gain that is below 0 by less is within the accuracy that solvers are asked for."""


class WorkingGains:
    """`edges` are those whose gains are constrained, in the order in which they were added."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.edges: Edges = np.empty((0, 2, space.count), dtype=np.bool_)
        self.is_complete = False

    def first(self, *, complete: bool = False) -> sparse.csr_array:
        """Add and return all of them if they are few, and else those at the lattice's two ends."""
        space = self._space
        few = space.listed_entries <= space.entries_worth_listing
        self.is_complete = complete or few
        if self.is_complete:
            self.edges = space.all_edges()
            return space.all_gains
        return self._added(space.end_edges())

    def violated(self, measure: FloatArray, slack: float) -> sparse.csr_array:
        """Add and return the worst gains below −slack that are not there yet."""
        found = self.edges[:0] if self.is_complete else self._space.violated_edges(measure, slack)
        if len(found):
            found = found[~np.isin(_keys(found), _keys(self.edges))]
        return self._added(found)

    def keep(self, chosen: BoolArray) -> None:
        self.edges = self.edges[chosen]

    def _added(self, edges: Edges) -> sparse.csr_array:
        self.edges = np.concatenate([self.edges, edges])
        return self._space.gains(edges)


def _keys(edges: Edges) -> Any:
    bits = np.packbits(edges.reshape(len(edges), 2 * edges.shape[2]), axis=1)
    return bits.view(f"V{bits.shape[1]}").ravel()
