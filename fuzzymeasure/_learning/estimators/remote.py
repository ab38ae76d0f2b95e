"""An estimator's methods on a Dask table, whose rows stay on the cluster wherever they can."""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.partitions import computed_together, mapped_rows, reduced
from fuzzymeasure._inputs.row_order import is_dask, is_dask_frame
from fuzzymeasure._learning.data import remote
from fuzzymeasure._learning.data.dataset import Dataset
from fuzzymeasure._learning.data.targets import read_amounts, standardised
from fuzzymeasure._learning.scaling.directions import direction_words
from fuzzymeasure._learning.scaling.scalings import read_scaling
from fuzzymeasure._terms.risks import EmpiricalRisk
from fuzzymeasure._types import Data, FloatArray

_Method = TypeVar("_Method", bound=Callable[..., Any])
_BY_LABEL = "y or sample_weight has the row labels of X in another order"


def is_dask_table(X: Data) -> bool:
    return is_dask(X) and X.ndim == 2


def read_dataset(
    estimator: Any, X: Data, y: Data, sample_weight: Data
) -> Dataset | remote.RemoteDataset:
    """Return the arguments of `fit`. A Dask table is loaded if it is small, or with a reason."""
    if not is_dask_table(X):
        return Dataset(X, y, sample_weight)
    if not (why := _why_loaded(estimator, X)):
        data = remote.RemoteDataset(X, y, sample_weight, labels=is_classifier(estimator))
        if data.are_in_order and data.row_count > remote.DRAWN_ROWS:
            return data
        why = "" if data.are_in_order else _BY_LABEL
    return Dataset(*computed_together(X, y, sample_weight, why=why))


def lazy_on_dask(method: _Method) -> _Method:
    """Make a method that has a result for each row return a Dask array for a Dask table."""

    @wraps(method)
    def either(self: Any, X: Data) -> Any:
        if not is_dask_table(X):
            return method(self, X)
        # A copy, so that a later fit does not change what has yet to be computed.
        return mapped_rows(partial(either, copy(self)), X)

    return cast(_Method, either)


def score_of(estimator: Any, X: Data, y: Data, sample_weight: Data) -> float:
    """Return the metric of a few made-up rows for each block, which have the sums of its own."""
    estimator._model()
    blocks = remote.each_block(partial(_standing_for, estimator), X, y, sample_weight)
    label_sums, *rows = zip(*reduced(blocks, list), strict=True)
    if not remote.are_in_order(label_sums):
        return estimator.score(*computed_together(X, y, sample_weight, why=_BY_LABEL))
    target, predicted, weights = map(np.concatenate, rows)
    return estimator._score(None, target, predicted, weights)


def _standing_for(
    estimator: Any, label_sums: Any, X: pd.DataFrame, target: pd.Series, weights: FloatArray
) -> list[tuple[Any, ...]]:
    predicted, total = estimator.predict(X), weights.sum()
    if not total:
        return [(label_sums, predicted[:0], predicted[:0], [])]
    if is_classifier(estimator):
        hits, classes = (
            estimator._metric(target, predicted, weights),
            np.asarray(estimator.classes_),
        )
        return [(label_sums, classes[[0, 0]], classes[:2], total * np.array([hits, 1 - hits]))]
    amounts = read_amounts(target)
    pair, errors = (_two_like(each, weights) for each in (amounts, predicted - amounts))
    return [(label_sums, pair, pair + errors, np.full(2, total / 2))]


def _two_like(amounts: FloatArray, weights: FloatArray) -> FloatArray:
    """Return two numbers with the mean and the deviation of these."""
    standard, mean, deviation = standardised(amounts, weights)
    return mean + deviation * standard.any() * np.array([-1, 1])


def _why_loaded(estimator: Any, X: Data) -> str:
    """Return what needs all rows in one process, if anything does."""
    if not estimator._fits_on_cluster:
        return f"a {type(estimator).__name__} needs all rows at once"
    names = tuple(X.columns if is_dask_frame(X) else range(X.shape[1]))
    for name, dtype in zip(names, X.dtypes if is_dask_frame(X) else [X.dtype], strict=False):
        if dtype.kind not in "fiub":
            return f"column {name!r} has the type {dtype}, and not that of a number"
    if "free" in direction_words(estimator.directions, names):
        return "directions has a free column"
    is_word = {k: v for k, v in estimator.get_params(deep=False).items() if isinstance(v, str)}
    needs_rows = {
        "scaling": not set(read_scaling(estimator.scaling)) <= {"rank", "minmax", None},
        "k_additive": "k_additive" in is_word,
        "interactions": "interactions" in is_word,
        "relaxation": estimator.relaxation is not None,
        "solver": is_word.get("solver") != "auto",
        "loss": not _is_smooth(estimator._response().loss),
    }
    argument = next(filter(needs_rows.get, needs_rows), None)
    return f"{argument}={getattr(estimator, argument)!r} needs all rows at once" if argument else ""


def _is_smooth(loss: Any) -> bool:
    try:
        risk = EmpiricalRisk(loss, np.eye(2), [0.25, 0.75])
        risk._require_smooth()
    except InputError:
        return False
    return risk._row_wise
