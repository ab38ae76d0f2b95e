"""`bootstrap`, and the refits of an estimator that it takes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fuzzymeasure._analysis.resampling.draws import times_drawn
from fuzzymeasure._analysis.resampling.intervals import (
    BootstrapIntervals,
    index_intervals,
    index_matrix,
    indices_of,
)
from fuzzymeasure._analysis.resampling.problems import bootstrap_problem
from fuzzymeasure._errors import DegenerateScaleError, InputError
from fuzzymeasure._inputs.arguments import flag, read_confidence, whole_number
from fuzzymeasure._inputs.tables import as_given
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.fitting.fit import fit_model, scalings_of
from fuzzymeasure._learning.scaling.curves import SIGNS
from fuzzymeasure._learning.selection.folds import read_sklearn_seed
from fuzzymeasure._parallel import run_all
from fuzzymeasure._problem.problem import Problem
from fuzzymeasure._types import Data, FloatArray, IntArray, Name

if TYPE_CHECKING:
    from fuzzymeasure._learning.selection.pipelines import Chain


def bootstrap(
    estimator: Any,
    X: Data = None,
    y: Data = None,
    *,
    quantities: Any = None,
    sample_weight: Data = None,
    groups: Data = None,
    refit_directions: bool = False,
    n_resamples: int = 200,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> BootstrapIntervals:
    """Return intervals for the Shapley values, the pair interactions, and a problem's quantities.

    `bootstrap(problem, quantities)` draws the rows or situations of a `Problem`'s risks with
    replacement, and solves it again.

    In `bootstrap(estimator, X, y)`, a copy of the estimator is fitted to all rows, for the
    estimates. Utilities and measure are then refitted on rows drawn with replacement, within each
    class if there are classes. k, the sets that interact, and whatever cross-validation chose stay
    those of the first fit.

    A problem's risks on equally many rows share their draws if they have a column in common, and
    otherwise need `groups`. Rows inside a `CustomTerm` or on a Dask cluster are refused.

    Args:
        estimator: A `Problem`; or one of this package's classifiers or regressors, or a `Pipeline`
            that ends in one, whose other steps are refitted too. It is not changed.
        X: The rows, as for `fit`. After a problem, `quantities` may stand here.
        y: The targets, as for `fit`.
        quantities: For a problem: a term, scores or a `LinearVariable`, or a list of such, or a
            mapping from labels to them.
        sample_weight: One weight per row, which the row keeps each time it is drawn.
        groups: One label per row. Whole groups are then drawn, whatever their classes. For a
            problem it may also map each risk to its labels; equal labels are drawn together.
        refit_directions: Whether each resample finds the directions that were not stated. That
            adds their uncertainty, but reversing a criterion changes what its interactions mean.
        n_resamples: The number of refits.
        confidence: How often an interval is meant to hold the true value.
        n_jobs: The number of joblib workers. It does not change the result.
        random_state: The seed of the draws.
        verbose: Whether to show a progress bar.
    """
    n_resamples = whole_number("n_resamples", n_resamples, at_least=2)
    confidence = read_confidence(confidence)
    progress = "Resampling" if flag("verbose", verbose) else None
    rng = read_sklearn_seed(random_state)
    keeps_directions = not flag("refit_directions", refit_directions)

    if isinstance(estimator, Problem):
        if y is not None or sample_weight is not None or refit_directions:
            raise InputError(
                "A Problem holds its own data, so y, sample_weight and refit_directions do not "
                "apply. Call bootstrap(problem, quantities), with several quantities in a list."
            )
        if X is not None and quantities is not None:
            raise InputError("quantities is given twice, by position and by name. Leave one out.")
        wanted, seeds = quantities if X is None else X, rng.integers(2**63, size=n_resamples)
        return bootstrap_problem(estimator, wanted, groups, seeds, confidence, n_jobs, progress)
    from sklearn.base import clone  # only here, since a Problem needs no scikit-learn

    from fuzzymeasure._learning.selection.pipelines import Chain

    Chain.of(estimator, "estimator")  # before `clone` refuses it in other words
    if X is None or quantities is not None:
        raise InputError("An estimator takes X and y, and only a Problem takes quantities.")

    steps = Chain.of(clone(estimator), "estimator")
    data = given = Dataset(X, y, sample_weight, groups)
    if given.groups is not None and len(np.unique(given.groups[given.weights > 0])) < 2:
        raise InputError("groups has one group, so every resample would be the same. Give more.")
    if steps.front:
        transformed = steps.fit_front(given.X, given.target)
        data = Dataset(transformed, given.target, given.sample_weight, given.groups)
    sample, fit = steps.last._fit(data)
    names = steps.names(sample.columns.names)
    kept = dict(zip(names, fit.scaler.directions, strict=True)) if keeps_directions else None
    settings, raw = replace(fit.settings, verbose=False), given if steps.front else None
    resampler = _Resampler(steps, raw, sample, given.groups, settings, names, kept)

    seeds = rng.integers(2**63, size=n_resamples if fit.scale else 0)
    results = run_all(resampler.refit, [(seed,) for seed in seeds], n_jobs, progress)
    draws = [draw for draw in results if draw is not None]
    if len(draws) < 2:
        raise DegenerateScaleError(
            "The best scale is 0, so the data identify no measure to give intervals for. Check the "
            "directions."
        )
    indices, directions = map(np.array, zip(*draws, strict=True))
    indices = np.pad(indices, ((0, n_resamples - len(draws)), (0, 0)), constant_values=np.nan)
    tables = index_intervals(names, indices_of(fit.measure), indices, confidence)
    shares = {word: (directions == word).mean(axis=0) for word in SIGNS}
    found = None if keeps_directions else pd.DataFrame(shares, index=pd.Index(names))
    return BootstrapIntervals(*tables, confidence, n_resamples, found)


@dataclass(frozen=True, eq=False)
class _Resampler:
    """Draws rows and refits. `raw` is what the steps in front take, if there are any."""

    steps: "Chain"
    raw: Dataset | None
    sample: Sample
    groups: IntArray | None
    settings: Settings
    names: tuple[Name, ...]
    directions: dict[Name, str] | None

    def refit(self, seed: int) -> tuple[FloatArray, list[str]] | None:
        """Return one resample's indices and directions, or None if it identifies no measure."""
        counts = self._draw(np.random.default_rng(seed))
        if self.settings.response.loss.labels and np.ptp(self.sample.targets[counts > 0]) == 0:
            return None
        sample, settings, names = self._resample(counts)
        if self.directions is not None:
            settings = replace(settings, directions=[self.directions.get(i, "auto") for i in names])
        fit = fit_model(scalings_of(sample, settings), settings)
        if not fit.scale:
            return None
        # A criterion that a step in front has dropped gets the place -1, and so the padding.
        places, directions = pd.Index(names).get_indexer(self.names), [*fit.scaler.directions, ""]
        first, second = (places[side] for side in np.triu_indices(len(places)))
        indices = np.pad(index_matrix(fit.measure), (0, 1))[first, second]
        return indices, [directions[place] for place in places]

    def _draw(self, rng: np.random.Generator) -> IntArray:
        """Return how often each row is drawn."""
        kept, count = self.sample.weights > 0, len(self.sample.weights)
        units = np.arange(count) if self.groups is None else self.groups
        by_class = self.groups is None and self.settings.response.loss.labels
        strata = self.sample.targets if by_class else np.zeros(count)
        return times_drawn(rng, np.bincount(units, kept, count) > 0, strata)[units] * kept

    def _resample(self, counts: IntArray) -> tuple[Sample, Settings, tuple[Name, ...]]:
        if self.raw is None:
            return self.sample.weighted(self.sample.weights * counts), self.settings, self.names
        raw, rows = self.raw, np.repeat(np.arange(len(counts)), counts)
        X, y = (part.iloc[rows].reset_index(drop=True) for part in (raw.frame, raw.target))
        steps = self.steps.cloned()
        # A row that is drawn twice is still one individual, so its first copy takes all the weight.
        weights = raw.sample_weight[rows] * (np.diff(rows, prepend=-1) > 0)
        sample = steps.last._sample(Dataset(steps.fit_front(as_given(X, raw.X), y), y, weights))
        sample = replace(sample, individuals=self.sample.individuals[rows])
        # The rows of a Prediction are read by the columns, which the steps in front may change.
        settings = replace(self.settings, constraints=steps.last._arguments(sample)["constraints"])
        names = steps.names(sample.columns.names)
        return sample.weighted(sample.weights * counts[rows]), settings, names
