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
from fuzzymeasure._learning.kernel import choquet_kernel
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._projection.project import project
from fuzzymeasure._projection.repair import repair
from fuzzymeasure._projection.target import Projection

__all__ = [
    "DegenerateScaleError",
    "FuzzyMeasure",
    "FuzzyMeasureError",
    "FuzzyMeasureWarning",
    "InfeasibleError",
    "InputError",
    "Projection",
    "SetFunction",
    "SizeLimitError",
    "SolverError",
    "UnboundedError",
    "choquet_kernel",
    "project",
    "repair",
]
