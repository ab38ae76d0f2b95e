"""The model of least penalised risk on a scaled sample: recipes over `Problem`."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from fuzzymeasure._errors import FuzzyMeasureError, InfeasibleError, InputError, warn
from fuzzymeasure._inputs.criteria import read_interactions
from fuzzymeasure._inputs.partitions import Aligned
from fuzzymeasure._learning.complexity import covering_k
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.remote import RemoteSample
from fuzzymeasure._learning.data.targets import standardised
from fuzzymeasure._learning.fitting.arguments import NORMS, AutoAlpha, Settings
from fuzzymeasure._learning.fitting.constraints import may_depend_on_scale, on_utilities
from fuzzymeasure._learning.fitting.model import ChoquetModel
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.scaling.curves import FittedScaler
from fuzzymeasure._learning.scaling.remote import RemoteScalings
from fuzzymeasure._learning.scaling.scalings import Scalings
from fuzzymeasure._measures.fuzzy_measure import FuzzyMeasure
from fuzzymeasure._measures.storage import BySize
from fuzzymeasure._model.losses import HuberLoss
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._problem.solution import Report, Solution
from fuzzymeasure._projection.project import project
from fuzzymeasure._projection.repair import repair
from fuzzymeasure._search.find import DEFAULT_MAX_SIZE, find_interactions
from fuzzymeasure._terms.penalties import MobiusPenalty
from fuzzymeasure._terms.risks import EmpiricalRisk, Risk
from fuzzymeasure._terms.selection import Variance
from fuzzymeasure._terms.term import named_sets
from fuzzymeasure._types import FloatArray, Name

_Targets = Callable[[Sample], FloatArray]
_TOO_STRONG, _MOST_REPEATS = 10.0, 5
"""A fit is repeated if its automatic penalty was this many times stronger than its residuals call
for, but only so often: where the loss can reach 0, that would never end."""
_PAPER_SCALES = np.geomspace(0.01, 1000, 11)
"""The grid on which the search for γ under penalty="paper" starts, and its limits."""
_LOG_SCALE_TOLERANCE = 1e-3
"""That search ends within 0.1% of γ. The objective is flat there, so it errs by the square."""


@dataclass(frozen=True, eq=False)
class ScaledSample:
    """The rows that carry weight, as utilities. What all fits to them share is computed once."""

    scalings: Scalings
    response: Response
    scaler: FittedScaler
    utilities: FloatArray

    @classmethod
    def of(cls, scalings: Scalings, settings: Settings) -> "ScaledSample":
        return cls(scalings, settings.response, *scalings.fit(settings.scaling))

    @property
    def sample(self) -> Sample:
        return self.scalings.sample

    @cached_property
    def left_out(self) -> FloatArray:
        """The utilities that each row would have without its own target, for fitting a measure."""
        return self.scalings.left_out(self.scaler, self.utilities)

    @cached_property
    def varying(self) -> list[int]:
        """The criteria whose utility is not 0 throughout, or all if there are none."""
        means = np.array([curve.neutral for curve in self.scaler.functions])  # also of remote rows
        nonzero = self.utilities.any(axis=0) | (means > 0)
        return np.flatnonzero(nonzero | ~nonzero.any()).tolist()

    def local_risk(self, places: Any, targets_of: _Targets) -> Risk:
        sample = self.sample
        return self.response.risk(self.left_out[:, places], targets_of(sample), sample.weights)

    def risk(self, places: Any, targets_of: _Targets) -> Risk:
        """Return the risk of a measure on some of the criteria, wherever the rows are."""
        if not isinstance(sample := self.sample, RemoteSample):
            return self.local_risk(places, targets_of)
        scaler = self.scaler
        tables = sample.each(lambda part: scaler.transform(part.values)[:, places])
        others = sample.each(targets_of), sample.each(lambda part: part.weights)
        parts = [(*each, None) for each in zip(tables, *others, strict=True)]
        return EmpiricalRisk(self.response.loss, Aligned(parts, sample.starts), None)

    @cached_property
    def covering_k(self) -> int:
        return covering_k(self.utilities[:, self.varying], sample_weight=self.sample.weights)

    @cached_property
    def found_interactions(self) -> list[tuple[Name, ...]]:
        response, targets, weights = self.response, self.sample.targets, self.sample.weights
        standard = targets if response.loss.labels else standardised(targets, weights)[0]
        try:
            risk = response.risk(self.left_out, standard if response.degree else targets, weights)
            found = find_interactions(risk)
        except InputError:  # the loss has kinks, so a smooth one stands in for it
            quartiles = np.quantile(standard, [0.25, 0.75], weights=weights, method="inverted_cdf")
            huber = HuberLoss(float(np.ptp(quartiles)) / 2 or 1.0)
            smooth = "logistic" if response.loss.labels else huber
            found = find_interactions(EmpiricalRisk(smooth, self.left_out, standard, weights))
        name_of: dict[Name, Name] = dict(enumerate(self.sample.columns.names))
        return [tuple(name_of[place] for place in places) for places in found]


@dataclass(frozen=True, eq=False)
class Fit(ChoquetModel):
    """A model, and how it was found. Its scale is 0 if no measure does better than a constant."""

    data: ScaledSample
    settings: Settings
    """With the `k_additive` and `interactions` that were used."""
    alpha: float
    report: Report
    solution: Solution | None
    """That of the `Problem`, which can start a similar fit. None if the scale is 0."""
    correction: float | None = None

    def _coalitions(self) -> list[tuple[int, int]]:
        """They follow from the family, since rounding decides which coefficients are 0."""
        if (sets := self.settings.interactions) is not None:
            return [(len(members), 3 ** len(members)) for members in sets]
        count, sizes = len(self.measure.criteria), range(1, self.settings.k_additive + 1)
        return [(size, math.comb(count, size) << size) for size in sizes]


def scalings_of(sample: Sample, settings: Settings) -> Scalings:
    """Return what all settings with these directions, bounds and loss can scale the rows by."""
    kind: Any = RemoteScalings if isinstance(sample, RemoteSample) else Scalings
    return kind(sample, settings.directions, settings.bounds, settings.response.family)


def fit_model(scalings: Scalings, settings: Settings) -> Fit:
    """Return the best model, with all the refits that the settings ask for."""
    return fit_in_turn(ScaledSample.of(scalings, settings), settings)[-1]


def fit_in_turn(data: ScaledSample, settings: Settings, start: Solution | None = None) -> list[Fit]:
    """Return the best model, and then one for each refit of the curves, while those help."""
    fits = [minimise_risk(data, settings, start)]
    while len(fits) <= settings.refits and (better := _refitted(fits[-1], settings)):
        fits.append(better)
    return fits


def minimise_risk(data: ScaledSample, settings: Settings, start: Solution | None = None) -> Fit:
    """Return the best model on these utilities."""
    settings, sample, response = _with_family(settings, data), data.sample, settings.response
    alpha, norm = settings.mean_alpha(float(sample.weights.sum())), settings.penalty_term._norm
    fit_to = partial(_fit_to_targets, data, settings)

    if response.degree:  # alpha refers to standardised targets
        _, mean, deviation = standardised(*sample.all_targets)
        if any(map(may_depend_on_scale, settings.constraints.values())):
            # The same problem as below, in the unit that those constraints speak in.
            fit = fit_to(_as_given, alpha * deviation ** (response.degree - norm), start)
            return replace(fit, alpha=alpha)
        fit = fit_to(_standard, alpha, start)
        with np.errstate(over="ignore", invalid="ignore"):
            scale, intercepts = deviation * fit.scale, mean + deviation * fit.intercepts
            if not np.isfinite(scale + intercepts).all():
                raise InputError("y spans more than a float can hold. Give it in a larger unit.")
        return replace(fit, scale=scale, intercepts=intercepts)

    if not (alpha and isinstance(settings.alpha, AutoAlpha)):
        return fit_to(_as_given, alpha, start)
    unit = response.penalty_unit(sample, norm)
    fit = fit_to(_as_given, alpha * unit, start)
    # The curvature of a user's loss of amounts can fall as the fit improves.
    for _ in range(0 if response.name or response.loss.labels else _MOST_REPEATS):
        lower = response.curvature(sample, norm, fit.scores(data.left_out)[:, 0])
        if not 0 < _TOO_STRONG * lower <= unit:
            break
        unit, fit = lower, fit_to(_as_given, alpha * lower, fit.solution)
    return fit


def _as_given(sample: Sample) -> FloatArray:
    return sample.targets


def _standard(sample: Sample) -> FloatArray:
    return standardised(*sample.all_targets, sample.targets)[0]


def _with_family(settings: Settings, data: ScaledSample) -> Settings:
    """Decide an automatic `k_additive` or `interactions`."""
    if (sets := settings.interactions) is None:
        automatic = settings.k_additive == "auto"
        return replace(settings, k_additive=data.covering_k) if automatic else settings
    if sets == "auto":
        # A statement about a set may be impossible to meet unless that set can interact.
        named = (s for s in named_sets(settings.constraints.values()) if len(s) <= DEFAULT_MAX_SIZE)
        sets = read_interactions([*data.found_interactions, *named])
    return replace(settings, interactions=list(sets), k_additive=max([1, *map(len, sets)]))


def _fit_to_targets(
    data: ScaledSample,
    settings: Settings,
    targets_of: _Targets,
    alpha: float,
    start: Solution | None,
) -> Fit:
    """State the `Problem` and solve it, and correct the answer of a relaxation."""
    criteria, places, family = _identifiable(data, settings)
    if start is not None and start.measure.criteria != criteria:
        start = None  # other curves have left other columns constant
    constraints = on_utilities(settings.constraints, data.scaler)
    statements = {**family, "constraints": constraints}
    risk = data.risk(places, targets_of)
    monotone = settings.relaxation is None
    if start is None and isinstance(data.sample, RemoteSample) and settings.penalty != "paper":
        # Each step is a pass over the cluster, and the optimum of the drawn rows saves a few.
        with suppress(FuzzyMeasureError):  # they may all be of one class
            drawn, quiet = data.local_risk(places, targets_of), replace(settings, verbose=False)
            start = _penalised_optimum(quiet, drawn, alpha, None, criteria=criteria, **statements)
            start = start if start.scale and start.report.status == "optimal" else None
    best = _penalised_optimum(
        settings, risk, alpha, start, criteria=criteria, monotone=monotone, **statements
    )
    model = data.scaler, best.measure, best.scale, best._intercepts
    fit = Fit(*model, data, settings, alpha, best.report, best)
    if fit.scale and not monotone:
        fit = _corrected(fit, data.left_out[:, places], targets_of(data.sample), statements)
    if not fit.scale:
        # The data leave the measure open. Its stand-in has equal weights, if the constraints allow.
        kept = {label: c for label, c in constraints.items() if not may_depend_on_scale(c)}
        family = family if constraints else {"k_additive": 1}
        spread = Variance() if isinstance(fit.measure._storage, BySize) else MobiusPenalty(norm=2)
        even = Problem(criteria, **family, objective=spread, constraints=kept)
        fit = replace(fit, measure=even.solve().measure, solution=None, correction=None)
    if criteria == (names := data.sample.columns.names):
        return fit
    subsets, coefficients = fit.measure._coefficients()
    subsets = [tuple(data.varying[i] for i in members) for members in subsets]
    return replace(fit, measure=FuzzyMeasure._from_coefficients(names, subsets, coefficients))


def _identifiable(
    data: ScaledSample, settings: Settings
) -> tuple[tuple[Name, ...], Any, dict[str, Any]]:
    """Return the criteria of the problem, their places and their family.

    No row says anything of a constant column, so a solver could give it any importance. It is left
    out, unless a constraint or a penalty may name it.
    """
    names = data.sample.columns.names
    may_be_named = settings.constraints or not isinstance(settings.penalty, str | None)
    if may_be_named or len(data.varying) == len(names):
        return names, slice(None), settings.family
    criteria, family = tuple(names[place] for place in data.varying), settings.family
    if (sets := settings.interactions) is not None:
        family = {"interactions": [[i for i in members if i in criteria] for members in sets]}
    return criteria, data.varying, family


def _penalised_optimum(
    settings: Settings, risk: Risk, alpha: float, start: Solution | None, **arguments: Any
) -> Solution:
    """Minimise risk + alpha·penalty over γ, β and the measures that `arguments` describe."""
    objective = risk + alpha * settings.penalty_term if alpha else risk
    if (bounds := settings.threshold_bounds) is None and settings.penalty == "paper":
        bounds = (0.0, 1.0)
    problem = Problem(objective=objective, scale="free", threshold_bounds=bounds, **arguments)
    options = settings.options | {"verbose": settings.verbose}
    # Only a free scale can turn out to be 0, so the paper's objective is first solved with "l2".
    solution = problem._solve(warm_start=start, **options)
    if settings.penalty == "paper" and solution.scale:
        return _search_scale(problem, solution.scale, risk, alpha, options)
    return solution


def _search_scale(
    problem: Problem, feasible_scale: float, risk: Risk, alpha: float, options: dict[str, Any]
) -> Solution:
    """Minimise risk + alpha·Σ|m(T)| on the normalised measure, which is convex for a fixed γ."""
    solutions: list[Solution] = []

    def objective_at(log_scale: float) -> float:
        scale, start = float(np.exp(log_scale)), solutions[-1] if solutions else None
        objective = risk + alpha / scale * MobiusPenalty(norm=1) if alpha else risk
        fixed = problem.replace(objective=objective, scale=scale)
        try:
            solutions.append(fixed.solve(warm_start=start, **options))
        except InfeasibleError:  # a callback rules this scale out
            return np.inf
        return solutions[-1].objective

    limit = _PAPER_SCALES[-1]
    grid = np.log(np.union1d(_PAPER_SCALES, min(feasible_scale, limit)))
    best = int(np.argmin([objective_at(point) for point in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    with np.errstate(invalid="ignore"):  # Brent's parabola through an infinite value
        minimize_scalar(objective_at, bounds=bracket, options={"xatol": _LOG_SCALE_TOLERANCE})
    solution = min(solutions, key=lambda candidate: candidate.objective)
    if math.isclose(solution.scale, limit, rel_tol=10 * _LOG_SCALE_TOLERANCE):
        warn(
            f"The scale stopped at its limit of {limit:g}: penalty='paper' does not keep it finite "
            "when the classes are separable. penalty='l2' does."
        )
    return solution


def _corrected(raw: Fit, rows: FloatArray, targets: FloatArray, statements: dict[str, Any]) -> Fit:
    """Make the measure monotone, then minimise the same objective over scale and threshold."""
    settings = raw.settings
    if settings.relaxation in NORMS:
        result = project(raw.measure, norm=NORMS[settings.relaxation], **statements)
    else:
        result = repair(raw.measure, method=str(settings.relaxation))
    fit = replace(raw, measure=result.projected, correction=result.distance)
    # Σ|γ·m(T)|^p is Σ|m(T)|^p times the penalty of one criterion whose column is C(x).
    size = float(np.sum(np.abs(fit.measure._coefficients()[1]) ** NORMS.get(settings.penalty, 1)))
    risk = settings.response.risk(fit.integrals(rows)[:, None], targets, fit.data.sample.weights)
    line = _penalised_optimum(settings, risk, fit.alpha * size, None, k_additive=1)
    report = raw.report if line.report.status == "optimal" else line.report
    return replace(fit, scale=line.scale, intercepts=line._intercepts, report=report)


def _refitted(fit: Fit, settings: Settings) -> Fit | None:
    """Return curves and a measure that fit better, if a step finds any.

    New curves change which utility of a set is the least, so a full step can overshoot.
    """
    if (start := fit.solution) is None:
        return None
    for scalings in fit.data.scalings.refits(fit.slopes(fit.data.utilities)):
        try:
            refit = minimise_risk(ScaledSample.of(scalings, settings), settings, start)
        except InfeasibleError:  # statements about predictions depend on the curves
            continue
        if refit.solution is not None and refit.solution.objective < start.objective:
            return refit
    return None
