"""The alternatives that an analysis compares, with scores that span [0, 1]."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fuzzymeasure._errors import SizeLimitError
from fuzzymeasure._inputs.alternatives import as_alternatives
from fuzzymeasure._inputs.criteria import is_numbered
from fuzzymeasure._inputs.tables import as_frame, read_table, refuse_square_mapping
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.problem import Problem, require_problem
from fuzzymeasure._types import EPSILON, Data, FloatArray, Name

_TIE = 1e-7
"""Scores that differ by less, as a share of their range, tie. A linear program resolves no more."""


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Every integral follows a shift and a positive factor of the scores: `span` is that factor."""

    names: pd.Index
    rows: FloatArray
    span: float
    tie: float
    """Scores this close are equal. It is 1e-7, unless a large offset has cost them more digits."""

    @classmethod
    def of(cls, problem: Problem, alternatives: Data) -> "Alternatives":
        require_problem(problem)
        return cls.on(problem.criteria, alternatives)

    @classmethod
    def on(cls, criteria: tuple[Name, ...], alternatives: Data) -> "Alternatives":
        if isinstance(alternatives, Mapping) and _holds_columns(alternatives, criteria):
            alternatives = as_frame(alternatives, "alternatives")
        frame = as_alternatives(alternatives)
        if not is_numbered(criteria) and frame.index.to_flat_index().isin(criteria).any():
            refuse_square_mapping(alternatives, frame, "alternatives")  # a key may be mistyped
        # The range of the halves cannot overflow.
        halves = read_table(frame, "alternatives", criteria).values / 2
        half = float(np.ptp(halves)) or 0.5
        tie = max(_TIE, 16 * EPSILON * np.abs(halves).max() / half if np.ptp(halves) else 0.0)
        return cls(frame.index, (halves - halves.min()) / half, 2 * half, tie)

    def __len__(self) -> int:
        return len(self.rows)

    def require_at_most(self, most: int, purpose: str) -> None:
        if len(self) > most:
            raise SizeLimitError(
                f"{purpose} takes up to {most:,} alternatives, and there are {len(self):,}. Leave "
                "out those that cannot be among the best."
            )

    def by_pair(self, entries: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(entries, index=self.names, columns=self.names)

    def integrals(self, extremes: Extremes) -> FloatArray:
        """Return the matrix that takes the vector of a measure to the scores."""
        return np.array([extremes.blocks.coordinates.choquet(row) for row in self.rows])

    def dominance(self, monotone: bool) -> FloatArray:
        """Return a lower bound on C(a) − C(b) that needs no statement."""
        if not monotone:
            return np.where(np.eye(len(self)), 0.0, -np.inf)
        return np.array([np.min(row - self.rows, axis=1) for row in self.rows])


def leads(scores: FloatArray) -> FloatArray:
    """Return C(a) − C(b) for each a and b, along the last two axes."""
    return scores[..., :, np.newaxis] - scores[..., np.newaxis, :]


def _holds_columns(table: Mapping[Name, Data], criteria: tuple[Name, ...]) -> bool:
    """Tell whether a mapping's keys are the criteria, and not the names of alternatives."""
    has_rows = len(table) > len(criteria) and all(
        np.size(own) == len(criteria) for own in table.values()
    )
    return set(criteria) <= set(table) and not (is_numbered(criteria) and has_rows)
