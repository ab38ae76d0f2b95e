"""The quantities that intervals are wanted for, and their values in a solution."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._terms.scores import Scores
from fuzzymeasure._terms.term import Term
from fuzzymeasure._terms.variables import VariableSum


def read_quantities(given: Any) -> tuple[list[Hashable], list[Term | Scores]]:
    """Return one label for each number, and the terms and scores that give those numbers."""
    if isinstance(given, Mapping):
        labelled = list(given.items())
    else:
        is_many = isinstance(given, Iterable) and not isinstance(given, str | pd.DataFrame)
        each = given if is_many else [] if given is None else [given]
        labelled = [(str(one), one) for one in each]
    labels: list[Hashable] = []
    wanted: list[Term | Scores] = []
    for label, one in labelled:
        if isinstance(one, Term):
            labels.append(label)
        elif isinstance(one, Scores):
            labels += [
                f"{label}[{i}]" for i in (range(len(one)) if one._index is None else one._index)
            ]
        elif isinstance(one, VariableSum) and not one._combination[0][1].is_measure:
            names, one = _coefficients(one)
            labels += [f"{label}[{name}]" for name in names]
        else:
            raise InputError(
                "quantities must hold terms such as Shapley('a') or variable.scale, scores, or a "
                f"LinearVariable; got {type(one).__name__}."
            )
        wanted.append(one)
    return labels, wanted


def _coefficients(linear: VariableSum) -> tuple[list[Any], Scores]:
    """Return the coefficients as the scores of unit rows, with their names."""
    columns = list(linear._combination[0][1].variable.columns)
    rows = pd.DataFrame(np.eye(len(columns)), columns=columns)
    each = (at.variable.members for _, at in linear._combination if at.member is None)
    if (members := next(filter(None, each), None)) is None:
        return columns, linear.scores(rows)
    owners = [member for member in members for _ in columns]
    names = [f"{member}, {column}" for member in members for column in columns]
    return names, linear.scores(rows.iloc[np.tile(rows.index, len(members))], member=owners)
