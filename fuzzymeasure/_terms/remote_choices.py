"""Bringing each situation's rows together on a Dask cluster.

The client learns which labels each block holds, and gives each situation a home among the blocks
that hold its rows. So only the situations that lie in several blocks are moved.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.choices import Reading, has_repeats, require_weight, targets_of
from fuzzymeasure._inputs.partitions import aligned_parts, kept, reduced, row_count
from fuzzymeasure._inputs.situations import (
    Situations,
    is_per_row,
    read_situation_weights,
    read_situations,
    whole_labels,
)
from fuzzymeasure._inputs.tables import read_table, read_weights
from fuzzymeasure._model.remote_fit import Block, RemoteRows
from fuzzymeasure._terms import remote_rows
from fuzzymeasure._types import Data, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class _Offered(Block):
    """Rows as they were given, whose targets are counts or ranks."""

    situations: Situations
    label_sums: Any


@dataclass(frozen=True, eq=False)
class _Joined(Block):
    total: float
    """The weight of its situations, of which a ranking counts once."""


def read_remote_choices(
    X: Data, outcomes: Data, situation: Data, weights: Data, reading: Reading
) -> tuple[RemoteRows, Block, int]:
    """Return the choices on the cluster, a few made-up ones that span them, and the situations."""
    import dask

    lazy = partial(dask.delayed, pure=False)
    per_row = is_per_row(weights, lambda: row_count(X))
    others = {reading.argument: outcomes, "situation": whole_labels(situation)}
    others["sample_weight"] = weights if per_row else None
    parts, starts = aligned_parts(X, others)
    pairs = zip(starts.tolist(), parts, strict=True)
    given = kept([lazy(_read)(reading, start, *part) for start, part in pairs])
    labels, counts, label_sums, counted = zip(*reduced(given, _survey), strict=True)
    remote_rows.require_same_order(label_sums, others)

    whole = read_situations(pd.concat(labels), sum(sizes := [*map(len, labels)]))
    holders, held = np.repeat(np.arange(len(sizes)), sizes), whole.sums()
    # The homes take turns, so that shuffled rows do not all end up in one block.
    turns = np.cumsum(held) - held + np.arange(held.size) % held
    homes = holders[np.argsort(whole.of_row, kind="stable")[turns]]
    factors = np.ones(held.size) if per_row else read_situation_weights(weights, whole)
    arriving: dict[int, list[Any]] = {}
    for block, own, at in zip(
        given, labels, np.split(whole.of_row, np.cumsum(sizes)), strict=False
    ):
        pieces = lazy(_split)(block, own, homes[at], factors[at])
        for place, home in enumerate(np.unique(homes[at])):
            arriving.setdefault(home, []).append(pieces[place])
    blocks = kept([lazy(_joined)(reading, any(counted), *each) for each in arriving.values()])

    blocks, ends, summaries = remote_rows.surveyed(blocks, _summary)
    totals, by_size = zip(*summaries, strict=True)
    require_weight(total := sum(totals))

    # For each size, a choice of the least of all scores over the greatest, and the reverse.
    shares = (pd.concat(by_size) / total / 2).groupby(level=0).sum()
    targets = np.vstack([targets_of(np.eye(size)[[0, 0]]) for size in shares.index])
    table = remote_rows.spanning(ends, (np.cumsum(targets[:, 1]) + targets[:, 1]) % 2)
    few = Block(table, targets, np.repeat(shares.to_numpy(), 2 * shares.index), 0.0)
    return RemoteRows(kept(blocks), sum(counts), total, None), few, held.size


def _read(reading: Reading, start: int, *parts: Data) -> _Offered:
    (X, outcomes, situation, weights), label_sums = remote_rows.labelled(start, *parts)
    table, situations = read_table(X, "X"), read_situations(situation, count := len(X))
    weights = read_weights(weights, count, may_all_be_zero=True)
    return _Offered(table, reading.outcomes(outcomes, count), weights, 0.0, situations, label_sums)


def _survey(block: _Offered) -> list[tuple[Any, ...]]:
    labels, outcomes = block.situations.labels, block.targets
    return [(labels, outcomes.size, block.label_sums, has_repeats(outcomes))]


def _split(block: _Offered, known: pd.DataFrame, homes: IntArray, factors: FloatArray) -> list[Any]:
    """Return the rows for each of their homes. Dask may have made the block anew, in any order."""
    own, labels = block.situations
    both = read_situations(pd.concat([known, labels]), len(known) + len(labels))
    if not len(both.labels) == len(known) == len(labels):
        raise InputError(remote_rows.CHANGED)
    places = both.of_row[len(known) :][own]
    weights, homes = block.weights * factors[places], homes[places]
    each = (np.flatnonzero(homes == home) for home in np.unique(homes))
    table = block.table
    return [
        (
            replace(table, values=table.values[rows]),
            labels.iloc[own[rows]],
            block.targets[rows],
            weights[rows],
        )
        for rows in each
    ]


def _joined(reading: Reading, counted: bool, *pieces: Any) -> _Joined:
    tables, labels, *numbers = zip(*pieces, strict=True)
    values = np.vstack([table.values for table in tables])
    outcomes, weights = map(np.concatenate, numbers)
    situations = read_situations(pd.concat(labels), len(values))
    weights = situations.shared(weights, "sample_weight")
    rows, targets, origins = reading.arranged([*values.T], situations, outcomes, weights, counted)
    table = replace(tables[0], values=np.asfortranarray(values[rows]))
    return _Joined(table, targets, origins.of_rows(targets), 0.0, float(origins.weights.sum()))


def _summary(block: _Joined) -> tuple[float, pd.Series]:
    """Return its weight, and that of its choices by their size."""
    starts = np.flatnonzero(block.targets[:, 1])
    sizes = np.diff(starts, append=block.weights.size)
    return block.total, pd.Series(block.weights[starts]).groupby(sizes).sum()
