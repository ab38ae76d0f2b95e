"""What a solver hands the check beside its point."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzymeasure._coordinates.space import Edges
from fuzzymeasure._types import FloatArray


class Subgradient(NamedTuple):
    """The slopes that a part's tangent should have in its scores, and where it has them."""

    slopes: FloatArray
    scores: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Multipliers:
    """A dual point. Any values give a true lower bound, and good ones give a tight one."""

    linear: FloatArray | None = None
    """One for each of the model's linear constraints."""
    gains: tuple[Edges, FloatArray] | None = None
    """Some edges of the lattice, and one for the monotonicity of each."""
    subgradients: Mapping[object, Subgradient] = field(default_factory=dict)
    """For each part with kinks, and any other that a solver knows better."""
    callbacks: Mapping[Hashable, float] = field(default_factory=dict)
    """For each constraint among the callbacks: the sum of its multipliers' sizes."""
    convex: Mapping[Hashable, float] = field(default_factory=dict)
    """One for each of the model's convex constraints, by its label."""
    compact: FloatArray | None = None
    """In place of `gains`: one for each inequality of the coordinates' `compact_monotonicity`."""
