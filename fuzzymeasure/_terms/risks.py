"""Terms that tie the measure to data."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fuzzymeasure._coordinates.family import Family
from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import is_numbered
from fuzzymeasure._inputs.equal_rows import effective_count, merge_equal_rows
from fuzzymeasure._inputs.partitions import Aligned, computed_together
from fuzzymeasure._inputs.rounding import distinct_values
from fuzzymeasure._inputs.row_order import is_dask
from fuzzymeasure._inputs.tables import (
    Table,
    as_series,
    index_of,
    match_rows,
    read_columns,
    read_only,
    read_rows,
    read_vector,
    read_weights,
)
from fuzzymeasure._model.blocks import Blocks, Reference
from fuzzymeasure._model.callbacks import Call
from fuzzymeasure._model.closed_forms import is_known
from fuzzymeasure._model.fit import LocalFit
from fuzzymeasure._model.loss import Loss, first_column, gives
from fuzzymeasure._model.parts import Part
from fuzzymeasure._model.remote_fit import RemoteFit, RemoteRows
from fuzzymeasure._model.risk import RiskData
from fuzzymeasure._model.units import Extent
from fuzzymeasure._terms.given_rows import GivenRows
from fuzzymeasure._terms.losses import read_loss
from fuzzymeasure._terms.remote_rows import read_remote
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._terms.term import Atom
from fuzzymeasure._types import Data, FloatArray, IntArray, Name

_SAVED = (
    *("loss", "targets", "weights", "scores", "remote"),
    *("given_rows", "unmerged_count", "whole_total", "total", "as_given", "row_wise"),
)
"""The attributes in a pickle. Merged rows are saved as they are, as the given ones are gone."""


class Risk(Atom):
    """A weighted mean loss over rows, which are kept merged and in an order of their own."""

    _unmerged_count = 0.0
    """If equal rows were merged: how many rows of equal weight those given were worth."""
    _whole_total = 0.0
    """The sum of the weights as given, if they are whole numbers and so may count rows."""
    _total = 0.0
    """The sum of the weights as given, which turns the mean into a sum. Old pickles lack it."""
    _remote: RemoteRows | None = None
    """Rows on a Dask cluster. Those that are held here then only stand in for them."""
    _as_given: IntArray | None = None
    _given: GivenRows | None = None
    """None if the rows are on a Dask cluster, or come from a pickle of 1.1.0 or before."""
    _thresholds = 1
    """How many it subtracts from the scores of a table."""
    _needs_fixed_scale = False
    _row_wise = True
    """False for a loss that may hold data by position, whose rows therefore stay as given."""

    @property
    def _frees_scale(self) -> bool:
        """Whether it has a threshold at any scale, and the scale is free by default."""
        return self._is_tabular and (self._loss.labels or self._loss._has_link)

    @property
    def _is_tabular(self) -> bool:
        """Whether it was given a table, which stands for the scores of the problem's measure."""
        return self._scores._terms[0].reference.variable is None

    @property
    def _threshold_count(self) -> int:
        return self._thresholds * self._is_tabular

    @property
    def _table(self) -> Table:
        return self._scores._terms[0].table

    @property
    def _calls_back(self) -> bool:  # type: ignore[override]
        return not is_known(self._loss)

    def _keep(self, loss: Loss, scores: Scores, targets: FloatArray, weights: FloatArray) -> None:
        """Keep the loss and the rows that differ."""
        columns = [*scores._columns(), *np.atleast_2d(targets.T)]
        self._loss, self._row_wise = loss, loss._is_row_wise(targets)
        if self._row_wise:
            kept, self._weights, self._as_given = merge_equal_rows(columns, weights)
        else:
            kept, relative = np.arange(weights.size), weights / weights.max()
            self._weights = read_only(relative / relative.sum())
        self._scores, self._targets = scores._take(kept), read_only(targets[kept])
        self._given_rows, self._given = weights.size, GivenRows.of(scores, targets, weights)
        self._total = float(weights.max()) * float((weights / weights.max()).sum())
        if weights.max() < 2**53 and (weights == np.round(weights)).all():
            self._whole_total = float(weights.sum())
        if kept.size < np.count_nonzero(weights):
            self._unmerged_count = effective_count(weights)

    def _reweighted(self, factors: FloatArray) -> Self:
        """Return the risk with each weight multiplied by the factor of its given row."""
        assert self._given is not None
        risk, weights = copy(self), self._given.weights * factors
        risk._given = self._given._replace(weights=weights)
        if self._as_given is not None:
            weights = weights[self._given.weights > 0]
            rows, risk._as_given = np.unique(self._as_given[weights > 0], return_inverse=True)
            risk._scores, risk._targets = self._scores._take(rows), read_only(self._targets[rows])
            weights = np.bincount(risk._as_given, weights[weights > 0]).astype(np.float64)
        risk._weights = read_only(weights / weights.sum())
        return risk

    def _row_sets(self) -> IntArray:
        """Return for each kept row a rising number, which the rows of one loss share."""
        return np.arange(self._weights.size)

    def _saved(self) -> dict[str, Any]:
        given = self._given and self._given._asdict()
        return {key: getattr(self, f"_{key}") for key in _SAVED} | {"given": given}

    def _restore(self, **attributes: Any) -> None:
        if given := attributes.get("given"):
            attributes["given"] = GivenRows(**given)
        vars(self).update({f"_{key}": value for key, value in attributes.items()})

    def _references(self) -> list[Reference]:
        return [term.reference for term in self._scores._terms]

    def _inner_atoms(self) -> list[Atom]:
        return [unknown for unknown, _ in self._scores._unknowns]

    def _data(self, criteria: tuple[Name, ...]) -> RiskData:
        levels = np.zeros(self._weights.size, dtype=np.int64) if self._threshold_count else None
        data = self._loss, self._scores._data(criteria)._replace(levels=levels), self._targets
        return RiskData(*data, self._weights, self._row_wise, self._as_given)

    def _extents(self, criteria: tuple[Name, ...]) -> list[tuple[Hashable, Extent]]:
        return self._data(criteria).extents()

    def _bind(self, blocks: Blocks) -> Part | Call:
        if self._is_tabular and blocks.space.measure_count > 1:
            raise InputError(
                f"{blocks.variable(None)} has members, and a table does not say whose each row is. "
                "Give its scores(X, member=...) in the place of the table."
            )
        fit = self._data(blocks.coordinates.criteria if self._is_tabular else ()).part(blocks)
        return RemoteFit(fit, self._remote) if self._remote and isinstance(fit, LocalFit) else fit

    def _criteria(self) -> tuple[Name, ...]:
        shown = [term.table.names for term in self._scores._terms] if self._is_tabular else [()]
        return next((names for names in shown if not is_numbered(names)), shown[0])

    def _shown_rows(self) -> str:
        shape = f"{self._given_rows} rows × {len(self._table.names)} criteria"
        return shape if self._is_tabular else self._scores._shown_for(self._given_rows)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._loss!r}, <{self._shown_rows()}>)"


