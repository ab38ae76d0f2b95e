"""The search among candidates: a grid, and then dearer candidates for as long as they pay."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._learning.complexity import coefficient_count
from fuzzymeasure._learning.fitting.minimise import ScaledSample, scalings_of
from fuzzymeasure._learning.fitting.settings import PerRow, Settings
from fuzzymeasure._learning.inputs.samples import Sample
from fuzzymeasure._learning.scaling.effects import Effects, are_affordable
from fuzzymeasure._learning.scaling.scalings import MIXABLE, read_scaling
from fuzzymeasure._learning.selection.folds import Fold
from fuzzymeasure._learning.selection.held_out import Judge, Result
from fuzzymeasure._learning.selection.parallel import run_all

_ALPHAS = (PerRow(0.1), PerRow(0.01), PerRow(0.001))
_DEAR_INTERACTIONS = ((PerRow(0.01), 300.0), (PerRow(0.01), 30.0))
"""(alpha, interaction_cost): the steps between an additive measure and one with free pairs."""
_REFITS = ((1,), (2, 3))
"""The numbers of refits, in rounds: a round is tried if the last has paid."""
_MAX_PAIRED_CRITERIA = 40
_MAX_CLIMBED_COEFFICIENTS = 130
_CLEAR_GAIN = 0.01
"""A larger k must cut the held-out loss by this share before the next, dearer one is tried."""
_TIED_LOSSES = 1e-6
"""Mean losses this close differ by no more than a solver's error, so the simpler one wins."""
_TEMPERATURE = 3.0
"""A scaling's share falls by the factor e with each step of this size in summed held-out loss."""


