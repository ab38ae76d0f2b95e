"""Dask arrays and frames as lists of lazy blocks of rows. Dask is imported only if one is given."""

import contextlib
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError, SolverError, warn
from fuzzymeasure._inputs.row_order import (
    are_of_one_frame,
    has_fixed_order,
    is_dask,
    is_dask_frame,
    is_shuffled,
    require_known_order,
)
from fuzzymeasure._types import Data, IntArray

_WAY_OUT = "Make the risk anew, and solve while its client is open."
_FAN_IN = 8
"""So many results are combined at once, on the cluster, so that the client gets only one."""


class Aligned(NamedTuple):
    """Lazy blocks of a table, each with the same rows of other arguments, and where they start."""

    parts: list[tuple[Any, ...]]
    starts: IntArray


def computed_together(
    *arguments: Data,
    names: Sequence[str] = ("X", "y", "sample_weight", "groups"),
    why: str = "this call cannot leave it on the cluster",
) -> tuple[Data, ...]:
    """Return the arguments with their Dask collections loaded, and each row still in one piece.

    A collection may be an argument, or a column in a mapping. `names` are for messages. Without
    a reason `why`, there is no warning.
    """
    if "dask" not in sys.modules:
        return arguments
    named = list(zip(names[: len(arguments)], arguments, strict=True))
    given: dict[str, Data] = {}
    for name, data in named:
        if isinstance(data, Mapping):
            given |= {f"{name}[{key!r}]": column for key, column in data.items()}
        else:
            given[name] = data
    if not (lazy := {name: data for name, data in given.items() if is_dask(data)}):
        return arguments
    rows = {name: data for name, data in given.items() if not (data is None or np.isscalar(data))}
    if not are_of_one_frame(rows.values()):
        require_known_order(rows)
    if why:
        warn(
            f"{next(iter(lazy))} is a Dask collection, and is loaded whole into this process, "
            f"since {why}. Call .compute() first if that is meant."
        )
    for is_frame in (True, False):  # Dask optimises frames and arrays apart
        kind = {name: data for name, data in lazy.items() if is_dask_frame(data) == is_frame}
        given.update(zip(kind, _computed(*kind.values()), strict=True))
    return tuple(
        given[name] if name in given else {key: given[f"{name}[{key!r}]"] for key in data}
        for name, data in named
    )


def aligned_parts(X: Data, others: dict[str, Data]) -> Aligned:
    """Return each block of `X` with the same rows of the others, and where the blocks start."""
    if isinstance(X, Aligned):
        return X
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows; this Dask collection has {X.ndim} dimensions."
        )
    given = {"X": X} | {
        name: _rows(data, name) for name, data in others.items() if data is not None
    }
    parts = _parts(given)
    ends = _ends(given, parts)
    for argument in given:
        if ends[argument][-1] != ends["X"][-1]:
            raise InputError(
                f"{argument} has {ends[argument][-1]} entries for {ends['X'][-1]} rows; they must "
                "match."
            )
        if not np.array_equal(ends[argument], ends["X"]):
            parts[argument] = _recut(parts[argument], ends[argument], ends["X"])
    if not (filled := np.flatnonzero(np.diff(ends["X"]))).size:
        raise InputError("X has no rows; give at least one.")
    names = ("X", *others)
    blocks = [tuple(parts[name][at] if name in parts else None for name in names) for at in filled]
    return Aligned(blocks, ends["X"][filled])


def mapped_rows(function: Callable[[Any], np.ndarray], X: Data) -> Any:
    """Return `function` of each block of a table, as one Dask array of a known length."""
    import dask
    from dask.array import Array
    from dask.highlevelgraph import HighLevelGraph

    like = function(X._meta if is_dask_frame(X) else np.empty((0, X.shape[1])))
    if is_shuffled(X) and not has_fixed_order(X):
        warn(
            "Dask gives the rows of X in another order each time, as it does after a merge or "
            "shuffle, so these results cannot be matched with them. Call .persist() on X first."
        )
    lazy, parts = dask.delayed(function, traverse=False, pure=False), _own_parts(X)
    lengths = tuple(np.diff(_ends({"X": X}, {"X": parts})["X"]).tolist())
    # Concatenating would drop empty blocks, and the rest would not match the partitions of X.
    results, name = [*map(lazy, parts)], f"rows-{uuid4().hex}"
    tasks = {(name, at, 0)[: like.ndim + 1]: each.key for at, each in enumerate(results)}
    graph = HighLevelGraph.from_collections(name, tasks, results)
    return Array(graph, name, (lengths, *zip(like.shape[1:])), meta=like)


def row_count(data: Data) -> int:
    return int(_ends({"X": data}, {"X": _own_parts(data)})["X"][-1])


def kept(blocks: list[Any]) -> list[Any]:
    """Return the blocks, held in the workers' memory if there is a cluster.

    Dask keeps their recipes too, and makes anew those of a worker that is lost. Without a cluster
    they would be held by this process, so they stay lazy.
    """
    import dask

    try:
        from distributed import get_client

        get_client()
    except (ImportError, ValueError):
        return blocks
    return list(dask.persist(*blocks))


