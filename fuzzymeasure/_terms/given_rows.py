"""What a risk remembers of its rows from before it merged them, so that they can be resampled."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._types import FloatArray, IntArray

_EXCERPT = 64
"""How many evenly spaced rows are compared to tell whether two risks have a column in common."""


class GivenRows(NamedTuple):
    """The rows in the user's order."""

    weights: FloatArray
    members: tuple[IntArray | None, ...]
    """Whose each row is, for each term of the scores."""
    excerpt: FloatArray
    """Some entries of each column that varies, as columns × rows."""
    labels: pd.Index | None = None
    situations: IntArray | None = None
    counts: FloatArray | None = None
    """How often each row was chosen, if situations repeat. The weights include them."""

    @classmethod
    def of(cls, scores: Scores, targets: FloatArray, weights: FloatArray) -> "GivenRows":
        step = max(1, weights.size // _EXCERPT)
        tables = [term.table.values[::step] for term in scores._terms]
        excerpt = np.column_stack([*tables, targets[::step]]).T
        members = tuple(term.members for term in scores._terms)
        varies = (excerpt != excerpt[:, :1]).any(axis=1)
        distinct = weights[:1] if weights.min() == weights.max() else weights  # to save memory
        relative = np.broadcast_to(distinct / (weights.max() or 1.0), weights.shape)
        return cls(relative, members, excerpt[varies], scores._index)

    def are_those_of(self, other: "GivenRows") -> bool:
        """Tell whether equally many rows have a column in common, and are drawn in the same way."""
        return (
            np.array_equal(self.situations, other.situations)  # type: ignore[arg-type]
            and np.array_equal(self.counts, other.counts)  # type: ignore[arg-type]
            and any((other.excerpt == column).all(axis=1).any() for column in self.excerpt)
        )
