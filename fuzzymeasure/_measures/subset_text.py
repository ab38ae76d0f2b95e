"""A subset as the text of one cell, such as {price, comfort}.

The braces keep a spreadsheet from taking the cell for a number, a date or a formula. A name that
could be misread is written as a JSON string.
"""

import json
import re
from collections.abc import Iterable

from fuzzymeasure._types import Name

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_SPECIAL = re.compile(r'[,;"{}]|  ')
_BRACKETED = re.compile(r"\{(.*)\}|\(([^()]*)\)|\[([^][]*)\]|[∅Ø]", re.DOTALL)
_NEXT_NAME = re.compile(r'\s*(?:("(?:[^"\\]|\\.)*")\s*|([^,;"{}]*))(?:[,;]|\Z)')


def write_name(name: Name) -> str:
    """Return a name so that `read_cell` gives it back, in type and spelling."""
    if not isinstance(name, str):
        return str(name)
    if not name.isprintable():
        return json.dumps(name)
    plain = name and name == name.strip() and not _SPECIAL.search(name)
    return name if plain and not _INTEGER.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def write_cell(written_names: Iterable[str]) -> str:
    """Return the cell for names that `write_name` wrote."""
    return "{" + ", ".join(written_names) + "}"


def read_cell(cell: str) -> list[Name]:
    """Return the names in a cell, or raise ValueError. The brackets are optional."""
    text = cell.strip()
    if bracketed := _BRACKETED.fullmatch(text):
        text = "".join(filter(None, bracketed.groups()))
    names: list[Name] = []
    position = 0
    while position < len(text):
        found = _NEXT_NAME.match(text, position)
        if not found:
            raise ValueError("a quote or a brace is out of place")
        if found[1]:
            names.append(json.loads(found[1]))
        elif word := " ".join(found[2].split()):
            names.append(int(word) if _INTEGER.fullmatch(word) else word)
        position = found.end()
    return names