class EmpiricalRisk(Risk):
    """The weighted mean loss of the scores γ·(C(x) − β), or of your own, against targets.

    Args:
        loss: "squared", "absolute", "poisson", "logistic", "hinge", "squared_hinge", or a `Loss`
            such as `HuberLoss`, `QuantileLoss` or `CustomLoss`.
        X: one row per alternative and one column per criterion, all on one common scale. The
            rows of a Dask array or frame stay on its cluster, which takes a smooth loss. Or
            scores that are built from `variable.scores(X)`, which have no hidden threshold.
        y: one target per row. Labels are 0/1, ±1, booleans or ordered categories, and the larger
            is positive. For a loss of your own it may have several columns; any labels are then
            in the first.
        sample_weight: one non-negative weight per row; a weight of 2 equals a repeated row.
        offset: one number per row that is added to its score, such as the log of an exposure.
    """

    def __init__(
        self, loss: "str | Loss", X: Data, y: Data, sample_weight: Data = None, offset: Data = None
    ) -> None:
        loss = read_loss(loss)
        if is_dask(X) or isinstance(X, Aligned):
            y = _ranked(y) if loss.labels else y
            remote, few, positions = read_remote(X, y, sample_weight, offset)
            scores = Scores._of_table(few.table) + few.shifts
            between = self._keep_checked(loss, scores, few.targets, few.weights, positions)
            self._remote = remote._replace(between_labels=between)
            self._given_rows, self._given = remote.row_count, None
            self._require_smooth()
            return
        names = ("X", "y", "sample_weight", "offset")
        X, y, sample_weight, offset = computed_together(X, y, sample_weight, offset, names=names)
        scores, X = read_scores(X, "X"), labelled_rows(X)
        y = match_rows(y, X, "y")
        targets = read_columns(_ranked(y) if loss.labels else y, "y", len(scores))
        weights = read_weights(match_rows(sample_weight, X, "sample_weight"), len(scores))
        if offset is not None:
            scores += read_vector(match_rows(offset, X, "offset"), "offset", len(scores))
        self._keep_checked(loss, scores, targets, weights, np.arange(len(scores)))

    def _keep_checked(
        self,
        loss: Loss,
        scores: Scores,
        targets: FloatArray,
        weights: FloatArray,
        positions: IntArray,
    ) -> float | None:
        """Keep rows whose targets suit the loss, and return a number between their two labels."""
        targets, between = targets.copy(), None
        if targets.ndim > 1 and is_known(loss):
            raise InputError(
                f"y has {targets.shape[1]} columns, but the loss {loss!r} takes one. Only a loss "
                "of your own can read several."
            )
        loss._require_targets(targets, weights, positions)
        if loss.labels:
            between = _between_labels(labels := first_column(targets), weights, positions)
            labels[:] = np.where(labels > between, 1.0, -1.0)
        self._keep(loss, scores, targets, weights)
        return between

    def _require_smooth(self) -> None:
        loss, table = self._loss, self._table
        additive = Blocks(Family(table.names, 1).coordinates(), offset_count=1)
        part = self._data(table.names).part(additive)
        if isinstance(part, Call) or (part.losses.is_kinked and not gives(loss, "curvature")):
            fault = "needs CVXPY" if isinstance(part, Call) else "has a kink"
            smooth = '"logistic" or "squared_hinge"' if loss.labels else '"squared" or HuberLoss'
            raise InputError(
                f"X is a Dask collection, but the loss {loss!r} {fault}, so a solver would need "
                f"every row at hand. Use a smooth loss, such as {smooth}, or pass X.compute()."
            )


