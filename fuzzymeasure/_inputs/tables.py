"""Tables and vectors of numbers, as users hold them. What is returned is a read-only copy."""

import sys
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation, localcontext
from numbers import Real
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fuzzymeasure._errors import InputError
from fuzzymeasure._inputs.criteria import is_numbered, list_names, read_criteria, suggestion
from fuzzymeasure._inputs.frames import as_categorical, as_entries, columns_of, in_library_of
from fuzzymeasure._inputs.partitions import computed_together
from fuzzymeasure._inputs.rounding import tied
from fuzzymeasure._pickling import saved_as
from fuzzymeasure._types import BoolArray, Data, FloatArray, Name

_POSITIONS = "position in the array"
_FAULTS_SHOWN = 8
"""The most columns whose faults one message lists."""


@saved_as("EntryTypeError")
class EntryTypeError(InputError, TypeError):
    """An entry is neither a number nor text. scikit-learn expects a `TypeError` for that."""


@saved_as("NumbersAsTextError")
class NumbersAsTextError(InputError):
    """A column is text that spells numbers, as one bad cell elsewhere in an array makes it."""


@dataclass(frozen=True, eq=False)
class Table:
    """Finite numbers, one row per alternative. Unnamed columns are called 0 .. m-1."""

    values: FloatArray
    names: tuple[Name, ...]
    argument: str
    labelled: bool = True
    """False where the names are only the positions in an array."""

    def saved(self) -> dict[str, Any]:
        """Return what a pickle keeps of it: all the arguments of `Table` but `argument`."""
        return {"values": self.values, "names": self.names, "labelled": self.labelled}

    def aligned(self, criteria: Sequence[Name]) -> FloatArray:
        """Return the values with one column for each of `criteria`, in their order."""
        chosen = match_columns(self.names, criteria, self.argument, self.labelled)
        return self.values if chosen == list(range(len(self.names))) else self.values[:, chosen]


def read_table(data: Data, argument: str, criteria: Sequence[Name] | None = None) -> Table:
    """Read rows, or a lone row. With `criteria`, read only their columns, in their order."""
    frame = as_frame(data, argument)
    columns, labelled = list(frame.columns), has_labels(frame)
    if criteria is None:
        names = read_criteria(columns, f"the columns of {argument}")
        chosen = list(range(len(names)))
    else:
        if is_numbered(criteria):
            refuse_square_mapping(data, frame, argument)
        names, chosen = tuple(criteria), match_columns(columns, criteria, argument, labelled)
    return Table(read_only(_read_columns(frame, chosen, argument)), names, argument, labelled)


def read_with_gaps(frame: pd.DataFrame, argument: str) -> FloatArray:
    """Read a frame as a writable array, in which a missing value is NaN."""
    return _read_columns(frame, list(range(frame.shape[1])), argument, gaps=True)


def read_vector(data: Data, argument: str, length: int | None = None) -> FloatArray:
    """Read finite numbers in one dimension; with `length`, one for each of that many rows."""
    return read_only(_read_numbers(as_series(data, argument, length), argument).copy())


def read_rows(data: Data, argument: str, criteria: Sequence[Name] | None = None) -> Table:
    """Read a table that has rows."""
    table = read_table(data, argument, criteria)
    if not len(table.values):
        raise InputError(f"{argument} has no rows; give at least one.")
    return table


def read_columns(data: Data, argument: str, length: int | None = None) -> FloatArray:
    """Read a vector like `read_vector`, or else a table of several columns as a matrix."""
    (data,) = computed_together(data, names=[argument])
    shape = getattr(data, "shape", None) or np.shape(np.array(data, dtype=object))
    if len(shape) != 2 or shape[1] < 2:
        return read_vector(data, argument, length)
    if length is not None and shape[0] != length:
        raise InputError(f"{argument} has {shape[0]} rows for {length}; the lengths must match.")
    return read_only(_read_columns(as_frame(data, argument), list(range(shape[1])), argument))


