"""Independent calls on whichever joblib backend the user has chosen."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

from tqdm import tqdm

from fuzzymeasure._errors import InputError


def run_all(
    function: Callable[..., Any], calls: Sequence[tuple], n_jobs: int | None, progress: str | None
) -> list[Any]:
    """Return `function(*call)` for each call, in order; `progress` is the title of a bar."""
    from joblib import Parallel, delayed, wrap_non_picklable_objects  # slow to import
    from joblib.parallel import get_active_backend

    if n_jobs is not None and (not isinstance(n_jobs, Real) or n_jobs == 0):
        raise InputError(
            f"n_jobs must be a number of workers, -1 for one per core, or None; got {n_jobs!r}."
        )
    counted = partial(tqdm, desc=progress, total=len(calls), disable=progress is None)
    if get_active_backend()[0].supports_return_generator:
        tasks = (delayed(function)(*call) for call in calls)
        return list(counted(Parallel(n_jobs, return_as="generator")(tasks)))
    # "multiprocessing" cannot pickle a lambda. It returns only whole lists, so starts are counted.
    wrapped = (wrap_non_picklable_objects(partial(function, *call)) for call in calls)
    return list(Parallel(n_jobs)(delayed(task)() for task in counted(wrapped)))
