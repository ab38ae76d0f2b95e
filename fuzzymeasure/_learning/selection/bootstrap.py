"""How much the Shapley values and interactions would vary with another sample."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fuzzymeasure._errors import DegenerateScaleError, InputError, warn
from fuzzymeasure._inputs.arguments import finite_number, flag, whole_number
from fuzzymeasure._learning.estimators.base import ChoquetEstimator
from fuzzymeasure._learning.fitting.minimise import ScaledSample, minimise_risk
from fuzzymeasure._learning.fitting.settings import Settings, read_generator
from fuzzymeasure._learning.inputs.samples import Sample
from fuzzymeasure._learning.selection.parallel import run_all
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import Data, FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapIntervals:
    """Percentile intervals from `bootstrap`, as frames with `estimate`, `low` and `high`."""

    _shapley: pd.DataFrame
    _interactions: pd.DataFrame
    confidence: float
    n_resamples: int

    @property
    def shapley(self) -> pd.DataFrame:
        """One row a criterion."""
        return self._shapley.copy()

    @property
    def interactions(self) -> pd.DataFrame:
        """One row a pair of criteria."""
        return self._interactions.copy()

    def __repr__(self) -> str:
        return (
            f"{100 * self.confidence:g}% intervals from {self.n_resamples} resamples\n\n"
            f"Shapley values\n{self._shapley.round(3)}\n\n"
            f"Interactions\n{self._interactions.round(3)}"
        )


def bootstrap(
    estimator: ChoquetEstimator,
    X: Data,
    y: Data,
    *,
    sample_weight: Data = None,
    n_resamples: int = 200,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> BootstrapIntervals:
    """Return intervals for the Shapley values and the pair interactions of an estimator.

    A copy of the estimator is fitted to all rows, for the estimates. Utilities and measure are then
    refitted on rows drawn with replacement, within each class if there are classes. The directions
    stay those of the first fit, because reversing a criterion changes what its interactions mean;
    so do k, the sets that interact, and whatever cross-validation chose.

    Args:
        estimator: One of this package's classifiers or its regressor. It is not changed.
        X: The rows, as for `fit`.
        y: The targets, as for `fit`.
        sample_weight: One weight a row, which the row keeps each time it is drawn.
        n_resamples: The number of refits.
        confidence: The share of the refits that an interval holds.
        n_jobs: The number of joblib workers. It does not change the result.
        random_state: The seed of the draws.
        verbose: Whether to show a progress bar.
    """
    if not isinstance(estimator, ChoquetEstimator):
        raise InputError(
            f"estimator must be one such as ChoquetClassifier(); got {type(estimator).__name__}."
        )
    n_resamples = whole_number("n_resamples", n_resamples, at_least=2)
    if not 0 < finite_number("confidence", confidence) < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    progress = "Resampling" if flag("verbose", verbose) else None
    rng = read_generator(random_state)
    fitted = clone(estimator).fit(X, y, sample_weight)
    sample = fitted._read(X, y, sample_weight)
    sample = sample.weighted(sample.weights)
    settings = replace(
        fitted._settings,
        directions=fitted.directions_.tolist(),
        k_additive=fitted.k_additive_,
        interactions=fitted.interactions_,
        verbose=False,
    )
    seeds = rng.integers(2**63, size=n_resamples if fitted.scale_ else 0)
    results = run_all(_refit, [(sample, settings, s) for s in seeds], n_jobs, progress)
    draws = [indices for indices in results if indices is not None]
    if len(draws) < 2:
        raise DegenerateScaleError(
            "The best scale is 0, so the data identify no measure to give intervals for. Check the "
            "directions."
        )
    if left_out := n_resamples - len(draws):
        warn(
            f"{left_out} of {n_resamples} resamples identify no measure and are left out, so the "
            "intervals are too narrow."
        )
    return _intervals(fitted.measure_, np.array(draws), float(confidence))


def _refit(sample: Sample, settings: Settings, seed: int) -> FloatArray | None:
    rng, count = np.random.default_rng(seed), len(sample.weights)
    strata = sample.targets if settings.loss.labels else np.zeros(count)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    drawn = np.concatenate([rng.choice(rows, len(rows)) for rows in members])
    weights = sample.weights * np.bincount(drawn, minlength=count)
    model = minimise_risk(ScaledSample.of(sample, weights, settings), settings)
    return _indices(model.measure) if model.scale else None


def _indices(measure: SetFunction) -> FloatArray:
    """Return the Shapley values, followed by the interactions of the pairs."""
    pairs = np.triu_indices(len(measure.criteria), 1)
    return np.append(measure.shapley_values(), measure.interaction_matrix().to_numpy()[pairs])


def _intervals(measure: SetFunction, draws: FloatArray, confidence: float) -> BootstrapIntervals:
    low, high = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    table = pd.DataFrame({"estimate": _indices(measure), "low": low, "high": high})
    names, count = pd.Index(measure.criteria), len(measure.criteria)
    pairs = pd.MultiIndex.from_arrays([names[side] for side in np.triu_indices(count, 1)])
    shapley, interactions = table.iloc[:count].set_axis(names), table.iloc[count:].set_axis(pairs)
    return BootstrapIntervals(shapley, interactions, confidence, len(draws))
