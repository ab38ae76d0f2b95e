"""Whether more of a criterion is better or worse: as the user says, or as the data show."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import one_of
from fuzzymeasure._inputs.criteria import is_numbered, require_known
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.scaling.curves import ROUNDING
from fuzzymeasure._types import BoolArray, FloatArray, Name

_DIRECTIONS = ("increasing", "decreasing", "auto", "free")
_RIDGE = 0.3
"""Keeps duplicated columns solvable. It weighs as much as about four rows of uniform ranks."""
_SIGNIFICANT = 2.0
"""From this many standard errors on, a coefficient's sign gives the direction."""
_SIGNIFICANT_TURN = 5.0
"""A turn is reported if the slopes before and after it are this many standard errors from 0."""
_LEAST_TURN = 0.125
"""Each side of a reported turn also moves the target's rank, which runs from 0 to 1, this far."""
_TURNING_POINTS = (-0.2499, 0.0001, 0.2501)
"""Where turns are sought: the quartiles of the centred ranks, off the values that ranks take."""


def read_directions(directions: Any, columns: Columns) -> list[str]:
    """Return "increasing", "decreasing", "free" or "auto" for each criterion.

    An unordered column is "free". One word for all columns speaks of those that have an order.
    """
    words = direction_words(directions, columns.names)
    for place, (name, word) in enumerate(zip(columns.names, words, strict=True)):
        if name in columns.unordered:
            if word in ("increasing", "decreasing") and not isinstance(directions, str):
                raise InputError(
                    f"In directions, {name!r} is {word}, but that column of X holds text or "
                    "unordered categories. Give it an order, as pd.Categorical(column, [first, "
                    "..., last], ordered=True) does, or leave its direction out."
                )
            words[place] = "free"
    return words


def direction_words(directions: Any, criteria: Sequence[Name]) -> list[str]:
    if isinstance(directions, pd.Series):
        labels = directions.index
        by_name = set(labels) <= set(criteria) or not (is_numbered(labels) or is_numbered(criteria))
        if by_name and (twice := labels[labels.duplicated()].tolist()):
            raise InputError(f"directions names {twice[0]!r} twice; give it one direction.")
        directions = directions.to_dict() if by_name else directions.tolist()
    if isinstance(directions, Mapping):
        require_known(directions, criteria, "directions")
        entries = [directions.get(name, "auto") for name in criteria]
    elif isinstance(directions, Iterable) and not isinstance(directions, str | set | frozenset):
        entries = list(directions)
    else:
        return [one_of("directions", directions, _DIRECTIONS)] * len(criteria)
    if len(entries) != len(criteria):
        raise InputError(
            f"directions has {len(entries)} entries for {len(criteria)} criteria. Give one for "
            "each, or a mapping from names."
        )
    return [
        one_of(f"In directions, the entry for {name!r}", entry, _DIRECTIONS)
        for name, entry in zip(criteria, entries, strict=True)
    ]


class RankRegression:
    """The regression of the target's ranks on those of all columns."""

    def __init__(self, ranks: FloatArray, target_ranks: FloatArray, weights: FloatArray) -> None:
        self._weights = weights
        self._ranks = ranks = ranks - np.average(ranks, axis=0, weights=weights)
        target_ranks = target_ranks - np.average(target_ranks, weights=weights)
        gram, self._covariances = ranks.T * weights @ ranks, (weights * target_ranks) @ ranks
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
        self._coefficients = inverse @ self._covariances
        self._residuals = target_ranks - ranks @ self._coefficients
        self._noise = np.average(self._residuals**2, weights=weights)
        self._errors = np.sqrt(self._noise * np.abs(np.einsum("ij,ji->i", inverse @ gram, inverse)))

    def decreasing(self, *, presume_increasing: bool) -> BoolArray:
        """Tell for each column whether the target falls with it while the others stand still.

        That is the sign of its coefficient. Where that sign is not clear, the column's own
        correlation decides, unless it is presumed to be increasing.
        """
        falls_alone = self._covariances < -ROUNDING * self._weights.sum()
        signs = self.clear_signs()
        return np.where(signs, signs < 0, falls_alone & (not presume_increasing))

    def clear_signs(self) -> FloatArray:
        """Return the sign of each column's coefficient, or 0 where chance could explain it."""
        clear = np.abs(self._coefficients) > _SIGNIFICANT * self._errors + ROUNDING
        return np.sign(self._coefficients) * clear

    def turning(self) -> BoolArray:
        """Tell for each column whether the target clearly falls on one side and rises on the other.

        Each side has a line of its own. A parabola would find a turn in any sharp bend.
        """
        weights = np.array([self._weights, self._weights * self._residuals])

        def sums_above(point: float) -> FloatArray:
            powers, sums = (self._ranks > point).astype(np.float64), []
            for _ in range(3):
                sums.append(weights @ powers)
                powers *= self._ranks
            return np.array(sums)

        whole, turns = sums_above(-np.inf), np.zeros(self._ranks.shape[1], dtype=bool)
        for point in _TURNING_POINTS:
            above = sums_above(point)
            after = self._significant_slopes(above, 0.5 - point)
            turns |= after * self._significant_slopes(whole - above, 0.5 + point) < 0
        return turns

    def _significant_slopes(self, sums: FloatArray, width: float) -> FloatArray:
        """Return each slope on one side, or 0, from the sums of 1, rank and rank² there.

        Each is summed with the weights, and with the weights times the residuals.
        """
        (mass, residual), (total, product), (squares, _) = sums
        mean = total / np.maximum(mass, ROUNDING)
        spread = np.maximum(squares - mean * total, 0) + _RIDGE
        slopes = self._coefficients + (product - mean * residual) / spread
        errors = np.sqrt(self._noise / spread + self._errors**2)
        least = np.maximum(_SIGNIFICANT_TURN * errors, _LEAST_TURN / width)
        return np.where((np.abs(slopes) > least) & (spread > 2 * _RIDGE), slopes, 0)
