"""The utilities of a sample's columns under each scaling, and under a mixture of them."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.arguments import finite_number, one_of
from fuzzymeasure._inputs.criteria import require_known
from fuzzymeasure._learning.data.columns import Columns
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.scaling.bases import Basis
from fuzzymeasure._learning.scaling.curves import (
    ROUNDING,
    SIGNS,
    Curve,
    FittedScaler,
    are_utilities,
    stretched,
)
from fuzzymeasure._learning.scaling.directions import RankRegression, read_directions
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._learning.scaling.effects import Effects, bases_of, fit_effects, refit_effects
from fuzzymeasure._learning.scaling.knots import with_knots
from fuzzymeasure._learning.scaling.learned import learned_effects, shape_coefficients
from fuzzymeasure._types import BoolArray, FloatArray, Name

MIXABLE = ("rank", "minmax", "learned", "smooth")
_SCALINGS = ("rank", "ecdf", "minmax", "learned", "smooth", None)
_ENDS = np.array([0.0, 1.0])
_RANK_SHARE = 1e-4
"""This much of the mid-ranks is added to a fitted effect, so that a flat one becomes the ranks."""


def read_scaling(scaling: Any, bounds: Any = None) -> dict[str | None, float]:
    """Return the scalings to use, with positive shares that sum to 1."""
    if bounds is not None and scaling != "minmax":
        raise InputError(
            f"bounds needs scaling='minmax', but scaling is {scaling!r}. Set scaling='minmax', or "
            "bounds=None."
        )
    if not isinstance(scaling, Mapping):
        return {one_of("scaling", scaling, _SCALINGS): 1.0}
    shares = {}
    for name, share in scaling.items():
        known = one_of("A key of scaling", name, MIXABLE)
        shares[known] = finite_number(f"scaling[{name!r}]", share, at_least=0)
    if not (total := sum(shares.values())):
        raise InputError(f"scaling must give some scaling a positive share; got {scaling!r}.")
    return {name: share / total for name, share in shares.items() if share}


class Scalings:
    """The scalings of the rows that carry weight. What they share is computed once, on first use.

    `directions` and `bounds` are a user's arguments, and `family` is as for `AdditiveFit`.
    """

    def __init__(self, sample: Sample, directions: Any, bounds: Any, family: str = "plain") -> None:
        self.sample, self._family = sample.weighted(sample.weights), family
        self.stated = read_directions(directions, sample.columns)
        """Each column's direction, or "auto". That of an unordered column is "free"."""
        self.lines = _lines_between(bounds, sample.columns, self.stated)
        self.effects: Effects | None = None
        """None until a scaling has needed them."""

    def fit(self, scaling: Any) -> tuple[FittedScaler, FloatArray]:
        """Return the utility functions under a scaling, and the utilities of the sample's rows."""
        sample, shares = self.sample, read_scaling(scaling)
        directions = self.directions(shares)
        learned = []
        if "learned" in shares:
            learned = learned_effects(self._columns, directions, self._shape_coefficients)
        curves, rows = [], np.empty(sample.values.shape, order="F")
        for place, (direction, column) in enumerate(zip(directions, self._columns, strict=True)):
            if direction == "free":
                curve = self._effects[place].stretched()
                rows[:, place] = curve(sample.values[:, place])
            else:
                parts = [self._curve(name, place, direction, learned) for name in shares]
                curve = _mixture(parts, list(shares.values()), column.knots)
                if column.has_missing:
                    curve = self._with_missing(curve, place, scaling)
                rows[:, place] = column.at_rows(curve(column.values), curve.missing)
            neutral = float(rows[:, place] @ sample.weights / sample.weights.sum())
            curves.append(replace(curve, neutral=min(neutral, 1.0)))
        return FittedScaler(sample.columns, curves), rows

    def directions(self, shares: Mapping[str | None, float]) -> list[str]:
        """Return each column's direction under these scalings, none of which is "auto"."""
        if "auto" not in self.stated:
            return self.stated
        if "smooth" in shares:
            return [effect.direction for effect in self._effects]
        found = ["decreasing" if falls else "increasing" for falls in self._falling(shares)]
        return [a if a != "auto" else b for a, b in zip(self.stated, found, strict=True)]

    def turning(self, directions: list[str]) -> list[Name]:
        """Return the columns that were given a direction automatically, and clearly have none."""
        if "auto" not in self.stated:
            return []
        turns = self._turns() & (np.array(self.stated) == "auto")
        places = np.flatnonzero(turns & (np.array(directions) != "free"))
        return [self.sample.columns.names[place] for place in places]

    def left_out(self, scaler: FittedScaler, rows: FloatArray) -> FloatArray:
        """Return the utilities `rows` as they would be if no row had seen its own target.

        Stretching undoes the shrinkage of an effect. So a measure that was fitted to the plain
        utilities would value a column for having memorised the targets.
        """
        if self.effects is None or not self.effects.left_out:
            return rows
        weights, rows = self.sample.weights, rows.copy(order="F")
        for place, change in self.effects.left_out.items():
            column, utility = self.sample.values[:, place], rows[:, place]
            learned = np.isnan(column) | (scaler.functions[place].direction == "free")
            # On those rows the utility is linear in the effect, from the mean of any other rows.
            origin = weights if learned.all() else weights * ~learned
            ours, effect = (
                (each - np.average(each, weights=origin))[learned]
                for each in (utility, self._effects[place](column))
            )
            if squares := effect @ effect:
                moved = utility[learned] + ours @ effect / squares * change[learned]
                utility[learned] = np.clip(moved, 0, 1)
        return rows

    def refits(self, slopes: FloatArray) -> Iterator["Scalings"]:
        """Yield ever shorter steps to the smooth curves that suit a measure with these slopes."""
        assert self.effects is not None
        for refit in refit_effects(self.sample, self._bases, self.effects, slopes, self._family):
            other = copy(self)
            other.effects = refit
            yield other

    def _falling(self, shares: Mapping[str | None, float]) -> BoolArray:
        return self._regression.decreasing(presume_increasing=None in shares)

    def _turns(self) -> BoolArray:
        return self._regression.turning()

    def _shape_coefficients(self, features: FloatArray) -> FloatArray:
        return shape_coefficients(features, self.sample)

    @property
    def _effects(self) -> list[Curve]:
        if self.effects is None:
            self.effects = fit_effects(self.sample, self._bases, self.stated, self._family)
        return self.effects.curves

    @cached_property
    def _bases(self) -> list[Basis]:
        return bases_of(self.sample, self._ordered)

    @cached_property
    def _ordered(self) -> dict[int, Distribution]:
        """The columns that have an order, by their places."""
        columns = self.sample.columns
        places = (i for i, name in enumerate(columns.names) if name not in columns.unordered)
        return {place: with_knots(self.sample, place) for place in places}

    @cached_property
    def _columns(self) -> list[Distribution]:
        """A free column is ordered by its effect, so that the other columns can allow for it."""
        return [
            Distribution.of(self._effects[place](self.sample.values[:, place]), self.sample.weights)
            if stated == "free"
            else self._ordered[place]
            for place, stated in enumerate(self.stated)
        ]

    @cached_property
    def _regression(self) -> RankRegression:
        ranks = np.column_stack([column.row_ranks() for column in self._columns])
        targets = Distribution.of(self.sample.targets, self.sample.weights).row_ranks()
        return RankRegression(ranks, targets, self.sample.frequencies)

    def _curve(self, scaling: Any, place: int, direction: str, learned: list[Curve]) -> Curve:
        """Return a column's monotone curve under one scaling."""
        column, name = self._columns[place], self.sample.columns.names[place]
        match scaling:
            case "rank":
                return column.mid_ranks().directed(direction)
            case "minmax":
                return self.lines.get(name, column.min_max()).directed(direction)
            case "ecdf":
                return column.ecdf(direction)
            case "learned":
                return _as_utility(learned[place], column, direction)
            case "smooth":
                return _as_utility(self._effects[place], column, direction)
        require_utilities(self.sample, place)
        return Curve(_ENDS, _ENDS).directed(direction)

    def _with_missing(self, utility: Curve, place: int, scaling: Any) -> Curve:
        """Place "missing" on a curve's scale by the line that best turns it into the effect."""
        column, effect = self._columns[place], self._effects[place]
        assert effect.missing is not None
        mass = column.weights / column.weights.sum()
        ours, theirs = utility(column.values), effect(column.values)
        centred = ours - mass @ ours
        spread = mass @ centred**2
        slope = max(mass @ (centred * theirs) / spread, 0) if spread > ROUNDING**2 else 0.0
        missing = float(mass @ ours + (effect.missing - mass @ theirs) / (slope + _RANK_SHARE))
        if scaling in (None, "ecdf") or self.sample.columns.names[place] in self.lines:
            # These utilities have a meaning of their own, which stretching would spoil.
            return replace(utility, missing=float(np.clip(missing, 0, 1)))
        return replace(utility, missing=missing).stretched()


