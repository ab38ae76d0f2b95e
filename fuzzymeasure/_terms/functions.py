"""A user's function, together with the values that its outside variables had when it was given.

Python looks those variables up when a function is called, so all the functions that are made in a
loop would see the loop's last value.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._pickling import saved_function
from fuzzymeasure._terms.term import Immutable

_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame)
_HOLDERS = frozenset((FunctionType, MethodType, partial, list, tuple, set, dict, *_ARRAYS))
_DEFAULTS, _KEYWORD_DEFAULTS = "<defaults>", "<keyword defaults>"
_MISSING = object()


class UserFunction(Immutable):
    """A term, constraint or loss that holds a user's function."""

    def _keep_function(self, function: Any, argument: str = "f") -> None:
        if not callable(function):
            kind = type(self).__name__
            raise InputError(f"{kind} takes a function as {argument}; got {function!r}.")
        self._function, self._snapshot = function, Snapshot(function)
        self._shown = self._function_name = getattr(function, "__name__", type(function).__name__)

    @property
    def _f(self) -> Any:
        """The function as it was given."""
        function = self._snapshot.restored()
        if function is not self._function:
            function.__name__ = self._function_name
        return function

    @contextmanager
    def _calling(self) -> Iterator[Callable[..., Any]]:
        """Give the function to call. What the call itself changes, such as a counter, stands."""
        yield (function := self._f)
        if function is self._function and self._f is not function:
            self._snapshot = Snapshot(function)


def require_distinct_functions(stated: Iterable[Any]) -> None:
    """Refuse functions that a loop made, and that were given only after the loop had ended."""
    by_code: dict[CodeType, dict[FunctionType, UserFunction]] = defaultdict(dict)
    for each in stated:
        if type(function := getattr(each, "_function", None)) is FunctionType:
            by_code[function.__code__][function] = each
    for holders in by_code.values():
        unchanged = len(holders) > 1 and all(each._f is f for f, each in holders.items())
        if unchanged and len(set(map(_scope, holders))) == 1:
            shown = next(iter(holders.values()))
            raise InputError(
                f"The {len(holders)} functions of {shown!r} were made in a loop, and all see the "
                f"same values. Call {type(shown).__name__} inside that loop, or bind its variable, "
                "as in lambda mu, name=name: ...; if they are meant to be the same, give one."
            )


def _scope(function: FunctionType) -> tuple[int, ...]:
    """Return the identities of a function's outside variables and default values."""
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    return tuple(map(id, (function.__globals__, *(function.__closure__ or ()), *defaults)))


class Snapshot:
    """What a function, container or array holds, and what that holds in turn.

    Other objects, such as a `cp.Parameter`, are kept by reference. So is an empty container, which
    is there to be filled.
    """

    def __init__(self, value: Any, seen: "dict[int, Snapshot | None] | None" = None) -> None:
        seen = {} if seen is None else seen
        seen[id(value)] = None  # what leads back to it keeps it by reference
        self._value, self._globals = value, _globals_read(value)
        self._parts = _parts(value, self._globals)
        self._copy = value.copy() if type(value) in _ARRAYS else None
        self._inner = {
            key: inner
            for key, part in self._parts.items()
            if type(part) in _HOLDERS and not _imports(value, key, part)
            if (inner := seen[id(part)] if id(part) in seen else Snapshot(part, seen))
        }
        seen[id(value)] = self

    def restored(self, done: "dict[Snapshot, Any] | None" = None) -> Any:
        """Return the value itself if it is unchanged, and else one that is as it was."""
        value, kind, done = self._value, type(self._value), {} if done is None else done
        if self._copy is not None:
            return value if _are_equal(value, self._copy) else self._copy
        for inner in self._inner.values():
            if inner not in done:
                done[inner] = inner.restored(done)
        now = _parts(value, self._globals)
        then = self._parts | {key: done[inner] for key, inner in self._inner.items()}
        changed = {key: part for key, part in then.items() if now.get(key, _MISSING) is not part}
        if kind is FunctionType:
            recursive = {key: part for key, part in then.items() if part is value}
            return partial(_call_with, value, changed | recursive) if changed else value
        if not then or (not changed and len(now) == len(then)):
            return value
        if kind is MethodType:
            return partial(then["function"], value.__self__)
        if kind is partial:
            return partial(then["function"], *then["arguments"], **then["keywords"])
        return then if kind is dict else kind(then.values())


def _parts(value: Any, names: Iterable[str]) -> dict[Any, Any]:
    """Return what a value holds. A function holds its defaults, its cells and the named globals."""
    kind = type(value)
    if kind is FunctionType:
        parts = {name: value.__globals__.get(name, _MISSING) for name in names}
        for key, cell in _cells(value):
            with suppress(ValueError):  # it has no value yet
                parts[key] = cell.cell_contents
        return parts | {_DEFAULTS: value.__defaults__, _KEYWORD_DEFAULTS: value.__kwdefaults__}
    if kind is MethodType:
        return {"function": value.__func__}
    if kind is partial:
        return {"function": value.func, "arguments": value.args, "keywords": value.keywords}
    if kind is dict:
        return dict(value)
    return dict(enumerate(value)) if kind in (list, tuple, set) else {}


def _cells(function: FunctionType) -> list[tuple[str, CellType]]:
    return [(f"<cell {place}>", cell) for place, cell in enumerate(function.__closure__ or ())]


def _globals_read(function: Any) -> list[str]:
    """Return the globals that joblib would send to a worker with a function, and no other table.

    A stand-in without their values makes the trip. `inspect.getclosurevars` would miss the names
    in comprehensions and lambdas.
    """
    if type(function) is not FunctionType:
        return []
    from joblib import wrap_non_picklable_objects  # slow to import

    blank = dict.fromkeys(function.__globals__) | {"__name__": "__main__"}
    cells = tuple(CellType() for _ in _cells(function))
    stand_in = FunctionType(function.__code__, blank, closure=cells)
    sent = pickle.loads(pickle.dumps(wrap_non_picklable_objects(stand_in, keep_wrapper=False)))
    return [name for name in sent.__globals__ if not name.startswith("__")]


def _imports(holder: Any, name: Any, part: Any) -> bool:
    """Tell whether `part` is a function of another module, which minds its own variables."""
    is_global = type(holder) is FunctionType and holder.__globals__.get(name) is part
    return is_global and type(part) is FunctionType and part.__module__ != holder.__module__


def _are_equal(array: Any, copy: Any) -> bool:
    if isinstance(array, np.ndarray):
        return array.shape == copy.shape and array.tobytes() == copy.tobytes()
    return bool(array.equals(copy))


@saved_function("_call_with")
def _call_with(function: Any, values: dict[str, Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function with these values for its variables. Unlike a copy of it, this pickles."""
    if isinstance(function, partial):  # it was restored once before it was pickled
        function, values = function.args[0], function.args[1] | values
    itself = partial(_call_with, function, values)
    values = {key: itself if part is function else part for key, part in values.items()}
    cells = (CellType(values[key]) if key in values else cell for key, cell in _cells(function))
    copy = FunctionType(function.__code__, function.__globals__ | values, closure=tuple(cells))
    copy.__defaults__ = values.get(_DEFAULTS, function.__defaults__)
    copy.__kwdefaults__ = values.get(_KEYWORD_DEFAULTS, function.__kwdefaults__)
    return copy(*arguments, **keywords)
