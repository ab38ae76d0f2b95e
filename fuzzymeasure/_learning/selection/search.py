"""The search among candidates: a grid, and then larger models for as long as they do better."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
from scipy.special import softmax

from fuzzymeasure._coordinates.limits import coefficient_count
from fuzzymeasure._errors import InputError
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.fitting.arguments import (
    AutoAlpha,
    Settings,
    read_settings,
    require_same_family,
)
from fuzzymeasure._learning.fitting.fit import ScaledSample, scalings_of
from fuzzymeasure._learning.scaling.effects import MOST_COEFFICIENTS, coefficient_bound
from fuzzymeasure._learning.scaling.scalings import MIXABLE, read_scaling
from fuzzymeasure._learning.selection.held_out import Result

_Path = list[list[Settings]]
"""Candidates from the strongest penalty to the weakest, with those of one penalty together."""
_ALPHAS = (AutoAlpha(0.1), AutoAlpha(0.01), AutoAlpha(0.001))
"""The adaptive values of alpha."""
_COSTS = (30.0, 3.0)
"""Of interactions, at the first alpha: steps from an additive measure to one with free pairs."""
_REFITS = ((1,), (2, 3))
"""The adaptive numbers of refits, in stages: the second is tried if the first has helped."""
_MOST_PAIRED_CRITERIA, _MOST_ADAPTIVE_COEFFICIENTS = 40, 130
"""An adaptive k is 2 on no more criteria than the first, and larger on no more coefficients."""
_LEAST_GAIN = 0.01
"""A larger k must cut the held-out loss by this share before the next one is tried."""
_TIED_LOSSES = 1e-6
"""Mean losses this close differ by no more than a solver's error, so the first one wins."""
_INTERACTION_HANDICAP = 1.0
"""What a step away from the additive measure has to gain, in summed held-out log-likelihood. Of
many candidates that are no better, one would else win by chance."""
_SCALING_HANDICAP = 12.0
"""The same for a scaling other than "smooth", on a table with levels or missing values. It
takes their utilities from the additive model, which fitted them beside smooth curves."""
_TEMPERATURE = 3.0
"""A scaling's share falls by the factor e with each step of this size in summed held-out loss."""


