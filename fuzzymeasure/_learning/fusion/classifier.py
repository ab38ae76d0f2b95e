"""`ChoquetFusionClassifier`: several classifiers, joined by a Choquet integral."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, flag, positive_number
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.tables import as_series, match_rows, read_vector
from fuzzymeasure._learning.data.classes import Classes, as_list, known_places, places_among
from fuzzymeasure._learning.data.dataset import Dataset
from fuzzymeasure._learning.estimators.lifecycle import Estimator, stated_measure
from fuzzymeasure._learning.fitting.arguments import AutoAlpha, solve_options
from fuzzymeasure._learning.fusion import outputs as out
from fuzzymeasure._learning.fusion import sources as src
from fuzzymeasure._learning.fusion.document import read_fusion, saved_fusion
from fuzzymeasure._learning.fusion.pool import Pool, fit_pool, require_size
from fuzzymeasure._learning.fusion.summary import summarise
from fuzzymeasure._parallel import run_all
from fuzzymeasure._solvers.base import DEFAULT_TOLERANCE
from fuzzymeasure._solvers.own import Solver
from fuzzymeasure._terms.variables import read_order
from fuzzymeasure._types import Data, FloatArray, IntArray, Name

_GIVE_BACK = " To predict from features, give from_json the fitted sources as estimators=."


class ChoquetFusionClassifier(ClassifierMixin, Estimator):
    """Fuse the probabilities of several classifiers, the sources, for any number of classes.

    A class gets the score γ·C(log(0.99·p + 0.01)) plus an intercept, where p holds its probability
    under each source, and C is the Choquet integral of a fuzzy measure on the sources. The
    probabilities are the softmax of the scores. The fit minimises their log loss, which is convex.
    With more than 100 classes, 1 / classes takes the place of 0.01.

    Args:
        estimators: Pairs of a name and a classifier, or "drop" in its place. One without
            `predict_proba` gives the softmax of its `decision_function`. With "precomputed", `X`
            holds the sources' probabilities for rows that they were not trained on: an array of the
            shape (rows, classes, sources), or a mapping from names to (rows, classes) tables. The
            columns of a frame are matched to the classes by label; others are in sorted order.
        k_additive: The largest number of sources that interact; None for any measure.
        per_class: Whether each class gets a measure and a scale of its own.
        cv: A number of stratified folds, a splitter or a list of (train, test) rows. The measure is
            fitted to the sources' outputs on the test rows, and the sources then to all rows.
            "prefit" takes them as they are, so `fit` needs rows that they have not seen.
        alpha: The weight of Σ(γ·m(T))² against the mean loss, for the Möbius coefficients of the
            conjugate measure; "auto" is 0.01 / total sample weight.
        interaction_cost: The factor on that penalty for each set of two or more sources. The
            default, far above that of `ChoquetClassifier`, keeps the measure close to additive.
        pull: With `per_class`, the weight against the summed loss of the squared distance from
            each class's coefficients to their mean.
        n_jobs: How many fits of sources run at once, as in scikit-learn.
        solver: As for `Problem.solve`.
        tolerance: As for `Problem.solve`.
        time_limit: As for `ChoquetClassifier`: seconds for each solve for a measure, of which
            many rows take two. The fits of the sources do not count.
        verbose: Whether to show progress.

    Attributes:
        measure_: The `FuzzyMeasure` on the names of the sources; with `per_class`, the mean.
        scale_: γ. If it is 0 the fit warns, and predicts from `intercept_` alone.
        measures_: With `per_class`, a mapping from classes to measures.
        scales_: With `per_class`, the γ of each class.
        intercept_: One number for each class.
        sources_: A frame with each source's `importance`, as `importances` gives it, and its own
            rate of `error`. Both are of the outputs that the measure was fitted to.
        correlations_: For each two sources, the correlation of the probabilities that they gave
            to the true class. Near 1, they are right and wrong on the same rows.
        estimators_: The fitted sources, unless they are precomputed.
        named_estimators_: The same by name.
        alpha_: The penalty weight that was used.
        report_: The solver's report.
        classes_: The labels of `y`, and any others that the sources know, sorted.
    """

    _saved_as = "ChoquetFusionClassifier"
    estimators: Any

    def __init__(
        self,
        estimators: Any = "precomputed",
        *,
        k_additive: int | None = 2,
        per_class: bool = False,
        cv: Any = 5,
        alpha: float | str = "auto",
        interaction_cost: float = 1000.0,
        pull: float = 100.0,
        n_jobs: int | None = None,
        solver: str | Solver = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self._store_arguments(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the sources and the measure. If that fails, the estimator stays as it was.

        Args:
            X: The rows as the sources take them, or their precomputed probabilities.
            y: One label per row.
            sample_weight: As for `ChoquetClassifier`. Sources that are fitted here get it too.
        """
        with self._all_or_nothing():
            for name in ("named_estimators_", "measures_", "scales_"):
                self.__dict__.pop(name, None)
            X, y, sample_weight = computed_together(X, y, sample_weight)
            settings = self._settings()
            if isinstance(self.estimators, str) and self.estimators == "precomputed":
                outputs, places, weights = self._read_outputs(X, y, sample_weight)
            else:
                outputs, places, weights = self._fit_sources(X, y, sample_weight)
            auto = AutoAlpha().weight / weights.sum()
            self.alpha_ = auto if self.alpha == "auto" else float(self.alpha)
            pool, mean, self.report_ = fit_pool(
                outputs, places, weights, alpha=self.alpha_, **settings
            )
            self.measure_, self.scale_ = mean.measures[0], mean.scales.item()
            self.intercept_ = pool.intercepts
            if self.per_class:
                self.measures_ = dict(zip(as_list(self.classes_), pool.measures, strict=True))
                self.scales_ = pool.scales
            self.sources_, self.correlations_ = out.compared(outputs, places, weights)
            self.sources_.insert(0, "importance", pool.importances(outputs, weights))
        return self

    def predict_sources(self, X: Data) -> dict[Name, FloatArray]:
        """Return each source's probabilities of `classes_`, as "precomputed" takes them."""
        check_is_fitted(self, "measure_")
        if sources := getattr(self, "named_estimators_", None):
            (X,) = computed_together(X)
            return {name: src.output_of(name, s, X, self.classes_) for name, s in sources.items()}
        hint = "" if isinstance(self.estimators, str) else _GIVE_BACK
        tables = out.read_tables(X, tuple(self.sources_.index), hint)
        return {name: out.aligned(name, table, self.classes_) for name, table in tables.items()}

    def decision_function(self, X: Data) -> FloatArray:
        """Return the score of each class less their mean; of two, the log-odds of the second."""
        scores = self._scores(X)
        return scores if scores.shape[1] > 2 else scores[:, 1] - scores[:, 0]

    def predict_proba(self, X: Data) -> FloatArray:
        """Return the probability of each of `classes_` for each row."""
        return softmax(self._scores(X), axis=1)

    def predict(self, X: Data) -> np.ndarray:
        """Return the most probable class of each row."""
        places = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_)[places]

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return the accuracy. `y` and `sample_weight` are matched to the rows as in `fit`."""
        predicted = self._scores(X).argmax(axis=1)
        data = _labelled(X, len(predicted), y, sample_weight)
        hits = known_places(data.target, self.classes_) == predicted
        return float(np.average(hits, weights=data.weights))

    def explain(self, X: Data, label: Any = None) -> pd.DataFrame:
        """Return what each source adds to the lead of a class over the mean of all classes.

        That is its exact Shapley value, against sources that are certain of every class alike. A
        row of the result and the class's intercept sum to its log-probability less the mean one.

        Args:
            X: The rows to explain.
            label: The class to explain, or one for each row; by default the predicted one.
        """
        outputs, places = self.predict_sources(X), None
        count, known = out.shape_of(outputs)[0], as_list(self.classes_)
        if label is not None:
            labels = [label] * count if np.ndim(label) == 0 else match_rows(label, X, "label")
            labels = as_series(labels, "label", count).tolist()
            if (places := places_among(labels, known)).min(initial=0) < 0:
                raise InputError(
                    f"label holds {labels[places.argmin()]!r}; the classes are {list_names(known)}."
                )
        parts = self._pool().contributions(outputs, places)
        return pd.DataFrame(parts, _index(X, count), self.sources_.index)

    def importances(self, X: Data, sample_weight: Data = None) -> pd.Series:
        """Return each source's share of the mean absolute value of `explain(X)`.

        Unlike its Shapley value in the measure, that is 0 for a source that tells no class apart.
        """
        outputs = self.predict_sources(X)
        weights = _labelled(X, out.shape_of(outputs)[0], None, sample_weight).weights
        shares = self._pool().importances(outputs, weights)
        return pd.Series(shares, self.sources_.index, name="importance")

    def summary(self) -> str:
        """Return in words which sources matter, repeat each other or complement each other."""
        self._pool()
        return summarise(self)

    @classmethod
    def from_json(cls, text: str | bytes, estimators: Any = None) -> Self:
        """Read the `text` that `to_json` wrote, which holds only the names of the sources.

        Args:
            text: The document.
            estimators: The fitted sources, as pairs or as a mapping such as `named_estimators_`.
                Without them, the model predicts from what `predict_sources` gave.
        """
        fusion = super().from_json(text)
        if estimators is not None:
            sources = src.read_sources(estimators, cls._get_param_names())
            if set(sources) != set(names := fusion.sources_.index.tolist()):
                raise InputError(
                    f"estimators has the names {list_names(list(sources))}, but the model needs "
                    f"{list_names(names)}."
                )
            for name in names:
                src.classes_of(name, sources[name])
            fusion.named_estimators_ = Bunch(**{name: sources[name] for name in names})
            fusion.estimators = list(fusion.named_estimators_.items())
        return fusion

    @property
    def estimators_(self) -> list[Any]:
        return list(self.named_estimators_.values())

    @property
    def n_features_in_(self) -> int:
        return int(self.estimators_[0].n_features_in_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.asarray(self.estimators_[0].feature_names_in_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments; if `deep`, also each source, and its own as `name__argument`."""
        arguments: dict[str, Any] = super().get_params(deep)
        for name, source in src.named_pairs(self.estimators).items() if deep else ():
            own = source.get_params() if hasattr(source, "get_params") else {}
            arguments |= {name: source} | {f"{name}__{key}": value for key, value in own.items()}
        return arguments

    def set_params(self, **params: Any) -> Self:
        """Set any of the arguments that `get_params` returns."""
        self.estimators = params.pop("estimators", self.estimators)
        if set(sources := src.named_pairs(self.estimators)) & set(params):
            self.estimators = [(name, params.pop(name, each)) for name, each in sources.items()]
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags, sources = super().__sklearn_tags__(), src.named_pairs(self.estimators).values()
        theirs = [get_tags(s).input_tags for s in sources if hasattr(s, "__sklearn_tags__")]
        for name in ("allow_nan", "sparse"):
            setattr(tags.input_tags, name, bool(theirs) and all(getattr(t, name) for t in theirs))
        tags.input_tags.three_d_array, tags.input_tags.two_d_array = not sources, bool(sources)
        return tags

    def _settings(self) -> dict[str, Any]:
        """Check the arguments of `fit_pool` before the sources take their time."""
        if not (isinstance(self.alpha, str) and self.alpha == "auto"):
            finite_number('alpha, unless it is "auto",', self.alpha, at_least=0)
        cost = finite_number("interaction_cost", self.interaction_cost, at_least=0)
        pull = positive_number("pull", self.pull) if flag("per_class", self.per_class) else None
        k = read_order(self.k_additive, None)[0]
        settings = {"k_additive": k, "interaction_cost": cost, "pull": pull}
        return settings | solve_options(vars(self)) | {"verbose": self.verbose}

    def _read_outputs(
        self, X: Data, y: Data, sample_weight: Data
    ) -> tuple[out.Outputs, IntArray, FloatArray]:
        tables = out.read_tables(X)
        rows, columns = out.shape_of(tables)
        if np.ndim(y) and len(y) != rows:
            raise InputError(
                f"y has {len(y):,} entries, but X is read as {rows:,} rows, "
                f"{columns:,} classes and {len(tables):,} sources. Give each source a row "
                "for each entry of y, and a column for each class, even of two. For a list of "
                "such tables, pass numpy.stack(tables, axis=2)."
            )
        data = _labelled(tables, rows, y, sample_weight)
        count = data.target.nunique()
        labels = {name: out.labels_of(table, count) for name, table in tables.items()}
        places = self._read_classes(data, labels)
        outputs = {name: out.aligned(name, table, self.classes_) for name, table in tables.items()}
        for name in outputs:
            if labels[name] is None:
                out.warn_of_other_order(name, outputs[name], places, self.classes_)
        return outputs, places, data.weights

    def _fit_sources(
        self, X: Data, y: Data, sample_weight: Data
    ) -> tuple[out.Outputs, IntArray, FloatArray]:
        """Return the outputs for rows that the sources have not seen, with classes and weights."""
        sources, (X,) = src.read_sources(self.estimators, self._get_param_names()), indexable(X)
        data = _labelled(X, X.shape[0] if hasattr(X, "shape") else len(X), y, sample_weight)
        is_prefit = isinstance(self.cv, str) and self.cv == "prefit"
        labels = {n: list(src.classes_of(n, s)) if is_prefit else [] for n, s in sources.items()}
        places = self._read_classes(data, labels)
        if is_prefit:
            self.named_estimators_ = Bunch(**sources)
            outputs = {n: src.output_of(n, s, X, self.classes_) for n, s in sources.items()}
            return outputs, places, data.weights
        folds = src.read_folds(self.cv, X, places)
        weights = None if sample_weight is None else data.sample_weight.copy()
        rows, parts = (X, self.classes_[places], weights), (*folds, None)
        calls = [(*s, rows, part, self.classes_) for s in sources.items() for part in parts]
        progress = "Sources" if self.verbose else None
        done = iter(run_all(src.fit_source, calls, self.n_jobs, progress))
        outputs, self.named_estimators_ = {}, Bunch()
        for name in sources:
            outputs[name] = np.concatenate([next(done) for _ in folds])
            self.named_estimators_[name] = next(done)
        tested = np.concatenate([test for _, test in folds])
        # A row that several folds test on still counts once.
        return outputs, places[tested], data.weights[tested] / np.bincount(tested)[tested]

    def _read_classes(self, data: Dataset, labels: Mapping[Name, list[Any] | None]) -> IntArray:
        """Set `classes_`, given those that some sources know. Return the place of each row."""
        if data.target.dtype.kind == "c":  # in the words that scikit-learn's checks ask for
            raise InputError("Complex data not supported: y must hold the labels of classes.")
        Classes.of(data.target, data.weights)  # two of them must carry weight
        classes = Classes.of(target := data.target, np.ones(len(data.target)))
        known = classes.names
        further = [x for n, own in labels.items() for x in out.further_classes(n, own or [], known)]
        if further:
            both = pd.Series(target.tolist() + further)
            classes = Classes.of(both, np.ones(len(both)))
        self.classes_, rows = classes.labels, int(np.count_nonzero(data.weights))
        k = read_order(self.k_additive, None)[0]
        require_size(rows, len(self.classes_), len(labels), k, self.per_class)
        return classes.places[: len(target)]

    def _pool(self) -> Pool:
        """Return the model that the public attributes state, whoever has set them."""
        check_is_fitted(self, "measure_")
        names, count = tuple(self.sources_.index), len(self.classes_)
        measures = [stated_measure("measure_", self.measure_, names)]
        scales = np.array([finite_number("scale_", self.scale_, at_least=0)])
        if hasattr(self, "measures_"):
            measures = [
                stated_measure(f"measures_[{label!r}]", self.measures_.get(label), names)
                for label in as_list(self.classes_)
            ]
            scales = read_vector(self.scales_, "scales_", count)
        return Pool(measures, scales, read_vector(self.intercept_, "intercept_", count))

    def _scores(self, X: Data) -> FloatArray:
        return self._pool().scores(self.predict_sources(X))

    def _explanation(self, row: Data, baseline: Data) -> tuple[pd.Series, str, str]:
        """Return what `plot.explanation` draws."""
        if not hasattr(self, "named_estimators_") and np.ndim(row) == 2:
            row = np.asarray(row)[np.newaxis]
        if len(parts := self.explain(row)) != 1 or baseline is not None:
            raise InputError("Give one row, and no baseline: a fusion compares a row's classes.")
        (p,), label = self.predict_proba(row), as_list(self.predict(row))[0]
        return parts.iloc[0], f"P({label}) {p.max():.4g}", "log-odds against the mean class"

    def _whose(self) -> str:
        """For the figures: what `measure_` is, if the model has other measures too."""
        return "mean over the classes" * hasattr(self, "measures_")

    def _document(self) -> dict[str, Any]:
        return saved_fusion(self)

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        return read_fusion(cls, document)


def _index(X: Data, count: int) -> pd.Index:
    """Return the labels of the rows: those of a frame, or of the first in a mapping."""
    X = next(iter(X.values())) if isinstance(X, Mapping) else X
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(count)


def _labelled(X: Data, count: int, y: Data, sample_weight: Data) -> Dataset:
    """Match labels and weights to the rows. What those hold is for the sources to read."""
    return Dataset(pd.DataFrame(np.zeros((count, 1)), _index(X, count)), y, sample_weight)
