"""`ChoquetClassifierCV`: a classifier that chooses its own k, penalty weight and scaling."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from fuzzymeasure._errors import InfeasibleError, InputError
from fuzzymeasure._inputs.arguments import flag
from fuzzymeasure._inputs.tables import match_rows, read_weights
from fuzzymeasure._learning.complexity import coefficient_count
from fuzzymeasure._learning.estimators.classifier import BinaryClassifier
from fuzzymeasure._learning.fitting.minimise import ScaledSample, minimise_risk
from fuzzymeasure._learning.fitting.settings import PerRow, Settings, read_generator
from fuzzymeasure._learning.inputs.samples import Sample
from fuzzymeasure._learning.scaling.scaler import MIXABLE
from fuzzymeasure._learning.selection.folds import Fold, make_folds
from fuzzymeasure._learning.selection.parallel import run_all
from fuzzymeasure._types import Data, FloatArray

_ALPHAS = (PerRow(0.1), PerRow(0.01), PerRow(0.001))
_MAX_PAIRED_CRITERIA = 40
_MAX_CLIMBED_COEFFICIENTS = 130
_CLEAR_GAIN = 0.01
"""A larger k must cut the held-out loss by this share before the next, dearer one is tried."""
_TIED_LOSSES = 1e-6
"""Mean losses this close differ by no more than a solver's error, so the simpler one wins."""
_TEMPERATURE = 3.0
"""A scaling's share falls by the factor e with each step of this size in summed held-out loss."""


