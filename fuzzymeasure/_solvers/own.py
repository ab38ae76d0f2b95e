"""`Solver`, on which users write their own methods, and what runs one as a `Method`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from fuzzymeasure._check.verdict import Checked
from fuzzymeasure._clock import OutOfTimeError, abandonable, seconds_left
from fuzzymeasure._errors import SolverError, UnsupportedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.multipliers import Multipliers
from fuzzymeasure._model.parts import Explicit
from fuzzymeasure._solvers.base import Iterate, Method, Run, refused
from fuzzymeasure._solvers.oracle import Oracle
from fuzzymeasure._types import ClassName, FloatArray

_MAX_ITERATIONS = 100_000
"""Without a time limit or `max_iter`, a method that never converges ends here."""
_ASSESSED_EVERY = 1.1
"""A vector is assessed each time the count of steps has grown by this factor."""
_FIRST_STEPS = 4
"""Slow progress in so few steps says nothing yet."""


class Solver(ABC):
    """A method of your own. A subclass needs `iterates` alone.

    The library runs the loop, ends it when the answer is proven or the time is up, and checks the
    answer as it does any other.

    Attributes:
        name: what reports call it; by default the name of the class.
    """

    name: Any = ClassName()
    _runs_to_end = False
    """Whether its answer is the last vector that it yields, and not the best."""

    @abstractmethod
    def iterates(self, model: Any) -> Iterator[Any]:
        """Yield better and better vectors. There is no need to stop.

        Args:
            model: the problem, on flat NumPy vectors. `start()` is feasible, `value(x)` and
                `gradient(x)` are the objective's, `project(x)` is the nearest feasible vector, and
                `vertex(g)` is the feasible vector with the least g·x. It also has `criteria`,
                `k_additive`, `is_smooth` and `is_bounded`. For plain least squares,
                `least_squares()` gives A, b and w of the objective Σ w·(A·x − b)², and else None.
        """

    def declines(self, model: Any) -> str | None:
        """Return why this solver cannot take the model, or None if it can. Optional."""
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class OwnMethod(Method):
    """Turns a `Solver`'s bare vectors into iterates, with an objective and a gap."""

    takes, is_ours = (Explicit,), False
    safety = 0.0  # it gives a gap of 0 once the check would pass

    def __init__(self, solver: Solver) -> None:
        self._solver, self.name = solver, solver.name

    @property
    def max_iterations(self) -> float:  # type: ignore[override]
        return _MAX_ITERATIONS if seconds_left() == math.inf else math.inf

    def refusal(self, model: Model) -> str | None:
        if others := [name for _, part, name in model.summands if not isinstance(part, self.takes)]:
            return f"{others[0]} has no gradient, so only CVXPY's solvers can take it"
        for label in model.convex:
            return f"the constraint {label!r} is not linear, so it has no projection"
        return None

    def attempts(self, model: Model, run: Run) -> list[Method]:
        try:
            reason = abandonable(lambda: self._solver.declines(Oracle(model, run)), slow=False)
        except OutOfTimeError:
            reason = None
        except Exception as error:
            raise SolverError(f"{self.name!r} failed in `declines`: {error!r}") from error
        if reason:
            raise refused(self.name, reason)
        return [self]

    def iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        oracle, limit, assessed = Oracle(model, run), self.step_limit(run.options), 0
        assessor, runs_to_end = _Assessor(oracle, run), self._solver._runs_to_end
        every = 1.0 if runs_to_end else _ASSESSED_EVERY
        for count, vector in enumerate(self._vectors(oracle)):
            if count >= min(every * assessed, limit) or seconds_left() <= 0:
                iterate = assessor.iterate(vector, count, bounded=not runs_to_end)
                yield iterate._replace(steps=count - assessed)
                assessed = count
        if runs_to_end:
            yield Iterate(model.point(vector), gap=0.0, steps=0)
        elif count > assessed:
            yield assessor.iterate(vector, count, bounded=False)._replace(steps=count - assessed)

    def _vectors(self, oracle: Oracle) -> Iterator[FloatArray]:
        yielded = False
        try:
            for item in self._solver.iterates(oracle):
                yielded = True
                yield oracle._read(item, "Each iterate")
        except (OutOfTimeError, UnsupportedError):
            raise
        except (Exception, SystemExit) as error:
            raise SolverError(
                f"The solver {self.name!r} failed: {type(error).__name__}: {error}"
            ) from error
        if not yielded:
            raise SolverError(
                f"The solver {self.name!r} yielded nothing; yield model.start() first."
            )


class _Assessor:
    """Bounds a vector's error by its tangent and, once progress slows, by the reference solve."""

    def __init__(self, oracle: Oracle, run: Run) -> None:
        self._oracle, self._run = oracle, run
        self._least: dict[int, float] = {-1: math.inf}
        """By the count of steps: the least objective until then."""
        self._last_call = seconds_left() / 4  # after this, the reference might not end in time
        self._reference: Checked | None = None

    def iterate(self, vector: FloatArray, count: int, *, bounded: bool) -> Iterate:
        model, run = self._oracle._model, self._run
        found = Checked.of(model, raw := model.point(vector), run.tolerance, run.feasible)
        if model.violation(found.point) > run.tolerance or found.objective == math.inf:
            return Iterate(raw, objective=math.inf)
        if found.objective < min(self._least.values()):
            self._oracle._best = found.point.vector
        halfway = min(least for steps, least in self._least.items() if steps < count / 2)
        least = self._least[count] = min(found.objective, *self._least.values())
        if not bounded:
            return Iterate(raw, objective=found.objective)
        slowed = count > _FIRST_STEPS and found.allows(halfway - least)
        if self._reference is None and (slowed or seconds_left() < self._last_call):
            self._reference = run.reference(found.point)
        found = (
            found.with_bounds_of(self._reference)
            if self._reference
            else found.bounded_by(Multipliers())
        )
        gap = found.objective - found.bounds.widest_known
        return Iterate(raw, objective=found.objective, gap=0.0 if found.allows(gap) else gap)
