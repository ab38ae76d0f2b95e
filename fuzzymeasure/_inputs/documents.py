"""Reading versioned JSON documents, so that any damage gets a message that names the field."""

import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from fuzzymeasure._errors import InputError

Content = TypeVar("Content")
_KINDS = {float: "a number", str: "a string", list: "a list", dict: "an object"}


def read_document(
    text: Any, format_name: str, newest: int, what: str, read: Callable[[dict[str, Any]], Content]
) -> Content:
    """Return what `read` makes of a document of this format, which holds `what`."""
    document = _parse(text)
    if not isinstance(document, dict) or document.get("format") != format_name:
        raise InputError(
            f'The JSON is invalid as {what}: it has no "format": "{format_name}". '
            "from_json reads what to_json writes."
        )
    version = document.get("version")
    if isinstance(version, int | float) and version > newest:
        raise InputError(
            f"The JSON has format version {version}, which is newer than this release reads "
            f"({newest}). Upgrade fuzzymeasure."
        )
    try:
        if field(document, "version", float) not in range(1, newest + 1):
            raise InputError(f"There is no format version {version}.")
        return read(document)
    except InputError as error:
        raise InputError(f"The JSON is invalid. {error}") from error
    except RecursionError:  # from quoting, in a message, what the parser could just hold
        raise InputError("The JSON is invalid. Its lists or objects nest too deeply.") from None


def field(record: dict[str, Any], key: str, kind: type, *, or_null: bool = False) -> Any:
    """Return a field that is there and of this kind. `object` is any kind."""
    if key not in record:
        raise InputError(f'The field "{key}" is missing.')
    if kind is not object and not (or_null and record[key] is None):
        require_type(record[key], f'The field "{key}"', kind)
    return record[key]


def entries(record: dict[str, Any], key: str, kind: type) -> list[Any]:
    """Return a field that is a list with entries of this kind."""
    for entry in field(record, key, list):
        require_type(entry, f'Each entry of "{key}"', kind)
    return list(record[key])


def require_type(value: Any, what: str, kind: type) -> None:
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise InputError(f"{what} must be {_KINDS[kind]}; got {json.dumps(value)[:40]}.")
    if type(value) is int and abs(value) > sys.float_info.max:
        raise InputError(f"{what} must fit a float; got an integer that is too large. Rescale it.")


def _parse(text: Any) -> Any:
    if not isinstance(text, str | bytes | bytearray):
        raise InputError(
            f"from_json takes JSON text, not a {type(text).__name__}; for a file, pass "
            "Path(name).read_bytes()."
        )
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The text is cut off, or is invalid JSON: {error}. Pass the whole of what to_json "
            "wrote, not the name of a file."
        ) from error
