"""Libraries that are slow to import, and that most problems never need."""

from importlib import import_module
from typing import Any


class DeferredModule:
    """Stands for a module, which is imported on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools that inspect a module must not trigger the import
            raise AttributeError(name)
        return getattr(import_module(self._name), name)
