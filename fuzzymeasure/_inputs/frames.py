"""Tables and columns of polars, Arrow and other libraries, as those of pandas."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fuzzymeasure._deferred import DeferredModule
from fuzzymeasure._errors import InputError
from fuzzymeasure._types import Data

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw
else:
    nw = DeferredModule("narwhals.stable.v2")


def columns_of(table: Data, argument: str) -> dict[Any, Any]:
    """Return the columns of a table by name, each in a form that pandas takes."""
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame) and not frame.implementation.is_dask():
        raise InputError(f"{argument} is a query that has not been run; collect its rows first.")
    if not isinstance(frame, nw.DataFrame) and hasattr(table, "__arrow_c_stream__"):
        frame = nw.from_arrow(table, backend="pyarrow")
    if isinstance(frame, nw.DataFrame):
        return {name: _entries(frame[name]) for name in frame.columns}
    return {name: np.asarray(table[name]) for name in table.columns}


def in_library_of(original: Data, frame: pd.DataFrame) -> Data:
    """Return a frame that was read from `original`, and changed, as a table of that library."""
    theirs = nw.from_native(original, pass_through=True)
    if isinstance(original, pd.DataFrame) or not isinstance(theirs, nw.DataFrame):
        return frame
    if theirs.implementation.is_pyarrow():  # narwhals has no type for an ordered dictionary
        return nw.from_native(frame.reset_index(drop=True)).to_arrow()
    entries = {name: c.astype(object).where(c.notna(), None).tolist() for name, c in frame.items()}
    table = nw.from_dict(entries, backend=theirs.implementation)
    kept = (name for name in entries if theirs.schema.get(name) in (nw.Enum, nw.Categorical))
    return table.with_columns(table[name].cast(theirs.schema[name]) for name in kept).to_native()


def as_categorical(column: pd.Series) -> pd.Series:
    """Return a column that holds an Arrow dictionary as a categorical, and others as they are."""
    if not is_dictionary(column.dtype):
        return column
    return column.array.__arrow_array__().to_pandas().set_axis(column.index).rename(column.name)


def is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered")


def as_entries(vector: Data) -> Data:
    """Return a column that NumPy would refuse or change, in a form that pandas takes."""
    if isinstance(vector, pd.Series | np.ndarray | list):
        return vector
    if isinstance(vector, pd.Index | pd.api.extensions.ExtensionArray):
        entries = as_categorical(pd.Series(vector)).array
        return entries if getattr(entries, "ordered", False) else vector
    if getattr(getattr(vector, "type", None), "ordered", False):  # narwhals takes no Arrow array
        return vector.to_pandas().array
    column = nw.from_native(vector, series_only=True, pass_through=True)
    if isinstance(column, nw.Series) and (
        _is_ordered(column) or _is_wide(column) or column.dtype == nw.Date
    ):
        return _entries(column)
    return vector


def _entries(column: "nw.Series[Any]") -> Any:
    # `to_pandas` would make users of polars install Arrow.
    if _is_ordered(column):
        return pd.Categorical(column.to_list(), column.cat.get_categories().to_list(), ordered=True)
    if column.dtype == nw.Categorical:
        return pd.Categorical(column.to_list())
    if _is_wide(column):
        return pd.Series(column.to_list()).to_numpy()
    if column.dtype.is_float() or column.dtype.is_integer():
        return column.to_numpy()
    return pd.Series(column.to_list(), dtype=object)


def _is_wide(column: "nw.Series[Any]") -> bool:
    """Tell whether a column holds integers that NumPy lacks."""
    return column.dtype in (nw.Int128, nw.UInt128)


def _is_ordered(column: "nw.Series[Any]") -> bool:
    # Older polars calls every Categorical ordered, by the order in which its labels turn up.
    if column.implementation.is_polars():
        return bool(column.dtype == nw.Enum)
    return nw.is_ordered_categorical(column)