def reduced(
    blocks: Sequence[Any],
    each: Callable[[Any], Any],
    combine: Callable[[Any, Any], Any] = operator.add,
    then: Callable[[Any], Any] | None = None,
) -> Any:
    """Return `each` of the blocks, combined two at a time and always in the same order.

    `then` is applied to the result before it leaves the cluster.
    """
    import dask

    function = dask.delayed(each, traverse=False, pure=False)
    results = [function(block) for block in blocks]
    while len(results) > 1:
        groups = (results[at : at + _FAN_IN] for at in range(0, len(results), _FAN_IN))
        results = [dask.delayed(partial(reduce, combine), pure=False)(group) for group in groups]
    result = dask.delayed(then, pure=False)(results[0]) if then else results[0]
    return _computed(result, scheduler=_holder_of(blocks[0]))[0]


def _holder_of(block: Any) -> Any:
    """Return the client of the cluster that holds a block, or None if it is only a recipe."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    if not (futures := distributed.futures_of(block)):
        return None
    with contextlib.suppress(ValueError):  # no client is open
        client = futures[0].client or distributed.get_client()
        if client.status == "running":
            return client
    raise SolverError(f"The Dask client that held the rows is closed. {_WAY_OUT}")


def _computed(*tasks: Any, scheduler: Any = None) -> tuple[Any, ...]:
    import dask

    try:
        return dask.compute(*tasks, scheduler=scheduler)
    except Exception as error:
        if not isinstance(error, CancelledError) and type(error).__name__ != "KilledWorker":
            raise
        raise SolverError(
            f"The Dask cluster has lost rows that it cannot make again: {error!r}. {_WAY_OUT} Read "
            "them from files, rather than scatter them."
        ) from error


def _rows(data: Data, argument: str) -> Data:
    if not is_dask(data) and not isinstance(data, pd.Series | pd.DataFrame):
        data = np.asanyarray(data)
    if data.ndim not in (1, 2):
        raise InputError(f"{argument} must have one entry per row; it has {data.ndim} dimensions.")
    return data


def _parts(given: dict[str, Data]) -> dict[str, list[Any]]:
    """Return the blocks of each argument. The steps that several of them share are run once."""
    import dask

    if are_of_one_frame(given.values()):
        # Optimised one by one, each would get a shuffle of its own, with only its own columns.
        X, *others = given.values()
        unchecked = {"meta": (None, object), "align_dataframes": False, "enforce_metadata": False}
        joined = X.map_partitions(lambda *parts: parts, *others, **unchecked).to_delayed()
        parts = {name: [each[place] for each in joined] for place, name in enumerate(given)}
    else:
        require_known_order(given)
        parts = {name: _own_parts(data) for name, data in given.items()}
    if all(map(is_dask, given.values())) and is_shuffled(given["X"]):
        # Another run could put other rows in a block, as a sample of shuffled rows does.
        (parts,) = dask.persist(parts)
    return parts


def _own_parts(data: Data) -> list[Any]:
    if not is_dask(data):
        return [data]
    if is_dask_frame(data):
        return list(data.to_delayed())
    data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
    return list(data.to_delayed(optimize_graph=not is_shuffled(data)).ravel())


def _ends(given: dict[str, Data], parts: dict[str, list[Any]]) -> dict[str, IntArray]:
    """Return, for each argument, the numbers of the rows before each block and after the last."""
    import dask

    lengths: dict[str, Sequence[Any]] = {}
    for name, data in given.items():
        if not is_dask(data):
            lengths[name] = [len(data)]
        elif is_dask_frame(data) or np.isnan(data.chunks[0]).any():
            lengths[name] = [*map(dask.delayed(len), parts[name])]
        else:
            lengths[name] = data.chunks[0]
    return {name: np.cumsum([0, *own]) for name, own in _computed(lengths)[0].items()}


def _recut(parts: list[Any], ends: IntArray, wanted: IntArray) -> list[Any]:
    """Return the same rows in blocks that end elsewhere."""
    import dask

    blocks = []
    for start, stop in pairwise(wanted.tolist()):
        first = min(int(np.searchsorted(ends, start, side="right")) - 1, len(parts) - 1)
        needed = parts[first : max(int(np.searchsorted(ends, stop)), first + 1)]
        cut = dask.delayed(_rows_of, pure=False) if dask.is_dask_collection(parts[0]) else _rows_of
        blocks.append(cut(slice(start - ends[first], stop - ends[first]), *needed))
    return blocks


def _rows_of(rows: slice, *parts: Any) -> Any:
    if isinstance(parts[0], pd.Series | pd.DataFrame):
        return (pd.concat(parts) if parts[1:] else parts[0]).iloc[rows]
    return (np.concatenate(parts) if parts[1:] else parts[0])[rows]
