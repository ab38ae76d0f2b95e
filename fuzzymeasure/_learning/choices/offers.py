"""A long table of choices as arrays: each row's situation, alternative and person."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.choices import Reading, has_repeats, require_one_chosen, require_weight
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.situations import (
    Situations,
    read_situations,
    weights_of_situations,
    whole_labels,
)
from fuzzymeasure._inputs.tables import as_series, match_rows, row_label
from fuzzymeasure._learning.data.dataset import Dataset, Sample
from fuzzymeasure._learning.data.individuals import FEWEST_INDIVIDUALS
from fuzzymeasure._learning.data.levels import MOST_LEVELS
from fuzzymeasure._types import BoolArray, Data, FloatArray, IntArray

_NO_LABELS = pd.Index([], dtype=object)
_FIRST_ROWS = 100


@dataclass(frozen=True, eq=False)
class Offers:
    """Training rows. A target is the row's share of its situation's choices, and a weight is that
    of the whole situation. Where there are no `alternatives` or `people`, each row's place is -1.
    """

    sample: Sample
    situation: IntArray
    alternative: IntArray
    person: IntArray
    alternatives: pd.Index
    people: pd.Index

    @property
    def total(self) -> float:
        """The number of choices."""
        return float(self.sample.weights @ self.sample.targets)

    @property
    def units(self) -> IntArray:
        """What is held out or drawn whole: people, or else situations."""
        return self.person if len(self.people) > 1 else self.situation

    @cached_property
    def varying(self) -> BoolArray:
        """Whether each column tells the rows of some situation apart."""
        values, some_row = self.sample.values, np.zeros(self.situation.max() + 1, np.int64)
        some_row[self.situation] = np.arange(len(values))
        others = values.T.take(some_row[self.situation], axis=1).T
        return ((values != others) & ~(np.isnan(values) & np.isnan(others))).any(axis=0)

    def weighted(self, weights: FloatArray) -> "Offers":
        """Return them under other weights, without the rows that then weigh nothing."""
        kept = {
            key: getattr(self, key)[weights > 0] for key in ("situation", "alternative", "person")
        }
        return replace(self, sample=self.sample.weighted(weights), **kept)

    def log_likelihood(self, scores: FloatArray) -> float:
        return float(
            self.sample.weights * self.sample.targets @ log_softmax(scores, self.situation)
        )


def log_softmax(scores: FloatArray, situation: IntArray) -> FloatArray:
    """Return the logarithm of each row's chance within its situation."""
    best = np.full(situation.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, situation, scores)
    behind = scores - best[situation]
    return behind - np.log(np.bincount(situation, np.exp(behind))[situation])


def summing(groups: IntArray, factors: FloatArray) -> sparse.csc_array:
    """Return the matrix that adds up the rows of each group, times these factors."""
    return sparse.csc_array((factors, groups, np.arange(len(factors) + 1)))


def centred(numbers: FloatArray, groups: IntArray) -> FloatArray:
    """Return the numbers less the mean of their group."""
    return numbers - (np.bincount(groups, numbers) / np.bincount(groups).clip(1))[groups]


def holders(
    situation: IntArray, person: IntArray, people: int, individuals: FloatArray, column: FloatArray
) -> FloatArray:
    """Return how many individuals each row adds to its entry, which one chooser's rows may repeat.

    Of one or two people, every level and every value would be rare, so situations count instead.
    """
    owners, kept = situation, individuals > 0
    if people >= FEWEST_INDIVIDUALS:
        owners, individuals = person, kept.astype(np.float64)
    pairs = owners * (len(column) + 1) + pd.factorize(column)[0]
    return individuals * ~pd.Series(2 * pairs + kept).duplicated().to_numpy()


