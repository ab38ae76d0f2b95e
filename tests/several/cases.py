"""A problem with several measures as plain data, which `plain` and `stated` each read their way."""

from dataclasses import dataclass, field
from typing import NamedTuple

MEAN = "the mean"


class Measure(NamedTuple):
    criteria: tuple
    k: int | None = 2
    interactions: list | None = None
    scale: float | str = 1.0
    monotone: bool = True
    members: tuple | None = None


class Linear(NamedTuple):
    columns: tuple
    members: tuple | None = None


class Of(NamedTuple):
    """A variable, or one member of it, or the mean of its members."""

    name: str
    member: str | None = None


class Summand(NamedTuple):
    of: Of
    X: object
    factor: object = 1.0
    member: object = None


class Scores(NamedTuple):
    """factor·(the summands + level_factor·Unknown("level") + shift)."""

    summands: list
    level_factor: float = 0.0
    shift: object = 0.0
    factor: object = 1.0


class Risk(NamedTuple):
    loss: str
    scores: Scores
    y: object
    weights: object = None
    unit: float = 1.0
    """Of the scores, for the losses that have a width."""


class Choices(NamedTuple):
    scores: Scores
    chosen: object
    situation: object


class Penalty(NamedTuple):
    norm: object
    """1, 2 or "groups"."""
    combination: list
    """Pairs of a factor and an `Of`."""


class Rule(NamedTuple):
    kind: str
    """The variance, the negative entropy, or the distance to the first criterion alone."""
    of: Of


class Index(NamedTuple):
    kind: str
    """The name of a quantity, or "scale"."""
    of: Of
    argument: object = None


class Unknown(NamedTuple):
    name: str


class Disagreement(NamedTuple):
    """A callback: the Euclidean distance between the first two weights of two variables."""

    first: Of
    second: Of


class Statement(NamedTuple):
    """A sum of (factor, `Index` or `Unknown`) is >=, <= or == a number."""

    summands: list
    sense: str
    bound: float


class Structure(NamedTuple):
    kind: str
    of: Of


class Bound(NamedTuple):
    term: object
    most: float


@dataclass
class Case:
    variables: dict = field(default_factory=dict)
    objective: list = field(default_factory=list)
    """Pairs of a weight and a term."""
    constraints: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)
    """Of each variable and unknown, and of the "objective"."""
    has_gap: bool = True
    """Whether all measures are monotone, and a penalty limits each free scale."""
