"""The estimators that choose their own k, penalty weight and scaling."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.data.targets import unit_of_amounts
from fuzzymeasure._learning.estimators.base import ChoquetEstimator
from fuzzymeasure._learning.estimators.classifier import ChoquetClassifier
from fuzzymeasure._learning.estimators.regressor import ChoquetRegressor
from fuzzymeasure._learning.fitting.arguments import Settings
from fuzzymeasure._learning.fitting.fit import Fit, fit_model, scalings_of
from fuzzymeasure._learning.selection.folds import make_folds, read_sklearn_seed
from fuzzymeasure._learning.selection.held_out import CrossValidation, Result, Scorer
from fuzzymeasure._learning.selection.search import Search
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._types import Data

_RESULTS = "scaling k_additive alpha loss error interactions interaction_cost refits"


class CrossValidated(ChoquetEstimator):
    """An estimator that fits the candidate which does best on held-out rows."""

    # Like scikit-learn's group splitters, this takes routed groups without being asked to.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Cross-validate the candidates, and fit the best on all rows.

        Args:
            X: As for `ChoquetClassifier.fit`.
            y: One target per row.
            sample_weight: As for `ChoquetClassifier.fit`. A row is held out with all its weight.
            groups: One label per row. The rows of a group are held out together. A splitter gets
                them too, and metadata routing requests them by default.
        """
        self._fit(Dataset(X, y, sample_weight, groups))
        return self

    def _best_fit(self, data: Dataset, sample: Sample) -> Fit:
        arguments, rng = self._arguments(sample), read_sklearn_seed(self.random_state)
        folds = make_folds(self.cv, sample, rng, data.groups, classes=is_classifier(self))
        scorer = None if self.scoring is None else Scorer(self, data)
        degree = arguments["response"].degree
        unit = unit_of_amounts(sample.targets) if degree else 1.0
        validation = CrossValidation(sample, folds, scorer, unit, self.n_jobs, self.verbose)
        search = Search(arguments, sample, validation.results)
        best = search.run()
        freed = best.directions is not self.directions
        # If no candidate can meet the constraints, this fit is the one that says why.
        fit = fit_model(scalings_of(sample, best) if freed else search.scalings, best)
        self.best_params_ = self._chosen_arguments(best, fit)
        self.cv_results_ = self._table_of(search.tried, best, fit)
        with np.errstate(over="ignore"):
            self.cv_results_[["loss", "error"]] *= np.float64(unit) ** np.array([degree, 1])
        return fit

    def _chosen_arguments(self, best: Settings, fit: Fit) -> dict[str, Any]:
        chosen = {"scaling": best.scaling, "k_additive": best.k_additive, "alpha": fit.alpha}
        if (used := fit.settings).interactions is not None:
            chosen |= {"k_additive": used.k_additive, "interactions": used.interactions}
        if best.interaction_cost != 1:
            chosen["interaction_cost"] = best.interaction_cost
        if best.directions is not self.directions:
            chosen["directions"] = best.directions
        return chosen | ({"refits": best.refits} if best.refits else {})

    def _table_of(self, tried: dict[Settings, Result], best: Settings, fit: Fit) -> pd.DataFrame:
        weight, columns = float(fit.data.sample.weights.sum()), _RESULTS.split()
        if any(each.directions is not self.directions for each in tried):
            columns.append("directions")
        # Under some losses an adaptive alpha follows the unit of the loss, and a number does not.
        factor = fit.alpha / nominal if (nominal := best.mean_alpha(weight)) else 1.0
        rows = [
            vars(each) | result._asdict() | {"alpha": factor * each.mean_alpha(weight)}
            for each, result in tried.items()
        ]
        return pd.DataFrame(rows, columns=columns if self.scoring is None else [*columns, "score"])


