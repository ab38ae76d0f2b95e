"""The least value of many quantities under the same constraints, from one program."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence

from fuzzymeasure._errors import InputError, SolverError, UnboundedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._problem.conflicts import feasible
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.objective_data import require_selection_rule
from fuzzymeasure._solvers.base import Iterate, Method, Run
from fuzzymeasure._solvers.cvxpy.method import CvxpyMethod
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.linear import EXTREME_TOLERANCE, LinearProgram
from fuzzymeasure._solvers.minimise import minimise
from fuzzymeasure._terms.quantities import Margin, Scale
from fuzzymeasure._terms.term import Atom, One
from fuzzymeasure._types import FloatArray


class Extremes:
    """Minimises linear quantities over the measures that meet a problem's constraints.

    `adjust` may change the model of the description before anything is asked of it. Free scales are
    pinned at 1, unless the quantities are `of_scales`, which are their atoms.
    """

    def __init__(
        self,
        description: Description,
        adjust: Callable[[Model], Model] = lambda model: model,
        of_scales: Sequence[Atom] = (),
    ) -> None:
        require_selection_rule(description)
        if of_scales:
            description = description.without_objective(Margin(), *of_scales)
        else:
            _require_scales_apart(description)
            description = description.pinned(Margin())
        self._lock = threading.Lock()  # the program holds the last solve's values
        self.model, self.feasible = feasible(description, adjust(description.model()))
        self.blocks = self.model.blocks
        self._simplex = _Simplex(self.model) if description.is_linear else None

    def least(self, quantity: Linear) -> tuple[float, Point | None]:
        """Return the least value, and a point that has it unless it is −∞."""
        # A total of 1 makes a part of the slopes a constant, which must not set the tolerance.
        space = self.blocks.space
        constants = space.sums(quantity.slopes[self.blocks.measure] * space.uniform())
        slopes = quantity.slopes - self.blocks.join(
            space.spread(constants * ~self.model.free) * space.total
        )
        model = self.model.plus(
            Linear(self.blocks, slopes / (abs(slopes).max() or 1.0)), "a quantity"
        )
        # The augmented Lagrangian method meets convex constraints less closely than a simplex.
        run = Run(self.feasible, EXTREME_TOLERANCE * (10 if model.convex else 1))
        try:
            with self._lock:
                checked = minimise(model, run, self._simplex, insist=True).checked
        except UnboundedError:
            return -math.inf, None
        if not checked.optimal:
            raise SolverError(
                "No solver could prove an extreme value. Loosen the constraints that leave next "
                "to no room."
            )
        return quantity.value(checked.point), checked.point

    def vertex(self, slopes: FloatArray) -> Point | None:
        """Return a point with the least slopes·vector under linear constraints; None if unbounded.

        Unlike `least`, this never loosens a statement, so all answers are of one polytope.
        """
        assert self._simplex is not None
        try:
            with self._lock:
                return self._simplex.program.least(slopes).point
        except UnboundedError:
            return None
        except SolverError:
            return self.least(Linear(self.blocks, slopes))[1]


def _require_scales_apart(description: Description) -> None:
    """Refuse constraints on free scales that may limit the normalised measures too."""
    stated = [description.constraints[label] for label in description.on_free_scales]
    atoms = [atom for constraint in stated for atom in constraint._atoms() or [constraint]]
    if description.limits_scale or not all(isinstance(atom, Scale | One) for atom in atoms):
        raise InputError(
            "A CustomConstraint, a bound on a term of γ·μ, or a statement that speaks of a mean "
            "or ties a scale to something else, does not limit μ while the scale is free. Fix the "
            "scale, as in problem.replace(scale=10.0) or MeasureVariable(..., scale=10.0)."
        )
    if stated:
        bare = description.without_objective()
        feasible(bare, bare.model())


class _Simplex(Method):
    """For a linear objective: it goes on from the basis of the last one."""

    name = "highs"

    def __init__(self, model: Model) -> None:
        self.program = LinearProgram(model)

    def attempts(self, model: Model, run: Run) -> list[Method]:
        return [self, *CvxpyMethod("clarabel").attempts(model, run)]

    def iterates(self, model: Model, run: Run) -> Iterator[Iterate]:
        program = self.program
        if model.linear is not program.model.linear:  # the statements have been loosened
            program = LinearProgram(model)
        yield program.least(Expansion(model, run.feasible).gradient)._replace(objective=math.nan)
