"""Compiling with numba. It is slow to import, so this module is loaded on first use only."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on the first call, with numba's cache on disk for as far as that works.

    `function` must raise nothing itself, and always be called with the same types.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        kernel = numba.njit(function, cache=True, **options)
    except (RuntimeError, OSError):  # No folder for the cache can be written.
        return numba.njit(function, **options)

    def call(*arguments: Any) -> Any:
        nonlocal kernel
        tried = kernel
        # numba reads and writes the cache before it runs the code, so the arguments are untouched
        # if that fails. Unpickling a damaged file can raise any exception.
        with suppress(Exception):
            return tried(*arguments)
        if not tried.signatures:  # Reading failed. Had writing failed, the code would be there.
            with suppress(OSError):
                tried.recompile()  # This empties the index, so the next process writes it afresh.
            kernel = numba.njit(function, **options)
        return kernel(*arguments)

    return call
