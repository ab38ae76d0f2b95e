"""Percentile intervals, in which a resample without a value counts as the worst for either end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fuzzymeasure._errors import InputError
from fuzzymeasure._measures.set_function import SetFunction
from fuzzymeasure._pickling import Picklable
from fuzzymeasure._types import FloatArray, IntArray, Name


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapIntervals(Picklable):
    """Percentile intervals from `bootstrap`, as frames with `estimate`, `low` and `high`.

    They are widened for few rows, groups or resamples. A resample that gives no value, because it
    identifies no measure or its solve is not optimal, counts as the worst for both ends. In
    `quantities` that is infinite. They do not show where several measures fit equally well.

    Attributes:
        confidence: How often an interval is meant to hold the true value.
        n_resamples: The number of resamples behind the intervals.
    """

    _shapley: pd.DataFrame | None
    _interactions: pd.DataFrame | None
    confidence: float
    n_resamples: int
    _directions: pd.DataFrame | None = None
    _quantities: pd.DataFrame | None = None

    @property
    def shapley(self) -> pd.DataFrame:
        """The interval of each criterion's Shapley value; with members, that of their mean."""
        return _of_one_measure(self._shapley)

    @property
    def interactions(self) -> pd.DataFrame:
        """The interval of each pair's interaction index; with members, that of their mean."""
        return _of_one_measure(self._interactions)

    @property
    def directions(self) -> pd.DataFrame | None:
        """How often each criterion had each direction, or None without `refit_directions`."""
        return None if self._directions is None else self._directions.copy()

    @property
    def quantities(self) -> pd.DataFrame | None:
        """The interval of each quantity, by its key or its repr, or None if none was asked for."""
        return None if self._quantities is None else self._quantities.copy()

    def __repr__(self) -> str:
        tables = (
            ("Quantities", self._quantities, 3),
            ("Shapley values", self._shapley, 3),
            ("Interactions", self._interactions, 3),
            ("Directions", self._directions, 2),
        )
        return f"{100 * self.confidence:g}% intervals from {self.n_resamples} resamples" + "".join(
            f"\n\n{title}\n{table.round(digits)}"
            for title, table, digits in tables
            if table is not None
        )


def _of_one_measure(table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise InputError(
            "The problem has no single measure. Give bootstrap quantities such as "
            "Shapley(name, of=variable), and read them from .quantities."
        )
    return table.copy()


def expanded(confidence: float, units: float, resamples: int) -> float:
    """Return the share of the resamples that an interval must hold to have this confidence.

    Percentiles act like a normal quantile on a variance that is divided by n, where Student's and
    n − 1 are due. And B draws part the line into B + 1 equally likely pieces, not B − 1.
    """
    reach = scipy.special.stdtrit(units - 1, (1 + confidence) / 2) * np.sqrt(units / (units - 1))
    return min(1.0, float(2 * scipy.special.ndtr(reach) - 1) * (resamples + 1) / (resamples - 1))


def percentiles(
    estimates: FloatArray,
    draws: FloatArray,
    confidence: float,
    least: Any = -np.inf,
    most: Any = np.inf,
) -> pd.DataFrame:
    """Return an interval for each column of the draws, where NaN stands for `least` or `most`."""
    table = pd.DataFrame({"estimate": estimates})
    for name, side, bound, outer in (("low", -1, least, np.fmin), ("high", 1, most, np.fmax)):
        worst = outer(bound, outer.reduce(draws))
        with np.errstate(invalid="ignore"):  # to interpolate toward an infinite end gives NaN
            end = np.quantile(
                np.where(np.isnan(draws), worst, draws), (1 + side * confidence) / 2, 0
            )
        table[name] = np.where(np.isfinite(end), end, worst)
    return table


def index_matrix(measure: SetFunction) -> FloatArray:
    """Return the interaction index of each pair, with the Shapley values on the diagonal."""
    return measure.interaction_matrix().to_numpy() + np.diag(measure.shapley_values())


def indices_of(measure: SetFunction) -> FloatArray:
    """Return the upper triangle of `index_matrix`."""
    return index_matrix(measure)[np.triu_indices(len(measure.criteria))]


def index_intervals(
    criteria: tuple[Name, ...],
    estimates: FloatArray,
    draws: FloatArray,
    confidence: float,
    *,
    monotone: bool = True,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the intervals of single criteria and of pairs, from triangles like `indices_of`."""
    first, second = np.triu_indices(len(criteria))
    bounds = (np.where(first == second, 0.0, -1.0), 1.0) if monotone else ()
    table = percentiles(estimates, draws, confidence, *bounds)
    return singles_and_pairs(table, criteria, first, second)


def singles_and_pairs(
    table: pd.DataFrame, criteria: tuple[Name, ...], first: IntArray, second: IntArray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split and label a table whose rows stand for these entries of `index_matrix`."""
    names, single = pd.Index(criteria), first == second
    pairs = pd.MultiIndex.from_arrays([names[first[~single]], names[second[~single]]])
    return table[single].set_axis(names[first[single]]), table[~single].set_axis(pairs)
