"""The scalings of rows on a Dask cluster, from sums and tallies that the workers send."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fuzzymeasure._inputs.partitions import kept, reduced
from fuzzymeasure._inputs.rounding import tied
from fuzzymeasure._learning.data.dataset import Sample
from fuzzymeasure._learning.data.remote import RemoteSample
from fuzzymeasure._learning.scaling.additive import AdditiveFit
from fuzzymeasure._learning.scaling.bases import Basis
from fuzzymeasure._learning.scaling.curves import Curve, FittedScaler
from fuzzymeasure._learning.scaling.directions import RankRegression
from fuzzymeasure._learning.scaling.distribution import Distribution
from fuzzymeasure._learning.scaling.effects import bases_of, fit_effects
from fuzzymeasure._learning.scaling.knots import knots_of
from fuzzymeasure._learning.scaling.scalings import Scalings, require_utilities
from fuzzymeasure._learning.scaling.tally import Tally
from fuzzymeasure._types import BoolArray, FloatArray

_BINS = 2000
"""The client knows each column by about so many bins, none of which reaches across a knot."""


class RemoteScalings(Scalings):
    """Those that need no more of a column than its distribution: rank, min-max and none."""

    sample: RemoteSample

    def __init__(self, sample: RemoteSample, directions: Any, bounds: Any, family: str) -> None:
        super().__init__(sample, directions, bounds, family)
        total = sample.weights.sum()
        self._bins = reduced(sample.blocks, _tallies, _joined, partial(_binned, total))
        self.sample = replace(sample, of_all=(self._bins[-1].values, self._bins[-1].weights))

    def fit(self, scaling: Any) -> tuple[FittedScaler, FloatArray]:
        if scaling is None:
            self.sample.summed(_checked_utilities)
        scaler, total, curves = super().fit(scaling)[0], self.sample.weights.sum(), []
        for curve, column in zip(scaler.functions, self._columns, strict=True):
            shares = column.weights / total
            neutral = shares @ curve(column.values) + (1 - shares.sum()) * (curve.missing or 0.0)
            curves.append(replace(curve, neutral=float(np.clip(neutral, 0, 1))))
        scaler = replace(scaler, functions=curves)
        return scaler, scaler.transform(self.sample.values)

    @cached_property
    def _ordered(self) -> dict[int, Distribution]:
        return _placed(self._bins, self.sample)

    @cached_property
    def _effects(self) -> list[Curve]:
        fit = partial(_RemoteAdditiveFit, self._bins)
        return fit_effects(self.sample, self._bases, self.stated, self._family, fit).curves

    @cached_property
    def _regression(self) -> RankRegression:
        """It sees only means and covariances, so a few made-up rows that have those will do."""
        sums = self.sample.summed(partial(_rank_products, self._bins))
        total, means = sums[-1, -1], sums[-1, :-1] / sums[-1, -1]
        variances, axes = np.linalg.eigh(sums[:-1, :-1] / total - np.outer(means, means))
        rows = np.sqrt(len(means) * variances.clip(0))[:, np.newaxis] * axes.T
        rows = np.vstack([rows, -rows])
        return RankRegression(rows[:, :-1], rows[:, -1], np.full(len(rows), total / len(rows)))

    def _turns(self) -> BoolArray:
        """A turn that is large enough to report shows in the rows that were drawn."""
        ranks = _ranks(self._bins, self.sample)
        return RankRegression(ranks[:, :-2], ranks[:, -2], ranks[:, -1]).turning()


@dataclass(frozen=True, eq=False)
class _Bins(Distribution):
    """A distribution whose values are the means of bins, and that has no rows yet.

    Until then, `has_missing` only tells whether it can: a column of nothing but gaps has none.
    """

    edges: FloatArray

    def of_rows(self, column: FloatArray, has_gaps: bool = False) -> Distribution:
        has_gaps &= self.has_missing
        places = self.edges.searchsorted(column, "right") + (has_gaps and np.isnan(column))
        return replace(self, of_row=places, has_missing=has_gaps)


class _RemoteAdditiveFit(AdditiveFit):
    """A fit whose sums run over all rows. The workers keep the design of each block."""

    def __init__(
        self, bins: list[_Bins], bases: list[Basis], signs: Any, sample: RemoteSample, family: str
    ) -> None:
        super().__init__(bases, signs, sample, family)
        self._blocks = kept(sample.each(partial(_additive_fit, bins, family)))

    def summed(self, ask: Callable[[AdditiveFit], Any], *, with_covariance: bool = False) -> Any:
        state = {"coefficients": self.coefficients, "dispersion": self.dispersion}
        state |= {"covariance": self.covariance} if with_covariance else {}
        return reduced(self._blocks, partial(_asked, ask, state))


def _additive_fit(bins: list[_Bins], family: str, part: Sample) -> AdditiveFit:
    fit = AdditiveFit(bases_of(part, _placed(bins, part)), [], part, family)
    fit.bases = []  # the design holds their rows too
    return fit


def _asked(ask: Callable[[AdditiveFit], Any], state: dict[str, Any], fit: AdditiveFit) -> Any:
    vars(fit := copy(fit)).update(state)
    return ask(fit)


def _tallies(part: Sample) -> list[Tally]:
    amounts = part.weights, part.individuals, part.individuals
    return [Tally.of(column, *amounts).bounded() for column in (*part.values.T, part.targets)]


def _joined(ours: list[Tally], theirs: list[Tally]) -> list[Tally]:
    return list(map(Tally.joined, ours, theirs))


def _binned(total: float, tallies: list[Tally]) -> list[_Bins]:
    """Return each column, and then the target, with its knots."""
    columns = []
    for tally in tallies:
        if not (has_values := bool(tally.values.size)):  # then it is constant
            tally = Tally(np.zeros(1), *np.full((3, 1), total))
        tally = Tally.of(tied(tally.values), *tally[1:])
        values, knots = tally.values, knots_of(tally)
        cuts = [
            tally.starts(_BINS),
            values.searchsorted(knots),
            values.searchsorted(knots, "right"),
        ]
        starts = np.setdiff1d(np.concatenate(cuts), [len(values)])
        edges = np.maximum(
            values[starts[1:]] / 2 + values[starts[1:] - 1] / 2,
            np.nextafter(values[starts[1:] - 1], np.inf),
        )
        columns.append(_Bins(*tally.pooled(starts)[:2], starts[:0], knots, has_values, edges))
    return columns


def _placed(bins: list[_Bins], part: Sample) -> dict[int, Distribution]:
    """Return the distribution of each column, with the places of these rows."""
    gaps = part.columns.with_missing
    return {
        place: bins[place].of_rows(part.values[:, place], name in gaps)
        for place, name in enumerate(part.columns.names)
    }


def _ranks(bins: list[_Bins], part: Sample) -> FloatArray:
    """Return the ranks of the columns and of the target, and then a column of ones."""
    columns = [*_placed(bins, part).values(), bins[-1].of_rows(part.targets)]
    return np.array([*(column.row_ranks() for column in columns), np.ones(len(part.targets))]).T


def _rank_products(bins: list[_Bins], part: Sample) -> FloatArray:
    ranks = _ranks(bins, part)
    return ranks.T * part.frequencies @ ranks


def _checked_utilities(part: Sample) -> int:
    for place in range(len(part.columns.names)):
        require_utilities(part, place)
    return 0
