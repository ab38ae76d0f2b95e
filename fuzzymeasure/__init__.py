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

__all__ = [
    "DegenerateScaleError",
    "FuzzyMeasureError",
    "FuzzyMeasureWarning",
    "InfeasibleError",
    "InputError",
    "SizeLimitError",
    "SolverError",
    "UnboundedError",
]