def read_weights(data: Data, length: int, *, may_all_be_zero: bool = False) -> FloatArray:
    """Read one non-negative weight per row; None weighs all rows by 1."""
    if data is None:
        return read_only(np.ones(length))
    series = as_series(data, argument := "sample_weight", length)
    # With a 0 among them, a weight such as 1 − 0.9 − 0.1 has something to be tied to.
    weights = read_only(tied(np.append(_read_numbers(series, argument), 0.0))[:-1])
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"{argument} is negative at row {row_label(series, row)} ({weights[row]:g}); weights "
            "must be 0 or more."
        )
    if not (may_all_be_zero or weights.any()):
        raise InputError("Every weight in sample_weight is zero; at least one must be positive.")
    return weights


def as_frame(data: Data, argument: str) -> pd.DataFrame:
    """Return rows, or a lone row, as a frame that may share memory with `data`."""
    (data,) = computed_together(data, names=[argument])
    if isinstance(data, pd.DataFrame):
        return data
    if sparse.issparse(data):
        raise InputError(f"{argument} is sparse, which is not supported; pass its .toarray().")
    if isinstance(data, pd.Series):
        return data.to_frame().T
    try:
        if isinstance(data, Mapping):
            columns = {name: as_entries(entry) for name, entry in data.items()}
            if all(np.ndim(entry) == 0 for entry in columns.values()):
                return _inferred(pd.DataFrame, [columns])
            frame = _inferred(pd.DataFrame, columns)
            if set(columns) == set(range(len(columns))):
                refuse_square_mapping(data, frame, argument)
            return frame
        if hasattr(data, "columns"):  # a frame of another library
            return _inferred(pd.DataFrame, columns_of(data, argument))
        if isinstance(data, np.ndarray) and data.dtype.names:
            return pd.DataFrame.from_records(data)
        if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping | pd.Series):
            return _inferred(pd.DataFrame, [dict(row) for row in data])
        array = _as_array(as_entries(data))
    except InputError:
        raise
    except ValueError as error:
        fault = _uneven_row(data) or error
        raise InputError(f"{argument} is no table with rows of one length: {fault}") from error
    if array.ndim not in (1, 2):
        raise InputError(f"{argument} must be a row or a table of rows; {_what_it_is(array)}.")
    positions = pd.RangeIndex(array.shape[-1], name=_POSITIONS)
    return pd.DataFrame(np.atleast_2d(array), columns=positions, dtype=array.dtype, copy=False)


def refuse_square_mapping(data: Data, frame: pd.DataFrame, argument: str) -> None:
    """Refuse a mapping that could hold rows as well as columns. Its keys are known not to tell."""
    if isinstance(data, Mapping) and frame.shape[0] == frame.shape[1] > 1:
        raise InputError(
            f"{argument} maps {len(data)} keys to {len(data)} values each, so these may be rows or "
            f"columns. Pass pd.DataFrame.from_dict({argument}, orient='index') for rows, or "
            f"pd.DataFrame({argument}) for columns."
        )


def has_labels(frame: pd.DataFrame) -> bool:
    """Tell whether the user labelled the columns of a frame that `as_frame` returned."""
    return bool(frame.columns.name != _POSITIONS)


def as_given(frame: pd.DataFrame, original: Data) -> Data:
    """Undo `as_frame` on some rows of `original`, for the user's own transformers and scorers."""
    return in_library_of(original, frame) if has_labels(frame) else frame.to_numpy()


def as_series(data: Data, argument: str, length: int | None = None) -> pd.Series:
    """Return a vector, or a table of one column, as a series that may share memory with it."""
    (data,) = computed_together(data, names=[argument])
    if not isinstance(data, pd.Series) and hasattr(data, "columns"):
        data = as_frame(data, argument)
        data = data.iloc[:, 0] if data.shape[1] == 1 else data
    data = as_entries(data)
    if not isinstance(data, pd.Series | pd.Categorical):
        try:
            data = _as_array(data)
        except ValueError as error:
            raise InputError(f"{argument} must be a flat sequence: {error}") from error
        if data.ndim == 2 and data.shape[1] == 1:
            data = data[:, 0]
        if data.ndim != 1:
            raise InputError(f"{argument} must have one dimension; {_what_it_is(data)}.")
    if length is not None and len(data) != length:
        hint = " A table of one dimension is read as one row." if length == 1 else ""
        raise InputError(
            f"{argument} has {len(data)} entries for {length} rows; the lengths must match.{hint}"
        )
    return as_categorical(_inferred(pd.Series, data, copy=False))


