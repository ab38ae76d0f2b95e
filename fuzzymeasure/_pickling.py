"""How objects are pickled: as a lasting name and plain data, so that the internals can move.

Pickles name this module, `restore` and `named`, so those three keep their names for good. So does
each name that is given to `saved_as` or `saved_function`, and each key of the data.
"""

import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cached_property, update_wrapper
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)
_PRIVATE_BY_NAME: dict[str, Any] = {}
_ON_FIRST_USE = {
    "ChoquetDistribution": "fuzzymeasure._measures.distribution",
    "NotSaved": "fuzzymeasure._learning.saving.values",
    "_MissingExtraError": "fuzzymeasure.plot._canvas",
}
"""The modules of the private lasting names that importing the package does not load."""
subclass_hooks: list[Callable[[type], None]] = []
"""Each is called with every subclass of `Picklable` that is defined from then on."""


class Picklable:
    """An object that is pickled as `_saved()`, and built again by `_restore`.

    A public class is saved under its own name, and a private one under the name that `saved_as`
    gives it. Any other subclass, such as a user's, is pickled by reference as usual, with the data
    of its nearest named base and the attributes that it adds.
    """

    __slots__ = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for hook in subclass_hooks:
            hook(cls)

    def _saved(self) -> dict[str, Any]:
        """Return builtins, arrays, frames and public objects.

        By default those are a dataclass's fields, or else each `_argument` of the constructor.
        """
        base = _named_base(type(self))
        names = _field_names(base) or {key: f"_{key}" for key in signature(base).parameters}
        return {key: getattr(self, name) for key, name in names.items()}

    def _restore(self, *_: Any, **data: Any) -> None:
        """Set up a blank object from what `_saved` gave; by default through the constructor."""
        names = _field_names(type(self))
        constructor = _named_base(type(self)).__init__
        constructor(self, **{names.get(key, key): value for key, value in data.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        kind, data = type(self), self._saved()
        if name := _name_of(kind):
            return restore, (name, data)
        inherited = getattr(restore(kind, data), "__dict__", {})
        added = {
            name: value
            for name, value in getattr(self, "__dict__", {}).items()
            if name not in inherited and not isinstance(getattr(kind, name, None), cached_property)
        }
        return restore, (kind, data, added)


def restore(kind: Any, data: dict[str, Any], added: dict[str, Any] | None = None) -> Any:
    """Build an object of a class, or of the class with this lasting name."""
    kind = named(kind) if isinstance(kind, str) else kind
    restored = kind.__new__(kind)
    restored._restore(**data)
    for name, value in (added or {}).items():
        object.__setattr__(restored, name, value)
    return restored


def named(name: str) -> Any:
    """Return the class or function with this lasting name."""
    if name in _ON_FIRST_USE:
        import_module(_ON_FIRST_USE[name])
    return _PRIVATE_BY_NAME.get(name) or getattr(sys.modules["fuzzymeasure"], name)


def saved_as(name: str) -> Callable[[_Class], _Class]:
    """Give a lasting name to a private `Picklable` class whose objects reach users."""

    def register(kind: _Class) -> _Class:
        _PRIVATE_BY_NAME[name] = kind
        kind._lasting_name = name  # type: ignore[attr-defined]
        return kind

    return register


def saved_function(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a lasting name to a private function that a public object may hold."""
    return lambda function: _NamedFunction(name, function)


class _NamedFunction:
    """Stands for a function, which `pickle` itself would name by its module."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function
        _PRIVATE_BY_NAME[name] = update_wrapper(self, function)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self._name,)


def _name_of(kind: type) -> str | None:
    is_public = getattr(sys.modules["fuzzymeasure"], kind.__name__, None) is kind
    return kind.__name__ if is_public else vars(kind).get("_lasting_name")


def _named_base(kind: type) -> Any:
    return next(base for base in kind.__mro__ if _name_of(base))


def _field_names(kind: type) -> dict[str, str]:
    """Return the names of a dataclass's fields by their keys, which have no leading underscore."""
    base = _named_base(kind)
    return {f.name.lstrip("_"): f.name for f in fields(base)} if is_dataclass(base) else {}
