"""Checks of single arguments."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from fuzzymeasure._errors import InputError

T = TypeVar("T")


def one_of(argument: str, value: Any, options: Collection[T]) -> T:
    """Return the option that `value` equals."""
    if value is None or (isinstance(value, str | Real) and not isinstance(value, bool)):
        for option in options:
            if value == option:
                return option
    raise InputError(f"{argument} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def flag(argument: str, value: Any) -> bool:
    """Return `value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{argument} must be True or False; got {value!r}.")
    return bool(value)


def finite_number(argument: str, value: Any, *, at_least: float = -math.inf) -> float:
    """Return `value` as a float, which must be finite and no smaller than `at_least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not _fits_a_float(value):
        raise InputError(f"{argument} must be a finite number; got {value!r}.")
    if float(value) < at_least:
        raise InputError(f"{argument} must be at least {at_least:g}; got {value!r}.")
    return float(value)


def positive_number(argument: str, value: Any) -> float:
    """Return `value` as a float, which must be finite and above 0."""
    if finite_number(argument, value) <= 0:
        raise InputError(f"{argument} must be above 0; got {value!r}.")
    return float(value)


def whole_number(argument: str, value: Any, *, at_least: int = 1) -> int:
    """Return `value` as an int, which must be no smaller than `at_least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise InputError(f"{argument} must be a whole number from {at_least} up; got {value!r}.")
    return int(value)


def _fits_a_float(value: Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:
        return False


def read_time_limit(time_limit: Any) -> float:
    """Return the seconds, which are ∞ for None."""
    return math.inf if time_limit is None else positive_number("time_limit", time_limit)


def read_confidence(confidence: Any) -> float:
    if not 0 < finite_number("confidence", confidence) < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    return float(confidence)


def read_seed(random_state: Any) -> np.random.Generator:
    """Return the generator for a seed, for a generator of NumPy, or for None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            "random_state must be None, a whole number from 0 up or a NumPy Generator; "
            f"got {random_state!r}."
        ) from error
