"""Whether the rows of several Dask collections can be matched by position.

A shuffle, which is behind a merge, `set_index` and the like, delivers rows as they arrive. Their
order changes from one computation to the next, so only what one computation gives belongs together.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._types import Data

_SHUFFLES = ("diskshuffle-", "shuffle-barrier-", "simpleshuffle-", "taskshuffle-")
"""How Dask names the tasks of a shuffle. It has no other way to ask whether there is one."""


def is_dask(data: Data) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


def is_dask_frame(data: Data) -> bool:
    return is_dask(data) and isinstance(getattr(data, "divisions", None), tuple)


def is_shuffled(data: Data) -> bool:
    # The optimiser adds some shuffles, such as that of a large groupby.
    return bool(_shuffles(_task_names(data.optimize() if is_dask_frame(data) else data)))


def are_of_one_frame(collections: Iterable[Data]) -> bool:
    """Tell whether all are Dask frames or series that stem from the same partitions."""
    frames = list(collections)
    if not all(map(is_dask_frame, frames)) or len({each.npartitions for each in frames}) > 1:
        return False
    names = [_task_names(each) for each in frames]
    return bool(frozenset.intersection(*names)) and len(set(map(_shuffles, names))) == 1


def require_known_order(arguments: Mapping[str, Data]) -> None:
    """Refuse arguments that are not of one frame, unless their rows are sure to correspond."""
    if len(arguments) < 2:
        return
    if all(is_dask(data) and not is_dask_frame(data) for data in arguments.values()):
        first, *others = (_shuffles(_task_names(data)) for data in arguments.values())
        if first and all(other == first for other in others):
            return
    for argument, data in arguments.items():
        if is_dask(data) and not has_fixed_order(data):
            rest = " and ".join(name for name in arguments if name != argument)
            raise InputError(
                f"The rows of {argument} cannot be matched with those of {rest}: Dask gives them "
                "in another order each time, as it does after a merge, set_index or shuffle. Pass "
                "columns of one Dask frame, without .values, or call .persist() or .compute() on "
                "that frame before you take it apart."
            )


def has_fixed_order(data: Data) -> bool:
    if is_shuffled(data):
        is_sorted = is_dask_frame(data) and data.known_divisions
        return is_sorted and bool(data.map_partitions(_has_rising_labels).compute().all())
    if not is_dask_frame(data) and not any("values-" in name for name in _task_names(data)):
        return True
    # Each column of a frame repeats the frame's steps, and one of them may draw random numbers.
    import dask

    first, second = (dask.compute(*map(dask.delayed(_checksum), _blocks(data))) for _ in range(2))
    return bool(first == second)


def _has_rising_labels(part: Any) -> bool:
    labels = getattr(part, "index", part)
    return bool(labels.is_unique and labels.is_monotonic_increasing)


def _blocks(data: Data) -> Iterable[Any]:
    return data.to_delayed() if is_dask_frame(data) else data.to_delayed().ravel()


def _checksum(part: Any) -> int:
    """Return a number that depends on the order of the rows, and not on the last bits of floats."""
    frame = pd.DataFrame(part).reset_index(drop=True).infer_objects()
    with np.errstate(over="ignore"):
        numbers = frame.select_dtypes(["number", "bool"]).to_numpy(np.float32, na_value=np.nan)
    return int(pd.util.hash_pandas_object(pd.DataFrame(numbers)).to_numpy().sum())


def _task_names(data: Data) -> frozenset[str]:
    keys = data.__dask_graph__()
    return frozenset(str(key[0] if isinstance(key, tuple) else key) for key in keys)


def _shuffles(names: frozenset[str]) -> frozenset[str]:
    return frozenset(name for name in names if name.startswith(_SHUFFLES))
