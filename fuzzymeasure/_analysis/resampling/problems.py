"""The bootstrap of a `Problem`: it is solved again from its answer, with reweighted risks."""

import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._analysis.resampling.draws import SamplingUnits
from fuzzymeasure._analysis.resampling.intervals import (
    BootstrapIntervals,
    expanded,
    index_intervals,
    indices_of,
    percentiles,
)
from fuzzymeasure._analysis.resampling.members import (
    ByMembers,
    copied_members,
    groups_of_members,
    named_members,
    require_exchangeable,
    with_copies,
)
from fuzzymeasure._analysis.resampling.wanted import read_quantities
from fuzzymeasure._errors import (
    DegenerateScaleError,
    FuzzyMeasureWarning,
    InfeasibleError,
    InputError,
    SolverError,
    UnboundedError,
    warn,
)
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._model.loss import first_column
from fuzzymeasure._parallel import run_all
from fuzzymeasure._problem.arguments import atoms_of
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.diagnostics import identified
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Solution
from fuzzymeasure._problem.solve import solve
from fuzzymeasure._terms.callbacks import CustomTerm
from fuzzymeasure._terms.given_rows import GivenRows
from fuzzymeasure._terms.risks import EmpiricalRisk, Risk
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._terms.term import ConvexBound, Sum, Term
from fuzzymeasure._types import BoolArray, FloatArray, IntArray


def bootstrap_problem(
    problem: Problem,
    quantities: Any,
    groups: Any,
    seeds: IntArray,
    confidence: float,
    n_jobs: int | None,
    progress: str | None,
) -> BootstrapIntervals:
    """Return intervals for the quantities, and for the indices of a single measure variable."""
    description, (labels, wanted) = problem._description, read_quantities(quantities)
    units = SamplingUnits.of(_given_rows(description), groups)
    if not wanted and not description.criteria:
        raise InputError(
            "The problem has no single measure, so give quantities, such as "
            "[Shapley(name, of=variable), variable.scale]."
        )
    drawn = {} if groups is None else groups_of_members(units)
    stated = [
        *atoms_of(description.objective, description.constraints),
        *problem.constraints.values(),
    ]
    require_exchangeable(drawn, stated, [part for one in wanted for part in _parts(one)])
    solution = problem.solve()
    if not wanted:
        _measure_of(solution)  # says so if its scale is 0
    resampler = _Resampler(problem, solution, units, drawn, wanted)
    estimates = resampler.values(solution, {})

    with warnings.catch_warnings():  # threads restore the filters in any order, and this does last
        warnings.simplefilter("ignore", FuzzyMeasureWarning)
        results = run_all(resampler.refit, [(seed,) for seed in seeds], n_jobs, progress)
    draws = np.array([np.nan * estimates if isinstance(r, str) else r for r in results])
    faults = Counter(
        result if isinstance(result, str) else "a scale of 0, or a member without rows"
        for result, draw in zip(results, draws, strict=True)
        if np.isnan(draw).any()
    )
    if faults:
        warn(
            f"{faults.total()} of {len(seeds)} resamples lack a value: "
            f"{'; '.join(f'{count} with {fault}' for fault, count in faults.items())}. Each counts "
            "as the worst for both ends, which widens the intervals."
        )

    count, share = len(labels), expanded(confidence, units.sizes.sum(), len(seeds))
    table = percentiles(estimates[:count], draws[:, :count], share).set_axis(pd.Index(labels))
    indices: tuple[Any, Any] = None, None
    if criteria := description.criteria:
        rest = estimates[count:], draws[:, count:]
        indices = index_intervals(criteria, *rest, share, monotone=description.monotone)
    return BootstrapIntervals(*indices, confidence, len(seeds), None, table if wanted else None)