def match_columns(
    names: Sequence[Name], criteria: Sequence[Name], argument: str, labelled: bool = True
) -> list[int]:
    """Return the column of each criterion: by name where both sides have names."""
    if labelled and (not is_numbered(names) or set(names) == set(criteria)):
        missing = [name for name in criteria if name not in names]
        if not missing:
            read_criteria(
                [name for name in names if name in criteria], f"the columns of {argument}"
            )
            return [names.index(name) for name in criteria]
        if not is_numbered(criteria):
            unused = [name for name in names if name not in criteria]
            raise InputError(
                f"{argument} has no column for the criterion {missing[0]!r}."
                f"{suggestion(missing[0], unused)} Its columns are {list_names(names)}."
            )
    if len(names) != len(criteria):
        raise InputError(
            f"{argument} has {len(names)} columns for {len(criteria)} criteria; "
            "give one column per criterion."
        )
    return list(range(len(criteria)))


def index_of(table: Data) -> pd.Index | None:
    """Return the labels of a table's rows, if it has any."""
    if isinstance(table, Mapping) and any(isinstance(own, pd.Series) for own in table.values()):
        table = as_frame(table, "X")
    return table.index if isinstance(table, pd.DataFrame) else None


def match_rows(data: Data, table: Data, argument: str) -> Data:
    """Return `data` in the row order of `table`, where both label the same rows differently."""
    if not isinstance(data, pd.Series | pd.DataFrame) or (theirs := index_of(table)) is None:
        return data
    ours = data.index
    reordered = len(ours) == len(theirs) and not ours.equals(theirs) and theirs.is_unique
    if not (reordered and theirs.isin(ours).all()):
        return data
    positions = pd.RangeIndex(len(ours))
    if ours.equals(positions) or theirs.equals(positions):
        # An index of 0 .. n-1 may be labels, or what reset_index left behind.
        raise InputError(
            f"{argument} has the row labels of the table in another order. Pass "
            f"{argument}.loc[table.index] to match by label, or {argument}.to_numpy() by position."
        )
    return data.loc[theirs]


def row_label(rows: pd.Series | pd.DataFrame, position: int) -> str:
    """Return how a message calls a row: by the user's own label."""
    return repr(rows.index[[position]].tolist()[0])


def is_missing(column: pd.Series) -> BoolArray:
    """Tell which entries are missing. pandas alone raises an error at Decimal("sNaN")."""
    with localcontext(Context(traps=[])):
        return column.isna().to_numpy()


def refuse_missing(column: pd.Series, argument: str, way_out: str) -> None:
    if (missing := is_missing(column)).any():
        row = row_label(column, int(missing.argmax()))
        raise InputError(f"{argument} has a missing value at row {row}. {way_out}")


def spells_a_number(entry: Any) -> bool:
    """Tell whether an entry is text that a reader of files would have taken for a number."""
    if not isinstance(entry, str):
        return False
    truth = entry.strip().casefold() in ("true", "false")
    return truth or bool(np.isfinite(float(pd.to_numeric(entry, errors="coerce"))))


def raise_together(faults: list[InputError]) -> None:
    """Report the faults of several columns at once, if there are any."""
    if not faults:
        return
    faults = [fault for fault in faults if not isinstance(fault, NumbersAsTextError)] or faults
    lines = [str(fault) for fault in faults[:_FAULTS_SHOWN]]
    if len(faults) > _FAULTS_SHOWN:
        lines.append(f"{len(faults) - _FAULTS_SHOWN} more columns have faults.")
    wrong_type = any(isinstance(fault, EntryTypeError) for fault in faults)
    raise (EntryTypeError if wrong_type else InputError)("\n".join(lines))


