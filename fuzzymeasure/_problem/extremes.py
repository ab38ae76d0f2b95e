"""The least value of many quantities under the same constraints, from one program."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fuzzymeasure._errors import InputError, SolverError, UnboundedError
from fuzzymeasure._model.model import Model
from fuzzymeasure._model.point import Point
from fuzzymeasure._model.polynomials import Linear
from fuzzymeasure._problem.arguments import atoms_of
from fuzzymeasure._problem.conflicts import feasible
from fuzzymeasure._problem.description import Description
from fuzzymeasure._solvers.base import Iterate, Method, Run
from fuzzymeasure._solvers.cvxpy.method import CvxpyMethod
from fuzzymeasure._solvers.expansion import Expansion
from fuzzymeasure._solvers.linear import EXTREME_TOLERANCE, LinearProgram
from fuzzymeasure._solvers.minimise import minimise
from fuzzymeasure._terms.callbacks import CustomTerm
from fuzzymeasure._terms.quantities import Choquet, Margin, Quantity, Scale, Unknown
from fuzzymeasure._terms.risks import Risk
from fuzzymeasure._terms.term import Atom, One, net_atoms
from fuzzymeasure._types import FloatArray, Name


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
        _require_selection_rule(description)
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

    def range(self, quantity: Quantity) -> tuple[float, float]:
        low, negated = (self.least(each._bind(self.blocks))[0] for each in (quantity, -quantity))
        return min(low, -negated) + 0.0, max(low, -negated) + 0.0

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


def needs_scales(description: Description, quantity: Quantity) -> bool:
    """Tell whether the scales must be left free for its range; refuse it if it is not linear."""
    atoms, free = atoms_of(quantity), description.free_measures
    scales = [atom for atom in atoms if isinstance(atom, Scale)]
    if not any(free(atom) for atom in atoms if atom._needs_fixed_scale):
        return bool(description.on_free_scales or scales)
    if any(map(free, scales)):
        raise InputError(
            f"{quantity!r} mixes a free scale with a normalised measure, so it is not linear. Ask "
            "for their ranges one by one."
        )
    if description.names_members and any(at.member == "mean" for at in free(*atoms)):
        raise InputError(
            f"The range of {quantity!r} depends on the free scales that weigh the members in their "
            "mean, since a constraint singles one out. Fix the scale."
        )
    return False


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


def _require_selection_rule(description: Description) -> None:
    """Refuse an objective that does more than select one of the measures that fit."""
    for weight, atom in net_atoms(description.objective):
        if isinstance(atom, Risk) or (
            isinstance(atom, CustomTerm) and _integrates_rows(atom, description.criteria)
        ):
            fault = f"the data in the objective's {atom!r}"
        elif isinstance(atom, Unknown) and (labels := _relaxed_by(atom, weight, description)):
            label = description.show(labels[0])
            fault = f"the constraint {label}, since only the objective limits its {atom!r}"
        else:
            continue
        raise InputError(
            f"This looks at all measures that meet the constraints, so it would ignore {fault}. "
            "State what must hold as constraints, as ranking_constraints does, and pass "
            "problem.replace(objective=None). For the measure that fits best, use problem.solve(), "
            "and for those that noisy answers leave likely, problem.posterior."
        )


def _integrates_rows(term: CustomTerm, criteria: tuple[Name, ...]) -> bool:
    with contextlib.suppress(InputError):  # a solve says what is wrong with it
        return any(mu.tables for mu in term._readings(criteria, thresholds=1))
    return False


def _relaxed_by(unknown: Unknown, weight: float, description: Description) -> list[Any]:
    """Return the constraints on data of which this is a slack variable that has no bound."""
    extra = next(each for each in description.extras if each.name == unknown._extra.name)
    if math.isfinite(extra.high if weight > 0 else extra.low):
        return []
    return [
        label
        for label, constraint in description.constraints.items()
        if any(isinstance(atom, Choquet | Risk) for atom in constraint._atoms())
        and any(isinstance(a, Unknown) and a._extra.name == extra.name for a in constraint._atoms())
    ]