@dataclass(frozen=True, eq=False)
class _Resampler:
    """Draws and solves. `drawn` has the groups of the members that are drawn whole."""

    problem: Problem
    solution: Solution
    units: SamplingUnits
    drawn: ByMembers
    wanted: list[Term | Scores]

    def refit(self, seed: int) -> FloatArray | str:
        """Return the values in one resample, or else what kept it from having any."""
        factors, risks = self.units.factors(np.random.default_rng(seed)), {}
        # A member without rows has the group -1, and stays as it is.
        copies = {key: np.append(factors, 1)[own].astype(int) for key, own in self.drawn.items()}
        for risk, units in self.units.of_rows.items():
            if not factors[units] @ risk._given.weights:  # type: ignore[union-attr]
                return "a risk without rows"
            risks[risk] = with_copies(risk._reweighted(factors[units]), copies)
            labels = first_column(risks[risk]._targets)[risks[risk]._weights > 0]
            if isinstance(risk, EmpiricalRisk) and risk._loss.labels and not np.ptp(labels):
                return "only one class"
        start = copied_members(self.solution, copies)
        description = _with_risks(self.problem._description, risks, start)
        try:
            with warnings.catch_warnings(action="ignore", category=FuzzyMeasureWarning):
                found = solve(description, warm_start=start)
        except InfeasibleError:
            return "constraints that cannot be met"
        except UnboundedError:
            return "no finite optimum"
        except SolverError:
            return "a solve that is not optimal"
        if found._separable or found._separated_share:
            return "no finite optimum"
        if found.report.status != "optimal":
            return "a solve that is not optimal"
        return self.values(found, risks)

    def values(self, solution: Solution, risks: dict[Risk, Risk]) -> FloatArray:
        """Return the quantities and then the indices, with NaN for what is not identified."""
        values = [np.array(solution.evaluate(one), float, ndmin=1) for one in self.wanted]
        lost = cache(lambda key: _have_rows(risks, key) & ~_have_rows(risks.values(), key))
        for own, one in zip(values, self.wanted, strict=True):
            for members, places in (pair for part in _parts(one) for pair in named_members(part)):
                is_lost = lost(members)[places]
                own[is_lost if isinstance(one, Scores) else is_lost.any()] = np.nan
        if count := len(self.problem.criteria):
            values.append(np.full(count * (count + 1) // 2, np.nan))
            with suppress(DegenerateScaleError):
                values[-1] = indices_of(_measure_of(solution))
        return np.concatenate(values)


def _given_rows(description: Description) -> dict[Risk, GivenRows]:
    """Return each risk's rows, unless the problem has data that cannot be drawn, or none."""
    given = {}
    for atom in atoms_of(description.objective, description.constraints):
        if isinstance(atom, CustomTerm):
            if any(mu.tables for mu in atom._readings(description.criteria, thresholds=1)):
                raise InputError(
                    f"The rows inside {atom!r} cannot be resampled. State them as a risk, such as "
                    "EmpiricalRisk with a CustomLoss."
                )
        elif isinstance(atom, Risk):
            if atom._given is None:
                raise InputError(
                    f"The rows of {atom!r} are on a Dask cluster, where they cannot be resampled. "
                    "Pass X.compute()."
                    if atom._remote
                    else f"{atom!r} was saved without its rows as given. Make it anew."
                )
            given[atom] = atom._given
    if not given:
        raise InputError(
            "The problem has no risk, and so no rows to resample. For what its constraints leave "
            "open, use problem.range or problem.sample."
        )
    return given


def _with_risks(description: Description, risks: dict[Risk, Risk], start: Solution) -> Description:
    """Return the problem with other risks, on the variables of `start`."""

    def swapped(term: Term | None) -> Term | None:
        return term and Sum(
            (w, risks[a] if isinstance(a, Risk) else a) for w, a in term._summands()
        )

    constraints = {
        label: replace(each, _term=swapped(each._term)) if isinstance(each, ConvexBound) else each
        for label, each in description.constraints.items()
    }
    resized = {variable: variable for variable in start._declared}
    variables = tuple(resized[variable] for variable in description.variables)
    objective = swapped(description.objective)
    return replace(description, objective=objective, constraints=constraints, variables=variables)


def _measure_of(solution: Solution) -> SetFunction:
    """Return the one measure, or the mean of the one variable's members."""
    if solution._measure is None:
        return solution[solution._measures[0].mean()]
    return identified(solution).measure


def _parts(one: Term | Scores) -> list[Any]:
    return [one] if isinstance(one, Scores) else atoms_of(one)


def _have_rows(risks: Iterable[Risk], members: Any) -> BoolArray:
    found = np.zeros(len(members), bool)
    for key, places in (pair for risk in risks for pair in named_members(risk)):
        if key == members:
            found[places] = True
    return found
