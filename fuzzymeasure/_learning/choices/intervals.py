"""The bootstrap of the population's measure, which draws whole people and refits the curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzymeasure._analysis.resampling.draws import times_drawn
from fuzzymeasure._analysis.resampling.intervals import (
    BootstrapIntervals,
    expanded,
    index_intervals,
    indices_of,
)
from fuzzymeasure._errors import DegenerateScaleError, InputError
from fuzzymeasure._inputs.arguments import finite_number, whole_number
from fuzzymeasure._learning.choices.offers import Offers
from fuzzymeasure._learning.choices.search import ChoiceSearch, Fitter
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.selection.folds import read_sklearn_seed
from fuzzymeasure._parallel import run_all
from fuzzymeasure._types import FloatArray, IntArray


def intervals_of(
    offers: Offers, arguments: Mapping[str, Any], n_resamples: int, confidence: float
) -> BootstrapIntervals:
    """Return the intervals of a model whose `arguments` leave nothing to tune."""
    n_resamples = whole_number("n_resamples", n_resamples, at_least=2)
    if not 0 < finite_number("confidence", confidence) < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    offers = offers.weighted(offers.sample.weights)
    settings = ChoiceSearch(arguments, offers).run()
    if np.isnan(estimates := _indices(offers, settings, None)).any():
        raise DegenerateScaleError(
            "The best scale is 0, so the data identify no measure to give intervals for. Check the "
            "directions."
        )
    seeds = read_sklearn_seed(arguments["random_state"]).integers(2**63, size=n_resamples)
    calls, progress = (
        [(offers, settings, seed) for seed in seeds],
        "Resampling" if arguments["verbose"] else None,
    )
    draws = np.array(run_all(_indices, calls, arguments["n_jobs"], progress))
    share = expanded(confidence, max(_units(offers)[1].sum(), 2), n_resamples)
    tables = index_intervals(offers.sample.columns.names, estimates, draws, share)
    return BootstrapIntervals(*tables, float(confidence), n_resamples)


def _units(offers: Offers) -> tuple[IntArray, Any]:
    """Return the unit that each row is drawn with, and how often each unit is there."""
    if len(offers.people) > 1:
        return offers.person, np.ones(len(offers.people))
    counts = offers.sample.individuals * offers.sample.targets
    if np.allclose(counts, counts.round()):  # each choice is one, also among a situation's repeats
        return np.arange(len(counts)), counts.round()
    return offers.situation, 1.0 * (np.bincount(offers.situation) > 0)


def _resample(offers: Offers, rng: np.random.Generator) -> Offers:
    (units, sizes), sample = _units(offers), offers.sample
    factors = times_drawn(rng, sizes, 0 * sizes) / sizes.clip(1)
    counts = sample.weights * sample.targets * factors[units]
    totals: Any = np.bincount(offers.situation, counts)[offers.situation]
    sample = replace(sample, targets=counts / (totals + (totals == 0)))
    return replace(offers, sample=sample).weighted(totals)


def _indices(offers: Offers, settings: Settings, seed: int | None) -> FloatArray:
    """Return those of one resample, or of all rows. They are NaN where the scale is 0."""
    if seed is not None:
        offers = _resample(offers, np.random.default_rng(seed))
    measure, scale = Fitter(offers).fit(settings).tastes[-1]
    return indices_of(measure) * (1.0 if scale else np.nan)
