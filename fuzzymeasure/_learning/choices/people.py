"""A measure and constants for each person, with pulls that the people's other choices decide."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._learning.choices.fit import Form, solve_for_people
from fuzzymeasure._learning.choices.model import ChoiceModel
from fuzzymeasure._learning.choices.offers import Offers
from fuzzymeasure._learning.choices.search import Fitter, roughly
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._parallel import run_all
from fuzzymeasure._problem.solution import Report
from fuzzymeasure._types import BoolArray

_FIRST_PULLS = np.array([3.0, 0.3])
"""On measures and on constants, against the summed loss. A pull p is a prior variance 1 / (2·p)."""
_FACTORS = np.array([0.03, 0.1, 1 / 3, 1, 3, 10, 50, 1000])
"""Each pull moves along these multiples while that pays. At the last, people hardly differ."""
_HANDICAP = 0.5
"""What each step to a weaker pull has to gain, in summed held-out log-likelihood."""
_TURNS, _ENOUGH = 4, 2000
"""Each person's situations are held out in so many turns, or until so many have been."""


def with_people(
    model: ChoiceModel, fitter: Fitter, settings: Settings, rng: Any, n_jobs: int | None
) -> tuple[ChoiceModel, Report, pd.Series]:
    """Return the population's model with the people's own tastes, their report, and the pulls."""
    offers, (utilities, form) = fitter.offers, fitter.measure_of(settings)
    tests, fit = _held_out(offers, rng), partial(_fitted, model, form)
    rough = partial(fit, roughly(settings))

    @cache
    def loss(*steps: int) -> float:
        calls = [(rough, offers, utilities, _FIRST_PULLS * _FACTORS[[*steps]], t) for t in tests]
        losses = run_all(_loss_on, calls, n_jobs, "Pulling people" if settings.verbose else None)
        return sum(losses) - _HANDICAP * sum(steps)

    # Where nobody has a second situation, nothing shows that people differ.
    steps = np.full(2, _FACTORS.searchsorted(1) if tests else -1)
    kinds = 1 + (len(offers.alternatives) > 1)
    for unit in np.eye(2, dtype=np.int64)[: kinds if tests else 0]:
        for move in (unit, -unit):
            while 0 <= (steps + move) @ unit < len(_FACTORS) and loss(*steps + move) < loss(*steps):
                steps = steps + move
    pulls = pd.Series(_FIRST_PULLS * _FACTORS[steps], ["measure", "constants"], name="pull")
    return *fit(settings, offers, utilities, pulls.to_numpy()), pulls[:kinds]


def _held_out(offers: Offers, rng: np.random.Generator) -> list[BoolArray]:
    """Deal each person's situations into turns. Those of someone with only one always train."""
    situations, first, of_row = np.unique(offers.situation, return_index=True, return_inverse=True)
    people = offers.person[first]
    ranks = pd.Series(rng.random(len(situations))).groupby(people).rank(method="first").to_numpy()
    turns = np.where(np.bincount(people)[people] > 1, (ranks + people) % _TURNS, -1)
    sizes = np.array([np.count_nonzero(turns == turn) for turn in range(_TURNS)])
    return [
        turns[of_row] == turn
        for turn in np.flatnonzero((sizes > 0) & (sizes.cumsum() - sizes < _ENOUGH))
    ]


def _loss_on(fit: Any, offers: Offers, utilities: Any, pulls: Any, test: BoolArray) -> float:
    train, held_out = (offers.weighted(offers.sample.weights * rows) for rows in (~test, test))
    return -fit(train, utilities[~test], pulls)[0].log_likelihood(held_out)


def _fitted(
    model: ChoiceModel, form: Form, settings: Settings, offers: Offers, utilities: Any, pulls: Any
) -> tuple[ChoiceModel, Report]:
    solved = solve_for_people(offers, utilities, form, pulls, **settings.options)
    *personal, _ = solved.each_taste(offers.sample.columns.names)
    constants = np.vstack([solved.each_constant(), model.constants])
    model = replace(model, constants=constants, people=offers.people, personal=personal)
    return model, solved.solution.report