class Search:
    """One search, given a CV estimator's arguments. `tried` is in the order of trial."""

    def __init__(
        self,
        arguments: Mapping[str, Any],
        sample: Sample,
        cross_validate: Callable[[list[Settings]], list[Result]],
    ) -> None:
        self._arguments, self._sample, self._cross_validate = arguments, sample, cross_validate
        self._adaptive = {k for k, v in arguments.items() if isinstance(v, str) and v == "adaptive"}
        self._count = count = len(sample.columns.names)
        self._can_smooth = coefficient_bound(sample.columns) <= MOST_COEFFICIENTS
        self._sets = sets = None if "interactions" in self._adaptive else arguments["interactions"]
        ks = self._values("k_additive", [1, 2] if 2 <= count <= _MOST_PAIRED_CRITERIA else [1])
        self._paths = [
            [self._path(scaling, k, sets) for k in (ks if sets is None else [None])]
            for scaling in self._values("scaling", self._adaptive_scalings())
        ]
        """By scaling, and then by k."""
        first = self._paths[0][0][0][0]
        for k in self._values("k_additive", []):
            require_same_family(k, first.interactions)
        self.scalings = scalings_of(sample, first)
        """Those of all rows, which the final fit needs too."""
        self.tried: dict[Settings, Result] = {}

    def run(self) -> Settings:
        """Return the settings to fit to all rows."""
        if {"scaling", "alpha"} <= self._adaptive:
            self._one_at_a_time()
        else:
            self._try(*(step for paths in self._paths for path in paths for step in path))
        if "k_additive" in self._adaptive and self._sets is None:
            self._raise_k()
            if "interactions" in self._adaptive:
                self._try_found_sets()
        self._try_free_columns()
        if "refits" in self._adaptive:
            self._try_refits()
        if self._arguments["scoring"] is not None:
            return self._best(by_score=True)
        best = self._best()
        return self._with_mixed_scaling(best) if "scaling" in self._adaptive else best

    def _values(self, argument: str, adaptive: Iterable[Any]) -> list[Any]:
        """Return the values to try for an argument, which are the second if it is "adaptive"."""
        if argument in self._adaptive:
            return list(adaptive)
        given = self._arguments[argument]
        several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        if not (values := list(given) if several else [given]):
            raise InputError(f"{argument} is empty; give at least one value to try.")
        return values

    def _adaptive_scalings(self) -> list[str]:
        if self._arguments["bounds"] is not None:
            return ["minmax"]
        if any(self._values("refits", [0])):
            return ["smooth"]
        return [name for name in MIXABLE if name != "smooth" or self._can_smooth]

    def _path(self, scaling: Any, k: Any, sets: Any = None) -> _Path:
        """Return the candidates of one scaling and family."""

        def candidate(alpha: Any, cost: Any, refits: Any) -> Settings:
            chosen = {"scaling": scaling, "k_additive": k, "interactions": sets, "alpha": alpha}
            chosen |= {"interaction_cost": cost, "refits": refits, "verbose": False}
            return read_settings({**self._arguments, **chosen}, self._sample.columns.names)

        alphas = self._values("alpha", _ALPHAS[: 1 if self._arguments["penalty"] is None else None])
        others = list(product(self._values("interaction_cost", [1.0]), self._values("refits", [0])))
        path = [[candidate(alpha, *rest) for rest in others] for alpha in alphas]
        first, adaptive = path[0], {"alpha", "interaction_cost"} <= self._adaptive
        if adaptive and first[0].takes_interaction_cost and not _is_additive(first[0]):
            path[:1] = [[replace(c, interaction_cost=cost) for c in first] for cost in _COSTS]
        return path

    def _one_at_a_time(self) -> None:
        """Vary the scaling, then the family and the penalty, and then the scaling again."""
        # Each entry has one step of one path, under every scaling.
        across = list(zip(*(chain(*paths) for paths in self._paths), strict=True))
        self._try(*across[0])
        for path in next(paths for paths in self._paths if self._best() in paths[0][0]):
            self._follow(path)
        # Curves that suit an additive measure need not be those that suit interactions.
        self._try(*next(steps for steps in across if self._best() in chain(*steps)))

    def _follow(self, path: _Path) -> None:
        """Try a path. An adaptive penalty is lowered only for as long as that lowers the loss."""
        self._try(*path[: 2 if "alpha" in self._adaptive else None])
        for before, last, step in zip(path, path[1:], path[2:], strict=False):
            if not self._least_loss(last) < self._least_loss(before):
                return
            self._try(step)

    def _raise_k(self) -> None:
        for k in range(3, self._count + 1):
            too_large = coefficient_count(self._count, k) > _MOST_ADAPTIVE_COEFFICIENTS
            newest = self._least_loss(c for c in self.tried if c.k_additive == k - 1)
            smaller = self._least_loss(c for c in self.tried if c.k_additive != k - 1)
            if too_large or newest > (1 - _LEAST_GAIN) * smaller:
                return
            self._follow(self._path(self._best().scaling, k))

    def _try_found_sets(self) -> None:
        """Try interactions="auto", unless its refit would be additive."""
        # On few criteria an adaptive k can reach any measure, and a search would only cost.
        if 2**self._count > _MOST_ADAPTIVE_COEFFICIENTS and self._arguments["relaxation"] is None:
            path = self._path(self._best().scaling, None, "auto")
            if ScaledSample.of(self.scalings, path[0][0]).found_interactions:
                # Each fold searches once for each call. Found sets are few, and need no extra cost.
                self._try(*(path[-len(_ALPHAS) :] if "alpha" in self._adaptive else path))

    def _try_free_columns(self) -> None:
        """Smooth curves find the free columns themselves. Without any, those are a candidate."""
        used = {name for candidate in self.tried for name in read_scaling(candidate.scaling)}
        if used & {"smooth", None} or not self._can_smooth:
            return
        names, lines = self._sample.columns.names, self.scalings.lines
        stated = {i: d for i, d in zip(names, self.scalings.stated, strict=True) if d != "auto"}
        found = zip(names, self.scalings.directions({"smooth": 1}), strict=True)
        if free := {i: d for i, d in found if d == "free" and i not in stated and i not in lines}:
            self._try([replace(self._best(), directions=stated | free)])

    def _try_refits(self) -> None:
        """Smooth curves suit an additive measure already, so only interactions call for refits."""
        for counts in _REFITS:
            if not (smooth := [c for c in self.tried if "smooth" in read_scaling(c.scaling)]):
                return
            if _is_additive(leader := self._best(smooth)) or leader.refits < min(counts) - 1:
                return
            self._try([replace(leader, refits=count) for count in counts])

    def _try(self, *groups: list[Settings]) -> None:
        if new := [candidate for candidate in chain(*groups) if candidate not in self.tried]:
            self.tried.update(zip(new, self._cross_validate(new), strict=True))

    def _least_loss(self, among: Iterable[Settings]) -> float:
        """Return the least loss of these candidates; infinity if none is feasible."""
        return float(np.nanmin([np.inf, *(self.tried[candidate].loss for candidate in among)]))

    def _best(self, among: list[Settings] | None = None, by_score: bool = False) -> Settings:
        """Return the first of the best candidates, or the last if none is feasible."""
        among = among or list(self.tried)
        costs = np.array([-self.tried[c].score if by_score else self.tried[c].loss for c in among])
        if not np.isfinite(costs).any():
            return among[-1]
        if not by_score:
            costs += self._nat(np.nanmin(costs)) * np.array(list(map(self._handicap, among)))
        least = np.nanmin(costs)
        unit = 1.0 if among[0].response.loss.labels and not by_score else abs(least)
        return among[int(np.argmax(costs <= least + _TIED_LOSSES * unit))]

    def _with_mixed_scaling(self, best: Settings) -> Settings:
        """Weigh each scaling by its best candidate: on few rows, the winner is mostly chance."""
        if not 0 < (nat := self._nat(self.tried[best].loss)) < np.inf:
            return best
        costs = np.full(len(MIXABLE), np.inf)
        for candidate, result in self.tried.items():
            place = MIXABLE.index(candidate.scaling)
            costs[place] = np.fmin(costs[place], result.loss / nat + self._handicap(candidate))
        shares = softmax(-costs / _TEMPERATURE).round(2).tolist()
        mixed = {name: share for name, share in zip(MIXABLE, shares, strict=True) if share}
        return replace(best, scaling=mixed) if len(mixed) > 1 else best

    def _handicap(self, candidate: Settings) -> float:
        """Return what a candidate has to gain over the plainest. A grid of the user's has none."""
        columns, handicap = self._sample.columns, 0.0
        if "k_additive" in self._adaptive:
            steps = candidate.k_additive - 1 + (candidate.interactions is not None)
            handicap += _INTERACTION_HANDICAP * steps
        if "scaling" in self._adaptive and (columns.unordered or columns.with_missing):
            handicap += _SCALING_HANDICAP * (candidate.scaling != "smooth")
        return handicap

    def _nat(self, least_loss: float) -> float:
        """Return the change of the mean loss that is worth 1 of summed log-likelihood."""
        # Of amounts, a loss is a log-likelihood once it is divided by their dispersion.
        dispersion = 1.0 if self._arguments["response"].loss.labels else 2 * abs(least_loss)
        return dispersion / float(self._sample.individuals.sum())


def _is_additive(candidate: Settings) -> bool:
    return candidate.k_additive == 1 and candidate.interactions is None
