"""The search for the population's model, on folds that keep people whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from fuzzymeasure._coordinates.limits import coefficient_count
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._learning.choices.fit import Form, Solved, solve_for_population
from fuzzymeasure._learning.choices.model import ChoiceModel
from fuzzymeasure._learning.choices.offers import Offers
from fuzzymeasure._learning.choices.scalings import ChoiceScalings
from fuzzymeasure._learning.complexity import covering_k
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.fitting.response import Response
from fuzzymeasure._learning.scaling.curves import FittedScaler
from fuzzymeasure._learning.scaling.effects import MOST_COEFFICIENTS, coefficient_bound
from fuzzymeasure._learning.selection.folds import Fold, make_folds, read_sklearn_seed
from fuzzymeasure._learning.selection.held_out import Result
from fuzzymeasure._learning.selection.search import Search
from fuzzymeasure._parallel import run_all
from fuzzymeasure._types import FloatArray

_ROUGH_TOLERANCE = 1e-5
"""Enough for a fit that is only compared with others on held-out rows."""
_HANDICAP = 5.0
"""What differences between alternatives have to gain, in summed held-out log-likelihood."""
_MOST_OWN_COEFFICIENTS = 500
"""Adaptively, the alternatives' measures have no more than these together."""
_UNUSED = dict.fromkeys(["interactions", "relaxation", "scoring"]) | {"refits": 0, "penalty": "l2"}
"""The arguments of the CV estimators that a choice model does not take."""


def roughly(settings: Settings) -> Settings:
    return replace(settings, tolerance=max(settings.tolerance, _ROUGH_TOLERANCE))


@dataclass(eq=False)
class Fitter:
    """Fits candidates to the same offers. They share the curves, and each starts the next."""

    offers: Offers
    last: Solved | None = None
    _scalings: ChoiceScalings | None = None
    _scaled: dict[Any, tuple[list[FittedScaler], FloatArray]] = field(default_factory=dict)

    def scaled(self, settings: Settings) -> tuple[list[FittedScaler], FloatArray]:
        self._scalings = self._scalings or ChoiceScalings(self.offers, settings)
        if (key := (repr(settings.scaling), settings.per_alternative)) not in self._scaled:
            self._scaled[key] = self._scalings.scaled(settings)
        return self._scaled[key]

    def measure_of(self, settings: Settings) -> tuple[FloatArray, Form]:
        """Return the utilities to fit a measure to, and its form."""
        utilities, k = self.scaled(settings)[1], settings.k_additive
        k = covering_k(utilities, sample_weight=self.offers.sample.weights) if k == "auto" else k
        return utilities, Form(k, settings.mean_alpha(self.offers.total), settings.interaction_cost)

    def fit(self, settings: Settings) -> ChoiceModel:
        utilities, form = self.measure_of(settings)
        options: dict[str, Any] = settings.options | {"per_alternative": settings.per_alternative}
        self.last = solved = solve_for_population(
            self.offers, utilities, form, start=self.last, **options
        )
        tastes = solved.each_taste(self.offers.sample.columns.names)
        labels = self.offers.alternatives, self.offers.people[:0]
        return ChoiceModel(self.scaled(settings)[0], tastes, solved.each_constant()[:1], *labels)


class ChoiceSearch(Search):
    """The search of the CV estimators, and then one step more: do the alternatives differ?"""

    def __init__(self, arguments: Mapping[str, Any], offers: Offers) -> None:
        self._offers, self._folds = offers, list[tuple[Fitter, Offers]]()
        differ = arguments["per_alternative"]
        if not (isinstance(differ, str) and differ == "adaptive"):
            differ = flag("per_alternative, unless it is 'adaptive',", differ)
        self._may_differ = differ == "adaptive" and len(offers.alternatives) > 1
        if differ is True and len(offers.alternatives) < 2:
            raise InputError(
                "per_alternative=True needs alternative, with two labels or more. Give it to fit, "
                "or leave per_alternative out."
            )
        response = Response.read("logistic", labels=True)
        fixed = {"response": response, "constraints": {}, "per_alternative": differ is True}
        flag("verbose", arguments["verbose"])
        super().__init__({**arguments, **_UNUSED, **fixed}, offers.sample, self._results)

    def run(self) -> Settings:
        first, *others = (
            c for paths in self._paths for path in paths for step in path for c in step
        )
        if not others:
            return first
        best, leader = super().run(), self._best()
        if self._may_differ:
            self._try(self._for_each_alternative(leader))
        # Under a mixture of scalings, the alternatives would have the same curves.
        return self._best() if self._best().per_alternative else best

    def _for_each_alternative(self, leader: Settings) -> list[Settings]:
        """Return the leader with the alternatives' own curves and measures, if those are few."""
        count = len(self._offers.alternatives)
        if any(candidate.scaling == "smooth" for candidate in self.tried):
            leader = replace(leader, scaling="smooth")
            if coefficient_bound(self._sample.columns, count) > MOST_COEFFICIENTS:
                return []
        for k in (leader.k_additive, 1) if "k_additive" in self._adaptive else [leader.k_additive]:
            size = coefficient_count(self._count, self._count if k == "auto" else k)
            if count * size <= _MOST_OWN_COEFFICIENTS:
                return [replace(leader, k_additive=k, per_alternative=True)]
        return []

    def _try_free_columns(self) -> None:
        """Only smooth curves find those."""

    def _handicap(self, candidate: Settings) -> float:
        return super()._handicap(candidate) + _HANDICAP * candidate.per_alternative

    def _nat(self, least_loss: float) -> float:
        return 1 / float(self._sample.individuals @ self._sample.targets)

    def _results(self, candidates: list[Settings]) -> list[Result]:
        offers, arguments = self._offers, self._arguments
        folds = self._folds or [
            (Fitter(offers.weighted(f.train)), offers.weighted(f.test)) for f in self._split()
        ]
        progress = "Cross-validating" if arguments["verbose"] else None
        calls = [(*fold, candidates) for fold in folds]
        answers = run_all(_on_fold, calls, arguments["n_jobs"], progress)
        self._folds = [(answer[0], fold[1]) for answer, fold in zip(answers, folds, strict=True)]
        losses = np.sum([own for _, own in answers], axis=0) / sum(test.total for _, test in folds)
        return [Result(loss, np.nan, np.nan) for loss in losses]

    def _split(self) -> list[Fold]:
        cv, units = self._arguments["cv"], self._offers.units
        if (count := len(np.unique(units[self._sample.weights > 0]))) < 2:
            raise InputError(
                "There is one situation, so none can be held out. Give more, or one value each "
                "for k_additive, scaling and alpha."
            )
        cv = min(int(cv), count) if isinstance(cv, Integral) else cv
        rng = read_sklearn_seed(self._arguments["random_state"])
        return make_folds(cv, self._sample, rng, units, classes=False)


def _on_fold(
    fitter: Fitter, test: Offers, candidates: list[Settings]
) -> tuple[Fitter, list[float]]:
    """Return each candidate's summed held-out loss. The fitter travels to workers and back."""
    models = (fitter.fit(roughly(candidate)) for candidate in candidates)
    return fitter, [-model.log_likelihood(test) for model in models]
