"""A model of choices: one value, from which every prediction and explanation follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzymeasure._learning.choices.offers import Offers
from fuzzymeasure._learning.scaling.curves import FittedScaler
from fuzzymeasure._measures.integrals import choquet_shares
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._types import FloatArray, IntArray


class Taste(NamedTuple):
    """γ·μ. At a scale of 0, the measure is a stand-in with equal weights."""

    measure: SetFunction
    scale: float


@dataclass(frozen=True, eq=False)
class ChoiceModel:
    """The scores γ·C(u(x)) + constant, for rows whose alternatives and people are given as places.

    `scalers` and `tastes` have an entry for each alternative if those differ. Their last entry is
    the common one, which the place -1 of an unknown alternative gets.
    """

    scalers: Sequence[FittedScaler]
    tastes: Sequence[Taste]
    constants: FloatArray
    """A line for each person and a column for each alternative, and last those of the unknown."""
    alternatives: pd.Index
    people: pd.Index
    personal: Sequence[Taste] = ()

    def contributions(
        self, values: FloatArray, alternative: IntArray, person: IntArray
    ) -> FloatArray:
        """Return for each row what each criterion adds to its score, and then the constant."""
        utilities, tastes = utilities_of(self.scalers, values, alternative), self.tastes
        person = person if self.personal else np.full(len(values), -1)
        owners = np.where(person < 0, alternative % len(tastes), len(tastes) + person)
        parts = np.empty((len(values), values.shape[1] + 1), order="F")
        parts[:, -1], tastes = self.constants[person, alternative], [*tastes, *self.personal]
        for owner, rows in _rows_by_place(owners):
            measure, scale = tastes[owner]
            parts[rows, :-1] = scale * choquet_shares(measure._storage, utilities[rows])
        return parts

    def log_likelihood(self, offers: Offers) -> float:
        parts = self.contributions(offers.sample.values, offers.alternative, offers.person)
        return offers.log_likelihood(parts.sum(axis=1))


def utilities_of(
    scalers: Sequence[FittedScaler], values: FloatArray, alternative: IntArray
) -> FloatArray:
    utilities = np.empty(values.shape, order="F")
    for place, rows in _rows_by_place(alternative % len(scalers)):
        utilities[rows] = scalers[place].transform(values[rows])
    return utilities


def _rows_by_place(places: IntArray) -> list[tuple[int, IntArray | slice]]:
    if places.size and not np.ptp(places):
        return [(places[0], slice(None))]
    order = np.argsort(places, kind="stable")
    distinct, starts = np.unique(places[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
