"""The folds of cross-validation, as weights of the rows."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import whole_number
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.scaling.directions import RankRegression
from fuzzymeasure._learning.scaling.distribution import mid_ranks
from fuzzymeasure._types import FloatArray, IntArray

_DEFAULT_FOLDS = 5
"""For cv=None with groups, which scikit-learn's default splitter would ignore."""
_SORTED_DECIMALS = 10
"""Columns whose traits agree this far are alike, so the order of summation does not sort them."""


class Fold(NamedTuple):
    """The weight with which each row trains, and that with which it tests."""

    train: FloatArray
    test: FloatArray


def make_folds(
    cv: Any, sample: Sample, rng: Any, groups: IntArray | None = None, *, classes: bool = True
) -> list[Fold]:
    """Return the folds that have a row to test on, and rows of each class to train on."""
    strata = sample.targets if classes else np.zeros(len(sample.targets))
    cv = _DEFAULT_FOLDS if cv is None and groups is not None else cv
    if isinstance(cv, Integral):
        count = whole_number("cv", cv, at_least=2)
        if groups is None:
            folds = _stratified(count, sample, strata, rng)
        else:
            folds = _grouped(count, sample, strata, groups, rng)
    else:
        folds = _split(cv, sample, groups, classes)
    needed = 2 if classes else 1
    usable = [f for f in folds if f.test.any() and len(np.unique(strata[f.train > 0])) == needed]
    if not usable and classes:
        raise InputError(
            "No fold of cv has both classes to train on and a row to test on. Give more rows of "
            "each class, or use ChoquetClassifier."
        )
    if not usable:
        raise InputError(
            "No fold of cv has a row to train on and a row to test on "
            f"(n_samples={np.count_nonzero(sample.weights)}). Give more, or use ChoquetRegressor."
        )
    return usable


def _split(cv: Any, sample: Sample, groups: IntArray | None, classes: bool) -> list[Fold]:
    from sklearn.model_selection import check_cv  # slow to import

    try:
        splitter = check_cv(cv, sample.targets, classifier=classes)
        arguments = {} if groups is None else {"groups": groups}
        splits = list(splitter.split(sample.values, sample.targets, **arguments))
        folds = [Fold(*(_weights_of(rows, sample) for rows in split)) for split in splits]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"cv must be a number of folds, a splitter or a list of (train, test) rows: {error}"
        ) from error
    units = np.arange(len(sample.rows)) if groups is None else groups
    for train, test in folds:
        if (shared := np.isin(units, units[train > 0]) & (test > 0)).any():
            row = f"row {sample.rows[shared].tolist()[0]!r}"
            unit = row if groups is None else f"the group of {row}"
            raise InputError(
                f"A fold of cv both trains and tests on {unit}. Give cv a number of folds, or a "
                "splitter that keeps the two sides apart, as GroupKFold does for groups."
            )
    return folds


def _grouped(
    count: int, sample: Sample, strata: FloatArray, groups: IntArray, rng: Any
) -> list[Fold]:
    """Deal whole groups, the heaviest first, each to the fold that most lacks its classes.

    scikit-learn's StratifiedGroupKFold would count the rows and not their weights.
    """
    kinds, kind = np.unique(strata, return_inverse=True)
    masses = np.zeros((groups.max() + 1, len(kinds)))
    np.add.at(masses, (groups, kind), sample.weights)
    order = rng.permutation(np.flatnonzero(masses.any(axis=1)))
    if len(order) < count:
        raise InputError(
            f"groups has {len(order)} different group(s), too few for cv={count} folds. Lower cv, "
            "or give more groups."
        )
    masses /= masses.sum(axis=0)
    order = order[np.argsort(-masses[order].sum(axis=1).round(_SORTED_DECIMALS), kind="stable")]
    held, fold_of = np.zeros((count, len(kinds))), np.zeros(len(masses), dtype=np.int64)
    for place, group in enumerate(order):
        overlaps = (held @ (masses[group] / masses[group].sum())).round(_SORTED_DECIMALS)
        fold_of[group] = place if place < count else np.argmin(overlaps)
        held[fold_of[group]] += masses[group]
    return _folds(fold_of[groups], count, sample)


def _weights_of(rows: IntArray, sample: Sample) -> FloatArray:
    count = len(sample.weights)
    return sample.weights * np.bincount(np.arange(count)[rows], minlength=count)


def _stratified(count: int, sample: Sample, strata: FloatArray, rng: Any) -> list[Fold]:
    """Deal each class at random, in a way that ignores how rows and columns are arranged.

    A row goes to one fold with all its weight, and so do the copies of one individual.
    """
    kept, weighted = np.flatnonzero(sample.weights), sample.weighted(sample.weights)
    are_copies = weighted.individuals < 1
    keys = np.column_stack([_sorting_keys(weighted), np.where(are_copies, 0, weighted.weights)])
    _, first, kind, sizes = np.unique(keys, True, True, True, axis=0)
    kind, sizes = kind.ravel(), np.where(are_copies[first], 1, sizes)

    dealt, offset = np.zeros((len(sizes), count), dtype=np.int64), 0
    for label in np.unique(strata[kept]):
        left = np.where(strata[kept[first]] == label, sizes, 0)
        total = int(left.sum())
        for fold in range(count):
            size = len(range((fold - offset) % count, total, count))
            dealt[:, fold] += (drawn := rng.multivariate_hypergeometric(left, size))
            left -= drawn
        offset = total

    folds_by_kind = np.repeat(np.tile(np.arange(count), len(sizes)), dealt.ravel())
    turn = pd.Series(kind).groupby(kind).cumcount().to_numpy() % sizes[kind]
    fold_of = np.full(len(sample.weights), -1)
    fold_of[kept] = folds_by_kind[(np.cumsum(sizes) - sizes)[kind] + turn]
    return _folds(fold_of, count, sample)


def _folds(fold_of: IntArray, count: int, sample: Sample) -> list[Fold]:
    tested = (fold_of == fold for fold in range(count))
    return [Fold(sample.weights * ~rows, sample.weights * rows) for rows in tested]


def _sorting_keys(sample: Sample) -> FloatArray:
    """Return the rows in a form that no unit, direction or order of the columns changes."""
    ranks = mid_ranks(sample.values, sample.weights)
    targets = mid_ranks(sample.targets[:, np.newaxis], sample.weights)[:, 0]
    falling = RankRegression(ranks, targets, sample.frequencies).decreasing(
        presume_increasing=False
    )
    ranks = np.where(np.isnan(sample.values), -1.0, np.where(falling, 1 - ranks, ranks))
    centred = targets - np.average(targets, weights=sample.weights)
    traits = [np.average(t, 0, sample.weights) for t in (ranks**2, ranks * centred[:, None])]
    order = np.lexsort(np.round(traits, _SORTED_DECIMALS))
    return np.column_stack([targets, ranks[:, order]])


def read_sklearn_seed(random_state: Any) -> np.random.Generator:
    """Return a generator as it is, or one seeded as scikit-learn reads a `random_state`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    try:
        if isinstance(random_state, Integral):  # as scikit-learn does, without loading it
            state = np.random.RandomState(int(random_state))
        else:
            from sklearn.utils import check_random_state

            state = check_random_state(random_state)
        return np.random.default_rng(state.randint(2**31 - 1))
    except ValueError as error:
        raise InputError(f"random_state must be None, a seed or a generator: {error}") from error