def read_only(array: Any) -> Any:
    """Protect an array of our own from writes, and return it."""
    array.flags.writeable = False
    return array


def _inferred(container: Any, data: Data, **options: Any) -> Any:
    """Build a series or frame. An entry that trips pandas' inference is kept, to be named later."""
    try:
        return container(data, **options)
    except (OverflowError, InvalidOperation):
        return container(data, dtype=object, **options)


def _what_it_is(array: np.ndarray) -> str:
    if array.ndim:
        return f"its shape is {array.shape}"
    return f"got a value of type {type(array.item()).__name__}"


def _uneven_row(data: Data) -> str:
    rows = data if isinstance(data, list | tuple) else []
    lengths = [len(row) if isinstance(row, Sized) else 1 for row in rows]
    if len(set(lengths)) < 2:
        return ""
    usual = mode(lengths)
    row = next(row for row, length in enumerate(lengths) if length != usual)
    return f"row {row} has {lengths[row]} entries, where others have {usual}."


def _as_array(data: Data) -> np.ndarray:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(np.float64), np.nan)
    array = np.asarray(data)
    # NumPy turns every number into text if one entry is text, which would hide that entry.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def _read_columns(
    frame: pd.DataFrame, chosen: list[int], argument: str, gaps: bool = False
) -> FloatArray:
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes)
    if plain and len(chosen) == frame.shape[1]:
        # Plain numbers are read at once; only a fault needs the columns one by one.
        values = frame.to_numpy(dtype=np.float64).T[chosen].T
        if not _are_refused(values, gaps).any():
            return values
    values, faults = np.empty((len(frame), len(chosen)), order="F"), []
    for place, source in enumerate(chosen):
        where = f"Column {frame.columns[source]!r} of {argument}"
        try:
            values[:, place] = _read_numbers(frame.iloc[:, source], where, gaps)
        except InputError as fault:
            faults.append(fault)
    raise_together(faults)
    return values


def _are_refused(values: FloatArray, gaps: bool) -> BoolArray:
    return np.isinf(values) if gaps else ~np.isfinite(values)


def _read_numbers(column: pd.Series, where: str, gaps: bool = False) -> FloatArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if not column.dtype.ordered:
            raise InputError(
                f"{where} holds unordered categories. Give them an order, or use numbers."
            )
        column = column.astype(object)
    if column.dtype.kind not in "fiub":
        entries = np.where(is_missing(column), np.nan, column.astype(object))
        column = pd.Series(entries, column.index, dtype=object)
        _require_numbers(column, where)
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except OverflowError as error:
        row = next(row for row, entry in enumerate(column) if abs(entry) > sys.float_info.max)
        raise InputError(
            f"{where} holds a number too large for a float at row {row_label(column, row)}. "
            "Rescale it."
        ) from error
    if (refused := _are_refused(values, gaps)).any():
        row = int(np.argmax(refused))
        fault = "a missing value (NaN)" if np.isnan(values[row]) else "an infinite value (inf)"
        raise InputError(
            f"{where} has {fault} at row {row_label(column, row)}. Replace it, or drop it."
        )
    return values


def _require_numbers(column: pd.Series, where: str) -> None:
    """Blame the entry that is no number, rather than the numbers that it has turned into text."""
    entries = column.tolist()
    rows = [row for row, x in enumerate(entries) if not isinstance(x, Real | Decimal | np.bool_)]
    if not rows:
        return
    culprit = next((row for row in rows if not spells_a_number(entries[row])), None)
    row = rows[0] if culprit is None else culprit
    cell = f"at row {row_label(column, row)}: {entries[row]!r}"
    if culprit is None:
        raise NumbersAsTextError(f"{where} holds text {cell}. Convert it to numbers.")
    if isinstance(entries[row], str):
        raise InputError(f"{where} holds text {cell}. Make it a number, or drop it.")
    raise EntryTypeError(
        f"{where} holds something other than a real number {cell}. Convert it to numbers."
    )