def read_offers(
    X: Data, chosen: Data, situation: Data, alternative: Data, person: Data, sample_weight: Data
) -> Offers:
    """Return all rows, also those that weigh nothing."""
    names = ("X", "chosen", "situation", "alternative", "person", "sample_weight")
    X, chosen, situation, alternative, person, weights = computed_together(
        X, chosen, situation, alternative, person, sample_weight, names=names
    )
    length = len(frame := Dataset(X, None).frame)
    situations = situations_of(situation, X, length)
    of_row, sizes = situations.of_row, situations.sums()
    if not (sizes > 1).any():
        raise InputError(
            "No situation has more than one row, so nothing was chosen over anything. Give the "
            "rows that were offered together the same label in situation."
        )

    counts = read_counts(chosen, X, situations)
    weights = weights_of_situations(weights, situations, X)
    totals = situations.sums(counts)
    require_weight(float((weights * totals).max()))

    offered, alternatives = read_places(alternative, X, "alternative", length)
    chooser, people = read_places(person, X, "person", length)
    if len(alternatives) > min(MOST_LEVELS, max(length / FEWEST_INDIVIDUALS, sizes.max())):
        raise InputError(
            f"alternative has {len(alternatives):,} labels in {length:,} rows, too many to learn "
            "a constant for each. Name the brand or mode of each row, or leave alternative out."
        )
    some_person = np.zeros(len(totals), np.int64)
    some_person[of_row] = chooser
    situations.refuse(
        situations.sums(some_person[of_row] != chooser) > 0,
        "person differs between the rows of {}. If each person's situations are numbered anew, "
        'give both columns, as in situation=table[["person", "task"]].',
    )
    for _, labels in situations.labels.items():
        _refuse_as_criterion(frame, "situation", labels.to_numpy(), of_row)
    _refuse_as_criterion(frame, "alternative", alternatives.to_numpy(), offered)
    _refuse_as_criterion(frame, "person", people.to_numpy(), chooser)
    _refuse_as_criterion(frame, "chosen", counts, np.arange(length))
    data = Dataset(X, None, (weights * totals)[of_row])
    offered, alternatives = _with_weight(offered, alternatives, data.weights)
    chooser, people = _with_weight(chooser, people, data.weights)
    counted = partial(holders, of_row, chooser, len(people))
    sample = data.sample(counts / (totals + (totals == 0))[of_row], holders=counted)
    return Offers(sample, _by_label(situations)[of_row], offered, chooser, alternatives, people)


def situations_of(situation: Data, X: Data, length: int) -> Situations:
    if situation is None or isinstance(situation, str):
        raise InputError(
            "situation must hold a label for each row of X, which the rows that were offered "
            f'together share, as in situation=table["trip"]; got {situation!r}.'
        )
    return read_situations(match_rows(situation, X, "situation"), length)


def read_counts(chosen: Data, X: Data, situations: Situations) -> FloatArray:
    """Return how often each row was chosen."""
    reading = Reading(ranked=False, one_hot=False)
    counts = reading.outcomes(match_rows(chosen, X, "chosen"), len(situations.of_row))
    if not has_repeats(counts):
        require_one_chosen(situations, situations.sums(counts))
    return counts


def read_places(labels: Data, X: Data, argument: str, length: int) -> tuple[IntArray, pd.Index]:
    """Return each row's place among the distinct labels, and those in their order."""
    if labels is None:
        return np.full(length, -1), _NO_LABELS
    series = as_series(match_rows(whole_labels(labels), X, argument), argument, length)
    try:
        codes, distinct = pd.factorize(series, sort=True)
    except TypeError as error:
        raise InputError(f"{argument} must hold labels of one kind: {error}.") from error
    if (codes < 0).any():
        row = row_label(series, int(codes.argmin()))
        raise InputError(f"{argument} is missing at row {row}. Label that row, or drop it.")
    return codes, pd.Index(distinct.tolist(), dtype=object, tupleize_cols=False)


def _with_weight(places: IntArray, labels: pd.Index, weights: FloatArray) -> tuple[Any, pd.Index]:
    """Forget the labels whose rows all weigh nothing."""
    kept = np.bincount(places + 1, weights)[1:] > 0
    return np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[places], labels[kept]


def _by_label(situations: Situations) -> IntArray:
    """Number the situations so that the folds do not depend on the order of the rows."""
    try:
        keys = [pd.factorize(column, sort=True)[0] for _, column in situations.labels.items()]
    except TypeError:  # labels of several types have no order
        return np.arange(len(situations.labels))
    return np.lexsort(keys).argsort()


def _refuse_as_criterion(frame: pd.DataFrame, argument: str, labels: Any, places: IntArray) -> None:
    """Refuse a column that is one of the other arguments, left in the table."""
    for name, column in frame.items() if len(labels) > 1 else ():
        # The first rows tell most columns apart, at no cost.
        parts = (slice(_FIRST_ROWS), slice(None))
        pairs = (
            zip(column.iloc[part].tolist(), labels[places[part]], strict=True) for part in parts
        )
        if all(entry is not pd.NA and entry == label for each in pairs for entry, label in each):
            raise InputError(
                f"Column {name!r} of X is the same as {argument}, so it is no criterion. Drop it "
                "from X."
            )
