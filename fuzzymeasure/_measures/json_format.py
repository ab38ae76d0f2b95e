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
from fuzzymeasure._measures import distorted
from fuzzymeasure._measures.families import MOST_TABULATED, symmetric
from fuzzymeasure._measures.reading import in_order, mobius_of_entries, read_values
from fuzzymeasure._measures.storage import NEGLIGIBLE_SHARE, BySize, Named, SparseMobius, Storage
from fuzzymeasure._measures.structure import is_symmetric
from fuzzymeasure._types import Name

_FORMAT = "fuzzymeasure"
_VERSION = 2
"""It adds "values_by_size" and "weights". A function without them is written in version 1."""


def to_json(criteria: Sequence[Name], function: Storage) -> str:
    """Return the document, with the numbers in the form in which they are stored."""
    document = {"format": _FORMAT, "version": 1, "criteria": list(criteria)}
    if isinstance(function, BySize) and function.count > MAX_TABLE_CRITERIA:
        document |= {"version": _VERSION, "values_by_size": function.values.tolist()}
    elif isinstance(function, distorted.Distorted):
        document |= {"version": _VERSION} | {k: own.tolist() for k, own in function.saved().items()}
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
    if document["version"] > 1 and "weights" in document:
        return (names := read_criteria(criteria)), _read_distorted(document, len(names))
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


def _read_distorted(document: dict[str, Any], count: int) -> Storage:
    keys = "weights", "owa_weights" if "owa_weights" in document else "exponent"
    saved = {key: read_vector(entries(document, key, float), key) for key in keys}
    for key, own in saved.items():
        if key == "exponent":
            if own.size != 1 or abs(own[0]) > distorted.MAX_EXPONENT:
                raise InputError(
                    f'"{key}" must hold one number within ±{distorted.MAX_EXPONENT:g}.'
                )
        elif own.size != count or own.min() < 0 or abs(own.sum() - 1) > NEGLIGIBLE_SHARE:
            raise InputError(f'"{key}" must hold {count} numbers of 0 or more that sum to 1.')
    return distorted.stored(distorted.restored(saved))