class PairwiseRisk(Risk):
    """The weighted mean loss of noisy comparisons, on the scores γ·(C(better) − C(worse)).

    Args:
        loss: "logistic" (the Bradley–Terry model), or any other classification loss.
        better: the preferred alternative of each comparison, one per row.
        worse: the other one. Rows are paired by position. Both may also be scores.
        sample_weight: one non-negative weight per comparison.
    """

    _thresholds = 0

    def __init__(
        self, loss: "str | Loss", better: Data, worse: Data, sample_weight: Data = None
    ) -> None:
        loss = read_loss(loss)
        if not loss.labels:
            raise InputError(
                f'loss must be a classification loss, such as "logistic" or "hinge"; got {loss!r}.'
            )
        better, worse, sample_weight = computed_together(
            better, worse, sample_weight, names=("better", "worse", "sample_weight")
        )
        first, second = read_scores(better, "better"), read_scores(worse, "worse")
        if isinstance(better, Scores) != isinstance(worse, Scores):
            raise InputError("better and worse must both be tables, or both be scores.")
        shapes = [each._terms[0].table.values.shape for each in (first, second)]
        if len(first) != len(second) or (shapes[0] != shapes[1] and first is not better):
            raise InputError(
                f"better has the shape {shapes[0]} and worse {shapes[1]}; they must match, with "
                "one row per comparison."
            )
        weights = read_weights(sample_weight, len(first))
        leads = replace(first, _index=None) - replace(second, _index=None)
        self._keep(loss, leads, np.ones(weights.size), weights)


def read_scores(data: Data, argument: str) -> Scores:
    """Read scores, or a table that stands for those of the problem's one measure."""
    if isinstance(data, Scores):
        return data
    return replace(Scores._of_table(read_rows(data, argument)), _index=index_of(data))


def labelled_rows(X: Data) -> Data:
    """Return a table as it is, and for scores one that has the labels of their rows."""
    return X._rows if isinstance(X, Scores) else X


def _ranked(labels: Data) -> Data:
    """Return ordered categories as their places in that order, and other labels as they are."""
    if is_dask(labels):
        ordered = getattr(getattr(labels, "dtype", None), "ordered", False) and labels.cat.known
        return labels.cat.codes.mask(labels.isna()) if ordered else labels
    try:
        column = as_series(labels, "y")
    except InputError:  # it may have several columns
        return labels
    if not getattr(column.dtype, "ordered", False):
        return labels
    places = column.cat.codes.mask(column.isna())
    return places if isinstance(labels, pd.Series | pd.DataFrame) else places.to_numpy()


def _between_labels(labels: FloatArray, weights: FloatArray, positions: IntArray) -> float:
    counted = weights > 0
    classes = distinct_values(np.unique(labels[counted]))[0]
    if classes.size == 1:
        raise InputError(
            f"y holds only one class ({classes[0]:g}) among the rows with weight; "
            "a classification loss needs two."
        )
    if classes.size > 2:
        places = distinct_values(labels[counted])[1]
        rarest = np.bincount(places, weights[counted]).argmin()
        raise InputError(
            f"y holds at least {classes.size} different values, but a classification loss takes "
            f"two labels: 0/1, ±1 or booleans. A rare one is {classes[rarest]:g}, at position "
            f"{positions[counted][np.argmax(places == rarest)]}. For ordered classes use "
            "ChoquetOrdinalClassifier."
        )
    return float(classes[0] / 2 + classes[1] / 2)