class ChoquetClassifierCV(CrossValidated, ChoquetClassifier):
    """A `ChoquetClassifier` whose k, penalty weight and scaling are chosen by held-out loss.

    The result is still one fuzzy measure over one utility per column, refitted on all rows.
    Scalings and directions are found anew within each fold. With "smooth" curves, a column with no
    stated direction becomes free where that pays.

    Args:
        k_additive: The values to try, or one. "adaptive" tries 1 and, on up to 40 criteria, 2.
            While the last k cuts the loss by 1% or more, it tries the next, up to 130 coefficients.
        interactions: "auto" or a list of sets, in place of `k_additive`; or None. "adaptive" tries
            "auto" beside an adaptive `k_additive`, from 8 criteria. Each fold has its own search.
        alpha: The values to try, or one. "adaptive" tries 0.1, 0.01 and 0.001, each divided by
            the total sample weight.
        interaction_cost: The values to try, or one. "adaptive" is 1. If `alpha` is adaptive too,
            its strongest value is tried with costs of 30 and 3 instead.
        scaling: The values to try, or one. "adaptive" tries "rank", "minmax", "learned" and
            "smooth", and mixes their curves where the held-out loss cannot tell them apart. With
            `bounds` it is "minmax".
        refits: The values to try, or one. "adaptive" tries up to 3, if smooth curves do best
            with interactions.
        scoring: A scorer of scikit-learn or its name, by which to choose in place of the loss.
            The candidate with the highest mean score wins, and scalings are not mixed. It must take
            `sample_weight` if the weights differ.
        cv: A number of stratified folds, a scikit-learn splitter, or (train, test) row numbers.
            Only a number keeps the copies of a row together.
        n_jobs: The number of joblib workers.
        random_state: The seed of the folds, when `cv` is a number.
        verbose: Whether to show a progress bar.

    The other arguments, and what each value means, are as for `ChoquetClassifier`.

    Attributes:
        cv_results_: One row per candidate, in the order tried: its `scaling`, `k_additive`,
            `alpha`, `interactions`, `interaction_cost` and `refits`, and its mean held-out `loss`
            and `error`, which are NaN where no measure meets the constraints. With `scoring` there
            is a `score`. Where `interactions` is not None, `k_additive` is unused. If columns
            were tried as free, there is a column `directions`.
        best_params_: What was refitted, as arguments of `ChoquetClassifier`.

    The other fitted attributes are those of `ChoquetClassifier`.
    """

    _saved_as = "ChoquetClassifierCV"

    def __init__(
        self,
        k_additive: Any = "adaptive",
        *,
        interactions: Any = "adaptive",
        loss: Any = "logistic",
        penalty: Any = "l2",
        alpha: Any = "adaptive",
        interaction_cost: Any = "adaptive",
        scaling: Any = "adaptive",
        directions: Any = "auto",
        bounds: Any = None,
        refits: Any = "adaptive",
        constraints: Any = None,
        threshold_bounds: tuple[float, float] | None = None,
        class_weight: Any = None,
        relaxation: str | None = None,
        pos_label: Any = None,
        scoring: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())


class ChoquetRegressorCV(CrossValidated, ChoquetRegressor):
    """A `ChoquetRegressor` whose k, penalty weight and scaling are chosen by held-out loss.

    The search and its arguments are those of `ChoquetClassifierCV`, with folds that are not
    stratified. The other arguments, and what each value means, are as for `ChoquetRegressor`.

    Attributes:
        cv_results_: As for `ChoquetClassifierCV`. The `loss` is in the unit of `y`, and for
            "poisson" it is half the deviance. The `error` is the mean absolute error.
        best_params_: What was refitted, as arguments of `ChoquetRegressor`.

    The other fitted attributes are those of `ChoquetRegressor`.
    """

    _saved_as = "ChoquetRegressorCV"

    def __init__(
        self,
        k_additive: Any = "adaptive",
        *,
        interactions: Any = "adaptive",
        loss: Any = "squared",
        penalty: Any = "l2",
        alpha: Any = "adaptive",
        interaction_cost: Any = "adaptive",
        scaling: Any = "adaptive",
        directions: Any = "auto",
        bounds: Any = None,
        refits: Any = "adaptive",
        constraints: Any = None,
        relaxation: str | None = None,
        scoring: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())
