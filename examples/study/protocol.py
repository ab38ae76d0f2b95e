"""The protocol: random splits, and one model fitted and tested on one of them."""

import time
import warnings
from typing import NamedTuple

import numpy as np
from errors import StudyError
from models import EXPLAINED, INNER_FOLDS, MAX_CRITERIA, build_model
from sklearn.metrics import roc_auc_score
from threadpoolctl import ThreadpoolController

_THREADS = ThreadpoolController()


class Fit(NamedTuple):
    """One model on one split. `share` is the percentage of the rows that train."""

    data_set: str
    share: int
    seed: int
    model: str


class Outcome(NamedTuple):
    """What a fit gave. Only Choquet models have a `k` and a `scale`; a failure has no figures."""

    seconds: float
    warning: str | None = None
    failure: str | None = None
    error: float | None = None
    auc: float | None = None
    k: int | None = None
    scale: float | None = None
    measure: str | None = None


def plan_fits(data_sets, shares, splits, models):
    """Return all fits, seed by seed, so that a run that stops early has covered the sets evenly."""
    for data in data_sets:
        _check_sizes(data, shares, models)
    return [
        Fit(data.name, share, seed, model)
        for seed in range(splits)
        for data in data_sets
        for share in shares
        for model in models
    ]


def split_rows(y, share, seed):
    """Return training and test rows. A draw that leaves either short of a class is repeated."""
    rng = np.random.default_rng(seed)
    while True:
        train, test = np.split(rng.permutation(len(y)), [round(share / 100 * len(y))])
        if _rarer_count(y[train]) >= INNER_FOLDS and _rarer_count(y[test]):
            return train, test


def run_fit(fit, data):
    """Return the fit with its outcome. Warnings and failures are recorded, not raised."""
    start = time.process_time()
    with _THREADS.limit(limits=1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            figures = _train_and_test(fit, data)
        except Exception as error:  # one failure must not end a run of hours
            figures = {"failure": f"{type(error).__name__}: {error}"}
    messages = sorted({f"{entry.category.__name__}: {entry.message}" for entry in caught})
    return fit, Outcome(time.process_time() - start, "\n".join(messages) or None, **figures)


def _train_and_test(fit, data):
    train, test = split_rows(data.y, fit.share, fit.seed)
    model = build_model(fit.model, data.directions, len(train))
    model.fit(data.X.iloc[train], data.y[train])
    scores, truth = model.decision_function(data.X.iloc[test]), data.y[test]
    return {
        "error": float(np.mean((scores > 0) != truth)),
        "auc": float(roc_auc_score(truth, scores)),
        "k": getattr(model, "k_additive_", None),
        "scale": getattr(model, "scale_", None),
        "measure": model.measure_.to_json() if fit.model == EXPLAINED else None,
    }


def _rarer_count(y):
    return int(min(y.sum(), len(y) - y.sum()))


def _check_sizes(data, shares, models):
    rarer, count = _rarer_count(data.y), len(data.directions)
    for share in shares:
        if share * rarer < 100 * INNER_FOLDS or (100 - share) * rarer < 100:
            raise StudyError(
                f"Data set {data.name!r} has {rarer} rows in its rarer class: too few to expect "
                f"{INNER_FOLDS} of them in {share} % of the rows and one in the rest. Change "
                "--shares or the set's 'threshold'."
            )
    for model in models:
        if count > MAX_CRITERIA.get(model, count):
            raise StudyError(
                f"Data set {data.name!r} has {count} criteria, and the model {model} takes at most "
                f"{MAX_CRITERIA[model]}. List fewer 'criteria', or leave it out of --models."
            )
