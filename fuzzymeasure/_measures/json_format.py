"""The JSON format of docs/format.md."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import read_criteria
from fuzzymeasure._inputs.documents import entries, field, read_document
from fuzzymeasure._inputs.tables import read_vector
from fuzzymeasure._lattice.subsets import MAX_TABLE_CRITERIA
from fuzzymeasure._measures.families import MOST_TABULATED, symmetric
from fuzzymeasure._measures.reading import in_order, mobius_of_entries, read_values
from fuzzymeasure._measures.storage import BySize, Named, SparseMobius, Storage
from fuzzymeasure._measures.structure import is_symmetric
from fuzzymeasure._types import Name

_FORMAT = "fuzzymeasure"
_VERSION = 2
"""It adds "values_by_size". A function that does without is written in version 1."""


def to_json(criteria: Sequence[Name], function: Storage) -> str:
    """Return the document, with the numbers in the form in which they are stored."""
    document = {"format": _FORMAT, "version": 1, "criteria": list(criteria)}
    if isinstance(function, BySize) and function.count > MAX_TABLE_CRITERIA:
        document |= {"version": _VERSION, "values_by_size": function.values.tolist()}
    elif not isinstance(function, SparseMobius):
        document["order"] = "cardinality"
        document["values"] = in_order(function.value_table(), "cardinality").tolist()
    else:
        document["mobius"] = [
            {"subset": [criteria[i] for i in members], "coefficient": float(coefficient)}
            for members, coefficient in zip(*function.listed(), strict=True)
        ]
    return json.dumps(document)


def from_json(text: Any) -> Named:
    """Return the criteria and the numbers of a document."""
    return read_document(text, _FORMAT, _VERSION, "a set function", _read)


def _read(document: dict[str, Any]) -> Named:
    criteria = field(document, "criteria", list)
    if document["version"] > 1 and "values_by_size" in document:
        names = read_criteria(criteria)
        values = read_vector(entries(document, "values_by_size", float), "values_by_size")
        if values.size != len(names) + 1 or {"values", "mobius"} & set(document):
            raise InputError(
                f'"values_by_size" must have {len(names) + 1} numbers, one for each size from 0, '
                'and stands in place of "values" and "mobius".'
            )
        return names, symmetric(values)
    if ("values" in document) == ("mobius" in document):
        raise InputError('It must have either "values" or "mobius", and not both.')
    if "values" in document:
        given = entries(document, "values", float), field(document, "order", str)
        names, table = read_values(*given, criteria)
        if table.count > MOST_TABULATED and is_symmetric(table, 0.0):  # as it was before saving
            return names, symmetric(table.numbers[(1 << np.arange(table.count + 1)) - 1])
        return names, table
    listed = [
        (field(entry, "subset", list), field(entry, "coefficient", float))
        for entry in entries(document, "mobius", dict)
    ]
    return mobius_of_entries(listed, "mobius", criteria)
