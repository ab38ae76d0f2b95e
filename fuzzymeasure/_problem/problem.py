"""`Problem`: a description, joined to the programs and solvers that answer it."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._problem.arguments import (
    Constraints,
    atoms_of,
    read_constraints,
    shown_criteria,
    variables_of,
)
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import identified, with_warnings
from fuzzymeasure._problem.exported import CvxpyProgram
from fuzzymeasure._problem.extremes import Extremes, needs_scales
from fuzzymeasure._problem.k_maxitive import best_k_maxitive
from fuzzymeasure._problem.ordering import least_squares_ranking, least_squares_sorting, with_order
from fuzzymeasure._problem.parametric import best_in_family
from fuzzymeasure._problem.path import solve_path
from fuzzymeasure._problem.polytope import measures_of, read_request, uniform_vectors
from fuzzymeasure._problem.posterior import posterior
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._terms.quantities import Quantity
from fuzzymeasure._terms.term import Constraint, Immutable, Term
from fuzzymeasure._types import Data, Name


class Problem(Immutable):
    """Find the measure that minimises an objective under constraints.

    Monotonicity, the total of 1, and k-additivity or the chosen interactions are built in.

    Args:
        criteria: names, or a count. It may be left out where the data show it. With it,
            `k_additive`, `interactions`, `scale` and `monotone` are the short form of one
            `MeasureVariable` and a threshold. Declared variables are found in the terms and
            constraints; a list of them may also stand here.
        k_additive: the most criteria that interact at once; None allows any measure.
        interactions: in place of k_additive, a list of sets of criteria. Only single criteria,
            these sets and their parts may have a Möbius coefficient.
        objective: a term to minimise. Without one, any feasible measure will do.
        constraints: a mapping from labels to constraints, or a sequence, whose labels are the
            positions. They speak of the normalised measure, also while the scale is free.
        scale: γ in the score γ·(C(x) − β). By default it is free for classification losses and 1
            otherwise. A number fixes it, and "free" frees γ and β for any loss.
        threshold_bounds: (low, high) for β.
        monotone: False drops monotonicity, and the solution's measure is a `SetFunction`.
    """

    def __init__(
        self,
        criteria: Iterable[Name] | int | None = None,
        *,
        k_additive: int | None = None,
        interactions: Iterable[Iterable[Name]] | None = None,
        objective: Term | None = None,
        constraints: Constraints = (),
        scale: float | Literal["free"] | None = None,
        threshold_bounds: tuple[float, float] | None = None,
        monotone: bool = True,
    ) -> None:
        self._description = Description.read(
            criteria,
            k_additive,
            objective,
            constraints,
            scale,
            threshold_bounds,
            monotone,
            interactions,
        )
        self._description.validate()
        # What was left to the data is left to them again after `replace`.
        self._arguments: dict[str, Any] = self._description.arguments
        self._arguments |= {"criteria": None} if criteria is None else {}
        self._arguments |= {} if self._description.declared_measures else {"scale": scale}

    @classmethod
    def from_ranking(
        cls,
        alternatives: Data,
        pairs: Iterable[tuple[Hashable, Hashable]],
        *,
        margin: float,
        k_additive: int | None = None,
        constraints: Constraints = (),
    ) -> "Problem":
        """Return the problem of least-squares ranking, which can be solved if no measure fits.

        Each alternative in a pair has a global score, `Unknown(str(name))`. These must respect the
        pairs, under the labels "a > b". The objective is the mean squared distance between them and
        the integrals.

        Args:
            alternatives: as for `ranking_constraints`.
            pairs: names (better, worse). For a whole ranking, give `itertools.pairwise(ranking)`.
                A table has the columns "better" and "worse", or just two in that order.
            margin: by how much the better one's global score must lead, in the scores' unit.
            k_additive: as for `Problem`.
            constraints: further constraints, as for `Problem`.
        """
        objective, stated = least_squares_ranking(alternatives, pairs, margin, constraints)
        return cls(k_additive=k_additive, objective=objective, constraints=stated)

    @classmethod
    def from_sorting(
        cls,
        X: Data,
        classes: Data,
        *,
        margin: float,
        k_additive: int | None = None,
        constraints: Constraints = (),
    ) -> "Problem":
        """Return the problem of least-squares sorting, which can be solved if no measure fits.

        Neighbouring classes a < b are parted by a band of width `margin`, whose middle is
        `Unknown("a | b")`. The objective is the mean squared distance from each row's integral to
        the interval that the bands leave for its class.

        Args:
            X: one row per alternative and one column per criterion, all on one common scale.
            classes: one per row: numbers, of which the highest is best, or ordered categories.
            margin: the least distance between two classes, in the unit of the scores.
            k_additive: as for `Problem`.
            constraints: further constraints, as for `Problem`.
        """
        objective, stated = least_squares_sorting(X, classes, margin, constraints)
        return cls(k_additive=k_additive, objective=objective, constraints=stated)

    @property
    def criteria(self) -> tuple[Name, ...]:
        """Those of the problem's one measure variable; with several, none."""
        return self._description.criteria

    @property
    def variables(self) -> list[Any]:
        """Each `MeasureVariable` and `LinearVariable` that it speaks of."""
        return list(self._description.variables)

    @property
    def k_additive(self) -> int | None:
        return self._description.k_additive

    @property
    def interactions(self) -> list[tuple[Name, ...]] | None:
        sets = self._description.interactions
        return None if sets is None else list(sets)

    @property
    def objective(self) -> Term | None:
        return self._description.objective

    @property
    def constraints(self) -> dict[Hashable, Constraint]:
        """The constraints by label."""
        return dict(self._description.constraints)

    def solve(
        self,
        solver: str | Solver = "auto",
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
        solver_options: Mapping[str, Any] | None = None,
        warm_start: Solution | SetFunction | None = None,
    ) -> Solution:
        """Return the checked solution, with a warning unless it is optimal.

        Args:
            solver: "auto"; one of ours, "rays", "working_set", "projected_gradient",
                "interior_point" or "proximal_newton"; any that CVXPY has installed, such as
                "clarabel"; a `Solver` of your own; or one of CVXPY's solver objects.
                A chosen solver is never swapped for another.
            tolerance: "optimal" means a gap of at most tolerance·|objective|, plus up to 1e-8.
            time_limit: seconds, after which the best valid measure so far is returned.
            verbose: whether to show a progress bar.
            solver_options: options of the named solver, under its own names. Ours take `max_iter`.
            warm_start: an earlier solution or a measure on the same criteria, to start from.
                CVXPY's solvers ignore it.

        Raises:
            InfeasibleError: the constraints contradict each other.
            DegenerateScaleError: in the short form, the best scale is 0.
            UnboundedError: nothing limits the objective.
            SolverError: the solver failed.
        """
        settings = (solver, tolerance, time_limit, verbose, solver_options, warm_start)
        return identified(self._solve(*settings))

    def _solve(self, *settings: Any, **named: Any) -> Solution:
        """Like `solve`, but a best scale of 0 is an answer too, whose measure means nothing."""
        return with_warnings(solve(self._description, *settings, **named))

    def solve_path(
        self, penalty: Term, weights: Iterable[float], **settings: Any
    ) -> list[Solution]:
        """Return the solution of objective + weight·penalty for each weight, in the order given.

        The solves run from the largest weight down, each starting from the one before. A weight at
        which the best scale is 0 gets a solution with that scale. One whose solve fails gets a
        solution with the status "failed" and NaN for every figure, unless all fail. Both come with
        a warning, and have the set function 0 in place of a measure.

        Args:
            penalty: the term whose weight varies.
            weights: non-negative numbers.
            settings: as for `solve`; they hold for each weight.
        """
        if not isinstance(penalty, Term) or not isinstance(weights, Iterable):
            raise InputError("solve_path takes a term as penalty, and a sequence as weights.")
        given = [finite_number("Each of weights", weight, at_least=0) for weight in weights]

        def described(weight: float) -> tuple[float, Description]:
            term = weight * penalty if self.objective is None else self.objective + weight * penalty
            return weight, self.replace(objective=term)._description

        solutions = solve_path(map(described, sorted(set(given), reverse=True)), **settings)
        return [solutions[weight] for weight in given]

    def solve_k_maxitive(
        self,
        k: int,
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> Solution:
        """Solve over the measures in which each set is worth as much as its best k members.

        Those measures are no convex set, so this searches a tree of convex problems. The status is
        "optimal" only if the search has ruled out every better one. `report.gap` bounds the error
        among all k-maxitive measures, and `report.iterations` counts the solves. The duals hold for
        the measures that tie the same sets as the answer. It takes up to 10 criteria.

        Args:
            k: the size of the largest sets whose values are free; 1 gives a possibility measure.
            tolerance: as for `solve`.
            time_limit: seconds, after which the best k-maxitive measure so far is returned with a
                warning. More than 6 criteria require it.
            verbose: whether to show a progress bar.

        Raises:
            InfeasibleError: no k-maxitive measure meets the constraints.
        """
        best = best_k_maxitive(self._description, k, tolerance, time_limit, verbose)
        return with_warnings(identified(best))

    def solve_family(
        self,
        family: Literal["lambda", "wowa"],
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> Solution:
        """Solve over Sugeno's λ-measures, or over those of weighted ordered weighted averages.

        The constraints must be linear. Neither family is convex, so the status is "local" unless a
        bound proves "optimal". `report.gap` is the distance to that bound, and `parameters`
        describes the measure. `k_additive` and `interactions` are ignored with a warning, except
        for the `k_additive=1` that lets a problem have more than 16 criteria.

        Args:
            family: "lambda" or "wowa".
            tolerance: as for `solve`.
            time_limit: seconds, after which the best measure so far is returned with a warning.
            verbose: whether to show a progress bar.

        Raises:
            InfeasibleError: no measure of the family was found that meets the constraints.
        """
        best = best_in_family(self._description, family, tolerance, time_limit, verbose)
        return with_warnings(identified(best))

    def range(self, quantity: Quantity) -> tuple[float, float]:
        """Return the least and greatest value over all measures that meet the constraints.

        The objective must hold no data. A side that nothing limits is infinite.
        """
        if not isinstance(quantity, Quantity):
            raise InputError(f"quantity must be linear, such as Shapley('a'); got {quantity!r}.")
        if needs_scales(self._description, quantity):
            return Extremes(self._description, of_scales=atoms_of(quantity)).range(quantity)
        return self._extremes().range(quantity)

    def sample(self, n_samples: int, random_state: Any = 0, *, verbose: bool = False) -> list[Any]:
        """Return measures that are drawn uniformly from those that meet the constraints.

        The objective must hold no data, and the constraints must be linear. A measure counts, once,
        if any values of `Margin()` and the unknowns let it meet them. The measures come from a
        random walk, which warns if it has not mixed.

        Args:
            n_samples: how many.
            random_state: a seed, a NumPy generator, or None for a fresh one.
            verbose: whether to show progress.
        """
        count = read_request(self._description, n_samples, "sample")
        extremes = self._fresh_extremes()
        draws = uniform_vectors(extremes, count, random_state, verbose)
        return measures_of(extremes.model, draws.points)

    def posterior(
        self, n_samples: int, random_state: Any = 0, *, verbose: bool = False
    ) -> list[Any]:
        """Return measures that are drawn by how well they explain the objective's noisy answers.

        The prior is that of `sample`, whose arguments and warnings these are. The likelihood is
        that of each `ChoiceRisk`, and each logistic `PairwiseRisk` or `EmpiricalRisk`, where a row
        counts as often as its weight says. A threshold is uniform. For a free scale γ, log(γ·R) is
        normal with the mean log 10 and the deviation 1, where R is the range of the risks' tables.
        """
        return posterior(self._description, n_samples, random_state, verbose)

    def replace(self, **changes: Any) -> "Problem":
        """Return a problem with these arguments changed."""
        for name in changes:
            one_of("An argument of replace", name, list(self._arguments))
        arguments = self._arguments | changes
        objective, stated = arguments["objective"], read_constraints(arguments["constraints"])
        arguments["constraints"] = stated = with_order(objective, stated)
        if arguments["criteria"] is None:  # the measures stay, unless the new terms show others
            atoms, own = atoms_of(objective, stated), self._description
            named = any(v._is_measure for v in variables_of(None, [*atoms, *stated.values()])[1])
            if own.declared_measures and (objective is None or not named):
                arguments["criteria"] = own.variables
            elif not (named or shown_criteria(atoms)):
                arguments["criteria"] = own.criteria or own.variables
        return Problem(**arguments)

    def to_cvxpy(self) -> CvxpyProgram:
        """Return the complete CVXPY program, to inspect or to solve yourself."""
        return CvxpyProgram(self._description)

    def _extremes(self) -> Extremes:
        """Return the program for `range`; a new one if a callback may have changed its mind."""
        return self._lasting_extremes if self._description.is_linear else self._fresh_extremes()

    def _fresh_extremes(self) -> Extremes:
        """Return a program whose vertices do not depend on earlier questions, as a seed needs."""
        return Extremes(self._description)

    @cached_property
    def _lasting_extremes(self) -> Extremes:
        return self._fresh_extremes()

    def _saved(self) -> dict[str, Any]:
        return self._arguments

    def __repr__(self) -> str:
        shown = self._arguments | {"constraints": list(self._description.constraints) or None}
        is_short = bool(self.criteria) and not self._description.declared_measures
        parts = [f"criteria=[{list_names(self.criteria)}]"] if is_short else []
        parts += [f"variables=[{list_names(self.variables)}]"] if self.variables else []
        if is_short and self.interactions is not None:
            parts.append(f"interactions=[{list_names(self.interactions)}]")
        parts += [
            f"{name}={value!r}"
            for name, value in shown.items()
            if name not in ("criteria", "interactions") and value is not None and value is not True
        ]
        return f"Problem({', '.join(parts)})"


def require_problem(problem: Any) -> None:
    """Refuse an argument that is no `Problem` of one measure."""
    if not isinstance(problem, Problem):
        raise InputError(f"problem must be a Problem; got {type(problem).__name__}.")
    problem._description.require_one_measure("A recommendation", "an alternative has one score")
