"""What a solver hands the check beside its point."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzymeasure._coordinates.base import Edges
from fuzzymeasure._types import FloatArray


class Hint(NamedTuple):
    """The slopes that a piece's tangent should have, and the scores at which it has them."""

    slopes: FloatArray
    scores: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Multipliers:
    """Hints for bounding the error. Any values give a true bound; good ones give a tight one."""

    rows: FloatArray | None = None
    """One for each of the model's declared rows."""
    gains: tuple[Edges, FloatArray] | None = None
    """Some edges of the lattice, and one for the monotonicity of each."""
    pieces: Mapping[object, Hint] = field(default_factory=dict)
    """For each piece with kinks, and any other that a solver knows better."""
    by_label: Mapping[Hashable, float] = field(default_factory=dict)
    """For constraints such as callbacks: the sum of its multipliers' sizes."""
    caps: Mapping[Hashable, float] = field(default_factory=dict)
    """One for each of the model's caps, by its label."""
    compact: FloatArray | None = None
    """In place of `gains`: one for each row of the coordinates' `compact_monotonicity`."""
