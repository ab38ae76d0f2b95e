"""The places where a set function falls although a criterion joins."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fuzzymeasure._errors import warn
from fuzzymeasure._lattice.subsets import halves
from fuzzymeasure._measures.derivative_signs import dips
from fuzzymeasure._measures.storage import Storage
from fuzzymeasure._types import FloatArray, Name

MAX_LISTED_CRITERIA = 18
"""The lattice of 18 criteria has 2.4 million edges."""

_COLUMNS = ["subset", "superset", "criterion", "drop"]


def violations(function: Storage, criteria: Sequence[Name], slack: float) -> pd.DataFrame:
    """Return a row for each S and i with v(S) − v(S ∪ i) > slack, the largest drop first."""
    if function.count <= MAX_LISTED_CRITERIA:
        frame = _every_violation(function.value_table(), criteria, slack)
    else:
        frame = _one_for_each_criterion(function, criteria, slack)
    return frame.astype({"drop": float}).sort_values(
        "drop", ascending=False, kind="stable", ignore_index=True
    )


def _every_violation(values: FloatArray, criteria: Sequence[Name], slack: float) -> pd.DataFrame:
    masks, falling = np.arange(len(values)), []
    subsets: list[tuple[Name, ...]] = [()]
    for position, name in enumerate(criteria):
        without, with_it = halves(values, position)
        falling.append(halves(masks, position)[0][without - with_it > slack])
        subsets += [(*subset, name) for subset in subsets]
    joining = np.repeat(np.arange(len(criteria)), [len(masks) for masks in falling])
    lower = np.concatenate(falling)
    upper = lower | 1 << joining
    named = np.fromiter(subsets, dtype=object)
    names = np.array(criteria, dtype=object)
    columns = (named[lower], named[upper], names[joining], values[lower] - values[upper])
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def _one_for_each_criterion(
    function: Storage, criteria: Sequence[Name], slack: float
) -> pd.DataFrame:
    rows = [
        (
            tuple(criteria[i] for i in dip.at),
            tuple(criteria[i] for i in sorted(dip.at + dip.by)),
            criteria[dip.by[0]],
            dip.depth,
        )
        for dip in dips(function, 1, slack)
    ]
    if rows:
        warn(
            f"With more than {MAX_LISTED_CRITERIA} criteria, only the worst violation found for "
            "each criterion is listed."
        )
    return pd.DataFrame(rows, columns=_COLUMNS)
