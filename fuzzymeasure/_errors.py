"""The exceptions and warnings of the package."""

import inspect
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

from fuzzymeasure._pickling import Picklable, saved_as


class _PicklableError(Picklable, Exception):
    def _saved(self) -> dict[str, Any]:
        return {"args": self.args, "attributes": vars(self)}

    def _restore(self, args: tuple[Any, ...], attributes: dict[str, Any]) -> None:
        self.args = args
        vars(self).update(attributes)


class FuzzyMeasureError(_PicklableError):
    """The base of every error that this package raises."""


class InputError(FuzzyMeasureError, ValueError):
    """An argument, column or constraint cannot be used as given."""


class SizeLimitError(FuzzyMeasureError, ValueError):
    """The request is past a stated size limit."""


class InfeasibleError(FuzzyMeasureError):
    """No measure meets the constraints.

    `conflict` lists the labels of a minimal contradictory set: without any one of them, the
    others in it can be met. If a time limit ends the search, the set may be larger, and the message
    says so. A structural constraint that a large problem builds into its variables is listed only
    if the rest were found to hold without it.
    """

    def __init__(self, message: str, conflict: Iterable[Hashable] = ()) -> None:
        super().__init__(message)
        self.conflict = list(conflict)


class DegenerateScaleError(FuzzyMeasureError):
    """The best scale γ is 0, so the data identify no measure."""


class UnboundedError(FuzzyMeasureError):
    """The objective can fall without end."""


class SolverError(FuzzyMeasureError):
    """The solver failed, and left no answer to check."""


@saved_as("NotInstalledError")
class NotInstalledError(InputError, SolverError):
    """The solver that was named is not there."""


@saved_as("UnsupportedError")
class UnsupportedError(InputError, SolverError):
    """The solver that was named cannot take the problem."""


@saved_as("NoFeasiblePointError")
class NoFeasiblePointError(SolverError):
    """A solver claims that the constraints contradict each other."""


class FuzzyMeasureWarning(_PicklableError, UserWarning):
    """A result is valid, but is less than was asked for."""


def warn(message: str) -> None:
    """Issue a `FuzzyMeasureWarning` that points at the caller's line, outside this package."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("fuzzymeasure."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, FuzzyMeasureWarning, stacklevel=depth)