class ChoquetClassifierCV(BinaryClassifier):
    """A `ChoquetClassifier` whose k, penalty weight and scaling are chosen by held-out loss.

    The result is still one fuzzy measure over monotone utilities, refitted on all rows. Scalings
    and directions are found anew within each fold.

    Args:
        k_additive: The values to try, or one. "adaptive" tries 1 and, on up to 40 criteria, 2.
            While the last k cuts the loss by 1% or more, it tries the next, up to 130 coefficients.
        interactions: "auto" or a list of sets, in place of `k_additive`; or None. "adaptive" tries
            "auto" beside an adaptive `k_additive`, from 8 criteria. Each fold has its own search.
        alpha: The values to try, or one. "adaptive" tries 0.1, 0.01 and 0.001, each divided by
            the total sample weight.
        scaling: The values to try, or one. "adaptive" tries "rank", "minmax" and "learned", and
            mixes their curves where the held-out loss cannot tell them apart.
        cv: A number of stratified folds, a scikit-learn splitter, or (train, test) row numbers.
        n_jobs: The number of joblib workers.
        random_state: The seed of the folds, when `cv` is a number.
        verbose: Whether to show a progress bar.

    The other arguments, and what each value means, are as for `ChoquetClassifier`.

    Attributes:
        cv_results_: One row a candidate, in the order tried: its `scaling`, `k_additive` and
            `alpha`, its mean held-out `loss` and `error`, which are NaN where no measure meets the
            constraints, and its `interactions`. Where those are not None, `k_additive` is unused.
        best_params_: What was refitted, as arguments of `ChoquetClassifier`.

    The other fitted attributes are those of `ChoquetClassifier`.
    """

    def __init__(
        self,
        k_additive: Any = "adaptive",
        *,
        interactions: Any = "adaptive",
        loss: Any = "logistic",
        penalty: Any = "l2",
        alpha: Any = "adaptive",
        scaling: Any = "adaptive",
        directions: Any = "auto",
        constraints: Any = None,
        threshold_bounds: tuple[float, float] | None = None,
        class_weight: Any = None,
        relaxation: str | None = None,
        pos_label: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        solver: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.k_additive = k_additive
        self.interactions = interactions
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.scaling = scaling
        self.directions = directions
        self.constraints = constraints
        self.threshold_bounds = threshold_bounds
        self.class_weight = class_weight
        self.relaxation = relaxation
        self.pos_label = pos_label
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.solver = solver
        self.verbose = verbose

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Cross-validate the candidates, and fit the best on all rows.

        The arguments are as for `ChoquetClassifier.fit`.
        """
        with self._all_or_nothing():
            sample = self._read(X, y, sample_weight)
            given = read_weights(match_rows(sample_weight, X, "sample_weight"), len(sample.rows))
            return self._search(sample, given)

    def _search(self, sample: Sample, given_weights: FloatArray) -> Self:
        count = len(sample.columns.names)
        first_ks = range(1, 3 if 2 <= count <= _MAX_PAIRED_CRITERIA else 2)
        scalings = _grid("scaling", self.scaling, MIXABLE)
        sets = None if _is_adaptive(self.interactions) else self.interactions
        ks = _grid("k_additive", self.k_additive, first_ks) if sets is None else [1]
        paths = [self._path(sample, scaling, ks, sets) for scaling in scalings]
        folds = make_folds(self.cv, sample, given_weights, read_generator(self.random_state))

        tried = self._held_out(sample, folds, paths)
        if _is_adaptive(self.k_additive) and sets is None:
            for k in range(3, count + 1):
                too_large = coefficient_count(count, k) > _MAX_CLIMBED_COEFFICIENTS
                newest = _least_loss(tried, (c for c in tried if c.k_additive == k - 1))
                smaller = _least_loss(tried, (c for c in tried if c.k_additive != k - 1))
                if too_large or newest > (1 - _CLEAR_GAIN) * smaller:
                    break
                path = self._path(sample, _best(tried).scaling, [k])
                tried |= self._held_out(sample, folds, [path])
            # On few criteria the climb in k can reach any measure, and a search would only cost.
            searches = 2**count > _MAX_CLIMBED_COEFFICIENTS and self.relaxation is None
            if _is_adaptive(self.interactions) and searches:
                tried |= self._with_found_sets(sample, folds, _best(tried).scaling)

        best, total = _best(tried), float(sample.weights.sum())
        if _is_adaptive(self.scaling) and np.isfinite(tried[best][0]):
            # Weights count as rows, but weights that sum to 1 do not make the sample one row.
            rows = max(total, float(np.count_nonzero(sample.weights)))
            best = replace(best, scaling=_mixed_scaling(tried, rows))
        # If no candidate can meet the constraints, this fit is the one that says why.
        self._fit(sample, best)
        self.best_params_ = _arguments(best, total)
        if self.interactions_ is not None:
            self.best_params_ |= {
                "k_additive": self.k_additive_,
                "interactions": self.interactions_,
            }
        self.cv_results_ = pd.DataFrame(
            _arguments(candidate, total)
            | {"loss": loss, "error": error, "interactions": candidate.interactions}
            for candidate, (loss, error) in tried.items()
        )
        return self

    def _with_found_sets(
        self, sample: Sample, folds: list[Fold], scaling: Any
    ) -> dict[Settings, FloatArray]:
        """Return the candidates of interactions="auto", unless their refit would be additive."""
        path = self._path(sample, scaling, [1], "auto")
        if not ScaledSample.of(sample, sample.weights, path[0]).found_interactions:
            return {}
        return self._held_out(sample, folds, [path])

    def _path(
        self, sample: Sample, scaling: Any, ks: Iterable[Any], sets: Any = None
    ) -> list[Settings]:
        """Return the candidates of one scaling, each a good warm start for the next."""
        alphas = _grid("alpha", self.alpha, _ALPHAS)
        shared = {"scaling": scaling, "interactions": sets, "verbose": False}
        return [
            self._read_settings(sample, k_additive=k, alpha=alpha, **shared)
            for k in ks
            for alpha in (alphas[:1] if self.penalty is None else alphas)
        ]

    def _held_out(
        self, sample: Sample, folds: list[Fold], paths: list[list[Settings]]
    ) -> dict[Settings, FloatArray]:
        """Return each candidate's mean loss and error over all held-out rows."""
        calls = [(sample, fold, path) for path in paths for fold in folds]
        progress = "Cross-validating" if flag("verbose", self.verbose) else None
        sums = run_all(_test_path, calls, self.n_jobs, progress)
        means = np.reshape(sums, (len(paths), len(folds), -1, 2)).sum(axis=1)
        means /= sum(fold.test.sum() for fold in folds)
        candidates = [candidate for path in paths for candidate in path]
        return dict(zip(candidates, means.reshape(-1, 2), strict=True))


def _test_path(sample: Sample, fold: Fold, path: list[Settings]) -> FloatArray:
    """Return the summed loss and error on one fold, for candidates that share a scaling."""
    training = ScaledSample.of(sample, fold.train, path[0])
    test = sample.weighted(fold.test)
    utilities = training.scaler._utilities(test.values)
    sums, start = np.full((len(path), 2), np.nan), None
    for place, candidate in enumerate(path):
        try:
            model = minimise_risk(training, candidate, start)
        except InfeasibleError:
            continue
        start, scores = model.warm_start, model.scores(utilities)[:, 0]
        loss = candidate.loss._total(scores, test.targets, test.weights)
        sums[place] = loss, test.weights @ ((scores > 0) != (test.targets > 0))
    return sums


def _least_loss(tried: dict[Settings, FloatArray], among: Iterable[Settings]) -> float:
    """Return the least loss of these candidates; infinity if none could meet the constraints."""
    return float(np.nanmin([np.inf, *(tried[candidate][0] for candidate in among)]))


def _best(tried: dict[Settings, FloatArray]) -> Settings:
    """Return the first candidate with the least loss; the last one if none has a loss."""
    enough = _least_loss(tried, tried) + _TIED_LOSSES
    return next((candidate for candidate in tried if tried[candidate][0] <= enough), [*tried][-1])


def _mixed_scaling(tried: dict[Settings, FloatArray], rows: float) -> Any:
    """Weigh each scaling by its best candidate: on few rows, the winner alone is mostly luck."""
    losses = [_least_loss(tried, (c for c in tried if c.scaling == name)) for name in MIXABLE]
    shares = softmax(-rows * np.array(losses) / _TEMPERATURE).round(2).tolist()
    mixed = {name: share for name, share in zip(MIXABLE, shares, strict=True) if share}
    return mixed if len(mixed) > 1 else next(iter(mixed))


def _arguments(candidate: Settings, total_weight: float) -> dict[str, Any]:
    alpha = candidate.mean_alpha(total_weight)
    return {"scaling": candidate.scaling, "k_additive": candidate.k_additive, "alpha": alpha}


def _is_adaptive(value: Any) -> bool:
    return isinstance(value, str) and value == "adaptive"


def _grid(argument: str, value: Any, adaptive: Iterable[Any]) -> list[Any]:
    if _is_adaptive(value):
        return list(adaptive)
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    values = list(value) if several else [value]
    if not values:
        raise InputError(f"{argument} is empty; give at least one value to try.")
    return values
