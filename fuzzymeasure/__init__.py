"""Identify fuzzy measures (capacities), the set functions behind the Choquet integral."""

from fuzzymeasure._errors import (
    DegenerateScaleError,
    FuzzyMeasureError,
    FuzzyMeasureWarning,
    InfeasibleError,
    InputError,
    SizeLimitError,
    SolverError,
    UnboundedError,
)
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction

__all__ = [
    "DegenerateScaleError",
    "FuzzyMeasure",
    "FuzzyMeasureError",
    "FuzzyMeasureWarning",
    "InfeasibleError",
    "InputError",
    "SetFunction",
    "SizeLimitError",
    "SolverError",
    "UnboundedError",
]
