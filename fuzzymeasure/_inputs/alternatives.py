"""Named alternatives: rows of scores."""

from collections.abc import Mapping

import pandas as pd

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import list_names
from fuzzymeasure._inputs.tables import as_frame
from fuzzymeasure._types import Data


def as_alternatives(data: Data) -> pd.DataFrame:
    """Return a frame indexed by alternative, from a table or from a mapping of names to rows."""
    if isinstance(data, Mapping):
        frame = as_frame(list(data.values()), "alternatives")
        if len(frame) != len(data):
            raise InputError("alternatives must map each name to a row of scores.")
        frame = frame.set_axis(pd.Index(list(data), tupleize_cols=False))
    else:
        frame = as_frame(data, "alternatives")
    if not len(frame):
        raise InputError("alternatives has no rows; give at least one.")
    if not frame.index.is_unique:
        repeated = frame.index[frame.index.duplicated()].unique().tolist()
        raise InputError(
            f"alternatives holds {list_names(repeated)} twice; names must be distinct."
        )
    return frame
