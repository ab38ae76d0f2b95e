"""What every method of minimising a model is given, and what it yields."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._errors import InputError, UnsupportedError
from fuzzymeasure._inputs.arguments import positive_number, read_time_limit, whole_number
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.point import Point

DEFAULT_TOLERANCE = 1e-6


def read_limits(tolerance: Any, time_limit: Any) -> tuple[float, float]:
    """Return the tolerance, and the time limit in seconds or ∞."""
    return positive_number("tolerance", tolerance), read_time_limit(time_limit)


@dataclass(frozen=True, eq=False)
class Run:
    """The settings of one solve. Its time limit is in `_clock`."""

    feasible: Point
    """A point that meets the constraints."""
    tolerance: float = DEFAULT_TOLERANCE
    options: Mapping[str, Any] = field(default_factory=dict)
    warm_start: Point | None = None
    progress: Any = None
    reference: Callable[[Point], Checked | None] = lambda start: None
    """Gives the answer of "auto", whose lower bound serves a solver that the user has chosen."""
    history: list[tuple[float, float]] = field(default_factory=list)
    """The clock, and the objective in the user's units, at each feasible iterate of any method."""
    reuses_hessians: bool = False
    """Then a Newton step no longer squares the error, and is not worth taking for safety alone."""

    def advance(self, objective: float, gap: float) -> None:
        """Show that an iteration is done."""
        if self.progress is not None:
            self.progress.set_postfix_str(f"objective={objective:.8g}, gap={gap:.1e}", False)
            self.progress.update()


class Iterate(NamedTuple):
    """A method's point, and what it says of it. The check believes none of that."""

    point: Point
    multipliers: Multipliers = Multipliers()
    objective: float = math.nan
    """NaN if the method does not know it. Such an iterate counts as better than earlier ones."""
    gap: float = math.inf
    """How far from the optimum the method takes it to be; 0 once it has converged."""
    steps: int = 1
    """Since the iterate before."""
    feasible: bool = True
    """False while it misses a constraint, so that its objective says nothing."""
    short_step: bool = False
    """Whether Newton's step to it was short, as it is not where the optimum lies at infinity."""


def refused(name: str, reason: str) -> UnsupportedError:
    return UnsupportedError(
        f'The solver {name!r} cannot take this problem: {reason}. Use solver="auto".'
    )


class Method(ABC):
    """A way to minimise a model: built in, one of CVXPY's, or a user's `Solver`."""

    name: str
    takes: tuple[type[Part], ...] = (Part,)
    """The kinds of part that the objective may have."""
    max_iterations: float = math.inf
    """The default of the option `max_iter`."""
    safety = 1.0
    """The share of the allowed gap at which it is stopped."""
    is_ours = True
    """False if it sees only the user's units, and gives no multipliers."""

    @abstractmethod
    def iterates(self, model: Model, run: Run) -> Iterator[Iterate]: ...

    def refusal(self, model: Model) -> str | None:
        """Return why it cannot take a model, or None if it can."""
        others = [name for _, part, name in model.summands if not isinstance(part, self.takes)]
        return f"it cannot take {others[0]}" if others else None

    def attempts(self, model: Model, run: Run) -> list["Method"]:
        """Return this method, and the same one again with other settings where that helps."""
        return [self]

    def step_limit(self, options: Mapping[str, Any]) -> float:
        if unknown := [option for option in options if option != "max_iter"]:
            raise InputError(
                f"solver_options holds {unknown[0]!r}, but {self.name!r} takes only 'max_iter'."
            )
        return whole_number("max_iter", options["max_iter"]) if options else self.max_iterations