def _as_utility(effect: Curve, column: Distribution, direction: str) -> Curve:
    """Return a monotone effect stretched to [0, 1]."""
    sign = SIGNS[direction]
    heights = effect.utilities + sign * _RANK_SHARE * column.mid_ranks()(effect.knots)
    # The running maximum only removes rounding.
    return Curve(effect.knots, stretched(np.maximum.accumulate(heights[::sign]))[::sign], direction)


def _mixture(curves: list[Curve], shares: list[float], knots: FloatArray) -> Curve:
    """Return the weighted mean of curves that bend only at `knots`."""
    if len(curves) == 1:
        return curves[0]
    total = np.sum([share * u(knots) for share, u in zip(shares, curves, strict=True)], axis=0)
    return Curve(knots, total / (total.max() or 1.0), curves[0].direction)


def _lines_between(bounds: Any, columns: Columns, stated: list[str]) -> dict[Name, Curve]:
    """Return the increasing line between the bounds of each column that has any."""
    if not isinstance(bounds, Mapping | None):
        raise InputError(f"bounds must be a mapping from names to (low, high); got {bounds!r}.")
    require_known(bounds or {}, columns.names, "bounds")
    lines = {}
    for name, ends in (bounds or {}).items():
        where = f"bounds[{name!r}]"
        knots = [finite_number(where, end) for end in ends] if np.shape(ends) == (2,) else []
        if not knots or knots[0] >= knots[1]:
            raise InputError(f"{where} must be (low, high) with low < high; got {ends!r}.")
        if stated[columns.names.index(name)] == "free":
            raise InputError(
                f"{where} cannot apply: the column is free or unordered, so its utility is "
                "learned and is no line. Drop its bounds."
            )
        if any(isinstance(entry, Real) for entry in columns.categories.get(name, ())):
            raise InputError(
                f"{where} cannot apply: the column's categories are numbers in an order of "
                "their own, so only their places count. Convert the column to plain numbers."
            )
        lines[name] = Curve(np.array(knots), _ENDS)
    return lines


def require_utilities(sample: Sample, place: int) -> None:
    name, column = sample.columns.names[place], sample.values[:, place]
    if not (inside := are_utilities(column) | np.isnan(column)).all():
        raise InputError(
            f"With scaling=None every column must be a utility in [0, 1], but column {name!r} of X "
            f"runs from {np.nanmin(column):.8g} to {np.nanmax(column):.8g}, and is outside at row "
            f"{sample.rows[~inside].tolist()[0]!r}. Choose a scaling, such as 'rank'."
        )
