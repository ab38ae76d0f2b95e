"""Measures drawn from a posterior: the walk of `sample`, with the scale and threshold beside μ."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError, warn
from fuzzymeasure._inputs.arguments import flag, read_seed
from fuzzymeasure._problem.description import Description
from fuzzymeasure._problem.extremes import Extremes
from fuzzymeasure._problem.likelihood import Choices, choices_of, read_risks
from fuzzymeasure._problem.polytope import measures_of, polytope_of, read_request
from fuzzymeasure._terms.quantities import Scale
from fuzzymeasure._types import FloatArray
from fuzzymeasure._walk.leapfrog import Density
from fuzzymeasure._walk.sampler import draw

TYPICAL_SCALE = 10.0
"""The prior's median of γ for utilities in [0, 1]: a lead of 0.22 wins nine times in ten."""


@dataclass(frozen=True, eq=False)
class _Energy:
    """The negative log-posterior of points (μ, u, t), where γ = median·exp(u).

    The threshold is β = spread·t·(1 + softness/γ). Weak answers fix γ·β and sharp ones β, and with
    a softness of the median either fixes t, whatever γ is. A bounded threshold has none.
    """

    choices: list[Choices]
    median: float
    spread: float
    softness: float

    def __call__(self, points: FloatArray, power: float) -> tuple[FloatArray, FloatArray]:
        measures, u, t = points[:, :-2], points[:, -2], points[:, -1]
        scales = self.median * np.exp(u.clip(max=100))
        stretch = scales + self.softness
        variables = np.column_stack(
            [scales[:, np.newaxis] * measures, self.spread * stretch * t, np.ones(u.size)]
        )
        each = [choices.energy(variables) for choices in self.choices]
        energies = power * sum((own for own, _ in each), np.zeros(u.size))
        slopes = power * sum((own for _, own in each), np.zeros(variables.shape))
        by_measure, by_offset = scales[:, np.newaxis] * slopes[:, :-2], self.spread * slopes[:, -2]
        by_u = np.einsum("ij,ij->i", by_measure, measures) + by_offset * scales * t
        # A uniform β has the density stretch/γ in t.
        prior, by_prior = u**2 / 2 + u - np.log(stretch), u + self.softness / stretch
        return energies + prior, np.column_stack([by_measure, by_u + by_prior, by_offset * stretch])


def posterior(description: Description, count: Any, random_state: Any, verbose: Any) -> list[Any]:
    """Return measures from the uniform prior times the likelihood of the objective's answers."""
    count, risks = read_request(description, count, "posterior"), read_risks(description)
    rng, verbose = read_seed(random_state), flag("verbose", verbose)
    extremes = Extremes(description.without_objective())
    tables = [t.values for risk in risks for t in risk._data(description.criteria).scores.terms]
    low, high = min(table.min() for table in tables), max(table.max() for table in tables)
    spread = float(high - low) or 1.0
    median = description.scale or TYPICAL_SCALE / spread
    has_threshold = description.model().blocks.offset_count > 0
    bounds = description.threshold_bounds or ((-math.inf, math.inf) if has_threshold else (0, 0))
    is_open = math.isinf(bounds[0])
    choices = [each for risk in risks for each in choices_of(risk, description)]
    if is_open:
        choices = _centred(choices)
    energy = _Energy(choices, median, spread, TYPICAL_SCALE / spread * is_open)
    with np.errstate(divide="ignore"):
        box = np.array([np.log(_scale_bounds(description) / median), np.divide(bounds, spread)])
    draws = draw(*polytope_of(extremes, box), count, rng, Density(energy), verbose=verbose)
    if draws.doubt:
        warn(
            f"The sample cannot be trusted to follow the posterior: {draws.doubt}. Use a smaller "
            "k_additive or scale, or state the answers that are certain as constraints."
        )
    return measures_of(extremes.model, draws.points[:, :-2])


def _centred(choices: list[Choices]) -> list[Choices]:
    """Measure an unbounded threshold from the mean integral of the rows that it acts on."""
    rows = np.vstack([each.margins[0] for each in choices])
    signs = rows[:, -2] * np.concatenate([each.counts for each in choices])
    mean = signs @ rows / np.abs(signs).sum()
    mean[-2:] = 0, mean[-1] + np.log(-signs[signs < 0].sum() / signs[signs > 0].sum())
    return [
        each._replace(margins=each.margins - each.margins[..., [-2]] * mean) for each in choices
    ]


def _scale_bounds(description: Description) -> FloatArray:
    """Return the least and the greatest γ that the problem allows."""
    if description.scale or not description.on_free_scales:
        return np.array([description.scale or 0.0, description.scale or math.inf])
    scale = Scale(of=description.declared_measures[0])
    low, high = Extremes(description.without_objective(), of_scales=[scale]).range(scale)
    if high <= 0:
        raise InputError("The constraints allow only a scale of 0, at which answers say nothing.")
    return np.array([max(low, 0.0), high])
