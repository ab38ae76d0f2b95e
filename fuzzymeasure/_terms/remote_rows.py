"""Reading a risk's rows where they lie on a Dask cluster, with the checks that others get."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.partitions import aligned_parts, kept, reduced
from fuzzymeasure._inputs.tables import (
    Table,
    as_frame,
    read_columns,
    read_table,
    read_vector,
    read_weights,
)
from fuzzymeasure._model.remote_fit import Block, RemoteRows
from fuzzymeasure._types import Data, FloatArray, IntArray

_SAMPLED = 32
"""So many targets, from the least to the greatest, stand for all of them in choosing units."""
_OTHERS = ("y", "sample_weight", "offset")
CHANGED = (
    "X or another argument gave other rows when Dask computed them again, as after a random step "
    "or the loss of a worker. Write them to one table of files, and make the risk from that."
)


@dataclass(frozen=True, eq=False)
class _Read(Block):
    positions: IntArray
    label_sums: Any
    """For `X` and each of the others, two checksums of its row labels: without and with order."""


def read_remote(
    X: Data, y: Data, weights: Data, offset: Data
) -> tuple[RemoteRows, Block, IntArray]:
    """Return the rows on the cluster, a few made-up rows that span them, and their positions."""
    import dask

    parts, starts = aligned_parts(X, dict(zip(_OTHERS, (y, weights, offset), strict=True)))
    read = dask.delayed(_read_block, pure=False)
    blocks = kept([read(start, *part) for start, part in zip(starts.tolist(), parts, strict=True)])
    blocks, ends, summaries = surveyed(blocks, _summary)
    counts, label_sums, samples = zip(*summaries, strict=True)
    require_same_order(label_sums, _OTHERS)
    few = _thinned(pd.concat(samples))
    if not 0 < (total := float(few["weight"].sum())) < np.inf:
        raise InputError(f"The weights in sample_weight add up to {total:g}; rescale them to 1.")
    rows = RemoteRows(kept(blocks), sum(counts), total, None)

    # Each target comes with the least and with the greatest of all scores.
    table = spanning(ends, np.repeat([True, False], len(few)))
    few = pd.concat([few, few])
    weights, shifts = few.pop("weight").to_numpy(), few.pop("shift").to_numpy()
    return rows, Block(table, read_columns(few, "y"), weights, shifts), few.index.to_numpy()


def require_same_order(label_sums: Any, arguments: Iterable[str]) -> None:
    """Refuse an argument whose checksums show the row labels of `X` in another order."""
    ours, *others = np.sum(label_sums, axis=0)
    for argument, theirs in zip(arguments, others, strict=True):
        if theirs[0] == ours[0] and theirs[1] != ours[1]:
            raise InputError(
                f"{argument} has the row labels of X in another order. Put it in the order of X, "
                f"or pass {argument}.values to match them by position."
            )


def surveyed(
    blocks: list[Any], summary: Callable[[Any], Any]
) -> tuple[list[Any], Sequence[Table], Sequence[Any]]:
    """Return the blocks that hold rows, and for all of them their ends and their `summary`.

    The blocks that are returned raise an error if Dask makes them anew with other rows.
    """
    import dask

    counts, moments, ends, summaries = zip(*reduced(blocks, partial(_survey, summary)), strict=True)
    checked, each = dask.delayed(_unchanged, pure=False), zip(blocks, counts, moments, strict=True)
    return [checked(block, count, own) for block, count, own in each if count], ends, summaries


def _survey(summary: Callable[[Any], Any], block: Block) -> list[tuple[Any, ...]]:
    values = block.table.values
    ends = np.array([values.min(), values.max()] if values.size else [])
    return [(len(values), _moments(block)[0], replace(block.table, values=ends), summary(block))]


@np.errstate(all="ignore")
def _moments(block: Block) -> tuple[FloatArray, FloatArray]:
    """Return sums that change if rows come apart, but not with their order, and their error."""
    values, weights = block.table.values, block.weights
    others = np.column_stack([block.targets, weights, block.shifts + 0 * weights])
    size = max(values.max(initial=0.0), -values.min(initial=0.0)) * np.abs(others).sum(axis=0)
    return values.T @ others, np.finfo(np.float32).eps * size


def _unchanged(block: Block, count: int, moments: FloatArray) -> Block:
    now, error = _moments(block)
    if block.weights.size != count or (np.abs(now - moments) > error).any():
        raise InputError(CHANGED)
    return block


def labelled(start: int, X: Data, *others: Data) -> tuple[list[Data], Any]:
    """Return the parts of a block, each with row labels, and the checksums of their own."""
    positions = pd.RangeIndex(start, start + len(X))
    label_sums = np.array([_label_sums(data, positions) for data in (X, *others)])
    if not hasattr(X, "index"):
        X = as_frame(X, "X").set_axis(positions)
    return [X, *(_labelled(data, positions) for data in others)], label_sums


def _read_block(start: int, *parts: Data) -> _Read:
    (X, y, weights, offset), label_sums = labelled(start, *parts)
    count = len(X)
    table, weights = read_table(X, "X"), read_weights(weights, count, may_all_be_zero=True)
    rows = slice(None) if weights.all() else weights > 0
    return _Read(
        replace(table, values=np.asfortranarray(table.values[rows])),
        read_columns(y, "y", count)[rows],
        weights[rows],
        0.0 if offset is None else read_vector(offset, "offset", count)[rows],
        np.arange(start, start + count)[rows],
        label_sums,
    )


def _labelled(data: Data, positions: pd.Index) -> Data:
    """Label the rows of an array, so that a message names a row among all of them."""
    if data is None or hasattr(data, "index"):
        return data
    return (pd.Series if data.ndim == 1 else pd.DataFrame)(data, index=positions)


def _label_sums(data: Data, positions: pd.Index) -> Any:
    if not hasattr(data, "index"):
        return np.zeros(2, np.uint64)
    hashes = pd.util.hash_pandas_object(data.index).to_numpy()
    return np.array([hashes.sum(), hashes @ positions.to_numpy(np.uint64)])


def spanning(ends: Sequence[Table], is_least: Any) -> Table:
    """Return rows that hold the least of all these ends throughout, or else the greatest."""
    scores = np.concatenate([own.values for own in ends])
    column = np.where(is_least, scores.min(), scores.max())
    return replace(ends[0], values=np.outer(column, np.ones(len(ends[0].names))))


def _summary(block: _Read) -> tuple[int, Any, pd.DataFrame]:
    """Return its size, its checksums, and a few of its targets."""
    rows = pd.DataFrame(block.targets, block.positions)
    few = _thinned(rows.assign(weight=block.weights, shift=block.shifts))
    return len(rows), block.label_sums, few


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep rows with evenly spaced first targets, each with the weight of those up to the next."""
    rows = rows.sort_values(0, kind="stable")
    firsts = np.unique(rows[0], return_index=True)[1]
    if firsts.size > _SAMPLED:
        firsts = firsts[np.linspace(0, firsts.size - 1, _SAMPLED).astype(int)]
    return rows.iloc[firsts].assign(weight=np.add.reduceat(rows["weight"].to_numpy(), firsts))