class Search:
    """One search for a CV estimator, whose arguments it reads. `tried` is in the order of trial."""

    def __init__(self, estimator: Any, sample: Sample) -> None:
        self.estimator, self.sample = estimator, sample
        self.tried: dict[Settings, Result] = {}
        count, sets = len(sample.columns.names), estimator.interactions
        self._sets = None if is_adaptive(sets) else sets
        first_ks = range(1, 3 if 2 <= count <= _MAX_PAIRED_CRITERIA else 2)
        ks = _grid("k_additive", estimator.k_additive, first_ks) if self._sets is None else [1]
        self._grid = [
            candidate
            for scaling in _grid("scaling", estimator.scaling, self._adaptive_scalings())
            for candidate in self._path(scaling, ks, self._sets)
        ]
        self.scalings = scalings_of(sample.weighted(sample.weights), self._grid[0])
        """Those of all rows, which the final fit needs too."""

    def run(self, folds: list[Fold], judge: Judge) -> Settings:
        """Return the settings to fit to all rows."""
        self._folds, self._judge = folds, judge
        self._effects: list[Effects | None] = [None] * len(folds)
        self._try(self._grid)
        estimator = self.estimator
        if is_adaptive(estimator.k_additive) and self._sets is None:
            self._climb()
            if is_adaptive(estimator.interactions):
                self._try_found_sets()
        self._try_free_columns()
        if is_adaptive(estimator.refits):
            self._try_refits()
        best = self._best()
        if is_adaptive(estimator.scaling) and judge.scoring is None:
            return self._with_mixed_scaling(best)
        return best

    def _adaptive_scalings(self) -> Iterable[str]:
        estimator = self.estimator
        if estimator.bounds is not None:
            return ["minmax"]
        if any(_grid("refits", estimator.refits, [0])):
            return ["smooth"]
        return [name for name in MIXABLE if name != "smooth" or are_affordable(self.sample)]

    def _path(self, scaling: Any, ks: Iterable[Any], sets: Any = None) -> list[Settings]:
        """Return the candidates of one scaling, each a good warm start for the next."""
        estimator, path = self.estimator, []
        alphas = _grid("alpha", estimator.alpha, _ALPHAS)[
            : 1 if estimator.penalty is None else None
        ]
        costs = _grid("interaction_cost", estimator.interaction_cost, [1.0])
        shared = {"scaling": scaling, "interactions": sets, "verbose": False}
        for k in ks:
            grid = [
                estimator._read_settings(
                    self.sample,
                    k_additive=k,
                    alpha=alpha,
                    interaction_cost=cost,
                    refits=n,
                    **shared,
                )
                for alpha in alphas
                for cost in costs
                for n in _grid("refits", estimator.refits, [0])
            ]
            adaptive = is_adaptive(estimator.alpha) and is_adaptive(estimator.interaction_cost)
            if adaptive and grid[0].takes_interaction_cost and not _is_additive(grid[0]):
                path += [
                    replace(grid[0], alpha=a, interaction_cost=c) for a, c in _DEAR_INTERACTIONS
                ]
            path += grid
        return path

    def _climb(self) -> None:
        count = len(self.sample.columns.names)
        for k in range(3, count + 1):
            too_large = coefficient_count(count, k) > _MAX_CLIMBED_COEFFICIENTS
            newest = self._least_loss(c for c in self.tried if c.k_additive == k - 1)
            smaller = self._least_loss(c for c in self.tried if c.k_additive != k - 1)
            if too_large or newest > (1 - _CLEAR_GAIN) * smaller:
                return
            self._try(self._path(self._best().scaling, [k]))

    def _try_found_sets(self) -> None:
        """Try interactions="auto", unless its refit would be additive."""
        # On few criteria the climb in k can reach any measure, and a search would only cost.
        count = len(self.sample.columns.names)
        if 2**count > _MAX_CLIMBED_COEFFICIENTS and self.estimator.relaxation is None:
            path = self._path(self._best().scaling, [1], "auto")
            if ScaledSample.under(self.scalings, path[0]).found_interactions:
                self._try(path)

    def _try_free_columns(self) -> None:
        """Smooth curves find the free columns themselves. Without any, those are a candidate."""
        best, stated, names = self._best(), self.scalings.stated, self.sample.columns.names
        scalings = {name for candidate in self.tried for name in read_scaling(candidate.scaling)}
        if scalings & {"smooth", None} or "auto" not in stated or not are_affordable(self.sample):
            return
        directions = {
            name: word for name, word in zip(names, stated, strict=True) if word != "auto"
        }
        free = {
            name: "free"
            for name, word in zip(names, self.scalings.directions({"smooth": 1}), strict=True)
            if word == "free" and name not in directions and name not in self.scalings.lines
        }
        if free:
            self._effects = [None] * len(self._folds)
            self._try([replace(best, directions=directions | free)])

    def _try_refits(self) -> None:
        """Smooth curves suit an additive measure already, so only interactions call for refits."""
        for counts in _REFITS:
            leader = self._best(lambda candidate: "smooth" in read_scaling(candidate.scaling))
            if leader is None or _is_additive(leader) or leader.refits < min(counts) - 1:
                return
            self._try([replace(leader, refits=count) for count in counts])

    def _try(self, candidates: list[Settings]) -> None:
        calls = [
            (fold, known, candidates)
            for fold, known in zip(self._folds, self._effects, strict=True)
        ]
        progress = "Cross-validating" if flag("verbose", self.estimator.verbose) else None
        answers = run_all(self._judge.on_fold, calls, self.estimator.n_jobs, progress)
        self._effects = [effects for _, effects in answers]
        results = np.array([result for result, _ in answers])
        means = results[:, :, :2].sum(axis=0) / sum(fold.test.sum() for fold in self._folds)
        # A score such as the AUC has no value on a fold of one class, for any candidate.
        scored = results[np.isfinite(results[:, :, 2]).any(axis=1), :, 2]
        scores = scored.mean(axis=0) if len(scored) else np.full(len(candidates), np.nan)
        if self._judge.scoring is not None and np.isfinite(means).any() and not len(scored):
            raise InputError(
                "scoring gave no number on any fold. Use fewer folds, or another scoring."
            )
        for candidate, (loss, error), score in zip(candidates, means, scores, strict=True):
            self.tried[candidate] = Result(loss, error, score)

    def _least_loss(self, among: Iterable[Settings]) -> float:
        """Return the least loss of these candidates; infinity if none is feasible."""
        return float(np.nanmin([np.inf, *(self.tried[candidate].loss for candidate in among)]))

    def _best(self, eligible: Callable[[Settings], bool] = bool) -> Any:
        """Return the first of the best candidates; the last if none is feasible; or None."""
        among = [candidate for candidate in self.tried if eligible(candidate)]
        if not among:
            return None
        results = [self.tried[candidate] for candidate in among]
        by_score = self._judge.scoring is not None
        costs = np.array([-result.score if by_score else result.loss for result in results])
        if not np.isfinite(costs).any():
            return among[-1]
        least = np.nanmin(costs)
        unit = 1.0 if among[0].loss.labels and not by_score else abs(least)
        return among[int(np.argmax(costs <= least + _TIED_LOSSES * unit))]

    def _with_mixed_scaling(self, best: Settings) -> Settings:
        """Weigh each scaling by its best candidate: on few rows, the winner is mostly luck."""
        least, weights = self.tried[best].loss, self.sample.weights
        # Of amounts, a loss is a log-likelihood once it is divided by their noise.
        unit = 1.0 if best.loss.labels else 2 * least
        if not (np.isfinite(least) and unit > 0):
            return best
        # Weights count as rows, but weights that sum to 1 do not make the sample one row.
        rows = max(float(weights.sum()), float(np.count_nonzero(weights)))
        losses = [self._least_loss(c for c in self.tried if c.scaling == name) for name in MIXABLE]
        shares = softmax(-rows * np.array(losses) / unit / _TEMPERATURE).round(2).tolist()
        mixed = {name: share for name, share in zip(MIXABLE, shares, strict=True) if share}
        return replace(best, scaling=mixed) if len(mixed) > 1 else best


def is_adaptive(value: Any) -> bool:
    return isinstance(value, str) and value == "adaptive"


def _is_additive(candidate: Settings) -> bool:
    return candidate.k_additive == 1 and candidate.interactions is None


def _grid(argument: str, value: Any, adaptive: Iterable[Any]) -> list[Any]:
    if is_adaptive(value):
        return list(adaptive)
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    values = list(value) if several else [value]
    if not values:
        raise InputError(f"{argument} is empty; give at least one value to try.")
    return values
